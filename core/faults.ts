import type { z } from "zod";
import { maxBy } from "./lists.js";
import { head, suggest } from "./text.js";

/** What is wrong at one place in some outside input, and how to put it right. */
export interface Fault {
  path: PropertyKey[];
  text: string;
}

type Issue = z.core.$ZodIssue;

const KINDS: Record<string, string> = {
  string: "text",
  number: "a number",
  int: "a whole number",
  boolean: "true or false",
  array: "a list, such as [a, b]",
  object: "keys with values",
  record: "keys with values",
};

/** Zod's issues in a user's words. A mistyped key comes first, since it often explains a missing one. */
export function faultsOf(
  schema: z.ZodType,
  input: unknown,
  issues: readonly Issue[],
  base: PropertyKey[] = [],
): Fault[] {
  const mistyped = (issue: Issue): number => Number(issue.code === "unrecognized_keys");
  return issues
    .toSorted((a, b) => mistyped(b) - mistyped(a))
    .slice(0, 20)
    .flatMap((issue): Fault[] => {
      const path = [...base, ...issue.path];
      const value = path.reduce((parent, key) => (parent as Record<PropertyKey, unknown> | undefined)?.[key], input);
      if (issue.code === "unrecognized_keys") {
        const known = keysAt(schema, path);
        const unknown = issue.keys.slice(0, 20);
        return unknown.map((key) => ({ path: [...path, key], text: `there is no such key. ${nearest(key, known)}` }));
      }
      if (value === undefined && path.length) return [{ path, text: "this is missing. Add it." }];
      if (issue.code === "invalid_union" && issue.errors.length) {
        return faultsOf(schema, input, maxBy(issue.errors, closeness), path);
      }
      return [{ path, text: describe(issue, value) }];
    });
}

/** How well input fits one form of a union: one of the right type beats one of another, then fewer faults win. */
function closeness(issues: readonly Issue[]): number {
  const atTop = issues.filter((issue) => !issue.path.length);
  if (atTop.some((issue) => issue.code === "invalid_type")) return -2000;
  return atTop.some((issue) => issue.code === "invalid_value") ? -1000 : -issues.length;
}

function describe(issue: Issue, value: unknown): string {
  const shown = head(JSON.stringify(value, (_key, item) => (typeof item === "bigint" ? String(item) : item)) ?? "", 60);
  if (issue.code === "invalid_value")
    return `${shown} is not allowed. ${nearest(String(value), issue.values.map(String))}`;
  if (issue.code === "invalid_key") return issue.issues[0]?.message ?? issue.message;
  if (issue.code === "invalid_format" && issue.format === "url") {
    return `${shown} is not a URL. Write it as http://localhost:8000/v1 is written.`;
  }
  if (issue.code !== "invalid_type" || !issue.message.startsWith("Invalid input")) return issue.message;
  const kind = KINDS[issue.expected] ?? issue.expected;
  if (value === null) return `this is empty. Give ${kind}, or remove the key.`;
  const found = `expected ${kind}, but found ${shown}.`;
  if (issue.expected === "string" && !Array.isArray(value)) return `${found} Put quotes round it.`;
  return /^"(-?[\d.]+|true|false)"$/.test(shown) && issue.expected !== "array" ? `${found} Remove the quotes.` : found;
}

function nearest(name: string, known: string[]): string {
  const plain = (text: string): string => text.toLowerCase().replace(/[\s_-]/g, "");
  return suggest(known.find((key) => plain(key) === plain(name)) ?? head(name, 100), known);
}

/** The parts of a schema's definition that lead to other schemas. */
interface Definition {
  shape?: Record<PropertyKey, z.ZodType>;
  options?: z.ZodType[];
  innerType?: z.ZodType;
  in?: z.ZodType;
  out?: z.ZodType;
  element?: z.ZodType;
  valueType?: z.ZodType;
}

/** The keys that a schema knows at a path. */
function keysAt(schema: z.ZodType | undefined, path: readonly PropertyKey[]): string[] {
  if (!schema) return [];
  const { shape, options, innerType, in: before, out, element, valueType } = schema.def as Definition;
  const forms = options ?? [innerType, before, out].filter(Boolean);
  if (forms.length) return [...new Set(forms.flatMap((form) => keysAt(form, path)))];
  const [step, ...rest] = path;
  if (step === undefined) return Object.keys(shape ?? {});
  return keysAt(shape && Object.hasOwn(shape, step) ? shape[step] : (element ?? valueType), rest);
}
