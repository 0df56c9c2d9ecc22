import { execFileSync } from "node:child_process";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { metricFaults } from "../../app/doctor/metric.js";
import { type InitOptions, init } from "../../app/init/index.js";
import { GridFile } from "../../resolve/grid.js";
import { readYaml } from "../../system/input.js";
import { loadTaskFile, TaskFile } from "../../tasks/custom/index.js";
import { folderWith, promptgrid, ROOT, readJson } from "../support/cli.js";
import { scriptedModel } from "../support/model.js";
import { gradeReply, ownTask } from "../support/own-task.js";

const lines = (row: (n: number) => string, count = 20) => Array.from({ length: count }, (_, n) => row(n)).join("\n");
const table = (header: string, row: (n: number) => string, count = 20) => `${header}\n${lines(row, count)}`;
const jsonl = (row: (n: number) => object) => lines((n) => JSON.stringify(row(n)));
const quoted = (value: unknown) => `"${JSON.stringify(value).replaceAll('"', '""')}"`;
const said = (role: string, content: unknown) => ({ role, content });

async function started(name: string, text: string, options: InitOptions = {}) {
  const out = folderWith({ [name]: text });
  const result = await init({ data: join(out, name), out, ...options });
  const task = await loadTaskFile(join(out, "task.yaml"), {}, { dir: out, notice() {} });
  return { ...result, out, task, file: readYaml(join(out, "task.yaml"), TaskFile) };
}

test("an empty folder reaches a result, and nothing is ever replaced", async () => {
  const folder = folderWith();
  expect(await promptgrid(folder, "init")).toMatchObject({
    code: 0,
    stderr: expect.stringContaining("promptgrid optimize"),
  });
  const job = await promptgrid(folder, "optimize --method gepa --dataset task.yaml --budget 60");
  expect(JSON.parse(job.stdout)).toMatchObject({ status: "completed", cell_id: expect.stringContaining("tickets") });
  expect(readJson(folder, "runs/gepa/tickets/single/sim/0/result.json").simulated).toBe(true);
  await expect(init({ out: folder })).rejects.toThrow("exists already");
});

