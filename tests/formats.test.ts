// The fixtures were written by release 0.1.0. Never regenerate them: every later release must open them as they are.
import { cpSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import * as library from "../index.js";
import { loadTaskFile } from "../tasks/custom/index.js";
import { folderWith, promptgrid, ROOT, readJson, readLines } from "./support/cli.js";
import { gradeReply } from "./support/own-task.js";

function release() {
  const folder = folderWith();
  cpSync(join(ROOT, "tests/fixtures/jobs/0.1.0"), folder, { recursive: true });
  return folder;
}
const COMMAND = "optimize --method gepa --dataset capitals --topology single --model sim --seed 1 --out";

test("a finished job opens in every reader, and is not run again", async () => {
  const folder = release();
  const job = join(folder, "finished");
  const { test: stored } = readJson(job, "result.json");
  const journal = readFileSync(join(job, "journal.jsonl"), "utf8");

  const again = await promptgrid(folder, `${COMMAND} finished`);
  expect(JSON.parse(again.stdout)).toMatchObject({ status: "completed", delta_pp: stored.delta_pp });
  expect(readFileSync(join(job, "journal.jsonl"), "utf8")).toBe(journal);

  const { cells } = await library.aggregate({ roots: [job] });
  expect(cells[0]?.mean_delta_pp).toBeCloseTo(stored.delta_pp);
  const counted = await promptgrid(folder, [
    "query",
    "select count(*) as n from rollouts",
    "finished",
    "--format",
    "json",
  ]);
  expect(JSON.parse(counted.stdout)).toEqual([{ n: journal.match(/"type":"rollout"/g)?.length }]);
  await library.exportJob({ job, out: join(folder, "texts") });
  const deployed = readJson(job, "selection.json").deployed.components["role/solver"];
  expect(readFileSync(join(folder, "texts/role/solver.txt"), "utf8")).toBe(`${deployed}\n`);
  expect((await promptgrid(folder, `show finished --row ${stored.example_ids[0]}`)).stdout).toContain("Answer:");
});

test("an interrupted job continues, and pays for nothing twice", async () => {
  const folder = release();
  const { code, stderr } = await promptgrid(folder, `${COMMAND} interrupted`);
  expect(code, stderr).toBe(0);
  const [continued, unbroken] = ["interrupted", "finished"].map((job) => readJson(folder, job, "result.json"));
  expect(continued.optimization).toMatchObject(unbroken.optimization);
  expect(continued.test.deployed_scores).toEqual(unbroken.test.deployed_scores);
  expect(readLines(folder, "interrupted/journal.jsonl").filter(({ type }) => type === "spend")).toHaveLength(
    unbroken.usage.total.requests,
  );
});

test("a job keeps the metrics that it began with, and a new one shares no score with it", async () => {
  const folder = release();
  const [old, fresh] = [await promptgrid(folder, `${COMMAND} interrupted`), await promptgrid(folder, `${COMMAND} new`)];
  expect([old.stderr, fresh.stderr].map((text) => text.includes("version 1 of the metrics"))).toEqual([true, false]);
  const [before, now] = ["interrupted", "new"].map((job) => readJson(folder, job, "job.json").settings.task.scorer);
  expect(now).not.toBe(before);

  const task = await loadTaskFile(join(folder, "task.yaml"), {}, { dir: folder, notice() {} });
  const reply = `The answer is „${task.rows[0].expected[0]}”.`;
  const grades = [await gradeReply(task, reply), await gradeReply(task.former?.() ?? task, reply)];
  expect(grades.map(({ score }) => score)).toEqual([1, 0]);
});

test("the library keeps what it has exported", () => {
  const released = `Agent CheckFailed InputError Outage Paused PromptgridError ablate aggregate checkTools defineMethod defineTask
    defineTopology doctor exportJob grade gridStatus init listGrid optimize query report run runGrid show worker`;
  expect(Object.keys(library)).toEqual(expect.arrayContaining(released.split(/\s+/)));
});
