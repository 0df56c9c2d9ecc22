import { type Candidate, textOf } from "../../core/candidate.js";
import type { WeighedEdit } from "../../core/job.js";
import type { Lab } from "../../core/lab.js";
import { maxBy, sortedBy, unique } from "../../core/lists.js";
import type { Random } from "../../core/random.js";
import { applyEdits, differenceOf, droppedBy, type Edit } from "../shared/edits.js";
import { rounded } from "../shared/evidence.js";
import { overlap, termsOf } from "../shared/terms.js";
import { wordsOf } from "./cases.js";
import { chooseEdits, fits, worthOf } from "./choose.js";
import type { Draft, Stem, Trial } from "./drafts.js";
import { costOf, type Fit, fitEffects } from "./effects.js";
import { groupByMeaning, similarityAmong } from "./meaning.js";
import { contrast } from "./measures.js";
import type { Answer } from "./reflection.js";
import { lessonsOf, type Review } from "./testimony.js";

/** A reply that changes more than this says little about any one sentence. */
const MOST_EDITS_A_REPLY = 6;
/** Above this share of common words, or of rare ones, a new sentence in an edit's place is that edit, copied loosely. */
const SAME_WORDS = 0.6;
/** How far one edit is taken to move the mean score, and the log of the cost, before it is measured. */
const SPREAD = { score: 0.1, cost: 0.2 };

/** The edits that were suggested for one stem, and what its rollouts and reflection's replies say of them. */
export class EditPool {
  readonly trials: Trial[] = [];
  fit: Fit;
  readonly #wordings = new Map<string, Edit>();
  /** An edit, and the later ones that refine it. */
  readonly #lineages: Edit[][] = [];
  readonly #reviews: Review[] = [];
  readonly #candidates = new Map<string, Candidate>();

  constructor(
    private readonly lab: Lab,
    readonly stem: Stem,
    private readonly mostEdits: number,
  ) {
    this.fit = this.refit();
  }

  get isEmpty(): boolean {
    return !this.#wordings.size;
  }

  get bare(): Draft {
    return { stem: this.stem, edits: [], candidate: this.stem.candidate };
  }

