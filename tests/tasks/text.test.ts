import { execFileSync } from "node:child_process";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { callText, parseCall } from "../../tasks/benchmarks/apibank/calls.js";
import { writtenCalls } from "../../tasks/benchmarks/bfcl/calls.js";
import { extractLetter } from "../../tasks/benchmarks/gpqa/extract.js";
import { extractShortAnswer } from "../../tasks/benchmarks/hotpotqa/score.js";
import { lastBoxed, normalize } from "../../tasks/benchmarks/math/equivalence.js";
import { decimalKey, roundToThree, toFloat } from "../../tasks/benchmarks/programs/numbers.js";
import { parseJson, parseLiteral } from "../../tasks/benchmarks/python/parse.js";
import { equal, Group, toJson, toLiteral } from "../../tasks/benchmarks/python/values.js";
import { calculator } from "../../tasks/benchmarks/shared/calculator.js";
import { fencedBlocks, finalText } from "../../tasks/benchmarks/shared/reply.js";
import { matches } from "../../tasks/benchmarks/toolhop/score.js";
import { fenced } from "../support/benchmarks.js";

const SEEDED = { seed: 7, numRuns: 300 };
const calculate = (expression: string) => calculator.call({ expression }, "");

/** What Python makes of each of the test's own inputs, or null where it raises. */
function python(expression: string, inputs: unknown[]) {
  const program = `import ast, json, re, sys
from decimal import Decimal
from math import *
def one(x):
    try: return ${expression}
    except Exception: return None
print(json.dumps([one(x) for x in json.load(sys.stdin)]))`;
  return JSON.parse(
    execFileSync("python3", ["-W", "ignore", "-c", program], { input: JSON.stringify(inputs) }).toString(),
  );
}

const scalar = fc.oneof(
  fc.constant(null),
  fc.boolean(),
  fc.bigInt(),
  fc.double({ noNaN: true, noDefaultInfinity: true }),
  fc.string({ unit: "binary" }),
  fc.string(),
);
const { json, value } = fc.letrec((tie) => {
  const nested = (name: string) => [
    fc.array(tie(name), { maxLength: 3 }),
    fc.array(fc.tuple(fc.string(), tie(name)), { maxLength: 3 }).map((pairs) => new Map(pairs)),
  ];
  const tuple = fc.array(tie("value"), { maxLength: 3 }).map((items) => new Group("tuple", items));
  return {
    json: fc.oneof({ maxDepth: 3 }, scalar, ...nested("json")),
    value: fc.oneof({ maxDepth: 3 }, scalar, tuple, ...nested("value")),
  };
});

describe("Python's values", () => {
  test("JSON and literals come back as they were written", () => {
    fc.assert(
      fc.property(json, (one) => void expect(parseJson(toJson(one))).toEqual(one)),
      SEEDED,
    );
    fc.assert(
      fc.property(value, (one) => void expect(parseLiteral(toLiteral(one))).toEqual(one)),
      SEEDED,
    );
  });

  test("a literal is read exactly when Python reads it, and as the same value", () => {
    const pieces = [
      "1",
      "0",
      "07",
      "1.5",
      "1e3",
      "1_0",
      "0x1f",
      "-",
      ",",
      " ",
      "'a\\n'",
      '"b"',
      "r'\\d'",
      "True",
      "None",
      ...[..."[]()x."],
      "{'k':",
      "}",
    ];
    const scraps = fc
      .array(fc.constantFrom(...pieces), { minLength: 1, maxLength: 5 })
      .map((parts) => parts.join("").trim());
    const texts = [...fc.sample(scraps, { seed: 7, numRuns: 3000 }), ...fc.sample(value, SEEDED).map(toLiteral)];
    const theirs = python("re.sub(r'(?<![a-z])inf(?![a-z])', '1e999', repr(ast.literal_eval(x)))", texts);
    expect(theirs.filter(Boolean).length).toBeGreaterThan(600);
    for (const [n, text] of texts.entries()) {
      if (theirs[n] !== "Ellipsis")
        expect(parseLiteral(text), text).toEqual(theirs[n] === null ? undefined : parseLiteral(theirs[n]));
      if (theirs[n] && theirs[n] !== "Ellipsis") expect(parseLiteral(text), text).toBeDefined();
    }
  });

  test.each([
    ["1", "1.0", true],
    ["True", "1", true],
    ["{'a': 1, 'b': 2}", "{'b': 2, 'a': 1}", true],
    ["(1, 2)", "[1, 2]", false],
    ["'1'", "1", false],
    ["9007199254740993", "9007199254740992.0", false],
  ])("%s == %s is %s", (a, b, same) => {
    expect(equal(parseLiteral(a), parseLiteral(b))).toBe(same);
  });

  test("decimals, floats and rounding agree with Python's", () => {
    const token = fc
      .array(fc.constantFrom(..."00115.e-+_"), { minLength: 1, maxLength: 5 })
      .map((parts) => parts.join(""));
    const pairs = fc.sample(fc.tuple(token, token), { seed: 7, numRuns: 5000 });
    const same = ([a, b]) => (decimalKey(a) && decimalKey(b) ? decimalKey(a) === decimalKey(b) : null);
    expect(pairs.map(same)).toEqual(python("Decimal(x[0]) == Decimal(x[1])", pairs));
    const texts = [...pairs.map(([a]) => a), "0.0625", "0.1875", "-0.3125", "2.0005", "1.0015"].filter(
      (text) => !/e.{3}/.test(text),
    );
    const rounded = texts.map((text) => (Number.isNaN(toFloat(text)) ? null : roundToThree(toFloat(text)) + 0));
    expect(rounded).toEqual(python("round(float(x), 3) + 0", texts));
  });
});

