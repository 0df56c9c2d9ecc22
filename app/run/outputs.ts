import { existsSync } from "node:fs";
import { join } from "node:path";
import { fileName } from "../../core/file-name.js";
import { at, mean } from "../../core/lists.js";
import type { Line, TaskOutputs } from "../../core/outputs.js";
import type { Attempt, Rollout } from "../../core/rollout.js";
import { scoresOf } from "../../core/rollout.js";
import { writeJson } from "../../system/files.js";
import { WorkFolder } from "../../system/work-folder.js";
import { mergeLines, writeLines } from "./lines.js";

export interface Layout {
  /** The folder of the journal and the attempts. */
  journalDir: string;
  dir: string;
  /** A further file that gets the predictions, or for other tasks the results. */
  copy?: string;
  outputs?: TaskOutputs;
  /** The model's name in predictions. */
  predictor: string;
  simulated: boolean;
}

export function idField({ outputs }: Layout): string {
  return outputs?.idField ?? "id";
}

/** With repeats, all but the score are the first trial's. */
function resultLine(trials: Rollout[], attempt: Attempt | undefined, layout: Layout): Line {
  const rollout = at(trials, 0);
  const { row, score, feedback, outcome, details, usage, seconds } = rollout;
  const own = layout.outputs?.result(rollout) ?? { score, answer: attempt?.answer.text ?? rollout.answer, details };
  return {
    schema: "promptgrid/run-result@1",
    [idField(layout)]: row,
    ...own,
    ...(trials.length > 1 && { score: mean(scoresOf(trials)), scores: scoresOf(trials) }),
    outcome,
    feedback,
    usage,
    seconds,
    simulated: layout.simulated,
  };
}

/** Writes every finished rollout of one candidate as the files that people and other tools read. */
export function writeOutputs(rows: readonly Rollout[][], asked: ReadonlySet<string>, layout: Layout): void {
  const { journalDir, dir, copy, outputs, predictor } = layout;
  const folder = new WorkFolder(journalDir);
  const results: Line[] = [];
  const predictions: Line[] = [];
  for (const trials of rows) {
    const rollout = at(trials, 0);
    const { row, key } = rollout;
    const [attempt, trace] = [folder.readAttempt(key), join(dir, "traces", `${fileName(row)}.json`)];
    if (attempt && (asked.has(row) || !existsSync(trace))) {
      outputs?.writeRow(dir, rollout, attempt);
      writeJson(trace, {
        schema: "promptgrid/trace@1",
        id: row,
        key,
        outcome: attempt.outcome,
        transcript: attempt.transcript,
      });
    }
    results.push(resultLine(trials, attempt, layout));
    if (attempt && outputs) predictions.push(outputs.prediction(row, attempt, predictor));
  }
  writeLines(join(dir, "results.jsonl"), results);
  if (outputs) mergeLines(join(dir, "predictions.jsonl"), outputs.idField, predictions);
  if (copy) mergeLines(copy, idField(layout), outputs ? predictions : results);
}
