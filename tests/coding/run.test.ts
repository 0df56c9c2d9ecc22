import { execFileSync } from "node:child_process";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { DuckDBInstance } from "@duckdb/node-api";
import { describe, expect, test } from "vitest";
import { grade } from "../../app/grade.js";
import { optimize } from "../../app/optimize.js";
import { type RunOptions, run } from "../../app/run/index.js";
import { imageScript } from "../../coding/grading/eval-script.js";
import { readPredictions } from "../../coding/predictions.js";
import { serveLoopback } from "../../system/loopback.js";
import { loadSwe, loadSweMini } from "../../tasks/swe/index.js";
import { readRows } from "../../tasks/swe/rows.js";
import { buildMini } from "../../tasks/swe-mini/build.js";
import { folderWith, hasShared, promptgrid, readJson, readLines, SHARED } from "../support/cli.js";
import { scriptedModel } from "../support/model.js";
import { lacksSandbox } from "../support/sandbox.js";
import { context, put, pythonWith } from "../support/swe.js";

const mini = await buildMini();
const task = await loadSweMini({}, context());
const rows = mini.rows.slice(0, 5);
const [one, two, three, four, five] = rows.map((row) => row.instance_id) as [string, string, string, string, string];
const jsonLines = (items: object[]) => items.map((item) => `${JSON.stringify(item)}\n`).join("");
const home = folderWith({
  "rows.jsonl": jsonLines(rows),
  "envs.yaml": `envs:\n  - { repo: "*", python: python3, test: ${mini.testCommand} }\n`,
});
const settings = { data: join(home, "rows.jsonl"), envs: join(home, "envs.yaml"), repo_cache: mini.repoCache };
const flags = `--dataset swe --data ${settings.data} --envs ${settings.envs} --repo-cache ${mini.repoCache}`;

/** Solves row `one` always, and the others once a docstring speaks of the root cause, as its reflection proposes. */
const model = await scriptedModel((body) => {
  if (!body.tools) return '<text name="tool/str_replace">\nReplace text, at the root cause.\n</text>';
  const row = task.rows.find((candidate) => body.messages[1].content.includes(task.view(candidate))) as never;
  const { right, wrong } = task.reference?.(row, { relayed: false }) ?? ({} as never);
  const able =
    body.messages[1].content.includes(rows[0]?.problem_statement.trim()) ||
    JSON.stringify(body.tools).includes("root cause");
  return body.messages.length > 2 ? "Done." : { content: "", calls: (able ? right : wrong).calls };
});

const served = { dataset: "swe", task: settings, model: "m", taskEndpoints: [model.url] };
const runIn = (outDir: string, more: Partial<RunOptions> = {}) => run({ ...served, outDir, ...more });

