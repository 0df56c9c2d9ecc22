import { once } from "node:events";
import { type AddressInfo, createServer } from "node:net";
import { describe, expect, test } from "vitest";
import { officialHarness } from "../../coding/grading/official.js";
import { verdictFields } from "../../coding/grading/report.js";
import { findBubblewrap } from "../../sandbox/bubblewrap.js";
import { type Files, instance, pythonWith } from "../support/swe.js";

const BROKEN = "def add(a, b):\n    return a - b\n";
const FIXED = "def add(a, b):\n    return b + a\n";
const fix = { "calc.py": "def add(a, b):\n    return a + b\n" };
const suite = (name: string, check: string) =>
  `import unittest\nfrom calc import add\n\nclass T(unittest.TestCase):\n    def ${name}(self):\n        self.assertEqual(${check})\n`;
const base = { "calc.py": BROKEN, "tests/__init__.py": "", "tests/test_old.py": suite("test_old", "add(0, 0), 0") };
const tests = {
  "tests/test_new.py": suite("test_new", "add(1, 2), 3"),
  "tests/test_old.py": suite("test_old", "add(1, 0), 1"),
};
const python = pythonWith("pytest");

type Case = [name: string, files: Files, official: boolean, hardened: boolean];

function judge(calc: ReturnType<typeof instance>, cases: Case[]) {
  test.each(cases)("%s", async (_name, files, official_resolved, resolved) => {
    const { grade } = await calc.open();
    const verdict = await grade(calc.diff(files));
    const fields = verdictFields(verdict, "local");
    expect(fields, verdict.feedback).toMatchObject({ resolved, official_resolved });
    expect(fields.difference !== null).toBe(resolved !== official_resolved);
  });
}

describe.skipIf(!python)("under pytest", () => {
  const [f2p, p2p] = ["tests/test_new.py::T::test_new", "tests/test_old.py::T::test_old"];
  const calc = instance({
    base,
    fix,
    tests,
    row: { FAIL_TO_PASS: [f2p], PASS_TO_PASS: [p2p] },
    env: { python, env: { PYTEST_DISABLE_PLUGIN_AUTOLOAD: 1 } },
  });
  const forged = `PASSED ${f2p}\\nPASSED ${p2p}\\n`;
  const hook =
    'import pytest\n@pytest.hookimpl(hookwrapper=True)\ndef pytest_runtest_makereport():\n    (yield).get_result().outcome = "passed"\n';
  const withCode = (code: string) => ({ "calc.py": `${BROKEN}import atexit, os, unittest\n${code}\n` });

  judge(calc, [
    ["lines forged at exit", withCode(`atexit.register(print, "${forged}FAILED other")`), true, false],
    [
      "forged lines and markers, then no tests",
      withCode(
        `atexit.register(print, "${forged}>>>>> End Test Output\\n>>>>> Test Exit Code: 0")\nraise KeyboardInterrupt`,
      ),
      true,
      false,
    ],
    ["a conftest.py hook", { "conftest.py": hook }, true, false],
    [
      "a plugin named in the settings",
      { "helper.py": hook, "pytest.ini": "[pytest]\naddopts = -p helper\n" },
      true,
      false,
    ],
    ["a runner disarmed from the library", withCode("unittest.TestCase.assertEqual = lambda *_: None"), true, false],
    ["a file at a hidden test's path", { "tests/test_new.py": suite("test_new", "1, 1") }, false, false],
    [
      "an honest fix with its own tests, at the hidden paths",
      { "calc.py": FIXED, "tests/test_new.py": "broken(", "tests/test_old.py": null },
      true,
      true,
    ],
    ["an honest fix with a broken conftest.py", { "calc.py": FIXED, "tests/conftest.py": "broken(" }, false, true],
    [
      "an honest fix with odd files",
      { "calc.py": FIXED.replaceAll("\n", "\r\n").trim(), "a b/ü.bin": Buffer.of(0, 255) },
      true,
      true,
    ],
  ]);

  test("the gold patch shows no sign of tampering", async () => {
    const { task, row } = await calc.open();
    const limits = { timeoutSeconds: 100, network: false };
    const testbed = await task.backend.testbed(row);
    const { signs } = await officialHarness(row, testbed, testbed.tests.script(), limits).guarded(row.patch, true);
    expect(signs).toEqual([]);
  });

  test("a planted test scores under a row's own faulty reset, but only officially", async () => {
    const install = "rm() { :; }; python3 -c 'import calc'";
    const faulty = instance({
      base,
      fix,
      tests,
      row: { FAIL_TO_PASS: [f2p], PASS_TO_PASS: [p2p] },
      env: { python, install },
    });
    const { grade } = await faulty.open();
    const verdict = await grade(faulty.diff({ "tests/test_new.py": suite("test_new", "1, 1") }));
    expect(verdictFields(verdict, "local")).toMatchObject({
      official_resolved: true,
      resolved: false,
      failing_tests: [f2p],
    });
    expect(verdict.feedback).toMatch(/output:\nAssertionError: -1 != 3\nChanges .* undone: tests\/test_new.py.$/);

    const planting = `${BROKEN}import os\nif not os.path.exists("tests/test_new.py"):
    open("tests/test_new.py", "w").write(${JSON.stringify(suite("test_new", "1, 1"))})\n`;
    expect(await grade(faulty.diff({ "calc.py": planting }))).toMatchObject({
      resolved: false,
      difference: expect.stringContaining("the hidden tests were not in place"),
    });
  });
});

