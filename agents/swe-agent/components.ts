import type { Components } from "../../core/candidate.js";
import { isToolText } from "../../core/candidate.js";
import type { ComponentDescriptor } from "../../core/component.js";
import { literalComponent } from "../../core/component.js";
import { messageOf } from "../../core/errors.js";
import { toolComponents } from "../../core/tool.js";
import { docstringFault } from "../../tools/bundles/toolset.js";
import { type AgentConfig, ownCommands } from "./config.js";
import { variablesIn, withoutRaw } from "./templates.js";

export function systemComponent({ role }: AgentConfig): string {
  return `role/${role}`;
}

export function instanceComponent({ role }: AgentConfig): string {
  return `role/${role}/instance`;
}

/** The two templates, and the tool texts that a model gets to read. Editing any other would only waste rollouts. */
export function componentsOf(config: AgentConfig): Components {
  const { system, instance, strategy = "", nextStep = "" } = config.templates;
  const listed = [system, instance, strategy, nextStep].some((text) =>
    variablesIn(text, config.legacy).includes("command_docs"),
  );
  const shown = config.parser === "function_calling" || listed ? ownCommands(config) : [];
  const tools = config.docsLayout === "brief" ? shown.map((command) => ({ ...command, arguments: [] })) : shown;
  return { [systemComponent(config)]: system, [instanceComponent(config)]: instance, ...toolComponents(tools) };
}

/** Templates are Jinja, or format strings in SWE-agent 0.7. Docstrings are always format strings. */
export function describeText(config: AgentConfig, component: string, baselineText: string): ComponentDescriptor {
  const variables = isToolText(component) ? [] : variablesIn(baselineText, config.legacy);
  const isJinja = !isToolText(component) && !config.legacy;
  return {
    ...literalComponent(component, baselineText),
    syntax: isJinja ? "jinja" : "placeholders",
    keep: isJinja ? variables : variables.map((name) => `{${name}}`),
    fault: (text) => refuseText(config, component, text, baselineText),
  };
}

/** Why SWE-agent would refuse a text, or be broken by it. */
export function refuseText(
  config: AgentConfig,
  component: string,
  text: string,
  baselineText: string,
): string | undefined {
  if (text.includes("\0")) return "holds a NUL character";
  if (ownCommands(config).some(({ name }) => component === `tool/${name}`))
    return docstringFault(text, config.toolset.env);
  return component.startsWith("role/") ? refuseTemplate(config, text, baselineText) : undefined;
}

export function refuseTemplate(
  { legacy, toolset }: { legacy: boolean; toolset: { env: object } },
  text: string,
  baselineText: string,
): string | undefined {
  try {
    const [had, has] = [variablesIn(baselineText, legacy), variablesIn(text, legacy)];
    const lost = had.find((variable) => !has.includes(variable));
    if (lost) return `drops the template variable ${lost}`;
    const added = has.find((variable) => !had.includes(variable) && !Object.hasOwn(toolset.env, variable));
    if (added) return `uses the unknown template variable ${added}`;
    if (legacy) return undefined;
    // Only what is plainly the same in Python's Jinja is let through. A new loop could also run without end.
    const tags = withoutRaw(text).match(/\{\{.*?\}\}|\{%.*?%\}/gs) ?? [];
    const novel = tags.find(
      (tag) => !baselineText.includes(tag) && !/^\{\{ *(\w+|'[{}%#]+'|"[{}%#]+") *\}\}$/.test(tag),
    );
    if (novel) return `adds the template code ${novel}`;
    return undefined;
  } catch (error) {
    return legacy ? messageOf(error) : `is not a valid template (${messageOf(error)})`;
  }
}
