import { z } from "zod";
import { Checks } from "../../core/checks.js";
import { Encoding } from "../../system/decode.js";

const count = z.int().min(0);
const ids = z.array(z.union([z.string(), z.int().transform(String)]));
const label = z.union([z.string().min(1), z.number().transform(String), z.boolean().transform(String)]);

export const NumberSettings = z.strictObject({
  tolerance: z.number().min(0).default(0).describe("How far from the expected number an answer may be."),
  decimal: z.enum([".", ","]).optional().describe("The decimal mark of the expected column. Default: as it shows."),
});

export const CommandSettings = z.strictObject({
  command: z
    .union([z.string().min(1), z.array(z.string()).min(1)])
    .describe("A program that reads the row and the answer as JSON, and prints a score from 0 to 1."),
  timeout_seconds: z.number().positive().default(120).describe("How long the program may take for one answer."),
  sandbox: z.boolean().default(false).describe("Run it in the sandbox. Set this if it runs the answer as code."),
});

const MetricSetting = z.union([
  z.enum(["exact", "contains", "f1", "number", "choice", "set", "json", "regex"]),
  z.strictObject({ number: NumberSettings.describe("The answer is a number.") }),
  z.strictObject({
    choice: z.array(label).min(2).describe("The answer is one of these labels. The model is shown them."),
  }),
  z.strictObject({
    set: z.array(label).min(2).describe("The answer is any number of these labels. The model is shown them."),
    partial: z.boolean().optional().describe("Give a set that is partly right its F1, and not 0."),
  }),
  z.strictObject({ regex: z.string().min(1).describe("A pattern that every reply must match.") }),
  z.strictObject({ judge: z.string().min(1).describe("What a right answer is like. The reflection model decides.") }),
  CommandSettings,
  z.strictObject({ module: z.string().min(1).describe("A JavaScript file whose default export scores an answer.") }),
]);
export type MetricSetting = z.infer<typeof MetricSetting>;

const McpServer = z.strictObject({
  mcp: z
    .tuple([z.string()], z.string())
    .describe("The server's program and arguments. It speaks over standard input and output."),
  include: z
    .array(z.string())
    .default([])
    .describe("Files and folders that it needs, besides those that its command names."),
});

export const SplitCounts = z.strictObject({
  train: count.optional().describe("Rows that a method learns from. Default: those left over."),
  validation: count.optional().describe("Rows that choose the winner. Default: a quarter, at most 50."),
  test: count.optional().describe("Rows that measure the gain. Default: two fifths, at most 300."),
  seed: z.int().default(0).describe("Another seed deals the rows out differently."),
});
export type SplitCounts = z.infer<typeof SplitCounts>;

/** A file of ID lists. It may hold other keys, such as where the lists came from. */
export const SplitLists = z.object({ train: ids.default([]), validation: ids.default([]), test: ids });

export const Ratings = z.strictObject({
  reply: z.string().min(1).optional().describe("The column of logged replies. Default: the last turn of messages."),
  rating: z.string().min(1).describe("The column of people's ratings of those replies."),
  good: z.array(label).min(1).describe("The ratings that approve of a reply."),
  bad: z.array(label).min(1).describe("The ratings that turn it down. Any other counts as no rating."),
  comment: z.string().min(1).optional().describe("The column of what they said. Reflection sees the complaints."),
});
export type Ratings = z.infer<typeof Ratings>;

const fields = {
  name: z.string().min(1).describe("The task's name in results."),
  description: z
    .string()
    .min(1)
    .describe("What the task asks, in a sentence, for reflection and teams. Default: the prompt."),
  data: z
    .union([
      z.string().min(1),
      z.array(z.string().min(1)).min(1),
      z.strictObject({ train: z.string(), validation: z.string(), test: z.string() }),
    ])
    .describe(
      "The path or URL of a CSV, TSV, Excel, JSON, JSON Lines, YAML or Parquet file; a list of them; or one for each split.",
    ),
  encoding: Encoding.describe(
    "The code page of data that is not Unicode, such as windows-1250. Default: as it is detected.",
  ),
  sheet: z.string().min(1).describe("The sheet of an Excel workbook. Default: its only one."),
  columns: z.array(z.string().min(1)).min(1).describe("Names for the columns of a table that has no header."),
  unpack: z
    .array(z.string().min(1))
    .describe(
      "Columns that hold objects or lists, or JSON text. Each field becomes a column, such as inputs.question.",
    ),
  where: z
    .record(z.string(), z.array(label).min(1))
    .describe("Keeps only the rows in which each of these columns holds one of the listed values."),
  id: z.string().min(1).describe("The column that names each row. Default: a hash of the row's input."),
  group: z
    .string()
    .min(1)
    .describe("The column that names rows which are not independent. A group stays in one split, and counts once."),
  input: z.string().min(1).describe("The user message: a template over the columns, such as '{{question}}'."),
  messages: z
    .string()
    .min(1)
    .describe("In place of input: the column of chat messages. A last assistant turn is never shown."),
  options: z
    .union([z.string().min(1), z.array(z.string().min(1)).min(2)])
    .describe(
      "The columns of a multiple-choice row's options, or one that lists them. They follow the input, lettered.",
    ),
  expected: z.string().min(1).describe("The column of right answers, or a template. The model never sees it."),
  expected_as: z
    .enum(["solution", "letter", "text", "index_from_0", "index_from_1"])
    .describe("How expected gives the answer: at the end of a worked solution, or as one of the options."),
  ratings: Ratings.describe("Logged replies and what people made of them. The judge is checked against these."),
  metric: MetricSetting.describe("How an answer is scored. Default: exact."),
  checks: Checks.describe("Checks on what the agent did. Together they are worth as much as the metric."),
  case_sensitive: z.boolean().describe("Whether case counts in exact, contains, choice and set. Default: false."),
  splits: z
    .union([z.string().min(1), SplitCounts])
    .describe("A column of train, validation and test; a JSON or YAML file of ID lists; or row counts."),
  overlap: z
    .enum(["refuse", "drop"])
    .describe(
      "What to do with an input or a group that is in two splits. drop keeps it only in the later one. Default: refuse.",
    ),
  balanced: z.boolean().describe("Use as many rows of each label in a split, so that the score is balanced accuracy."),
  prompt: z.string().min(1).describe("The system prompt that the search starts from."),
  prompt_file: z.string().min(1).describe("A file that holds that prompt."),
  answer: z
    .enum(["line", "reply"])
    .describe("What is scored: the reply's `Answer:` line, or all of it. Default: as suits the metric."),
  contract: z.string().describe("The final-answer rule, which no method may edit. Default: as suits the metric."),
  tools: z
    .array(z.union([z.string(), McpServer]))
    .describe("Folders of tool bundles, and MCP servers, that the agent may call. They run in the sandbox."),
  teams: z.string().min(1).describe("A team file with this task's roles. Default: general roles."),
  limits: z
    .strictObject({
      steps: z.int().positive().optional().describe("Requests per agent turn. Default: 25."),
      tokens: z.int().positive().optional().describe("Tokens per agent and rollout. Default: 500000."),
    })
    .describe("Bounds on one agent."),
  confidential: z.boolean().describe("Keep the rows' text out of reports. Default: false."),
};

/** What a grid or a flag may change. */
export const TaskOverrides = z.strictObject(fields).partial();

/** A user's `task.yaml`. Paths are relative to it. */
export const TaskFile = z.strictObject({
  schema: z.literal("promptgrid/task@1").optional().describe("The version of this format."),
  ...TaskOverrides.shape,
  name: fields.name,
  data: fields.data,
});
export type TaskFile = z.infer<typeof TaskFile>;
