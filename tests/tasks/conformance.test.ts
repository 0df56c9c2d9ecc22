import { describe, expect, test } from "vitest";
import { membersOf } from "../../data/json-text.js";
import { compareOutput as appsOutput } from "../../tasks/benchmarks/apps/compare.js";
import { parseGold } from "../../tasks/benchmarks/bfcl/calls.js";
import { checkCalls } from "../../tasks/benchmarks/bfcl/checker.js";
import { optionOrder } from "../../tasks/benchmarks/gpqa/shuffle.js";
import * as hotpot from "../../tasks/benchmarks/hotpotqa/score.js";
import { compareOutput as lcbOutput } from "../../tasks/benchmarks/lcb/compare.js";
import * as math from "../../tasks/benchmarks/math/equivalence.js";
import { parseJson, parseLiteral } from "../../tasks/benchmarks/python/parse.js";
import { inSplitOrder, publishedSplits } from "../../tasks/benchmarks/shared/splits.js";
import { fileOf, gradeOf, lcbRow, load, rowOf, samples } from "../support/benchmarks.js";
import { hasShared, readJson, readLines } from "../support/cli.js";

const cases = (task: string) => readLines(samples(task, "conformance.jsonl"));
const NAMES = ["gpqa", "hotpotqa", "math", "lcb", "apps", "bfcl", "toolhop", "apibank"];

/** Right programs that an official scorer fails only because it wraps them in a function with a mock of stdin. */
const EXCEPTIONS = {
  lcb: ["open(0)", "global statement"],
  apps: ["main guard", "exit() after output", "stdin.buffer", "global statement"],
};

test.each(NAMES)("%s's train and validation IDs follow the published hash rule", (name) => {
  const { train, validation, test } = publishedSplits(name);
  expect(inSplitOrder(name, [...validation, ...train].sort())).toEqual([...train, ...validation]);
  expect(new Set([...train, ...validation, ...test]).size).toBe(train.length + validation.length + test.length);
});

describe.skipIf(!hasShared)("the official scorers' verdicts", () => {
  test.each(NAMES)("%s ships the reference's splits", (name) => {
    expect(readJson(samples(name, "splits.json"))).toMatchObject(publishedSplits(name));
  });

  test("gpqa shuffles as Python does", () => {
    const vectors = readLines(samples("gpqa", "shuffle_vectors.jsonl"));
    expect(vectors).toHaveLength(110);
    for (const { seed, order } of vectors) expect(optionOrder(seed), seed).toEqual(order);
  });

  test("hotpotqa", () => {
    expect(cases("hotpotqa")).toHaveLength(315);
    for (const { prediction, gold, ...official } of cases("hotpotqa")) {
      const [normalized_prediction, normalized_gold] = [prediction, gold].map(hotpot.normalize);
      const em = normalized_prediction === normalized_gold;
      expect(official).toMatchObject({
        normalized_prediction,
        normalized_gold,
        em,
        ...hotpot.overlap(prediction, gold),
      });
    }
  });

  test("math", () => {
    expect(cases("math")).toHaveLength(406);
    // A null side is a missing answer, which scores 0 before any comparison. A row with no gold is never loaded.
    for (const { prediction, gold, ...official } of cases("math").filter(
      (one) => one.prediction !== null && one.gold !== null,
    )) {
      const [normalized_prediction, normalized_gold] = [prediction, gold].map((text) => math.normalize(text) ?? null);
      expect(official).toMatchObject({
        normalized_prediction,
        normalized_gold,
        equiv: math.equivalent(prediction, gold),
      });
    }
  });

  test("bfcl", async () => {
    const task = await load("bfcl", { data: samples("bfcl") });
    expect(cases("bfcl")).toHaveLength(450);
    for (const { id, kind, category, prediction_json, valid, row_json } of cases("bfcl")) {
      const gold = row_json && parseGold(membersOf(row_json).get("ground_truth"));
      const passed = gold
        ? !checkCalls(category, JSON.parse(row_json).function, gold, parseJson(prediction_json))
        : (await task.score(rowOf(task, id), { text: prediction_json }, undefined)).score === 1;
      expect(passed, `${id}: ${kind}`).toBe(valid);
    }
  });

  test.concurrent.each([
    ["lcb", 69, lcbOutput],
    ["apps", 62, appsOutput],
  ])("%s", async (name, count, compareOutput) => {
    const toRow = ({ tests }, n) =>
      name === "lcb" ? lcbRow(`${n}`, tests) : { id: n, question: `Problem ${n}`, input_output: JSON.stringify(tests) };
    const task = await load(name, { data: fileOf(cases(name).map(toRow)) });
    expect(task.rows).toHaveLength(count);
    for (const [n, { kind, code, tests, passed }] of cases(name).entries()) {
      // These programs print one constant, so starting a sandbox for each would add nothing.
      const printed = kind === "stdout comparison" && parseLiteral(/^print\((.*),end=""\)\n$/.exec(code)[1]);
      const verdict =
        printed === false
          ? (await task.score(task.rows[n], { text: code }, undefined)).score
          : compareOutput(printed, tests.outputs[0]);
      expect(Boolean(verdict), `${kind}: ${code}`).toBe(EXCEPTIONS[name].includes(kind) ? !passed : passed);
    }
  });

  // API-Bank's classes cannot ship, and no package holds them.
  test.skipIf(!process.env.APIBANK_ROOT)("apibank, with APIBANK_ROOT", { timeout: 900_000 }, async () => {
    const task = await load("apibank", { data: samples("apibank") });
    expect(task.splits.all).toEqual(readJson(samples("apibank", "pool_ids.json")).ids);
    expect(task.warnings).toEqual([expect.stringContaining("63 of 100 test rows share a dialogue")]);
    expect(cases("apibank")).toHaveLength(290);
    for (const { id, kind, prediction, correct } of cases("apibank")) {
      expect.soft((await gradeOf(task, prediction, id)).score, `${kind}: ${prediction}`).toBe(Number(correct));
    }
  });

  test.each(["math", "hotpotqa", "bfcl", "toolhop"])("%s's reference is right, and its mistake wrong", async (name) => {
    const task = await load(name, { data: samples(name) });
    const failures = [];
    for (const row of task.rows) {
      const { right, wrong } = task.reference(row, { relayed: true });
      const scores = [await gradeOf(task, right.reply, row.id, true), await gradeOf(task, wrong.reply, row.id, true)];
      if (scores[0].score !== 1 || scores[1].score !== 0) failures.push([row.id, scores[0].feedback]);
    }
    expect(failures).toEqual([]);
    expect(new Set(task.rows.map((row) => task.view(row))).size).toBe(task.rows.length);
  });

  test.each(["test_sample.jsonl", "train_sample.jsonl"])(
    "apps passes the dataset's own solutions in %s",
    async (file) => {
      const task = await load("apps", { data: samples("apps", file), max_tests_per_row: 3 });
      const solved = task.rows.filter((row) => task.reference(row));
      expect(solved.length).toBeGreaterThan(4);
      for (const row of solved)
        expect.soft((await gradeOf(task, task.reference(row).right.reply, row.id)).feedback, row.id).toBe("Correct.");
    },
  );

  test("math's IDs are the reference's", async () => {
    const { splits, warnings } = await load("math", { data: samples("math", "precalculus_level5.jsonl") });
    expect(splits).toMatchObject(publishedSplits("math"));
    expect(warnings).toEqual([]);
  });
});
