// Each release wrote its own fixtures. Never regenerate them: every later release must open them as they are.

import { execFileSync } from "node:child_process";
import { appendFileSync, cpSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import * as library from "../index.js";
import { folderWith, promptgrid, ROOT, readJson, readLines } from "./support/cli.js";
import { lacksSandbox } from "./support/sandbox.js";

function release(name: string) {
  const folder = folderWith();
  cpSync(join(ROOT, "tests/fixtures/jobs", name), folder, { recursive: true });
  return folder;
}
const contentsOf = (dir: string) =>
  readdirSync(dir, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map(({ parentPath, name }) => [parentPath, name, readFileSync(join(parentPath, name), "utf8")]);
const CELL = "--dataset capitals --model sim --seed 1";

describe.each([
  ["0.1.0", "gepa"],
  ["db2c050", "pool"],
])("of %s", (name, method) => {
  const command = `optimize --method ${method} ${CELL} --out`;

  test("a finished job opens in every reader, and is not run again", async () => {
    const folder = release(name);
    const job = join(folder, "finished");
    const [{ test: stored }, before] = [readJson(job, "result.json"), contentsOf(job)];

    const again = await promptgrid(folder, `${command} finished`);
    expect(JSON.parse(again.stdout)).toMatchObject({ status: "completed", delta_pp: stored.delta_pp });
    const { cells } = await library.aggregate({ roots: [job] });
    expect(cells[0]?.mean_delta_pp).toBeCloseTo(stored.delta_pp);
    const counted = await promptgrid(folder, [
      "query",
      "select count(*) as n from rollouts",
      "finished",
      "--format",
      "json",
    ]);
    expect(JSON.parse(counted.stdout)).toEqual([
      { n: readLines(job, "journal.jsonl").filter(({ type }) => type === "rollout").length },
    ]);
    await library.exportJob({ job, out: join(folder, "texts") });
    const deployed = readJson(job, "selection.json").deployed.components["role/solver"];
    expect(readFileSync(join(folder, "texts/role/solver.txt"), "utf8")).toBe(`${deployed}\n`);
    expect((await promptgrid(folder, `show finished --row ${stored.example_ids[0]}`)).stdout).toContain("Answer:");
    const report = await promptgrid(folder, "report finished interrupted --out report");
    expect([report.code, report.stderr.includes("skipped")]).toEqual([0, false]);
    expect(contentsOf(job)).toEqual(before);
  });

  test("an unfinished job is shown, and is refused untouched", async () => {
    const folder = release(name);
    const before = contentsOf(join(folder, "interrupted"));
    const { code, stderr } = await promptgrid(folder, `${command} interrupted`);
    expect([code, stderr]).toEqual([2, expect.stringMatching(/another release.*choose another --out/s)]);
    expect((await promptgrid(folder, "show interrupted")).stdout).toContain(`${method}/capitals/single/sim/1`);
    expect(contentsOf(join(folder, "interrupted"))).toEqual(before);
  });

  test("a finished job is not given for another task", async () => {
    const folder = release(name);
    appendFileSync(join(folder, "task.yaml"), "answer: reply\n");
    expect(await promptgrid(folder, `${command} finished`)).toMatchObject({
      code: 2,
      stderr: expect.stringContaining("holds other work"),
    });
  });

  test("a job's texts are compared anew, with none of its scores", async () => {
    const { stdout } = await promptgrid(release(name), "compare finished --out-dir new --json");
    const { rows, paid } = JSON.parse(stdout);
    expect([rows, paid.requests]).toEqual([3, 6]);
  });

  test("a new seed beside it runs as any new job does, and is not pooled with it", async () => {
    const folder = release(name);
    cpSync(join(folder, "finished"), join(folder, "seeds/1"), { recursive: true });
    for (const out of ["seeds/2", "alone"]) await promptgrid(folder, `${command} ${out} --seed 2`);
    expect(readJson(folder, "seeds/2/job.json")).toEqual(readJson(folder, "alone/job.json"));
    const { cells } = await library.aggregate({ roots: [join(folder, "seeds")] });
    expect(JSON.stringify(cells)).toContain("different settings");
  });
});

test("a job whose prompt 0.1.0 read as Jinja is shown", async () => {
  const folder = release("0.1.0-jinja");
  const { story } = await library.show({ job: join(folder, "interrupted") });
  expect(story.cell).toEqual(readJson(folder, "interrupted/job.json").cell);
});

test("a stored run, comparison, confirmation and ablation give their results again, and take no more work", async () => {
  const folder = release("db2c050");
  const before = contentsOf(folder);
  const json = async (args: string) => JSON.parse((await promptgrid(folder, args)).stdout);
  const run = `run ${CELL} --candidate new.txt --paired --out-dir run`;
  const { schema: _schema, ...summary } = readJson(folder, "run/summary.json");
  expect(await json(run)).toMatchObject(summary);
  expect(await json(`compare seed new.txt ${CELL} --split test --out-dir comparison --json`)).toMatchObject(
    readJson(folder, "comparison/comparison.json"),
  );
  expect(await json("compare finished --json")).toMatchObject(readJson(folder, "finished/comparison/comparison.json"));
  expect((await promptgrid(folder, "ablate finished")).stdout).toContain("+40.0");
  expect((await promptgrid(folder, "show finished")).stdout).toMatch(
    /Compared further: cannot tell.*What each change contributed/s,
  );
  expect((await promptgrid(folder, `${run} --split all`)).stderr).toContain("another release");
  expect(contentsOf(folder)).toEqual(before);
});

test("an earlier evaluation cache does no harm, and lends no score", async () => {
  const folder = release("db2c050");
  await promptgrid(folder, `optimize --method identity ${CELL} --out new --evaluation-cache cache`);
  const { usage, used } = readJson(folder, "new/result.json");
  expect([usage.total.requests, used.requests]).toEqual([8, 8]);
});

test.skipIf(lacksSandbox)("a mined task is graded, and takes more rows", async () => {
  const folder = release("db2c050");
  execFileSync("git", ["clone", "-q", "calc.bundle", "calc"], { cwd: folder });
  const rows = readLines(folder, "mined/instances.jsonl");
  expect(JSON.parse((await promptgrid(folder, "mine calc --out mined")).stdout)).toMatchObject({ rows: 3, added: 1 });
  expect(readLines(folder, "mined/instances.jsonl").slice(0, 2)).toEqual(rows);
  expect(
    JSON.parse((await promptgrid(folder, "grade --dataset mined/task.yaml --predictions gold")).stdout),
  ).toMatchObject({ resolved: 3 });
});

test("a grid with the settings that race had at db2c050 still runs, and says which are ignored", async () => {
  const folder = release("db2c050");
  const flags = { inherit: false, group: false, blame: false, trim: false, combine: false };
  const old = { base: "race", proposals: 2, failures: 1, guard: 0, max_reflection_ratio: null, ...flags };
  writeFileSync(join(folder, "old.yaml"), JSON.stringify({ methods: { old } }));
  const command = "optimize --method old --grid old.yaml --dataset task.yaml --model sim --budget 12 --out new";
  const { code, stderr } = await promptgrid(folder, command);
  expect([code, stderr]).toEqual([0, expect.stringContaining("ignores guard, max_reflection_ratio, inherit, group,")]);
  expect(readJson(folder, "new/job.json").settings.method.settings).toMatchObject({ reflections: 2, examples: 1 });
});
