import { hash } from "../../core/hash.js";
import { at } from "../../core/lists.js";
import { lastReply, type Task, type TaskContext } from "../../core/task.js";
import { offerTools } from "../../tools/offered.js";
import { metricName, needsOf, openMetric } from "./metrics/index.js";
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

/** Today's rows and scorer, with what an earlier task file told and gave the agent. `unseen` names a change of the rows' form. */
export async function loadEarlierTask(
  then: TaskSettings,
  now: TaskSettings,
  context: TaskContext,
): Promise<{ task: Task<CustomRow>; unseen?: string }> {
  const { prompt, promptFile, description, contract, tools, toolsDir, teams, limits } = then;
  const [told, shown] = [
    { prompt, promptFile, description, contract, tools, toolsDir, teams, limits },
    { input: then.input, messages: then.messages },
  ];
  const isShownAlike = then.input === now.input && then.messages === now.messages;
  const task = await openTask({ ...now, ...told }, context, isShownAlike ? undefined : shown);
  const hasOtherOptions = hash(then.options) !== hash(now.options);
  return {
    task,
    unseen: hasOtherOptions ? "The task's options have changed too, and are a part of its rows." : undefined,
  };
}

/** With `shown`, the same rows reach the agent in another form. */
export async function openTask(
  settings: TaskSettings,
  context: TaskContext,
  shown?: Pick<TaskSettings, "input" | "messages">,
): Promise<Task<CustomRow>> {
  const { placed, warnings } = await readRows(settings, needsOf(settings), context.notice);
  const others = shown ? (await readRows({ ...settings, ...shown }, needsOf(settings), context.notice)).placed : [];
  for (const [
    index,
    {
      row: { input, turns },
    },
  ] of others.entries())
    Object.assign(at(placed, index).row, { input, turns });
  const data = splitRows(placed, settings);
  const { key, ...metric } = await openMetric(settings, placed, context);
  const offered = settings.tools?.length
    ? await offerTools(settings.tools, settings.path, { ...context, dir: settings.toolsDir })
    : undefined;
  const kin = new Map(
    settings.group || settings.balanced ? placed.map(({ id, group, label }) => [id, { group, label }]) : [],
  );
  const name = metricName(settings);
  // No line can hold an answer of several lines.
  const long = placed.some(({ row }) => row.expected.some((text) => text.includes("\n")));
  const answer = settings.answer ?? (long ? "reply" : metric.answer);
  const rule = answer === "line" ? LINE_RULE : metric.answer === "line" && "Reply with the answer alone.";
  const say = (text: string): string => (answer === "line" ? `Answer: ${text}` : text);
  // The user's own scorer is no part of the identity. The answers that it has seen are scored again.
  const metricSetting = name === "module" || name === "command" ? name : settings.metric;

  const task: Task<CustomRow> = {
    ...data,
    warnings: [...warnings, ...data.warnings],
    name: settings.name,
    description: settings.description ?? settings.prompt,
    identity: {
      metric: name,
      scorer: hash(SCORER_VERSION, metricSetting, metric.identity, settings.case_sensitive ?? false, answer),
      ...(offered && { tools: offered.identity }),
      ...(shown && { shown: hash(shown) }),
    },
    ownScorer: metric.code,
    prompt: settings.prompt,
    promptFile: settings.promptFile,
    contract: [offered?.instructions, settings.contract ?? [rule, metric.form].filter(Boolean).join(" ")]
      .filter(Boolean)
      .join("\n\n"),
    tools: offered?.definitions ?? [],
    sandboxed: Boolean(offered) || metric.sandboxed,
    limits: { steps: 25, tokens: 500_000, ...settings.limits },
    teams: settings.teams,
    judged: name === "judge",
    confidential: settings.confidential,
    kinOf: ({ id }) => kin.get(id) ?? {},
    view: (row) => row.input,
    turns: (row) => row.turns,
    ...(name === "judge" &&
      settings.ratings && {
        rated: ({ logged }) =>
          logged?.reply && logged.isGood !== undefined ? { reply: logged.reply, isGood: logged.isGood } : undefined,
      }),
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
        return { text: answer === "line" ? finalAnswer(reply) : reply.trim() };
      },
    }),
    score: async (row, { text }, grading) => metric.score(row, text, grading),
    sameAnswer: key && ((a, b) => key(a) === key(b)),
    close: async () => void (await Promise.all([offered?.close?.(), metric.close?.()])),
  };
  if (!settings.checks?.length) return task;
  const { withChecks } = await import("../../coding/checks/index.js");
  return withChecks(task, { source: settings.path, shared: settings.checks, base: "metric" });
}
