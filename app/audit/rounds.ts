// An audit's rollouts: the requests for skills, and then rounds that go to the rules which are still open.

import { join } from "node:path";
import { z } from "zod";
import { nextTrials, type Trial } from "../../analysis/rule-verdict.js";
import { AuditSide } from "../../core/audit.js";
import { checkedIn } from "../../core/checks.js";
import { admitRows } from "../../core/gate.js";
import { hash } from "../../core/hash.js";
import { at, range, unique } from "../../core/lists.js";
import type { Rollout } from "../../core/rollout.js";
import { preflight } from "../../protocol/preflight.js";
import type { Runner } from "../../protocol/runner.js";
import { evaluations, rowOf, type Setup, setupIdentity } from "../../protocol/setup.js";
import { writeJson } from "../../system/files.js";
import { readStored } from "../../system/work-folder.js";
import { evidenceFor, type Observed, type RuleChecks } from "./evidence.js";

const ROUND = 16;
/** Requests for skills are repeated, up to three times, while there are fewer rollouts of them than this. */
const SKILL_ROLLOUTS = 60;

/** The rounds so far. They run again, from the journal, when a check changes, so that every stored rollout still counts. */
const RoundsFile = z.object({
  schema: z.literal("promptgrid/rounds@1"),
  of: z.string(),
  trials: z.array(z.object({ row: z.string(), side: AuditSide })),
});

export interface Experiment {
  setup: Setup;
  rules: readonly RuleChecks[];
  budget: number;
  seed: number;
  excluded: ReadonlySet<string>;
}

/** The rows that the rules' checks read, and the trials of those that only test skills. */
export function rowsOf({ setup: { task, topology }, rules, excluded, seed }: Experiment): {
  ofRules: string[];
  ofSkills: Trial[];
} {
  const texts = [topology.instructions?.map(({ text }) => text).join("\n") ?? "", ""];
  const admitted = new Set(admitRows(task, { seed, texts }).flat());
  const rows = task.rows.filter(({ id }) => admitted.has(id) && !excluded.has(id));
  const ofRules = rows.filter(({ id }) => rules.some((checks) => checks.has(id)));
  const others = rows.filter(
    (row) =>
      !ofRules.includes(row) && task.checks?.of(row).some((check) => check.opens_skill ?? check.never_opens_skill),
  );
  const repeats = Math.max(1, Math.min(3, Math.floor(SKILL_ROLLOUTS / others.length)));
  return {
    ofRules: ofRules.map(({ id }) => id),
    ofSkills: others.flatMap(({ id }) => range(repeats).map(() => ({ row: id, side: "with" as const }))),
  };
}

export async function runRounds(
  experiment: Experiment,
  runner: Runner,
): Promise<{ observed: Observed[]; rollouts: Rollout[] }> {
  const { setup, rules, budget, seed } = experiment;
  const { seed: given, bare = given } = setup.topology;
  const { ofRules, ofSkills } = rowsOf(experiment);
  const [observed, rollouts]: [Observed[], Rollout[]] = [[], []];
  const run = async (trials: readonly Trial[]): Promise<void> => {
    const requests = trials.map(({ row, side }, index) => {
      const repeats =
        1 + [...observed, ...trials.slice(0, index)].filter((one) => one.row === row && one.side === side).length;
      return at(evaluations(setup, side === "with" ? given : bare, { phase: "test", rows: [row], seed, repeats }), -1);
    });
    const ran = await runner.rollouts(requests);
    rollouts.push(...ran);
    observed.push(...ran.map((rollout, index) => ({ ...at(trials, index), ...checkedIn(rollout), key: rollout.key })));
  };

  await preflight(runner, { early: [], late: unique([...ofRules, ...ofSkills.map(({ row }) => row)]) });
  runner.work.beginPhase("test", ofSkills.length + (ofRules.length ? budget : 0));
  await run(ofSkills);
  const [path, of] = [
    join(runner.folder.dir, "rounds.json"),
    hash(
      setupIdentity(setup),
      given.id,
      seed,
      ofRules.map((row) => rowOf(setup, row)),
    ),
  ];
  const stored = readStored(path, RoundsFile);
  const trials = stored?.of === of ? stored.trials : [];
  await run(trials);
  for (;;) {
    const next = nextTrials(
      ofRules,
      trials,
      rules.map((checks) => evidenceFor(checks, observed)),
      Math.max(0, Math.min(trials.length < 2 * ofRules.length ? budget : ROUND, budget - trials.length)),
    );
    if (!next.length) return { observed, rollouts };
    trials.push(...next);
    writeJson(path, { schema: "promptgrid/rounds@1", of, trials });
    await run(next);
  }
}
