import { z } from "zod";
import { type ChatReply, type FunctionSchema, Message, type Sampling, type ToolCall } from "../../core/chat.js";
import type { Picture } from "../../system/pictures.js";
import type { Counts } from "../price.js";
import type { ProviderName } from "../providers.js";

export type Body = Record<string, unknown>;

/** A message as it is to be sent: with the server's IDs, valid calls, and `items` where its own form applies. With pictures, it has `pieces`. */
export type Turn = Omit<Message, "native"> & { items?: Body[]; pieces?: (string | Picture)[] };

export interface Outgoing {
  model: string;
  provider: ProviderName | undefined;
  turns: Turn[];
  tools: FunctionSchema[];
  sampling: Sampling;
  seed: number;
  stream: boolean;
  marksCache: boolean;
  /** Further fields, from the agent and then the model's entry. Null removes a field. */
  extra: Body;
}

/** What a reply holds, in any API. */
export interface Said {
  content: string;
  reasoning: string;
  /** With the server's IDs. */
  calls: ToolCall[];
  /** Missing when the server does not say why the reply ended. */
  finish: "stop" | "length" | "content_filter" | undefined;
  items: Body[];
  counts: Counts | undefined;
  /** The service tier that answered. */
  tier?: string | null;
}

/** Folds a stream's events into the body that the server would have sent whole. */
export interface Assembler {
  add(data: string, name: string | undefined): void;
  /** Nothing, if the stream ended before the reply did. */
  whole(): unknown;
}

/** A program's request, in any API. */
export interface Received {
  messages: Message[];
  tools: FunctionSchema[];
  stop?: string[];
  /** `tool_choice` and `response_format`, as Chat Completions has them. */
  extra: Body;
  stream: boolean;
  seed: number;
}

/** What all three APIs' requests share. Their lists are read item by item. */
export const CommonRequest = z.object({
  tools: z.array(z.looseObject({})).nullish(),
  stream: z.boolean().nullish().transform(Boolean),
  seed: z.number().catch(0),
});

export const Offered = z.object({
  name: z.string(),
  description: z
    .string()
    .nullish()
    .transform((text) => text ?? ""),
  parameters: z
    .record(z.string(), z.unknown())
    .nullish()
    .transform((schema) => schema ?? { type: "object", properties: {} }),
});

export function itemsIn<T>(list: readonly unknown[] | null | undefined, schema: z.ZodType<T>, loosely = false): T[] {
  return (list ?? []).flatMap((item) => (loosely ? (schema.safeParse(item).data ?? []) : schema.parse(item)));
}

/** One API, from both ends: as a client of a model, and as the server of the simulated model and of outside agents. */
export interface Codec {
  route: string;
  /** The names that the output limit may have in a body. */
  limitFields: string[];
  /** A null value in the body leaves its field out. */
  write(outgoing: Outgoing): Body;
  read(json: unknown): Said | undefined;
  assemble(): Assembler;

  /** With `loosely`, what only this API can say is passed over. The rest is enough for a transcript. */
  receive(body: unknown, loosely?: boolean): Received;
  whole(reply: ChatReply, model: string): unknown;
  events(reply: ChatReply, model: string): (ServerEvent | "[DONE]")[];
}

/** The fields of a type of the provider's own SDK. Other servers take other values in them. */
export type FieldsOf<T> = { [Field in keyof T]?: unknown };

export const CACHE_MARK = { cache_control: { type: "ephemeral" } };

export const optionalCount = z
  .number()
  .min(0)
  .nullish()
  .transform((count) => count ?? undefined);
export const optionalText = z.string().nullish().catch(undefined);

/** `tool_choice` and `response_format` as Chat Completions has them, which is how agents and users give them. */
export const ChatChoice = z.object({ function: z.object({ name: z.string() }) });
export const ChatFormat = z.object({ type: z.string(), json_schema: z.record(z.string(), z.unknown()).optional() });

export function argumentsText(input: unknown): string {
  return typeof input === "string" ? input : JSON.stringify(input ?? {});
}

/** The system messages that open a conversation, and the rest. */
export function splitSystem(turns: Turn[]): [Turn[], Turn[]] {
  const first = Math.max(
    0,
    turns.findIndex(({ role }) => role !== "system"),
  );
  return [turns.slice(0, first), turns.slice(first)];
}

interface ItemForms {
  textOf(item: Body): string | undefined;
  isCall(item: Body): boolean;
  text(content: string): Body;
  call(call: ToolCall, own: Body | undefined): Body;
}

/** An assistant's turn as a list of items. The server's own go back as they came, unless the agent changed them. */
export function itemsOf({ content, calls = [], items = [] }: Turn, forms: ItemForms): Body[] {
  const said = items.map((item) => forms.textOf(item) ?? "").join("");
  const own = items.filter(forms.isCall);
  const written = calls.map((call, index) => forms.call(call, own[index]));
  if (items.length && said.trim() === content.trim()) return items.map((item) => written[own.indexOf(item)] ?? item);
  const thinking = items.filter((item) => !forms.isCall(item) && forms.textOf(item) === undefined);
  return [...thinking, ...(content.trim() ? [forms.text(content)] : []), ...written];
}

export type ServerEvent = { type?: string } & Record<string, unknown>;

/** Text, given whole or in parts. */
export const PartedText = z
  .union([z.string(), z.array(z.object({ text: z.string().optional() }))])
  .nullish()
  .transform((value) => (Array.isArray(value) ? value.map((part) => part.text).join("") : (value ?? "")));

export function piecesOf(text: string): string[] {
  return text.match(/.{1,200}/gsu) ?? [];
}

/** Any other role, such as `developer`, gives instructions. */
export function roleFrom(role: string): Message["role"] {
  return Message.shape.role.safeParse(role).data ?? "system";
}
