import { setTimeout as sleep } from "node:timers/promises";
import { NO_USAGE } from "../core/chat.js";
import { hash } from "../core/hash.js";
import { settleAll } from "../core/lists.js";
import type { Rollout } from "../core/rollout.js";
import { loginCautions } from "../models/logins/names.js";
import { keepPictures } from "../system/pictures.js";
import type { WorkFolder } from "../system/work-folder.js";
import { judgeAgreement } from "./agreement.js";
import { updateBasis } from "./basis.js";
import type { Evaluation, EvaluationCache } from "./evaluation-cache.js";
import type { Inheritance } from "./inheritance.js";
import type { Journal } from "./journal.js";
import type { Ledger } from "./ledger.js";
import { requireBound } from "./paid-requests.js";
import { FolderRecorder } from "./recorder.js";
import type { Executor, RolloutRequest } from "./rollout.js";
import { performRollout, usageAtPrice } from "./rollout.js";
import { replicasOf } from "./rollout-chat.js";
import type { Setup } from "./setup.js";
import { requireRows, rowOf } from "./setup.js";
import type { Work } from "./work.js";

const CLAIM_POLL_MS = 200;

interface Place {
  /** The folder of its journal, within the work's. */
  part?: string;
  inherited?: Inheritance;
}

/** One setup's rollouts within a work. Each is paid for once: what the journal holds comes back from it. */
export class Runner {
  readonly ledger: Ledger;
  readonly journal: Journal;
  readonly folder: WorkFolder;
  readonly excluded: Set<string>;
  readonly inherited: Inheritance | undefined;
  readonly executor: Executor | undefined;
  readonly #cache: EvaluationCache | undefined;

  private constructor(
    readonly work: Work,
    readonly setup: Setup,
    { part, inherited }: Place,
  ) {
    const { exclude = [], evaluationCache, executorFor } = work.execution;
    this.ledger = work.ledger(part);
    this.journal = this.ledger.journal;
    this.folder = this.ledger.folder;
    this.inherited = inherited;
    this.executor = executorFor?.(setup);
    this.#cache = setup.unversioned ? undefined : evaluationCache;
    if (evaluationCache && setup.unversioned)
      work.notice(
        `${setup.unversioned} has no version to tell it from other code with the same text, so it shares no evaluations.`,
      );
    this.excluded = new Set(this.journal.all("exclusion").map((entry) => entry.row));
    for (const row of exclude) this.exclude(row);
  }

  static async open(work: Work, setup: Setup, place: Place = {}): Promise<Runner> {
    requireRows(setup, work.execution.exclude ?? []);
    requireBound(work.execution.caps, setup.models.task, "evaluation");
    await updateBasis(work, setup, place.part);
    const runner = new Runner(work, setup, place);
    const { task, reflection } = setup.models;
    work.cautions ??= [
      ...loginCautions([task, ...(setup.task.judged ? [reflection] : [])].map(({ settings }) => settings.id)),
      ...(await judgeAgreement(setup, work, runner.ledger)),
    ];
    return runner;
  }

  exclude(row: string): void {
    this.journal.append({ type: "exclusion", key: hash("exclusion", row), row });
    this.excluded.add(row);
  }

  /** Runs rollouts concurrently, and returns them in the order asked. */
  rollouts(requests: readonly RolloutRequest[]): Promise<Rollout[]> {
    this.expect(requests);
    return settleAll(requests.map((request) => this.rollout(request)));
  }

  /** Stores the candidates of rollouts that are about to run, and lets the task get their rows ready. */
  expect(requests: readonly RolloutRequest[]): void {
    const due = requests.filter(
      ({ key, row }) => !this.journal.has(key) && !this.excluded.has(row) && !this.#cache?.has(key),
    );
    for (const candidate of new Set(requests.map((request) => request.candidate)))
      this.folder.writeCandidate(candidate);
    if (due.length && !this.executor)
      this.setup.task.preparation?.expect?.(due.map(({ row }) => rowOf(this.setup, row)));
  }

  async rollout(request: RolloutRequest): Promise<Rollout> {
    const { key, row } = request;
    const isStored = this.journal.has(key);
    if (!isStored && this.excluded.has(row)) return notRun(request);
    if (!isStored) await this.work.scheduler.once(`${this.folder.dir} ${key}`, () => this.#obtain(request));
    this.work.reportRollout(isStored);
    const { type: _type, ...rollout } = this.journal.require("rollout", key);
    return rollout;
  }

  /** Takes a rollout from the cache, or runs it. Of works that race, one pays, and the rest wait outside the slots. */
  async #obtain(request: RolloutRequest): Promise<void> {
    const { key, phase, candidate } = request;
    const { scheduler } = this.work;
    const cache = phase === "optimize" ? undefined : this.#cache;
    const needs = {
      urgent: phase === "optimize",
      sandboxes: this.setup.task.sandboxed ? replicasOf(candidate.team) : 0,
    };
    const perform = (): Promise<void> => this.#perform(request, cache);
    if (!cache) return scheduler.dispatch(perform, needs);
    for (;;) {
      if (this.#sharedIn(cache, key)) return scheduler.dispatch(perform);
      if (await scheduler.dispatch(() => cache.ifUnclaimed(key, perform), needs)) return;
      await sleep(CLAIM_POLL_MS * (0.5 + Math.random()));
    }
  }

  async #perform(request: RolloutRequest, cache?: EvaluationCache): Promise<void> {
    const { setup, ledger } = this;
    const recorder = new FolderRecorder(ledger, request.key);
    try {
      // An answer that is here already was paid for, or has been counted.
      const shared = recorder.saved.attempt
        ? undefined
        : (this.#sharedIn(this.inherited, request.key) ?? this.#sharedIn(cache, request.key));
      if (shared) await recorder.save(shared.attempt);
      else await cache?.takeOver(request.key, this.folder, (earlier) => recorder.adopt(earlier));
      const rollout =
        shared && !setup.task.ownScorer
          ? { ...shared.rollout, usage: usageAtPrice(setup, shared.attempt) }
          : await (this.executor?.(request, recorder, this.work.scheduler.halted) ??
              performRollout(setup, request, recorder));
      const { attempt } = recorder.saved;
      keepPictures(setup.task.view(rowOf(setup, request.row)), this.folder.picturesDir);
      if (attempt && !shared) await cache?.put({ rollout, attempt });
      this.journal.append({ type: "rollout", ...rollout, ...(request.repeat && { repeat: request.repeat }) });
    } finally {
      recorder.close();
    }
  }

  /** Another work's rollout serves only if it ran under this one's conditions. */
  #sharedIn(source: Inheritance | EvaluationCache | undefined, key: string): Evaluation | undefined {
    const shared = source?.get(key);
    return shared && !this.ledger.conflictWith(shared.attempt.conditions) ? shared : undefined;
  }
}

/** An excluded row keeps its place in every list, and is the same for every candidate. */
function notRun({ key, phase, candidate, row }: RolloutRequest): Rollout {
  return {
    key,
    phase,
    candidate: candidate.id,
    row,
    score: 0,
    feedback: "This row is excluded.",
    answer: "",
    outcome: "excluded",
    speakers: [],
    details: {},
    usage: NO_USAGE,
    seconds: 0,
  };
}
