// skill-creator's evals.json and its trigger file, as people write them.

import { existsSync, readdirSync, statSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { z } from "zod";
import { InputError } from "../../core/errors.js";
import { isRecord } from "../../core/json.js";
import { at, unique } from "../../core/lists.js";
import { clip } from "../../core/text.js";
import { readYaml } from "../../system/input.js";
import { type Case, type Suite, triggerCase } from "./suite.js";

const text = z.string().trim().min(1);
const Assertion = z.union([
  text,
  z
    .looseObject({ text: text.optional(), description: text.optional() })
    .transform((one) => one.text ?? one.description)
    .pipe(text),
]);
const Eval = z.looseObject({
  id: z.union([z.string(), z.number()]).optional(),
  prompt: text.optional(),
  task: text.optional(),
  expected_output: z.string().nullish(),
  files: z.array(z.string()).nullish(),
  expectations: z.array(Assertion).nullish(),
  assertions: z.array(Assertion).nullish(),
  live_only: z.boolean().optional(),
});
const Query = z.looseObject({ query: text, should_trigger: z.boolean() });
const Wrapped = z.looseObject({ skill_name: z.string().optional(), evals: z.array(Eval) });
const FILE_NAME = /^(evals|.*trigger.*)\.json$/;

export function isSkillSuite(content: unknown): boolean {
  return Array.isArray(content) || (isRecord(content) && "evals" in content);
}

/** One file, or all those under a folder. */
export function readSkillSuite(path: string): Suite {
  const isFolder = statSync(path).isDirectory();
  const files = isFolder
    ? filesUnder(path).filter((file) => FILE_NAME.test(basename(file)) && !/\/_[^/]*\/[^/]*$/.test(file))
    : [path];
  if (!files.length)
    throw new InputError(
      `${path} holds no prompt.md, case.yaml or evals.json. Give the folder of a suite, or a task file.`,
    );
  const parts = files.map(readFile);
  const skills = unique(parts.map(({ skill }) => skill));
  const cases = parts.flatMap(({ skill, cases: own }) =>
    own.map((one) => ({ ...one, id: skills.length > 1 ? `${basename(skill)}/${one.id}` : one.id })),
  );
  return {
    name: basename(skills.length > 1 ? resolve(path) : at(skills, 0)),
    source: isFolder && files.length === 1 ? at(files, 0) : path,
    checks: [],
    cases,
    skills,
  };
}

function readFile(path: string): { skill: string; cases: Case[] } {
  const content = readYaml(path, z.unknown());
  if (Array.isArray(content) && content.some((one) => isRecord(one) && "query" in one)) {
    const skill = skillFor(path);
    // As in skill-creator, only the first step counts.
    const until = { skills: [basename(skill)], replies: 1 };
    const cases = readYaml(path, z.array(Query)).map(({ query, should_trigger }) =>
      triggerCase(query, { [should_trigger ? "wanted" : "unwanted"]: basename(skill) }, until, { setup: "" }),
    );
    return { skill, cases };
  }
  const { skill_name, evals } = Array.isArray(content)
    ? { skill_name: undefined, evals: readYaml(path, z.array(Eval)) }
    : readYaml(path, Wrapped);
  const skill = skillFor(path, skill_name);
  const cases = evals.map((one, index): Case => {
    const given = String(one.id ?? index + 1);
    const id =
      evals.findIndex((other) => other.id === one.id) < index && one.id !== undefined ? `${given}-${index + 1}` : given;
    const prompt = one.prompt ?? one.task;
    const listed = [...(one.expectations ?? []), ...(one.assertions ?? [])];
    const sentences = unique(
      listed.length || !one.expected_output ? listed : [`The result is as expected: ${one.expected_output}`],
    );
    if (!prompt) throw new InputError(`${path}: eval ${id} has no prompt. Give it one.`);
    const files = (one.files ?? []).map(
      (file) =>
        [
          file,
          [skill, dirname(path)]
            .map((folder) => resolve(folder, file))
            .find((source) => existsSync(source) && !/^\/|\.\.\//.test(file)),
        ] as const,
    );
    const refusal = [
      !sentences.length && "has nothing to grade. Give it expectations",
      one.live_only && "is live_only, and the sandbox has no network",
      ...files.map(([file, source]) => !source && `names ${file}, which is not in the skill's folder`),
    ].find(Boolean);
    return {
      ...{ id, prompt },
      checks: sentences.map((judge, place) => ({ name: `${id}.${place + 1} ${clip(judge, 60)}`, judge })),
      place: { setup: "", files: Object.fromEntries(files.map(([file, source = ""]) => [file, source])) },
      refusal: refusal ? `${path}: eval ${id} ${refusal}.` : undefined,
    };
  });
  return { skill, cases };
}

/** The skill that holds the file or, where evals are kept apart, the nearest one of that name. */
function skillFor(path: string, name = basename(dirname(resolve(path)))): string {
  for (let folder = dirname(resolve(path)); ; folder = dirname(folder)) {
    const places = [
      folder,
      ...[".", "skills", ".claude/skills", ".agents/skills"].map((home) => join(folder, home, name)),
    ];
    const found = places.find((place) => existsSync(join(place, "SKILL.md")));
    if (found) return found;
    if (existsSync(join(folder, ".git")) || folder === dirname(folder))
      throw new InputError(
        `${path}: there is no skill "${name}" above it. Put the file in the skill's folder, or correct skill_name.`,
      );
  }
}

export function filesUnder(folder: string): string[] {
  const entries = readdirSync(folder, { withFileTypes: true }).filter(
    ({ name }) => !/^(\.git|node_modules)$/.test(name),
  );
  return entries
    .flatMap((entry) => (entry.isDirectory() ? filesUnder(join(folder, entry.name)) : join(folder, entry.name)))
    .sort();
}
