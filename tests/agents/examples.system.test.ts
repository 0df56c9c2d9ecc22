import { existsSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { promptgrid, ROOT } from "../support/cli.js";
import { rolloutsIn } from "../support/coding-agents.js";
import { quizFolder } from "../support/quiz.js";

const bin = process.env.EXAMPLE_AGENTS_BIN;
describe.skipIf(!process.env.CI && !(bin && existsSync(bin)))("the example agents (need EXAMPLE_AGENTS_BIN)", () => {
  const example = async (file: string, rows: string) => {
    const folder = quizFolder();
    const args = `run --topology ${join(ROOT, "examples", file)} --model sim --out-dir out ${rows}`;
    const { code, stderr } = await promptgrid(folder, args, { PATH: `${bin}:${process.env.PATH}` });
    expect(code, stderr).toBe(0);
    return rolloutsIn(folder, "out")[0];
  };

  test("a LangGraph team's messages are credited to its roles", async () => {
    const rollout = await example("langgraph/langgraph.yaml", "--dataset quiz.yaml --limit 1");
    expect(rollout).toMatchObject({ outcome: "answered", speakers: ["planner", "solver"], usage: { requests: 2 } });
  });

  test("mini-swe-agent edits a checkout in the sandbox", async () => {
    const rollout = await example("mini-swe-agent/mini.yaml", "--dataset swe-mini --limit 1");
    expect(rollout).toMatchObject({ outcome: "answered", answer: expect.stringContaining("diff --git") });
  });
});
