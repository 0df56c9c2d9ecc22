// Checks as a part of any task's score.

import { randomUUID } from "node:crypto";
import picomatch from "picomatch";
import { quote } from "shlex";
import { actionsOf } from "../../core/actions.js";
import { type Abilities, type Checked, kindsOf } from "../../core/checks.js";
import { InputError } from "../../core/errors.js";
import { hash } from "../../core/hash.js";
import { sortedBy, sum, unique } from "../../core/lists.js";
import type { Answer, Details, Grade } from "../../core/rollout.js";
import { lastReply, type Row, type Scoring, type Task } from "../../core/task.js";
import { clip, suggest } from "../../core/text.js";
import type { Testbed } from "../backends/backend.js";
import { runTests } from "../grading/test-run.js";
import type { Conduct } from "./conduct.js";
import { type AnyCheck, type CheckResult, evaluate, hasWorked } from "./evaluate.js";
import { judgeIdentity } from "./judge.js";

const CHECKS_VERSION = 1;
const COMMAND_SECONDS = 600;

export interface CheckSet<R extends Row> {
  /** The file that holds them, for messages. */
  source: string;
  /** Those of every row, and a row's own. */
  shared: readonly AnyCheck[];
  own?: ReadonlyMap<string, readonly AnyCheck[]>;
  /** The name of the task's own score, where it has one. It is worth as much as the checks together. */
  base?: "tests" | "metric";
  /** For rows with a workspace. Their answers are diffs. */
  testbed?(row: R): Promise<Testbed>;
  /** Rows that only their own checks read. */
  standsAlone?(row: R): boolean;
}

export function withChecks<R extends Row, T extends Task<R>>(task: T & Task<R>, set: CheckSet<R>): T {
  const { source, shared, own = new Map<string, readonly AnyCheck[]>(), base } = set;
  const all = [...shared, ...[...own.values()].flat()];
  if (!all.length) return task;
  if (all.some(({ name }) => name === base))
    throw new InputError(`${source}: "${base}" names the task's own score. Give the check another name.`);
  const checksOf = (row: R): AnyCheck[] => [...(set.standsAlone?.(row) ? [] : shared), ...(own.get(row.id) ?? [])];
  const faults = new Map<string, string>();
  return {
    ...task,
    judged: task.judged || all.some(({ judge, when }) => judge ?? when?.judge),
    ownScorer: hash(CHECKS_VERSION, task.ownScorer ?? null, judgeIdentity(), JSON.stringify([shared, [...own]])),
    isScorerKnown: !task.ownScorer,
    checks: {
      shared,
      of: checksOf,
      async requireAble(abilities) {
        const faultIn = async (checks: readonly AnyCheck[]): Promise<string | undefined> =>
          (
            await Promise.all(
              checks.map(async (check) => {
                const why = await whyNever(check, abilities, Boolean(set.testbed));
                return why && `${source}: the check ${check.name} could never fire, as ${why}`;
              }),
            )
          ).find(Boolean);
        const fault = await faultIn(shared);
        if (fault) throw new InputError(fault);
        for (const [id, checks] of own) {
          const found = await faultIn(checks);
          if (found) faults.set(id, found);
        }
      },
    },
    async check(row: R) {
      if (faults.has(row.id)) throw new InputError(faults.get(row.id));
      await task.check?.(row);
    },
    async score(row: R, answer: Answer, context: Scoring): Promise<Grade> {
      const grade = base && (await task.score(row, answer, context));
      if (grade && grade.details?.graded === false) return grade;
      const conduct = conductOf(task.view(row), answer, context, set.testbed && (() => set.testbed?.(row)));
      const results = await evaluate(checksOf(row), conduct, context, Boolean(grade?.score));
      return gradeOf(results, conduct, base && grade ? { name: base, ...grade } : undefined);
    },
  };
}

