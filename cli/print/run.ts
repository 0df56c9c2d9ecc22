import { describeFlaky } from "../../analysis/words.js";
import type { RunSummary } from "../../app/run/summary.js";
import { percent } from "../../core/numbers.js";
import { describeChecks } from "./checks.js";
import { describeResolutions } from "./resolutions.js";
import { describePairing } from "./verdicts.js";

export function describeRun(summary: RunSummary): string[] {
  const { rows, mean, resolved, official_resolved = 0, differences = [], excluded, official_command } = summary;
  const lines =
    mean === null ? [`Ran ${rows} rows, and graded none.`] : [`Mean score on ${rows} rows: ${percent(mean)}.`];
  if (resolved !== undefined && rows)
    lines.splice(0, 1, ...describeResolutions({ resolved, official_resolved, differences, kits: summary.kits }, rows));
  if (excluded.length) lines.push(`Left out: ${excluded.join(", ")}.`);
  if (summary.flaky && resolved !== undefined)
    lines.push(`That is each row's first trial. The mean of all is ${percent(mean ?? 0)}.`);
  lines.push(
    ...describeChecks({ passed: summary.checks }),
    ...describeFlaky(summary.flaky),
    ...describePairing(summary),
  );
  lines.push(...(summary.cautions ?? []).map((text) => `Caution: ${text}`));
  if (summary.simulated) lines.push("The model is simulated, so this says nothing about a real one.");
  const install = summary.official_requires ? `\n  pip install '${summary.official_requires}'` : "";
  if (official_command) lines.push(`To grade with the official harness:${install}\n  ${official_command}`);
  return lines;
}
