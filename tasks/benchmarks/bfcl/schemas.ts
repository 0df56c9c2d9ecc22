import { z } from "zod";

export interface Parameter {
  type?: string;
  items?: Parameter;
  properties?: Record<string, Parameter>;
  required?: string[];
}

const Parameter: z.ZodType<Parameter> = z.lazy(() =>
  z.looseObject({
    type: z.string().optional(),
    items: Parameter.optional(),
    properties: z.record(z.string(), Parameter).optional(),
    required: z.array(z.string()).optional(),
  }),
);

/** A function as BFCL describes it, with Python's names for types. */
export const FunctionDoc = z.object({ name: z.string(), description: z.string().default(""), parameters: Parameter });
export type FunctionDoc = z.infer<typeof FunctionDoc>;

const JSON_TYPES: Record<string, string> = { float: "number", dict: "object", tuple: "array", any: "string" };

/** The same parameters in JSON Schema's words. */
export function toJsonSchema({ type, items, properties, ...rest }: Parameter): Record<string, unknown> {
  const converted = Object.entries(properties ?? {}).map(([name, inner]) => [name, toJsonSchema(inner)]);
  return {
    ...(type && { type: JSON_TYPES[type] ?? type }),
    ...rest,
    // The checker tells 5 from 5.0 inside lists, and "number" alone would not say which is meant.
    ...(type === "float" && { format: "float" }),
    ...(items && { items: toJsonSchema(items) }),
    ...(properties && { properties: Object.fromEntries(converted) }),
  };
}

/** Functions by a name that every server accepts: no dots, at most 64 characters, and no two alike. */
export function byToolName(functions: readonly FunctionDoc[]): Map<string, FunctionDoc> {
  const named = new Map<string, FunctionDoc>();
  for (const doc of functions) {
    const plain = doc.name.replace(/[^\w-]/g, "_").slice(0, 64);
    const taken = named.has(plain) || (plain !== doc.name && functions.some((other) => other.name === plain));
    named.set(taken ? `${plain.slice(0, 58)}__${named.size}` : plain, doc);
  }
  return named;
}
