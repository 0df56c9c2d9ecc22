import Anthropic from "@anthropic-ai/sdk";
import fc from "fast-check";
import OpenAI from "openai";
import { describe, expect, test } from "vitest";
import { type Api, type ChatReply, KeptReply, type Message, NO_USAGE } from "../../core/chat.js";
import { CODECS, responseOf, SERVED_APIS } from "../../models/apis/index.js";
import { listedPrice } from "../../models/listed-price.js";
import { dearestRates, usageOf } from "../../models/price.js";
import { ModelSettings } from "../../models/settings.js";
import { replaying } from "../../protocol/rollout-chat.js";
import { promptgrid, readJson } from "../support/cli.js";
import { ask, client, completion, send, served, stream } from "../support/client.js";
import { type Body, scriptedModel } from "../support/model.js";
import { quizFolder, quizReplies } from "../support/quiz.js";

const APIS: Api[] = ["chat", "responses", "messages"];
const tools = [{ name: "look", description: "Looks.", parameters: { type: "object" } }];
const opening: Message[] = [
  { role: "system", content: "Be brief." },
  { role: "user", content: "Go" },
];

describe("a reply goes back as it came", () => {
  const delta = (part: object, finish_reason?: string) => ({ choices: [{ index: 0, delta: part, finish_reason }] });
  const output = [
    { type: "reasoning", id: "rs_1", summary: [], encrypted_content: "SEALED" },
    {
      type: "message",
      id: "msg_1",
      role: "assistant",
      phase: "commentary",
      content: [{ type: "output_text", text: "Looking." }],
    },
    { type: "function_call", id: "fc_1", call_id: "call_X", name: "look", arguments: '{"at":1}' },
  ];
  const block = (index: number, content_block: object, ...deltas: object[]) => [
    { type: "content_block_start", index, content_block },
    ...deltas.map((part) => ({ type: "content_block_delta", index, delta: part })),
    { type: "content_block_stop", index },
  ];
  const CASES: Record<Api, { events: object[]; history(body: Body): unknown; expected: unknown }> = {
    chat: {
      events: [
        delta({ reasoning_details: [{ type: "reasoning.text", index: 0, text: "h" }] }),
        delta({ reasoning_details: [{ type: "reasoning.text", index: 0, text: "m", signature: "SEALED" }] }),
        delta({
          content: "Looking.",
          tool_calls: [
            { index: 0, id: "call_X", function: { name: "look", arguments: '{"a' }, extra_content: { s: 1 } },
          ],
        }),
        delta({ tool_calls: [{ index: 0, function: { arguments: 't":1}' } }] }, "tool_calls"),
        {
          choices: [],
          usage: {
            prompt_tokens: 100,
            completion_tokens: 7,
            prompt_tokens_details: { cached_tokens: 60, cache_write_tokens: 30 },
          },
        },
      ],
      history: (body) => body.messages.slice(2),
      expected: [
        {
          role: "assistant",
          content: "Looking.",
          reasoning_details: [{ type: "reasoning.text", index: 0, text: "hm", signature: "SEALED" }],
          tool_calls: [
            {
              id: "call_X",
              type: "function",
              function: { name: "look", arguments: '{"at":1}' },
              extra_content: { s: 1 },
            },
          ],
        },
        { role: "tool", tool_call_id: "call_X", content: "Rain." },
      ],
    },
    responses: {
      events: [
        ...output.map((item) => ({ type: "response.output_item.done", item })),
        {
          type: "response.completed",
          response: {
            status: "completed",
            error: null,
            output: [],
            usage: {
              input_tokens: 100,
              output_tokens: 7,
              input_tokens_details: { cached_tokens: 60, cache_write_tokens: 30 },
            },
          },
        },
      ],
      history: (body) => body.input.slice(1),
      expected: [...output, { type: "function_call_output", call_id: "call_X", output: "Rain." }],
    },
    messages: {
      events: [
        {
          type: "message_start",
          message: {
            usage: { input_tokens: 10, output_tokens: 1, cache_read_input_tokens: 60, cache_creation_input_tokens: 30 },
          },
        },
        ...block(0, { type: "thinking", thinking: "" }, { thinking: "h" }, { thinking: "m" }, { signature: "SEALED" }),
        ...block(1, { type: "redacted_thinking", data: "HIDDEN" }),
        ...block(2, { type: "text", text: "" }, { text: "Looking." }),
        ...block(
          3,
          { type: "tool_use", id: "toolu_X", name: "look", input: {} },
          { partial_json: '{"a' },
          { partial_json: 't":1}' },
        ),
        { type: "message_delta", delta: { stop_reason: "tool_use" }, usage: { input_tokens: null, output_tokens: 7 } },
      ],
      history: (body) => body.messages.slice(1),
      expected: [
        {
          role: "assistant",
          content: [
            { type: "thinking", thinking: "hm", signature: "SEALED" },
            { type: "redacted_thinking", data: "HIDDEN" },
            { type: "text", text: "Looking." },
            { type: "tool_use", id: "toolu_X", name: "look", input: { at: 1 } },
          ],
        },
        {
          role: "user",
          content: [
            { type: "tool_result", tool_use_id: "toolu_X", content: "Rain.", cache_control: { type: "ephemeral" } },
          ],
        },
      ],
    },
  };

  test.each(APIS)("in %s, also after a resume, and is billed with its cache reads and writes", async (api) => {
    const { events, history, expected } = CASES[api];
    const price = { input: 4, cached: 1, cache_write: 6, output: 10 };
    const { model, requests } = await served((_body, response) => stream(response, events), { api, price });
    const disk: string[] = [];
    const episode = () => {
      const kept = disk.map((line) => KeptReply.parse(JSON.parse(line)));
      return replaying(
        (request) => model.chat(request),
        new Map(kept.map((one) => [one.request, one])),
        (one) => disk.push(JSON.stringify(one)),
      );
    };
    await episode()(ask({ messages: opening, tools }));
    const resumed = episode();
    const { message, usage } = await resumed(ask({ messages: opening, tools }));
    expect(JSON.stringify(message)).not.toMatch(/SEALED|_X/);
    expect(usage).toEqual({
      requests: 1,
      written: expect.any(Number),
      input: 100,
      cached: 60,
      output: 7,
      cost: (10 * 4 + 60 * 1 + 30 * 6 + 7 * 10) / 1e6,
    });
    await resumed(
      ask({
        messages: [...opening, message, { role: "tool", call_id: message.calls?.[0].id, content: "Rain." }],
        tools,
      }),
    );
    expect([requests.length, history(requests[1])]).toEqual([2, expected]);
  });

  test("between a team's turns, each speaker gets its own", async () => {
    const { model, requests } = await served(
      (_body, response) => {
        const content = [
          { type: "thinking", thinking: "", signature: `S${requests.length}` },
          { type: "text", text: "Same." },
        ];
        send(response, 200, { content, stop_reason: "end_turn" });
      },
      { api: "messages" },
    );
    const chat = replaying(
      (request) => model.chat(request),
      new Map(),
      () => {},
    );
    const replies = [
      await chat(ask({ messages: opening, speaker: "a" })),
      await chat(ask({ messages: opening, speaker: "b" })),
    ];
    for (const [index, speaker] of ["a", "b"].entries())
      await chat(ask({ messages: [...opening, replies[index].message, opening[1]], speaker }));
    expect(requests.slice(2).map((body) => body.messages[1].content[0].signature)).toEqual(["S1", "S2"]);
  });
});

