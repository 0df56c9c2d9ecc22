import { clip } from "../../../core/text.js";
import type { Tool } from "../../../core/tool.js";
import { readAsset } from "../../../system/assets.js";
import { whyStopped } from "../programs/judge.js";
import type { Interpreter } from "../python/interpreter.js";
import { parseLiteral } from "../python/parse.js";

const SECONDS = 10;
const MAX_NAME = 64;

/** The packages that ToolHop's functions import: each module, and its name on PyPI. */
export const PACKAGES: Record<string, string> = {
  ...Object.fromEntries(
    ["babel", "dicttoxml", "holidays", "numpy", "pytz", "roman", "sympy"].map((name) => [name, name]),
  ),
  dateutil: "python-dateutil",
};

export interface ToolSchema {
  name: string;
  description: string;
  parameters: Record<string, unknown>;
}

export interface Toolbox {
  schemas: ToolSchema[];
  /** Python sources, in the schemas' order. */
  sources: string[];
}

/** Those of `modules` that a row's functions import. */
export function imported({ sources }: Toolbox, modules: string[]): string[] {
  const lines = sources.flatMap((source) => source.split("\n")).filter((line) => /^\s*(import|from)\s/.test(line));
  const names = new Set(lines.flatMap((line) => line.split(/\W+/)));
  return modules.filter((module) => names.has(module));
}

/** A row's functions as tools. Each call runs in a sandbox of its own. A repeated name gets a number. */
export function rowTools({ schemas, sources }: Toolbox, python: Interpreter, resultCharacters: number): Tool[] {
  const program = { code: readAsset("tasks/benchmarks/toolhop/call_tool.py"), function: "main", seconds: SECONDS };
  return schemas.map((schema, index) => {
    const namesakes = schemas.filter(({ name }) => name === schema.name);
    const suffix = namesakes.length > 1 ? `__${namesakes.indexOf(schema)}` : "";
    return {
      name: schema.name.slice(0, MAX_NAME - suffix.length) + suffix,
      docstring: schema.description,
      arguments: [],
      parameters: schema.parameters,
      async call(_input, rawInput) {
        const [run] = await python.run(program, [
          JSON.stringify([sources, index, schema.name, rawInput.trim() || "{}"]),
        ]);
        const result = parseLiteral(run.returned ?? "");
        return typeof result === "string"
          ? clip(result, resultCharacters)
          : `ERROR: the tool ${whyStopped(run, SECONDS)}.`;
      },
    };
  });
}
