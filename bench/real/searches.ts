// One search by this checkout, by another one, or by the gepa package. All get the same rows, scorer and models.

import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import type { Components } from "../../core/candidate.js";
import type { MeasuredGain } from "../../core/job.js";
import { at } from "../../core/lists.js";
import * as here from "../../index.js";
import { WorkFolder } from "../../system/work-folder.js";
import { runPeer } from "../peer/index.js";
import type { RealTask, Splits } from "./tasks.js";

export interface Job {
  name: string;
  task: RealTask & { name: string; splits: Splits };
  /** A method of this checkout, `old:METHOD` for one of the rival checkout, or `package`. */
  method: string;
  seed: number;
  budget: number;
}

export interface Found {
  prompt: string;
  rollouts: number;
  /** What the search itself says that it gained. */
  gain?: MeasuredGain;
}

/** `endpoint` serves the models `task-N` and `reflector-N`, and the scorer, for the job numbered N. */
export function search(job: Job, number: number, endpoint: string, rival: string | undefined): Promise<Found> {
  const models = { task: `task-${number}`, reflector: `reflector-${number}` };
  return job.method === "package" ? byPackage(job, models, endpoint) : byCheckout(job, models, endpoint, rival);
}

type Models = Record<"task" | "reflector", string>;

function promptIn(components: Components): string {
  return at(Object.values(components), 0);
}

async function byPackage({ task, seed, budget }: Job, models: Models, endpoint: string): Promise<Found> {
  const { contract, prompt, splits } = task;
  const sampling = { agent: {}, reflection: { model: models.reflector } };
  const job = { ...splits, endpoint, model: models.task, sampling, components: { prompt }, contract, budget, seed };
  const { components, rollouts } = at(await runPeer([{ ...job, tagged: false, served: true }]), 0);
  return { prompt: promptIn(components), rollouts };
}

async function byCheckout(job: Job, models: Models, endpoint: string, rival: string | undefined): Promise<Found> {
  const { task, seed, budget } = job;
  const method = job.method.replace(/^old:/, "");
  if (method !== job.method && !rival) throw new Error(`${job.method} needs --rival, the folder of a built checkout.`);
  const { optimize }: typeof here =
    method === job.method ? here : await import(pathToFileURL(resolve(rival ?? "", "dist/index.js")).href);
  const { name, description, prompt, contract } = task;
  const dataset = {
    ...{ name, description, prompt, contract },
    rows: Object.values(task.splits).flat(),
    splits: Object.fromEntries(Object.entries(task.splits).map(([split, rows]) => [split, rows.map(({ id }) => id)])),
    score: ({ expected = "" }: { expected?: string }, reply: string) => task.score(expected, reply),
  };
  const folder = mkdtempSync(join(tmpdir(), "promptgrid-real-"));
  // `--step` ends the process in the middle of a search.
  process.once("exit", () => rmSync(folder, { recursive: true, force: true }));
  const [grid, out] = [join(folder, "grid.yaml"), join(folder, "job")];
  const served = (id: string): object => ({ id, endpoints: [endpoint], timeout_seconds: 86_400 });
  writeFileSync(grid, JSON.stringify({ models: { task: served(models.task), reflector: served(models.reflector) } }));
  const options = { method, dataset, grid, out, seed, budget, model: "task", reflectionModel: "reflector" };
  await optimize({ ...options, phase: "optimize", concurrency: 64, allowAnyCell: true });
  const found = new WorkFolder(out).read("optimization");
  if (!found) throw new Error(`${job.name} left no result`);
  return { prompt: promptIn(found.incumbent.components), rollouts: found.budget.charged, gain: found.gain };
}
