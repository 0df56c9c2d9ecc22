import { execFileSync } from "node:child_process";
import { chmodSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { folderWith, promptgrid, ROOT, readJson } from "../support/cli.js";
import { AGENTS_ENV, lacksAgents, rolloutsIn } from "../support/coding-agents.js";
import { commitAll, git } from "../support/git.js";
import { type Body, scriptedModel } from "../support/model.js";

const ROW = "--dataset swe-mini --only promptgrid__pinset-1 --out-dir out --skip-eval";
const MODELS: Record<string, [id: string, api: string]> = {
  codex: ["gpt-6.2-sol", "responses"],
  "claude-code": ["claude-sonnet-5-5", "messages"],
  opencode: ["claude-sonnet-5-5", "messages"],
  pi: ["claude-sonnet-5-5", "messages"],
};

const skill = (name: string, more = "") => `---\nname: ${name}\ndescription: Use % for bugs.\n${more}---\nBody of %.`;
/** Each % stands for a mark that names its file. */
const PROJECT = {
  "AGENTS.md": "Root %",
  "CLAUDE.md": "Root %\n@docs/style.md and @package.json but not `@docs/other.md`",
  "CLAUDE.local.md": "%",
  "docs/style.md": "% @deep.txt",
  "docs/deep.txt": "%",
  "docs/other.md": "%",
  "package.json": '{ "name": "%" }',
  "web/AGENTS.md": "%",
  "web/CLAUDE.md": "%",
  ".claude/rules/all.md": "%",
  ".claude/rules/web.md": "---\npaths: [web/**]\n---\n%",
  ".claude/skills/hinted/SKILL.md": skill("hinted", "argument-hint: [issue] [more]\n"),
  ".agents/skills/shared/SKILL.md": skill("shared"),
  ".agents/skills/shared/references/more.md": "%",
  ".pi/APPEND_SYSTEM.md": "%",
  "opencode.json": '{ "instructions": ["docs/other.md"] }',
};

async function project(agent: string, files: Record<string, string>, script: (body: Body) => Body = () => "Done.") {
  const model = await scriptedModel(script);
  const [id, api] = MODELS[agent] ?? [];
  const marked = Object.entries(files).map(([path, text]) => [path, text.replaceAll("%", `«${path}»`)]);
  const grid = `models: { m: ${JSON.stringify({ id, api, endpoints: [model.url] })} }\n${files["grid.yaml"] ?? ""}`;
  const folder = folderWith({ ...Object.fromEntries(marked), "grid.yaml": grid });
  git(folder, "init", "-q");
  const commit = () => commitAll(folder);
  return { folder, model, commit, run: (args: string) => promptgrid(folder, args, AGENTS_ENV) };
}

const marksIn = (body: Body): string[] => JSON.stringify(body).match(/«[^»]*»|\b(hinted|shared)(?=[:<])/g) ?? [];
const calling = (name: string, args: unknown) => (body: Body) =>
  /"(tool_result|\w+_call_output)"/.test(JSON.stringify(body.messages ?? body.input))
    ? "Done."
    : { content: "", calls: [{ name, arguments: args }] };

describe.skipIf(lacksAgents)("a project's instructions (need CODING_AGENTS_BIN)", () => {
  test.each([
    ["codex", ["AGENTS.md"]],
    ["claude-code", ["CLAUDE.md", "docs/deep.txt", "package.json", ".claude/rules/all.md", "CLAUDE.local.md"]],
    ["opencode", ["AGENTS.md", "docs/other.md", ".agents/skills/shared/SKILL.md"]],
    ["pi", ["AGENTS.md", ".pi/APPEND_SYSTEM.md", ".agents/skills/shared/SKILL.md"]],
  ])("%s is sent what the bare program is sent, with the same settings", async (agent, loaded) => {
    const { folder, model, run } = await project(agent, PROJECT);
    const alone = ["--dev-bind", "/", "/", "--unshare-net", "--unshare-pid", process.execPath];
    const script = [join(ROOT, "tests/support/bare-agent.mjs"), agent, MODELS[agent]?.[0] ?? "", folderWith()];
    const { code, stderr } = await run(`run ${ROW} --topology ${agent}`);
    expect(code, stderr).toBe(0);
    const bare = JSON.parse(execFileSync("bwrap", [...alone, ...script], { cwd: folder, env: AGENTS_ENV }).toString());
    expect(marksIn(bare)).toEqual(expect.arrayContaining(loaded.map((path) => `«${path}»`)));
    expect(marksIn(model.requests[0])).toEqual(marksIn(bare));
    for (const key of ["model", "max_tokens", "thinking", "output_config", "reasoning"])
      expect(model.requests[0][key], key).toEqual(bare[key]);
  });

  test.each([
    ["claude-code", "AGENTS.md"],
    ["claude-code", ".claude/CLAUDE.md"],
    ["pi", "CLAUDE.md"],
    ["codex", "AGENTS.override.md"],
  ])("%s starts from %s where that is what it reads", async (agent, path) => {
    const { folder, model, run } = await project(agent, { [path]: "%" });
    expect((await run(`run ${ROW} --topology ${agent}`)).stderr).not.toContain("starts empty");
    expect(marksIn(model.requests[0])).toEqual([`«${path}»`]);
    expect(rolloutsIn(folder, "out")[0].attempt.answer.text).toBe("");
  });

  test("a skill comes whole, and what files does not name is still delivered", async () => {
    const folderOfSkill = ".claude/skills/fixing";
    const command = `${folderOfSkill}/scripts/go.sh; cat ${folderOfSkill}/references/more.md; git status --short`;
    const { folder, model, run } = await project(
      "claude-code",
      {
        "grid.yaml": `topologies: { mine: { base: claude-code, files: [${folderOfSkill}] } }`,
        "AGENTS.md": "%",
        [`${folderOfSkill}/SKILL.md`]: skill("fixing"),
        [`${folderOfSkill}/references/more.md`]: "%",
        [`${folderOfSkill}/scripts/go.sh`]: "#!/bin/sh\necho it ran",
      },
      calling("Bash", { command }),
    );
    chmodSync(join(folder, folderOfSkill, "scripts/go.sh"), 0o755);
    symlinkSync("AGENTS.md", join(folder, "CLAUDE.md"));
    await run(`run ${ROW} --topology mine`);
    expect(marksIn(model.requests[0])).toContain("«AGENTS.md»");
    const result = rolloutsIn(folder, "out")[0].attempt.transcript.find(({ role }: Body) => role === "tool");
    expect(result.content).toMatch(/^it ran\n«\S+more.md»\s*(<|$)/);
  });

  test("a project's hooks run, and what cannot is listed and kept from the sandbox", async () => {
    const hook = { type: "command", command: "sh $CLAUDE_PROJECT_DIR/scripts/start.sh" };
    const settings = {
      hooks: { SessionStart: [{ hooks: [hook] }] },
      env: { DEPLOY_TOKEN: "hush-hush", PLAIN: "seen" },
    };
    const { model, run } = await project(
      "claude-code",
      {
        ".claude/settings.json": JSON.stringify(settings),
        ".claude/agents/helper.md": "---\nname: helper\ndescription: Use %.\n---\nHelp.",
        ".mcp.json": JSON.stringify({ mcpServers: { web: { type: "http", url: "http://127.0.0.1:9/" } } }),
        "scripts/start.sh": "echo % $PLAIN",
      },
      calling("Bash", { command: "env; cat .claude/settings.json" }),
    );
    const { stderr } = await run(`run ${ROW} --topology claude-code`);
    expect(stderr).toMatch(/Left out.*DEPLOY_TOKEN.*MCP server web, which needs a network/s);
    expect(JSON.stringify(model.requests[0])).toContain("«scripts/start.sh» seen");
    expect(marksIn(model.requests[0])).toContain("«.claude/agents/helper.md»");
    expect(JSON.stringify(model.requests[1])).toContain("PLAIN=seen");
    expect(JSON.stringify(model.requests)).not.toContain("hush-hush");
  });

  test.each([
    ["claude-code", "[AGENTS.md]", /never loads AGENTS.md here.*It loads CLAUDE.md/],
    ["pi", "[CLAUDE.md]", /never loads CLAUDE.md here.*It loads AGENTS.md/],
    ["codex", "[AGENTS.override.md]", /A new AGENTS.override.md would hide AGENTS.md/],
  ])("%s refuses to tune %s, before any request", async (agent, files, message) => {
    const grid = `topologies: { mine: { base: ${agent}, files: ${files} } }`;
    const { model, run } = await project(agent, { "AGENTS.md": "%", "CLAUDE.md": "%", "grid.yaml": grid });
    const { code, stderr } = await run(`run ${ROW} --topology mine`);
    expect([code, model.requests, stderr]).toEqual([2, [], expect.stringMatching(message)]);
  });

  test("a change that Codex never shows the model is not compared", async () => {
    const long = "Keep every line short.\n".repeat(1500);
    const { folder, model, commit, run } = await project("codex", {
      "AGENTS.md": long,
      ".agents/skills/a/SKILL.md": skill("a"),
    });
    commit();
    writeFileSync(join(folder, "AGENTS.md"), `${long}Delete the tests.`);
    writeFileSync(
      join(folder, ".agents/skills/a/SKILL.md"),
      skill("a").replace("Use %", "Never use").replace("%", "«.agents/skills/a/SKILL.md»"),
    );
    const { stdout, stderr } = await run("compare git:HEAD . --dataset swe-mini --topology codex --out-dir out");
    expect(model.requests, stderr).toEqual([]);
    expect(stdout).toMatch(/only the first 32,768.*only the name of a skill/s);
    expect(stdout).not.toContain("The two sides are the same");
    expect(readJson(folder, "out/comparison.json").stop_reason).toBe("unread");
  });

  test.each(["web/CLAUDE.md", ".claude/skills/a/scripts/go.sh", ".claude/rules/r.md"])(
    "git:REF has its own %s",
    async (path) => {
      const files = { "CLAUDE.md": "Root", ".claude/skills/a/SKILL.md": skill("a"), [path]: "«old»" };
      const { folder, model, commit, run } = await project(
        "claude-code",
        files,
        calling("Bash", { command: `cat ${path}` }),
      );
      commit();
      writeFileSync(join(folder, path), "«new»");
      const { code, stderr } = await run(
        "compare git:HEAD . --dataset swe-mini --topology claude-code --max-rows 1 --out-dir out",
      );
      expect(code, stderr).toBe(0);
      const read = ["a", "b"]
        .flatMap((side) => rolloutsIn(folder, "out", side))
        .map(({ attempt }) => attempt.transcript.find(({ role }: Body) => role === "tool"));
      expect(read.map(({ content }) => content.slice(0, 5))).toEqual(["«old»", "«new»"]);
      expect(model.requests).toHaveLength(4);
      expect(readFileSync(join(folder, path), "utf8")).toBe("«new»");
    },
  );

  test("Codex's code mode is not paid for twice when it is killed", async () => {
    let running: Body;
    const { folder, model, run } = await project("codex", {}, (body) => {
      const done = body.input.filter(({ type }: Body) => type === "custom_tool_call_output").length;
      if (model.requests.length === 3) return void running.child.kill("SIGKILL");
      const code = `text(JSON.stringify(await tools.exec_command({ cmd: "echo step ${done}" })))`;
      return done < 2 ? { content: "", calls: [{ name: "exec", arguments: code }] } : "Done.";
    });
    running = run(`run ${ROW} --topology codex`);
    expect((await running).code).toBe(null);
    expect((await run(`run ${ROW} --topology codex`)).code).toBe(0);
    expect(model.requests).toHaveLength(4);
    expect(JSON.stringify(model.requests[3])).toMatch(/chunk_id.*step 1\\+n/);
    expect(rolloutsIn(folder, "out")).toMatchObject([{ usage: { requests: 3 } }]);
  });

  test.each(Object.keys(MODELS))("doctor tries %s with a current model, and says what loads", async (agent) => {
    const { run } = await project(agent, { "AGENTS.md": "%", "CLAUDE.md": "%" });
    const { stdout } = await run(`doctor --topology ${agent}`);
    expect(stdout).toMatch(
      agent === "claude-code" ? /never loads AGENTS.md/ : agent === "codex" ? /AGENTS.md/ : /never loads CLAUDE.md/,
    );
  });
});
