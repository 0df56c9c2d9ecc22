import type { Candidate } from "../../core/candidate.js";
import type { Example, Lab, SearchResult } from "../../core/lab.js";
import { at, range, settleAll, sortedBy, sum, unique } from "../../core/lists.js";
import { failed } from "../../core/rollout.js";
import { both, branches } from "../shared/branches.js";
import { meanScore, ran } from "../shared/evidence.js";
import { piecesOf } from "../shared/markdown.js";
import { Cases } from "./cases.js";
import { chooseRows, dealRows } from "./choose.js";
import type { Draft, Trial } from "./drafts.js";
import { EditPool } from "./edit-pool.js";
import { historyOf } from "./history.js";
import { gainOver } from "./measures.js";
import { type Answer, askForEdits, askForRewrite, isLong } from "./reflection.js";
import type { Settings } from "./settings.js";
import { type Standing, standingsOf } from "./standings.js";

const BARREN_ROUNDS = 3;
/** A loss of this many standard errors is clear. With fewer, the gains that are stated would be the lucky ones. */
const CLEAR = 2;
/** The most stems that run in one round, and the fewest rollouts that a stem is given, and a subset of its edits. */
const FIELD = { stems: 3, rollouts: 4, subset: 6 };
/** The rollouts that pay for one request for edits, and how many of those a request for a rewrite costs. */
const PRICE = { request: 4, rewrite: 3 };
/** A request asks for this many edits, so a reply with more is a rewrite. A text with twice as many is a heap. */
const EDITS_A_REQUEST = 3;

export function requestsFor(rollouts: number, { reflections }: Settings): number {
  return Math.min(reflections, Math.ceil(rollouts / PRICE.request) + 1);
}

/** Stems, each with a pool of edits. Reflection's opinions order the edits, and scores alone order the stems. */
export class Search {
  readonly #pools: EditPool[];
  readonly #trials: Trial[] = [];
  readonly #cases: Cases;
  readonly #excluded = new Set<string>();
  /** False once the reflection model has answered a request for a rewrite with a few edits, or with nothing. */
  #rewrites = true;

  constructor(
    private readonly lab: Lab,
    private readonly settings: Settings,
    start: Candidate,
  ) {
    this.#pools = [new EditPool(lab, { candidate: start, rows: new Set() }, settings.max_edits)];
    this.#cases = new Cases(lab.objective.kind);
  }

  get favourite(): Draft {
    return this.#finalists()[0] ?? at(this.#pools, 0).bare;
  }

