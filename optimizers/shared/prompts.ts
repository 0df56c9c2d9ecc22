import type { Lab } from "../../core/lab.js";
import { fillAsset } from "../../system/assets.js";

export type Prompts = (name: string, values: Record<string, string | number>) => string;

/** Fills the prompts in one method's folder. */
export function promptsOf(folder: string): Prompts {
  return (name, values) => fillAsset(`optimizers/${folder}/prompts/${name}.md`, values);
}

/** The rules that a new text for a role or a file obeys. */
export function rulesFor(lab: Lab, component: string): string {
  const prompt = promptsOf("shared");
  const { syntax, keep, purpose } = lab.describe(component);
  const kind = syntax === "placeholders" && !keep.length ? "literal" : syntax;
  return prompt("rules", {
    syntax: purpose ?? prompt(`syntax-${kind}`, { keep: keep.join(" ") }),
    format: formatRule(lab),
  });
}

/** An item of a list that shows the task's contract, where it has one. */
export function formatRule({ task }: Lab): string {
  return task.contract ? `\n${promptsOf("shared")("contract", { contract: task.contract })}` : "";
}

/**
 * The values of a request that shows a prompt's current text. A task with no description of its own is described by its
 * baseline prompt, and such a copy would go stale.
 */
export function besideText<Values extends Record<string, string>>({ task, seed }: Lab, values: Values): Values {
  const prompt = task.description.trim();
  if (!prompt || !Object.values(seed.components).some((text) => text.includes(prompt))) return values;
  const about = Object.entries(values).filter(([name]) => ["task", "duty", "team"].includes(name));
  return {
    ...values,
    ...Object.fromEntries(
      about.map(([name, text]) => [name, text.replaceAll(prompt, "what its instructions below say.")]),
    ),
  };
}

export function bullets(items: readonly string[]): string {
  return items.map((item) => `- ${item}`).join("\n");
}

export function orNone(text: string): string {
  return text.trim() ? text : "(none)";
}
