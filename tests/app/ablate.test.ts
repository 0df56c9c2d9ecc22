import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { ablate } from "../../app/ablate/index.js";
import type { AblationFile } from "../../core/ablation.js";
import { range } from "../../core/lists.js";
import { CheckFailed, defineMethod, defineTask, InputError, optimize, show } from "../../index.js";
import { readAblation } from "../../system/work-folder.js";
import { folderWith, promptgrid, readJson, readLines } from "../support/cli.js";
import { type Body, scriptedModel } from "../support/model.js";
import { quizFolder } from "../support/quiz.js";

const ids = (first: number, count: number) => range(count).map((n) => String(first + n));
const dataset = defineTask({
  name: "numbers",
  rows: ids(0, 60).map((id) => ({ id, input: `Number ${id}.` })),
  splits: { train: ids(0, 36), validation: ids(36, 20), test: ids(56, 4) },
  prompt: "Say yes.",
  tools: [{ name: "look", docstring: "Looks.", arguments: [], call: async () => "Nothing." }],
  score: (_row, answer) => ({ score: Number(answer.endsWith("yes")), feedback: "" }),
});
const rowOf = (body: Body) => Number(/Number (\d+)/.exec(JSON.stringify(body.messages))?.[1]);
const contributions = ({ parts }: AblationFile) =>
  Object.fromEntries(parts.map((part) => [part.name, part.contribution_pp]));

describe("a job that changed a prompt, a docstring and demonstrations", async () => {
  // Of every four rows the prompt wins two and the docstring one.
  const model = await scriptedModel((body) => {
    const needed = ["ROLE", "ROLE", "TOOL", "Say"][rowOf(body) % 4] ?? "";
    return JSON.stringify(body).includes(needed) ? "yes" : "no";
  });
  const method = defineMethod({
    name: "fixed",
    async search(lab) {
      const components = { "role/solver": "Say yes. ROLE", "tool/look": "Looks. TOOL" };
      const incumbent = lab.propose([lab.seed], { components, demonstrations: { solver: "An example." } });
      return { incumbent: incumbent ?? lab.seed, stopReason: "done" };
    },
  });
  const cell = { dataset, taskEndpoints: [model.url] };
  const job = folderWith();
  await optimize({ ...cell, method, model: "m", maxSteps: 3, allowAnyCell: true, out: job });

  test("has each one's share measured, paying once and only for the variants", async () => {
    const [before, journal] = [model.requests.length, readFileSync(join(job, "journal.jsonl"), "utf8")];
    expect(await ablate({ ...cell, job, dryRun: true })).toMatchObject({ plan: { rollouts: { validate: 60 } } });
    expect([model.requests.length, existsSync(join(job, "ablation"))]).toEqual([before, false]);

    await ablate({ ...cell, job });
    await ablate({ ...cell, job });
    const ablation = readAblation(job) as AblationFile;
    expect(contributions(ablation)).toEqual({ "role/solver": 50, "tool/look": 25, "demonstrations/solver": 0 });
    expect(ablation.total.contribution_pp).toBe(75);
    const [low = 0, high = 0] = ablation.parts[0]?.confidence_interval_pp ?? [];
    expect([low > 20, low < 50, high > 50, high < 80]).toEqual([true, true, true, true]);
    expect([model.requests.length - before, ablation.usage.requests]).toEqual([60, 60]);
    expect(readFileSync(join(job, "journal.jsonl"), "utf8")).toBe(journal);
    expect((await show({ job })).story.ablation).toEqual(ablation);
  });

  test("leaves an excluded row out of every side", async () => {
    await ablate({ ...cell, job, exclude: ids(36, 4) });
    const { example_ids, parts, total, scores } = readAblation(job) as AblationFile;
    expect(example_ids).toEqual(ids(40, 16));
    expect([scores, total.scores, ...parts.map((part) => part.scores)].map(({ length }) => length)).toEqual(
      Array(5).fill(16),
    );
  });

  test("is not ablated on another model, or on other rows", async () => {
    await expect(ablate({ ...cell, job, model: "other" })).rejects.toThrow('model.id: was "m", is now "other"');
    const rows = dataset.rows.map((row) => ({ ...row, input: `${row.input}!` }));
    await expect(ablate({ ...cell, job, dataset: { ...dataset, rows } })).rejects.toThrow("rows: was");
  });
});

test("a folder with no job, and a job that changed nothing, are refused", async () => {
  const job = folderWith();
  await expect(ablate({ job })).rejects.toBeInstanceOf(InputError);
  await optimize({ dataset, method: "identity", model: "sim", out: job });
  await expect(ablate({ job })).rejects.toBeInstanceOf(CheckFailed);
});

test("auto carries the tuned prompt into the team that wins, and ablate tells the two apart", async () => {
  // Even rows need the lesson. Odd ones need a pipeline.
  const model = await scriptedModel((body) => {
    const [first] = body.messages;
    if (first.role !== "system") return first.content.includes("<current_text>") ? "```\nSay yes. LESSON\n```" : "";
    return first.content.includes(rowOf(body) % 2 ? "PIPELINE" : "LESSON") ? "yes" : "no";
  });
  const folder = folderWith({
    "grid.yaml": "topologies: { pairs: { base: auto, team_size: 2, communication: freeform, team: team.yaml } }",
    "team.yaml":
      "sequential: [{ name: first, duty: Plan. }, { name: last, duty: End., prompt: PIPELINE, answers: true }]",
  });
  const cell = { dataset: { ...dataset, tools: [] }, grid: join(folder, "grid.yaml"), taskEndpoints: [model.url] };
  const job = join(folder, "job");
  const { result } = await optimize({
    ...cell,
    method: "race",
    topology: "pairs",
    model: "m",
    budget: 200,
    allowAnyCell: true,
    out: job,
  });
  expect(result).toMatchObject({ team: { topology: "sequential" }, test: { baseline_mean: 0, deployed_mean: 1 } });
  const { teams } = (await show({ job })).story;
  expect(teams).toHaveLength(5);
  expect(teams.filter((team) => team.chosen)).toMatchObject([{ team: "sequential_r2", on_front: true }]);

  await ablate({ ...cell, job });
  expect(contributions(readAblation(job) as AblationFile)).toEqual({ team: 50, "role/first": 0, "role/last": 50 });
}, 120_000);

test("from the command line: race with an excluded row, then its ablation", async () => {
  const folder = quizFolder();
  const ran = await promptgrid(
    folder,
    "optimize --method race --dataset quiz.yaml --model sim --budget 60 --exclude train-1 --out job",
  );
  expect(JSON.parse(ran.stdout).delta_pp, ran.stderr).toBeGreaterThan(0);
  const searched = readLines(folder, "job/journal.jsonl").filter((line) => line.type === "rollout");
  expect(searched.map(({ row }) => row)).not.toContain("train-1");

  const unnamed = await promptgrid(folder, "ablate job");
  expect(unnamed).toMatchObject({ code: 2, stderr: expect.stringContaining("Pass the --dataset") });
  const { code, stdout } = await promptgrid(folder, "ablate job --dataset quiz.yaml");
  expect([code, stdout]).toEqual([0, expect.stringMatching(/\(simulated\).*role\/solver/s)]);
  const { parts, total } = readJson(folder, "job/ablation.json");
  expect(parts).toMatchObject([total]);
}, 120_000);
