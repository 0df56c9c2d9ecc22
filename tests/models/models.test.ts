import { once } from "node:events";
import type { ServerResponse } from "node:http";
import { createRequire } from "node:module";
import { createServer } from "node:net";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import fc from "fast-check";
import { Agent, request as plainRequest } from "undici";
import { afterEach, describe, expect, test, vi } from "vitest";
import { optimize } from "../../app/optimize.js";
import { seedFrom } from "../../core/hash.js";
import { CODECS, toReply } from "../../models/apis/index.js";
import { failureIn, kindOf, retryAfterMs } from "../../models/failures.js";
import { ModelSettings } from "../../models/settings.js";
import { GridFile } from "../../resolve/grid.js";
import { ModelResolver, modelNames, modelSpecs } from "../../resolve/models.js";
import { openModel, openModels } from "../../resolve/open-models.js";
import { readLines } from "../support/cli.js";
import { ASK, ask, client, completion, refuse, send, served, stream } from "../support/client.js";
import { type Body, scriptedModel } from "../support/model.js";
import { ownTask } from "../support/own-task.js";
import { quizFolder, quizReplies } from "../support/quiz.js";

const fromCompletion = (model, request, body) => {
  const said = CODECS.chat.read(body);
  return said && toReply(model, request, said);
};
/** An address that was ours a moment ago, and where nothing listens now. */
const closedUrl = async () => {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address() as { port: number };
  await once(server.close(), "close");
  return `http://127.0.0.1:${port}/v1`;
};

const FAULTS: Record<string, (response: ServerResponse) => void> = {
  "lost: 408": (response) => send(response, 408, ""),
  409: (response) => send(response, 409, {}),
  429: (response) => send(response, 429, { error: { code: "rate_limit_exceeded" } }, { "retry-after-ms": "5" }),
  "402 with a wait": (response) => send(response, 402, {}, { "retry-after": "0" }),
  "lost: 502 page": (response) => send(response, 502, "<html>Bad gateway</html>"),
  503: (response) => send(response, 503, { error: "server busy" }),
  "lost: 504": (response) => send(response, 504, "upstream timed out"),
  529: (response) => send(response, 529, { type: "error", error: { type: "overloaded_error" } }),
  "lost: nothing, for no reason": (response) => send(response, 200, completion({ content: null }, null)),
  "lost: nothing, from no tokens": (response) =>
    send(response, 200, completion({ content: "" }, "stop", { usage: { prompt_tokens: 0, completion_tokens: 0 } })),
  "lost: half a stream": (response) => stream(response, [{ choices: [{ delta: { content: "Answer: ha" } }] }]),
  "lost: error in a stream": (response) =>
    stream(response, [
      { choices: [{ delta: { content: "Answer: ha" } }] },
      { error: { code: 502, message: "upstream" } },
    ]),
  "lost: hang-up": (response) => void response.destroy(),
  "lost: half a body": (response) => void response.writeHead(200).write('{"choices":[', () => response.destroy()),
  "lost: bad JSON": (response) => send(response, 200, '{"choices":'),
  "lost: a page": (response) => send(response, 200, "<html>Wait</html>"),
  "lost: no choices": (response) => send(response, 200, { choices: [] }),
  "lost: error in a 200": (response) => send(response, 200, { error: { code: 502, message: "upstream" } }),
  "lost: error in a choice": (response) => send(response, 200, completion({ content: "Answer: ha" }, "error")),
};

