import { at, sum, unique } from "../../../core/lists.js";
import { sigmoid } from "../../../core/numbers.js";
import { normal, type Random } from "../../../core/random.js";
import { Matrix } from "./matrix.js";
import { type Layer, Tape } from "./tape.js";

/** One variant for each role, by index. */
export type Arm = readonly number[];

/** Per role: the embedding of each variant, and the roles that it attends to, itself included. */
export type Graph = readonly { vectors: readonly number[][]; neighbours: readonly number[] }[];

/** An arm, its mean reward, and its share of the loss. */
export interface Sample {
  arm: Arm;
  reward: number;
  weight: number;
}

const [EMBEDDED, NODE, HEADS, HEAD, HIDDEN] = [48, 32, 4, 32, 32];
const DROPOUT = 0.05;

/** The surrogate: a graph attention network from an arm's embeddings to its reward. */
export class Network {
  readonly parameters: Matrix[] = [];
  readonly #layers: Record<"first" | "second" | "sent" | "own" | "hidden" | "output", Layer>;
  readonly #attention: Matrix;

  constructor(
    private readonly graph: Graph,
    random: Random,
  ) {
    const matrix = (rows: number, columns: number, variance: number): Matrix => {
      const made = new Matrix(rows, columns);
      if (variance) made.value.set(made.value.map(() => Math.sqrt(variance) * normal(random)));
      this.parameters.push(made);
      return made;
    };
    // Kaiming's variance, and Xavier's where no ReLU follows.
    const layer = (inputs: number, outputs: number, variance = 2 / inputs): Layer => {
      return { weights: matrix(inputs, outputs, variance), bias: matrix(1, outputs, 0) };
    };
    this.#layers = {
      first: layer(at(at(graph, 0).vectors, 0).length, EMBEDDED),
      second: layer(EMBEDDED, NODE),
      sent: layer(NODE, HEADS * HEAD),
      own: layer(NODE, HEADS * HEAD),
      hidden: layer(HEADS * HEAD, HIDDEN),
      output: layer(HIDDEN, 1, 2 / (HIDDEN + 1)),
    };
    this.#attention = matrix(HEADS, HEAD, 2 / (HEADS + HEAD));
  }

  predict(arms: readonly Arm[]): number[] {
    return [...this.#forward(this.#batchOf(arms), new Tape()).value].map(sigmoid);
  }

  /** A function that gives the squared error on these samples and sets the gradients. `random` turns dropout on. */
  objective(samples: readonly Sample[]): (random?: Random) => number {
    const batch = this.#batchOf(samples.map(({ arm }) => arm));
    return (random) => {
      for (const { grad } of this.parameters) grad.fill(0);
      const tape = new Tape(random && { rate: DROPOUT, random });
      const logits = this.#forward(batch, tape);
      const errors = samples.map(({ reward, weight }, index) => {
        const guess = sigmoid(logits.value[index] as number);
        logits.grad[index] = 2 * weight * (guess - reward) * guess * (1 - guess);
        return weight * (guess - reward) ** 2;
      });
      tape.backward();
      return sum(errors);
    };
  }

  #forward({ inputs, nodes }: Batch, tape: Tape): Matrix {
    const { first, second, sent, own, hidden, output } = this.#layers;
    const encoded = tape.relu(tape.linear(tape.relu(tape.linear(inputs, first), true), second));
    const messages = tape.linear(encoded, sent);
    // A lone node has only itself to attend to, so its query cannot matter.
    const queries = this.graph.length > 1 ? tape.linear(encoded, own) : messages;
    const team = tape.pool(tape.relu(tape.attend(messages, queries, this.#attention, nodes)), this.graph.length);
    return tape.linear(tape.relu(tape.linear(team, hidden), true), output);
  }

  /** Arms share most of their variants, so each variant is encoded once. */
  #batchOf(arms: readonly Arm[]): Batch {
    const vectorOf = (arm: Arm, role: number): number[] => at(at(this.graph, role).vectors, at(arm, role));
    const vectors = unique(arms.flatMap((arm) => arm.map((_, role) => vectorOf(arm, role))));
    const inputs = new Matrix(vectors.length, at(vectors, 0).length);
    for (const [row, vector] of vectors.entries()) inputs.value.set(vector, row * inputs.columns);
    const nodes = arms.flatMap((arm) => {
      const rowOf = (role: number): number => vectors.indexOf(vectorOf(arm, role));
      return this.graph.map(({ neighbours }, role) => ({ self: rowOf(role), neighbours: neighbours.map(rowOf) }));
    });
    return { inputs, nodes };
  }
}

interface Batch {
  inputs: Matrix;
  nodes: { self: number; neighbours: number[] }[];
}
