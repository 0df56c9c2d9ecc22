import { z } from "zod";
import { type ChatReply, type ChatRequest, NO_USAGE, type Usage } from "../core/chat.js";
import type { Spend, SpendPurpose } from "../core/journal.js";
import type { Model } from "../models/client.js";
import { RequestFailed } from "../models/failures.js";
import { dearestCost, dearestRates, withLongWrites } from "../models/price.js";
import type { ModelSettings, Purpose } from "../models/settings.js";
import { samplingFor } from "../models/settings.js";
import { picturesIn } from "../system/pictures.js";
import { withoutSecrets } from "../system/secrets.js";
import type { SpendingCaps } from "./spending-caps.js";

/** Room for what a chat template adds, such as its instructions on calling tools. */
const TEMPLATE_TOKENS = 1024;
/** gpt-4o-mini counts a large picture as about this many. Other models count far fewer. */
const PICTURE_TOKENS = 50_000;
/** Stands in the journal for a reply that nothing limits. Under a cap, such a request is refused. */
const UNLIMITED_REPLY = 2 ** 17;

/** The most that one request can use. */
export const Bound = z.object({
  model: z.string(),
  tokens: z.number(),
  /** The part of `tokens` that is sent. */
  input: z.number(),
  cost: z.number().nullable(),
  limited: z.boolean(),
  /** The model's highest price, in dollars per token. */
  dearestToken: z.number(),
});
export type Bound = z.infer<typeof Bound>;

/** Where requests are paid for. Each hold ends in a spend, or is abandoned and goes on counting in full. */
export interface Spending {
  hold(bound: Bound, purpose: SpendPurpose): Promise<string>;
  /** `adjustments` are the request fields that the server has refused. */
  spend(spend: Spend, adjustments: readonly string[]): Promise<void> | void;
  abandon(hold: string): Promise<void> | void;
}

export type Label = Pick<Spend, "call" | "phase" | "purpose">;

export function chatBound(
  model: ModelSettings,
  { messages, tools, sampling, extra, verbatim, showsPictures, witnessed }: ChatRequest,
): Bound {
  const body: Record<string, unknown> = { max_tokens: sampling?.max_tokens, ...extra, ...model.extra_body };
  const limit = Math.max(
    ...[body.max_tokens, body.max_completion_tokens, body.max_output_tokens].map((one) => Number(one) || 0),
  );
  const output = limit || model.context_window;
  return boundOf(
    model,
    [witnessed ? null : (verbatim?.body ?? messages), verbatim ? null : tools, body],
    output && output * (Number(body.n ?? verbatim?.body.n) || 1),
    (witnessed?.input ?? 0) +
      (showsPictures ? messages.flatMap(({ content }) => picturesIn(content)).length * PICTURE_TOKENS : 0),
  );
}

/** Refuses a cap that cannot be kept for this model, before time is spent on anything else. */
export function requireBound(caps: SpendingCaps, { settings }: Model, purpose: Purpose): void {
  caps.check(chatBound(settings, { messages: [], seed: 0, sampling: samplingFor(settings, purpose) }));
}

export async function paidChat(model: Model, asked: ChatRequest, spending: Spending, label: Label): Promise<ChatReply> {
  const { messages, verbatim } = asked;
  const request = {
    ...asked,
    messages: withoutSecrets(messages),
    verbatim: verbatim && { ...verbatim, body: withoutSecrets(verbatim.body) },
  };
  const reply = await pay(model, chatBound(model.settings, request), spending, label, (onLost) =>
    model.chat(request, onLost),
  );
  if (reply.fault) throw new RequestFailed(reply.fault);
  return reply;
}

export async function paidEmbed(
  model: Model,
  texts: readonly string[],
  spending: Spending,
  label: Label,
): Promise<number[][]> {
  const bound = boundOf(model.settings, texts, 0);
  return (await pay(model, bound, spending, label, (onLost) => model.embed(texts, onLost))).vectors;
}

/** No token is shorter than a byte. */
function boundOf({ id, price: usual }: ModelSettings, sent: unknown, limit: number | undefined, unseen = 0): Bound {
  const text = JSON.stringify(sent);
  const input = Buffer.byteLength(text) + TEMPLATE_TOKENS + unseen;
  // A write that is kept for long costs more.
  const price = usual && /"ttl":"\d+h"/.test(text) ? withLongWrites(usual) : usual;
  const output = limit ?? UNLIMITED_REPLY;
  const rates = price && dearestRates(price, input);
  return {
    model: id,
    tokens: input + output,
    input,
    cost: price ? dearestCost(price, input, output) : null,
    limited: limit !== undefined,
    dearestToken: Math.max(rates?.input ?? 0, rates?.output ?? 0) / 1e6,
  };
}

async function pay<T extends { usage: Usage }>(
  model: Model,
  bound: Bound,
  spending: Spending,
  label: Label,
  send: (onLost: () => Promise<void>) => Promise<T>,
): Promise<T> {
  let hold: string | undefined = await spending.hold(bound, label.purpose);
  let usage = NO_USAGE;
  try {
    // A try that got no usable reply may still have been billed.
    const reply = await send(async () => {
      const lost = hold;
      hold = undefined;
      if (lost) await spending.abandon(lost);
      hold = await spending.hold(bound, label.purpose);
    });
    usage = reply.usage;
    return reply;
  } finally {
    if (hold) await spending.spend({ ...label, usage, hold }, [...model.adjustments]);
  }
}
