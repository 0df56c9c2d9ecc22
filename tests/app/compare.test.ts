import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { range } from "../../core/lists.js";
import { show } from "../../index.js";
import { promptgrid, readJson } from "../support/cli.js";
import { commitAll } from "../support/git.js";
import { type Body, scriptedModel } from "../support/model.js";
import { quizFolder } from "../support/quiz.js";

/** The model gets 3 rows in 10 right, or 6 in 10 if its prompt says "carefully". The small one is a tenth of the price. */
async function quiz(files = {}) {
  const { url, requests } = await scriptedModel(({ messages: [system, { content }] }: Body) => {
    const number = Number(/\d+/.exec(content)?.[0]);
    return `Answer: c${number % 10 < (system.content.includes("carefully") ? 6 : 3) ? number : "?"}`;
  });
  const model = (id: string, price: number) =>
    `${id}: { id: ${id}, endpoints: ["${url}"], price: { input: ${price}, output: ${price} }, sampling: { evaluation: { max_tokens: 20 } } }`;
  const grid = `models: { ${model("big", 10)}, ${model("small", 1)} }`;
  const folder = quizFolder(
    { train: 4, validation: 4, test: 160 },
    { "grid.yaml": grid, "old.txt": "Work.", "new.txt": "Work carefully.", ...files },
  );
  const pg = (args: string) => promptgrid(folder, `${args} --dataset quiz.yaml`);
  const json = async (args: string) => {
    const { stdout, stderr } = await pg(`compare ${args} --json`);
    expect(stdout, stderr).not.toBe("");
    return JSON.parse(stdout);
  };
  return { folder, requests, pg, json };
}

test("it stops once the answer is clear, and neither caps nor concurrency change it", async () => {
  const { requests, pg, json } = await quiz();
  const { out_dir, ...whole } = await json("old.txt new.txt --concurrency 16");
  expect(whole).toMatchObject({
    schema: "promptgrid/comparison@1",
    verdict: "better",
    stop_reason: "settled",
    cost_unit: "dollars",
  });
  expect([requests.splice(0).length, whole.rows < 100]).toEqual([2 * whole.rows, true]);

  const again = "old.txt new.txt --concurrency 1 --out-dir again";
  expect((await pg(`compare ${again} --max-cost 0.015`)).code).toBe(3);

  const { out_dir: _dir, paid, ...resumed } = await json(again);
  expect(whole).toMatchObject(resumed);
  expect(requests).toHaveLength(2 * whole.rows);
});

test("a cheaper model that does as well is no worse, in one sentence", async () => {
  const { folder, requests, pg } = await quiz();
  const { code, stdout } = await pg(
    "compare seed seed --model big --model-b small --fail-on not-better --markdown summary.md",
  );
  expect([code, stdout.split("\n")[0]]).toEqual([
    1,
    "Verdict: no worse. B is 90% cheaper, and at most 3.0 points worse.",
  ]);
  expect(readFileSync(join(folder, "summary.md"), "utf8")).toContain("**Verdict: no worse.** B is 90% cheaper");
  const seedsOf = (id: string) => requests.flatMap(({ model, seed }) => (model === id ? seed : [])).sort();
  expect(seedsOf("small")).toEqual(seedsOf("big"));

  const plan = JSON.parse((await pg("compare seed seed --model big --model-b small --dry-run")).stdout);
  expect(plan).toMatchObject({
    rollouts: { test: 0 },
    expected: {},
  });
});

test("git:REF is the prompt as it was, and an unchanged one costs nothing", async () => {
  const { folder, requests, pg, json } = await quiz();

  const task = join(folder, "quiz.yaml");
  writeFileSync(task, readFileSync(task, "utf8").replace(/prompt: .*/, "prompt_file: new.txt"));
  commitAll(folder);
  expect([(await json("git:main .")).stop_reason, requests.length]).toEqual(["same", 0]);
  writeFileSync(join(folder, "new.txt"), "Work.");
  expect(await pg("compare git:main . --fail-on worse")).toMatchObject({
    code: 1,
    stdout: expect.stringMatching(/^Verdict: worse/),
  });
  expect(await pg("compare git:nowhere .")).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('no commit "nowhere"'),
  });
});

describe("a job", () => {
  const method = `export default { name: "mine", search: async (lab) => ({ stopReason: "done",
    incumbent: lab.propose([lab.seed], { components: { "role/solver": "Work carefully." } }) }) };`;
  const JOB = "optimize --method mine.mjs --allow-any-cell --budget 1 --splits 10,10,20 --out job";

  test("is confirmed on rows that its search did not see, without paying for its test again", async () => {
    const { folder, requests, pg, json } = await quiz({ "mine.mjs": method });
    const { stdout, stderr } = await pg(`${JOB} --confirm`);
    expect(JSON.parse(stdout || "{}").confirmation, stderr).toMatchObject({ verdict: "better" });
    const [{ splits }, found] = [readJson(folder, "job/job.json"), readJson(folder, "job/comparison/comparison.json")];
    expect(found.example_ids.filter((id) => [...splits.train, ...splits.validation].includes(id))).toEqual([]);
    const untested = found.example_ids.filter((id) => !splits.test.includes(id));
    expect([untested.length < found.rows, requests.length]).toEqual([true, 2 * (10 + 20 + untested.length)]);

    requests.length = 0;
    expect([(await json("job --splits 10,10,20")).ci95_pp, requests.length]).toEqual([found.ci95_pp, 0]);
    expect((await show({ job: join(folder, "job") })).story).toMatchObject({
      figures: { rows: 20 },
      confirmation: { rows: found.rows },
    });
    expect((await promptgrid(folder, "aggregate job")).stdout).toContain("seed 0: better, +");

    await promptgrid(folder, "export job --out tuned");
    expect((await json("seed tuned --max-rows 10")).available_rows).toBe(168 - 20);
    expect((await pg("compare seed job --splits 10,10,20 --split validation")).stderr).toContain(
      "A search has seen every row",
    );
  });

  test("of a study is confirmed under the study's cap", async () => {
    const { folder, requests } = await quiz({ "mine.mjs": method });
    const study =
      "\nprotocol: { seeds: [0], budget: 1 }\nmethods: { mine: mine.mjs }\ndatasets: { quiz: { base: quiz.yaml, splits: { train: 10, validation: 10, test: 10 } } }\nstudies: { s: { methods: [mine], datasets: [quiz], topologies: [single], models: [big] } }";
    writeFileSync(join(folder, "grid.yaml"), study, { flag: "a" });
    const first = await promptgrid(folder, "grid");
    expect(first.code, first.stderr).toBe(0);
    const spent = readJson(folder, "runs/mine/quiz/single/big/0/result.json").usage.total.cost;
    expect([(await promptgrid(folder, `grid --confirm --max-cost ${spent.toFixed(6)}`)).code, requests.length]).toEqual(
      [3, 40],
    );
    expect((await promptgrid(folder, "grid --confirm")).stderr).toContain(
      "confirmation: better. The deployed candidate is",
    );
  });
});

test("rows that join the data later come after those that have run", async () => {
  const { folder, json } = await quiz();
  const before = await json("old.txt new.txt --max-rows 10");
  const more = range(200).map((n) =>
    JSON.stringify({ id: `new-${n}`, split: "test", question: `New ${n}?`, answer: `c${n}` }),
  );
  writeFileSync(join(folder, "quiz.jsonl"), more.join("\n"), { flag: "a" });
  const after = await json("old.txt new.txt --max-rows 20");
  expect([after.available_rows, after.example_ids.slice(0, 10)]).toEqual([368, before.example_ids]);
});
