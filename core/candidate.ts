import { z } from "zod";
import { hash } from "./hash.js";

export const Communication = z.enum(["freeform", "semi_structured", "structured_soft"]);
export type Communication = z.infer<typeof Communication>;

export const Role = z.object({
  name: z.string(),
  /** What the role is for, in a sentence. */
  duty: z.string(),
  tools: z.union([z.literal("all"), z.array(z.string())]),
  /** Whether it is given the task's output contract. */
  answers: z.boolean(),
  /** Requests per turn, where that is below the task's limit. */
  steps: z.int().positive().optional(),
});
export type Role = z.infer<typeof Role>;

/** Who is in a team, and how they are wired. */
export const Team = z.object({
  /** The name that results show, such as `centralized_r8`. */
  name: z.string(),
  /** The rule that runs it, such as `centralized`. */
  topology: z.string(),
  size: z.int().positive(),
  communication: Communication,
  /** In speaking order; a manager comes first. Replicas and peers share one role. */
  roles: z.array(Role).min(1),
  /** Hand-offs between roles, as [from, to]. */
  edges: z.array(z.tuple([z.string(), z.string()])),
  /** The speakers that a masked run may leave out. */
  players: z.array(z.string()),
  /** Whatever else the topology needs, such as a turn cap. */
  settings: z.record(z.string(), z.json()),
});
export type Team = z.infer<typeof Team>;

export const Components = z.record(z.string(), z.string());
export type Components = z.infer<typeof Components>;

export const Candidate = z.object({
  id: z.string(),
  /** `role/<role>`, `tool/<tool>`, `tool/<tool>/<argument>` and `file/<path>`, each with its text. */
  components: Components,
  team: Team,
  /** Per role, literal text that follows its prompt. No template engine reads it. */
  demonstrations: z.record(z.string(), z.string()),
  /** Role texts that look like Jinja, and reach the model as they are. */
  literal: z.array(z.string()).optional(),
});
export type Candidate = z.infer<typeof Candidate>;

/** A text without Jinja's marks reads the same either way, so `literal` leaves its candidate's ID alone. */
export function makeCandidate(
  components: Components,
  team: Team,
  demonstrations: Components = {},
  literalTexts: readonly string[] = [],
): Candidate {
  const literal = Object.keys(components)
    .filter((name) => literalTexts.includes(name) && roleOf(name) && looksLikeJinja(components[name] ?? ""))
    .sort();
  if (!literal.length) return { id: hash(components, team, demonstrations), components, team, demonstrations };
  return { id: hash(components, team, demonstrations, literal), components, team, demonstrations, literal };
}

export function looksLikeJinja(text: string): boolean {
  return /\{[{%#]/.test(text);
}

export function isToolText(component: string): boolean {
  return component.startsWith("tool/");
}

/** Where in the workspace a component lies, if it is a file. */
export function pathOf(component: string): string | undefined {
  return component.startsWith("file/") ? component.slice("file/".length) : undefined;
}

export function kindOf(component: string): "role" | "tool" | "file" {
  return isToolText(component) ? "tool" : pathOf(component) ? "file" : "role";
}

/** The role that a component belongs to. A tool text or a file has none. */
export function roleOf(component: string): string | undefined {
  return component.startsWith("role/") ? component.split("/")[1] : undefined;
}

/** The text of a component that must exist. */
export function textOf(candidate: Candidate, component: string): string {
  const text = candidate.components[component];
  if (text === undefined) throw new Error(`The candidate has no component "${component}"`);
  return text;
}

/** The components of `child` that `parent` lacks, or words differently. */
export function changedComponents(parent: Candidate, child: Candidate): string[] {
  return Object.keys(child.components).filter((name) => child.components[name] !== parent.components[name]);
}
