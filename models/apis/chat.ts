// OpenAI's Chat Completions, which most servers speak.

import type { ChatCompletion, ChatCompletionCreateParams } from "openai/resources/chat/completions";
import { z } from "zod";
import type { ChatReply, Message } from "../../core/chat.js";
import { isRecord } from "../../core/json.js";
import { dataUri } from "../../system/pictures.js";
import type { Counts } from "../price.js";
import { PROVIDERS } from "../providers.js";
import type { Assembler, FieldsOf, Received, ServerEvent } from "./codec.js";
import {
  argumentsText,
  type Body,
  CACHE_MARK,
  type Codec,
  CommonRequest,
  itemsIn,
  Offered,
  type Outgoing,
  optionalCount,
  optionalText,
  PartedText,
  piecesOf,
  roleFrom,
  type Said,
  type Turn,
} from "./codec.js";

const dollars = z.number().min(0).optional().catch(undefined);

export const ChatUsage = z
  .object({
    prompt_tokens: z.number().min(0),
    completion_tokens: optionalCount,
    total_tokens: optionalCount,
    prompt_tokens_details: z.object({ cached_tokens: optionalCount, cache_write_tokens: optionalCount }).nullish(),
    /** DeepSeek's name, and LiteLLM's. */
    prompt_cache_hit_tokens: optionalCount,
    cache_creation_input_tokens: optionalCount,
    /** OpenRouter's. With the user's own key, `cost` is only its fee. */
    cost: dollars,
    is_byok: z.boolean().nullish(),
    cost_details: z.object({ upstream_inference_cost: dollars }).nullish(),
  })
  .nullish()
  .catch(undefined);

const parts = z.array(z.looseObject({})).nullish().catch(undefined);

const Reply = z.object({
  content: z.union([z.string(), z.array(z.object({ text: optionalText }))]).nullish(),
  refusal: optionalText,
  reasoning: optionalText,
  reasoning_content: optionalText,
  reasoning_details: parts,
  thinking_blocks: parts,
  tool_calls: z
    .array(
      z.object({
        id: optionalText,
        function: z.object({ name: optionalText, arguments: z.unknown().optional() }),
        extra_content: z.unknown().optional(),
      }),
    )
    .nullish(),
});

const Completion = z.object({
  choices: z.tuple([z.object({ message: Reply.nullish(), finish_reason: optionalText })], z.unknown()),
  usage: ChatUsage,
  service_tier: optionalText,
});

export const chat: Codec = {
  route: "/chat/completions",
  limitFields: ["max_completion_tokens", "max_tokens"],
  write,
  read,
  assemble,
  receive,
  whole,
  events,
};

function write(outgoing: Outgoing): Body {
  const { model, provider, turns, tools, seed, stream, extra } = outgoing;
  const { thinking, ...sampling } = outgoing.sampling;
  const switched = thinking != null && provider && PROVIDERS[provider].thinking[thinking ? "on" : "off"];
  const ownSwitch = extra.reasoning ?? extra.reasoning_effort ?? extra.thinking;
  return {
    model,
    messages: turns.map((turn) => toMessage(turn, provider === "openrouter")),
    tools: tools.length ? tools.map((schema) => ({ type: "function", function: schema })) : null,
    seed,
    ...sampling,
    ...(!ownSwitch && switched),
    ...extra,
    ...(!provider && templateSwitch(thinking, extra)),
    ...(extra.max_completion_tokens != null && { max_tokens: null }),
    stream: stream || null,
    stream_options: stream ? { include_usage: true } : null,
  } satisfies FieldsOf<ChatCompletionCreateParams>;
}

/** How servers that run a model's own chat template turn its thinking on and off. */
export function templateSwitch(thinking: boolean | null | undefined, { chat_template_kwargs: own }: Body): Body {
  if (thinking == null || own === null) return {};
  return { chat_template_kwargs: { enable_thinking: thinking, ...(own as Body | undefined) } };
}

/** LiteLLM reads the mark of a tool's result on the message, and OpenRouter on its text. */
function toMessage(
  { role, content, calls, call_id, reasoning, cache, items = [], pieces }: Turn,
  marksText: boolean,
): Body {
  const [thinking = {}, ...signatures] = items;
  const onMessage = cache && role === "tool" && !marksText;
  const toCall = ({ id, ...call }: NonNullable<Turn["calls"]>[number], index: number): Body => ({
    id,
    type: "function",
    function: call,
    ...signatures[index],
  });
  return {
    role,
    content: pieces
      ? pieces.map((piece) =>
          typeof piece === "string"
            ? { type: "text", text: piece }
            : { type: "image_url", image_url: { url: dataUri(piece) } },
        )
      : cache && content && !onMessage
        ? [{ type: "text", text: content, ...CACHE_MARK }]
        : content,
    ...(onMessage && CACHE_MARK),
    ...(call_id !== undefined && { tool_call_id: call_id }),
    ...(calls && { tool_calls: calls.map(toCall) }),
    ...(Object.values(thinking).some(Boolean) ? thinking : reasoning && { reasoning_content: reasoning }),
  };
}

