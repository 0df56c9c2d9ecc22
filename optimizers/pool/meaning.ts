// Groups edits that say the same thing in different words.

import { at, groupBy, sum } from "../../core/lists.js";
import type { Edit } from "../shared/edits.js";
import { termsOf } from "../shared/terms.js";

/** The least mean cosine at which two groups of wordings are taken for one lesson. */
const ALIKE = 0.17;
/** The power of a word's inverse document frequency that is its weight. */
const RARITY = 4;

/** The cosine of two texts' words. Advice shares much stock phrasing, so only rare words count for much. */
export function similarityAmong(all: readonly string[]): (a: string, b: string) => number {
  const terms = new Map(all.map((text) => [text, termsOf(text)]));
  const weights = new Map(
    groupBy([...terms.values()].flat(), (term) => term).map((same) => [
      same[0],
      Math.log((terms.size + 1) / (same.length + 0.5)) ** RARITY,
    ]),
  );
  const vectors = new Map(
    [...terms].map(([text, own]) => {
      const total = sum(own.map((term) => weights.get(term) ?? 0)) || 1;
      return [text, new Map(own.map((term) => [term, Math.sqrt((weights.get(term) ?? 0) / total)]))];
    }),
  );
  return (a, b) => {
    const others = vectors.get(b);
    let cosine = 0;
    vectors.get(a)?.forEach((weight, term) => {
      cosine += weight * (others?.get(term) ?? 0);
    });
    return cosine;
  };
}

/** `named` are groups that are known to be alike. The rest join by average linkage of their words. */
export function groupByMeaning<E extends Edit>(edits: readonly E[], named: readonly (readonly E[])[]): E[][] {
  const similarity = similarityAmong(edits.map(({ text }) => text));
  const placed = new Set(named.flat());
  const likeness = (a: E, b: E): number => {
    if (a.component !== b.component || !a.text !== !b.text) return -Infinity;
    return a.text ? similarity(a.text, b.text) : Number(a.place === b.place);
  };
  const groups = [...named.map((group) => [...group]), ...edits.flatMap((edit) => (placed.has(edit) ? [] : [[edit]]))];
  // Summed over the members of two groups.
  const links = groups.map((one, i) =>
    groups.map((other, j) => (i === j ? -Infinity : sum(one.flatMap((a) => other.map((b) => likeness(a, b)))))),
  );
  for (;;) {
    let best = { into: -1, from: -1, link: ALIKE };
    links.forEach((row, from) => {
      for (let into = 0; into < from; into++) {
        const total = row[into] ?? 0;
        const link = total > best.link ? total / (at(groups, into).length * at(groups, from).length) : 0;
        if (link > best.link) best = { into, from, link };
      }
    });
    const { into, from } = best;
    if (from < 0) return groups;
    at(groups, into).push(...groups.splice(from, 1).flat());
    const [gone = []] = links.splice(from, 1);
    links[into] = at(links, into).map((link, index) => link + at(gone, index));
    for (const row of links) row[into] = at(row, into) + at(row.splice(from, 1), 0);
  }
}
