import { once } from "node:events";
import { createServer } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, test } from "vitest";
import type { Message } from "../../core/chat.js";
import { range } from "../../core/lists.js";
import { knownAs } from "../../models/failures.js";
import { KNOWN_FAILURES } from "../../models/known-failures.js";
import { ask, client, completion, refuse, send, served, stream } from "../support/client.js";
import type { Body } from "../support/model.js";

const tools = [{ name: "f", description: "d", parameters: { type: "object" } }];
const calls = ["a", "b"].map((id) => ({ id, name: id === "a" ? "f" : "multi_tool_use.parallel", arguments: "{}" }));
const history: Message[] = [
  { role: "user", content: "Go" },
  { role: "assistant", content: "", calls },
  { role: "tool", call_id: "a", content: "1" },
  { role: "tool", call_id: "b", content: "2" },
  { role: "user", content: "Stop now" },
];
/** What each server that needs a repair takes. */
const TAKES: Record<string, (body: Body) => boolean> = {
  singleCalls: ({ messages }) =>
    messages.every((turn, at) => (turn.tool_calls ?? []).every(({ id }) => messages[at + 1].tool_call_id === id)),
  alternates: ({ messages }) => !/tool,user/.test(messages.map(({ role }) => role).join()),
  blankReasoning: ({ messages }) => messages.every((turn) => turn.role !== "assistant" || turn.reasoning_content),
  noEffortWithTools: (body) => body.reasoning_effort === "none",
  dropsBlocks: (body) => Boolean(body.thinking?.block_binding),
  noStream: (body) => !body.stream && !body.stream_options,
};
const FINISHES = {
  overflow: "overflow",
  crowded: "overflow",
  content_filter: "content_filter",
  length: "length",
  malformed: "stop",
};

test.concurrent.each(KNOWN_FAILURES)("$server: $sample.message", async (known) => {
  const { status, ...error } = known.sample;
  expect(knownAs({ ...known.sample, codes: error.code ? [error.code] : [] })).toBe(known);
  const takes = TAKES[known.repair ?? ""] ?? (() => false);
  const { model, requests } = await served((body, response) =>
    takes(body) ? "ok" : send(response, status, { error }),
  );
  const asking = () => model.chat(ask({ messages: history, tools }));
  if (known.repair) {
    for (const _ of [1, 2]) expect((await asking()).message.content).toBe("ok");
    expect([requests.length, model.adjustments.size]).toEqual([3, 1]);
    expect(JSON.stringify(requests)).toContain('"multi_tool_use_parallel"');
  } else if (known.kind in FINISHES) expect((await asking()).finish).toBe(FINISHES[known.kind]);
  else await expect(asking()).rejects.toThrow(known.fix);
  if (known.promptAlone) expect(requests).toHaveLength(1);
});

test.each([
  [{ choices: [{ finish_reason: "content_filter: PROHIBITED_CONTENT" }] }, "content_filter"],
  [
    {
      choices: [{ message: { content: "" }, finish_reason: "error", native_finish_reason: "MALFORMED_FUNCTION_CALL" }],
    },
    "stop",
  ],
])("%j is the model's outcome, whole or streamed", async (body, finish) => {
  const { model, requests } = await served((_body, response) =>
    requests.length === 1 ? send(response, 200, body) : stream(response, [body]),
  );
  for (const _ of [1, 2]) expect((await model.chat(ask())).finish).toBe(finish);
  expect(requests).toHaveLength(2);
});

test("a model whose entry asks for thinking is never run without it", async () => {
  const { model } = await served(
    (body, response) =>
      body.reasoning_effort === "none"
        ? "ok"
        : refuse(response, "Function tools with reasoning_effort are not supported"),
    { extra_body: { reasoning_effort: "high" } },
  );
  await expect(model.chat(ask({ tools }))).rejects.toThrow("api: responses");
});

test("a reply that is refused without a reason is sent back in plain form", async () => {
  const { model } = await served((body, response) =>
    TAKES.singleCalls(body) ? "ok" : refuse(response, "Bad request"),
  );
  expect((await model.chat(ask({ messages: history, tools }))).message.content).toBe("ok");
});

