import { existsSync, lstatSync, readdirSync, readFileSync, realpathSync, statSync } from "node:fs";
import { basename, dirname, join, normalize, relative, resolve } from "node:path";
import picomatch from "picomatch";
import { InputError } from "../../core/errors.js";
import { sortedBy, unique } from "../../core/lists.js";
import { isWithin } from "../../sandbox/installed.js";
import { decodeText } from "../../system/decode.js";
import { runProgram } from "../../system/process.js";
import { isSkill, WorkspacePath } from "../external/files.js";
import type { Placed, Placement } from "../external/placing.js";
import type { Preset } from "./presets.js";
import { isSettingsFile, sandboxSettings } from "./settings.js";
// Everything of a project that a coding agent may load. Which of it the program does load is for the probe to find.

export type FileRole = "instructions" | "skill" | "of a skill" | "imported" | "settings" | "named";

export interface Project {
  files: Map<string, Placed>;
  roles: Map<string, FileRole>;
  /** Where on this machine each file came from. */
  origins: Map<string, string>;
  /** What its settings ask for, and the sandbox cannot give. */
  leftOut: string[];
}

const MAX_ENTRIES = 500_000;
const MAX_BYTES = 2 ** 27;
const SKIPPED = /^(\.git|node_modules|__pycache__|\.DS_Store|\.env(\..*)?|worktrees|auth\.json|\.credentials\.json)$/;
/** A folder with one of these is another project, or holds what a tool made. */
const MARKS = ["pyvenv.cfg", "CACHEDIR.TAG", "work.json", "job.json", "export.json"];

/** Tells whether a path is the program's own, at any depth where it looks so deep. */
export function ownedBy({ instructions, skills, own, nested }: Preset): (path: string) => boolean {
  const anywhere = (path: string): string => (nested ? `**/${path}` : path);
  const folders = [...skills.map(anywhere), ...own];
  return picomatch([...instructions.map(anywhere), ...folders.flatMap((one) => [one, `${one}/**`])], { dot: true });
}

