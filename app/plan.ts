import { dirname, join } from "node:path";
import { AUDIT_ROLLOUTS } from "../core/audit.js";
import type { Candidate } from "../core/candidate.js";
import { addUsage, NO_USAGE, tokensOf, totalUsage, type Usage } from "../core/chat.js";
import type { Spend } from "../core/journal.js";
import { sum, unique } from "../core/lists.js";
import type { Bill, PhaseCounts, Plan, Span } from "../core/plan.js";
import { likelyGain, smallestGain } from "../core/power.js";
import { hasCheckout } from "../core/task.js";
import type { Model } from "../models/client.js";
import { costAt } from "../models/price.js";
import { EvaluationCache } from "../protocol/evaluation-cache.js";
import { Inheritance } from "../protocol/inheritance.js";
import { workOfJob } from "../protocol/job.js";
import type { Evaluating, Setup } from "../protocol/setup.js";
import { evaluations } from "../protocol/setup.js";
import { inspectFolder } from "../protocol/work-kinds.js";
import type { PreparedJob } from "../resolve/job.js";
import type { ExecutionSpec } from "../resolve/spec.js";
import { WorkFolder } from "../system/work-folder.js";
import { billOf, GROWTH, type Item, likeEarlier, requestOf, rolloutBySize, sizesOf, span, sumOfBills } from "./bill.js";
import { byPhase, type History, historyOf, relatives, subfolders, total } from "./history.js";

/** A setup's share of some work: its texts, the folder of its journal, and the jobs whose rollouts it may take. */
export interface PlannedPart {
  setup: Setup;
  candidates: readonly Candidate[];
  dir: string;
  jobs?: readonly string[];
}

/** Plans the evaluations that are not stored yet. It calls no model, and writes nothing. */
export function planEvaluations(
  { setup, candidates, dir, jobs = [] }: PlannedPart,
  evaluating: Evaluating,
  execution: ExecutionSpec,
  fresh = false,
): Plan {
  const entries = fresh ? [] : [...new WorkFolder(dir).entries({ spends: false })];
  const excluded = new Set([
    ...(execution.exclude ?? []),
    ...entries.flatMap((entry) => (entry.type === "exclusion" ? entry.row : [])),
  ]);
  const rows = evaluating.rows.filter((row) => !excluded.has(row));
  const keys = new Set(
    candidates.flatMap((one) => evaluations(setup, one, { ...evaluating, rows }).map(({ key }) => key)),
  );
  const finished = entries.filter((entry) => entry.type === "rollout" && keys.delete(entry.key)).length;
  const inherited = new Inheritance(jobs);
  const cache =
    execution.evaluationCache && !setup.unversioned ? new EvaluationCache(execution.evaluationCache) : undefined;
  const due = [...keys].filter((key) => !inherited.has(key) && !cache?.has(key)).length;
  const rollouts = byPhase((phase) => (phase === evaluating.phase ? due : 0));
  const { earlier } = relatives("runs", setup.names, dir, historyOf(dir));
  const known = unique([...earlier, ...jobs.map(historyOf)]);
  // Repeats that do not vary are skipped.
  const fewest = Math.ceil(due / (evaluating.repeats ?? 1));
  return {
    ...outline(setup, finished, rollouts, rows.length),
    estimate: estimate({ setup, execution }, rollouts, known, []),
    bill: billFor(setup, execution, { rollouts: span(fewest, due), earlier: known }),
  };
}

/** Plans what is missing of a job. Other jobs under `root` show the rates. With `seedShared`, one of them runs the baseline. */
export function planJob(
  job: PreparedJob,
  execution: ExecutionSpec,
  { root = "runs", seedShared = false, only = "" } = {},
): Plan {
  const folder = new WorkFolder(job.dir);
  inspectFolder(workOfJob(job, job.dir));
  const { cell, splits, seed } = job.file;
  const [optimization, selection] = [folder.read("optimization"), folder.read("selection")];
  const { method, settings } = job.chosen;
  const idle = job.chosen.identity.base === "identity";
  const included = (rows: string[]): number => rows.filter((row) => !execution.exclude?.includes(row)).length;
  const { repeats = 1 } = job.file.settings;
  const sides = (rival = optimization?.incumbent): number =>
    Number(!seedShared) + Number(!idle && rival?.id !== seed.id);
  const wanted: PhaseCounts = {
    optimize: optimization || idle ? 0 : job.problem.budget,
    validate: selection ? 0 : repeats * sides() * included(splits.validation),
    test: folder.read("result") ? 0 : repeats * sides(selection?.deployed) * included(splits.test),
  };
  const own = historyOf(job.dir);
  const rollouts = byPhase((phase) => (only && only !== phase ? 0 : Math.max(0, wanted[phase] - own.finished[phase])));
  const { earlier, sameMethod } = relatives(root, cell, job.dir, own);
  const proposals = method.plan ? Math.max(Number(!idle), method.plan(job.problem, settings).proposals) : null;
  // A search may end early, and keep its baseline.
  const fewest = rollouts.optimize / 10 + ((rollouts.validate + rollouts.test) * Number(!seedShared)) / (2 * repeats);
  const asked = rollouts.optimize && ((proposals ?? job.problem.budget / 10) * rollouts.optimize) / job.problem.budget;
  const search = { rollouts: rollouts.optimize, proposals: asked, sameMethod };
  return {
    bill: billFor(job.setup, execution, { rollouts: span(fewest, total(rollouts)), earlier, search }),
    ...outline(job.setup, total(own.finished), rollouts, included(splits.test)),
    // A job under the least budget is refused, so this one buys a proposal.
    proposals,
    estimate: estimate({ setup: job.setup, execution }, rollouts, earlier, sameMethod),
  };
}

