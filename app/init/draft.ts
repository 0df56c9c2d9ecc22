// The task that a data file calls for.

import { InputError } from "../../core/errors.js";
import { unique } from "../../core/lists.js";
import { structureIn } from "../../data/unpack.js";
import { conversationOf, sharedSystem, turnsIn } from "../../tasks/custom/chat.js";
import type { TaskFile } from "../../tasks/custom/task-file.js";
import type { Ask } from "./ask.js";
import type { Roles } from "./columns.js";
import { PLAIN_CRITERIA } from "./criteria.js";
import { isQuestion } from "./names.js";
import { type Scoring, type ScoringGiven, scoringOf, scoringOfAssertions, scoringOfOptions } from "./scoring.js";
import { leafOf, type Table } from "./table.js";

export interface Draft {
  task: Omit<TaskFile, "name" | "data">;
  /** What was taken for what. */
  notes: string[];
}

export async function draftTask(table: Table, roles: Roles, given: ScoringGiven, ask: Ask): Promise<Draft> {
  const { id, group, split, messages, options, inputs, expected, ratings, unused } = roles;
  const chats = messages
    ? table.rows.map((row) => conversationOf(turnsIn(row.value(messages), row.place), row.place))
    : [];
  const { notes, ...scoring } = await scoringFor(
    table,
    roles,
    chats.flatMap(({ reply }) => reply ?? []),
    given,
    ask,
  );
  const { metric } = scoring;
  const system = sharedSystem(chats);
  const labels =
    typeof metric === "object" ? ("choice" in metric ? metric.choice : "set" in metric ? metric.set : []) : [];
  // A prompt that is already in use says itself how to answer.
  const isWhole = system && labels.every((label) => system.toLowerCase().includes(label.toLowerCase()));
  const packed = table.packed(
    [
      messages,
      options,
      inputs,
      group,
      ratings?.reply,
      ratings?.rating,
      ratings?.comment,
      metric === "json" && !expected?.includes(".") ? [] : expected,
    ]
      .flat()
      .filter((name) => name !== undefined),
  );
  const seen = messages ? `the turns in ${messages}` : [...inputs, ...(options ? ["the options"] : [])].join(" and ");
  const metricName = typeof metric === "string" ? metric : Object.keys(metric)[0];
  return {
    task: {
      ...table.reading,
      unpack: packed.length ? packed : undefined,
      id,
      group,
      ...(messages ? { messages } : { input: inputTemplate(table, inputs), options }),
      ...scoring,
      ratings,
      splits: split,
      prompt: system || starterPrompt(roles, metric === "set"),
      contract: isWhole ? "" : undefined,
    },
    notes: [
      ratings
        ? `The model sees ${seen}, and a judge scores its reply. Before any job, that judge is checked against ${ratings.rating}, in which ${ratings.good.join(" or ")} is good.`
        : `The model sees ${seen}, and is scored against ${expected ?? "the last assistant turn"} by the metric ${metricName}.`,
      ...(unused.length ? [`It does not see ${unused.join(", ")}. --input changes that.`] : []),
      ...(group
        ? [`Rows with the same ${group} are not independent, so each such group stays in one split and counts once.`]
        : []),
      ...(system ? ["The rows' system message is the prompt that the search starts from."] : []),
      ...(messages && system === undefined
        ? ["The rows' system messages differ, so each follows the prompt, and is not tuned."]
        : []),
      ...notes,
      ...table.notes,
    ],
  };
}

async function scoringFor(
  table: Table,
  { expected, options, ratings }: Roles,
  replies: string[],
  given: ScoringGiven,
  ask: Ask,
): Promise<Scoring> {
  if (ratings) return { metric: { judge: PLAIN_CRITERIA }, notes: [] };
  if (!expected && !replies.length)
    throw new InputError(
      `${table.path} has no answers: its messages end with the user's. Pass --expected with their column.`,
    );
  if (!expected)
    return scoringOf(
      replies.map((reply) => (reply.startsWith("{") ? structureIn(reply) : reply)),
      undefined,
      given,
      ask,
    );
  if (options) return scoringOfOptions(table, expected, options, given, ask);
  // A number stays as it was written.
  const texts = table.texts(expected).filter(Boolean);
  const values = table.values(expected).map((value, row) => (typeof value === "object" ? value : texts[row]));
  return scoringOfAssertions(table, expected) ?? scoringOf(values, expected, given, ask);
}

/** Each column under its name, if there are several. One that some rows leave empty is left out of those. */
function inputTemplate(table: Table, inputs: string[]): string {
  if (inputs.length === 1) return `{{${inputs[0]}}}`;
  const isJinja = inputs.every((column) => /^[a-z_]\w*(\.[a-z_]\w*)*$/i.test(column));
  const titles = unique(inputs.map(leafOf)).length === inputs.length ? leafOf : String;
  const parts = inputs.map((column) => {
    const part = `${titles(column)}: {{${column}}}\n\n`;
    const isOptional =
      isJinja && table.texts(column).includes("") && table.values(column).every((value) => typeof value === "string");
    return isOptional ? `{% if ${column} %}${part}{% endif %}` : part;
  });
  return parts.join("").trim();
}

function starterPrompt({ inputs, expected, options }: Roles, isSet: boolean): string {
  const words = (column: string): string =>
    leafOf(column)
      .replace(/[\s_{}]+/g, " ")
      .trim()
      .toLowerCase();
  const asked = inputs.findLast((column) => isQuestion(leafOf(column))) ?? inputs.at(-1);
  if (options) return isSet ? "Choose all the right options." : "Choose the right option.";
  const isVague =
    !expected || /expected|ideal|target|reference|gold|truth|output|^assert|^answers|^ans$/i.test(expected);
  return `Read the ${words(asked ?? "conversation")}, and give the ${isVague ? "answer" : words(expected)}.`;
}