describe.skipIf(lacksSandbox)("run", () => {
  const folder = folderWith();
  const out = join(folder, "out");

  test("writes the official files, and prints a summary and the official command", async () => {
    const args = `run ${flags} --model m --task-endpoints ${model.url} --only ${one} ${two} --batch --subset test --out-dir out --out p.jsonl`;
    const { code, stdout, stderr } = await promptgrid(folder, args);
    expect(code, stderr).toBe(0);
    expect(JSON.parse(stdout)).toMatchObject({
      rows: 2,
      mean: 0.5,
      resolved: 1,
      means: { f2p_rate: 0.5, p2p_rate: 1 },
    });
    expect(stderr).toMatch(/Resolved 1 of 2.*swebench.harness.run_evaluation .*--predictions_path p.jsonl/s);
    expect(readLines(out, "results.jsonl")).toMatchObject([
      { instance_id: one, f2p_rate: 1, p2p_rate: 1, resolved: true },
      {
        instance_id: two,
        f2p_rate: 0,
        p2p_rate: 1,
        resolved: false,
        feedback: expect.stringContaining("AssertionError"),
      },
    ]);
    const model_patch = readFileSync(join(out, "patches", `${one}.diff`), "utf8");
    expect(readLines(out, "predictions.jsonl")[0]).toEqual({
      instance_id: one,
      model_name_or_path: "promptgrid-single-m",
      model_patch,
    });
    expect(readLines(folder, "p.jsonl")).toEqual(readLines(out, "predictions.jsonl"));
    expect(readJson(out, "traces", `${one}.traj`).info.submission).toBe(model_patch);
    expect(readJson(out, "eval_logs", one, "report.json")[one]).toMatchObject({ resolved: true, patch_exists: true });
  });

  test("continues, keeps earlier rows, and refuses other settings unless told to start afresh", async () => {
    const before = model.requests.length;
    expect((await runIn(out, { only: [two, three], dryRun: true })).plan?.rollouts.test).toBe(1);
    await runIn(out, { only: [two, three] });
    expect(model.requests.length - before).toBe(2);
    const ids = () => readLines(out, "predictions.jsonl").map((line) => line.instance_id);
    expect(ids()).toEqual([one, two, three]);
    const other = { only: [one], task: { ...settings, hints: false } };
    await expect(runIn(out, other)).rejects.toThrow(/task.hints: was true, is now false.*--fresh/s);
    expect(readLines(out, "results.jsonl")).toHaveLength(3);
    await runIn(out, { ...other, fresh: true });
    expect(ids()).toEqual([one]);
    await expect(runIn(folderWith({ "results.jsonl": "mine" }), { only: [one], fresh: true })).rejects.toThrow(
      "did not write it",
    );
  });

  test("pays for nothing while a later row cannot run", async () => {
    const dir = folderWith({ "rows.jsonl": jsonLines([rows[0] as object, { ...rows[1], PASS_TO_PASS: ["absent"] }]) });
    const broken = { split: "all", concurrency: 1, task: { ...settings, data: join(dir, "rows.jsonl") } };
    const before = model.requests.length;
    await expect(runIn(dir, broken)).rejects.toThrow(`--exclude ${two}`);
    expect(model.requests.length).toBe(before);
    expect((await runIn(dir, { ...broken, exclude: [two] })).summary).toMatchObject({ rows: 1, excluded: [two] });
  });

  test("a missing environment is refused before anything is paid for", async () => {
    const dir = folderWith({ "envs.yaml": "envs: [{ repo: other/project, python: python3 }]" });
    const lacking = runIn(dir, { task: { ...settings, envs: join(dir, "envs.yaml") } });
    await expect(lacking).rejects.toThrow("no entry for promptgrid/pinset 1.0");
    expect((await runIn(dir, { split: "all", limit: 1 })).summary?.resolved).toBe(1);
  });

  test("--eval none writes patches and no verdict, for two rows unless asked for more", async () => {
    const dir = folderWith({ "splits.json": JSON.stringify({ ids: [one, two, three] }) });
    const { summary } = await runIn(dir, { task: { ...settings, eval: "none", splits: join(dir, "splits.json") } });
    expect(summary).toMatchObject({ rows: 2, mean: null });
    expect(readLines(dir, "results.jsonl")[0]).toMatchObject({ resolved: null, score: null });
    expect(existsSync(join(dir, "eval_logs"))).toBe(false);
    await expect(loadSwe({ ...settings, eval: "none" }, context())).rejects.toThrow("no score");
  });

  test("an optimized docstring is in the request body, and a paired retest shows its gain", async () => {
    const dir = folderWith({
      "splits.json": JSON.stringify({ train: [two], validation: [three], test: [four] }),
      "grid.yaml": "methods:\n  tools: { base: gepa, components: tools }\n",
    });
    const common = { grid: join(dir, "grid.yaml"), task: { ...settings, splits: join(dir, "splits.json") } };
    const job = join(dir, "job");
    await optimize({ ...served, ...common, method: "tools", budget: 12, allowAnyCell: true, out: job });
    const { components } = readJson(job, "selection.json").deployed;
    expect(components["tool/str_replace"]).toBe("Replace text, at the root cause.");
    const sent = model.requests
      .flatMap((body) => body.tools ?? [])
      .map(({ function: tool }) => `${tool.name}: ${tool.description}`);
    expect(sent).toContain("str_replace: Replace text, at the root cause.");

    const { summary, rollouts } = await runIn(join(dir, "retest"), {
      ...common,
      candidate: job,
      paired: true,
      split: "heldout",
    });
    expect(rollouts.map(({ row }) => row)).toEqual([one, four, five]);
    expect(summary).toMatchObject({ mean: 1, paired: { baseline_mean: 1 / 3, rows_up: 2, verdict: "cannot_tell" } });
    expect(readLines(dir, "retest/baseline/results.jsonl").map((line) => line.resolved)).toEqual([true, false, false]);
  });
});

