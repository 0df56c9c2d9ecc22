import { z } from "zod";
import { maxBy, range, unique } from "../core/lists.js";
import { assetPath } from "../system/assets.js";
import { readYaml } from "../system/input.js";
import { Price } from "./price.js";

type Rate = number | { base: number; tiers: { start: number; price: number }[] } | undefined;
const FIELDS = {
  input: "input_mtok",
  cached: "cache_read_mtok",
  cache_write: "cache_write_mtok",
  output: "output_mtok",
};
const HOUR_MS = 3_600_000;

/** A model's price in Pydantic's `genai-prices`, and the entry that it is from. Of prices by the hour, the highest. */
export async function listedPrice(provider: string, id: string): Promise<{ price: Price; entry: string } | undefined> {
  const recent =
    readYaml(assetPath("models/recent-prices.yaml"), z.record(z.string(), z.record(z.string(), Price)))[provider] ?? {};
  const name = id.replace(/-\d{4}-?\d\d-?\d\d$/, "");
  if (Object.hasOwn(recent, name) && recent[name])
    return { price: recent[name], entry: `${name} in promptgrid's own list` };
  const { calcPrice } = await import("@pydantic/genai-prices");
  const today = range(24).flatMap((hour) => {
    const timestamp = new Date(Date.now() + hour * HOUR_MS);
    return calcPrice({ input_tokens: 1000 }, id, { providerId: provider, timestamp }) ?? [];
  });
  if (!today.length) return undefined;
  const { model, model_price } = maxBy(today, ({ total_price }) => total_price);
  const rates = Object.entries(FIELDS).map(([ours, theirs]) => [ours, model_price[theirs] as Rate] as const);
  if (model_price.input_mtok === undefined) return undefined;

  const above = (start: number): Price => ({
    input: 0,
    output: 0,
    ...Object.fromEntries(
      rates.flatMap(([name, rate]) => (rate === undefined ? [] : [[name, rateAbove(rate, start)]])),
    ),
  });
  const starts = unique(
    rates.flatMap(([, rate]) => (typeof rate === "object" ? rate.tiers.map((tier) => tier.start) : [])),
  );
  const tiers = starts.map((start) => ({ ...above(start), above: start }));
  return { price: { ...above(0), ...(tiers.length > 0 && { tiers }) }, entry: `${model.id} in genai-prices` };
}

function rateAbove(rate: NonNullable<Rate>, start: number): number {
  return typeof rate === "number" ? rate : (rate.tiers.findLast((tier) => tier.start <= start)?.price ?? rate.base);
}
