import { cpSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { folderWith, promptgrid, ROOT } from "../support/cli.js";
import { AGENTS_ENV, lacksAgents, rolloutsIn } from "../support/coding-agents.js";
import { scriptedModel } from "../support/model.js";

describe.skipIf(lacksAgents)("the published filesystem server (needs CODING_AGENTS_BIN)", () => {
  test("each episode has its own, which sees the notes and not the answers", async () => {
    const folder = folderWith();
    cpSync(join(ROOT, "examples/mcp"), folder, { recursive: true });
    const calls = [
      { name: "read_text_file", arguments: { path: "/work/notes/rooms.md" } },
      { name: "write_file", arguments: { path: "/work/notes/rooms.md", content: "Gone." } },
      { name: "read_text_file", arguments: { path: "/work/questions.csv" } },
      { name: "read_text_file", arguments: { size: 1 } },
    ];
    const model = await scriptedModel(({ messages }) =>
      messages.length === 2 ? { content: "", calls } : "Answer: none",
    );
    const args = `run --dataset task.yaml --model m --task-endpoints ${model.url} --limit 2 --concurrency 1 --out-dir out`;
    const { code, stderr } = await promptgrid(folder, args, AGENTS_ENV);
    expect(code, stderr).toBe(0);
    const results = rolloutsIn(folder, "out").map(({ attempt }) =>
      attempt.transcript.filter(({ role }: Body) => role === "tool").map(({ content }: Body) => content.slice(0, 6)),
    );
    expect(results).toEqual(Array(2).fill(["# Room", "Succes", "ERROR:", "ERROR:"]));
    expect(readFileSync(join(folder, "notes/rooms.md"), "utf8")).toContain("Alder");
  });
});
