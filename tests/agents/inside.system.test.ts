import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { describeFile, skillsOpened } from "../../agents/external/files.js";
import { optimize, type Stage } from "../../index.js";
import { methods } from "../../optimizers/registry.js";
import { folderWith, promptgrid } from "../support/cli.js";
import { rolloutsIn } from "../support/coding-agents.js";
import { scriptedModel } from "../support/model.js";
import { quizFolder } from "../support/quiz.js";
import { lacksSandbox } from "../support/sandbox.js";
import { instance } from "../support/swe.js";

const PRELUDE = `
const fs = require("node:fs");
const job = JSON.parse(fs.readFileSync(0, "utf8"));
const post = (body, route = "/chat/completions") =>
  fetch(job.base_url + route, { method: "POST", headers: { authorization: "Bearer " + job.api_key, "x-own": "1" }, body: JSON.stringify(body) });
const messages = [{ role: "user", content: job.input }];
`;
const agentFiles = (code: string, settings: string) => ({
  "agent.cjs": `${PRELUDE}(async () => { ${code} })();`,
  "agent.yaml": `command: [node, agent.cjs]\n${settings}`,
});

test.skipIf(lacksSandbox)(
  "an agent inside gets its stream as it comes, with its own fields, and sees nothing of its folder",
  async () => {
    const code = `
    const refused = (await post({ messages, web_search_options: {} })).status;
    const response = await post({ messages, stream: true, temperature: 0.7, novelty: [1] }, "/chat/completions?beta=true");
    let text = "";
    for await (const bytes of response.body) {
      if (!text) await post({ messages: [{ role: "user", content: "go on" }] });
      text += Buffer.from(bytes);
    }
    console.log("Answer:", JSON.stringify({ refused, text, beside: fs.readdirSync(__dirname), rules: fs.readFileSync("docs/rules.md", "utf8") }));`;
    const folder = quizFolder(undefined, {
      ...agentFiles(code, "workspace: inside\nfiles: { docs/rules.md: r.md }"),
      "r.md": "$(id) 'x'",
    });
    const last = `data: ${JSON.stringify({ novel: 1, choices: [{ delta: { content: "hi" }, finish_reason: "stop" }], usage: { prompt_tokens: 7, completion_tokens: 1 } })}\n\n`;
    let [finish, seen] = [() => {}, {}];
    const model = await scriptedModel((body, response, { url, headers }) => {
      if (!body.stream) return finish() ?? "ok";
      seen = { url, headers };
      response.writeHead(200, { "content-type": "text/event-stream" }).write(": ping\n\n");
      finish = () => void response.end(last);
    });
    const args = `run --dataset quiz.yaml --topology agent.yaml --model m --task-endpoints ${model.url} --limit 1 --out-dir out`;
    const { stderr } = await promptgrid(folder, args, { OPENAI_API_KEY: "sk-real" });
    const [{ attempt }] = rolloutsIn(folder, "out");
    expect(JSON.parse(attempt.answer.text), stderr).toEqual({
      refused: 400,
      text: `: ping\n\n${last}`,
      beside: ["agent.cjs"],
      rules: "$(id) 'x'\n",
    });
    expect(model.requests[0]).toMatchObject({ model: "m", temperature: 0.7, novelty: [1], max_tokens: 32_768 });
    expect(seen).toMatchObject({
      url: "/v1/chat/completions?beta=true",
      headers: { "x-own": "1", authorization: "Bearer sk-real" },
    });
  },
);

