import { expect, test } from "vitest";
import { claudeEvents } from "../../models/logins/claude-code-events.js";
import { codexEvents, resetIn } from "../../models/logins/codex-events.js";

test("Codex's limit is known by its words, and its reset by the local time in them", () => {
  const message = "You’ve hit your usage limit. Upgrade, or try again at 1:18 PM.";
  expect(codexEvents("").read({ type: "turn.failed", error: { message } })).toMatchObject([
    { fault: { kind: "limit" } },
  ]);
  expect(resetIn(message, new Date(2027, 0, 2, 9))).toBe(+new Date(2027, 0, 2, 13, 19));
  expect(resetIn("Try again at Jan 3rd, 2027 9:05 AM.")).toBe(+new Date(2027, 0, 3, 9, 6));
  expect(resetIn("Your workspace is out of credits.")).toBeUndefined();
});

test.each([
  [{ result: "You're out of usage credits" }, { fault: { kind: "limit" } }],
  [{ result: "API Error: 529 Overloaded" }, { fault: { kind: "outage" } }],
  [{ result: "Prompt is too long", terminal_reason: "prompt_too_long" }, { finish: "overflow" }],
])("Claude Code's failure %j is no answer, although it is called a success", (fields, expected) => {
  expect(claudeEvents()({ type: "result", subtype: "success", is_error: true, ...fields }).at(-1)).toMatchObject(
    expected,
  );
});
