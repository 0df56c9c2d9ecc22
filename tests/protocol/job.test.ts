import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { optimize } from "../../app/optimize.js";
import { promptgrid, readJson, readLines } from "../support/cli.js";
import { scriptedModel } from "../support/model.js";
import { quizFolder, quizReplies } from "../support/quiz.js";

const GRID = `
protocol: { budget: 80, seeds: [0] }
models:
  m: { id: m, retry_seconds: 0, price: { input: 1, cached: 0.1, output: 2 } }
  other: { id: other, retry_seconds: 0 }
datasets: { quiz: quiz.yaml }
studies:
  one: { methods: [gepa], datasets: [quiz], topologies: [single, sequential], models: [m] }
`;
const folder = quizFolder({}, { "grid.yaml": GRID });
const replies = await quizReplies(folder);
const command = (out: string, url: string, more = "", env = {}) =>
  promptgrid(folder, `optimize --method gepa --dataset quiz --task-endpoints ${url} --out ${out} ${more}`.trim(), env);
const job = (out: string, url: string, more = {}) =>
  optimize({
    method: "gepa",
    dataset: "quiz",
    grid: join(folder, "grid.yaml"),
    taskEndpoints: [url],
    out: join(folder, out),
    ...more,
  });
const outcome = (out: string) => {
  const { usage: _usage, ...result } = readJson(folder, out, "result.json");
  return { result, selection: readJson(folder, out, "selection.json") };
};

const early: boolean[] = [];
const clean = await scriptedModel((body) => {
  if (JSON.stringify(body).includes("test item")) early.push(!existsSync(join(folder, "clean/selection.json")));
  return replies(body);
});
const first = await command("clean", clean.url, "--concurrency 1", { OPENAI_API_KEY: "sk-secret" });
const paid = clean.requests.length;

test("a job reports its gain on one line, within its budget", () => {
  expect(first.code, first.stderr).toBe(0);
  const { result } = outcome("clean");
  const { delta_pp } = result.test;
  expect(JSON.parse(first.stdout)).toMatchObject({ status: "completed", delta_pp, fallback_reason: null });
  expect(delta_pp).toBeGreaterThan(0);
  expect(first.stderr).toContain(`+${delta_pp.toFixed(1)} points (95% interval`);
  expect(first.stderr).toMatch(/^Verdict: (better|cannot tell)\. Of 10 test rows/m);
  expect(result.protocol_conformant).toBe(true);
  const searched = readLines(folder, "clean/journal.jsonl").filter(
    (line) => line.type === "rollout" && line.phase === "optimize",
  );
  expect(result.optimization.budget).toEqual({ maximum: 80, charged: searched.length });
  expect(searched.length).toBeLessThanOrEqual(80);
});

test("no test row is sent before the selection is written", () => {
  expect(early).toEqual(Array(20).fill(false));
});

test("job files hold no key, absolute path or host", () => {
  const names = readdirSync(join(folder, "clean"), { recursive: true, encoding: "utf8" });
  const stored = names.map((name) => (name.includes(".") ? readFileSync(join(folder, "clean", name), "utf8") : ""));
  for (const secret of ["sk-secret", folder, "127.0.0.1"]) expect(stored.join()).not.toContain(secret);
});

test("concurrency 64 with replies out of order gives the result of concurrency 1", async () => {
  const model = await scriptedModel((body) => sleep(body.seed % 15, replies(body)));
  await job("wide", model.url, { concurrency: 64 });
  expect(outcome("wide")).toEqual(outcome("clean"));
});

test("Ctrl-C finishes what is running and says how to continue, and a second process is kept out", async () => {
  let second: unknown;
  const model = await scriptedModel(async (body) => {
    if (model.requests.length === 3) {
      second = await job("stopped", clean.url).catch((error) => error);
      running.child.kill("SIGINT");
      await new Promise((heard) => running.child.stderr.on("data", (text) => text.includes("Stopping") && heard(0)));
    }
    return replies(body);
  });
  const running = command("stopped", model.url, "--concurrency 1");
  expect(await running).toMatchObject({ code: 3, stdout: "", stderr: expect.stringContaining("Run the same command") });
  expect(second).toMatchObject({ exitCode: 2, message: expect.stringContaining("Another process is writing") });
  expect(model.requests).toHaveLength(3);
  await job("stopped", model.url);
  expect(model.requests).toHaveLength(paid);
  expect(outcome("stopped")).toEqual(outcome("clean"));
});

