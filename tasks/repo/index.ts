import { dirname, resolve } from "node:path";
import { repoBackend } from "../../coding/environments/detected.js";
import { Repository } from "../../coding/repository.js";
import type { CodingRow, RowNotes } from "../../coding/row.js";
import { type CodingTask, makeCodingTask } from "../../coding/task.js";
import { plural } from "../../core/numbers.js";
import type { TaskContext } from "../../core/task.js";
import { conceal } from "../../sandbox/bubblewrap.js";
import { chooseSandbox } from "../../sandbox/choose.js";
import { readYaml } from "../../system/input.js";
import { readSettings } from "../declared.js";
import { readRows } from "../swe/rows.js";
import { REPO_SETTINGS } from "../swe/settings.js";
import { dealByDate, readSplits } from "../swe/splits.js";
import { RepoTaskFile } from "./task-file.js";

/** A task that `mine` made from a repository's history. `changes` are the grid's settings and the flags. */
export async function loadRepoTask(
  path: string,
  changes: Record<string, unknown>,
  context: TaskContext,
): Promise<CodingTask> {
  const { schema: _schema, test: _test, name, repository: place, setup, ...own } = readYaml(path, RepoTaskFile);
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
  const repository = await Repository.open(resolve(dir, place));
  for (const answers of [data, repository.gitDir, resolve(dir, place)]) conceal(answers);
  const backend = repoBackend({
    repository,
    setup,
    sandbox: await chooseSandbox(context),
    scratchRoot: settings.workdir_root,
    notice: context.notice,
    setupCommit: (row) => notes.get(row.id)?.environment_setup_commit ?? row.base_commit,
  });
  const dated = rows.map(({ id }) => ({ id, time: notes.get(id)?.created_at?.getTime() ?? 0 }));
  const splits = typeof lists === "string" ? readSplits(lists, rows) : dealByDate(dated);
  return { ...makeCodingTask({ name, rows, backend, settings, splits }), warnings: cautionsOn(rows, notes) };
}

export function cautionsOn(rows: readonly Pick<CodingRow, "id" | "test_kit">[], notes: RowNotes): string[] {
  const thin = rows.filter(({ id }) => notes.get(id)?.unspecified?.length).map(({ id }) => id);
  const crude = rows.filter((row) => row.test_kit?.runner === "exit");
  return [
    thin.length > 0 &&
      `${plural(thin.length, "row")} may be impossible to pass, since the text leaves out what the tests need (see "unspecified" in each). ` +
        `Run \`mine\` with --model, or pass --exclude ${thin.join(",")}`,
    crude.length > 0 &&
      `${plural(crude.length, "row")} are graded by an exit status alone, with no failing test planted. Have the test command write JUnit XML to $JUNIT_XML.`,
  ].filter((text) => text !== false);
}
