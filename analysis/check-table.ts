import type { CheckRates } from "../core/checks.js";
import { sortedBy, sum, unique } from "../core/lists.js";
import { percent } from "../core/numbers.js";
import type { ClassTable } from "./class-tables.js";

/** How often each check passed where it applied, on each side. Those that failed most come first. */
export function checkTable(sides: Record<string, CheckRates | undefined>): ClassTable | undefined {
  const all = Object.values(sides).map((rates) => rates ?? {});
  const failures = (name: string): number =>
    sum(all.map((rates) => (rates[name]?.applied ?? 0) - (rates[name]?.passed ?? 0)));
  const names = sortedBy(unique(all.flatMap(Object.keys)), failures);
  const rateOf = ({ applied, passed }: CheckRates[string] = { applied: 0, passed: 0 }): string =>
    applied ? `${percent(passed / applied)} of ${applied}` : "did not apply";
  if (!names.length) return undefined;
  return {
    title: "Checks passed",
    columns: ["check", ...Object.keys(sides)],
    rows: names.map((name) => [name, ...all.map((rates) => rateOf(rates[name]))]),
  };
}
