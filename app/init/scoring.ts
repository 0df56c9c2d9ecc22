// How the expected column gives its answers, and which metric suits them.

import { InputError } from "../../core/errors.js";
import { isRecord } from "../../core/json.js";
import { at, maxBy, unique } from "../../core/lists.js";
import { head } from "../../core/text.js";
import { markOf, quantityOf } from "../../tasks/custom/metrics/number.js";
import { lettersFor, type Option, type OptionKey, optionsOf } from "../../tasks/custom/options.js";
import { markedAnswer } from "../../tasks/custom/reading/final-answer.js";
import { itemsIn, Labels } from "../../tasks/custom/reading/labels.js";
import type { MetricSetting, TaskFile } from "../../tasks/custom/task-file.js";
import { type Ask, askOne } from "./ask.js";
import { holdsAlternatives, holdsSet, isClassName } from "./names.js";
import { leafOf, type Table } from "./table.js";

export const METRICS = ["exact", "contains", "f1", "number", "choice", "set", "json", "regex", "judge"] as const;
export type MetricName = (typeof METRICS)[number];
export const OPTION_KEYS = ["letter", "text", "index_from_0", "index_from_1"] as const;

export interface ScoringGiven {
  metric?: MetricName;
  lists?: "alternatives" | "set";
  expectedAs?: TaskFile["expected_as"];
  decimal?: "." | ",";
}

export interface Scoring extends Pick<TaskFile, "expected" | "expected_as" | "case_sensitive"> {
  metric: MetricSetting;
  notes: string[];
}

const AS_SET =
  "A list is read as a set: an answer must give all of its labels, and no other. --lists alternatives changes that.";
const AS_ALTERNATIVES = "A list is read as alternatives: any one of them is right. --lists set changes that.";
const JUDGE = { judge: "The answer agrees with the reference answer in all that matters." };

/** Each row's right letters, or nothing for a row that does not fit. */
type Reading = (string[] | undefined)[];

/** A row that names an option twice, as a mask such as [0, 1, 0] would, does not fit. */
function readingOf(rows: { options: Option[]; answers: string[] }[], key: OptionKey): Reading {
  return rows.map(({ options, answers }) => {
    const named = answers.map((answer) => lettersFor(answer, options, key));
    const letters = named.flatMap((some) => some ?? []);
    return named.every(Boolean) && unique(letters).length === letters.length ? letters : undefined;
  });
}

export async function scoringOfOptions(
  table: Table,
  column: string,
  source: string | string[],
  given: ScoringGiven,
  ask: Ask,
): Promise<Scoring> {
  const rows = table.rows.map((cells) => ({
    options: optionsOf(cells, source),
    answers: [cells.value(column)].flat().map((one) => String(one).trim()),
  }));
  const readings = new Map<TaskFile["expected_as"], Reading>(OPTION_KEYS.map((key) => [key, readingOf(rows, key)]));
  const lettersBy = (key: TaskFile["expected_as"]): Reading => readings.get(key) ?? [];
  const misfits = (key: OptionKey): number => lettersBy(key).filter((letters) => !letters).length;
  const fitting = OPTION_KEYS.filter((key) => !misfits(key));
  const nearest =
    OPTION_KEYS.find((key) => key === given.expectedAs) ?? maxBy([...OPTION_KEYS], (key) => -misfits(key));
  const stray = table.rows[lettersBy(nearest).indexOf(undefined)];
  if (stray && (given.expectedAs || misfits(nearest) <= rows.length / 10))
    throw new InputError(
      `${stray.place}: ${column} is ${head(stray.text(column), 60)}, which does not name this row's options by their ${nearest.replaceAll("_", " ")}. Correct it, or remove the row.`,
    );
  // Columns such as option1 make "1" both a letter's name and an index.
  const different = [...new Map(fitting.toReversed().map((key) => [lettersBy(key).join(" "), key])).values()];
  const example = head(table.texts(column)[0] ?? "", 40);
  const text = `How does ${column} name the right option, as in "${example}"?${fitting.length ? "" : " No way fits every row."}`;
  const expected_as =
    given.expectedAs ??
    (different.length === 1
      ? different[0]
      : await askOne(ask, "--expected-as", text, fitting.length ? fitting : [...OPTION_KEYS]));
  const notes = [
    `The options are lettered, and ${column} names the right one by its ${expected_as?.replaceAll("_", " ")}.`,
  ];
  const isSeveral = lettersBy(expected_as).some((letters) => letters && letters.length > 1);
  // "Answers" may be all that apply here, so the column's name decides nothing.
  const isAll = given.metric === "set" || (isSeveral && !given.metric && (await askIfSet(column, given, ask)));
  if (isSeveral) notes.push(isAll ? AS_SET : AS_ALTERNATIVES);
  return { expected: column, expected_as, metric: isAll ? "set" : "choice", notes };
}

