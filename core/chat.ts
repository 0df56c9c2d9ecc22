import { z } from "zod";

export const ToolCall = z.object({
  id: z.string(),
  name: z.string(),
  /** JSON text as the model wrote it, which may be invalid. */
  arguments: z.string(),
});
export type ToolCall = z.infer<typeof ToolCall>;

export const Api = z.enum(["chat", "responses", "messages"]);
export type Api = z.infer<typeof Api>;

/** A reply in its server's own form, with the signatures and sealed reasoning that must go back untouched. */
export const Native = z.object({
  api: Api,
  items: z.array(z.record(z.string(), z.unknown())),
  /** The server's ID of each tool call. */
  ids: z.array(z.string()),
});
export type Native = z.infer<typeof Native>;

export const Message = z.object({
  role: z.enum(["system", "user", "assistant", "tool"]),
  content: z.string(),
  /** Thinking, kept apart from the reply. */
  reasoning: z.string().optional(),
  calls: z.array(ToolCall).optional(),
  /** On a tool message, the call that it answers. */
  call_id: z.string().optional(),
  /** Asks servers that need telling to cache the request up to here. */
  cache: z.boolean().optional(),
  /** It differs from try to try, so teams and transcripts never see it. */
  native: Native.optional(),
});
export type Message = z.infer<typeof Message>;

/** Tokens and dollars. Null means unknown, which is never the same as zero. `input` includes `cached`. */
export const Usage = z.object({
  requests: z.number(),
  input: z.number().nullable(),
  cached: z.number().nullable(),
  output: z.number().nullable(),
  cost: z.number().nullable(),
});
export type Usage = z.infer<typeof Usage>;

/** One request's usage, with all that is needed to work out its cost again at another price. */
export const Metered = Usage.extend({
  /** The part of `input` that was written to the server's cache, and the part of that which is kept for an hour. */
  written: z.number().optional(),
  written_for_hour: z.number().optional(),
  /** True where `cost` is the server's own figure. */
  billed: z.boolean().optional(),
});
export type Metered = z.infer<typeof Metered>;

/** What is found out only as work runs, and can change a score. All the rollouts of one work must agree on each. */
export const Conditions = z.record(z.string(), z.string());
export type Conditions = z.infer<typeof Conditions>;

export const NO_USAGE: Usage = { requests: 0, input: 0, cached: 0, output: 0, cost: 0 };

export function addUsage(a: Usage, b: Usage): Usage {
  const add = (x: number | null, y: number | null): number | null => (x === null || y === null ? null : x + y);
  return {
    requests: a.requests + b.requests,
    input: add(a.input, b.input),
    cached: add(a.cached, b.cached),
    output: add(a.output, b.output),
    cost: add(a.cost, b.cost),
  };
}

/** Sums of dollars depend on their order in the last digits, so the total is rounded. */
export function totalUsage(usages: readonly Usage[]): Usage {
  const total = usages.reduce(addUsage, NO_USAGE);
  return { ...total, cost: total.cost && Number(total.cost.toFixed(12)) };
}

export function tokensOf(usage: Usage): number | null {
  return usage.input === null || usage.output === null ? null : usage.input + usage.output;
}

/** A null value leaves the field out of the request. */
export const Sampling = z.strictObject({
  temperature: z.number().min(0).nullable().optional(),
  top_p: z.number().gt(0).max(1).nullable().optional(),
  max_tokens: z.int().positive().nullable().optional(),
  thinking: z.boolean().nullable().optional(),
  stop: z.array(z.string()).nullable().optional(),
});
export type Sampling = z.infer<typeof Sampling>;

/** A tool as the model sees it. `parameters` is a JSON Schema. */
export interface FunctionSchema {
  name: string;
  description: string;
  parameters: Record<string, unknown>;
}

/** A server's response as it came. */
export const RawReply = z.object({ status: z.int(), headers: z.record(z.string(), z.string()), body: z.string() });
export type RawReply = z.infer<typeof RawReply>;

/** A program's own request, in the model's API. It is sent with every field that the job does not set. */
export interface Verbatim {
  /** A hash of what stays the same when the program is run again. */
  name: string;
  body: Record<string, unknown>;
  query: string;
  headers: Record<string, string>;
  /** Called as each try's response begins. Gives what takes its bytes. */
  tap?(head: Omit<RawReply, "body">): (bytes: Uint8Array) => void;
}

export interface ChatRequest {
  messages: Message[];
  tools?: FunctionSchema[];
  seed: number;
  /** Who asks. Replicas run at once, so each has its own share of a rollout's dollar limit. */
  speaker?: string;
  sampling?: Sampling;
  /** Further body fields, for agents that bring their own. */
  extra?: Record<string, unknown>;
  /** Whether the marks of pictures in its user messages are sent as those pictures. */
  showsPictures?: boolean;
  /** What is sent in place of `messages` and `tools`, which then only describe it. */
  verbatim?: Verbatim;
  /** Stands for the next request that a program on its own login sends by itself, of up to `input` tokens. */
  witnessed?: {
    input: number;
    /** True when the program has been stopped, and only its account is left to settle. */
    isOver?: boolean;
    next(): Promise<{ usage: Metered; model?: string }>;
  };
}

/**
 * `overflow`: the request did not fit the window. `refused_tools`: the server refused a tool's description.
 * `cost_limit`: the rollout had reached its dollar limit, so nothing was sent.
 */
export const Finish = z.enum(["stop", "length", "content_filter", "overflow", "refused_tools", "cost_limit"]);
export type Finish = z.infer<typeof Finish>;

export interface ChatReply {
  message: Message;
  finish: Finish;
  usage: Metered;
  /** Why it must not be used, although it has been paid for. */
  fault?: string;
  /** For each sampling setting of the request, whether the server took it. */
  conditions?: Conditions;
  /** For a verbatim request. With a status of 400 or more it is no reply, but a refusal that the program may repair. */
  raw?: RawReply;
}

/** A reply that has been paid for. `request` names the request that it answered. */
export const KeptReply = z.object({
  request: z.string(),
  reply: z.object({
    message: Message,
    finish: Finish,
    usage: Metered,
    conditions: Conditions.optional(),
    raw: RawReply.optional(),
  }),
});
export type KeptReply = z.infer<typeof KeptReply>;

/** One model request. Whatever the model did is a reply; a fault of the endpoint is thrown as `Paused`. */
export type Chat = (request: ChatRequest) => Promise<ChatReply>;

/** A rough token count for when the server gives none. */
export function estimateTokens(value: unknown): number {
  return Math.ceil(JSON.stringify(value).length / 4);
}

export function withoutNative({ native: _native, ...message }: Message): Message {
  return message;
}

/** The most that each service tier costs, as a multiple of the usual price. */
export const DEARER_TIERS: Record<string, number> = { priority: 2.5, fast: 6, ultrafast: 6 };

/** The service that a request asks for, if that may cost more than the listed price. */
export function dearerTierIn({ service_tier: tier, speed }: Record<string, unknown>): unknown {
  return [tier, speed].find((one) => one && !/^(auto|default|flex|standard(_only)?)$/.test(String(one)));
}
