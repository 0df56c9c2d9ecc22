import type { AblationFile } from "../core/ablation.js";
import type { Candidate } from "../core/candidate.js";
import type { CheckRates } from "../core/checks.js";
import { type ClassResult, classesOf } from "../core/classes.js";
import type { Cell, Objective, ResultFile, WeighedEdit } from "../core/job.js";
import { at, groupBy, unique } from "../core/lists.js";
import type { Rollout } from "../core/rollout.js";
import { type Details, SkillsOpened } from "../core/rollout.js";
import type { Spent } from "../core/spent.js";
import { addSpent, spentOn } from "../core/spent.js";
import { readAblation } from "../system/work-folder.js";
import type { Confirmation } from "./comparison-words.js";
import type { Figures } from "./figures.js";
import {
  type Change,
  changesBetween,
  leaderOf,
  lineageOf,
  type ProgressPoint,
  type Step,
  type TeamPoint,
  teamsOf,
} from "./lineage.js";
import type { JobRecord } from "./record.js";
import type { Side, TestRow } from "./rows.js";
import { pairedRows } from "./rows.js";
import { type Standing, standingOf } from "./standing.js";
import type { Label } from "./words.js";
import type { WorkLine } from "./works.js";
import { workLineOf } from "./works.js";

/** What happened in one job, as `show` and the report tell it. */
export interface Story {
  schema: "promptgrid/story@1";
  job: string;
  cell: Cell;
  label: Label;
  nonconformance_reasons: string[];
  /** The phase that an unfinished job has reached. */
  status: "optimize" | "validate" | "test" | "completed";
  /** Null once it has finished. */
  standing: Standing | null;
  /** What `compare` found of the baseline and the deployed candidate. */
  confirmation: Confirmation | null;
  /** Its confirmation and its ablation, if they have begun. */
  parts: WorkLine[];
  /** What it would have paid alone, with the rollouts that it took from the evaluation cache. */
  used: Spent;
  /** Whether row text was left out because the dataset is confidential. */
  withheld: boolean;
  budget: { maximum: number; charged: number };
  stop_reason: string | null;
  objective: Objective;
  /** Where the objective is cost, the deployed candidate's over the baseline's on the test rows. */
  test_cost: NonNullable<ResultFile["test"]["cost"]> | null;
  /** What a method that weighs edits one by one made of each. */
  edits: WeighedEdit[];
  selection: ResultFile["selection"] | null;
  figures: Figures | null;
  /** `total`, and a part for each purpose. */
  spent: Record<string, Spent>;
  /** The search's best candidate, or its best so far, and how it differs from the baseline. */
  best: { candidate: string; is_chosen: boolean; seed_team: string; team: string; changes: Change[] } | null;
  lineage: Step[];
  progress: ProgressPoint[];
  teams: TeamPoint[];
  rows: TestRow[];
  /** How many of each side's test rollouts opened each skill. */
  skills: { path: string; rollouts: number; baseline: number; deployed: number }[];
  /** For a task with labels, how each class fared on the test rows. */
  checks: Record<"baseline" | "deployed", CheckRates | undefined>;
  classes: Record<"baseline" | "deployed", ClassResult[]> | null;
  ablation: AblationFile | null;
  notes: string[];
  /** What to know before the scores or the cost are believed. */
  cautions: string[];
}

/** `figures` are those of the job's result, if it has one. */
export function storyOf(record: JobRecord, figures: Figures | null): Story {
  const { job, file, seed } = record;
  const { result } = job;
  const { steps, progress } = lineageOf(record);
  const search = result?.optimization ?? record.optimization;
  const selection = result?.selection ?? record.selection;
  const leader = record.incumbent?.id ?? leaderOf(steps) ?? seed?.id;
  // Some methods choose nothing before they end.
  const trial = !record.incumbent && leader === seed?.id && steps.findLast(({ status }) => status === "undecided");
  const best = record.candidate((trial ? trial.candidate : leader) ?? "");
  const rows = testRowsOf(record);
  const sides = result ? detailsOf(record, rows) : [];
  const parts = job.parts.map((part) => workLineOf(part, record.notice));
  const withParts = (own: Spent): Spent => addSpent([own, ...parts.map(({ paid }) => paid)]);
  const spent = spentBy(record);
  const charged = record.all("rollout").filter(({ phase }) => phase === "optimize").length;
  return {
    schema: "promptgrid/story@1",
    job: job.name,
    cell: job.cell,
    label: job.label,
    nonconformance_reasons: (result ?? file)?.nonconformance_reasons ?? [],
    status: result ? "completed" : selection ? "test" : search ? "validate" : "optimize",
    standing: standingOf(record),
    confirmation: job.confirmation ?? null,
    parts,
    used: withParts(usedBy(record)),
    withheld: record.withheld,
    budget: search?.budget ?? { maximum: file?.settings.budget ?? charged, charged },
    stop_reason: search?.stop_reason ?? null,
    objective: result?.objective ?? file?.settings.objective ?? { kind: "score" },
    test_cost: result?.test.cost ?? null,
    edits: (record.optimization?.edits ?? []).map((edit) => ({
      ...edit,
      before: record.redact(edit.before),
      after: record.redact(edit.after),
    })),
    selection: selection
      ? {
          fallback_reason: selection.fallback_reason,
          baseline_validation_score: selection.baseline_validation_score,
          incumbent_validation_score: selection.incumbent_validation_score,
        }
      : null,
    figures,
    spent: spent.total
      ? { ...spent, total: withParts(spent.total), ...Object.fromEntries(parts.map(({ kind, paid }) => [kind, paid])) }
      : spent,
    best:
      seed && best
        ? {
            candidate: best.id,
            is_chosen: !trial,
            seed_team: seed.team.name,
            team: best.team.name,
            changes: changesBetween(record, seed, best),
          }
        : null,
    lineage: steps,
    progress,
    teams: teamsOf(record),
    rows,
    skills: skillsOf(sides),
    checks: { baseline: record.job.result?.test.baseline_checks, deployed: record.job.result?.test.deployed_checks },
    classes: record.withheld ? null : classesBy(sides),
    ablation: record.read(({ dir }) => readAblation(dir)) ?? null,
    notes: notesOf(record),
    cautions: record.job.result?.cautions ?? [],
  };
}

