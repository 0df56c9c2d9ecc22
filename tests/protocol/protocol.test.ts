import { appendFileSync, existsSync, readdirSync, readFileSync, rmSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { builtInTopology } from "../../agents/registry.js";
import { Outage, Paused } from "../../core/errors.js";
import { EvaluationCache } from "../../protocol/evaluation-cache.js";
import { isLocked, withFolderLock } from "../../protocol/folder-lock.js";
import { evaluatePairs } from "../../protocol/pairs.js";
import { setupIdentity } from "../../protocol/setup.js";
import { Slots } from "../../protocol/slots.js";
import { SpendingCaps } from "../../protocol/spending-caps.js";
import { LineFile } from "../../system/line-file.js";
import { tryLock } from "../../system/lock.js";
import { WorkFolder } from "../../system/work-folder.js";
import { folderWith, readLines } from "../support/cli.js";
import { dawdle, inRunner, memoryRig, ROWS } from "../support/memory-setup.js";

const evaluate = async (setup, dir: string, execution = {}, rows = ROWS) => {
  const [rollouts] = await inRunner(setup, dir, execution, (runner) =>
    evaluatePairs([{ runner, candidate: setup.topology.seed }], { phase: "test", rows, seed: 0 }),
  );
  return rollouts.map((rollout) => ({ ...rollout, seconds: 0 }));
};
const under = (caps) => ({ caps: new SpendingCaps(caps) });
const team = (setup, name: string) => Object.assign(setup, { topology: builtInTopology(name, setup.task) });
const judged = {
  judged: true,
  score: async (_row, _answer, { judge, seed }) => grade(await judge({ messages: [], seed })),
};
const grade = ({ message }) => ({ score: Number(message.content) % 2, feedback: "" });

describe("caps", () => {
  test("no cap is passed and no result changes, for teams and judges too, and a pause wastes nothing", async () => {
    const make = () => team(memoryRig({ task: judged, behave: ({ seed }) => dawdle(seed) }), "decentralized_r2");
    const free = make();
    const expected = await evaluate(free, folderWith());
    const rising = fc.array(fc.nat(6000), { minLength: 1, maxLength: 3 }).map((caps) => caps.sort((a, b) => a - b));
    const property = fc.asyncProperty(
      rising,
      fc.boolean(),
      fc.integer({ min: 1, max: 8 }),
      async (caps, inDollars, concurrency) => {
        const [setup, dir] = [make(), folderWith()];
        for (const cap of caps) {
          const limit = under(inDollars ? { maxCost: cap / 1e6 } : { maxTokens: cap });
          const outcome = await evaluate(setup, dir, { ...limit, concurrency }).catch((error) => error);
          if (outcome instanceof Error) expect(outcome).toBeInstanceOf(Paused);
          expect(setup.billed.tokens).toBeLessThanOrEqual(cap);
        }
        expect(await evaluate(setup, dir)).toEqual(expected);
        expect(setup.billed.requests).toBe(free.billed.requests);
        expect(readdirSync(join(dir, "replies"))).toEqual([]);
      },
    );
    await fc.assert(property, { seed: 1, numRuns: 6 });
  });

  test("requests wait their turn when the cap has room for few worst cases", async () => {
    let [now, most] = [0, 0];
    const setup = memoryRig({
      async behave() {
        most = Math.max(most, ++now);
        await sleep(5);
        now--;
      },
    });
    expect(await evaluate(setup, folderWith(), under({ maxTokens: 2000 }))).toHaveLength(6);
    expect(most).toBe(1);
  });

  test.each([
    [
      "reports no usage",
      async () => ({ usage: { requests: 1, input: null, cached: null, output: null, cost: null } }),
      3,
    ],
    ["was lost and sent again", (_request, onLost) => onLost(), 2],
  ])("a request that %s counts at its worst case, in later runs too", async (_name, behave, fit) => {
    const [setup, dir] = [memoryRig({ behave }), folderWith()];
    for (const _run of [1, 2]) {
      await expect(evaluate(setup, dir, { ...under({ maxCost: 0.0055 }), concurrency: 1 })).rejects.toThrow(
        "--max-cost",
      );
      expect(setup.billed.requests).toBe(fit);
    }
  });

  test("a request in flight when the process died still counts", async () => {
    const [setup, dir] = [memoryRig(), folderWith()];
    await inRunner(setup, dir, {}, ({ ledger }) =>
      ledger.hold({ model: "m", tokens: 5000, input: 0, cost: 1, limited: true, dearestToken: 0 }, "agent"),
    );
    await expect(evaluate(setup, dir, under({ maxTokens: 6000 }))).rejects.toThrow("5000 tokens counted so far");
    expect(setup.billed.requests).toBe(0);
  });

  test("an unknown price or reply length is refused, and tokens used before there was a price are not free", async () => {
    const usage = { requests: 1, input: 1e6, cached: 0, output: 0, cost: null };
    const [unpriced, dir] = [memoryRig({ model: { price: undefined }, behave: async () => ({ usage }) }), folderWith()];
    await expect(evaluate(unpriced, dir, under({ maxCost: 9 }))).rejects.toThrow("needs the price of m");
    await evaluate(unpriced, dir, {}, ROWS.slice(0, 2));
    await expect(evaluate(memoryRig(), dir, under({ maxCost: 2 }))).rejects.toThrow("$2.00 counted so far");
    const endless = memoryRig({ model: { sampling: { evaluation: { max_tokens: null } } } });
    await expect(evaluate(endless, folderWith(), under({ maxTokens: 1e9 }))).rejects.toThrow(
      "max_tokens or a context_window",
    );
  });

  test("a team or scorer that swallows the cap's error gets no score from it", async () => {
    const stubborn = memoryRig();
    stubborn.topology.run = async ({ chat, seed }) => {
      await chat({ messages: [], seed }).catch(() => {});
      return { answer: { text: "" }, outcome: "answered", transcript: [] };
    };
    const lenient = memoryRig({
      task: {
        score: (_row, _answer, { judge }) =>
          judge({ messages: [], seed: 0, sampling: { max_tokens: 9999 } }).then(grade, () => ({
            score: 0,
            feedback: "",
          })),
      },
    });
    for (const [setup, maxTokens] of [
      [stubborn, 0],
      [lenient, 5000],
    ]) {
      const dir = folderWith();
      await expect(evaluate(setup, dir, under({ maxTokens }))).rejects.toThrow(Paused);
      expect(readLines(dir, "journal.jsonl").filter(({ type }) => type === "rollout")).toEqual([]);
    }
  });

  test("a rollout's own limit is an outcome and part of the identity, and replicas share it whatever their speed", async () => {
    const run = (slow: string) => {
      const behave = async ({ speaker }) => void (speaker.endsWith(slow) && (await sleep(10)));
      const setup = Object.assign(team(memoryRig({ behave }), "decentralized_r2"), { maxRolloutCost: 0.00015 });
      expect(setupIdentity(setup).rollout_cost).toMatchObject({ limit: 0.00015 });
      return evaluate(setup, folderWith(), {}, [ROWS[0]]);
    };
    const [rollout] = await run("_1");
    expect(rollout).toMatchObject({ outcome: "cost_limit", usage: { requests: 2 } });
    expect(await run("_2")).toEqual([rollout]);
  });
});

describe("paid work", () => {
  test("a grader's fault never buys the episode twice", async () => {
    const dir = folderWith();
    const broken = memoryRig({ task: { score: () => Promise.reject(new Outage("No grader.")) } });
    await expect(evaluate(broken, dir, {}, [ROWS[0]])).rejects.toThrow(`--exclude ${ROWS[0]}`);
    const mended = memoryRig();
    await evaluate(mended, dir, {}, [ROWS[0]]);
    expect([broken.billed.requests, mended.billed.requests]).toEqual([1, 0]);
  });

  test.each([Number.NaN, 2, undefined])("a score of %s is refused, and leaves the job usable", async (score) => {
    const dir = folderWith();
    const setup = memoryRig({ task: { score: async () => ({ score, feedback: "" }) } });
    await expect(evaluate(setup, dir)).rejects.toThrow(/parity's grade of row row-00\d: score/);
    expect(await evaluate(memoryRig(), dir)).toHaveLength(6);
  });

  test("jobs that race pay for a shared rollout once, and each keeps its transcript", async () => {
    const setup = memoryRig({ behave: () => sleep(20) });
    const [cache, ...dirs] = [1, 2, 3, 4].map(() => folderWith());
    const results = await Promise.all(
      dirs.map((dir) => evaluate(setup, dir, { evaluationCache: new EvaluationCache(cache) })),
    );
    expect(setup.billed.requests).toBe(6);
    expect(results[1]).toEqual(results[0]);
    const other = memoryRig({ task: { identity: { scorer: 2 } } });
    await evaluate(other, folderWith(), { evaluationCache: new EvaluationCache(cache) });
    expect(other.billed.requests).toBe(6);
    rmSync(cache, { recursive: true });
    for (const dir of dirs) {
      for (const { key, answer } of results[0])
        expect(new WorkFolder(dir).readAttempt(key).transcript.at(-1).content).toBe(answer);
    }
  });

  test("when the job that claimed a shared rollout fails, another runs it", async () => {
    const shared = { evaluationCache: new EvaluationCache(folderWith()) };
    const failing = memoryRig({ behave: () => sleep(20).then(() => Promise.reject(new Paused("down"))) });
    const outcomes = await Promise.allSettled(
      [failing, memoryRig()].map((setup) => evaluate(setup, folderWith(), shared)),
    );
    expect(outcomes.map(({ status }) => status)).toEqual(["rejected", "fulfilled"]);
  });

  test("jobs share a limit on sandboxes, in which each replica counts", async () => {
    let [now, most] = [0, 0];
    const open = async () => {
      most = Math.max(most, ++now);
      return { message: "", tools: [], answer: async () => ({ text: "" }), close: async () => void now-- };
    };
    const setup = team(memoryRig({ task: { sandboxed: true, open }, behave: () => sleep(5) }), "independent_r2");
    const sandboxes = new Slots(5);
    await Promise.all([1, 2].map(() => evaluate(setup, folderWith(), { sandboxes })));
    expect(most).toBe(4);
    expect(await evaluate(setup, folderWith(), { sandboxes: new Slots(1) })).toHaveLength(6);
  });

  test("urgent work takes the next free slot", async () => {
    const [slots, order] = [new Slots(1), []];
    await Promise.all([0, 1, 2, 3].map((n) => slots.use(async () => order.push(n), { urgent: n === 2 })));
    expect(order).toEqual([0, 2, 1, 3]);
  });

  test("a file cut at any byte gives back its whole lines, and takes more", () => {
    const path = join(folderWith(), "lines.jsonl");
    const text = fc
      .tuple(fc.string({ unit: "binary" }), fc.constantFrom(1, 1, 4000))
      .map(([part, times]) => part.repeat(times));
    const property = fc.property(
      fc.array(text, { maxLength: 5 }),
      fc.double({ min: 0, max: 1, noNaN: true }),
      (values, share) => {
        const whole = Buffer.from(values.map((value) => `${JSON.stringify(value)}\n`).join(""));
        const cut = whole.subarray(0, Math.round(whole.length * share));
        writeFileSync(path, cut);
        const spans = [];
        const file = new LineFile(path, (_value, span) => spans.push(span));
        spans.push(file.append("more"));
        const expected = [...values.slice(0, cut.filter((byte) => byte === 10).length), "more"];
        expect(spans.map((span) => file.read(span))).toEqual(expected);
        expect(readLines(path)).toEqual(expected);
        file.close();
      },
    );
    fc.assert(property, { seed: 2, numRuns: 60 });
  });

  test("a journal of a later version is refused", async () => {
    const dir = folderWith();
    await evaluate(memoryRig(), dir, {}, []);
    appendFileSync(join(dir, "journal.jsonl"), '{"type":"journal","schema":"promptgrid/journal@2"}\n');
    await expect(evaluate(memoryRig(), dir)).rejects.toThrow("journal.jsonl, line 2");
  });
});

describe("the lock", () => {
  test("another machine's claim holds until it is a minute old", async () => {
    const dir = folderWith({ ".lock.elsewhere.1.x": "" });
    await expect(withFolderLock(dir, async () => {})).rejects.toThrow("Another process is writing");
    expect(isLocked(dir)).toBe(true);
    utimesSync(join(dir, ".lock.elsewhere.1.x"), 0, Date.now() / 1000 - 61);
    await withFolderLock(dir, async () => expect(tryLock(dir, "lock")).toBeUndefined());
    expect(readdirSync(dir)).toEqual([]);
  });

  test("a process that has lost its lock writes no more", async () => {
    const dir = folderWith();
    let before = "";
    const setup = memoryRig({
      async behave() {
        for (const file of readdirSync(dir)) if (file.startsWith(".lock.")) rmSync(join(dir, file));
        before = readFileSync(join(dir, "journal.jsonl"), "utf8");
      },
    });
    await expect(evaluate(setup, dir, { concurrency: 1 })).rejects.toThrow("lost its lock");
    expect(readFileSync(join(dir, "journal.jsonl"), "utf8")).toBe(before);
    expect(existsSync(join(dir, "attempts"))).toBe(false);
  });
});
