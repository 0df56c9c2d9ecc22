// The server's side of each API, for the simulated model and for the gateway of outside agents.

import { z } from "zod";
import type { ChatReply } from "../chat.js";
import { isRecord } from "../json.js";

export type ServerEvent = { type?: string } & Record<string, unknown>;

export type Fields = Record<string, unknown>;

export interface ServedApi {
  /** A request, rewritten as the Chat Completions request that means the same. */
  asChat(body: unknown): unknown;
  /** The request, less what only its own API can say. That is enough for a transcript. */
  plain(body: Fields): Fields;
  whole(reply: ChatReply, model: string): unknown;
  events(reply: ChatReply, model: string): (ServerEvent | "[DONE]")[];
}

/** Text, given whole or in parts. */
export const PartedText = z
  .union([z.string(), z.array(z.object({ text: z.string().optional() }))])
  .nullish()
  .transform((value) => (Array.isArray(value) ? value.map((part) => part.text).join("") : (value ?? "")));

export function recordsIn(list: unknown): Fields[] {
  return Array.isArray(list) ? list.filter(isRecord) : [];
}

export function piecesOf(text: string): string[] {
  return text.match(/.{1,200}/gsu) ?? [];
}

export function chatCall(id: string, name: string, input: string): object {
  return { id, type: "function", function: { name, arguments: input } };
}
