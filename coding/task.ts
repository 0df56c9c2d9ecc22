import { join } from "node:path";
import { InputError } from "../core/errors.js";
import type { Grade } from "../core/rollout.js";
import type { Splits, Task } from "../core/task.js";
import { clip } from "../core/text.js";
import { assetPath, readAsset } from "../system/assets.js";
import { CHECKOUT_TOOLS } from "../tools/checkout/index.js";
import type { Backend } from "./backends/backend.js";
import { sameVote } from "./diff.js";
import { openEpisode } from "./episode.js";
import { GRADER_VERSION, Grader } from "./grading/grader.js";
import { verdictFields } from "./grading/report.js";
import { describeOnlineRows } from "./network.js";
import { sweOutputs } from "./outputs.js";
import { referenceFor } from "./reference.js";
import type { CodingRow } from "./row.js";

/** A task whose answers are patches, with what `grade` needs. */
export interface CodingTask extends Task<CodingRow> {
  backend: Backend;
  grader: Grader;
}

export interface CodingSettings {
  hints: boolean;
  problem_char_budget: number;
  hints_char_budget: number;
  test_timeout: number;
  test_network: boolean;
  skip_eval?: boolean;
  eval?: string;
  keep_workdirs?: boolean;
  workdir_root?: string;
}

/** A source of rows, and where they run. */
export interface CodingParts {
  name: string;
  rows: CodingRow[];
  splits: Splits;
  warnings?: string[];
  backend: Backend;
  settings: CodingSettings;
  /** Where the rows came from, for the identity. */
  source?: string;
  /** What the official harness's `--dataset_name` would be. */
  datasetName?: string;
}

const NO_PATCH = "Not resolved: no file in the checkout was changed, so there is no patch.";

export function isCodingTask(task: Task): task is CodingTask {
  return "backend" in task;
}

export function makeCodingTask(parts: CodingParts): CodingTask {
  const { name, rows, splits, backend, settings } = parts;
  const { hints, problem_char_budget, hints_char_budget, test_timeout, test_network } = settings;
  const limits = { timeoutSeconds: test_timeout, network: test_network };
  const grader = new Grader(backend, limits);
  const graded = !settings.skip_eval;
  if (graded && settings.eval === "none") {
    throw new InputError("With eval: none no tests run, so there is no score. Only `run --skip-eval` can use it.");
  }
  const keepIn = settings.keep_workdirs ? (settings.workdir_root ?? join("runs", "workdirs")) : undefined;

  const validation = new Set(splits.validation);
  backend.retain?.(rows.filter((row) => validation.has(row.id)));

  const inJobs = new Set([splits.train, splits.validation, splits.test].flat());
  const lacking = backend.lacks?.(rows.filter((row) => inJobs.has(row.id)));

  const isPython = rows.every((row) => !row.test_kit) && rows.some((row) => /\.py\b/.test(row.patch + row.test_patch));
  const inLanguage = (text: string): string => (isPython ? text : text.replace("a Python repository", "a repository"));

  function view(row: CodingRow): string {
    const issue = clip(row.problem_statement.trim(), problem_char_budget);
    const comments = hints && hints_char_budget > 0 && row.hints_text?.trim();
    return comments ? `${issue}\n\nComments on the issue:\n${clip(comments, hints_char_budget)}` : issue;
  }

  return {
    name,
    rows,
    backend,
    grader,
    view,
    outputs: sweOutputs(parts),
    variables: ["problem_statement", "repo", "working_dir"],

    description: inLanguage("Resolve an issue in a Python repository by editing its source files."),
    identity: {
      grader: GRADER_VERSION,
      eval: backend.name,
      graded,
      ...backend.identity,
      source: parts.source,
      hints,
      problem_char_budget,
      hints_char_budget,
      test_timeout,
      test_network,
    },
    splits,
    warnings: [parts.warnings ?? [], lacking ?? []].flat(),
    prompt: inLanguage(readAsset("coding/prompts/solver.md")),
    contract: readAsset("coding/prompts/contract.md"),
    tools: CHECKOUT_TOOLS,
    sandboxed: true,
    limits: { steps: 50, tokens: 2_000_000 },
    teams: assetPath("coding/team.yaml"),
    gold: (row) => row.patch,
    reference: (row) => referenceFor(row, name === "swe-mini"),
    sameAnswer: sameVote,
    check: async (row) => void (await (graded ? grader.check(row) : backend.testbed(row))),
    preparation: {
      lacks: backend.lacks,
      async needs(some) {
        const online = graded && !test_network && describeOnlineRows(some.map((row) => row.id));
        return [...(online ? [online] : []), ...(await backend.needs(some))];
      },
      expect: backend.expect,
      isSlow: name !== "swe-mini",
      tooManyToCheck: backend.tooManyToCheck,
      environment: async (row) => (backend.builds ? (await backend.testbed(row)).description : undefined),
    },
    close: backend.close,
    open: async (row, { mounts }) => openEpisode(row, await backend.testbed(row), { issue: view(row), mounts, keepIn }),
    async score(row, { text, details }): Promise<Grade> {
      if (!graded) return { score: 0, feedback: "Not graded.", details: { graded } };
      const verdict = text.trim() ? await grader.grade(row, text) : undefined;
      return {
        score: verdict?.resolved ? 1 : 0,
        feedback: [verdict?.feedback ?? (details?.patch_note ? "" : NO_PATCH), details?.patch_note].join("\n").trim(),
        details: verdictFields(verdict, backend.name),
      };
    },
  };
}
