import { parse } from "yaml";
import type { ToolDefinition } from "../../../core/tool.js";
import { readAsset } from "../../../system/assets.js";

/** A tool's baseline texts and arguments, from a file that ships with the package. */
export function definitionIn(path: string, name: string): ToolDefinition {
  return { name, ...parse(readAsset(path))[name] };
}
