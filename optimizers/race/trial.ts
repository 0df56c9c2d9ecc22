import type { Candidate } from "../../core/candidate.js";
import type { Lab } from "../../core/lab.js";
import { at, maxBy, mean, settleAll, sum } from "../../core/lists.js";
import { type Rollout, scoresOf } from "../../core/rollout.js";
import type { Edit } from "../shared/edits.js";
import { applyEdits, editsOf } from "../shared/edits.js";
import { ran } from "../shared/evidence.js";
import type { Ledger, SpendTotals, Standing } from "./ledger.js";
import { partsOf } from "./parts.js";

/** A real fix lifts this share of a child's target rows, each by this many standard deviations of the noise. */
const FIX = { share: 0.35, lift: 1.3 };
/** Bounds on the log of the odds that a child is a real fix, and the most heats spent between them. */
const EVIDENCE = { enough: 0.8, hopeless: -0.5, heats: 4 };
/** The drop that the guard looks for, in standard deviations, and the log odds at which it has found one. */
const HARM = { drop: 0.4, found: -1.2 };
/** One wild score counts for no more standard deviations than this. */
const OUTLIER = 3;

/**
 * One child's sequential tests against its parent. It spends at most `allowance` rollouts and only reads the ledger,
 * so trials that run at the same time cannot affect each other.
 */
export class Trial {
  /** Rollouts of the child, and fresh ones of the parent. */
  readonly rollouts: Rollout[] = [];
  readonly controls: Rollout[] = [];
  /** Longer and shorter forms of the child that were set aside. */
  readonly discarded: Candidate[] = [];
  /** Why the child lost. */
  loss: string | undefined;

  constructor(
    private readonly lab: Lab,
    private readonly ledger: Ledger,
    private readonly parent: Candidate,
    public child: Candidate,
    readonly targets: readonly Standing[],
    private allowance: number,
  ) {}

  /** The target rows that look fixed. */
  get fixed(): Standing[] {
    return this.targets.filter((target) => this.#evidenceOn(target) > 0);
  }

  /** The log of the odds that the results come from a real fix, and not from chance. */
  get evidence(): number {
    return sum(this.targets.map((target) => Math.log(1 - FIX.share + FIX.share * Math.exp(this.#evidenceOn(target)))));
  }

  /** Runs the child on its targets. While the evidence is unclear, both sides run again on the rows that improved. */
  async testFix(enough = EVIDENCE.enough): Promise<void> {
    this.rollouts.push(...(await this.#run(this.child, this.targets)));
    for (let heat = 2; this.evidence < enough; heat++) {
      const { fixed } = this;
      const settled = !fixed.length || this.evidence <= EVIDENCE.hopeless;
      if (settled || heat > EVIDENCE.heats || 2 * fixed.length > this.allowance) {
        this.loss = `improved on ${fixed.length} of its ${this.targets.length} target rows, which chance can explain`;
        return;
      }
      const doubtful = fixed.filter((target) => this.#parentOn(target).weight < heat);
      const results = await settleAll([this.#run(this.child, fixed), this.#run(this.parent, doubtful)]);
      this.rollouts.push(...at(results, 0));
      this.controls.push(...at(results, 1));
    }
  }

  /** Undoes each part of the rewrite in turn, and keeps the parts without which a fixed row fails again. */
  async trim(reserve: number): Promise<void> {
    const { lab, parent, child, fixed } = this;
    const parts = partsOf(editsOf(parent, child));
    if (parts.length < 2 || (parts.length + 1) * fixed.length > this.allowance - reserve) return;
    const withOnly = (kept: Edit[][]): Candidate | undefined =>
      lab.propose([parent, child], { components: applyEdits(parent, kept.flat()) });
    const probes = parts.map((part) => withOnly(parts.filter((other) => other !== part)));
    const missed = await settleAll(
      probes.map(async (probe) => !probe || this.#relapses(await this.#run(probe, fixed))),
    );

    const needed = parts.filter((_, index) => missed[index]);
    const sound = probes.flatMap((probe, index) => (probe && !missed[index] ? [probe] : []));
    if (sound.length) this.child = maxBy(sound, (probe) => -Object.values(probe.components).join("").length);

    // Parts that say the same thing can each be spared, but not all at once.
    const barest = sound.length < 2 ? undefined : needed.length ? withOnly(needed) : parent;
    if (barest && !this.#relapses(await this.#run(barest, fixed))) {
      if (barest === parent) this.loss = "the rows that improved also improved without it";
      else this.child = barest;
    }
    const forms = [child, ...probes, barest];
    this.discarded.push(...forms.flatMap((form) => (form && form !== this.child && form !== parent ? [form] : [])));
  }

  /** Runs the child on rows that its parent passed, `step` at a time, until it is clearly sound or clearly not. */
  async testHarm(guards: readonly Standing[], step: number): Promise<void> {
    const { ledger } = this;
    if (guards.length && !this.allowance) this.loss = "the budget ended before it could be checked for harm";
    let safety = 0;
    for (let done = 0; done < guards.length && this.allowance; done += step) {
      const rows = guards.slice(done, done + Math.min(step, this.allowance));
      const rollouts = await this.#run(this.child, rows);
      this.rollouts.push(...rollouts);
      const surprises = rows.flatMap((row) => scoresOn(row, rollouts).map((score) => score - ledger.expected(row)));
      safety += sum(surprises.map((by) => HARM.drop * Math.max(-OUTLIER, by / ledger.noise) + HARM.drop ** 2 / 2));
      if (safety <= HARM.found) this.loss = `did worse on ${done + rows.length} rows that its parent passed`;
      if (this.loss || safety >= 0) return;
    }
  }

  #relapses(rollouts: readonly Rollout[]): boolean {
    return this.fixed.some((target) => {
      const halfway = (mean(scoresOn(target, this.rollouts)) + this.ledger.expected(this.#parentOn(target))) / 2;
      return mean(scoresOn(target, rollouts)) < halfway;
    });
  }

  /** The log likelihood ratio of "fixed" to "unchanged" on one row. */
  #evidenceOn(target: Standing): number {
    const scores = scoresOn(target, this.rollouts);
    if (!scores.length) return 0;
    const { ledger } = this;
    const before = this.#parentOn(target);
    const lift = FIX.lift * ledger.noise;
    return (lift * (mean(scores) - ledger.expected(before) - lift / 2)) / ledger.spread(before, scores.length);
  }

  #parentOn(target: Standing): SpendTotals {
    const scores = scoresOn(target, this.controls);
    return { total: target.total + sum(scores), weight: target.weight + scores.length };
  }

  #run(candidate: Candidate, standings: readonly Standing[]): Promise<Rollout[]> {
    const rows = standings.slice(0, this.allowance).map(({ row }) => row);
    this.allowance -= rows.length;
    return this.lab.run(candidate, rows);
  }
}

function scoresOn({ row }: Standing, rollouts: readonly Rollout[]): number[] {
  return scoresOf(rollouts.filter((rollout) => rollout.row === row.id && ran(rollout)));
}