function read(json: unknown): Said | undefined {
  const completion = Completion.safeParse(json).data;
  if (!completion) return undefined;
  const [{ message, finish_reason }] = completion.choices;
  const finish = finishOf(finish_reason);
  // Gemini sends no message with a reply that it has filtered.
  if (!message && (!finish || finish === "stop")) return undefined;
  const { content, refusal, tool_calls, ...thinking } = message ?? {};
  const detailed = thinking.reasoning_details?.map((part) => part.text ?? part.summary).join("");
  const calls = tool_calls ?? [];
  return {
    content: (Array.isArray(content) ? content.map((part) => part.text).join("") : content) || refusal || "",
    reasoning: thinking.reasoning || thinking.reasoning_content || detailed || "",
    calls: calls.map(({ id, function: call }) => ({
      id: id ?? "",
      name: call.name ?? "",
      arguments: argumentsText(call.arguments),
    })),
    finish,
    items: [
      Object.fromEntries(Object.entries(thinking).filter(([, value]) => value != null)),
      ...calls.map(({ extra_content }) => (extra_content ? { extra_content } : {})),
    ],
    counts: countsOf(completion.usage),
    tier: completion.service_tier,
  };
}

/** Some servers add to the word, as in "content_filter: PROHIBITED_CONTENT". */
function finishOf(reason: string | null | undefined): Said["finish"] {
  if (!reason) return undefined;
  if (/^(length|model_length|max_tokens)/i.test(reason)) return "length";
  return /^content_filter/i.test(reason) ? "content_filter" : "stop";
}

export function countsOf(usage: z.infer<typeof ChatUsage>): Counts | undefined {
  if (!usage) return undefined;
  const { prompt_tokens: input, completion_tokens, total_tokens, prompt_tokens_details: details, cost } = usage;
  const isCounted = (completion_tokens ?? total_tokens) !== undefined;
  const upstream = (usage.is_byok && usage.cost_details?.upstream_inference_cost) || 0;
  return {
    input,
    // Gemini bills thinking, but counts it in the total alone.
    output: isCounted ? Math.max(completion_tokens ?? 0, (total_tokens ?? 0) - input) : undefined,
    cached: details?.cached_tokens ?? usage.prompt_cache_hit_tokens,
    written: details?.cache_write_tokens ?? usage.cache_creation_input_tokens,
    cost: cost === undefined ? undefined : cost + upstream,
  };
}

// A reply has an event for every few characters, so only what they add up to is validated.

interface CallDelta {
  index?: number;
  id?: string;
  function?: { name?: string; arguments?: unknown };
  extra_content?: unknown;
}

interface Chunk {
  error?: unknown;
  usage?: unknown;
  service_tier?: unknown;
  choices?: { index?: number; delta?: Body; finish_reason?: unknown; error?: unknown }[];
}

const TEXTS = ["content", "refusal", "reasoning", "reasoning_content"];
const LISTS = ["reasoning_details", "thinking_blocks"];
const PART_TEXTS = ["text", "summary", "thinking"];

function assemble(): Assembler {
  const message: Body = {};
  const calls: (CallDelta & { function: { name: string; arguments: unknown } })[] = [];
  let [ending, usage, failed, service_tier]: unknown[] = [];

  const addCall = ({ index, id, function: part, extra_content }: CallDelta): void => {
    const open = calls.findLast((call) => index === undefined || call.index === index);
    // Some servers give every call the same index, or none.
    const isNew =
      !open || (part?.name && open.function.name && (id !== undefined ? id !== open.id : index === undefined));
    const call = isNew ? { index, function: { name: "", arguments: "" } } : open;
    if (isNew) calls.push(call);
    Object.assign(call, id && isNew && { id }, extra_content && { extra_content });
    call.function.name ||= part?.name ?? "";
    const more = part?.arguments ?? "";
    call.function.arguments = typeof more === "string" ? `${call.function.arguments}${more}` : JSON.stringify(more);
  };

  return {
    add(data) {
      if (data === "[DONE]") return;
      const chunk: Chunk = JSON.parse(data);
      if (chunk.error) failed = chunk;
      usage = chunk.usage ?? usage;
      service_tier = chunk.service_tier ?? service_tier;
      const choice = chunk.choices?.[0];
      if (!choice || choice.index) return;
      if (choice.finish_reason || choice.error) ending = choice;
      const delta = choice.delta ?? {};
      for (const field of TEXTS) if (delta[field]) message[field] = `${message[field] ?? ""}${textOf(delta[field])}`;
      for (const field of LISTS) if (delta[field]) message[field] = joined(message[field], delta[field]);
      if (delta.tool_calls) for (const call of delta.tool_calls as CallDelta[]) addCall(call);
    },
    whole() {
      const choice = isRecord(ending) && { ...ending, message: { ...message, tool_calls: calls } };
      return failed
        ? { choices: [choice || {}], ...failed }
        : choice
          ? { choices: [choice], usage, service_tier }
          : undefined;
    },
  };
}