/** `drafts` are the rules and the skills that have no checks or requests yet. */
export function planAudit(
  setup: Setup,
  dir: string,
  { rollouts: most, drafts }: { rollouts: number; drafts: number },
  execution: ExecutionSpec,
): Plan {
  const own = historyOf(join(dir, AUDIT_ROLLOUTS));
  const due = Math.max(0, most - own.finished.test);
  const rollouts = byPhase((phase) => (phase === "test" ? due : 0));
  const others = subfolders(dirname(dir)).map((name) => historyOf(join(dirname(dir), name, AUDIT_ROLLOUTS)));
  const earlier = unique([...relatives("runs", setup.names, dir, own).earlier, ...others]);
  const drafting: Item = {
    model: setup.models.reflection,
    count: drafts ? span(1, 2 + drafts / 40, 4 + drafts / 20) : span(0, 0),
    each: requestOf(span(4000, 25_000, 50_000), span(50, 5000, 16_000)),
  };
  return {
    ...outline(setup, own.finished.test, rollouts, setup.task.rows.length),
    estimate: estimate({ setup, execution }, rollouts, earlier, []),
    bill: billFor(setup, execution, {
      rollouts: span(own.finished.test ? 0 : Math.min(due, Math.max(setup.task.rows.length, 6)), due),
      earlier,
      more: [drafting],
    }),
  };
}

interface Billed {
  rollouts: Span;
  earlier: History[];
  search?: { rollouts: number; proposals: number; sameMethod: History[] };
  more?: Item[];
}

function billFor(setup: Setup, { concurrency }: ExecutionSpec, { rollouts, earlier, search, more = [] }: Billed): Bill {
  const [{ task: model, reflection }, { texts, files, row }] = [setup.models, sizesOf(setup)];
  const usageOf = (from: History[], purpose: Spend["purpose"]): Usage =>
    totalUsage(from.map(({ usage }) => usage[purpose] ?? NO_USAGE));
  const seen = sum(earlier.map(({ finished }) => total(finished)));
  const known = likeEarlier(usageOf(earlier, "agent"), sum(earlier.map(({ seconds }) => seconds)), seen);
  const isLong = hasCheckout(setup.task);
  const items: Item[] = [
    { model, count: rollouts, each: known ?? rolloutBySize(setup, Boolean(search?.rollouts)) },
    ...more,
  ];
  if (setup.task.judged) {
    const mayAsk =
      !setup.task.checks ||
      !setup.task.rows.length ||
      setup.task.rows.some((one) => setup.task.checks?.of(one).some(({ judge, when }) => judge ?? when?.judge));
    const bySize = requestOf(
      span(row, row + (isLong ? 10_000 : 1500), row + (isLong ? 40_000 : 5000)),
      span(3, 100, 400),
    );
    items.push({
      model: reflection,
      count: setup.task.checks ? span(0, Number(mayAsk) * rollouts.high) : rollouts,
      each: likeEarlier(usageOf(earlier, "judge"), 0, seen) ?? bySize,
    });
  }
  if (search?.rollouts) {
    const searched = sum(search.sameMethod.map(({ finished }) => finished.optimize));
    const perRollout = likeEarlier(
      totalUsage([usageOf(search.sameMethod, "reflection"), usageOf(search.sameMethod, "probe")]),
      searched,
      searched,
    );
    const shown = row + (isLong ? 6000 : 1000);
    const perProposal = requestOf(
      span(0, texts + files + 4 * shown, texts + files + 6000 + 8 * shown),
      span(0, 1000, 4000),
    );
    items.push({
      model: reflection,
      count: perRollout ? span(0, search.rollouts) : span(0, search.proposals, 2 * search.proposals),
      each: perRollout ?? perProposal,
    });
    // A search makes its texts longer than those of a plain run.
    if (known && !searched)
      items.push({
        model,
        count: span(0, (rollouts.high * usageOf(earlier, "agent").requests) / seen),
        each: requestOf(GROWTH, span(0, 0)),
      });
  }
  return billOf(items, concurrency, known ? "earlier work" : "sizes");
}

