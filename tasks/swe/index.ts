import { localBackend } from "../../coding/backends/local.js";
import { inspectEnv } from "../../coding/environments/envs-file.js";
import { givenEnvironments } from "../../coding/environments/given.js";
import { type CodingTask, makeCodingTask } from "../../coding/task.js";
import type { TaskContext } from "../../core/task.js";
import { chooseSandbox } from "../../sandbox/choose.js";
import { conceal } from "../../system/concealed.js";
import { readSettings } from "../declared.js";
import { chooseBackend } from "./choose.js";
import { readRows, toRow } from "./rows.js";
import { SWE_MINI_SETTINGS, SWE_SETTINGS } from "./settings.js";
import { locateRows } from "./source.js";
import { splitsFor, withChosenSplits } from "./splits.js";

/** The variable is the reference system's, and says nothing of a user's own agent, scorer or tools. */
function withShellChoice(context: TaskContext): TaskContext {
  return { ...context, sandbox: context.sandbox ?? (process.env.SWE_SHELL_SANDBOX === "0" ? "none" : undefined) };
}

/** SWE-bench, from the hub or a file of its rows. */
export async function loadSwe(given: Record<string, unknown>, context: TaskContext): Promise<CodingTask> {
  const settings = readSettings("swe", SWE_SETTINGS, given, context);
  const { path, ...origin } = await locateRows(settings, context.notice);
  const { rows: all, notes } = await readRows(path);
  // Many of SWE-smith's bugs have no issue, and an agent would be paid to guess.
  const rows = all.filter((row) => !row.planted || row.problem_statement.trim());
  if (rows.length < all.length)
    context.notice(`${all.length - rows.length} rows have no issue text, and are left out.`);
  const backend = await chooseBackend(settings, withShellChoice(context), notes);
  for (const answers of [path, settings.repo_cache]) if (answers) conceal(answers);
  return makeCodingTask(
    withChosenSplits({ name: "swe", rows, backend, settings, ...origin, ...splitsFor(rows, notes, settings) }),
  );
}

/** Small instances in the same format, which need only git and python3. */
export async function loadSweMini(given: Record<string, unknown>, context: TaskContext): Promise<CodingTask> {
  const settings = readSettings("swe-mini", SWE_MINI_SETTINGS, given, context);
  const { buildMini } = await import("../swe-mini/build.js");
  const [{ rows, repoCache, splits, testCommand }, sandbox] = await Promise.all([
    buildMini(),
    chooseSandbox(withShellChoice(context)),
  ]);
  const envs = [await inspectEnv({ repo: "*", python: "python3", test: testCommand })];
  const options = { repoCache, sandbox, scratchRoot: settings.workdir_root, notice: context.notice };
  const backend = localBackend(givenEnvironments(envs, options), options);
  return makeCodingTask(
    withChosenSplits({
      name: "swe-mini",
      splits,
      settings,
      rows: rows.map((row) => toRow(row, "swe-mini")),
      backend: { ...backend, needs: async () => ["swe-mini needs only git, python3 and a few megabytes of disk."] },
    }),
  );
}
