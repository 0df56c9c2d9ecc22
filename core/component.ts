import type { Candidate } from "./candidate.js";
import { kindOf, looksLikeJinja, roleOf, textOf } from "./candidate.js";
import { messageOf } from "./errors.js";
import { render, variablesOf } from "./template.js";
import type { Topology } from "./topology.js";

/** Some hosted APIs refuse longer tool descriptions. */
const MAX_LENGTH = { tool: 1024, role: 16_000, file: 16_000 };

/** What one of a candidate's texts is, and what an edit of it must respect. */
export interface ComponentDescriptor {
  kind: "role" | "tool" | "file";
  /** For a file, what it is and when the agent reads it. */
  purpose?: string;
  /** `placeholders` are filled by a program whose template language is not Jinja, or is unknown. */
  syntax: "literal" | "jinja" | "placeholders";
  maxLength: number;
  /** The variables or placeholders that must survive an edit. */
  keep: string[];
  /** How a text would break the component, in words that follow its name. */
  fault(text: string): string | undefined;
}

export function literalComponent(name: string, baselineText: string): ComponentDescriptor {
  const kind = kindOf(name);
  const maxLength = Math.max(MAX_LENGTH[kind], baselineText.length * 2);
  return { kind, syntax: "literal", maxLength, keep: [], fault: () => undefined };
}

export function jinjaComponent(name: string, baselineText: string): ComponentDescriptor {
  const fault = (text: string): string | undefined => templateFault(text, baselineText);
  return {
    ...literalComponent(name, baselineText),
    syntax: "jinja",
    keep: variablesIfValid(baselineText) ?? [],
    fault,
  };
}

/** The descriptor of one of a baseline's components. */
export function describeComponent(
  { describe }: Pick<Topology, "describe">,
  baseline: Candidate,
  name: string,
): ComponentDescriptor {
  const text = textOf(baseline, name);
  const isTemplate = roleOf(name) && looksLikeJinja(text) && !baseline.literal?.includes(name);
  return (describe ?? (isTemplate ? jinjaComponent : literalComponent))(name, text);
}

/** A text's variables, or nothing if it is not valid Jinja. */
export function variablesIfValid(text: string): string[] | undefined {
  try {
    return variablesOf(text);
  } catch {
    return undefined;
  }
}

function templateFault(text: string, baselineText: string): string | undefined {
  try {
    const [had, has] = [variablesOf(baselineText), variablesOf(text)];
    const lost = had.find((variable) => !has.includes(variable));
    if (lost) return `drops the template variable ${lost}`;
    const added = has.find((variable) => !had.includes(variable));
    if (added) return `uses the unknown template variable ${added}`;
    // A model's loop or macro could run without end.
    const allowed = statementsOf(baselineText);
    for (const statement of statementsOf(text)) {
      if (!allowed.includes(statement)) return "adds a template loop, macro or assignment";
      allowed.splice(allowed.indexOf(statement), 1);
    }
    const standIns = Object.fromEntries(has.map((variable) => [variable, variable]));
    if (rendersWith(baselineText, standIns)) render(text, standIns);
    return undefined;
  } catch (error) {
    return `is not a valid template (${messageOf(error)})`;
  }
}

function statementsOf(template: string): string[] {
  return [...(template.match(/\{%[-+\s]*(for|macro|set)\b[^%]*/g) ?? [])];
}

/** A baseline that reads lists or objects cannot be tried with texts in their place, and nor can its children. */
function rendersWith(template: string, variables: Record<string, string>): boolean {
  try {
    render(template, variables);
    return true;
  } catch {
    return false;
  }
}
