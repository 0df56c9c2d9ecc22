import { type Candidate, textOf } from "../../core/candidate.js";
import type { WeighedEdit } from "../../core/job.js";
import type { Example, Lab } from "../../core/lab.js";
import { at, groupBy, mean, range, settleAll, sortedBy, unique } from "../../core/lists.js";
import { failed } from "../../core/rollout.js";
import { both, branches } from "../shared/branches.js";
import type { Edit } from "../shared/edits.js";
import { applyEdits, differenceOf, droppedBy } from "../shared/edits.js";
import { ran, rounded } from "../shared/evidence.js";
import { overlap, termsOf } from "../shared/terms.js";
import { chooseEdits, chooseRows, dealRows, fits, worthOf } from "./choose.js";
import { costOf, type Fit, fitEffects, type Trial } from "./effects.js";
import { groupByMeaning, similarityAmong } from "./meaning.js";
import { askForGroups, type Case, type Rewrite, reflect } from "./reflection.js";
import type { Settings } from "./settings.js";
import { lessonsOf, type Review } from "./testimony.js";

/** A reply that changes more than this has rewritten everything, and says little about any one sentence. */
const MOST_EDITS_A_REPLY = 6;
/** Above this share of common words, or of rare ones, a new sentence in an edit's place is that edit, copied loosely. */
const SAME_WORDS = 0.6;
const SHOWN_A_ROW = 3;
const FAILED_GROUPINGS = 2;
const MOST_GROUPED = 120;

/** The pool of edits, every rollout so far, and what they say of each other. */
export class PoolSearch {
  /** Rounds in a row that gave nothing to try. */
  barren = 0;
  readonly #wordings = new Map<string, Edit>();
  readonly #trials: Trial[] = [];
  readonly #reviews: Review[] = [];
  readonly #candidates = new Map<string, Candidate>();
  readonly #shown = new Map<string, number>();
  readonly #excluded = new Set<string>();
  #named: Edit[][] = [];
  #failedGroupings = 0;
  #grouped = 0;
  #fit: Fit;

  constructor(
    private readonly lab: Lab,
    private readonly settings: Settings,
  ) {
    this.#fit = this.#refit();
  }

  get isEmpty(): boolean {
    return !this.#wordings.size;
  }

  /** Runs a batch on sampled subsets of the pool, reflects on it, and fits the model again. */
  async round(size: number): Promise<void> {
    // The model's grouping runs beside the batch, so it costs no time, and counts from the next round on.
    await both(
      this.lab.scope("round"),
      async (lab) => this.#reflectOn(lab, await this.#runBatch(lab, size)),
      (lab) => this.#regroup(lab),
    );
    this.#fit = this.#refit();
    this.barren = this.isEmpty ? this.barren + 1 : 0;
  }

