import { existsSync, readFileSync } from "node:fs";
import { basename, join, relative, resolve } from "node:path";
import { z } from "zod";
import type { Message } from "../../core/chat.js";
import { InputError } from "../../core/errors.js";
import { at } from "../../core/lists.js";
import { describePower } from "../../core/power.js";
import type { Task } from "../../core/task.js";
import { validate } from "../../core/validate.js";
import { LOCAL, weightsOf } from "../../models/local/weights.js";
import { ModelSettings } from "../../models/settings.js";
import { loadGrid } from "../../resolve/grid.js";
import { type ModelSpec, modelSpecs, SIM } from "../../resolve/models.js";
import type { Hooks } from "../../resolve/options.js";
import { assetPath, fillAsset } from "../../system/assets.js";
import { writeWhole } from "../../system/files.js";
import { openTask, TaskFile } from "../../tasks/custom/index.js";
import type { CustomRow } from "../../tasks/custom/rows.js";
import { settingsOf } from "../../tasks/custom/settings.js";
import { COPIES } from "../../tasks/custom/splits.js";
import { tasks } from "../../tasks/registry.js";
import { METRIC_IS_SOUND, type MetricFault, metricFaults } from "../doctor/metric.js";
import { type Ask, askOne, refuse } from "./ask.js";
import { rolesIn } from "./columns.js";
import { draftCriteria } from "./criteria.js";
import { draftTask } from "./draft.js";
import { METRICS, type MetricName } from "./scoring.js";
import { Table } from "./table.js";
import { inline, taskText } from "./task-text.js";

const Options = z.strictObject({
  /** A file of examples. Without one, a small sample is written. */
  data: z.string().optional(),
  /** The folder to write to. */
  out: z.string().default("."),
  /** The columns that the model is shown, and the column of right answers. By default their names decide. */
  input: z.array(z.string()).min(1).optional(),
  expected: z.string().optional(),
  metric: z.enum(METRICS).optional(),
  /** What a list of expected answers means. */
  lists: z.enum(["alternatives", "set"]).optional(),
  decimal: z.enum([".", ","]).optional(),
  /** As the task's keys of these names. */
  expectedAs: TaskFile.shape.expected_as,
  sheet: TaskFile.shape.sheet,
  columns: TaskFile.shape.columns,
  /** In a log of rated replies, the ratings that approve. */
  good: z.array(z.string()).min(1).optional(),
  /** The model that drafts a judge's criteria from such a log. The default is `model`. */
  reflectionModel: z.string().min(1).optional(),
  /** A server's model ID, or `local:<GGUF>`. */
  model: z.string().min(1).default(SIM),
  taskEndpoints: ModelSettings.shape.endpoints,
  apiKeyEnv: ModelSettings.shape.api_key_env,
});
export type InitOptions = z.input<typeof Options> &
  Hooks & {
    /** Answers what the data does not tell. Without it, such a question is an `InputError` that names the flag. */
    ask?: Ask;
  };

export interface InitResult {
  files: string[];
  /** The task's name in the grid. */
  dataset: string;
  simulated: boolean;
  /** What was guessed, and what the rows can show. */
  notes: string[];
  /** One row as the model gets it, and what is right for it: a reply, a pattern, or the judge's reference. */
  example: { messages: Message[]; right: string; kind: "reply" | "pattern" | "judged" | "rated" };
}

const SAMPLE = "tickets.csv";

