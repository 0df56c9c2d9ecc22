import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { builtInTopology } from "../../agents/registry.js";
import { optimize, run } from "../../index.js";
import { publishedSplits } from "../../tasks/benchmarks/shared/splits.js";
import { fenced, fileOf, gpqaCsv, gradeOf, jsonl, load, samples, standInApis } from "../support/benchmarks.js";
import { folderWith, hasShared, promptgrid, readJson, readLines } from "../support/cli.js";
import { scriptedModel } from "../support/model.js";

const gpqa = (count: number) => join(folderWith({ "gpqa.csv": gpqaCsv(count) }), "gpqa.csv");

function settingsOf(name: string) {
  if (name === "gpqa") return { data: gpqa(20) };
  const data = samples(name);
  if (name === "hotpotqa") return { data, wikipedia: "offline" };
  if (name !== "apibank") return { data };
  const apis = readJson(data, "api_descriptions.json");
  const searcher = {
    name: "ToolSearcher",
    description: "Finds an API.",
    input_parameters: { keywords: { type: "str" } },
  };
  const lists = Object.fromEntries(["apis", "lv3_apis"].map((folder) => [folder, [searcher, ...apis[folder]]]));
  return { data, apibank_root: folderWith(standInApis(lists)) };
}

describe.each([
  ["gpqa", "decentralized"],
  ["hotpotqa", "centralized"],
  ["math", "independent"],
  ["lcb", "sequential"],
  ["apps", "independent"],
  ["bfcl", "sequential"],
  ["toolhop", "centralized"],
  ["apibank", "decentralized"],
])("%s", (dataset, topology) => {
  test.skipIf(!hasShared && dataset !== "gpqa")(`runs alone, and is optimized as a ${topology} team`, async () => {
    const settings = { ...settingsOf(dataset), ...(dataset === "apps" && { max_tests_per_row: 2 }) };
    const task = await load(dataset, settings);
    const { train, validation, test } = task.splits;
    const alone = await run({ dataset, model: "sim", task: settings, limit: 2, outDir: folderWith() });
    expect(alone.rollouts.map(({ row, outcome }) => [row, outcome])).toEqual(
      test.slice(0, 2).map((id) => [id, "answered"]),
    );

    const lists = { train: train.slice(0, 3), validation: validation.slice(0, 2), test: test.slice(0, 2) };
    const splits = join(folderWith({ "splits.json": JSON.stringify(lists) }), "splits.json");
    const out = folderWith();
    await optimize({
      method: "gepa",
      dataset,
      topology,
      teamSize: 2,
      model: "sim",
      budget: 8,
      allowAnyCell: true,
      out,
      task: { ...settings, splits },
    });
    expect(readJson(out, "result.json")).toMatchObject({ status: "completed", test: { example_ids: lists.test } });
    // LiveCodeBench has no reference solutions for the simulated model to follow.
    expect(alone.rollouts.map(({ details }) => details.extracted)).toEqual(
      alone.rollouts.map(() => Number(dataset !== "lcb")),
    );

    for (const name of ["sequential", "centralized"]) {
      for (const size of [2, 4, 8, 10]) expect(builtInTopology(`${name}_r${size}`, task).seed.team.size).toBe(size);
    }
  });
});

test.skipIf(!hasShared)("a LeetCode problem is solved through the command line", async () => {
  const code = `class Solution:
    def minimumOperations(self, nums: List[int]) -> int:
        return next(k for k in count() if len(set(nums[3 * k:])) == len(nums[3 * k:]))`;
  const model = await scriptedModel(() => fenced(code));
  const folder = folderWith();
  const flags = `--topology single --model m --task-endpoints ${model.url} --platform leetcode --only 3656 3708 --out-dir out`;
  const exit = await promptgrid(
    folder,
    `run --dataset lcb --data ${samples("lcb", "public_tests_only.jsonl")} ${flags}`,
  );
  expect(exit.code, exit.stderr).toBe(0);
  const scores = readLines(folder, "out/results.jsonl").map(({ id, score }) => [id, score]);
  expect(Object.fromEntries(scores)).toEqual({ 3656: 1, 3708: 0 });
  expect(model.requests.map(({ messages }) => messages[1].content).join()).toContain(
    "The tests call `minimumOperations`",
  );
});

