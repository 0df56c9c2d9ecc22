import { createHash } from "node:crypto";
import { chmodSync, existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { afterEach, describe, expect, test, vi } from "vitest";
import { checkData } from "../../app/doctor/data.js";
import type { Check } from "../../app/doctor/index.js";
import { doctor } from "../../app/doctor/index.js";
import { run } from "../../app/run/index.js";
import { Outage } from "../../core/errors.js";
import { downloadWeights } from "../../models/local/download.js";
import { serveLoopback } from "../../system/loopback.js";
import { isRunning } from "../../system/machine.js";
import { folderWith, promptgrid, spawned } from "../support/cli.js";
import { type Body, scriptedModel } from "../support/model.js";
import { ownTask } from "../support/own-task.js";
import { quizFolder } from "../support/quiz.js";

afterEach(() => vi.unstubAllEnvs());

describe("doctor", () => {
  const calling = () =>
    scriptedModel((body) =>
      body.messages.length > 2 ? "Rain." : { content: "", calls: [{ name: "get_weather", arguments: {} }] },
    );
  const folderFor = (models: object) =>
    quizFolder({}, { "grid.yaml": JSON.stringify({ models, datasets: { quiz: "quiz.yaml" } }) });

  test("each replica is tried, and a failing line names its fix", async () => {
    const good = await calling();
    const wrong = await serveLoopback(async (request, response) => {
      if (request.url === "/v1/models") response.end('{"data": [{"id": "org/model-7b"}]}');
      else response.writeHead(404).end('{"error": {"message": "No such model."}}');
    });
    const folder = folderFor({ m: { id: "org/model-7B", endpoints: [good.url, `${wrong.origin}/v1`] } });
    const { code, stdout } = await promptgrid(folder, "doctor").finally(wrong.close);
    expect(code).toBe(1);
    expect(stdout).toMatch(/^ok +data quiz: 12 train, 8 validation, 10 test rows/m);
    expect(stdout).toMatch(
      /^ok +model m at .*calls tools.\nFAIL .*No such model.\n +Check the model's ID.*\nFAIL .*Did you mean "org\/model-7b"/m,
    );
    expect(good.requests.map(({ messages }) => messages.at(-1).role)).toContain("tool");
    expect(new Set(good.requests.map((body) => body.max_tokens))).toEqual(new Set([32_768, 48_000]));
  });

  test("a model without tools passes only for a task without them", async () => {
    const plain = await scriptedModel(() => "It rains.");
    const models = { m: { id: "m", endpoints: [plain.url] } };
    const withQuiz = await doctor({ grid: join(folderFor(models), "grid.yaml") });
    const alone = await doctor({ grid: join(folderWith({ "grid.yaml": JSON.stringify({ models }) }), "grid.yaml") });
    expect([withQuiz.ok, withQuiz.checks.at(-1)?.status]).toEqual([true, "warning"]);
    expect([alone.ok, alone.checks.at(-1)?.fix]).toEqual([false, expect.stringContaining("trained for tools")]);
  });

  test.each([
    ["llamacpp", "content", "It rains.", /does not render the tools.*--chat-template-file/],
    ["library", "tools", "It rains.", /does not render tool calls.*Modelfile/],
    ["vllm", "calls", '{"name": "get_weather", "arguments": {}}', /wrote one as text.*--tool-call-parser/],
    ["vllm", "calls", "It rains.", /although its chat template renders.*trained for tools/],
  ])("on %s, whose template renders up to %s, the reply %s is explained", async (owned_by, level, content, cause) => {
    const server = await serveLoopback(async (request, response) => {
      if (request.method === "GET") return void response.end(JSON.stringify({ data: [{ id: "m", owned_by }] }));
      const { messages, tools } = (await json(request)) as Body;
      const rendered = [
        level === "calls" ? messages : messages.map((one: Body) => one.content),
        level !== "content" && tools,
      ];
      const usage = { prompt_tokens: Math.ceil(JSON.stringify(rendered).length / 4), completion_tokens: 3 };
      response.end(JSON.stringify({ choices: [{ message: { content } }], usage }));
    });
    const folder = folderFor({ m: { id: "m", endpoints: [`${server.origin}/v1`] } });
    expect((await promptgrid(folder, "doctor").finally(server.close)).stdout).toMatch(cause);
  });

  test("a model from outside the grid is tried without the grid's embedding model", async () => {
    const [model, embedder] = await Promise.all([calling(), calling()]);
    const grid = { protocol: { embedding_model: "e" }, models: { e: { id: "e", endpoints: [embedder.url] } } };
    await promptgrid(
      folderWith({ "grid.yaml": JSON.stringify(grid) }),
      `doctor --model x --task-endpoints ${model.url}`,
    );
    expect([model.requests.length, embedder.requests.length]).toEqual([5, 0]);
  });

  test("rows that cannot be scored make an --exclude list", async () => {
    const task = await ownTask(
      { id: "q", splits: "s" },
      { "rows.csv": "q,a,s\nr1,y,train\nr 2,y,val\nr3,y,test\nr4,y," },
    );
    const checks: Check[] = [];
    const check = async ({ id }: { id: string }) => (id === "r1" ? undefined : Promise.reject(new Outage("No image.")));
    const needs = async (rows: readonly unknown[]) => [`${rows.length} GB of disk.`];
    expect(
      await checkData("d", { ...task, check, preparation: { needs } }, (one) => checks.push(one), console.log),
    ).toEqual(["r 2", "r3"]);
    expect(checks.map((one) => one.text)).toEqual(
      expect.arrayContaining(["3 GB of disk.", "row r 2 and 1 more: No image."]),
    );
    expect(checks.at(-1)?.fix).toContain("--exclude 'r 2,r3'");
  });
});

describe("a model on this machine", () => {
  const STAND_IN = `#!${process.execPath}
const flag = (name) => process.argv[process.argv.indexOf(name) + 1];
const fs = require("fs");
if (fs.readFileSync(flag("--model"), "utf8").includes("torn")) { console.error("tensor data is missing"); process.exit(1); }
require("http").createServer((request, response) => {
  if (request.headers.authorization !== "Bearer " + process.env.LLAMA_API_KEY) return response.writeHead(401).end();
  if (request.method === "POST") fs.writeFileSync(__dirname + "/pid", String(process.pid));
  if (request.method === "GET" || !process.env.HOLD) response.end('{"choices":[{"message":{"content":"Answer: c0"}}]}');
}).listen(flag("--port"), flag("--host"));`;
  const prepare = () => {
    const folder = quizFolder(
      {},
      { "server.cjs": STAND_IN, "m.gguf": "GGUF1", "torn.gguf": "GGUF torn", "grid.yaml": "{}" },
    );
    chmodSync(join(folder, "server.cjs"), 0o755);
    vi.stubEnv("LLAMA_SERVER", join(folder, "server.cjs"));
    const pid = () => (existsSync(join(folder, "pid")) ? Number(readFileSync(join(folder, "pid"), "utf8")) : 0);
    const score = (file: string) =>
      run({
        dataset: join(folder, "quiz.yaml"),
        grid: join(folder, "grid.yaml"),
        model: `local:${join(folder, file)}`,
        limit: 2,
        outDir: join(folder, `${file}-out`),
      });
    return { folder, pid, score };
  };

  test("the server starts for the run and stops after it, and a fault says why", async () => {
    const { pid, score } = prepare();
    expect((await score("m.gguf")).rollouts.map((rollout) => rollout.score)).toEqual([1, 0]);
    expect(isRunning(pid())).toBe(false);
    await expect(score("torn.gguf")).rejects.toThrow(/could not load the model.*tensor data is missing/s);
    await expect(score("quiz.yaml")).rejects.toThrow("is not a GGUF file");
  });

  test("the server does not outlive a killed job", async () => {
    const { folder, pid } = prepare();
    const job = spawned(folder, "run --dataset quiz.yaml --model local:m.gguf", { HOLD: "1" });
    const server = await vi.waitUntil(pid, 60_000);
    job.child.kill("SIGKILL");
    const gone = () => !existsSync(`/proc/${server}/exe`) && (existsSync("/proc") || !isRunning(server));
    await vi.waitUntil(gone, 30_000);
    expect((await job).code).toBeNull();
  });

  test("a hub download shows progress, continues when cut, is checked, and is kept", async () => {
    const bytes = Buffer.from("GGUF".repeat(5_000_000));
    const lfs = { oid: createHash("sha256").update(bytes).digest("hex") };
    const files = ["m-BF16.gguf", "m-Q4_K_M.gguf", "m-Q8_0.gguf", "mmproj-Q4_K_M.gguf"].map((path) => ({
      path,
      size: bytes.length,
      lfs,
    }));
    const ranges: (string | undefined)[] = [];
    const notices: string[] = [];
    const hub = await serveLoopback(async ({ url = "", headers }, response) => {
      if (url.includes("/revision/main")) return void response.end(JSON.stringify({ sha: "abc" }));
      if (url.includes("/tree/abc")) return void response.end(JSON.stringify(url.includes("/o/r/") ? files : []));
      if (url !== "/o/r/resolve/abc/m-Q4_K_M.gguf") return void response.end("other bytes");
      ranges.push(headers.range);
      if (ranges.length > 1)
        return void response
          .writeHead(headers.range ? 206 : 200)
          .end(bytes.subarray(Number(headers.range?.slice(6, -1) ?? 0)));
      response.write(bytes.subarray(0, 100_000));
      setTimeout(() => response.destroy(), 1000);
    });
    vi.stubEnv("HF_ENDPOINT", hub.origin);
    const download = (quant?: string) => downloadWeights("o/r", quant, (text) => notices.push(text));
    const path = await download();
    expect(readFileSync(path).equals(bytes)).toBe(true);
    expect(ranges).toEqual([undefined, expect.stringMatching(/^bytes=\d+-$/)]);
    expect(notices.at(-1)).toContain("m-Q4_K_M.gguf of o/r: 100%");
    await expect(download("Q8_0")).rejects.toThrow("does not match its checksum");
    await expect(download("F16")).rejects.toThrow("has no F16 file. It has: m-BF16.gguf");
    await expect(downloadWeights("o/plain", undefined, console.log)).rejects.toThrow(
      "convert_hf_to_gguf.py --remote o/plain",
    );
    await hub.close();
    expect(await download()).toBe(path);
  });
});

test("a job goes on when the reader of its standard error has gone", async () => {
  const job = spawned(quizFolder(), "optimize --method gepa --dataset quiz.yaml --model sim --budget 30");
  job.child.stderr?.destroy();
  expect(await job).toMatchObject({ code: 0, stdout: expect.stringContaining('"status":"completed"') });
});
