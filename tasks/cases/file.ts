import { z } from "zod";
import { EnvironmentChoices } from "../../coding/environments/choices.js";
import { Checks } from "../../core/checks.js";

export const CASES = "promptgrid/cases@1";
const text = z.string().trim().min(1);

const Place = z.object({
  workspace: text
    .describe("A repository or a folder, of which each rollout gets a copy. Default: this file's folder.")
    .optional(),
  setup: z
    .string()
    .describe('Installs its dependencies, once. Default: as detected. With "", nothing is installed.')
    .optional(),
});

const Case = z.strictObject({
  id: z.union([text, z.int().transform(String)]).describe("Its name in results."),
  prompt: text.describe("The request, as the agent gets it."),
  checks: Checks.default([]).describe("Checks for this case alone."),
  group: text.describe("Cases that share this are not independent. They stay in one split, and count once.").optional(),
  ...Place.shape,
});

const Trigger = z.strictObject({
  prompt: text.describe("The request."),
  opens: text.nullable().default(null).describe("The one skill that it should open. Default: none."),
});
export type Trigger = z.infer<typeof Trigger>;

const marks = z.array(z.coerce.string()).default([]);
/** What `audit` needs in order only to add to the file later. Rules are known by a hash of their words. */
export const Drafted = z.strictObject({
  by: text.describe("The model that wrote this file."),
  rules: marks.describe("The rules and skills that it has written for."),
  background: marks.describe("Those that state a fact."),
  cannot_arise: marks.describe("Those that cannot arise in a sandbox."),
});
export type Drafted = z.infer<typeof Drafted>;

/** `cases.yaml`. Paths are relative to it. */
export const CasesFile = z.strictObject({
  schema: z.literal(CASES).optional().describe("The version of this format."),
  name: text.optional().describe("The task's name in results. Default: the file's."),
  ...EnvironmentChoices.shape,
  ...Place.shape,
  checks: Checks.default([]).describe("Checks for every case."),
  cases: z.array(Case).default([]).describe("Requests that give the rules a chance to be broken."),
  triggers: z
    .array(Trigger)
    .default([])
    .describe("Requests that test only which skill is opened. They end as soon as that is known."),
  drafted: Drafted.optional().describe("Written by audit."),
});
export type CasesFile = z.infer<typeof CasesFile>;
