import { randomUUID } from "node:crypto";
import type { Conditions } from "../core/chat.js";
import { addUsage, NO_USAGE } from "../core/chat.js";
import { hash } from "../core/hash.js";
import type { Spend, SpendPurpose } from "../core/journal.js";
import type { Notice } from "../core/progress.js";
import type { WorkFolder } from "../system/work-folder.js";
import { Journal } from "./journal.js";
import type { Bound, Spending } from "./paid-requests.js";
import { CHANGED } from "./rollout-chat.js";
import type { SpendingCaps } from "./spending-caps.js";

interface Keeper {
  lockedDir: string;
  caps: SpendingCaps;
  /** Those of all the work's journals. */
  conditions: Conditions;
  notice: Notice;
  onSpend(): void;
}

/** One journal, with its spending counted against caps that other work may share. */
export class Ledger implements Spending {
  readonly journal: Journal;
  /** What this command has paid. */
  paidNow = NO_USAGE;
  readonly #inFlight = new Set<string>();

  constructor(
    readonly folder: WorkFolder,
    private readonly keeper: Keeper,
  ) {
    this.journal = new Journal(folder, keeper.lockedDir, keeper.notice);
    for (const { name, value } of this.journal.all("condition")) keeper.conditions[name] = value;
    this.#count();
  }

  /** The hold is journaled before the request is sent, so that it still counts if the process is killed. */
  hold(bound: Bound, purpose: SpendPurpose): Promise<string> {
    return this.keeper.caps.reserve(bound, () => {
      const [id, { tokens, cost, input }] = [randomUUID().slice(0, 13), bound];
      this.journal.append({ type: "hold", id, tokens, cost, input, purpose });
      this.#count();
      this.#inFlight.add(id);
      return id;
    });
  }

  spend(spend: Spend, adjustments: readonly string[]): void {
    try {
      this.journal.append({ type: "spend", ...spend });
      this.paidNow = addUsage(this.paidNow, spend.usage);
      this.#count();
    } finally {
      this.abandon(spend.hold ?? "");
    }
    for (const text of adjustments) this.note(text, "adjustment");
    this.keeper.onSpend();
  }

  abandon(hold: string): void {
    if (this.#inFlight.delete(hold)) this.keeper.caps.release();
  }

  /** Tells the user something once, and keeps it. */
  note(text: string, type: "note" | "adjustment" = "note"): void {
    if (this.journal.append({ type, key: hash(type, text), text })) this.keeper.notice(text);
  }

  /** How a rollout under these conditions would differ from the work's others, if it would. */
  conflictWith(conditions: Conditions): string | undefined {
    for (const [name, value] of Object.entries(conditions)) {
      const known = this.keeper.conditions[name] ?? value;
      if (value === CHANGED) return `${name} changed within a rollout`;
      if (value !== known) return `${name} was ${known}, and is now ${value}`;
    }
    return undefined;
  }

  /** From now on every rollout of the work must agree with these. */
  holdTo(conditions: Conditions): void {
    for (const [name, value] of Object.entries(conditions)) {
      if (name in this.keeper.conditions) continue;
      this.journal.append({ type: "condition", key: hash("condition", name), name, value });
      this.keeper.conditions[name] = value;
    }
  }

  #count(): void {
    this.keeper.caps.count(this.folder.dir, this.journal.totals);
  }
}
