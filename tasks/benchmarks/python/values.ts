import { floatText } from "./text.js";

/** A Python value. An `int` is a bigint and a `float` a number, since scorers tell 5 from 5.0. */
export type Value = null | boolean | bigint | number | string | Value[] | Dict | Group;
export type Dict = Map<Value, Value>;

export class Group {
  constructor(
    readonly kind: "tuple" | "set",
    readonly items: Value[],
  ) {}
}

/** The name of a value's Python type. */
export function typeOf(value: Value): string {
  if (value === null) return "None";
  if (value instanceof Group) return value.kind;
  if (typeof value === "object") return Array.isArray(value) ? "list" : "dict";
  return { boolean: "bool", bigint: "int", number: "float", string: "str" }[typeof value as "string"];
}

/** Text that two values share when Python calls them equal: 1, 1.0 and True do; a tuple and a list do not. */
export function equalityKey(value: Value): string {
  if (typeof value === "string") return JSON.stringify(value);
  if (typeof value === "boolean" || Number.isInteger(value)) return String(BigInt(value as number));
  if (value === null || typeof value !== "object") return String(value);
  if (Array.isArray(value)) return `[${value.map(equalityKey)}]`;
  if (value instanceof Map) return `{${[...value].map((pair) => pair.map(equalityKey).join(":")).sort()}}`;
  const items = value.items.map(equalityKey);
  return value.kind === "tuple" ? `(${items})` : `<${[...new Set(items)].sort()}>`;
}

/** Python's `==`, except that NaN equals itself. */
export function equal(a: Value, b: Value): boolean {
  return equalityKey(a) === equalityKey(b);
}

/** A tuple as a list, and anything else as it is. */
export function untupled(value: Value): Value {
  return value instanceof Group && value.kind === "tuple" ? value.items : value;
}

/** `json.dumps`. Tuples and sets become lists. */
export function toJson(value: Value): string {
  if (typeof value === "string") return JSON.stringify(value);
  if (typeof value === "number" && Number.isFinite(value)) return floatText(value);
  if (value === null || typeof value !== "object") return String(value);
  if (!(value instanceof Map)) return `[${(value instanceof Group ? value.items : value).map(toJson).join(", ")}]`;
  const member = ([key, item]: [Value, Value]): string =>
    `${JSON.stringify(typeof key === "string" ? key : toJson(key))}: ${toJson(item)}`;
  return `{${[...value].map(member).join(", ")}}`;
}

/** The value as a Python literal. */
export function toLiteral(value: Value): string {
  if (typeof value === "string") {
    const escapes: Record<string, string> = { '\\"': '"', "'": "\\'" };
    const inner = JSON.stringify(value).slice(1, -1);
    return `'${inner.replace(/\\.|'/g, (part) => escapes[part] ?? part)}'`;
  }
  if (typeof value === "number") return floatText(value).replace("inf", "1e999");
  if (typeof value === "bigint") return String(value);
  if (value === null || typeof value === "boolean") return value === null ? "None" : value ? "True" : "False";
  if (Array.isArray(value)) return `[${value.map(toLiteral).join(", ")}]`;
  if (value instanceof Map) return `{${[...value].map((pair) => pair.map(toLiteral).join(": ")).join(", ")}}`;
  const items = value.items.map(toLiteral).join(", ");
  if (value.kind === "set") return items ? `{${items}}` : "set()";
  return `(${items}${value.items.length === 1 ? "," : ""})`;
}
