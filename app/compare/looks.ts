// Runs a comparison's two sides, look by look.

import { join } from "node:path";
import { isSettled, lookUntilSettled, type Paired } from "../../analysis/sequential.js";
import { interval } from "../../analysis/words.js";
import { addUsage, NO_USAGE, tokensOf } from "../../core/chat.js";
import { classWarnings } from "../../core/classes.js";
import type { ComparisonFile, Finding } from "../../core/comparison.js";
import { CheckFailed, InputError, reworded } from "../../core/errors.js";
import { hash } from "../../core/hash.js";
import { at, mean, settleAll, unique } from "../../core/lists.js";
import { signed } from "../../core/numbers.js";
import { outcomeWarnings } from "../../core/outcomes.js";
import { noticesTo, type OnProgress } from "../../core/progress.js";
import { type Rollout, scoresOf } from "../../core/rollout.js";
import { withFolderLock } from "../../protocol/folder-lock.js";
import { Inheritance } from "../../protocol/inheritance.js";
import { preflight } from "../../protocol/preflight.js";
import { checkRows, describeFailures } from "../../protocol/row-checks.js";
import type { Runner } from "../../protocol/runner.js";
import { rowOf } from "../../protocol/setup.js";
import { requireSameScores } from "../../protocol/stored-scores.js";
import { namesOf } from "../../resolve/cell.js";
import { writeJson } from "../../system/files.js";
import { comparisonPath } from "../../system/job-folder.js";
import { type Shared, withRunnerIn } from "../execution.js";
import { orderOfRows, type Question, sealFolder, sideIdentity } from "./folder.js";
import type { Side } from "./sides.js";

export interface Comparing extends Question {
  dir: string;
  margin: number;
  maxRows?: number;
}

const NO_DIFFERENCE: Finding = {
  verdict: "no worse",
  rows: 0,
  delta_pp: 0,
  ci95_pp: [0, 0],
  cost_verdict: "cannot tell",
  cost_ratio: null,
  cost_ci95: null,
  cost_unit: null,
  more_rows: null,
};

export function isSame({ sides: [a, b] }: Question): boolean {
  return hash(sideIdentity(a)) === hash(sideIdentity(b));
}

/** Runs a comparison, or continues it, and stores the result. */
export function runComparison(comparing: Comparing, shared: Shared, onProgress?: OnProgress): Promise<ComparisonFile> {
  const { dir, sides } = comparing;
  const notice = noticesTo(onProgress);
  const progress = joined(onProgress);
  const inherited = new Inheritance(unique(sides.flatMap(({ job }) => job ?? [])));
  const withSide = <T>(index: 0 | 1, work: (runner: Runner) => Promise<T>): Promise<T> => {
    const { spec, setup } = sides[index];
    const execution = {
      ...shared.executionFor(spec, setup),
      inherited,
      onProgress: progress[index],
    };
    return withRunnerIn(join(dir, index ? "b" : "a"), setup, execution, work);
  };
  return withFolderLock(dir, async () => {
    const order = orderOfRows(dir, comparing, notice);
    sealFolder(dir, comparing, order);
    const file = await withSide(0, (a) => withSide(1, (b) => new Looks(comparing, order, [a, b]).run()));
    writeJson(comparisonPath(dir), file);
    return file;
  });
}

class Looks {
  #rollouts: [Rollout[], Rollout[]] = [[], []];
  readonly #checked = new Set<string>();

  constructor(
    private readonly comparing: Comparing,
    private readonly order: readonly string[],
    private readonly runners: [Runner, Runner],
  ) {}

  async run(): Promise<ComparisonFile> {
    const { margin, maxRows, seed } = this.comparing;
    if (isSame(this.comparing)) return this.#fileOf(NO_DIFFERENCE);
    for (const { setup, folder, execution } of this.runners)
      if (!execution.trustScores) await requireSameScores(setup, folder, seed);
    const finding = await lookUntilSettled({
      rows: this.#included().length,
      maxRows,
      margin,
      pairs: (count) => this.#pairs(count),
      onLook: ({ rows, delta_pp, ci95_pp }) =>
        this.runners[0].notice(`After ${rows} rows: ${signed(delta_pp)} points (${interval(ci95_pp)}).`),
    });
    await Promise.all(this.runners.map(({ journal }) => journal.flush()));
    return this.#fileOf(finding);
  }

