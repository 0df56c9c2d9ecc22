import { z } from "zod";

export const RUNNERS = [
  "pytest",
  "vitest",
  "jest",
  "node",
  "bun",
  "go",
  "cargo",
  "maven",
  "gradle",
  "junit",
  "exit",
] as const;
export type Runner = (typeof RUNNERS)[number];

/** How a row's tests are run. */
export const KitChoice = z.object({
  runner: z.enum(RUNNERS),
  /** Replaces the runner's usual command. */
  command: z.string().optional(),
  /** Where it runs, from the repository's root. */
  directory: z.string().optional(),
  /** For Maven and Gradle, the module's folder from there. */
  module: z.string().optional(),
  /** Runs there first, with the patch applied. */
  build: z.string().optional(),
  /** The files to run, from the repository's root. By default they are those of the hidden tests. */
  files: z.array(z.string()).optional(),
  /** Tests that are not run, since they would hang or take the others down. With a list, the rest run one at a time. */
  skip: z.array(z.string()).optional(),
});
export type KitChoice = z.infer<typeof KitChoice>;

export interface TestResult {
  id: string;
  status: "PASSED" | "FAILED" | "SKIPPED";
  message?: string;
  /** True if it never ended, or ended the runner. */
  fatal?: boolean;
}

/** A test that must fail, under a name that the patch cannot know. */
export interface Canary {
  name: string;
  number: string;
}

/** How one runner's tests are run, read and guarded. Paths are relative to where it runs. */
export interface Kit {
  /** The files that hold tests. Only these are passed to the runner. */
  tests: RegExp;
  /** The files that configure the runner. A patch's changes to them are undone. */
  settings: RegExp;
  /** A script that runs the tests in `files`, or all if there are none, and writes its report to `$REPORT`. */
  command(files: string[], choice: KitChoice): string;
  /** A script that adds the canary beside the tests in a file. */
  plant?(file: string, canary: Canary): string;
  /** Gives nothing for a report that it cannot read. */
  read(report: string): TestResult[] | undefined;
}
