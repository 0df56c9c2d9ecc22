import { existsSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { withChecks } from "../../coding/checks/index.js";
import { repoBackend } from "../../coding/environments/detected.js";
import { Repository } from "../../coding/repository.js";
import type { CodingRow, RowNotes } from "../../coding/row.js";
import { type CodingTask, makeCodingTask } from "../../coding/task.js";
import { InputError } from "../../core/errors.js";
import { plural } from "../../core/numbers.js";
import type { TaskContext } from "../../core/task.js";
import { chooseSandbox } from "../../sandbox/choose.js";
import { conceal } from "../../system/concealed.js";
import { readYaml } from "../../system/input.js";
import { readSettings } from "../declared.js";
import { readRows } from "../swe/rows.js";
import { REPO_SETTINGS } from "../swe/settings.js";
import { dealByDate, readSplits } from "../swe/splits.js";
import { FLAWS, flawOf, tellsOf } from "./fairness.js";
import { RepoTaskFile } from "./task-file.js";

/** A task that `mine` made from a repository's history. `changes` are the grid's settings and the flags. */
export async function loadRepoTask(
  path: string,
  changes: Record<string, unknown>,
  context: TaskContext,
): Promise<CodingTask> {
  const {
    schema: _schema,
    test,
    name,
    repository: place,
    setup,
    projects,
    tools,
    checks,
    ...own
  } = readYaml(path, RepoTaskFile);
  const dir = dirname(resolve(path));
  const { splits: lists, ...stored } = readSettings(path, REPO_SETTINGS, own, { dir });
  const given = readSettings(path, REPO_SETTINGS, changes, context);
  const settings = {
    ...stored,
    splits: typeof lists === "string" ? undefined : lists,
    ...Object.fromEntries(Object.entries(given).filter(([key]) => key in changes)),
  };
  const data = settings.data ?? "";
  const { rows, notes } = await readRows(data);
  if (typeof lists === "string" && !existsSync(lists))
    throw new InputError(`There is no ${lists}. If \`mine\` was stopped, run it again to finish.`);
  const kitless = rows.find((row) => !row.test_kit);
  if (kitless)
    throw new InputError(
      `${kitless.id} has no test_kit. For rows that \`mine\` did not write, use --dataset swe --data.`,
    );
  const repository = await Repository.open(resolve(dir, place));
  for (const answers of [data, repository.gitDir, resolve(dir, place)]) conceal(answers);
  const backend = repoBackend({
    repository,
    ...{ setup, test, projects, tools },
    sandbox: await chooseSandbox(context),
    scratchRoot: settings.workdir_root,
    notice: context.notice,
    setupCommit: (row) => notes.get(row.id)?.environment_setup_commit ?? row.base_commit,
  });
  const flaws = new Map(rows.map((row) => [row.id, flawOf(row, notes.get(row.id))]));
  const fair = rows.filter(({ id }) => !flaws.get(id));
  const dated = fair.map(({ id }) => ({ id, time: notes.get(id)?.created_at?.getTime() ?? 0 }));
  const dealt = Object.entries(typeof lists === "string" ? readSplits(lists, rows) : dealByDate(dated));
  const splits = Object.fromEntries(dealt.map(([split, ids]) => [split, ids.filter((id) => !flaws.get(id))]));
  const task: CodingTask = {
    ...makeCodingTask({ name, rows, backend, settings, splits }),
    warnings: cautionsOn(rows, notes),
    flawOf({ id }) {
      const flaw = flaws.get(id);
      return flaw && FLAWS[flaw];
    },
    givesAway: ({ id }, instructions) => tellsOf(instructions, notes.get(id)),
  };
  return withChecks(task, { source: path, shared: checks, base: "tests", testbed: backend.testbed });
}

export function cautionsOn(rows: readonly CodingRow[], notes: RowNotes): string[] {
  const flaws = rows.map((row) => flawOf(row, notes.get(row.id)));
  const crude = rows.filter((row) => row.test_kit?.runner === "exit");
  return [
    ...Object.entries(FLAWS).map(([field, words]) => {
      const count = flaws.filter((flaw) => flaw === field).length;
      return (
        count > 0 &&
        `${count} of ${plural(rows.length, "row")} cannot count, each because ${words} (see "${field}" in the row).`
      );
    }),
    crude.length > 0 &&
      `${plural(crude.length, "row")} are graded by an exit status alone, with no failing test planted. Have the test command write JUnit XML to $JUNIT_XML.`,
  ].filter((text) => text !== false);
}
