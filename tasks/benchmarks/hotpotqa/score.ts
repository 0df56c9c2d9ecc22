// HotpotQA's own answer metrics (Yang et al., 2018), and how an answer is found in a reply.
import { strip, words } from "../python/text.js";

const ARTICLES = /(?<![\p{L}\p{N}_])(?:a|an|the)(?![\p{L}\p{N}_])/gu;
const ALL_OR_NOTHING = ["yes", "no", "noanswer"];
/** From the surest way of marking an answer to the weakest. */
const MARKS = [/\banswer[*_ ]{0,9}:/gi, /\banswer is\b:?/gi, /^[*#_ ]{0,9}(?:final )?answer\b/gim];

export function normalize(text: string): string {
  const bare = text.toLowerCase().replace(/[!-/:-@[-`{-~]/g, "");
  return words(bare.replace(ARTICLES, " ")).join(" ");
}

export function overlap(prediction: string, gold: string): Record<"f1" | "precision" | "recall", number> {
  const sides = [normalize(prediction), normalize(gold)] as const;
  const [given, wanted] = [words(sides[0]), words(sides[1])];
  const unmatched = [...wanted];
  const shared = given.filter((word) => unmatched.includes(word) && unmatched.splice(unmatched.indexOf(word), 1));
  const barred = sides[0] !== sides[1] && sides.some((side) => ALL_OR_NOTHING.includes(side));
  if (barred || !shared.length) return { f1: 0, precision: 0, recall: 0 };
  const [precision, recall] = [shared.length / given.length, shared.length / wanted.length];
  return { f1: (2 * precision * recall) / (precision + recall), precision, recall };
}

/** What follows the last `Answer:` or "answer is", or else the last line. */
export function extractShortAnswer(reply: string): string {
  const lines = (text: string): string[] =>
    text
      .split("\n")
      .map((line) => strip(line, /[\s*]/).replace(/[.,*]{1,9}$/, ""))
      .filter(Boolean);
  for (const mark of MARKS) {
    const last = [...reply.matchAll(mark)].at(-1);
    const answer = last && lines(reply.slice(last.index + last[0].length))[0];
    if (answer) return answer;
  }
  return lines(reply).at(-1) ?? "";
}
