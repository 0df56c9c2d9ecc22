import { z } from "zod";
import { EnvironmentChoices } from "../../coding/environments/choices.js";
import { Checks } from "../../core/checks.js";

export const REPO_TASK = "promptgrid/repo-task@1";

/** The `task.yaml` that `mine` writes. Paths are relative to it. Other keys are settings of a SWE task. */
export const RepoTaskFile = z.looseObject({
  schema: z.literal(REPO_TASK),
  name: z.string().min(1),
  repository: z.string().min(1).describe("The git repository that the rows come from."),
  data: z.string().min(1),
  splits: z.unknown().optional(),
  ...EnvironmentChoices.shape,
  checks: Checks.default([]).describe("Checks on what the agent did. Together they are worth as much as the tests."),
  test: z.string().optional().describe("The test command that new rows are mined with."),
});
export type RepoTaskFile = z.infer<typeof RepoTaskFile>;
