// A setup as it was at a commit, opened by the code that opens today's. Only its rows, scorer and models are today's.

import { existsSync, readdirSync, realpathSync, statSync } from "node:fs";
import { basename, dirname, isAbsolute, join, relative, resolve } from "node:path";
import { InputError, messageOf } from "../core/errors.js";
import { unique } from "../core/lists.js";
import type { Notice } from "../core/progress.js";
import type { Task, TaskContext } from "../core/task.js";
import { differences } from "../protocol/identity.js";
import { conceal } from "../system/concealed.js";
import type { Snapshot } from "../system/snapshot.js";
import { takeSnapshot } from "../system/snapshot.js";
import type { TaskSettings } from "../tasks/custom/settings.js";
import { readTaskSettings } from "../tasks/custom/settings.js";
import { tasks } from "../tasks/registry.js";
import type { Choice } from "./choice.js";
import { loadGrid } from "./grid.js";
import { SIM } from "./models.js";
import type { OpenSetup } from "./setup.js";
import type { SetupSpec } from "./spec.js";
import { setupSpec } from "./spec.js";
import { kindOfTask, openTask } from "./task.js";
import { openTopology } from "./topology.js";

export interface EarlierSetup extends OpenSetup {
  /** Why it may have differed from today's in more than can be seen. Such sides cannot be called the same. */
  doubt?: string;
}

export async function openEarlier(ref: string, today: OpenSetup, notice: Notice): Promise<EarlierSetup> {
  const { spec } = today;
  const inCode = [spec.dataset, spec.topology].find(({ definition }) => definition);
  if (inCode)
    throw new InputError(
      `git:${ref} cannot open ${inCode.given}, which was passed in code. Make it a module, and pass its path.`,
    );
  const snapshot = await takeSnapshot(ref);
  const parts: { close?(): Promise<void> }[] = [snapshot];
  const close = async (): Promise<void> => {
    for (const part of parts.splice(0).reverse()) await part.close?.();
  };
  try {
    const then = await specAt(snapshot, spec);
    const isUntracked = [
      !today.task.instructions && (await snapshot.borrow(fileOf(spec.dataset))),
      await snapshot.borrow(fileOf(spec.topology), true),
    ];
    const context = { sandbox: spec.sandbox, untrusted: spec.models.task.name !== SIM, notice: () => {} };
    const { task, unseen } = await taskAt(then, today, context, snapshot);
    if (task !== today.task) parts.push(task);
    const topology = await openTopology(then, task, { ...context, snapshot });
    parts.push(topology);
    const built = topology.sources?.find((path) => /\.(py|[cm]?[jt]s)$/.test(path) && snapshot.isToday(path));
    if (built)
      throw new InputError(
        `the agent runs ${relative(".", realpathSync(built))}, which that commit does not hold. Have its command run the sources.`,
      );
    if (unseen) notice(`${unseen} Both sides get it as it is now.`);
    const { steps = task.limits.steps, tokens = task.limits.tokens } = then.limits;
    const untracked =
      isUntracked.some(Boolean) &&
      !topology.loaded &&
      !topology.origins &&
      `git:${ref} holds none of the files that the texts come from. Commit them first.`;
    const rows = new Map(task.rows.map((row) => [row.id, row]));
    return {
      ...today,
      task,
      rows,
      topology,
      limits: { steps, tokens },
      close,
      doubt: unseen ?? (untracked || undefined),
    };
  } catch (error) {
    await close();
    const words = messageOf(error).replaceAll(`${snapshot.pathOf(".")}/`, "");
    throw error instanceof InputError ? new InputError(`At git:${ref}: ${words}`) : error;
  }
}

function fileOf({ dir, given, base = given }: Choice): string {
  return resolve(dir, base);
}

async function specAt(snapshot: Snapshot, spec: SetupSpec): Promise<SetupSpec> {
  await snapshot.borrow(spec.grid.path);
  const path = snapshot.pathOf(spec.grid.path);
  const grid = existsSync(path) ? loadGrid(path) : spec.grid;
  const then = setupSpec({ ...spec.grid, ...grid, models: spec.grid.models }, { ...spec.asked, model: SIM }, () => {});
  const moved = <C extends Choice>(choice: C): C => ({
    ...choice,
    dir: snapshot.pathOf(choice.dir),
    ...(choice.base && isAbsolute(choice.base) && { base: snapshot.pathOf(choice.base) }),
  });
  return { ...then, models: spec.models, dataset: moved(then.dataset), topology: moved(then.topology) };
}

/** Today's task, with what its agent was told and given then. `unseen` names a change that both sides get. */
async function taskAt(
  then: SetupSpec,
  today: OpenSetup,
  context: Omit<TaskContext, "dir">,
  snapshot: Snapshot,
): Promise<{ task: Task; unseen?: string }> {
  const [now, earlier] = [today.spec.dataset, then.dataset];
  const path = fileOf(now);
  const { skills, home } = today.task.instructions ?? {};
  if (skills || home) {
    const instructions = { skills: skills && skillsAt(snapshot, skills), home: home && snapshot.pathOf(home) };
    return { task: { ...today.task, close: undefined, instructions } };
  }
  if (
    !statSync(path, { throwIfNoEntry: false })?.isFile() ||
    Object.hasOwn(tasks, now.base ?? now.given) ||
    ["mined", "cases"].includes(kindOfTask(path))
  ) {
    const changed = differences(JSON.parse(JSON.stringify(earlier.settings)), now.settings);
    return { task: today.task, unseen: changed ? `The task's settings have changed too:\n${changed}\n` : undefined };
  }
  if (/\.[cm]?[jt]s$/.test(path)) {
    const task = await openTask(then, context);
    const { rows, splits, score, ownScorer, judged } = today.task;
    return { task: { ...task, rows, splits, score, ownScorer, judged } };
  }
  const { loadEarlierTask } = await import("../tasks/custom/index.js");
  const read = ({ settings, dir }: Choice, file: string): TaskSettings => readTaskSettings(file, settings, dir);
  const settings = read(earlier, fileOf(earlier));
  // The rows may have had another name then.
  for (const answers of settings.data) conceal(answers.source);
  return loadEarlierTask(settings, read(now, path), { ...context, dir: now.dir });
}

/** A suite's skills, with the files that each had then. */
function skillsAt(snapshot: Snapshot, today: Record<string, string>): Record<string, string> {
  const folders = unique(Object.values(today).map((path) => snapshot.pathOf(dirname(path)))).filter((folder) =>
    existsSync(folder),
  );
  const isHidden = (folder: string, name: string): boolean =>
    name === "evals" || (name.endsWith(".json") && !(`${basename(folder)}/${name}` in today));
  return Object.fromEntries(
    folders.flatMap((folder) =>
      readdirSync(folder)
        .filter((name) => !isHidden(folder, name))
        .map((name) => [`${basename(folder)}/${name}`, join(folder, name)]),
    ),
  );
}
