import { existsSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { z } from "zod";
import { type Cell, cellId } from "../core/job.js";
import { ModelSettings } from "../models/settings.js";
import { assetPath } from "../system/assets.js";
import { readYaml } from "../system/input.js";

const count = z.int().positive();
const seeds = z.array(z.int().min(0)).min(1);
const names = (what: string): z.ZodArray<z.ZodString> => z.array(z.string()).min(1).describe(what);

/** Each is a built-in name or a file's path, or settings that the named `base` checks itself. */
const variants = z
  .record(
    z.string(),
    z.union([
      z.string().describe("A built-in name, or the path of a file, relative to this one."),
      z.looseObject({ base: z.string().optional().describe("The built-in name or file that the other keys change.") }),
    ]),
  )
  .default({});

const Block = z.strictObject({
  methods: names("Built-in methods, or names from `methods`."),
  datasets: names("Built-in tasks, or names from `datasets`."),
  topologies: names("Built-in teams, such as `centralized_r8`, or names from `topologies`."),
  models: names("Names from `models`."),
  seeds: seeds.optional().describe("Replaces `protocol.seeds` for this block."),
});

export const USUAL_BUDGET = 600;

const Protocol = z.strictObject({
  budget: z
    .int()
    .min(0)
    .optional()
    .describe(
      "The rollouts that a method may spend on its search. Default: 600, or less for a small task of your own.",
    ),
  seeds: seeds.default([0, 1, 2]).describe("Each configuration is run once with each seed."),
  reflection_model: z.string().optional().describe("The model that reflects and judges. Default: the job's own."),
  embedding_model: z.string().optional().describe("The model for methods that embed texts."),
  concurrency: count.default(8).describe("Rollouts at once, over all the jobs of one command."),
  max_sandboxes: count.optional().describe("Sandboxed rollouts at once, counting each replica. Default: no limit."),
  max_steps: count.optional().describe("Requests per agent turn. Default: the task's."),
  max_agent_tokens: count.optional().describe("Tokens per agent and rollout. Default: the task's."),
  max_rollout_cost: z.number().positive().optional().describe("Dollars after which a rollout stops and is graded."),
});

export const GridFile = z.strictObject({
  schema: z.literal("promptgrid/grid@1").default("promptgrid/grid@1").describe("The version of this format."),
  protocol: Protocol.prefault({}).describe("Settings that every job shares."),
  models: z.record(z.string(), ModelSettings).default({}).describe("Models by name. The first is the default."),
  methods: variants.describe("Named variations of methods."),
  topologies: variants.describe("Named teams and agents."),
  datasets: variants.describe("Named tasks, and variations of them."),
  studies: z
    .record(z.string(), z.union([Block, z.array(Block)]))
    .default({})
    .describe("A study is every combination of a block's values, or of each of several blocks'."),
});

export type Grid = z.infer<typeof GridFile> & { path: string; dir: string };

/** The given file, else `./grid.yaml`, else the one that ships. */
export function loadGrid(file?: string): Grid {
  const path = file ?? (existsSync("grid.yaml") ? "grid.yaml" : assetPath("grid.yaml"));
  return { ...readYaml(path, GridFile), path, dir: dirname(resolve(path)) };
}

/** The cells of the named studies, in order. A cell in two studies is one job. */
export function cellsOf(grid: Grid, studies: readonly string[] = Object.keys(grid.studies)): Cell[] {
  const cells = studies
    .flatMap((study) => grid.studies[study] ?? [])
    .flatMap(({ methods, datasets, topologies, models, seeds = grid.protocol.seeds }) =>
      methods.flatMap((method) =>
        datasets.flatMap((dataset) =>
          topologies
            .map((name) => plainTopology(grid, name))
            .flatMap((topology) =>
              models.flatMap((model) => seeds.map((seed) => ({ method, dataset, topology, model, seed }))),
            ),
        ),
      ),
    );
  return distinct(cells);
}

export function distinct(cells: readonly Cell[]): Cell[] {
  return [...new Map(cells.map((cell) => [cellId(cell), cell])).values()];
}

/** A team's default size and format are no part of its name, so that one team never has two sets of results. */
export function plainTopology(grid: Grid, name: string): string {
  if (Object.hasOwn(grid.topologies, name) || !/^(independent|sequential|(de)?centralized)_/.test(name)) return name;
  return name.replace(/_r4(?=_|$)/, "").replace(/_communications_freeform(?=_|$)/, "");
}

/** The seeds that the grid asks of a cell's configuration. `identity` is allowed wherever another method is. */
export function seedsInGrid(grid: Grid, cell: Cell): number[] {
  const matching = cellsOf(grid).filter(
    ({ method, dataset, topology, model }) =>
      (method === cell.method || cell.method === "identity") &&
      dataset === cell.dataset &&
      topology === cell.topology &&
      model === cell.model,
  );
  return [...new Set(matching.map(({ seed }) => seed))];
}

/** The parts of a cell that may be files, each with the section of the grid that names them. */
export const SECTIONS = { method: "methods", dataset: "datasets", topology: "topologies" } as const;

/** What a cell value stands for: a built-in name or a file, with any settings that the grid gives it. */
export interface Variant {
  base: string | undefined;
  settings: Record<string, unknown>;
  /** The folder that `base` and paths in `settings` are relative to. */
  dir: string;
  /** Where it was defined, for messages. */
  source: string;
}

export function variantOf(grid: Grid, section: "methods" | "topologies" | "datasets", name: string): Variant {
  const entry = Object.hasOwn(grid[section], name) ? grid[section][name] : undefined;
  if (entry === undefined) return { base: name, settings: {}, dir: process.cwd(), source: name };
  const { base, ...settings } = typeof entry === "string" ? { base: entry } : entry;
  return { base, settings, dir: grid.dir, source: `${grid.path}: ${section}.${name}` };
}

export function isShipped({ path }: Grid): boolean {
  return path === assetPath("grid.yaml");
}