describe("layouts", () => {
  test.each<[string, string, object, object]>([
    [
      "Q&A: v2.csv",
      table("Title;;\nID;Explanation;Question;Correct Answer", (n) => `0${n};It is ${n};Sum ${n}?;${n + 30}.5`),
      { name: "Q-A-v2", id: "ID", metric: "number" },
      { input: "Sum 0?", expected: ["30.5"] },
    ],
    [
      "math.tsv",
      table(
        "set\tmail body\tlabel",
        (n) => `${["train", "val", "test"][n % 3]}\tMail ${n}\t${n % 2 ? "true" : "no: #1"}`,
      ),
      { name: "my-math", splits: "set", metric: { choice: ["no: #1", "true"] } },
      { input: "Mail 0" },
    ],
    [
      "reference.csv",
      table("question,reference,answer,difficulty", (n) => `Q${n}?,${n + 30},wrong,hard`),
      { expected: "reference" },
      { input: "Q0?" },
    ],
    [
      "objects.jsonl",
      jsonl((n) => ({ ...(n % 2 && { context: "c" }), question: `q${n}`, output: { n, m: 1 } })),
      { metric: "json" },
      { input: "question: q0", expected: ['{"n":0,"m":1}'] },
    ],
    [
      "worked.jsonl",
      jsonl((n) => ({ question: `q${n}`, answer: `She has 3+4=7 jars.\n#### ${n ? n + 30 : "1,200"}` })),
      { metric: { number: { decimal: "." } } },
      { expected: ["1,200"] },
    ],
    [
      "boxed.jsonl",
      jsonl((n) => ({ problem: `q${n}`, level: n, solution: `So it is $\\boxed{\\frac{x}{${n}}}$, as claimed.` })),
      { metric: "exact" },
      { input: "q0", expected: ["\\frac{x}{0}"] },
    ],
    [
      "columns.csv",
      table(",Question,A,B,C,Answer", (n) => `${n},Q${n}?,x,y,z,${"BCA"[n % 3]}`),
      { metric: "choice" },
      { input: "Q0?\n\nA) x\nB) y\nC) z", expected: ["B"] },
    ],
    [
      "unnamed-last.csv",
      table("Answer,C,B,A,Question,", (n) => `${"BCA"[n % 3]},z,y,x,Q${n}?,${n}`),
      { options: ["A", "B", "C"] },
      { input: "Q0?\n\nA) x\nB) y\nC) z", expected: ["B"] },
    ],
    [
      "index.csv",
      table("question,choices,answer", (n) => `Q${n}?,['x' 'y'],${(n + 1) % 2}`),
      { expected_as: "index_from_0" },
      { input: "Q0?\n\nA) x\nB) y", expected: ["B"] },
    ],
    [
      "arc.jsonl",
      jsonl((n) => ({
        question: `q${n}`,
        choices: { text: ["x", "y"], label: n % 2 ? ["A", "B"] : ["1", "2"] },
        answerKey: n % 2 ? "A" : "2",
      })),
      { expected_as: "letter" },
      { input: "q0\n\nA) x\nB) y", expected: ["B"] },
    ],
    [
      "unrounded.csv",
      table("question,ans", (n) => `q${n},${n ? n : 11 / 6}`),
      { metric: "number" },
      { expected: ["1.8333333333333333"] },
    ],
    [
      "signed-codes.csv",
      table("question,answer", (n) => `q${n},+49151234567890${10 + n}`),
      { metric: "exact" },
      { expected: ["+4915123456789010"] },
    ],
    [
      "brackets.csv",
      table("input,target", (n) => `Close no. ${n},${"]".repeat(1 + (n % 12))}`, 60),
      { metric: "exact" },
      { expected: ["]"] },
    ],
    [
      "squad.jsonl",
      jsonl((n) => ({ context: "c", question: `q${n}`, answers: { text: [`x${n}`, `y${n}`], answer_start: [1, 2] } })),
      { metric: "exact" },
      { expected: ["x0", "y0"] },
    ],
    [
      "langsmith.jsonl",
      lines(
        (n) =>
          `{"inputs": {"city": "c${n}", "day": 1.50}, "outputs": {"answer": ${n + 30}.10}, "metadata": {"a": ${n}}}`,
      ),
      { metric: "number" },
      { input: "city: c0\n\nday: 1.50", expected: ["30.10"] },
    ],
    [
      "langfuse.csv",
      table(
        "id,input,expectedOutput,sourceTraceId,createdAt",
        (n) => `i${n},${quoted({ text: `t${n}` })},${quoted(said("assistant", `a${n}`))},x${n},${n}`,
      ),
      { id: "id" },
      { input: "t0", expected: ["a0"] },
    ],
    [
      "promptfoo.csv",
      table("language,body,__expected,__description", (n) => `French,word ${n},icontains: mot${n},mot${n}`),
      { metric: "contains" },
      { input: "language: French\n\nbody: word 0", expected: ["mot0"] },
    ],
    [
      "tests.yaml",
      lines((n) => `- vars: { code: 00${n} }\n  assert: [{ type: equals, value: X${n} }]`),
      { metric: "exact", case_sensitive: true },
      { input: "000", expected: ["X0"] },
    ],
    [
      "sharegpt.jsonl",
      jsonl((n) => ({
        conversations: [
          { from: "human", value: `q${n}` },
          { from: "gpt", value: `a${n}` },
        ],
      })),
      { messages: "conversations" },
      { input: "q0", expected: ["a0"] },
    ],
    [
      "sets.jsonl",
      jsonl((n) => ({ text: `t${n}`, labels: [["fee", "card"], ["pin"], []][n % 3] })),
      { metric: { set: ["card", "fee", "pin"] } },
      { expected: ["fee", "card"] },
    ],
    [
      "coded.csv",
      table("text,label,label_text", (n) => `t${n},${n % 2},${["ham", "spam"][n % 2]}`),
      { metric: { choice: ["ham", "spam"] } },
      { input: "t0" },
    ],
  ])("%s", async (name, text, fields, row) => {
    const { file, task, out, dataset, notes } = await started(name, text, {
      model: "org/M-1",
      taskEndpoints: ["http://localhost:1/v1"],
    });
    expect(file).toMatchObject(fields);
    expect(task.rows[0]).toMatchObject(row);
    expect(notes.join("\n")).toContain("Checked:");
    expect(readYaml(join(out, "grid.yaml"), GridFile)).toMatchObject({
      models: { "M-1": { id: "org/M-1", endpoints: ["http://localhost:1/v1"] } },
      studies: { first: { datasets: [dataset], models: ["M-1"] } },
    });
  });

  test("the model is shown the labels, however many", async () => {
    const { example } = await started(
      "t.csv",
      table("text,category", (n) => `t${n},queue_${n % 90}`, 180),
    );
    expect(example.messages[0].content.match(/queue_\d+/g)).toHaveLength(90);
  });

  const WORKBOOK = `
import sys, zipfile
cell = lambda v: f'<c t="inlineStr"><is><t>{v}</t></is></c>' if isinstance(v, str) else f'<c><v>{v!r}</v></c>'
sheets = {"Notes": [["Read me"]], "Cases": [["Title"], ["question", "answer"]] + [[f"Łódź {n}", 30 + n + 0.1 + 0.2] for n in range(9)]}
with zipfile.ZipFile(sys.argv[1], "w") as z:
    O = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
    z.writestr("xl/workbook.xml", f'<workbook xmlns:r="{O}"><sheets>' + "".join(f'<sheet name="{s}" sheetId="{i}" r:id="r{i}"/>' for i, s in enumerate(sheets, 1)) + "</sheets></workbook>")
    z.writestr("xl/_rels/workbook.xml.rels", "<Relationships>" + "".join(f'<Relationship Id="r{i}" Type="{O}/worksheet" Target="worksheets/sheet{i}.xml"/>' for i in (1, 2)) + "</Relationships>")
    for i, rows in enumerate(sheets.values(), 1):
        body = "".join(f'<row r="{r}">' + "".join(cell(v).replace("<c", f'<c r="{"AB"[c]}{r}"', 1) for c, v in enumerate(row)) + "</row>" for r, row in enumerate(rows, 1))
        z.writestr(f"xl/worksheets/sheet{i}.xml", f"<worksheet><sheetData>{body}</sheetData></worksheet>")`;

  test("a workbook's sheet is asked for, and its numbers are as Excel shows them", async () => {
    const out = folderWith();
    const data = join(out, "book.xlsx");
    execFileSync("python3", ["-c", WORKBOOK, data]);
    await expect(init({ data, out })).rejects.toThrow("Pass --sheet with one of: Notes, Cases");
    await init({ data, out, sheet: "cases" });
    const task = await loadTaskFile(join(out, "task.yaml"), {}, { dir: out, notice() {} });
    expect(task.rows.slice(0, 3)).toMatchObject([0, 1, 2].map((n) => ({ input: `Łódź ${n}`, expected: [`3${n}.3`] })));
    await expect(ownTask({ data }, {})).rejects.toThrow("several sheets: Notes, Cases");
  });
});

