import { realpathSync } from "node:fs";
import { normalize, relative } from "node:path";
import { InputError } from "../core/errors.js";
import { admitRows } from "../core/gate.js";
import { hash } from "../core/hash.js";
import { cellId, type JobFile, jobIdentity } from "../core/job.js";
import type { Problem } from "../core/lab.js";
import type { Topology } from "../core/topology.js";
import { ENGINE } from "../core/work.js";
import { modelIdentity } from "../models/settings.js";
import { differences } from "../protocol/identity.js";
import type { Job } from "../protocol/job.js";
import { type Setup, setupIdentity } from "../protocol/setup.js";
import { readWork } from "../system/migrations.js";
import { WorkFolder } from "../system/work-folder.js";
import { jobDir } from "./cell.js";
import { departuresOf } from "./conformance.js";
import { seedsInGrid, USUAL_BUDGET } from "./grid.js";
import type { ChosenMethod } from "./method.js";
import { openMethod } from "./method.js";
import { SIM } from "./models.js";
import { rowsSeenFor } from "./searched.js";
import type { OpenSetup } from "./setup.js";
import type { JobSpec } from "./spec.js";
import { isBenchmark } from "./spec.js";

export interface PreparedJob extends Job {
  dir: string;
  setup: OpenSetup;
  chosen: ChosenMethod;
  problem: Problem;
}

/** Works out a job's identity and folder, and refuses one that cannot run, before anything is paid for. */
export async function prepareJob(spec: JobSpec, setup: OpenSetup): Promise<PreparedJob> {
  const { grid, models, from } = spec;
  const chosen = await openMethod(spec, setup.topology.seed);
  const { reflection: reflection_name, ...names } = setup.names;
  const cell = { method: spec.method.name, ...names, seed: spec.seed };
  const gridSeeds = seedsInGrid(grid, cell);
  // A definition in code is allowed wherever the name that it bears is.
  const asNamed = Object.fromEntries(
    [spec.method, spec.dataset, spec.topology].flatMap(({ kind, definition, given }) =>
      definition ? [[kind, given]] : [],
    ),
  );
  const isListed = [cell, { ...cell, ...asNamed }].some((one) => seedsInGrid(grid, one).includes(one.seed));
  // A rehearsal costs nothing, so it needs no permission.
  if (isBenchmark(spec) && !isListed && !spec.allowAnyCell && cell.model !== SIM) {
    throw new InputError(`${cellId(cell)} is in no study of ${grid.path}. Add it to one, or pass --allow-any-cell.`);
  }
  const { task, topology } = setup;
  const [splits, repeats] = [splitsOf(setup), spec.repeats ?? task.repeats ?? 1];
  const size = { train: splits.train.length, validation: splits.validation.length, team: topology.seed.team };

  const budget = spec.budget ?? fittingBudget(spec, chosen, size, task.repeats ?? 1);
  const earlier = from === undefined ? undefined : earlierJob(from, budget);
  const dir =
    spec.out ??
    (from === undefined
      ? jobDir(cell)
      : `${normalize(from)
          .replace(/\/$/, "")
          .replace(/-budget-\d+$/, "")}-budget-${budget}`);
  const problem = { budget, ...size };
  requireFit(cell.method, chosen, problem);
  const embeds = chosen.method.embeds === true;
  const simulated = setup.simulated || (embeds && models.embedding?.name === SIM);
  const file: JobFile = {
    schema: "promptgrid/job@1",
    cell,
    settings: {
      budget,
      method: chosen.identity,
      ...(repeats > 1 && { repeats }),
      // A search for cost is steered by the price.
      ...(chosen.objective && { objective: chosen.objective, price: setup.models.task.settings.price }),
      ...(earlier && { earlier_budgets: [...(earlier.settings.earlier_budgets ?? []), earlier.settings.budget] }),
      reflection: modelIdentity(setup.models.reflection.settings, ["reflection"]),
      reflection_name,
      rows: rowsIdentity(setup, splits),
      ...setupIdentity(setup),
      ...(embeds && { embedding: embeddingOf(cell.method, setup) }),
    },
    splits,
    seed: topology.seed,
    origins: originsOf(topology),
    simulated,
    nonconformance_reasons: [
      ...(isBenchmark(spec)
        ? [
            ...departuresOf(spec, cell, task, embeds),
            ...(earlier ? ["it goes on from an earlier search"] : []),
            ...(spec.repeats && spec.repeats > 1 ? ["its rows are repeated"] : []),
          ]
        : []),
      ...(simulated ? ["the model is simulated"] : []),
    ],
    expected_seeds: gridSeeds.length ? gridSeeds : grid.protocol.seeds,
    confidential: task.confidential ?? false,
    warnings: [...(task.warnings ?? []), ...chosen.warnings, ...(earlier ? [SEEN_BEFORE] : [])],
  };
  if (earlier) requireSameButBudget(`${from}`, earlier, file);
  return {
    from,
    file,
    dir,
    setup,
    chosen,
    problem,
    editable: chosen.editable,
    search: (lab) => chosen.method.search(lab, chosen.settings),
  };
}

