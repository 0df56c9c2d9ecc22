// What a program really shows the model. It runs against a script, with markers in place of each file's words.

import { basename, dirname, join } from "node:path";
import { z } from "zod";
import { hash } from "../../core/hash.js";
import { unique } from "../../core/lists.js";
import type { ModelFacts } from "../../core/topology.js";
import { buildOnce } from "../../system/build-once.js";
import { cachePath } from "../../system/cache.js";
import type { Placed } from "../external/placing.js";
import { frontMatterOf } from "../external/skill.js";
import type { Project } from "./project.js";
import { importsIn, textIn } from "./project.js";
import type { Program } from "./run.js";
import { rehearse } from "./run.js";
import { isSettingsFile, sandboxSettings } from "./settings.js";

export const Reach = z.object({
  /** `later`: when the agent works near it. `opened`: if the agent chooses to read it. */
  loads: z.enum(["always", "later", "opened", "never"]),
  /** The bytes after which the program cuts it off. */
  limit: z.number().optional(),
  /** How much of a skill's description the model sees before it opens the skill. */
  description: z.enum(["whole", "start", "none"]).optional(),
});
export type Reach = z.infer<typeof Reach>;

const PROBE_VERSION = 1;
/** A file at the root is made of numbered lines of this size, so that a cut shows where it is. */
const LINE_BYTES = 64;
const SHORTEST_RULER = 2 ** 16;
const MOST_READS = 200;
const DUMMY = "promptgrid-probe.txt";

/** The reach of each instruction file, import and skill. It is kept for this program and this layout of files. */
export async function probe(program: Program, model: ModelFacts, project: Project): Promise<Record<string, Reach>> {
  const { preset, version, args } = program;
  const roles = [...project.roles].filter(
    ([, role]) => role === "instructions" || role === "imported" || role === "skill",
  );
  const probed = roles
    .map(([path]) => path)
    .filter((path) => !isFallback(project, path))
    .sort();
  const linked = (path: string): string[] => [path, ...aliasesOf(project, path)];
  const isAtRoot = (path: string): boolean => linked(path).some((name) => preset.instructions.includes(name));
  const files = new Map<string, Placed>();
  const put = (path: string, text: string): unknown =>
    files.set(path, { bytes: Buffer.from(text), isExecutable: false });
  for (const [path, file] of project.files) {
    if ("link" in file) files.set(path, file);
    // A hook would find none of the project here.
    else if (isSettingsFile(path)) put(path, sandboxSettings(path, textIn(project, path), { hooks: false }).kept);
  }
  for (const [index, path] of probed.entries()) {
    const text = textIn(project, path);
    const imports = preset.imports
      ? importsIn(text).filter((name) => project.files.has(join(dirname(path), name)))
      : [];
    const start = `${frontMatterOf(text).whole}${marker(index, "start")}\n${imports.map((name) => `@${name.replaceAll(" ", "\\ ")}\n`).join("")}`;
    put(path, `${isAtRoot(path) ? ruler(index, start, Buffer.byteLength(text)) : start}${marker(index, "end")}\n`);
  }
  const nests = probed.flatMap(linked).map((path) => path.replace(/(^|\/)(\.[^/]+\/.*|[^/]+)$/, ""));
  const folders = preset.nested === "loaded" ? unique(nests.filter(Boolean)).slice(0, MOST_READS) : [];
  for (const folder of folders) put(join(folder, DUMMY), "Nothing.\n");

  const layout = [...files].map(([path, file]) => [path, "link" in file ? file.link : file.bytes.toString()]);
  const home = cachePath(
    "agent-probes",
    hash(PROBE_VERSION, preset, version, args, { ...model, atOnce: undefined }, layout),
  );
  const { facts } = await buildOnce(home, z.record(z.string(), Reach), async () => {
    const { tool: name = "", argument = "" } = preset.reader ?? {};
    const reads = folders.map((folder) => ({ name, arguments: JSON.stringify({ [argument]: join(folder, DUMMY) }) }));
    const requests = await rehearse(program, model, files, () => reads);
    const [first = "", ...later] = requests
      .filter(({ tools }) => tools?.length)
      .map(({ verbatim }) => squeezed(stringsIn(verbatim?.body).join(" ")));
    const all = [first, ...later].join(" ");
    const reachOf = (path: string, index: number): Reach => {
      const text = textIn(project, path);
      if (project.roles.get(path) === "skill")
        return reachOfSkill(linked(path), text, all, all.includes(marker(index, "start")));
      if (!all.includes(marker(index, "start"))) {
        const isForPaths =
          /^paths:/m.test(frontMatterOf(text).whole) && preset.rules.some((folder) => path.includes(`${folder}/`));
        const isUntried =
          !isAtRoot(path) &&
          project.roles.get(path) === "instructions" &&
          !folders.includes(dirname(path)) &&
          !path.startsWith(".");
        return { loads: isForPaths ? "later" : isUntried ? "opened" : "never" };
      }
      const lines = [...all.matchAll(new RegExp(`${marker(index, "(\\d+)")}`, "g"))].map(([, end]) => Number(end));
      const limit = all.includes(marker(index, "end")) ? undefined : Math.max(0, ...lines);
      return { loads: first.includes(marker(index, "start")) ? "always" : "later", limit };
    };
    return Object.fromEntries(probed.map((path, index) => [path, reachOf(path, index)]));
  });
  return facts;
}

