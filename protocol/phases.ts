import type { Candidate } from "../core/candidate.js";
import { addUsage, NO_USAGE, tokensOf, type Usage } from "../core/chat.js";
import { checkRates, taskLoss } from "../core/checks.js";
import { classWarnings } from "../core/classes.js";
import { ratioInterval, roundedRatio, spendingOf, type Used } from "../core/cost-ratio.js";
import { InputError } from "../core/errors.js";
import { groupNumbers } from "../core/gate.js";
import { hash } from "../core/hash.js";
import type { CostRatio, Objective, OptimizationFile, ResultFile, SelectionFile } from "../core/job.js";
import { at, mean, ROUNDING, unique } from "../core/lists.js";
import { countOutcomes, outcomeWarnings } from "../core/outcomes.js";
import { type Phase, type Rollout, usageOfAll } from "../core/rollout.js";
import { byGroup, tally, trialsByRow } from "../core/trials.js";
import type { Job } from "./job.js";
import type { Journal } from "./journal.js";
import { Search } from "./lab.js";
import { evaluatePairs } from "./pairs.js";
import type { Runner } from "./runner.js";

/** The method searches, on train and validation rows and under the budget. */
export async function optimizePhase(job: Job, runner: Runner): Promise<OptimizationFile> {
  const { cell, settings, splits } = job.file;
  const { train, validation } = splits;
  const { budget } = settings;
  for (const split of ["train", "validation", "test"] as const) includedRows(job, runner, split);
  const search = new Search(runner, {
    seed: cell.seed,
    budget,
    train,
    validation,
    editable: job.editable,
    objective: settings.objective,
    earlierBudgets: settings.earlier_budgets,
  });
  runner.work.beginPhase("optimize", budget);
  const { incumbent, stopReason, edits, gain } = await job.search(search.lab());
  runner.work.scheduler.halted.throwIfAborted();

  const paid = (["rollout", "reply", "embedding"] as const).flatMap((type) => runner.journal.keys(type));
  const unused = paid.filter((key) => !search.asked.has(key)).length;
  if (unused) runner.work.notice(`${unused} paid journal entries no longer match this search. They are kept.`);
  const optimization: OptimizationFile = {
    schema: "promptgrid/optimization@1",
    stop_reason: stopReason,
    budget: { maximum: budget, charged: search.charged },
    unused_entries: unused,
    proposals: countProposals(runner),
    incumbent,
    edits,
    gain,
  };
  await runner.journal.flush();
  runner.folder.write("optimization", optimization);
  return optimization;
}

function countProposals({ journal }: Runner): OptimizationFile["proposals"] {
  const proposals = journal.all("proposal");
  const accepted = new Map(journal.all("verdict").map(({ candidate, accepted }) => [candidate, accepted]));
  const kept = new Set(
    proposals.flatMap(({ candidate, refused }) => (!refused && accepted.get(candidate) ? candidate : [])),
  );
  return { tried: proposals.length, refused: proposals.filter(({ refused }) => refused).length, kept: kept.size };
}

function costOf(before: readonly Rollout[], after: readonly Rollout[]): ResultFile["test"]["cost"] {
  const used = (trials: Rollout[]): Used => {
    const usage = usageOfAll(trials);
    const tokens = tokensOf(usage);
    return { tokens: tokens && tokens / trials.length, cost: usage.cost && usage.cost / trials.length };
  };
  const rivals = trialsByRow(after);
  const spent = spendingOf(trialsByRow(before).map((trials, row) => ({ a: used(trials), b: used(at(rivals, row)) })));
  if (!spent?.totals[0]) return undefined;
  return { ratio: roundedRatio(spent.totals[1] / spent.totals[0]), unit: spent.unit, ci95: ratioInterval(spent, 1.96) };
}

