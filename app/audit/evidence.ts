// What the rollouts show of each rule and each skill.

import { basename, dirname } from "node:path";
import picomatch from "picomatch";
import { measuredVerdict, type RuleSoFar, type Trial } from "../../analysis/rule-verdict.js";
import type { AuditedRule, AuditedSkill, AuditSide, Followed, Seen } from "../../core/audit.js";
import { type Check, type Checked, kindsOf } from "../../core/checks.js";
import { at, groupBy, range, sortedBy, unique } from "../../core/lists.js";
import type { Task } from "../../core/task.js";
import type { InstructionFile } from "../../core/topology.js";
import type { Drafted } from "../../tasks/cases/file.js";
import { type ReadRule, tokensIn } from "./reading.js";
import { markOf, quotedBy } from "./rules.js";

const EXAMPLES = 6;

export interface Observed extends Trial, Checked {
  key: string;
}

/** A rule's checks, by the cases that they read. `shared` are those of every case. */
export type RuleChecks = ReadonlyMap<string, readonly (Check & { isShared: boolean })[]>;

export function checksByRule(
  task: Task,
  rules: readonly ReadRule[],
): { byRule: Map<ReadRule, RuleChecks>; unplaced: string[] } {
  const byRule = new Map<ReadRule, Map<string, (Check & { isShared: boolean })[]>>();
  const uses = task.rows.flatMap((row) => (task.checks?.of(row) ?? []).map((check) => ({ row: row.id, check })));
  const unplaced: string[] = [];
  for (const same of groupBy(
    uses.filter(({ check }) => check.rule),
    ({ check }) => [check.name, check.rule],
  )) {
    const { name, rule: words = "" } = at(same, 0).check;
    const quoted = quotedBy(words, rules);
    if (!quoted.length) unplaced.push(name);
    const isOwn = (rule: ReadRule): boolean =>
      quoted.some((one) => one === rule || (one.file === rule.same_as?.file && one.line === rule.same_as.line));
    for (const rule of rules.filter((one) => isOwn(one) && !one.settled)) {
      const rows = byRule.get(rule) ?? new Map();
      for (const { row, check } of same)
        rows.set(row, [...(rows.get(row) ?? []), { ...check, isShared: task.checks?.shared.includes(check) ?? false }]);
      byRule.set(rule, rows);
    }
  }
  return { byRule, unplaced };
}

/** Nearly any work keeps a ban. That counts only where there was a chance to break it: by its `when`, in a case written for it, or in one where it was broken. */
export function evidenceFor(checks: RuleChecks, observed: readonly Observed[]): RuleSoFar & { seen: Seen[] } {
  const seen = groupBy(observed, ({ row }) => row).flatMap((trials) => {
    const own = (checks.get(at(trials, 0).row) ?? []).filter(
      (check) =>
        check.when ||
        !check.isShared ||
        kindsOf(check).some((kind) => !/^never_|judge|command/.test(kind)) ||
        trials.some((trial) => trial.checks[check.name] === 0),
    );
    return trials.flatMap(({ key, row, side, checks: scores, breaches }): Seen[] => {
      const applied = own.filter(({ name }) => typeof scores[name] === "number");
      const broken = applied.find(({ name }) => scores[name] === 0);
      return applied.length
        ? [{ rollout: key, case: row, side, followed: !broken, evidence: breaches[broken?.name ?? ""] ?? "" }]
        : [];
    });
  });
  const countOn = (side: AuditSide): Followed => {
    const own = seen.filter((one) => one.side === side);
    return { applied: own.length, followed: own.filter(({ followed }) => followed).length };
  };
  const shares = groupBy(seen, (one) => one.case).map(
    (own) => [at(own, 0).case, own.length / observed.filter(({ row }) => row === own[0]?.case).length] as const,
  );
  return { seen, counts: { with: countOn("with"), without: countOn("without") }, arises: new Map(shares) };
}

export function auditedRule(
  rule: ReadRule,
  checks: RuleChecks | undefined,
  observed: readonly Observed[],
  drafted: Drafted | undefined,
): AuditedRule {
  const { file, line, last_line, text, same_as, settled } = rule;
  const { counts, seen } = evidenceFor(checks ?? new Map(), observed);
  const verdict =
    settled?.verdict ??
    (checks ? measuredVerdict(counts) : drafted?.background.includes(markOf(rule)) ? "background" : "cannot tell");
  const whyUntold = checks
    ? observed.length && !seen.length && "No rollout gave a chance to break it."
    : drafted?.cannot_arise.includes(markOf(rule))
      ? "It cannot arise in a sandbox."
      : observed.length && "No check quotes it.";
  // A breach on the side that decided the verdict comes first, and then one of each kind in turn.
  const telling = verdict === "works" ? "without" : "with";
  const kinds = sortedBy(
    groupBy(seen, ({ side, followed }) => [side, followed]),
    ([one]) => 2 * Number(!one?.followed) + Number(one?.side === telling),
  );
  return {
    ...{ file, line, last_line, text, verdict },
    why: settled?.why ?? ((verdict === "cannot tell" && whyUntold) || null),
    ...{ tokens: tokensIn(text), ...counts },
    checks: unique([...(checks?.values() ?? [])].flat().map(({ name }) => name)),
    same_as,
    examples: range(EXAMPLES)
      .flatMap((turn) => kinds.flatMap((kind) => kind[turn] ?? []))
      .slice(0, EXAMPLES),
  };
}

export function auditedSkill(
  { path, text, loads, listing = "" }: InstructionFile,
  task: Task,
  observed: readonly Observed[],
): AuditedSkill {
  const name = basename(dirname(path));
  const rows = new Map(task.rows.map((row) => [row.id, task.checks?.of(row) ?? []]));
  const asking = (kind: "opens_skill" | "never_opens_skill"): Observed[] =>
    observed.filter(
      ({ side, row, checks }) =>
        side === "with" &&
        rows
          .get(row)
          ?.some(
            (check) =>
              check[kind] && (!check.when || checks[check.name] !== null) && picomatch.isMatch(name, check[kind]),
          ),
    );
  const [should, shouldNot] = [asking("opens_skill"), asking("never_opens_skill")];
  const opens = ({ opened_skills }: Observed): boolean => opened_skills.includes(name);
  const takers = groupBy(
    should.flatMap(({ opened_skills }) => opened_skills.filter((other) => other !== name)),
    String,
  );
  const mistakes = [...should.filter((one) => !opens(one)), ...shouldNot.filter(opens)];
  return {
    ...{ name, file: path, loaded: loads !== "never", listing_tokens: tokensIn(listing), tokens: tokensIn(text) },
    should: { asked: should.length, opened: should.filter(opens).length },
    should_not: { asked: shouldNot.length, opened: shouldNot.filter(opens).length },
    taken_by: Object.fromEntries(takers.map((same) => [same[0], same.length])),
    examples: mistakes.slice(0, EXAMPLES).map((one) => ({
      rollout: one.key,
      case: one.row,
      side: "with",
      followed: false,
      evidence: opens(one) ? "opened it wrongly" : "did not open it",
    })),
  };
}
