import { type Components, textOf } from "../../../core/candidate.js";
import { at, range } from "../../../core/lists.js";
import type { Random } from "../../../core/random.js";
import { frontsOf, type Member, meanOf, survivorsOf } from "./pool.js";

export const MERGE_ROWS = 5;
const DRAWS = 100;

export interface Merge {
  parents: [Member, Member];
  components: Components;
  /** Positions of the validation rows to try it on. */
  rows: number[];
}

/** Looks for two lineages that improved different components of a common ancestor. `tried` is added to. */
export function findMerge(pool: readonly Member[], tried: Set<string>, random: Random): Merge | undefined {
  const survivors = survivorsOf(frontsOf(pool));
  if (pool.length < 3 || survivors.length < 2 || at(pool, 0).scores.length < MERGE_ROWS) return undefined;
  const label = (...members: Member[]): string => members.map((member) => pool.indexOf(member)).join();

  for (let draw = 0; draw < DRAWS; draw++) {
    const pair = random.sample(survivors, 2).sort((x, y) => pool.indexOf(x) - pool.indexOf(y));
    const [a, b] = [at(pair, 0), at(pair, 1)];
    const [aboveA, aboveB] = [ancestorsOf(a), ancestorsOf(b)];
    if (aboveB.has(a)) continue;
    const names = Object.keys(a.candidate.components);
    const same = (x: Member, y: Member, name: string): boolean =>
      textOf(x.candidate, name) === textOf(y.candidate, name);
    const ancestors = [...aboveA].filter(
      (c) =>
        aboveB.has(c) &&
        !tried.has(label(a, b, c)) &&
        meanOf(c) <= Math.min(meanOf(a), meanOf(b)) &&
        names.some((name) => same(a, c, name) !== same(b, c, name)),
    );
    if (!ancestors.length) continue;

    const c = random.weighted(ancestors, meanOf);
    const sources = names.map((name) => {
      if (same(a, b, name) || same(b, c, name)) return a;
      if (same(a, c, name)) return b;
      return meanOf(a) === meanOf(b) ? random.pick(pair) : meanOf(a) > meanOf(b) ? a : b;
    });
    const choice = `${label(a, b)}:${label(...sources)}`;
    if (tried.has(choice)) continue;
    tried.add(choice).add(label(a, b, c));
    // A merge that rebuilds a member would pay to validate it twice.
    if (pool.some((member) => names.every((name, index) => same(member, at(sources, index), name)))) continue;
    const texts = names.map((name, index) => [name, textOf(at(sources, index).candidate, name)]);
    return { parents: [a, b], components: Object.fromEntries(texts), rows: tellingRows(a, b, random) };
  }
  return undefined;
}

function ancestorsOf(member: Member): Set<Member> {
  return new Set(member.parents.flatMap((parent) => [parent, ...ancestorsOf(parent)]));
}

/** Up to two rows that each parent wins and two ties, filled up from the rest. */
function tellingRows(a: Member, b: Member, random: Random): number[] {
  const all = range(a.scores.length);
  const withSign = (sign: number): number[] =>
    all.filter((row) => Math.sign(at(a.scores, row) - at(b.scores, row)) === sign);
  const rows = [1, -1, 0].flatMap((sign) => random.sample(withSign(sign), 2)).slice(0, MERGE_ROWS);
  const unused = all.filter((row) => !rows.includes(row));
  return [...rows, ...random.sample(unused, MERGE_ROWS - rows.length)];
}
