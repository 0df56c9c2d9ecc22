// A real llama-server and a very small real model. `.ci/run` installs both.

import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { describe, expect, test, vi } from "vitest";
import { slowBuildWarning } from "../../models/local/server.js";
import { ModelSettings } from "../../models/settings.js";
import { openModel } from "../../resolve/open-models.js";
import { folderWith, promptgrid, ROOT, readJson, readLines, spawned } from "../support/cli.js";

const { PROMPTGRID_TEST_LLAMA_SERVER: LLAMA_SERVER, PROMPTGRID_TEST_GGUF: gguf, CI } = process.env;
// Threads that spin while they wait would starve beside the other tests.
const env = { LLAMA_SERVER, LLAMA_ARG_THREADS: "1" };

function folderFor(entry: object = {}) {
  const sampling = { search: { max_tokens: 12 }, evaluation: { max_tokens: 12 }, reflection: { max_tokens: 12 } };
  return folderWith({
    "grid.yaml": JSON.stringify({
      models: { tiny: { id: `local:${gguf}`, context_window: 1024, sampling, ...entry } },
    }),
    "rows.csv": "country,capital,split\nItaly,Rome,train\nJapan,Tokyo,validation\nFrance,Paris,test\n",
    "task.yaml": `name: capitals\ndata: rows.csv\ninput: What is the capital of {{country}}?\nexpected: capital\nmetric: contains\nanswer: reply\ncontract: ""\nsplits: split\nprompt: You are a helpful assistant.\n`,
  });
}

describe.skipIf(!CI && !(LLAMA_SERVER && gguf))("a real model through local:", { timeout: 600_000 }, () => {
  test("a job runs to its result, and the model knows the capital of France", async () => {
    const folder = folderFor();
    const { code, stderr } = await promptgrid(
      folder,
      "optimize --method rewrite --dataset task.yaml --budget 4 --allow-any-cell --out job",
      env,
    );
    expect(code, stderr).toBe(0);
    const result = readJson(folder, "job/result.json");
    expect(result).toMatchObject({ simulated: false, test: { baseline_mean: 1 } });
    expect(result.usage.reflection.output).toBeGreaterThan(0);
    expect(
      readLines(folder, "job/journal.jsonl").findLast(({ phase, type }) => type === "rollout" && phase === "test")
        .answer,
    ).toContain("Paris");
  });

  test.each(["chat", "responses", "messages"])(
    "%s, streamed: a reply, a cut one and an overflow are told apart",
    async (api) => {
      vi.stubEnv("LLAMA_SERVER", LLAMA_SERVER);
      vi.stubEnv("LLAMA_ARG_THREADS", "1");
      const settings = ModelSettings.parse({ id: `local:${gguf}`, api, stream: true, context_window: 512 });
      const model = openModel({ name: "tiny", settings, dir: "." }, () => {});
      const ask = (content: string, max_tokens: number) =>
        model.chat({ messages: [{ role: "user", content }], seed: 0, sampling: { temperature: 0, max_tokens } });
      const question = "What is the capital of France?";
      const replies = [await ask(question, 10), await ask(question, 2), await ask("word ".repeat(600), 2)];
      await model.close();
      expect(replies).toMatchObject([
        { message: { content: expect.stringContaining("Paris") } },
        { finish: "length", usage: { input: replies[0].usage.input, output: 2 } },
        { finish: "overflow" },
      ]);
      expect([...model.adjustments]).toEqual([]);
    },
  );

  test("doctor blames a template that drops the tools, and not one that renders them", async () => {
    const examine = async (entry: object) =>
      (await promptgrid(folderFor(entry), "doctor --dataset task.yaml", env)).stdout;
    const own = await examine({});
    expect(own).toMatch(/chat template does not render the tools.*chat_template/);
    expect(own).toMatch(/reads [\d.]+ tokens a second, and writes [\d.]+.*\n.*604 rollouts, and would take about/);
    expect(own).not.toContain("vLLM");
    if (process.arch === "x64") expect(own).toContain("built without AVX2");
    expect(await examine({ chat_template: join(ROOT, "examples/chat-templates/smollm3.jinja") })).toMatch(
      /calls tools|although its chat template renders tools and calls/,
    );
  });

  test("the server stops in the middle of a request when promptgrid is killed", async () => {
    const folder = folderFor({ context_window: 7001 });
    const servers = () =>
      execFileSync("ps", ["-eww", "-o", "cputimes=,args="], { encoding: "utf8" })
        .split("\n")
        .filter((line) => line.includes("--ctx-size 7001"))
        .map((line) => Number.parseInt(line, 10));
    execFileSync("sh", ["-c", "seq 1000 >long.txt"], { cwd: folder });
    const job = spawned(folder, "run --dataset task.yaml --candidate long.txt", env);
    await vi.waitUntil(() => servers().some((seconds) => seconds >= 4), { timeout: 300_000, interval: 500 });
    job.child.kill("SIGKILL");
    await vi.waitFor(() => expect(servers()).toEqual([]), { timeout: 10_000, interval: 200 });
  });
});

test.each([
  ["system_info: n_threads = 2 | CPU : SSE3 = 1 | OPENMP = 1 |", "fpu avx2 fma", true],
  ["system_info: n_threads = 2 | CPU : SSE3 = 1 | AVX = 1 | AVX2 = 1 |", "fpu avx2 fma", false],
  ["system_info: n_threads = 2 | CUDA : ARCHS = 890 | CPU : SSE3 = 1 |", "fpu avx2 fma", false],
  ["system_info: n_threads = 2 | CPU : NEON = 1 |", "fp asimd", false],
])("%s on a processor with %s is slow: %s", (log, cpuinfo, slow) => {
  expect(slowBuildWarning(log, cpuinfo) !== undefined).toBe(slow);
});