test("calls that a stream gives under one index, or none, stay apart", () => {
  for (const index of [0, undefined]) {
    const assembler = CODECS.chat.assemble();
    for (const id of ["a", "b"])
      assembler.add(
        JSON.stringify({
          choices: [
            { delta: { tool_calls: [{ index, id, function: { name: "f", arguments: "{}" } }] }, finish_reason: "stop" },
          ],
        }),
        undefined,
      );
    expect(CODECS.chat.read(assembler.whole())?.calls).toEqual(
      ["a", "b"].map((id) => ({ id, name: "f", arguments: "{}" })),
    );
  }
});

test.each(APIS)("%s: any reply reads the same streamed as whole, wherever the bytes are cut", async (api) => {
  let [reply, cut]: [ChatReply, number] = [undefined as never, 0];
  const { url } = await scriptedModel(async (body, response) => {
    const [type, text] = responseOf(SERVED_APIS.get(CODECS[api].route) as Body, reply, "m", Boolean(body.stream));
    const bytes = Buffer.from(text);
    await new Promise((done) =>
      response.setHeader("content-type", type).write(bytes.subarray(0, cut % bytes.length), done),
    );
    return void response.end(bytes.subarray(cut % bytes.length));
  });
  const models = [true, false].map((streams) => client([url], { api, stream: streams }));
  const words = fc.string({
    unit: fc.constantFrom("a", "\n", "é", "😀", '"', "\u2028", "data: "),
    maxLength: 300,
    size: "max",
  });
  const property = fc.asyncProperty(
    words,
    fc.array(words, { maxLength: 2 }),
    fc.nat(),
    async (content, inputs, place) => {
      const calls = inputs.map((text, index) => ({
        id: `c${index}`,
        name: "look",
        arguments: JSON.stringify({ text }),
      }));
      [reply, cut] = [
        { message: { role: "assistant", content, calls }, finish: "stop", usage: { ...NO_USAGE, input: 5, output: 3 } },
        place,
      ];
      for (const model of models) {
        const { message, usage } = await model.chat(ask({ sampling: {} }));
        expect([
          message.content,
          message.calls?.map((call) => call.arguments) ?? [],
          usage.input,
          usage.output,
        ]).toEqual([content, calls.map((call) => call.arguments), 5, 3]);
      }
    },
  );
  await fc.assert(property, { seed: 3, numRuns: 25 });
});

