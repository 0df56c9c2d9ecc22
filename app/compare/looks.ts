// Runs a comparison's sides, look by look.

import { lookUntilSettled } from "../../analysis/sequential.js";
import { interval } from "../../analysis/words.js";
import type { Contest } from "../../core/comparison.js";
import { ComparisonFile, SIDE_FOLDERS } from "../../core/comparison.js";
import { CheckFailed, InputError, reworded } from "../../core/errors.js";
import { at, maxBy, unique } from "../../core/lists.js";
import { plural, signed } from "../../core/numbers.js";
import { noticesTo } from "../../core/progress.js";
import { tally } from "../../core/trials.js";
import { isFinishedEarlier } from "../../protocol/basis.js";
import { Inheritance } from "../../protocol/inheritance.js";
import type { Contender } from "../../protocol/pairs.js";
import { evaluatePairs } from "../../protocol/pairs.js";
import { preflight } from "../../protocol/preflight.js";
import { checkRows, describeFailures } from "../../protocol/row-checks.js";
import { Runner } from "../../protocol/runner.js";
import { rowOf } from "../../protocol/setup.js";
import type { Execution } from "../../protocol/work.js";
import { Work } from "../../protocol/work.js";
import { writeJson } from "../../system/files.js";
import { comparisonPath, readStored } from "../../system/work-folder.js";
import type { Ran } from "./contest.js";
import { contestOf, resultsOn, sameness } from "./contest.js";
import type { Comparing, Question } from "./folder.js";
import { designOf, groupsToRun, workOf, writeCompareFile } from "./folder.js";
import type { Side } from "./sides.js";

/** The jobs that may have paid for some of its rollouts. */
export function jobsOf({ sides }: Question): string[] {
  return unique(sides.flatMap(({ job }) => job ?? []));
}

export function without(groups: readonly string[][], isLeftOut: (row: string) => boolean): string[][] {
  const rest = groups.map((group) => group.filter((row) => !isLeftOut(row))).filter(({ length }) => length);
  if (!rest.length) throw new InputError("Every row is excluded. Choose another --out-dir, with fewer exclusions.");
  return rest;
}

/** Runs a comparison, or continues it, and stores the result. */
export async function runComparison(comparing: Comparing, execution: Execution): Promise<ComparisonFile> {
  const { dir, sides, margin, maxRows = Number.POSITIVE_INFINITY, repeats } = comparing;
  const [spec, notice] = [workOf(comparing), noticesTo(execution.onProgress)];
  const stored =
    (await isFinishedEarlier(spec, at(sides, 0).setup, notice)) && readStored(comparisonPath(dir), ComparisonFile);
  if (
    stored &&
    stored.margin_pp === margin &&
    repeats === 1 &&
    (stored.stop_reason !== "max_rows" || stored.rows >= maxRows)
  )
    return stored;
  return Work.open(spec, execution, async (work) => {
    const [groups, inherited] = [groupsToRun(comparing, notice), new Inheritance(jobsOf(comparing))];
    const runners: Runner[] = [];
    for (const [index, { setup }] of sides.entries())
      runners.push(await Runner.open(work, setup, { part: SIDE_FOLDERS[index], inherited }));
    const file = await new Looks(comparing, work, groups, runners).run();
    await work.flush();
    writeJson(comparisonPath(dir), file);
    return file;
  });
}

class Looks {
  readonly #checked = new Set<string>();

  constructor(
    private readonly comparing: Comparing,
    private readonly work: Work,
    private readonly groups: readonly string[][],
    private readonly runners: readonly Runner[],
  ) {}

  async run(): Promise<ComparisonFile> {
    const { sides, seed } = this.comparing;
    const { design, looks } = designOf(this.comparing, this.#included());
    const variants = sides
      .slice(1)
      .map((side): Ran => ({ sides: [at(sides, 0), side], rollouts: [[], []], made: [], repeats: 1 }));
    const running = variants.filter((variant) => !sameness(...variant.sides));
    const contender = (side: Side): Contender => ({
      runner: at(this.runners, sides.indexOf(side)),
      candidate: side.candidate,
    });
    const store = (): void =>
      writeCompareFile(
        this.comparing,
        this.groups,
        design,
        variants.map(({ course }) => course?.findings ?? []),
      );
    store();
    await lookUntilSettled({
      ...this.comparing,
      looks,
      variants: running.length,
      pairs: async ({ groups: count, repeats }, open) => {
        const [groups, due] = [await this.#usable(count), open.map((index) => at(running, index))];
        const contenders = [at(sides, 0), ...due.map((variant) => variant.sides[1])].map(contender);
        const [first = [], ...others] = await evaluatePairs(contenders, {
          phase: "test",
          rows: groups.flat(),
          seed,
          repeats,
        });
        const ofA = resultsOn(groups, first);
        return due.map((variant, index) => {
          Object.assign(variant, { rollouts: [first, at(others, index)], repeats });
          return resultsOn(groups, at(others, index)).map((b, group) => ({ a: at(ofA, group), b }));
        });
      },
      onLook: (look, courses) => {
        design.made = Math.max(design.made, design.looks.indexOf(look) + 1);
        for (const [index, course] of courses.entries()) {
          const variant = Object.assign(at(running, index), { course, made: design.looks.slice(0, design.made) });
          const { delta_pp, ci95_pp } = at(course.findings, -1);
          const of = running.length > 1 ? ` for ${variant.sides[1].name}` : "";
          if (course.findings.length > looks.indexOf(look) && ci95_pp[1] - ci95_pp[0] < 200)
            this.work.notice(
              `After ${plural(tally(variant.rollouts[0]).rows.length, "row")}${of}: ${signed(delta_pp)} points (${interval(ci95_pp)}).`,
            );
        }
        store();
      },
    });
    return this.#fileOf(variants);
  }

  #included(): string[][] {
    return without(this.groups, (row) => this.runners.some(({ excluded }) => excluded.has(row)));
  }

  /** The first `count` groups that can be scored. No side has run on one that cannot, so leaving it out favours neither. */
  async #usable(count: number): Promise<string[][]> {
    const runner = at(this.runners, 0);
    const [{ setup, folder, executor }, { notice, execution }] = [runner, this.work];
    const passed = folder.read("checks")?.rows ?? {};
    for (;;) {
      const groups = this.#included().slice(0, count);
      const rows = groups.flat();
      const unchecked = rows.filter((row) => !this.#checked.has(row));
      if (!setup.task.check || executor || !unchecked.length) return groups;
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

  #fileOf(variants: readonly Ran[]): ComparisonFile {
    const { sides, margin } = this.comparing;
    const available_rows = this.#included().flat().length;
    const contests = variants.map((variant) => contestOf(variant, this.comparing, available_rows));
    for (const { cautions } of contests) cautions.unshift(...(this.work.cautions ?? []));
    const standing = ({ verdict, stop_reason, delta_pp }: Contest): number =>
      delta_pp + (verdict === "better" ? 1000 : stop_reason === "beaten" ? -1000 : 0);
    return {
      schema: "promptgrid/comparison@1",
      ...maxBy(contests, standing),
      margin_pp: margin,
      available_rows,
      simulated: sides.some(({ setup }) => setup.simulated),
      dataset: at(sides, 0).setup.names.dataset,
      excluded_ids: unique(this.runners.flatMap(({ excluded }) => [...excluded])).sort(),
      paid: this.work.paid,
      ...(contests.length > 1 && { variants: contests }),
    };
  }
}
