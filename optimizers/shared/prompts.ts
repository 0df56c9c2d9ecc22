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
    format: formatRule(lab, "is given to the agent"),
  });
}

/** A line of a list, where the task has an answer format of its own. */
export function formatRule({ task, legacy }: Lab, given = "is given"): string {
  return task.contract || legacy ? `\n- The format of the final answer ${given} separately. Do not contradict it.` : "";
}

export function bullets(items: readonly string[]): string {
  return items.map((item) => `- ${item}`).join("\n");
}

export function orNone(text: string): string {
  return text.trim() ? text : "(none)";
}
