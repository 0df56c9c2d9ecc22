// Runs a comparison's two sides, look by look.

import { allowedLooks, isSettled, lookUntilSettled, type Paired } from "../../analysis/sequential.js";
import { interval } from "../../analysis/words.js";
import { tokensOf } from "../../core/chat.js";
import { classWarnings } from "../../core/classes.js";
import { ComparisonFile, type Finding } from "../../core/comparison.js";
import { CheckFailed, InputError, reworded } from "../../core/errors.js";
import { hash } from "../../core/hash.js";
import { at, mean, unique } from "../../core/lists.js";
import { signed } from "../../core/numbers.js";
import { outcomeWarnings } from "../../core/outcomes.js";
import { noticesTo } from "../../core/progress.js";
import { type Rollout, scoresOf, usageOfAll } from "../../core/rollout.js";
import { isFinishedEarlier } from "../../protocol/basis.js";
import { Inheritance } from "../../protocol/inheritance.js";
import { preflight } from "../../protocol/preflight.js";
import { checkRows, describeFailures } from "../../protocol/row-checks.js";
import { evaluatePairs, Runner } from "../../protocol/runner.js";
import { rowOf, setupIdentity } from "../../protocol/setup.js";
import type { Execution } from "../../protocol/work.js";
import { Work } from "../../protocol/work.js";
import { SIDE_FOLDERS } from "../../protocol/work-kinds.js";
import { writeJson } from "../../system/files.js";
import { comparisonPath, readStored } from "../../system/work-folder.js";
import { orderOfRows, type Question, sealFolder, sideIdentity, workOf } from "./folder.js";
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

/** Why nothing need run, if that is so: the sides are the `same`, or differ only in text that is `unread`. */
export function sameness({ sides }: Question): "same" | "unread" | undefined {
  const agree = (identityOf: (side: Side) => unknown): boolean =>
    hash(identityOf(sides[0])) === hash(identityOf(sides[1]));
  const loaded = (side: Side): unknown => {
    const topology = side.setup.topology.loaded?.(side.candidate).identity;
    return topology ? [{ ...setupIdentity(side.setup), topology }, side.candidate.demonstrations] : sideIdentity(side);
  };
  const found = agree(sideIdentity) ? "same" : agree(loaded) ? "unread" : undefined;
  const doubt = found && sides.find((side) => side.doubt)?.doubt;
  if (doubt) throw new InputError(`${doubt} Nothing else differs, so the sides cannot be compared.`);
  return found;
}

/** The jobs that may have paid for some of its rollouts. */
export function jobsOf({ sides }: Question): string[] {
  return unique(sides.flatMap(({ job }) => job ?? []));
}

/** Runs a comparison, or continues it, and stores the result. */
export async function runComparison(comparing: Comparing, execution: Execution): Promise<ComparisonFile> {
  const { dir, sides, margin, maxRows } = comparing;
  const [spec, notice] = [workOf(comparing), noticesTo(execution.onProgress)];
  const stored =
    (await isFinishedEarlier(spec, sides[0].setup, notice)) && readStored(comparisonPath(dir), ComparisonFile);
  if (stored && stored.margin_pp === margin) {
    const looks = allowedLooks(orderOfRows(dir, comparing, notice).length - stored.excluded_ids.length, maxRows);
    if (stored.stop_reason === "settled" || stored.rows === looks.at(-1)) return stored;
  }
  return Work.open(spec, execution, async (work) => {
    const order = orderOfRows(dir, comparing, notice);
    sealFolder(dir, comparing, order);
    const inherited = new Inheritance(jobsOf(comparing));
    const open = (index: 0 | 1): Promise<Runner> =>
      Runner.open(work, sides[index].setup, { part: SIDE_FOLDERS[index], inherited });
    const file = await new Looks(comparing, work, order, [await open(0), await open(1)]).run();
    await work.flush();
    writeJson(comparisonPath(dir), file);
    return file;
  });
}