test.skipIf(lacksSandbox).each(["inside", "folder"])(
  "with %s, the path is true, and the repository's own file gives way and comes back",
  async (workspace) => {
    const { folder, settings } = instance({
      base: { "calc.py": "x = 1\n", "AGENTS.md": "Old rules.\n" },
      fix: { "calc.py": "x = 2\n" },
      tests: { "test_calc.py": "\n" },
      row: { FAIL_TO_PASS: [], PASS_TO_PASS: [] },
      env: {},
    });
    const code = `
    process.chdir(/checked out at (\\S+)\\. /.exec(job.input)[1]);
    await post({ messages });
    fs.writeFileSync("seen.txt", fs.readFileSync("AGENTS.md") + require("node:child_process").execSync("git status --short"));`;
    const files = {
      ...agentFiles(code, `workspace: ${workspace}\ncomponents: { file/AGENTS.md: new.md }`),
      "new.md": "New rules.",
    };
    for (const [name, text] of Object.entries(files)) writeFileSync(join(folder, name), text);
    const flags = `--data ${settings.data} --envs ${settings.envs} --repo-cache ${folder} --split all --skip-eval --out-dir out`;
    const { stderr } = await promptgrid(folder, `run --dataset swe --topology agent.yaml --model sim ${flags}`);
    const [{ attempt }] = rolloutsIn(folder, "out");
    expect(attempt.answer.text, stderr).toMatch(/^diff --git a\/seen.txt .*@@ -0,0 \+1 @@\n\+New rules.\n$/s);
    expect(attempt.transcript[0].content).toContain("checked out at /testbed.");
  },
);

test.each([
  ["components: { prompt/main: a.txt }", "role/<role>, tool/<tool>, tool/<tool>/<argument> or file/<path"],
  ["files: { ../AGENTS.md: a.txt }", "a path inside the workspace"],

  ["workspace: inside\nfiles: { a.md: a.txt }\npass_env: [MY_API_KEY]", "must not reach the sandbox"],
  ["workspace: inside\nfiles: { a.md: a.txt }\ninclude: [.]", "holds the answers"],
])("%s is refused", async (settings, words) => {
  const folder = quizFolder(undefined, agentFiles("", settings));
  const { code, stderr } = await promptgrid(folder, "run --dataset quiz.yaml --topology agent.yaml --model sim");
  expect([code, stderr]).toEqual([2, expect.stringContaining(words)]);
});

test("only a skill's description and body may change", () => {
  const skill = (description: string, more = "") => `---\nname: fix\ndescription: ${description}${more}\n---\nBody.`;
  const { fault, purpose } = describeFile("file/.agents/skills/fix/SKILL.md", skill("Old."));
  expect(purpose).toContain("decides to open");
  expect(fault(`${skill("Use it for bugs.")} More.`)).toBeUndefined();
  for (const broken of [
    "Body.",
    skill("Note: a colon"),
    skill(""),
    skill("x".repeat(1025)),
    skill("Old.", "\nallowed-tools: Bash"),
  ])
    expect(fault(broken)).toBeDefined();

  const opens = (name: string, input: object) => {
    const calls = [{ id: "1", name, arguments: JSON.stringify(input) }];
    const entry = { role: "assistant" as const, content: "", calls, speaker: "a", agent_role: "a" };
    return skillsOpened({ "file/s/fix/SKILL.md": skill("Old.") }, [entry])["s/fix/SKILL.md"];
  };
  expect([opens("read", { path: "/testbed/s/fix/SKILL.md" }), opens("Skill", { skill: "fix" })]).toEqual([true, true]);
  expect([opens("bash", { command: "fix" }), opens("skill", { name: "prefix" })]).toEqual([false, false]);
});

test.each(Object.keys(methods).filter((name) => !["identity", "hivemind", "prune"].includes(name)))(
  "%s edits an agent whose only text is an empty file",
  async (method) => {
    const folder = quizFolder({ train: 3, validation: 2, test: 1 });
    const topology = {
      name: "filed",
      components: { "file/AGENTS.md": "" },
      async run(stage: Stage) {
        const episode = await stage.open({ relayed: false });
        const system = { role: "system" as const, content: `Rules: ${stage.candidate.components["file/AGENTS.md"]}` };
        const { message } = await stage.chat({
          messages: [system, { role: "user", content: episode.message }],
          seed: stage.seed,
        });
        return {
          answer: await episode.answer([message]),
          outcome: "answered",
          transcript: [{ ...message, speaker: "agent", agent_role: "agent" }],
        };
      },
    };
    const out = join(folderWith(), "job");
    await optimize({ method, dataset: join(folder, "quiz.yaml"), topology, model: "sim", budget: 40, out });
    expect(new Set(rolloutsIn(out).map(({ candidate }) => candidate)).size).toBeGreaterThan(1);
  },
);
