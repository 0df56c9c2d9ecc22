// What each column is for. A column's place in the file never decides.

import { InputError } from "../../core/errors.js";
import { groupBy, mean, sortedBy, unique } from "../../core/lists.js";
import { isChat } from "../../tasks/custom/chat.js";
import { splitNamed } from "../../tasks/custom/splits.js";
import type { Ratings } from "../../tasks/custom/task-file.js";
import { type Ask, askOne } from "./ask.js";
import * as names from "./names.js";
import { ratingsIn } from "./ratings.js";
import { leafOf, type Table } from "./table.js";

export interface Roles {
  id?: string;
  /** The column whose value several rows share, as they do a passage, a conversation or a customer. */
  group?: string;
  split?: string;
  messages?: string;
  options?: string | string[];
  ratings?: Ratings;
  inputs: string[];
  /** Missing where the last message is the answer. */
  expected?: string;
  /** The columns that the model does not see. */
  unused: string[];
}

export async function rolesIn(
  table: Table,
  given: { input?: string[]; expected?: string; metric?: string; good?: string[] },
  ask: Ask,
): Promise<Roles> {
  const filled = table.columns.filter((column) => table.texts(column).some(Boolean));
  const distinct = (column: string): number => unique(table.texts(column).filter(Boolean)).length;
  const id = filled.find((column) => names.isId(column) && distinct(column) === table.rows.length);
  const marks = filled.filter((column) => table.texts(column).every((text) => !text || splitNamed(text)));
  const split = marks.find((column) => unique(table.texts(column).filter(Boolean).map(splitNamed)).length === 3);
  const chosen = given.input?.map((name) => table.column(name));
  const named = given.expected && table.column(given.expected);

  const isForInput = (column: string): boolean => names.holdsInputs(column) || names.isQuestion(column);
  const opened = (column: string): string[] => {
    const fields = isForInput(column) || /^(item|data|row|example)$/i.test(column) ? table.fieldsOf(column) : [];
    return fields.length ? fields.filter((field) => table.texts(field).some(Boolean)) : [column];
  };
  const ratings = named || (given.metric ?? "judge") !== "judge" ? undefined : await ratingsIn(table, given.good, ask);
  const isLogged = (column: string): boolean =>
    [ratings?.reply, ratings?.rating, ratings?.comment].some(
      (name) => name === column || name?.startsWith(`${column}.`),
    );
  const free = filled
    .filter((column) => column !== id && column !== named && !marks.includes(column))
    .flatMap(opened)
    .filter((column) => !isLogged(column));
  const [messages] = (chosen ?? free).filter((column) => !isAnswerName(column) && table.values(column).some(isChat));
  const options = messages ? undefined : optionsAmong(table, free);
  const taken = [messages, options, chosen].flat();
  const rest = free.filter((column) => !taken.includes(column));

  const expected = named ? coreOf(table, named) : ratings ? undefined : await answerAmong(table, rest, messages, ask);
  const others = rest.filter((column) => column !== expected && !expected?.startsWith(`${column}.`));
  const shown = chosen?.filter((column) => ![messages, options].flat().includes(column));
  const inputs = messages ? [] : (shown ?? (await inputsAmong(table, others, expected, ask)));
  if (!messages && !inputs.length)
    throw new InputError(
      `${table.path} needs a column of inputs and one of expected answers. It has: ${table.columns.join(", ")}.`,
    );
  const remote = inputs.find(
    (column) =>
      names.isPicture(leafOf(column)) &&
      table.texts(column).some((text) => /^https?:\/\/\S+$|\.(png|jpe?g|gif|webp)$/i.test(text)) &&
      leafOf(column) === column,
  );
  if (remote)
    throw new InputError(
      `${remote} names pictures that are not beside ${table.path}. Download them, and put their paths there.`,
    );
  const beside = messages ? (shown ?? others.filter((column) => names.isSupport(leafOf(column)))) : [];
  if (beside.length && !(chosen && !shown?.length))
    throw new InputError(
      `${messages} holds chat messages, so ${beside.join(" and ")} cannot be shown too. Put that text into the messages, or pass --input ${messages} to leave it out.`,
    );
  return {
    id,
    group: groupAmong(
      table,
      filled.filter((column) => column !== expected),
      inputs,
    ),
    split,
    ratings,
    messages,
    options,
    inputs,
    expected,
    unused: others.filter((column) => !inputs.includes(column)),
  };
}

/** A split and a verdict need several groups, so a column with very few values is taken for a category. */
const FEWEST_GROUPS = 5;
const SHORTEST_PASSAGE = 80;

function groupAmong(table: Table, columns: string[], inputs: string[]): string | undefined {
  const isShared = (column: string): boolean => {
    const texts = table.texts(column).filter(Boolean);
    return unique(texts).length >= FEWEST_GROUPS && unique(texts).length <= 0.9 * texts.length;
  };
  const isPassage = (column: string): boolean =>
    inputs.length > 1 && mean(table.texts(column).map(({ length }) => length)) >= SHORTEST_PASSAGE;
  const isNamed = (column: string): boolean =>
    names.isGroup(leafOf(column)) && !(inputs.length === 1 && inputs[0] === column);
  return [...columns.filter(isNamed), ...inputs.filter(isPassage)].find(isShared);
}

function isAnswerName(column: string): boolean {
  return names.ANSWER_NAMES.some((isNamed) => isNamed(column.split(".")[0] ?? ""));
}

