// Tokens and answers are what was paid for. Dollars and scores follow from them, by today's prices and scorer.

import { join } from "node:path";
import pLimit from "p-limit";
import { hash } from "../core/hash.js";
import type { JournalEntry } from "../core/journal.js";
import { SpendPurpose } from "../core/journal.js";
import { ROUNDING, range } from "../core/lists.js";
import type { Notice } from "../core/progress.js";
import type { Rollout } from "../core/rollout.js";
import type { Price } from "../models/price.js";
import { dearestCost, pricedAt } from "../models/price.js";
import { WorkFolder } from "../system/work-folder.js";
import { gradeAttempt, retryOutages, usageAtPrice } from "./rollout.js";
import type { Setup } from "./setup.js";
import type { Work } from "./work.js";
import type { WorkSpec } from "./work-kinds.js";
import { inspectFolder, journalsIn, OtherWork } from "./work-kinds.js";

/** A scorer that gives a new score so many times in a row has changed, and is not merely noisy. */
const REPEATS = 8;
const SCORED_AT_ONCE = 4;

/** Brings a journal's dollars and scores up to date, before it is opened. Says whether its dollars changed. */
export async function updateBasis(work: Work, setup: Setup, part = "."): Promise<boolean> {
  const folder = new WorkFolder(join(work.folder.dir, part));
  const priceFor = pricesOf(setup.models);
  const now = { prices: hash(SpendPurpose.options.map(priceFor)), scorer: setup.task.ownScorer };
  const stored = work.file.bases[part];
  const isRepriced = stored !== undefined && stored.prices !== now.prices;
  const isNew = stored?.scorer !== now.scorer;
  if (stored && (isNew || (stored.scorer && !setup.task.isScorerKnown))) {
    const change = !work.execution.trustScores && (await changedScore(setup, folder, isNew));
    // A search has been steered by its scores, so only another search could use new ones.
    if (change && work.spec.kind === "job") throw otherScorer(folder.dir, setup, change);
    if (change) work.notice(`The scorer has changed: ${change}. The stored answers are scored again.`);
    if (change || (isNew && work.spec.kind !== "job"))
      folder.amend((entry) => (entry.type === "rollout" ? undefined : entry));
  }
  if (isRepriced) {
    folder.amend((entry) => {
      if (entry.type !== "rollout") return repriced(entry, priceFor);
      const attempt = folder.readAttempt(entry.key);
      return attempt ? { ...entry, usage: usageAtPrice(setup, attempt) } : entry;
    });
  }
  if (hash(stored) !== hash(now)) {
    work.file.bases[part] = now;
    work.folder.write("work", work.file);
  }
  return isRepriced;
}

type PriceFor = (purpose: SpendPurpose) => Price | undefined;

function pricesOf({ task, reflection, embedding }: Setup["models"]): PriceFor {
  const payees = { agent: task, probe: task, judge: reflection, reflection, embedding };
  return (purpose) => payees[purpose]?.settings.price;
}

function repriced(entry: JournalEntry, priceFor: PriceFor): JournalEntry {
  const price = "purpose" in entry ? priceFor(entry.purpose) : undefined;
  if (entry.type === "spend") return { ...entry, usage: pricedAt(price, entry.usage) };
  if (entry.type !== "hold" || !price) return entry;
  return { ...entry, cost: dearestCost(price, entry.input, entry.tokens - entry.input) };
}

/**
 * Whether the folder holds this work as another engine finished it. Its result then stands as stored, if today's scorer
 * agrees with it.
 */
export async function isFinishedEarlier(spec: WorkSpec, setup: Setup, notice: Notice): Promise<boolean> {
  if (inspectFolder(spec) !== "finished") return false;
  const { ownScorer, judged, sandboxed } = setup.task;
  for (const folder of !judged && (ownScorer || !sandboxed) ? journalsIn(spec.dir) : []) {
    const change = await changedScore(setup, folder);
    if (change) throw otherScorer(spec.dir, setup, change);
  }
  notice(`${spec.dir} was finished by another release of promptgrid, and is given as that stored it.`);
  return true;
}

function otherScorer(dir: string, { task }: Setup, change: string): OtherWork {
  return new OtherWork(
    `${dir} holds other work, since the scorer of ${task.name} has changed: ${change}.\n` +
      "Use the scorer that it was started with, or choose another folder. If the scorer is the same, pass --trust-scores.",
  );
}

/** A hash cannot see a value that a scorer closes over, or a package that it calls. So it scores every answer again. */
async function changedScore(setup: Setup, folder: WorkFolder, isNewCode = false): Promise<string | undefined> {
  const stored = [...folder.entries({ spends: false })].filter((entry) => entry.type === "rollout");
  let first: { rollout: Rollout; now: number | string } | undefined;
  await pLimit(SCORED_AT_ONCE).map(stored, async (rollout) => {
    const now = first ? rollout.score : await scoreAgain(setup, folder, rollout);
    if (!(Math.abs(Number(now) - rollout.score) < ROUNDING)) first ??= { rollout, now };
  });
  if (!first) return undefined;
  const { rollout, now } = first;
  // A scorer that disagrees with itself proves nothing by disagreeing with the journal.
  for (const _ of range(isNewCode ? 0 : REPEATS))
    if ((await scoreAgain(setup, folder, rollout)) !== now) return undefined;
  return `it gave ${rollout.score} to an answer on row ${rollout.row}, and now ${typeof now === "string" ? now : `gives ${now}`}`;
}

/** The judge's stored replies serve again. A new question for it would cost money, and is a change in itself. */
async function scoreAgain(
  setup: Setup,
  folder: WorkFolder,
  { key, row: id, score }: Rollout,
): Promise<number | string> {
  const [row, attempt] = [setup.rows.get(id), folder.readAttempt(key)];
  if (!row || !attempt) return score;
  const unasked = new Error("asks the judge something else");
  return retryOutages(() => gradeAttempt(setup, row, attempt, () => Promise.reject(unasked))).then(
    ({ grade }) => grade.score,
    (error: unknown) => (error === unasked ? unasked.message : Promise.reject(error)),
  );
}
