// What earlier engines stored, in today's shapes. No other file knows how they differed.

import { existsSync } from "node:fs";
import { basename, join } from "node:path";
import { z } from "zod";
import { canonical } from "../core/hash.js";
import { jobIdentity } from "../core/job.js";
import type { WorkKind } from "../core/work.js";
import { WorkFile } from "../core/work.js";
import { readStored, WorkFolder } from "./work-folder.js";

const Marked = z.object({ identity: z.unknown().optional() });
const MARKS = { "run.json": "run", "compare.json": "comparison", "grade.json": "grade" } as const;
/** The parts of an identity that engine 1 lacked, or that only it had. */
const UNSHARED = ["engine", "reminders", "model_name", "judge_name", "reflection_name", "price", "numpy"];
/** The methods whose settings were other ones in engine 1. */
const RESET_METHODS = ["pool", "race"];

/** A folder's `work.json`. Engine 1 wrote none, and is known by its other files. */
export function readWork(dir: string): WorkFile | undefined {
  const folder = new WorkFolder(dir);
  const own = folder.read("work");
  if (own) return own;
  const first = (kind: WorkKind, identity: unknown = {}): WorkFile =>
    WorkFile.parse({ schema: "promptgrid/work@1", kind, engine: 1, identity });
  const job = folder.read("job");
  if (job) return first("job", jobIdentity(job));
  for (const [name, kind] of Object.entries(MARKS)) {
    const marked = readStored(join(dir, name), Marked);
    if (marked) return first(kind, marked.identity);
  }
  if (existsSync(join(dir, "mined.jsonl"))) return first("mine");
  return basename(dir) === "ablation" && existsSync(folder.journalPath) ? first("ablation") : undefined;
}

/**
 * As much of an identity as means the same in every engine. A metric's hash does not, so its stored scores are checked
 * in its place, unless that would need the judge.
 */
export function acrossEngines(identity: unknown): unknown {
  const text = canonical(identity);
  const dropped = text.includes('"judge":{') ? UNSHARED : [...UNSHARED, "scorer"];
  return JSON.parse(text, (key, value) => {
    if (key === "method" && RESET_METHODS.includes(value?.base)) return { ...value, settings: undefined };
    return dropped.includes(key) ? undefined : value;
  });
}

/** The settings that `race` had as a search of its own, each with the one that does its job now, if any does. */
const RACE_SETTINGS = new Map(
  Object.entries({
    proposals: "reflections",
    failures: "examples",
    guard: null,
    inherit: null,
    group: null,
    blame: null,
    trim: null,
    combine: null,
    max_reflection_ratio: null,
  }),
);

/** A built-in method's settings from a grid, under today's names, and those that no longer mean anything. */
export function methodSettings(base: string, given: object): { settings: Record<string, unknown>; unused: string[] } {
  const nameOf = (key: string): string | null =>
    base === "race" && RACE_SETTINGS.has(key) ? (RACE_SETTINGS.get(key) ?? null) : key;
  const entries = Object.entries(given);
  return {
    settings: Object.fromEntries(entries.filter(([key]) => nameOf(key)).map(([key, value]) => [nameOf(key), value])),
    unused: Object.keys(given).filter((key) => !nameOf(key)),
  };
}
