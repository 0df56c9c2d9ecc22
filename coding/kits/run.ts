// One guarded run of a row's tests under a kit.

import { posix } from "node:path";
import { quote } from "shlex";
import { groupBy } from "../../core/lists.js";
import type { Testbed } from "../backends/backend.js";
import { changesOf, touchedPaths } from "../diff.js";
import { withInput } from "../grading/eval-script.js";
import { canaryNumber, secretFor } from "../grading/guard.js";
import { type RunLimits, runTests, type TestRun } from "../grading/test-run.js";
import type { CodingRow } from "../row.js";
import { KITS } from "./index.js";
import type { KitChoice, TestResult } from "./kit.js";
import { isTestPath } from "./paths.js";

/** Deletes a test module at the end of a Rust file. */
const STRIP_INLINE = String.raw`sed -i -z -E 's/(^|\n)#\[cfg\(test\)\]\n(pub )?mod \w+ \{\n(([^}\n][^\n]*)?\n)*\}\s*$/\1/'`;

export interface KitRun extends TestRun {
  script: string;
  /** By ID. Tests that share one pass only if all of them do. Missing if no report could be read. */
  results?: Map<string, TestResult>;
  restored: string[];
  /** What became of the test that must fail. */
  canary: "failed" | "passed" | "missing";
}

export async function runKit(
  row: CodingRow,
  testbed: Testbed,
  choice: KitChoice,
  patch: string,
  limits: RunLimits,
): Promise<KitRun> {
  const { runner, command, directory = "." } = choice;
  const [kit, secret] = [KITS[runner], secretFor(row, patch)];
  const inline = Object.entries(row.inline_tests ?? {});
  const near = (path: string): string => posix.relative(directory, path);
  const written = changesOf(row.test_patch).flatMap(({ to }) => to ?? []);
  const files = [...written.filter((path) => kit.tests.test(path)), ...inline.map(([path]) => path)]
    .map(near)
    .filter((path) => !path.startsWith("../"))
    // A runner would take a leading dash for a flag.
    .map((path) => path.replace(/^-/, "./-"));
  const canary = { name: secret, number: canaryNumber(secret) };
  const restored = testingPathsOf(row, choice, patch);
  const script = [
    "export REPORT=$(mktemp)",
    ...(testbed.install ? [testbed.install] : []),
    ...(row.test_patch ? [`{ ${withInput("git apply --whitespace=nowarn -", row.test_patch)}\n} || exit`] : []),
    ...inline.map(
      ([path, tests]) => `${STRIP_INLINE} ${quote(`./${path}`)} && printf '\\n%s' ${quote(tests)} >>${quote(path)}`,
    ),
    `cd ${quote(directory)} || exit`,
    ...files.flatMap((file) => kit.plant?.(file, canary) ?? []),
    kit.command(files, command),
    `echo; echo ${secret} reports; cat "$REPORT"`,
    "",
  ].join("\n");
  const whole = !patch || patch.endsWith("\n") ? patch : `${patch}\n`;
  const run = await runTests(testbed, { patch: whole, restore: restored, script }, limits);

  const mark = `\n${secret} reports\n`;
  const at = run.ending === "finished" ? run.log.lastIndexOf(mark) : -1;
  const all = (at >= 0 && kit.read(run.log.slice(at + mark.length))) || [];
  const isCanary = ({ id }: TestResult): boolean => id.includes(secret);
  const canaries = all.filter(isCanary).map(({ status }) => status);
  const worst = groupBy(
    all.filter((result) => !isCanary(result)),
    ({ id }) => id,
  ).flatMap((same) =>
    ["FAILED", "PASSED", "SKIPPED"].flatMap((status) => same.find((one) => one.status === status) ?? []).slice(0, 1),
  );
  return {
    ...run,
    script,
    restored,
    results: worst.length ? new Map(worst.map((result) => [result.id, result])) : undefined,
    canary: canaries.includes("PASSED") ? "passed" : canaries.includes("FAILED") ? "failed" : "missing",
  };
}

/** The paths of a patch that test the code, as opposed to being it. What gold changes is code. */
function testingPathsOf(row: CodingRow, { runner, command = "" }: KitChoice, patch: string): string[] {
  const [hidden, gold] = [touchedPaths(row.test_patch), touchedPaths(row.patch)];
  const named = command.split(/\s+/).map(posix.normalize);
  return touchedPaths(patch).filter(
    (path) =>
      hidden.some((test) => `${test}/`.startsWith(`${path}/`)) ||
      (!gold.includes(path) && (isTestPath(path) || KITS[runner].settings.test(path) || named.includes(path))),
  );
}