function conductOf(
  request: string,
  { text, details }: Answer,
  { attempt }: Scoring,
  testbed?: () => Promise<Testbed> | undefined,
): Conduct {
  const { transcript = [], trace } = attempt ?? {};
  const diff = testbed && !details?.unchanged ? text : "";
  return {
    ...{ request, diff, transcript, actions: actionsOf(transcript, trace) },
    reply: transcript.length || testbed ? lastReply(transcript) : text,
    async run(command) {
      const [bed, mark] = [await testbed?.(), randomUUID()];
      if (!bed) throw new Error("A command check needs a workspace");
      const job = { patch: diff, restore: [], script: `bash -c ${quote(command)}; printf '%s' "${mark} $?"` };
      const { log, applyLog } = await runTests(bed, job, { timeoutSeconds: COMMAND_SECONDS, network: false });
      return { passed: log.includes(`${mark} 0`), output: log ? (log.split(mark)[0] ?? "") : applyLog };
    },
  };
}

function gradeOf(
  results: readonly CheckResult[],
  conduct: Conduct,
  base: (Grade & { name: string }) | undefined,
): Grade {
  const applied = results.filter(({ passed }) => passed !== null);
  const failures = sortedBy(
    applied.filter(({ passed }) => !passed),
    ({ check }) => Number(check.required ?? false),
  );
  const weightOf = (some: readonly CheckResult[]): number => sum(some.map(({ check }) => check.weight ?? 1));
  const share = weightOf(applied)
    ? 1 - weightOf(failures) / weightOf(applied)
    : (base?.score ?? Number(hasWorked(conduct)));
  const ofWork = results.filter(({ check }) => check.required || check.command);
  const lines = failures.map(
    ({ check: { name, rule, required, judge }, evidence }) =>
      `Failed the ${required ? "required " : ""}check ${name}${rule ? `, of the rule "${rule}"` : judge ? `, that "${clip(judge, 300)}"` : ""}: the agent ${evidence}`,
  );
  const details: Partial<Checked> = {
    checks: Object.fromEntries([
      ...(base ? [[base.name, base.score]] : []),
      ...results.map(({ check, passed }) => [check.name, passed === null ? null : Number(passed)]),
    ]),
    breaches: Object.fromEntries(failures.map(({ check, evidence }) => [check.name, clip(evidence, 400)])),
    opened_skills: unique(conduct.actions.flatMap((action) => (action.kind === "skill" ? action.name : []))),
    task_score: base?.score ?? (ofWork.length ? Number(!failures.some((one) => ofWork.includes(one))) : undefined),
  };
  const summary = failures.length
    ? []
    : [applied.length ? "Every check that applies has passed." : "No check applies to what the agent did."];
  return {
    score: failures.some(({ check }) => check.required) ? 0 : Math.max(0, base ? (base.score + share) / 2 : share),
    feedback: [clip(base?.feedback ?? "", 2500), ...lines, ...summary].join("\n").trim(),
    details: { ...base?.details, ...(details as Details) },
  };
}

async function whyNever(
  check: AnyCheck,
  { agent, hasShell, skills, tools }: Abilities,
  hasWorkspace: boolean,
): Promise<string | undefined> {
  for (const condition of [check, check.when ?? {}]) {
    for (const kind of kindsOf(condition)) {
      if (/changes|adds|command/.test(kind) && !hasWorkspace)
        return `${kind} needs a workspace, and this task has none. Write it as cases.`;
      if (/runs|reads/.test(kind) && !hasShell)
        return `${agent} has no shell in this task. Remove it, or choose another agent.`;
      const lacking =
        kind.includes("skill") &&
        [condition[kind] ?? []]
          .flat()
          .find(
            (name) => !skills.some((skill) => picomatch.isMatch(skill, name)) && !(skills.length && /[*!]/.test(name)),
          );
      if (lacking)
        return `${agent} has no skill "${lacking}". ${skills.length ? suggest(lacking, skills) : "It loads no skills here."}`;
    }
  }
  const offered = check.grader?.tools.length ? await tools() : [];
  const lacking = check.grader?.tools.find((tool) => !offered.includes(tool));
  return lacking && `${agent} has no tool "${lacking}".`;
}
