import { z } from "zod";
import type { Candidate } from "../../../core/candidate.js";
import type { Changes, Example, Lab, Problem } from "../../../core/lab.js";
import { at, maxBy, mean, ROUNDING, range, settleAll, sum } from "../../../core/lists.js";
import { failed, type Rollout } from "../../../core/rollout.js";
import { branches } from "../../shared/branches.js";
import { margin, meanScore, ran, rounded } from "../../shared/evidence.js";
import { type Group, groupsOf } from "../../shared/reflect.js";
import { findMerge, MERGE_ROWS } from "./merge.js";
import { minibatches } from "./minibatches.js";
import { drawParent, type Member, meanOf } from "./pool.js";

const MOST_REFUSALS = 6;

export const EvolutionSettings = z.strictObject({
  minibatch: z.int().positive().default(3),
  skip_perfect: z.boolean().default(true),
  /** 0 turns merging off. */
  max_merges: z.int().min(0).default(5),
  /** An iteration draws this many parents, and tries `children` minibatches on each, all at once. */
  parents: z.int().positive().default(1),
  children: z.int().positive().default(1),
  /** `score` hides the scorer's words from reflection. */
  feedback: z.enum(["text", "score"]).default("text"),
});
export type EvolutionSettings = z.infer<typeof EvolutionSettings>;

export interface Rules {
  reflect(lab: Lab, parent: Candidate, group: Group, rollouts: Rollout[]): Promise<Changes | undefined>;
  /** The rollouts that the search may use. */
  cap: number;
  /** Whether a child is lost when its validation does not fit. Otherwise it is judged on the rows that do. */
  allOrNothing: boolean;
}

interface Child {
  candidate: Candidate;
  parents: Member[];
  reason: string;
}

export function planEvolution(
  { budget, validation }: Problem,
  { minibatch }: EvolutionSettings,
): { minimum: number; proposals: number } {
  const minimum = validation + 2 * minibatch;
  return { minimum, proposals: budget < minimum ? 0 : Math.max(1, Math.floor((budget - validation) / minimum)) };
}

/** GEPA's pool and its iteration. The method that drives it decides when to stop. */
export class Evolution {
  readonly pool: Member[] = [];
  /** Pool additions in a row that did not raise the best mean. */
  plateau = 0;
  /** Whether a child was lost because its validation did not fit. */
  refused = false;
  /** Proposals in a row that were refused. */
  #refusals = 0;
  readonly #groups: Group[];
  readonly #minibatch: (window: number) => Example[];
  readonly #merging = { justFound: false, due: 0, accepted: 0, tried: new Set<string>() };
  #validation: readonly Example[];
  #window = 0;

  constructor(
    private readonly lab: Lab,
    private readonly settings: EvolutionSettings,
    private readonly rules: Rules,
  ) {
    this.#groups = groupsOf(lab.editable(lab.seed));
    this.#minibatch = minibatches(lab.train, settings.minibatch, lab.random);
    this.#validation = lab.validation;
  }

  get best(): Member {
    return maxBy(this.pool, meanOf);
  }

  /** Whether reflection has stopped giving anything that can run. */
  get isBarren(): boolean {
    return this.#refusals >= MOST_REFUSALS;
  }

  get left(): number {
    return this.rules.cap - (this.lab.budget - this.lab.remaining);
  }

