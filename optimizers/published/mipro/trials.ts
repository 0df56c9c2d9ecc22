import type { Candidate } from "../../../core/candidate.js";
import type { Lab, SearchResult } from "../../../core/lab.js";
import { at, maxBy, mean, range, settleAll } from "../../../core/lists.js";
import type { Rollout } from "../../../core/rollout.js";
import { margin, meanScore, ran, rounded } from "../../shared/evidence.js";
import { type Choice, type Observation, STARTUP_TRIALS, suggestChoice } from "./tpe.js";

/** The options of each variable, and the candidate that a choice among them makes. All zeros make the baseline. */
export interface Space {
  sizes: number[];
  build(choice: Choice): Candidate;
}

interface Trial extends Observation {
  candidate: Candidate;
  full: boolean;
}

const TRIALS_PER_FULL_RUN = 5;
const DRAWS = 20;

/** Searches the space on validation rows. With a `minibatch`, only the leaders are run on all of them, and can win. */
export class Trials {
  readonly #history: Trial[] = [];
  #best: { candidate: Candidate; rollouts: Rollout[] } | undefined;
  #cutShort = false;

  constructor(
    private readonly lab: Lab,
    private readonly space: Space,
  ) {}

  async search(trials: number, minibatch: number | undefined): Promise<SearchResult> {
    const { lab, space } = this;
    await this.#runFully([space.sizes.map(() => 0)]);
    for (let done = 0; done < trials && !this.#cutShort; ) {
      // Random trials do not depend on each other, so they run together.
      const independent = Math.max(1, STARTUP_TRIALS - this.#history.length);
      const untilFull = minibatch ? TRIALS_PER_FULL_RUN - (done % TRIALS_PER_FULL_RUN) : trials;
      const count = Math.min(independent, untilFull, trials - done);
      const choices = this.#suggest(count);
      done += count;
      if (!minibatch) await this.#runFully(choices);
      else {
        await this.#sample(choices, minibatch);
        if (count === untilFull || done === trials || this.#cutShort) await this.#runFully(this.#leader());
      }
    }
    const stopReason = this.#cutShort ? "rollout_budget_spent" : "num_trials_complete";
    return { incumbent: this.#best?.candidate ?? lab.seed, stopReason };
  }

  /** It draws again when a choice has had its full run, since a second one would buy only noise. */
  #suggest(count: number): Choice[] {
    const taken = new Set(this.#history.filter(({ full }) => full).map(({ choice }) => choice.join()));
    const draw = (): Choice => suggestChoice(this.space.sizes, this.#history, this.lab.random);
    return range(count).map(() => {
      let choice = draw();
      for (let draws = 1; draws < DRAWS && taken.has(choice.join()); draws++) choice = draw();
      taken.add(choice.join());
      return choice;
    });
  }

  /** A trial that the budget cannot finish is not begun. */
  async #runFully(choices: readonly Choice[]): Promise<void> {
    const { lab, space } = this;
    const [left, size] = [lab.remaining, lab.validation.length];

    if (left < choices.length * size) this.#cutShort = true;
    const due = choices.slice(0, Math.floor(left / size)).map((choice) => ({ choice, candidate: space.build(choice) }));
    const runs = await settleAll(due.map(({ candidate }) => lab.run(candidate, lab.validation)));

    for (const [index, { choice, candidate }] of due.entries()) {
      const rollouts = at(runs, index);
      const score = meanScore(rollouts);
      const accepted = !this.#best || margin(rollouts, this.#best.rollouts) > 0;
      const reason = this.#best ? `scored ${rounded(score)} on ${size} validation rows` : "the baseline";
      if (!this.#best || candidate.id !== this.#best.candidate.id) lab.judge(candidate, { accepted, reason, score });
      if (accepted) this.#best = { candidate, rollouts };
      this.#history.push({ choice, candidate, score, full: true });
    }
  }

  /** It keeps room for one full run, without which no trial could win. */
  async #sample(choices: readonly Choice[], size: number): Promise<void> {
    const { lab, space } = this;
    const room = Math.max(0, Math.floor((lab.remaining - lab.validation.length) / size));
    if (room < choices.length) this.#cutShort = true;
    const due = choices.slice(0, room).map((choice) => ({ choice, candidate: space.build(choice) }));
    const runs = await settleAll(
      due.map(({ candidate }) => lab.run(candidate, lab.random.sample(lab.validation, size))),
    );
    for (const [index, trial] of due.entries()) {
      const run = at(runs, index).filter(ran);
      if (run.length) this.#history.push({ ...trial, score: meanScore(run), full: false });
      if (this.#history.some(({ candidate, full }) => full && candidate.id === trial.candidate.id)) continue;
      const reason = `scored ${rounded(meanScore(run))} on a sample of ${run.length} rows, which cannot win`;
      lab.judge(trial.candidate, { accepted: false, reason });
    }
  }

  /** The best-averaging choice that has not been run in full, if there is one. */
  #leader(): Choice[] {
    const trialsOf = ({ candidate }: Trial): Trial[] => this.#history.filter((t) => t.candidate.id === candidate.id);
    const open = this.#history.filter((trial) => !trialsOf(trial).some(({ full }) => full));
    return open.length ? [maxBy(open, (trial) => mean(trialsOf(trial).map(({ score }) => score))).choice] : [];
  }
}
