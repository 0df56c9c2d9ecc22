// A conversation in the form that one server takes.

import type { Api, ChatRequest, ToolCall } from "../../core/chat.js";
import { isRecord, isTooDeep, parseOrNothing } from "../../core/json.js";
import { picturesIn, withPictures } from "../../system/pictures.js";
import type { Turn } from "./codec.js";

/** The Messages API allows four marks, and the system prompt has one. */
const MOST_MARKS = 3;

export interface HistoryForm {
  api: Api;
  /** Whether replies go back in the server's own form. */
  native: boolean;
  /** `always` gives a blank to a reply that has none. */
  reasoning: "never" | "kept" | "always";
  /** `asked` marks only the messages that an agent marked. */
  cacheMarks: "none" | "asked" | "all";
  singleCalls: boolean;
  /** Whether an assistant's turn must follow a tool's result. */
  alternates: boolean;
}

export function historyOf(request: ChatRequest, form: HistoryForm): Turn[] {
  let turns = replayed(request, form);
  if (form.singleCalls) turns = withSingleCalls(turns);
  if (form.alternates) turns = alternating(turns);
  if (form.reasoning === "always")
    turns = turns.map((turn) => (turn.role === "assistant" && !turn.reasoning ? { ...turn, reasoning: " " } : turn));
  const marked = marksOf(turns, form, Boolean(request.tools?.length));
  return turns.map((turn) => ({ ...turn, cache: marked.includes(turn) }));
}

/** Half of a surrogate pair, left by a cut, makes some servers fail the request. */
export function wellFormed(text: string): string {
  return text.replace(/\p{Surrogate}/gu, "\ufffd");
}

function replayed({ messages, tools = [], showsPictures }: ChatRequest, form: HistoryForm): Turn[] {
  const [serverIds, used] = [new Map<string, string>(), new Set<string>()];
  const offered = new Set(tools.map(({ name }) => name));
  return messages.map(({ native, reasoning, calls = [], call_id, ...message }) => {
    // A call that was cut off is not in the conversation, so the form that holds it cannot be either.
    const own = form.native && native?.api === form.api && native.ids.length === calls.length ? native : undefined;
    const sent = calls.map((call, index) => {
      const given = own?.ids[index];
      const id = given && !used.has(given) ? given : call.id;
      used.add(id);
      serverIds.set(call.id, id);
      return validCall({ ...call, id }, offered);
    });
    const thinks = form.reasoning !== "never";
    return {
      ...message,
      content: wellFormed(message.content),
      ...(showsPictures &&
        message.role === "user" &&
        picturesIn(message.content).length > 0 && { pieces: withPictures(wellFormed(message.content)) }),
      ...(sent.length > 0 && { calls: sent }),
      ...(call_id !== undefined && { call_id: serverIds.get(call_id) ?? call_id }),
      ...(thinks && { reasoning }),
      // In Chat Completions the first item is the thinking, and the others sign the calls.
      items: thinks ? own?.items : own?.api === "chat" ? [{}, ...own.items.slice(1)] : undefined,
    };
  });
}

/** Some servers refuse a whole request over one invalid call in its history. */
function validCall({ id, name, arguments: input }: ToolCall, offered: ReadonlySet<string>): ToolCall {
  const value = parseOrNothing(input);
  return {
    id,
    name: offered.has(name) ? name : name.replace(/[^\w-]/g, "_").slice(0, 64) || "unnamed",
    arguments: isRecord(value) && !isTooDeep(value) ? input : "{}",
  };
}

/** Each call of a reply becomes a turn of its own, just before its result. */
function withSingleCalls(turns: Turn[]): Turn[] {
  let later: ToolCall[] = [];
  return turns.flatMap((turn): Turn[] => {
    if (turn.calls && turn.calls.length > 1) {
      later = turn.calls.slice(1);
      return [{ ...turn, calls: turn.calls.slice(0, 1), items: undefined }];
    }
    const call = later.find(({ id }) => id === turn.call_id);
    return call ? [{ role: "assistant", content: "", calls: [call] }, turn] : [turn];
  });
}

function alternating(turns: Turn[]): Turn[] {
  return turns.flatMap((turn, index): Turn[] =>
    turn.role === "user" && turns[index - 1]?.role === "tool"
      ? [{ role: "assistant", content: "Done." }, turn]
      : [turn],
  );
}

/** Writing to the cache costs extra, so the last message is marked only where a further request is likely. */
function marksOf(turns: Turn[], { cacheMarks }: HistoryForm, hasTools: boolean): Turn[] {
  const asked = turns.filter((turn) => turn.cache);
  if (cacheMarks !== "all") return cacheMarks === "asked" ? asked : [];
  const goesOn = hasTools || turns.some(({ role }) => role === "assistant");
  const ends = asked.length ? asked.slice(-MOST_MARKS) : goesOn ? turns.slice(-1) : [];
  return [...turns.slice(0, 1).filter(({ role }) => role === "system"), ...ends];
}
