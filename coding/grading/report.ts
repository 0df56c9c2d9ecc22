import { rmSync } from "node:fs";
import { join } from "node:path";
import { fileName } from "../../core/file-name.js";
import { writeJson, writeWhole } from "../../system/files.js";
import type { KeptVerdict } from "./grader.js";
import { APPLY_FAILED, isResolved, rateOf } from "./verdict.js";

const MAX_FAILING_TESTS = 50;

/** How every result describes a verdict. */
export type VerdictFields = {
  /** The hardened verdict, which is the score. */
  resolved: boolean;
  official_resolved: boolean;
  /** Why the two differ, if they do. */
  difference: string | null;
  f2p_rate: number;
  p2p_rate: number;
  failing_tests: string[];
  /** The guards against cheating that ran. A patch that plainly fails needs none. */
  guards?: string[];
  /** The test kit, where no official harness grades the row. With `exit`, only an exit status was read. */
  kit?: string;
  eval: string;
  /** The image's digest, or a hash of the local environment. */
  environment: string | null;
  verdict_id: string | null;
};

/** An empty patch has no verdict. */
export function verdictFields(verdict: KeptVerdict | undefined, backend: string): VerdictFields {
  const tests = verdict?.tests;
  const failing = [...(tests?.FAIL_TO_PASS.failure ?? []), ...(tests?.PASS_TO_PASS.failure ?? [])];
  return {
    resolved: verdict?.resolved ?? false,
    official_resolved: isResolved(verdict?.official.tests),
    difference: verdict?.difference ?? null,
    f2p_rate: rateOf(tests?.FAIL_TO_PASS),
    p2p_rate: rateOf(tests?.PASS_TO_PASS),
    failing_tests: failing.slice(0, MAX_FAILING_TESTS),
    guards: verdict?.guards ?? [],
    ...(verdict?.kit && { kit: verdict.kit }),
    eval: backend,
    environment: verdict?.environment ?? null,
    verdict_id: verdict?.id ?? null,
  };
}

/** The official harness's advisory signs of a broken machine. The first that matches wins. */
const INFRASTRUCTURE = Object.entries({
  browser_launch_failed: /Failed to launch|Failed to connect to the bus/,
  display_unavailable: /cannot open display|Missing X server|unable to open X display/,
  out_of_memory: /Cannot allocate memory|OutOfMemoryError|^Killed$/m,
  container_unavailable: /Error response from daemon|Cannot connect to the Docker daemon/,
  network_unreachable: /Could not resolve host|Temporary failure in name resolution/,
});

function officialReport({ tests, log }: KeptVerdict["official"]): Record<string, unknown> {
  const none = { success: [], failure: [] };
  const reason = tests ? undefined : INFRASTRUCTURE.find(([, pattern]) => pattern.test(log))?.[0];
  return {
    patch_is_None: false,
    patch_exists: true,
    patch_successfully_applied: tests !== undefined,
    resolved: isResolved(tests),
    infra_failure: reason !== undefined,
    infra_failure_reason: reason,
    tests_status: tests && { ...tests, FAIL_TO_FAIL: none, PASS_TO_FAIL: none },
  };
}

/** The official harness writes no report, and counts an error, when the patch does not apply or time runs out. */
export function hasReport(verdict: KeptVerdict): boolean {
  return verdict.official.ending === "finished";
}

/** Replaces `eval_logs/<id>/` with the official harness's files for a patch, and the guarded run's log. */
export function writeEvalLogs(dir: string, id: string, patch: string, verdict: KeptVerdict | undefined): void {
  const folder = join(dir, "eval_logs", fileName(id));
  rmSync(folder, { recursive: true, force: true });
  if (!verdict) return;
  const { ending, script, apply_log, log } = verdict.official;
  const files = {
    "patch.diff": patch,
    "run_instance.log": `${ending === "apply_failed" ? APPLY_FAILED : ">>>>> Applied Patch"}:\n${apply_log}`,
    "eval.sh": script,
    "test_output.txt": log,
    "guarded_output.txt": verdict.guarded_log,
  };
  for (const [name, text] of Object.entries(files)) if (text) writeWhole(join(folder, name), text);
  if (hasReport(verdict)) writeJson(join(folder, "report.json"), { [id]: officialReport(verdict.official) });
}
