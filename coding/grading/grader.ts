import { readFileSync, rmSync } from "node:fs";
import { availableParallelism } from "node:os";
import { gunzipSync, gzipSync } from "node:zlib";
import pLimit from "p-limit";
import pMemoize from "p-memoize";
import { z } from "zod";
import { CheckFailed } from "../../core/errors.js";
import { fileName } from "../../core/file-name.js";
import { hash } from "../../core/hash.js";
import { head } from "../../core/text.js";
import { cachePath } from "../../system/cache.js";
import { writeWhole } from "../../system/files.js";
import type { Backend, Testbed } from "../backends/backend.js";
import { sameChange } from "../diff.js";
import { describeOnlineRows } from "../network.js";
import type { CodingRow } from "../row.js";
import { Verdict } from "./harness.js";
import { judgePatch } from "./judge.js";
import { officialHarness } from "./official.js";
import type { RunLimits } from "./test-run.js";

/** Raised whenever a change here can change a verdict. */
export const GRADER_VERSION = 1;

const KeptVerdict = Verdict.extend({ id: z.string(), environment: z.string() });
export type KeptVerdict = z.infer<typeof KeptVerdict>;

/** Grades patches, each once: verdicts are kept by row, environment and patch. */
export class Grader {
  /** More test runs than processors would only bring honest patches nearer to the time limit. */
  readonly #slots = pLimit(Math.max(2, availableParallelism()));
  /** Those that want the same verdict at the same time share one run. */
  readonly #makeVerdict = pMemoize(
    (id: string, row: CodingRow, testbed: Testbed, patch: string) =>
      this.#slots(async (): Promise<KeptVerdict> => {
        const fresh = { ...(await this.#judge(row, testbed, patch)), id, environment: testbed.digest };
        writeWhole(pathOf(id), gzipSync(JSON.stringify(fresh)));
        return fresh;
      }),
    { cache: false },
  );

  constructor(
    private readonly backend: Pick<Backend, "name" | "testbed">,
    private readonly limits: RunLimits,
  ) {}

  /** An empty patch is run too: that is how a row is checked. */
  async grade(row: CodingRow, given: string): Promise<KeptVerdict> {
    const testbed = await this.backend.testbed(row);
    const patch = sameChange(given, row.patch) ? row.patch : given;
    const id = hash(
      GRADER_VERSION,
      row,
      this.backend.name,
      testbed.digest,
      this.limits,
      patch,
      ...(testbed.additions ?? []),
      ...("kit" in testbed.tests ? [testbed.tests.kit] : []),
    );
    const stored = readVerdict(id);
    // A busy machine may have caused a timeout, so one is kept for its log and never reused.
    return stored && !stored.timed_out ? stored : this.#makeVerdict(id, row, testbed, patch);
  }

  /** The same, but it throws if the log says nothing of some tests, and the patch cannot be shown to be the cause. */
  async gradeIfReadable(row: CodingRow, patch: string): Promise<KeptVerdict> {
    const verdict = await this.grade(row, patch);
    const isUnread = verdict.official.ending === "finished" && (!verdict.official.tests || verdict.unreported);
    if (isUnread && !verdict.resolved) await this.check(row);
    return verdict;
  }

  /** Throws unless the gold patch resolves the row and no patch does not. */
  readonly check = pMemoize(
    async (row: CodingRow): Promise<void> => {
      await (await this.backend.testbed(row)).verify?.();
      for (const patch of [row.patch, ""]) {
        const { resolved, feedback, id, unreported, official } = await this.grade(row, patch);
        if (resolved === (patch !== "")) continue;
        // The next check tries again: the test may be flaky, or the machine may have been mended.
        rmSync(pathOf(id), { force: true });
        const isUnread = official.ending === "finished" && (!official.tests || unreported);
        const unread = isUnread
          ? `\nThe log does not name all the listed tests. Check the test command, the kit or parser, and the IDs. It ends:\n${endOf(official.log)}`
          : "";
        const fault = patch ? `its gold patch fails here. ${feedback}${unread}` : "its tests pass with no patch.";
        const online = patch && !this.limits.network ? `\n${describeOnlineRows([row.id]) ?? ""}`.trimEnd() : "";
        throw new CheckFailed(`${row.id} cannot be scored: ${fault}${online}`);
      }
    },
    { cacheKey: ([{ id }]) => id },
  );

  async #judge(given: CodingRow, testbed: Testbed, patch: string): Promise<Verdict> {
    const [row, { tests }] = [{ ...given, test_patch: testbed.testPatch ?? given.test_patch }, testbed];
    const harness =
      "kit" in tests
        ? (await import("../kits/harness.js")).kitHarness(row, testbed, tests.kit, this.limits)
        : officialHarness(row, testbed, tests.script(), this.limits);
    return judgePatch(harness, patch, row.patch);
  }
}

function endOf(log: string): string {
  const lines = log.split("\n").filter((line) => line.trim() && !/^(\+|>>>>>)/.test(line));
  return lines
    .slice(-6)
    .map((line) => `  ${head(line, 200)}`)
    .join("\n");
}

function pathOf(id: string): string {
  return cachePath("verdicts", `${fileName(id)}.json.gz`);
}

/** A damaged file is only a verdict that must be made again. */
export function readVerdict(id: string): KeptVerdict | undefined {
  try {
    return KeptVerdict.parse(JSON.parse(gunzipSync(readFileSync(pathOf(id))).toString()));
  } catch {
    return undefined;
  }
}