/** The result's rows, or while the test runs, those that both sides have finished. */
function testRowsOf(record: JobRecord): TestRow[] {
  const tested = record.all("rollout").filter(({ phase }) => phase === "test");
  const sideOf = (candidate: Candidate | undefined): Rollout[] =>
    tested.filter((run) => run.candidate === candidate?.id);
  const ran = new Map(pairedRows(sideOf(record.seed), sideOf(record.selection?.deployed)).map((one) => [one.row, one]));
  const test = record.job.result?.test;
  if (!test) return (record.file?.splits.test ?? []).flatMap((row) => ran.get(row) ?? []);
  return test.example_ids.map((row, place) => ({
    row,
    baseline: { score: at(test.baseline_scores, place), rollout: ran.get(row)?.baseline.rollout ?? null },
    deployed: { score: at(test.deployed_scores, place), rollout: ran.get(row)?.deployed.rollout ?? null },
  }));
}

type SideDetails = Record<"baseline" | "deployed", Details>;

function detailsOf(record: JobRecord, rows: readonly TestRow[]): SideDetails[] {
  const details = new Map(record.all("rollout").map((rollout) => [rollout.key, rollout.details]));
  const of = ({ rollout }: Side): Details => details.get(rollout ?? "") ?? {};
  return rows.map(({ baseline, deployed }) => ({ baseline: of(baseline), deployed: of(deployed) }));
}

function classesBy(rows: readonly SideDetails[]): Story["classes"] {
  const of = (side: keyof SideDetails): ClassResult[] => classesOf(rows.map((row) => row[side]));
  const classes = { baseline: of("baseline"), deployed: of("deployed") };
  return classes.baseline.length > 1 ? classes : null;
}

function skillsOf(rows: readonly SideDetails[]): Story["skills"] {
  const opened = (side: keyof SideDetails): Record<string, boolean>[] =>
    rows.map((row) => SkillsOpened.safeParse(row[side].skills).data ?? {});
  const [before, after] = [opened("baseline"), opened("deployed")];
  return unique(after.flatMap(Object.keys)).map((path) => ({
    path,
    rollouts: rows.length,
    baseline: before.filter((skills) => skills[path]).length,
    deployed: after.filter((skills) => skills[path]).length,
  }));
}

function spentBy(record: JobRecord): Record<string, Spent> {
  const totals = record.job.result?.usage;
  if (totals) return Object.fromEntries(Object.entries(totals).map(([purpose, usage]) => [purpose, spentOn([usage])]));
  const spends = record.all("spend");
  if (!spends.length) return {};
  const total = (some: typeof spends): Spent => spentOn(some.map(({ usage }) => usage));
  const parts = groupBy(spends, ({ purpose }) => purpose).map((part) => [at(part, 0).purpose, total(part)]);
  return { total: total(spends), ...Object.fromEntries(parts) };
}

function usedBy(record: JobRecord): Spent {
  const { used, usage } = record.job.result ?? {};
  if (used) return spentOn([used]);
  const { total: _total, agent: _agent, ...parts } = usage ?? {};
  const others = usage
    ? Object.values(parts)
    : record.all("spend").flatMap((spend) => (spend.purpose === "agent" ? [] : spend.usage));
  return spentOn([...record.all("rollout").map((rollout) => rollout.usage), ...others]);
}

function notesOf(record: JobRecord): string[] {
  const { result } = record.job;
  const excluded = result?.excluded_ids ?? record.all("exclusion").map(({ row }) => row);
  return unique([
    ...((result ?? record.file)?.warnings ?? []).filter((text) => !result?.cautions?.includes(text)),
    ...(excluded.length ? [`Rows left out on both sides: ${excluded.join(", ")}.`] : []),
    ...(result?.adjustments ?? record.all("adjustment").map(({ text }) => text)),
    ...record.all("note").map(({ text }) => record.redact(text)),
  ]);
}
