// The one gate for rows: which may count towards a score, and which of those count as one.

import { hash } from "./hash.js";
import { at, groupBy } from "./lists.js";
import type { Row, Task } from "./task.js";

export interface RowFacts {
  id: string;
  /** By `inputKey`. */
  key: string;
  group?: string;
  /** Given where every label must have as many rows. */
  label?: string;
}

export interface Gate<R> {
  /** The rows to choose from. The rest only link groups. */
  asked?: readonly R[];
  /** What a search saw. Their groups count for nothing. */
  seen?: readonly R[];
  /** A copy adds no evidence, so it stays only where each row needs its own result. */
  keepsCopies?: boolean;
  /** The IDs of rows that were admitted before. They keep their places. */
  earlier?: readonly string[];
  seed: number;
}

/** Equal for inputs that differ only in case or white space. */
export function inputKey(text: string): string {
  return text.toLowerCase().replace(/\s{2,}|[^\S ]/g, " ");
}

/** The groups that count, in an order that sorting the data does not change. The labels take turns. */
export function admit<R extends RowFacts>(all: readonly R[], gate: Gate<R>): R[][] {
  const { asked = all, seen = [], keepsCopies, earlier = [], seed } = gate;
  const familyOf = familiesIn(all);
  const [spoiled, places] = [new Set(seen.map(familyOf)), new Map(earlier.map((id, place) => [id, place]))];
  const unseen = asked.filter((row) => !spoiled.has(familyOf(row)));
  const original = (copies: R[]): R => copies.find(({ id }) => places.has(id)) ?? at(copies, 0);
  const distinct = keepsCopies ? unseen : groupBy(unseen, ({ key }) => key).map(original);
  const placed = (rows: readonly R[], by: (row: R) => string): R[] =>
    ranked(rows, (row) => hash(seed, by(row))).sort(
      (a, b) => (places.get(a.id) ?? places.size) - (places.get(b.id) ?? places.size),
    );
  const classes = groupBy(
    placed(distinct, ({ key }) => key),
    ({ label }) => label ?? null,
  );
  const fewest = classes.reduce((least, { length }) => Math.min(least, length), distinct.length);
  const even = (classes[0] ?? []).slice(0, fewest).flatMap((_, turn) => classes.map((own) => at(own, turn)));
  // A large group must be no likelier to come early than a small one.
  return groupBy(even.some(({ group }) => group) ? placed(even, ({ group, key }) => group ?? key) : even, familyOf);
}

export function ranked<T>(items: readonly T[], rankOf: (item: T) => string): T[] {
  return items
    .map((item) => ({ item, rank: rankOf(item) }))
    .sort((a, b) => (a.rank < b.rank ? -1 : Number(a.rank > b.rank)))
    .map(({ item }) => item);
}

/** Names a row's family: all the rows that shared inputs and groups link it to. */
export function familiesIn(rows: readonly RowFacts[]): (row: RowFacts) => string {
  const parents = new Map<string, string>();
  const rootOf = (name: string): string => {
    let root = name;
    while (parents.has(root)) root = parents.get(root) ?? root;
    if (root !== name) parents.set(name, root);
    return root;
  };
  for (const { key, group } of rows) {
    const [own, shared] = [rootOf(`input ${key}`), group && rootOf(`group ${group}`)];
    if (shared && own !== shared) parents.set(own, shared);
  }
  return ({ key }) => rootOf(`input ${key}`);
}

/** The rows whose change some of these instructions tell of, and some do not. Only one side would have the answer. */
export function givenAway(task: Task, texts: readonly string[]): string[] {
  const isUneven = (row: Row): boolean => new Set(texts.map((text) => task.givesAway?.(row, text))).size > 1;
  return task.givesAway ? task.rows.filter(isUneven).map(({ id }) => id) : [];
}

/** The gate for a task's rows, by their IDs. `texts` has the instructions of each side that is compared. */
export function admitRows(
  task: Task,
  { asked: given, seen = [], texts = [], ...gate }: Gate<string> & { texts?: readonly string[] },
): string[][] {
  const unusable = new Set([
    ...givenAway(task, texts),
    ...task.rows.filter((row) => task.flawOf?.(row)).map(({ id }) => id),
  ]);
  const asked = (given ?? task.rows.map(({ id }) => id)).filter((id) => !unusable.has(id));
  const facts = factsByRow(task);
  const of = (ids: readonly string[]): RowFacts[] => ids.flatMap((id) => facts.get(id) ?? []);
  const groups = admit([...facts.values()], { ...gate, asked: of(asked), seen: of(seen) });
  return groups.map((group) => group.map(({ id }) => id));
}

/** For each of these rows, the number of its group. Nothing where each row stands alone. */
export function groupNumbers(task: Task, rows: readonly string[]): number[] | undefined {
  const facts = factsByRow(task);
  const [familyOf, numbers] = [familiesIn([...facts.values()]), new Map<string, number>()];
  const groups = rows.map((id) => {
    const family = familyOf(facts.get(id) ?? { id, key: id });
    return numbers.get(family) ?? numbers.set(family, numbers.size).size - 1;
  });
  return numbers.size < rows.length ? groups : undefined;
}

const known = new WeakMap<Task, Map<string, RowFacts>>();

function factsByRow(task: Task): Map<string, RowFacts> {
  const facts =
    known.get(task) ??
    new Map(task.rows.map((row) => [row.id, { id: row.id, key: inputKey(task.view(row)), ...task.kinOf?.(row) }]));
  known.set(task, facts);
  return facts;
}
