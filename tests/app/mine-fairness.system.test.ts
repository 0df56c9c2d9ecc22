import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { mine } from "../../index.js";
import { which } from "../../system/process.js";
import { loadRepoTask } from "../../tasks/repo/index.js";
import { folderWith, promptgrid, readJson, readLines } from "../support/cli.js";
import { mined, PROJECTS, repositoryWith } from "../support/histories.js";
import { scriptedModel } from "../support/model.js";
import { lacksSandbox } from "../support/sandbox.js";
import { context, put } from "../support/swe.js";

const HEAD = 'const test = require("node:test"), assert = require("node:assert"), fs = require("node:fs");\n';
const check = (name: string, file: string, truth: string) =>
  `${HEAD}test("${name}", () => { const lib = require("../src/${file}.js"); assert.ok(${truth}); });\n`;
const sums = (sign: string, more = "exports.twice = (a) => 2 * a;\n") => ({
  "src/sums.js": `exports.add = (a, b) => a ${sign} b;\n${more}`,
});
const ADD = { ...sums("+"), "test/add.test.js": check("add", "sums", "lib.add(2, 3) === 5") };
const MESSAGE = "add gives the difference. It should give the sum.";

/** The patch of an agent that writes these files at the last commit's base. */
function patchOf({ dir, git }, files: Record<string, string>): string {
  git("checkout", "-q", "HEAD~");
  put(dir, files);
  const patch = git("diff");
  git("checkout", "-qf", "main");
  return patch;
}

describe.skipIf(lacksSandbox)("a grade", () => {
  test("fails a patch that breaks a test which the row does not list, and no other", async () => {
    const repository = repositoryWith({
      ...PROJECTS.node.start,
      ...sums("-"),
      "src/report.js": 'exports.total = (n) => require("./sums.js").twice(n);\n',
      "test/report.test.js": check("total", "report", "lib.total(2) === 4"),
      "test/online.test.js": `${HEAD}test("needs a service", () => fetch("http://127.0.0.1:1"));\n`,
    });
    repository.commit(MESSAGE, ADD);
    const { task, row } = await mined(repository.dir);
    const grade = (more?: string) => task.grader.grade(row, patchOf(repository, sums("+", more)));
    expect(await grade("exports.twice = (a) => a + a;\n")).toMatchObject({ resolved: true });
    expect(await grade("")).toMatchObject({
      resolved: false,
      feedback: expect.stringMatching(/passed before now fail:\n- total\n.*twice is not a function/s),
    });
  });

  test("sees the failure of a test that has subtests", async () => {
    const { dir, commit } = repositoryWith({ ...PROJECTS.node.start, ...sums("-") });
    commit(MESSAGE, {
      ...sums("+"),
      "test/add.test.js": `${HEAD}test("parent", async (t) => {
  await t.test('a "child"', () => {});
  assert.equal(require("../src/sums.js").add(2, 3), 5);
});\n`,
    });
    expect((await mined(dir)).row).toMatchObject({ FAIL_TO_PASS: ["parent"], PASS_TO_PASS: ['parent > a "child"'] });
  });

  test.skipIf(!which("cargo"))("leaves out a test that takes its runner down, and keeps the rest", async () => {
    const { start, code } = PROJECTS.cargo;
    const { dir, commit } = repositoryWith({ ...start, ...code(3) });
    commit("Make double give twice its number", {
      "src/lib.rs": code(3)["src/lib.rs"].replace("3", "2"),
      "tests/all.rs": `#[test]\nfn a_service() { std::process::exit(1) }
#[test]\nfn two() { assert_eq!(calc::double(2), 4); }\n`,
    });
    const { task, row } = await mined(dir);
    expect(row).toMatchObject({ FAIL_TO_PASS: ["two"], test_kit: { skip: ["a_service"] } });
    expect(await task.grader.grade(row, row.patch)).toMatchObject({ resolved: true });
  });

  test("takes data from the tests' side if only they read it, whatever it is called", async () => {
    const { dir, commit } = repositoryWith({
      ...PROJECTS.node.start,
      ...sums("-", 'exports.words = require("./words.json");\n'),
      "src/words.json": "[]\n",
      "src/samples/a.txt": "0 0 0",
      "test/samples.test.js": `${HEAD}for (const name of fs.readdirSync("src/samples")) test(name, () => {
  const [a, b, sum] = fs.readFileSync("src/samples/" + name, "utf8").split(" ").map(Number);
  assert.equal(require("../src/sums.js").add(a, b), sum);
});\n`,
    });
    commit(MESSAGE, {
      ...sums("+", 'exports.words = require("./words.json");\n'),
      "src/words.json": '["sum"]\n',
      "src/samples/b.txt": "2 3 5",
      "pairs.csv": "2,3\n",
      "test/pairs.test.js": check("pairs", "sums", 'fs.readFileSync("pairs.csv") && require("../src/words.json")'),
    });
    const { row } = await mined(dir);
    const paths = (patch: string) => patch.match(/(?<=^diff --git a\/)\S+/gm);
    expect(paths(row.patch)).toEqual(["src/sums.js", "src/words.json"]);
    expect(row.FAIL_TO_PASS).toContain("b.txt");
  });
});

