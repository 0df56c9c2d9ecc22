// What reflection's replies say about each lesson. A reply tells far more than the one bit of a rollout's score.

import { sum } from "../../core/lists.js";
import type { Edit } from "../shared/edits.js";
import { termsOf } from "../shared/terms.js";

/** One reply of the reflection model. */
export interface Review {
  /** The edits in the text that it was shown, and the words of the answers and feedback. */
  had: readonly Edit[];
  words: ReadonlySet<string>;
  rows: readonly string[];
  /** A reply with many edits, or about many rows, gives each pair only a part of a vote. */
  votes: { edit: Edit; row: string; share: number }[];
  removed: readonly Edit[];
  /** Whether it named its edits. A model that writes the whole text out also loses sentences by accident. */
  deliberate: boolean;
}

/** Wordings that mean the same. A text holds at most one of them. */
export interface Lesson {
  wordings: Edit[];
  /** The rows that suggested it, with their votes. */
  support: Map<string, number>;
  /** The share of the rows under review that called for it while it was missing. */
  demand: number;
  /** The chance that it removes what it was suggested for, in some wording and in each. */
  sound: number;
  cures: Map<Edit, number>;
  /** How often it was taken out for a failure on its own subject, beyond what accidents explain. */
  blame: number;
}

const BELIEFS = {
  /** The odds that a lesson with one vote is sound, and what each of its next few votes multiplies them by. */
  soundOdds: 0.5,
  perVote: 1.8,
  mostVotes: 4,
  /** The chance that a wording of a sound lesson works, and how often it is then still called for. */
  wording: 0.8,
  relapse: 0.08,
  discount: 0.3,
};

export function lessonsOf(groups: readonly Edit[][], reviews: readonly Review[]): Lesson[] {
  const vocabularies = groups.map((wordings) => new Set(wordings.flatMap(({ text }) => termsOf(text))));
  const users = new Map<string, number>();
  for (const term of vocabularies.flatMap((terms) => [...terms])) users.set(term, (users.get(term) ?? 0) + 1);
  const rewrites = reviews.filter(({ deliberate }) => !deliberate);
  const accidents =
    sum(rewrites.map(({ removed }) => removed.length)) / (sum(rewrites.map(({ had }) => had.length)) + 1);

  return groups.map((wordings, index) => {
    const isOwn = (edit: Edit): boolean => wordings.includes(edit);
    const subject = [...(vocabularies[index] ?? [])].filter((term) => (users.get(term) ?? 0) <= 2);
    const blames = reviews
      .filter(
        ({ had, words, deliberate }) => had.some(isOwn) && (deliberate || subject.some((term) => words.has(term))),
      )
      .map(({ removed, deliberate }) => Number(removed.some(isOwn)) - (deliberate ? 0 : accidents));
    const support = new Map<string, number>();
    for (const { edit, row, share } of reviews.flatMap(({ votes }) => votes))
      if (isOwn(edit)) support.set(row, Math.max(share, support.get(row) ?? 0));
    return { wordings, support, blame: Math.max(0, sum(blames)), ...curesOf(wordings, reviews) };
  });
}

/** Advice that works is not asked for again once it is in the text. Bad advice recurs whether it is there or not. */
function curesOf(wordings: readonly Edit[], reviews: readonly Review[]): Pick<Lesson, "demand" | "sound" | "cures"> {
  const tally = (some: readonly Review[]): { calls: number; rows: number } => ({
    calls: sum(some.flatMap(({ votes }) => votes.flatMap(({ edit, share }) => (wordings.includes(edit) ? share : [])))),
    rows: sum(some.map(({ rows }) => rows.length)),
  });
  const missing = tally(reviews.filter(({ had }) => !had.some((edit) => wordings.includes(edit))));
  // It is in the pool because it was called for once, so its first call proves little.
  const demand = Math.max(0.1, missing.calls - BELIEFS.discount) / (missing.rows + 10);
  const likelihoods = wordings.map((wording) => {
    const { calls, rows } = tally(reviews.filter(({ had }) => had.includes(wording)));
    return BELIEFS.wording * BELIEFS.relapse ** calls * Math.exp(Math.min(20, (1 - BELIEFS.relapse) * demand * rows));
  });
  const odds = likelihoods.reduce(
    (product, likelihood) => product * (likelihood + 1 - BELIEFS.wording),
    BELIEFS.soundOdds * BELIEFS.perVote ** (Math.min(missing.calls, BELIEFS.mostVotes) - 1),
  );
  const sound = 1 - 1 / (1 + odds);
  const cures = likelihoods.map((likelihood) => (sound * likelihood) / (likelihood + 1 - BELIEFS.wording));
  return { demand, sound, cures: new Map(wordings.map((wording, index) => [wording, cures[index] ?? 0])) };
}