/** For the score, a gain wins. For cost, a saving wins unless it loses more than the margin. */
function fallbackOf(
  gain: number,
  objective: Objective | undefined,
  cost: CostRatio | undefined,
): SelectionFile["fallback_reason"] {
  if (objective?.kind !== "cost")
    return Math.abs(gain) < ROUNDING ? "validation_tie" : gain < 0 ? "validation_regression" : null;
  if (gain < -objective.margin / 100 - ROUNDING) return "validation_regression";
  return cost && cost.ratio < 1 ? null : "validation_tie";
}

/** The incumbent is deployed only if it beats the baseline on all validation rows, by the job's objective. */
export async function validatePhase(job: Job, runner: Runner, { incumbent }: OptimizationFile): Promise<SelectionFile> {
  const { seed } = job.file;
  const [before, after] = await compare(job, runner, "validate", incumbent);
  const [baseline, challenger] = [meanOf(job, before), meanOf(job, after)];
  const { objective } = job.file.settings;
  const cost = objective && costOf(before, after);
  const costsTests = taskLoss(before, after) > (objective?.kind === "cost" ? objective.margin / 100 : 0) + ROUNDING;
  const fallback = fallbackOf(challenger - baseline, objective, cost) ?? (costsTests ? "tests_regression" : null);
  const selection: SelectionFile = {
    schema: "promptgrid/selection@1",
    fallback_reason: fallback,
    baseline_validation_score: baseline,
    incumbent_validation_score: challenger,
    validation_cost: cost && { ratio: cost.ratio, unit: cost.unit },
    seed,
    incumbent,
    deployed: fallback ? seed : incumbent,
  };
  await runner.journal.flush();
  runner.folder.write("selection", selection);
  return selection;
}

export async function testPhase(
  job: Job,
  runner: Runner,
  { stop_reason, budget, unused_entries, proposals }: OptimizationFile,
  { fallback_reason, baseline_validation_score, incumbent_validation_score, validation_cost, deployed }: SelectionFile,
): Promise<ResultFile> {
  const { cell, settings, splits, seed, simulated, nonconformance_reasons, expected_seeds, warnings } = job.file;
  const [before, after] = await compare(job, runner, "test", deployed);
  const [baseline_mean, deployed_mean] = [meanOf(job, before), meanOf(job, after)];
  const [was, is] = [tally(before), tally(after)];
  const groups = groupNumbers(job.setup.task, was.rows);
  const { name, topology, size, communication } = deployed.team;
  const isKept = deployed.id === seed.id;
  const onClasses = isKept
    ? classWarnings(before, "The baseline")
    : classWarnings(after, "The deployed candidate", before);
  const cautions = [
    ...(runner.work.cautions ?? []),
    ...onClasses.map((text) => (job.file.confidential ? text.replace(/".*?"/g, "one") : text)),
    ...cautionsOf(runner, isKept ? { baseline: before } : { baseline: before, deployed: after }),
  ];
  const result: ResultFile = {
    schema: "promptgrid/result@1",
    status: "completed",
    protocol_conformant: nonconformance_reasons.length === 0,
    nonconformance_reasons,
    simulated,
    cell,
    settings_id: hash(settings, splits, seed.id, job.setup.task.ownScorer ?? null),
    expected_seeds,
    objective: settings.objective,
    optimization: { stop_reason, budget, unused_entries, proposals },
    selection: { fallback_reason, baseline_validation_score, incumbent_validation_score, validation_cost },
    test: {
      example_ids: was.rows,
      groups,
      flaky_ids: settings.repeats ? unique([...was.flaky, ...is.flaky]) : undefined,
      baseline_scores: was.scores,
      deployed_scores: is.scores,
      baseline_mean,
      deployed_mean,
      delta_pp: Number((100 * (deployed_mean - baseline_mean)).toFixed(10)),
      valid_for_aggregation: true,
      baseline_usage: usageOfAll(before),
      deployed_usage: usageOfAll(after),
      cost: settings.objective && costOf(before, after),
      baseline_outcomes: countOutcomes(before),
      deployed_outcomes: countOutcomes(after),
      baseline_checks: checkRates(before),
      deployed_checks: checkRates(after),
    },
    team: { name, topology, size, communication },
    excluded_ids: [...runner.excluded].sort(),
    usage: runner.journal.usage,
    used: usedBy(runner.journal),
    adjustments: runner.journal.all("adjustment").map((entry) => entry.text),
    cautions,
    warnings: [
      ...warnings,
      ...(groups
        ? [`The ${groups.length} test rows are in ${unique(groups).length} groups, and each group counts as one row.`]
        : []),
      ...cautions,
    ],
  };
  await runner.journal.flush();
  runner.folder.write("result", result);
  return result;
}

