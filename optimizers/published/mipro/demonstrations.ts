import type { Example, Lab } from "../../../core/lab.js";
import { range } from "../../../core/lists.js";
import type { Rollout } from "../../../core/rollout.js";
import { clipMiddle } from "../../../core/text.js";
import { promptsOf } from "../../shared/prompts.js";
import { saidBy, type Trace, tracesOf } from "../../shared/traces.js";

const prompt = promptsOf("published/mipro");
/** The set that takes train in its given order. */
const UNSHUFFLED = 2;

/** Sets of the baseline's successful runs on train rows, for at most `allowance` rollouts. Set 0 is empty. */
export async function bootstrap(lab: Lab, sets: number, most: number, allowance: number): Promise<Trace[][]> {
  let left = allowance;
  const walk = async (rows: readonly Example[], wanted: number): Promise<Trace[]> => {
    const successes: Rollout[] = [];
    for (let next = 0; successes.length < wanted && next < rows.length && left > 0; ) {
      // A walk of one row at a time would run all of these too.
      const batch = rows.slice(next, next + Math.min(wanted - successes.length, left));
      next += batch.length;
      left -= batch.length;
      successes.push(...(await lab.run(lab.seed, batch)).filter(({ score }) => score > 0));
    }
    return tracesOf(lab, successes);
  };
  const found: Trace[][] = [[]];
  for (const set of most ? range(sets).slice(1) : []) {
    const shuffled = set !== UNSHUFFLED;
    found.push(
      await (shuffled ? walk(lab.random.shuffle(lab.train), 1 + lab.random.int(most)) : walk(lab.train, most)),
    );
  }
  return found;
}

/** What a role did on each row, as JSON. It holds the row's public view and the agent's own words, and nothing else. */
export function demonstrationsOf(traces: readonly Trace[], role: string): string[] {
  return traces.flatMap((trace) => {
    const said = saidBy(trace, role);
    // Of several replicas, show one that gave the winning answer.
    const last = said.findLast(({ content }) => content.includes(trace.rollout.answer)) ?? said.at(-1);
    if (!last) return [];
    const own = said.filter(({ speaker }) => speaker === last.speaker);
    const calls = own.flatMap((entry) => entry.calls ?? []).slice(0, 6);
    const shown = {
      input: clipMiddle(trace.input, 1400),
      ...(calls.length && { tool_calls: calls.map((call) => clipMiddle(`${call.name}(${call.arguments})`, 350)) }),
      output: clipMiddle(own.findLast(({ content }) => content.trim())?.content ?? "", 1400),
    };
    return [JSON.stringify(shown, null, 2)];
  });
}

/** The text that follows a role's prompt. */
export function renderDemonstrations(demonstrations: readonly string[]): string {
  const examples = demonstrations.map((json, index) => `Example ${index + 1}:\n${json}`).join("\n\n");
  return examples && prompt("demonstrations", { examples });
}
