// A program's own requests, which are passed on as they are.

import type { IncomingMessage } from "node:http";
import type { Api, ChatRequest, Verbatim } from "../../core/chat.js";
import { dearerTierIn } from "../../core/chat.js";
import { hash } from "../../core/hash.js";
import { recordsIn } from "../../core/json.js";
import type { Body } from "../../models/apis/codec.js";

/** These belong to one connection, or carry the gateway's token. */
const OWN_HEADERS =
  /^(host|connection|keep-alive|te|upgrade|expect|cookie|authorization|(x-)?api-key|accept-encoding|(content|transfer|proxy)-.*)$/;
/** Tools that the provider runs, and bills apart. */
const SERVER_TOOL = /^(web_(search|fetch)|file_search|code_(interpreter|execution)|image_generation|mcp|advisor)/;

/** What differs between two runs of a program that does the same: dates, times, durations and random names. */
const VOLATILE = new RegExp(
  [
    String.raw`\d{4}-\d\d-\d\d([T ]\d\d:\d\d[\d:.]*)?`,
    String.raw`\b(Mon|Tue|Wed|Thu|Fri|Sat|Sun) (?=[A-Z][a-z]{2} +\d)`,
    String.raw`\b[A-Z][a-z]{2} +\d\d? +(\d\d:\d\d(:\d\d)?|\d{4})\b`,
    String.raw`\b\d+(\.\d+)? ?(ms|s|seconds)\b`,
    String.raw`\b[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}\b`,
    String.raw`\b0x[0-9a-f]{8,}\b`,
    String.raw`"(chunk_id|wall_time_seconds)\\?": ?\\?"?[\w.+-]+`,
    String.raw`(Chunk ID: |cc_version=|cch=)[\w.]+`,
  ].join("|"),
  "g",
);

export function nameOf({ messages, tools = [] }: Pick<ChatRequest, "messages" | "tools">): string {
  const steady = (text: string): string => text.replace(VOLATILE, "");
  // Codex merges a command's two output streams in the order that it happens to read them. Its code mode quotes them.
  const lines = (text: string): string[] =>
    steady(text)
      .split(/\n|\\n/)
      .sort();
  return hash(
    messages.map(({ role, content, calls }) => [role, role === "tool" ? lines(content) : steady(content), calls ?? []]),
    tools.map(({ name, description }) => [name, steady(description)]),
  );
}

export function passedOn({ url = "", headers }: IncomingMessage): Pick<Verbatim, "query" | "headers"> {
  const kept = Object.entries(headers).filter(([name]) => !OWN_HEADERS.test(name));
  return {
    query: url.split("?")[1] ?? "",
    headers: Object.fromEntries(kept.map(([name, value]) => [name, `${value}`])),
  };
}

/** The part of a request whose cost its size does not bound, if it has one. No cap could hold with it. */
export function unboundedIn(body: Body): string | undefined {
  const field = ["background", "previous_response_id", "conversation", "web_search_options", "mcp_servers"].find(
    (name) => body[name],
  );
  const tool = [body, ...recordsIn(body.input)]
    .flatMap(({ tools }) => recordsIn(tools))
    .find(({ type }) => SERVER_TOOL.test(String(type)));
  const compacts = JSON.stringify(body.context_management ?? null).includes('"type":"compact');
  return (
    field ??
    (tool
      ? `the server's tool ${tool.type}`
      : dearerTierIn(body)
        ? "a faster service at another price"
        : compacts
          ? "compaction by the server"
          : undefined)
  );
}

export function limitIn(body: Body): number | undefined {
  return Number(body.max_output_tokens ?? body.max_completion_tokens ?? body.max_tokens) || undefined;
}

/** A request with a text after its system prompt. */
export function withInstruction(api: Api, body: Body, text: string): Body {
  const longer = (content: unknown): unknown =>
    Array.isArray(content) ? [...content, { type: "text", text }] : `${content ?? ""}\n\n${text}`.trimStart();
  if (api === "responses") return { ...body, instructions: longer(body.instructions) };
  if (api === "messages") return { ...body, system: longer(body.system) };
  const [first, ...rest] = recordsIn(body.messages);
  return { ...body, messages: [{ ...first, content: longer(first?.content) }, ...rest] };
}