test("an output limit over the account's allowance is lowered once", async () => {
  const { model, requests } = await served((body, response) => {
    const message = `Request too large on tokens per min (TPM): Limit 8000, Requested ${body.max_tokens + 5}.`;
    return body.max_tokens + 5 > 8000 ? send(response, 429, { error: { message } }) : "ok";
  });
  for (const _ of [1, 2]) await model.chat(ask());
  expect(requests.map((body) => Math.round(body.max_tokens / 100))).toEqual([328, 80, 80]);
});

describe("a shared cache that fills", () => {
  const error = { code: 500, message: "Context size has been exceeded." };

  test("every request is answered in full, however many run at once", async () => {
    const running = new Set<{ crowded: boolean }>();
    const { model, requests } = await served(async (_body, response) => {
      const slot = { crowded: false };
      if (running.add(slot).size > 1) for (const other of running) other.crowded = true;
      await sleep(10);
      running.delete(slot);
      return slot.crowded ? send(response, 500, { error }) : "ok";
    });
    const replies = await Promise.all(range(12).map(() => model.chat(ask())));
    expect(replies.map(({ message }) => message.content)).toEqual(Array(12).fill("ok"));
    expect(requests.length).toBeGreaterThan(12);
    expect(new Set(requests.map((body) => body.max_tokens))).toEqual(new Set([32_768]));
  });

  test("a request that the server says would fit pauses, since another program fills the cache", async () => {
    const server = createServer((request, response) =>
      request.url === "/props"
        ? send(response, 200, { default_generation_settings: { n_ctx: 4096 } })
        : send(response, 500, { error }),
    );
    await once(server.listen(0, "127.0.0.1"), "listening");
    const model = client([`http://127.0.0.1:${(server.address() as Body).port}/v1`], { retry_seconds: 0 });
    await expect(model.chat(ask())).rejects.toThrow("Other programs");
    server.close().closeAllConnections();
  });
});

describe("a server that cannot stream", () => {
  const piece = { choices: [{ delta: { content: "ok" }, finish_reason: "stop" }] };
  test.each<[string, (response: Body) => void, number]>([
    ["ignores the field", (response) => send(response, 200, completion({ content: "ok" })), 2],
    ["refuses it", (response) => refuse(response, "Verify your organization to do that.", { param: "stream" }), 3],
    ["sends no counts", (response) => stream(response, [piece]), 2],
    ["never finishes", (response) => stream(response, [{ choices: [{ delta: { content: "o" } }] }]), 4],
  ])("and %s still works", async (how, respond, count) => {
    const { model, requests } = await served((body, response) => (body.stream ? void respond(response) : "ok"));
    for (const _ of [1, 2]) expect((await model.chat(ask())).message.content).toBe("ok");
    expect([requests.length, Boolean(requests.at(-1).stream)]).toEqual([count, how === "ignores the field"]);
  });
});

describe("the thinking switch", () => {
  test.each<[object, object, object]>([
    [{ provider: "ollama" }, { reasoning_effort: "none" }, {}],
    [{ provider: "deepseek" }, { thinking: { type: "disabled" } }, { thinking: { type: "enabled" } }],
    [{ provider: "openai" }, { reasoning: { effort: "none" }, temperature: 0.2 }, { reasoning: { effort: "medium" } }],
    [{ api: "messages" }, { thinking: { type: "disabled" }, temperature: 0.2 }, { thinking: { type: "adaptive" } }],
  ])("of %j is dropped only for the value that is refused", async (settings, off, on) => {
    const isOff = (body) => /"(none|disabled)"/.test(JSON.stringify(body));
    const { model, requests } = await served(
      (body, response) => (isOff(body) ? refuse(response, "Invalid argument.") : "ok"),
      settings,
    );
    for (const thinking of [false, false, true]) await model.chat(ask({ sampling: { temperature: 0.2, thinking } }));
    expect(requests).toMatchObject([off, {}, {}, on]);
    expect(JSON.stringify(requests)).not.toContain("chat_template_kwargs");
  });

  test("falls back to the least effort that a model has, and thinking that goes on is noted", async () => {
    const { model, requests } = await served(
      (body, response) =>
        body.reasoning.effort !== "low"
          ? refuse(response, "Unsupported value: 'none'. Supported values are: 'low', 'medium'.", {
              param: "reasoning.effort",
            })
          : "<think>hm</think>ok",
      { api: "responses" },
    );
    await model.chat(ask());
    expect(requests.at(-1).reasoning).toEqual({ effort: "low" });
    expect([...model.adjustments].join()).toContain("thinks although thinking is off");
  });
});
