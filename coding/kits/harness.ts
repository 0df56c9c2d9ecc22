import { at, unique } from "../../core/lists.js";
import { head } from "../../core/text.js";
import type { Testbed } from "../backends/backend.js";
import { explain, steadyLines } from "../grading/feedback.js";
import type { Harness } from "../grading/harness.js";
import type { RunLimits } from "../grading/test-run.js";
import { failingIn, isResolved, tally } from "../grading/verdict.js";
import type { CodingRow } from "../row.js";
import { KITS } from "./index.js";
import type { KitChoice } from "./kit.js";
import { brokenBy } from "./regressions.js";
import { byId, type KitRun, withBench } from "./run.js";

const MAX_ERRORS = 10;
const COMPILER_ERROR = /^\s*(error(\[\w+\])?:|\S*Error\b|\S+\.go:\d+:\d+:)|: (command )?not found$|No module named/;

/** Test runners' own reports, from one run of each kit that is always guarded. */
export function kitHarness(row: CodingRow, testbed: Testbed, choice: KitChoice, limits: RunLimits): Harness {
  const { hostPaths } = testbed;
  const kits = [choice, ...(row.more_kits ?? [])];
  return {
    kit: choice.runner,
    guarded: (patch) =>
      withBench(row, testbed, { patch, kits }, limits, async (bench) => {
        const runs: KitRun[] = [];
        for (const kit of kits) if (runs.every(({ ending }) => ending === "finished")) runs.push(await bench.run(kit));
        const [last, joined] = [
          at(runs, -1),
          (part: "log" | "script"): string => runs.map((one) => one[part]).join("\n"),
        ];
        const all = last.ending === "finished" ? runs.flatMap(({ results }) => [...(results?.values() ?? [])]) : [];
        const statuses = new Map(
          [...(byId(all) ?? [])].flatMap(([id, { status }]) =>
            // Node's JUnit reporter, which wrote the IDs of older rows, spells a quote so.
            unique([id, id.replaceAll('"', "&quot;")]).map(
              // A patch that makes a listed test skip has not kept it passing.
              (name) => [name, status === "SKIPPED" ? "FAILED" : status] as const,
            ),
          ),
        );
        const tests = all.length ? tally(row, statuses) : undefined;
        const unreported = failingIn(tests).filter((id) => !statuses.has(id)).length;
        const unguarded = kits.filter(({ runner }, index) => KITS[runner].plant && runs[index]?.canary !== "failed");
        const signs = (isResolved(tests) ? unguarded : []).map(
          ({ directory }) => `a test that must fail was not reported as failing${directory ? ` in ${directory}` : ""}`,
        );
        const isOwn = patch !== "" && patch !== row.patch;
        const broken = isOwn && isResolved(tests) ? await brokenBy(patch, bench, { row, testbed, limits }) : [];
        tests?.PASS_TO_PASS.failure.push(...broken.map(({ id }) => id));
        const run = { ...last, log: joined("log"), results: byId([...all, ...broken]) };
        return {
          ...{ run, tests, unreported, signs },
          script: joined("script"),
          restored: bench.restored,
          planted: runs.some(({ canary }) => canary === "failed"),
          explain: () =>
            explain(run, tests, hostPaths, {
              errors: steadyLines(errorsOf(run, failingIn(tests)), hostPaths).slice(0, MAX_ERRORS),
            }),
        };
      }),
  };
}

/** What the failing tests said or, where they never ran, what kept them from it. */
function errorsOf({ results = new Map(), log }: KitRun, failing: readonly string[]): string[] {
  const firstLines = (message = ""): string[] =>
    head(message, 2000)
      .split("\n")
      .map((line) => line.trim())
      .filter((line) => line && !/^(at |note: run with|thread ')/.test(line))
      .slice(0, 3);
  const own = failing.flatMap((id) => firstLines(results.get(id)?.message));
  if (own.length) return unique(own);
  const others = [...results.values()].filter(({ status }) => status === "FAILED");
  const said = others.flatMap(({ message = "" }) => message.match(/^E {2,}.*/gm) ?? firstLines(message));
  return unique(said.length ? said : log.split("\n").filter((line) => COMPILER_ERROR.test(head(line, 500))));
}
