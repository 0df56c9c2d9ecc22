import { Outage } from "../../../core/errors.js";
import { hash, seedFrom } from "../../../core/hash.js";
import { unique } from "../../../core/lists.js";
import { clipMiddle } from "../../../core/text.js";
import { fillAsset, readAsset } from "../../../system/assets.js";
import type { Metric } from "./metric.js";

const PROMPT = "tasks/custom/metrics/judge.md";
const VERDICT = "(?:final )?verdict[*_`\\s]{0,6}[:：][*_`\\s]{0,6}(correct|incorrect)";
const OWN_LINE = new RegExp(`^[ #>*_\`-]{0,8}${VERDICT}[*_\`.! ]{0,6}$`, "gim");
const LAST_SENTENCE = new RegExp(`[.!] [*_\`]{0,3}${VERDICT}[*_\`.! ]{0,6}$`, "i");
const LONGEST_ANSWER = 40_000;
/** A judge that gave no verdict would give none again at the same temperature. */
const RETRY_TEMPERATURES = [undefined, 0.7];

/** A verdict has a line to itself, or is the last sentence and the only mention. Two that differ are none. */
function verdictIn(reply: string): string | undefined {
  const said = (pattern: RegExp): string[] =>
    unique([...reply.matchAll(pattern)].map(([, word = ""]) => word.toLowerCase()));
  const own = said(OWN_LINE);
  const [verdict, other] = own.length || !LAST_SENTENCE.test(reply.trim()) ? own : said(new RegExp(VERDICT, "gi"));
  return other ? undefined : verdict;
}

/** A model decides, by the user's criteria. A reply without a verdict is the judge's fault, and never a score. */
export function judge(criteria: string, read = verdictIn): Metric {
  return {
    answer: "reply",
    identity: hash(readAsset(PROMPT)),
    async score(row, answer, { judge: ask, seed }) {
      if (!answer) return { score: 0, feedback: "There is no answer." };
      const content = fillAsset(PROMPT, {
        criteria,
        input: row.input,
        reference: row.expected.map((text) => `\n<reference_answer>\n${text}\n</reference_answer>\n`).join(""),
        answer: clipMiddle(answer, LONGEST_ANSWER).replace(
          /<(?=\/?(answer_to_grade|criteria|reference_answer)>)/gi,
          "&lt;",
        ),
      });
      let finish = "";
      for (const [index, temperature] of RETRY_TEMPERATURES.entries()) {
        const sampling = temperature ? { temperature } : {};
        const reply = await ask({
          messages: [{ role: "user", content }],
          seed: seedFrom(seed, "judge", index),
          sampling,
        });
        const verdict = read(reply.message.content);
        finish = reply.finish;
        if (verdict && finish === "stop") {
          return { score: Number(verdict === "correct"), feedback: reply.message.content.trim() };
        }
      }
      throw new Outage(
        `The judge gave no clear verdict in two tries (its reply ended with "${finish}"). Try a stronger --reflection-model.`,
      );
    },
  };
}
