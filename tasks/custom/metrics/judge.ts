import { Outage } from "../../../core/errors.js";
import { hash, seedFrom } from "../../../core/hash.js";
import { unique } from "../../../core/lists.js";
import { clip, clipMiddle } from "../../../core/text.js";
import { verdictLabel } from "../../../core/verdict-label.js";
import { fillAsset, readAsset } from "../../../system/assets.js";
import type { CustomRow } from "../rows.js";
import type { Metric } from "./metric.js";

const PROMPT = "tasks/custom/metrics/judge.md";

const LONGEST_ANSWER = 40_000;
/** A judge that gave no verdict would give none again at the same temperature. */
const RETRY_TEMPERATURES = [undefined, 0.7];

/** A verdict has a line to itself, or is the last sentence and the only mention. Two that differ are none. */
function verdictIn(reply: string, label: string): string | undefined {
  const verdict = `(?:final )?${label}[*_\`\\s]{0,6}[:：][*_\`\\s]{0,6}(correct|incorrect)`;
  const said = (pattern: RegExp): string[] =>
    unique([...reply.matchAll(pattern)].map(([, word = ""]) => word.toLowerCase()));
  const own = said(new RegExp(`^[ #>*_\`-]{0,8}${verdict}[*_\`.! ]{0,6}$`, "gim"));
  const isLast = new RegExp(`[.!] [*_\`]{0,3}${verdict}[*_\`.! ]{0,6}$`, "i").test(reply.trim());
  const [first, other] = own.length || !isLast ? own : said(new RegExp(verdict, "gi"));
  return other ? undefined : first;
}

/** A model decides, by the user's criteria. A reply without a verdict is the judge's fault, and never a score. */
export function judge(criteria: string): Metric {
  return {
    answer: "reply",
    identity: hash(readAsset(PROMPT)),
    async score(row, answer, { judge: ask, seed }) {
      if (!answer) return { score: 0, feedback: "There is no answer." };
      const label = verdictLabel([answer, row.input, ...row.expected].join("\n"));
      const asked = fillAsset(PROMPT, {
        criteria: row.criteria ?? criteria,
        input: row.input,
        reference: row.expected.map((text) => `\n<reference_answer>\n${text}\n</reference_answer>\n`).join(""),
        answer: clipMiddle(answer, LONGEST_ANSWER).replace(
          /<(?=\/?(answer_to_grade|criteria|reference_answer)>)/gi,
          "&lt;",
        ),
      });
      const content = asked.replace(/[^\n]*$/, (last) => last.replaceAll("Verdict", label));
      let finish = "";
      for (const [index, temperature] of RETRY_TEMPERATURES.entries()) {
        const sampling = temperature ? { temperature } : {};
        const reply = await ask({
          messages: [{ role: "user", content }],
          seed: seedFrom(seed, "judge", index),
          sampling,
        });
        const verdict = verdictIn(reply.message.content, label);
        finish = reply.finish;
        if (verdict && finish === "stop") {
          return {
            score: Number(verdict === "correct"),
            feedback: [reply.message.content.trim(), ...complaintOn(row)].join("\n"),
          };
        }
      }
      throw new Outage(
        `The judge gave no clear verdict in two tries (its reply ended with "${finish}"). Try a stronger --reflection-model.`,
      );
    },
  };
}

function complaintOn({ logged }: CustomRow): string[] {
  if (!logged?.comment || logged.isGood !== false) return [];
  return [`A person turned down an earlier reply to this input, and said: ${clip(logged.comment, 1000)}`];
}
