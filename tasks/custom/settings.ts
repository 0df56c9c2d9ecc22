import { dirname, resolve } from "node:path";
import { InputError } from "../../core/errors.js";
import { validate } from "../../core/validate.js";
import { isUrl } from "../../data/remote.js";
import { readText, readYaml } from "../../system/input.js";
import { type MetricSetting, TaskFile, TaskOverrides } from "./task-file.js";

/** A file's path or URL, and the split that all of its rows belong to, if there is one. */
interface DataSource {
  source: string;
  split?: string;
}

/** A task file after its grid's settings and its flags. Its paths are whole, or come with their folder. */
export interface TaskSettings extends Omit<TaskFile, "prompt_file" | "data"> {
  data: DataSource[];
  /** The task file, for messages. */
  path: string;
  prompt: string;
  promptFile?: string;
  metric: MetricSetting;
  /** Where a metric's command runs, and its module is found. */
  metricDir: string;
  /** Where `tools` start from. A name that is not found there is a bundle that ships. */
  toolsDir: string;
  /** The column or the file that `splits` names. */
  splitColumn?: string;
  splitFile?: string;
}

export function readTaskSettings(path: string, given: Record<string, unknown>, dir: string): TaskSettings {
  return settingsOf(path, readYaml(path, TaskFile), validate(TaskOverrides, given, `the settings for ${path}`), dir);
}

export function settingsOf(path: string, file: TaskFile, changes: Partial<TaskFile>, dir: string): TaskSettings {
  const dirOf = (key: keyof typeof changes): string => (changes[key] === undefined ? dirname(resolve(path)) : dir);
  const whole = (key: keyof typeof changes, relative: string): string => resolve(dirOf(key), relative);
  const defined = Object.entries(changes).filter(([, value]) => value !== undefined);
  const merged: TaskFile = { ...file, ...Object.fromEntries(defined) };
  const { data, splits, teams } = merged;
  const { prompt, prompt_file } = (changes.prompt ?? changes.prompt_file) ? changes : file;
  if (!prompt === !prompt_file) {
    throw new InputError(`${path}: give either prompt or prompt_file: the system prompt that the search starts from.`);
  }
  if (!merged.input === !merged.messages)
    throw new InputError(`${path}: give either input, such as "{{question}}", or messages: the column of chat turns.`);
  if (merged.options && merged.messages) throw new InputError(`${path}: options go with input, and not with messages.`);
  if (!merged.options && (merged.expected_as ?? "solution") !== "solution")
    throw new InputError(`${path}: expected_as: ${merged.expected_as} needs options. Add the columns that hold them.`);
  const baseline = prompt ?? readText(whole("prompt_file", prompt_file ?? ""));
  const listed = typeof splits === "string" && (/\.(json|ya?ml)$/i.test(splits) || splits.startsWith("/"));
  return {
    ...merged,
    path,
    prompt: baseline.trim(),
    promptFile: prompt_file && whole("prompt_file", prompt_file),
    metric: merged.metric ?? (merged.options ? "choice" : "exact"),
    metricDir: dirOf("metric"),
    data: sourcesOf(data).map(({ source, split }) => ({
      split,
      source: isUrl(source) ? source : whole("data", source),
    })),
    ...(typeof splits === "string" && (listed ? { splitFile: whole("splits", splits) } : { splitColumn: splits })),
    toolsDir: dirOf("tools"),
    teams: teams && whole("teams", teams),
  };
}

function sourcesOf(data: TaskFile["data"]): DataSource[] {
  if (typeof data === "string" || Array.isArray(data)) return [data].flat().map((source) => ({ source }));
  return Object.entries(data).map(([split, source]) => ({ source, split }));
}
