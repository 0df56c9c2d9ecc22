import { z } from "zod";
import { COMMON_SETTINGS, location, measured, Path, type ValuesOf } from "../declared.js";

const EVALS = ["singularity", "apptainer", "docker", "podman", "bwrap", "local", "none"] as const;

const characters = z.coerce.number().int().min(0);
const seconds = z.number().positive().max(86_400);
const Registry = z
  .string()
  .regex(/^[a-z0-9][\w.:/-]*$/i, "expected a host, with a port or path if needed")
  .refine((host) => !host.includes("://"), "leave out the scheme");

/** Other harnesses name Verified by its one split, `test`. */
function subsetName(name: unknown): string {
  return name === "test" ? "verified" : String(name).toLowerCase();
}

const SHARED = {
  splits: COMMON_SETTINGS.splits,
  repo: measured(z.preprocess((names) => [names].flat(), z.array(z.string())).optional(), {
    form: "list",
    value: "owner/name",
    help: "only the rows of these repositories, separated by commas",
  }),
  hints: measured(z.boolean().default(true), { form: "switch", help: "leave the issue's comments out" }),
  problem_char_budget: measured(characters.default(16_000), { form: "number", variable: "SWE_PROBLEM_CHAR_BUDGET" }),
  hints_char_budget: measured(characters.default(4000), { form: "number", variable: "SWE_HINTS_CHAR_BUDGET" }),
  test_timeout: measured(seconds.default(1800), {
    form: "number",
    value: "seconds",
    help: "the limit on one test run (default: 1800)",
  }),
  test_network: measured(z.boolean().default(false), {
    form: "switch",
    help: "let the tests, and so the patched code, use the network",
  }),
  /** Set by `run --skip-eval`. */
  skip_eval: measured(z.boolean().default(false)),
  workdir_root: location(Path, {
    form: "path",
    value: "dir",
    help: "where working copies go (default: the temporary folder)",
  }),
  keep_workdirs: location(z.boolean().default(false), {
    form: "switch",
    help: "keep each finished workspace, under --workdir-root or runs/workdirs",
  }),
};

export const SWE_MINI_SETTINGS = {
  ...SHARED,
  eval: location(z.enum(["local", "none"]).optional(), { value: "back end", help: "local, or none" }),
};

export const REPO_SETTINGS = { data: COMMON_SETTINGS.data, ...SHARED };

export const SWE_SETTINGS = {
  data: COMMON_SETTINGS.data,
  subset: measured(
    z.preprocess(subsetName, z.enum(["verified", "lite", "full", "full-v5", "multilingual"])).default("verified"),
    {
      value: "name",
      help: "verified (default), lite, full, full-v5 or multilingual",
    },
  ),
  revision: measured(z.string().optional()),
  ...SHARED,
  eval: location(z.enum(EVALS).optional(), {
    value: "back end",
    help: "singularity, docker, bwrap, local or none (default: the best that works)",
  }),
  envs: location(Path, {
    form: "path",
    value: "file",
    help: "Python environments of your own, in place of those that --eval local builds",
  }),
  repo_cache: location(Path, { form: "path", value: "dir", help: "clones named owner__name, for --eval local" }),
  sif_dir: location(Path, { form: "path", variable: "SWE_SIF_DIR" }),
  image_registry: location(Registry.optional(), { value: "host", help: "a mirror to pull the images from" }),
  image_disk_gb: location(z.number().positive().default(120), {
    form: "number",
    value: "n",
    help: "the cap on images kept (default: 120)",
  }),
  pull_timeout: location(seconds.default(900)),
};

export type SharedSettings = ValuesOf<typeof SHARED> & { eval?: string };
export type SweSettings = ValuesOf<typeof SWE_SETTINGS>;