describe("the calculator", () => {
  test("agrees with Python", async () => {
    const { expression } = fc.letrec((tie) => ({
      expression: fc.oneof(
        { maxDepth: 3 },
        fc.constantFrom(
          "0",
          "1",
          "2",
          "7",
          "0.1",
          "2.5",
          "1e-7",
          "1e16",
          "12345678901234567890123",
          "pi",
          "3**40",
          "2**-2",
        ),
        fc
          .tuple(tie("expression"), fc.constantFrom("+", "-", "*", "/", "//", "%", "* -"), tie("expression"))
          .map((parts) => parts.join(" ")),
        fc
          .tuple(fc.constantFrom("", "-", "sqrt", "floor", "ceil"), tie("expression"))
          .map(([name, inner]) => `${name}(${inner})`),
      ),
    }));
    const texts = fc.sample(expression, { seed: 7, numRuns: 2000 });
    const theirs = python("repr(eval(x))", texts);
    for (const [n, text] of texts.entries())
      expect(await calculate(text), text).toEqual(theirs[n] ?? expect.stringMatching(/^ERROR: /));
  });

  test.each([
    ["8/2", "4.0"],
    ["-2**2", "-4"],
    ["2**3**2", "512"],
    ["log(8, 2)", "3.0"],
    ["pow(2, 10)", "1024.0"],
    ["log10(10**400)", "400.0"],
    ["10**400 / 10**399", "10.0"],
    ["(-1)**(10**30)", "1"],
    ["9**9**9", "ERROR: the result is too large."],
    ["sqrt(-1)", "ERROR: math domain error."],
    ["1/0", "ERROR: division by zero."],
    ["2^3", "ERROR: write ** for a power, not ^."],
    ["sqrt()", "ERROR: sqrt was given the wrong number of arguments."],
    ["__import__('os')", expect.stringContaining('"__import__" is not defined')],
    ["constructor(1)", expect.stringContaining('"constructor" is not defined')],
    ["(".repeat(5000), "ERROR: the expression is nested too deeply."],
  ])("case %#", async (expression, result) => {
    expect(await calculate(expression)).toEqual(result);
  });
});

