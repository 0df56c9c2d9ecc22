import { join } from "node:path";
import { z } from "zod";
import { Candidate, type Components, changedComponents, makeCandidate, pathOf } from "../../core/candidate.js";
import { InputError } from "../../core/errors.js";
import { fileName } from "../../core/file-name.js";
import { Cell, type JobFile, SelectionFile } from "../../core/job.js";
import { writeJson, writeWhole } from "../../system/files.js";
import { readText } from "../../system/input.js";
import { readStored } from "../../system/work-folder.js";

import { filePath } from "./files.js";

export const EXPORT_FILE = "export.json";

/** `export.json`. `candidate` is what the job deployed; the text files beside it win, so that people can edit them. */
export const ExportFile = z.object({
  schema: z.literal("promptgrid/export@1"),
  cell: Cell,
  simulated: z.boolean(),
  fallback_reason: SelectionFile.shape.fallback_reason,
  /** The components that differ from the job's baseline. */
  changed: z.array(z.string()),
  /** The rows that the search could see.  */
  searched_ids: z.array(z.string()).optional(),
  candidate: Candidate,
});
export type ExportFile = z.infer<typeof ExportFile>;

/** `role/solver` is in `role/solver.txt`, and `tool/bash/command` in `tool/bash/command.txt`. A file keeps its own path. */
function textPath(dir: string, name: string): string {
  const path = pathOf(name);
  if (path) return filePath(dir, path);
  return `${join(dir, ...name.split("/").map(fileName))}.txt`;
}

export function writeExport(
  dir: string,
  { cell, simulated, seed, splits }: JobFile,
  selection: SelectionFile,
): ExportFile {
  const { deployed: candidate, fallback_reason } = selection;
  for (const [name, text] of Object.entries(candidate.components)) writeWhole(textPath(dir, name), `${text}\n`);
  for (const [role, text] of Object.entries(candidate.demonstrations)) {
    writeWhole(textPath(dir, `demonstrations/${role}`), `${text}\n`);
  }
  const changed = changedComponents(seed, candidate);
  const file: ExportFile = {
    schema: "promptgrid/export@1",
    cell,
    simulated,
    fallback_reason,
    changed,
    searched_ids: [...splits.train, ...splits.validation],
    candidate,
  };
  writeJson(join(dir, EXPORT_FILE), file);
  return file;
}

export function readExport(dir: string): Candidate {
  const file = readStored(join(dir, EXPORT_FILE), ExportFile);
  if (!file) throw new InputError(`${dir} has no ${EXPORT_FILE}. Give a folder that \`export\` wrote.`);
  const current = (texts: Components, prefix: string): Components =>
    Object.fromEntries(
      Object.entries(texts).map(([name, exported]) => {
        const text = plain(readText(textPath(dir, prefix + name)));
        // An editor or a checkout may change line ends. That is no edit.
        return [name, text === plain(exported) ? exported : text];
      }),
    );
  const { components, team, demonstrations, literal } = file.candidate;
  return makeCandidate(current(components, ""), team, current(demonstrations, "demonstrations/"), literal);
}

function plain(text: string): string {
  return text.replace(/\r\n?/g, "\n").trimEnd();
}
