import type { Usage } from "./chat.js";
import { tokensOf } from "./chat.js";
import { sum } from "./lists.js";

/** Null is unknown, which is never the same as zero. */
export interface Spent {
  tokens: number | null;
  cost: number | null;
}

/** The total of some usages, split into equal shares. */
export function spentOn(usages: readonly (Usage | undefined)[], shares = 1): Spent {
  const tokens = known(usages.map((usage) => usage && tokensOf(usage)));
  const costs = known(usages.map((usage) => usage?.cost));
  return { tokens: tokens && sum(tokens) / shares, cost: costs && sum(costs) / shares };
}

export function addSpent(parts: readonly Spent[]): Spent {
  const [tokens, costs] = [known(parts.map((part) => part.tokens)), known(parts.map((part) => part.cost))];
  return { tokens: tokens && sum(tokens), cost: costs && sum(costs) };
}

export function known(values: readonly (number | null | undefined)[]): number[] | null {
  const numbers = values.filter((value) => typeof value === "number");
  return numbers.length === values.length ? numbers : null;
}
