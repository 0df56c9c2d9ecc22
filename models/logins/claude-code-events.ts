// Claude Code's `stream-json`, as the types of @anthropic-ai/claude-agent-sdk describe it.

import { z } from "zod";
import type { Finish } from "../../core/chat.js";
import { sum } from "../../core/lists.js";
import { CODECS } from "../apis/index.js";
import type { Counts } from "../price.js";
import type { Fault, ProgramEvent, Started, Window } from "./driver.js";

const count = z.number().catch(0);
const Usage = z.object({
  input_tokens: count,
  output_tokens: count,
  cache_read_input_tokens: count,
  cache_creation_input_tokens: count,
});
const Allowance = z.object({ utilization: z.number().optional(), resetsAt: z.number().optional() });
const thread = z.string().nullish();

const Line = z.discriminatedUnion("type", [
  z.object({
    type: z.enum(["assistant", "user"]),
    message: z.object({
      id: z.string().optional(),
      model: z.string().optional(),
      content: z.unknown(),
      usage: Usage.optional(),
    }),
    parent_tool_use_id: thread,
    error: z.string().nullish(),
  }),
  z.object({
    type: z.literal("stream_event"),
    event: z.object({
      type: z.enum(["message_start", "message_delta"]),
      message: z.object({ model: z.string(), usage: Usage }).optional(),
      usage: Usage.optional(),
    }),
    parent_tool_use_id: z.null().optional(),
  }),
  z.object({
    type: z.literal("rate_limit_event"),
    rate_limit_info: Allowance.extend({
      status: z.string(),
      rateLimitType: z.string().default("plan"),
      overageStatus: z.string().optional(),
      isUsingOverage: z.boolean().optional(),
      overageInUse: z.boolean().optional(),
      unifiedWindows: z.record(z.string(), Allowance).catch({}),
    }),
  }),
  z.object({
    type: z.literal("system"),
    subtype: z.literal("api_retry"),
    usage_limit: z.object({ resets_at: z.number().optional() }).nullish(),
  }),
  z.object({
    type: z.literal("result"),
    is_error: z.boolean(),
    result: z.string().optional(),
    errors: z.array(z.string()).catch([]),
    stop_reason: z.string().nullish(),
    terminal_reason: z.string().nullish(),
    total_cost_usd: z.number().optional(),
    modelUsage: z.record(z.string(), z.record(z.string(), z.unknown())).catch({}),
  }),
]);

const LIMIT =
  /^(You've (hit|reached) your|You're out of|Your (org is out|seat type|usage allocation|group's usage)|\S+ \S+ requires usage credits)/;
const FAULTS: Record<string, Fault["kind"]> = {
  ...{ authentication_failed: "login", oauth_org_not_allowed: "login", verification_required: "login" },
  ...{ billing_error: "limit", account_on_hold: "refusal", model_not_found: "refusal", invalid_request: "refusal" },
};
/** Ends that are the model's own doing. */
const FINISHES: Record<string, Finish> = {
  ...{ prompt_too_long: "overflow", blocking_limit: "overflow", rapid_refill_breaker: "overflow" },
  ...{
    max_output_tokens: "length",
    max_tokens: "length",
    refusal: "content_filter",
    malformed_tool_use_exhausted: "stop",
  },
};

export function claudeEvents(): Started["read"] {
  const counted = new Set<string | undefined>();
  let [begun, error] = [undefined as { model: string; usage: z.infer<typeof Usage> } | undefined, ""];
  return (given): ProgramEvent[] => {
    const line = Line.safeParse(given).data;
    switch (line?.type) {
      case "assistant":
      case "user": {
        const { id, model, content, usage } = line.message;
        // The program words a failure as if the model had said it.
        if (line.error || model === "<synthetic>") {
          if (!line.parent_tool_use_id) error = line.error ?? error;
          return [];
        }
        const thread = line.parent_tool_use_id ?? undefined;
        const { messages } = CODECS.messages.receive({ messages: [{ role: line.type, content }] }, true);
        const said = messages.map((message): ProgramEvent => ({ type: "message", message, thread, id }));
        // A sub-agent's replies are not streamed, so only their input is known before the end.
        const isNew = thread && usage && counted.size < counted.add(id).size;
        return isNew ? [...said, { type: "request", counts: countsOf(usage), thread }] : said;
      }
      case "stream_event": {
        const { message, usage } = line.event;
        begun = message ?? begun;
        if (!usage || !begun) return [];
        const known = Object.entries(usage).filter(([, tokens]) => tokens);
        return [
          { type: "request", counts: countsOf({ ...begun.usage, ...Object.fromEntries(known) }), model: begun.model },
        ];
      }
      case "rate_limit_event": {
        const { status, rateLimitType, overageStatus, unifiedWindows, ...info } = line.rate_limit_info;
        const isBilling = info.isUsingOverage || info.overageInUse;
        const named = { ...unifiedWindows[rateLimitType], ...info, ...(status === "rejected" && { utilization: 1 }) };
        const windows = Object.entries({ ...unifiedWindows, [rateLimitType]: named }).flatMap(
          ([name, { utilization: used, resetsAt }]): Window[] =>
            used === undefined
              ? []
              : [{ name: name.replaceAll("_", "-"), used, resetsAt: resetsAt && resetsAt * 1000 }],
        );
        return [{ type: "plan", windows, canBill: overageStatus !== "rejected", isBilling }];
      }
      case "system": {
        // Left alone, it would wait for hours.
        const { resets_at: at } = line.usage_limit ?? {};
        const fault: Fault = { kind: "limit", words: "Its usage limit is reached.", resetsAt: at && at * 1000 };
        return [line.usage_limit ? { type: "fault", fault } : { type: "retry" }];
      }
      case "result": {
        const all = (field: string): number =>
          sum(Object.values(line.modelUsage).map((one) => Number(one[field]) || 0));
        const [cached, written] = [all("cacheReadInputTokens"), all("cacheCreationInputTokens")];
        const total = { input: all("inputTokens") + cached + written, output: all("outputTokens"), cached, written };
        const reasons = [line.terminal_reason, line.stop_reason, line.is_error && error];
        const finish = reasons.map((reason) => FINISHES[reason || ""]).find(Boolean);
        const end: ProgramEvent = {
          type: "end",
          finish: finish ?? "stop",
          total: { ...total, cost: line.total_cost_usd },
        };
        if (!line.is_error || finish) return [end];
        const words = line.result ?? line.errors.join(" ");
        return [
          end,
          { type: "fault", fault: { kind: LIMIT.test(words) ? "limit" : (FAULTS[error] ?? "outage"), words } },
        ];
      }
      default:
        return [];
    }
  };
}

function countsOf(usage: z.infer<typeof Usage>): Counts {
  const { cache_read_input_tokens: cached, cache_creation_input_tokens: written } = usage;
  return { input: usage.input_tokens + cached + written, output: usage.output_tokens, cached, written };
}