/** More rollouts than this on each row only fit the texts to those rows. */
const ROLLOUTS_FOR_A_ROW = 10;

/** A benchmark's published splits keep the protocol's budget. */
function fittingBudget(
  spec: JobSpec,
  { method, settings }: ChosenMethod,
  size: Omit<Problem, "budget">,
  repeats: number,
): number {
  if (isBenchmark(spec) && !spec.dataset.settings.splits) return USUAL_BUDGET;
  const budget = Math.min(USUAL_BUDGET, ROLLOUTS_FOR_A_ROW * repeats * (size.train + size.validation));
  return Math.max(budget, Math.min(USUAL_BUDGET, method.plan?.({ ...size, budget }, settings).minimum ?? 0));
}

/** A job holds no path from outside its project. */
function originsOf({ origins = {} }: Topology): Record<string, string> {
  const paths = Object.entries(origins).map(
    ([component, path]) => [component, relative(realpathSync("."), path)] as const,
  );
  return Object.fromEntries(paths.filter(([, path]) => !path.startsWith("..")));
}

const SEEN_BEFORE =
  "This search goes on from an earlier job, so its test rows have been seen before. If that result led you to go on, confirm this one on other rows.";

function earlierJob(dir: string, budget: number): JobFile {
  const job = new WorkFolder(dir).read("job");
  if (!job) throw new InputError(`--from: ${dir} is not a job's folder. It has no job.json.`);
  if (readWork(dir)?.engine !== ENGINE)
    throw new InputError(
      `--from: ${dir} was run by another release of promptgrid, so its search cannot be continued. Leave out --from.`,
    );
  if (budget <= job.settings.budget)
    throw new InputError(`--from: ${dir} had a budget of ${job.settings.budget}. Pass a larger --budget.`);
  return job;
}

/** A search's rollouts are known by their place in it, so they are the same only if all else is. */
function requireSameButBudget(dir: string, earlier: JobFile, file: JobFile): void {
  const { budget, earlier_budgets } = file.settings;
  const found = differences(
    jobIdentity({ ...earlier, settings: { ...earlier.settings, budget, earlier_budgets } }),
    jobIdentity(file),
  );
  if (found) throw new InputError(`--from: only the budget may differ from that of ${dir}:\n${found}`);
}

export function rowsIdentity({ rows }: Setup, splits: JobFile["splits"]): string {
  return hash(Object.values(splits).flatMap((ids) => ids.map((id) => hash(rows.get(id) ?? null))));
}

function splitsOf(setup: Setup): JobFile["splits"] {
  const { task, rows, topology } = setup;
  const home = new Map<string, string>();
  const split = (name: string): string[] => {
    const ids = task.splits[name] ?? [];
    if (!ids.length)
      throw new InputError(
        `${task.name} has no ${name} rows. A job needs train, validation and test rows. Give counts with --splits.`,
      );
    for (const id of ids) {
      if (!rows.has(id))
        throw new InputError(`The ${name} split of ${task.name} lists "${id}", which is not in its data.`);
      if (home.has(id))
        throw new InputError(`${task.name} lists "${id}" in ${home.get(id)} and again in ${name}. Keep one.`);
      home.set(id, name);
    }
    return ids;
  };
  const splits = { train: split("train"), validation: split("validation"), test: split("test") };
  // The baseline may be what an earlier search wrote.
  const seen = rowsSeenFor(topology.seed, setup);
  if (!seen.length) return splits;
  const unseen = new Set(admitRows(task, { asked: splits.test, seen, keepsCopies: true, seed: 0 }).flat());
  if (!unseen.size)
    throw new InputError(
      `An earlier search wrote these texts, and saw every test row of ${task.name}. Give other test rows.`,
    );
  return { ...splits, test: splits.test.filter((id) => unseen.has(id)) };
}

function embeddingOf(method: string, { models }: Setup): string {
  if (models.embedding) return models.embedding.settings.id;
  throw new InputError(
    `${method} needs embeddings. Pass --embedding-model, or set protocol.embedding_model in the grid.`,
  );
}

function requireFit(name: string, { method, settings }: ChosenMethod, problem: Problem): void {
  const unfit = method.unfit?.(problem, settings);
  if (unfit) throw new InputError(`${name} cannot run here: ${unfit}`);
  const minimum = method.plan?.(problem, settings).minimum ?? 0;
  if (problem.budget < minimum) {
    throw new InputError(
      `A budget of ${problem.budget} buys ${name} no proposal here. Pass --budget ${minimum} or more.`,
    );
  }
}
