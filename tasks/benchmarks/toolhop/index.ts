import { z } from "zod";
import { InputError } from "../../../core/errors.js";
import { unique } from "../../../core/lists.js";
import type { Episode, Task, TaskContext } from "../../../core/task.js";
import type { Tool } from "../../../core/tool.js";
import { fillAsset, readAsset } from "../../../system/assets.js";
import { readSettings } from "../../declared.js";
import { TOOLHOP_SETTINGS } from "../../settings.js";
import { Interpreter } from "../python/interpreter.js";
import { basics } from "../shared/basics.js";
import { finalText, replies } from "../shared/reply.js";
import { dataFiles, readPool, Text } from "../shared/rows.js";
import { withSplits } from "../shared/splits.js";
import { grade, lastToolResult, tagged, voteKey } from "./score.js";
import { imported, PACKAGES, rowTools, type Toolbox } from "./tools.js";

const SOURCE = {
  repo: "bytedance-research/ToolHop",
  revision: "b439d7279af359fda46e8117ae4f0245b75f5c6b",
  files: ["data/ToolHop.json"],
};

const Schema = z.object({
  name: z.string(),
  description: z.string().default(""),
  parameters: z.record(z.string(), z.unknown()).default({ type: "object", properties: {} }),
});
const Cells = z.object({
  id: Text,
  question: Text,
  answer: Text,
  tools: z.record(z.string(), Schema),
  functions: z.array(z.string()),
});

interface ToolhopRow extends Toolbox {
  id: string;
  question: string;
  answer: string;
}

/** ToolHop (Ye et al., 2025): questions that take a chain of calls to the row's own functions. */
export async function loadToolhop(given: Record<string, unknown>, context: TaskContext): Promise<Task<ToolhopRow>> {
  const settings = readSettings("toolhop", TOOLHOP_SETTINGS, given, context);
  const resultCharacters = settings.result_characters;
  // The tools are the dataset's code, whichever model calls them.
  const python = await Interpreter.find(settings.python, { ...context, untrusted: true });
  const missing = await python.missing(Object.keys(PACKAGES));
  const pool = await readPool(await dataFiles(SOURCE, settings.data, Cells, context), Cells, toRow);
  const { rows, splits, warnings } = withSplits("toolhop", pool, settings);
  const lacking = (some: readonly ToolhopRow[]): string[] => {
    const names = unique(some.flatMap((row) => imported(row, missing))).map((module) => PACKAGES[module]);
    const fix = `Run \`pip install ${names.join(" ")}\` in a virtual environment, and name its Python with --python.`;
    return names.length ? [`ToolHop's tools need packages that this Python lacks. ${fix}`] : [];
  };
  for (const text of lacking(rows)) context.notice(text);
  const common = basics("toolhop");

  return {
    ...common,
    rows,
    splits,
    warnings,
    description: "Answer a question by calling tools in a chain, each with the result of the one before.",
    identity: {
      scorer: 1,
      lenient: settings.lenient,
      result_characters: resultCharacters,
      python_version: python.version,
    },
    limits: { ...common.limits, steps: settings.max_turns },
    sandboxed: true,
    tools: [],
    view: (row) => row.question,
    gold: (row) => row.answer,
    reference: (row) => replies(`<answer>${row.answer}</answer>`, "<answer>?</answer>"),
    rowTools: true,
    preparation: { needs: async (some) => lacking(some) },
    async check(row) {
      for (const text of lacking([row])) throw new InputError(`Row ${row.id}: ${text}`);
    },
    open: async (row) => episode(row.question, rowTools(row, python, resultCharacters)),
    sameAnswer: (a, b) => voteKey(a) === voteKey(b),
    async score(row, { text, details }) {
      const submission = { text, hasTag: details?.has_tag !== false, toolResult: String(details?.tool_result ?? "") };
      return grade(submission, row.answer, settings.lenient);
    },
  };
}

/** The keys of `tools` are the question's hops, so only the schemas are kept. */
function toRow({ id, question, answer, tools, functions }: z.output<typeof Cells>): ToolhopRow | string {
  if (!question.trim() || !answer.trim()) return "no question or answer";
  return { id, question, answer, schemas: Object.values(tools), sources: functions };
}

function episode(question: string, tools: Tool[]): Episode {
  const names = tools.map((tool) => tool.name);
  return {
    message: fillAsset("tasks/benchmarks/toolhop/message.md", { question }),
    tools,
    followUp: (conversation) =>
      finalText(conversation).includes("<answer>") ? undefined : readAsset("tasks/benchmarks/toolhop/follow-up.md"),
    async answer(conversation) {
      const reply = finalText(conversation);
      const details = { has_tag: reply.includes("<answer>"), tool_result: lastToolResult(conversation, names) };
      return { text: tagged(reply), details };
    },
  };
}
