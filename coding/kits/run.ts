// Guarded runs of a row's tests under its kits.

import { posix } from "node:path";
import { quote } from "shlex";
import { groupBy } from "../../core/lists.js";
import type { Testbed } from "../backends/backend.js";
import { changesOf, touchedPaths } from "../diff.js";
import { withInput } from "../grading/eval-script.js";
import { canaryNumber, secretFor } from "../grading/guard.js";
import { type RunLimits, type TestRun, withPatch } from "../grading/test-run.js";
import type { CodingRow } from "../row.js";
import { upFrom } from "../tree.js";
import { KITS } from "./index.js";
import type { KitChoice, TestResult } from "./kit.js";
import { isTestPath } from "./paths.js";

/** Deletes a test module at the end of a Rust file. */
const STRIP_INLINE = String.raw`sed -i -z -E 's/(^|\n)#\[cfg\(test\)\]\n(pub )?mod \w+ \{\n(([^}\n][^\n]*)?\n)*\}\s*$/\1/'`;
// biome-ignore lint/suspicious/noTemplateCurlyInString: the shell fills it
const REPORT = '"${TMPDIR:-/tmp}/test-report"';
const INSTALLED = /(^|\/)(node_modules|\.venv)\//;

export interface KitRun extends TestRun {
  script: string;
  /** By ID. Missing if no report could be read. After a timeout, those that were reported until then. */
  results?: Map<string, TestResult>;
  /** What became of the test that must fail. */
  canary: "failed" | "passed" | "missing";
  seconds: number;
}

/** One copy of a row's checkout, with a patch and the hidden tests in place. */
export interface Bench {
  /** The patch's changes to tests and their set-up, which were undone. */
  restored: string[];
  run(choice: KitChoice, options?: { plants?: boolean; seconds?: number }): Promise<KitRun>;
}

/** Tests that share an ID pass only if all of them do. */
export function byId(results: readonly TestResult[]): Map<string, TestResult> | undefined {
  const worst = groupBy(results, ({ id }) => id).flatMap((same) =>
    ["FAILED", "PASSED", "SKIPPED"].flatMap((status) => same.find((one) => one.status === status) ?? []).slice(0, 1),
  );
  return worst.length ? new Map(worst.map((result) => [result.id, result])) : undefined;
}

/** The files that a kit is given, from its own folder. Unless it lists them, they are those of the hidden tests. */
export function filesOf(row: CodingRow, { runner, directory = ".", files }: KitChoice): string[] {
  const written = changesOf(row.test_patch).flatMap(({ to }) => (to && KITS[runner].tests.test(to) ? to : []));
  return (
    (files ?? [...written, ...Object.keys(row.inline_tests ?? {})])
      .map((path) => posix.relative(directory, path))
      .filter((path) => !path.startsWith("../"))
      // A runner would take a leading dash for a flag.
      .map((path) => path.replace(/^-/, "./-"))
  );
}

export function withBench<T>(
  row: CodingRow,
  testbed: Testbed,
  { patch: given, kits }: { patch: string; kits: readonly KitChoice[] },
  limits: RunLimits,
  work: (bench: Bench) => Promise<T>,
): Promise<T> {
  const mask = testbed.mask ?? String;
  const patch = mask(!given || given.endsWith("\n") ? given : `${given}\n`);
  const [secret, restored] = [secretFor(row, given), testingPathsOf(row, kits, given)];
  const canary = { name: secret, number: canaryNumber(secret) };
  const installation = [
    ...(testbed.install ? [testbed.install] : []),
    ...(row.test_patch ? [`{ ${withInput("git apply --whitespace=nowarn -", mask(row.test_patch))}\n} || exit`] : []),
    ...Object.entries(row.inline_tests ?? {}).map(
      ([path, tests]) => `${STRIP_INLINE} ${quote(`./${path}`)} && printf '\\n%s' ${quote(tests)} >>${quote(path)}`,
    ),
  ];
  const done = new Set<string>();
  const once = (place: string, steps: string[]): string[] =>
    steps.filter((step) => !done.has(place + step) && done.add(place + step));

  return withPatch(testbed, { patch, restore: restored }, limits, (runScript) =>
    work({
      restored,
      async run(choice, { plants = true, seconds } = {}) {
        const { runner, directory = ".", build } = choice;
        const [kit, files, start] = [KITS[runner], filesOf(row, choice), performance.now()];
        const programs = upFrom(directory).flatMap((folder) =>
          ["node_modules/.bin", ".venv/bin"].map((bin) => `"$PWD"/${quote(posix.join(folder, bin))}`),
        );
        const closing = `echo; echo ${secret} reports; cat ${REPORT}`;
        const script = [
          `export REPORT=${REPORT}; : >"$REPORT"`,
          ...once("", installation),
          ...(testbed.nearby ? [`export PATH=${programs.join(":")}:$PATH`] : []),
          `cd ${quote(directory)} || exit`,
          ...once(directory, build ? [`(${build}\n)`] : []),
          ...once(directory, plants ? files.flatMap((file) => kit.plant?.(file, canary) ?? []) : []),
          kit.command(files, choice),
          closing,
          "",
        ].join("\n");
        const run = await runScript(script, { seconds, afterTimeout: closing });

        const mark = `\n${secret} reports\n`;
        const at = run.log.lastIndexOf(mark);
        const all = (at >= 0 && run.ending !== "output_limit" && kit.read(run.log.slice(at + mark.length))) || [];
        const isCanary = ({ id }: TestResult): boolean => id.includes(secret);
        const canaries = all.filter(isCanary).map(({ status }) => status);
        return {
          ...run,
          script,
          results: byId(all.filter((result) => !isCanary(result))),
          canary: canaries.includes("PASSED") ? "passed" : canaries.includes("FAILED") ? "failed" : "missing",
          seconds: (performance.now() - start) / 1000,
        };
      },
    }),
  );
}

/** The paths of a patch that test the code, as opposed to being it. What gold changes is code. */
function testingPathsOf(row: CodingRow, kits: readonly KitChoice[], patch: string): string[] {
  const [hidden, gold] = [touchedPaths(row.test_patch), touchedPaths(row.patch)];
  const named = kits.flatMap(({ command = "" }) => command.split(/\s+/).map(posix.normalize));
  const isSetting = (path: string): boolean =>
    INSTALLED.test(path) || named.includes(path) || kits.some(({ runner }) => KITS[runner].settings.test(path));
  return touchedPaths(patch).filter(
    (path) =>
      hidden.some((test) => `${test}/`.startsWith(`${path}/`)) ||
      (!gold.includes(path) && (isTestPath(path) || isSetting(path))),
  );
}
