import type { CodingRow } from "../row.js";
import type { Parser } from "./parsers.js";

export const START = ">>>>> Start Test Output";
export const END = ">>>>> End Test Output";
export const EXIT_CODE = ">>>>> Test Exit Code:";
export const APPLY_FAILED = ">>>>> Patch Apply Failed";
const NOT_GRADABLE = [APPLY_FAILED, ">>>>> Reset Failed", ">>>>> Tests Errored", ">>>>> Tests Timed Out"];

export type Statuses = Map<string, string>;
type Lists = Pick<CodingRow, "FAIL_TO_PASS" | "PASS_TO_PASS">;

export interface TestIds {
  success: string[];
  failure: string[];
}
export type TestsStatus = Record<keyof Lists, TestIds>;

export function isPass(status: string | undefined): boolean {
  return status === "PASSED" || status === "XFAIL";
}

export function isFailure(status: string | undefined): boolean {
  return status === "FAILED" || status === "ERROR";
}

/** The log as Python reads it in text mode. */
export function asLines(log: string): string {
  return log.replace(/\r\n?/g, "\n");
}

/** Each test's status by the official v5 rules, or nothing if the log is not gradable. */
export function officialStatuses(rawLog: string, parse: Parser): Statuses | undefined {
  const log = asLines(rawLog);
  if (NOT_GRADABLE.some((text) => log.includes(text)) || !log.includes(START) || !log.includes(END)) return undefined;
  const marked: Statuses = new Map(parse(log.split(START, 2)[1]?.split(END, 1)[0] ?? ""));
  const statuses = marked.size ? marked : new Map(parse(log));
  const exitCode = Number(new RegExp(`${EXIT_CODE}\\s*(-?\\d+)`).exec(log)?.[1] ?? 0);
  const unexplainedExit = exitCode !== 0 && ![...statuses.values()].some(isFailure);
  return statuses.size && !unexplainedExit ? statuses : undefined;
}

/** Some listed IDs were cut inside their parameter. Such an ID stands for the tests that begin with it. */
function statusOf(id: string, statuses: Statuses): string | undefined {
  if (statuses.has(id) || id.split("[").length <= id.split("]").length) return statuses.get(id);
  const found = [...statuses].filter(([key]) => key.startsWith(id)).map(([, status]) => status);
  return new Set(found.map(isPass)).size === 1 ? found[0] : undefined;
}

export function tally(lists: Lists, statuses: Statuses): TestsStatus {
  const sort = (ids: string[], skipped: keyof TestIds): TestIds => {
    const result: TestIds = { success: [], failure: [] };
    for (const id of ids) {
      const status = statusOf(id, statuses);
      if (isPass(status)) result.success.push(id);
      else if (status === undefined || isFailure(status)) result.failure.push(id);
      else if (status === "SKIPPED") result[skipped].push(id);
    }
    return result;
  };
  return { FAIL_TO_PASS: sort(lists.FAIL_TO_PASS, "failure"), PASS_TO_PASS: sort(lists.PASS_TO_PASS, "success") };
}

export function isResolved(tests: TestsStatus | undefined): boolean {
  return tests !== undefined && !tests.FAIL_TO_PASS.failure.length && !tests.PASS_TO_PASS.failure.length;
}

/** The share of a list that passed: 1 when nothing was counted, and 0 when the tests did not run. */
export function rateOf(list: TestIds | undefined): number {
  if (!list) return 0;
  return list.failure.length ? list.success.length / (list.success.length + list.failure.length) : 1;
}

export function failingIn(tests: TestsStatus | undefined): string[] {
  return tests ? [...tests.FAIL_TO_PASS.failure, ...tests.PASS_TO_PASS.failure] : [];
}
