// A job's texts, written back into the files that they came from.

import { existsSync, readFileSync, realpathSync, statSync, writeFileSync } from "node:fs";
import { join, relative, resolve } from "node:path";
import { createTwoFilesPatch } from "diff";
import iconv from "iconv-lite";
import { Files, WorkspacePath } from "../../agents/external/files.js";
import { figuresOf } from "../../analysis/figures.js";
import { REPLICATES } from "../../analysis/statistics.js";
import type { Candidate } from "../../core/candidate.js";
import { pathOf, textOf } from "../../core/candidate.js";
import { InputError } from "../../core/errors.js";
import type { JobFile } from "../../core/job.js";
import { at, groupBy, unique } from "../../core/lists.js";
import { validate } from "../../core/validate.js";
import type { Grid } from "../../resolve/grid.js";
import { variantOf } from "../../resolve/grid.js";
import { encodingOf } from "../../system/decode.js";
import { writeWhole } from "../../system/files.js";
import { readTextIfAny } from "../../system/input.js";
import { readConfirmation, WorkFolder } from "../../system/work-folder.js";

export function filePath(dir: string, path: string): string {
  return join(dir, validate(WorkspacePath, path, "the job's file"));
}

/** The file in `out` that a text belongs in, if it came from one. */
export function homeOf(out: string, job: JobFile, grid: Grid, component: string): string | undefined {
  const [origin, path] = [job.origins?.[component], pathOf(component)];
  if (!path) return origin && existsSync(filePath(out, origin)) ? filePath(out, origin) : undefined;
  const { dir, settings } = variantOf(grid, "topologies", job.cell.topology);
  const listed = Files.safeParse(settings.files).data?.[path];
  const places = [origin ?? [], listed ? relative(out, resolve(dir, listed)) : [], path]
    .flat()
    .filter((one) => !one.startsWith(".."));
  return filePath(out, places.find((one) => existsSync(join(out, one))) ?? at(places, 0));
}

/** Why a job's texts should not take the place of the user's own, if there is a reason. */
export function doubtAbout(dir: string, job: JobFile): string | undefined {
  if (job.simulated) return "they were tuned on the simulated model";
  const [result, confirmed] = [new WorkFolder(dir).read("result"), readConfirmation(dir)];
  if (confirmed?.verdict === "worse")
    return `the job's confirmation found them worse, by ${(-confirmed.delta_pp).toFixed(1)} points`;
  if (!result) return "the job has not tested them yet";
  const allowed = result.objective?.kind === "cost" ? result.objective.margin : 0;
  const isCleared = confirmed?.verdict === "better" || confirmed?.verdict === "no worse";
  return result.test.delta_pp < -allowed && !isCleared && figuresOf([result], REPLICATES).verdict === "worse"
    ? `they scored ${(-result.test.delta_pp).toFixed(1)} points lower on the test rows`
    : undefined;
}

interface Writing {
  out: string;
  job: JobFile;
  grid: Grid;
  doubt: string | undefined;
  force: boolean;
}

/** Writes into a folder that holds the user's own files: all of them, or none. Gives their paths and the diff. */
export function writeFilesInto(
  deployed: Candidate,
  { out, job, grid, doubt, force }: Writing,
): { written: string[]; diff: string } {
  const writes = Object.entries(deployed.components).flatMap(([component, text]) => {
    const file = text ? homeOf(out, job, grid, component) : undefined;
    return file
      ? { file, text: text.trim(), seed: textOf(job.seed, component).trim(), now: readTextIfAny(file)?.trim() }
      : [];
  });
  const due = writes.filter(({ text, seed, now }) => now !== text && (text !== seed || now === undefined));
  const diff = due
    .map(({ file, text, now }) =>
      createTwoFilesPatch(`a/${relative(out, file)}`, `b/${relative(out, file)}`, now ? `${now}\n` : "", `${text}\n`),
    )
    .join("");
  const names = (some: typeof due): string => some.map(({ file }) => file).join(", ");
  const refuse = (why: string): never => {
    throw new InputError(`${why} Nothing was written. Export to a new folder to read them, or pass --force.`);
  };
  const edited = due.filter(({ seed, now }) => now && now !== seed);
  if (edited.length && !force) refuse(`These files are not as the job found them: ${names(edited)}.`);
  if (doubt && due.length && !force) refuse(`The job's texts would go into ${names(due)}, but ${doubt}.`);
  const linked = groupBy(due, ({ file }) => (existsSync(file) ? realpathSync(file) : file)).find(
    (same) => unique(same.map(({ text }) => text)).length > 1,
  );
  if (linked)
    throw new InputError(
      `${linked.map(({ file }) => file).join(" and ")} are one file, with two new texts. Export to a new folder.`,
    );
  const contents = due.map(({ file, text }) => [file, inStyleOf(file, text)] as const);
  for (const [file, bytes] of contents) {
    // A rename would part a file from its other names.
    if (existsSync(file) && statSync(file).nlink > 1) writeFileSync(file, bytes);
    else writeWhole(file, bytes);
  }
  return { written: due.map(({ file }) => file), diff };
}

/** With the encoding, the byte-order mark, the line ends and the white space at the ends that the file has. */
function inStyleOf(file: string, text: string): Buffer {
  const bytes = existsSync(file) ? readFileSync(file) : Buffer.alloc(0);
  const encoding = encodingOf(bytes);
  const old = iconv.decode(bytes, encoding, { stripBOM: false });
  const [start, end] = old.trim() ? [/^\s*/.exec(old)?.[0], old.slice(old.trimEnd().length)] : ["", "\n"];
  const whole = `${start}${old.includes("\r\n") ? text.replaceAll("\n", "\r\n") : text}${end}`;
  const encoded = iconv.encode(whole, encoding, { addBOM: false });
  if (iconv.decode(encoded, encoding, { stripBOM: false }) === whole) return encoded;
  throw new InputError(
    `${file} is in ${encoding}, which cannot hold the new text. Nothing was written. Save it as UTF-8 first.`,
  );
}
