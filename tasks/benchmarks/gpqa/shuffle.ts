import { createHash } from "node:crypto";
import { at } from "../../../core/lists.js";

const N = 624;
const M = 397;

/** The order that Python's `random.Random(seed).shuffle([0, 1, 2, 3])` gives, so that letters match published runs. */
export function optionOrder(seed: string): number[] {
  const next = mersenneTwister(keyOf(seed));
  const order = [0, 1, 2, 3];
  for (let i = 3; i > 0; i--) {
    let j: number;
    do j = next() >>> Math.clz32(i + 1);
    while (j > i);
    [order[i], order[j]] = [at(order, j), at(order, i)];
  }
  return order;
}

/** Python reads the text and its SHA-512 digest as one big number, and takes its 32-bit words, lowest first. */
function keyOf(seed: string): number[] {
  const bytes = Buffer.concat([Buffer.from(seed), createHash("sha512").update(seed).digest()]);
  const key: number[] = [];
  for (let rest = BigInt(`0x${bytes.toString("hex")}`); rest; rest >>= 32n) key.push(Number(rest & 0xffffffffn));
  return key;
}

/** MT19937, seeded by `init_by_array` (Matsumoto and Nishimura, 2002). */
function mersenneTwister(key: number[]): () => number {
  const state = new Uint32Array(N);
  const word = (index: number): number => state[index % N] as number;
  const scrambled = (index: number, factor: number): number => Math.imul(word(index) ^ (word(index) >>> 30), factor);
  state[0] = 19650218;
  for (let index = 1; index < N; index++) state[index] = scrambled(index - 1, 1812433253) + index;

  let i = 1;
  const mix = (factor: number, added: number): void => {
    state[i] = (word(i) ^ scrambled(i - 1, factor)) + added;
    if (++i === N) [state[0], i] = [word(N - 1), 1];
  };
  for (let k = 0; k < Math.max(N, key.length); k++) mix(1664525, at(key, k % key.length) + (k % key.length));
  for (let k = 1; k < N; k++) mix(1566083941, -i);
  state[0] = 0x80000000;

  let drawn = 0;
  return () => {
    const joined = (word(drawn) & 0x80000000) | (word(drawn + 1) & 0x7fffffff);
    state[drawn % N] = word(drawn + M) ^ (joined >>> 1) ^ (joined & 1 ? 0x9908b0df : 0);
    let value = word(drawn++);
    value ^= value >>> 11;
    value ^= (value << 7) & 0x9d2c5680;
    value ^= (value << 15) & 0xefc60000;
    return (value ^ (value >>> 18)) >>> 0;
  };
}
