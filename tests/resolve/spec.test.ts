import { readdirSync } from "node:fs";
import { join } from "node:path";
import { afterEach, expect, test, vi } from "vitest";
import { z } from "zod";
import { scoresOf } from "../../core/rollout.js";
import { Agent, defineMethod, defineTask, defineTopology, optimize, run } from "../../index.js";
import { folderWith, readJson } from "../support/cli.js";
import { scriptedModel } from "../support/model.js";
import { lacksSandbox } from "../support/sandbox.js";

afterEach(() => void vi.unstubAllEnvs());

const model = await scriptedModel(() => "4");
const rows = Array.from({ length: 9 }, (_, n) => ({ id: `r${n}`, input: `Say ${n}.`, expected: String(n) }));
const ids = rows.map(({ id }) => id);
const within = (tolerance: number, more = {}) =>
  defineTask({
    name: "near",
    rows,
    splits: { train: ids.slice(0, 3), validation: ids.slice(3, 6), test: ids.slice(6) },
    prompt: "Answer.",
    score: (row, answer) => ({
      score: Number(Math.abs(Number(answer) - Number(row.expected)) <= tolerance),
      feedback: "",
    }),
    ...more,
  });
const idle = (name: string) =>
  defineMethod({ name, search: async (lab) => ({ incumbent: lab.seed, stopReason: "mine" }) });
const solo = (name: string) =>
  defineTopology({
    name,
    components: { "role/solver": "Answer." },
    async run(stage) {
      const [episode, transcript] = [await stage.open({ relayed: false }), []];
      const agent = new Agent(stage, episode, { role: stage.candidate.team.roles[0], transcript });
      const outcome = await agent.turn(episode.message);
      return { outcome, transcript, answer: await episode.answer(agent.conversation) };
    },
  });

function gridWith(more: object, study = {}) {
  const studies = { s: { methods: ["gepa"], datasets: ["near"], topologies: ["single"], models: ["m"], ...study } };
  const grid = { models: { m: { id: "m", endpoints: [model.url] } }, studies, ...more };
  return join(folderWith({ "grid.yaml": JSON.stringify(grid) }), "grid.yaml");
}

test("a task passed in code is the one that runs, though the grid has a dataset of its name", async () => {
  const grid = gridWith({ datasets: { near: "swe-mini" } });
  const { result } = await optimize({ method: "identity", dataset: within(2), grid, out: folderWith() });
  expect(result).toMatchObject({
    cell: { dataset: "near-in-code" },

    test: { baseline_scores: [1, 0, 0] },
  });
});

test("a method passed in code is not filed as the built-in one of its name", async () => {
  const { result } = await optimize({
    method: idle("gepa"),
    dataset: within(0),
    grid: gridWith({}),
    out: folderWith(),
  });
  expect(result).toMatchObject({ cell: { method: "gepa-in-code" }, optimization: { stop_reason: "mine" } });
});

test("a definition with a name of its own is conformant, and takes its settings from the grid", async () => {
  const grid = gridWith({ methods: { mine: { reason: "as set" } } }, { methods: ["mine"] });
  const method = defineMethod({
    name: "mine",
    settings: z.object({ reason: z.string() }),
    search: async (lab, { reason }) => ({ incumbent: lab.seed, stopReason: reason }),
  });
  const { result } = await optimize({ method, dataset: within(0), grid, out: folderWith() });
  expect(result).toMatchObject({ protocol_conformant: true, optimization: { stop_reason: "as set" } });
});

test("a dot in a name is kept", async () => {
  const job = {
    method: idle("m.1"),
    topology: solo("mine-v1.2"),
    dataset: within(0),
    grid: gridWith({}),
    allowAnyCell: true,
    out: folderWith(),
  };
  expect((await optimize({ ...job, phase: "optimize" })).cellId).toBe("m.1/near/mine-v1.2/m/0");
});

test.skipIf(lacksSandbox).each([
  [{ SWE_PROBLEM_CHAR_BUDGET: "5" }, {}, ["the task setting problem_char_budget differs from the grid's"]],
  [{ SWE_HINTS_CHAR_BUDGET: "4000" }, {}, []],
  [{ SWE_PROBLEM_CHAR_BUDGET: "5" }, { problem_char_budget: 16_000, keep_workdirs: false }, []],
])("with the variables %j and the settings %j, a job departs by %j", async (env, task, reasons) => {
  for (const [name, value] of Object.entries(env)) vi.stubEnv(name, value);
  const [grid, out] = [gridWith({}, { datasets: ["swe-mini"] }), folderWith()];
  const splits = { train: 1, validation: 1, test: 1 };
  await optimize({ method: "identity", dataset: "swe-mini", grid, task: { ...task, splits }, out, phase: "optimize" });
  expect(readJson(out, "job.json").nonconformance_reasons).toEqual(["the splits differ from the grid's", ...reasons]);
});

test("a scorer that closes over a changed value never gets the old scores back", async () => {
  const job = { method: "identity", grid: gridWith({}), out: folderWith(), evaluationCache: folderWith() };
  const runs = { grid: job.grid, outDir: folderWith() };
  const [loose, strict] = [within(3, { version: "1" }), within(2, { version: "1" })];
  await optimize({ ...job, dataset: loose });
  await run({ ...runs, dataset: loose });
  const paid = model.requests.length;

  const refusal = /gave 1 to an answer on row r7, and now gives 0/;
  await expect(optimize({ ...job, dataset: strict })).rejects.toThrow(refusal);
  expect(scoresOf((await run({ ...runs, dataset: strict })).rollouts)).toEqual([1, 0, 0]);
  expect((await optimize({ ...job, dataset: strict, out: folderWith() })).result.test.baseline_scores).toEqual([
    1, 0, 0,
  ]);
  expect((await optimize({ ...job, dataset: strict, trustScores: true })).result.test.baseline_scores).toEqual([
    1, 1, 0,
  ]);
  expect(model.requests.length).toBe(paid);
});

test("a scorer that is not repeatable still continues, and code without a version shares no evaluations", async () => {
  let calls = 0;
  const dataset = within(0, { score: () => ({ score: 1 / ++calls, feedback: "" }) });
  const job = { method: "identity", dataset, grid: gridWith({}), out: folderWith(), evaluationCache: folderWith() };
  expect(await optimize(job)).toEqual(await optimize(job));
  expect(readdirSync(job.evaluationCache)).toEqual([]);
});
