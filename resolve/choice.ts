import { existsSync } from "node:fs";
import { parse, resolve } from "node:path";
import { isCodingAgent } from "../agents/coding/presets.js";
import { isBuiltIn } from "../agents/registry.js";
import { hash } from "../core/hash.js";
import { validate } from "../core/validate.js";
import { methods } from "../optimizers/registry.js";
import { importOwn } from "../system/modules.js";
import { tasks } from "../tasks/registry.js";
import type { MethodDefinition, TaskDefinition, TopologyDefinition } from "./define.js";
import { DEFINITION_SHAPES, importsOf } from "./define.js";
import type { Grid, Variant } from "./grid.js";
import { SECTIONS, variantOf } from "./grid.js";

interface Definitions {
  dataset: TaskDefinition;
  method: MethodDefinition;
  topology: TopologyDefinition;
}
type Kind = keyof Definitions;

/** What a cell's method, dataset or topology stands for. */
export interface Choice<K extends Kind = Kind> extends Variant {
  kind: K;
  origin: "name" | "file" | "code";
  /** The option's value, or the definition's own name. */
  given: string;
  /** Its name in results, which hold no paths. */
  name: string;
  definition?: Definitions[K];
}

const IS_BUILT_IN: Record<Kind, (name: string) => boolean> = {
  dataset: (name) => Object.hasOwn(tasks, name),
  method: (name) => Object.hasOwn(methods, name),
  topology: (name) => isBuiltIn(name) || isCodingAgent(name),
};

export function isFile(grid: Grid, kind: Kind, value: string): boolean {
  return !Object.hasOwn(grid[SECTIONS[kind]], value) && /[./\\]/.test(value);
}

export function choose<K extends Kind>(grid: Grid, kind: K, value: string | Definitions[K]): Choice<K> {
  if (typeof value === "string") {
    const found = { kind, given: value, ...variantOf(grid, SECTIONS[kind], value) };
    return isFile(grid, kind, value)
      ? { ...found, origin: "file", name: parse(value).name }
      : { ...found, origin: "name", name: value };
  }
  validate(DEFINITION_SHAPES[kind], value, kind);
  const { name } = value;
  const code = { kind, origin: "code" as const, given: name, definition: value };
  // An entry of the grid with no base of its own holds settings for the definition.
  const entry = variantOf(grid, SECTIONS[kind], name);
  const isTaken = IS_BUILT_IN[kind](name) || (entry.base ?? (kind === "topology" ? "single" : name)) !== name;
  if (!isTaken) return { ...entry, ...code, name };
  return { ...code, name: `${name}-in-code`, base: name, settings: {}, dir: process.cwd(), source: name };
}

/** The definition that was passed in or that a module exports, with the hash that stands for it in an identity. */
export async function loadDefinition<K extends Kind>({
  kind,
  definition,
  given,
  base = given,
  dir,
}: Choice<K>): Promise<{ definition: Definitions[K]; code: string } | undefined> {
  if (definition)
    return { definition, code: hash(definition.version ?? "", sourcesIn(definition), importsOf(definition)) };
  const path = resolve(dir, base);
  if (!/\.[cm]?[jt]s$/.test(base) || !existsSync(path)) return undefined;
  const { exported, code } = await importOwn(path, base);
  validate(DEFINITION_SHAPES[kind], exported, `${base}: its default export`);
  return { definition: exported as Definitions[K], code };
}

function sourcesIn(definition: object): string[] {
  const tools = "tools" in definition && Array.isArray(definition.tools) ? definition.tools : [];
  return [definition, ...tools]
    .flatMap(Object.values)
    .filter((value) => typeof value === "function")
    .map(String);
}