describe("bfcl", () => {
  const parameters = {
    type: "dict",
    properties: { xs: { type: "array", items: { type: "float" } } },
    required: ["xs"],
  };
  const data = () =>
    folderWith({
      "BFCL_v3_parallel.json": jsonl([
        {
          id: "parallel_0",
          question: [[{ role: "user", content: "Sum both." }]],
          function: [{ name: "math.sum", parameters }],
        },
      ]),
      "possible_answer/BFCL_v3_parallel.json":
        '{"id": "parallel_0", "ground_truth": [{"math.sum": {"xs": [[1.0], [2.0]]}}, {"math.sum": {"xs": [[1.0]]}}]}',
    });

  test("one agent gets native tools, and its first calls end the turn", async () => {
    const calls = [2, 1].map((n) => ({
      id: `c${n}`,
      type: "function",
      function: { name: "math_sum", arguments: `{"xs": [${n}.0]}` },
    }));
    const model = await scriptedModel((_body, response) => {
      response.end(
        JSON.stringify({
          choices: [{ finish_reason: "tool_calls", message: { role: "assistant", content: null, tool_calls: calls } }],
        }),
      );
    });
    const { rollouts } = await run({
      dataset: "bfcl",
      task: { data: data() },
      model: "m",
      taskEndpoints: [model.url],
      outDir: folderWith(),
    });
    expect([rollouts[0].score, model.requests.length]).toEqual([1, 1]);
    expect(model.requests[0].tools[0].function).toMatchObject({
      name: "math_sum",
      parameters: { type: "object", properties: { xs: { items: { type: "number" } } } },
    });
  });

  test("parallel calls are matched greedily, and 1 is not 1.0 in a list", async () => {
    const task = await load("bfcl", { data: data() });
    const written = (a: string, b: string) => `[{"math.sum": {"xs": [${a}]}}, {"math.sum": {"xs": [${b}]}}]`;
    const feedback = async (a: string, b: string) =>
      (await gradeOf(task, fenced(written(a, b), "json"), undefined, true)).feedback;
    expect(await feedback("2.0", "1.0")).toBe("Correct.");
    expect(await feedback("1.0", "2.0")).toBe('In math.sum, the argument "xs" is [2.0], but should be [1.0].');
    expect(await feedback("2", "1")).toContain("must hold items of type float");
    expect([
      task.sameAnswer(written("1", "2"), written("2", "1")),
      task.sameAnswer(written("1", "2"), written("1.0", "2")),
    ]).toEqual([true, false]);
  });
});

describe("local data", () => {
  const published = publishedSplits("hotpotqa");
  const hotpot = (ids: string[], more = {}) =>
    load("hotpotqa", { data: fileOf(ids.map((id) => ({ id, question: `${id}?`, answer: 1966 }))), ...more });

  test("published IDs keep their split, and other rows fill the empty ones", async () => {
    const { splits, warnings } = await hotpot(["a", "b", "c", "d", published.test[3], "a"]);
    expect([splits.train.length, splits.validation.length, splits.test]).toEqual([3, 1, [published.test[3]]]);
    expect(warnings).toEqual([
      "Rows left out because they have the ID of an earlier row: 1.",
      expect.stringMatching(
        /0 of 150 train, 0 of 50 validation, 1 of 100 test.*Other rows fill train \(3\), validation \(1\)\.$/,
      ),
    ]);
  });

  test("test rows are never moved to train", async () => {
    const { splits, warnings } = await hotpot(published.test);
    expect(splits).toMatchObject({ train: [], validation: [], test: published.test });
    expect(warnings[0]).toContain("No row is left for train or validation: choose your own splits with --splits FILE.");
  });

  test("mistakes are named", async () => {
    const splits = join(folderWith({ "s.json": '{"test": ["a", "z"]}' }), "s.json");
    await expect(hotpot(["a"], { splits })).rejects.toThrow(/s\.json: test: the data has no row "z"/);
    await expect(hotpot(["a"], { wikipedia: "ofline" })).rejects.toThrow(/wikipedia: give live, offline, or/);
    await expect(hotpot(["a"], { level: 1 })).rejects.toThrow(/Settings of hotpotqa.*level/);
    await expect(load("math", { data: gpqa(1) })).rejects.toThrow(/gpqa\.csv, line 2: no column "problem"/);
    await expect(load("math", { data: folderWith() })).rejects.toThrow(
      /nor another file with the columns problem, solution/,
    );
  });

  test("gpqa is confidential, and its seed moves the options but not the IDs", async () => {
    const [first, second] = await Promise.all(
      [0, 1].map((shuffle_seed) => load("gpqa", { data: gpqa(8), shuffle_seed })),
    );
    expect([first.confidential, first.splits]).toEqual([true, second.splits]);
    expect(first.rows.map(first.view)).not.toEqual(second.rows.map(second.view));
    const letter = /([A-D])\) 1 m\/s/.exec(first.view(first.rows[0]))[1];
    expect((await gradeOf(first, `The answer is ${letter}`)).score).toBe(1);
    expect((await gradeOf(first, `Answer: ${letter === "A" ? "B" : "A"}`)).feedback).not.toContain("m/s");
  });
});