const ASSERTIONS: Record<string, Pick<Scoring, "metric" | "case_sensitive">> = {
  equals: { metric: "exact", case_sensitive: true },
  contains: { metric: "contains", case_sensitive: true },
  icontains: { metric: "contains" },
  regex: { metric: "regex" },
  "llm-rubric": { metric: { judge: "The answer meets the rubric that stands in place of a reference answer." } },
};

/** promptfoo's `icontains:text` in a table, or its `assert` lists. Nothing if the column holds neither. */
export function scoringOfAssertions(table: Table, column: string): Scoring | undefined {
  const isListed = column === "assert.0.value";
  if (!isListed && !column.startsWith("__expected")) return undefined;
  const prefixOf = (text: string): string =>
    /^(?:file(?=:\/\/)|[a-z-]+(?:\([\d.]+\))?(?=:(?!\/\/))|(?:is|contains)-[a-z]+$)/.exec(text)?.[0] ?? "";
  const types = isListed ? table.texts("assert.0.type") : table.texts(column).map(prefixOf);
  const [type = "", other] = unique(types);
  const known = ASSERTIONS[type === "grade" ? "llm-rubric" : type || "equals"];
  if (!known || other !== undefined || table.has("assert.1")) {
    const found = table.has("assert.1")
      ? "several assertions for one row"
      : `the assertions ${unique(types.map((one) => one || "equals")).join(", ")}`;
    throw new InputError(
      `${table.path} has ${found}. A task has one metric, which can stand for one of: ${Object.keys(ASSERTIONS).join(", ")}. ` +
        "Keep the rows of one kind, or write a task with a scorer of your own.",
    );
  }
  const expected = isListed || !type ? column : `{{ ${column}[${type.length + 1}:] | trim }}`;
  return { ...known, expected, notes: [`promptfoo's ${type || "equals"} is read as this metric.`] };
}

/** `values` are the expected cells. The column is missing where they are the chats' last turns. */
export async function scoringOf(
  values: unknown[],
  column: string | undefined,
  given: ScoringGiven,
  ask: Ask,
): Promise<Scoring> {
  const name =
    (column ?? "").split(".").find((part) => holdsSet(part) || holdsAlternatives(part)) ?? leafOf(column ?? "");
  const notes: string[] = [];
  const scoring = (metric: MetricSetting, more = {}): Scoring => ({ expected: column, metric, notes, ...more });
  const isNested = (value: unknown): boolean =>
    isRecord(value) || (Array.isArray(value) && value.some((item) => typeof item === "object"));
  if (given.metric === "json" || (!given.metric && values.length && values.every(isNested))) return scoring("json");

  const lists = values.map((value) => [value].flat().map((item) => String(item).trim()));
  const parted = lists.map((list) => (list.length === 1 ? itemsIn(list[0] ?? "", () => false) : list));
  const isListed = lists.some((list) => list.length !== 1);
  const isJoined = !isListed && isClassName(name) && unique(parted.flat()).length < unique(lists.flat()).length;
  if (
    given.metric === "set" ||
    ((isListed || isJoined) && !given.metric && (await isSet(name, isJoined, given, ask)))
  ) {
    notes.push(AS_SET);
    return scoring({ set: new Labels(unique(parted.flat()).sort(), false).all });
  }
  if (isListed) notes.push(AS_ALTERNATIVES);

  const texts = lists.flat();
  const finals = texts.map((text) => (text.length > 15 || text.includes("\n") ? markedAnswer(text) : undefined));
  const isWorked =
    given.expectedAs === "solution" ||
    (!given.metric?.match(/judge|regex/) && finals.filter(Boolean).length > texts.length * 0.8);
  if (isWorked) notes.push("The expected answers are worked solutions, and only their final answers count.");
  const answers = isWorked ? finals.filter((text) => text !== undefined) : texts;
  const chosen = given.metric ?? (await chooseMetric(answers, isClassName(name) && !isWorked, isWorked, ask));
  const more = isWorked ? { expected_as: "solution" } : {};
  const unrounded = answers.find((text) => /[.,]\d{7}/.test(text));
  if (chosen === "number" && unrounded)
    notes.push(
      `Numbers must be equal, so a rounded ${unrounded} scores 0. To allow that, write metric: { number: { tolerance: 0.01 } }.`,
    );
  if (chosen === "number") return scoring(await numberSetting(answers, given, ask), more);
  if (chosen === "f1" && !given.metric)
    notes.push(
      "f1 is a guess. It counts shared words, and not meaning. If many wordings are right, pass --metric judge.",
    );
  if (chosen === "exact" && answers.some((text) => text.includes("\\")))
    notes.push("Formulas are compared as they are written, so an equal one in another form scores 0.");
  if (chosen !== "choice") return scoring(chosen === "judge" ? JUDGE : chosen, more);
  const labels = new Labels(unique(answers).sort(new Intl.Collator("en", { numeric: true }).compare), false).all;
  if (labels.every((label) => /^-?\d+$/.test(label)))
    notes.push("The labels are numbers. Say in the prompt what each means.");
  return scoring(labels.length > 1 ? { choice: labels } : "exact", more);
}

