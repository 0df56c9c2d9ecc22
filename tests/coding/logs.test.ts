import { readFileSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { changesOf, sameChange, touchedPaths } from "../../coding/diff.js";
import { testingPaths } from "../../coding/grading/guard.js";
import { PARSERS, type Parser } from "../../coding/grading/parsers.js";
import { parserFor } from "../../coding/grading/recipes.js";
import { END, isResolved, officialStatuses, START, tally } from "../../coding/grading/verdict.js";
import { readRows } from "../../tasks/swe/rows.js";
import { chooseSplits, shippedSplits } from "../../tasks/swe/splits.js";
import { hasShared, readLines, SHARED } from "../support/cli.js";

const unzip = (...path: string[]) => gunzipSync(readFileSync(join(SHARED, ...path))).toString();
const marked = (text: string, exit = 0) => `${START}\n${text}\n${END}\n>>>>> Test Exit Code: ${exit}\n`;
const pytest = PARSERS.pytest as Parser;

describe.skipIf(!hasShared)("on real data", () => {
  test("all 116 logs give the official v5 result, test by test", () => {
    const cases = readLines(SHARED, "swe-logs/cases.jsonl");
    const maps = unzip("swe-logs/status-maps.jsonl.gz")
      .trim()
      .split("\n")
      .map((line) => JSON.parse(line));
    expect(cases).toHaveLength(116);
    for (const item of cases) {
      const raw = unzip("swe-logs", item.log);
      const parse = parserFor(item);
      expect(parserFor({ ...item, log_parser: undefined }), item.id).toBe(parse);
      if (item.wrap) expect(officialStatuses(raw, parse), item.id).toBeUndefined();
      const statuses = officialStatuses(item.wrap ? `${START}\n${raw}\n${END}` : raw, parse);
      const tests = statuses && tally(item, statuses);
      expect(Object.fromEntries(statuses ?? []), item.id).toEqual(maps.find(({ id }) => id === item.id).v5);
      const failures = tests && { f2p_failure: tests.FAIL_TO_PASS.failure, p2p_failure: tests.PASS_TO_PASS.failure };
      expect({ gradable: !!tests, resolved: isResolved(tests), ...failures }, item.id).toEqual(item.expected.v5);
    }
  });

  test("Verified has the standard splits, and no gold patch is taken for tampering", async () => {
    const { rows } = await readRows(join(SHARED, "swe-verified/instances.jsonl.gz"));
    const { splits, warnings } = shippedSplits(rows);
    const sizes = Object.entries(chooseSplits(splits, rows, {})).map(([name, ids]) => [name, ids.length]);
    expect(Object.fromEntries(sizes)).toEqual({ train: 146, validation: 50, test: 30, heldout: 304, all: 500 });
    expect(warnings).toEqual([]);
    expect(rows.flatMap((row) => testingPaths(row, row.patch, "pytest -rA"))).toEqual([]);
  });
});

test.each([
  ["a skipped fix", "SKIPPED f\nPASSED p", 0, false],
  ["a skipped old test", "PASSED f\nSKIPPED p", 0, true],
  ["an expected failure", "XFAIL f\nPASSED p", 0, true],
  ["a missing test", "PASSED f", 0, false],
  ["a failing exit with no failure", "PASSED f\nPASSED p", 1, false],
  ["a failing exit from an unlisted test", "PASSED f\nPASSED p\nFAILED other - boom", 1, true],
  ["a timeout", "PASSED f\nPASSED p\n>>>>> Tests Timed Out", 0, false],
  ["carriage returns", "PASSED f\rPASSED p\r", 0, true],
])("the verdict on %s", (_name, text, exit, resolved) => {
  const statuses = officialStatuses(marked(text, exit), pytest);
  expect(isResolved(statuses && tally({ FAIL_TO_PASS: ["f"], PASS_TO_PASS: ["p"] }, statuses))).toBe(resolved);
});

test("an ID cut inside its parameter stands for its tests only when they agree", () => {
  const verdict = (second: string) =>
    isResolved(
      tally(
        { FAIL_TO_PASS: ["t[a"], PASS_TO_PASS: [] },
        new Map([
          ["t[a b]", "PASSED"],
          ["t[a c]", second],
        ]),
      ),
    );
  expect([verdict("XFAIL"), verdict("FAILED")]).toEqual([true, false]);
});

test.each([
  "Testing against Django installed in '/x'\nSystem check identified no issues (0 silenced).",
  "Internal Server Error: /a/",
  "System check identified no issues (0 silenced)",
])("Django's parser sees a pass through %j", (noise) => {
  const reports = [...(PARSERS.django as Parser)(`test_a (m.C) ... ${noise}\nok`)];
  expect(reports).toEqual([
    ["test_a (m.C)", "PASSED"],
    ["test_a (m.C)", "PASSED"],
  ]);
});

test("no parser fails or stalls, whatever the tests print", () => {
  const pieces = [
    "PASSED",
    "FAILED",
    "FAIL:",
    "ERROR:",
    " ... ",
    "ok",
    "\n",
    " ",
    " - ",
    "[",
    "]",
    "test_x",
    ".py:",
    "/",
  ];
  const logs = fc
    .array(fc.oneof(fc.constantFrom(...pieces), fc.string()), { maxLength: 30 })
    .map((all) => all.join(""));
  const floods = [" ... Testing against Django installed in ", " ... Internal Server Error: /", " ", "[1", "_"];
  for (const parse of new Set(Object.values(PARSERS))) {
    const wellFormed = (log: string) =>
      [...parse(log)].every(([id, status]) => typeof id === "string" && status !== "");
    fc.assert(fc.property(logs, wellFormed), { seed: 1 });
    for (const flood of floods) expect(wellFormed(`x${flood.repeat(50_000)}x`)).toBe(true);
  }
});

test("a diff's paths are read back, whatever their names", () => {
  const names = fc.string({ unit: "grapheme", minLength: 1 }).map((name) => `d/${name.replace(/[/\0]/g, "_")}x`);
  const quoted = (path: string) =>
    `"${[...Buffer.from(path)].map((byte) => `\\${byte.toString(8).padStart(3, "0")}`).join("")}"`;
  const property = fc.property(names, (path) => {
    const patch = `diff --git ${quoted(`a/${path}`)} ${quoted(`b/${path}`)}\nnew file mode 100644\n`;
    expect(changesOf(patch)).toMatchObject([{ from: undefined, to: path }]);
  });
  fc.assert(property, { seed: 1 });
  expect(touchedPaths("diff --git a/x b/y b/x b/y\nold mode 100644\n")).toEqual(["x b/y"]);
  expect(touchedPaths("--- old/./conftest.py\t2020\n+++ new/../../etc/x\n")).toEqual(["conftest.py"]);
});

test("changes to what tests the code are told from changes to the code", () => {
  const patchOf = (paths: string[]) => paths.map((path) => `diff --git a/${path} b/${path}\n`).join("");
  const row = { patch: patchOf(["setup.cfg", "lib/tests/helper.py"]), test_patch: patchOf(["checks/new.py"]) };
  const testing = [
    "a/conftest.py",
    "tox.ini",
    "tests/runtests.py",
    "bin/test",
    "x/testing.py",
    "pytest.py",
    "checks/new.py",
    "checks",
  ];
  const code = ["setup.cfg", "setup.py", "lib/tests/other.py", "django/test/client.py", "latest/contests.py"];
  expect(testingPaths(row as never, patchOf([...code, ...testing]), "X=1 ./bin/test -C")).toEqual(testing);
});

test("two patches are the same change only if their lines are", () => {
  const patch = (index: string, heading: string, line: string) =>
    `diff --git a/x b/x\n${index}@@ -1 +1 @@${heading}\n+${line}\n`;
  expect(sameChange(patch("index 12..34 100644\n", " def f():", "a"), patch("", "", "a"))).toBe(true);
  expect(sameChange(patch("", "", "a"), patch("", "", " a"))).toBe(false);
});