function meanOf({ setup }: Job, rollouts: readonly Rollout[]): number {
  const { rows, scores } = tally(rollouts);
  return mean(byGroup(scores, groupNumbers(setup.task, rows)));
}

/** Runs the baseline and a rival on the same rows with the same request seeds. The baseline as its own rival runs once. */
async function compare(
  job: Job,
  runner: Runner,
  phase: "validate" | "test",
  rival: Candidate,
): Promise<[Rollout[], Rollout[]]> {
  const { seed, cell } = job.file;
  const rows = includedRows(job, runner, phase === "test" ? "test" : "validation");
  const sides = rival.id === seed.id ? [seed] : [seed, rival];
  const results = await evaluatePairs(
    sides.map((candidate) => ({ runner, candidate })),
    { phase, rows, seed: cell.seed, repeats: job.file.settings.repeats },
  );
  return [at(results, 0), at(results, -1)];
}

/** A finished job's result, with its dollars as the journal now has them. */
export function withSpending(result: ResultFile, journal: Journal, baseline: Candidate): ResultFile {
  const tested = journal
    .all("rollout")
    .filter(({ phase, row }) => phase === "test" && result.test.example_ids.includes(row));
  const [before = [], after = []] = [true, false].map((is) =>
    tested.filter(({ candidate }) => is === (candidate === baseline.id)),
  );
  const test = {
    ...result.test,
    baseline_usage: usageOfAll(before),
    deployed_usage: usageOfAll(after.length ? after : before),
  };
  return { ...result, test, usage: journal.usage, used: usedBy(journal) };
}

function usedBy(journal: Journal): Usage {
  const { total: _total, agent: _agent, ...others } = journal.usage;
  const rollouts = journal
    .keys("rollout")
    .sort()
    .map((key) => journal.require("rollout", key).usage);
  return [...rollouts, ...Object.values(others)].reduce(addUsage, NO_USAGE);
}

function cautionsOf({ journal }: Runner, tested: Record<string, Rollout[]>): string[] {
  const earlier = journal.keys("rollout").map((key) => {
    const { phase, outcome, answer } = journal.require("rollout", key);
    return { phase, outcome, answer: answer.trim().slice(0, 1) };
  });
  const inPhase = (name: Phase): typeof earlier => earlier.filter(({ phase }) => phase === name);
  const { count, cost } = journal.totals.unsettled;
  const unbilled = `Requests whose cost is unknown, since no usable reply or count came: ${count}. They may have been billed up to $${cost.toFixed(cost < 1 ? 4 : 2)} more than is shown.`;
  return [
    ...Object.entries(tested).flatMap(([side, rollouts]) => outcomeWarnings(rollouts, `${side} test rollouts`)),
    ...outcomeWarnings(inPhase("validate"), "validation rollouts"),
    ...outcomeWarnings(inPhase("optimize"), "search rollouts"),
    ...(cost > 0 ? [unbilled] : []),
  ];
}

function includedRows(job: Job, runner: Runner, split: "train" | "validation" | "test"): string[] {
  const rows = job.file.splits[split].filter((row) => !runner.excluded.has(row));
  if (!rows.length)
    throw new InputError(`Every ${split} row is excluded. Start again in another folder, with fewer exclusions.`);
  return rows;
}