  /** The texts with the edits that are worth making, and what was made of every lesson. */
  async conclude(): Promise<{ incumbent: Candidate; edits: WeighedEdit[] }> {
    const { lab } = this;
    await this.#regroup(lab.scope("last"));
    this.#fit = this.#refit();
    const kept = chooseEdits(lab, this.#fit, this.settings.max_edits);
    const incumbent = this.#candidateOf(lab, kept);
    const score = mean(
      unique(this.#trials.map(({ rollout }) => rollout.row)).map((row) => this.#fit.chance(row, kept)),
    );
    for (const other of this.#candidates.values())
      if (other !== incumbent && other !== lab.seed)
        lab.judge(other, { accepted: false, reason: "a subset that was run to weigh its edits" });
    if (incumbent !== lab.seed)
      lab.judge(incumbent, { accepted: true, reason: `the ${kept.length} edits that the rollouts favour`, score });
    return { incumbent, edits: this.#weighed(incumbent === lab.seed ? [] : kept) };
  }

  async #runBatch(lab: Lab, size: number): Promise<Trial[]> {
    const { subsets: most, max_edits } = this.settings;
    const count = this.isEmpty ? 1 : Math.max(1, Math.min(most, Math.floor(size / 3)));
    const subsets = range(count).map(() => chooseEdits(lab, this.#fit, max_edits, lab.random));
    const usable = lab.train.filter(({ id }: Example) => !this.#excluded.has(id));
    const rows = chooseRows(lab, usable.length ? usable : lab.train, this.#trials, this.#fit, subsets, size);
    const hands = dealRows(rows, this.#trials, this.#fit, subsets);
    const runs = await settleAll(
      subsets.map(async (edits, index) => {
        const candidate = this.#candidateOf(lab, edits);
        return (await lab.run(candidate, at(hands, index))).map((rollout) => ({
          rollout,
          edits: candidate === lab.seed ? [] : edits,
        }));
      }),
    );
    for (const { rollout } of runs.flat()) if (!ran(rollout)) this.#excluded.add(rollout.row);
    const trials = runs.flat().filter(({ rollout }) => ran(rollout));
    this.#trials.push(...trials);
    return trials;
  }

  /** The baseline stands in for a set that a check refuses. */
  #candidateOf(lab: Lab, edits: readonly Edit[]): Candidate {
    const components = applyEdits(lab.seed, edits);
    const name = JSON.stringify(components);
    const candidate =
      this.#candidates.get(name) ?? ((edits.length && lab.propose([lab.seed], { components })) || lab.seed);
    this.#candidates.set(name, candidate);
    return candidate;
  }

  async #reflectOn(lab: Lab, batch: readonly Trial[]): Promise<void> {
    const cases = this.#casesIn(lab, batch);
    const rejected = this.#weighed([])
      .flatMap(({ after, tried, effect_pp, error_pp }) => (after && tried && effect_pp < -error_pp ? after : []))
      .reverse();
    const answers = await branches(lab, cases, (scope, subject) => reflect(scope, subject, this.#trials, rejected));
    for (const [index, { reply, rewrites, deliberate }] of answers.entries()) {
      const subject = at(cases, index);
      for (const { row } of subject.rollouts) this.#shown.set(row, (this.#shown.get(row) ?? 0) + 1);
      if (reply.finish !== "stop") lab.propose([subject.candidate], { reply });
      if (rewrites.length) this.#take(lab, subject, rewrites, deliberate);
    }
  }

  /** Failures, and first those of rows that have also passed. For cost, the dearest rollouts, passing or not. */
  #casesIn(lab: Lab, batch: readonly Trial[]): Case[] {
    const { examples, reflections } = this.settings;
    const passes = this.#trials.filter(({ rollout }) => !failed(rollout));
    const passOn = (rows: string[]): Trial | undefined => passes.findLast(({ rollout }) => rows.includes(rollout.row));
    const isForCost = lab.objective.kind === "cost";
    const promise = ({ rollout }: Trial): number => {
      const shown = this.#shown.get(rollout.row) ?? 0;
      const isFlip = failed(rollout) && passOn([rollout.row]) !== undefined;
      if (!isFlip && (shown >= SHOWN_A_ROW || !(isForCost || failed(rollout)))) return 0;
      return (isFlip ? 2 : isForCost ? Math.log1p(costOf(rollout) ?? 1) / 20 : 1 - rollout.score) / (1 + shown);
    };
    const worthy = sortedBy(
      batch.filter((trial) => promise(trial) > 0),
      promise,
    );
    const distinct = groupBy(worthy, ({ rollout }) => rollout.row).map((same) => at(same, 0));
    // While there are requests to spare, each row gets its own, so that it is plain which row an edit is for.
    const size = Math.min(examples, Math.ceil(distinct.length / reflections));
    const chunks = groupBy(distinct, ({ rollout }) => rollout.candidate).flatMap((same) =>
      range(Math.ceil(same.length / size)).map((n) => same.slice(n * size, (n + 1) * size)),
    );
    return sortedBy(chunks, (chunk) => mean(chunk.map(promise)) * chunk.length)
      .slice(0, reflections)
      .map((chunk) => {
        const [{ edits }, rollouts] = [at(chunk, 0), chunk.map(({ rollout }) => rollout)];
        const own = passOn(rollouts.filter(failed).map(({ row }) => row));
        const contrast = own ?? (passes.length && !isForCost ? lab.random.pick(passes) : undefined);
        return { candidate: this.#candidateOf(lab, edits), edits, rollouts, contrast };
      });
  }

  /** Adds a reply's edits to the pool, as votes of the rows that they were suggested for. */
  #take(lab: Lab, { edits, rollouts }: Case, rewrites: readonly Rewrite[], deliberate: boolean): void {
    const differences = rewrites.map((rewrite) => ({
      rows: rewrite.rows,
      ...differenceOf(lab.seed, rewrite.component, edits, rewrite.text),
    }));
    const removed = differences.flatMap((difference) => difference.removed);
    const copies = removed.filter(({ edit, successor }) => successor && this.#isCopy(successor, edit));
    const proposed = differences.flatMap(({ proposed: own, rows }) =>
      own.filter((edit) => !copies.some(({ successor }) => successor === edit)).map((edit) => ({ edit, rows })),
    );
    const taken = sortedBy(proposed, ({ edit }) => Number(Boolean(edit.text))).slice(0, MOST_EDITS_A_REPLY);
    const votes = taken.flatMap(({ edit: suggested, rows }) => {
      const edit = namesExample(lab, suggested, rows) ? undefined : this.#wordingOf(lab, suggested);
      return edit ? rows.map((row) => ({ edit, row, share: Math.min(1, 3 / taken.length) / rows.length })) : [];
    });
    this.#reviews.push({
      had: edits,
      words: new Set(rollouts.flatMap(({ answer, feedback }) => termsOf(`${answer} ${feedback}`))),
      rows: rollouts.map(({ row }) => row),
      votes,
      removed: removed.filter((one) => !copies.includes(one)).map(({ edit }) => edit),
      deliberate,
    });
  }

  #isCopy({ text }: Edit, { text: original }: Edit): boolean {
    if (overlap(original, text) > SAME_WORDS) return true;
    return (
      similarityAmong([...[...this.#wordings.values()].map((edit) => edit.text), text])(original, text) > SAME_WORDS
    );
  }

  /** An edit joins the pool only if it passes the checks by itself, or it would spoil every subset that holds it. */
  #wordingOf(lab: Lab, edit: Edit): Edit | undefined {
    const name = JSON.stringify([edit.component, edit.drops && [edit.place, edit.drops], edit.text]);
    const known = this.#wordings.get(name);
    if (known) return known;
    const components = applyEdits(lab.seed, [edit]);
    if (components[edit.component] === textOf(lab.seed, edit.component)) return undefined;
    if (lab.refusal(lab.seed, { components }) || !fits(lab, [], edit))
      return void lab.propose([lab.seed], { components });
    this.#wordings.set(name, edit);
    return edit;
  }

  async #regroup(lab: Lab): Promise<void> {
    const known = this.#wordings.size;
    if (known < 3 || known === this.#grouped || this.#failedGroupings >= FAILED_GROUPINGS) return;
    const likeliest = sortedBy(this.#fit.effects, (effect) => worthOf(lab, this.#fit, effect)).map(
      ({ wording }) => wording,
    );
    const groups = await askForGroups(lab, likeliest.filter(({ text }) => text).slice(0, MOST_GROUPED));
    [this.#named, this.#grouped] = [groups ?? this.#named, known];
    if (!groups) this.#failedGroupings++;
  }

  #refit(): Fit {
    const lessons = lessonsOf(groupByMeaning([...this.#wordings.values()], this.#named), this.#reviews);
    return fitEffects(lessons, this.#trials, this.lab.objective.kind);
  }

  /** A line for each lesson, in its best wording. The kept come first, and the most harmful last. */
  #weighed(kept: readonly Edit[]): WeighedEdit[] {
    const [{ lab }, fit] = [this, this.#fit];
    const ranked = sortedBy(
      fit.effects,
      (effect) => 1000 * Number(kept.includes(effect.wording)) + worthOf(lab, fit, effect),
    );
    return ranked
      .filter((effect) => ranked.find(({ lesson }) => lesson === effect.lesson) === effect)
      .map(({ wording, lesson, score, cost }) => ({
        component: wording.component,
        before: droppedBy(lab.seed, wording),
        after: wording.text.trim(),
        kept: kept.includes(wording),
        rows: [...lesson.support.keys()],
        tried: this.#trials.filter(({ edits }) => edits.some((edit) => lesson.wordings.includes(edit))).length,
        effect_pp: rounded(score.mean * fit.pointsPerLogit),
        error_pp: rounded(score.error * fit.pointsPerLogit),
        ...(lab.objective.kind === "cost" && { cost_ratio: rounded(Math.exp(cost.mean)) }),
      }));
  }
}

/** Whether an edit quotes a number or an ID that one row alone has. It could help no other. */
function namesExample({ train }: Lab, { text }: Edit, rows: readonly string[]): boolean {
  return termsOf(text)
    .filter((term) => term.length > 2 && /\d/.test(term))
    .some((term) => {
      const [only, other] = train.filter(({ input }) => input.includes(term));
      return only !== undefined && !other && rows.includes(only.id);
    });
}
