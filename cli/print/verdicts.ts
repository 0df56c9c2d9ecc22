import { figuresOf } from "../../analysis/figures.js";
import { REPLICATES } from "../../analysis/statistics.js";
import { costWords } from "../../analysis/story-words.js";
import { describeFlaky, explainGain, explainVerdict, sumUp } from "../../analysis/words.js";
import type { RunSummary } from "../../app/run/summary.js";
import type { ResultFile } from "../../core/job.js";
import { describeChecks } from "./checks.js";

/** What a finished job's test rows show, in the words of `show` and the report. */
export function describeResult(result: ResultFile): string[] {
  const figures = figuresOf([result], REPLICATES);
  const gain = { ...figures, delta_pp: figures.mean_delta_pp };
  const cautions = (result.cautions ?? []).map((text) => `Caution: ${text}`);
  const cost = result.test.cost && costWords(result.test.cost);
  return [
    ...describeProposals(result.optimization),
    ...(cost ? [`Cost, the objective: ${cost.value} (${cost.detail}).`] : []),
    ...sumUp({ ...gain, rows: figures.rows }, figures.baseline_mean, explainVerdict(figures), result.simulated),
    ...describeChecks({ baseline: result.test.baseline_checks, deployed: result.test.deployed_checks }),
    ...describeFlaky(result.test.flaky_ids),
    ...cautions,
  ];
}

function describeProposals({ proposals, stop_reason }: ResultFile["optimization"]): string[] {
  const isBarren = stop_reason === "no_usable_proposal";
  if (!proposals || !(proposals.tried || isBarren)) return [];
  const stop = isBarren ? " The search stopped early, as reflection gave nothing that could run." : "";
  return [`Proposals: ${proposals.tried} tried, ${proposals.refused} refused, ${proposals.kept} kept.${stop}`];
}

/** The same for a paired run. */
export function describePairing({ paired, rows, simulated }: RunSummary): string[] {
  if (!paired) return [];
  const grouped =
    paired.groups < rows ? [`The ${rows} rows are in ${paired.groups} groups, and each group counts as one row.`] : [];
  return [
    ...grouped,
    ...sumUp(
      { ...paired, rows: paired.groups },
      paired.baseline_mean,
      explainGain({ ...paired, rows: paired.groups }),
      simulated,
    ),
  ];
}
