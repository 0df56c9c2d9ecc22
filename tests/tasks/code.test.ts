import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { deflateSync } from "node:zlib";
import fc from "fast-check";
import { beforeAll, describe, expect, test } from "vitest";
import type { Task } from "../../core/task.js";
import { cachePath } from "../../system/cache.js";
import { decodeTests } from "../../tasks/benchmarks/lcb/tests.js";
import { isElided, slimLines, WHOLE_BYTES } from "../../tasks/benchmarks/programs/slim.js";
import { fenced, fileOf, gradeOf, jsonl, lcbRow, load, samples, standInApis, useTool } from "../support/benchmarks.js";
import { folderWith, hasShared } from "../support/cli.js";
import { lacksSandbox } from "../support/sandbox.js";

describe.skipIf(lacksSandbox)("programs", () => {
  const numbers = Array.from({ length: 25 }, (_, n) => n + 1);
  const doubling = { inputs: numbers.map((n) => `${n}\n`), outputs: numbers.map((n) => `${2 * n}\n`) };
  let task: Task;
  const grade = (code: string, id = "one") => gradeOf(task, fenced(code), id);
  beforeAll(async () => {
    const one = lcbRow("one", { inputs: ["21\n"], outputs: ["42\n"] });
    task = await load("lcb", {
      data: fileOf([one, lcbRow("call", { inputs: ["[1, 2]\n3"], outputs: ["6"], fn_name: "f" })]),
    });
  });

  test("every test runs, and the feedback shows the first that fails", async () => {
    const data = fileOf([{ problem_id: 7, question: "Double it.", input_output: JSON.stringify(doubling) }]);
    const reply = fenced("n = int(input())\nprint(2 * n + (n == 25))");
    expect((await gradeOf(await load("apps", { data }), reply)).feedback).toBe(
      "On test 25 of 25 the program gave a wrong result.\nInput:\n25\nExpected:\n50\nOutput:\n51",
    );
    expect((await gradeOf(await load("apps", { data, max_tests_per_row: 2 }), reply)).score).toBe(1);
  });

  test("apps keeps big integers exact, and counts lenient passes", async () => {
    const call = '{"fn_name": "f", "inputs": [[9007199254740993]], "outputs": [9007199254740994]}';
    const order = JSON.stringify({ inputs: [""], outputs: ["1 2"] });
    const rows = `{"id": 1, "question": "Add one.", "input_output": ${call}}\n${jsonl([{ id: 2, question: "Count.", input_output: order }])}`;
    const apps = await load("apps", { data: folderWith({ "test.jsonl": rows }) });
    expect((await gradeOf(apps, fenced("def f(n): return n + 1"), "1")).score).toBe(1);
    expect(await gradeOf(apps, fenced("print(2, 1)"), "2")).toMatchObject({ score: 1, details: { lenient_only: 1 } });
  });

  test.each([
    ["print(1 // 0)", /failed with an error[\s\S]*"<program>", line 1[\s\S]*ZeroDivisionError/],
    ["while True: print('x' * 100000)", /wrote more than 32 MiB/],
    ["x = bytearray(8 * 2**30)", /MemoryError/],
    ["import os\nos.fork()", /may not start or signal other processes/],
    ["import posix\nposix.kill(posix.getppid(), 9)", /ended its own sandbox/],
  ])("%j scores 0, and stops nothing", async (code, feedback) => {
    expect(await grade(code)).toMatchObject({ score: 0, feedback: expect.stringMatching(feedback) });
  });

  test.skipIf(process.platform !== "linux")("so does a program that ends its supervisor", async () => {
    // Only without a sandbox can it be signalled. It is the program's one ancestor that this test started.
    const code = `import posix
parent = lambda pid: int(open(f"/proc/{pid}/stat").read().rsplit(")", 1)[1].split()[1])
chain = [posix.getppid()]
while parent(chain[-1]) != ${process.pid}: chain.append(parent(chain[-1]))
for pid in reversed(chain): posix.kill(pid, 9)`;
    const bare = await load("lcb", { data: fileOf([lcbRow("one", { inputs: [""], outputs: ["1"] })]) }, "none");
    expect(await gradeOf(bare, fenced(code))).toMatchObject({
      score: 0,
      feedback: expect.stringContaining("ended its own sandbox"),
    });
  });

  test("a script may return, as it may under the official scorers", async () => {
    expect((await grade("from math import *\nprint(42)\nreturn\nprint(0)")).score).toBe(1);
    expect((await grade("print(42")).feedback).toContain("SyntaxError");
  });

  test("output from a thread or an exit handler counts", async () => {
    const code =
      "import atexit, threading, time\natexit.register(print, 2)\nthreading.Timer(0.05, print, [4], {'end': ''}).start()";
    expect((await grade(code)).score).toBe(1);
  });

  test("a result that claims to equal everything does not", async () => {
    const code = "class Any(int):\n    def __eq__(self, other): return True\ndef f(a, b): return Any(0)";
    expect((await grade(code, "call")).feedback).toContain("Arguments:\n[[1, 2], 3]\nExpected:\n6\nReturned:\n0");
  });

  test("the expected output is nowhere in the program's process or files", async () => {
    const data = fileOf([lcbRow("secret", { inputs: ["given-input"], outputs: ["wanted-output"] })]);
    const code = `import os
frame, seen = sys._getframe().f_back, str(os.environ)
while frame:
    seen += str({k: v for k, v in frame.f_locals.items() if k != "module"}); frame = frame.f_back
print("given-" + "input" in seen, "wanted-" + "output" in seen, os.path.exists("${data}"), os.path.exists("${cachePath()}"))`;
    expect((await gradeOf(await load("lcb", { data }), fenced(code))).feedback).toMatch(/True False False False$/);
  });

  test("the last block that is a program is submitted", async () => {
    const reply = [
      fenced("print(0)"),
      fenced("print(42)"),
      fenced("a) so on"),
      fenced('{"status": 1}'),
      fenced("42", ""),
    ];
    expect((await gradeOf(task, reply.join("\n"), "one")).score).toBe(1);
    expect(await gradeOf(task, "print(42)", "one")).toMatchObject({ score: 0, details: { extracted: 0 } });
  });

  test("python_exec", async () => {
    const code = "import sys\nprint(input())\nprint('oh', file=sys.stderr)\nsys.exit(3)";
    expect(await useTool(task, "python_exec", { code, stdin: "é $HOME" })).toBe(
      "stdout:\né $HOME\n\nstderr:\noh\n\nexit code: 3",
    );
    expect(await useTool(task, "python_exec", { code: "import time\ntime.sleep(99)", timeout_s: 1 })).toBe(
      "ERROR: the program ran past the limit of 1 s.",
    );
  });

  test("private tests are read from each form of pickle, and from no other", () => {
    const text = Buffer.from('[{"input": "é", "output": "2"}]');
    const packed = (...start: number[]) => deflateSync(Buffer.from([...start, ...text, 0x94, 0x2e])).toString("base64");
    for (const cell of [
      packed(0x80, 4, 0x58, text.length, 0, 0, 0),
      packed(0x80, 4, 0x95, ...Array(8).fill(0), 0x8c, text.length),
    ]) {
      expect(decodeTests(cell, false, "row")).toEqual([{ input: "é", expected: "2" }]);
    }
    expect(() => decodeTests(packed(0x80, 4, 0x63), false, "Row 1")).toThrow(
      /Row 1 cannot be read .*not a pickled string/,
    );
  });

  test.skipIf(!hasShared)("a real row's private tests decide", async () => {
    const real = await load("lcb", { data: samples("lcb", "complete_row.jsonl") });
    expect((await gradeOf(real, fenced("print('YES\\nYES\\nYES\\nNO\\nNO\\nYES')"))).feedback).toMatch(
      /^On test 2 of 5/,
    );
  });

  test("a large file's tests stay where they are, and a change to them is noticed", async () => {
    const rows = (output: string) => [
      lcbRow("big", { inputs: ['\\"é'.repeat(2e6)], outputs: [output] }),
      lcbRow("small", { inputs: [""], outputs: ["1"] }),
    ];
    const data = fileOf(rows("5999999"));
    const before = await load("lcb", { data });
    writeFileSync(data, jsonl(rows("6000000")));
    const after = await load("lcb", { data });
    expect(JSON.stringify(after.rows).length).toBeLessThan(1000);
    expect(after.rows.map((row, n) => row.tests === before.rows[n].tests)).toEqual([false, true]);
    expect((await gradeOf(after, fenced("print(len(input()))"))).score).toBe(1);
    await expect(before.check(before.rows[1])).rejects.toThrow(/changed or vanished while the job ran/);
  });

  test("a line loses its large tests and nothing else, wherever a chunk ends", async () => {
    const cell = fc.tuple(fc.constantFrom("\\", '"', "é\n", 'a\\"'), fc.constantFrom(0, 3, 300_001));
    const row = fc
      .record({ tests: cell, other: cell })
      .map((cells) =>
        Object.fromEntries(Object.entries(cells).map(([name, [unit, times]]) => [name, unit.repeat(times)])),
      );
    const property = fc.asyncProperty(fc.array(row, { minLength: 2, maxLength: 4 }), async (rows) => {
      const [path, seen] = [fileOf(rows), []];
      for await (const { text, offset, length } of slimLines(path, ["tests"])) {
        const [slim, whole] = [
          JSON.parse(text),
          JSON.parse(readFileSync(path).toString("utf8", offset, offset + length)),
        ];
        const kept = whole.tests.length > WHOLE_BYTES ? isElided(slim.tests) : slim.tests === whole.tests;
        seen.push(kept && slim.other === whole.other && whole);
      }
      return isDeepStrictEqual(seen, rows);
    });
    await fc.assert(property, { seed: 7, numRuns: 12 });
  });
});

