import { z } from "zod";
import { InputError } from "../../core/errors.js";
import { validate } from "../../core/validate.js";

import { Recipe } from "./grading/recipes.js";
import { KitChoice } from "./kits/kit.js";
import { inSweBenchForm } from "./sets.js";

function parseJson(value: unknown): unknown {
  try {
    return typeof value === "string" ? JSON.parse(value) : value;
  } catch {
    return value;
  }
}

/** Older rows hold a list as JSON text. */
const TestIds = z.preprocess(parseJson, z.array(z.string(), "expected a list of test IDs, or JSON text of one"));
const optionalText = z
  .string()
  .nullish()
  .transform((text) => text || undefined)
  .optional();

/** Names become paths and command arguments, so each is held to its usual form. */
const Fields = z.object({
  instance_id: z.string().regex(/^\w[\w.+-]{0,199}$/, "expected an ID such as django__django-11099"),
  repo: z.string().regex(/^\w[\w.-]*\/\w[\w.-]*$/, "expected owner/name"),
  version: z.string('expected text such as "1.10": as a number, it could not be told from 1.1'),
  base_commit: z.string().regex(/^[0-9a-f]{40}$/, "expected 40 hex digits"),
  problem_statement: z.string(),
  hints_text: optionalText,
  patch: z.string(),
  test_patch: z.string(),
  FAIL_TO_PASS: TestIds,
  PASS_TO_PASS: TestIds,
  image: optionalText.pipe(
    z
      .string()
      .regex(/^[a-z0-9][\w./:@-]*$/, "expected the name of an image")
      .optional(),
  ),
  eval_script: optionalText,
  log_parser: optionalText,
  eval_type: optionalText.pipe(z.literal("pass_and_fail", "only pass_and_fail rows can be graded").optional()),
  /** For the sets whose rows say how they are tested. */
  recipe: Recipe.optional(),
  /** For SWE-smith, the patch that breaks the image's code, and the test files that the agent does not get. */
  planted: z.object({ bug: z.string(), hidden: z.array(z.string()) }).optional(),
  /** For mined rows. `inline_tests` are test modules that stand at the end of a source file, by its path. */
  test_kit: KitChoice.optional(),
  inline_tests: z.record(z.string(), z.string()).optional(),
});

/** A SWE-bench instance, in the old layout or the new. */
export type SweRow = z.output<typeof Fields> & { id: string };

export function toRow(cells: unknown, place: string): SweRow {
  const fields = validate(Fields, inSweBenchForm(cells, place), place);
  return { id: fields.instance_id, ...fields };
}

const Notes = z.object({
  environment_setup_commit: Fields.shape.base_commit.optional().catch(undefined),
  created_at: z.coerce.date().optional().catch(undefined),
  /** What a mined row's tests need, and its text does not say. */
  unspecified: z.array(z.string()).optional().catch(undefined),
});
export type RowNotes = ReadonlyMap<string, z.infer<typeof Notes>>;

/** A job's identity holds a hash of each row, so the fields that decide no grade are kept beside the rows. */
export async function readRows(path: string): Promise<{ rows: SweRow[]; notes: RowNotes }> {
  const { readRecords } = await import("../data/records.js");
  const rows = new Map<string, SweRow>();
  const notes = new Map<string, z.infer<typeof Notes>>();
  for await (const { cells, place } of readRecords(path)) {
    const row = toRow(cells, place);
    if (rows.has(row.id)) throw new InputError(`${place}: ${row.id} is there twice. Keep one.`);
    rows.set(row.id, row);
    notes.set(row.id, Notes.parse(cells));
  }
  if (!rows.size) throw new InputError(`${path} holds no rows.`);
  return { rows: [...rows.values()], notes };
}
