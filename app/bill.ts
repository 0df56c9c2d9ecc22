// The range that a piece of work will cost. docs/concepts/cost.md states the figures that are assumed here.

import { pathOf } from "../core/candidate.js";
import type { Usage } from "../core/chat.js";
import { at, mean, sum } from "../core/lists.js";
import type { Bill, Span } from "../core/plan.js";
import { hasCheckout } from "../core/task.js";
import type { Model } from "../models/client.js";
import { costAt } from "../models/price.js";
import type { Setup } from "../protocol/setup.js";

/** What one rollout or request uses. `cached` is a part of `input`. */
export interface Use {
  input: number;
  cached: number;
  output: number;
  seconds: number;
}
export type Uses = [low: Use, high: Use];

/** So many uses of one model. */
export interface Item {
  model: Model | undefined;
  count: Span;
  each: Uses;
}

const CHARACTERS_FOR_A_TOKEN: Span = [6, 2.5];
/** What a request adds to the time, and the tokens that it writes in a second. */
const [WAIT, SPEED]: [Span, Span] = [
  [0, 3],
  [5000, 15],
];
/** How far a later rollout may be from the mean of earlier ones. A search's texts grow. */
const DRIFT: Span = [0.6, 1.8];
/** The characters that a search may add to the texts. */
const GROWTH = 4000;
const SAMPLED_ROWS = 200;

/** For each kind of agent: its requests in a rollout, and the tokens that it writes and reads anew in each. */
const AGENTS: Record<"plain" | "tools" | "checkout", Record<"requests" | "writes" | "reads", Span>> = {
  plain: { requests: [1, 1], writes: [1, 800], reads: [0, 0] },
  tools: { requests: [1, 8], writes: [5, 400], reads: [0, 600] },
  checkout: { requests: [2, 40], writes: [10, 400], reads: [20, 1000] },
};
/** The tokens of a coding agent's own prompt and tools. */
const PROGRAM: Span = [1000, 25_000];

function both<T>(make: (end: 0 | 1) => T): [T, T] {
  return [make(0), make(1)];
}

/** A request with so many characters of text, and tokens of reply. */
export function requestOf(characters: Span, output: Span): Uses {
  return both((end) => ({
    input: characters[end] / CHARACTERS_FOR_A_TOKEN[end],
    cached: 0,
    output: output[end],
    seconds: WAIT[end] + output[end] / SPEED[end],
  }));
}

/** The mean of `count` earlier uses, give or take. */
export function likeEarlier({ input, cached, output }: Usage, seconds: number, count: number): Uses | undefined {
  if (!count || input === null || output === null) return undefined;
  return both((end) => {
    const factor = DRIFT[end] / count;
    // A server is busier on some days than on others.
    return {
      input: input * factor,
      cached: (cached ?? 0) * factor,
      output: output * factor,
      seconds: seconds * factor * (end ? 2 : 0.3),
    };
  });
}

export function sizesOf({ task, topology }: Setup): { texts: number; row: number } {
  const { components } = topology.seed;
  const shown =
    topology.instructions?.map(({ text, listing, loads }) => (loads === "always" ? text : (listing ?? ""))) ?? [];
  const own = Object.entries(components).flatMap(([name, text]) => (pathOf(name) && topology.instructions ? [] : text));
  const rows = task.rows.filter((_row, index) => index % Math.ceil(task.rows.length / SAMPLED_ROWS) === 0);
  return {
    texts: [...own, ...shown, task.contract].join("").length,
    row: mean(rows.map((row) => task.view(row).length)) || 200,
  };
}

export function rolloutBySize(setup: Setup, isSearch: boolean): Uses {
  const { task, topology, limits } = setup;
  const [{ texts, row }, { size, roles, topology: rule }] = [sizesOf(setup), topology.seed.team];
  const isProgram = topology.apis !== undefined;
  const agent =
    AGENTS[
      hasCheckout(task) ? "checkout" : task.tools.length || task.rowTools || rule === "custom" ? "tools" : "plain"
    ];
  // A team's members speak in several rounds, and read each other.
  const turns: Span = topology.alternatives ? [1, 20] : size > 1 ? [size > roles.length ? size : 2, 3 * size] : [1, 1];
  return both((end) => {
    const requests = Math.min(agent.requests[end], limits.steps);
    const own = end
      ? texts + (isSearch ? GROWTH : 0)
      : texts / (topology.instructions ? Number.POSITIVE_INFINITY : 2 * roles.length);
    const first =
      (own + row) / CHARACTERS_FOR_A_TOKEN[end] +
      (isProgram ? PROGRAM[end] : 0) +
      end * (100 * (1 + task.tools.length) + (turns[1] > 1 ? size * agent.writes[1] : 0));
    const added = agent.writes[end] + agent.reads[end];
    const input = Math.min(limits.tokens, requests * first + (added * requests * (requests - 1)) / 2);
    const output = requests * agent.writes[end];
    const seconds = requests * WAIT[end] + output / SPEED[end] + (task.sandboxed ? end * 60 : 0);
    const cached = Math.max(0, input - first - added * (requests - 1)) * (end ? 0.8 : 1);
    return {
      input: input * turns[end],
      cached: cached * turns[end],
      output: output * turns[end],
      seconds: seconds * turns[end],
    };
  });
}

export function billOf(items: readonly Item[], concurrency: number, basis: Bill["basis"]): Bill {
  const used = items.filter(({ count }) => count[1] > 0);
  const total = (value: (use: Use, item: Item) => number): Span =>
    both((end) => sum(used.map((item) => item.count[end] * value(item.each[end], item))));
  const priceOf = (use: Use, { model }: Item): number =>
    model?.settings.price ? costAt(model.settings.price, use) : Number.NaN;
  const [tokens, cost] = [total(({ input, output }) => input + output), total(priceOf)];
  // Not every slot is busy all the time.
  const seconds = total((use, { count }) => use.seconds / Math.min(concurrency, count[1])).map((time, end) =>
    end && used.length ? 2 * time + 5 : time,
  );
  return {
    tokens: [Math.floor(tokens[0]), Math.ceil(tokens[1])],
    cost: Number.isNaN(cost[1]) ? null : both((end) => Number(cost[end].toPrecision(3))),
    seconds: [Math.floor(at(seconds, 0)), Math.ceil(at(seconds, 1))],
    basis,
  };
}

export function sumOfBills(bills: readonly Bill[]): Bill {
  const total = (spans: Span[]): Span => both((end) => sum(spans.map((span) => span[end])));
  return {
    tokens: total(bills.map(({ tokens }) => tokens)),
    cost: bills.every(({ cost }) => cost) ? total(bills.map(({ cost }) => cost ?? [0, 0])) : null,
    seconds: total(bills.map(({ seconds }) => seconds)),
    basis: bills.some(({ basis, tokens }) => basis === "sizes" && tokens[1]) ? "sizes" : "earlier work",
  };
}

/** For work that may stop at `least`, or go on to `most`. */
export function between(least: Bill, most: Bill): Bill {
  return {
    ...most,
    tokens: [least.tokens[0], most.tokens[1]],
    cost: most.cost && [least.cost?.[0] ?? 0, most.cost[1]],
    seconds: [least.seconds[0], most.seconds[1]],
  };
}
