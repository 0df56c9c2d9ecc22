// Runs a change's tests before and after its fix, to find those that tell the two apart.

import type { Testbed } from "../../coding/backends/backend.js";
import type { RunLimits } from "../../coding/grading/test-run.js";
import type { KitChoice, TestResult } from "../../coding/kits/kit.js";
import { type Bench, byId, type KitRun, withBench } from "../../coding/kits/run.js";
import type { Suite } from "../../coding/kits/suites.js";
import type { CodingRow } from "../../coding/row.js";
import { at, sum, unique } from "../../core/lists.js";
import { head } from "../../core/text.js";
import { type Dropped, LACKS_PACKAGE, NEEDS_SERVICE, NONE_PASSES, TOO_SLOW } from "./reasons.js";

/** Each side runs three times, or twice if its tests take long. A test that ever differs from itself is left out. */
const REPEATS = { quick: 3, slow: 2, seconds: 10 };
/** How long a later run may take: so many times the first, and at least so many seconds. */
const PATIENCE = { times: 4, seconds: 120 };
/** How often tests that hang or crash are taken out, before their package is given up. */
const MOST_REPAIRS = 4;
const SERVICE =
  /ECONNREFUSED|ENOTFOUND|EAI_AGAIN|ENETUNREACH|connection refused|dial tcp|name resolution|Name or service not known|Network is unreachable|UnknownHostException|ConnectError|\bdocker\b|testcontainers/i;
const UNRESOLVED =
  /No module named|Cannot find (module|package)|Failed to (resolve|load url)|Could not resolve|ERR_MODULE_NOT_FOUND|: (command )?not found$/m;
const FLAKY = "the tests that tell its fix apart are flaky";
const SKIPPED = "its tests skip themselves here, as those do that need a service";
const ENDINGS = {
  timeout: TOO_SLOW,
  output_limit: "its tests printed over 64 MiB",
  apply_failed: "its diff does not apply to a fresh checkout",
};

export interface Lists extends Pick<CodingRow, "FAIL_TO_PASS" | "PASS_TO_PASS"> {
  kits: KitChoice[];
  /** How many tests are left out as flaky, and as failing here even with the fix. */
  flaky: number;
  failing: number;
  /** What the tests said without the fix. */
  complaints: string;
}

type Results = Map<string, TestResult>;
interface Tried {
  kit: KitChoice;
  run: KitRun;
}

function having(status: TestResult["status"], { results }: Pick<KitRun, "results">): TestResult[] {
  return [...(results?.values() ?? [])].filter((result) => result.status === status);
}

/** What went wrong in a run, in its own words. */
function saidIn(run: KitRun): string {
  const messages = having("FAILED", run).flatMap(({ message }) => message || []);
  return [...messages, run.log.replace(/\n\w+ reports\n.*/s, "")].join("\n");
}

/** Finds the way to run a suite with the fix in place: with a build if it needs one, and without tests that end it. */
async function settle(bench: Bench, { mayNeed, ...given }: Suite): Promise<Tried> {
  let [kit, run]: [KitChoice, KitRun] = [given, await bench.run(given)];
  const attempt = async (change: Partial<KitChoice>, isBetter: (next: KitRun) => boolean): Promise<void> => {
    const next = await bench.run({ ...kit, ...change });
    if (isBetter(next)) [kit, run] = [{ ...kit, ...change }, next];
  };
  if (
    mayNeed &&
    run.ending === "finished" &&
    (!run.results || having("FAILED", run).length) &&
    UNRESOLVED.test(saidIn(run))
  )
    await attempt({ build: mayNeed }, (next) => having("PASSED", next).length > having("PASSED", run).length);
  if (kit.runner === "junit" && run.ending === "finished" && !run.results)
    await attempt({ runner: "exit" }, () => true);
  for (let repairs = 0; repairs < MOST_REPAIRS; repairs++) {
    // Go skips whole tests, with their subtests.
    const fatal = having("FAILED", run).flatMap(({ id, fatal }) =>
      !fatal ? [] : kit.runner === "go" ? at(id.split("/"), 0) : id,
    );
    const skip = unique([...(kit.skip ?? []), ...fatal]);
    if (skip.length === (kit.skip?.length ?? 0)) break;
    // Of tests that ran side by side, one may have taken the others with it.
    await attempt({ skip: !kit.skip && skip.length > 1 && run.ending === "finished" ? [] : skip }, () => true);
  }
  return { kit, run };
}

