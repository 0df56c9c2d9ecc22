// A job's files, written where the agent reads them.

import { existsSync, readFileSync, realpathSync } from "node:fs";
import { isAbsolute, join, relative, resolve } from "node:path";
import { Files, WorkspacePath } from "../../agents/external/files.js";
import { type Candidate, pathOf, textOf } from "../../core/candidate.js";
import { InputError } from "../../core/errors.js";
import type { JobFile } from "../../core/job.js";
import { groupBy, unique } from "../../core/lists.js";
import { validate } from "../../core/validate.js";
import { type Grid, variantOf } from "../../resolve/grid.js";
import { writeWhole } from "../../system/files.js";
import { readTextIfAny } from "../../system/input.js";

export function filePath(dir: string, path: string): string {
  return join(dir, validate(WorkspacePath, path, "the job's file"));
}

/**
 * Writes into a folder that holds the user's own files, and gives the paths that it wrote. A baseline that came from
 * another file in that folder is replaced too. Nothing is written if any file has been edited since.
 */
export function writeFilesInto(out: string, job: JobFile, deployed: Candidate, grid: Grid, force: boolean): string[] {
  const { dir, settings } = variantOf(grid, "topologies", job.cell.topology);
  const sources = Files.safeParse(settings.files).data ?? {};
  const writes = Object.entries(deployed.components).flatMap(([component, text]) => {
    const path = pathOf(component);
    if (!path || !text) return [];
    const source = relative(out, resolve(dir, sources[path] ?? join(out, path)));
    const isNear = !source.startsWith("../") && !isAbsolute(source) && existsSync(join(out, source));
    const files = unique([filePath(out, path), ...(isNear ? [join(out, source)] : [])]);
    return files.map((file) => ({
      file,
      text,
      seed: textOf(job.seed, component),
      now: readTextIfAny(file)?.trimEnd(),
    }));
  });
  const due = writes.filter(({ text, seed, now }) => now !== text && (text !== seed || now === undefined));
  const edited = due.filter(({ seed, now }) => now && now !== seed).map(({ file }) => file);
  if (edited.length && !force) {
    throw new InputError(
      `These files are not as the job found them, so nothing was written: ${edited.join(", ")}. ` +
        "Export to a new folder and merge them, or pass --force to replace them.",
    );
  }
  const linked = groupBy(due, ({ file }) => (existsSync(file) ? realpathSync(file) : file)).find(
    (same) => unique(same.map(({ text }) => text)).length > 1,
  );
  if (linked)
    throw new InputError(
      `${linked.map(({ file }) => file).join(" and ")} are one file, with two new texts. Export to a new folder.`,
    );
  for (const { file, text } of due) writeWhole(file, inStyleOf(file, `${text}\n`));
  return due.map(({ file }) => file);
}

/** With the line ends and the byte-order mark that the file has. */
function inStyleOf(file: string, text: string): string {
  const old = existsSync(file) ? readFileSync(file, "utf8") : "";
  return (old.startsWith("\ufeff") ? "\ufeff" : "") + (old.includes("\r\n") ? text.replaceAll("\n", "\r\n") : text);
}
