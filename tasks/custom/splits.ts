import { basename } from "node:path";
import { InputError } from "../../core/errors.js";
import { admit, familiesIn, ranked } from "../../core/gate.js";
import { hash } from "../../core/hash.js";
import { at, groupBy, maxBy, unique } from "../../core/lists.js";
import { plural } from "../../core/numbers.js";
import type { Splits } from "../../core/task.js";
import { head, suggest } from "../../core/text.js";
import { readYaml } from "../../system/input.js";
import type { CustomRow, PlacedRow } from "./rows.js";
import type { TaskSettings } from "./settings.js";
import { type SplitCounts, SplitLists } from "./task-file.js";

const SPLITS = ["train", "validation", "test"] as const;
export const COPIES = "repeat an input or a group of a later split, and are left out";
const COPIES_LISTED = 200;
type Groups = Record<(typeof SPLITS)[number], PlacedRow[]>;

const SPELLINGS = new Map<string, keyof Groups>([
  ...["train", "training"].map((name) => [name, "train"] as const),
  ...["validation", "validate", "valid", "val", "dev"].map((name) => [name, "validation"] as const),
  ...["test", "testing"].map((name) => [name, "test"] as const),
]);

export function splitNamed(text: string): keyof Groups | undefined {
  return SPELLINGS.get(text.toLowerCase());
}

/** Deals the rows into splits that share no input. */
export function splitRows(
  all: readonly PlacedRow[],
  settings: TaskSettings,
): { rows: CustomRow[]; splits: Splits; warnings: string[] } {
  const warnings: string[] = [];
  const warn = (rows: readonly PlacedRow[], what: string): void => {
    // A warning is stored with the job, which holds no paths.
    if (rows[0]) warnings.push(`Rows that ${what}: ${rows.length}, the first at ${basename(rows[0].place)}.`);
  };
  const { splitFile, splits } = settings;
  let groups: Groups;
  if (splitFile) groups = listed(all, splitFile);
  else if (all[0]?.split !== undefined && typeof splits !== "object") {
    groups = marked(all);
    warn(
      all.filter((row) => !row.split),
      "have no split, and are left out",
    );
  } else {
    if (settings.balanced) requireEachLabel(all, settings.path);
    const counts = typeof splits === "object" ? splits : { seed: 0 };
    groups = (settings.balanced ? dealtEvenly : dealt)(admit(all, counts), counts, settings.path);
    const repeats = repeatsIn(all);
    warn(repeats, "repeat an earlier row's input, and are left out");
  }
  const copies = copiesIn(groups, familiesIn(all));
  if (copies.length && settings.overlap !== "drop") throw new InputError(describeCopies(copies, settings.path));
  const copied = new Set(copies.map(({ copy }) => copy));
  warn([...copied], COPIES);
  for (const name of SPLITS) groups[name] = groups[name].filter((row) => !copied.has(row));
  const repeats = repeatsIn(Object.values(groups).flat());
  warn(repeats, `repeat an input of their own split${settings.id ? "" : ", and are left out"}`);
  for (const name of SPLITS) {
    const admitted = new Set(admit(groups[name], { keepsCopies: Boolean(settings.id), seed: 0 }).flat());
    groups[name] = groups[name].filter((row) => admitted.has(row));
  }
  const ids = SPLITS.map((name) => [name, groups[name].map(({ row }) => row.id)]);
  // Without an ID column, repeated inputs share an ID. The one that a split holds is kept, or else the first.
  const chosen = Object.values(groups).flat();
  if (settings.balanced)
    warnings.push(
      `Scores are balanced accuracy: each split has as many rows of each of its labels, from ${chosen.length} of ${all.length} rows.`,
    );
  const rows = new Map([...all, ...all.toReversed(), ...chosen].map(({ row }) => [row.id, row]));
  return { rows: [...rows.values()], splits: Object.fromEntries(ids), warnings };
}

function repeatsIn(rows: readonly PlacedRow[]): PlacedRow[] {
  const keys = new Set<string>();
  return rows.filter(({ key }) => keys.size === keys.add(key).size);
}

function marked(rows: readonly PlacedRow[]): Groups {
  const groups: Groups = { train: [], validation: [], test: [] };
  for (const row of rows) {
    if (!row.split) continue;
    const name = splitNamed(row.split);
    const given = head(row.split, 60);
    if (!name) throw new InputError(`${row.place}: there is no split "${given}". ${suggest(given, SPLITS)}`);
    groups[name].push(row);
  }
  return groups;
}

