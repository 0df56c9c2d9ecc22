import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { HABITS } from "../../sim/habits.js";
import { folderWith, promptgrid, readJson } from "../support/cli.js";
import { AGENTS_ENV, lacksAgents, rolloutsIn } from "../support/coding-agents.js";
import { type Body, scriptedModel } from "../support/model.js";

const FIX = `sed -i "s/(0, 0, identifier)/(0, int(identifier), '')/" pinset/version.py`;
const SHELLS: Record<string, [string, string]> = { codex: ["exec_command", "cmd"], "claude-code": ["Bash", "command"] };
const SKILL = "---\nname: fixing\ndescription: Use this for bugs.\n---\nRead the code first.";
const ROW = "--dataset swe-mini --only promptgrid__pinset-1 --out-dir out";

const resultsIn = (body: Body): number =>
  JSON.stringify(body).match(/"(tool_result|function_call_output|tool)"[,}]/g)?.length ?? 0;

/** A model that has the program run each command in turn, and then stops. */
function commanding(agent: string, commands: string[]) {
  const [name, argument] = SHELLS[agent] ?? ["bash", "command"];
  return (body: Body) => {
    const command = commands[resultsIn(body.input ?? body.messages)];
    return command ? { content: "", calls: [{ name, arguments: { [argument]: command } }] } : "Done.";
  };
}

function project(api: string, url: string, files: Record<string, string> = {}, topologies = "{}") {
  const model = { id: "org/model-1", api, endpoints: [url], api_key_env: "MODEL_KEY", retry_seconds: 5 };
  return folderWith({ "grid.yaml": `models: { m: ${JSON.stringify(model)} }\ntopologies: ${topologies}`, ...files });
}
const run = (folder: string, args: string) => promptgrid(folder, args, { ...AGENTS_ENV, MODEL_KEY: "sk-the-real-key" });

test("a missing program is named with its install command", async () => {
  const folder = folderWith({ "grid.yaml": "topologies: { mine: { base: codex, program: no-such-codex } }" });
  const { code, stdout } = await promptgrid(folder, "doctor --topology mine --model sim");
  expect([code, stdout]).toEqual([
    1,
    expect.stringContaining("npm install --global --allow-scripts=@openai/codex @openai/codex"),
  ]);
});