test("a cap covers reflection and the final test, and a higher one continues", async () => {
  const model = await scriptedModel(replies);
  const { usage } = readJson(folder, "clean/result.json");
  const reflectionAtMost = (48_000 * 2) / 1e6;
  await expect(job("capped", model.url, { maxCost: reflectionAtMost })).rejects.toThrow("Raise --max-cost");
  expect(model.requests.every((body) => body.messages[0].role === "system")).toBe(true);
  await job("capped", model.url, { maxCost: 1, phase: "optimize" });
  await job("capped", model.url, { phase: "validate" });
  await expect(job("capped", model.url, { maxTokens: usage.total.input })).rejects.toThrow("Raise --max-tokens");
  await job("capped", model.url, { maxCost: 1 });
  expect(model.requests).toHaveLength(paid);
  expect(outcome("capped")).toEqual(outcome("clean"));
  await expect(job("x", model.url, { maxCost: 1, reflectionModel: "other" })).rejects.toThrow("the price of other");
  expect(model.requests).toHaveLength(paid);
});

test("a shared evaluation that one job left half done is continued by the next, and not bought again", async () => {
  const whole = await scriptedModel(replies);
  const team = { method: "identity", topology: "sequential", concurrency: 3 };
  await job("team-whole", whole.url, team);

  const shared = { ...team, evaluationCache: join(folder, "shared-cache") };
  let answered = 0;
  const failing = await scriptedModel((body, response) => {
    if (answered === 7) return void response.writeHead(401).end("{}");
    answered++;
    return replies(body);
  });
  await expect(job("team-cut", failing.url, shared)).rejects.toMatchObject({ exitCode: 3 });
  const rest = await scriptedModel(replies);
  for (const out of ["team-next", "team-cut"]) {
    await job(out, rest.url, shared);
    expect(outcome(out)).toEqual(outcome("team-whole"));
  }
  expect(answered + rest.requests.length).toBe(whole.requests.length);
});

test("an outage pauses the job and is never a score; an excluded row is left out of both sides", async () => {
  const model = await scriptedModel((body, response) =>
    JSON.stringify(body).includes("test item 3?") ? void response.writeHead(500).end("{}") : replies(body),
  );
  await expect(job("excluded", model.url)).rejects.toMatchObject({ exitCode: 3 });
  await job("excluded", model.url, { exclude: ["test-3"] });
  const { result, selection } = outcome("excluded");
  expect(result.excluded_ids).toEqual(["test-3"]);
  expect(result.test.deployed_scores).toEqual(outcome("clean").result.test.deployed_scores.toSpliced(3, 1));
  expect(selection).toEqual(outcome("clean").selection);
});

test("phases run one at a time, in order, and a dry run counts what is left and sends nothing", async () => {
  const model = await scriptedModel(replies);
  const plan = async () => (await job("phased", model.url, { dryRun: true })).plan;
  expect(await plan()).toMatchObject({
    rollouts: { optimize: 80, validate: 16, test: 20 },
    finished_rollouts: 0,
    likely_gain_pp: 79,
    proposals: 5,
    test_rows: 10,
    smallest_gain_pp: 60,
    estimate: null,
    simulated: false,
  });
  expect([model.requests.length, existsSync(join(folder, "phased"))]).toEqual([0, false]);

  await expect(job("phased", model.url, { phase: "test" })).rejects.toThrow("needs the optimize phase first");
  expect((await job("phased", model.url, { phase: "optimize" })).status).toBe("optimized");
  expect((await job("phased", model.url, { phase: "validate" })).status).toBe("validated");
  const { rollouts, estimate } = await plan();
  const { status, result } = await job("phased", model.url, { phase: "test" });
  expect([status, rollouts]).toEqual(["completed", { optimize: 0, validate: 0, test: 20 }]);
  const cost = result.test.baseline_usage.cost + result.test.deployed_usage.cost;
  expect(estimate.cost / cost).toBeGreaterThan(0.7);
  expect(estimate.cost / cost).toBeLessThan(1.3);
  expect(outcome("phased")).toEqual(outcome("clean"));
});

test("a method that swallows an outage does not end its search on it", async () => {
  const search = async (lab) => {
    await lab.run(lab.seed, lab.train).catch(() => {});
    return { incumbent: lab.seed, stopReason: "done" };
  };
  const down = await scriptedModel((_body, response) => void response.writeHead(401).end("{}"));
  const careless = (options) => job("careless", down.url, { ...options, allowAnyCell: true });
  await expect(careless({ method: { name: "careless", search } })).rejects.toMatchObject({ exitCode: 3 });
  expect(existsSync(join(folder, "careless/optimization.json"))).toBe(false);
});

test("another identity in the same folder is refused", async () => {
  await expect(job("clean", clean.url, { budget: 90 })).rejects.toThrow("settings.budget: was 80, is now 90");
  await expect(job("clean", clean.url, { maxRolloutCost: 1 })).rejects.toThrow("settings.rollout_cost: was not set");
});
