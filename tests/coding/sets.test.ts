import { join } from "node:path";
import { expect, test } from "vitest";
import { imageName } from "../../coding/backends/images.js";
import { imageScript } from "../../coding/grading/eval-script.js";
import { parserFor } from "../../coding/grading/recipes.js";
import { readRows } from "../../tasks/swe/rows.js";
import { folderWith } from "../support/cli.js";

const diff = (path: string) => `diff --git a/${path} b/${path}\n--- a/${path}\n+++ b/${path}\n@@ -1 +1 @@\n-a\n+b\n`;
const ROW = {
  instance_id: "Acme__Calc-1",
  repo: "acme/calc",
  version: "1",
  base_commit: "a".repeat(40),
  problem_statement: "Fault",
  patch: diff("calc.py"),
  test_patch: diff("tests/test_calc.py"),
  FAIL_TO_PASS: ["x"],
  PASS_TO_PASS: [],
};

async function rowWith(fields: object) {
  const folder = folderWith({ "rows.jsonl": JSON.stringify({ ...ROW, ...fields }) });
  return (await readRows(join(folder, "rows.jsonl"))).rows[0];
}

test.each<[string, object, string, string]>([
  [
    "SWE-Gym",
    { instance_id: "iterative__dvc-1", repo: "iterative/dvc" },
    "xingyaoww/sweb.eval.x86_64.iterative_s_dvc-1:latest",
    "pytest -rA tests/test_calc.py",
  ],
  [
    "SWE-rebench",
    { install_config: { test_cmd: "pytest --own-flag -rA", log_parser: "parse_log_pytest", install: "make it" } },
    "swerebench/sweb.eval.x86_64.acme_1776_calc-1",
    "pytest --own-flag -rA tests/test_calc.py",
  ],
  [
    "SWE-smith",
    { repo: "swesmith/acme__calc.1", image_name: "me/swesmith.acme__calc.1", FAIL_TO_PASS: ["tests/test_b.py::x"] },
    "me/swesmith.acme_1776_calc.1",
    "pytest --disable-warnings --color=no --tb=no --verbose",
  ],
])("a row of %s has its own image and test command", async (_set, fields, image, command) => {
  const row = await rowWith(fields);
  expect(imageName(row)).toBe(`docker.io/${image}`);
  expect(imageScript(row)).toContain(command);
});

test.each<[object, RegExp]>([
  [{ test_cmds: ["make check"] }, /does not know how test_cmds is run/],
  [{ install_config: { test_cmd: ["a", "b"], log_parser: "x" } }, /SWE-rebench V2/],
])("a field that decides the grade is never ignored: %j", async (fields, message) => {
  await expect(rowWith(fields)).rejects.toThrow(message);
});

test.each([
  ["gotest", "--- PASS: TestA/b c (0.00s)\n    --- FAIL: TestB (1s)", ["TestA/b c", "TestB"]],
  ["cargo", "test a::b ... ok\ntest c ... FAILED", ["a::b", "c"]],
  ["jest", "  ✓ adds two (3 ms)\n  ✕ fails", ["adds two", "fails"]],
  ["tap", "ok 1 adds\nnot ok 2 fails", ["adds", "fails"]],
  ["phpunit", "Calc (Tests\\Calc)\n ✔ Adds\n ✘ Fails", ["Calc > Adds", "Calc > Fails"]],
  ["maven", "+ mvn -Dtest=A#b\n[INFO] BUILD SUCCESS\n+ mvn -Dtest=A#c\n[INFO] BUILD FAILURE", ["A#b", "A#c"]],
])("the parser %s reads a pass and a failure", async (name, log, [passed, failed]) => {
  const parse = parserFor(await rowWith({ log_parser: `parse_log_${name}`, eval_script: "true" }));
  expect(Object.fromEntries(parse(log))).toEqual({ [passed]: "PASSED", [failed]: "FAILED" });
});
