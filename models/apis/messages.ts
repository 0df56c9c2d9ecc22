// Anthropic's Messages API.

import type {
  Message as AnthropicMessage,
  MessageCreateParams,
  StopReason,
} from "@anthropic-ai/sdk/resources/messages";
import { z } from "zod";
import type { ChatReply, Message } from "../../core/chat.js";
import { hash } from "../../core/hash.js";
import { isRecord, parseOrNothing } from "../../core/json.js";
import { sum } from "../../core/lists.js";
import type { FieldsOf, Received, ServerEvent } from "./codec.js";
import {
  type Assembler,
  argumentsText,
  type Body,
  CACHE_MARK,
  ChatChoice,
  ChatFormat,
  type Codec,
  CommonRequest,
  itemsIn,
  itemsOf,
  Offered,
  type Outgoing,
  optionalCount,
  optionalText,
  PartedText,
  piecesOf,
  roleFrom,
  type Said,
  splitSystem,
  type Turn,
} from "./codec.js";

/** The API takes no request without a limit. */
const DEFAULT_LIMIT = 32_768;
const CHOICES: Record<string, string> = { auto: "auto", required: "any", none: "none" };
const FINISHES: Record<string, Said["finish"]> = {
  max_tokens: "length",
  model_context_window_exceeded: "length",
  refusal: "content_filter",
} satisfies Partial<Record<StopReason, Said["finish"]>>;

const Counted = z.object({
  input_tokens: optionalCount,
  output_tokens: optionalCount,
  cache_read_input_tokens: optionalCount,
  cache_creation_input_tokens: optionalCount,
});

const Reply = z.object({
  content: z.array(z.looseObject({ type: z.string(), text: optionalText, thinking: optionalText })),
  stop_reason: optionalText,
  usage: Counted.extend({
    cache_creation: z.object({ ephemeral_1h_input_tokens: optionalCount }).nullish(),
    cost: z.number().min(0).optional().catch(undefined),
    speed: optionalText,
    /** The totals leave out what a compaction used. */
    iterations: z
      .array(Counted.extend({ type: optionalText }))
      .nullish()
      .catch(undefined),
  })
    .nullish()
    .catch(undefined),
});

export const messages: Codec = {
  route: "/messages",
  limitFields: ["max_tokens"],
  write,
  read,
  assemble,
  receive,
  whole,
  events,
};

function write({ model, turns, tools, sampling, stream, extra }: Outgoing): Body {
  const { thinking, temperature, top_p, max_tokens, stop } = sampling;
  const { tool_choice, response_format, reasoning_effort: effort, max_completion_tokens, ...rest } = extra;
  const [system, conversation] = splitSystem(turns);
  const instructions = system.filter(({ content }) => content.trim()).flatMap(toBlocks);
  const schema = ChatFormat.safeParse(response_format).data?.json_schema?.schema;
  return {
    model,
    system: instructions.length ? instructions : null,
    messages: toMessages(conversation),
    tools: tools.length ? tools.map(({ parameters, ...tool }) => ({ ...tool, input_schema: parameters })) : null,
    tool_choice: choiceOf(tool_choice),
    max_tokens: max_completion_tokens ?? max_tokens ?? DEFAULT_LIMIT,
    stop_sequences: stop?.filter((text) => text.trim()),
    ...(!thinking && { temperature, top_p }),
    thinking: thinking == null ? null : { type: thinking ? "adaptive" : "disabled" },
    output_config: (effort ?? schema) && { effort, format: schema && { type: "json_schema", schema } },
    ...rest,
    stream: stream || null,
  } satisfies FieldsOf<MessageCreateParams>;
}

function choiceOf(choice: unknown): unknown {
  const chosen = ChatChoice.safeParse(choice).data;
  if (chosen) return { type: "tool", name: chosen.function.name };
  return typeof choice === "string" ? { type: CHOICES[choice] } : choice;
}

/** Results of tools are the user's, and turns of one role in a row are one message. */
function toMessages(turns: Turn[]): Body[] {
  const merged: { role: string; content: Body[] }[] = [];
  for (const turn of turns) {
    const [role, content, last] = [turn.role === "assistant" ? "assistant" : "user", toBlocks(turn), merged.at(-1)];
    if (last?.role === role) last.content.push(...content);
    else if (content.length) merged.push({ role, content });
  }
  return merged;
}