/** `mapped` gives further files, or other sources, by their paths in the workspace. */
export async function readProject(
  preset: Preset,
  dir: string,
  mapped: Record<string, string>,
  onLogin = false,
): Promise<Project> {
  const project: Project = { files: new Map(), roles: new Map(), origins: new Map(), leftOut: [] };
  const [root, owns] = [realpathSync(dir), ownedBy(preset)];
  let size = 0;
  /** `seenAs` is the path by which the program finds it, which differs behind a link. */
  const take = (path: string, source: string, role?: FileRole, seenAs = path, depth = 0): void => {
    if (SKIPPED.test(basename(path)) || !existsSync(source) || depth > 20 || !WorkspacePath.safeParse(path).success)
      return;
    const real = relative(root, realpathSync(source));
    if (
      source === join(root, path) &&
      real !== path &&
      lstatSync(source).isSymbolicLink() &&
      isWithin(root, join(root, real)) &&
      !real.includes("node_modules/")
    ) {
      if (project.files.has(path) || !real || path.startsWith(`${real}/`)) return;
      project.files.set(path, { link: relative(dirname(path), real) });
      take(real, join(root, real), role, seenAs, depth + 1);
      return;
    }
    const stats = statSync(source);
    if (stats.isDirectory()) {
      for (const name of readdirSync(source).sort())
        take(`${path}/${name}`, join(source, name), role, `${seenAs}/${name}`, depth + 1);
    } else if (stats.isFile() && !project.files.has(path)) {
      size += stats.size;
      if (size > MAX_BYTES)
        throw new InputError(`With ${source}, the files of ${preset.program} are over 128 MiB. Move it elsewhere.`);
      project.files.set(path, { bytes: readFileSync(source), isExecutable: Boolean(stats.mode & 0o100) });
      project.roles.set(path, role ?? roleIn(preset, seenAs, owns));
      project.origins.set(path, source);
    }
  };
  for (const [path, source] of Object.entries(mapped)) take(path, resolve(root, source));
  const found = await pathsIn(root, owns);
  // A link says under which name its target is read, so links go first.
  for (const path of sortedBy(found, (one) => Number(lstatSync(join(root, one)).isSymbolicLink())))
    if (!(path in mapped)) take(path, join(root, path));

  for (const [path, role] of project.roles) {
    const text = textIn(project, path);
    if (role === "settings" && isSettingsFile(path)) {
      const { kept, leftOut, named } = sandboxSettings(path, text, { onLogin });
      project.files.set(path, { bytes: Buffer.from(kept), isExecutable: false });
      project.leftOut.push(...leftOut);
      const isGlob = (name: string): boolean => name.includes("*") && name.endsWith(".md");
      const matched = named.some(isGlob) ? await pathsIn(root, picomatch(named.filter(isGlob), { dot: true })) : [];
      for (const name of [
        ...named.filter((one) => statSync(join(root, one), { throwIfNoEntry: false })?.isFile()),
        ...matched,
      ])
        take(normalize(name), join(root, name), "imported");
    }
    if (!preset.imports || (role !== "instructions" && role !== "imported")) continue;
    for (const name of importsIn(text)) {
      const imported = join(dirname(path), name);
      if (/^[~/]/.test(name) || imported.startsWith("..")) {
        if (/^(~|\.\.)\//.test(name)) project.leftOut.push(`${path} imports ${name}, which lies outside the project`);
      } else if (existsSync(join(root, imported)) && statSync(join(root, imported)).isFile())
        take(imported, join(root, imported), "imported");
    }
  }
  return project;
}

/** A file's text as a component holds it. Empty for a link, and for what is not text. */
export function textIn({ files }: Pick<Placement, "files">, path: string): string {
  const file = files.get(path);
  const isText = file && "bytes" in file && (/\.(md|mdc|markdown)$/i.test(path) || !file.bytes.includes(0));
  return isText ? decodeText(file.bytes, path).replace(/\r\n?/g, "\n").trimEnd() : "";
}

/** The paths that a text imports with `@`. One in code is only mentioned. */
export function importsIn(text: string): string[] {
  const prose = text.replace(/^\s*(`{3,}|~{3,})[\s\S]*?^\s*\1/gm, "").replace(/`[^`\n]*`/g, "");
  return [...prose.matchAll(/(?:^|[\s(*_])@((?:\\ |[^\s\\])+)/g)].flatMap(([, name = ""]) =>
    unique([name, name.replace(/[#)*_,;:!?].*$|\.+$/, "")]).map((one) => one.replaceAll("\\ ", " ")),
  );
}

export function roleIn(preset: Preset, path: string, owns = ownedBy(preset)): FileRole {
  const { instructions, rules, skills } = preset;
  const isUnder = (folder: string): boolean => `/${path}`.includes(`/${folder}/`);
  if (skills.some(isUnder)) return isSkill(path) ? "skill" : "of a skill";
  if (!owns(path)) return "named";
  const isInstructions =
    instructions.some((name) => `/${path}`.endsWith(`/${name}`)) || (rules.some(isUnder) && path.endsWith(".md"));
  return isInstructions ? "instructions" : "settings";
}

/** The files and folders under `root` that match. Folders that git ignores are entered only if they match themselves. */
export async function pathsIn(root: string, matches: (path: string) => boolean): Promise<string[]> {
  const listing = await runProgram(
    ["git", "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"],
    { cwd: root },
  );
  const ignored = new Set(listing.stdout.toString().split("\0"));
  const found: string[] = [];
  let count = 0;
  const visit = (folder: string): void => {
    const entries = readdirSync(join(root, folder), { withFileTypes: true }).sort((a, b) => (a.name < b.name ? -1 : 1));
    if (folder && entries.some((entry) => MARKS.includes(entry.name) || (entry.name === ".git" && entry.isDirectory())))
      return;
    for (const entry of entries.filter(({ name }) => !SKIPPED.test(name))) {
      if (++count > MAX_ENTRIES)
        throw new InputError(`${root} holds over ${MAX_ENTRIES} files. Run the command in your project's own folder.`);
      const [path, isDotted] = [join(folder, entry.name), /^\.(agents|claude|codex|opencode|pi)$/.test(entry.name)];
      if (matches(path)) found.push(path);
      else if (isDotted ? existsSync(join(root, path, "/")) : entry.isDirectory() && !ignored.has(`${path}/`))
        visit(path);
    }
  };
  visit("");
  return found;
}
