// OpenAI's Responses API. Nothing is stored at the server, so each request holds the whole conversation.

import { z } from "zod";
import { isRecord } from "../../core/json.js";
import {
  type Assembler,
  argumentsText,
  type Body,
  ChatChoice,
  ChatFormat,
  type Codec,
  itemsOf,
  type Outgoing,
  optionalCount,
  optionalText,
  type Said,
  splitSystem,
  type Turn,
} from "./codec.js";

const Parts = z.array(z.object({ text: optionalText, refusal: optionalText })).catch([]);

const Response = z.object({
  status: optionalText,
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

export const responses: Codec = { route: "/responses", limitFields: ["max_output_tokens"], write, read, assemble };

function write({ model, turns, tools, sampling, stream, extra }: Outgoing): Body {
  const { thinking, temperature, top_p, max_tokens } = sampling;
  const { tool_choice, response_format, reasoning_effort, verbosity, max_completion_tokens, ...rest } = extra;
  const [system, conversation] = splitSystem(turns);
  const effort = reasoning_effort ?? (thinking == null ? undefined : thinking ? "medium" : "none");
  const [chosen, format] = [ChatChoice.safeParse(tool_choice).data, ChatFormat.safeParse(response_format).data];
  return {
    model,
    instructions: system.map(({ content }) => content).join("\n\n") || null,
    input: conversation.flatMap(toItems),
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
  };
}

function toItems(turn: Turn): Body[] {
  const { role, content, call_id } = turn;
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