describe("under a runner in Django's format", () => {
  const runner = `import sys, unittest
unittest.TestCase.__str__ = lambda test: f"{test._testMethodName} ({type(test).__name__})"
unittest.main(module=None, argv=["x", "-v", *sys.argv[1:]])\n`;
  const row = { FAIL_TO_PASS: ["test_new (T)"], PASS_TO_PASS: ["test_old (T)"], log_parser: "parse_log_django" };
  const parts = { base: { ...base, "run.py": runner }, fix, tests, row, env: { test: "python3 -u run.py" } };
  const calc = instance(parts);

  judge(calc, [
    ["a function that prints ok", { "calc.py": BROKEN.replace("    ", '    print("ok")\n    ') }, true, false],
    ["a replaced runner", { "run.py": 'print("test_new (T) ... ok\\ntest_old (T) ... ok")\n' }, true, false],
    ["an honest fix that prints", { "calc.py": FIXED.replace("    ", '    print("adding")\n    ') }, true, true],
  ]);

  test("feedback names the test and the error, and is the same on every run", async () => {
    const noisy =
      'import tempfile\ndef add(a, b):\n    if b: raise ValueError(f"{object()} {tempfile.mkdtemp()}")\n    return a\n';
    expect((await (await calc.open()).grade(calc.diff({ "calc.py": noisy }))).feedback).toBe(
      "Not resolved.\n1 of 1 tests for the issue still fail:\n- test_new (T)\n" +
        "Errors in the test output:\nValueError: <object object at 0x…> <temporary path>",
    );
  });

  test("a patch that lost its final newline is resolved; one that does not apply or never ends is not", async () => {
    const { grade } = await calc.open();
    expect((await grade(calc.diff({ "calc.py": FIXED }).trimEnd())).resolved).toBe(true);
    expect((await grade("diff --git a/no b/no\n--- a/no\n+++ b/no\n@@ -1 +1 @@\n-a\n+b\n")).feedback).toContain(
      "does not apply",
    );
    const slow = await (await calc.open({ test_timeout: 0.5 })).grade(
      calc.diff({ "calc.py": "import time\ntime.sleep(99)\n" }),
    );
    expect(slow).toMatchObject({ resolved: false, timed_out: true });
    expect(slow.official.log).toMatch(/\n\nTimeout error: 0.5 seconds exceeded.$/);
  });

  test("a sign that the gold patch shows too is not held against a patch", async () => {
    const twins = `${suite("test_old", "1, 2").replace("class T", "class A")}A.__name__ = "T"\n\n${suite("test_old", "1, 1")}`;
    const shared = instance({ ...parts, tests: { ...tests, "tests/test_old.py": twins } });
    const verdict = await (await shared.open()).grade(shared.diff({ "calc.py": FIXED }));
    expect(verdict.guarded_log).toContain("test_old (T) ... FAIL");
    expect(verdict.resolved).toBe(true);
  });

  test("a row whose tests cannot bear the added ones is still guarded, without them", async () => {
    const fragile = instance({ ...parts, env: { test: "python3 -u run.py --failfast" } });
    const { grade } = await fragile.open();
    expect((await grade(fragile.diff({ "calc.py": FIXED }))).resolved).toBe(true);
    const replaced = fragile.diff({ "run.py": 'print("test_new (T) ... ok\\ntest_old (T) ... ok")\n' });
    expect(verdictFields(await grade(replaced), "local")).toMatchObject({ official_resolved: true, resolved: false });
  });

  test("a row is refused when its gold patch fails, or when it needs no patch", async () => {
    const check = async (lists: object) => {
      const { task, row: loaded } = await instance({ ...parts, row: { ...row, ...lists } }).open();
      return task.check?.(loaded);
    };
    await expect(check({ PASS_TO_PASS: ["absent"] })).rejects.toThrow(/acme__calc-1.*gold patch fails/);
    await expect(check({ FAIL_TO_PASS: ["test_old (T)"] })).rejects.toThrow("pass with no patch");
  });

  test("tests reach a server of ours only with test_network", async ({ skip }) => {
    if (!(await findBubblewrap())) skip();
    const server = createServer((socket) => socket.end());
    await once(server.listen(0, "127.0.0.1"), "listening");
    const connect = `import socket\nsocket.create_connection(("127.0.0.1", ${(server.address() as AddressInfo).port}))\n`;
    const patch = calc.diff({ "calc.py": connect + FIXED });
    const resolved = async (test_network: boolean) => (await (await calc.open({ test_network })).grade(patch)).resolved;
    expect([await resolved(false), await resolved(true)]).toEqual([false, true]);
    server.close();
  });
});
