import { balancedAccuracy } from "../core/classes.js";
import type { WeighedEdit } from "../core/job.js";
import { duration, percent, plural, signed, spending } from "../core/numbers.js";
import type { Spent } from "../core/spent.js";
import { explainStop, sumUpComparison, waysOn } from "./comparison-words.js";
import type { Step, TeamPoint } from "./lineage.js";
import type { TestRow } from "./rows.js";
import type { Standing } from "./standing.js";
import type { Story } from "./story.js";
import { intervalWords, shift } from "./words.js";

const ROWS_NAMED = 4;

/** The test rows whose score changed, the largest rise first. */
export function flippedRows({ rows }: Pick<Story, "rows">): TestRow[] {
  return rows.filter((row) => changeOn(row) !== 0).sort((a, b) => changeOn(b) - changeOn(a));
}

/** The steps to list. Kinds that come by the dozen and would bury the rest are folded under a remark. */
export function listedSteps({ lineage }: Story): { listed: Step[]; folded: { remark: string; steps: Step[] }[] } {
  const switched = ({ team, parents }: Step): boolean => team !== lineage[parents[0] ?? 0]?.team;
  const kinds = {
    "proposals were not run alone": lineage.filter((step) => step.status === "not_run"),
    "teams were tried and rejected": lineage.filter((step) => step.status === "rejected" && switched(step)),
  };
  const folded = Object.entries(kinds)
    .filter(([, steps]) => steps.length > 2)
    .map(([kind, steps]) => ({ remark: `${steps.length} more ${kind}`, steps }));
  const hidden = new Set(folded.flatMap(({ steps }) => steps));
  return { listed: lineage.filter((step) => !hidden.has(step)), folded };
}

export function standingOf({ chosen, on_front }: TeamPoint): string {
  return [chosen && "chosen", on_front && "on the front"].filter(Boolean).join(", ");
}

export function originOf({ parents, charged }: Step): string {
  return parents.length ? `from ${parents.map((parent) => `#${parent}`).join(" + ")} at rollout ${charged}` : "";
}

export function changeOn({ baseline, deployed }: TestRow): number {
  return deployed.score - baseline.score;
}

export function scoreText(score: number): string {
  return String(Number(score.toFixed(2)));
}

export function statusText({ status }: Step): string {
  return status === "seed" ? "baseline" : status.replace("_", " ");
}

/** What to call the difference between the baseline and the search's best. */
export function changesHeading({ status, selection, best }: Story): string {
  if (best?.is_chosen === false) return "What the search is trying";
  if (best && !best.changes.length && best.team === best.seed_team) return "What changed";
  if (selection)
    return selection.fallback_reason ? "What the search changed, and validation turned down" : "What changed";
  return status === "optimize" ? "What has changed so far" : "What changed, if validation agrees";
}

export function explainNoChange({ status }: Story): string {
  return status === "optimize" ? "Nothing so far." : "Nothing: the search found no candidate better than the baseline.";
}

/** A job's confirmation or ablation that has not finished. */
export function explainParts({ parts }: Story): string[] {
  return parts.flatMap(({ kind, standing }) =>
    standing ? `Its ${kind} is not finished. ${explainStanding(standing)}` : [],
  );
}

/** A method such as `identity` proposes nothing, so there is nothing to tell of its search. */
export function hasSearched({ status, lineage, budget }: Story): boolean {
  return status === "optimize" || lineage.length > 1 || budget.charged > 0;
}

/** What `compare` found of the job, beside the protocol's test. */
export function explainConfirmation({ confirmation }: Story): string {
  if (!confirmation) return "";
  const cautions = confirmation.cautions.map((text) => `Caution: ${text}`);
  return [
    sumUpComparison(confirmation, "The deployed candidate"),
    explainStop(confirmation),
    ...waysOn(confirmation),
    ...cautions,
  ]
    .join(" ")
    .trim();
}

export interface Fact {
  name: string;
  value: string;
  detail: string;
}

/** The job's headline figures, as far as it has come. */
export function factsOf({
  figures,
  selection,
  budget,
  stop_reason,
  progress,
  objective,
  test_cost,
  standing,
  skills,
  classes,
  used,
  spent: { total, ...parts },
}: Story): Fact[] {
  const isForCost = objective.kind === "cost";
  const outcomes = {
    validation_tie: `${isForCost ? "no cheaper" : "a tie"}, so the baseline stays`,
    validation_regression: `worse${isForCost ? " by more than the margin" : ""}, so the baseline stays`,
    tests_regression: "it got less of the work itself done, so the baseline stays",
    deployed: `${isForCost ? "cheaper and within the margin" : "higher"}, so it was deployed`,
  };
  const best = progress.at(-1)?.best;
  const shares = Object.entries(parts).map(([purpose, spent]) => `${purpose} ${spending(spent)}`);
  const spent = total && usedAndPaid(used, total);
  const facts = [
    isForCost
      ? { name: "Objective", value: "cost", detail: `within ${plural(objective.margin, "point")} of score` }
      : null,
    test_cost && { name: "Cost", ...costWords(test_cost) },
    figures && {
      name: "Gain",
      value: `${signed(figures.mean_delta_pp)} points`,
      detail: intervalWords(figures.confidence_interval_delta_pp, figures.rows),
    },
    figures && {
      name: "Test",
      value: shift(figures.baseline_mean, figures.deployed_mean),
      detail: `on ${plural(figures.rows, "row")}`,
    },
    classes && {
      name: "Balanced",
      value: shift(balancedAccuracy(classes.baseline), balancedAccuracy(classes.deployed)),
      detail: `mean recall of ${classes.baseline.length} classes`,
    },
    ...skills.map(({ path, rollouts, baseline, deployed }) => ({
      name: "Opened",
      value: `${baseline} → ${deployed} of ${plural(rollouts, "test row")}`,
      detail: path,
    })),
    selection && {
      name: "Validation",
      value: shift(selection.baseline_validation_score, selection.incumbent_validation_score),
      detail: outcomes[selection.fallback_reason ?? "deployed"],
    },
    {
      name: "Search",
      value: `${budget.charged} of ${budget.maximum} rollouts`,
      detail: stop_reason
        ? `stopped: ${stop_reason.replaceAll("_", " ")}`
        : best === undefined
          ? ""
          : `best so far ${percent(best)}`,
    },
    spent && {
      name: spent.paid ? "Used" : "Spent",
      value: spent.used,
      detail: [spent.paid || (shares.length > 1 && shares.join("; ")), standing && capText(standing)]
        .filter(Boolean)
        .join("; "),
    },
  ];
  return facts.flatMap((fact) => fact ?? []);
}

