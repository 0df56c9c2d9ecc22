import { stripVTControlCharacters } from "node:util";
import { unique } from "../../core/lists.js";
import { head } from "../../core/text.js";
import type { TestRun } from "./test-run.js";
import { asLines, isResolved, START, type TestIds, type TestsStatus } from "./verdict.js";

const MAX_NAMED = 8;
const MAX_ERRORS = 10;
const MAX_LINE = 240;
/** pytest's explanation lines, and the last line of a Python traceback. */
const ERROR_LINE = /^(E {2,}\S|[\w.]*(Error|Exception|Exit|Failed|Warning|DoesNotExist)(:|$))/;

/** Takes out what differs between two runs of the same patch. */
function steady(line: string, hostPaths: readonly string[]): string {
  return hostPaths
    .reduce((text, path) => text.replaceAll(path, "<python>"), head(line, 4 * MAX_LINE))
    .replace(/(?<![\w.-])\/(?:var\/|private\/)*(?:tmp|folders)\/[^\s'"),:]*/g, "<temporary path>")
    .replace(/\b0x[0-9a-f]{6,}\b/g, "0x…")
    .replace(/\bid='\d+'/g, "id='…'")
    .replace(/\b\d{4}-\d\d-\d\d[ T]\d\d:\d\d:\d\d\.\d+/g, "<time>")
    .replace(/\b\d+\.\d+ ?(?:s|ms|seconds)\b/g, "<duration>");
}

/** How pytest and SymPy, and unittest, head the report of one test. */
const HEADING = /^_+ (.+?) _+$|^(?:FAIL|ERROR): (.+)$/;
const PART = /^=+ (PASSES|warnings summary|short test summary info) =+$/;

/** The reports of these tests. A log also holds errors that passing tests print, and those of tests that do not count. */
function reportsOf(lines: readonly string[], failing: readonly string[]): string[] {
  const names = failing.map((id) => id.replace(/^.*?\.py::/, "").replaceAll("::", "."));
  const isNamed = (heading: string): boolean =>
    heading.startsWith("ERROR collecting") ||
    names.some(
      (name) =>
        heading === name ||
        heading.endsWith(` ${name}`) ||
        heading.endsWith(`:${name}`) ||
        heading.startsWith(`${name} `),
    );
  let [counts, passes] = [false, false];
  const reports = lines.filter((line) => {
    const [, underlined, named] = HEADING.exec(line) ?? [];
    if (PART.test(line)) [counts, passes] = [false, passes || line.includes("PASSES")];
    else if ((underlined ?? named) && !/^[_ ]+$/.test(line)) counts = !passes && isNamed(underlined ?? named ?? "");
    return counts;
  });
  const passing = lines.findIndex((line) => /^=+ PASSES =+$/.test(line));
  return reports.some((line) => ERROR_LINE.test(line)) ? reports : lines.slice(0, passing < 0 ? undefined : passing);
}

/** The errors of the failing tests in a log, each once. */
function errorsIn(log: string, failing: readonly string[], hostPaths: readonly string[], ignored?: string): string[] {
  const all = asLines(log.slice(log.indexOf(START) + 1))
    .split("\n")
    // biome-ignore lint/suspicious/noControlCharactersInRegex: colour codes
    .map((line) => head(line, 4 * MAX_LINE).replace(/\x1b\[[\d;]*m/g, ""));
  const lines = reportsOf(all, failing);
  const errors = lines.flatMap((line, index) => {
    if (!ERROR_LINE.test(line)) return [];
    // A bare AssertionError says nothing without the statement above it.
    return line === "AssertionError" ? [`${line}: ${lines[index - 1]?.trim()}`] : [line.replace(/^E +/, "")];
  });
  const reasons = all.flatMap((line) => /^(?:FAILED|ERROR) .*? - (.+)/.exec(line)?.[1] ?? []);
  const own = (line: string): boolean => !ignored || !line.includes(ignored);
  return unique(
    (errors.some(own) ? errors : reasons).filter(own).map((line) => head(steady(line, hostPaths), MAX_LINE)),
  ).slice(0, MAX_ERRORS);
}

function listFailures(what: string, { success, failure }: TestIds): string[] {
  if (!failure.length) return [];
  const more = failure.length > MAX_NAMED ? [`- and ${failure.length - MAX_NAMED} more`] : [];
  const named = failure.slice(0, MAX_NAMED).map((id) => `- ${head(id, MAX_LINE)}`);
  return [`${failure.length} of ${success.length + failure.length} ${what}:`, ...named, ...more];
}

export function steadyLines(lines: readonly string[], hostPaths: readonly string[]): string[] {
  return unique(lines.map((line) => head(steady(stripVTControlCharacters(line), hostPaths), MAX_LINE)));
}

/**
 * Says which tests failed and why, in words that are the same on every run. The errors are those given, or else those
 * in the log that do not hold `ignored`.
 */
export function explain(
  run: TestRun,
  tests: TestsStatus | undefined,
  hostPaths: readonly string[],
  { ignored, errors: given }: { ignored?: string; errors?: string[] } = {},
): string {
  if (isResolved(tests)) return "Resolved: the tests for the issue pass, and no other listed test broke.";
  if (run.ending === "timeout") return "Not resolved: the tests did not finish in time with this patch.";
  if (run.ending === "output_limit") return "Not resolved: the tests printed over 64 MiB with this patch.";
  if (run.ending === "apply_failed") {
    const errors = unique(run.applyLog.split("\n").filter((line) => line.startsWith("error: "))).slice(0, 3);
    const lines = errors.map((line) => head(steady(line, hostPaths), MAX_LINE));
    return ["Not resolved: the patch does not apply.", ...lines].join("\n");
  }
  const errors =
    given ??
    errorsIn(run.log, tests ? [...tests.FAIL_TO_PASS.failure, ...tests.PASS_TO_PASS.failure] : [], hostPaths, ignored);
  return [
    tests ? "Not resolved." : "Not resolved: the tests gave no usable result with this patch.",
    ...(tests ? listFailures("tests for the issue still fail", tests.FAIL_TO_PASS) : []),
    ...(tests ? listFailures("tests that passed before now fail", tests.PASS_TO_PASS) : []),
    ...(errors.length ? ["Errors in the test output:", ...errors] : []),
  ].join("\n");
}
