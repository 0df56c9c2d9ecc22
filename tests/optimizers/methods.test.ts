import { readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setImmediate } from "node:timers/promises";
import { describe, expect, test } from "vitest";
import { changedComponents, isToolText } from "../../core/candidate.js";
import type { Reply } from "../../core/lab.js";
import { methods } from "../../optimizers/registry.js";
import { HABITS } from "../../sim/habits.js";
import { ROOT, readJson, spawned } from "../support/cli.js";
import { scriptedModel } from "../support/model.js";
import { quizFolder, quizReplies } from "../support/quiz.js";
import type { Trial } from "../support/search.js";
import { type Searched, search } from "../support/search.js";

/** Smaller pools and shorter training, where the defaults would only repeat the same steps. */
const QUICK: Record<string, object> = {
  mapro: { candidates: 3, scoring_rows: 1 },
  maspo: { minibatch: 4, steps_per_turn: 1 },
  maspob: { variants: 4, max_epochs: 10, refit_epochs: 2 },
  tavo: { train_batch: 2 },
  hivemind: { coalition_batch: 2, gate_batch: 3 },
};
/** `race` is another name for `pool`, and `prune` needs an audit. */
const SEARCHING = Object.keys(methods).filter((name) => !["identity", "race", "prune"].includes(name));

const outcome = ({ incumbent, stop, charged, rollouts, proposals, verdicts }: Searched) => ({
  incumbent,
  stop,
  charged,
  rollouts: rollouts.map(({ key, score }) => `${key} ${score}`).sort(),
  lineage: [...proposals, ...verdicts].map((entry) => JSON.stringify(entry)).sort(),
});

const BROKEN: Reply[] = [
  { text: "", finish: "stop" },
  { text: "```\n<prompt><instruction><lessons>\n- A reply that was cut HALFWAY", finish: "length" },
  { text: '```\nHALFWAY\n```<prompt>HALFWAY</prompt>{"add": ["HALFWAY"]', finish: "content_filter" },
  { text: "", finish: "overflow" },
  { text: "- Use {{ unknown }} and {% if, at a length that a variant must have.", finish: "stop" },
  { text: '{"add": 7, "remove": [null, {}], "top": {"a": 1}} </lessons> </prompt> NaN -1e999 \ud83d', finish: "stop" },
];

describe.each(SEARCHING)("%s", (method) => {
  const setup: Trial = { method, settings: QUICK[method], topology: "sequential_r2", budget: 47, tools: true };
  let first: Promise<Searched> | undefined;
  const clean = () => (first ??= search({ ...setup, concurrency: 1 }));

  test("stays within its budget, sees no test row, and records what it tried", async () => {
    const { charged, rollouts, heard, proposals, verdicts, runs, seed, incumbent } = await clean();
    expect(rollouts.length).toBe(charged);
    expect(charged).toBeLessThanOrEqual(47);
    expect(heard.filter(({ text }) => /test item|secret-test/.test(text))).toEqual([]);
    const tried = [...runs.map(({ candidate }) => candidate.id), incumbent.id].filter((id) => id !== seed.id);
    expect(tried.length).toBeGreaterThan(0);
    expect(proposals.map(({ candidate }) => candidate)).toEqual(expect.arrayContaining(tried));
    expect(verdicts.map(({ candidate }) => candidate)).toEqual(expect.arrayContaining(tried));
  });

  test("edits tool texts unless it says that it does not", async () => {
    const { proposals, notes, job } = await clean();
    if (job.chosen.method.rolesOnly) {
      expect(proposals.flatMap(({ changed }) => changed).filter(isToolText)).toEqual([]);
      expect(notes.join()).toContain("role prompts only");
      await expect(search({ ...setup, settings: { components: "tools" } })).rejects.toThrow("role prompts only");
    } else {
      const tools = await search({ ...setup, topology: "single", budget: 24, settings: { components: "tools" } });
      const changed = tools.runs.flatMap(({ candidate }) => changedComponents(tools.seed, candidate));
      expect(new Set(changed.map(isToolText))).toEqual(new Set([true]));
    }
  });

  test("gives the same result at concurrency 64, with replies out of order", async () => {
    const script: Trial["script"] = async ({ request }) => {
      for (let turn = 0; turn < request.seed % 7; turn++) await setImmediate();
      return undefined;
    };
    expect(outcome(await search({ ...setup, concurrency: 64, script }))).toEqual(outcome(await clean()));
  });

  test("resumes exactly from a journal cut at any byte, and pays for nothing twice", async () => {
    const whole = await clean();
    const path = join(whole.out, "journal.jsonl");
    const journal = readFileSync(path);
    for (const share of [0.37, 0.81, 1]) {
      const kept = journal.subarray(0, Math.floor(journal.length * share)).toString();
      writeFileSync(path, kept);
      rmSync(join(whole.out, "optimization.json"));
      const resumed = await search({ ...setup, out: whole.out });
      expect(outcome(resumed)).toEqual(outcome(whole));
      // Every episode is on disk, so only the replies that the cut lost are bought again.
      const replies = (text: string) => text.match(/^\{"type":"reply".*"finish":"\w+"\}$/gm)?.length ?? 0;
      expect(resumed.heard.length).toBe(replies(journal.toString()) - replies(kept));
    }
  });

  test("survives malformed and cut-off replies, and runs no text from one that was cut off", async () => {
    let count = 0;
    const script: Trial["script"] = ({ agent }) => (agent ? undefined : BROKEN[count++ % BROKEN.length]);
    const { runs, charged } = await search({ ...setup, budget: 32, concurrency: 1, script });
    expect(count).toBeGreaterThan(1);
    expect(charged).toBeLessThanOrEqual(32);
    expect(JSON.stringify(runs.map(({ candidate }) => candidate.components))).not.toMatch(/HALFWAY/);
  });

  test("refuses a budget below its minimum before it starts, and keeps within that minimum", async () => {
    const { job } = await clean();
    const minimum = job.chosen.method.plan?.(job.problem, job.chosen.settings).minimum ?? 0;
    await expect(search({ ...setup, budget: minimum - 1 })).rejects.toThrow(`--budget ${minimum} or more`);
    const smallest = await search({ ...setup, budget: minimum });
    expect(smallest.charged).toBeLessThanOrEqual(minimum);
    expect(smallest.proposals.length).toBeGreaterThan(0);
  });

  test("runs with a manager, leaves fixed roles alone, and shows no excluded row to reflection as a failure", async () => {
    const { seed } = await search({ method: "identity", topology: "centralized_r2", budget: 0 });
    const worker = `role/${seed.team.roles[1]?.name}`;
    const { runs, asks, rollouts } = await search({
      ...setup,
      topology: "centralized_r2",
      budget: 24,
      exclude: ["train-0", "train-5", "validation-1"],
      settings: { ...QUICK[method], components: [worker] },
    });
    expect(asks.filter(({ text }) => text.includes("excluded"))).toEqual([]);
    expect(rollouts.map(({ row }) => row)).not.toContain("train-0");
    for (const { candidate } of runs) {
      const others = Object.keys(seed.components).filter((name) => name !== worker);
      for (const name of others) expect(candidate.components[name]).toBe(seed.components[name]);
    }
  });
});

