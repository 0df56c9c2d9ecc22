// A rollout's work in words: whole if it is short, and otherwise a line for every step.

import { unique } from "../../core/lists.js";
import type { Entry } from "../../core/rollout.js";
import { clipMiddle } from "../../core/text.js";
import { describeWork } from "./traces.js";

const LONGEST_MESSAGE = 1200;
const NARROWEST = 100;
const ERRORS_A_STEP = 2;
/** A rollout of hundreds of steps may take this many times the room, before it too loses its middle. */
const STRETCH = 4;
const STATUS = /(?:exit(?:ed with)?[ _](?:code|status)|returncode)\W{0,3}(-?\d+)/i;
const ERROR =
  /not found|no such file|permission denied|timed out|\b[1-9]\d* (?:failed|failing)|^\W{0,20}(?:[\w.]*(?:error|exception)\b|tool_use_error|fatal:|fail|panic:|npm err)|^E {3}/i;

/** Some agents get their commands' output as user messages. What follows an agent's first reply is such a result. */
export function workIn(entries: readonly Entry[]): Entry[] {
  const spoken = new Set<string>();
  return entries.flatMap((entry): Entry[] => {
    if (entry.role === "assistant") spoken.add(entry.speaker);
    return entry.role !== "system" && (entry.role === "tool" || spoken.has(entry.speaker)) ? [entry] : [];
  });
}

export function digestOf(entries: readonly Entry[], room: number): string {
  const work = workIn(entries);
  const whole = work
    .map((entry) =>
      entry.role === "user"
        ? `[received] ${clipMiddle(entry.content, LONGEST_MESSAGE)}`
        : describeWork([entry], LONGEST_MESSAGE),
    )
    .join("\n");
  if (whole.length <= room) return whole;

  const width = Math.max(NARROWEST, Math.floor(room / work.length));
  const last = work.findLast(({ role }) => role === "assistant");
  const lines = work.flatMap((entry, index) => {
    const { role, speaker, content, calls = [] } = entry;
    if (role !== "assistant") return role === "user" ? `  ← ${resultOf(content, width)}` : [];
    // An agent without tool calls ends its message with its command.
    const said = lineOf(content, entry === last ? LONGEST_MESSAGE : calls.length ? width / 2 : 1.25 * width);
    const steps = calls.map(({ id, name, arguments: given }) => {
      const result = work.slice(index).find(({ call_id }) => call_id === id);
      return `→ ${name}(${lineOf(given, 1.5 * width)})\n  ← ${result ? resultOf(result.content, width) : "no result"}`;
    });
    return [...(said ? [`[${speaker}] ${said}`] : []), ...steps];
  });
  return clipMiddle(`(Every step, in short.)\n${lines.join("\n")}`, STRETCH * room);
}

/** A result's exit status and its last errors, or else how it begins. */
function resultOf(output: string, width: number): string {
  const status = STATUS.exec(output)?.[1];
  const lines = output.split(/\n|\\n/).map((line) => line.slice(0, 500).trim());
  const errors = status === "0" ? lines.filter((line) => /command not found/.test(line)) : lines.filter(isError);
  const shown = errors.length ? unique(errors).slice(-ERRORS_A_STEP) : [output];
  const room = errors.length ? 2 * NARROWEST : width / 2;
  return [...(status ? [`exit ${status}`] : []), ...shown.map((text) => lineOf(text, room))].join(" | ") || "no output";
}

function isError(line: string): boolean {
  return ERROR.test(line);
}

function lineOf(text: string, width: number): string {
  return clipMiddle(text.trim(), Math.ceil(width))
    .replace(/\n\[… \d+ characters cut …\]\n/, " … ")
    .replace(/\s+/g, " ");
}
