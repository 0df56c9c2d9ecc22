import type { ComparisonFile } from "../core/comparison.js";
import { percent, plural, signed } from "../core/numbers.js";
import { interval } from "./words.js";

/** A comparison without its rows, as tables and pages hold it. */
export type Confirmation = Omit<ComparisonFile, "schema" | "example_ids" | "excluded_ids" | "a" | "b">;

export function confirmationOf({ schema, example_ids, excluded_ids, a, b, ...finding }: ComparisonFile): Confirmation {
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

function scoreWords({ verdict, delta_pp, ci95_pp: [low, high] }: Confirmation): string {
  const [least, most] = [Math.abs(low), Math.abs(high)].sort((x, y) => x - y).map((end) => end.toFixed(1));
  if (verdict === "no worse") return `at most ${Math.abs(low).toFixed(1)} points worse`;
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
  return `${change(ratio)}% ${verdict}${cost_unit === "tokens" ? " in tokens" : ""} (${change(least ?? 1)} to ${change(most ?? 1)}%)`;
}

/** Why it stopped where it did, and what would take it further. */
export function explainStop({ stop_reason, rows, available_rows, more_rows, verdict }: Confirmation): string {
  if (stop_reason === "same" || stop_reason === "unread") return "";
  const ran = `It ran ${rows} of ${plural(available_rows, "row")}`;
  if (stop_reason === "settled") return `${ran}, and stopped once the answer was clear.`;
  const next =
    stop_reason === "max_rows" ? "Raise --max-rows to go on." : "There are no more. Add some to the data to go on.";
  const need =
    more_rows === null
      ? "No likely number of rows would settle it."
      : `About ${more_rows} more would settle it, if the scores go on like this.`;
  return [`${ran}.`, verdict === "cannot tell" && need, next].filter(Boolean).join(" ");
}

/** The figures behind the sentence, each as a name and a value. */
export function comparisonFacts(file: ComparisonFile): [string, string][] {
  const { a, b, delta_pp, ci95_pp, cost_ratio, cost_ci95, cost_unit } = file;
  if (a.mean === null || b.mean === null) return [];
  const side = ({ name, model, topology, mean }: typeof a): string => {
    const differing = [a.model !== b.model && model, a.topology !== b.topology && topology];
    return `${percent(mean ?? 0)} (${[name, ...differing].filter(Boolean).join(", ")})`;
  };
  const bounds = cost_ci95 ? ` (95% interval ${cost_ci95.map((end) => end.toFixed(2)).join(" to ")})` : "";
  return [
    ["A", side(a)],
    ["B", side(b)],
    ["Score", `${signed(delta_pp)} points (95% interval ${interval(ci95_pp)})`],
    ["Cost", cost_ratio === null ? "no ratio is known" : `${cost_ratio.toFixed(2)} times A's ${cost_unit}${bounds}`],
  ];
}

/** Short enough for a table. */
export function confirmationText({ verdict, delta_pp, ci95_pp, rows }: Confirmation): string {
  return rows ? `${verdict}, ${signed(delta_pp)} (${interval(ci95_pp)}) on ${plural(rows, "row")}` : "same texts";
}
