import type { Message } from "../../../core/chat.js";
import type { Grade } from "../../../core/rollout.js";
import { clip } from "../../../core/text.js";
import { parseLiteral } from "../python/parse.js";
import { strip } from "../python/text.js";
import { equal } from "../python/values.js";
import { graded } from "../shared/reply.js";

/** What the last `<answer>` tag holds, or the whole reply if it has none. */
export function tagged(reply: string): string {
  return strip(reply.split("<answer>").at(-1)?.split("</answer>")[0] ?? "");
}

/** The last result of one of these tools. A worker's report to its manager is not one. */
export function lastToolResult(conversation: readonly Message[], tools: readonly string[]): string {
  const at = conversation.findLastIndex((message, index) => {
    if (message.role !== "tool") return false;
    const calls = conversation.slice(0, index).findLast(({ role }) => role === "assistant")?.calls;
    return tools.includes(calls?.find(({ id }) => id === message.call_id)?.name ?? "");
  });
  return conversation[at]?.content ?? "";
}

function trimmed(text: string): string {
  return text.replace(/\.0$/, "").toLowerCase();
}

export function voteKey(text: string): string {
  return trimmed(text).replaceAll(",", "");
}

/** ToolHop's matcher (Ye et al., 2025). A gold that is a Python literal must be equalled; any other, contained. */
export function matches(answer: string, gold: string): boolean {
  const [wanted, given] = [parseLiteral(gold), parseLiteral(answer)];
  if (wanted === undefined) return voteKey(answer).includes(trimmed(gold));
  return given !== undefined && equal(given, wanted);
}

export interface Submission {
  text: string;
  hasTag: boolean;
  toolResult: string;
}

/** The lenient rule also passes a row whose gold occurs anywhere in the last tool result, whatever the answer. */
export function grade({ text, hasTag, toolResult }: Submission, gold: string, lenient: boolean): Grade {
  const right = matches(text, gold);
  const lenientOnly = lenient && !right && voteKey(toolResult).includes(trimmed(gold));
  const details = { extracted: Number(hasTag), answer_match: Number(right), lenient_only: Number(lenientOnly) };
  if (right) return graded(undefined, details);
  const said = hasTag ? `The reply answered "${clip(text, 300)}"` : "The reply has no <answer> tag";
  const fault = `${said}, but the answer is "${gold}".`;
  if (!lenientOnly) return graded(fault, details);
  return { score: 1, feedback: `${fault} It passes only because the last tool result contains that text.`, details };
}