describe("finding the answer in a reply", () => {
  test.each([
    ["The answer is B", "B"],
    ["The answer is B.", "B"],
    ["**Answer**: (c)", "C"],
    ["answer: d", "D"],
    ["Answer: B\nThough this answer depends on the solvent.", "B"],
    ["Answer: A\nWait. The correct answer is **D**.", "D"],
    ["Answer: C\nAnswer A ignores friction.", "C"],
    ["Final answer: $\\boxed{\\text{B}}$", "B"],
    ["The answer is a ring.", ""],
    ["Answer: Benzene", ""],
    ["The best option is (A).", "A"],
    ["Reasoning.\nC.", "C"],
    ["B) 4 m/s", "B"],
    ["A) 1 is low\nB) 2 is high", ""],
  ])("gpqa reads %j as %j", (reply, letter) => {
    expect(extractLetter(reply)).toBe(letter);
  });

  test.each([
    ["The answer is Paris.", "Paris"],
    ["**Answer**: Paris", "Paris"],
    ["**Answer: Paris.**", "Paris"],
    ["Answer:\n\nParis\nThis answer is from the page.", "Paris"],
    ["Answer: Rome\nNo.\nANSWER: Paris, France,", "Paris, France"],
    ["To answer this I searched.\nParis\n\n", "Paris"],
    ["", ""],
  ])("hotpotqa reads %j as %j", (reply, answer) => {
    expect(extractShortAnswer(reply)).toBe(answer);
  });

  test("math takes the last box, and only if it closes", () => {
    expect(lastBoxed("\\boxed{1} then \\boxed{\\frac{1}{2}}.")).toBe("\\frac{1}{2}");
    expect(lastBoxed("\\boxed{1} then \\boxed{\\frac{1}{2")).toBe("");
  });

  test("thinking is dropped", () => {
    expect(finalText([{ role: "assistant", content: "<think>Answer: A</THINK>B" }])).toBe("B");
  });

  test("code blocks are found however they are laid out", () => {
    const reply =
      "Use a ```python block.\n1. So:\n   ```Python\n   if x:\n       y\n   ```\nHere: ```\r\nz```\n```json[1]```\n```py\ncut";
    expect(fencedBlocks(reply)).toEqual([
      { label: "python", body: "if x:\n    y" },
      { label: "", body: "z" },
      { label: "json", body: "[1]" },
    ]);
    const code = fc
      .array(fc.stringMatching(/^[ a-z"'=(){}#]*[a-z]$/), { minLength: 1 })
      .map((lines) => lines.join("\n"));
    fc.assert(
      fc.property(code, (body) => fencedBlocks(`Text\n${fenced(body)}\nText`)[0].body === body),
      SEEDED,
    );
  });

  test("bfcl takes the last list of calls, in any of its usual shapes", () => {
    const shapes = '[{"name": "a.b", "arguments": {"x": 5.0}}, {"fn_name": "c", "args": {}}, {"d": {"name": "e"}}]';
    const reply = [fenced('[{"old": {}}]'), fenced(shapes, "json"), fenced('{"status": "completed"}'), fenced("[]")];
    expect(toJson(writtenCalls(reply.join("\n")))).toBe('[{"a.b": {"x": 5.0}}, {"c": {}}, {"d": {"name": "e"}}]');
  });

  test.each([
    ["[Old(a=1)] then [New(text='a ) ] \\' b', n=-2)]", "[New(text='a ) ] \\' b', n=-2)]"],
    [
      "[Good(a=word, b=True, c=\"['x']\")] not [Bad(1)] nor [Bad(a=f(1))] nor [Bad(a=1, a=2)]",
      "[Good(a='word', b=True, c=['x'])]",
    ],
    ["[GetToday()]", "[GetToday()]"],
  ])("apibank reads %j", (reply, call) => {
    expect(callText(parseCall(reply))).toBe(call);
  });

  test("an API call comes back as it was written", () => {
    const plain = value.filter((one) => !(typeof one === "string" && /^[[{(]/.test(one)));
    const call = fc
      .array(fc.tuple(fc.stringMatching(/^[a-z_]{1,5}$/), plain))
      .map((pairs) => ({ name: "Api", arguments: new Map(pairs) }));
    fc.assert(
      fc.property(call, (one) => void expect(parseCall(`So: ${callText(one)}.`)).toEqual(one)),
      SEEDED,
    );
  });

  test.each([
    ["289", "289.0", true],
    ["It is 15", "15", false],
    ["7", "007", false],
    ["on 1992-09-06.", "1992-09-06", true],
    ["Keri RUSSELL", "Russell", true],
    ["[1,2]", "[1, 2]", true],
  ])("toolhop: %j for %j is %s", (answer, gold, right) => {
    expect(matches(answer, gold)).toBe(right);
  });

  test("no reply breaks a reader, or holds it up", () => {
    const readers = [
      extractLetter,
      extractShortAnswer,
      lastBoxed,
      normalize,
      fencedBlocks,
      writtenCalls,
      parseCall,
      parseJson,
      parseLiteral,
      decimalKey,
    ];
    const units = [
      "answer ",
      "answer: ",
      " ",
      "\n",
      "[",
      "[a(b=",
      "[a(b='",
      "```",
      "\\boxed{",
      "\\frac",
      "{",
      "*",
      "1",
      "'\\",
    ];
    for (const read of readers) {
      for (const unit of units) expect(() => read(unit.repeat(100_000 / unit.length))).not.toThrow();
      fc.assert(
        fc.property(fc.array(fc.oneof(fc.constantFrom(...units), fc.string())), (parts) => void read(parts.join(""))),
        { seed: 7 },
      );
    }
  });
});