function toBlocks(turn: Turn): Body[] {
  const blocks = blocksOf(turn).filter(({ type, text }) => type !== "text" || String(text).trim());
  const marked = turn.cache && blocks.findLast(({ type }) => !String(type).endsWith("thinking"));
  return blocks.map((block) => (block === marked ? { ...block, ...CACHE_MARK } : block));
}

function blocksOf(turn: Turn): Body[] {
  const { role, content, call_id } = turn;
  if (role === "tool") return [{ type: "tool_result", tool_use_id: call_id, content }];
  if (turn.pieces)
    return turn.pieces.map((piece) =>
      typeof piece === "string"
        ? { type: "text", text: piece }
        : { type: "image", source: { type: "base64", media_type: piece.type, data: piece.data } },
    );
  // The API refuses a blank text.
  if (role !== "assistant") return [{ type: "text", text: content.trim() ? content : "(empty)" }];
  return itemsOf(turn, {
    textOf: (block) => (block.type === "text" ? String(block.text) : undefined),
    isCall: (block) => block.type === "tool_use",
    text: (text) => ({ type: "text", text }),
    call: ({ id, name, arguments: input }, own) => ({ ...own, type: "tool_use", id, name, input: JSON.parse(input) }),
  });
}

function read(json: unknown): Said | undefined {
  const reply = Reply.safeParse(json).data;
  if (!reply) return undefined;
  const { content: items, stop_reason, usage } = reply;
  const compactions = usage?.iterations?.filter(({ type }) => type === "compaction") ?? [];
  const count = (name: keyof z.infer<typeof Counted>): number | undefined =>
    usage?.[name] === undefined ? undefined : sum([usage, ...compactions].map((part) => part[name] ?? 0));
  const [input_tokens, cached = 0, written = 0] = [
    count("input_tokens"),
    count("cache_read_input_tokens"),
    count("cache_creation_input_tokens"),
  ];
  return {
    content: items.map((block) => (block.type === "text" && block.text) || "").join(""),
    reasoning: items.map((block) => block.thinking ?? "").join(""),
    calls: items
      .filter(({ type }) => type === "tool_use")
      .map(({ id, name, input }) => ({
        id: String(id ?? ""),
        name: String(name ?? ""),
        arguments: argumentsText(input),
      })),
    finish: stop_reason ? (FINISHES[stop_reason] ?? "stop") : undefined,
    items,
    tier: usage?.speed,
    counts: {
      // This API leaves the cache's tokens out of `input_tokens`.
      input: input_tokens === undefined ? undefined : input_tokens + cached + written,
      output: count("output_tokens"),
      cached,
      written,
      writtenForHour: usage?.cache_creation?.ephemeral_1h_input_tokens,
      cost: usage?.cost,
    },
  };
}

/** The field of a block that each kind of delta adds to. */
const DELTAS = ["text", "thinking", "signature", "partial_json"];

function assemble(): Assembler {
  const blocks = new Map<unknown, Body>();
  const [reply, usage]: [Body, Body] = [{}, {}];
  // Counts are totals so far, never increments.
  const count = (counts: unknown): void => {
    for (const [name, value] of Object.entries(counts ?? {})) usage[name] = value ?? usage[name];
  };
  return {
    add(data) {
      if (data === "[DONE]") return;
      const event: { type?: string; error?: unknown; usage?: unknown; index?: number } & Record<
        "message" | "content_block" | "delta",
        Body
      > = JSON.parse(data);
      if (event.type === "content_block_delta") {
        const block = blocks.get(event.index) ?? {};
        for (const field of DELTAS) if (event.delta[field]) block[field] = `${block[field] ?? ""}${event.delta[field]}`;
      } else if (event.type === "content_block_start") blocks.set(event.index, event.content_block);
      else if (event.type === "message_start") count(event.message.usage);
      else if (event.type === "message_delta") {
        Object.assign(reply, event.delta);
        count(event.usage);
      } else if (event.type === "error" || event.error) reply.error = event.error ?? event;
    },
    whole: () =>
      reply.stop_reason || reply.error ? { ...reply, content: [...blocks.values()].map(withInput), usage } : undefined,
  };
}

/** Arguments that are not an object stay as the model wrote them. */
function withInput({ partial_json: text, ...block }: Body): Body {
  if (block.type !== "tool_use" || typeof text !== "string") return block;
  const input = parseOrNothing(text);
  return { ...block, input: isRecord(input) ? input : text };
}

// The server's side.

