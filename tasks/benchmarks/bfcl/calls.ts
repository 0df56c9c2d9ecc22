import type { Message } from "../../../core/chat.js";
import { parseJson } from "../python/parse.js";
import { type Dict, toJson, type Value } from "../python/values.js";
import { fencedBlocks } from "../shared/reply.js";
import type { GoldCall } from "./checker.js";
import type { FunctionDoc } from "./schemas.js";

const NAME_KEYS = ["fn_name", "name", "function_name", "function"];

/** The calls of the first reply that made any, under the functions' own names. */
export function nativeCalls(conversation: readonly Message[], tools: Map<string, FunctionDoc>): Dict[] | undefined {
  const calls = conversation.find((message) => message.calls?.length)?.calls;
  return calls?.map(({ name, arguments: text }) => {
    return new Map([[tools.get(name)?.name ?? name, parseJson(text.trim() || "{}") ?? text]]);
  });
}

/** The last fenced list of calls in a reply, or the reply itself if it is nothing but such a list. */
export function writtenCalls(reply: string): Dict[] | undefined {
  for (const text of [reply, ...fencedBlocks(reply).map((block) => block.body)].reverse()) {
    const list = parseJson(text);
    if (Array.isArray(list) && list.length && list.every((call) => call instanceof Map)) return list.map(canonical);
  }
  return undefined;
}

/** Models also write a call as `{"name": …, "arguments": …}`. */
function canonical(call: Dict): Dict {
  const name = NAME_KEYS.map((key) => call.get(key)).find((value) => typeof value === "string");
  const given = call.get("arguments") ?? call.get("args");
  if (name === undefined || given === undefined) return call;
  return new Map([[name, typeof given === "string" ? (parseJson(given) ?? given) : given]]);
}

/** The same text for the same calls, in whatever order they and their arguments were written. */
export function voteKey(answer: string): string {
  const sorted = (value: Value): Value => {
    if (!(value instanceof Map)) return Array.isArray(value) ? value.map(sorted) : value;
    return new Map([...value.keys()].sort().map((key) => [key, sorted(value.get(key) ?? null)]));
  };
  const calls = parseJson(answer);
  return Array.isArray(calls) ? String(calls.map((call) => toJson(sorted(call))).sort()) : answer;
}

/** Reads `ground_truth`: a list of `{name: {argument: [allowed values]}}`. Undefined if it has another shape. */
export function parseGold(json: string): GoldCall[] | undefined {
  const list = parseJson(json);
  if (!Array.isArray(list) || !list.length) return undefined;
  const calls = list.flatMap((call) => {
    const [name, allowed] = (call instanceof Map && [...call][0]) || [];
    const shaped = typeof name === "string" && allowed instanceof Map && [...allowed.values()].every(Array.isArray);
    return shaped ? [{ name, allowed: allowed as GoldCall["allowed"] }] : [];
  });
  return calls.length === list.length ? calls : undefined;
}

/** One way to fill a gold call: each argument's first allowed value. Optional ones are left out unless `required`. */
export function firstAllowed(allowed: Map<Value, Value>, required: readonly Value[] = []): Dict {
  const chosen = (value: Value): Value =>
    value instanceof Map ? firstAllowed(value) : Array.isArray(value) ? value.map(chosen) : value;
  const entries = [...allowed].flatMap(([key, options]): [Value, Value][] => {
    if (!Array.isArray(options)) return [[key, options]];
    if (options.includes("") && !required.includes(key)) return [];
    return [[key, chosen(options.find((option) => option !== "") ?? "")]];
  });
  return new Map(entries);
}
