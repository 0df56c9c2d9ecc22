// Simulated: how often an audit gives 60 rules with known rates their right verdict, within 200 rollouts.

import { measuredVerdict, nextTrials, type RuleSoFar } from "../analysis/rule-verdict.js";
import { evidenceFor, type Observed } from "../app/audit/evidence.js";
import type { RuleVerdict } from "../core/audit.js";
import { at, range } from "../core/lists.js";
import { percent } from "../core/numbers.js";
import { Random } from "../core/random.js";

const [RULES, CASES, BUDGET, ROUND, SEEDS] = [60, 20, 200, 16, 200];
const FIRST_SEED = Number(process.argv[2] ?? 1000);

/** For each true kind: its share of the rules, and the range of its rate of being followed, with the instructions and without. */
const KINDS: [RuleVerdict, number, [number, number], [number, number]][] = [
  ["works", 0.4, [0.9, 1], [0, 0.7]],
  ["ignored", 0.25, [0.1, 0.55], [0, 0.3]],
  ["not needed", 0.35, [0.98, 1], [0.98, 1]],
];

function simulate(seed: number): { truth: RuleVerdict; verdict: RuleVerdict; arose: boolean }[] {
  const random = new Random("audit", seed);
  const within = ([low, high]: [number, number]): number => low + (high - low) * random.next();
  const rows = range(CASES).map(String);
  const rules = range(RULES).map(() => {
    const [truth, , given, without] = random.weighted(KINDS, ([, share]) => share);
    // One rule in ten never arises, two in ten arise in every case, and the rest in two to six.
    const reach = random.pick([0, CASES, CASES, 2, 2, 3, 3, 4, 5, 6]);
    const arises = new Map(random.sample(rows, reach).map((row) => [row, within([0.7, 1])]));
    return { truth, arises, rates: { with: within(given), without: within(without) } };
  });
  const observed: Observed[] = [];
  const checks = rules.map(
    (_rule, index) => new Map(rows.map((row) => [row, [{ name: `${index}`, when: {}, isShared: true }]])),
  );
  const evidence = (): RuleSoFar[] => checks.map((own) => evidenceFor(own, observed));
  for (;;) {
    const trials = nextTrials(
      rows,
      observed,
      evidence(),
      Math.min(observed.length ? ROUND : BUDGET, BUDGET - observed.length),
    );
    if (!trials.length) break;
    for (const { row, side } of trials) {
      const scores = rules.map(({ arises, rates }, index) => [
        index,
        random.next() < (arises.get(row) ?? 0) ? Number(random.next() < rates[side]) : null,
      ]);
      observed.push({ row, side, key: "", checks: Object.fromEntries(scores), breaches: {}, opened_skills: [] });
    }
  }
  return evidence().map(({ counts }, index) => ({
    truth: at(rules, index).truth,
    verdict: measuredVerdict(counts),
    arose: at(rules, index).arises.size > 0,
  }));
}

const results = range(SEEDS)
  .flatMap((seed) => simulate(FIRST_SEED + seed))
  .filter(({ arose }) => arose);
const share = (some: typeof results, test: (one: (typeof results)[number]) => boolean): string =>
  percent(some.filter(test).length / some.length);
console.log(`Simulated, ${SEEDS} audits of ${RULES} rules.`);
for (const [kind] of KINDS) {
  const own = results.filter(({ truth }) => truth === kind);
  console.log(
    `${kind}: ${share(own, ({ verdict }) => verdict === kind)} right, ${share(own, ({ verdict }) => verdict === "cannot tell")} open`,
  );
}
console.log(`Right, of the rules that arise: ${share(results, ({ truth, verdict }) => truth === verdict)}`);
console.log(
  `Called not needed, of the rules that matter: ${share(
    results.filter(({ truth }) => truth !== "not needed"),
    ({ verdict }) => verdict === "not needed",
  )}`,
);