function textOf(delta: unknown): string {
  return Array.isArray(delta) ? delta.map((part: Body) => part.text ?? "").join("") : String(delta);
}

/** A part of the reasoning comes in pieces, and its signature with the last. */
function joined(before: unknown, deltas: unknown): Body[] {
  const parts = (before ?? []) as Body[];
  for (const delta of deltas as Body[]) {
    const last = parts.at(-1);
    const field = PART_TEXTS.find((name) => typeof last?.[name] === "string");
    if (!last || !field || last.signature || last.type !== delta.type || last.index !== delta.index) parts.push(delta);
    else Object.assign(last, delta, { [field]: `${last[field]}${delta[field] ?? ""}` });
  }
  return parts;
}

// The server's side.

const Call = z.object({ id: z.string().default(""), function: z.object({ name: z.string(), arguments: z.string() }) });

const Request = CommonRequest.extend({
  messages: z
    .array(
      z.object({
        role: z.string(),
        content: PartedText,
        tool_calls: z.array(z.unknown()).nullish(),
        tool_call_id: optionalText,
      }),
    )
    .min(1),
  stop: z.union([z.string(), z.array(z.string())]).nullish(),
  tool_choice: z.json().optional(),
  response_format: z.json().optional(),
});

function receive(body: unknown, loosely?: boolean): Received {
  const { messages, tools, stop, tool_choice, response_format, ...rest } = Request.parse(body);
  const turns = messages.map(({ role, content, tool_calls, tool_call_id }): Message => {
    const calls = itemsIn(tool_calls, Call, loosely).map(({ id, function: call }) => ({ id, ...call }));
    return {
      role: roleFrom(role),
      content,
      ...(calls.length > 0 && { calls }),
      ...(tool_call_id && { call_id: tool_call_id }),
    };
  });
  const offered = itemsIn(tools, z.object({ function: Offered }), loosely).map((tool) => tool.function);
  return {
    ...rest,
    messages: turns,
    tools: offered,
    stop: stop ? [stop].flat() : undefined,
    extra: { tool_choice, response_format },
  };
}

/** A reply as an OpenAI server sends it. */
function whole(reply: ChatReply, model: string): unknown {
  const { content } = reply.message;
  const { calls, ending, usage } = partsOf(reply);
  const message = { role: "assistant", content, ...(calls.length > 0 && { tool_calls: calls }) };
  return {
    id: "promptgrid",
    object: "chat.completion",
    created: 0,
    model,
    choices: [{ index: 0, message, ...ending }],
    usage,
  } satisfies FieldsOf<ChatCompletion>;
}

function events(reply: ChatReply, model: string): ReturnType<Codec["events"]> {
  const { calls, ending, usage } = partsOf(reply);
  const chunk = (delta: object, more = {}): ServerEvent => ({
    id: "promptgrid",
    object: "chat.completion.chunk",
    created: 0,
    model,
    choices: [{ index: 0, delta, finish_reason: null, ...more }],
  });
  const [first = "", ...rest] = piecesOf(reply.message.content);
  return [
    chunk({ role: "assistant", content: first }),
    ...rest.map((content) => chunk({ content })),
    ...calls.map((call) => chunk({ tool_calls: [call] })),
    { ...chunk({}, ending), usage },
    "[DONE]",
  ];
}

function partsOf({ message, finish, usage }: ChatReply): { calls: object[]; ending: object; usage: object } {
  const calls = (message.calls ?? []).map(({ id, ...call }, index) => ({
    index,
    id,
    type: "function",
    function: call,
  }));
  const [prompt_tokens, completion_tokens] = [usage.input ?? 0, usage.output ?? 0];
  return {
    calls,
    ending: { finish_reason: finish === "stop" && calls.length ? "tool_calls" : finish },
    usage: { prompt_tokens, completion_tokens, total_tokens: prompt_tokens + completion_tokens },
  };
}