function optionsAmong(table: Table, columns: string[]): Roles["options"] {
  const listed = columns.find(
    (column) => names.isOptionList(leafOf(column)) && table.values(column).every((value) => typeof value === "object"),
  );
  const placeOf = (column: string): number => names.optionPlace(leafOf(column)) ?? -1;
  const placed = sortedBy(columns, (column) => -placeOf(column)).filter((column) => placeOf(column) >= 0);
  const places = placed.map(placeOf);
  const isRun = places.length > 1 && places.every((place, index) => place === index + Math.min(1, places[0] ?? 0));
  return listed ?? (isRun ? placed : undefined);
}

async function answerAmong(
  table: Table,
  columns: string[],
  messages: string | undefined,
  ask: Ask,
): Promise<string | undefined> {
  if (table.has("assert.0.value")) return "assert.0.value";
  if (table.columns.some((column) => /^__expected\d/.test(column)))
    throw new InputError(
      `${table.path} has several promptfoo assertions for a row, and a task has one metric. Pass --expected with the column to keep.`,
    );
  const outer = (column: string): string => (names.isInputField(column) ? "" : leafOf(column));
  const tiers = names.ANSWER_NAMES.map((isNamed) => columns.filter((column) => isNamed(outer(column))));
  if (messages && !tiers.slice(0, 3).flat().length) return undefined;
  const best = tiers.find((tier) => tier.length) ?? [];
  // A class or a tag is the answer only where no column of unknown purpose could be.
  const unknown = columns.filter((column) => !isKnown(column) && !best.includes(column));
  const isDoubtful =
    best === tiers.at(-1) && unknown.length > Number(!columns.some((one) => names.isQuestion(leafOf(one))));
  const [only, rival] = withoutCodes(table, [...best, ...(best === tiers[1] ? (tiers[3] ?? []) : [])], best);
  if (only && !rival && !isDoubtful) return coreOf(table, only);
  const text = `Which column of ${table.path} holds the right answers? With --input you can also name those that the model sees.`;
  return coreOf(table, await askOne(ask, "--expected", text, unique([...best, ...columns])));
}

/** Of a label's number and its name, the name. */
function withoutCodes(table: Table, pool: string[], best: string[]): string[] {
  const isCode = (column: string): boolean => table.texts(column).every((text) => /^\d*$/.test(text));
  const pairs = (a: string, b: string): number =>
    unique(table.texts(a).map((text, row) => `${text}\0${table.texts(b)[row]}`)).length;
  const nameOf = (code: string): string | undefined =>
    pool.find(
      (other) =>
        !isCode(other) && pairs(code, other) === pairs(code, code) && pairs(code, other) === pairs(other, other),
    );
  return unique(best.map((column) => (isCode(column) && nameOf(column)) || column));
}

/** An object that only wraps its answer, such as a chat message or SQuAD's `answers`, gives that field. */
function coreOf(table: Table, column: string): string {
  const fields = table.fieldsOf(column);
  const core = fields.filter((field) => names.isCore(leafOf(field)));
  const isTrimming = (field: string): boolean =>
    /^(role|type|answer_start|normalized_\w+|refusal)$/.test(leafOf(field));
  const [only] = core;
  if (only && core.length === 1 && fields.every((field) => field === only || isTrimming(field)))
    return coreOf(table, only);
  const isMessage = table.values(column).every((value) => Array.isArray(value) && value.length === 1 && isChat(value));
  return isMessage && table.has(`${column}.0.content`) ? `${column}.0.content` : column;
}

function isKnown(column: string): boolean {
  const leaf = leafOf(column);
  return (
    names.isInputField(column) ||
    [
      names.isQuestion,
      names.isSupport,
      names.isPicture,
      names.isAside,
      names.isId,
      names.isKey,
      (name: string): boolean => names.isGroup(name) && /id$/i.test(name),
      ...names.ANSWER_NAMES,
    ].some((is) => is(leaf))
  );
}

async function inputsAmong(table: Table, columns: string[], expected: string | undefined, ask: Ask): Promise<string[]> {
  const isPromptfoo = expected?.startsWith("__expected") ?? false;
  const isInput = (column: string): boolean =>
    names.isInputField(column) ||
    names.isPicture(leafOf(column)) ||
    (isPromptfoo ? !column.startsWith("__") : names.isQuestion(leafOf(column)) || names.isSupport(leafOf(column)));
  const known = columns.filter(isInput);
  const isConstant = (column: string): boolean =>
    table.rows.length > 1 && groupBy(table.texts(column), String).length === 1;
  const isAssertion = (column: string): boolean => expected === "assert.0.value" || column.startsWith("__");
  const unknown = columns.filter(
    (column) => !isInput(column) && !isKnown(column) && !isConstant(column) && !isAssertion(column),
  );
  if (!unknown.length && known.length) return known;
  if (!known.length && (unknown.length === 1 || columns.length < 2)) return unknown.length ? unknown : columns;
  const doubt = known.length
    ? `It needs ${known.join(" and ")}. Does it need ${unknown.join(" or ")} too, or would that give the answer away?`
    : "";
  const text = `Which columns of ${table.path} may the model see? ${doubt}`.trim();
  const choices = unique([...known, ...unknown, ...columns]);
  return (await ask({ text, flag: "--input", choices, several: true })).map((name) => table.column(name));
}
