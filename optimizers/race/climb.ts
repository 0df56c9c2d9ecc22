import { type Candidate, type Components, textOf } from "../../core/candidate.js";
import { estimateTokens, tokensOf } from "../../core/chat.js";
import type { Lab } from "../../core/lab.js";
import { at, mean, settleAll, sortedBy } from "../../core/lists.js";
import type { Rollout } from "../../core/rollout.js";
import { ran } from "../shared/evidence.js";
import { dealBatches, groupBatches, WEAR } from "./batches.js";
import { type Failure, Ledger, type Standing } from "./ledger.js";
import { collisions, poolEdits } from "./parts.js";
import { Reflection } from "./reflection.js";
import { costOfChild, type Settings } from "./settings.js";
import { Trial } from "./trial.js";

/** How often reflection may see one row before the row is given up. */
const TRIES = 5;
/** Rounds in a row without a usable proposal before the search ends. */
const BARREN_ROUNDS = 3;
const SMALLEST_SCOUTING = 4;
const GUARD_STEPS = 3;

/** A line of champions. Each round finds failures, has children fix them, and crowns the winners' changes. */
export class Climb {
  readonly line: Candidate[];
  readonly #ledger: Ledger;
  readonly #reflection = new Reflection();
  readonly #rolloutTokens: number[] = [];
  #turn = 0;

  /** `known` are rollouts of `start` on train rows drawn at random. */
  constructor(
    private readonly lab: Lab,
    private readonly settings: Settings,
    start: Candidate,
    known: readonly Rollout[] = [],
  ) {
    this.line = [start];
    this.#ledger = new Ledger(lab.random.shuffle(lab.train));
    for (const rollout of known) this.#ledger.record(rollout);
  }

  get champion(): Candidate {
    return at(this.line, -1);
  }

  /** Climbs until only `reserve` rollouts remain, or nothing is left to try. Returns why it stopped. */
  async run(reserve: number): Promise<string> {
    const { lab, settings } = this;
    if (!lab.editable(this.champion).length) return "nothing_to_edit";
    for (let barren = 0; barren < BARREN_ROUNDS; ) {
      const width = Math.min(settings.proposals, Math.floor((lab.remaining - reserve) / costOfChild(settings)));
      if (width < 1) return "rollout_budget_spent";
      if (this.#reflectionIsSpent()) return "reflection_budget_spent";
      await this.#scout(width * settings.failures, reserve + width * (settings.failures + settings.guard));
      const batches = this.#batches(width);
      if (!batches.length && this.#unknown().length) continue;
      if (!batches.length) return "no_failures_left";

      const allowance = Math.floor((lab.remaining - reserve) / batches.length);
      const guards = this.#guards();
      const trials = (await settleAll(batches.map((batch) => this.#tryChild(batch, guards, allowance)))).flat();
      barren = trials.length ? 0 : barren + 1;
      await this.#crown(trials, reserve);
    }
    lab.note(`No proposal could be used in ${BARREN_ROUNDS} rounds. \`promptgrid show\` tells why each was refused.`);
    return "no_usable_proposal";
  }

  /** Runs the champion on rows that it has not run, likeliest failures first, until it has `wanted` failures. */
  async #scout(wanted: number, reserve: number): Promise<void> {
    const { lab } = this;
    for (let lacking = wanted - this.#ready().length; lacking > 0; lacking = wanted - this.#ready().length) {
      const size = Math.min(lab.remaining - reserve, Math.max(SMALLEST_SCOUTING, 2 * lacking));
      const rows = this.#unknown().map(({ row }) => row);
      if (size < 1 || !rows.length) return;
      for (const rollout of await lab.run(this.champion, rows.slice(0, size))) {
        this.#ledger.record(rollout);
        if (ran(rollout)) this.#rolloutTokens.push(await this.#tokensOf(rollout));
      }
    }
  }

  #unknown(): Standing[] {
    const promise = (standing: Standing): number => (1 - this.#ledger.expected(standing)) * WEAR ** standing.shown;
    const unknown = this.#ledger.standings.filter(({ current, shown }) => !current && shown < TRIES);
    return sortedBy(unknown, promise);
  }

  /** Only the champion's own failures are shown. An ancestor's may be fixed already, and would flatter any child. */
  #ready(): Failure[] {
    const ready = this.#ledger.failures.filter(({ current, shown }) => current && shown < TRIES);
    return sortedBy(ready, ({ shown }) => -shown);
  }

  #batches(width: number): Failure[][] {
    const { failures: size, group } = this.settings;
    const ready = this.#ready();
    const count = Math.min(width, Math.ceil(ready.length / size));
    return group ? groupBatches(ready, this.#ledger.failures, count, size) : dealBatches(ready, count, size);
  }

  /** The rows on which harm would show best: those that earlier changes fixed, then those that pass most surely. */
  #guards(): Standing[] {
    const ledger = this.#ledger;
    const failures = new Set<Standing>(ledger.failures);
    const passed = this.lab.random.shuffle(ledger.standings.filter((each) => each.latest && !failures.has(each)));
    const worth = (standing: Standing): number => Number(standing.witness) + ledger.expected(standing);
    return sortedBy(passed, worth).slice(0, GUARD_STEPS * this.settings.guard);
  }

  async #tryChild(batch: Failure[], guards: Standing[], allowance: number): Promise<Trial[]> {
    const { champion, settings } = this;
    const lab = this.lab.scope("child");
    for (const failure of batch) failure.shown++;
    const rollouts = batch.map(({ latest }) => latest);
    const changes = await this.#reflection.repair(lab, champion, rollouts, {
      blame: settings.blame,
      turn: this.#turn++,
    });
    const child = lab.propose([champion], changes);
    if (!child) return [];
    const trial = new Trial(lab, this.#ledger, champion, child, batch, allowance);
    await trial.testFix();
    if (!trial.loss && settings.trim) await trial.trim(settings.guard);
    if (!trial.loss) await trial.testHarm(guards, settings.guard);
    return [trial];
  }