test("the providers' own clients read the streams that we serve", async () => {
  const { url } = await scriptedModel(() => ({ content: "Looking.", calls: [{ name: "look", arguments: { at: 1 } }] }));
  const [openai, messages] = [new OpenAI({ baseURL: url, apiKey: "k" }), [{ role: "user" as const, content: "Go" }]];
  const { choices } = await openai.chat.completions.stream({ model: "m", messages }).finalChatCompletion();
  expect(choices[0].message).toMatchObject({
    content: "Looking.",
    tool_calls: [{ function: { arguments: '{"at":1}' } }],
  });
  const { output } = await openai.responses.stream({ model: "m", input: "Go" }).finalResponse();
  expect(output).toMatchObject([{ content: [{ text: "Looking." }] }, { name: "look", arguments: '{"at":1}' }]);
  const anthropic = new Anthropic({ baseURL: url.replace("/v1", ""), apiKey: "k" });
  const { content } = await anthropic.messages.stream({ model: "m", max_tokens: 9, messages }).finalMessage();
  expect(content).toMatchObject([{ text: "Looking." }, { name: "look", input: { at: 1 } }]);
});

describe("prompt caching", () => {
  const marks = (body: Body) => JSON.stringify(body).split('"cache_control"').length - 1;
  test.each<[object, number, number]>([
    [{ api: "messages" }, 1, 2],
    [{ provider: "openrouter" }, 1, 2],
    [{ id: "bedrock/claude-x" }, 1, 2],
    [{ api: "messages", cache: false }, 0, 0],
    [{}, 0, 0],
  ])("with %j, a single question has %i marks and an agent's step %i", async (settings, single, step) => {
    const { model, requests } = await served(() => "ok", settings);
    for (const offered of [[], tools]) await model.chat(ask({ messages: opening, tools: offered }));
    expect(requests.map(marks)).toEqual([single, step]);
  });

  test.each([0, 4000])("long conversations with %i cached tokens", async (cached_tokens) => {
    const usage = { prompt_tokens: 9000, completion_tokens: 1, prompt_tokens_details: { cached_tokens } };
    const { model } = await served((_body, response) =>
      send(response, 200, completion({ content: "a" }, "stop", { usage })),
    );
    for (const _ of [1, 2, 3])
      await model.chat(ask({ messages: [...opening, { role: "assistant", content: "a" }, opening[1]] }));
    expect([...model.adjustments].join().includes("no cached tokens")).toBe(!cached_tokens);
  });
});

