import { join } from "node:path";
import type { ChatRequest, Conditions, Usage } from "../core/chat.js";
import { tokensOf, totalUsage } from "../core/chat.js";
import type { Reply } from "../core/lab.js";
import { settleAll } from "../core/lists.js";
import type { Notice, OnProgress } from "../core/progress.js";
import { noticesTo } from "../core/progress.js";
import type { Phase } from "../core/rollout.js";
import type { WorkFile } from "../core/work.js";
import type { Model } from "../models/client.js";
import { WorkFolder } from "../system/work-folder.js";
import { askFitted, despiteFilters } from "./ask.js";
import type { EvaluationCache } from "./evaluation-cache.js";
import { withFolderLock } from "./folder-lock.js";
import { Ledger } from "./ledger.js";
import { paidChat } from "./paid-requests.js";
import type { Executor } from "./rollout.js";
import { Scheduler } from "./scheduler.js";
import type { Setup } from "./setup.js";
import type { Slots } from "./slots.js";
import type { SpendingCaps } from "./spending-caps.js";
import { SpendTotals } from "./spending-caps.js";
import { withState } from "./state.js";
import type { WorkSpec } from "./work-kinds.js";
import { claimFolder, inspectFolder, journalsIn } from "./work-kinds.js";

/** How work is carried out. None of it can change a result, except that `exclude` leaves rows out. */
export interface Execution {
  /** The works of one command share its limits and caps. */
  slots: Slots;
  sandboxes?: Slots;
  caps: SpendingCaps;
  evaluationCache?: EvaluationCache;
  exclude?: readonly string[];
  /** Skips the check that a scorer which looks the same still gives its stored scores. */
  trustScores?: boolean;
  executorFor?(setup: Setup): Executor;
  signal?: AbortSignal;
  onProgress?: OnProgress;
}

/** Paid work in a folder: a job, a run, a comparison, an ablation, or the drafts of `mine`. */
export class Work {
  readonly folder: WorkFolder;
  readonly scheduler: Scheduler;
  readonly notice: Notice;
  /** False once the command has done all that it was asked, with phases still to come. */
  isFinished = true;
  /** What belongs beside every verdict of this work. */
  cautions: string[] | undefined;
  readonly #ledgers = new Map<string, Ledger>();
  readonly #conditions: Conditions = {};
  #progress = { phase: "optimize" as Phase, done: 0, total: 0, replayed: 0, best: null as number | null };

  private constructor(
    readonly spec: WorkSpec,
    readonly file: WorkFile,
    readonly execution: Execution,
  ) {
    this.folder = new WorkFolder(spec.dir);
    this.scheduler = new Scheduler(execution);
    this.notice = noticesTo(execution.onProgress);
  }

  /** Locks the folder, refuses it if it holds other work, and runs `body`. Whatever that paid for is kept. */
  static async open<T>(spec: WorkSpec, execution: Execution, body: (work: Work) => Promise<T>): Promise<T> {
    // Even a lock would touch a folder that is to be refused.
    inspectFolder(spec);
    return withFolderLock(spec.dir, async () => {
      const work = new Work(spec, claimFolder(spec), execution);
      try {
        return await withState(work, () => body(work));
      } finally {
        await work.scheduler.close();
        await settleAll([...work.#ledgers.values()].map(({ journal }) => journal.close()));
      }
    });
  }

  /** The journal in the folder itself, or in a part of it. */
  ledger(part = "."): Ledger {
    const ledger =
      this.#ledgers.get(part) ??
      new Ledger(new WorkFolder(join(this.folder.dir, part)), {
        lockedDir: this.folder.dir,
        caps: this.execution.caps,
        conditions: this.#conditions,
        notice: this.notice,
        onSpend: () => this.#report(),
      });
    this.#ledgers.set(part, ledger);
    return ledger;
  }

  /** All that it has paid, in earlier commands too. */
  get paid(): Usage {
    return totalUsage([...this.#ledgers.values()].map(({ journal }) => journal.usage.total));
  }

  /** Puts every entry on the disk itself. A file that sums entries up is written after this. */
  async flush(): Promise<void> {
    await settleAll([...this.#ledgers.values()].map(({ journal }) => journal.flush()));
  }

  /** Runs `buy`, which journals an entry under `key`, when a slot is free, unless that entry is there or on its way. */
  async pay(key: string, buy: () => Promise<unknown>): Promise<void> {
    const { scheduler } = this;
    if (!this.ledger().journal.has(key)) await scheduler.once(key, () => scheduler.dispatch(buy, { urgent: true }));
  }

  /** Asks a model, unless the journal has its reply under `key`. */
  async ask(key: string, model: Model, request: ChatRequest, purpose: "reflection" | "probe"): Promise<Reply> {
    const ledger = this.ledger();
    const chat = despiteFilters(
      (fitted) => paidChat(model, fitted, ledger, { call: key, phase: "optimize", purpose }),
      ({ failure }) =>
        ledger.note(
          `${model.settings.id} refuses some requests (HTTP ${failure.status}), and takes others. Each counts as a reply that its filter stopped.`,
        ),
    );
    await this.pay(key, async () => {
      ledger.journal.append({ type: "reply", key, ...(await askFitted(chat, request, model.settings.context_window)) });
    });
    const { text, finish } = ledger.journal.require("reply", key);
    return { text, finish };
  }

  beginPhase(phase: Phase, total: number): void {
    this.#progress = { ...this.#progress, phase, total, done: 0, replayed: 0 };
    this.#report();
  }

  reportRollout(wasStored: boolean): void {
    this.#progress.done++;
    if (wasStored) this.#progress.replayed++;
    this.#report();
  }

  reportScore(score: number): void {
    this.#progress.best = Math.max(score, this.#progress.best ?? 0);
    this.#report();
  }

  #report(): void {
    const { paid } = this;
    this.execution.onProgress?.({ type: "progress", ...this.#progress, tokens: tokensOf(paid), cost: paid.cost });
  }
}

/** Tells the caps what the work in `dir` has spent, without opening it. */
export function countSpending(caps: SpendingCaps, dir: string): void {
  for (const folder of journalsIn(dir)) caps.count(folder.dir, SpendTotals.of(folder));
}
