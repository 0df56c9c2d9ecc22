import { z } from "zod";

export const REPO_TASK = "promptgrid/repo-task@1";

/** The `task.yaml` that `mine` writes. Paths are relative to it. Other keys are settings of a SWE task. */
export const RepoTaskFile = z.looseObject({
  schema: z.literal(REPO_TASK),
  name: z.string().min(1),
  repository: z.string().min(1).describe("The git repository that the rows come from."),
  data: z.string().min(1),
  splits: z.unknown().optional(),
  setup: z.string().optional().describe("Installs the dependencies, in place of the language's usual way."),
  test: z.string().optional().describe("The test command that new rows are mined with."),
});
export type RepoTaskFile = z.infer<typeof RepoTaskFile>;
