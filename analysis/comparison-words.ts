import type { ComparisonFile } from "../core/comparison.js";
import { percent, plural, signed, spending } from "../core/numbers.js";
import type { Spent } from "../core/spent.js";
import { interval } from "./words.js";

/** A comparison without its rows, as tables and pages hold it. */
export type Confirmation = Omit<
  ComparisonFile,
  "schema" | "example_ids" | "excluded_ids" | "flaky_ids" | "variants" | "a" | "b"
>;

export function confirmationOf({
  schema,
  example_ids,
  excluded_ids,
  flaky_ids,
  variants,
  a,
  b,
  ...finding
}: ComparisonFile): Confirmation {
  return finding;
}

/** The cost and the score in one sentence, such as "B is 31% cheaper (22 to 39%), and at most 4 points worse." */
export function sumUpComparison(found: Confirmation, b = "B"): string {
  if (found.stop_reason === "same") return "The two sides are the same, so nothing was run.";
  if (found.stop_reason === "unread")
    return "The two sides differ only in text that the agent never loads, so nothing was run.";
  const cost = costWords(found);
  const score = scoreWords(found);
  if (found.verdict !== "cannot tell") return `${b} is ${cost ? `${cost}, and ` : ""}${score}.`;
  return `${cost ? `${b} is ${cost}. ` : ""}${score}`;
}

/** A comparison is likelier to stop early when luck has widened the gap, so its estimate then leans high. */
function stoppedEarly({ stop_reason, rows, available_rows }: Confirmation): boolean {
  return stop_reason === "settled" && rows < available_rows;
}

function scoreWords(found: Confirmation): string {
  const {
    verdict,
    delta_pp,
    ci95_pp: [low, high],
  } = found;
  const [least, most] = [Math.abs(low), Math.abs(high)].sort((x, y) => x - y).map((end) => end.toFixed(1));
  if (verdict === "no worse") return `at most ${Math.abs(low).toFixed(1)} points worse`;
  if (verdict !== "cannot tell" && stoppedEarly(found)) return `between ${least} and ${most} points ${verdict}`;
  if (verdict !== "cannot tell") return `${Math.abs(delta_pp).toFixed(1)} points ${verdict} (${least} to ${most})`;
  const ruledOut = [
    low > -100 && `a loss of over ${(-low).toFixed(1)} points`,
    high < 100 && `a gain of over ${high.toFixed(1)} points`,
  ];
  return ruledOut.some(Boolean)
    ? `These rows rule out ${ruledOut.filter(Boolean).join(", and ")}.`
    : "So few rows rule nothing out.";
}

function costWords({ cost_verdict: verdict, cost_ratio: ratio, cost_ci95: bounds, cost_unit }: Confirmation): string {
  if (verdict === "cannot tell") return "";
  if (ratio === null || !bounds) return "dearer, since the other side is free";
  const change = (share: number): string =>
    String(Number((100 * Math.abs(share - 1)).toFixed(Math.abs(ratio - 1) < 0.1 ? 1 : 0)));
  const [least, most] = verdict === "cheaper" ? bounds.toReversed() : bounds;
  const [from, to] = [change(least ?? 1), change(most ?? 1)];
  return `${change(ratio)}% ${verdict}${cost_unit === "tokens" ? " in tokens" : ""}${from === to ? "" : ` (${from} to ${to}%)`}`;
}

/** Why it stopped where it did. */
export function explainStop({ stop_reason, rows, groups = rows, repeats, available_rows }: Confirmation): string {
  if (stop_reason === "same" || stop_reason === "unread") return "";
  const how = `${groups < rows ? ` in ${plural(groups, "group")}` : ""}${repeats > 1 ? `, up to ${repeats} times each` : ""}`;
  const ends = {
    settled: rows < available_rows ? ", and stopped once the answer was clear." : ".",
    beaten: ", and was dropped as clearly below another variant.",
    max_rows: ". Raise --max-rows to go on.",
    no_more_rows: ".",
  };
  return `It ran ${rows} of ${plural(available_rows, "row")}${how}${ends[stop_reason]}`;
}

/** Where it is still open, whether more rows or more repeats would help. `again` words the command with a flag changed. */
export function waysOn(
  found: Confirmation,
  again = (flag: string, value: number): string => `Run it again with ${flag} ${value}`,
): string[] {
  const { verdict, stop_reason, rows, available_rows, repeats, more_rows, more_repeats, more_cost } = found;
  if ((verdict !== "cannot tell" && !more_rows && !more_repeats) || stop_reason === "beaten") return [];
  const aim = verdict === "cannot tell" ? "settle it" : "show a gain";
  const price = (spent: Spent | undefined): string => (spent?.tokens ? `, for about ${spending(spent)}` : "");
  const lacking = rows + (more_rows ?? 0) - available_rows;
  const step =
    lacking > 0
      ? `Add ${plural(lacking, "row")} to the data, and run it again`
      : again("--max-rows", rows + (more_rows ?? 0));
  const unless = repeats > 1 ? "" : " They stop early if the replies do not vary.";
  return [
    more_rows
      ? `About ${plural(more_rows, "more row")} would ${aim} if the scores go on like this${price(more_cost.rows)}:\n  ${step}`
      : `No likely number of rows would ${aim}.`,
    more_repeats
      ? `Repeats are likely to ${aim}${price(more_cost.repeats)}.${unless}\n  ${again("--repeats", more_repeats)}`
      : `More repeats are not likely to ${aim}.`,
  ];
}

export function sideNames({ a, b }: ComparisonFile): string[] {
  return [a, b].map(({ name, model, topology }) =>
    [name, a.model !== b.model && model, a.topology !== b.topology && topology].filter(Boolean).join(", "),
  );
}

/** The figures behind the sentence, each as a name and a value. */
export function comparisonFacts(file: ComparisonFile): [string, string][] {
  const { a, b, delta_pp, ci95_pp, cost_ratio, cost_ci95, cost_unit } = file;
  if (a.mean === null || b.mean === null) return [];
  const [ofA, ofB] = sideNames(file);
  const bounds =
    cost_ci95 && cost_ci95[1] - cost_ci95[0] >= 0.01
      ? ` (95% interval ${cost_ci95.map((end) => end.toFixed(2)).join(" to ")})`
      : "";
  return [
    ["A", `${percent(a.mean)} (${ofA})`],
    ["B", `${percent(b.mean)} (${ofB})`],
    [
      "Score",
      stoppedEarly(file)
        ? `${interval(ci95_pp)} points (95% interval). These rows gave ${signed(delta_pp)}, and an early stop tends to overstate.`
        : `${signed(delta_pp)} points (95% interval ${interval(ci95_pp)})`,
    ],
    ["Cost", cost_ratio === null ? "no ratio is known" : `${cost_ratio.toFixed(2)} times A's ${cost_unit}${bounds}`],
  ];
}

/** Short enough for a table. */
export function confirmationText(found: Confirmation): string {
  const { verdict, delta_pp, ci95_pp, rows } = found;
  const size = stoppedEarly(found) ? interval(ci95_pp) : `${signed(delta_pp)} (${interval(ci95_pp)})`;
  return rows ? `${verdict}, ${size} on ${plural(rows, "row")}` : "same texts";
}