  async start(): Promise<void> {
    const needed = 2 * (this.#validation.length + this.settings.minibatch);
    if (this.rules.cap < needed) this.lab.note(`This budget cannot validate a child in full. That takes ${needed}.`);
    await this.#admit([{ candidate: this.lab.seed, parents: [], reason: "the baseline" }]);
  }

  /** One iteration. It needs room for two minibatches. */
  async step(): Promise<void> {
    if (await this.#merge()) this.#window++;
    else await this.#mutate();
  }

  async #mutate(): Promise<void> {
    const { lab, settings } = this;
    const tasks = range(settings.parents)
      .map(() => drawParent(this.pool, lab.random))
      .flatMap((parent) => range(settings.children).map(() => parent))
      .slice(0, Math.floor(this.left / (2 * settings.minibatch)))
      .map((parent) => ({ parent, rows: this.#minibatch(this.#window++) }));
    const tried = await settleAll(
      tasks.map(async (task) => ({ ...task, before: await lab.run(task.parent.candidate, task.rows) })),
    );

    const due = tried.filter(({ before }) => before.some(settings.skip_perfect ? failed : ran));
    const changes = await branches(lab, due, (scope, { parent, before }) =>
      this.rules.reflect(scope, parent.candidate, this.#nextGroup(parent), before),
    );
    const proposed = due.flatMap((task, index) => {
      const candidate = changes[index] && lab.propose([task.parent.candidate], changes[index]);
      this.#refusals = candidate ? 0 : this.#refusals + Number(Boolean(changes[index]));
      return candidate ? [{ ...task, candidate }] : [];
    });
    const distinct = proposed.filter((task) => proposed.find((t) => t.candidate.id === task.candidate.id) === task);
    const afters = await settleAll(distinct.map(({ candidate, rows }) => lab.run(candidate, rows)));

    const winners = distinct.flatMap(({ candidate, parent, before }, index) => {
      const after = at(afters, index);
      const reason = `scored ${rounded(meanScore(after))} on the minibatch, against its parent's ${rounded(meanScore(before))}`;
      if (margin(after, before) > 0) return [{ candidate, parents: [parent], reason }];
      lab.judge(candidate, { accepted: false, reason });
      return [];
    });
    await this.#admit(winners);
    this.#merging.justFound = winners.length > 0;
    if (this.#merging.accepted < settings.max_merges) this.#merging.due += winners.length;
  }

  #nextGroup(parent: Member): Group {
    const group = at(this.#groups, parent.pointer);
    parent.pointer = (parent.pointer + 1) % this.#groups.length;
    return group;
  }

  /** Returns whether a merge was run, which uses up the iteration. */
  async #merge(): Promise<boolean> {
    const { lab } = this;
    const merging = this.#merging;
    const scheduled = merging.justFound && merging.due > 0 && this.left >= MERGE_ROWS;
    merging.justFound = false;
    const merge = scheduled ? findMerge(this.pool, merging.tried, lab.random) : undefined;
    if (!merge) return false;
    const { parents, components, rows } = merge;
    const candidate = lab.propose([parents[0].candidate, parents[1].candidate], { components });
    if (!candidate) return false;

    const examples = rows.map((row) => at(this.#validation, row));
    const rollouts = await lab.run(candidate, examples);
    const counted = rows.filter((_, index) => ran(at(rollouts, index)));
    const is = sum(rollouts.map(({ score }) => score));
    const was = Math.max(...parents.map(({ scores }) => sum(counted.map((row) => at(scores, row)))));
    const reason = `a merge that scored ${rounded(is)} on ${counted.length} rows, against its better parent's ${rounded(was)}`;
    if (is < was - ROUNDING) lab.judge(candidate, { accepted: false, reason });
    else {
      await this.#admit([{ candidate, parents, reason }]);
      merging.due--;
      merging.accepted++;
    }
    return true;
  }

  /** Validates children and adds them, however they score. */
  async #admit(children: readonly Child[]): Promise<void> {
    const { lab, left } = this;
    const rows = this.#validation;
    const runs = await settleAll(
      children.map(({ candidate }, index) => {
        const room = Math.max(0, left - index * rows.length);
        return lab.run(candidate, this.rules.allOrNothing && room < rows.length ? [] : rows.slice(0, room));
      }),
    );
    // A row that is excluded part of the way through a search must stop counting for the earlier members too.
    const kept = range(rows.length).filter((row) => runs.every((run) => !run[row] || ran(run[row])));
    this.#validation = kept.map((row) => at(rows, row));
    for (const member of this.pool) member.scores = kept.map((row) => at(member.scores, row));

    for (const [index, { candidate, parents, reason }] of children.entries()) {
      const run = at(runs, index);
      if (!run.length) {
        this.refused = true;
        lab.judge(candidate, { accepted: false, reason: `${reason}, but the budget had no room to validate it` });
        continue;
      }
      // Rows that it did not reach decide nothing. They are the leader's or, if they are most rows, its parent's.
      const standIn = !this.pool.length ? undefined : 2 * run.length >= rows.length ? this.best : parents[0];
      const scores = kept.map((row, place) => run[row]?.score ?? standIn?.scores[place] ?? 0);
      this.plateau = this.pool.length && mean(scores) <= meanOf(this.best) + ROUNDING ? this.plateau + 1 : 0;
      this.pool.push({ candidate, parents, scores, pointer: Math.max(0, ...parents.map(({ pointer }) => pointer)) });
      const cut =
        run.length < rows.length ? `; the budget covered ${run.length} of ${rows.length} validation rows` : "";
      lab.judge(candidate, { accepted: true, reason: reason + cut, score: mean(scores) });
    }
  }
}