test("a spreadsheet's total is left out", async () => {
  const { task } = await started("rows.csv", `${table("question,answer", (n) => `q${n},${n}`)}\nTotal,190`);
  expect(task.rows).toHaveLength(20);
});

describe("questions", () => {
  test.each<[string, string, InitOptions, object]>([
    [
      table("statement,same,opposite", (n) => `s${n},a${n},b${n}`),
      "--expected",
      { expected: "same", input: ["statement"] },
      { expected: "same" },
    ],
    [
      table("question,hint,answer", (n) => `q${n},h${n},a${n}`),
      "--input",
      { input: ["question"] },
      { input: "{{question}}" },
    ],
    [
      jsonl((n) => ({ text: `t${n}`, expected: [`a${n}`, "b"] })),
      "--lists",
      { lists: "alternatives" },
      { metric: "exact" },
    ],
    [
      table("question,A,B,C,answer", (n) => `q${n},x,y,z,${1 + (n % 2)}`),
      "--expected-as",
      { expectedAs: "index_from_1" },
      { expected_as: "index_from_1" },
    ],
    [
      table("question;answer", (n) => `q${n};${n + 1},250`),
      "--decimal",
      { decimal: "," },
      { metric: { number: { decimal: "," } } },
    ],
    [
      table("question,answer", (n) => `q${n},The shelf now holds item${n} in all`),
      "--metric",
      { metric: "exact" },
      { metric: "exact" },
    ],
    [
      lines((n) => `Which of these is the one numbered ${n}?,x${n},y${n},${"AB"[n % 2]}`),
      "--columns",
      { columns: ["question", "A", "B", "answer"] },
      { options: ["A", "B"] },
    ],
    [
      table("question,answer", (n) => `q${n},${n ? n + 30 : "n/a"}`),
      "--metric",
      { metric: "exact" },
      { metric: "exact" },
    ],
  ])("what cannot be told is asked for, case %#", async (text, flag, answer, fields) => {
    const out = folderWith({ rows: text });
    await expect(init({ data: join(out, "rows"), out })).rejects.toMatchObject({
      exitCode: 2,
      message: expect.stringContaining(flag),
    });
    expect(existsSync(join(out, "task.yaml"))).toBe(false);
    expect((await started("rows", text, answer)).file).toMatchObject(fields);
  });

  test.each([[["A", "C"]], ["AC"], ["A, C"], [[0, 2]]])(
    "%j may be all the right options, or any of them",
    async (some) => {
      const one = typeof some[0] === "number" ? 1 : "B";
      const rows = jsonl((n) => ({ question: `q${n}`, options: ["x", "y", "z"], answers: n ? one : some }));
      await expect(started("rows.jsonl", rows)).rejects.toThrow("--lists");
      const { task } = await started("rows.jsonl", rows, { lists: "set" });
      const scores = ["Answer: C, A", "Answer: A"].map(async (reply) => (await gradeReply(task, reply)).score);
      expect(await Promise.all(scores)).toEqual([1, 0]);
    },
  );

  test("a stray option is named with its line, and a mask is not taken for indexes", async () => {
    const rows = (answer: (n: number) => unknown) =>
      jsonl((n) => ({ question: `q${n}`, options: ["x", "y", "z"], answer: answer(n) }));
    await expect(
      started(
        "rows.jsonl",
        rows((n) => (n === 4 ? "E" : "A")),
      ),
    ).rejects.toThrow(/line 5: answer is E.*letter/);
    await expect(
      started(
        "rows.jsonl",
        rows(() => [0, 0, 1]),
        { lists: "set" },
      ),
    ).rejects.toThrow("No way fits every row");
  });

  test("on a terminal they are asked, until the answer is a choice", () => {
    const out = folderWith({ "rows.csv": table("foo,bar", (n) => `q${n},a${n}`) });
    const typist = `
import os, pty, sys
pid, fd = pty.fork()
if not pid: os.execvp(sys.argv[1], sys.argv[1:])
for reply in (b"7\\n", b"2\\n"):
    seen = b""
    while b"Number:" not in seen: seen += os.read(fd, 999)
    os.write(fd, reply)
try:
    while os.read(fd, 999): pass
except OSError: pass`;
    execFileSync("python3", ["-c", typist, process.execPath, join(ROOT, "dist/promptgrid.js"), "init", "rows.csv"], {
      cwd: out,
      timeout: 60_000,
    });
    expect(readYaml(join(out, "task.yaml"), TaskFile)).toMatchObject({ input: "{{foo}}", expected: "bar" });
  });

  test("assertions that no one metric stands for are refused", async () => {
    const text = table("body,__expected", (n) => `b${n},${n ? "contains:x" : "javascript: output.length < 5"}`);
    await expect(started("t.csv", text)).rejects.toThrow("the assertions javascript, contains");
  });
});