  /** Runs a round for each batch. Returns why it stopped sooner, if it did. */
  async run(batches: readonly number[]): Promise<string | undefined> {
    const { lab } = this;
    if (!lab.editable(at(this.#pools, 0).stem.candidate).length) return "nothing_to_edit";
    for (const [round, size] of batches.entries()) {
      const field = this.#field(size);
      const batch = await this.#runBatch(field, size);
      const leader = this.#standings().find(({ pool }) => field.includes(pool))?.pool ?? at(field, 0);
      await this.#reflect(leader, batch, round === batches.length - 1);
      for (const pool of field) pool.refit();
      if (round + 1 >= Math.min(BARREN_ROUNDS, batches.length) && this.#pools.length === 1 && leader.isEmpty)
        return this.#trials.some(({ rollout }) => failed(rollout)) ? "no_usable_proposal" : "no_failures_left";
    }
    return undefined;
  }

  /** The final: the best drafts run whole against the baseline, on validation rows, which reflection never sees. */
  async conclude(rollouts: number): Promise<Omit<SearchResult, "stopReason">> {
    const { lab } = this;
    const finalists = this.#finalists().slice(0, rollouts < 3 * FIELD.rollouts ? 1 : 2);
    const order = lab.random.shuffle(lab.validation);
    const count = finalists.length && Math.floor(rollouts / (finalists.length + 1));
    const rows = range(count).map((index) => at(order, index % order.length));
    const [before, runs] = await both(
      lab,
      (scope) => scope.run(lab.seed, rows, { seedKey: "final" }),
      (scope) => settleAll(finalists.map(({ candidate }) => scope.run(candidate, rows, { seedKey: "final" }))),
    );
    const results = finalists.map((draft, index) => ({ draft, rollouts: at(runs, index) }));
    const trials = results.flatMap(({ draft, rollouts: own }) =>
      own.filter(ran).map((rollout) => ({ ...draft, rollout, isOwnRow: false })),
    );
    const standings = this.#standings(trials);
    const rank = ({ stem, edits }: Draft): number =>
      standings.findIndex((one) => one.stem === stem && one.isEdited === edits.length > 0);
    const [best] = sortedBy(results, ({ draft }) => -rank(draft));
    const gain = best && count ? gainOver(before, best.rollouts) : undefined;
    // A final is short, so it turns down only a clear loss. The job's validation then asks for a gain.
    const allowed = lab.objective.kind === "cost" ? lab.objective.margin : 0;
    const winner = gain && gain.gain_pp + CLEAR * gain.error_pp < -allowed ? undefined : best;

    const incumbent = winner?.draft.candidate ?? lab.seed;
    const measured =
      gain && `${gain.gain_pp.toFixed(1)} ± ${gain.error_pp.toFixed(1)} points on ${gain.rows} validation rows`;
    for (const other of unique([...this.#trials, ...finalists].map(({ candidate }) => candidate))) {
      if (other === lab.seed || (other !== incumbent && other === at(this.#pools, 0).stem.candidate)) continue;
      const isBest = other === best?.draft.candidate;
      const reason = isBest
        ? `the best draft${measured ? `: ${measured}` : ""}`
        : "a draft that another did better than";
      const score = isBest && count ? meanScore(best.rollouts) : undefined;
      lab.judge(other, { accepted: other === incumbent, reason, score });
    }
    const pool = this.#pools.find(({ stem }) => stem === best?.draft.stem) ?? at(this.#pools, 0);
    return { incumbent, edits: pool.weighed(winner?.draft.edits ?? []), gain: winner && gain };
  }

  #standings(more: readonly Trial[] = []): (Standing & { pool: EditPool })[] {
    const stems = this.#pools.map(({ stem }) => stem);
    return standingsOf(stems, [...this.#trials, ...more])
      .map((standing) => ({ ...standing, pool: at(this.#pools, stems.indexOf(standing.stem)) }))
      .filter(({ isEdited, pool }) => !(isEdited && pool.isEmpty));
  }

  #finalists(): Draft[] {
    const drafts = this.#standings().map(({ pool, isEdited }) => (isEdited ? pool.draft() : pool.bare));
    const distinct = new Map(drafts.map((draft) => [draft.candidate.id, draft]));
    return [...distinct.values()].filter(({ candidate }) => candidate !== this.lab.seed);
  }

  /** The leading stem, and those that could yet beat it. */
  #field(size: number): EditPool[] {
    const standings = this.#standings().filter(({ stem, isEdited }) => isEdited || stem.parent);
    const hope = ({ mean, error }: Standing): number => mean + error;
    const [leader] = standings;
    if (!leader) return [at(this.#pools, 0)];
    const rivals = sortedBy(standings, hope).filter((standing) => hope(standing) > leader.mean);
    const room = Math.max(1, Math.min(FIELD.stems, Math.floor(size / FIELD.rollouts)));
    return unique([leader, ...rivals].map(({ pool }) => pool)).slice(0, room);
  }

  /** The stems share the batch evenly, and take new rows in one order, so that they meet on the same rows. */
  async #runBatch(field: readonly EditPool[], size: number): Promise<Trial[]> {
    const { lab } = this;
    const usable = lab.train.filter(({ id }: Example) => !this.#excluded.has(id));
    const order = lab.random.shuffle(usable.length ? usable : lab.train);
    const hands = field.flatMap((pool, index) => {
      const share = Math.floor((size + field.length - 1 - index) / field.length);
      const count = Math.max(1, Math.min(this.settings.subsets, Math.floor(share / FIELD.subset)));
      const drafts = pool.isEmpty ? [pool.bare] : range(count).map(() => pool.draft(lab.random));
      const subsets = drafts.map(({ edits }) => edits);
      const rows = chooseRows(order, this.#trials, pool.fit, subsets, share);
      return dealRows(rows, pool.trials, pool.fit, subsets).map((own, n) => ({
        pool,
        draft: at(drafts, n),
        rows: own,
      }));
    });
    const runs = await settleAll(hands.map(({ draft, rows }) => lab.run(draft.candidate, rows)));
    const batch = hands.flatMap(({ pool, draft }, index) => {
      const [rollouts, sources] = [at(runs, index), pool.sourcesOf(draft)];
      for (const rollout of rollouts) if (!ran(rollout)) this.#excluded.add(rollout.row);
      const trials = rollouts.filter(ran).map((rollout) => ({ ...draft, rollout, isOwnRow: sources.has(rollout.row) }));
      pool.trials.push(...trials);
      return trials;
    });
    this.#trials.push(...batch);
    return batch;
  }

  /** Asks for edits of the leading stem, and for rewrites of its best draft, all at once. */
  async #reflect(pool: EditPool, batch: readonly Trial[], isLast: boolean): Promise<void> {
    const { lab, settings } = this;
    const own = batch.filter(({ stem }) => stem === pool.stem);
    const requests = requestsFor(batch.length, settings);
    const rewrites = Math.min(this.#rewritesWanted(pool, own, isLast), Math.round(requests / PRICE.rewrite));
    const count = Math.max(1, requests - PRICE.rewrite * rewrites);
    const groups = this.#cases.pick(own, this.#trials, count, settings.examples);
    if (rewrites) pool.refit();
    const best = rewrites ? pool.draft() : pool.bare;
    const history = historyOf(pool, this.#trials);
    const [edits, wholes] = await both(
      lab,
      (outer) => branches(outer, groups, (scope, group) => askForEdits(scope, group, history)),
      (outer) => branches(outer, range(rewrites), (scope, turn) => askForRewrite(scope, best, history, turn)),
    );
    for (const { draft, reply } of [...edits, ...wholes])
      if (reply.finish !== "stop") lab.propose([draft.candidate], { reply });
    const sentencesIn = (answer: Answer): number =>
      sum(pool.read(answer).proposed.map(({ edit }) => Math.max(1, piecesOf(edit.text).length)));
    const stems = wholes.filter(
      (answer) => !isLong(lab, best.candidate) && !answer.deliberate && sentencesIn(answer) > EDITS_A_REQUEST,
    );
    for (const answer of stems) this.#plant(pool, answer);
    for (const answer of [...edits, ...wholes])
      if (answer.rewrites.length && !stems.includes(answer)) pool.take(answer);
    if (wholes.length) this.#rewrites = stems.length > 0 || wholes.some(({ deliberate }) => deliberate);
  }

  /** A rewrite from the last round has only the final to prove itself in, and a long text is only merged, by edits. */
  #rewritesWanted({ stem, trials }: EditPool, batch: readonly Trial[], isLast: boolean): number {
    const { lab, settings } = this;
    if (lab.objective.kind === "cost" || !trials.some(({ rollout }) => failed(rollout))) return 0;
    const isHeap = isLast && batch.some(({ edits }) => edits.length > 2 * EDITS_A_REQUEST);
    if (!this.#rewrites && !isHeap) return 0;
    return Math.min(settings.rewrites, isLast || isLong(lab, stem.candidate) ? 1 : Infinity);
  }

  #plant(from: EditPool, { draft: parent, rewrites, shown }: Answer): void {
    const components = Object.fromEntries(rewrites.map(({ component, text }) => [component, text]));
    const candidate = this.lab.propose([parent.candidate], { components });
    if (!candidate || this.#pools.some(({ stem }) => stem.candidate.id === candidate.id)) return;
    const rows = new Set([...from.sourcesOf(parent), ...shown.map(({ rollout }) => rollout.row)]);
    this.#pools.push(new EditPool(this.lab, { candidate, parent, rows }, this.settings.max_edits));
  }
}
