// How rollouts ended. A score says little about a prompt when many of them ended without an answer.

import { groupBy } from "./lists.js";
import type { Rollout } from "./rollout.js";

type Ended = Pick<Rollout, "outcome" | "answer">;

const MANY = { share: 0.2, count: 2 };
/** It was ended because nothing more could change its score. */
export const DECIDED = "decided";
const ANSWERS = ["answered", "submitted"];

const ADVICE: [RegExp, string][] = [
  [/^empty$/, "Read a transcript: the answer may be in a form that the task does not read."],
  [/overflow|context/, "The conversation did not fit the model's window."],
  [/^length$/, "Raise the model's max_tokens."],
  [/^content_filter$/, "The server's filter stopped them."],
  [/^step_limit$/, "Raise --max-steps."],
  [/^time_limit$/, "Raise the agent's timeout_seconds."],
  [/^agent_error$/, "The agent's program failed. Its last words are in each rollout's details."],
  [/_limit$/, "A limit ended them."],
];

/** As `outcome`, except that an answer with nothing in it is `empty`. */
function endOf({ outcome, answer }: Ended): string {
  return ANSWERS.includes(outcome) && !answer.trim() ? "empty" : outcome;
}

export function countOutcomes(rollouts: readonly Ended[]): Record<string, number> {
  const groups = groupBy(rollouts.map(endOf).sort(), (end) => end);
  return Object.fromEntries(groups.map((ends) => [ends[0], ends.length]));
}

/** A sentence for each way of ending, other than an answer, that many of these rollouts share. `what` names them. */
export function outcomeWarnings(rollouts: readonly Ended[], what: string): string[] {
  const fewest = Math.min(rollouts.length, Math.max(MANY.count, MANY.share * rollouts.length));
  return Object.entries(countOutcomes(rollouts)).flatMap(([end, count]) => {
    if (ANSWERS.includes(end) || end === DECIDED || count < fewest) return [];
    const how = end === "empty" ? "gave an empty answer" : `ended as "${end}"`;
    const advice = ADVICE.find(([pattern]) => pattern.test(end))?.[1] ?? "";
    return `${count} of ${rollouts.length} ${what} ${how}. ${advice}`.trim();
  });
}