class Looks {
  #rollouts: [Rollout[], Rollout[]] = [[], []];
  readonly #checked = new Set<string>();

  constructor(
    private readonly comparing: Comparing,
    private readonly work: Work,
    private readonly order: readonly string[],
    private readonly runners: [Runner, Runner],
  ) {}

  async run(): Promise<ComparisonFile> {
    const { margin, maxRows } = this.comparing;
    if (sameness(this.comparing)) return this.#fileOf(NO_DIFFERENCE);

    const finding = await lookUntilSettled({
      rows: this.#included().length,
      maxRows,
      margin,
      pairs: (count) => this.#pairs(count),
      onLook: ({ rows, delta_pp, ci95_pp }) =>
        this.work.notice(`After ${rows} rows: ${signed(delta_pp)} points (${interval(ci95_pp)}).`),
    });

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
    const contenders = this.runners.map((runner, index) => ({ runner, candidate: at(sides, index).candidate }));
    const ran = await evaluatePairs(contenders, { phase: "test", rows: fresh, seed });
    this.#rollouts = [this.#rollouts[0].concat(at(ran, 0)), this.#rollouts[1].concat(at(ran, 1))];
    const result = ({ score, usage }: Rollout): Paired["a"] => ({ score, tokens: tokensOf(usage), cost: usage.cost });
    return this.#rollouts[0].map((a, row) => ({ a: result(a), b: result(at(this.#rollouts[1], row)) }));
  }

  /** The first `count` rows that can be scored. No side has run on one that cannot, so leaving it out favours neither. */
  async #usable(count: number): Promise<string[]> {
    const [runner] = this.runners;
    const [{ setup, folder, executor }, { notice, execution }] = [runner, this.work];
    const passed = folder.read("checks")?.rows ?? {};
    for (;;) {
      const rows = this.#included().slice(0, count);
      const unchecked = rows.filter((row) => !this.#checked.has(row));
      if (!setup.task.check || executor || !unchecked.length) return rows;
      const first = unchecked.filter((row) => !Object.hasOwn(passed, row)).map((row) => rowOf(setup, row));
      for (const row of unchecked) this.#checked.add(row);
      const failures = await checkRows(setup.task, first, {
        notice,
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
      for (const line of describeFailures(failures)) notice(`Left out on both sides, ${line}`);
      for (const { id } of failures) for (const each of this.runners) each.exclude(id);
      await preflight(runner, { early: [], late: unchecked }, () => {});
    }
  }

  #fileOf(finding: Finding): ComparisonFile {
    const { sides, margin } = this.comparing;
    const available = this.#included().length;
    const sideOf = ({ name, setup, candidate }: Side, rollouts: Rollout[]): ComparisonFile["a"] => {
      const { model, topology } = setup.names;
      const scores = scoresOf(rollouts);
      const usage = usageOfAll(rollouts);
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
      stop_reason: sameness(this.comparing) ?? (isSettled(finding, margin) ? "settled" : unsettled),
      available_rows: available,
      simulated: sides.some(({ setup }) => setup.simulated),
      dataset: sides[0].setup.names.dataset,
      example_ids: this.#rollouts[0].map(({ row }) => row),
      excluded_ids: unique(this.runners.flatMap(({ excluded }) => [...excluded])).sort(),
      a: sideOf(sides[0], this.#rollouts[0]),
      b: sideOf(sides[1], this.#rollouts[1]),
      paid: this.work.paid,
      cautions: [
        ...(finding.rows
          ? []
          : unique(sides.flatMap(({ setup, candidate }) => setup.topology.loaded?.(candidate).unread ?? []))),
        ...classWarnings(this.#rollouts[1], "B", this.#rollouts[0]),
        ...this.#rollouts.flatMap((rollouts, index) => outcomeWarnings(rollouts, `rollouts of ${index ? "B" : "A"}`)),
      ],
    };
  }
}
