import { existsSync, statSync } from "node:fs";
import { isMiniConfig, readMiniConfig } from "../agents/mini-swe-agent/config.js";
import { isAgentConfig, lacksTask, readAgentConfig } from "../agents/swe-agent/read-config.js";
import type { FunctionSchema } from "../core/chat.js";
import { CheckFailed, InputError } from "../core/errors.js";
import { functionSchema } from "../core/tool.js";
import { readBundle } from "../tools/bundles/bundle.js";
import { type Command, commandDocs, programOf } from "../tools/bundles/command.js";
import { readCommandFile } from "../tools/bundles/legacy.js";
import { shippedBundle } from "../tools/bundles/shipped.js";
import type { ToolSource } from "../tools/bundles/source.js";
import { makeToolset, type Toolset } from "../tools/bundles/toolset.js";

export interface ToolsOptions {
  /** Bundles, legacy command files or names of shipped bundles, which are checked as one set; or agent configs. */
  paths: string[];
  /** Values for the variables in docstrings. `WINDOW` is 100 unless it is given. */
  env?: Record<string, string>;
}

export interface ToolsResult {
  /** As SWE-agent sends them. */
  schemas: { type: "function"; function: FunctionSchema }[];
  /** `command_docs`. */
  docs: string;
  warnings: string[];
}

/** Checks tools by SWE-agent's rules, and runs none of their code. A broken rule is thrown as `CheckFailed`. */
export function checkTools({ paths: given, env = {} }: ToolsOptions): ToolsResult {
  const paths = given.map((path) => {
    const found = existsSync(path) ? path : shippedBundle(path);
    if (!found) throw new InputError(`There is no file, folder or shipped bundle "${path}". Check the path.`);
    return found;
  });
  const faults: string[] = [];
  const attempt = <T>(read: () => T): T[] => {
    try {
      return [read()];
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      faults.push(error.message);
      return [];
    }
  };
  const read = paths.flatMap((path) => attempt(() => readPath(path)));
  const configs = read.filter((item) => "toolset" in item);
  const sources = read.filter((item) => "kind" in item);
  const toolsets = [
    ...attempt(() => makeToolset(sources, { WINDOW: 100, ...env }, false)),
    ...configs.map(({ toolset }) => toolset),
  ];
  if (faults.length) throw new CheckFailed(faults.join("\n"));
  return {
    schemas: toolsets.flatMap(({ commands }) => commands.map(schemaOf)),
    docs: toolsets.map(({ commands, env }) => commandDocs(commands, env, "detailed")).join(""),
    warnings: [...read.flatMap(({ warnings }) => warnings), ...toolsets.flatMap(missingPrograms)],
  };
}

function readPath(path: string): ToolSource | { toolset: Toolset; warnings: string[] } {
  if (statSync(path).isDirectory()) return readBundle(path);
  if (!/\.ya?ml$/i.test(path)) return readCommandFile(path);
  if (isAgentConfig(path) && isMiniConfig(path)) {
    readMiniConfig(path);
    return {
      toolset: makeToolset([], {}, true),
      warnings: [`${path} is a mini-swe-agent config. Its only tool is bash.`],
    };
  }
  if (!isAgentConfig(path)) return readBundle(path);
  const config = readAgentConfig(path);
  return { ...config, warnings: [...config.warnings, lacksTask(config, path) ?? []].flat() };
}

function schemaOf(command: Command): ToolsResult["schemas"][number] {
  const parameters = command.arguments.length ? undefined : { type: "object" };
  return { type: "function", function: functionSchema({ ...command, parameters }) };
}

function missingPrograms({ sources }: Toolset): string[] {
  const programs = new Set(sources.flatMap(({ files }) => files.map(({ path }) => path)));
  return sources
    .filter(({ kind }) => kind === "bundle")
    .flatMap(({ path, commands }) => commands.map((command) => ({ path, program: programOf(command) })))
    .filter(({ program }) => !programs.has(`bin/${program}`))
    .map(({ path, program }) => `${path} has no bin/${program}. The tool works only if the sandbox has that program.`);
}
