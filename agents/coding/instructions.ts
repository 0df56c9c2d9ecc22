// A project's instructions as one program takes them: what is delivered, what loads, and what a search may edit.

import { createHash } from "node:crypto";
import { existsSync, mkdirSync, realpathSync } from "node:fs";
import { basename, dirname, join, relative, resolve } from "node:path";
import picomatch from "picomatch";
import { z } from "zod";
import type { Candidate, Components } from "../../core/candidate.js";
import { makeCandidate, pathOf } from "../../core/candidate.js";
import type { ComponentDescriptor } from "../../core/component.js";
import { InputError } from "../../core/errors.js";
import { sortedBy } from "../../core/lists.js";
import type { InstructionFile } from "../../core/topology.js";
import { validate } from "../../core/validate.js";
import { fillAsset } from "../../system/assets.js";
import { cachePath } from "../../system/cache.js";
import { makeOnce } from "../../system/files.js";
import { describeFile, Files, isSkill, WorkspacePath } from "../external/files.js";
import type { Placed, Placement } from "../external/placing.js";
import { placedTexts } from "../external/placing.js";
import { frontMatterOf } from "../external/skill.js";
import type { Preset } from "./presets.js";
import type { Reach } from "./probe.js";
import { isFallback } from "./probe.js";
import type { FileRole, Project } from "./project.js";
import { ownedBy, pathsIn, readProject, roleIn, textIn } from "./project.js";
import { isSettingsFile } from "./settings.js";

/** Paths, folders and globs, or each path in the workspace with the file or folder that it comes from. */
export const EditedFiles = z.union([z.array(z.string().min(1)), Files]);

/** A program's ways with a project's files. */
export interface Reader {
  preset: Preset;
  /** True if it runs on the user's machine, on its own login. */
  onLogin?: boolean;
  probe(project: Project): Promise<Record<string, Reach>>;
}

export class Instructions {
  /** The texts that a search may edit. */
  readonly components: Components;

  private constructor(
    private readonly preset: Preset,
    readonly project: Project,
    readonly reach: Record<string, Reach>,
    edited: readonly string[],
    private readonly absent: readonly string[],
  ) {
    const baseline = (path: string): string => (absent.includes(path) && !isSkill(path) ? "" : textIn(project, path));
    this.components = Object.fromEntries(edited.map((path) => [`file/${path}`, baseline(path)]));
  }

  static async open(
    { preset, probe, onLogin }: Reader,
    home: string,
    { files, skills }: { files?: z.infer<typeof EditedFiles>; skills?: Record<string, string> },
  ): Promise<Instructions> {
    // A suite's skills are tested with nothing else of the project.
    const dir = skills ? await makeOnce(cachePath("empty-project"), async (draft) => mkdirSync(draft)) : home;
    const given = Object.entries(skills ?? {}).map(([path, source]) => [`${preset.skills[0]}/${path}`, source]);
    const entries = Array.isArray(files) ? files.map((one) => [one, one] as const) : Object.entries(files ?? {});
    const named = Object.fromEntries(entries.map((pair) => pair.map((one) => one.replace(/^\.\/|\/$/g, ""))));
    const [globs, plain] = [
      Object.keys(named).filter(isGlob),
      Object.entries<string>(named).filter(([path]) => !isGlob(path)),
    ];
    const matched = globs.length ? await pathsIn(dir, picomatch(globs, { dot: true })) : [];
    const mapped = Object.fromEntries([...matched.map((path) => [path, path]), ...plain]);
    const project = await readProject(preset, dir, { ...Object.fromEntries(given), ...mapped }, onLogin);
    const found = await probe(project);

    // A file that does not exist yet is probed as if it did.
    const hasOwn = Object.entries(found).some(
      ([path, { loads }]) => loads === "always" && project.roles.get(path) === "instructions",
    );
    const wanted = files ? plain : hasOwn || skills ? [] : [[preset.instructions[0], preset.instructions[0]] as const];
    const absent = wanted.filter(([path, source]) => !existsSync(resolve(dir, source)) && !project.files.has(path));
    for (const [path, source] of absent) {
      const text = isSkill(path)
        ? fillAsset("agents/prompts/new-skill.md", { name: JSON.stringify(basename(dirname(path))) })
        : "";
      project.files.set(validate(WorkspacePath, path, "files"), {
        bytes: Buffer.from(text && `${text}\n`),
        isExecutable: false,
      });
      project.roles.set(path, roleIn(preset, path));
      project.origins.set(path, resolve(dir, source));
    }
    const reach = absent.length ? await probe(project) : found;
    const hidden = Object.keys(found).find((path) => found[path]?.loads !== "never" && reach[path]?.loads === "never");
    if (hidden)
      throw new InputError(
        `A new ${absent[0]?.[0]} would hide ${hidden} from ${preset.program}. Name ${hidden} in files.`,
      );

    const realOf = (path: string): string =>
      project.roles.has(path) || !existsSync(join(dir, path))
        ? path
        : relative(realpathSync(dir), realpathSync(join(dir, path)));
    const chosen = Object.keys(mapped).map(realOf);
    const loads = (path: string): boolean => reachOf(project, reach, path).loads !== "never";
    for (const path of plain.map(([one]) => realOf(one))) {
      if (isSkill(path) && project.roles.get(path) !== "skill")
        throw new InputError(
          `${preset.program} does not look for a skill at ${path}. Put it under ${preset.skills.join(" or ")}.`,
        );
      if (!loads(path))
        throw new InputError(
          `${preset.program} never loads ${path} here, so it cannot be tuned. ${whyNever(project, reach, path)}`,
        );
    }
    const isEdited = ([path, role]: [string, FileRole]): boolean => {
      const isMarkdown = /\.(md|mdc|markdown)$/i.test(path);
      if (!files) return isMarkdown && role !== "settings";
      return (
        (chosen.includes(path) && !isSettingsFile(path)) ||
        (isMarkdown && chosen.some((folder) => path.startsWith(`${folder}/`)))
      );
    };
    const edited = [...project.roles]
      .filter(isEdited)
      .map(([path]) => path)
      .filter(loads);
    const rank = (path: string): number => ["opened", "later", "always"].indexOf(reachOf(project, reach, path).loads);
    return new Instructions(
      preset,
      project,
      reach,
      sortedBy(edited.sort(), rank),
      absent.map(([path]) => path),
    );
  }