/** Writes a task and a grid that run as they are. It never replaces a file. */
export async function init({
  ask: asker = refuse,
  onProgress,
  signal,
  ...given
}: InitOptions = {}): Promise<InitResult> {
  const options = validate(Options, given, "init");
  const { out } = options;
  const [taskFile, gridFile] = [join(out, "task.yaml"), join(out, "grid.yaml")];
  const data = options.data ?? join(out, SAMPLE);
  const files = [...(options.data ? [] : [data]), taskFile, gridFile];
  const taken = files.find((file) => existsSync(file));
  if (taken) throw new InputError(`${taken} exists already. Move it, or pass --out with another folder.`);

  const source = options.data ?? assetPath(`app/init/starter/${SAMPLE}`);
  const [model, name] = [modelEntry(options), taskName(data)];
  const table = await Table.read(source, options, asker);
  // A column's name may be garbled, and the reason must come with it.
  const ask: Ask = (question) => asker({ ...question, text: [...table.notes, question.text].join("\n") });
  const roles = await rolesIn(table, options, ask);
  const tried = async (metric: MetricName | undefined): Promise<Trial> => {
    const { task, notes } = await draftTask(table, roles, { ...options, metric }, ask);
    return { notes, ...(await tryTask({ ...task, name, data: resolve(source) }, taskFile)) };
  };
  let trial = await tried(options.metric);
  const lax = trial.faults?.find(({ kind }) => kind === "lax");
  if (lax && !options.metric && trial.file.metric === "f1") {
    const text = `Which metric should score these answers? f1 counts shared words, and would not do: ${lax.text}`;
    trial = await tried(await askOne(ask, "--metric", text, ["exact", "judge", "contains", "f1"]));
  }

  const { file, task, faults } = trial;
  const drafter = file.ratings && drafterOf(options);
  if (drafter) file.metric = { judge: await draftCriteria(task, drafter, out, { onProgress, signal }) };
  if (file.ratings)
    trial.notes.push(
      drafter
        ? `${drafter.name} wrote the judge's criteria from the train rows' ratings and comments. Read them in task.yaml.`
        : "The judge's criteria are general ones. With --model, a model drafts them from the train rows' complaints.",
    );
  const [train = 0, validation = 0, test = 0] = Object.values(task.splits).map((ids) => ids.length);
  if (!options.data) writeWhole(data, readFileSync(source));
  writeWhole(
    taskFile,
    taskText({ ...file, data: relative(out, data), splits: file.splits ?? { validation, test, seed: 0 } }),
  );
  writeWhole(gridFile, `${fillAsset("app/init/starter/grid.yaml", { name: inline(name), ...model })}\n`);
  const notes = [
    ...trial.notes,
    `Rows: ${train} train, ${validation} validation, ${test} test.`,
    train && validation && test ? describePower(test) : "A job needs rows in each split. Add more.",
    ...(task.warnings ?? []),
    ...(faults?.map(({ text, fix }) => `Warning: ${text} ${fix}`) ?? []),
    ...(faults?.length === 0 ? [`Checked: ${METRIC_IS_SOUND}`] : []),
  ];
  return { files, dataset: name, simulated: options.model === SIM, notes, example: exampleOf(task) };
}

interface Trial {
  file: TaskFile;
  task: Task<CustomRow>;
  faults: MetricFault[] | undefined;
  notes: string[];
}

/** Loads a task that is not written yet, and tries its metric. */
async function tryTask(drafted: TaskFile, path: string): Promise<Omit<Trial, "notes">> {
  const context = { dir: ".", sandbox: undefined, untrusted: false, notice: (): void => undefined };
  const task = await openTask(settingsOf(path, { ...drafted, overlap: "drop" }, {}, "."), context);
  const file: TaskFile = task.warnings?.some((text) => text.includes(COPIES))
    ? { ...drafted, overlap: "drop" }
    : drafted;
  return { file, task, faults: await metricFaults(task) };
}

/** A train row, so that nobody reads a test row by accident. */
function exampleOf(task: Task): InitResult["example"] {
  const row = task.rows.find(({ id }) => id === task.splits.train?.[0]) ?? at(task.rows, 0);
  const turns = task.turns?.(row) ?? [{ role: "user", content: task.view(row) }];
  const own = turns.find(({ role }) => role === "system")?.content;
  const system = [task.prompt, own, task.contract].filter(Boolean).join("\n\n");
  return {
    messages: [{ role: "system", content: system }, ...turns.filter(({ role }) => role !== "system")],
    right: task.reference?.(row, { relayed: false })?.right.reply ?? "",
    kind: task.rated ? "rated" : task.judged ? "judged" : task.identity.metric === "regex" ? "pattern" : "reply",
  };
}

function drafterOf({
  model,
  reflectionModel = model,
  taskEndpoints,
  apiKeyEnv,
}: z.output<typeof Options>): ModelSpec | undefined {
  if (reflectionModel === SIM) return undefined;
  const own = ModelSettings.parse({ id: model, endpoints: taskEndpoints, api_key_env: apiKeyEnv });
  const grid = { ...loadGrid(), dir: ".", models: { [model]: own } };
  return modelSpecs(grid, { model, reflectionModel }, () => {}).reflection;
}

function taskName(data: string): string {
  const stem = basename(data).replace(/(\.\w+)?(\.gz)?$/, "");
  const name = stem.replace(/[^\p{L}\p{N}_]+/gu, "-").replace(/^-|-$/g, "") || "task";
  return Object.hasOwn(tasks, name) ? `my-${name}` : name;
}

function modelEntry({ model, taskEndpoints, apiKeyEnv, out }: z.output<typeof Options>): {
  model: string;
  entry: string;
} {
  if (model === SIM && taskEndpoints.length)
    throw new InputError("Pass --model too, with the server's ID for the model.");
  if (model === SIM) return { model, entry: "{ id: sim }  # simulated: free, and says nothing about a real model" };
  const weights = model.startsWith(LOCAL) ? weightsOf(model.slice(LOCAL.length), ".") : undefined;
  const id = weights && "file" in weights ? LOCAL + relative(resolve(out), weights.file) : model;
  const name = basename(weights?.name ?? model, ".gguf").replace(/[^\w.-]+/g, "-");
  const entry = { id, ...(taskEndpoints.length && { endpoints: taskEndpoints }), api_key_env: apiKeyEnv };
  return { model: inline(name), entry: inline(entry) };
}