/** The deployed candidate's cost on the test rows, against the baseline's. */
export function costWords({ ratio, ci95, unit }: NonNullable<Story["test_cost"]>): Omit<Fact, "name"> {
  const change = (share: number): string => `${signed(100 * (share - 1))}%`;
  return {
    value: `${change(ratio)} ${unit}`,
    detail: ci95 ? `95% interval ${ci95.map(change).join(" to ")}` : "too few rows for an interval",
  };
}

/** An edit's line in a table, under `EDIT_COLUMNS`. */
export function editCells(edit: WeighedEdit): string[] {
  const { component, before, after, rows, tried, effect_pp, error_pp, cost_ratio } = edit;
  const change = before ? (after ? `replace "${before}" with "${after}"` : `delete "${before}"`) : `add "${after}"`;
  const cost = cost_ratio === undefined ? "" : `, cost ${signed(100 * (cost_ratio - 1))}%`;
  const support =
    rows.slice(0, ROWS_NAMED).join(", ") + (rows.length > ROWS_NAMED ? ` and ${rows.length - ROWS_NAMED} more` : "");
  return [
    `${component}: ${change}`,
    edit.kept ? "kept" : "dropped",
    `${signed(effect_pp)} ± ${error_pp.toFixed(1)} points${cost}`,
    plural(tried, "rollout"),
    support,
  ];
}

export const EDIT_COLUMNS = ["Edit", "Outcome", "Estimated effect", "Tried in", "Suggested by"];
export const EDIT_EFFECTS =
  "These are the search's own estimates, with one standard error. They lean high for the kept edits. The command ablate measures them afresh.";

const STATES: Record<Standing["state"], string> = {
  running: "Running",
  cap: "Paused at its spending cap",
  unauthorized: "Paused, since the model's server refused its key or account",
  server: "Paused by a fault of the model's server",
  outage: "Paused by a fault of a sandbox, a grader or a service",
  disk: "Paused by a full disk",
  request: "Stopped on request",
  phase: "Stopped after the phase that --phase asked for",
  error: "Stopped by an error",
  killed: "Stopped without a word, as if it was killed",
  paused: "Not running",
};

/** Whether an unfinished job runs or why it does not, and how far it has come. */
export function explainStanding({ state, phase, done, total, seconds_left }: Standing): string {
  const left = seconds_left === null ? "" : `, and about ${duration(seconds_left)} left at the pace so far`;
  const noun = `${{ optimize: "search", validate: "validation", test: "test" }[phase]} rollout`;
  return `${STATES[state]}, with ${total === null ? plural(done, noun) : `${done} of ${plural(total, noun)}`} done${left}.`;
}

export function explainUnfinished({ standing }: Pick<Story, "standing">): string {
  return `Not finished. ${standing ? explainStanding(standing) : ""}`.trim();
}

export function capText({ max_cost, max_tokens }: Pick<Standing, "max_cost" | "max_tokens">): string {
  const caps = [
    max_cost !== null && `$${max_cost}`,
    max_tokens !== null && spending({ tokens: max_tokens, cost: null }),
  ];
  return caps.some(Boolean) ? `its command's cap is ${caps.filter(Boolean).join(" and ")}` : "";
}

/** What a job used, and what it paid if the evaluation cache made that less. */
export function usedAndPaid(used: Spent | undefined, paid: Spent): { used: string; paid: string } {
  const isLess = used?.tokens != null && paid.tokens !== null && paid.tokens < used.tokens;
  return isLess
    ? { used: spending(used), paid: `paid ${spending(paid)}; the rest was shared` }
    : { used: spending(paid), paid: "" };
}

export function roleOfStep({ deployed, incumbent }: Step, { selection }: Story): string {
  if (deployed || !incumbent) return deployed ? "deployed" : "";
  return selection ? "turned down by validation" : "best so far";
}

export const SEARCH_SCORES =
  "A score here is the method's own estimate, from the rows that it chose to run. Those may be the hard ones, so it can differ from the validation score.";

export const WITHHELD_NOTE =
  "This dataset is confidential, so its rows' text is left out. Pass --include-confidential to see it.";
