import type { Chat } from "../../../core/chat.js";
import type { Grade } from "../../../core/rollout.js";
import { clip } from "../../../core/text.js";
import type { CustomRow } from "../rows.js";

export interface Metric {
  /** What is scored by default: the reply's `Answer:` line, or all of the reply. */
  answer: "line" | "reply";
  /** What the model is told about the form of its answer. */
  form?: string;
  /** What can change a score, besides the task file's `metric`. */
  identity?: unknown;
  /** For the user's own scorer, a hash of its sources. */
  code?: string;
  sandboxed?: boolean;
  close?(): Promise<void>;
  /** Equal for answers that count as one in a vote. */
  key?(answer: string): string;
  /** An answer that scores 1, where that is not the expected text itself. */
  example?(row: CustomRow): string;
  score(row: CustomRow, answer: string, context: { judge: Chat; seed: number }): Grade | Promise<Grade>;
}

export function verdict(right: boolean, { expected }: CustomRow, remark = ""): Grade {
  if (right) return { score: 1, feedback: "Correct." };
  return { score: 0, feedback: `${remark && `${remark} `}Expected: ${clip(expected.join(" or "), 2000)}` };
}