function reachOfSkill(paths: string[], text: string, request: string, showsBody: boolean): Reach {
  const { name, description = "" } = frontMatterOf(text);
  const words = squeezed(description);
  if (words && request.includes(words)) return { loads: "opened", description: "whole" };
  if (words && request.includes(words.slice(0, 60))) return { loads: "opened", description: "start" };
  const folders = paths.map((path) => basename(dirname(path)));
  const isListed =
    showsBody ||
    [...folders, name ?? []]
      .flat()
      .some(
        (one) =>
          request.includes(`/${one}/SKILL.md`) ||
          new RegExp(`(- |<name>)${one.replace(/\W/g, "\\$&")}(: |</| - )`).test(request),
      );
  return isListed ? { loads: "opened", description: words ? "none" : undefined } : { loads: "never" };
}

function marker(index: number, place: string | number): string {
  return `PROBE${index}at${place}x`;
}

/** Lines that each name the byte at which they end. There are enough for any text that a search may write. */
function ruler(index: number, start: string, size: number): string {
  const total = Math.max(SHORTEST_RULER, 2 ** Math.ceil(Math.log2(2 * size + 1)));
  let text = `${start}${".".repeat(LINE_BYTES - 1 - (Buffer.byteLength(start) % LINE_BYTES))}\n`;
  for (let end = Buffer.byteLength(text) + LINE_BYTES; end <= total; end += LINE_BYTES)
    text += `${marker(index, end).padStart(LINE_BYTES - 1, ".")}\n`;
  return text;
}

/** The other paths of a file, through the project's links. */
function aliasesOf({ files }: Project, path: string): string[] {
  return [...files].flatMap(([name, file]) => {
    const target = "link" in file ? join(dirname(name), file.link) : undefined;
    return target && `${path}/`.startsWith(`${target}/`) ? name + path.slice(target.length) : [];
  });
}

/** Whether a file is the project's code or settings, which a row's own commit must supply where it can. */
export function isFallback({ roles }: Project, path: string): boolean {
  return (
    roles.get(path) === "imported" &&
    !/\.(md|mdc|markdown|rst)$|(?<!requirements[\w-]*|CMakeLists|constraints)\.txt$/i.test(path)
  );
}

function stringsIn(value: unknown): string[] {
  return typeof value === "string"
    ? [value]
    : typeof value === "object" && value
      ? Object.values(value).flatMap(stringsIn)
      : [];
}

/** Programs wrap and escape what they quote. */
function squeezed(text: string): string {
  const entities: Record<string, string> = { amp: "&", lt: "<", gt: ">", quot: '"', apos: "'" };
  return text
    .replace(/&(amp|lt|gt|quot|apos);/g, (_entity, name: string) => entities[name] ?? "")
    .replace(/\s+/g, " ")
    .trim();
}
