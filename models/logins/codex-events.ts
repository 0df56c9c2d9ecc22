// What Codex prints says how it ended. Its session files have the rest as it happens: the model's own tool calls,
// sub-agents, each request's tokens and the plan's allowance.

import { closeSync, existsSync, fstatSync, openSync, readdirSync, readSync } from "node:fs";
import { join } from "node:path";
import { z } from "zod";
import { parseOrNothing } from "../../core/json.js";
import { CODECS } from "../apis/index.js";
import type { Fault, ProgramEvent, Started, Window } from "./driver.js";

const count = z.number().catch(0);
const Allowance = z
  .object({ used_percent: z.number(), window_minutes: count, resets_at: z.number().nullish() })
  .nullish();
const Printed = z.object({ type: z.string(), error: z.object({ message: z.string() }).optional() });

const Recorded = z.discriminatedUnion("type", [
  z.object({ type: z.literal("session_meta"), payload: z.object({ id: z.string(), source: z.unknown() }) }),
  z.object({
    type: z.literal("response_item"),
    payload: z.looseObject({ type: z.string(), id: z.string().optional() }),
  }),
  z.object({
    type: z.literal("token_usage_record"),
    payload: z.object({
      model: z.string().optional(),
      usage: z.object({
        input_tokens: count,
        cached_input_tokens: count,
        cache_write_input_tokens: count,
        output_tokens: count,
      }),
    }),
  }),
  z.object({
    type: z.literal("event_msg"),
    payload: z.object({
      rate_limits: z.object({
        primary: Allowance,
        secondary: Allowance,
        credits: z.object({ has_credits: z.boolean() }).nullish(),
      }),
    }),
  }),
]);

const FAULTS: [RegExp, Fault["kind"]][] = [
  [/usage limit|out of credits|spend cap|quota exceeded/i, "limit"],
  [/\b401\b|sign in again|log out|not logged in/i, "login"],
  [/\b40[034]\b|not supported|invalid_request/i, "refusal"],
];

export function codexEvents(sessions: string): Pick<Started, "read" | "poll"> {
  const files = new Map<string, { offset: number; thread?: string; isKnown?: boolean }>();
  // A sub-agent's file may begin with its parent's conversation.
  const seen = new Set<string>();

  const eventsIn = (text: string, file: { thread?: string; isKnown?: boolean }): ProgramEvent[] => {
    const line = Recorded.safeParse(parseOrNothing(text)).data;
    const { thread } = file;
    switch (line?.type) {
      case "session_meta":
        if (!file.isKnown && line.payload.source !== "exec") file.thread = line.payload.id;
        file.isKnown = true;
        return [];
      case "response_item": {
        const name = JSON.stringify([line.payload.id, line.payload.call_id, line.payload.content, line.payload.output]);
        if (seen.size === seen.add(name).size && thread) return [];
        const { messages } = CODECS.responses.receive({ input: [line.payload] }, true);
        return messages.map((message) => ({ type: "message", message, thread }));
      }
      case "token_usage_record": {
        const { model, usage } = line.payload;
        const { input_tokens: input, output_tokens: output, cached_input_tokens: cached } = usage;
        return [
          {
            type: "request",
            counts: { input, output, cached, written: usage.cache_write_input_tokens },
            model,
            thread,
          },
        ];
      }
      case "event_msg": {
        const { primary, secondary, credits } = line.payload.rate_limits;
        const windows = [primary, secondary].flatMap((one): Window[] => {
          if (!one) return [];
          const hours = Math.round(one.window_minutes / 60);
          const name = hours < 48 ? `${hours}-hour` : `${Math.round(hours / 24)}-day`;
          return [{ name, used: one.used_percent / 100, resetsAt: one.resets_at ? one.resets_at * 1000 : undefined }];
        });
        return [{ type: "plan", windows, canBill: credits?.has_credits ?? true }];
      }
      default:
        return [];
    }
  };

  return {
    poll() {
      const names = existsSync(sessions) ? readdirSync(sessions, { recursive: true, encoding: "utf8" }) : [];
      const lines = names
        .filter((name) => name.endsWith(".jsonl"))
        .sort()
        .flatMap((name) => {
          const file = files.get(name) ?? { offset: 0 };
          const added = linesFrom(join(sessions, name), file.offset);
          files.set(name, Object.assign(file, { offset: file.offset + added.length }));
          return added
            .toString()
            .split("\n")
            .filter(Boolean)
            .map((text) => ({ text, file, time: /"timestamp":"([^"]*)/.exec(text)?.[1] ?? "" }));
        });
      return lines.sort((a, b) => a.time.localeCompare(b.time)).flatMap(({ text, file }) => eventsIn(text, file));
    },
    read(given) {
      const { type, error } = Printed.safeParse(given).data ?? {};
      if (type === "error") return [{ type: "retry" }];
      if (type === "turn.completed") return [{ type: "end", finish: "stop" }];
      if (type !== "turn.failed") return [];
      const words = error?.message ?? "";
      if (/context window/i.test(words)) return [{ type: "end", finish: "overflow" }];
      if (/reason: max_output_tokens/.test(words)) return [{ type: "end", finish: "length" }];
      if (/content_filter|was flagged/.test(words)) return [{ type: "end", finish: "content_filter" }];
      const kind = FAULTS.find(([pattern]) => pattern.test(words))?.[1] ?? "outage";
      return [{ type: "fault", fault: { kind, words, resetsAt: resetIn(words) } }];
    },
  };
}

/** It names the minute in local time, and the date too on another day. */
export function resetIn(words: string, now = new Date()): number | undefined {
  const [, day = now.toDateString(), time] =
    /try again at (?:(\w+ \d+\w*, \d{4}),? )?(\d+:\d\d [AP]M)/i.exec(words) ?? [];
  return Date.parse(`${day.replace(/(?<=\d)(st|nd|rd|th)/, "")} ${time}`) + 60_000 || undefined;
}

/** The whole lines after `offset`. */
function linesFrom(path: string, offset: number): Buffer {
  const file = openSync(path, "r");
  const bytes = Buffer.alloc(Math.max(0, fstatSync(file).size - offset));
  readSync(file, bytes, 0, bytes.length, offset);
  closeSync(file);
  return bytes.subarray(0, bytes.lastIndexOf("\n") + 1);
}
