// A list of chat messages, in the layouts that fine-tuning sets and tracing tools use.

import type { Message } from "../../core/chat.js";
import { InputError } from "../../core/errors.js";
import { isRecord, parseOrNothing } from "../../core/json.js";
import { head } from "../../core/text.js";
import { picturesIn } from "../../system/pictures.js";

export type Turn = Pick<Message, "content"> & { role: "system" | "user" | "assistant" };

const ROLES: [Turn["role"], RegExp][] = [
  ["user", /^(user|human|example_user)(message)?$/i],
  ["assistant", /^(assistant|ai|gpt|model|bot|example_assistant)(message)?$/i],
  ["system", /^(system|developer)(message)?$/i],
];

/** LangChain keeps a message's fields one level down. */
function fieldsOf(message: Record<string, unknown>): { speaker: unknown; said: unknown; calls: unknown } {
  const own = { ...message, ...[message.data, message.kwargs].find(isRecord) };
  const example = typeof own.name === "string" && own.name.startsWith("example_") ? own.name : undefined;
  return {
    speaker: example ?? own.role ?? own.from ?? (Array.isArray(message.id) ? message.id.at(-1) : own.type),
    said: own.content ?? own.value ?? own.parts ?? own.text,
    calls: own.tool_calls ?? own.function_call,
  };
}

function listIn(cell: unknown): unknown {
  return typeof cell === "string" && cell.startsWith("[") ? parseOrNothing(cell) : cell;
}

/** The last turn of a chat, if it is the assistant's. */
export function lastReplyIn(cell: unknown): string {
  const last = [listIn(cell)].flat().at(-1);
  const { speaker, said } = fieldsOf(isRecord(last) ? last : {});
  return roleOf(speaker) === "assistant" ? [said].flat().map(textOfPart).join("\n") : "";
}

/** By now a picture is its mark. */
function textOfPart(part: unknown): unknown {
  if (!isRecord(part)) return part;
  const picture = isRecord(part.image_url) ? part.image_url.url : (part.image_url ?? part.source ?? part.image);
  return part.text ?? (typeof picture === "string" && picturesIn(picture).length ? picture : undefined);
}

export function isChat(cell: unknown): boolean {
  const list = listIn(cell);
  const first = Array.isArray(list) && isRecord(list[0]) ? list[0] : {};
  const { speaker, said } = fieldsOf(first);
  return ("role" in first && "content" in first) || (said != null && roleOf(speaker) !== undefined);
}

function roleOf(speaker: unknown): Turn["role"] | undefined {
  return ROLES.find(([, names]) => names.test(String(speaker).trim()))?.[0];
}

/** A cell of plain text is one user message, as inspect_ai has it. */
export function turnsIn(cell: unknown, place: string): Turn[] {
  if (typeof cell === "string" && !isChat(cell)) return [{ role: "user", content: cell.trim() }];
  const list = listIn(cell);
  if (!Array.isArray(list) || !list.length || !list.every(isRecord))
    throw new InputError(
      `${place}: this is no list of messages such as [{"role": "user", "content": "…"}]. Correct it.`,
    );
  return list.map((message, index) => {
    const { speaker, said, calls } = fieldsOf(message);
    const refuse = (fault: string): never => {
      throw new InputError(
        `${place}: message ${index + 1} ${fault}. Only text, and pictures that the row holds or names as files, can be replayed. Remove the row.`,
      );
    };
    if (calls && !(Array.isArray(calls) && !calls.length)) refuse("calls a tool");
    const role = roleOf(speaker);
    const parts = [said].flat().map(textOfPart);
    if (!parts.every((part) => typeof part === "string")) refuse("holds something besides text");
    return {
      role: role ?? refuse(speaker ? `has the role "${head(String(speaker), 40)}"` : "has no role"),
      content: parts.join("\n").replace(/\r\n?/g, "\n").normalize().trim(),
    };
  });
}

export interface Conversation {
  system: string;
  /** It ends with the user's. */
  turns: Turn[];
  /** The last turn, if that is the assistant's. */
  reply?: string;
}

export function conversationOf(all: readonly Turn[], place: string): Conversation {
  const reply = all.at(-1)?.role === "assistant" ? all.at(-1)?.content : undefined;
  const asked = reply === undefined ? all : all.slice(0, -1);
  // OpenAI's evals may put the question in a last system message. Servers take only a first one.
  const first = asked.findIndex(({ role }, index) => role !== "system" || index === asked.length - 1);
  const turns = asked.slice(first).map((turn): Turn => (turn.role === "system" ? { ...turn, role: "user" } : turn));
  if (turns.at(-1)?.role !== "user" || !turns.at(-1)?.content)
    throw new InputError(`${place}: these messages ask nothing. End them with a user turn, or one and its answer.`);
  const opening = asked.slice(0, first).map(({ content }) => content);
  return { system: opening.join("\n\n"), turns, reply };
}

/** The system message that every row has, if they have one. The task's prompt takes its place. */
export function sharedSystem(conversations: readonly Conversation[]): string | undefined {
  const [first] = conversations;
  return conversations.every(({ system }) => system === first?.system) ? first?.system : undefined;
}

/** For a reader, and for an agent that takes only one text. */
export function asText(turns: readonly Turn[]): string {
  return turns.length === 1
    ? (turns[0]?.content ?? "")
    : turns.map(({ role, content }) => `[${role}]\n${content}`).join("\n\n");
}