describe.skipIf(lacksAgents)("the real programs (need CODING_AGENTS_BIN)", () => {
  test.each([
    ["codex", "responses", "AGENTS.md"],
    ["claude-code", "messages", "CLAUDE.md"],
    ["opencode", "chat", "AGENTS.md"],
    ["pi", "chat", "AGENTS.md"],
    ["pi", "messages", "AGENTS.md"],
    ["pi", "responses", "AGENTS.md"],
    ["opencode", "messages", "AGENTS.md"],
    ["opencode", "responses", "AGENTS.md"],
  ])("%s fixes a row in the sandbox, through the %s API", async (agent, api, file) => {
    const look = `pwd; git status --short; env; cat /proc/net/dev; ls ~/.ssh ${process.cwd()} 2>&1; echo more >> ${file}`;
    const model = await scriptedModel(commanding(agent, [look, FIX]));
    const folder = project(api, model.url, { [file]: "Mind the {{braces}}.\r\n" });
    const { code, stderr } = await run(folder, `run ${ROW} --topology ${agent}`);
    expect(code, stderr).toBe(0);
    const [{ score, usage, attempt }] = rolloutsIn(folder, "out");
    expect([score, usage.requests]).toEqual([1, 3]);
    expect(attempt.answer.text.match(/^diff .*/gm)).toEqual(["diff --git a/pinset/version.py b/pinset/version.py"]);
    const work = attempt.transcript.filter(({ role }: Body) => role === "assistant" || role === "tool");
    expect(work.map(({ role }: Body) => role)).toEqual(["assistant", "tool", "assistant", "tool", "assistant"]);
    expect(work[1].content).toMatch(/\/testbed\n.*lo:.*No such file/s);
    expect(work[1].content).not.toMatch(/sk-the-real-key|\?\? |eth\d|package\.json/);
    expect(JSON.stringify(model.requests[0])).toContain("Mind the {{braces}}.");
    expect(model.requests[0].model).toBe("org/model-1");
    expect(readJson(folder, "out/work.json").identity.topology.version).toMatch(/^\d+\.\d+\.\d+$/);
  });

  test.each(["codex", "claude-code", "opencode", "pi"])("the simulated model drives %s to a fix", async (agent) => {
    const lessons = HABITS.map(({ lesson }) => lesson).join("\n");
    const folder = folderWith({ "AGENTS.md": lessons, "CLAUDE.md": lessons });
    const { stdout, stderr } = await run(folder, `run --dataset swe-mini --limit 2 --model sim --topology ${agent}`);
    expect(JSON.parse(stdout), stderr).toMatchObject({ simulated: true, outcomes: { answered: 2 } });
    expect(JSON.parse(stdout).mean).toBeGreaterThan(0);
  });

  test("a model on another API is refused before any request", async () => {
    const model = await scriptedModel(() => "");
    const { code, stderr } = await run(project("chat", model.url), `run ${ROW} --topology claude-code`);
    expect([code, model.requests]).toEqual([2, []]);
    expect(stderr).toContain("api: messages");
  });

  test.each([
    ["codex", "responses"],
    ["claude-code", "messages"],
  ])("%s pays for nothing twice when it is killed, and a broken stream is no score", async (agent, api) => {
    const script = commanding(agent, ["ls -l; date -I; time true", FIX]);
    let [running, breaks]: [ReturnType<typeof run> | undefined, number] = [undefined, 1];
    const model = await scriptedModel((body, response) => {
      if (model.requests.length === 3) return void running?.child.kill("SIGKILL");
      if (model.requests.length < 3 || breaks-- <= 0) return script(body);
      response.writeHead(200, { "content-type": "text/event-stream" }).write(": ping\n\n");
      return void setTimeout(() => response.destroy(), 50);
    });
    const folder = project(api, model.url);
    running = run(folder, `run ${ROW} --topology ${agent}`);
    expect((await running).code).toBe(null);
    const resumed = await run(folder, `run ${ROW} --topology ${agent}`);
    expect(resumed.code, resumed.stderr).toBe(0);
    expect(model.requests.map((body) => resultsIn(body.input ?? body.messages))).toEqual([0, 1, 2, 2, 2]);
    expect(rolloutsIn(folder, "out")).toMatchObject([{ score: 1, outcome: "answered" }]);
  });

  test.each([
    ["a refusal that it cannot repair pauses", { message: "Unknown parameter: client_metadata" }, 3, []],
    ["an overflow is its outcome", { message: "Too long", code: "context_length_exceeded" }, 0, ["overflow"]],
  ])("%s", async (_name, error, exit, outcomes) => {
    const model = await scriptedModel((_body, response) => void response.writeHead(400).end(JSON.stringify({ error })));
    const folder = project("responses", model.url);
    const { code, stderr } = await run(folder, `run ${ROW} --topology codex`);
    expect(code, stderr).toBe(exit);
    expect(rolloutsIn(folder, "out").map(({ outcome }) => outcome)).toEqual(outcomes);
  });

  test("a search on Codex changes AGENTS.md, which goes back into its file", async () => {
    const grid =
      "topologies: { mine: { base: codex, files: { AGENTS.md: AGENTS.md, .agents/skills/fixing/SKILL.md: fixing.md } } }";
    const folder = folderWith({ "grid.yaml": grid, "AGENTS.md": "# Rules\r\n\r\nBe brief.\r\n", "fixing.md": SKILL });
    const search =
      "optimize --method pool --dataset swe-mini --topology mine --model sim --splits 6,4,2 --budget 12 --out job";
    const { code, stderr } = await run(folder, search);
    expect(code, stderr).toBe(0);
    const selection = readJson(folder, "job/selection.json");
    const text = selection.incumbent.components["file/AGENTS.md"];
    expect(text).toMatch(/^# Rules\n\nBe brief\.\n./);
    const tried = rolloutsIn(folder, "job").find(({ candidate }) => candidate === selection.incumbent.id);
    expect(tried.attempt.transcript.some(({ content }: Body) => content.includes(text))).toBe(true);
    expect(tried.feedback).toContain("did not open the skill .agents/skills/fixing/SKILL.md");
    expect((await run(folder, "show job")).stdout).toMatch(/Opened +0 → 0 of 2 test rows +\.agents\/skills\/fixing/);

    // What four validation rows make of it is chance, and not what is tested here.
    writeFileSync(join(folder, "job/selection.json"), JSON.stringify({ ...selection, deployed: selection.incumbent }));
    writeFileSync(join(folder, "AGENTS.md"), "Edited\r\nsince.\r\n");
    expect(await run(folder, "export job --out .")).toMatchObject({
      code: 2,
      stderr: expect.stringContaining("--force"),
    });
    expect(existsSync(join(folder, ".agents"))).toBe(false);
    expect((await run(folder, "export job --out . --force")).code).toBe(0);
    expect(readFileSync(join(folder, "AGENTS.md"), "utf8")).toBe(`${text}\n`.replaceAll("\n", "\r\n"));
    expect(existsSync(join(folder, "export.json"))).toBe(false);
  });

  test("compare's side none has no file, and a skill that is called for counts as opened", async () => {
    const model = await scriptedModel((body) =>
      JSON.stringify(body).includes("Use this for bugs") && !resultsIn(body.messages)
        ? { content: "", calls: [{ name: "Skill", arguments: { skill: "fixing" } }] }
        : "Done.",
    );
    const files =
      "{ mine: { base: claude-code, files: { CLAUDE.md: CLAUDE.md, .claude/skills/fixing/SKILL.md: fixing.md } } }";
    const folder = project("messages", model.url, { "CLAUDE.md": "Mind the gap.", "fixing.md": SKILL }, files);
    const { code, stderr } = await run(
      folder,
      "compare none . --dataset swe-mini --topology mine --max-rows 2 --out-dir out",
    );
    expect(code, stderr).toBe(0);
    const sent = model.requests.map((body) => JSON.stringify(body));
    expect(sent.filter((body) => !body.includes("Mind the gap."))).toHaveLength(2);
    expect(sent.filter((body) => body.includes("Read the code first."))).toHaveLength(2);
  });
});