  /** A hash of each file that is delivered, and is no component. */
  get identity(): Record<string, string> {
    const fixed = [...this.project.files].filter(([path]) => !(`file/${path}` in this.components));
    return Object.fromEntries(fixed.map(([path, file]) => [path, digestOf(file)]));
  }

  get origins(): Record<string, string> {
    return Object.fromEntries(
      [...this.project.origins].flatMap(([path, source]) =>
        `file/${path}` in this.components ? [[`file/${path}`, source]] : [],
      ),
    );
  }

  /** The files of rules and the skills, as an audit reads them. */
  get listed(): InstructionFile[] {
    return Object.entries(this.reach).flatMap(([path, { loads, limit, description }]) => {
      const text = textIn(this.project, path);
      const { name = basename(dirname(path)), description: words = "" } = frontMatterOf(text);
      const listing = isSkill(path) ? `${name}: ${description === "none" ? "" : words}` : undefined;
      return text ? [{ path, text, isSkill: isSkill(path), loads, limit, listing }] : [];
    });
  }

  /** The skills that are delivered, and are no components. */
  get fixedSkills(): Components {
    const skills = [...this.project.roles].filter(
      ([path, role]) => role === "skill" && this.reach[path]?.loads !== "never",
    );
    return Object.fromEntries(skills.map(([path]) => [`file/${path}`, textIn(this.project, path)]));
  }

  /** What to know before anything is paid for. */
  get remarks(): string[] {
    const { preset, project, absent } = this;
    return [
      ...absent.map(
        (path) => `There is no ${path}, so it starts ${isSkill(path) ? "with its front matter alone" : "empty"}.`,
      ),
      ...this.#unread(this.components),
      ...(project.leftOut.length
        ? [`Left out of ${preset.program}'s set-up:\n${project.leftOut.map((one) => `  ${one}`).join("\n")}`]
        : []),
    ];
  }

  placement(candidate: Candidate): Placement {
    const { preset, project } = this;
    const files = isBare(candidate) ? new Map<string, Placed>() : new Map(project.files);
    const texts = placedTexts(candidate.components);
    for (const [component, text] of Object.entries(candidate.components)) {
      const path = pathOf(component) ?? "";
      const [own, fresh] = [project.files.get(path), texts.get(path)];
      // A text that is unchanged goes as its file has it, line ends and all.
      if (!fresh) files.delete(path);
      else if (!own || text !== textIn(project, path))
        files.set(path, { ...fresh, isExecutable: Boolean(own && "bytes" in own && own.isExecutable) });
    }
    const imported = [...files.keys()].filter((path) => project.roles.get(path) === "imported");
    return {
      files,
      paths: [...preset.own, ...preset.skills].filter(
        (path, _index, all) => !all.some((other) => path.startsWith(`${other}/`)),
      ),
      owns: ownedBy(preset),
      shared: imported.filter((path) => !isFallback(project, path)),
      fallbacks: imported.filter((path) => isFallback(project, path)),
    };
  }