describe("requests", () => {
  test("refused fields are renamed or dropped once, and recorded", async () => {
    const { model, requests } = await served((body, response) => {
      if ("max_tokens" in body)
        return refuse(response, "Use 'max_completion_tokens' instead.", { param: "max_tokens" });
      if ("temperature" in body) return refuse(response, "Only the default is supported.", { param: "temperature" });
      if ("seed" in body)
        return send(response, 400, [{ error: { message: 'Unknown name "seed": Cannot find field.' } }]);
      if ("stop" in body) return send(response, 422, { detail: [{ loc: ["body", "stop"], msg: "Extra inputs" }] });
      if ("chat_template_kwargs" in body) return refuse(response, "Unknown parameter: 'chat_template_kwargs'.");
      return JSON.stringify(body).includes("cache_control") ? refuse(response, "cache_control is not allowed") : "ok";
    });
    for (const _ of [1, 2]) await model.chat(ask({ messages: [{ role: "user", content: "Hi", cache: true }] }));
    expect(requests).toHaveLength(8);
    const streaming = { stream: true, stream_options: { include_usage: true } };
    expect(requests[7]).toEqual({
      model: "m",
      messages: ASK.messages,
      top_p: 0.9,
      max_completion_tokens: 32_768,
      ...streaming,
    });
    expect([...model.adjustments].join()).toMatch(
      /max_tokens.*renamed.*temperature.*seed.*stop.*chat_template_kwargs.*cache_control/,
    );
  });

  test("extra fields are sent, and the thinking switch joins them", async () => {
    const extra_body = { top_k: 5, seed: null, chat_template_kwargs: { other: 1 } };
    const { model, requests } = await served(() => "ok", { extra_body });
    await model.chat(ask());
    expect(requests[0]).toMatchObject({ top_k: 5, chat_template_kwargs: { enable_thinking: false, other: 1 } });
    expect(requests[0]).not.toHaveProperty("seed");
  });

  test.each([
    "max_tokens is too large: 32768. This model supports at most 8192 completion tokens, whereas you provided 32768.",
    "Invalid max_tokens value, the valid range of max_tokens is [1, 8192]",
    "max_tokens: 32768 > 8192, which is the maximum allowed number of output tokens for model-20240620",
  ])("an output cap is learned from: %s", async (message) => {
    const { model, requests } = await served((body, response) =>
      body.max_tokens > 8192 ? refuse(response, message) : "ok",
    );
    for (const _ of [1, 2]) await model.chat(ask());
    expect(requests.map((body) => body.max_tokens)).toEqual([32_768, 8192, 8192]);
  });

  test.each<[string, number, object]>([
    ["content_filter", 400, { message: "filtered", code: "content_filter" }],
    ["stop", 500, { message: "Failed to parse tool call arguments as JSON" }],
  ])("a refusal that the candidate or the model caused is the outcome %s", async (finish, status, error) => {
    const { model, requests } = await served((_body, response) => send(response, status, { error }));
    expect(await model.chat(ask())).toMatchObject({ finish, message: { content: "" } });
    expect(requests).toHaveLength(1);
  });
});

