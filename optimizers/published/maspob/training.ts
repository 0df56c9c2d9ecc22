import { at, groupBy, mean } from "../../../core/lists.js";
import type { Random } from "../../../core/random.js";
import type { Matrix } from "./matrix.js";
import { type Arm, type Graph, Network, type Sample } from "./network.js";

export interface Pull {
  arm: Arm;
  reward: number;
}

const RATE = { first: 0.005, factor: 0.7, patience: 30, floor: 1e-5 };
const ADAM = { first: 0.9, second: 0.999, epsilon: 1e-8, decay: 1e-5 };
const PATIENCE = 200;
/** A smaller fall in the squared error is far below the noise in a reward, and leaves an epoch stale. */
const PROGRESS = 1e-4;

/** A network with fresh weights, and the optimizer that trains it. */
export class Surrogate {
  readonly network: Network;
  readonly #steppers: ((rate: number) => void)[];

  constructor(
    graph: Graph,
    private readonly random: Random,
  ) {
    this.network = new Network(graph, random);
    this.#steppers = this.network.parameters.map(adam);
  }

  /** Goes on from the present weights by full-batch Adam, and keeps the best that it passes. */
  train(pulls: readonly Pull[], epochs: number): void {
    const { parameters } = this.network;
    const objective = this.network.objective(samplesOf(pulls));
    const weights = parameters.map(({ value }) => value.slice());
    let [lowest, stale, rate] = [Number.POSITIVE_INFINITY, 0, RATE.first];
    for (let epoch = 0; epoch < epochs && stale < PATIENCE; epoch++) {
      const loss = objective(this.random);
      stale = loss < lowest - PROGRESS ? 0 : stale + 1;
      if (stale === 0) {
        lowest = loss;
        for (const [index, { value }] of parameters.entries()) at(weights, index).set(value);
      } else if (stale % RATE.patience === 0) rate = Math.max(RATE.floor, rate * RATE.factor);
      for (const step of this.#steppers) step(rate);
    }
    for (const [index, { value }] of parameters.entries()) value.set(at(weights, index));
  }
}

/** An arm's pulls become one weighted sample, which changes the squared error only by a constant. */
function samplesOf(pulls: readonly Pull[]): Sample[] {
  return rewardsByArm(pulls).map(({ arm, rewards }) => {
    return { arm, reward: mean(rewards), weight: rewards.length / pulls.length };
  });
}

export function rewardsByArm(pulls: readonly Pull[]): { arm: Arm; rewards: number[] }[] {
  return groupBy(pulls, ({ arm }) => arm).map((own) => ({
    arm: at(own, 0).arm,
    rewards: own.map(({ reward }) => reward),
  }));
}

function adam({ value, grad }: Matrix): (rate: number) => void {
  const [firsts, seconds] = [new Float64Array(value.length), new Float64Array(value.length)];
  let step = 0;
  return (rate) => {
    step++;
    const [stride, correction] = [rate / (1 - ADAM.first ** step), 1 / (1 - ADAM.second ** step)];
    for (let i = 0; i < value.length; i++) {
      const slope = (grad[i] as number) + ADAM.decay * (value[i] as number);
      const first = ADAM.first * (firsts[i] as number) + (1 - ADAM.first) * slope;
      const second = ADAM.second * (seconds[i] as number) + (1 - ADAM.second) * slope * slope;
      firsts[i] = first;
      seconds[i] = second;
      value[i] = (value[i] as number) - (stride * first) / (Math.sqrt(second * correction) + ADAM.epsilon);
    }
  };
}
