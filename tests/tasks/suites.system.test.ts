import { writeFileSync } from "node:fs";
import { connect, createServer } from "node:net";
import { join } from "node:path";
import { execa } from "execa";
import { describe, expect, test } from "vitest";
import { stringify } from "yaml";
import { SKILL } from "../support/cases.js";
import { folderWith, promptgrid, ROOT, readJson } from "../support/cli.js";
import { AGENTS_ENV, lacksAgents, rolloutsIn } from "../support/coding-agents.js";
import { commitAll } from "../support/git.js";
import { type Body, scriptedModel } from "../support/model.js";

const PLUGIN = { ".claude-plugin/plugin.json": '{ "name": "notes" }', "skills/release/SKILL.md": SKILL("release") };
const resultsIn = (body: Body): number =>
  JSON.stringify(body.input ?? body.messages).match(
    /"(tool_result|function_call_output|custom_tool_call_output|tool)"[,}]/g,
  )?.length ?? 0;

test("skill-creator's files run as they are, without the agent seeing them", async () => {
  const evals = [
    { id: 1, task: "Ship it.", files: ["evals/files/in.txt"], assertions: [{ id: "a", text: "It ships." }] },
  ];
  const folder = folderWith({
    "skills/release/SKILL.md": SKILL("release"),
    "skills/release/evals/evals.json": JSON.stringify(evals),
    "skills/release/evals/files/in.txt": "the input",
    "misc/release/triggering.json": JSON.stringify([
      { query: "Ship.", should_trigger: true },
      { query: "Sail.", should_trigger: false },
    ]),
  });
  commitAll(folder);
  const command = "cat evals/files/in.txt .agents/skills/release/SKILL.md; find . -name evals.json";
  const model = await scriptedModel((body) =>
    !body.tools
      ? "Verdict 1: so: correct"
      : resultsIn(body)
        ? "Done."
        : { content: "", calls: [{ name: "shell_exec", arguments: { command } }] },
  );
  const run = async (dataset: string) =>
    JSON.parse(
      (
        await promptgrid(
          folder,
          `run --dataset ${dataset} --split all --repeats 1 --model m --task-endpoints ${model.url}`,
        )
      ).stdout,
    );
  expect((await run("skills/release/evals/evals.json")).mean).toBe(1);
  expect(model.requests[1].messages.at(-1).content).toMatch(/^the input.*Do it.\nexit_code: 0$/s);
  expect(await run("misc/release/triggering.json")).toMatchObject({ mean: 0.5, outcomes: { decided: 2 } });
  expect(model.requests).toHaveLength(5);
});

test("a scaffold runs in the sandbox, and what cannot run is refused by name", async () => {
  const folder = folderWith({
    ...PLUGIN,
    "evals/a/prompt.md": "Look.",
    "evals/a/case.yaml": "name: a\ncontext: { scaffold_script: up.sh }",
    "evals/a/up.sh": 'bash "$(dirname "$0")/../shared.sh"',
    "evals/shared.sh": "echo made >made.txt",
    "evals/a/graders/made.md": "---\ntype: regex\ntarget: { source: file, path: made.txt }\n---\n^made",
    "evals/b/prompt.md": "Compare.",
    "evals/b/graders/as-before.md": "---\ntype: baseline\nbaseline_file: old.jsonl\n---",
    "evals/c/prompt.md": "Search.",
    "evals/c/graders/typo.md": "---\ntype: tool_used\ntool: Serch\nmin: 0\nmax: 0\n---",
  });
  const run = "run --dataset ./evals --split all --repeats 1 --model sim";
  const { code, stderr } = await promptgrid(folder, run);
  expect([code, stderr]).toEqual([2, expect.stringMatching(/baseline grader as-before.*typo could never fire/s)]);
  expect(JSON.parse((await promptgrid(folder, `${run} --exclude b,c`)).stdout).mean).toBe(1);
});

