import { resolve } from "node:path";
import { z } from "zod";
import { InputError } from "../core/errors.js";
import type { TaskContext } from "../core/task.js";
import { validate } from "../core/validate.js";
import { SplitSizes } from "./split-counts.js";

/** How a setting is written as text, in a flag or a variable. A `program` is a path only if it has a slash. */
export type Form = "text" | "number" | "list" | "path" | "program" | "splits" | "switch";

/** One key of a task's entry in `grid.yaml`. Its flag, variable, help and part in conformance all follow from this. */
export interface Setting<Schema extends z.ZodType = z.ZodType> {
  schema: Schema;
  /** A location says where things are. Changing anything else departs from the grid. */
  role: "location" | "measured";
  form?: Form;
  /** With help, it has a flag. `value` names the flag's argument. */
  help?: string;
  value?: string;
  variable?: string;
  /** A variable wins over the grid, unless this is set. */
  gridWins?: boolean;
}

export type DeclaredSettings = Record<string, Setting>;
export type ValuesOf<Declared extends DeclaredSettings> = {
  [Name in keyof Declared]: z.output<Declared[Name]["schema"]>;
};

type Details = Omit<Setting, "schema" | "role">;

export function measured<Schema extends z.ZodType>(schema: Schema, details: Details = {}): Setting<Schema> {
  return { schema, role: "measured", ...details };
}

export function location<Schema extends z.ZodType>(schema: Schema, details: Details = {}): Setting<Schema> {
  return { schema, role: "location", ...details };
}

export const Path = z.string().min(1).optional();

/** What every task has, a user's task file included. */
export const COMMON_SETTINGS = {
  data: location(Path, { form: "path", value: "path", help: "local rows, in place of the task's own" }),
  splits: measured(
    z
      .union([z.string().min(1), SplitSizes], "expected a file of ID lists, or counts of train, validation and test")
      .optional(),
    {
      form: "splits",
      value: "counts|file",
      help: "train, validation and test: counts such as 12,6,6, or JSON lists of IDs",
    },
  ),
};
export type CommonSettings = Partial<ValuesOf<typeof COMMON_SETTINGS>>;

export const PYTHON = location(z.string().min(1).default("python3"), {
  form: "program",
  value: "program",
  help: "the interpreter (default: python3)",
});

/** The bytes that a called function may use, by a variable that MAS-PromptBench reads too. */
export function memoryBytes(variable: string): Setting<z.ZodType<number | undefined>> {
  return measured(z.int().min(0).optional(), { form: "number", variable });
}

/** Checks a task's settings, fills in the defaults, and makes paths whole from `dir`. */
export function readSettings<Declared extends DeclaredSettings>(
  task: string,
  declared: Declared,
  given: Record<string, unknown>,
  { dir }: Pick<TaskContext, "dir">,
): ValuesOf<Declared> {
  const shape = Object.fromEntries(Object.entries(declared).map(([name, { schema }]) => [name, schema]));
  const values = Object.entries(validate(z.strictObject(shape), given, `Settings of ${task}`));
  return Object.fromEntries(
    values.map(([name, value]) => [name, withWholePath(declared[name]?.form, value, dir)]),
  ) as never;
}

function withWholePath(form: Form | undefined, value: unknown, dir: string): unknown {
  if (typeof value !== "string") return value;
  return form === "path" || form === "splits" || (form === "program" && value.includes("/"))
    ? resolve(dir, value)
    : value;
}

/** The value that a flag's or a variable's text stands for. A path there starts from the current folder. */
export function fromText(form: Form | undefined, text: string): unknown {
  if (form === "list") return text.split(",").filter(Boolean);
  if (form === "number") {
    if (text.trim() && Number.isFinite(Number(text))) return Number(text);
    throw new InputError("Give a number.");
  }
  if (form !== "splits" || !/^[\d\s]*,[\d,\s]*$/.test(text)) return withWholePath(form, text, ".");
  const [train, validation, test, ...more] = (text.match(/\d+/g) ?? []).map(Number);
  if (test !== undefined && !more.length) return { train, validation, test };
  throw new InputError("Give three counts, for train, validation and test, such as 12,6,6.");
}
