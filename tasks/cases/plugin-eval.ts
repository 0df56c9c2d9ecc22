// A suite of `claude plugin eval`: a folder for each case, with prompt.md, case.yaml or both.

import { existsSync, readdirSync } from "node:fs";
import { basename, dirname, join, relative, resolve, sep } from "node:path";
import { parseDocument } from "yaml";
import { z } from "zod";
import { InputError } from "../../core/errors.js";
import { at, unique } from "../../core/lists.js";
import { validate } from "../../core/validate.js";
import { readText, readYaml } from "../../system/input.js";
import { checksFrom, PluginGrader } from "./plugin-graders.js";
import { filesUnder } from "./skill-creator.js";
import type { Case, Suite } from "./suite.js";

const Execution = z.looseObject({
  prompt: z.string().optional(),
  max_turns: z.int().positive().optional(),
  append_system_prompt: z.string().optional(),
  env: z.record(z.string(), z.unknown()).optional(),
});
const FrontMatter = Execution.extend({ name: z.string().optional(), runs: z.int().positive().optional() });
const CaseFile = FrontMatter.extend({
  execution: Execution.default({}),
  context: z
    .looseObject({
      scaffold_script: z.string().optional(),
      history_file: z.string().optional(),
      add_dirs: z.array(z.string()).default([]),
    })
    .prefault({}),
  graders: z.array(PluginGrader.extend({ name: z.string() })).default([]),
});
const Manifest = z.looseObject({
  name: z.string().optional(),
  skills: z.union([z.string(), z.array(z.string())]).default([]),
});
const MANIFEST = ".claude-plugin/plugin.json";
const NOT_DELIVERED = ["commands", "agents", "hooks", ".mcp.json"];

/** Nothing if the folder holds no such case. It may be the plugin's own, or any folder of its cases. */
export function readPluginSuite(path: string): Suite | undefined {
  const source = existsSync(join(path, MANIFEST)) && existsSync(join(path, "evals")) ? join(path, "evals") : path;
  const folders = unique(
    filesUnder(source)
      .filter((file) => /^(prompt\.md|case\.yaml)$/.test(basename(file)))
      .map(dirname),
  );
  if (!folders.length) return undefined;
  let plugin = resolve(source);
  while (![MANIFEST, "skills", "SKILL.md"].some((name) => existsSync(join(plugin, name)))) {
    if (plugin === dirname(plugin))
      throw new InputError(`${path} is in no plugin: no folder above it has ${MANIFEST} or skills.`);
    plugin = dirname(plugin);
  }
  const manifest = existsSync(join(plugin, MANIFEST)) ? readYaml(join(plugin, MANIFEST), Manifest) : Manifest.parse({});
  const homes = ["skills", manifest.skills]
    .flat()
    .map((home) => resolve(plugin, home))
    .filter((home) => existsSync(home));
  const skills = unique([
    plugin,
    ...homes,
    ...homes.flatMap((home) => readdirSync(home).map((name) => join(home, name))),
  ]).filter((folder) => existsSync(join(folder, "SKILL.md")));
  const root = join(plugin, relative(plugin, resolve(source)).split(sep)[0] ?? "");
  const read = folders.map((folder) => readCase(folder, root));
  const isRepeated = (id: string): boolean => read.filter((one) => one.id === id).length > 1;
  const left = NOT_DELIVERED.filter((name) => existsSync(join(plugin, name)));
  return {
    ...{ name: manifest.name ?? basename(plugin), source, checks: [], skills },
    cases: read.map((one, index) => ({
      ...one,
      id: isRepeated(one.id) ? relative(source, at(folders, index)) : one.id,
    })),
    steps: Math.max(...read.map(({ steps }) => steps)),
    repeats: Math.max(...read.map(({ runs }) => runs)),
    warnings: left.length ? [`Each side gets the plugin's skills, and not its ${left.join(" or ")}.`] : [],
  };
}

function readCase(folder: string, root: string): Case & { steps: number; runs: number } {
  const [yaml, markdown] = [join(folder, "case.yaml"), join(folder, "prompt.md")];
  const {
    execution,
    context,
    graders: listed,
    ...top
  } = existsSync(yaml) ? readYaml(yaml, CaseFile) : CaseFile.parse({});
  const own = existsSync(markdown) ? readMarkdown(markdown, FrontMatter) : undefined;
  const {
    name = basename(resolve(folder)),
    max_turns = 10,
    runs = 3,
    append_system_prompt,
    env = {},
  } = { ...top, ...execution, ...own?.fields };
  const prompt = own?.body || execution.prompt?.trim();
  if (!prompt) throw new InputError(`${folder} has no prompt. Write it in prompt.md.`);
  const files = existsSync(join(folder, "graders"))
    ? filesUnder(join(folder, "graders")).filter((file) => file.endsWith(".md"))
    : [];
  const graders = [
    ...listed,
    ...files.map((file) => {
      const { fields, body } = readMarkdown(file, PluginGrader);
      return { ...fields, name: basename(file, ".md"), body };
    }),
  ];
  const twin = graders.find((one, index) => graders.findIndex((other) => other.name === one.name) < index);
  if (twin) throw new InputError(`${folder} has two graders named ${twin.name}. Rename one.`);
  const { checks, refused } = checksFrom(graders, folder);
  const mocks = [folder, root].map((home) => join(home, "mocks")).find((home) => existsSync(home));
  const lacking = [
    ...refused,
    ...(mocks ? [`the mock servers in ${mocks}`] : []),
    ...(context.history_file ? ["history_file"] : []),
    ...(Object.keys(env).length ? ["env"] : []),
  ];
  if (!graders.length) throw new InputError(`${folder} has no grader. Give it one.`);
  const inSuite = (file: string): string => {
    if (existsSync(resolve(folder, file))) return resolve(folder, file);
    throw new InputError(`${yaml}: there is no ${file}. Its path starts at the case's folder.`);
  };
  return {
    ...{ id: name, checks, steps: max_turns, runs },
    prompt: [append_system_prompt, prompt].filter(Boolean).join("\n\n"),
    place: {
      setup: "",
      files: Object.fromEntries(context.add_dirs.map((dir) => [basename(inSuite(dir)), inSuite(dir)])),
      scaffold: context.scaffold_script ? { script: inSuite(context.scaffold_script), root } : undefined,
    },
    refusal: lacking.length ? `promptgrid cannot run ${lacking.join(", or ")}.` : undefined,
  };
}

function readMarkdown<S extends z.ZodType>(path: string, schema: S): { fields: z.output<S>; body: string } {
  const [, front = "", body = ""] = /^(?:---[ \t]*\n(.*?)^---[ \t]*$)?(.*)/ms.exec(readText(path)) ?? [];
  const document = parseDocument(front);
  if (document.errors.length)
    throw new InputError(
      `${path}, line ${(document.errors[0]?.linePos?.[0].line ?? 0) + 1}: its front matter is not valid YAML. Put the value in quotes.`,
    );
  return { fields: validate(schema, document.toJS() ?? {}, path), body: body.trim() };
}
