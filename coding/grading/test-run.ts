import { Outage } from "../../core/errors.js";
import type { CommandResult, Shell } from "../../core/workspace.js";
import { BASELINE, ROOT, type Testbed } from "../backends/backend.js";
import { script } from "../scripts/index.js";

const MAX_LOG_BYTES = 64 * 2 ** 20;
/** The script is a file because its tests may read their input. */
const RUN_SCRIPT = 'file=$(mktemp) && cat >"$file" && bash "$file" </dev/null 2>&1';

export interface RunLimits {
  timeoutSeconds: number;
  network: boolean;
}

export interface TestRun {
  ending: "finished" | "apply_failed" | "timeout" | "output_limit";
  applyLog: string;
  log: string;
}

/** `seconds` shortens the limit. What `afterTimeout` prints is added to the log of a script that was stopped. */
export type RunScript = (script: string, options?: { seconds?: number; afterTimeout?: string }) => Promise<TestRun>;

/** Applies a patch to a fresh copy, puts the paths in `restore` back, and lets `work` run scripts there. */
export async function withPatch<T>(
  testbed: Testbed,
  job: { patch: string; restore: string[] },
  { timeoutSeconds, network }: RunLimits,
  work: (run: RunScript) => Promise<T>,
): Promise<T> {
  const shell = await testbed.start({ network });
  const text = ({ stdout }: CommandResult): string => stdout.toString().replaceAll(shell.path(ROOT), ROOT);
  try {
    const applied = job.patch ? await step(shell, script("apply-patch"), job.patch, [0, 1]) : undefined;
    const applyLog = applied ? text(applied) : "";
    if (applied?.exitCode) return await work(async () => ({ ending: "apply_failed", applyLog, log: "" }));
    if (job.restore.length) {
      const paths = job.restore.map((path) => `${path}\0`).join("");
      await step(shell, script("restore", { BASELINE: shell.path(BASELINE) }), paths, [0]);
    }
    // Some projects test their own handling of bytecode.
    const unset = ["PYTHONDONTWRITEBYTECODE", ...(testbed.unset ?? [])].join(" ");
    return await work(async (stdin, { seconds = timeoutSeconds, afterTimeout } = {}) => {
      const limits = { timeoutMs: seconds * 1000, maxBytes: MAX_LOG_BYTES };
      const result = await shell.exec(`unset ${unset}; ${RUN_SCRIPT}`, { stdin, ...limits });
      const log = text(result);
      if (result.stopped === "output") return { ending: "output_limit", applyLog, log };
      if (!result.stopped && !log) throw new Outage(`The test script did not start. ${result.stderr}`);
      if (!result.stopped) return { ending: "finished", applyLog, log };
      const rest = afterTimeout ? text(await shell.exec(afterTimeout, { maxBytes: MAX_LOG_BYTES })) : "";
      return { ending: "timeout", applyLog, log: `${log}\n\nTimeout error: ${seconds} seconds exceeded.${rest}` };
    });
  } finally {
    await shell.close();
  }
}

/** The same, for one script. */
export function runTests(
  testbed: Testbed,
  job: { patch: string; restore: string[]; script: string },
  limits: RunLimits,
): Promise<TestRun> {
  return withPatch(testbed, job, limits, (run) => run(job.script));
}

/** A step in which no code of the patch runs, so that any surprise is a fault of ours. */
async function step(shell: Shell, command: string, stdin: string, expected: number[]): Promise<CommandResult> {
  const result = await shell.exec(command, { stdin, timeoutMs: 600_000, maxBytes: MAX_LOG_BYTES });
  if (result.exitCode !== null && expected.includes(result.exitCode)) return result;
  throw new Outage(`The grader could not prepare its workspace. ${result.stdout.subarray(-500)}${result.stderr}`);
}
