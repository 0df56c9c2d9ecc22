import { join } from "node:path";
import { planLooks } from "../../analysis/boundaries.js";
import type { Finding, Look } from "../../core/comparison.js";
import { CompareFile, SIDE_FOLDERS } from "../../core/comparison.js";
import { InputError } from "../../core/errors.js";
import { fileName } from "../../core/file-name.js";
import { admitRows, givenAway } from "../../core/gate.js";
import { hash } from "../../core/hash.js";
import { at, unique } from "../../core/lists.js";
import { plural } from "../../core/numbers.js";
import type { Notice } from "../../core/progress.js";
import { setupIdentity } from "../../protocol/setup.js";
import type { WorkSpec } from "../../protocol/work-kinds.js";
import { writeJson } from "../../system/files.js";
import { readStored } from "../../system/work-folder.js";
import { chooseRows } from "../run/rows.js";
import type { Side } from "./sides.js";

/** What is compared: each side after the first, against the first. */
export interface Question {
  sides: Side[];
  seed: number;
  split?: string;
}

export interface Comparing extends Question {
  dir: string;
  margin: number;
  maxRows?: number;
  repeats: number;
  asksOnlyIfWorse: boolean;
}

/** Without `--max-rows`. This many rows show a gain of 2 points. */
const MOST_GROUPS = 5000;

export function sideIdentity({ setup, candidate }: Side): object {
  return { ...setupIdentity(setup), candidate: candidate.id };
}

function identityOf({ sides, seed, split }: Question): object {
  return {
    ...Object.fromEntries(sides.map((side, index) => [at(SIDE_FOLDERS, index), sideIdentity(side)])),
    seed,
    split,
  };
}

export function workOf(question: Question & { dir: string }): WorkSpec {
  return { kind: "comparison", dir: question.dir, identity: identityOf(question) };
}

export function defaultFolder(question: Question): string {
  const { setup } = at(question.sides, 0);
  return join("runs", "compare", fileName(setup.names.dataset), hash(identityOf(question)).slice(0, 12));
}

export function readCompareFile(dir: string): CompareFile | undefined {
  return readStored(join(dir, "compare.json"), CompareFile);
}

/** All that a side's agent can read: its own texts, and the project's files that it is given as they are. */
function textOf({ setup: { topology }, candidate }: Side): string {
  const files = candidate.id === topology.bare?.id ? [] : (topology.instructions ?? []);
  const fixed = files.filter(({ path, loads }) => loads !== "never" && !(`file/${path}` in topology.seed.components));
  return [...Object.values(candidate.components), ...fixed.map(({ text }) => text)].join("\n");
}

/** The groups of rows, in the order in which they are to run. It reads the folder, and writes nothing. */
export function groupsToRun({ dir, sides, split, seed }: Comparing, notice: Notice): string[][] {
  const { task } = at(sides, 0).setup;
  const [asked, seen] = [
    chooseRows(task, { split: split ?? "all", offset: 0 }),
    sides.flatMap(({ searched }) => searched),
  ];
  const texts = sides.map(textOf);
  const groups = admitRows(task, { asked, seen, seed, texts, earlier: readCompareFile(dir)?.order });
  const unusable = [
    ...unique(task.rows.flatMap((row) => task.flawOf?.(row) ?? [])),
    ...(givenAway(task, texts).length ? ["only one side's instructions tell of its change"] : []),
  ];
  const place = split ? `the ${split} split` : task.name;
  if (!groups.length && unusable.length)
    throw new InputError(
      `No row of ${place} can count. For each, ${[...unusable, ...(seen.length ? ["a search has seen it"] : [])].join(", or ")}. Run \`mine\` with --model, or with a higher --limit.`,
    );
  if (!groups.length) throw new InputError(`A search has seen every row of ${place}. Give rows that it has not.`);
  const left = asked.length - groups.flat().length;
  const why = [
    seen.length > 0 && "seen by a search that wrote these texts",
    ...unusable,
    "copies",
    task.kinOf?.(at(task.rows, 0)).label !== undefined && "too many of one label",
  ];
  if (left) notice(`${left} of ${plural(asked.length, "row")} cannot count: ${why.filter(Boolean).join(", or ")}.`);
  return groups;
}

type Design = NonNullable<CompareFile["design"]>;

/** The stored design, or a new one where more is asked for, with the looks that this command may make. */
export function designOf(
  { dir, sides, maxRows, repeats }: Comparing,
  groups: readonly string[][],
): { design: Design; looks: Look[] } {
  let rows = 0;
  const fitting = groups.filter(({ length }, place) => {
    rows += length;
    return !place || (maxRows ? rows <= maxRows : place < MOST_GROUPS);
  }).length;
  const stored = readCompareFile(dir)?.design;
  const made = stored?.looks.slice(0, stored.made) ?? [];
  const extent = { groups: fitting, repeats: Math.max(repeats, made.at(-1)?.repeats ?? 1) };
  const planned = hash(stored?.extent ?? null) === hash(extent) ? [] : planLooks(made, extent, sides.length - 1);
  const design = stored && !planned.length ? stored : { extent, looks: [...made, ...planned], made: made.length };
  const beyond = fitting < groups.length ? design.looks.findIndex((look) => look.groups > fitting) : -1;
  // A look at any other count would be one more chance of a false verdict, so it gives none.
  const glance = { groups: fitting, repeats: 1, z: fitting + 1, chance: 0 };
  return { design, looks: beyond < 0 ? design.looks : beyond ? design.looks.slice(0, beyond) : [glance] };
}

export function writeCompareFile(
  comparing: Comparing,
  groups: readonly string[][],
  design: Design,
  findings: Finding[][],
): void {
  const { dir, sides } = comparing;
  const { names, task } = at(sides, 0).setup;
  const about = {
    dataset: names.dataset,
    sides: sides.map(({ name }) => name),
    simulated: sides.some(({ setup }) => setup.simulated),
    confidential: task.confidential ?? false,
  };
  const file: CompareFile = {
    schema: "promptgrid/compare@1",
    identity: identityOf(comparing),
    about,
    design,
    findings,
    order: groups.flat(),
  };
  writeJson(join(dir, "compare.json"), file);
}
