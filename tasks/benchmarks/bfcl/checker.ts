// The rules of BFCL's AST checker for Python functions (Patil et al., 2025). Each check returns what is wrong, if anything.
import { clip } from "../../../core/text.js";
import { type Dict, equal, toJson, typeOf, type Value } from "../python/values.js";
import type { FunctionDoc, Parameter } from "./schemas.js";

/** A call that is wanted: for each argument, the values allowed. An allowed "" means that it may be left out. */
export interface GoldCall {
  name: string;
  allowed: Map<Value, Value[]>;
}

const PYTHON_TYPES: Record<string, string> = {
  string: "str",
  integer: "int",
  float: "float",
  boolean: "bool",
  array: "list",
  tuple: "list",
  dict: "dict",
  any: "str",
};

/** What is wrong with a list of `{name: arguments}` calls. */
export function checkCalls(
  category: string,
  functions: FunctionDoc[],
  gold: GoldCall[],
  calls: Value[],
): string | undefined {
  if (calls.length !== gold.length) {
    return `The request needs ${gold.length} call(s), to ${gold.map(({ name }) => name).join(", ")}, not ${calls.length}.`;
  }
  const unused = [...calls];
  for (const wanted of gold) {
    const doc = category === "simple" ? functions[0] : functions.find(({ name }) => name === wanted.name);
    if (!doc) return `The expected function ${wanted.name} is not among those offered.`;
    const faults = unused.map((call) => checkCall(doc, wanted, call));
    const match = faults.indexOf(undefined);
    // The call to the right function says the most about what went wrong.
    if (match < 0) return faults[unused.findIndex((call) => call instanceof Map && call.has(doc.name))] ?? faults[0];
    unused.splice(match, 1);
  }
  return undefined;
}

function checkCall({ name, parameters }: FunctionDoc, { allowed }: GoldCall, call: Value): string | undefined {
  const given = call instanceof Map ? call.get(name) : undefined;
  if (given === undefined) return `A call to ${name} is missing.`;
  if (!(given instanceof Map)) return `The arguments of ${name} must be an object.`;
  const { properties = {}, required = [] } = parameters;
  const needed = [...required, ...[...allowed].filter(([, values]) => !values.includes("")).map(([key]) => key)];
  const missing = needed.find((argument) => !given.has(argument));
  if (missing !== undefined) return `${name} lacks the argument ${toJson(missing)}.`;
  for (const [argument, value] of given) {
    const parameter = Object.hasOwn(properties, String(argument)) ? properties[String(argument)] : undefined;
    const values = allowed.get(argument);
    if (!parameter || !values) return `${name} should not be given the argument ${shown(argument)}.`;
    const fault = checkArgument(parameter, values, value);
    if (fault) return `In ${name}, the argument ${shown(argument)} ${fault}.`;
  }
  return undefined;
}

function checkArgument({ type = "any", items }: Parameter, allowed: Value[], given: Value): string | undefined {
  const value = type === "float" && typeof given === "bigint" ? Number(given) : given;
  const expected = PYTHON_TYPES[type];
  const itemType = expected === "list" ? PYTHON_TYPES[items?.type ?? ""] : undefined;
  if (!hasType(value, expected, allowed)) return `must be of type ${type}, but ${shown(given)} is not`;
  if (Array.isArray(value) && itemType) {
    const fits = (one: Value): boolean => !Array.isArray(one) || value.every((item) => hasType(item, itemType, one));
    if (!allowed.some(fits)) return `must hold items of type ${items?.type}, but ${shown(given)} does not`;
  }
  // Gold of another type than the schema's is a literal, such as a variable's name, and must match exactly.
  const literal = (goldType(allowed) ?? expected) !== expected;
  if (allowed.some((one) => (literal ? equal(value, one) : matches(value, one, itemType)))) return undefined;
  const options = allowed.map((one) => (one === "" ? "left out" : shown(one)));
  return `is ${shown(given)}, but should be ${options.join(" or ")}`;
}

function goldType(allowed: Value[]): string | undefined {
  const first = allowed.find((value) => value !== "");
  return first === undefined ? undefined : typeOf(first);
}

function hasType(value: Value, expected: string | undefined, allowed: Value[]): boolean {
  return typeOf(value) === expected || typeOf(value) === goldType(allowed);
}

function matches(value: Value, allowed: Value, itemType: string | undefined): boolean {
  if (value instanceof Map) return fitsDict(value, allowed);
  if (!Array.isArray(value)) return equal(folded(value), folded(allowed));
  const wanted = allowed === "" ? [] : allowed;
  if (!Array.isArray(wanted) || wanted.length !== value.length) return false;
  if (itemType !== "dict") return equal(value.map(folded), wanted.map(folded));
  return value.every((item, index) => item instanceof Map && fitsDict(item, wanted[index] ?? null));
}

function fitsDict(value: Dict, allowed: Value): boolean {
  if (!(allowed instanceof Map) || [...value.keys()].some((key) => !allowed.has(key))) return false;
  return [...allowed].every(([key, options]) => {
    const given = value.get(key);
    if (!Array.isArray(options)) return false;
    return options.some((one) => (given === undefined ? one === "" : equal(folded(given), folded(one))));
  });
}

/** A string without the case, spaces and punctuation that the checker ignores. */
function folded(value: Value): Value {
  if (typeof value !== "string") return value;
  return value
    .replace(/[ ,./\-_*^]/g, "")
    .toLowerCase()
    .replaceAll("'", '"');
}

function shown(value: Value): string {
  return clip(toJson(value), 300);
}
