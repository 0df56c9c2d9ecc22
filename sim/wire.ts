import { z } from "zod";
import { type ChatReply, estimateTokens } from "../core/chat.js";
import { hash } from "../core/hash.js";
import { chat, WireMessage } from "../models/apis/chat.js";

/** The parts of a chat request that the simulator reads. */
export const SimRequest = z.object({
  messages: z.array(WireMessage),
  tools: z.array(z.object({ function: z.looseObject({ name: z.string() }) })).default([]),
  seed: z.number().default(0),
  stream: z.boolean().nullish(),
});
export type SimRequest = z.infer<typeof SimRequest>;

export interface SimReply {
  content: string;
  calls?: { name: string; arguments: Record<string, unknown> }[];
}

export function toCompletion(request: SimRequest, reply: SimReply): unknown {
  return chat.whole(toReply(request, reply), "sim");
}

export function toReply(request: SimRequest, reply: SimReply): ChatReply {
  const calls = reply.calls?.map((call, index) => ({
    id: `call_${index}`,
    name: call.name,
    arguments: JSON.stringify(call.arguments),
  }));
  const message = { role: "assistant" as const, content: reply.content, calls };
  const [input, output] = [estimateTokens([request.messages, request.tools]), estimateTokens(message)];
  const named = calls?.map((call, index) => ({ ...call, id: hash(request.messages.length, index).slice(0, 9) }));
  return {
    message: { ...message, calls: named },
    finish: "stop",
    usage: { requests: 1, input, output, cached: 0, cost: 0 },
  };
}
