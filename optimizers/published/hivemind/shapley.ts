import { mean, range, sum } from "../../../core/lists.js";
import type { Random } from "../../../core/random.js";

/** Players, always in the team's order. */
export type Coalition = readonly string[];

export interface Game {
  /** The coalitions to run. The whole team is last. */
  coalitions: Coalition[];
  /** A player's Shapley value, given what each of those coalitions is worth. */
  credit(player: string, worth: (coalition: Coalition) => number): number;
}

/** The most coalitions that a game of this many players runs. */
export function gameSize(players: number, limit: number): number {
  return 2 ** players <= limit ? 2 ** players : 2 + orderingCount(players, limit) * (players - 1);
}

/** Every subset if there are at most `limit`. Otherwise, the prefixes of a few random orderings. */
export function planGame(players: readonly string[], limit: number, random: Random): Game {
  const n = players.length;
  const inOrder = (members: readonly string[]): Coalition => players.filter((player) => members.includes(player));
  const added = (player: string, before: Coalition, worth: (coalition: Coalition) => number): number =>
    worth(inOrder([...before, player])) - worth(inOrder(before));

  if (2 ** n <= limit) {
    const coalitions = range(2 ** n).map((bits) => players.filter((_, index) => bits & (1 << index)));
    const weight = ({ length }: Coalition): number => (factorial(length) * factorial(n - length - 1)) / factorial(n);
    const without = (player: string): Coalition[] => coalitions.filter((coalition) => !coalition.includes(player));
    return {
      coalitions,
      credit: (player, worth) => sum(without(player).map((others) => weight(others) * added(player, others, worth))),
    };
  }
  const orderings = range(orderingCount(n, limit)).map(() => random.shuffle(players));
  const prefixes = range(n + 1).flatMap((length) => orderings.map((ordering) => inOrder(ordering.slice(0, length))));
  return {
    coalitions: [...new Map(prefixes.map((prefix) => [prefix.join(), prefix])).values()],
    credit: (player, worth) =>
      mean(orderings.map((order) => added(player, order.slice(0, order.indexOf(player)), worth))),
  };
}

function orderingCount(players: number, limit: number): number {
  return Math.max(1, Math.floor((limit - 2) / (players - 1)));
}

function factorial(n: number): number {
  return n < 2 ? 1 : n * factorial(n - 1);
}
