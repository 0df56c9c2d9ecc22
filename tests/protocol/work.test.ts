// One work never gets another's scores, and stored dollars and scores follow today's prices and scorer.

import { readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { run } from "../../app/run/index.js";
import { range, unique } from "../../core/lists.js";
import { EvaluationCache } from "../../protocol/evaluation-cache.js";
import { evaluatePairs } from "../../protocol/pairs.js";
import { preflight } from "../../protocol/preflight.js";
import { defineTask } from "../../resolve/define.js";
import type { Exit } from "../support/cli.js";
import { folderWith, promptgrid, readJson, readLines, spawned } from "../support/cli.js";
import { inRunner, memoryRig } from "../support/memory-setup.js";
import { scriptedModel } from "../support/model.js";

const ROWS = `question,answer\n${range(30)
  .map((n) => `Item ${n},yes`)
  .join("\n")}\n`;
const TASK = { name: "t", data: "rows.csv", input: "{{question}}", expected: "answer", prompt: "Say yes." };
const project = (files = {}, task = {}) =>
  folderWith({ "rows.csv": ROWS, "task.yaml": JSON.stringify({ ...TASK, ...task }), "no.txt": "Say no.", ...files });
const put = (folder: string, name: string, value) =>
  writeFileSync(join(folder, name), typeof value === "string" ? value : JSON.stringify(value));
const obeying = () => scriptedModel(({ messages }) => (messages[0].content.includes("Say yes") ? "yes" : "no"));
const on = ({ url }) => `--dataset task.yaml --model m --task-endpoints ${url}`;
const JOB = "optimize --method identity --allow-any-cell";

async function json(exit: Promise<Exit>) {
  const { code, stdout, stderr } = await exit;
  expect(code, stderr).toBe(0);
  return JSON.parse(stdout);
}

describe("two models", () => {
  test("under one served ID share nothing, from a job or from the cache", async () => {
    const [good, bad] = [await scriptedModel(() => "yes"), await scriptedModel(() => "no")];
    const models = { good: { id: "x", endpoints: [good.url] }, bad: { id: "x", endpoints: [bad.url] } };
    const folder = project({ "grid.yaml": JSON.stringify({ models }) });
    await json(promptgrid(folder, `${JOB} --dataset task.yaml --model good --out job --evaluation-cache cache`));
    const found = await json(
      promptgrid(folder, "compare job --dataset task.yaml --model-b bad --evaluation-cache cache --json"),
    );
    expect([found.a.mean, found.b.mean, found.paid.requests]).toEqual([1, 0, found.rows]);
    expect((await promptgrid(folder, "compare job --dataset task.yaml --model bad")).stderr).toContain("model_name");
  });

  test("that differ only in their servers are both run, and another server is another comparison", async () => {
    const [good, bad, folder] = [await scriptedModel(() => "yes"), await scriptedModel(() => "no"), project()];
    const verdict = async (a, b) =>
      (
        await json(
          promptgrid(folder, `compare seed seed ${on(a)} --task-endpoints-b ${b.url} --evaluation-cache cache --json`),
        )
      ).verdict;
    expect([await verdict(good, bad), await verdict(bad, good), await verdict(good, good)]).toEqual([
      "worse",
      "better",
      "no worse",
    ]);
    expect(
      (await promptgrid(folder, `compare seed seed --dataset task.yaml --model sim --task-endpoints-b ${bad.url}`))
        .code,
    ).toBe(2);
  });
});

test("no command enters the folder of another", async () => {
  const [folder, sim] = [project(), "--dataset task.yaml --model sim"];
  const commands = {
    optimize: `${JOB} ${sim} --out`,
    run: `run ${sim} --fresh --out-dir`,
    compare: `compare seed no.txt ${sim} --max-rows 10 --out-dir`,
  };
  for (const [name, command] of Object.entries(commands))
    expect((await promptgrid(folder, `${command} ${name}`)).code).toBe(0);
  const files = readdirSync(folder, { recursive: true });
  for (const [name, command] of Object.entries(commands)) {
    for (const other of Object.keys(commands).filter((one) => one !== name)) {
      for (const flags of ["", " --dry-run"])
        expect((await promptgrid(folder, `${command} ${other}${flags}`)).stderr).toContain(
          `holds the work of \`${other}\``,
        );
    }
    expect((await promptgrid(folder, `${command} compare/a`)).stderr).toContain("did not write it");
  }
  expect(readdirSync(folder, { recursive: true })).toEqual(files);
});

describe("an edit to what a scorer uses", () => {
  test.each([
    [
      "a module's import",
      { module: "score.mjs" },
      { "score.mjs": 'import { right } from "./lib/helper.mjs";\nexport default ({ answer }) => answer === right;' },
      "lib/helper.mjs",
      (word) => `export const right = "${word}";`,
    ],
    [
      "a file that nothing names",
      { command: ["sh", "score.sh"] },
      { "score.sh": 'grep -c "answer.:.$(cat "$(echo RIGHT | tr A-Z a-z)").,.row" || true' },
      "right",
      (word) => word,
    ],
  ])("%s gives new scores to the stored answers, for free", async (_, metric, files, helper, text) => {
    const [model, folder] = [await obeying(), project({ ...files, [helper]: text("no") }, { metric })];
    const compare = () => json(spawned(folder, `compare seed no.txt ${on(model)} --evaluation-cache cache --json`));
    const job = (out: string) => spawned(folder, `${JOB} ${on(model)} --evaluation-cache cache --out ${out}`);
    const [first, old] = await Promise.all([compare(), json(job("old"))]);
    const paid = model.requests.length;
    put(folder, helper, text("yes"));
    const [second, refused, fresh] = await Promise.all([compare(), job("old"), json(job("new"))]);
    expect([first.verdict, second.verdict, old.baseline_mean, fresh.baseline_mean]).toEqual(["better", "worse", 0, 1]);
    expect([refused.code, refused.stderr]).toEqual([2, expect.stringContaining("the scorer of t has changed")]);
    expect(model.requests.length).toBe(paid);
  });

  test("is refused in a process that has loaded the old code", async () => {
    const files = { "score.mjs": 'import "./helper.mjs";\nexport default () => 1;', "helper.mjs": "" };
    const folder = project(files, { metric: { module: "score.mjs" } });
    await json(promptgrid(folder, "run --dataset task.yaml --model sim"));
    put(folder, "helper.mjs", "// edited");
    expect((await promptgrid(folder, "run --dataset task.yaml --model sim")).stderr).toContain(
      "Start the process again",
    );
  });

  test("asks the judge again only what is new", async () => {
    const model = await scriptedModel(({ messages }) => messages.at(-1).content);
    const judging = (question: string, right: string) =>
      defineTask({
        name: "judged",
        rows: [{ id: "a", input: "Hello." }],
        splits: { test: ["a"] },
        prompt: "Go.",
        judged: true,
        score: async (_row, _answer, { judge, seed }) => {
          const { message } = await judge({ messages: [{ role: "user", content: question }], seed });
          return { score: Number(message.content === right), feedback: "" };
        },
      });
    const options = { model: "m", taskEndpoints: [model.url], outDir: folderWith() };
    const outcome = async (dataset) => [(await run({ ...options, dataset })).summary.mean, model.requests.length];
    expect(await outcome(judging("x", "x"))).toEqual([1, 2]);
    expect(await outcome(judging("x", "y"))).toEqual([0, 2]);
    expect(await outcome(judging("y", "y"))).toEqual([1, 3]);
  });
});

describe("an agent", () => {
  const files = {
    "agent.yaml": JSON.stringify({ command: ["sh", "agent.sh"], components: { "role/main": "main.txt" } }),
    "main.txt": "Say yes.",
    "agent.sh": 'sh lib/helper.sh\ndate +%N >> trace.txt\n[ -z "$1" ] || echo "$1" > lib/helper.sh',
    "lib/helper.sh": "echo yes",
  };
  const RUN = "run --dataset task.yaml --topology agent.yaml --model sim --limit 2 --evaluation-cache cache --out-dir";

  test("is another once its helper is edited, and not for what it writes or what lies beside it", async () => {
    const folder = project(files);
    expect((await json(promptgrid(folder, `${RUN} out`))).mean).toBe(1);
    put(folder, "notes.md", "Unrelated.");
    expect((await json(promptgrid(folder, `${RUN} out`))).mean).toBe(1);
    put(folder, "lib/helper.sh", "echo no");
    expect((await promptgrid(folder, `${RUN} out`)).stderr).toMatch(
      /holds other work:\n {2}topology.files.lib\/helper.sh/,
    );
    expect((await json(promptgrid(folder, `${RUN} new`))).mean).toBe(0);
  });

  test("whose code changes while it runs gets no score", async () => {
    const agent = { command: ["sh", "agent.sh", "echo no"], trusted: true, components: { "role/main": "main.txt" } };
    const folder = project({ ...files, "agent.yaml": JSON.stringify(agent) });
    expect((await promptgrid(folder, `${RUN} out`)).stderr).toContain("helper.sh changed while agent was running");
    expect(readLines(folder, "out/results.jsonl")).toEqual([]);
  });
});

describe("a corrected price", () => {
  const usage = { prompt_tokens: 100, completion_tokens: 10, prompt_tokens_details: { cache_write_tokens: 50 } };
  const reply = JSON.stringify({ choices: [{ message: { content: "yes" }, finish_reason: "stop" }], usage });

  test("gives a new verdict and a new bill from the stored tokens, with tiers and cache writes", async () => {
    const [model, folder] = [await scriptedModel((_body, response) => void response.end(reply)), project()];
    const entry = (id, price) => ({ id, endpoints: [model.url], stream: false, price });
    const priced = (price) =>
      put(folder, "grid.yaml", { models: { one: entry("one", { input: 1, output: 1 }), two: entry("two", price) } });
    const compare = (more = "") =>
      json(
        promptgrid(
          folder,
          `compare seed seed --dataset task.yaml --model-b two --evaluation-cache cache --json${more}`,
        ),
      );
    const job = () => json(promptgrid(folder, `${JOB} --dataset task.yaml --model two --out job`));
    priced({ input: 0.3, output: 0.3 });
    expect((await compare()).cost_verdict).toBe("cheaper");
    await job();
    const paid = model.requests.length;

    priced({ input: 0.3, output: 0.3, tiers: [{ above: 99, input: 3, cache_write: 6, output: 5 }] });
    const [each, eachOfA] = [(50 * 3 + 50 * 6 + 10 * 5) / 1e6, (50 + 50 * 1.25 + 10) / 1e6];
    const [again, cached] = [await compare(), await compare(" --out-dir new")];
    for (const found of [again, cached])
      expect([found.cost_verdict, found.cost_ratio]).toEqual(["dearer", expect.closeTo(each / eachOfA, 4)]);
    expect(again.paid.cost).toBeCloseTo(again.rows * (each + eachOfA), 9);
    await job();
    const { usage: spent, test: tested } = readJson(folder, "job/result.json");
    expect([spent.total.cost, tested.deployed_usage.cost]).toEqual(
      [spent.total.requests, tested.example_ids.length].map((count) => expect.closeTo(count * each, 9)),
    );
    expect(model.requests.length).toBe(paid);
  });
});

describe("a sampling field that a server refuses", () => {
  const refusing = (isRefused) =>
    scriptedModel((body, response) => {
      if (!isRefused(body)) return "yes";
      response.writeHead(400).end('{"error":{"message":"Unsupported parameter","param":"temperature"}}');
    });

  test("in the middle of a job pauses it, until a server takes it again", async () => {
    let [count, limit] = [0, 12];
    const [model, folder] = [await refusing((body) => "temperature" in body && ++count > limit), project()];
    const job = () => promptgrid(folder, `${JOB} ${on(model)} --concurrency 1 --out job`);
    for (const _ of range(2))
      expect(await job()).toMatchObject({
        code: 3,
        stderr: expect.stringContaining("temperature 0 was sent, and is now refused"),
      });
    limit = Number.POSITIVE_INFINITY;
    await json(job());
    const conditions = readdirSync(join(folder, "job/attempts")).map(
      (name) => readJson(folder, "job/attempts", name).conditions,
    );
    expect(unique(conditions.map((one) => one["For m, temperature 0"]))).toEqual(["sent"]);
  });

  test("of reflection alone is still sent for the agent", async () => {
    const [model, folder] = [await refusing((body) => body.temperature === 1), project()];
    await json(promptgrid(folder, `optimize --method rewrite --allow-any-cell ${on(model)} --budget 30`));
    const asked = model.requests.filter(({ messages }) => messages.at(-1).content.startsWith("Item"));
    expect(asked.filter((body) => !("temperature" in body))).toEqual([]);
    expect(model.requests.some((body) => body.temperature === 1)).toBe(true);
  });
});

test("the cache tells two builds of an environment apart", async () => {
  const evaluationCache = new EvaluationCache(folderWith());
  const paidWith = async (build: string) => {
    const setup = memoryRig({
      task: {
        check: async () => {},
        preparation: { tooManyToCheck: () => undefined, environment: async () => ({ build }) },
      },
    });
    const rows = ["row-000"];
    await inRunner(setup, folderWith(), { evaluationCache }, async (runner) => {
      await preflight(runner, { early: rows, late: [] });
      await evaluatePairs([{ runner, candidate: setup.topology.seed }], { phase: "test", rows, seed: 0 });
    });
    return setup.billed.requests;
  };
  expect([await paidWith("one"), await paidWith("one"), await paidWith("two")]).toEqual([1, 0, 1]);
});

test("--margin holds for a grid's cost method, and its confirmation takes the job's", async () => {
  const grid = { methods: { thrifty: { base: "pool", objective: "cost", margin: 3 } } };
  const folder = project({ "grid.yaml": JSON.stringify(grid) });
  const margins = async (out: string, flags: string) => {
    await json(
      promptgrid(
        folder,
        `optimize --method thrifty --dataset task.yaml --model sim --budget 24 --confirm --out ${out}${flags}`,
      ),
    );
    return [
      readJson(folder, out, "result.json").objective.margin,
      readJson(folder, out, "comparison/comparison.json").margin_pp,
    ];
  };
  expect([await margins("own", ""), await margins("flag", " --margin 12")]).toEqual([
    [3, 3],
    [12, 12],
  ]);
});