const Block = z.discriminatedUnion("type", [
  z.object({ type: z.literal("text"), text: z.string() }),
  z.object({ type: z.literal("tool_use"), id: z.string(), name: z.string(), input: z.unknown() }),
  z.object({ type: z.literal("tool_result"), tool_use_id: z.string(), content: PartedText }),
  z.object({ type: z.enum(["thinking", "redacted_thinking"]) }),
]);

const Request = CommonRequest.extend({
  system: PartedText,
  messages: z.array(z.object({ role: z.string(), content: z.union([z.string(), z.array(z.unknown())]) })).min(1),
  stop_sequences: z.array(z.string()).optional(),
  tool_choice: z.object({ type: z.string(), name: z.string().optional() }).nullish(),
  output_config: z.object({ format: z.object({ schema: z.unknown() }).nullish() }).nullish(),
});

const Tool = z
  .looseObject({ input_schema: z.looseObject({}) })
  .transform((tool) => Offered.parse({ ...tool, parameters: tool.input_schema }));

function receive(body: unknown, loosely?: boolean): Received {
  const {
    system,
    messages: turns,
    tools,
    tool_choice: choice,
    output_config,
    stop_sequences: stop,
    ...rest
  } = Request.parse(body);
  const said = turns.flatMap(({ role, content: given }): Message[] => {
    const blocks = itemsIn(typeof given === "string" ? [{ type: "text", text: given }] : given, Block, loosely);
    const content = blocks.flatMap((block) => (block.type === "text" ? block.text : [])).join("\n\n");
    const calls = blocks.flatMap((block) =>
      block.type === "tool_use" ? { id: block.id, name: block.name, arguments: JSON.stringify(block.input) } : [],
    );
    const results = blocks.flatMap((block): Message[] =>
      block.type === "tool_result" ? [{ role: "tool", content: block.content, call_id: block.tool_use_id }] : [],
    );
    return results.length && !content
      ? results
      : [...results, { role: roleFrom(role), content, ...(calls.length > 0 && { calls }) }];
  });
  const schema = output_config?.format?.schema;
  const extra = {
    tool_choice: choice?.name ? { type: "function", function: { name: choice.name } } : keyOf(CHOICES, choice?.type),
    response_format: schema && { type: "json_schema", json_schema: { name: "reply", schema } },
  };
  const opening: Message[] = system ? [{ role: "system", content: system }] : [];
  return { ...rest, messages: [...opening, ...said], tools: itemsIn(tools, Tool, loosely), stop, extra };
}

function whole({ message, finish, usage }: ChatReply, model: string): { content: ServerEvent[] } & ServerEvent {
  const calls = (message.calls ?? []).map(({ id, name, arguments: text }) => {
    const input = parseOrNothing(text);
    return { type: "tool_use", id, name, input: isRecord(input) ? input : {} };
  });
  return {
    // Claude Code joins the replies that share an ID.
    id: `msg_${hash(message, usage)}`,
    type: "message",
    role: "assistant",
    model,
    content: message.content ? [{ type: "text", text: message.content }, ...calls] : calls,
    stop_reason: keyOf(FINISHES, finish) ?? (calls.length ? "tool_use" : "end_turn"),
    stop_sequence: null,
    usage: { input_tokens: usage.input ?? 0, output_tokens: usage.output ?? 0 },
  } satisfies FieldsOf<AnthropicMessage>;
}

function events(reply: ChatReply, model: string): ServerEvent[] {
  const { content, stop_reason, usage, ...message } = whole(reply, model);
  const blocks = content.flatMap((block, index) => {
    const isText = block.type === "text";
    const deltas = isText
      ? piecesOf(String(block.text)).map((text) => ({ type: "text_delta", text }))
      : piecesOf(JSON.stringify(block.input)).map((partial_json) => ({ type: "input_json_delta", partial_json }));
    return [
      { type: "content_block_start", index, content_block: { ...block, ...(isText ? { text: "" } : { input: {} }) } },
      ...deltas.map((delta) => ({ type: "content_block_delta", index, delta })),
      { type: "content_block_stop", index },
    ];
  });
  const soFar = { input_tokens: reply.usage.input ?? 0, output_tokens: 0 };
  return [
    { type: "message_start", message: { ...message, content: [], stop_reason: null, usage: soFar } },
    ...blocks,
    { type: "message_delta", delta: { stop_reason, stop_sequence: null }, usage },
    { type: "message_stop" },
  ];
}

/** Reads one of the tables above from the other side. */
function keyOf(table: Record<string, unknown>, value: unknown): string | undefined {
  return Object.keys(table).find((key) => table[key] === value);
}
