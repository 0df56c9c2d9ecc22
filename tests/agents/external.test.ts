import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { WorkFolder } from "../../system/work-folder.js";
import { promptgrid, readJson } from "../support/cli.js";
import { type Body, scriptedModel } from "../support/model.js";
import { quizFolder } from "../support/quiz.js";

const PRELUDE = `
const fs = require("node:fs");
const job = JSON.parse(fs.readFileSync(0, "utf8"));
const post = (route, body, key = job.api_key) =>
  fetch(job.base_url + route, { method: "POST", headers: { authorization: "Bearer " + key }, body: JSON.stringify(body) });
const messages = [{ role: "system", content: job.components["role/main"] }, { role: "user", content: job.input }];
const ask = async () => (await (await post("/chat/completions", { messages })).json()).choices[0].message.content;
`;

function agentFolder(code: string, more = "") {
  return quizFolder(
    { train: 3, validation: 3, test: 2 },
    {
      "agent.cjs": `${PRELUDE}(async () => { ${code} })();`,
      "main.txt": "Be brief.\n",
      "grid.yaml": `models: { m: { id: m, retry_seconds: 0 } }\ntopologies:\n  mine: { command: [node, agent.cjs], components: { role/main: main.txt }${more} }\n`,
    },
  );
}
const rolloutsIn = (...path: string[]): Body[] =>
  [...new WorkFolder(join(...path)).entries()].filter(({ type }) => type === "rollout");
const runOne = (folder: string, url: string, more = "") =>
  promptgrid(folder, `run --dataset quiz.yaml --topology mine --task-endpoints ${url} --limit 1 --out-dir out${more}`, {
    OPENAI_API_KEY: "sk-real",
  });

test("an outside agent is optimized through the gateway", async () => {
  const folder = agentFolder("console.log(await ask());");
  const { code, stderr } = await promptgrid(
    folder,
    "optimize --method gepa --dataset quiz.yaml --topology mine --model sim --budget 12 --out out",
  );
  expect(code, stderr).toBe(0);
  const job = new WorkFolder(join(folder, "out"));
  const proposal = [...job.entries()].find((entry) => entry.type === "proposal" && !entry.refused) as Body;
  const tried = rolloutsIn(folder, "out").find(({ candidate }) => candidate === proposal.candidate);
  const transcript = job.readAttempt(tried.key)?.transcript ?? [];
  expect(transcript.map(({ role }) => role)).toEqual(["system", "user", "assistant"]);
  expect(transcript[0]).toMatchObject({
    speaker: "main",
    content: job.readCandidate(proposal.candidate)?.components["role/main"],
  });
});

test("both sides of a pair send the same seeds", async () => {
  const folder = agentFolder('messages.push({ role: "assistant", content: await ask() }, messages[1]); await ask();');
  writeFileSync(join(folder, "other.txt"), "Be thorough.");
  const model = await scriptedModel(() => "hm");
  const seedsOf = (prompt: string) =>
    model.requests.filter(({ messages }) => messages[0].content === prompt).map(({ seed }) => seed);
  await runOne(folder, model.url, " --candidate other.txt --paired");
  expect(new Set(seedsOf("Be brief.")).size).toBe(2);
  expect(seedsOf("Be thorough.")).toEqual(seedsOf("Be brief."));
});

test("it sees no key or gold answer, needs its token, and can stream", async () => {
  const folder = agentFolder(
    `
    const refused = (await post("/chat/completions", { messages }, "wrong")).status;
    const stream = await (await post("/chat/completions", { messages, stream: true, seed: 1, temperature: 2 })).text();
    fs.writeFileSync("seen.json", JSON.stringify({ refused, stream, job, env: process.env }));`,
    ", trusted: true",
  );
  const model = await scriptedModel(() => "streamed");
  expect((await runOne(folder, model.url)).code).toBe(0);
  const seen = readJson(folder, "seen.json");
  expect(seen).toMatchObject({ refused: 401, stream: expect.stringMatching(/^data: .*"streamed".*\[DONE\]/s) });
  expect(JSON.stringify(seen)).not.toMatch(/sk-real|\bc0\b/);
  expect(model.requests).toMatchObject([{ model: "m", temperature: 0 }]);
});

test.each([
  ["loops", "for (;;) await ask();", 0, "step_limit"],
  ["crashes after a reply", "await ask(); throw new Error('bad reply');", 0, "agent_error"],
  ["cannot start", "require('missing-package');", 2, undefined],
  ["reports a passing fault", "process.exit(75);", 3, undefined],
])("an agent that %s", async (_name, code, exit, outcome) => {
  const folder = agentFolder(code);
  const model = await scriptedModel(() => "hm");
  expect((await runOne(folder, model.url, " --max-steps 3")).code).toBe(exit);
  expect(rolloutsIn(folder, "out")[0]?.outcome).toBe(outcome);
  expect(model.requests.length).toBeLessThanOrEqual(3);
});

test("an outage is never a score, even if the agent swallows it", async () => {
  const folder = agentFolder("await ask().catch(() => {}); console.log('Answer: c0');");
  const model = await scriptedModel((_body, response) => void response.writeHead(503).end("{}"));
  expect((await runOne(folder, model.url)).code).toBe(3);
  expect(rolloutsIn(folder, "out")).toEqual([]);
});

test("edits in a workspace folder are graded", async () => {
  const folder = agentFolder(`
    const path = job.workspace + "/pinset/version.py";
    fs.writeFileSync(path, fs.readFileSync(path, "utf8").replace("(0, 0, identifier)", "(0, int(identifier), '')"));`);
  const { stderr } = await promptgrid(
    folder,
    "run --dataset swe-mini --topology mine --model sim --only promptgrid__pinset-1 --out-dir out",
  );
  expect(rolloutsIn(folder, "out"), stderr).toMatchObject([{ score: 1 }]);
});

test.each([
  ["a built-in agent that is resumed", "single"],
  ["an outside agent", "mine"],
])("%s sends a server's signatures back with its tool calls", async (_who, topology) => {
  const folder = agentFolder(`
    messages.push((await (await post("/chat/completions", { messages })).json()).choices[0].message);
    messages.push({ role: "tool", tool_call_id: messages[2].tool_calls[0].id, content: "4" });
    console.log(await ask());`);
  const extra_content = { google: { thought_signature: "c2lnbmVk" } };
  const call = { id: "x", type: "function", function: { name: "calculator", arguments: '{"expression":"2+2"}' } };
  let outages = 1;
  const model = await scriptedModel(({ messages }, response) => {
    const signed = { role: "assistant", tool_calls: [{ ...call, extra_content }] };
    if (messages.length === 2) return void response.end(JSON.stringify({ choices: [{ message: signed }] }));
    return outages-- ? void response.writeHead(503).end("{}") : "\\boxed{4}";
  });
  writeFileSync(join(folder, "sums.jsonl"), JSON.stringify({ problem: "What is 2+2?", solution: "\\boxed{4}" }));
  const command = `run --dataset math --data sums.jsonl --split all --topology ${topology} --task-endpoints ${model.url}`;
  expect((await promptgrid(folder, command)).code).toBe(3);
  expect(JSON.parse((await promptgrid(folder, command)).stdout)).toMatchObject({ mean: 1 });
  const [_first, ...later] = model.requests;
  expect(later.map(({ messages }) => messages[2].tool_calls[0].extra_content)).toEqual([extra_content, extra_content]);
});