function whyNonePasses({ run }: Tried): Dropped {
  if (run.ending !== "finished") return { dropped: ENDINGS[run.ending] };
  const said = saidIn(run);
  const [dropped, sign] = SERVICE.test(said)
    ? [NEEDS_SERVICE, SERVICE]
    : UNRESOLVED.test(said)
      ? [LACKS_PACKAGE, UNRESOLVED]
      : [NONE_PASSES];
  const lines = (having("FAILED", run).find(({ message }) => message)?.message ?? said).trim().split("\n");
  const shown = sign
    ? said
        .split("\n")
        .filter((line) => sign.test(line))
        .slice(0, 1)
    : lines.slice(-5);
  if (!sign && having("SKIPPED", run).length && !having("FAILED", run).length) return { dropped: SKIPPED };
  return { dropped, detail: shown.map((line) => head(line.trim(), 200)).join("\n") };
}

function merged(runs: readonly KitRun[]): Results {
  return byId(runs.flatMap(({ results }) => [...(results?.values() ?? [])])) ?? new Map();
}

/** The lists that these rounds support. */
function listsOf(before: readonly Results[], after: readonly Results[]): Omit<Lists, "kits" | "complaints"> {
  const statuses = (id: string, rounds: readonly Results[]): string[] =>
    unique(rounds.map((one) => one.get(id)?.status ?? "FAILED"));
  const always = (status: string, rounds: readonly Results[]) => (id: string) => statuses(id, rounds).join() === status;
  const ids = [...at(after, 0).keys()].sort();
  const passing = ids.filter(always("PASSED", after));
  return {
    FAIL_TO_PASS: passing.filter(always("FAILED", before)),
    PASS_TO_PASS: passing.filter(always("PASSED", before)),
    flaky: ids.filter((id) => [before, after].some((rounds) => statuses(id, rounds).length > 1)).length,
    failing: ids.filter(always("FAILED", after)).length,
  };
}

/** Each side has one sandbox, so that its code is compiled once. */
export function tryChange(
  row: CodingRow,
  testbed: Testbed,
  suites: Suite[],
  limits: RunLimits,
): Promise<Lists | Dropped> {
  const side = <T>(patch: string, work: (bench: Bench) => Promise<T>): Promise<T> =>
    withBench(row, testbed, { patch, kits: suites }, limits, work);
  return side(row.patch, async (fixed) => {
    const all: Tried[] = [];
    for (const suite of suites) all.push(await settle(fixed, suite));
    const sound = all.filter(({ run }) => run.ending === "finished" && having("PASSED", run).length);
    if (!sound.length) return whyNonePasses(at(all, 0));
    const kits = sound.map(({ kit }) => kit);
    // Tests that hang without the fix would cost each wrong patch the whole time limit, so they are not waited for.
    const patience = Math.ceil(Math.max(PATIENCE.seconds, ...sound.map(({ run }) => PATIENCE.times * run.seconds)));
    const round = async (bench: Bench): Promise<KitRun[]> => {
      const runs: KitRun[] = [];
      for (const kit of kits) runs.push(await bench.run(kit, { seconds: Math.min(patience, limits.timeoutSeconds) }));
      return runs;
    };

    return side("", async (broken): Promise<Lists | Dropped> => {
      const [before, after]: [Results[], Results[]] = [[], [merged(sound.map(({ run }) => run))]];
      let complaints = "";
      for (let repeats = REPEATS.quick; before.length < repeats; ) {
        if (before.length) {
          const again = await round(fixed);
          if (sum(again.map(({ seconds }) => seconds)) > REPEATS.seconds) repeats = REPEATS.slow;
          after.push(merged(again));
        }
        const runs = await round(broken);
        const stopped = runs.map(({ ending }) => ending).find((ending) => ending !== "finished");
        if (stopped) return { dropped: `${ENDINGS[stopped]} without its fix` };
        before.push(merged(runs));
        complaints ||= runs.map(saidIn).join("\n");
        if (listsOf(before, after).FAIL_TO_PASS.length) continue;
        if (before.length > 1) return { dropped: FLAKY };
        // The tests that would tell may be those that cannot pass here.
        const lame = all.find(({ run }) => run.ending !== "finished" || !run.results || having("FAILED", run).length);
        const why = lame && whyNonePasses(lame);
        return why && why.dropped !== NONE_PASSES
          ? why
          : { dropped: "no test fails without its fix and passes with it" };
      }
      return { ...listsOf(before, after), kits, complaints };
    });
  });
}
