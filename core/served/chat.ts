import { z } from "zod";
import type { ChatReply, Message } from "../chat.js";
import { type Fields, PartedText, piecesOf, recordsIn, type ServedApi, type ServerEvent } from "./api.js";

/** A message as an OpenAI client sends it. */
export const WireMessage = z.object({
  role: z.string(),
  content: PartedText,
  tool_calls: z
    .array(z.object({ id: z.string().default(""), function: z.object({ name: z.string(), arguments: z.string() }) }))
    .nullish(),
  tool_call_id: z.string().nullish(),
});

export function fromWire({ role, content, tool_calls, tool_call_id }: z.infer<typeof WireMessage>): Message {
  return {
    role: role === "assistant" || role === "tool" || role === "user" ? role : "system",
    content,
    ...(tool_calls?.length && { calls: tool_calls.map(({ id, function: call }) => ({ id, ...call })) }),
    ...(tool_call_id && { call_id: tool_call_id }),
  };
}

export const chat: ServedApi = { asChat: (body) => body, plain, whole: toWire, events };

function plain({ tools, messages, ...body }: Fields): Fields {
  const functions = (list: unknown): Fields[] => recordsIn(list).filter((one) => one.function);
  const turns = recordsIn(messages).map((turn) =>
    turn.tool_calls ? { ...turn, tool_calls: functions(turn.tool_calls) } : turn,
  );
  return { ...body, messages: turns, tools: functions(tools) };
}

/** A reply as an OpenAI server sends it. */
export function toWire(reply: ChatReply, model: string): unknown {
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
  };
}

function events(reply: ChatReply, model: string): ReturnType<ServedApi["events"]> {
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
