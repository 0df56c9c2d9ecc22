import { at, sum } from "../../../core/lists.js";
import type { Arm, Graph } from "./network.js";

/** A pull of the arm with features x adds this many times x xᵀ to A, which starts as the identity. */
const PULL_WEIGHT = 10;

/**
 * LinUCB's width, the root of xᵀ A⁻¹ x. A has a row for each embedding dimension of each role, so this
 * solves the same thing in the space of the pulls: x·x − kᵀ (X Xᵀ + I / 10)⁻¹ k, with k = X x.
 */
export class Uncertainty {
  /** Per role, the dot products of its variants. */
  readonly #products: number[][][];
  /** The rows of the Cholesky factor of X Xᵀ + I / 10. */
  readonly #pulls: { arm: Arm; factor: number[] }[] = [];

  constructor(graph: Graph) {
    this.#products = graph.map(({ vectors }) => vectors.map((a) => vectors.map((b) => dot(a, b))));
  }

  width(arm: Arm): number {
    return Math.sqrt(this.#solve(arm).variance);
  }

  add(arm: Arm): void {
    const { solution, variance } = this.#solve(arm);
    this.#pulls.push({ arm, factor: [...solution, Math.sqrt(variance + 1 / PULL_WEIGHT)] });
  }

  #solve(arm: Arm): { solution: number[]; variance: number } {
    const kernel = (other: Arm): number =>
      sum(this.#products.map((products, role) => at(at(products, at(arm, role)), at(other, role))));
    const solution: number[] = [];
    for (const { arm: other, factor } of this.#pulls)
      solution.push((kernel(other) - dot(solution, factor)) / at(factor, -1));
    return { solution, variance: Math.max(0, kernel(arm) - dot(solution, solution)) };
  }
}

export function dot(a: readonly number[], b: readonly number[]): number {
  return a.reduce((total, value, index) => total + value * (b[index] ?? 0), 0);
}