export function sumOfPlans(plans: readonly Plan[]): Plan {
  const known = (values: (number | null)[]): number | null => (values.includes(null) ? null : sum(values.map(Number)));
  const estimates = plans.flatMap(({ estimate }) => estimate ?? []);
  const proposals = plans.flatMap(({ proposals }) => proposals ?? []);
  const testRows = plans.length ? Math.min(...plans.map((plan) => plan.test_rows)) : 0;
  const estimate = {
    earlier_rollouts: Math.max(...estimates.map((part) => part.earlier_rollouts)),
    tokens: known(estimates.map(({ tokens }) => tokens)),
    cost: known(estimates.map(({ cost }) => cost)),
    seconds: sum(estimates.map(({ seconds }) => seconds)),
    complete: plans.every((plan) => plan.estimate?.complete),
  };
  return {
    rollouts: byPhase((phase) => sum(plans.map(({ rollouts }) => rollouts[phase]))),
    finished_rollouts: sum(plans.map((plan) => plan.finished_rollouts)),
    proposals: proposals.length ? sum(proposals) : null,
    test_rows: testRows,
    smallest_gain_pp: smallestGain(testRows),
    likely_gain_pp: likelyGain(testRows),
    estimate: estimates.length ? estimate : null,
    bill: sumOfBills(plans.map(({ bill }) => bill)),
    simulated: plans.some(({ simulated }) => simulated),
  };
}

function outline({ simulated }: Setup, finished: number, rollouts: PhaseCounts, testRows: number): Omit<Plan, "bill"> {
  return {
    rollouts,
    finished_rollouts: finished,
    proposals: null,
    test_rows: testRows,
    smallest_gain_pp: smallestGain(testRows),
    likely_gain_pp: likelyGain(testRows),
    estimate: null,
    simulated,
  };
}

function estimate(
  { execution, setup: { models } }: { execution: ExecutionSpec; setup: Setup },
  rollouts: PhaseCounts,
  earlier: History[],
  sameMethod: History[],
): Plan["estimate"] {
  const seen = sum(earlier.map(({ finished }) => total(finished)));
  if (!seen) return null;
  const searched = sum(sameMethod.map(({ finished }) => finished.optimize));
  const [perRollout, perSearch] = [total(rollouts) / seen, searched && rollouts.optimize / searched];
  const part = (from: History[], purpose: Spend["purpose"], model: Model | undefined, factor: number): Usage =>
    scaled(from.map(({ usage }) => usage[purpose] ?? NO_USAGE).reduce(addUsage, NO_USAGE), model, factor);
  const usage = [
    part(earlier, "agent", models.task, perRollout),
    part(earlier, "judge", models.reflection, perRollout),
    part(sameMethod, "reflection", models.reflection, perSearch),
    part(sameMethod, "probe", models.task, perSearch),
    part(sameMethod, "embedding", models.embedding, perSearch),
  ].reduce(addUsage);
  const tokens = tokensOf(usage);
  return {
    earlier_rollouts: seen,
    tokens: tokens && Math.round(tokens),
    cost: usage.cost && Number(usage.cost.toPrecision(4)),
    seconds: Math.ceil((sum(earlier.map(({ seconds }) => seconds)) * perRollout) / execution.concurrency),
    complete: !rollouts.optimize || searched > 0,
  };
}

/** At today's price, which may be known where it was not before. Sums do not show tiers and cache writes, but a bill does. */
function scaled({ requests, input, cached, output, cost }: Usage, model: Model | undefined, factor: number): Usage {
  if (!requests || !factor) return NO_USAGE;
  if (input === null || output === null) return { requests, input, cached, output, cost: null };
  const tokens = { input: input * factor, cached: (cached ?? 0) * factor, output: output * factor };
  const price = model?.settings.price;
  const isFlat = price && !price.tiers && price.cache_write === undefined;
  return {
    requests,
    ...tokens,
    cost: price && (isFlat || cost === null) ? costAt(price, tokens) : cost && cost * factor,
  };
}
