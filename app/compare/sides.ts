import { existsSync } from "node:fs";
import { basename, join, resolve } from "node:path";
import { type Candidate, makeCandidate } from "../../core/candidate.js";
import { InputError } from "../../core/errors.js";
import type { JobFile } from "../../core/job.js";
import type { Notice } from "../../core/progress.js";
import { LOCAL } from "../../models/local/weights.js";
import { byServer } from "../../protocol/setup.js";
import { openEarlier } from "../../resolve/earlier.js";
import { SIM } from "../../resolve/models.js";
import type { SetupOptions } from "../../resolve/options.js";
import { jobsNearby, rowsSeenFor, searchedIn } from "../../resolve/searched.js";
import { type OpenSetup, openSetup } from "../../resolve/setup.js";
import { setupSpec } from "../../resolve/spec.js";
import { WorkFolder } from "../../system/work-folder.js";
import { loadCandidate, searchedBy } from "../candidate-source.js";

/** One side of a comparison: some texts, on a model and a topology. */
export interface Side {
  name: string;
  setup: OpenSetup;
  candidate: Candidate;
  /** The rows that the search which wrote its texts could see. */
  searched: readonly string[];
  /** The folder of a job that may have paid for some of its rollouts. */
  job?: string;
  /** Why it may differ from the other side in more than can be seen. */
  doubt?: string;
}

export interface Opening {
  notice: Notice;
  /** Takes what must be closed when the comparison ends. */
  opened: OpenSetup[];
}

/** A job's baseline, and what it deployed. */
export function sidesOfJob(dir: string, job: JobFile, deployed: Candidate, a: OpenSetup, b = a): [Side, Side] {
  const common = { searched: [...searchedIn(job), ...rowsSeenFor(job.seed, a, jobsNearby(a))], job: dir };
  return [
    { setup: a, ...common, name: "baseline", candidate: job.seed },
    { setup: b, ...common, name: "deployed", candidate: deployed },
  ];
}

/** Each side's model and topology. The task and its judge stay A's, or the scores would not compare. */
export async function setupsOfSides(
  a: OpenSetup,
  { model, topology, taskEndpoints }: Partial<Pick<SetupOptions, "model" | "topology" | "taskEndpoints">>,
  { notice, opened }: Opening,
): Promise<[OpenSetup, OpenSetup]> {
  if (!model && !topology && !taskEndpoints) return [a, a];
  const { grid, asked, models } = a.spec;
  const isListed = model !== undefined && (grid.models[model]?.endpoints?.length ?? 0) > 0;
  const judgesItself = models.reflection === models.task;
  const options: SetupOptions = {
    ...asked,
    ...(topology && { topology, teamSize: undefined, communication: undefined }),
    model: model ?? models.task.name,
    price: model && model !== models.task.name ? undefined : asked.price,
    // Some servers answer to any model's name, so a model with endpoints of its own never takes A's.
    taskEndpoints: taskEndpoints ?? (isListed ? undefined : asked.taskEndpoints),
    reflectionModel: models.reflection.name,
    reflectionEndpoint:
      asked.reflectionEndpoint ??
      (judgesItself || !models.reflection.settings.endpoints.length
        ? asked.taskEndpoints
        : models.reflection.settings.endpoints),
  };
  const setup = await openSetup(setupSpec(grid, options, notice), notice, a.task);
  opened.push(setup);
  const b = { ...setup, models: { ...setup.models, reflection: a.models.reflection } };
  if (!taskEndpoints || b.names.model !== a.names.model) return [a, b];
  if (model === undefined && (models.task.name === SIM || models.task.settings.id.startsWith(LOCAL)))
    throw new InputError(
      `${a.names.model} runs inside promptgrid, so --task-endpoints-b cannot serve it. Add --model-b.`,
    );
  return [byServer(a), byServer(b)];
}

export async function openSide(source: string, setup: OpenSetup, opening: Opening): Promise<Side> {
  const side = await sideFrom(source, setup, opening);
  return { ...side, searched: [...side.searched, ...rowsSeenFor(side.candidate, setup, jobsNearby(setup))] };
}

async function sideFrom(source: string, setup: OpenSetup, opening: Opening): Promise<Side> {
  const { topology, task } = setup;
  const side = { setup, name: source, candidate: topology.seed, searched: [] };
  if (["seed", "baseline", "."].includes(source)) return side;
  if (source === "none") return { ...side, candidate: topology.bare ?? withoutFiles(topology.seed) };
  if (source.startsWith("git:")) {
    const earlier = await openEarlier(source.slice("git:".length), setup, opening.notice);
    opening.opened.push(earlier);
    return { ...side, setup: earlier, candidate: earlier.topology.seed, doubt: earlier.doubt };
  }
  if (!existsSync(source)) {
    throw new InputError(
      `There is no ${source}. A side is a prompt file, a job's or an exported folder, seed, none, . or git:REF.`,
    );
  }

  const loaded = {
    ...side,
    name: basename(resolve(source)),
    candidate: loadCandidate(source, topology, opening.notice),
    searched: searchedBy(source, task),
  };
  const job = existsSync(join(source, "job.json")) ? new WorkFolder(source).read("job") : undefined;
  if (!job) return loaded;
  const { method, seed } = job.cell;
  return {
    ...loaded,
    name: `${method}, seed ${seed}`,
    job: source,
  };
}

function withoutFiles({ components, team, demonstrations, literal }: Candidate): Candidate {
  const kept = Object.entries(components).filter(([name]) => !name.startsWith("file/"));
  if (kept.length === Object.keys(components).length) {
    throw new InputError(`"none" removes an agent's instruction files, and ${team.name} has none. Give a prompt file.`);
  }
  return makeCandidate(Object.fromEntries(kept), team, demonstrations, literal);
}
