// Whether a patch breaks tests that the row does not list.

import { hash } from "../../core/hash.js";
import type { Testbed } from "../backends/backend.js";
import type { RunLimits } from "../grading/test-run.js";
import type { CodingRow } from "../row.js";
import type { KitChoice, TestResult } from "./kit.js";
import { type Bench, type KitRun, withBench } from "./run.js";

/** The limit on one package's further tests. What has not run by then says nothing. */
const BUDGET_SECONDS = 300;

const controls = new WeakMap<Testbed, Map<string, KitRun>>();

/** The tests that pass in `control`, and that failed in `run` or were kept from running. */
function lostIn(run: KitRun, control: KitRun, seconds: number): TestResult[] {
  const failed = [...(run.results?.values() ?? [])].filter(({ status }) => status === "FAILED");
  const isLate = run.ending === "timeout";
  // A file that does not load is reported under a name of its own. Near the limit, a busy machine may be the cause.
  const obstacle = failed.find(
    ({ id, fatal }) => (fatal && control.results?.get(id)?.status !== "FAILED") || !control.results?.has(id),
  );
  const isStopped = isLate
    ? control.seconds < seconds / 3
    : !run.results || (obstacle && control.ending === "finished");
  return [...(control.results?.values() ?? [])].flatMap(({ id, status }): TestResult[] => {
    const own = run.results?.get(id);
    if (status !== "PASSED") return [];
    if (own && !(isLate && own.fatal)) return own.status === "FAILED" ? [own] : [];
    return isStopped
      ? [{ id, status: "FAILED", message: isLate ? "It did not finish in time." : obstacle?.message }]
      : [];
  });
}

/**
 * The tests within the patch's reach that pass both before the change and with the real fix, and fail twice with the
 * patch. A patch that breaks nothing, among tests that all pass, costs one run.
 */
export async function brokenBy(
  patch: string,
  bench: Bench,
  { row, testbed, limits }: { row: CodingRow; testbed: Testbed; limits: RunLimits },
): Promise<TestResult[]> {
  const options = { plants: false, seconds: Math.min(BUDGET_SECONDS, limits.timeoutSeconds) };
  const known = controls.get(testbed) ?? new Map<string, KitRun>();
  controls.set(testbed, known);
  for (const kit of (await testbed.nearby?.(patch)) ?? []) {
    const afresh = (of: CodingRow, change: string): Promise<KitRun> =>
      withBench(of, testbed, { patch: change, kits: kitsOf(row, kit) }, limits, (fresh) => fresh.run(kit, options));
    const control = async (of: CodingRow, change: string): Promise<KitRun> => {
      const key = hash(kit, change);
      if (!known.has(key)) known.set(key, { ...(await afresh(of, change)), log: "" });
      return known.get(key) as KitRun;
    };
    const first = await bench.run(kit, options);
    if (
      first.ending === "finished" &&
      first.results &&
      [...first.results.values()].every(({ status }) => status !== "FAILED")
    )
      continue;
    const gold = await control(row, row.patch);
    const lost = lostIn(first, gold, options.seconds);
    if (!lost.length) continue;
    const before = await control({ ...row, test_patch: "", inline_tests: undefined }, "");
    const passed = lost.filter(({ id }) => before.results?.get(id)?.status === "PASSED");
    if (!passed.length) continue;
    const again = new Set(lostIn(await afresh(row, patch), gold, options.seconds).map(({ id }) => id));
    const broken = passed.filter(({ id }) => again.has(id));
    if (broken.length) return broken;
  }
  return [];
}

function kitsOf(row: CodingRow, kit: KitChoice): KitChoice[] {
  return [row.test_kit ?? [], row.more_kits ?? [], kit].flat();
}
