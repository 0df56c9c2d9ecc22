import fc from "fast-check";
import { expect, test } from "vitest";
import { readLessons } from "../../optimizers/published/hivemind/lessons.js";
import { readBlame } from "../../optimizers/published/mapro/blame.js";
import { readRewordings } from "../../optimizers/published/mapro/pools.js";
import { readRating } from "../../optimizers/published/mapro/scoring.js";
import { extractItems, extractJson, extractTagged } from "../../optimizers/shared/extract.js";
import { proposedText, proposedTexts } from "../../optimizers/shared/proposals.js";

const F = "```";

test.each([
  [`Sure.\n${F}text\nDo it.\n${F}\nDone.`, "Do it."],
  [`${F}\nUse:\n${F}py\nx\n${F}\nEnd.\n${F}`, `Use:\n${F}py\nx\n${F}\nEnd.`],
  [`${F}Think first\nthen act.${F}`, "Think first\nthen act."],
  [`${F}md\nCut off`, ""],
  [`${F}\n${F}`, ""],
  ["  None at all ", "None at all"],
])("a fenced reply %j is %j", (reply, text) => expect(proposedText(reply, "fenced")).toBe(text));

test.each([
  [`<instruction>First</instruction> ${F}\nFenced\n${F} <instruction>Second</instruction>`, "Second"],
  [`<instruction> </instruction>\n${F}md\nTwo\n${F}`, "Two"],
  ["Here: <instruction>\nNever closed", "Never closed"],
  ["No marker", ""],
])("mamut_a fenced reply %j is %j", (reply, text) => expect(proposedText(reply, { tag: "instruction" })).toBe(text));

test.each([
  [`Here is the new prompt:\n${F}\nDo it.\n${F}\n\nNote: I kept the tokens.`, "Do it."],
  ["<current_text>\nDo it.\n</current_text>", "Do it."],
  ["<current_text>\n\nDo it.\n\n<current_text>", "Do it."],
  ["<new_text>\nDo it.\n</new_text>", "Do it."],
  ["<rules>\nDo it.\n</rules>", "<rules>\nDo it.\n</rules>"],
  ["Do it.\n\nNote: be careful.\n\nThen stop.", "Do it.\n\nNote: be careful.\n\nThen stop."],
  ["Follow these steps:\n1. Do it.", "Follow these steps:\n1. Do it."],
  [`${F}a\nx\n${F} is an example, so write one.`, `${F}a\nx\n${F} is an example, so write one.`],
])("a bare reply %j is %j", (reply, text) => expect(proposedText(reply, "bare")).toBe(text));

test.each([
  ['Proposed Instruction: "Do it."', "Do it."],
  ["Follow these instructions: do it.", "Follow these instructions: do it."],
  ['"Yes" or "no"', '"Yes" or "no"'],
])("a labelled reply %j is %j", (reply, text) => expect(proposedText(reply, "bare")).toBe(text));

test("mapro scales ratings, and reads rewordings and blame", () => {
  const ratings = ["0.8", "Score: 7/10", "85", "250", "-3", ".5", "1", "none"].map(readRating);
  expect(ratings).toEqual([0.8, 0.7, 0.85, 1, 0, 0.5, 1, undefined]);
  expect(readRewordings("<variant>A\nB</variant><variant>C</variant><variant>cut", false)).toEqual(["A\nB", "C"]);
  expect(readRewordings("Here they are:\n1. A\n2) B\n3. cut", false)).toEqual(["A", "B"]);
  expect(readRewordings("Here they are:\r\nA\r\n\r\nB", true)).toEqual(["A", "B"]);
  expect(readRewordings("<current_text>\nA\n</current_text>\nB", true)).toEqual(["A", "B"]);
  expect(readRewordings("<variant><current_text>A</current_text></variant>", true)).toEqual(["A"]);
  const blame = readBlame("- **Planner**: Say more: much more.\nstranger: Bad.\ncoder: NONE", ["planner", "coder"]);
  expect(blame).toEqual([["planner", "Say more: much more."]]);
});

test("hivemind takes the last marked block, or else only list items", () => {
  expect(
    readLessons("<lessons>- Old</lessons><lessons>\n1. One\n* <lesson>\nTwo\n...\n- 三\n</lessons><lessons></lessons>"),
  ).toBe("- One\n- Two\n- 三");
  expect(readLessons("Thoughts.\n• One\nMore thoughts.")).toBe("- One");
  expect(readLessons("I put them between <lessons> and </lessons>.")).toBe("");
});

test("a JSON object is found among any words, and tagged or named text comes back whole", () => {
  const words = fc.string().filter((text) => !/[{<]/.test(text));
  const found = fc.property(words, fc.dictionary(fc.string(), fc.jsonValue()), fc.string(), (before, value, after) => {
    const json = JSON.stringify(value);
    expect(extractJson(`${before} {not json} ${json}${after}`)).toEqual(JSON.parse(json));
    expect(extractTagged(`<p>${before}x</p>${before}`, "p")).toEqual([`${before}x`.trim()]);
    expect(proposedTexts(`<text name="a">${before}</text>`, ["a", "b"])).toEqual({ a: before.trim() });
  });
  fc.assert(found, { seed: 1 });
});

test("no reader fails or hangs, whatever the reply", () => {
  const marks = [
    F,
    "\n",
    "\n\nNote:",
    " ",
    "{",
    '"',
    "\\",
    "-",
    "1",
    "*",
    ":",
    "a ",
    "<lessons>",
    "</lessons>",
    "<instruction>",
    "<variant>",
  ];
  const readAll = (reply: string) => {
    for (const read of [
      ...["fenced", "bare", { tag: "instruction" }].map((form) => (text) => proposedText(text, form)),
      readLessons,
    ]) {
      expect(read(reply)).toBeTypeOf("string");
    }
    expect(readRating(reply) ?? 0).toSatisfy((rating) => rating >= 0 && rating <= 1);
    expect([...extractItems(reply), ...readRewordings(reply, true), ...readBlame(reply, ["a"]).flat()]).not.toContain(
      "",
    );
    expect(extractJson(reply) ?? {}).toBeTypeOf("object");
  };
  fc.assert(
    fc.property(fc.array(fc.constantFrom(...marks), { maxLength: 30 }), (parts) => readAll(parts.join(""))),
    { seed: 1 },
  );
  for (const mark of marks) readAll(mark.repeat(Math.floor(100_000 / mark.length)));
});
