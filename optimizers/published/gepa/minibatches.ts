import { at, range } from "../../../core/lists.js";
import type { Random } from "../../../core/random.js";

/** Gives iteration i its minibatch. Each epoch is a fresh shuffle, padded from its end to whole batches. */
export function minibatches<T>(
  rows: readonly T[],
  size: number,
  random: Pick<Random, "shuffle">,
): (iteration: number) => T[] {
  const length = Math.ceil(rows.length / size) * size;
  let epoch = -1;
  let order: T[] = [];
  return (iteration) => {
    const due = Math.floor((iteration * size) / length);
    if (due > epoch) {
      const shuffled = random.shuffle(rows);
      const padding = range(length - rows.length).map((index) => at(shuffled, -1 - (index % rows.length)));
      [epoch, order] = [due, [...shuffled, ...padding]];
    }
    const offset = (iteration * size) % length;
    return order.slice(offset, offset + size);
  };
}
