// The range that a piece of work will cost. The manual's page on cost states the figures that are assumed here.

import { pathOf } from "../core/candidate.js";
import type { Usage } from "../core/chat.js";
import { mean, sum } from "../core/lists.js";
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
type End = keyof Span;
export type Uses = Record<End, Use>;

/** So many uses of one model. */
export interface Item {
  model: Model | undefined;
  count: Span;
  each: Uses;
}

export function span(low: number, typical: number, high = typical): Span {
  return { low, typical, high };
}

const CHARACTERS_FOR_A_TOKEN = span(6, 4, 2.5);
/** The seconds that a request waits, and the tokens that it writes in each second. */
const [WAIT, SPEED] = [span(0, 1, 3), span(50_000, 60, 15)];
/** How far a later rollout may be from the mean of earlier ones, in tokens and in time. */
const [DRIFT, LOAD] = [span(0.6, 1, 1.8), span(0.2, 1, 3)];
/** The characters that a search adds to the texts. */
export const GROWTH = span(0, 500, 3000);
/** The tokens of a coding agent's own prompt and tools. */
const PROGRAM = span(1000, 12_000, 25_000);
const SAMPLED_ROWS = 200;

/** For each kind of work: its requests in a rollout, and the tokens that are written and read anew in each. */
const WORK: Record<"plain" | "tools" | "case" | "issue", Record<"requests" | "writes" | "reads", Span>> = {
  plain: { requests: span(1, 1), writes: span(1, 100, 600), reads: span(0, 0) },
  tools: { requests: span(1, 3, 8), writes: span(5, 100, 300), reads: span(0, 200, 600) },
  case: { requests: span(1, 10, 25), writes: span(5, 150, 300), reads: span(10, 500, 900) },
  issue: { requests: span(2, 35, 75), writes: span(10, 150, 300), reads: span(20, 500, 900) },
};

function atEach<T>(make: (end: End) => T): Record<End, T> {
  return { low: make("low"), typical: make("typical"), high: make("high") };
}

/** A request with so many characters of text, and tokens of reply. */
export function requestOf(characters: Span, output: Span): Uses {
  return atEach((end) => ({
    input: characters[end] / CHARACTERS_FOR_A_TOKEN[end],
    cached: 0,
    output: output[end],
    seconds: output[end] && WAIT[end] + output[end] / SPEED[end],
  }));
}

/** The mean of `count` earlier uses, give or take. */
export function likeEarlier({ input, cached, output }: Usage, seconds: number, count: number): Uses | undefined {
  if (!count || input === null || output === null) return undefined;
  return atEach((end) => {
    const factor = DRIFT[end] / count;
    return {
      input: input * factor,
      cached: (cached ?? 0) * factor,
      output: output * factor,
      seconds: (seconds * LOAD[end]) / count,
    };
  });
}

/** In characters. `files` are the project's instructions, which one side of a comparison may lack. */
export function sizesOf({ task, topology }: Setup): { texts: number; files: number; row: number } {
  const shown =
    topology.instructions?.map(({ text, listing, loads }) => (loads === "always" ? text : (listing ?? ""))) ?? [];
  const own = Object.entries(topology.seed.components).flatMap(([name, text]) =>
    pathOf(name) && topology.instructions ? [] : text,
  );
  const rows = task.rows.filter((_row, index) => index % Math.ceil(task.rows.length / SAMPLED_ROWS) === 0);
  return {
    texts: [...own, task.contract].join("").length,
    files: shown.join("").length,
    row: mean(rows.map((row) => task.view(row).length)) || 200,
  };
}

export function rolloutBySize(setup: Setup, isSearch: boolean): Uses {
  const { task, topology, limits } = setup;
  const [{ texts, files, row }, { size, roles, topology: rule }] = [sizesOf(setup), topology.seed.team];
  const work =
    WORK[
      task.instructions
        ? "case"
        : hasCheckout(task)
          ? "issue"
          : task.tools.length || task.rowTools || rule === "custom"
            ? "tools"
            : "plain"
    ];
  // A team's members speak in several rounds, and read each other.
  const turns = topology.alternatives
    ? span(1, 4, 20)
    : size > 1
      ? span(size > roles.length ? size : 2, 1.5 * size, 3 * size)
      : span(1, 1);
  const shown = span(texts / roles.length, texts / roles.length + files, texts + files);
  return atEach((end) => {
    const requests = Math.min(work.requests[end], limits.steps);
    const framing =
      span(0, 50, 100)[end] * (1 + task.tools.length) +
      (turns.high > 1 ? span(0, 0.5, 1)[end] * size * work.writes[end] : 0);
    const first =
      (shown[end] + row + Number(isSearch) * GROWTH[end]) / CHARACTERS_FOR_A_TOKEN[end] +
      framing +
      (topology.apis ? PROGRAM[end] : 0);
    const added = work.writes[end] + work.reads[end];
    const input = Math.min(limits.tokens, requests * first + (added * requests * (requests - 1)) / 2);
    const output = requests * work.writes[end];
    const seconds = requests * WAIT[end] + output / SPEED[end] + (task.sandboxed ? span(0, 10, 60)[end] : 0);
    const cached = Math.max(0, input - first - added * (requests - 1)) * span(1, 0.95, 0.8)[end];
    return {
      input: input * turns[end],
      cached: cached * turns[end],
      output: output * turns[end],
      seconds: seconds * turns[end],
    };
  });
}

export function billOf(items: readonly Item[], concurrency: number, basis: Bill["basis"]): Bill {
  const used = items.filter(({ count }) => count.high > 0);
  const total = (value: (use: Use, item: Item) => number): Span =>
    atEach((end) => sum(used.map((item) => item.count[end] * value(item.each[end], item))));
  const tokens = total(({ input, output }) => input + output);
  const cost = total((use, { model }) => (model?.settings.price ? costAt(model.settings.price, use) : Number.NaN));
  const seconds = total((use, { count }) => use.seconds / Math.min(concurrency, count.high));
  return {
    tokens: atEach((end) => Math.round(tokens[end])),
    cost: Number.isNaN(cost.high) ? null : atEach((end) => Number(cost[end].toPrecision(3))),
    // Not every slot is busy all the time.
    seconds: span(
      Math.floor(seconds.low),
      Math.ceil(seconds.typical),
      used.length && Math.ceil(1.5 * seconds.high + 5),
    ),
    basis,
  };
}

export function sumOfBills(bills: readonly Bill[]): Bill {
  const total = (spans: Span[]): Span => atEach((end) => sum(spans.map((one) => one[end])));
  return {
    tokens: total(bills.map(({ tokens }) => tokens)),
    cost: bills.every(({ cost }) => cost) ? total(bills.flatMap(({ cost }) => cost ?? [])) : null,
    seconds: total(bills.map(({ seconds }) => seconds)),
    basis: bills.some(({ basis, tokens }) => basis === "sizes" && tokens.high) ? "sizes" : "earlier work",
  };
}

/** For work that may stop at one of three points. */
export function between(bills: Record<End, Bill>): Bill {
  return {
    tokens: atEach((end) => bills[end].tokens[end]),
    cost: bills.high.cost && atEach((end) => bills[end].cost?.[end] ?? 0),
    seconds: atEach((end) => bills[end].seconds[end]),
    basis: bills.high.basis,
  };
}
