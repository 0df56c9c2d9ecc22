import { basename, dirname } from "node:path";
import { InputError } from "../../core/errors.js";
import type { RowFacts } from "../../core/gate.js";
import { inputKey } from "../../core/gate.js";
import { hash } from "../../core/hash.js";
import type { Notice } from "../../core/progress.js";
import type { Row } from "../../core/task.js";
import { attach } from "../../data/attachments.js";
import { labelStudioCells } from "../../data/label-studio.js";
import { columnKey } from "../../data/record.js";
import { readRecords } from "../../data/records.js";
import { isUrl, remoteFile } from "../../data/remote.js";
import { unpack } from "../../data/unpack.js";
import { conceal } from "../../system/concealed.js";
import { Cells, RowTemplate, SLOT } from "./cells.js";
import {
  asText,
  type Conversation,
  conversationOf,
  isChat,
  lastReplyIn,
  sharedSystem,
  type Turn,
  turnsIn,
} from "./chat.js";
import { RowFilter } from "./filter.js";
import { optionsOf, requireLetters } from "./options.js";
import { type Logged, loggedIn } from "./ratings.js";
import { markedAnswer } from "./reading/final-answer.js";
import type { TaskSettings } from "./settings.js";

export interface CustomRow extends Row {
  input: string;
  /** Every answer that counts as right. There is none when the task has no `expected`. */
  expected: string[];
  /** The conversation, where it is more than one user message. `input` is then all of it as text. */
  turns?: Turn[];
  /** The judge's criteria, where they name columns. */
  criteria?: string;
  /** An earlier reply to it, and what a person made of that. */
  logged?: Logged;
  /** All columns, kept for the user's own scorer. */
  cells?: Record<string, unknown>;
}

/** A row, with where it stands in the data. */
export interface PlacedRow extends RowFacts {
  row: CustomRow;
  place: string;
  /** Its split as the data gives it, by a column or by its file. */
  split?: string;
  /** How many options it has, if it is multiple choice. */
  options?: number;
}

/** What the metric needs of each row. */
export interface RowNeeds {
  /** Whether a list in the expected column holds several answers, and is not itself the answer. */
  lists: boolean;
  /** Whether an answer must give all that a cell names. */
  sets: boolean;
  cells: boolean;
  answers: boolean;
}

function templateFor(settings: TaskSettings, key: "input" | "expected"): RowTemplate | undefined {
  return settings[key] ? new RowTemplate(settings[key], `${settings.path}: ${key}`) : undefined;
}

