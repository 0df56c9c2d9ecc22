import { describe, expect, test } from "vitest";
import { makeCandidate } from "../../core/candidate.js";
import { range } from "../../core/lists.js";
import { digestOf } from "../../optimizers/shared/digest.js";
import { describeRollouts } from "../../optimizers/shared/reflect.js";

const entry = (role, content, more = {}) => ({ role, content, speaker: "solver", agent_role: "solver", ...more });
const noise = "some ordinary output\n".repeat(200);
const outputOf = (step) =>
  step % 7 === 3 ? `Exit code 127\n${noise}bash: tool${step}: command not found\n${noise}` : `Exit code 0\n${noise}`;
const STEPS = {
  "tool calls": (n) => [
    entry("assistant", "Next.", { calls: [{ id: `c${n}`, name: "bash", arguments: `{"command":"tool${n} -x"}` }] }),
    entry("tool", outputOf(n), { call_id: `c${n}` }),
  ],
  "commands in its text": (n) => [
    entry("assistant", `${noise}\`\`\`\ntool${n} -x\n\`\`\``),
    entry("user", outputOf(n)),
  ],
};

test.each(Object.keys(STEPS))("the digest of a long rollout with %s has every command, status and error", (form) => {
  for (const steps of [21, 80]) {
    const digest = digestOf([entry("user", "Fix it."), ...range(steps).flatMap(STEPS[form])], 8000);
    for (const n of range(steps)) expect(digest).toContain(`tool${n} -x`);
    expect(digest.match(/exit 127 \| bash: tool\d+: command not found/g)).toHaveLength(Math.round(steps / 7));
    expect(digest.length).toBeLessThan((steps * noise.length) / 8);
  }
});

describe("what the agent was given", () => {
  const file = range(50)
    .map((n) => `- House rule ${n}.`)
    .join("\n");
  const candidate = makeCandidate({ "file/AGENTS.md": file, "tool/bash": "Runs a command." }, { name: "single" });
  const rows = ["a", "b"].map((id) => ({ id, input: `Task ${id}.` }));
  const lab = {
    task: { contract: "End with DONE." },
    train: rows,
    validation: [],
    fixOf: (row) => `the patch for ${row}`,
    transcript: async ({ row }) => [
      entry("system", "You are a program's own prompt.\nEnd with DONE."),
      entry("user", `${file}\nThe branch is ${row}-1.\nTask ${row}.`),
      entry("assistant", "Tried."),
    ],
  };
  const rollouts = rows.map(({ id }) => ({ row: id, score: 0, feedback: "No.", answer: "Tried.", details: {} }));
  const describeWith = (feedback) =>
    describeRollouts(lab, candidate, rollouts, { shown: ["file/AGENTS.md"], feedback });

  test("is shown once and marked as fixed, less what the request already holds", async () => {
    const text = await describeWith(true);
    expect(text).toMatch(/<fixed>\nYou are a program's own prompt\.\n\ntool\/bash: Runs a command\.\n<\/fixed>/);
    expect(text.match(/own prompt|The branch is .-1|House rule|DONE/g)).toEqual([
      "own prompt",
      "The branch is a-1",
      "The branch is b-1",
    ]);
  });

  test("comes with the real fix only where feedback is on", async () => {
    expect(await describeWith(true)).toContain("the patch for b");
    expect(await describeWith(false)).not.toContain("the patch");
  });
});