describe.skipIf(lacksSandbox)("a row", () => {
  function history() {
    const repository = repositoryWith({ ...PROJECTS.node.start, ...sums("-") });
    const adding = (message: string, name: string, code: string, truth: string) =>
      repository.commit(message, { [`src/${name}.js`]: code, [`test/${name}.test.js`]: check(name, name, truth) });
    repository.commit(MESSAGE, ADD);
    adding(
      "Add halve to halve.js, which rounds down",
      "halve",
      "const roundedHalf = (n) => n >> 1;\nexports.halve = roundedHalf;\n",
      "lib.halve(5) === 2",
    );
    adding("Let totals be counted in a new way", "totals", "exports.frobnicate = () => 7;\n", "lib.frobnicate() === 7");
    adding(
      "Add lowest to lowest.js\n\nIt calls Math.min on them.",
      "lowest",
      "exports.lowest = (all) => Math.min(...all);\n",
      "lib.lowest([2, 1]) === 1",
    );
    return repository.dir;
  }
  const compared = async (out: string, text: string) => {
    writeFileSync(join(out, "new.txt"), text);
    const { stdout, stderr } = await promptgrid(out, "compare seed new.txt --dataset task.yaml --model sim --json");
    return { ids: JSON.parse(stdout).example_ids.sort(), stderr };
  };

  test("that says too little or too much does not count, nor one that a side's instructions describe", async () => {
    const { out, rows, fair, warnings, taskFile } = await mined(history());
    const [lowest, totals, halve, add] = readLines(out, "instances.jsonl");
    expect([rows, fair, lowest.gives_fix, totals.unspecified]).toEqual([4, 2, ["Math.min"], ["frobnicate"]]);
    expect(warnings.at(-1)).toContain("With --model, 2 rows could be rescued");
    expect(JSON.stringify(readJson(out, "splits.json"))).not.toMatch(`${lowest.instance_id}|${totals.instance_id}`);
    expect((await compared(out, "Fix it.")).ids).toEqual([add.instance_id, halve.instance_id].sort());
    expect(await compared(out, "To divide, call `roundedHalf`.")).toEqual({
      ids: [add.instance_id],
      stderr: expect.stringContaining("only one side's instructions tell of its change"),
    });

    const data = join(out, "instances.jsonl");
    writeFileSync(data, readFileSync(data, "utf8").replace("in a new way", "by frobnicate"));
    const task = await loadRepoTask(taskFile, {}, context());
    expect(task.rows.map((row) => Boolean(task.flawOf?.(row)))).toEqual([true, false, false, false]);
  });

  test("is rescued only by a text that passes the model's check", async () => {
    const model = await scriptedModel(({ messages: [{ content }] }) => {
      if (!content.includes("<issue>")) return "A function is missing, and it should be there.";
      return content.includes("Math.min") ? "**MISSING:** the lowest of what" : "MISSING: none\nFAIR";
    });
    const out = folderWith();
    const result = await mine({ repo: history(), out, limit: 2, model: "m", taskEndpoints: [model.url] });
    expect(result).toMatchObject({ rows: 2, fair: 1, written: 1 });
    expect(readLines(out, "instances.jsonl")[1].problem_statement).toContain("`frobnicate`");
    expect(JSON.stringify(model.requests)).toContain("An earlier draft left this out: the lowest of what");
  });

  test("holds no secret of the history, in its texts, its files or its git objects", async () => {
    const token = `ghp_${"a1B2".repeat(9)}`;
    const secrets = [
      "correct horse",
      token,
      "s3cr3t-of-the-db",
      "MIIEvQIBADANBgkqhkiG9w0BAQEFAASC",
      "x9Y8z7W6v5U4t3",
      "open-sesame",
    ];
    const { dir, git, commit } = repositoryWith({
      ...PROJECTS.node.start,
      ...sums("-", `const token = "${token}";\n`),
      "deploy/.env.production": `ADMIN_PASSWORD="${secrets[0]}"\nPOSTGRES_PASSWORD=postgres\n`,
      "compose.yaml": `image: postgres\nurl: postgres://app:${secrets[2]}@db/app\n`,
      "server.txt": `-----BEGIN PRIVATE KEY-----\n${secrets[3]}\n-----END PRIVATE KEY-----\n`,
    });
    commit(`Deploy with password="${secrets[5]}"`, { NOTES: "Deployed.\n" });
    commit(`${MESSAGE}\n\nTried with api_key="${secrets[4]}"`, { ...ADD, ...sums("+", "") });
    const real = git("diff", "HEAD~", "HEAD", "src");
    git("rm", "-q", "server.txt");
    commit("Take the keys out", { "compose.yaml": "image: postgres\n" });
    const { task, row, out } = await mined(dir);
    const episode = await task.open(row, { relayed: false });
    onTestFinished(() => episode.close?.());
    const { stdout } = await episode.workspace.shell.exec("grep -ra . .; git cat-file --batch-all-objects --batch");
    const seen = stdout + readFileSync(join(out, "instances.jsonl"), "utf8");
    expect(secrets.filter((secret) => seen.includes(secret))).toEqual([]);
    expect(seen).toMatch(/POSTGRES_PASSWORD=postgres/);
    expect((await episode.answer([])).text).toBe("");
    for (const patch of [row.patch, real])
      expect(await task.grader.grade(row, patch)).toMatchObject({ resolved: true });
  });

  test("is tried again under the task file's own install command, and each cause has its step", async () => {
    const { dir, commit } = repositoryWith({ ...PROJECTS.node.start, ...sums("-") });
    commit(MESSAGE, { ...ADD, "test/add.test.js": `require("helper");\n${ADD["test/add.test.js"]}` });
    const out = folderWith();
    const install = (command: string) => {
      const path = join(out, "task.yaml");
      writeFileSync(path, readFileSync(path, "utf8").replace(/^ +install: .*/m, `    install: ${command}`));
      return mine({ repo: dir, out });
    };
    await expect(mine({ repo: dir, out })).rejects.toThrow(/not installed.*'helper'.*under install in \S*task.yaml/s);
    await expect(install("no-such-program")).rejects.toThrow(/needs the program no-such-program.*under tools/s);
    expect(await install("mkdir node_modules && touch node_modules/helper.js")).toMatchObject({ rows: 1 });
  });
});