export async function readRows(
  settings: TaskSettings,
  needs: RowNeeds,
  notice: Notice,
): Promise<{ placed: PlacedRow[]; warnings: string[] }> {
  const { path, id, messages, splitColumn } = settings;
  const [input, expected] = [templateFor(settings, "input"), templateFor(settings, "expected")];
  const shown = input?.columns.find(
    (column) => settings.expected && columnKey(column) === columnKey(settings.expected),
  );
  if (shown) throw new InputError(`${path}: input shows the model its expected answer. Remove {{${shown}}} from it.`);

  const { metric, ratings } = settings;
  const isJudged = typeof metric === "object" && "judge" in metric;
  const criteria =
    isJudged && /\{[{%]/.test(metric.judge) ? new RowTemplate(metric.judge, `${path}: metric.judge`) : undefined;
  const totals: string[] = [];
  const filter = new RowFilter(settings.where ?? {});
  const named = [
    input?.columns,
    expected?.columns,
    filter.columns,
    settings.options,
    messages,
    id,
    splitColumn,
    settings.group,
  ];
  const read: (Content &
    Pick<PlacedRow, "place" | "split" | "group"> &
    Pick<Partial<CustomRow>, "id" | "cells" | "criteria" | "logged">)[] = [];
  for await (const { cells, split } of cellsOf(
    settings,
    [...named.flat(), ...(criteria?.columns ?? []), ratings?.rating, ratings?.reply, ratings?.comment].filter(
      (name) => name !== undefined,
    ),
    [...(input?.columns ?? []), messages, settings.options].flat().filter((name) => name !== undefined),
    notice,
  )) {
    if (!filter.keeps(cells)) continue;
    if (cells.isTotal) {
      totals.push(`${basename(cells.place)} is a total, and is left out.`);
      continue;
    }
    if (!read.length) requireLiteralPrompt(settings, cells, input, notice);
    const content = contentOf(cells, settings, needs, input, expected);
    // promptfoo fills a row's variables into its assertions.
    if (isJudged || /__expected|assert\./.test(settings.expected ?? ""))
      content.expected = content.expected.map((text) => cells.filledInto(text));
    if (input) requireHiddenAnswer(cells, input, content, path);
    read.push({
      ...content,
      criteria: criteria?.fill(cells),
      logged: ratings && loggedIn(cells, ratings, content.reply),
      id: id && filled(cells.text(id), cells, `ID (${id})`),
      cells: needs.cells ? cells.all() : undefined,
      place: cells.place,
      group: (settings.group && inputKey(cells.text(settings.group))) || undefined,
      split: splitColumn ? cells.text(splitColumn) : split,
    });
  }
  filter.requireAllSeen(path);
  input?.requireAllSeen();
  expected?.requireAllSeen();
  criteria?.requireAllSeen();
  if (!read.length) throw new InputError(`${path}: no row meets all the conditions of where. Loosen them.`);

  const isShared = sharedSystem(read) !== undefined;
  const placed = read.map(
    ({ system, turns: own, expected: answers, cells, options, place, split, group, ...given }) => {
      const turns: Turn[] = isShared || !system ? own : [{ role: "system", content: system }, ...own];
      const text = asText(turns);
      const row = {
        id: given.id ?? hash(text).slice(0, 12),
        input: text,
        expected: answers,
        ...(turns.length > 1 && { turns }),
        ...(cells && { cells }),
        ...(given.criteria && { criteria: given.criteria }),
        ...(given.logged && { logged: given.logged }),
      };
      const label = settings.balanced ? answers.join("\n").toLowerCase() : undefined;
      return { row, id: row.id, key: inputKey(text), group, label, place, split, options };
    },
  );
  if (id) requireDistinctIds(placed);
  const source = input?.columns.find((column) => expected?.columns.includes(column));
  if (source && placed.every(({ row }) => row.expected.some((text) => row.input.includes(text))))
    throw new InputError(
      `${path}: every row's input holds its expected answer, since both are made from ${source}. Show only the rest of it.`,
    );
  return { placed, warnings: totals };
}

async function* cellsOf(
  { data, encoding, sheet, columns, unpack: nested }: TaskSettings,
  wanted: string[],
  shown: string[],
  notice: Notice,
): AsyncGenerator<{ cells: Cells; split?: string }> {
  for (const { source, split } of data) {
    const file = isUrl(source) ? await remoteFile(source, notice) : source;
    conceal(file);
    let empty = true;
    for await (const record of readRecords(file, [...wanted, ...(nested ?? [])], {
      encoding,

      sheet,
      columns,
    })) {
      empty = false;
      const plain = labelStudioCells(record.cells);
      const whole = plain ? { ...record, cells: { ...plain, ...record.cells } } : record;
      if (plain !== null)
        yield { cells: new Cells(attach(nested ? unpack(whole, nested) : whole, shown, dirname(file))), split };
    }
    if (empty) throw new InputError(`${file} has no rows. Add some below its header.`);
  }
}

type Content = Conversation & Pick<CustomRow, "expected"> & Pick<PlacedRow, "options">;

function contentOf(
  cells: Cells,
  { messages = "", options: source, expected_as, ratings }: TaskSettings,
  needs: RowNeeds,
  input: RowTemplate | undefined,
  expected: RowTemplate | undefined,
): Content {
  const { place } = cells;
  const options = source ? optionsOf(cells, source) : undefined;
  const listed = options?.map(({ letter, text }) => `${letter}) ${text}`).join("\n");
  const conversation: Conversation = input
    ? {
        system: "",
        turns: [{ role: "user", content: filled(input.fill(cells), cells, "input") + (listed ? `\n\n${listed}` : "") }],
      }
    : conversationOf(turnsIn(cells.value(messages), place), place);
  const answers = expected
    ? answersIn(cells, expected, needs)
    : conversation.reply && !ratings
      ? [conversation.reply]
      : [];
  if (!answers.length && needs.answers)
    throw new InputError(
      `${place}: these messages do not end with the assistant's answer. Add it, or expected to the task.`,
    );
  const final = (text: string): string[] => {
    if (expected_as !== "solution") {
      const named = options ? requireLetters(text, options, expected_as ?? "letter", place) : [text];
      if (named.length === 1 || needs.sets) return named;
      throw new InputError(
        `${place}: "${text}" names several options. Correct it, or use metric: set to ask for them all.`,
      );
    }
    const marked = markedAnswer(text);
    if (marked) return [marked];
    throw new InputError(`${place}: this solution marks no final answer. End it with a line such as "Answer: 42".`);
  };
  return { ...conversation, expected: answers.flatMap(final), options: options?.length };
}

/** The prompt is literal text, so a user who expects a row's cell in it would pay for a search without one. */
function requireLiteralPrompt(
  { prompt, path }: TaskSettings,
  cells: Cells,
  input: RowTemplate | undefined,
  notice: Notice,
): void {
  for (const [slot, name = ""] of prompt.matchAll(SLOT)) {
    if (!cells.has(name.trim())) continue;
    const fault = `${path}: the prompt is sent as written, so ${slot} is not filled in. A row's cells go in input.`;
    if (!input?.columns.map(columnKey).includes(columnKey(name))) throw new InputError(fault);
    notice(fault);
  }
}

/** A conversation that is shown as one text would show its last turn too. */
function requireHiddenAnswer(cells: Cells, input: RowTemplate, { turns, expected }: Content, path: string): void {
  for (const column of input.columns.filter((name) => cells.has(name) && isChat(cells.value(name)))) {
    const reply = lastReplyIn(cells.value(column));
    const isAnswer = expected.some((text) => reply.includes(text) && text.length > reply.length / 10);
    if (isAnswer && turns[0]?.content.includes(JSON.stringify(reply).slice(1, -1)))
      throw new InputError(
        `${cells.place}: ${column} ends with the answer, and input would show it. In ${path}, write messages: ${column} in place of input.`,
      );
  }
}

function answersIn(cells: Cells, template: RowTemplate, { lists }: RowNeeds): string[] {
  const column = template.soleColumn(cells);
  const value = column && lists ? cells.value(column) : undefined;
  const listed = Array.isArray(value) && value.length > 0 && value.every((item) => typeof item !== "object");
  const answers = listed ? value.map((item) => String(item).trim()) : [template.fill(cells)];
  return answers.map((answer) => filled(answer, cells, `expected answer${column ? ` (${column})` : ""}`));
}

function filled(text: string, cells: Cells, what: string): string {
  if (text) return text;
  throw new InputError(`${cells.place}: this row's ${what} is empty. Fill it in, or remove the row.`);
}

function requireDistinctIds(rows: readonly PlacedRow[]): void {
  const places = new Map<string, string>();
  for (const { row, place } of rows) {
    const first = places.get(row.id);
    if (first) {
      throw new InputError(
        `${place}: the ID "${row.id}" is used already, at ${first}. Change one, or remove id from the task.`,
      );
    }
    places.set(row.id, place);
  }
}