test("identity spends nothing", async () => {
  const { heard, incumbent, seed, stop } = await search({ method: "identity", budget: 10 });
  expect({ heard, incumbent, stop }).toEqual({ heard: [], incumbent: seed, stop: "identity_no_search" });
});

test("rewrite shows reflection no row, and keeps the paraphrase that does best on paired validation runs", async () => {
  let count = 0;
  const { asks, runs, incumbent, charged } = await search({
    method: "rewrite",
    budget: 29,
    concurrency: 1,
    script: ({ agent, text }) =>
      agent ? (text.includes("Wording 2") ? "secret-validation-0" : "no") : `Wording ${++count}`,
  });
  expect(asks.filter(({ text }) => /item \d|wrong/.test(text))).toEqual([]);
  expect(new Set(runs.map(({ rows, options }) => JSON.stringify([rows, options]))).size).toBe(1);
  expect([incumbent.components["role/solver"], charged]).toEqual(["Wording 2", 24]);
});

test("no method or prompt names a habit that the simulated model rewards", () => {
  const folder = join(ROOT, "optimizers");
  const files = readdirSync(folder, { recursive: true, encoding: "utf8" }).filter((name) => /\.(ts|md)$/.test(name));
  const naming = files.filter((name) =>
    HABITS.some(({ cue }) => readFileSync(join(folder, name), "utf8").toLowerCase().includes(cue)),
  );
  expect(naming).toEqual([]);
});

test("a search killed among concurrent calls ends as an unbroken one", async () => {
  const grid = "methods: { small: { base: mapro, candidates: 2, scoring_rows: 2 } }\nmodels: { m: { id: m } }\n";
  const folder = quizFolder({ train: 4, validation: 2, test: 2 }, { "grid.yaml": grid });
  const replies = await quizReplies(folder);
  let killAt = 0;
  let running: ReturnType<typeof spawned>;
  const model = await scriptedModel((body) => {
    if (model.requests.length === killAt) running.child.kill("SIGKILL");
    return replies(body);
  });
  const flags = "--method small --dataset quiz.yaml --topology sequential_r2 --budget 8 --phase optimize";
  const job = (out: string) =>
    spawned(folder, `optimize ${flags} --allow-any-cell --task-endpoints ${model.url} --out ${out}`);
  expect((await job("clean")).code).toBe(0);
  killAt = model.requests.length + 22;
  running = job("killed");
  expect((await running).code).toBeNull();
  expect((await job("killed")).code).toBe(0);
  expect(readJson(folder, "killed/optimization.json")).toEqual(readJson(folder, "clean/optimization.json"));
});
