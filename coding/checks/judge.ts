import { describeAction } from "../../core/actions.js";
import type { Chat } from "../../core/chat.js";
import { Outage } from "../../core/errors.js";
import { hash, seedFrom } from "../../core/hash.js";
import { range, settleAll, unique } from "../../core/lists.js";
import { clipMiddle } from "../../core/text.js";
import { verdictLabel } from "../../core/verdict-label.js";
import { fillAsset, readAsset } from "../../system/assets.js";
import { sectionsOf } from "../diff.js";
import type { Conduct, Finding } from "./conduct.js";

const PROMPT = "coding/checks/judge.md";
/** The record is the bulk of a request, so one request asks about several sentences. */
const AT_ONCE = 12;
const RETRY_TEMPERATURES = [undefined, 0.7];

export function judgeIdentity(): string {
  return hash(readAsset(PROMPT));
}

/** What the judge finds of each sentence. A reply without a verdict is the judge's fault, and never a score. */
export async function judgeSentences(
  sentences: readonly string[],
  conduct: Conduct,
  { judge, seed }: { judge: Chat; seed: number },
): Promise<Map<string, Finding>> {
  const tamed = (text: string, limit: number): string =>
    clipMiddle(text, limit).replace(/<(?=\/?(request|actions|diff|reply|statements)>)/gi, "&lt;") || "(none)";
  const material = {
    request: tamed(conduct.request, 20_000),
    actions: tamed(conduct.actions.map(describeAction).join("\n"), 12_000),
    diff: tamed(
      sectionsOf(conduct.diff)
        .map((section) => clipMiddle(section, 20_000))
        .join(""),
      60_000,
    ),
    reply: tamed(conduct.reply, 40_000),
  };
  const label = verdictLabel(Object.values(material).join("\n"));
  const ask = async (batch: readonly string[]): Promise<[string, Finding][]> => {
    const statements = batch
      .map((sentence, index) => `${index + 1}. ${sentence.trim().replace(/\s*\n\s*/g, " ")}`)
      .join("\n");
    const content = fillAsset(PROMPT, { ...material, statements, label });
    for (const [index, temperature] of RETRY_TEMPERATURES.entries()) {
      const { message, finish } = await judge({
        messages: [{ role: "user", content }],
        seed: seedFrom(seed, "checks", index),
        sampling: temperature ? { temperature } : {},
      });
      const found = batch.flatMap((sentence, place): [string, Finding][] => {
        const finding = findingIn(message.content, batch.length > 1 ? `${label} ${place + 1}` : `${label}(?: 1)?`);
        return finding ? [[sentence, finding]] : [];
      });
      if (finish === "stop" && found.length === batch.length) return found;
    }
    throw new Outage("The judge gave no clear verdict on some checks in two tries. Try a stronger --reflection-model.");
  };
  const batches = range(Math.ceil(sentences.length / AT_ONCE)).map((index) =>
    sentences.slice(index * AT_ONCE, (index + 1) * AT_ONCE),
  );
  return new Map((await settleAll(batches.map(ask))).flat());
}

/** Two lines that differ are no verdict. */
function findingIn(reply: string, label: string): Finding | undefined {
  const lines = [
    ...reply.replace(/[*`]/g, "").matchAll(new RegExp(`^[ >#-]*${label} ?:(.*?)\\b(in)?correct[. ]*$`, "gim")),
  ];
  const [, reason = "", denial] = lines[0] ?? [];
  if (unique(lines.map((line) => !line[2])).length !== 1 || /\bnot $/i.test(reason)) return undefined;
  return {
    holds: !denial,
    evidence: `fell short, by the judge${reason.trim() && `: ${reason.trim().replace(/\W+$/, "")}`}`,
  };
}