  refit(): Fit {
    const lessons = lessonsOf(groupByMeaning([...this.#wordings.values()], this.#lineages), this.#reviews);
    this.fit = fitEffects(lessons, this.trials, this.lab.objective.kind);
    return this.fit;
  }

  /** The stem with its likeliest edits, or with a draw of them. The bare stem stands in for a set that a check refuses. */
  draft(random?: Random): Draft {
    const { lab, stem } = this;
    const edits = chooseEdits(lab, stem.candidate, this.fit, this.mostEdits, random);
    const components = applyEdits(stem.candidate, edits);
    const name = JSON.stringify(components);
    const candidate =
      this.#candidates.get(name) ?? ((edits.length && lab.propose([stem.candidate], { components })) || stem.candidate);
    this.#candidates.set(name, candidate);
    return candidate === stem.candidate ? this.bare : { stem, edits, candidate };
  }

  /** The rows that suggested any of a draft. */
  sourcesOf({ edits }: Draft): Set<string> {
    const own = this.fit.effects.filter(({ wording }) => edits.includes(wording));
    return new Set([...this.stem.rows, ...own.flatMap(({ lesson }) => [...lesson.support.keys()])]);
  }

  /** A reply's changes to a draft, as edits of the stem. A sentence that was only copied loosely is no change. */
  read({ draft, rewrites, deliberate }: Answer): { proposed: Suggestion[]; removed: Edit[] } {
    const [proposed, removed]: [Suggestion[], Edit[]] = [[], []];
    for (const { component, text, rows } of rewrites) {
      const difference = differenceOf(this.stem.candidate, component, draft.edits, text);
      const heirs = new Map<Edit, Edit | "copy">();
      for (const { edit, successor } of difference.removed) {
        if (successor && (deliberate || isExtension(successor, edit))) heirs.set(successor, edit);
        else if (successor && this.#isCopy(successor, edit)) heirs.set(successor, "copy");
        else removed.push(edit);
      }
      for (const edit of difference.proposed) {
        const refines = heirs.get(edit);
        if (refines !== "copy") proposed.push({ edit, rows, refines });
      }
    }
    return { proposed, removed };
  }

  /** Adds a reply's edits to the pool, as votes of the rows that they were suggested for. */
  take(answer: Answer): void {
    const { draft, shown, deliberate } = answer;
    const { proposed, removed } = this.read(answer);
    const taken = sortedBy(proposed, ({ edit }) => Number(Boolean(edit.text))).slice(0, MOST_EDITS_A_REPLY);
    const votes = taken.flatMap(({ edit: suggested, rows: cited, refines }) => {
      const rows = cited.length ? cited : likeliestRows(suggested, shown);
      const edit = namesExample(this.lab, suggested, rows) ? undefined : this.#wordingOf(suggested, refines);
      const share = Math.min(1, 3 / taken.length) / Math.sqrt(rows.length);
      return edit ? rows.map((row) => ({ edit, row, share })) : [];
    });
    const words = new Set(shown.flatMap((trial) => termsOf(wordsOf(trial))));
    const rows = shown.map(({ rollout }) => rollout.row);
    this.#reviews.push({ had: draft.edits, words, rows, votes, removed, deliberate });
  }

  /** A line for each lesson, in its best wording. The kept come first, and the least promising last. */
  weighed(kept: readonly Edit[]): WeighedEdit[] {
    const { lab, fit, trials } = this;
    const ranked = sortedBy(fit.effects, (one) => 1000 * Number(kept.includes(one.wording)) + worthOf(lab, fit, one));
    return ranked
      .filter((effect) => ranked.find(({ lesson }) => lesson === effect.lesson) === effect)
      .map(({ wording, lesson }) => {
        const has = ({ edits }: Trial): boolean => edits.some((edit) => lesson.wordings.includes(edit));
        // Before it was first tried the other edits were fewer too, and its own rows were chosen for failing.
        const fair = trials.slice(trials.findIndex(has)).filter(({ rollout }) => !lesson.support.has(rollout.row));
        const measure = (value: (trial: Trial) => number, spread: number): ReturnType<typeof contrast> =>
          contrast(fair.filter(has).map(value), fair.filter((trial) => !has(trial)).map(value), spread);
        const score = measure(({ rollout }) => rollout.score, SPREAD.score);
        const cost = measure(({ rollout }) => Math.log(costOf(rollout) || 1), SPREAD.cost);
        return {
          component: wording.component,
          before: droppedBy(this.stem.candidate, wording),
          after: wording.text.trim(),
          kept: kept.includes(wording),
          rows: [...lesson.support.keys()],
          tried: trials.filter(has).length,
          effect_pp: rounded(100 * score.mean),
          error_pp: rounded(100 * score.error),
          ...(lab.objective.kind === "cost" && { cost_ratio: rounded(Math.exp(cost.mean)) }),
        };
      });
  }

  #isCopy({ text }: Edit, { text: original }: Edit): boolean {
    const all = [...[...this.#wordings.values()].map((edit) => edit.text), text];
    return overlap(original, text) > SAME_WORDS || similarityAmong(all)(original, text) > SAME_WORDS;
  }

  /** An edit joins the pool only if it passes the checks by itself, or it would spoil every subset that holds it. */
  #wordingOf(edit: Edit, refines: Edit | undefined): Edit | undefined {
    const [{ lab }, { candidate }] = [this, this.stem];
    const name = JSON.stringify([edit.component, edit.drops && [edit.place, edit.drops], edit.text]);
    const known = this.#wordings.get(name);
    if (known) return known;
    const components = applyEdits(candidate, [edit]);
    if (components[edit.component] === textOf(candidate, edit.component)) return undefined;
    if (lab.refusal(candidate, { components }) || !fits(lab, candidate, [], edit))
      return void lab.propose([candidate], { components });
    this.#wordings.set(name, edit);
    const lineage = refines && this.#lineages.find((edits) => edits.includes(refines));
    if (lineage) lineage.push(edit);
    else if (refines) this.#lineages.push([refines, edit]);
    return edit;
  }
}

interface Suggestion {
  edit: Edit;
  /** The rows that the reply gives as its reason, if it gives any. */
  rows: string[];
  /** The earlier edit that it builds on. */
  refines?: Edit;
}

function isExtension({ text }: Edit, { text: original }: Edit): boolean {
  const [terms, before] = [termsOf(text), termsOf(original)];
  return terms.length > before.length && before.every((term) => terms.includes(term));
}

/** For a reply that cites no example, those whose words an edit repeats most. */
function likeliestRows({ text }: Edit, shown: readonly Trial[]): string[] {
  const terms = termsOf(text);
  const echo = (trial: Trial): number => termsOf(wordsOf(trial)).filter((term) => terms.includes(term)).length;
  const most = echo(maxBy(shown, echo));
  return unique(shown.filter((trial) => echo(trial) === most).map(({ rollout }) => rollout.row));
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
