// A coding agent's episode under promptgrid, against the bare program. Target: under 10% or 0.5 s more.
// It needs the programs on PATH. The bare ones run the simulated model's own commands, in a scratch folder.
import { cpSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import { CODING_AGENTS, type CodingAgent, configure, presetOf } from "../agents/coding/presets.js";
import { run } from "../app/run/index.js";
import { Api } from "../core/chat.js";
import { at, range } from "../core/lists.js";
import { loadGrid } from "../resolve/grid.js";
import { datasetSpec } from "../resolve/spec.js";
import { openTask } from "../resolve/task.js";
import { startSim } from "../sim/server.js";
import { writeWhole } from "../system/files.js";
import { outputOf, which } from "../system/process.js";
import { makeScratch, removeScratch } from "../system/scratch.js";
import { WorkFolder } from "../system/work-folder.js";
import { buildMini } from "../tasks/swe-mini/build.js";

const REPEATS = 7;
const scratch = makeScratch();
const { rows, repoCache } = await buildMini();
const row = at(rows, 0);
const grid = loadGrid();
const task = await openTask(
  { grid, dataset: datasetSpec(grid, "swe-mini") },
  { sandbox: undefined, untrusted: false, notice() {} },
);
const view = task.view(task.rows.find(({ id }) => id === row.instance_id) ?? at(task.rows, 0));
const sim = await startSim(task);
const clone = join(scratch, "clone");
await outputOf(["git", "clone", "-q", join(repoCache, row.repo.replace("/", "__")), clone]);
await outputOf(["git", "-C", clone, "checkout", "-q", row.base_commit]);

/** With a new home each time, as in the sandbox. */
async function bare(agent: CodingAgent, place: string): Promise<number> {
  const preset = presetOf(agent);
  const api = Api.parse(Object.keys(preset.apis)[0]);
  const [cwd, HOME] = [join(place, "work"), join(place, "home")];
  const access = { origin: sim.url.replace(/\/v1$/, ""), token: "x", model: { id: "sim", api }, root: cwd };
  const { args, env, home = {} } = configure(preset, access);
  cpSync(clone, cwd, { recursive: true });
  mkdirSync(HOME);
  for (const [path, text] of Object.entries(home)) writeWhole(join(HOME, path), text);
  const started = performance.now();
  await outputOf([preset.program, ...args], { cwd, stdin: view, env: { ...env, HOME, PATH: process.env.PATH } });
  const seconds = (performance.now() - started) / 1000;
  if (!(await outputOf(["git", "-C", cwd, "status", "--short"]))) throw new Error(`${agent} changed nothing`);
  return seconds;
}

/** From making the workspace to taking the patch. */
async function ours(topology: CodingAgent, outDir: string): Promise<number> {
  await run({ dataset: "swe-mini", topology, model: "sim", only: [row.instance_id], outDir, skipEval: true });
  const [rollout] = [...new WorkFolder(outDir).entries()].filter((entry) => entry.type === "rollout");
  if (!rollout?.answer) throw new Error(`${topology} changed nothing`);
  return rollout.seconds;
}

function median(values: number[]): number {
  return at(
    values.toSorted((a, b) => a - b),
    values.length >> 1,
  );
}

for (const agent of CODING_AGENTS.filter((name) => which(presetOf(name).program))) {
  const [alone, under]: [number[], number[]] = [[], []];
  for (const turn of range(REPEATS)) {
    alone.push(await bare(agent, join(scratch, `bare-${agent}-${turn}`)));
    under.push(await ours(agent, join(scratch, `ours-${agent}-${turn}`)));
  }
  const [a, b] = [median(alone), median(under)];
  console.log(
    `${agent}: bare ${a.toFixed(2)} s, under promptgrid ${b.toFixed(2)} s: ${(b - a).toFixed(2)} s more, ${(b / a).toFixed(2)} times`,
  );
}
await Promise.all([sim.close(), task.close?.()]);
await removeScratch(scratch);
