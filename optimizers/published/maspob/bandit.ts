import { setImmediate } from "node:timers/promises";
import type { Candidate } from "../../../core/candidate.js";
import type { Example, Lab } from "../../../core/lab.js";
import { at, maxBy, mean, settleAll } from "../../../core/lists.js";
import { cursor } from "../../shared/cursor.js";
import { meanScore, ran, rounded } from "../../shared/evidence.js";
import { combine } from "../../shared/variants.js";
import type { Arm, Graph } from "./network.js";
import { type Pull, rewardsByArm, Surrogate } from "./training.js";
import { Uncertainty } from "./uncertainty.js";

export interface BanditSettings {
  rows_per_pull: number;
  exploration: number;
  max_epochs: number;
  refit_epochs: number | null;
}

/** The pulls so far, and the surrogate and the uncertainty that follow from them. */
export class Bandit {
  readonly #pulls: Pull[] = [];
  readonly #candidates = new Map<string, Candidate>();
  readonly #uncertainty: Uncertainty;
  readonly #nextRows: (count: number) => Example[];
  #surrogate: Surrogate | undefined;
  /** How many pulls the last fresh fit saw. */
  #fitted = 0;

  constructor(
    private readonly lab: Lab,
    private readonly settings: BanditSettings,
    private readonly pools: readonly Candidate[][],
    private readonly graph: Graph,
  ) {
    const { random } = lab.scope("rows");
    this.#nextRows = cursor(() => random.shuffle(lab.train));
    this.#uncertainty = new Uncertainty(graph);
  }

  /** Runs each arm on the next rows, and refits the surrogate. The budget's last pull may be short. */
  async pull(arms: readonly Arm[]): Promise<void> {
    const { lab, settings } = this;
    const size = Math.min(settings.rows_per_pull, lab.remaining);
    const runs = await settleAll(arms.map((arm) => lab.run(this.#candidateOf(arm), this.#nextRows(size))));
    for (const [index, run] of runs.entries()) {
      if (!run.some(ran)) continue;
      this.#pulls.push({ arm: at(arms, index), reward: meanScore(run) });
      this.#uncertainty.add(at(arms, index));
    }
    if (!this.#pulls.length) return;
    // A resumed search waits for no request, so without this it could not be interrupted.
    await setImmediate();
    this.#refit();
  }

  #refit(): void {
    const { refit_epochs, max_epochs } = this.settings;
    const pulls = this.#pulls;
    if (this.#surrogate && refit_epochs && pulls.length < 2 * this.#fitted) {
      this.#surrogate.train(pulls, refit_epochs);
      return;
    }
    this.#surrogate = new Surrogate(this.graph, this.lab.scope("fit").random);
    this.#surrogate.train(pulls, max_epochs);
    this.#fitted = pulls.length;
  }

  /** One pass over the roles, taking for each the variant with the highest upper bound. */
  sweep(start: Arm): Arm {
    return this.pools.reduce((arm: Arm, pool, role) => {
      const arms = pool.map((_, variant) => arm.with(role, variant));
      const guesses = this.#predict(arms);
      const bonus = (each: Arm): number => this.settings.exploration * this.#uncertainty.width(each);
      return maxBy(arms, (each) => at(guesses, arms.indexOf(each)) + bonus(each));
    }, start);
  }

  /** The pulled arm that the surrogate rates highest. Before any evidence, it is the baseline's. */
  favourite(): Arm {
    const arms = this.#pulls.map(({ arm }) => arm);
    if (!arms.length) return this.pools.map(() => 0);
    const guesses = this.#predict(arms);
    return at(arms, guesses.indexOf(Math.max(...guesses)));
  }

  /** Records what became of each arm that was pulled, and gives the favourite. */
  conclude(): Candidate {
    const winner = this.#candidateOf(this.favourite());
    for (const { arm, rewards } of rewardsByArm(this.#pulls)) {
      const [candidate, score] = [this.#candidateOf(arm), at(this.#predict([arm]), 0)];
      const pulls = `${rewards.length} ${rewards.length === 1 ? "pull" : "pulls"}`;
      const reason = `scored ${rounded(mean(rewards))} in ${pulls}, and the surrogate rates it ${rounded(score)}`;
      this.lab.judge(candidate, { accepted: candidate === winner, reason, score, isEstimate: true });
    }
    return winner;
  }

  #predict(arms: readonly Arm[]): number[] {
    return this.#surrogate?.network.predict(arms) ?? arms.map(() => 0);
  }

  #candidateOf(arm: Arm): Candidate {
    const variants = this.pools.map((pool, role) => at(pool, at(arm, role)));
    const candidate = this.#candidates.get(arm.join()) ?? combine(this.lab, this.lab.seed, variants);
    this.#candidates.set(arm.join(), candidate);
    return candidate;
  }
}