  /** What the program loads of a candidate. Two with the same differ in nothing that it shows the model by itself. */
  loaded(candidate: Candidate): { identity: unknown; unread: string[] } {
    const { files } = this.placement(candidate);
    const parts = [...files].flatMap(([path, file]) => {
      const { loads, limit, description } = reachOf(this.project, this.reach, path);
      if (loads === "never") return [];
      if ("link" in file) return [[path, file.link]];
      const body = (): string =>
        frontMatterOf(textIn({ files }, path)).others +
        textIn({ files }, path).slice(frontMatterOf(textIn({ files }, path)).whole.length);
      return [
        [
          path,
          digestOf({ ...file, bytes: description === "none" ? Buffer.from(body()) : file.bytes.subarray(0, limit) }),
        ],
      ];
    });
    return { identity: Object.fromEntries(parts), unread: this.#unread(candidate.components) };
  }

  describe(component: string, baselineText: string): ComponentDescriptor {
    const [path, usual] = [pathOf(component) ?? component, describeFile(component, baselineText)];
    const { loads, limit, description } = reachOf(this.project, this.reach, path);
    const kind =
      description === "none"
        ? "skill-name"
        : isSkill(path)
          ? "skill"
          : { always: "instructions", later: "nested", opened: "other", never: "other" }[loads];
    const tail =
      limit === undefined
        ? ""
        : Buffer.from(baselineText)
            .subarray(limit)
            .toString()
            .replace(/^\ufffd+/, "");
    const cut =
      limit === undefined ? "" : ` It is shown only the first ${limit} bytes${tail && ", so leave the rest as it is"}.`;
    const shortened =
      description === "start" ? " It is shown only the start of a description as long as this one." : "";
    return {
      ...usual,
      purpose: fillAsset(`agents/prompts/file-${kind}.md`, { path }) + cut + shortened,
      fault: (text) => {
        const { program } = this.preset;
        if (limit !== undefined && (tail ? !text.endsWith(tail) : Buffer.byteLength(text) > limit))
          return `${tail ? "changes" : "has"} text past the first ${limit} bytes, which ${program} never loads`;
        if (description === "none" && frontMatterOf(text).description !== frontMatterOf(baselineText).description)
          return `changes its description, which ${program} does not show the model`;
        return usual.fault(text);
      },
    };
  }

  #unread(components: Components): string[] {
    const { project, reach } = this;
    const { program } = this.preset;
    const listed = (paths: string[]): string =>
      `${paths.slice(0, 5).join(", ")}${paths.length > 5 ? ` and ${paths.length - 5} more` : ""}`;
    const where = (test: (one: Reach) => boolean): string[] =>
      Object.entries(reach).flatMap(([path, one]) => (test(one) ? path : []));
    const [never, nameless] = [
      where(({ loads }) => loads === "never"),
      where(({ description }) => description === "none"),
    ];
    const cuts = Object.entries(reach).flatMap(([path, { limit }]) => {
      const size = Buffer.byteLength(components[`file/${path}`] ?? textIn(project, path));
      return limit !== undefined && size > limit
        ? `${program} loads only the first ${limit.toLocaleString("en")} of the ${size.toLocaleString("en")} bytes of ${path}.`
        : [];
    });
    return [
      ...(never.length ? [`${program} never loads ${listed(never)}.`] : []),
      ...cuts,
      ...(nameless.length
        ? [`${program} shows the model only the name of a skill, and not its description: ${listed(nameless)}.`]
        : []),
    ];
  }
}

/** The side `none`. A worker must be able to tell it from the candidate alone. */
export function bareOf({ team }: Candidate): Candidate {
  return makeCandidate({}, { ...team, settings: { bare: true } });
}

function isBare({ team }: Candidate): boolean {
  return team.settings.bare === true;
}

/** A skill's other files come and go with the skill. */
function reachOf({ roles }: Project, reach: Record<string, Reach>, path: string): Reach {
  if (roles.get(path) !== "of a skill") return reach[path] ?? { loads: "opened" };
  const skill = Object.keys(reach).find((one) => isSkill(one) && path.startsWith(`${dirname(one)}/`));
  return { loads: skill && reach[skill]?.loads === "never" ? "never" : "opened" };
}

function whyNever({ roles }: Project, reach: Record<string, Reach>, path: string): string {
  if (roles.get(path) !== "instructions")
    return "Check its front matter: the program skips a skill that it cannot read, or that only a person may call.";
  const rivals = Object.keys(reach).filter(
    (one) => reach[one]?.loads !== "never" && roles.get(one) === "instructions" && dirname(one) === dirname(path),
  );
  return rivals.length ? `It loads ${rivals.join(" and ")} in its place.` : "Leave it out of files.";
}

function isGlob(path: string): boolean {
  return picomatch.scan(path).isGlob;
}

function digestOf(file: Placed): string {
  return "link" in file
    ? `link to ${file.link}`
    : createHash("sha256").update(file.bytes).update(`${file.isExecutable}`).digest("hex").slice(0, 20);
}
