import { join as commandLine } from "shlex";
import { comparisonFacts, explainStop, sumUpComparison, waysOn } from "../../analysis/comparison-words.js";
import { describeFlaky } from "../../analysis/words.js";
import type { ComparisonPlan } from "../../app/compare/plan.js";
import type { ComparisonFile } from "../../core/comparison.js";
import { contestsOf } from "../../core/comparison.js";
import { sortedBy } from "../../core/lists.js";
import { plural, spending } from "../../core/numbers.js";
import { printable } from "../../core/text.js";
import { describeChecks } from "./checks.js";
import { asMarkdown } from "./markdown.js";

function titleOf({ verdict, simulated }: ComparisonFile): string {
  return `Verdict${simulated ? " (simulated)" : ""}: ${verdict}.`;
}

function remarksOf(file: ComparisonFile, words?: readonly string[]): string[] {
  const left = file.excluded_ids.length > 0 && `Left out on both sides: ${plural(file.excluded_ids.length, "row")}.`;
  const again = (flag: string, value: number): string => {
    const rest = words?.filter((word, place) => word.split("=")[0] !== flag && words[place - 1] !== flag);
    return rest ? `promptgrid ${commandLine([...rest, flag, String(value)])}` : `Run it again with ${flag} ${value}`;
  };
  const remarks = [explainStop(file), ...waysOn(file, again), ...describeFlaky(file.flaky_ids), left];
  return [...remarks, ...file.cautions.map((text) => `Caution: ${text}`)].flatMap((text) => text || []);
}

/** The variant that leads comes first. */
function inOrder(file: ComparisonFile): ComparisonFile[] {
  return sortedBy(contestsOf(file), ({ b, delta_pp }) => (b.name === file.b.name ? 1000 : delta_pp));
}

function correctionOf({ variants }: ComparisonFile): string[] {
  return variants ? [`The intervals and verdicts allow for ${variants.length} variants.`] : [];
}

/** `words` are the command's own, for the ways to go on. */
export function formatComparison(file: ComparisonFile, words?: readonly string[]): string {
  const parts = inOrder(file).map((one) => {
    const facts = comparisonFacts(one).map(([name, value]) => `  ${name.padEnd(7)}${value}`);
    return [
      `${titleOf(one)} ${sumUpComparison(one, file.variants && one.b.name)}`,
      ...facts,
      ...describeChecks({ A: one.a.checks, B: one.b.checks }),
      ...remarksOf(one, words),
    ].join("\n");
  });
  return printable([...parts, ...correctionOf(file)].join("\n\n"));
}

/** For a pull request. It holds no text of a row or a prompt. */
export function comparisonMarkdown(file: ComparisonFile): string {
  const partsOf = (one: ComparisonFile): string[] => [
    `**${titleOf(one)}** ${sumUpComparison(one, file.variants && asMarkdown(one.b.name))}`,
    comparisonFacts(one)
      .map(([name, value]) => `- **${name}:** ${asMarkdown(value)}`)
      .join("\n"),
    ...describeChecks({ A: one.a.checks, B: one.b.checks }, "markdown"),
    ...remarksOf({ ...one, flaky_ids: [] }).map(asMarkdown),
  ];
  const parts = [
    `### promptgrid on ${asMarkdown(file.dataset)}`,
    ...inOrder(file).flatMap(partsOf),
    ...correctionOf(file),
  ];
  return `${parts.filter(Boolean).join("\n\n")}\n`;
}

export function describeExpected({ expected: { test_rows, estimate }, test_rows: most }: ComparisonPlan): string {
  const cost = estimate ? `, for about ${spending(estimate)}` : "";
  return `It stops early once the answer is clear. With a gap of 10 points, expect ${test_rows} of at most ${plural(most, "row")}${cost}.`;
}