describe("chats", () => {
  const chat = (n: number, system = "Give the sum alone.") => [
    said("system", system),
    said("user", "1 plus 1?"),
    said("assistant", "2"),
    said("user", [{ type: "text", text: `And ${n} plus 100?` }]),
    said("assistant", `${n + 100}`),
  ];

  test("turns arrive as turns, just as init shows them, and a row's own turn is never taken for the answer", async () => {
    const { out, example, task } = await started(
      "chats.jsonl",
      jsonl((n) => ({ messages: chat(n) })),
    );
    expect(example.messages.map(({ content }) => content)).toEqual([
      "Give the sum alone.",
      "1 plus 1?",
      "2",
      expect.stringMatching(/^And/),
    ]);
    const model = await scriptedModel(() => example.right);
    const flags = `run --dataset task.yaml --only ${task.splits.train[0]} --model m --task-endpoints ${model.url}`;
    expect(JSON.parse((await promptgrid(out, flags)).stdout).mean).toBe(1);
    expect(model.requests[0].messages).toEqual(example.messages);
    await promptgrid(out, `${flags} --topology sequential`);
    expect(model.requests.at(-1).messages.slice(1, 3)).toEqual(example.messages.slice(1, 3));
    const simulated = await promptgrid(out, "run --dataset task.yaml --split all --model sim");
    expect(JSON.parse(simulated.stdout).mean).toBeGreaterThan(0);
  });

  test("system messages that differ stay with their rows", async () => {
    const { example } = await started(
      "chats.jsonl",
      jsonl((n) => ({ messages: chat(n, `You are clerk ${n}.`) })),
    );
    expect(example.messages[0].content).toMatch(/^Read the conversation.*\n\nYou are clerk \d+\.\n\nEnd with/);
  });

  test("a tool call or an image is refused with its place", async () => {
    const rows = (turn: object) => jsonl((n) => ({ messages: n === 2 ? [said("user", "q"), turn] : chat(n) }));
    await expect(started("c.jsonl", rows({ role: "assistant", tool_calls: [{}] }))).rejects.toThrow(
      "line 3: message 2 calls a tool",
    );
    await expect(started("c.jsonl", rows(said("user", [{ type: "image_url" }])))).rejects.toThrow("besides text");
  });

  test("a task that sends the list as text is refused, since it shows the answer", async () => {
    const fields = { data: "c.jsonl", input: "{{messages}}", expected: "{{ messages[-1].content }}" };
    await expect(ownTask(fields, { "c.jsonl": jsonl((n) => ({ messages: chat(n) })) })).rejects.toThrow(
      "write messages: messages",
    );
  });
});

test.each<[object, (n: number) => string, RegExp[]]>([
  [{}, (n) => `q${n},a${n}`, []],
  [{}, (n) => `it is a${n},a${n}`, [/input holds the expected answer in 100/]],
  [
    { metric: "contains" },
    (n) => `q${n},${["safe", "barely safe"][n % 2]}`,
    [/Another row's answer scores 50/, /"barely safe" contains "safe"/],
  ],
  [{ metric: { module: "always.mjs" } }, (n) => `q${n},a${n}`, [/Another row's/, /handed back/, /An empty reply/]],
  [{ metric: { module: "never.mjs" } }, (n) => `q${n},a${n}`, [/scores 0, and not 1/]],
])("doctor tries the metric %j, case %#", async (fields, row, faults) => {
  const files = {
    "rows.csv": table("q,a", row),
    "always.mjs": "export default () => 1",
    "never.mjs": "export default () => 0",
  };
  const found = await metricFaults(await ownTask(fields, files));
  expect(found?.map(({ text }) => text)).toEqual(faults.map((fault) => expect.stringMatching(fault)));
});
