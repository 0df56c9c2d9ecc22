import { z } from "zod";
import type { ChatReply } from "../chat.js";
import { hash } from "../hash.js";
import { isRecord, parseOrNothing } from "../json.js";
import { chatCall, type Fields, PartedText, piecesOf, recordsIn, type ServedApi, type ServerEvent } from "./api.js";

const Block = z.discriminatedUnion("type", [
  z.object({ type: z.literal("text"), text: z.string() }),
  z.object({ type: z.literal("tool_use"), id: z.string(), name: z.string(), input: z.unknown() }),
  z.object({ type: z.literal("tool_result"), tool_use_id: z.string(), content: PartedText }),
  z.object({ type: z.enum(["thinking", "redacted_thinking"]) }),
]);

const Request = z.looseObject({
  system: PartedText,
  messages: z.array(
    z.object({
      role: z.string(),
      content: z.union([z.string().transform((text) => [Block.parse({ type: "text", text })]), z.array(Block)]),
    }),
  ),
  tools: z
    .array(z.object({ name: z.string(), description: z.string().optional(), input_schema: z.looseObject({}) }))
    .nullish(),
  tool_choice: z.object({ type: z.string(), name: z.string().optional() }).nullish(),
  output_config: z.object({ format: z.object({ schema: z.unknown() }).nullish() }).nullish(),
});

const STOP_REASONS: Record<string, string> = { length: "max_tokens", content_filter: "refusal" };

export const messages: ServedApi = { asChat, plain, whole, events };

function plain({ tools, messages: turns, ...body }: Fields): Fields {
  const known = (blocks: unknown): unknown =>
    typeof blocks === "string" ? blocks : recordsIn(blocks).filter((block) => Block.safeParse(block).success);
  return {
    ...body,
    messages: recordsIn(turns).map(({ role, content }) => ({ role, content: known(content) })),
    tools: recordsIn(tools).filter((tool) => tool.input_schema),
  };
}

function asChat(body: unknown): unknown {
  const {
    system,
    tools,
    tool_choice: choice,
    output_config,
    stop_sequences,
    stream,
    seed,
    ...request
  } = Request.parse(body);
  const turns = request.messages.flatMap(({ role, content: blocks }) => {
    const content = blocks.flatMap((block) => (block.type === "text" ? block.text : [])).join("\n\n");
    const tool_calls = blocks.flatMap((block) =>
      block.type === "tool_use" ? chatCall(block.id, block.name, JSON.stringify(block.input)) : [],
    );
    const results = blocks.flatMap((block) =>
      block.type === "tool_result" ? { role: "tool", content: block.content, tool_call_id: block.tool_use_id } : [],
    );
    return results.length && !content
      ? results
      : [...results, { role, content, ...(tool_calls.length > 0 && { tool_calls }) }];
  });
  const schema = output_config?.format?.schema;
  return {
    messages: system ? [{ role: "system", content: system }, ...turns] : turns,
    tools: tools?.map(({ input_schema, ...tool }) => ({ function: { ...tool, parameters: input_schema } })),
    tool_choice: choice?.name
      ? { type: "function", function: { name: choice.name } }
      : choice?.type.replace("any", "required"),
    response_format: schema ? { type: "json_schema", json_schema: { name: "reply", schema } } : undefined,
    stop: stop_sequences,
    stream,
    seed,
  };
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
    stop_reason: STOP_REASONS[finish] ?? (calls.length ? "tool_use" : "end_turn"),
    stop_sequence: null,
    usage: { input_tokens: usage.input ?? 0, output_tokens: usage.output ?? 0 },
  };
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