describe("replies", () => {
  const priced = ModelSettings.parse({ id: "m", price: { input: 1, cached: 0.5, output: 2 } });
  test.each<[object, string, string | undefined]>([
    [{ content: null, reasoning: "r" }, "", "r"],
    [{ content: "a", reasoning: "r", reasoning_content: "r" }, "a", "r"],
    [{ content: "a", reasoning_details: [{ text: "r" }, { data: "sealed" }] }, "a", "r"],
    [{ content: "<think>r</think>\n\na" }, "a", "r"],
    [{ content: "r</think>a" }, "a", "r"],
    [{ content: "<think>Answer: r" }, "", "Answer: r"],
    [{ content: 'text.split("</think>")' }, 'text.split("</think>")', undefined],
    [{ content: [{ type: "text", text: "a" }] }, "a", undefined],
  ])("%j keeps thinking apart", (message, content, reasoning) => {
    const reply = fromCompletion(priced, ASK, completion(message, "length"));
    expect([reply?.message.content, reply?.message.reasoning, reply?.finish]).toEqual([content, reasoning, "length"]);
  });

  test("missing usage is unknown, and cached and hidden tokens are priced", () => {
    const usageOf = (usage?: object) =>
      fromCompletion(priced, ASK, completion({ content: "a" }, "stop", { usage }))?.usage;
    expect(usageOf()).toEqual({ requests: 1, input: null, cached: null, output: null, cost: null });
    const usage = {
      prompt_tokens: 10,
      completion_tokens: 2,
      total_tokens: 15,
      prompt_tokens_details: { cached_tokens: 4 },
    };
    expect(usageOf(usage)).toEqual({ requests: 1, input: 10, cached: 4, output: 5, cost: 18e-6 });
  });

  test("no body makes a reader throw", () => {
    const keys = fc.constantFrom("error", "choices", "message", "code", "usage", "content", "type", "output");
    const { value } = fc.letrec((tie) => ({
      value: fc.oneof(
        { maxDepth: 4 },
        fc.jsonValue({ maxDepth: 0 }),
        fc.array(tie("value"), { maxLength: 2 }),
        fc.dictionary(keys, tie("value")),
      ),
    }));
    const property = fc.property(value, fc.constantFrom(200, 400, 500), (body, status) => {
      const failure = failureIn(status, body, JSON.stringify(body));
      expect(failure ? kindOf(failure) : (fromCompletion(priced, ASK, body)?.finish ?? "none")).toBeTypeOf("string");
      for (const codec of Object.values(CODECS)) expect(codec.read(body)?.content ?? "").toBeTypeOf("string");
      expect(status === 200 || failure?.status === status).toBe(true);
    });
    fc.assert(property, { seed: 5, numRuns: 300 });
  });

  test.each([
    [true, false, { reasoning: "r" }],
    [false, false, {}],
    [true, true, {}],
  ])(
    "broken arguments replay as an object; reasoning replays (%s) unless refused (%s)",
    async (replay_reasoning, refused, echo) => {
      const tool_calls = [{ id: "random", function: { name: "f", arguments: '{"a":' } }];
      const { model, requests } = await served(
        (body, response) => {
          if (refused && body.messages[1]?.reasoning) return refuse(response, "property 'reasoning' is unsupported");
          return send(response, 200, completion({ content: null, reasoning: "r", tool_calls }));
        },
        { replay_reasoning },
      );
      const { message } = await model.chat(ask());
      expect(message.calls?.[0].arguments).toBe('{"a":');
      await model.chat(ask({ messages: [...ASK.messages, message] }));
      const replayed = [{ id: "random", type: "function", function: { name: "f", arguments: "{}" } }];
      expect(requests.at(-1).messages[1]).toEqual({ role: "assistant", content: "", tool_calls: replayed, ...echo });
    },
  );
});

describe("overflow", () => {
  const window = "maximum context length is 4096 tokens";
  const SERVERS: Record<string, (prompt: number, limit: number) => object> = {
    OpenAI: () => ({ error: { code: "context_length_exceeded", message: "Too long." } }),
    "older vLLM": (p, l) => ({
      object: "error",
      message: `This model's ${window}. However, you requested ${p + l} tokens (${p} in the messages, ${l} in the completion).`,
    }),
    vLLM: (p, l) => ({
      error: {
        message: `'max_tokens' or 'max_completion_tokens' is too large: ${l}. This model's ${window} and your request has ${p} input tokens (${l} > 4096 - ${p}).`,
      },
    }),
    OpenRouter: (p, l) => ({
      error: {
        code: 400,
        message: `This endpoint's ${window}. However, you requested about ${p + l} tokens (${p} of text input, ${l} in the output).`,
      },
    }),
  };
  const windowed = (name: string, prompt: number) =>
    served((body, response) =>
      prompt + body.max_tokens > 4096 ? send(response, 400, SERVERS[name](prompt, body.max_tokens)) : "ok",
    );

  test.each(Object.keys(SERVERS))("%s: the output limit is lowered, and a long prompt is the outcome", async (name) => {
    const stated = name !== "OpenAI";
    for (const prompt of [10, 3500]) {
      const { model } = await windowed(name, prompt);
      expect((await model.chat(ask())).message.content).toBe("ok");
    }
    const { model, requests } = await windowed(name, 5000);
    expect(await model.chat(ask())).toMatchObject({ finish: "overflow", usage: { requests: 0 } });
    expect(requests.map((body) => body.max_tokens)).toEqual(stated ? [32_768] : [32_768, 4096, 512, 256]);
  });

  test("a window is found out once, and the limit does not depend on who found it", async () => {
    const { model, requests } = await windowed("vLLM", 10);
    for (const _ of [1, 2]) await model.chat(ask());
    expect(requests).toHaveLength(3);
    expect(requests[2]).toEqual(requests[1]);
  });

  test.each<[number, object, number]>([
    [400, { type: "exceed_context_size_error", message: "too long", n_ctx: 4096, n_prompt_tokens: 5000 }, 1],
    [400, { message: "max_tokens must be at least 1, got -5." }, 1],
    [200, { code: "context_length_exceeded", message: "Your input exceeds the context window." }, 1],
  ])("HTTP %i %j is never sent again unchanged", async (status, error, count) => {
    const { model, requests } = await served((_body, response) => send(response, status, { error }));
    expect((await model.chat(ask())).finish).toBe("overflow");
    expect([requests.length, new Set(requests.map((body) => body.max_tokens)).size]).toEqual([count, count]);
  });

  test("Ollama: a stated window is kept to, and silent cutting is noticed", async () => {
    const long = ask({ messages: [{ role: "user", content: "word ".repeat(10_000) }] });
    const cutting = await served((_body, response) =>
      send(
        response,
        200,
        completion({ content: "a" }, "stop", { usage: { prompt_tokens: 4096, completion_tokens: 1 } }),
      ),
    );
    expect((await client([cutting.url], { context_window: 4096 }).chat(long)).finish).toBe("overflow");
    expect(cutting.requests).toHaveLength(0);
    expect((await cutting.model.chat(long)).fault).toContain("cuts prompts short");
  });
});