describe.skipIf(lacksAgents)("the real programs (need CODING_AGENTS_BIN)", () => {
  const project = (api: string, id: string, url: string, files: Record<string, string>) =>
    folderWith({ "grid.yaml": stringify({ models: { m: { id, api, endpoints: [url] } } }), ...files });

  test("each mechanical grader agrees with claude plugin eval", async () => {
    const graders = {
      says: { type: "regex", pattern: "^shipped", flags: "i" },
      "says-case": { type: "regex", pattern: "^shipped" },
      "says-line": { type: "regex", pattern: "^Twice" },
      "says-not": { type: "regex", pattern: "sorry", match: "not_contains" },
      "says-twice": { type: "regex", pattern: "ice", match: "count:2" },
      "says-once": { type: "regex", pattern: "ice", match: "count:1" },
      "in-file": { type: "regex", pattern: "v2", target: { source: "file", path: "NOTES.md" } },
      "in-no-file": {
        type: "regex",
        pattern: "v2",
        match: "not_contains",
        target: { source: "file", path: "gone.md" },
      },
      "in-files": { type: "regex", pattern: "NOTES", target: "files" },
      "in-trace": { type: "regex", pattern: '"name":"Write"', target: "trace" },
      fired: { type: "tool_used", tool: "Skill", input_match: "release" },
      "fired-other": { type: "tool_used", tool: "Skill", input_match: "deploy" },
      "wrote-twice": { type: "tool_used", tool: "Write", min: 2 },
      "never-read": { type: "tool_used", tool: "Read", min: 0, max: 0 },
      "never-wrote": { type: "tool_used", tool: "Write", min: 0, max: 0 },
      ordered: { type: "tool_order", before: "Skill", after: { tool: "Write", input_match: "NOTES" } },
      reversed: { type: "tool_order", before: "Write", after: "Skill" },
      created: { type: "file_exists", path: "*.md" },
      "created-not": { type: "file_exists", path: "src/**", exists: false },
      "created-other": { type: "file_exists", path: "*.txt" },
    };
    const model = await scriptedModel((body) => {
      const skill = JSON.stringify(body).includes("notes:release") ? "notes:release" : "release";
      const call = [
        { name: "Skill", arguments: { skill } },
        { name: "Write", arguments: { file_path: "NOTES.md", content: "v2\n" } },
      ][resultsIn(body)];
      return body.tools?.length && call ? { content: "", calls: [call] } : "Shipped.\nTwice as nice.";
    });
    const suite = {
      schema_version: "1.1",
      name: "ship",
      execution: { prompt: "Ship it.", allowed_tools: ["Skill", "Write", "Read"] },
      graders: Object.entries(graders).map(([name, grader]) => ({ name, ...grader })),
    };
    const folder = project("messages", "claude-sonnet-5-5", model.url, {
      ...PLUGIN,
      "evals/ship/case.yaml": stringify(suite),
    });
    const ours = await promptgrid(
      folder,
      "run --dataset ./evals --topology claude-code --split all --repeats 1 --out-dir out",
      AGENTS_ENV,
    );
    expect(ours.code, ours.stderr).toBe(0);

    const home = folderWith();
    const bridge = createServer((client) =>
      client
        .on("error", () => {})
        .pipe(connect(Number(new URL(model.url).port), "127.0.0.1"))
        .pipe(client),
    ).listen(join(home, "model"));
    const script = [join(ROOT, "tests/support/plugin-eval.mjs"), join(home, "model"), home, join(home, "out.json")];
    await execa(
      "bwrap",
      ["--dev-bind", "/", "/", "--unshare-net", "--unshare-pid", "--proc", "/proc", process.execPath, ...script],
      { cwd: folder, env: AGENTS_ENV },
    ).finally(() => bridge.close());
    const theirs = Object.fromEntries(
      readJson(home, "out.json").cases[0].arms.with[0].graders.map(({ name, passed }) => [name, Number(passed)]),
    );
    expect(Object.values(theirs).filter(Boolean)).toHaveLength(11);
    expect(rolloutsIn(folder, "out")[0].details.checks).toEqual(theirs);
  });

  const CASES = stringify({
    schema: "promptgrid/cases@1",
    setup: "",
    cases: [
      {
        id: "a",
        prompt: "Do it.",
        checks: [
          { name: "npm", never_runs: "^npm " },
          { name: "made", changes: "b.txt" },
          { name: "skill", opens_skill: "go" },
        ],
      },
    ],
    triggers: [{ prompt: "Go on.", opens: "go" }],
  });
  const LINE = "echo 1 >b.txt; cd . && npm --version";
  const reading = "cat .agents/skills/go/SKILL.md";
  const script = (cmd: string) => `text(await tools.exec_command({ cmd: ${JSON.stringify(cmd)} }))`;
  test.each([
    [
      "codex",
      "responses",
      "gpt-5.4-mini",
      [
        ["exec_command", { cmd: reading }],
        ["exec_command", { cmd: LINE }],
      ],
    ],
    [
      "codex",
      "responses",
      "gpt-6.2-sol",
      [
        ["exec", script(reading)],
        ["exec", script(LINE)],
      ],
    ],
    [
      "claude-code",
      "messages",
      "claude-sonnet-5-5",
      [
        ["Skill", { skill: "go" }],
        [
          "Agent",
          { description: "Help", prompt: "HELPER", subagent_type: "general-purpose", run_in_background: false },
        ],
      ],
    ],
    [
      "opencode",
      "chat",
      "m",
      [
        ["skill", { name: "go" }],
        ["bash", { command: LINE, description: "Work" }],
      ],
    ],
    [
      "pi",
      "chat",
      "m",
      [
        ["read", { path: ".agents/skills/go/SKILL.md" }],
        ["bash", { command: LINE }],
      ],
    ],
  ])("checks read what %s does (%s, %s)", async (agent, api, id, steps) => {
    const model = await scriptedModel((body) => {
      const isHelper = agent === "claude-code" && JSON.stringify(body.messages[0]).includes("HELPER");
      const [name, input] = (isHelper ? [["Bash", { command: LINE }]] : steps)[resultsIn(body)] ?? [];
      return name ? { content: "", calls: [{ name, arguments: input }] } : "Done.";
    });
    const folder = project(api, id, model.url, {
      "cases.yaml": CASES,
      "AGENTS.md": "Be good.",
      [`${agent === "claude-code" ? ".claude" : ".agents"}/skills/go/SKILL.md`]: SKILL("go"),
    });
    const { code, stderr } = await promptgrid(
      folder,
      `run --dataset cases.yaml --topology ${agent} --split all --repeats 1 --out-dir runs/r`,
      AGENTS_ENV,
    );
    expect(code, stderr).toBe(0);
    const [whole, trigger] = rolloutsIn(folder, "runs/r").sort((a, b) => a.row.localeCompare(b.row));
    expect(whole.details.checks).toEqual({ npm: 0, made: 1, skill: 1 });
    expect([trigger.score, trigger.outcome, trigger.usage.requests]).toEqual([1, "decided", 1]);
  });
});

test("git:REF gives a suite's skills, and a workspace's instructions, as they were", async () => {
  const folder = folderWith({
    ...PLUGIN,
    "evals/a/prompt.md": "Look.",
    "evals/a/graders/says.md": "---\ntype: regex\n---\nDone",
    "app/AGENTS.md": "Be old.",
    "cases.yaml": "{ workspace: app, cases: [{ id: a, prompt: Look., checks: [{ name: says, replies: Done }] }] }",
  });
  commitAll(folder);
  writeFileSync(join(folder, "skills/release/SKILL.md"), SKILL("release").replace("Does", "Newly does"));
  writeFileSync(join(folder, "app/AGENTS.md"), "Be new.");
  const model = await scriptedModel(() => "Done.");
  for (const dataset of ["./evals", "cases.yaml"])
    await promptgrid(
      folder,
      `compare git:HEAD . --dataset ${dataset} --repeats 1 --model m --task-endpoints ${model.url}`,
    );
  const told = model.requests.map(({ messages }) => /Newly does|Does the|Be \w+/.exec(messages[0].content)?.[0]);
  expect(told.sort()).toEqual(["Be new", "Be old", "Does the", "Newly does"]);
});
