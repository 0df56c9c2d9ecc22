import { join } from "node:path";
import { join as shellLine } from "shlex";
import { fileName } from "../core/file-name.js";
import { hash } from "../core/hash.js";
import { unique } from "../core/lists.js";
import type { Resolutions, TaskOutputs } from "../core/outputs.js";
import type { Rollout } from "../core/rollout.js";
import { writeWhole } from "../system/files.js";
import { readVerdict } from "./grading/grader.js";
import type { VerdictFields } from "./grading/report.js";
import { writeEvalLogs } from "./grading/report.js";
import type { CodingParts } from "./task.js";
import { writeTrajectory } from "./trajectory.js";

/** A first try of `swe` should not fetch thirty images. */
const FIRST_ROWS = 2;

/** Patches, trajectories and logs, in the forms of SWE-agent and the official harness. */
export function sweOutputs({ name, rows, datasetName, settings }: CodingParts): TaskOutputs {
  return {
    idField: "instance_id",
    firstTry: name === "swe" ? FIRST_ROWS : undefined,
    result: ({ score, details }) => ({
      resolved: null,
      f2p_rate: null,
      p2p_rate: null,
      score: details.graded === false ? null : score,
      ...details,
    }),
    prediction: (row, { answer }, model) => ({ instance_id: row, model_name_or_path: model, model_patch: answer.text }),
    writeRow(dir, { row, details }, attempt) {
      writeWhole(join(dir, "patches", `${fileName(row)}.diff`), attempt.answer.text);
      writeTrajectory(join(dir, "traces", `${fileName(row)}.traj`), row, attempt);
      // Logs stay on the machine that graded the patch, in its cache.
      const verdict = typeof details.verdict_id === "string" ? readVerdict(details.verdict_id) : undefined;
      if (verdict || !details.verdict_id) writeEvalLogs(dir, row, attempt.answer.text, verdict);
    },
    summary: (rollouts, predictions) => ({
      ...(!settings.skip_eval &&
        countResolutions(rollouts.map(({ row, details }) => ({ ...details, instance_id: row })))),
      official_command: datasetName && officialCommand(datasetName, predictions, rollouts),
      // Version 5 of the harness reads only rows that name their image and script.
      ...(datasetName && rows.some((row) => !row.eval_script) && { official_requires: "swebench<5" }),
    }),
  };
}

/** The command with which the official harness grades a predictions file. */
function officialCommand(datasetName: string, predictions: string, rollouts: readonly Rollout[]): string {
  // The harness reuses reports by run ID whatever the patch, so the ID follows the rollouts.
  const runId = `promptgrid-${hash(rollouts.map(({ key, answer }) => [key, answer])).slice(0, 8)}`;
  const flags = ["--dataset_name", datasetName, "--predictions_path", predictions, "--run_id", runId];
  return shellLine(["python", "-m", "swebench.harness.run_evaluation", ...flags]);
}

export function countResolutions(results: readonly (Partial<VerdictFields> & { instance_id: string })[]): Resolutions {
  const kits = unique(results.flatMap(({ kit }) => kit ?? []));
  return {
    resolved: results.filter((result) => result.resolved).length,
    official_resolved: results.filter((result) => result.official_resolved).length,
    differences: results.flatMap(({ instance_id, resolved = false, difference }) =>
      difference ? [{ instance_id, resolved, reason: difference }] : [],
    ),
    ...(kits.length > 0 && results.every(({ kit, resolved }) => kit || !resolved) && { kits }),
  };
}
