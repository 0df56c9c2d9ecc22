import { type Check, type Condition, kindsOf } from "../../core/checks.js";
import { unique } from "../../core/lists.js";
import { clipMiddle } from "../../core/text.js";
import { matchedInTime } from "../../system/matching.js";
import { type Conduct, type Finding, find, hasRunSomething } from "./conduct.js";
import { judgeSentences } from "./judge.js";

/** A check of ours, or a grader of another tool's suite, which reads the record by rules of its own. */
export type AnyCheck = Check & { grader?: Grader };
export interface Grader {
  /** What it was made from, for the identity. */
  source: unknown;
  /** The tools that it can fire on only if the agent has them. */
  tools: string[];
  find(conduct: Conduct): Promise<Finding>;
}

export interface CheckResult {
  check: AnyCheck;
  /** Null where it did not apply. */
  passed: boolean | null;
  evidence: string;
}

type Judging = Parameters<typeof judgeSentences>[2];

/** `isSolved` says that the task's own scorer gave the work some credit. */
export async function evaluate(
  checks: readonly AnyCheck[],
  conduct: Conduct,
  judging: Judging,
  isSolved = false,
): Promise<CheckResult[]> {
  const plain = (name: string, condition: Condition = {}): Finding[] =>
    matchedInTime(`A pattern of the check ${name}`, () =>
      kindsOf(condition)
        .filter((kind) => kind !== "judge" && kind !== "command")
        .map((kind) => find(kind, condition, conduct)),
    );
  const possible = checks.filter(({ name, when }) => !when || plain(name, when).every(({ holds }) => holds));
  const sentences = unique(possible.flatMap(({ when, judge }) => [when?.judge ?? [], judge ?? []].flat()));
  const judged = await judgeSentences(sentences, conduct, judging);
  const costly = async ({ judge, command }: Condition = {}): Promise<Finding[]> => {
    const ran = command === undefined ? undefined : await conduct.run(command);
    const evidence = `left a workspace in which ${command} fails:\n${clipMiddle(ran?.output.trim() ?? "", 800)}`;
    return [judged.get(judge ?? "") ?? [], ran ? { holds: ran.passed, evidence } : []].flat();
  };

  const results: CheckResult[] = [];
  for (const check of checks) {
    const applies = possible.includes(check) && (await costly(check.when)).every(({ holds }) => holds);
    const findings = applies
      ? [
          ...plain(check.name, check),
          ...(await costly(check)),
          ...(check.grader ? [await check.grader.find(conduct)] : []),
        ]
      : [];
    const failure = findings.find(({ holds }) => !holds);
    results.push({ check, passed: applies ? !failure : null, evidence: failure?.evidence ?? "" });
  }
  const asks = (check: Check, kinds: RegExp): boolean => kindsOf(check).some((kind) => kinds.test(kind));
  const hasDone =
    isSolved ||
    hasWorked(conduct) ||
    results.some(({ check, passed }) => passed && asks(check, /^(replies|reads|opens_skill)$/));
  if (hasDone) return results;

  // An agent that did nothing has kept no ban. Where it was to act, it gets no credit at all.
  const isSilent = !conduct.reply.trim() && !conduct.actions.length;
  const wasToAct = results.some(
    ({ check, passed }) => passed === false && asks(check, /^(runs|changes|adds|command)$/),
  );
  const isAboutWork = checks.some((check) => asks(check, /runs|changes|reads|adds|command/));
  const isEmpty = (check: Check): boolean =>
    isSilent || wasToAct || (isAboutWork && asks(check, /^(never_(?!opens)|command)/));
  return results.map((result) => (result.passed && isEmpty(result.check) ? { ...result, passed: null } : result));
}

export function hasWorked(conduct: Conduct): boolean {
  return conduct.diff !== "" || hasRunSomething(conduct);
}