describe("cost", () => {
  const price = { input: 5, output: 20, tiers: [{ above: 272_000, input: 10, output: 30 }] };
  test.each([
    [{ input: 200_000, written: 200_000, output: 0 }, 1.25],
    [{ input: 200_000, written: 200_000, writtenForHour: 200_000, output: 0 }, 2],
    [{ input: 272_000, output: 1000 }, 1.38],
    [{ input: 300_000, output: 1000 }, 3.03],
    [{ input: 300_000, output: 1000, cost: 0.5 }, 0.5],
  ])("%j costs $%d", (counts, dollars) => expect(usageOf(price, counts).cost).toBeCloseTo(dollars, 9));

  test("no bill is above what was reserved for it", () => {
    const count = fc.nat(400_000);
    const property = fc.property(count, count, count, count, (fresh, cached, written, output) => {
      const input = 1 + fresh + cached + written;
      const rates = dearestRates(price, input);
      expect(usageOf(price, { input, cached, written, output }).cost).toBeLessThanOrEqual(
        (input * rates.input + output * rates.output) / 1e6 + 1e-12,
      );
    });
    fc.assert(property, { seed: 1 });
  });

  test("OpenRouter's own figure counts, with the provider's where the key is the user's", async () => {
    const usage = {
      prompt_tokens: 9,
      completion_tokens: 1,
      cost: 0.25,
      is_byok: true,
      cost_details: { upstream_inference_cost: 5 },
    };
    const { model } = await served((_body, response) =>
      send(response, 200, completion({ content: "a" }, "stop", { usage })),
    );
    expect((await model.chat(ask())).usage.cost).toBe(5.25);
  });

  test("the price list gives tiers and cache prices, and nothing for an unknown model", async () => {
    expect((await listedPrice("anthropic", "claude-sonnet-4-5"))?.price).toMatchObject({
      input: 3,
      cache_write: 3.75,
      tiers: [{ above: 200_000, input: 6, cached: 0.6 }],
    });
    expect(await listedPrice("anthropic", "claude-unheard-of")).toBeUndefined();
  });
});

describe("whole jobs", () => {
  const JOB = "optimize --method gepa --dataset quiz.yaml --budget 40 --allow-any-cell";

  test("the simulated model gives the same result in each API", async () => {
    const results = [];
    for (const api of APIS) {
      const folder = quizFolder({}, { "grid.yaml": `models: { sim: { id: sim, api: ${api} } }` });
      const { code, stderr } = await promptgrid(folder, `${JOB} --model sim --out out`);
      expect(code, stderr).toBe(0);
      const { test: scores, usage, adjustments } = readJson(folder, "out/result.json");
      results.push([scores, usage, adjustments]);
      expect(readJson(folder, "out/job.json").settings.model.api ?? "chat").toBe(api);
    }
    expect(results.slice(1)).toEqual([results[0], results[0]]);
  });

  test.each([
    ["openai:gpt-5.4-mini", "OPENAI", "/v1/responses", "/v1"],
    ["anthropic:claude-sonnet-4-5", "ANTHROPIC", "/v1/messages", ""],
  ])("--model %s needs only a key", async (name, variable, route, suffix) => {
    const folder = quizFolder();
    const [replies, seen] = [await quizReplies(folder), new Set<string>()];
    const { url } = await scriptedModel((body, _response, request) => {
      seen.add(`${request.url} ${body.model} ${request.headers.authorization} ${"seed" in body}`);
      return replies(body, SERVED_APIS.get(route.slice(3)));
    });
    const env = { [`${variable}_BASE_URL`]: url.replace("/v1", suffix), TASK_ENDPOINTS: "http://127.0.0.1:9/v1" };
    const args = `${JOB} --model ${name} --max-cost 50 --out out`;
    expect((await promptgrid(folder, args, env)).stderr).toContain(`${variable}_API_KEY is not set`);
    const { code, stderr } = await promptgrid(folder, args, { ...env, [`${variable}_API_KEY`]: "sk-own" });
    expect(code, stderr).toBe(0);
    expect([...seen]).toEqual([`${route} ${name.split(":")[1]} Bearer sk-own false`]);
    expect(readJson(folder, "out/result.json").usage.total.cost).toBeGreaterThan(0);
  });
});

test("a model's headers are sent, and may not hold a key", async () => {
  let headers: Body;
  const { model } = await served(
    (_body, _response, request) => {
      headers = request.headers;
      return "ok";
    },
    { api: "messages", headers: { "X-Team": "evals" } },
    "sk-own",
  );
  await model.chat(ask());
  expect(headers).toMatchObject({ "x-team": "evals", "x-api-key": "sk-own", "anthropic-version": "2023-06-01" });
  expect(() => ModelSettings.parse({ id: "m", headers: { Authorization: "Bearer k" } })).toThrow("api_key_env");
});
