import { type ChatReply, estimateTokens } from "../core/chat.js";
import { hash } from "../core/hash.js";
import type { Received } from "../models/apis/codec.js";

export interface SimReply {
  content: string;
  calls?: { name: string; arguments: Record<string, unknown> | string }[];
}

export function toReply(request: Received, reply: SimReply): ChatReply {
  const calls = reply.calls?.map((call, index) => ({
    id: `call_${index}`,
    name: call.name,
    arguments: typeof call.arguments === "string" ? call.arguments : JSON.stringify(call.arguments),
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