async function isSet(name: string, isJoined: boolean, given: ScoringGiven, ask: Ask): Promise<boolean> {
  const isTold = holdsSet(name) || (holdsAlternatives(name) && !isJoined);
  return isTold && !given.lists ? holdsSet(name) : askIfSet(name, given, ask);
}

async function askIfSet(name: string, { lists }: ScoringGiven, ask: Ask): Promise<boolean> {
  if (lists) return lists === "set";
  const text = `${name} holds lists. Is any one item right (alternatives), or must an answer give them all (set)?`;
  return (await askOne(ask, "--lists", text, ["alternatives", "set"])) === "set";
}

/** A leading zero marks a code, and so do letters that touch the digits. */
function isNumber(text: string): boolean {
  return !/^0\d|(?<![.,\d])\d{16}|\d[a-df-z]/i.test(text) && Boolean(quantityOf(text, ".") ?? quantityOf(text, ","));
}

/** One stray cell must not quietly turn numbers into texts. */
async function chooseMetric(answers: string[], areClasses: boolean, isWorked: boolean, ask: Ask): Promise<MetricName> {
  const likeliest = likeliestMetric(answers, areClasses, isWorked);
  const strays = answers.filter((text) => !isNumber(text) && !/^\d+$/.test(text));
  if (likeliest === "number" || !strays.length || strays.length > answers.length / 10) return likeliest;
  const text = `Most answers are numbers, but "${head(strays[0] ?? "", 40)}" is not. Is that a slip to correct, or are they texts?`;
  return askOne<MetricName>(ask, "--metric", text, ["number", likeliest]);
}

function likeliestMetric(answers: string[], areClasses: boolean, isWorked: boolean): MetricName {
  const distinct = unique(answers.map((answer) => answer.toLowerCase()));
  const isShort = distinct.every((answer) => /^.{1,80}$/.test(answer));
  const isRepeated = distinct.length > 1 && distinct.length <= answers.length / (areClasses ? 1.5 : 3);
  const isCount = distinct.every(isNumber);
  // Many different rows of signs, such as closing brackets, are worked out and not chosen.
  const areSigns = distinct.length > 10 && !distinct.some((answer) => /[\p{L}\p{N}\p{So}]/u.test(answer));
  if (
    isShort &&
    isRepeated &&
    !areSigns &&
    !isWorked &&
    (areClasses ? distinct.every((one) => !/^\d+\.\d*[1-9]/.test(one)) : !isCount)
  )
    return "choice";
  if (isCount) return "number";
  const lengths = answers
    .map((answer) => answer.match(/\p{sc=Han}{1,3}|\p{sc=Thai}{1,5}|\S+/gu)?.length ?? 0)
    .sort((a, b) => a - b);
  return !isWorked && lengths.length && at(lengths, lengths.length >> 1) > 3 ? "f1" : "exact";
}

async function numberSetting(answers: string[], given: ScoringGiven, ask: Ask): Promise<MetricSetting> {
  const [shown, comma] = [markOf(answers), answers.find((text) => text.includes(","))];
  if (!given.decimal && (shown || !comma)) return "number";
  // Where nearly every number is whole, a few with three decimals each would be a strange thing.
  const isRare = answers.filter((text) => text.includes(",")).length < answers.length / 10;
  const text = `Which is the decimal mark? The comma in "${comma}" could mark thousands or decimals.`;
  return {
    number: {
      tolerance: 0,
      decimal: given.decimal ?? (isRare ? "." : await askOne(ask, "--decimal", text, [".", ","])),
    },
  };
}
