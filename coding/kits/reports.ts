// The machine-readable reports of test runners.

import { XMLParser, XMLValidator } from "fast-xml-parser";
import { z } from "zod";
import { parseOrNothing, recordsIn } from "../../core/json.js";
import { ROOT } from "../backends/backend.js";
import type { TestResult } from "./kit.js";

/** The lines that fit, among whatever else was printed. */
function linesOf<T>(report: string, schema: z.ZodType<T>): T[] {
  return report
    .split("\n")
    .flatMap((line) => (line.startsWith("{") && schema.safeParse(parseOrNothing(line)).data) || []);
}

type Event = Omit<TestResult, "status"> & { status: TestResult["status"] | "STARTED" };

/** A test that began and never ended has hung, or taken the runner down. */
function settle(events: readonly Event[]): TestResult[] {
  const results = events.filter((event): event is TestResult => event.status !== "STARTED");
  const ended = new Set(results.map(({ id }) => id));
  const open = events.filter(({ id }) => !ended.has(id));
  return [
    ...results,
    ...open.map(
      ({ id, message }): TestResult => ({ id, status: "FAILED", message: message || "It never ended.", fatal: true }),
    ),
  ];
}

const OwnLine = z.object({
  id: z.string(),
  status: z.enum(["PASSED", "FAILED", "SKIPPED", "STARTED"]),
  message: z.string(),
});

/** What our own reporters for pytest and Node write. */
export function readOwnLines(report: string): TestResult[] {
  return settle(linesOf(report, OwnLine));
}

const GoEvent = z.object({
  Action: z.string(),
  Test: z.string().optional(),
  Output: z.string().optional(),
});
const GO_ENDS: Record<string, TestResult["status"]> = { pass: "PASSED", fail: "FAILED", skip: "SKIPPED" };

/** `go test -json`. IDs have no package, as in SWE-bench Multilingual. */
export function readGo(report: string): TestResult[] {
  const [printed, running, panicked] = [new Map<string, string>(), new Set<string>(), new Set<string>()];
  const ended = linesOf(report, GoEvent).flatMap(({ Action, Test, Output = "" }): TestResult[] => {
    const id = Test ?? "";
    if (!/^\s*(===|---) |^(FAIL|PASS|ok)\b/.test(Output))
      printed.set(id, ((printed.get(id) ?? "") + Output).slice(0, 2000));
    if (Test && Output.startsWith("panic: ")) panicked.add(id);
    if (Test && ["run", "cont"].includes(Action)) running.add(id);
    else if (Action !== "output") running.delete(id);
    // Before Go 1.24, a package that does not compile is only mentioned.
    const isUnbuilt = Action === "build-fail" || (!Test && /\[(build|setup) failed\]/.test(Output));
    const status = isUnbuilt ? "FAILED" : Test && GO_ENDS[Action];
    return status
      ? [{ id: Test ?? "build", status, message: printed.get(id), ...(panicked.has(id) && { fatal: true }) }]
      : [];
  });
  return settle([...ended, ...[...running].map((id): Event => ({ id, status: "STARTED", message: printed.get(id) }))]);
}

const CargoEvent = z.object({
  type: z.literal("test"),
  event: z.enum(["ok", "failed", "ignored", "started"]),
  name: z.string(),
  stdout: z.string().optional(),
});

export function readCargo(report: string): TestResult[] {
  const statuses = { ok: "PASSED", failed: "FAILED", ignored: "SKIPPED", started: "STARTED" } as const;
  return settle(
    linesOf(report, CargoEvent).map(({ name, event, stdout }) => ({
      id: name,
      status: statuses[event],
      message: stdout,
    })),
  );
}

const JestReport = z.object({
  testResults: z.array(
    z.object({
      name: z.string(),
      message: z.string().optional(),
      assertionResults: z.array(
        z.object({
          ancestorTitles: z.array(z.string()),
          title: z.string(),
          status: z.string(),
          failureMessages: z.array(z.string()).nullish(),
        }),
      ),
    }),
  ),
});

/** Jest's JSON, which Vitest writes too. */
export function readJest(report: string): TestResult[] | undefined {
  return JestReport.safeParse(parseOrNothing(report)).data?.testResults.flatMap(
    ({ name, message, assertionResults }): TestResult[] => {
      const file = name.replace(`${ROOT}/`, "");
      if (!assertionResults.length) return [{ id: file, status: "FAILED", message }];
      return assertionResults.map(({ ancestorTitles, title, status, failureMessages }) => ({
        id: [file, ...ancestorTitles, title].filter(Boolean).join(" > "),
        status: status === "passed" ? "PASSED" : status === "failed" ? "FAILED" : "SKIPPED",
        message: failureMessages?.[0],
      }));
    },
  );
}

const xml = new XMLParser({
  ignoreAttributes: false,
  attributeNamePrefix: "@",
  alwaysCreateTextNode: true,
  parseTagValue: false,
  htmlEntities: true,
  processEntities: { enabled: true, maxTotalExpansions: Number.POSITIVE_INFINITY, maxExpandedLength: 2 ** 26 },
  isArray: (_name, _path, _isLeaf, isAttribute) => !isAttribute,
});

/** JUnit XML files, each ended by a NUL. A test is named by its class or, where all have the same, by its suites. */
export function readJunit(report: string, { bySuites = false } = {}): TestResult[] | undefined {
  const within = (node: Record<string, unknown>, suites: unknown[]): TestResult[] => [
    ...recordsIn(node.testcase).map((test): TestResult => {
      const [fault] = [...recordsIn(test.failure), ...recordsIn(test.error)];
      return {
        id: [...(bySuites ? suites : [test["@classname"]]), test["@name"]].filter(Boolean).join(" > "),
        status: fault ? "FAILED" : test.skipped ? "SKIPPED" : "PASSED",
        message: fault && String(fault["@message"] ?? fault["#text"] ?? ""),
      };
    }),
    ...recordsIn(node.testsuites).flatMap((all) => within(all, suites)),
    ...recordsIn(node.testsuite).flatMap((suite) => within(suite, [...suites, suite["@name"]])),
  ];
  const files = report
    .split("\0")
    .map((text) => text.trim())
    .filter(Boolean);
  if (files.some((text) => XMLValidator.validate(text) !== true)) return undefined;
  return files.flatMap((text) => within(xml.parse(text), []));
}
