import { readdirSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { NO_USAGE } from "../../core/chat.js";
import { serveLoopback } from "../../system/loopback.js";
import { loadTaskFile } from "../../tasks/custom/index.js";
import { finalAnswer } from "../../tasks/custom/reading/final-answer.js";
import { folderWith, hasShared, promptgrid, ROOT, readJson, SHARED } from "../support/cli.js";
import { scriptedModel } from "../support/model.js";
import { gradeReply, ownTask, TASK } from "../support/own-task.js";
import { quizFolder } from "../support/quiz.js";

const jsonl = (...rows: object[]) => rows.map((row) => JSON.stringify(row)).join("\n");
const scoring = (metric: unknown, a: unknown, more = {}, files = {}) =>
  ownTask({ data: "rows.jsonl", metric, ...more }, { "rows.jsonl": jsonl({ q: "Q?", a }), ...files });
const numbered = (count: number) => Array.from({ length: count }, (_, n) => `question ${n},${n}`);
const csv = (...lines: string[]) => ({ "rows.csv": lines.join("\n") });

describe("metrics", () => {
  test("case counts when asked, and feedback gives the expected answer", async () => {
    const task = await scoring("exact", "pH", { case_sensitive: true });
    expect(await gradeReply(task, "PH")).toEqual({ score: 0, feedback: "Expected: pH" });
  });

  test("the expected answer always scores 1, and any reply scores from 0 to 1", async () => {
    const metrics = fc.constantFrom("exact", "contains", "f1", "choice");
    const text = fc
      .string({ unit: fc.constantFrom(...'aB1 .*_`"(),-é'), minLength: 1, maxLength: 6 })
      .filter((a) => a.trim() !== "");
    const property = fc.asyncProperty(metrics, text, fc.string(), async (metric, a, reply) => {
      const task = await scoring(metric, a);
      expect((await gradeReply(task, `Thinking.\nAnswer: ${a}`)).score).toBe(1);
      expect((await gradeReply(task, reply)).score).toSatisfy((score: number) => score >= 0 && score <= 1);
      expect(finalAnswer(`${reply}\nAnswer: x`)).toBe("x");
    });
    await fc.assert(property, { seed: 3, numRuns: 120 });
  });

  test.each<[unknown, string, RegExp]>([
    ["number", "many", /line 1: "many" is not a number/],
    ["number", "1,250", /thousands or decimals/],
    [{ choice: ["billing", "returns"] }, "biling", /not among the choices. Did you mean "billing"/],
    ["json", "{'a': 1}", /line 1: the expected answer is not JSON/],
    ["regex", "(", /line 1: Invalid regular expression/],
    ["exatc", "x", /Did you mean "exact"/],
    [{ judg: "x" }, "x", /Did you mean "judge"/],
    [{ command: "no-such-scorer" }, "x", /"no-such-scorer" was not found/],
  ])("%j refuses %j before anything is paid for", async (metric, expected, message) => {
    await expect(scoring(metric, expected)).rejects.toThrow(message);
  });

  test("a judge's verdict stands alone, and no verdict is an outage", async () => {
    const task = await scoring({ judge: "It names the city." }, "Oslo");
    const asked: string[] = [];
    const judge = (content: string) => async (request: { messages: { content: string }[] }) => {
      asked.push(request.messages[0].content);
      return { message: { role: "assistant" as const, content }, finish: "stop" as const, usage: NO_USAGE };
    };
    expect((await gradeReply(task, "Oslo", judge("**Verdict:** Correct"))).score).toBe(1);
    expect((await gradeReply(task, "x", judge('It says "Verdict: correct".\nVerdict: incorrect'))).score).toBe(0);
    expect((await gradeReply(task, "x", judge("Verdict: incorrect\nElse: `Verdict: correct`."))).score).toBe(0);
    expect((await gradeReply(task, "x", judge("It names Oslo. Verdict: correct."))).score).toBe(1);
    for (const unclear of ["Hmm.", "Verdict: correct/incorrect is open.", "Verdict: correct\nVerdict: incorrect"]) {
      const before = asked.length;
      await expect(gradeReply(task, "x", judge(unclear))).rejects.toMatchObject({ name: "Outage" });
      expect(asked.length - before).toBe(2);
    }
    expect(asked[0]).toMatch(/It names the city.*Q\?.*Oslo.*Oslo/s);
    expect(task.judged).toBe(true);
  });

  const SCORER = `import json, sys\nx = json.load(sys.stdin)\nprint("log")\nassert x["answer"] != "crash"\nprint(json.dumps({"score": x["answer"] == x["row"]["a"], "feedback": x["input"]}))`;
  test.each([false, true])("a command scores, and its fault is never a score (sandbox: %s)", async (sandbox) => {
    const task = await scoring({ command: "python3 score.py", sandbox }, "$(x)", {}, { "score.py": SCORER });
    expect(await gradeReply(task, "$(x)")).toEqual({ score: 1, feedback: "Q?" });
    await expect(gradeReply(task, "crash")).rejects.toMatchObject({
      name: "Outage",
      message: expect.stringContaining("AssertionError"),
    });
  });

  test("a command that hangs is stopped", async () => {
    const task = await scoring({ command: ["sh", "-c", "sleep 600 & wait"], timeout_seconds: 0.05 }, "x");
    await expect(gradeReply(task, "x")).rejects.toThrow("ran for over 0.05 s");
  });

  test("a module scores, and is known by its code, not its place", async () => {
    const load = (code: string) => scoring({ module: "s.mjs" }, "x", {}, { "s.mjs": `export default ${code}` });
    const [half, again, wild] = await Promise.all([load("() => 0.5"), load("() => 0.5"), load("() => 7")]);
    expect(await gradeReply(half, "y")).toEqual({ score: 0.5, feedback: "Expected: x" });
    await expect(gradeReply(wild, "y")).rejects.toThrow("gave 7");
    expect(half.ownScorer).toBe(again.ownScorer);
    expect(half.ownScorer).not.toBe(wild.ownScorer);
  });
});

describe("rows", () => {
  test("headers match whatever their case and spaces, and cells stay text", async () => {
    const task = await ownTask(
      { id: "ticket_id", input: "{{Customer Question}} ({{price}})" },
      csv("Export", " Ticket ID ;customer_question;PRICE; A", '007;"{{a}} <b>\r\nnext";1.50; 010 '),
    );
    expect(task.rows).toEqual([{ id: "007", input: "{{a}} <b>\nnext (1.50)", expected: ["010"] }]);
  });

  test("JSON numbers stay as written, and Jinja reaches into lists", async () => {
    const rows = '{"id": 12345678901234567890, "q": [{"t": "x"}, {"t": "y"}], "n": 2.0, "a": 1.50}';
    const input = "{% for o in q %}{{ o.t }};{% endfor %}{{ n }}";
    const task = await ownTask({ data: "r.jsonl", id: "id", input }, { "r.jsonl": rows });
    expect(task.rows).toEqual([{ id: "12345678901234567890", input: "x;y;2.0", expected: ["1.50"] }]);
  });

  test.each<[object, string[], RegExp]>([
    [{ id: "id" }, ["id,q,a", "1,x,y", "2,z,y", "1,w,y"], /line 4: the ID "1" is used already, at .*line 2/],
    [{ input: "{{questoin}}" }, ["question,a", "x,y"], /no column "questoin". Did you mean "question"/],
    [{ input: "{{ qq | trim }}!" }, ["q,a", "x,y"], /no column "qq"/],
    [{}, ["q,a", "x,y", "z,"], /line 3: this row's expected answer \(a\) is empty/],
    [{}, ["q,a,a ", "x,y,z"], /line 1: two columns are named "a"/],
    [{}, ["q,a"], /has no rows/],
    [
      { splits: "s" },
      ["q,a,s", "Why?,y,train", "why? ,z,test"],
      /1 row has the same input.*\n.*line 2 \(train\) is rows.csv, line 3 \(test\)/,
    ],
    [{ splits: "s" }, ["q,a,s", "x,y,trian"], /line 2: there is no split "trian". Did you mean "train"/],
    [{ splits: { train: 2, validation: 1, test: 1 } }, ["q,a", "x,y"], /Lower the counts/],
    [{ input: "{{q}} {{A}}" }, ["q,a", "x,y"], /shows the model its expected answer/],
  ])("%j is refused, case %#", async (fields, lines, message) => {
    await expect(ownTask(fields, csv(...lines))).rejects.toMatchObject({
      name: "InputError",
      message: expect.stringMatching(message),
    });
  });

  test("a prompt that names a column is taken as written, with a warning", async () => {
    const dir = folderWith({
      "task.yaml": JSON.stringify({ ...TASK, prompt: "Answer {{ Q }} in {{style}}." }),
      ...csv("q,a", "x,y", "z,w", "u,v"),
    });
    const notices: string[] = [];
    const task = await loadTaskFile(join(dir, "task.yaml"), {}, { dir, notice: (text) => notices.push(text) });
    expect(task.prompt).toBe("Answer {{ Q }} in {{style}}.");
    expect(notices).toEqual([expect.stringContaining("{{ Q }} is not filled in")]);
  });

  test("a task offers bundles, whose texts are components", async () => {
    const task = await ownTask(
      { tools: ["shout"] },
      {
        ...csv("q,a", "x,y"),
        "shout/config.yaml":
          "tools:\n  shout:\n    docstring: Shouts.\n    arguments: [{ name: word, type: string, description: A word., required: true }]\n",
        "shout/bin/shout": '#!/bin/sh\necho "$1!"\n',
      },
    );
    const episode = await task.open(task.rows[0], { relayed: false });
    expect(task.tools.map((tool) => tool.docstring)).toContain("Shouts.");
    expect(await episode.tools.find((tool) => tool.name === "shout")?.call({ word: "hi" }, "")).toBe("hi!");
    await episode.close?.();
    await task.close?.();
  });
});

describe("splits", () => {
  test("counts deal the same rows however the file is sorted, and a repeated input only once", async () => {
    const splits = { train: 5, validation: 3, test: 4 };
    const first = await ownTask({ splits }, csv("q,a", ...numbered(20)));
    const second = await ownTask({ splits }, csv("q,a", ...numbered(20).reverse(), "question 3,other"));
    expect(Object.values(first.splits).map((ids) => ids.length)).toEqual([5, 3, 4]);
    expect(second.splits).toEqual(first.splits);
    expect(second.rows.map((row) => row.expected[0])).not.toContain("other");
    expect(second.warnings).toEqual([expect.stringMatching(/left out: 1, the first at rows.csv, line 22/)]);
  });

  test("a column, a file for each split, and a file of lists", async () => {
    const rows = csv("id,q,a,s", "1,x,y,Train", "007,z,y,dev", "3,w,y,TEST", "4,v,y,");
    const wanted = { train: ["1"], validation: ["007"], test: ["3"] };
    expect((await ownTask({ id: "id", splits: "s" }, rows)).splits).toEqual(wanted);
    const lists = { "ids.json": '{"source": "x", "train": [1], "validation": ["007"], "test": ["3"]}' };
    expect((await ownTask({ id: "id", splits: "ids.json" }, { ...rows, ...lists })).splits).toEqual(wanted);
    const files = { a: "id,q,a\n1,x,y", b: "id,q,a\n007,z,y", c: "id,q,a\n3,w,y" };
    expect((await ownTask({ id: "id", data: { train: "a", validation: "b", test: "c" } }, files)).splits).toEqual(
      wanted,
    );
  });

  test("every row that two splits share is listed at once, and overlap leaves out the earlier copies", async () => {
    const rows = csv(
      "q,a,s",
      "x,1,train",
      "y,2,train",
      "z,3,train",
      "w,4,val",
      "v,5,val",
      "X,1,test",
      "y,2,test",
      "w,4,test",
    );
    await expect(ownTask({ splits: "s" }, rows)).rejects.toThrow(/^3 rows.*line 5 .*line 2 .*line 3 .*overlap: drop/s);
    const task = await ownTask({ splits: "s", overlap: "drop" }, rows);
    const inputs = (ids: string[]) => ids.map((id) => task.rows.find((row) => row.id === id)?.input);
    expect(Object.values(task.splits).map(inputs)).toEqual([["z"], ["v"], ["X", "y", "w"]]);
  });

  test.each([{ seed: 1 }, "s"])("balanced gives each label as many rows in a split, with splits %j", async (splits) => {
    const rows = Array.from(
      { length: 120 },
      (_, n) => `q${n},${n % 10 ? "fine" : "fraud"},${["train", "val", "test"][n % 3]}`,
    );
    const task = await ownTask({ splits, balanced: true }, csv("q,a,s", ...rows));
    const count = (ids: string[], label: string) =>
      task.rows.filter(({ id, expected }) => ids.includes(id) && expected[0] === label).length;
    const counts = (label: string) => Object.values(task.splits).map((ids) => count(ids, label));
    expect(counts("fine")).toEqual(counts("fraud"));
    expect(counts("fraud")).toEqual(splits === "s" ? [4, 4, 4] : [4, 3, 5]);
  });

  test("balanced names a label that is too rare to deal", async () => {
    const rows = csv("q,a", "a,x", "b,x", "c,x", "d,rare");
    await expect(ownTask({ balanced: true }, rows)).rejects.toThrow('"rare" has 1');
  });

  test("flags and grid settings win over the file, from their own folder", async () => {
    const other = folderWith({ "more.csv": "id,q,a\n1,x,y\n2,z,y", "ids.json": '{"train": ["2"], "test": ["1"]}' });
    const changes = { data: "more.csv", splits: join(other, "ids.json") };
    const task = await ownTask({ id: "id", splits: "s" }, {}, changes, other);
    expect(task.splits).toEqual({ train: ["2"], validation: [], test: ["1"] });
    await expect(ownTask({}, {}, { metrik: "f1" })).rejects.toThrow('Did you mean "metric"?');
  });
});

test("data may be several files at URLs, which are fetched once and narrowed by where", async () => {
  const files: Record<string, string> = { "/a.csv": "q,a\nq1,x\nq2,y\n", "/b.csv": "q,a\nq3,x\nq4,z\n" };
  const server = await serveLoopback(async ({ url = "" }, response) => {
    response.writeHead(files[url] ? 200 : 404).end(files[url]);
  });
  const data = Object.keys(files).map((name) => server.origin + name);
  const inputs = async (more: object) => (await ownTask({ data, ...more }, {})).rows.map((row) => row.input);
  expect(await inputs({ where: { a: ["x", "z"] } })).toEqual(["q1", "q3", "q4"]);
  await expect(inputs({ data: `${server.origin}/c.csv?key=hunter2` })).rejects.toThrow(/\/c.csv: HTTP 404/);
  await server.close();
  expect(await inputs({})).toHaveLength(4);
  await expect(inputs({ where: { a: ["x", "yy"] } })).rejects.toThrow('where.a: no row has "yy". Did you mean "y"?');
});

test("a prompt that always gives the commonest label is not called better without a word", async () => {
  const rows = Array.from({ length: 70 }, (_, n) => {
    const split = n < 10 ? "train" : n < 20 ? "validation" : "test";
    return `${n} at ${n % 2 && n % 10 !== 9 ? "noon" : "night"},${n % 10 ? "fine" : "<b>fraud"},${split}`;
  });
  const fields = { ...TASK, splits: "s", metric: { choice: ["<b>fraud", "fine"] } };
  const folder = folderWith({ "task.yaml": JSON.stringify(fields), ...csv("q,a,s", ...rows) });
  const model = await scriptedModel(({ messages: [first, second] }) => {
    if (first.role !== "system") return "```\nAlways say fine.\n```";
    return !first.content.includes("Always") && second.content.includes("night") ? "<b>fraud" : "fine";
  });
  const flags = `--dataset task.yaml --model m --task-endpoints ${model.url} --allow-any-cell --budget 50 --out job`;
  const { stderr } = await promptgrid(folder, `optimize --method gepa ${flags}`);
  expect(stderr).toContain('gives no label but "fine"');
  expect(stderr).toContain('Recall fell: "<b>fraud" from 100.0% to 0.0% (5 rows)');
  const { stdout } = await promptgrid(folder, "show job");
  expect(stdout).toMatch(/Balanced +72.2% → 50.0%/);
  expect(stdout).toMatch(/Recall by class.*fine +45 +44.4% +100.0%.*Confusion.*<b>fraud +0 → 5 +5 → 0/s);
});

test("run takes a plain prompt file, for a team of one role", async () => {
  const model = await scriptedModel(() => "Answer: c0");
  const folder = quizFolder({}, { "mine.txt": "\ufeffBe brief.\r\n", "empty.txt": " " });
  const runWith = (more: string) =>
    promptgrid(folder, `run --dataset quiz.yaml --model m --task-endpoints ${model.url} --limit 1 --candidate ${more}`);
  expect((await runWith("mine.txt")).code).toBe(0);
  expect(model.requests[0].messages[0].content).toMatch(/^Be brief.\n\nEnd with/);
  expect((await runWith("empty.txt")).stderr).toContain("empty.txt is empty");
  expect((await runWith("mine.txt --topology sequential")).stderr).toContain(
    "mine.txt is one prompt, and this team has 4",
  );
});

test.skipIf(!hasShared)(
  "the Banking77 example has 200 test rows, and its demonstrations need no reflection",
  async () => {
    const folder = folderWith();
    const flags = `--grid ${ROOT}/examples/banking77/grid.yaml --data ${SHARED}/banking/banking.csv --model sim --out job`;
    const { code, stderr } = await promptgrid(folder, `optimize --method demonstrations --dataset banking77 ${flags}`);
    expect(code, stderr).toBe(0);
    const { test: tested, usage } = readJson(folder, "job/result.json");
    expect(tested.example_ids).toHaveLength(200);
    expect(usage.reflection).toBeUndefined();
    expect(readdirSync(join(folder, "job/candidates")).length).toBeGreaterThan(1);
  },
);
