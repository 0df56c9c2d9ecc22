import { z } from "zod";
import type { ChatReply } from "../chat.js";
import { hash } from "../hash.js";
import { chatCall, type Fields, PartedText, piecesOf, recordsIn, type ServedApi, type ServerEvent } from "./api.js";

const unsupported = (what: string): z.ZodType =>
  z.null({ error: `${what} is not supported. Send the whole conversation.` }).optional();

const Item = z.union([
  z.object({ type: z.literal("function_call"), call_id: z.string(), name: z.string(), arguments: z.string() }),
  z.object({ type: z.literal("function_call_output"), call_id: z.string(), output: PartedText }),
  z.object({ type: z.literal("reasoning") }),
  z.object({ type: z.literal("message").default("message"), role: z.string(), content: PartedText }),
]);

const Request = z.looseObject({
  instructions: z.string().nullish(),
  input: z.union([z.string().transform((content) => [Item.parse({ role: "user", content })]), z.array(Item)]),
  tools: z
    .array(z.looseObject({ type: z.literal("function", { error: "Only function tools are supported." }) }))
    .nullish(),
  tool_choice: z.union([z.string(), z.object({ name: z.string() })]).nullish(),
  text: z.object({ format: z.looseObject({ type: z.string() }).nullish() }).nullish(),
  previous_response_id: unsupported("previous_response_id"),
  conversation: unsupported("conversation"),
});

export const responses: ServedApi = { asChat, plain, whole, events };

function plain({ tools, input, tool_choice: _choice, ...body }: Fields): Fields {
  // A custom tool takes free text, as Codex's apply_patch does.
  const asFunction = (item: Fields): Fields =>
    String(item.type).startsWith("custom_tool_call")
      ? { ...item, type: String(item.type).replace("custom_tool", "function"), arguments: item.input }
      : item;
  const items = recordsIn(input).map(asFunction);
  const offered = recordsIn(tools).flatMap((tool) => (tool.type === "namespace" ? recordsIn(tool.tools) : [tool]));
  return {
    ...body,
    input: typeof input === "string" ? input : items.filter((item) => Item.safeParse(item).success),
    tools: offered.filter(({ name }) => name).map((tool) => ({ ...tool, type: "function" })),
  };
}

function asChat(body: unknown): unknown {
  const { instructions, input, tools, tool_choice: choice, text, stream, seed } = Request.parse(body);
  const messages: { role: string; content: string; tool_calls?: object[]; tool_call_id?: string }[] = [];
  if (instructions) messages.push({ role: "system", content: instructions });
  for (const item of input) {
    if (item.type === "message") messages.push({ role: item.role, content: item.content });
    if (item.type === "function_call_output")
      messages.push({ role: "tool", content: item.output, tool_call_id: item.call_id });
    if (item.type !== "function_call") continue;
    const last = messages.at(-1);
    const call = chatCall(item.call_id, item.name, item.arguments);
    if (last?.role === "assistant") last.tool_calls = [...(last.tool_calls ?? []), call];
    else messages.push({ role: "assistant", content: "", tool_calls: [call] });
  }
  const { type = "text", ...json_schema } = text?.format ?? {};
  return {
    messages,
    tools: tools?.map(({ name, description, parameters }) => ({
      function: { name, description: description ?? undefined, parameters },
    })),
    tool_choice: choice && typeof choice === "object" ? { type: "function", function: choice } : (choice ?? undefined),
    response_format: type === "text" ? undefined : { type, ...(type === "json_schema" && { json_schema }) },
    stream,
    seed,
  };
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
  const calls = (message.calls ?? []).map(({ id, ...call }) => ({
    type: "function_call",
    id: `fc_${id}`,
    status: "completed",
    call_id: id,
    ...call,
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
  };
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
      : piecesOf(String(item.arguments)).map((delta) => ({ type: "response.function_call_arguments.delta", delta }));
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