function listed(rows: readonly PlacedRow[], file: string): Groups {
  const lists = readYaml(file, SplitLists);
  const byId = new Map(rows.toReversed().map((row) => [row.row.id, row]));
  const homes = new Map<string, string>();
  const group = (name: keyof Groups): PlacedRow[] =>
    lists[name].map((id) => {
      const row = byId.get(id);
      if (!row)
        throw new InputError(`${file}: ${name} lists "${id}", which no row has. ${suggest(id, [...byId.keys()])}`);
      if (homes.has(id))
        throw new InputError(`${file}: "${id}" is in ${homes.get(id)} and again in ${name}. Keep one.`);
      homes.set(id, name);
      return row;
    });
  return { train: group("train"), validation: group("validation"), test: group("test") };
}

function countsFor(size: number, counts: SplitCounts, path: string): Record<keyof Groups, number> {
  const { test = Math.min(300, Math.round(size * 0.4)), validation = Math.min(50, Math.round(size / 4)) } = counts;
  const { train = Math.max(0, size - test - validation) } = counts;
  if (train + validation + test <= size) return { train, validation, test };
  throw new InputError(
    `${path}: splits asks for ${train} train, ${validation} validation and ${test} test rows, ` +
      `but there are ${size} different inputs to deal. Lower the counts.`,
  );
}

/** Test rows are dealt first. A split takes whole groups until it is full, and leaves one for each that follows. */
function dealt(units: readonly PlacedRow[][], counts: SplitCounts, path: string): Groups {
  const wanted = countsFor(units.flat().length, counts, path);
  const groups: Groups = { train: [], validation: [], test: [] };
  let next = 0;
  for (const [place, name] of SPLITS.toReversed().entries()) {
    const kept = SPLITS.toReversed()
      .slice(place + 1)
      .filter((later) => wanted[later]).length;
    const isShort = (): boolean =>
      groups[name].length < wanted[name] && (!groups[name].length || next < units.length - kept);
    while (next < units.length && isShort()) groups[name].push(...at(units, next++));
  }
  return groups;
}

/** Each row whose input or group is also in a later split, beside that row. */
function copiesIn(groups: Groups, familyOf: (row: PlacedRow) => string): { copy: PlacedRow; text: string }[] {
  const homes = new Map<string, { name: string; place: string }>();
  return SPLITS.toReversed().flatMap((name) =>
    groups[name].flatMap((copy) => {
      const home = homes.get(familyOf(copy)) ?? { name, place: copy.place };
      homes.set(familyOf(copy), home);
      return home.name === name
        ? []
        : { copy, text: `${copy.place} (${name}) is ${basename(home.place)} (${home.name})` };
    }),
  );
}

function describeCopies(copies: readonly { text: string }[], path: string): string {
  const more = copies.length - COPIES_LISTED;
  return [
    `${plural(copies.length, "row")} ${copies.length > 1 ? "have" : "has"} the same input or group as a row of a later split. A gain there could be memory.`,
    ...copies.slice(0, COPIES_LISTED).map(({ text }) => `  ${text}`),
    ...(more > 0 ? [`  and ${more} more`] : []),
    `Remove them, or add "overlap: drop" to ${path}, which leaves out these earlier copies.`,
  ].join("\n");
}

/** Deals each label's rows alike. The counts are of all labels together. */
function dealtEvenly(units: readonly PlacedRow[][], counts: SplitCounts, path: string): Groups {
  if (units.some(({ length }) => length > 1)) return dealt(units, counts, path);
  const classes = groupBy(units, ([row]) => row?.label);
  const [size, { length }] = [classes[0]?.length ?? 0, classes];
  const share = (count: number): number => Math.max(1, Math.floor(count / length));

  const { test, validation, train } = countsFor(size * length, counts, path);
  const each = { seed: counts.seed, test: share(test), validation: share(validation) };
  const parts = classes.map((own) => dealt(own, { ...each, train: counts.train && share(train) }, path));
  const joined = (name: keyof Groups): PlacedRow[] =>
    ranked(
      parts.flatMap((part) => part[name]),
      ({ key }) => hash(counts.seed + 1, key),
    );
  return { train: joined("train"), validation: joined("validation"), test: joined("test") };
}

function requireEachLabel(rows: readonly PlacedRow[], path: string): void {
  const sizeOf = (own: PlacedRow[]): number => unique(own.map(({ key }) => key)).length;
  const rarest = maxBy(
    groupBy(rows, ({ label }) => label),
    (own) => -sizeOf(own),
  );
  if (sizeOf(rarest) >= SPLITS.length) return;
  const fault = `balanced needs 3 rows of each label, and "${head(at(rarest, 0).row.expected.join(), 60)}" has ${sizeOf(rarest)}`;
  throw new InputError(`${path}: ${fault}. Add rows, or leave that label out with where.`);
}
