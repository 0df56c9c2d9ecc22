import { z } from "zod";
import type { Metered } from "../core/chat.js";

const dollarsPerMillion = z.number().min(0);

const Rates = z.strictObject({
  input: dollarsPerMillion,
  cached: dollarsPerMillion.optional(),
  cache_write: dollarsPerMillion.optional(),
  output: dollarsPerMillion,
});
type Rates = z.infer<typeof Rates>;

export const Price = Rates.extend({
  tiers: z
    .array(Rates.extend({ above: z.int().positive() }))
    .optional()
    .describe("The prices of a whole request that has more than `above` input tokens."),
});
export type Price = z.infer<typeof Price>;

/** What OpenAI and Anthropic charge for a cache write, as a multiple of the input price. */
export const WRITE_FACTOR = 1.25;
const HOUR_WRITE_FACTOR = 2;

/** What a server reports of one request. `input` includes the tokens read from its cache and written to it. */
export interface Counts {
  input: number | undefined;
  output: number | undefined;
  cached?: number;
  written?: number;
  /** The part of `written` that is kept for an hour. */
  writtenForHour?: number;
  /** The server's own figure, in dollars. */
  cost?: number;
}

export function isFree(price: Price | undefined): boolean {
  return price !== undefined && !price.input && !price.output && !price.cached && !price.cache_write && !price.tiers;
}

/** What a server does not report is unknown, never zero. No request has no input, so that zero is no report either. */
export function usageOf(price: Price | undefined, counts: Counts = { input: undefined, output: undefined }): Metered {
  const { input, output, cached = 0, written, writtenForHour, cost } = counts;
  const isCounted = input && output !== undefined;
  const usage: Metered = {
    requests: 1,
    input: input || null,
    cached: isCounted ? Math.min(input, cached) : null,
    output: isCounted ? output : null,
    cost: null,
    ...(written && { written }),
    ...(writtenForHour && { written_for_hour: writtenForHour }),
  };
  return cost || (isCounted && cost === 0) ? { ...usage, cost, billed: true } : pricedAt(price, usage);
}

/** One request's usage with its cost at this price. The server's own figure stands, and so does the last known one. */
export function pricedAt(price: Price | undefined, usage: Metered): Metered {
  const { input, cached, output, written, written_for_hour: writtenForHour } = usage;
  if (!price || usage.billed || !usage.requests) return usage;
  if (input === null || output === null) return { ...usage, cost: isFree(price) ? 0 : null };
  return {
    ...usage,
    cost: costAt(ratesAt(price, input), { input, cached: cached ?? 0, output, written, writtenForHour }),
  };
}

export function costAt(rates: Rates, counts: Counts & Record<"input" | "output", number>): number {
  const { input, output, cached = 0, writtenForHour = 0 } = counts;
  const written = Math.min(input - cached, counts.written ?? 0);
  const parts = [
    (input - cached - written) * rates.input,
    cached * (rates.cached ?? rates.input),
    (written - writtenForHour) * writeRate(rates),
    writtenForHour * rates.input * HOUR_WRITE_FACTOR,
    output * rates.output,
  ];
  return parts.reduce((sum, part) => sum + part) / 1e6;
}

/** The highest prices that a request of up to `input` tokens can meet. */
export function dearestRates(price: Price, input: number): Record<"input" | "output", number> {
  const reachable = [price, ...(price.tiers ?? []).filter(({ above }) => input > above)];
  return {
    input: Math.max(...reachable.flatMap((rates) => [rates.input, rates.cached ?? 0, writeRate(rates)])),
    output: Math.max(...reachable.map((rates) => rates.output)),
  };
}

export function dearestCost(price: Price, input: number, output: number): number {
  const rates = dearestRates(price, input);
  return (input * rates.input + output * rates.output) / 1e6;
}

export function withLongWrites(price: Price): Price {
  const long = <R extends Rates>(rates: R): R => ({ ...rates, cache_write: rates.input * HOUR_WRITE_FACTOR });
  return { ...long(price), tiers: price.tiers?.map(long) };
}

function ratesAt(price: Price, input: number): Rates {
  return price.tiers?.toSorted((a, b) => b.above - a.above).find(({ above }) => input > above) ?? price;
}

function writeRate({ input, cache_write }: Rates): number {
  return cache_write ?? input * WRITE_FACTOR;
}