  /** Makes a round's winners the champion, and books its results. */
  async #crown(trials: readonly Trial[], reserve: number): Promise<void> {
    const ledger = this.#ledger;
    const winners = sortedBy(
      trials.filter(({ loss }) => !loss),
      ({ evidence }) => evidence,
    );
    const union = winners.length > 1 && this.settings.combine ? await this.#combine(winners, reserve) : undefined;
    const heirs = union && !union.loss ? [...winners, union] : winners.slice(0, 1);
    const all = union ? [...trials, union] : trials;
    const fixed = new Map(all.map((trial) => [trial, trial.fixed]));

    for (const rollout of all.flatMap(({ controls }) => controls)) ledger.record(rollout);
    for (const rollout of trials.flatMap(({ loss, rollouts }) => (loss ? rollouts : []))) ledger.count(rollout);
    const heir = heirs.at(-1);
    if (heir) {
      ledger.succeed(
        heirs.flatMap((trial) => fixed.get(trial) ?? []),
        this.settings.inherit,
      );
      for (const rollout of heirs.flatMap(({ rollouts }) => rollouts)) ledger.record(rollout);
      this.line.push(heir.child);
    }
    for (const trial of all) this.#judge(trial, fixed.get(trial)?.length ?? 0, heirs);
  }

  /** One child with all the winners' changes, tried on the rows that they fixed. */
  async #combine(winners: readonly Trial[], reserve: number): Promise<Trial | undefined> {
    const { lab, champion } = this;
    const children = winners.map(({ child }) => child);
    const targets = winners.flatMap(({ fixed }) => fixed);
    // Edits that do not touch can be joined untried. A text that the model merged cannot.
    if (lab.remaining - reserve < targets.length && collisions(poolEdits(champion, children)).length) return undefined;
    const changes = await this.#reflection.combine(lab.scope("combine"), champion, children);
    const same = children.find((child) => hasTexts(child, changes.components ?? {}));
    const child = same ?? lab.propose([champion, ...children], changes);
    if (!child) return undefined;
    const trial = new Trial(lab, this.#ledger, champion, child, targets, lab.remaining - reserve);
    await trial.testFix(0);
    return trial;
  }

  #judge(trial: Trial, fixed: number, heirs: readonly Trial[]): void {
    const { lab } = this;
    for (const form of trial.discarded) lab.judge(form, { accepted: false, reason: "set aside in trimming a rewrite" });
    const accepted = heirs.includes(trial);
    const did = trial.rollouts.length
      ? `fixed ${fixed} of its ${trial.targets.length} target rows`
      : "joins the round's winners";
    const won = accepted ? did : `${did}, but another child did better`;
    const score = trial === heirs.at(-1) ? this.#ledger.estimate : undefined;
    lab.judge(trial.child, { accepted, reason: trial.loss ?? won, score });
  }

  #reflectionIsSpent(): boolean {
    const ratio = this.settings.max_reflection_ratio;
    const perRollout = mean(this.#rolloutTokens);
    return ratio !== null && perRollout > 0 && this.#reflection.tokens > ratio * this.lab.budget * perRollout;
  }

  async #tokensOf(rollout: Rollout): Promise<number> {
    return tokensOf(rollout.usage) ?? estimateTokens(await this.lab.transcript(rollout));
  }
}

function hasTexts(candidate: Candidate, texts: Components): boolean {
  return Object.entries(texts).every(([name, text]) => textOf(candidate, name) === text);
}
