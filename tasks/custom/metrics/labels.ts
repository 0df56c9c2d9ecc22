import { InputError } from "../../../core/errors.js";
import { unique } from "../../../core/lists.js";
import { head, suggest } from "../../../core/text.js";
import { itemsIn, Labels } from "../reading/labels.js";
import { lower } from "../reading/words.js";
import { unwrapped } from "../reading/wrapping.js";
import type { CustomRow, PlacedRow } from "../rows.js";
import { type Metric, verdict } from "./metric.js";
import { f1Of } from "./text.js";

/** Labels that the task file lists are shown to the model. Those found in the data are not. */
function labelsOf(
  listed: string[] | undefined,
  rows: readonly PlacedRow[],
  caseSensitive: boolean,
  ownOf: (row: CustomRow) => string[],
): Labels {
  const used = unique(rows.flatMap(({ row }) => ownOf(row))).sort();
  const labels = new Labels(listed ?? used, caseSensitive);
  const stray = used.find((label) => !labels.named(label));
  if (stray === undefined) return labels;
  const place = rows.find(({ row }) => ownOf(row).includes(stray))?.place;
  throw new InputError(`${place}: "${head(stray, 80)}" is not among the choices. ${suggest(stray, listed ?? [])}`);
}

/** One label of several. */
export function choice(listed: string[] | undefined, rows: readonly PlacedRow[], caseSensitive: boolean): Metric {
  const labels = labelsOf(listed, rows, caseSensitive, ({ expected }) => expected);
  return {
    answer: "line",
    form: listed && `The answer is exactly one of: ${listed.join(", ")}.`,
    // Any row's label can change how an answer is read.
    identity: listed ? undefined : labels.all,
    key: (answer) => labels.chosenIn(answer) ?? lower(unwrapped(answer)),
    score(row, answer) {
      const label = labels.chosenIn(answer, row.input);
      const allowed = row.expected.flatMap((text) => labels.named(text) ?? []);
      const right = label !== undefined && allowed.includes(label);
      return {
        ...verdict(right, row, label ? "" : "The answer is not one of the choices, or is more than one."),
        details: { labels: { expected: right ? [label] : allowed.slice(0, 1), given: label ? [label] : [] } },
      };
    },
  };
}

/** All the labels that apply, in any order. */
export function set(
  { set: listed, partial }: { set?: string[]; partial?: boolean },
  rows: readonly PlacedRow[],
  caseSensitive: boolean,
): Metric {
  const ownOf = ({ expected }: CustomRow): string[] =>
    expected.length > 1 ? expected : itemsIn(expected[0] ?? "", (text) => Boolean(listed?.includes(text.trim())));
  const labels = labelsOf(listed, rows, caseSensitive, ownOf);
  const named = (items: string[]): string[] => unique(items.map((item) => labels.named(item) ?? lower(item))).sort();
  const read = (answer: string, question?: string): string[] => named(labels.listedIn(answer, question));
  const among = listed ? ` They are: ${listed.join(", ")}.` : "";
  return {
    answer: "line",
    form: `The answer lists every label that applies, with commas between them, or is "none".${among}`,
    identity: listed ? undefined : labels.all,
    key: (answer) => read(answer).join("\n"),
    example: (row) => ownOf(row).join(", ") || "none",
    score(row, answer) {
      const [given, expected] = [read(answer, row.input), named(ownOf(row))];
      const share = given.length + expected.length ? f1Of(given, expected) : Number(Boolean(answer.trim()));
      const faults = Object.entries({
        Missing: expected.filter((label) => !given.includes(label)),
        "Not wanted": given.filter((label) => !expected.includes(label)),
      }).flatMap(([fault, some]) => (some.length ? `${fault}: ${head(some.join(", "), 300)}.` : []));
      return {
        ...verdict(share === 1, { ...row, expected: [expected.join(", ") || "none"] }, faults.join(" ")),
        ...(partial && { score: share }),
        details: { labels: { expected, given: given.filter((label) => labels.all.includes(label)) } },
      };
    },
  };
}
