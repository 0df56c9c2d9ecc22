// Which work a folder holds, and whether a command may work there.

import { existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import { AUDIT_ROLLOUTS } from "../core/audit.js";
import { SIDE_FOLDERS } from "../core/comparison.js";
import { InputError } from "../core/errors.js";
import type { WorkFile, WorkKind } from "../core/work.js";
import { ENGINE } from "../core/work.js";
import { acrossEngines, readWork } from "../system/migrations.js";
import { WorkFolder } from "../system/work-folder.js";
import { differences } from "./identity.js";
import { SpendTotals } from "./spending-caps.js";

export interface WorkSpec {
  kind: WorkKind;
  dir: string;
  /** Work that has been paid for is continued only under the identity that it began with. */
  identity: object;
  /** Deletes the earlier work of this kind in the folder. */
  fresh?: boolean;
}

interface Kind {
  command: string;
  /** How to choose another place. */
  elsewhere: string;
  /** What it writes, besides what all work does. */
  files: string[];
  /** The folders of its journals. */
  parts?: string[];
  /** The file that holds its result. Work without one keeps no scores that an engine could change. */
  result?: string;
}

const COMMON = ["journal.jsonl", "attempts", "candidates", "replies", "checks.json", "state.json"];
const GRADES = ["results.jsonl", "summary.json", "eval_logs"];
const OUT_DIR = "choose another --out-dir";
const FRESH = `${OUT_DIR}, or pass --fresh to delete it`;

const KINDS: Record<WorkKind, Kind> = {
  job: {
    command: "optimize",
    elsewhere: "choose another --out",
    files: ["job.json", "optimization.json", "selection.json", "result.json"],
    result: "result.json",
  },
  run: {
    command: "run",
    elsewhere: FRESH,
    files: [...GRADES, "run.json", "predictions.jsonl", "patches", "traces", "baseline"],
    result: "summary.json",
  },
  comparison: {
    command: "compare",
    elsewhere: `${OUT_DIR}, or move that folder away`,
    files: ["compare.json", "comparison.json", ...SIDE_FOLDERS],
    parts: [...SIDE_FOLDERS],
    result: "comparison.json",
  },
  ablation: { command: "ablate", elsewhere: "move that folder away", files: [], result: "../ablation.json" },
  grade: { command: "grade", elsewhere: FRESH, files: [...GRADES, "grade.json"] },
  audit: {
    command: "audit",
    elsewhere: OUT_DIR,
    files: ["audit.json", "page", AUDIT_ROLLOUTS],
    parts: [".", AUDIT_ROLLOUTS],
    result: "audit.json",
  },
  criteria: { command: "init", elsewhere: "move that folder away", files: [] },
  mine: {
    command: "mine",
    elsewhere: "choose another --out",
    files: ["task.yaml", "instances.jsonl", "splits.json", "mined.jsonl"],
  },
};

/**
 * What a folder is to this work: `free` to begin in, its `own` to continue, or its result as another engine `finished`
 * it, which can only be read. Any other folder is refused. It changes nothing.
 */
export function inspectFolder(spec: WorkSpec): "free" | "own" | "finished" {
  const { kind, dir, identity, fresh } = spec;
  const { command, elsewhere, files, result } = KINDS[kind];
  const stored = readWork(dir);
  const refuse = (problem: string): never => {
    throw new InputError(
      `${problem} ${elsewhere.replace(/, or pass.*/, "").replace(/^./, (first) => first.toUpperCase())}.`,
    );
  };
  if (!stored) {
    const foreign = [...COMMON, ...files].find((name) => existsSync(join(dir, name)));
    return foreign ? refuse(`${join(dir, foreign)} exists, and \`${command}\` did not write it.`) : "free";
  }
  if (stored.kind !== kind) refuse(`${dir} holds the work of \`${KINDS[stored.kind].command}\`.`);
  if (fresh) return "free";
  const isOurs = stored.engine === ENGINE;
  if (!isOurs && result && !existsSync(join(dir, result))) throw otherEngine(spec);
  const found = isOurs
    ? differences(stored.identity, identity)
    : differences(acrossEngines(stored.identity), acrossEngines(identity));
  if (!found) return isOurs || !result ? "own" : "finished";
  if (isOurs && !holdsPaidWork(dir)) return "free";
  throw new OtherWork(
    `${dir} holds other work:\n${found}\nUse the settings that it was started with, or ${elsewhere}.`,
  );
}

/** The folder holds this command's work, under another identity or engine. */
export class OtherWork extends InputError {}

export function otherEngine({ kind, dir }: WorkSpec): OtherWork {
  return new OtherWork(
    `${dir} was begun by another release of promptgrid, whose scores cannot be mixed with this one's. Nothing in it has been changed.\n` +
      `Finish it with the release that began it (0.1.0 for a folder without work.json), or ${KINDS[kind].elsewhere}.`,
  );
}

/** Makes a folder this work's own, and gives its `work.json`. The caller holds the lock. */
export function claimFolder(spec: WorkSpec): WorkFile {
  const { kind, dir, identity } = spec;
  const [folder, standing] = [new WorkFolder(dir), inspectFolder(spec)];
  if (standing === "finished") throw otherEngine(spec);
  const own = standing === "own" && folder.read("work");
  if (own) return own;
  if (standing === "free")
    for (const name of [...COMMON, ...KINDS[kind].files]) rmSync(join(dir, name), { recursive: true, force: true });
  const file: WorkFile = { schema: "promptgrid/work@1", kind, engine: ENGINE, identity, bases: {} };
  folder.write("work", file);
  return file;
}

/** The folders of the journals of the work in `dir`. */
export function journalsIn(dir: string): WorkFolder[] {
  const { parts = ["."] } = KINDS[readWork(dir)?.kind ?? "job"];
  return parts.filter((part) => existsSync(join(dir, part))).map((part) => new WorkFolder(join(dir, part)));
}

/** A first try that failed before it got anything has nothing to protect. */
function holdsPaidWork(dir: string): boolean {
  const holds = (folder: WorkFolder): boolean =>
    ["attempts", "eval_logs", "result.json"].some((name) => existsSync(join(folder.dir, name))) ||
    SpendTotals.of(folder).tokens > 0;
  return journalsIn(dir).some(holds);
}
