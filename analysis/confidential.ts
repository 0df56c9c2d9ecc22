import type { Notice } from "../core/progress.js";
import type { Rollout } from "../core/rollout.js";
import type { WorkFolder } from "../system/work-folder.js";
import { unlessBroken } from "./jobs.js";

export const WITHHELD = "[withheld: confidential]";
/** Fewer words in a row are shared by chance. */
const QUOTED_WORDS = 6;

/** Takes the rows' words out of a text that a model wrote. */
export type Redact = (text: string) => string;

/**
 * Reflection reads rows, so a prompt that it wrote may quote them. This finds what the agents were asked, and blanks
 * every run of those words that is not also in `ours`, the baseline's texts.
 */
export function redactorFor(folder: WorkFolder, rollouts: readonly Rollout[], ours: string[], notice: Notice): Redact {
  const secret = new Set<string>();
  const searched = rollouts.filter(({ phase }) => phase !== "test");
  let known = false;
  for (const { key } of new Map(searched.map((rollout) => [rollout.row, rollout])).values()) {
    const transcript = unlessBroken(notice, () => folder.readAttempt(key))?.transcript ?? [];
    const own = transcript.filter(({ speaker }) => speaker === transcript[0]?.speaker);
    // A row may be a conversation, so all counts up to the last thing that was asked.
    const asked = own
      .slice(0, own.findLastIndex(({ role }) => role === "user") + 1)
      .filter(({ role }) => role !== "system");
    known ||= asked.length > 0;
    for (const run of asked.flatMap(({ content }) => runsOf(content))) secret.add(run.words);
  }
  // With no row to check against, nothing that a model wrote can be cleared.
  if (!known) return (text) => (text === "" || ours.includes(text) ? text : WITHHELD);
  for (const run of ours.flatMap(runsOf)) secret.delete(run.words);

  return (text) => {
    let [kept, position] = ["", 0];
    for (const { words, start, end } of runsOf(text)) {
      if (!secret.has(words)) continue;
      if (start >= position) kept += text.slice(position, start) + WITHHELD;
      position = end;
    }
    return kept + text.slice(position);
  };
}

function runsOf(text: string): { words: string; start: number; end: number }[] {
  const words = [...text.matchAll(/[\p{L}\p{N}]+/gu)];
  return words.slice(QUOTED_WORDS - 1).map((last, first) => {
    const run = words.slice(first, first + QUOTED_WORDS);
    return { words: run.join(" ").toLowerCase(), start: run[0]?.index ?? 0, end: last.index + last[0].length };
  });
}
