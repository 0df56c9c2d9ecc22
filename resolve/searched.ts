// Which rows were seen by the searches that wrote a text. The text may since have been exported, edited and committed.

import { existsSync, readdirSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { z } from "zod";
import type { Candidate } from "../core/candidate.js";
import { fileName } from "../core/file-name.js";
import { hash } from "../core/hash.js";
import { JobFile, SelectionFile } from "../core/job.js";
import { parseOrNothing } from "../core/json.js";
import { unique } from "../core/lists.js";
import type { Setup } from "../protocol/setup.js";
import { writeJson } from "../system/files.js";
import { readTextIfAny } from "../system/input.js";
import { readStored } from "../system/work-folder.js";

const RECORDS = ".promptgrid/searches";
const FEWEST_WORDS = 3;

/** Hashes alone, so that it can be committed beside the texts. */
const SearchRecord = z.object({
  schema: z.literal("promptgrid/search@1"),
  rows: z.array(z.string()),
  /** Each text that the search changed, and each sentence that it added. */
  wrote: z.array(z.string()),
});
type SearchRecord = z.infer<typeof SearchRecord>;

export function searchedIn({ splits }: JobFile): string[] {
  return [...splits.train, ...splits.validation];
}

/** Keeps a job's record in the project that its texts go into, and gives its path. */
export function recordSearch(project: string, job: JobFile, deployed: Candidate): string {
  const record = recordOf(job, deployed);
  const path = join(project, RECORDS, `${short(record)}.json`);
  writeJson(path, record);
  return path;
}

/** By the records in and above the current folder and those of the texts' own files, and by these `jobs`. */
export function rowsSeenFor(
  candidate: Candidate,
  { task, topology }: Pick<Setup, "task" | "topology">,
  jobs: readonly string[] = [],
): string[] {
  const folders = unique(
    [resolve("."), ...Object.values(topology.origins ?? {}).map((path) => dirname(path))].flatMap(upFrom),
  );
  const kept = folders.flatMap((folder) => namesIn(join(folder, RECORDS)).filter((path) => path.endsWith(".json")));
  const ofJob = (dir: string): SearchRecord | undefined => {
    const read = (name: string): unknown => parseOrNothing(readTextIfAny(join(dir, `${name}.json`)) ?? "");
    const [job, selection] = [JobFile.safeParse(read("job")).data, SelectionFile.safeParse(read("selection")).data];
    return job && selection && recordOf(job, selection.incumbent);
  };
  const records = [...kept.map((path) => readStored(path, SearchRecord)), ...jobs.map(ofJob)];
  const marks = marksOf(candidate);
  const seen = new Set(records.flatMap((record) => (record?.wrote.some((mark) => marks.has(mark)) ? record.rows : [])));
  return seen.size ? task.rows.flatMap(({ id }) => (seen.has(short(id)) ? id : [])) : [];
}

/** Where a job on this task is likely to be, whose text someone may have copied by hand. */
export function jobsNearby({ names }: Setup): string[] {
  const ofTask = namesIn("runs").map((method) => join(method, fileName(names.dataset)));
  const all = [...namesIn("."), ...namesIn("runs"), ...ofTask.flatMap(namesIn).flatMap(namesIn).flatMap(namesIn)];
  return all.filter((dir) => existsSync(join(dir, "selection.json")));
}

function recordOf(job: JobFile, candidate: Candidate): SearchRecord {
  const had = marksOf(job.seed);
  const wrote = [...marksOf(candidate)].filter((mark) => !had.has(mark));
  return { schema: "promptgrid/search@1", rows: searchedIn(job).map(short), wrote };
}

function marksOf({ components, demonstrations }: Candidate): Set<string> {
  const wordsOf = (text: string): string[] => text.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? [];
  const pieces = [...Object.values(components), ...Object.values(demonstrations)].flatMap((text) => [
    wordsOf(text),
    ...text
      .split(/\n|(?<=[.!?])\s|。/)
      .map(wordsOf)
      .filter((words) => words.length >= FEWEST_WORDS || words.join("").length > 20),
  ]);
  return new Set(pieces.filter(({ length }) => length).map(short));
}

function short(value: unknown): string {
  return hash(value).slice(0, 12);
}

function upFrom(folder: string): string[] {
  return dirname(folder) === folder ? [folder] : [folder, ...upFrom(dirname(folder))];
}

function namesIn(folder: string): string[] {
  try {
    return readdirSync(folder).map((name) => join(folder, name));
  } catch {
    return [];
  }
}
