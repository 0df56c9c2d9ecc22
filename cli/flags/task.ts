// Flags that become a task's settings: `--repo-cache` is `repo_cache`, as in `grid.yaml`.

import { type Command, Help, InvalidArgumentError, Option } from "@commander-js/extra-typings";
import { messageOf } from "../../core/errors.js";
import { loadGrid, variantOf } from "../../resolve/grid.js";
import type { DeclaredSettings, Setting } from "../../tasks/declared.js";
import { COMMON_SETTINGS, fromText } from "../../tasks/declared.js";
import { settingsOf, tasks } from "../../tasks/registry.js";

type Flag = Option<string, unknown, unknown, unknown>;

const ALL: DeclaredSettings = Object.assign({}, ...Object.values(tasks).map(({ settings }) => settings));

function flagOf(name: string, { schema, form, value, help, variable }: Setting): Flag {
  const words = `${schema.safeParse(undefined).data === true ? "no-" : ""}${name.replaceAll("_", "-")}`;
  const description = variable ? `${help} (default: $${variable})` : help;
  if (form === "switch") return new Option(`--${words}`, description);
  return new Option(`--${words} <${value}>`, description).argParser((text, earlier: unknown) => {
    try {
      return form === "list" ? [earlier ?? [], fromText(form, text)].flat() : fromText(form, text);
    } catch (error) {
      throw new InvalidArgumentError(messageOf(error));
    }
  });
}

function withFlags(settings: DeclaredSettings): [string, Setting][] {
  return Object.entries(settings).filter(([, { help }]) => help);
}

/** Accepts every task's flags. Help shows those that all tasks share, and the ones of the task that `--dataset` names. */
export function addTaskFlags(command: Command<unknown[]>): void {
  for (const [name, setting] of withFlags(ALL)) {
    command.addOption(
      flagOf(name, setting)
        .helpGroup("Data:")
        .hideHelp(!(name in COMMON_SETTINGS)),
    );
  }
  command.addHelpText("after", () => describeTaskFlags(command)).hook("preAction", () => gatherTaskFlags(command));
}

function describeTaskFlags(command: Command<unknown[]>): string {
  const { dataset, grid } = command.opts() as { dataset?: string | string[]; grid?: string };
  const [named] = [dataset ?? []].flat();
  // A worker takes its task from the coordinator, and can only say where things are on its own machine.
  const takesDataset = command.options.some(({ long }) => long === "--dataset");
  if (takesDataset && !named) return `\nA task's own flags: promptgrid ${command.name()} --dataset NAME --help`;
  const settings = named ? settingsOf(variantOf(loadGrid(grid), "datasets", named).base ?? named) : ALL;
  const flags = withFlags(settings)
    .filter(([name, { role }]) => !(name in COMMON_SETTINGS) && (named || role === "location"))
    .map(([name, setting]) => flagOf(name, setting));
  const width = Math.max(...flags.map(({ flags }) => flags.length));
  const help = Object.assign(new Help(), { helpWidth: process.stdout.columns ?? 80 });
  const lines = flags.map(({ flags, description }) => help.formatItem(flags, width, description, help));
  return lines.length
    ? `\nFlags of ${named ?? "the tasks"}:\n${lines.join("\n")}`
    : `\n${named} has no flags of its own.`;
}

/** Moves the task's flags under `task`. */
function gatherTaskFlags(command: Command<unknown[]>): void {
  const flags: Record<string, unknown> = command.opts();
  const task: Record<string, unknown> = {};
  for (const [name, setting] of withFlags(ALL)) {
    const key = flagOf(name, setting).attributeName();
    // Commander gives `--no-x` the value true when it is absent.
    if (command.getOptionValueSource(key) === "cli") task[name] = flags[key];
    delete flags[key];
  }
  command.setOptionValue("task", task);
}
