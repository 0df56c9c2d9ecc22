// Files that an agent reads, as components: what each is, and what an edit of it must respect.

import { basename, dirname, resolve } from "node:path";
import { z } from "zod";
import { type Components, pathOf } from "../../core/candidate.js";
import { type ComponentDescriptor, literalComponent } from "../../core/component.js";
import type { Notice } from "../../core/progress.js";
import type { Entry } from "../../core/rollout.js";
import { fillAsset } from "../../system/assets.js";
import { readTextIfAny } from "../../system/input.js";
import { frontMatterOf, skillFault } from "./skill.js";

export const INSTRUCTION_FILE = /^(AGENTS(\.override)?|CLAUDE(\.local)?|GEMINI)\.md$/;

export const WorkspacePath = z
  .string()
  .refine(
    (path) => path.split("/").every((part) => !["", ".", "..", ".git"].includes(part)) && !/\p{Cc}/u.test(path),
    "give a path inside the workspace, such as AGENTS.md or docs/rules.md",
  );

export const Files = z
  .record(WorkspacePath, z.string().min(1))
  .describe("Each path in the workspace, and the file that holds its baseline");

export function isSkill(path: string): boolean {
  return basename(path) === "SKILL.md";
}

/** The baselines. A missing one is empty, or for a skill, the least that an agent would list. */
export function fileComponents(files: Record<string, string>, dir: string, notice: Notice): Components {
  const texts = Object.entries(files).map(([path, file]) => {
    const own = readTextIfAny(resolve(dir, file))?.trimEnd();
    const name = basename(dirname(path));
    const text = own || (isSkill(path) ? fillAsset("agents/prompts/new-skill.md", { name: JSON.stringify(name) }) : "");
    if (own === undefined)
      notice(`There is no ${file}, so ${path} starts ${text ? "with its front matter alone" : "empty"}.`);

    return [`file/${path}`, text];
  });
  return Object.fromEntries(texts);
}

export function describeFile(component: string, baselineText: string): ComponentDescriptor {
  const path = pathOf(component) ?? component;
  const kind = isSkill(path) ? "skill" : INSTRUCTION_FILE.test(path) ? "instructions" : "other";
  return {
    ...literalComponent(component, baselineText),
    purpose: fillAsset(`agents/prompts/file-${kind}.md`, { path }),
    fault: (text) => (isSkill(path) ? skillFault(text, baselineText) : undefined),
  };
}

/** For each skill, whether the agent read its file or called for it by name. */
export function skillsOpened(components: Components, transcript: readonly Entry[]): Record<string, boolean> {
  const calls = transcript.flatMap((entry) => entry.calls ?? []);
  const skills = Object.entries(components).flatMap(([component, text]) => {
    const path = pathOf(component) ?? "";
    if (!isSkill(path)) return [];
    const folder = basename(dirname(path));
    const names = [folder, frontMatterOf(text).name ?? folder].map((name) => JSON.stringify(name));
    const opened = calls.some(({ name, arguments: input }) =>
      /^skill$/i.test(name) ? names.some((one) => input.includes(one)) : input.includes(`${folder}/SKILL.md`),
    );
    return [[path, opened]];
  });
  return Object.fromEntries(skills);
}
