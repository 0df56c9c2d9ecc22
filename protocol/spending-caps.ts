import { resolve } from "node:path";
import { tokensOf } from "../core/chat.js";
import { InputError, Paused } from "../core/errors.js";
import type { JournalEntry } from "../core/journal.js";
import { sum } from "../core/lists.js";
import type { WorkFolder } from "../system/work-folder.js";
import type { Bound } from "./paid-requests.js";

interface Amount {
  tokens: number;
  cost: number | null;
}

/** What caps count in one journal: known usage, and the most that any other request can have used. */
export class SpendTotals {
  tokens = 0;
  cost = 0;
  /** Tokens that were used while their model had no price. */
  unpriced = 0;
  readonly #holds = new Map<string, Amount>();

  static of(folder: WorkFolder): SpendTotals {
    const totals = new SpendTotals();
    for (const entry of folder.entries()) totals.add(entry);
    return totals;
  }

  /** The requests that count at their worst case, since their use was never reported. */
  get unsettled(): { count: number; cost: number } {
    return { count: this.#holds.size, cost: sum([...this.#holds.values()].map(({ cost }) => cost ?? 0)) };
  }

  add(entry: JournalEntry): void {
    if (entry.type === "hold") {
      this.#holds.set(entry.id, entry);
      this.#count(entry, 1);
    } else if (entry.type === "spend") {
      const held = this.#holds.get(entry.hold ?? "");
      const tokens = tokensOf(entry.usage);
      if (tokens === null) return;
      this.#holds.delete(entry.hold ?? "");
      if (held) this.#count(held, -1);
      this.#count({ tokens, cost: entry.usage.cost }, 1);
    }
  }

  #count({ tokens, cost }: Amount, sign: 1 | -1): void {
    this.tokens += sign * tokens;
    if (cost === null) this.unpriced += sign * tokens;
    else this.cost += sign * cost;
  }
}

type Totals = Pick<SpendTotals, "tokens" | "cost" | "unpriced">;

export interface CapLimits {
  maxCost?: number;
  maxTokens?: number;
}

export class CapReached extends Paused {}

/** Spending caps over one job or many. A request is sent only when its worst case fits, so no cap is ever passed. */
export class SpendingCaps {
  /** Why nothing more is sent, such as a cap that was reached. */
  closed: unknown;
  readonly #byJob = new Map<string, Totals>();
  readonly #total: Totals = { tokens: 0, cost: 0, unpriced: 0 };
  readonly #waiting: (() => boolean)[] = [];
  #inFlight = 0;
  #dearestToken = 0;

  constructor(readonly limits: CapLimits = {}) {}

  get capped(): boolean {
    return this.limits.maxCost !== undefined || this.limits.maxTokens !== undefined;
  }

  /** Brings the total up to date with the journal in `dir`. */
  count(dir: string, { tokens, cost, unpriced }: Totals): void {
    const [before, after] = [this.#byJob.get(resolve(dir)), { tokens, cost, unpriced }];
    for (const part of ["tokens", "cost", "unpriced"] as const)
      this.#total[part] += after[part] - (before?.[part] ?? 0);
    this.#byJob.set(resolve(dir), after);
  }

  /** Refuses a request whose worst case cannot be known. */
  check({ model, cost, limited, dearestToken }: Bound): void {
    this.#dearestToken = Math.max(this.#dearestToken, dearestToken);
    if (this.limits.maxCost !== undefined && cost === null) {
      throw new InputError(
        `--max-cost needs the price of ${model}. Pass --price IN,OUT, or give its entry in grid.yaml ` +
          "`price: { input: …, output: … }` in dollars per million tokens, or use --max-tokens.",
      );
    }
    if (this.capped && !limited) {
      throw new InputError(`A cap needs a bound on ${model}'s replies. Give it max_tokens or a context_window.`);
    }
  }

  /** Waits until `bound` fits, and calls `record` in the same step, which must `count` it. `release` must follow. */
  reserve<T>(bound: Bound, record: () => T): Promise<T> {
    return new Promise((grant, refuse) => {
      this.check(bound);
      this.#waiting.push(() => {
        const obstacle = this.closed ? undefined : this.#obstacle(bound);
        // Requests in flight mostly use far less than was held for them.
        if (obstacle && this.#inFlight) return false;
        try {
          if (obstacle) this.closed = new CapReached(obstacle);
          if (this.closed) throw this.closed;
          grant(record());
          this.#inFlight++;
        } catch (error) {
          refuse(error);
        }
        return true;
      });
      this.#serve();
    });
  }

  close(reason: unknown): void {
    this.closed ??= reason;
    this.#serve();
  }

  release(): void {
    this.#inFlight--;
    this.#serve();
  }

  #serve(): void {
    while (this.#waiting[0]?.()) this.#waiting.shift();
  }

  #obstacle(next: Bound): string | undefined {
    const { maxCost = Number.POSITIVE_INFINITY, maxTokens = Number.POSITIVE_INFINITY } = this.limits;
    const { tokens, unpriced } = this.#total;
    const cost = this.#total.cost + unpriced * this.#dearestToken;
    const explain = (flag: string, cap: number, used: string, most: string): string =>
      `${flag} ${cap} is reached: ${used} counted so far, and the next request to ${next.model} could take ${most}. ` +
      `Raise ${flag} to continue. A lower sampling.*.max_tokens in the model's entry needs less room, and is another job.`;
    if (tokens + next.tokens > maxTokens) {
      return explain("--max-tokens", maxTokens, `${tokens} tokens`, `${next.tokens} at its output limit`);
    }
    if (cost + (next.cost ?? 0) > maxCost) {
      return explain("--max-cost", maxCost, dollars(cost), `${dollars(next.cost ?? 0)} at its output limit`);
    }
    return undefined;
  }
}

function dollars(amount: number): string {
  return `$${Math.abs(amount).toFixed(amount < 1 ? 4 : 2)}`;
}
