import { InputError } from "../../core/errors.js";
import { hash } from "../../core/hash.js";
import { lastReply, type Task, type TaskContext } from "../../core/task.js";
import { offerTools } from "../../tools/offered.js";
import { answerLine, firstMetric } from "./metrics/first/index.js";
import { metricName, needsOf, openMetric } from "./metrics/index.js";
import type { Metric } from "./metrics/metric.js";
import { finalAnswer } from "./reading/final-answer.js";
import { type CustomRow, readRows } from "./rows.js";
import { readTaskSettings, type TaskSettings } from "./settings.js";
import { splitRows } from "./splits.js";

export { TaskFile } from "./task-file.js";

/** Raise this when a built-in metric, or the way an answer is found, would score anything differently. */
const SCORER_VERSION = 2;
const LINE_RULE = "End with a line of the form `Answer: <your answer>`.";

/** A user's `task.yaml`. `changes` are the grid's settings and the flags, which win over the file. */
export async function loadTaskFile(
  path: string,
  changes: Record<string, unknown>,
  context: TaskContext,
): Promise<Task<CustomRow>> {
  return openTask(readTaskSettings(path, changes, context.dir), context);
}

export async function openTask(settings: TaskSettings, context: TaskContext): Promise<Task<CustomRow>> {
  const { placed, warnings } = await readRows(settings, needsOf(settings), context.notice);
  const data = splitRows(placed, settings);
  const current = await openMetric(settings, placed, context);
  const offered = settings.tools?.length
    ? await offerTools(settings.tools, settings.path, { ...context, dir: settings.toolsDir })
    : undefined;
  const name = metricName(settings);
  // No line can hold an answer of several lines.
  const long = placed.some(({ row }) => row.expected.some((text) => text.includes("\n")));
  const answer = settings.answer ?? (long ? "reply" : current.answer);
  const rule = answer === "line" ? LINE_RULE : current.answer === "line" && "Reply with the answer alone.";
  const say = (text: string): string => (answer === "line" ? `Answer: ${text}` : text);
  // The identity holds what a scorer's files contain, not where they lie.
  const metricSetting = name === "module" || name === "command" ? name : settings.metric;

  const scoredBy = (version: number, { key, ...metric }: Metric, find: (reply: string) => string): Task<CustomRow> => ({
    ...data,
    warnings: [...warnings, ...data.warnings],
    name: settings.name,
    description: settings.description ?? settings.prompt,
    identity: {
      metric: name,
      scorer: hash(version, metricSetting, metric.identity, settings.case_sensitive ?? false, answer),
      ...(offered && { tools: offered.identity }),
    },
    prompt: settings.prompt,
    contract: settings.contract ?? [rule, metric.form].filter(Boolean).join(" "),
    tools: offered?.definitions ?? [],
    sandboxed: Boolean(offered) || metric.sandboxed,
    limits: { steps: 25, tokens: 500_000, ...settings.limits },
    teams: settings.teams,
    judged: name === "judge",
    confidential: settings.confidential,
    view: (row) => row.input,
    turns: (row) => row.turns,
    gold: (row) => row.expected.join("\n"),
    reference(row) {
      const right = metric.example?.(row) ?? row.expected[0] ?? "A careful answer.";
      const wrong = /unsure/i.test(right) ? "pass" : "unsure";
      return { right: { calls: [], reply: say(right) }, wrong: { calls: [], reply: say(wrong) } };
    },
    check: offered?.check,
    open: async (row, options) => ({
      message: row.input,
      turns: row.turns,
      tools: [],
      ...offered?.open(options),
      async answer(conversation) {
        const reply = lastReply(conversation);
        return { text: answer === "line" ? find(reply) : reply.trim() };
      },
    }),
    score: async (row, { text }, grading) => metric.score(row, text, grading),
    sameAnswer: key && ((a, b) => key(a) === key(b)),
    close: offered?.close,
  });

  // Where the user's own pattern or code reads the whole reply, nothing has changed, and stored scores still hold.
  if (answer === "reply" && ["regex", "module", "command"].includes(name)) return scoredBy(1, current, finalAnswer);
  return {
    ...scoredBy(SCORER_VERSION, current, finalAnswer),
    former() {
      try {
        const first = scoredBy(1, firstMetric(settings, placed) ?? current, answerLine);
        return { ...first, warnings: [...(first.warnings ?? []), FIRST_METRICS] };
      } catch (error) {
        if (error instanceof InputError) return undefined;
        throw error;
      }
    },
  };
}

const FIRST_METRICS =
  "This work began under version 1 of the metrics and keeps it, which misreads some answers. For the corrected ones, start in a new folder.";
