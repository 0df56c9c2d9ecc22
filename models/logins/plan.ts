// A subscription's allowance, as its program reports it. Reaching it is a pause, and never a score.

import pLimit from "p-limit";
import { z } from "zod";
import { Paused } from "../../core/errors.js";
import { hash } from "../../core/hash.js";
import { validate } from "../../core/validate.js";
import { cachePath } from "../../system/cache.js";
import { withLock } from "../../system/lock.js";
import type { ProgramEvent, Window } from "./driver.js";

export const SHARE_VARIABLE = "PROMPTGRID_PLAN_SHARE";
const Share = z.coerce.number().min(1).max(100).default(80);
/** Where money would be charged past the allowance, even running work stops here. */
const BRINK = 0.98;

const plans = new Map<string, Plan>();
let lastReset: number | undefined;

/** When the limit that last paused work ends, if that is known. It is told once. */
export function takeReset(): number | undefined {
  const reset = lastReset;
  lastReset = undefined;
  return reset;
}

export class Plan {
  readonly #windows = new Map<string, Window>();
  readonly #slots = pLimit(1);
  #canBill = true;

  private constructor(
    private readonly title: string,
    private readonly name: string,
  ) {}

  /** All the models that draw on one login share its plan. */
  static of(title: string, loginFile: string): Plan {
    const plan = plans.get(loginFile) ?? new Plan(title, hash(loginFile));
    plans.set(loginFile, plan);
    return plan;
  }

  /**
   * Runs `work` once there is room. Until `work` calls `widen` one runs alone, since it may refresh the login, and
   * learns how much of the allowance is left.
   */
  inTurn<T>(atOnce: number, work: (widen: () => void) => Promise<T>): Promise<T> {
    const checked = async (): Promise<T> => {
      const share =
        validate(Share, process.env[SHARE_VARIABLE] || undefined, `--plan-share or ${SHARE_VARIABLE}`) / 100;
      const spent = this.#past(this.#canBill ? Math.min(share, BRINK) : share);
      if (spent) throw this.#pause(spent, share);
      return work(() => {
        this.#slots.concurrency = atOnce;
      });
    };
    if (!this.#slots.activeCount) this.#slots.concurrency = 1;
    return this.#slots(atOnce > 1 ? checked : () => withLock(cachePath("logins", this.name), checked));
  }

  /** Gives the reason to stop running work too, if there is one. */
  note({ windows, canBill, isBilling }: Extract<ProgramEvent, { type: "plan" }>): (() => Paused) | undefined {
    for (const window of windows) this.#windows.set(window.name, window);
    this.#canBill = canBill;
    if (isBilling && !this.#past(BRINK))
      this.#windows.set("included", { name: "included", used: 1, resetsAt: windows[0]?.resetsAt });
    const spent = (canBill || isBilling) && this.#past(BRINK);
    return spent ? () => this.#pause(spent, 1) : undefined;
  }

  /** For a limit that the program has met. */
  refused(words: string, resetsAt = this.#past(BRINK)?.resetsAt): Paused {
    return this.#until(`${this.title} has reached a limit of your plan: ${words}`, resetsAt);
  }

  /** The window that is used up to this share, and resets last. One with no known reset counts only while work runs. */
  #past(share: number): Window | undefined {
    const due = [...this.#windows.values()].filter(
      ({ used, resetsAt = Number.POSITIVE_INFINITY }) => used >= share && resetsAt > Date.now(),
    );
    return due.sort((a, b) => (b.resetsAt ?? 0) - (a.resetsAt ?? 0))[0];
  }

  #pause({ name, used, resetsAt }: Window, share: number): Paused {
    if (!resetsAt) this.#windows.delete(name);
    const why =
      share < BRINK && used < BRINK
        ? `promptgrid starts nothing past ${Math.round(share * 100)}%, so that you keep the rest. --plan-share changes that.`
        : this.#canBill
          ? "More could be charged as extra usage."
          : "";
    return this.#until(
      `${this.title} has used ${Math.round(used * 100)}% of your plan's ${name} allowance. ${why}`,
      resetsAt,
    );
  }

  #until(words: string, resetsAt: number | undefined): Paused {
    lastReset = resetsAt;
    const time = resetsAt && new Date(resetsAt).toLocaleString("en", { dateStyle: "medium", timeStyle: "long" });
    return new Paused(
      `${words.trim()}\n${time ? `It resets on ${time}. --wait continues then.` : "It does not say when that ends."}`,
    );
  }
}
