// Runs a change's tests before and after its fix, to find those that tell the two apart.

import type { Testbed } from "../../coding/backends/backend.js";
import type { RunLimits } from "../../coding/grading/test-run.js";
import type { KitChoice } from "../../coding/kits/kit.js";
import { type KitRun, runKit } from "../../coding/kits/run.js";
import type { CodingRow } from "../../coding/row.js";
import { head } from "../../core/text.js";
import type { Dropped } from "./draft.js";

/** Each side runs this often. A test that ever differs from itself is left out. */
const REPEATS = 3;

export type Lists = Pick<CodingRow, "FAIL_TO_PASS" | "PASS_TO_PASS"> & { test_kit: KitChoice; flaky: number };

export async function tryChange(
  row: CodingRow,
  testbed: Testbed,
  choice: KitChoice,
  limits: RunLimits,
): Promise<Lists | Dropped> {
  const [before, after]: [KitRun[], KitRun[]] = [[], []];
  const statusesOf = (id: string, runs: KitRun[]): string[] =>
    runs.map(({ results }) => results?.get(id)?.status ?? "FAILED");
  const always =
    (status: string, runs: KitRun[]) =>
    (id: string): boolean =>
      statusesOf(id, runs).every((one) => one === status);
  let lists: Lists | undefined;
  while (after.length < REPEATS) {
    const fixed = await runKit(row, testbed, choice, row.patch, limits);
    if (fixed.ending !== "finished") return { dropped: ENDINGS[fixed.ending] };
    if (!fixed.results && choice.runner === "junit" && !after.length)
      return tryChange(row, testbed, { ...choice, runner: "exit" }, limits);
    after.push(fixed);
    const ids = [...(after[0]?.results?.keys() ?? [])];
    const passing = ids.filter(always("PASSED", after));
    if (!passing.length)
      return { dropped: after.length > 1 ? FLAKY : "no test passes with its fix here", detail: complaintOf(fixed) };
    const broken = await runKit(row, testbed, choice, "", limits);
    if (broken.ending !== "finished") return { dropped: `${ENDINGS[broken.ending]} without its fix` };
    before.push(broken);
    const FAIL_TO_PASS = passing.filter(always("FAILED", before)).sort();
    if (!FAIL_TO_PASS.length) return { dropped: lists ? FLAKY : "no test fails without its fix and passes with it" };
    const flaky = ids.filter((id) => [before, after].some((runs) => new Set(statusesOf(id, runs)).size > 1)).length;
    lists = { FAIL_TO_PASS, PASS_TO_PASS: passing.filter(always("PASSED", before)).sort(), test_kit: choice, flaky };
  }
  return lists ?? { dropped: FLAKY };
}

const FLAKY = "the tests that tell its fix apart are flaky";
const ENDINGS = {
  timeout: "its tests ran out of time",
  output_limit: "its tests printed over 64 MiB",
  apply_failed: "its diff does not apply to a fresh checkout",
};

function complaintOf({ results, log }: KitRun): string {
  const said =
    [...(results?.values() ?? [])].find(({ message }) => message)?.message ?? log.replace(/\n\w+ reports\n.*/s, "");
  return said
    .trim()
    .split("\n")
    .slice(-5)
    .map((line) => head(line, 200))
    .join("\n");
}
