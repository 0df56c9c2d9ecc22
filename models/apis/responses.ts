// OpenAI's Responses API. Nothing is stored at the server, so each request holds the whole conversation.

import type { Response as OpenAIResponse, ResponseCreateParams } from "openai/resources/responses/responses";
import { z } from "zod";
import type { Api, ChatReply, Message } from "../../core/chat.js";
import { hash } from "../../core/hash.js";
import { isRecord, recordsIn } from "../../core/json.js";
import { at } from "../../core/lists.js";
import { dataUri } from "../../system/pictures.js";
import type { FieldsOf, Received, ServerEvent } from "./codec.js";
import {
  type Assembler,
  argumentsText,
  type Body,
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

const Parts = z.array(z.object({ text: optionalText, refusal: optionalText })).catch([]);

const Response = z.object({
  status: optionalText,
  service_tier: optionalText,
  incomplete_details: z.object({ reason: optionalText }).nullish(),
  output: z.array(z.looseObject({ type: z.string() })),
  usage: z
    .object({
      input_tokens: optionalCount,
      output_tokens: optionalCount,
      input_tokens_details: z.object({ cached_tokens: optionalCount, cache_write_tokens: optionalCount }).nullish(),
      cost: z.number().min(0).optional().catch(undefined),
    })
    .nullish()
    .catch(undefined),
});

export const responses: Codec = {
  route: "/responses",
  limitFields: ["max_output_tokens"],
  write,
  read,
  assemble,
  receive,
  whole,
  events,
};

function write({ model, turns, tools, sampling, stream, extra, marksCache }: Outgoing): Body {
  const { thinking, temperature, top_p, max_tokens } = sampling;
  const { tool_choice, response_format, reasoning_effort, verbosity, max_completion_tokens, ...rest } = extra;
  const [system, conversation] = splitSystem(turns);
  const effort = reasoning_effort ?? (thinking == null ? undefined : thinking ? "medium" : "none");
  const [chosen, format] = [ChatChoice.safeParse(tool_choice).data, ChatFormat.safeParse(response_format).data];
  const marks = hasBreakpoints("responses", model) && turns.some(({ cache }) => cache);
  const goesOn = tools.length > 0 || turns.some(({ role }) => role === "assistant");
  return {
    model,
    instructions: (!marks && system.map(({ content }) => content).join("\n\n")) || null,
    input: (marks ? turns : conversation).flatMap((turn) => toItems(turn, marks)),
    prompt_cache_key: marks ? hash(at(turns, 0).content) : null,
    // The last message would be written to the cache by itself, at a surcharge, and never read.
    ...(hasBreakpoints("responses", model) && !goesOn && marksCache && { prompt_cache_options: { mode: "explicit" } }),
    tools: tools.length ? tools.map((schema) => ({ type: "function", ...schema, strict: false })) : null,
    tool_choice: chosen ? { type: "function", name: chosen.function.name } : tool_choice,
    max_output_tokens: max_completion_tokens ?? max_tokens,
    ...((!effort || effort === "none") && { temperature, top_p }),
    reasoning: effort && { effort },
    text: (format ?? verbosity) && { format: format && { type: format.type, ...format.json_schema }, verbosity },
    store: false,
    include: ["reasoning.encrypted_content"],
    ...rest,
    stream: stream || null,
  } satisfies FieldsOf<ResponseCreateParams>;
}

/** From GPT-5.6 on, a prompt is read from the cache only up to a place that was marked. */
export function hasBreakpoints(api: Api, model: string): boolean {
  return api === "responses" && /^gpt-(5\.([6-9]|\d\d)|[6-9])/.test(model);
}

function toItems(turn: Turn, marks: boolean): Body[] {
  const { role, content, call_id, pieces, cache } = turn;
  if (pieces || (marks && cache && (role === "system" || role === "user"))) {
    const parts = (pieces ?? [content]).map((piece) =>
      typeof piece === "string"
        ? { type: "input_text", text: piece }
        : { type: "input_image", image_url: dataUri(piece), detail: "auto" },
    );
    if (marks && cache) Object.assign(at(parts, -1), { prompt_cache_breakpoint: { mode: "explicit" } });
    return [{ role: role === "system" ? "developer" : role, content: parts }];
  }
  if (role === "tool") return [{ type: "function_call_output", call_id, output: content }];
  if (role !== "assistant") return [{ role, content }];
  return itemsOf(turn, {
    textOf: (item) => (item.type === "message" ? textIn(item.content) : undefined),
    isCall: (item) => item.type === "function_call",
    text: (text) => ({ type: "message", role, content: [{ type: "output_text", text }] }),
    call: ({ id, ...call }, own) => ({ ...own, type: "function_call", call_id: id, ...call }),
  });
}

function textIn(parts: unknown): string {
  return Parts.parse(parts)
    .map((part) => part.text ?? part.refusal ?? "")
    .join("");
}

function read(json: unknown): Said | undefined {
  const response = Response.safeParse(json).data;
  if (!response || !["completed", "incomplete"].includes(response.status ?? "completed")) return undefined;
  const { output: items, usage, status, incomplete_details } = response;
  const ofType = (type: string): Body[] => items.filter((item) => item.type === type);
  const cut = incomplete_details?.reason === "content_filter" ? "content_filter" : "length";
  return {
    content: ofType("message")
      .map((item) => textIn(item.content))
      .join(""),
    reasoning: ofType("reasoning")
      .map((item) => textIn(item.content) || textIn(item.summary))
      .join(""),
    calls: items
      .filter(({ type }) => type === "function_call" || type === "custom_tool_call")
      .map((item) => ({
        id: String(item.call_id ?? ""),
        name: String(item.name ?? ""),
        arguments: argumentsText(item.arguments ?? item.input),
      })),
    finish: status === "incomplete" ? cut : status ? "stop" : undefined,
    items,
    tier: response.service_tier,
    counts: usage
      ? {
          input: usage.input_tokens,
          output: usage.output_tokens,
          cached: usage.input_tokens_details?.cached_tokens,
          written: usage.input_tokens_details?.cache_write_tokens,
          cost: usage.cost,
        }
      : undefined,
  };
}

function assemble(): Assembler {
  const items: unknown[] = [];
  let last: Body | undefined;
  return {
    add(data, name) {
      // Each item comes again, whole.
      if (name?.endsWith(".delta") || data === "[DONE]") return;
      const event: Body = JSON.parse(data);
      if (event.type === "response.output_item.done") items.push(event.item);
      else if (event.type === "error" || event.error) last = { error: event.error ?? event };
      else if (/^response\.(completed|incomplete|failed)$/.test(String(event.type)) && isRecord(event.response))
        last =
          event.response.status === "failed"
            ? { ...event.response, error: event.response.error ?? last?.error }
            : event.response;
    },
    whole: () => last && { ...last, output: Array.isArray(last.output) && last.output.length ? last.output : items },
  };
}

// The server's side.

const unsupported = (what: string): z.ZodType =>
  z.null({ error: `${what} is not supported. Send the whole conversation.` }).optional();

const Item = z.union([
  z.object({ type: z.literal("function_call"), call_id: z.string(), name: z.string(), arguments: z.string() }),
  z.object({ type: z.literal("function_call_output"), call_id: z.string(), output: PartedText }),
  z.object({ type: z.literal("reasoning") }),
  z.object({ type: z.literal("message").default("message"), role: z.string(), content: PartedText }),
]);

const Request = CommonRequest.extend({
  instructions: optionalText,
  input: z.union([
    z.string().transform((content): Body[] => [{ role: "user", content }]),
    z.array(z.looseObject({})).min(1),
  ]),
  tool_choice: z.union([z.string(), z.object({ name: z.string().optional() })]).nullish(),
  text: z.object({ format: z.looseObject({ type: z.string() }).nullish() }).nullish(),
  previous_response_id: unsupported("previous_response_id"),
  conversation: unsupported("conversation"),
});

const Tool = Offered.extend({ type: z.literal("function", { error: "Only function tools are supported." }) });

function receive(body: unknown, loosely?: boolean): Received {
  const { instructions, input, tools, tool_choice: choice, text, stream, seed } = Request.parse(body);
  // A custom tool takes free text, as Codex's apply_patch does.
  const asFunction = (item: Body): Body =>
    loosely && String(item.type).startsWith("custom")
      ? { ...item, type: String(item.type).replace(/^custom(_tool)?/, "function"), arguments: item.input }
      : item;
  const messages: Message[] = instructions ? [{ role: "system", content: instructions }] : [];
  for (const item of itemsIn(input.map(asFunction), Item, loosely)) {
    if (item.type === "message") messages.push({ role: roleFrom(item.role), content: item.content });
    if (item.type === "function_call_output")
      messages.push({ role: "tool", content: item.output, call_id: item.call_id });
    if (item.type !== "function_call") continue;
    if (messages.at(-1)?.role !== "assistant") messages.push({ role: "assistant", content: "" });
    const last = at(messages, -1);
    last.calls = [...(last.calls ?? []), { id: item.call_id, name: item.name, arguments: item.arguments }];
  }
  // With current models, Codex lists its tools in the conversation.
  const added = input.flatMap((item) => (loosely && item.type === "additional_tools" ? recordsIn(item.tools) : []));
  const listed = [...(tools ?? []), ...added].flatMap((tool) =>
    loosely && tool.type === "namespace" ? recordsIn(tool.tools) : [tool],
  );
  const offered = itemsIn(listed.map(asFunction), Tool, loosely).map(({ type: _type, ...tool }) => tool);
  const { type = "text", ...json_schema } = text?.format ?? {};
  const extra = {
    tool_choice: isRecord(choice) ? { type: "function", function: choice } : choice,
    response_format: type !== "text" && { type, ...(type === "json_schema" && { json_schema }) },
  };
  return { messages, tools: offered, extra, stream, seed };
}

function whole(
  { message, finish, usage }: ChatReply,
  model: string,
): { status: string; output: ServerEvent[] } & ServerEvent {
  const text = { type: "output_text", text: message.content, annotations: [] };
  const said = {
    type: "message",
    id: `msg_${hash(message, usage)}`,
    status: "completed",
    role: "assistant",
    content: [text],
  };
  const calls = (message.calls ?? []).map(({ id, name, arguments: input }) => ({
    // What is not meant as JSON is for a tool that takes free text.
    ...(name === "exec" && !input.startsWith("{")
      ? { type: "custom_tool_call", input }
      : { type: "function_call", arguments: input }),
    ...{ id: `fc_${id}`, status: "completed", call_id: id, name },
  }));
  const [input_tokens, output_tokens] = [usage.input ?? 0, usage.output ?? 0];
  return {
    id: "resp_promptgrid",
    object: "response",
    created_at: 0,
    model,
    status: finish === "stop" ? "completed" : "incomplete",
    incomplete_details: finish === "stop" ? null : { reason: finish === "length" ? "max_output_tokens" : finish },
    output: message.content || !calls.length ? [said, ...calls] : calls,
    parallel_tool_calls: true,
    tool_choice: "auto",
    tools: [],
    usage: {
      input_tokens,
      output_tokens,
      total_tokens: input_tokens + output_tokens,
      input_tokens_details: { cached_tokens: 0 },
      output_tokens_details: { reasoning_tokens: 0 },
    },
  } satisfies FieldsOf<OpenAIResponse>;
}

function events(reply: ChatReply, model: string): ServerEvent[] {
  const response = whole(reply, model);
  const items = response.output.flatMap((item, output_index) => {
    const [place, isText] = [{ output_index, item_id: item.id }, item.type === "message"];
    const part = { type: "output_text", text: "", annotations: [] };
    const deltas = isText
      ? piecesOf(reply.message.content).map((delta) => ({
          type: "response.output_text.delta",
          content_index: 0,
          delta,
        }))
      : piecesOf(String(item.arguments ?? "")).map((delta) => ({
          type: "response.function_call_arguments.delta",
          delta,
        }));
    return [
      {
        type: "response.output_item.added",
        output_index,
        item: { ...item, ...(isText ? { content: [] } : { arguments: "" }) },
      },
      ...(isText ? [{ type: "response.content_part.added", ...place, content_index: 0, part }] : []),
      ...deltas.map((event) => ({ ...event, ...place })),
      { type: "response.output_item.done", output_index, item },
    ];
  });
  return [
    { type: "response.created", response: { ...response, status: "in_progress", output: [], usage: null } },
    ...items,
    { type: `response.${response.status}`, response },
  ].map((event, sequence_number) => ({ ...event, sequence_number }));
}
