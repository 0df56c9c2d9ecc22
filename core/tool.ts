import type { Components } from "./candidate.js";
import type { FunctionSchema } from "./chat.js";
import { isRecord } from "./json.js";

export interface ToolArgument {
  name: string;
  /** A JSON Schema type. */
  type: string;
  description: string;
  required: boolean;
  items?: Record<string, string> | null;
  enum?: string[] | null;
}

/** A tool's interface. Its docstring and argument descriptions are components; nothing else can change. */
export interface ToolDefinition {
  name: string;
  docstring: string;
  arguments: ToolArgument[];
}

/** `stop` ends the agent's turn, with that outcome, once this reply's calls are answered. */
export type ToolResult = string | { output: string; stop: string };

export interface Tool extends ToolDefinition {
  /** A whole JSON Schema in place of `arguments`, for tools that come with a row. Calls are then not checked. */
  parameters?: Record<string, unknown>;
  /** A mistake of the model is a result that starts with `ERROR: `. A fault of ours is thrown. */
  call(input: Record<string, unknown>, rawInput: string): Promise<ToolResult>;
}

export function toolComponents(tools: readonly ToolDefinition[]): Components {
  const texts = tools.flatMap((tool) => [
    [`tool/${tool.name}`, tool.docstring],
    ...tool.arguments.map((argument) => [`tool/${tool.name}/${argument.name}`, argument.description]),
  ]);
  return Object.fromEntries(texts.filter(([, text]) => text));
}

/** The same tool, in a candidate's words. */
export function reword<T extends ToolDefinition & Pick<Tool, "parameters">>(tool: T, components: Components): T {
  const parameters = tool.parameters && structuredClone(tool.parameters);
  visitDescribed(parameters, (path, schema) => {
    const own = tool.arguments.find(({ name }) => name === path)?.description;
    if (own === schema.description) schema.description = components[`tool/${tool.name}/${path}`] ?? own;
  });
  return {
    ...tool,
    ...(parameters && { parameters }),
    docstring: components[`tool/${tool.name}`] ?? tool.docstring,
    arguments: tool.arguments.map((argument) => ({
      ...argument,
      description: components[`tool/${tool.name}/${argument.name}`] ?? argument.description,
    })),
  };
}

/** The descriptions in a JSON Schema, by argument. One that is nested has a dotted name, such as `edits.oldText`. */
export function describedIn(schema: unknown): Record<string, string> {
  const found = new Map<string, string>();
  visitDescribed(schema, (path, { description }) => found.has(path) || found.set(path, String(description)));
  return Object.fromEntries(found);
}

function visitDescribed(
  schema: unknown,
  visit: (path: string, schema: Record<string, unknown>) => unknown,
  path = "",
): void {
  if (!isRecord(schema)) return;
  if (path && typeof schema.description === "string") visit(path, schema);
  for (const inner of [schema.items, schema.anyOf, schema.oneOf, schema.allOf].flat())
    visitDescribed(inner, visit, path);
  for (const members of [schema.properties, schema.$defs, schema.definitions].filter(isRecord))
    for (const [name, inner] of Object.entries(members)) visitDescribed(inner, visit, path ? `${path}.${name}` : name);
}

export function functionSchema(tool: ToolDefinition & Pick<Tool, "parameters">): FunctionSchema {
  const properties = tool.arguments.map(({ name, type, description, items, enum: choices }) => [
    name,
    {
      type,
      description,
      ...(items && Object.keys(items).length && { items }),
      ...(choices?.length && { enum: choices }),
    },
  ]);
  const required = tool.arguments.filter((argument) => argument.required).map((argument) => argument.name);
  const parameters = tool.parameters ?? { type: "object", properties: Object.fromEntries(properties), required };
  return { name: tool.name, description: tool.docstring, parameters };
}
