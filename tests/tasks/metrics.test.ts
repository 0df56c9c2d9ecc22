import fc from "fast-check";
import { expect, test } from "vitest";
import { gradeReply, ownTask } from "../support/own-task.js";
import { CASES } from "./metric-cases.js";

const scoring = (metric: unknown, a: unknown, q = "Q?") =>
  ownTask({ data: "rows.jsonl", metric }, { "rows.jsonl": JSON.stringify({ q, a }) });

test.each(CASES)(
  "$metric against $expected",
  async ({ metric, expected, question, right = [], wrong = [], partly }) => {
    const task = await scoring(metric, expected, question);
    const wanted = [
      ...right.map((reply) => [reply, 1]),
      ...wrong.map((reply) => [reply, 0]),
      ...Object.entries(partly ?? {}),
    ];
    const misread = [];
    for (const [reply, score] of wanted) {
      const grade = await gradeReply(task, String(reply));
      if (grade.score !== score) misread.push(`${JSON.stringify(reply)} scores ${grade.score}`);
    }
    expect(wanted.length).toBeGreaterThan(0);
    expect(misread).toEqual([]);
  },
);

const around = (...forms: string[]) =>
  fc.constantFrom(...forms).map((form) => (text: string) => form.replace("@", () => text));
const MARKUP = around(
  "@",
  "**@**",
  "*@*",
  "`@`",
  '"@"',
  "“@”",
  "「@」",
  "$@$",
  "\\(@\\)",
  "\\boxed{@}",
  "$\\boxed{\\text{@}}$",
);
const ENDING = around("@", "@.", "@。", "@  ");
const PLACE = around(
  "@",
  "Answer: @",
  "Let me think about 3 things.\n\n**Final Answer:** @",
  "ANSWER：@\r\n\r\nI hope that helps!",
  "### Answer\n@",
  "Answer:\n\n```\n@\n```",
  "Answer: 999\nNo, wait.\nAnswer: @",
  "After 2 steps, the final answer is @",
  "<answer>\n@\n</answer>",
);

test.each<[unknown, string, string[]]>([
  ["exact", "New York", ["new york", "York"]],
  ["contains", "York", ["New York", "Yorkshire"]],
  ["f1", "New York", ["New York", "York City", "Rome"]],
  ["number", "-1200.5", ["-1,200.5", "1200.5", "-2401/2"]],
  [{ choice: ["A", "B"] }, "B", ["B", "(b)", "A", "A or B"]],
  [{ set: ["x", "y", "z"] }, "x, y", ["y, x", "x"]],
])("under %j an answer scores the same in every ordinary wrapping", async (metric, expected, answers) => {
  const task = await scoring(metric, expected);
  const bare = await Promise.all(answers.map(async (answer) => (await gradeReply(task, answer)).score));
  expect([Math.min(...bare), Math.max(...bare)]).toEqual([0, 1]);
  const property = fc.asyncProperty(
    fc.nat(answers.length - 1),
    MARKUP,
    ENDING,
    PLACE,
    async (index, markup, end, place) => {
      const reply = place(end(markup(answers[index])));
      expect([reply, (await gradeReply(task, reply)).score]).toEqual([reply, bare[index]]);
    },
  );
  await fc.assert(property, { seed: 5, numRuns: 400 });
});

test("a number is read as each locale writes it", async () => {
  const tasks = { ".": await scoring("number", "1"), ",": await scoring({ number: { decimal: "," } }, "1") };
  const locales = fc.constantFrom("en", "de", "fr", "de-CH", "en-IN", "sv", "ru", "pt-BR", "ja", "mr");
  const property = fc.asyncProperty(locales, fc.integer({ min: -1e9, max: 1e9 }), async (locale, cents) => {
    const format = new Intl.NumberFormat(locale);
    const task = tasks[format.format(1.5).includes(",") ? "," : "."];
    const row = { ...task.rows[0], expected: [String(cents / 100).replace(".", task === tasks[","] ? "," : ".")] };
    const scoreOf = async (value: number) => (await task.score(row, { text: format.format(value) }, {} as never)).score;
    expect([await scoreOf(cents / 100), await scoreOf(cents / 100 + 1)]).toEqual([1, 0]);
  });
  await fc.assert(property, { seed: 6, numRuns: 300 });
});
