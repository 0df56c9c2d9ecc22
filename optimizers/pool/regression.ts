// A regression with a normal prior on each coefficient. It finds the posterior's mode by Newton steps, one at a time.

import { sum } from "../../core/lists.js";
import { sigmoid } from "../../core/numbers.js";

const SWEEPS = 12;
const LONGEST_STEP = 1;

export class Coefficient {
  mean: number;
  variance: number;
  readonly uses: { observation: Observation; x: number }[] = [];

  constructor(
    readonly prior: number,
    readonly spread: number,
  ) {
    [this.mean, this.variance] = [prior, spread ** 2];
  }
}

export interface Observation {
  y: number;
  /** The linear predictor. */
  eta: number;
  /** The coefficient of its row, which takes up some of what the observation tells. */
  row: Coefficient;
}

/** Scores from 0 to 1 follow a Rasch model. Log costs are normal. `weight` is the inverse of the dispersion. */
export class Regression {
  readonly #coefficients: Coefficient[] = [];

  constructor(
    private readonly link: "logit" | "identity",
    private readonly weight: number,
  ) {}

  observe(y: number, row: Coefficient, weights: ReadonlyMap<Coefficient, number>): void {
    const observation = { y, row, eta: 0 };
    const add = (x: number, coefficient: Coefficient): void => {
      observation.eta += coefficient.mean * x;
      if (!coefficient.uses.length) this.#coefficients.push(coefficient);
      coefficient.uses.push({ observation, x });
    };
    add(1, row);
    weights.forEach(add);
  }

  fit(): void {
    for (let sweep = 0; sweep < SWEEPS; sweep++) for (const coefficient of this.#coefficients) this.#step(coefficient);
    const rows = new Map(this.#coefficients.map((coefficient) => [coefficient, coefficient.variance]));
    for (const coefficient of this.#coefficients) coefficient.variance = this.#variance(coefficient, rows);
  }

  #expected({ eta }: Observation): number {
    return this.link === "logit" ? sigmoid(eta) : eta;
  }

  #curvature(expected: number): number {
    return this.weight * (this.link === "logit" ? expected * (1 - expected) : 1);
  }

  #step(coefficient: Coefficient): void {
    const { uses, prior, spread } = coefficient;
    let [slope, curvature] = [(prior - coefficient.mean) / spread ** 2, 1 / spread ** 2];
    for (const { observation, x } of uses) {
      const expected = this.#expected(observation);
      slope += this.weight * x * (observation.y - expected);
      curvature += x * x * this.#curvature(expected);
    }
    const step = Math.max(-LONGEST_STEP, Math.min(LONGEST_STEP, slope / curvature));
    coefficient.mean += step;
    coefficient.variance = 1 / curvature;
    for (const { observation, x } of uses) observation.eta += step * x;
  }

  /** What a row's own difficulty could explain is no evidence about an edit. */
  #variance(coefficient: Coefficient, rows: ReadonlyMap<Coefficient, number>): number {
    const shared = new Map<Coefficient, number>();
    for (const { observation, x } of coefficient.uses)
      if (observation.row !== coefficient)
        shared.set(
          observation.row,
          (shared.get(observation.row) ?? 0) + x * this.#curvature(this.#expected(observation)),
        );
    const explained = sum([...shared].map(([row, both]) => both ** 2 * (rows.get(row) ?? 0)));
    return 1 / (1 / (rows.get(coefficient) ?? 1) - explained);
  }
}
