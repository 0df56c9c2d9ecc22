// MCP allows dots and 128 characters in a tool's name. Hosted APIs allow neither.

import type { ChatReply, ChatRequest, Message } from "../core/chat.js";
import { hash } from "../core/hash.js";

const ALLOWED = /^[\w-]{1,64}$/;

/** The request with names that every API takes, and a way to give a reply's calls their own names back. */
export function withPlainNames(request: ChatRequest): [ChatRequest, (reply: ChatReply) => ChatReply] {
  const { tools = [], messages, verbatim } = request;
  if (verbatim || tools.every(({ name }) => ALLOWED.test(name))) return [request, (reply) => reply];
  const simplified = (name: string): string => name.replace(/[^\w-]/g, "_");
  const plainOf = (name: string): string =>
    ALLOWED.test(name) ||
    (name.length <= 64 && tools.filter((tool) => simplified(tool.name) === simplified(name)).length === 1)
      ? simplified(name)
      : `${simplified(name).slice(0, 55)}_${hash(name).slice(0, 8)}`;
  const sent = new Map(tools.map(({ name }) => [name, plainOf(name)]));
  const own = new Map([...sent].map(([name, plain]) => [plain, name]));
  const by =
    (names: Map<string, string>) =>
    <T extends { name: string }>(named: T): T => ({ ...named, name: names.get(named.name) ?? named.name });
  const renamed = (message: Message, names: Map<string, string>): Message =>
    message.calls ? { ...message, calls: message.calls.map(by(names)) } : message;
  return [
    { ...request, tools: tools.map(by(sent)), messages: messages.map((message) => renamed(message, sent)) },
    (reply) => ({ ...reply, message: renamed(reply.message, own) }),
  ];
}