describe("grade", () => {
  const predictions = [rows[0]?.patch, rows[2]?.patch, null, "not a diff\n"].map((model_patch, index) => {
    return { instance_id: rows[index]?.instance_id as string, model_name_or_path: "a/b", model_patch };
  });
  const dir = folderWith({
    "p.jsonl": jsonLines([{ ...predictions[0], model_patch: "replaced" }, ...predictions]),
    "array.json": JSON.stringify(predictions, null, 2),
    "object.json": JSON.stringify(Object.fromEntries(predictions.map((item) => [item.instance_id, item])), null, 2),
    "unknown.jsonl": jsonLines([{ instance_id: `${one}x`, model_patch: "" }]),
    "unnamed.jsonl": jsonLines([{ instance_id: one, patch: "" }]),
  });
  const gradeFile = (name: string, more = {}) =>
    grade({ dataset: "swe", task: settings, predictions: join(dir, name), outDir: join(dir, "out"), ...more });

  test.each(["p.jsonl", "array.json", "object.json"])("reads %s", async (name) => {
    expect([...(await readPredictions(join(dir, name))).values()]).toMatchObject(predictions);
  });

  test.skipIf(lacksSandbox)(
    "gives each row a result, an official report where there is one, and the same verdicts again",
    async () => {
      const { summary, results } = await gradeFile("p.jsonl");
      expect(summary).toMatchObject({ rows: 5, submitted: 4, resolved: 1, empty_patches: 1 });
      expect(results.map(({ status }) => status).slice(2)).toEqual(["empty_patch", "error"]);
      expect(readdirSync(join(dir, "out/eval_logs", four))).not.toContain("report.json");
      const verdicts = join(process.env.PROMPTGRID_CACHE as string, "verdicts", `${results[0]?.verdict_id}.json.gz`);
      const stamp = () => execFileSync("ls", ["-i", verdicts], { encoding: "utf8" });
      const before = stamp();
      expect((await gradeFile("array.json")).results).toEqual(results);
      expect(stamp()).toBe(before);
      await expect(gradeFile("unknown.jsonl")).rejects.toThrow(/unknown.jsonl.*Did you mean/);
      await expect(gradeFile("unnamed.jsonl")).rejects.toThrow("model_patch");
    },
  );

  test("gold, from the command line", async () => {
    const { stdout } = await promptgrid(dir, `grade ${flags} --predictions gold --limit 2`);
    expect(JSON.parse(stdout)).toMatchObject({ rows: 2, resolved: 2, out_dir: "runs/grade/swe/gold" });
  });
});

describe("data", () => {
  test("old and new layouts, in every format and from the hub, give the same rows", async () => {
    const old = rows.map((row) => ({
      ...row,
      FAIL_TO_PASS: JSON.stringify(row.FAIL_TO_PASS),
      PASS_TO_PASS: JSON.stringify(row.PASS_TO_PASS),
    }));
    put(home, { "old.json": JSON.stringify(old), "rows.jsonl.gz": gzipSync(jsonLines(rows)) });
    const database = await (await DuckDBInstance.create()).connect();
    await database.run(`copy (from '${settings.data}') to '${home}/rows.parquet'`);
    const { rows: expected } = await readRows(settings.data);
    for (const name of ["old.json", "rows.jsonl.gz", "rows.parquet"])
      expect((await readRows(join(home, name))).rows).toEqual(expected);

    const asked: unknown[] = [];
    const hub = await serveLoopback(async (request, response) => {
      asked.push(request.url);
      response.end(readFileSync(join(home, "rows.parquet")));
    });
    process.env.HF_ENDPOINT = hub.origin;
    const fromHub = () => loadSwe({ envs: settings.envs, subset: "Lite" }, context());
    expect([(await fromHub()).rows, (await fromHub()).rows]).toEqual([expected, expected]);
    expect(asked).toEqual([
      expect.stringMatching(/^\/datasets\/SWE-bench\/SWE-bench_Lite\/resolve\/[0-9a-f]{40}\/data\/test-/),
    ]);
    await hub.close();
  });

  test.each([
    ["data", jsonLines([{ ...rows[0], version: 1.1 }]), /version: expected text/],
    ["data", jsonLines([{ ...rows[0], base_commit: "--all" }]), /base_commit: expected 40 hex/],
    ["data", jsonLines([rows[0] as object, rows[0] as object]), /line 2.*twice/],
    ["envs", "envs: [{ repo: a/b, version: 1.10, python: python3 }]", /envs.0.version.*quotes/],
    ["envs", "envs: [{ repo: a/b, python: ./nowhere }]", /envs.0.python: Cannot run/],
    ["splits", '{ "test": ["nobody"] }', /test: "nobody" is not in the data/],
  ])("a bad %s file is refused with its place", async (setting, text, message) => {
    const path = join(folderWith({ file: text }), "file");
    await expect(loadSwe({ ...settings, [setting]: path }, context())).rejects.toThrow(message);
  });
});

const swebench = pythonWith("swebench");

test.skipIf(!swebench)("the swebench package loads our predictions, and agrees on our logs and scripts", async () => {
  const dir = folderWith();
  await runIn(dir, { only: [one, two] });
  const real = hasShared ? (await readRows(join(SHARED, "swe-verified/instances.jsonl.gz"))).rows : [];
  put(dir, { "real.json": JSON.stringify(real) });
  const output = execFileSync(
    swebench as string,
    [join(import.meta.dirname, "../support/official.py"), settings.data, dir],
    {
      encoding: "utf8",
      maxBuffer: 2 ** 27,
      env: { ...process.env, HF_HUB_OFFLINE: "1" },
    },
  );
  const { reports, scripts } = JSON.parse(output);
  expect(Object.keys(reports)).toEqual([one, two]);
  for (const id of [one, two]) expect(readJson(dir, "eval_logs", id, "report.json")[id]).toMatchObject(reports[id]);
  // Only the reset differs, on purpose.
  const steps = (script: string) =>
    script.split("\n").filter((line) => line && !/^(git checkout \w{40}|rm -f |git show)/.test(line));
  for (const row of real) expect(steps(imageScript(row)), row.id).toEqual(steps(scripts[row.id]));
});