  #included(): string[] {
    const rows = this.order.filter((row) => this.runners.every(({ excluded }) => !excluded.has(row)));
    if (!rows.length) throw new InputError("Every row is excluded. Choose another --out-dir, with fewer exclusions.");
    return rows;
  }

  async #pairs(count: number): Promise<Paired[]> {
    const { sides, seed } = this.comparing;
    const rows = await this.#usable(count);
    const fresh = rows.slice(this.#rollouts[0].length);
    for (const runner of this.runners) runner.beginPhase("test", fresh.length);
    // Row by row, so that both sides use an image while it is at hand, and a stopped run leaves whole pairs.
    const ran = await settleAll(
      fresh.flatMap((row) =>
        this.runners.map((runner, index) => runner.evaluate("test", at(sides, index).candidate, [row], seed)),
      ),
    );
    for (const [index, rollout] of ran.flat().entries()) at(this.#rollouts, index % 2).push(rollout);
    const result = ({ score, usage }: Rollout): Paired["a"] => ({ score, tokens: tokensOf(usage), cost: usage.cost });
    return this.#rollouts[0].map((a, row) => ({ a: result(a), b: result(at(this.#rollouts[1], row)) }));
  }

  /** The first `count` rows that can be scored. No side has run on one that cannot, so leaving it out favours neither. */
  async #usable(count: number): Promise<string[]> {
    const [runner] = this.runners;
    const { setup, folder, execution } = runner;
    const passed = folder.read("checks")?.rows ?? {};
    for (;;) {
      const rows = this.#included().slice(0, count);
      const unchecked = rows.filter((row) => !this.#checked.has(row));
      if (!setup.task.check || execution.executor || !unchecked.length) return rows;
      const first = unchecked.filter((row) => !Object.hasOwn(passed, row)).map((row) => rowOf(setup, row));
      for (const row of unchecked) this.#checked.add(row);
      const failures = await checkRows(setup.task, first, {
        notice: (text) => runner.notice(text),
        signal: execution.signal,
      });
      // So many failures, or one of another kind, are the machine's and not the rows'.
      const fault =
        failures.find(({ error }) => !(error instanceof CheckFailed)) ??
        (2 * failures.length > rows.length && failures[0]);
      if (fault) {
        const fix = "Put that right, or leave these rows out with --exclude. `promptgrid doctor` checks them all.";
        throw reworded(fault.error, [...describeFailures(failures), fix].join("\n"));
      }
      for (const line of describeFailures(failures)) runner.notice(`Left out on both sides, ${line}`);
      for (const { id } of failures) for (const each of this.runners) each.exclude(id);
      const quiet = { ...execution, onProgress: undefined };
      const checks = await preflight(setup, folder, { early: [], late: unchecked }, quiet);
      if (checks) folder.write("checks", checks);
    }
  }

  #fileOf(finding: Finding): ComparisonFile {
    const { sides, margin } = this.comparing;
    const available = this.#included().length;
    const sideOf = ({ name, spec, setup, candidate }: Side, rollouts: Rollout[]): ComparisonFile["a"] => {
      const { model, topology } = namesOf(spec, setup);
      const scores = scoresOf(rollouts);
      const usage = rollouts.map((rollout) => rollout.usage).reduce(addUsage, NO_USAGE);
      return {
        name,
        model,
        topology,
        candidate: candidate.id,
        mean: scores.length ? mean(scores) : null,
        scores,
        usage,
      };
    };
    const unsettled = finding.rows < available ? "max_rows" : "no_more_rows";
    return {
      schema: "promptgrid/comparison@1",
      ...finding,
      margin_pp: margin,
      stop_reason: !finding.rows ? "same" : isSettled(finding, margin) ? "settled" : unsettled,
      available_rows: available,
      simulated: sides.some(({ setup }) => setup.simulated),
      dataset: namesOf(sides[0].spec, sides[0].setup).dataset,
      example_ids: this.#rollouts[0].map(({ row }) => row),
      excluded_ids: unique(this.runners.flatMap(({ excluded }) => [...excluded])).sort(),
      a: sideOf(sides[0], this.#rollouts[0]),
      b: sideOf(sides[1], this.#rollouts[1]),
      paid: this.runners.map(({ journal }) => journal.usage.total).reduce(addUsage),
      cautions: [
        ...classWarnings(this.#rollouts[1], "B", this.#rollouts[0]),
        ...this.#rollouts.flatMap((rollouts, index) => outcomeWarnings(rollouts, `rollouts of ${index ? "B" : "A"}`)),
      ],
    };
  }
}

/** A listener for each side, which tell `onProgress` of the two together. */
function joined(onProgress: OnProgress | undefined): [OnProgress, OnProgress] {
  const latest = new Map<number, Extract<Parameters<OnProgress>[0], { type: "progress" }>>();
  const plus = (x: number | null, y: number | null): number | null => (x === null || y === null ? null : x + y);
  const listener =
    (side: number): OnProgress =>
    (event) => {
      if (event.type !== "progress") return onProgress?.(event);
      const [a, b] = [latest.set(side, event).get(0), latest.get(1)];
      if (!a || !b) return;
      const counts = { done: a.done + b.done, total: a.total + b.total, replayed: a.replayed + b.replayed };
      onProgress?.({ ...event, ...counts, tokens: plus(a.tokens, b.tokens), cost: plus(a.cost, b.cost) });
    };
  return [listener(0), listener(1)];
}
