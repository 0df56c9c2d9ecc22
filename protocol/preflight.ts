import { InputError, reworded } from "../core/errors.js";
import { at, unique } from "../core/lists.js";
import type { Row } from "../core/task.js";
import { differences } from "./identity.js";
import { builtAs } from "./rollout.js";
import { checkRows, describeFailures, excludeFlag } from "./row-checks.js";
import type { Runner } from "./runner.js";
import { rowOf } from "./setup.js";

/** The rows that are still to run. */
export interface DueRows {
  /** Rows whose failure would come late, after much has been paid for. */
  late: readonly string[];
  /** Rows that may instead be checked on first use, where checking them all would cost too much. */
  early: readonly string[];
}

/** Checks rows before a model is paid, and stops with all that cannot be scored. */
export async function preflight(runner: Runner, due: DueRows, notice = runner.work.notice): Promise<void> {
  const { setup, folder, ledger, excluded, executor } = runner;
  const [{ task }, { exclude = [], signal }] = [setup, runner.work.execution];
  if (!task.check) return;
  const known = folder.read("checks")?.rows ?? {};
  // A built environment may have been built again since, so only a row without one is taken on trust.
  const rowsOf = (ids: readonly string[]): Row[] =>
    ids.filter((id) => !excluded.has(id) && known[id] !== null).map((id) => rowOf(setup, id));
  const all = rowsOf([...due.early, ...due.late]);
  if (!all.length) return;
  if (executor) {
    notice(
      "The workers check each row when they first run it. `promptgrid doctor` on one of them checks all rows now.",
    );
    return;
  }

  const { preparation } = task;
  if (preparation?.isSlow) for (const text of (await task.preparation?.needs?.(all)) ?? []) notice(text);
  const tooMany = preparation?.tooManyToCheck?.(all);
  const rows = tooMany ? rowsOf(due.late) : all;
  if (rows.length < all.length) {
    notice(`${tooMany} So ${all.length - rows.length} of the rows are checked only when they first run.`);
  }
  task.preparation?.expect?.(rows);
  const failures = await checkRows(task, rows, { notice, signal });
  if (failures.length) {
    const flag = excludeFlag(unique([...exclude, ...failures.map(({ id }) => id)]));
    const fix = failures.length < rows.length || rows.length === 1 ? ` Put that right, or pass ${flag}` : "";
    const summary = `${failures.length} of ${rows.length} rows cannot be scored here, so no model was called.${fix}`;
    throw reworded(at(failures, 0).error, [...describeFailures(failures), summary].join("\n"));
  }

  const checked = { ...known };
  for (const row of rows) {
    const environment = (await preparation?.environment?.(row)) ?? null;
    const found = known[row.id] && differences(known[row.id], environment);
    if (found) {
      const fix = `Set PROMPTGRID_CACHE to the cache that it began with, or pass ${excludeFlag([row.id])}`;
      throw new InputError(`The environment of ${row.id} is not the one that this work began with:\n${found}\n${fix}`);
    }
    checked[row.id] = environment;
    ledger.holdTo(builtAs(row.id, environment));
  }
  folder.write("checks", { schema: "promptgrid/checks@1", rows: checked });
}
