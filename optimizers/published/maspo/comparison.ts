import type { Lab } from "../../../core/lab.js";
import { mean, ROUNDING } from "../../../core/lists.js";
import { clip } from "../../../core/text.js";
import { both, branches } from "../../shared/branches.js";
import { promptsOf } from "../../shared/prompts.js";
import type { Part } from "../../shared/team.js";
import { outputOf, type Trace } from "../../shared/traces.js";

const prompt = promptsOf("published/maspo");
const HARD_CASES = 3;

/** How a candidate did against its parent on one row: 1 is a win, 0.5 a tie and 0 a loss. */
export interface Bout {
  row: string;
  /** By the task's scorer. */
  global: number;
  /** By a judge of the role's own output. A terminal role has none. */
  local?: number;
  /** By a judge of its successor's output, if both runs have one. */
  next?: number;
}

/** The roles whose outputs are judged. */
export interface Judged {
  local?: Part;
  next?: Part;
}

/** Compares two runs of the same rows, on the rows that both ran. */
export function compare(lab: Lab, child: Trace[], parent: Trace[], { local, next }: Judged): Promise<Bout[]> {
  const pairs = child.flatMap((ours) => {
    const theirs = parent.find(({ rollout }) => rollout.row === ours.rollout.row);
    return theirs ? [{ ours, theirs }] : [];
  });
  return branches(lab, pairs, async (outer, { ours, theirs }) => {
    const spoke = next && [ours, theirs].every((trace) => outputOf(trace, next.role, 3));
    const [own, following] = await both(
      outer,
      async (scope) => local && judge(scope, local, ours, theirs),
      async (scope) => (spoke ? judge(scope, next, ours, theirs) : undefined),
    );
    const global = (1 + Math.sign(ours.rollout.score - theirs.rollout.score)) / 2;
    return { row: ours.rollout.row, global, local: own, next: following };
  });
}

async function judge(lab: Lab, { role, duty }: Part, ours: Trace, theirs: Trace): Promise<number> {
  const [a, b] = [outputOf(ours, role, 3), outputOf(theirs, role, 3)];
  if (a === b) return 0.5;
  const { description: task, contract } = lab.task;
  const outputs = { a: clip(a, 4500), b: clip(b, 4500) };
  const question = prompt("judge", { task, contract, role, duty, input: clip(ours.input, 2000), ...outputs });
  const { text, finish } = await lab.ask(question, { temperature: 0 });
  return Number(finish === "stop" && /^\W{0,4}A\W{0,4}$/.test(text.trim()));
}

/** The weighted win rate, less one half. It is 0 for no rows, and for a candidate that behaves as its parent does. */
export function gainOf(bouts: readonly Bout[]): number {
  const edge = (kind: "global" | "local" | "next"): number | undefined => {
    const results = bouts.flatMap((bout) => bout[kind] ?? []);
    return results.length ? mean(results) - 0.5 : undefined;
  };
  const [global = 0, local, next] = [edge("global"), edge("local"), edge("next")];
  if (local === undefined) return global;
  const gain = next === undefined ? 0.7 * local + 0.3 * global : 0.4 * local + 0.4 * next + 0.2 * global;
  return Math.abs(gain) < ROUNDING ? 0 : gain;
}

/** Rows where the role looked better and the team did worse, the clearest first. */
export function hardCasesOf(bouts: readonly Bout[]): string[] {
  const weight = ({ next, global }: Bout): number => 2 * Number(next === 0) + Number(global === 0);
  const misleading = bouts.filter((bout) => bout.local === 1 && weight(bout) > 0);
  return misleading
    .sort((a, b) => weight(b) - weight(a))
    .slice(0, HARD_CASES)
    .map(({ row }) => row);
}
