import { mkdtempSync, readdirSync, readFileSync, realpathSync, statSync } from "node:fs";
import { basename, join } from "node:path";
import { z } from "zod";
import { parseOrNothing } from "../core/json.js";
import { writeJson } from "./files.js";
import { makeFolder } from "./folder.js";
import { withLock } from "./lock.js";
import { removeScratch } from "./scratch.js";

const RECORD = "built.json";
const BuiltFile = z.object({ schema: z.literal("promptgrid/built@1"), folder: z.string(), facts: z.unknown() });

export interface Built<Facts> {
  folder: string;
  facts: Facts;
}

/** What `buildOnce` has made in `home`, if it finished. */
export function findBuilt<Facts>(home: string, schema: z.ZodType<Facts>): Built<Facts> | undefined {
  const exists = (name: string): boolean => Boolean(statSync(join(home, name), { throwIfNoEntry: false }));
  const record = exists(RECORD) && BuiltFile.safeParse(parseOrNothing(readFileSync(join(home, RECORD), "utf8"))).data;
  const facts = record && exists(record.folder) && schema.safeParse(record.facts).data;
  return record && facts ? { folder: realpathSync(join(home, record.folder)), facts } : undefined;
}

/**
 * Builds a folder under `home`, once however many processes want it. An installation may hold its own path, so it is
 * built where it will stay, and counts only once a record names it. What a killed build left is removed by the next.
 */
export async function buildOnce<Facts>(
  home: string,
  schema: z.ZodType<Facts>,
  build: (folder: string) => Promise<Facts>,
): Promise<Built<Facts>> {
  const ready = findBuilt(home, schema);
  if (ready) return ready;
  makeFolder(home);
  return withLock(home, async () => {
    const meanwhile = findBuilt(home, schema);
    if (meanwhile) return meanwhile;
    for (const name of readdirSync(home)) await removeScratch(join(home, name));
    const folder = realpathSync(mkdtempSync(join(home, "b")));
    try {
      const facts = await build(folder);
      writeJson(join(home, RECORD), { schema: "promptgrid/built@1", folder: basename(folder), facts });
      return { folder, facts };
    } catch (error) {
      await removeScratch(folder);
      throw error;
    }
  });
}
