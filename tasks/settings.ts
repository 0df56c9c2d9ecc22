// The settings of the benchmarks. They stand apart from the tasks, so that help loads none of those.

import { z } from "zod";
import { COMMON_SETTINGS, location, measured, memoryBytes, Path, PYTHON } from "./declared.js";

export const GPQA_SETTINGS = {
  ...COMMON_SETTINGS,
  shuffle_seed: measured(z.int().default(0), {
    form: "number",
    value: "n",
    help: "the order of the options (default: 0)",
  }),
};

const Wikipedia = z
  .string()
  .refine(
    (value) => ["live", "offline"].includes(value) || (/^https?:/.test(value) && URL.canParse(value)),
    "give live, offline, or the address of a MediaWiki api.php",
  );

export const HOTPOTQA_SETTINGS = {
  ...COMMON_SETTINGS,
  wikipedia: measured(Wikipedia.default("live"), {
    value: "source",
    help: "live (default), offline, or the address of a MediaWiki api.php",
  }),
  user_agent: location(z.string().default("promptgrid (an evaluation harness for LLM agents) undici"), {
    variable: "WIKIPEDIA_USER_AGENT",
  }),
};

export const LCB_SETTINGS = {
  ...COMMON_SETTINGS,
  difficulty: measured(z.enum(["easy", "medium", "hard"]).optional(), { value: "name", help: "easy, medium or hard" }),
  platform: measured(z.enum(["codeforces", "leetcode", "atcoder"]).optional(), {
    value: "name",
    help: "codeforces, leetcode or atcoder",
  }),
  python: PYTHON,
  memory_bytes: memoryBytes("LCB_FUNCTIONAL_MEMORY_BYTES"),
};

export const APPS_SETTINGS = {
  ...COMMON_SETTINGS,
  difficulty: measured(z.enum(["introductory", "interview", "competition"]).optional(), {
    value: "name",
    help: "introductory, interview or competition",
  }),
  max_tests_per_row: measured(z.int().default(0), {
    form: "number",
    value: "n",
    help: "run only the first tests (default: 0, all)",
  }),
  python: PYTHON,
  memory_bytes: memoryBytes("APPS_CALL_BASED_MEMORY_BYTES"),
};

export const CATEGORIES = ["simple", "multiple", "parallel", "parallel_multiple"] as const;

export const BFCL_SETTINGS = {
  ...COMMON_SETTINGS,
  category: measured(z.enum(["all", ...CATEGORIES]).default("all"), {
    value: "name",
    help: "all (default), simple, multiple, parallel or parallel_multiple",
  }),
};

export const TOOLHOP_SETTINGS = {
  ...COMMON_SETTINGS,
  lenient: measured(z.boolean().default(true), {
    form: "switch",
    help: "do not pass a row only because a tool's result contains the answer",
  }),
  python: PYTHON,
  result_characters: measured(z.int().min(1).default(6000), {
    form: "number",
    variable: "TOOLHOP_TOOL_RESULT_CHAR_BUDGET",
  }),
  max_turns: measured(z.int().min(1).default(9), { form: "number", variable: "TOOLHOP_MAX_TURNS" }),
};

export const SCORERS = ["official", "keyword", "upstream"] as const;

export const APIBANK_SETTINGS = {
  ...COMMON_SETTINGS,
  apibank_root: location(Path, {
    form: "path",
    value: "dir",
    help: "your copy of API-Bank",
    variable: "APIBANK_ROOT",
    gridWins: true,
  }),
  level: measured(
    z.coerce
      .string()
      .pipe(z.enum(["all", "1", "2", "3"]))
      .default("all"),
    { value: "level", help: "all (default), 1, 2 or 3" },
  ),
  toolsearcher_scorer: measured(z.enum(SCORERS).default("official"), {
    value: "name",
    help: "official (default), keyword or upstream",
  }),
  toolsearcher_model: measured(z.string().default("sentence-transformers/paraphrase-MiniLM-L3-v2"), {
    variable: "APIBANK_TOOLSEARCHER_MODEL",
  }),
  python: PYTHON,
};
