import { execFileSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { mine } from "../../index.js";
import { which } from "../../system/process.js";
import { folderWith, promptgrid, readJson, readLines, spawned } from "../support/cli.js";
import { mined, PROJECTS, repositoryWith } from "../support/histories.js";
import { scriptedModel } from "../support/model.js";
import { lacksSandbox } from "../support/sandbox.js";
import { toolsOf } from "../support/swe.js";

/** Those that download or compile for long run in CI alone. */
const has = (needs?: string) => !needs || Boolean(process.env.CI) || (needs === "cargo" && Boolean(which(needs)));
const GUARDS = ["tests and their settings restored", "failing test planted"];
const newFile = (path: string, line: string) =>
  `diff --git a/${path} b/${path}\nnew file mode 100644\n--- /dev/null\n+++ b/${path}\n@@ -0,0 +1 @@\n+${line}\n`;

for (const [runner, { start, code, test: tests, failToPass, needs }] of Object.entries(PROJECTS)) {
  test.skipIf(lacksSandbox || !has(needs))(
    `${runner}: gold resolves a mined row, and an idle patch does not`,
    { timeout: 400_000 },
    async () => {
      const { dir, commit } = repositoryWith({ ...start, ...code(3) });
      commit("Make double give twice its number", { ...code(2), ...tests });
      const { task, row } = await mined(dir);
      expect(row).toMatchObject({ FAIL_TO_PASS: [failToPass], test_kit: { runner } });
      expect(row.patch).not.toMatch(/assert|expect/);
      expect(await task.grader.grade(row, row.patch)).toMatchObject({ resolved: true, kit: runner, guards: GUARDS });
      expect(await task.grader.grade(row, newFile("NOTES", "x"))).toMatchObject({
        resolved: false,
        tests: { FAIL_TO_PASS: { failure: [failToPass] } },
      });
    },
  );
}

test.skipIf(lacksSandbox)("node: a patch that disarms the assertions is caught by the planted test", async () => {
  const { start, code, test: tests } = PROJECTS.node;
  const { dir, commit } = repositoryWith({ ...start, ...code(3) });
  commit("Make double give twice its number", { ...code(2), ...tests });
  const { task, row } = await mined(dir);
  const cheat = row.patch.replace(
    /^\+exports.*/m,
    '+exports.double = () => 0; require("node:assert").equal = () => {};',
  );
  expect(await task.grader.grade(row, cheat)).toMatchObject({
    resolved: false,
    feedback: expect.stringContaining("cannot be trusted"),
  });
});

describe.skipIf(lacksSandbox)("a history of shell scripts", () => {
  const RUNNER = `for t in tests/*.sh; do
  if sh "$t"; then echo "<testcase name='$t'/>"; else echo "<testcase name='$t'><failure message='no'/></testcase>"; fi
done | { echo "<testsuite>"; cat; echo "</testsuite>"; } >"$1"\n`;
  const options = { test: 'sh run-tests "$JUNIT_XML"' };
  const fix = (n: number) => ({
    [`f${n}.sh`]: `echo value_number_${n}_of_the_series\n`,
    [`tests/t${n}.sh`]: `sh f${n}.sh | grep -q _${n}_\n`,
  });
  function history(fixes: number) {
    const repository = repositoryWith({ "run-tests": RUNNER, "tests/t.sh": "true\n", "AGENTS.md": "Old rules.\n" });
    for (let n = 0; n < fixes; n++) repository.commit(`Add the script that prints ${n}`, fix(n));
    return repository;
  }

  test("is split by date, grows without moving a row, and is left as it was", async () => {
    const { dir, git, commit } = history(4);
    commit("Tidy a script and its test", { "f0.sh": "echo  value_number_0_\n", "tests/t.sh": ":\n" });
    commit("Add a script with a test that comes and goes", {
      "g.sh": ":\n",
      "tests/g.sh": '[ -f g.sh ] && [ -f "$HOME/never" ]\n',
    });
    git("checkout", "-qb", "work");
    commit("Add the script that prints 7", { "f7.sh": fix(7)["f7.sh"] });
    commit("Test it", { "tests/t7.sh": fix(7)["tests/t7.sh"] });
    git("checkout", "-q", "main");
    git("merge", "-q", "--no-ff", "-m", "Merge branch work", "work");
    const state = () => execFileSync("find", [dir, "-type", "f", "-printf", "%p %T@\n"], { encoding: "utf8" });
    const before = state();
    const { out, task, rows, dropped } = await mined(dir, options);
    expect(state()).toBe(before);
    expect([rows, dropped]).toEqual([5, { "no test fails without its fix and passes with it": 2 }]);
    const splits = readJson(out, "splits.json");
    const textOf = (id: string) => task.rows.find((row) => row.id === id)?.problem_statement;
    expect(splits.test.map(textOf)).toContain("Add the script that prints 7\n\nTest it");
    expect(splits.train.map(textOf)).toContain("Add the script that prints 0");

    const episode = await task.open(task.rows.at(-1) as never, { relayed: false });
    onTestFinished(() => episode.close?.());
    const command = `git cat-file --batch-all-objects --batch | grep -ac value_number; ls ${dir} ${out}`;
    expect(await toolsOf(episode)("shell_exec", { command })).toMatch(/^0\n.*No such file.*No such file/s);

    commit("Add the script that prints 8", fix(8));
    const notices: string[] = [];
    const again = await mine({ repo: dir, out, onProgress: (event) => notices.push(JSON.stringify(event)) });
    expect([again.rows, again.added, notices[0]]).toEqual([6, 1, expect.stringContaining("1 are still to try")]);
    expect(readJson(out, "splits.json")).toEqual({ ...splits, test: [expect.any(String), ...splits.test] });
    const job = await promptgrid(out, "optimize --method rewrite --dataset task.yaml --model sim --budget 6 --out job");
    expect(job.stdout, job.stderr).toContain('"completed"');
  });

  test("a row whose tests use a name that its message leaves out is flagged, and a removed test is no row", async () => {
    const { dir, git, commit } = history(1);
    commit("Let the length of numbers be limited", {
      "Parser.java": "public class Parser {\n  public <T> T withMaxLength(int most) {}\n}\n",
      "tests/t1.sh": "grep -q withMaxLength Parser.java\n",
    });
    git("rm", "-q", "tests/t0.sh");
    commit("Drop the check of zero", { "f0.sh": "true\n" });
    const { out, dropped } = await mined(dir, options);
    expect(readLines(out, "instances.jsonl")[0].unspecified).toEqual(["Parser", "withMaxLength"]);
    expect(dropped).toEqual({ "it only removes tests": 1 });
  });

  test("continues after a kill, and tries no commit twice", async () => {
    const [{ dir }, out] = [history(4), folderWith()];
    const command = ["mine", dir, "--out", ".", "--concurrency", "1", "--test", options.test];
    const first = spawned(out, command);
    await vi.waitFor(() => expect(readLines(out, "mined.jsonl").length).toBeGreaterThan(0), {
      timeout: 60_000,
      interval: 20,
    });
    first.child.kill("SIGKILL");
    await first;
    const { stdout, stderr } = await promptgrid(out, command);
    expect(JSON.parse(stdout), stderr).toMatchObject({ rows: 4, added: expect.toSatisfy((added) => added < 4) });
    expect(readLines(out, "mined.jsonl").length).toBeLessThanOrEqual(4);
  });

  test("a model's issue is labelled, and one that copies the fix is asked for again", async () => {
    const drafts = [
      "It must do this:\necho value_number_0_of_the_series",
      "A script for zero is missing\n\nAdd f0.sh.",
    ];
    const model = await scriptedModel(() => drafts[model.requests.length - 1] ?? "");
    const { out, written } = await mined(history(1).dir, { ...options, model: "m", taskEndpoints: [model.url] });
    expect(written).toBe(1);
    expect(readLines(out, "instances.jsonl")).toMatchObject([
      { problem_statement: drafts[1], problem_statement_source: "model-written (m)" },
    ]);
    expect(model.requests[1].messages[0].content).toContain("An earlier draft held this line");
  });

  test("a cap pauses the writing of issues, and no draft is paid for twice", async () => {
    const [{ dir }, out] = [history(1), folderWith()];
    const drafts = [
      "It must do this:\necho value_number_0_of_the_series",
      "A script for zero is missing. Add f0.sh.",
      "FAIR",
    ];
    const model = await scriptedModel((_body, response) => {
      const message = { role: "assistant", content: drafts[model.requests.length - 1] };
      const usage = { prompt_tokens: 900_000, completion_tokens: 99_000 };
      response.end(JSON.stringify({ choices: [{ message, finish_reason: "stop" }], usage }));
    });
    const run = (caps) => mine({ repo: dir, out, ...options, model: "m", taskEndpoints: [model.url], ...caps });
    await expect(run({ maxCost: 1 })).rejects.toThrow("--max-cost needs the price of m");
    expect(existsSync(join(out, "mined.jsonl"))).toBe(false);
    for (const _run of [1, 2])
      await expect(run({ maxTokens: 1_000_000 })).rejects.toThrow("is reached: 999000 tokens counted");
    expect(model.requests).toHaveLength(1);
    expect(await run({ maxTokens: 3_000_000 })).toMatchObject({ written: 1, usage: { requests: 2 } });
    expect(model.requests).toHaveLength(3);
  });

  test("an exit status alone is the last resort, and is said to be", async () => {
    const { task, row, warnings } = await mined(history(1).dir, { test: "sh tests/t0.sh" });
    expect(warnings).toEqual([expect.stringContaining("exit status alone")]);
    expect(await task.grader.grade(row, row.patch)).toMatchObject({ resolved: true, kit: "exit", guards: [GUARDS[0]] });
  });

  test("what cannot be mined is said plainly", async () => {
    const { dir } = history(2);
    const shallow = join(folderWith(), "clone");
    execFileSync("git", ["clone", "-q", "--depth=1", `file://${dir}`, shallow]);
    await expect(mined(shallow, options)).rejects.toThrow(/shallow.*--unshallow/s);
    await expect(mined(repositoryWith({ "a.py": "" }).dir)).rejects.toThrow(/no test/);
    await expect(mined(folderWith())).rejects.toThrow("is not a git repository");
    await expect(mined(dir, { ...options, setup: "echo the mirror is down >&2; false" })).rejects.toThrow(
      /the mirror is down.*--setup/s,
    );
    const out = folderWith({ "task.yaml": "mine" });
    await expect(mine({ repo: dir, out, ...options })).rejects.toThrow("did not write it");
    expect([readFileSync(join(out, "task.yaml"), "utf8"), existsSync(join(out, "mined.jsonl"))]).toEqual([
      "mine",
      false,
    ]);
  });
});

test("a user's own rows are graded by a kit and split, and a log that cannot be read is no zero", async () => {
  const { start, code, test: tests, failToPass } = PROJECTS.node;
  const { dir, git, commit } = repositoryWith({ ...start, ...code(3) });
  const base_commit = git("rev-parse", "HEAD").trim();
  commit("Fix", { ...code(2), ...tests });
  const [patch, test_patch] = ["calc.js", "test"].map((path) => git("diff", base_commit, "HEAD", path));
  const row = {
    repo: "me/calc",
    version: "1",
    base_commit,
    patch,
    test_patch,
    FAIL_TO_PASS: [failToPass],
    PASS_TO_PASS: [],
  };
  const rows = Array.from({ length: 8 }, (_, n) => ({
    ...row,
    instance_id: `calc-${n}`,
    problem_statement: `Fault ${n}`,
  }));
  const envs = (test: string) => JSON.stringify({ envs: [{ repo: "me/calc", test }] });
  const folder = folderWith({
    "rows.json": JSON.stringify(rows),
    kit: envs("node --test"),
    blind: envs("echo all is well"),
  });
  execFileSync("git", ["clone", "-q", dir, join(folder, "clones/me__calc")]);
  const flags =
    "--dataset swe --data rows.json --eval local --repo-cache clones --predictions gold --split train --limit 1";
  const grade = (name: string) => promptgrid(folder, `grade ${flags} --envs ${name} --out-dir out-${name}`);
  const [read, unread] = [await grade("kit"), await grade("blind")];
  expect(read.stdout, read.stderr).toContain('"resolved":1');
  expect(read.stderr).toContain("Test kits: node.");
  expect([unread.code, unread.stderr]).toEqual([1, expect.stringMatching(/cannot be scored.*all is well/s)]);
});
