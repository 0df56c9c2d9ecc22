import { z } from "zod";
import { parseOrNothing } from "../core/json.js";
import { Recipe } from "./grading/recipes.js";
import { KitChoice } from "./kits/kit.js";

/** Older rows hold a list as JSON text. */
const TestIds = z.preprocess(
  (value) => (typeof value === "string" && parseOrNothing(value)) || value,
  z.array(z.string(), "expected a list of test IDs, or JSON text of one"),
);

const optionalText = z
  .string()
  .nullish()
  .transform((text) => text || undefined)
  .optional();

/** Names become paths and command arguments, so each is held to its usual form. */
export const RowFields = z.object({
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
  /** The kits of the further packages and languages that its tests lie in. */
  more_kits: z.array(KitChoice).optional(),
  inline_tests: z.record(z.string(), z.string()).optional(),
});

/** A change to make at a commit, and the tests that grade it, in SWE-bench's layout. */
export type CodingRow = z.output<typeof RowFields> & { id: string };

export const Notes = z.object({
  environment_setup_commit: RowFields.shape.base_commit.optional().catch(undefined),
  created_at: z.coerce.date().optional().catch(undefined),
  /** What a mined row's tests need, and its text does not say. */
  unspecified: z.array(z.string()).optional().catch(undefined),
  /** The words of its text that tell how the fix is made. */
  gives_fix: z.array(z.string()).optional().catch(undefined),
  /** The names that its tests need, and all else that nobody wrote down before its fix. */
  new_names: z.array(z.string()).optional().catch(undefined),
  telltales: z.array(z.string()).optional().catch(undefined),
});

export type RowNotes = ReadonlyMap<string, z.infer<typeof Notes>>;
