import type { Candidate } from "../core/candidate.js";
import { groupBy, maxBy, unique } from "../core/lists.js";
import type { Spent } from "../core/spent.js";
import { spentOn } from "../core/spent.js";
import type { JobRecord } from "./record.js";

export interface Change {
  component: string;
  before: string;
  after: string;
}

/** A candidate's entry in the search. The same texts proposed twice are two steps. */
export interface Step {
  /** Its place in the lineage. The baseline is 0. */
  number: number;
  candidate: string;
  /** The numbers of the steps that it was made from. */
  parents: number[];
  /**
   * `refused` failed a check, and cost no rollout. `undecided` has been run, but has no verdict from the method.
   * `not_run` has neither: some methods write many texts, and run only combinations of them.
   */
  status: "seed" | "accepted" | "rejected" | "refused" | "undecided" | "not_run";
  reason: string;
  /** The method's latest estimate of its mean. */
  score: number | null;
  /** Rollouts spent when it was proposed. */
  charged: number;
  team: string | null;
  /** The search's choice, or its best so far. One step has each of these, however often its texts were proposed. */
  incumbent: boolean;
  deployed: boolean;
  /** How it differs from its first parent. */
  changes: Change[];
}

export interface ProgressPoint {
  charged: number;
  step: number;
  score: number;
  /** The highest of every candidate's latest score. It falls when an estimate is revised down. */
  best: number;
}

export interface TeamPoint extends Spent {
  team: string;
  size: number;
  score: number;
  /** Whether no other team scores as well for fewer tokens, or better for as many. */
  on_front: boolean;
  chosen: boolean;
}

export function lineageOf(record: JobRecord): { steps: Step[]; progress: ProgressPoint[] } {
  const steps: Step[] = [];
  const progress: ProgressPoint[] = [];
  const live = new Map<string, Step>();
  const add = (id: string, parents: string[], charged: number, status: Step["status"], reason = ""): Step => {
    const [parent, child] = [record.candidate(parents[0] ?? id), record.candidate(id)];
    const step: Step = {
      number: steps.length,
      candidate: id,
      parents: unique(parents.flatMap((from) => live.get(from)?.number ?? [])),
      status,
      reason: record.redact(reason),
      score: null,
      charged,
      team: child?.team.name ?? null,
      incumbent: false,
      deployed: false,
      changes: parent && child ? changesBetween(record, parent, child) : [],
    };
    steps.push(step);
    if (status !== "refused" && live.get(id)?.status !== "seed") live.set(id, step);
    return step;
  };

  if (record.seed) add(record.seed.id, [], 0, "seed");
  const ran = new Set(record.all("rollout").map(({ candidate }) => candidate));
  const latest = new Map<string, number>();
  for (const entry of record.entries) {
    if (entry.type === "proposal") {
      const { candidate, parents, charged, refused } = entry;
      add(
        candidate,
        parents,
        charged,
        refused !== null ? "refused" : ran.has(candidate) ? "undecided" : "not_run",
        refused ?? "",
      );
    }
    if (entry.type !== "verdict") continue;
    const { candidate, charged, score } = entry;
    const step = live.get(candidate) ?? add(candidate, [], charged, "undecided");
    if (step.status !== "seed") step.status = entry.accepted ? "accepted" : "rejected";
    step.reason = record.redact(entry.reason);
    if (score === null) continue;
    step.score = score;
    latest.set(candidate, score);
    progress.push({ charged, step: step.number, score, best: Math.max(...latest.values()) });
  }
  const stepOf = (id: string): Step => {
    const own = steps.filter(({ candidate, status }) => candidate === id && status !== "refused");
    const chosen =
      own.find(({ status }) => status === "seed") ?? own.findLast(({ status }) => status === "accepted") ?? own.at(-1);
    return chosen ?? add(id, record.seed ? [record.seed.id] : [], steps.at(-1)?.charged ?? 0, "undecided");
  };
  const [incumbent, deployed] = [record.incumbent?.id ?? leaderOf(steps), record.selection?.deployed.id];
  if (incumbent) stepOf(incumbent).incumbent = true;
  if (deployed) stepOf(deployed).deployed = true;
  return { steps, progress };
}

export function changesBetween(record: JobRecord, from: Candidate, to: Candidate): Change[] {
  const [before, after] = [record.textsOf(from), record.textsOf(to)];
  return unique([...Object.keys(after), ...Object.keys(before)])
    .map((component) => ({ component, before: before[component] ?? "", after: after[component] ?? "" }))
    .filter((change) => change.before !== change.after);
}

/** The candidate with the highest latest score, for a search that has not yet named its incumbent. */
export function leaderOf(steps: readonly Step[]): string | undefined {
  const scored = steps.filter(({ score, status }) => score !== null && status !== "rejected");
  return scored.length ? maxBy(scored, ({ score }) => score ?? 0).candidate : undefined;
}

/**
 * One point per team, if the search tried several: the chosen one, the front, then the rest. A score is the method's last estimate for that team. The plain mean
 * of its rollouts would mislead, because a method may choose rows for having failed.
 */
export function teamsOf(record: JobRecord): TeamPoint[] {
  const judged = record.all("verdict").flatMap(({ candidate, score }) => {
    const team = record.candidate(candidate)?.team;
    return team && score !== null ? [{ candidate, score, team }] : [];
  });
  const lasts = groupBy(judged, ({ team }) => team.name).flatMap((verdicts) => verdicts.slice(-1));
  if (lasts.length < 2) return [];
  const searched = record.all("rollout").filter(({ phase }) => phase === "optimize");
  const chosen = (record.selection?.deployed ?? record.incumbent)?.team.name;
  const points = lasts.map(({ candidate, score, team }) => {
    const usages = searched.filter((rollout) => rollout.candidate === candidate).map(({ usage }) => usage);
    const spent = usages.length ? spentOn(usages, usages.length) : { tokens: null, cost: null };
    return { team: team.name, size: team.size, score, ...spent, chosen: team.name === chosen };
  });
  const price = ({ tokens }: Spent): number => tokens ?? Number.POSITIVE_INFINITY;
  const placed = points.map((point) => {
    const asGood = points.filter((other) => other.score >= point.score && price(other) <= price(point));
    return {
      ...point,
      on_front: asGood.every((other) => other.score === point.score && price(other) === price(point)),
    };
  });
  const rank = ({ chosen, on_front, score }: TeamPoint): number => 4 * Number(chosen) + 2 * Number(on_front) + score;
  return placed.sort((a, b) => rank(b) - rank(a));
}
