import { type AuditedRule, type AuditedSkill, type AuditFile, type Followed, RuleVerdict } from "../core/audit.js";
import { tokensOf } from "../core/chat.js";
import { sortedBy, sum } from "../core/lists.js";
import { plural, spending } from "../core/numbers.js";
import type { ClassTable } from "./class-tables.js";

export const RULE_VERDICTS: Record<RuleVerdict, string> = {
  ignored: "It is often broken, although the agent is given it.",
  stale: "It names a path, script or command that is gone.",
  "never loaded": "The program does not read that part.",
  "not needed": "It is followed without the instructions too.",
  "cannot tell": "It arose too seldom, or cannot arise in a sandbox.",
  works: "It is followed clearly more often with the instructions than without.",
  background: "It states a fact, and no behaviour.",
};

export function auditTitle({ agent, model, simulated }: AuditFile): string {
  return `Audit of ${agent}${model ? ` with ${model}` : ", with no model"}${simulated ? " (simulated)" : ""}`;
}

/** The rules under each verdict that has any, worst first. */
export function byVerdict({ rules }: AuditFile): { verdict: RuleVerdict; rules: AuditedRule[]; total: string }[] {
  const shareBroken = ({ with: { applied, followed } }: AuditedRule): number => (applied ? 1 - followed / applied : -1);
  return RuleVerdict.options.flatMap((verdict) => {
    const own = sortedBy(
      rules.filter((rule) => rule.verdict === verdict),
      shareBroken,
    );
    return own.length
      ? [
          {
            verdict,
            rules: own,
            total: `${plural(own.length, "rule")}, ${plural(sum(own.map(({ tokens }) => tokens)), "token")}`,
          },
        ]
      : [];
  });
}

export function groundsOf({ why, with: given, without }: AuditedRule): string {
  const of = ({ applied, followed }: Followed): string => `${followed} of ${applied}`;
  return (
    why ??
    (given.applied || without.applied
      ? `Followed in ${of(given)} rollouts with the instructions, and ${of(without)} without.`
      : "")
  );
}

export function exampleOf({ examples: [first] }: Pick<AuditedRule, "examples">): string {
  return first && !first.followed
    ? `In ${first.case}, ${first.side} the instructions, the agent ${first.evidence.split("\n")[0]}`
    : "";
}

export function skillTable({ skills }: AuditFile): ClassTable {
  const of = (count: number, asked: number): string => (asked ? `${count} of ${asked}` : "not tried");
  const errors = ({ should, should_not }: AuditedSkill): number => should.asked - should.opened + should_not.opened;
  const rows = sortedBy(skills, errors).map(
    ({ name, loaded, listing_tokens, tokens, should, should_not, taken_by }) => [
      name,
      loaded ? `${listing_tokens} + ${tokens}` : "never loaded",
      of(should.asked - should.opened, should.asked),
      of(should_not.opened, should_not.asked),
      Object.entries(taken_by)
        .map(([other, count]) => `${other} (${count})`)
        .join(", "),
    ],
  );
  return {
    title: "Skills",
    columns: ["skill", "tokens, listed + opened", "missed", "opened wrongly", "its requests went to"],
    rows,
  };
}

const LOADS = {
  always: "in every request",
  later: "when the agent works near it",
  opened: "if the agent opens it",
  never: "never loaded",
};

export function describeFiles({ files }: AuditFile): string[] {
  return files.map(({ file, tokens, loads }) => `${file}: about ${plural(tokens, "token")}, ${LOADS[loads]}`);
}

export function auditRemarks({ model, simulated, drafted_by, rollouts, paid, cautions }: AuditFile): string[] {
  return [
    ...(model ? [`${plural(rollouts, "rollout")}, ${spending({ tokens: tokensOf(paid), cost: paid.cost })}.`] : []),
    ...(drafted_by ? [`The cases and checks are model-written, by ${drafted_by}.`] : []),
    ...(simulated ? ["The model is simulated, so these verdicts say nothing about a real one."] : []),
    ...cautions.map((text) => `Caution: ${text}`),
  ];
}