describe("toolhop", () => {
  const schema = (name: string) => ({ name, description: "A tool.", parameters: { type: "object", properties: {} } });
  const row = {
    id: 1,
    question: "How many?",
    answer: "7",
    tools: {
      "First secret hop?": schema("find"),
      "Second secret hop?": schema("find"),
      "Third secret hop?": schema("look"),
    },
    functions: [
      "from collections import Counter\nBASE = 16\ndef find(x): return {'n': BASE + Counter(x)['a']}\nshown = find(1 // 0)\nexit()",
      "def find(x): return look(x) * 9000",
      "import os\ndef look(path): return str(os.path.exists(path))",
    ],
  };
  const talk = (tool: string, result: string, reply: string) => [
    { role: "assistant", content: "", calls: [{ id: "1", name: tool, arguments: "{}" }] },
    { role: "tool", call_id: "1", content: result },
    { role: "assistant", content: reply },
  ];

  test.skipIf(lacksSandbox)("the row's functions run in the sandbox, and its hops stay hidden", async () => {
    const data = fileOf([row]);
    const task = await load("toolhop", { data });
    expect(JSON.stringify(task.rows)).not.toContain("secret hop");
    expect(await useTool(task, "find__0", { x: "ab" })).toBe('{"n": 17}');
    expect(await useTool(task, "find__0", { y: 1 })).toMatch(/^ERROR: TypeError: .*'y'/);
    expect(await useTool(task, "find__1", { x: data })).toMatch(/^"(False){1199}Fals\n\[… \d+ more characters\]$/);
    const { followUp } = await task.open(task.rows[0], { relayed: false });
    expect([followUp(talk("look", "", "7")), followUp(talk("look", "", "<answer>7</answer>"))]).toEqual([
      expect.any(String),
      undefined,
    ]);

    const details = async (...parts: [string, string, string]) => (await gradeOf(task, talk(...parts))).details;
    expect(await details("look", "17", "<answer>7.0</answer>")).toEqual({
      extracted: 1,
      answer_match: 1,
      lenient_only: 0,
    });
    expect(await details("look", "17", "<answer>17</answer>")).toEqual({
      extracted: 1,
      answer_match: 0,
      lenient_only: 1,
    });
    expect(await details("delegate_to_caller_worker", "17", "no idea")).toEqual({
      extracted: 0,
      answer_match: 0,
      lenient_only: 0,
    });
    const strict = await load("toolhop", { data, lenient: false });
    const wrong = talk("look", "17", "<answer>17</answer>");
    expect([(await gradeOf(task, wrong)).score, (await gradeOf(strict, wrong)).score]).toEqual([1, 0]);
  });
});

describe("apibank", () => {
  const api = (name: string, input_parameters = {}) => ({
    name,
    description: `${name}.`,
    input_parameters,
    output_parameters: {},
  });
  const call = (api_name: string, input: object, output: unknown) => ({
    role: "API",
    api_name,
    param_dict: input,
    result: { api_name, input, output, exception: null },
  });
  const found = (name: string, keywords: string) => call("ToolSearcher", { keywords }, api(name));
  const tally = `from apis.api import API
class TestIds(API):
    description, database_name, input_parameters = "Adds.", "Total", {"by": {"type": "int"}}
    def __init__(self, database): self.database = database
    def call(self, by):
        self.database["total"] += by
        return {"output": self.database["total"], "exception": None}
    def check_api_call_correctness(self, response, groundtruth): return response["output"] == groundtruth["output"]
`;
  const root = () =>
    folderWith({
      ...standInApis({ apis: [api("ToolSearcher", { keywords: { type: "str" } })] }),
      "apis/tally.py": tally,
      "init_database/Total.json": '{"total": 10}',
      "lv1-lv2-samples/level-1-given-desc/a.jsonl": jsonl([
        { role: "User", text: "Add 1, then 2." },
        call("TestIds", { by: "1" }, 11),
        call("TestIds", { by: "2" }, 13),
        call("TestIds", { by: "1" }, 99),
      ]),
      "lv1-lv2-samples/level-2-toolsearcher/b.jsonl": jsonl([
        { role: "User", text: "Wake me." },
        found("AddAlarm", "set alarm"),
        found("AddAlarm", "wake up"),
        found("Wiki", "facts"),
      ]),
    });

  test.skipIf(lacksSandbox)("earlier calls are replayed, and the API's own class decides", async () => {
    const task = await load("apibank", { data: root(), apibank_root: root(), level: 1 });
    expect(task.splits.all).toEqual(["level-1::a.jsonl::0", "level-1::a.jsonl::2"]);
    const grade = (reply: string) => gradeOf(task, reply, "level-1::a.jsonl::2");
    expect(task.view(task.rows[1])).toContain(
      'USER: Add 1, then 2.\nAPI: {"api_name": "TestIds", "input": {"by": "1"}, "output": 11, "exception": null}\n\n',
    );
    expect((await grade("[TestIds(by=2)]")).score).toBe(1);
    expect((await grade("[TestIds(by=3)]")).score).toBe(0);
    expect((await grade("[TestIds(to=2)]")).feedback).toBe(
      "[TestIds(to=2)] failed (TypeError: TestIds has no argument 'to'). The expected call is [TestIds(by='2')]",
    );
    expect(task.sameAnswer("[A(x=1, y='b')]", '[A(y="b", x=1)]')).toBe(true);
    expect(task.warnings.join()).toContain("1 of 1 test rows share a dialogue");
  });

  test.skipIf(lacksSandbox)("a search is right when it finds the same API", async () => {
    const folder = root();
    const scores = async (toolsearcher_scorer: string, ...keywords: string[]) => {
      const task = await load("apibank", { data: folder, apibank_root: folder, toolsearcher_scorer });
      const grades = await Promise.all(
        keywords.map((text) => gradeOf(task, `[ToolSearcher(keywords='${text}')]`, "level-2::b.jsonl::0")),
      ).finally(task.close);
      return grades.map((grade) => grade.score);
    };
    expect(await scores("keyword", "Set  ALARM", "wake up")).toEqual([1, 0]);
    // Only the sentence model is replaced: this one counts shared words.
    const model = `import types
class SentenceTransformer:
    def __init__(self, *given, **named): print("loading")
    def encode(self, text, **named): return set(text.lower().split())
util = types.SimpleNamespace(cos_sim=lambda a, b: types.SimpleNamespace(item=lambda: len(a & b)))`;
    const modules = folderWith({ "sentence_transformers.py": model });
    process.env.PYTHONPATH = modules;
    try {
      expect(await scores("official", "wake up", "facts", "add one", "zzz")).toEqual([1, 0, 1, 0]);
      writeFileSync(join(modules, "sentence_transformers.py"), "import not_installed");
      await expect(scores("official", "add one")).rejects.toMatchObject({
        exitCode: 3,
        message: expect.stringContaining("pip install sentence-transformers"),
      });
    } finally {
      delete process.env.PYTHONPATH;
    }
  });

  test("without the classes it says how to get them", async () => {
    await expect(load("apibank", { apibank_root: folderWith() })).rejects.toThrow(
      /own Python classes[\s\S]*APIBANK_ROOT/,
    );
  });
});