describe("failures", () => {
  test.concurrent.each(Object.keys(FAULTS))("%s is retried", async (name) => {
    const { model, requests } = await served((_body, response) =>
      requests.length === 1 ? void FAULTS[name](response) : "ok",
    );
    let lost = 0;
    expect((await model.chat(ask(), async () => void lost++)).message.content).toBe("ok");
    expect([requests.length, lost]).toEqual([2, Number(name.startsWith("lost"))]);
  });

  test.each<[number, object, RegExp]>([
    [401, { error: { message: "Bad key sk-secret-1" } }, /Bad key \[key\]\nCheck the key in K/],
    [404, { detail: "Not Found" }, /Not Found.*\n.*\/v1/],
    [429, { error: { code: "insufficient_quota", message: "Pay." } }, /Pay.\n.*credit/],
    [402, { error: { message: "Credits" } }, /credit is spent/],
    [200, { error: { code: 401, message: "No" } }, /HTTP 401/],
    [400, { message: '"auto" tool choice requires --enable-auto-tool-choice' }, /Start vLLM with/],
    [307, {}, /redirects/],
  ])("HTTP %i %j pauses at once", async (status, body, message) => {
    const { model, requests } = await served(
      (_body, response) => send(response, status, body),
      { api_key_env: "K" },
      "sk-secret-1",
    );
    await expect(model.chat(ask())).rejects.toMatchObject({ exitCode: 3, message: expect.stringMatching(message) });
    expect(requests).toHaveLength(1);
  });

  test("an address where nothing listens says so without the usual two minutes of retries", async () => {
    await expect(client([await closedUrl()]).chat(ask())).rejects.toThrow(
      /ECONNREFUSED.*\nStart the server.*--model sim/,
    );
  });

  test("a reply that stalls in its body meets the deadline", async () => {
    const { model } = await served((_body, response) => void response.writeHead(200).write("{"), {
      timeout_seconds: 0.05,
      retry_seconds: 0,
    });
    await expect(model.chat(ask())).rejects.toThrow(/no reply in 0.05 s\nRaise the model's timeout_seconds/);
  });

  test("a reply may take longer than five minutes", async () => {
    const held: (() => void)[] = [];
    const { model, url, requests } = await served(() => new Promise((done) => held.push(() => done("ok"))));
    const ours = model.chat(ask());
    const usual = plainRequest(url, { method: "POST", body: JSON.stringify(ASK), dispatcher: new Agent() });
    await vi.waitUntil(() => held.length === 2, 20_000);
    // Moves undici's own clock, by which its limits run.
    for (const _ of [1, 2]) createRequire(import.meta.url)("undici/lib/util/timers").tick(400_000);
    await expect(usual).rejects.toThrow("Headers Timeout");
    for (const release of held) release();
    expect([(await ours).message.content, requests.length]).toEqual(["ok", 2]);
  });

  test("Retry-After is read in each form, and a wait of an hour pauses", async () => {
    expect(retryAfterMs({ "retry-after-ms": "20", "retry-after": "1" })).toBe(20);
    expect(retryAfterMs({ "retry-after": "90" })).toBe(90_000);
    expect(retryAfterMs({ "retry-after": new Date(Date.now() + 3_600_000).toUTCString() })).toBeGreaterThan(3_000_000);
    const { model } = await served((_body, response) => send(response, 429, {}, { "retry-after": "3600" }));
    await expect(model.chat(ask())).rejects.toThrow("a wait of 3600 s");
  });

  test("one rate limit makes every client of the model wait", async () => {
    let [opensAt, early] = [0, 0];
    const { model, url, requests } = await served((_body, response) => {
      if (requests.length > 1) early += Number(Date.now() < opensAt);
      else opensAt = Date.now() + 500;
      return requests.length > 1 ? "ok" : send(response, 429, {}, { "retry-after": "0.5" });
    });
    const first = model.chat(ask());
    await vi.waitUntil(() => requests.length, 20_000);
    await sleep(100);
    await Promise.all([first, ...[1, 2, 3, 4].map(() => client([url]).chat(ask()))]);
    expect([early, requests.length]).toEqual([0, 6]);
  });

  test("a dead replica is steered round, and live ones share the work", async () => {
    const sick = await scriptedModel((_body, response) => send(response, 500, {}));
    const [a, b] = [await scriptedModel(() => "ok"), await scriptedModel(() => "ok")];
    const model = client([await closedUrl(), sick.url, a.url, b.url], { retry_seconds: 0 });
    for (let count = 0; count < 30; count++) await model.chat(ask());
    expect(sick.requests.length).toBeLessThan(6);
    expect([a.requests.length, b.requests.length]).toEqual([15, 15]);
  });

  test("max_concurrent_requests holds over all clients of an endpoint", async () => {
    let [now, most] = [0, 0];
    const { url } = await scriptedModel(async () => {
      most = Math.max(most, ++now);
      await sleep(20);
      now--;
      return "ok";
    });
    const clients = ["a", "b", "c"].map((id) => client([url], { id, max_concurrent_requests: 2 }));
    await Promise.all([...clients, ...clients, ...clients].map((model) => model.chat(ask())));
    expect(most).toBeLessThanOrEqual(2);
  });

  test("with a fifth of requests failing in mixed ways, a job's result is the clean run's", async () => {
    const folder = quizFolder({}, { "grid.yaml": "protocol: { budget: 80 }" });
    const replies = await quizReplies(folder);
    const faults = Object.values(FAULTS);
    const job = async (out: string, fails: (count: number) => boolean) => {
      let failed = 0;
      const server = await scriptedModel((body: Body, response) => {
        if (out === "faulty" && "top_p" in body) return refuse(response, "top_p is not supported");
        return fails(server.requests.length) ? void faults[failed++ % faults.length](response) : replies(body);
      });
      const where = { grid: join(folder, "grid.yaml"), dataset: join(folder, "quiz.yaml"), out: join(folder, out) };
      const { result, selection } = await optimize({
        ...where,
        method: "gepa",
        model: "m",
        taskEndpoints: [server.url],
        allowAnyCell: true,
      });
      return {
        share: failed / server.requests.length,
        outcome: [result?.test, result?.selection, result?.optimization, selection],
      };
    };
    const [clean, faulty] = await Promise.all([
      job("clean", () => false),
      job("faulty", (count) => seedFrom(count) % 100 < 22),
    ]);
    expect(faulty.share).toBeGreaterThan(0.17);
    expect(faulty.outcome).toEqual(clean.outcome);
    expect(clean.outcome[0]).toMatchObject({ delta_pp: expect.toSatisfy((gain: number) => gain > 0) });
    const recorded = readLines(folder, "faulty/journal.jsonl").filter((line) => line.type === "adjustment");
    expect(recorded.map((line) => line.text)).toEqual(["m: the server refused top_p, so it was dropped"]);
  });
});

describe("endpoints and keys", () => {
  afterEach(() => vi.unstubAllEnvs());
  const [A, B, C] = ["a", "b", "c"].map((host) => `https://${host}.example/v1`);
  const models = {
    plain: { id: "p", endpoints: [A] },
    hosted: { id: "h", endpoints: [B], api_key_env: "OWN_KEY" },
  };
  const gridOf = (more = {}) => ({
    ...GridFile.parse({ models: { ...models, ...more } }),
    path: "grid.yaml",
    dir: ".",
  });
  const setEnv = (env: Record<string, string>) => {
    for (const [name, value] of Object.entries({ OPENAI_API_KEY: "shared", OWN_KEY: "own", ...env }))
      vi.stubEnv(name, value);
  };

  test.each<[string, object, Record<string, string>, string, string | undefined]>([
    ["plain", {}, {}, A, undefined],
    ["hosted", {}, {}, B, "OWN_KEY"],
    ["plain", {}, { TASK_ENDPOINTS: C, VLLM_BASE_URL: B }, C, "OPENAI_API_KEY"],
    ["plain", { taskEndpoints: [B] }, { TASK_ENDPOINTS: C }, B, "OPENAI_API_KEY"],
    ["plain", {}, { OPENAI_BASE_URL: C }, C, "OPENAI_API_KEY"],
    ["hosted", {}, { TASK_ENDPOINTS: C }, C, undefined],
    ["hosted", {}, { OPENAI_BASE_URL: C }, B, "OWN_KEY"],
    ["unlisted", { taskEndpoints: [A] }, { OPENAI_BASE_URL: C }, A, undefined],
  ])("%s with %j and %j goes to %s with %s", (name, options, env, url, variable) => {
    setEnv(env);
    const { settings } = new ModelResolver(gridOf(), options, () => {}).resolve("task", name);
    expect([settings.endpoints, settings.api_key_env]).toEqual([[url], variable]);
  });

  test("each server sees only its own model's key", async () => {
    setEnv({ OPENAI_ORG_ID: "shared", OPENAI_CUSTOM_HEADERS: "x-key: shared" });
    const seen: Record<string, string | undefined> = {};
    const watch = (name: string) =>
      scriptedModel((_body, _response, request) => {
        seen[name] = request.rawHeaders.includes("shared") ? "leaked" : request.headers.authorization;
        return "ok";
      });
    const [own, bare] = [await watch("own"), await watch("bare")];
    const grid = gridOf({
      own: { id: "o", endpoints: [own.url], api_key_env: "OWN_KEY" },
      bare: { id: "b", endpoints: [bare.url] },
    });
    const resolver = new ModelResolver(grid, {}, () => {});
    const open = (part, name) => openModel(resolver.resolve(part, name), () => {});
    await Promise.all([open("task", "own").chat(ask()), open("reflection", "bare").chat(ask())]);
    expect(seen).toEqual({ own: "Bearer own", bare: "Bearer none" });
    vi.stubEnv("OWN_KEY", "");
    await expect(open("task", "own").chat(ask())).rejects.toThrow("OWN_KEY is not set");
    expect(() => new ModelResolver(grid, {}, () => {}).resolve("task", "hostd")).toThrow('Did you mean "hosted"?');
  });

  test("a rehearsal reaches no server that the environment or the grid names", async () => {
    setEnv({ TASK_ENDPOINTS: A, OPENAI_BASE_URL: A, REFLECTION_MODEL_BASE_URL: A, REFLECTION_MODEL_ID: "hosted" });
    const grid = gridOf();
    grid.protocol = { ...grid.protocol, reflection_model: "hosted", embedding_model: "hosted" };
    const task = await ownTask({}, { "rows.csv": "q,a\nx,y" });
    const opened = await openModels(
      modelSpecs(grid, { model: "sim" }, () => {}),
      task,
      () => {},
    );
    const hosts = Object.values(opened.models).flatMap((model) =>
      model?.settings.endpoints.map((url) => new URL(url).hostname),
    );
    await opened.close();
    expect(hosts).toEqual(["127.0.0.1", "127.0.0.1", "127.0.0.1"]);
    expect(modelNames(grid, { model: "sim", reflectionModel: "hosted" }).reflection).toBe("hosted");
  });
});
