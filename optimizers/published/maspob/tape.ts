import type { Random } from "../../../core/random.js";
import { add, addScaled, differentiateRow, dot, Matrix, multiplyRow, softmax } from "./matrix.js";

/** `weights` has one row per input. */
export interface Layer {
  weights: Matrix;
  bias: Matrix;
}

/** LeakyReLU's slope, without a branch that the processor could not predict. */
function slopeAt(z: number): number {
  return 0.2 + 0.8 * +(z > 0);
}

/** Reverse-mode differentiation for the few operations that the network needs. Each records how to undo itself. */
export class Tape {
  readonly #steps: (() => void)[] = [];

  /** Without `noise` there is no dropout. */
  constructor(private readonly noise?: { rate: number; random: Random }) {}

  /** Carries the gradients that were set on the outputs back to the weights. */
  backward(): void {
    for (const step of this.#steps.toReversed()) step();
  }

  /** An input of zero is skipped both ways: it is a constant, or comes from a ReLU that passes no gradient. */
  linear(x: Matrix, { weights, bias }: Layer): Matrix {
    const y = new Matrix(x.rows, weights.columns);
    for (let row = 0; row < x.rows; row++) {
      y.value.set(bias.value, row * y.columns);
      multiplyRow(x, weights, y, row);
    }
    this.#steps.push(() => {
      for (let row = 0; row < x.rows; row++) {
        addScaled(bias.grad, 0, 1, y.grad, row * y.columns, y.columns);
        differentiateRow(x, weights, y, row);
      }
    });
    return y;
  }

  /** ReLU, and then dropout if asked, in place. */
  relu(x: Matrix, dropout = false): Matrix {
    const { value, grad } = x;
    const scale = dropout ? this.#drop(value) : 1;
    for (let i = 0; i < value.length; i++) value[i] = Math.max(0, value[i] as number) * scale;
    this.#steps.push(() => {
      for (let i = 0; i < value.length; i++) grad[i] = value[i] ? (grad[i] as number) * scale : 0;
    });
    return x;
  }

  /**
   * GATv2. Output row r is node `nodes[r].self`, which per head takes the sum of its neighbours' rows of `sent`,
   * weighted by the softmax of `attention · LeakyReLU(sent[neighbour] + own[self])`.
   */
  attend(
    sent: Matrix,
    own: Matrix,
    attention: Matrix,
    nodes: readonly { self: number; neighbours: number[] }[],
  ): Matrix {
    const [width, size] = [sent.columns, attention.columns];
    const y = new Matrix(nodes.length, width);
    const links = nodes.reduce((count, { neighbours }) => count + neighbours.length, 0) * attention.rows;
    const [shares, kept, pulls] = [new Float64Array(links), new Float64Array(links).fill(1), new Float64Array(links)];
    const scale = this.#drop(kept);
    const eachHead = (
      visit: (link: number, out: number, self: number, neighbours: number[], head: number) => void,
    ): void => {
      let link = 0;
      for (const [row, { self, neighbours }] of nodes.entries()) {
        for (let head = 0; head < width; head += size, link += neighbours.length) {
          visit(link, row * width + head, self * width + head, neighbours, head);
        }
      }
    };

    eachHead((link, out, self, neighbours, head) => {
      for (let k = 0; k < neighbours.length; k++) {
        const from = (neighbours[k] as number) * width + head;
        let score = 0;
        for (let i = 0; i < size; i++) {
          const z = (sent.value[from + i] as number) + (own.value[self + i] as number);
          score += (attention.value[head + i] as number) * z * slopeAt(z);
        }
        shares[link + k] = score;
      }
      softmax(shares, link, neighbours.length);
      for (let k = 0; k < neighbours.length; k++) {
        const weight = (shares[link + k] as number) * (kept[link + k] as number) * scale;
        addScaled(y.value, out, weight, sent.value, (neighbours[k] as number) * width + head, size);
      }
    });
    this.#steps.push(() =>
      eachHead((link, out, self, neighbours, head) => {
        for (let k = 0; k < neighbours.length; k++) {
          const [from, keep] = [(neighbours[k] as number) * width + head, (kept[link + k] as number) * scale];
          pulls[link + k] = keep * dot(y.grad, out, sent.value, from, size);
          addScaled(sent.grad, from, keep * (shares[link + k] as number), y.grad, out, size);
        }
        const meanPull = dot(shares, link, pulls, link, neighbours.length);
        for (let k = 0; k < neighbours.length; k++) {
          const from = (neighbours[k] as number) * width + head;
          const push = (shares[link + k] as number) * ((pulls[link + k] as number) - meanPull);
          for (let i = 0; push && i < size; i++) {
            const z = (sent.value[from + i] as number) + (own.value[self + i] as number);
            const sloped = push * slopeAt(z);
            const back = sloped * (attention.value[head + i] as number);
            add(attention.grad, head + i, sloped * z);
            add(sent.grad, from + i, back);
            add(own.grad, self + i, back);
          }
        }
      }),
    );
    return y;
  }

  /** The mean of each run of `count` rows. */
  pool(x: Matrix, count: number): Matrix {
    const width = x.columns;
    const y = new Matrix(x.rows / count, width);
    const target = (row: number): number => Math.floor(row / count) * width;
    for (let row = 0; row < x.rows; row++) addScaled(y.value, target(row), 1 / count, x.value, row * width, width);
    this.#steps.push(() => {
      for (let row = 0; row < x.rows; row++) addScaled(x.grad, row * width, 1 / count, y.grad, target(row), width);
    });
    return y;
  }

  /** Zeroes values at the dropout rate, and gives the factor for the rest. It draws the gaps, which takes fewer draws. */
  #drop(values: Float64Array): number {
    if (!this.noise) return 1;
    const { rate, random } = this.noise;
    const gap = (): number => Math.floor(Math.log(1 - random.next()) / Math.log(1 - rate));
    for (let index = gap(); index < values.length; index += 1 + gap()) values[index] = 0;
    return 1 / (1 - rate);
  }
}
