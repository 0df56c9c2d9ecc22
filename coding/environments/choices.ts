import { posix } from "node:path";
import { z } from "zod";

export const Language = z.enum(["python", "javascript", "go", "rust", "jvm"]);
export type Language = z.infer<typeof Language>;

/** Stands for whatever each commit's own files say. */
export const AUTO = "auto";

const Command = z.string().min(1);

export const ProjectChoice = z.strictObject({
  directory: z
    .string()
    .transform((path) => posix.join(path, "."))
    .refine((path) => !/^(\/|\.\.(\/|$))/.test(path), "expected a folder within the repository"),
  language: Language,
  install: z
    .union([Command, z.literal(false)])
    .optional()
    .describe("Installs its dependencies, in its folder. With false, nothing is installed."),
  build: Command.optional().describe("Runs before its tests, in their package, without a network. For new rows."),
  test: Command.optional().describe("Runs its tests, in their package. For new rows."),
});
export type ProjectChoice = z.infer<typeof ProjectChoice>;

/** What a task file may say of its environment, in place of what is detected. */
export const EnvironmentChoices = z.object({
  setup: z
    .string()
    .optional()
    .describe("Installs all the dependencies, in place of each project's usual way. If empty, nothing is installed."),
  projects: z.array(ProjectChoice).optional().describe("Projects that every row gets, and their commands."),
  tools: z
    .record(z.string().regex(/^[a-z0-9][\w.-]*$/), z.string('put the version in quotes, as in "3.10"'))
    .optional()
    .describe("Versions of toolchains and package managers. Any other name is a package of conda-forge."),
});
export type EnvironmentChoices = z.infer<typeof EnvironmentChoices>;

export function unlessAuto<T>(value: T): T | undefined {
  return value === AUTO ? undefined : value;
}
