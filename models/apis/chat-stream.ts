// A reply has an event for every few characters, so only what they add up to is validated.

import { isRecord } from "../../core/json.js";
import type { Assembler, Body } from "./codec.js";

interface CallDelta {
  index?: number;
  id?: string;
  function?: { name?: string; arguments?: unknown };
  extra_content?: unknown;
}

interface Chunk {
  error?: unknown;
  usage?: unknown;
  choices?: { index?: number; delta?: Body; finish_reason?: unknown; error?: unknown }[];
}

const TEXTS = ["content", "refusal", "reasoning", "reasoning_content"];
const LISTS = ["reasoning_details", "thinking_blocks"];
const PART_TEXTS = ["text", "summary", "thinking"];

export function assembleChat(): Assembler {
  const message: Body = {};
  const calls: (CallDelta & { function: { name: string; arguments: unknown } })[] = [];
  let [ending, usage, failed]: unknown[] = [];

  const addCall = ({ index, id, function: part, extra_content }: CallDelta): void => {
    const open = calls.findLast((call) => index === undefined || call.index === index);
    // Some servers give every call the same index, or none.
    const isNew =
      !open || (part?.name && open.function.name && (id !== undefined ? id !== open.id : index === undefined));
    const call = isNew ? { index, function: { name: "", arguments: "" } } : open;
    if (isNew) calls.push(call);
    Object.assign(call, id && isNew && { id }, extra_content && { extra_content });
    call.function.name ||= part?.name ?? "";
    const more = part?.arguments ?? "";
    call.function.arguments = typeof more === "string" ? `${call.function.arguments}${more}` : JSON.stringify(more);
  };

  return {
    add(data) {
      if (data === "[DONE]") return;
      const chunk: Chunk = JSON.parse(data);
      if (chunk.error) failed = chunk;
      usage = chunk.usage ?? usage;
      const choice = chunk.choices?.[0];
      if (!choice || choice.index) return;
      if (choice.finish_reason || choice.error) ending = choice;
      const delta = choice.delta ?? {};
      for (const field of TEXTS) if (delta[field]) message[field] = `${message[field] ?? ""}${textOf(delta[field])}`;
      for (const field of LISTS) if (delta[field]) message[field] = joined(message[field], delta[field]);
      if (delta.tool_calls) for (const call of delta.tool_calls as CallDelta[]) addCall(call);
    },
    whole() {
      const choice = isRecord(ending) && { ...ending, message: { ...message, tool_calls: calls } };
      return failed ? { choices: [choice || {}], ...failed } : choice ? { choices: [choice], usage } : undefined;
    },
  };
}

function textOf(delta: unknown): string {
  return Array.isArray(delta) ? delta.map((part: Body) => part.text ?? "").join("") : String(delta);
}

/** A part of the reasoning comes in pieces, and its signature with the last. */
function joined(before: unknown, deltas: unknown): Body[] {
  const parts = (before ?? []) as Body[];
  for (const delta of deltas as Body[]) {
    const last = parts.at(-1);
    const field = PART_TEXTS.find((name) => typeof last?.[name] === "string");
    if (!last || !field || last.signature || last.type !== delta.type || last.index !== delta.index) parts.push(delta);
    else Object.assign(last, delta, { [field]: `${last[field]}${delta[field] ?? ""}` });
  }
  return parts;
}
