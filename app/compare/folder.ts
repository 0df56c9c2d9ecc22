import { join } from "node:path";
import { z } from "zod";
import { InputError } from "../../core/errors.js";
import { fileName } from "../../core/file-name.js";
import { hash } from "../../core/hash.js";
import type { Notice } from "../../core/progress.js";
import { rowOf, setupIdentity } from "../../protocol/setup.js";
import type { WorkSpec } from "../../protocol/work-kinds.js";
import { writeJson } from "../../system/files.js";
import { readStored } from "../../system/work-folder.js";
import { chooseRows } from "../run/rows.js";
import type { Side } from "./sides.js";

/** What is compared. */
export interface Question {
  sides: [Side, Side];
  seed: number;
  split?: string;
}

/** `compare.json`. `order` only grows, so rows that join the data later come last. */
const CompareFile = z.object({
  schema: z.literal("promptgrid/compare@1"),
  identity: z.unknown(),
  order: z.array(z.string()),
});

export function sideIdentity({ setup, candidate }: Side): object {
  return { ...setupIdentity(setup), candidate: candidate.id };
}

function identityOf({ sides: [a, b], seed, split }: Question): object {
  return { a: sideIdentity(a), b: sideIdentity(b), seed, split };
}

export function workOf(question: Question & { dir: string }): WorkSpec {
  return { kind: "comparison", dir: question.dir, identity: identityOf(question) };
}

export function defaultFolder(question: Question): string {
  const [{ setup }] = question.sides;
  return join("runs", "compare", fileName(setup.names.dataset), hash(identityOf(question)).slice(0, 12));
}

/** The rows in the order in which they are to run. It reads the folder, and writes nothing. */
export function orderOfRows(dir: string, question: Question, notice: Notice): string[] {
  const stored = readStored(join(dir, "compare.json"), CompareFile);

  const unseen = new Set(unseenRows(question, notice));
  const earlier = stored?.order.filter((row) => unseen.delete(row)) ?? [];
  const places = new Map([...unseen].map((row) => [row, hash(question.seed, "compare", row)]));
  return [...earlier, ...[...unseen].sort((a, b) => (`${places.get(a)}` < `${places.get(b)}` ? -1 : 1))];
}

export function sealFolder(dir: string, question: Question, order: readonly string[]): void {
  writeJson(join(dir, "compare.json"), { schema: "promptgrid/compare@1", identity: identityOf(question), order });
}

/** A row counts as seen if a search had its ID, or another row with the same input. */
function unseenRows({ sides, split }: Question, notice: Notice): string[] {
  const [{ setup }] = sides;
  const { task } = setup;
  const asked = chooseRows(task, { split: split ?? "all", offset: 0 });
  const searched = new Set(sides.flatMap((side) => side.searched));
  const inputOf = (id: string): string => task.view(rowOf(setup, id));
  const inputs = new Set([...searched].filter((id) => setup.rows.has(id)).map(inputOf));
  const unseen = inputs.size ? asked.filter((id) => !searched.has(id) && !inputs.has(inputOf(id))) : asked;
  if (!unseen.length) {
    throw new InputError(
      `A search has seen every row of ${split ? `the ${split} split` : task.name}. Give rows that it has not.`,
    );
  }
  if (split && unseen.length < asked.length)
    notice(`${asked.length - unseen.length} rows of the ${split} split are left out, since a search saw them.`);
  return unseen;
}
