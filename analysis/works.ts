// Paid work that is no job: comparisons, runs, ablations and mining. Pages count it in the bill, and say how it stands.

import { join } from "node:path";
import { z } from "zod";
import { AUDIT_ROLLOUTS } from "../core/audit.js";
import type { Finding } from "../core/comparison.js";
import { CompareFile, ComparisonFile, contestsOf, SIDE_FOLDERS } from "../core/comparison.js";
import { hash } from "../core/hash.js";
import { at } from "../core/lists.js";
import type { Notice } from "../core/progress.js";
import type { Spent } from "../core/spent.js";
import type { WorkKind } from "../core/work.js";
import { readWork } from "../system/migrations.js";
import { comparisonPath, readStored, WorkFolder } from "../system/work-folder.js";
import type { Confirmation } from "./comparison-words.js";
import { confirmationOf, sideNames } from "./comparison-words.js";
import type { FoundJob } from "./jobs.js";
import { isConfidential, unlessBroken } from "./jobs.js";
import type { ReadOptions } from "./record.js";
import type { TestRow } from "./rows.js";
import { pairedRows } from "./rows.js";
import type { Standing } from "./standing.js";
import { paidIn, standingIn } from "./standing.js";
import type { Transcript } from "./transcript.js";
import { transcriptOf } from "./transcript.js";
import type { Label } from "./words.js";

export interface FoundWork {
  dir: string;
  /** That path in a form that is safe to publish. */
  name: string;
  kind: WorkKind;
  /** The job that it belongs to, if it does. */
  job?: FoundJob;
}

export interface WorkLine extends Pick<FoundWork, "name" | "kind"> {
  label: Label;
  paid: Spent;
  /** Null once it has finished. */
  standing: Standing | null;
  /** For a comparison, each variant's page and what it found. */
  contests: { page: string; title: string; found: Confirmation | null }[];
}

export function workLineOf(work: FoundWork, notice: Notice): WorkLine {
  const { dir, name, kind } = work;
  const read = <T>(part: () => T): T | undefined => unlessBroken(notice, part);
  const entries = [".", ...(kind === "comparison" ? SIDE_FOLDERS : kind === "audit" ? [AUDIT_ROLLOUTS] : [])].flatMap(
    (part) => read(() => [...new WorkFolder(join(dir, part)).entries()]) ?? [],
  );
  const state = read(() => new WorkFolder(dir).read("state"));
  const stored = kind === "comparison" ? read(() => readComparison(work)) : undefined;
  const isFinished = !state && (kind !== "comparison" || stored?.contests[0]?.file);
  const done = entries.filter(({ type }) => type === "rollout").length;
  const isSimulated = stored?.simulated ?? Simulated.safeParse(read(() => readWork(dir))?.identity).success;
  return {
    name,
    kind,
    label: isSimulated || work.job?.label === "simulated" ? "simulated" : "conformant",
    paid: paidIn(entries),
    standing: isFinished ? null : standingIn(dir, state, entries, { phase: "test", done, total: null, left: null }),
    contests: (stored?.contests ?? []).map(({ page, title, file }) => ({
      page,
      title,
      found: file ? confirmationOf(file) : null,
    })),
  };
}

const Simulated = z.object({ simulated: z.literal(true) });

interface StoredComparison {
  simulated: boolean;
  confidential: boolean;
  contests: { page: string; title: string; file?: ComparisonFile; findings: Finding[] }[];
}

function readComparison({ dir, name, job }: FoundWork): StoredComparison {
  const [plan, result] = [
    readStored(join(dir, "compare.json"), CompareFile),
    readStored(comparisonPath(dir), ComparisonFile),
  ];
  const files = result ? contestsOf(result) : [];
  const [first = "A", ...others] = plan?.about?.sides ?? (result ? [result.a.name, result.b.name] : ["A", "B"]);
  return {
    simulated: plan?.about?.simulated ?? result?.simulated ?? false,
    confidential: plan?.about?.confidential ?? isConfidential(job && new WorkFolder(job.dir).read("job")),
    contests: others.map((side, index) => {
      const file = files[index];
      const [a, b] = file ? sideNames(file) : [first, side];
      const dataset = plan?.about?.dataset ?? file?.dataset;
      const findings = plan?.findings[index] ?? (file ? [{ ...file, groups: file.rows }] : []);
      return {
        page: `comparison-${hash(name, index)}`,
        title: `${b} against ${a}${dataset ? ` on ${dataset}` : ""}`,
        file,
        findings,
      };
    }),
  };
}

/** One variant's page. */
export interface ComparisonStory extends Omit<WorkLine, "contests"> {
  title: string;
  withheld: boolean;
  found: ComparisonFile | null;
  looks: Pick<Finding, "groups" | "delta_pp" | "ci95_pp">[];
  /** A is the `baseline` of each. */
  rows: TestRow[];
}

export interface ComparisonRecord {
  story: ComparisonStory;
  /** Nothing for a rollout that is not its own, or is withheld. */
  transcript(key: string, longest: number): Transcript | undefined;
}

export function comparisonRecordOf(
  work: FoundWork,
  { contests, ...line }: WorkLine,
  variant: number,
  { notice, includeConfidential }: ReadOptions,
): ComparisonRecord {
  const stored = readComparison(work);
  const [{ title, file, findings }, withheld] = [
    at(stored.contests, variant),
    stored.confidential && !includeConfidential,
  ];
  const folders = [0, variant + 1].map((side) => new WorkFolder(join(work.dir, at(SIDE_FOLDERS, side))));
  const rollouts = folders.map((folder) =>
    [...folder.entries({ spends: false })].filter((entry) => entry.type === "rollout"),
  );
  const counted = file && !line.standing && new Set(file.example_ids);
  const rows = pairedRows(at(rollouts, 0), at(rollouts, 1)).filter(({ row }) => !counted || counted.has(row));
  const looks = findings.map(({ groups, delta_pp, ci95_pp }) => ({ groups, delta_pp, ci95_pp }));
  const byKey = new Map(
    rollouts.flatMap((own, side) =>
      own.map((rollout) => [rollout.key, { rollout, folder: at(folders, side) }] as const),
    ),
  );
  return {
    story: { ...line, title, withheld, found: file ?? null, looks, rows },
    transcript(key, longest) {
      const found = withheld ? undefined : byKey.get(key);
      return (
        found &&
        transcriptOf(
          { withheld, read: (part) => unlessBroken(notice, () => part(found.folder)) },
          found.rollout,
          longest,
        )
      );
    },
  };
}
