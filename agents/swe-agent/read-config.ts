import { InputError, messageOf } from "../../core/errors.js";
import { isRecord } from "../../core/json.js";
import { readText } from "../../system/input.js";
import { yamlValue } from "../../tools/bundles/yaml.js";
import type { AgentConfig } from "./config.js";
import { currentConfig } from "./config-current.js";
import { legacyConfig } from "./config-legacy.js";
import { variablesIn } from "./templates.js";

function generationOf(value: unknown): "current" | "legacy" | undefined {
  if (!isRecord(value)) return undefined;
  if ("agent" in value) return "current";
  return ["system_template", "instance_template", "command_files"].some((key) => key in value) ? "legacy" : undefined;
}

/** Whether a YAML file is a SWE-agent config, of either generation. */
export function isAgentConfig(path: string): boolean {
  return generationOf(yamlValue(readText(path), path)) !== undefined;
}

export function readAgentConfig(path: string): AgentConfig {
  const value = yamlValue(readText(path), path);
  const generation = generationOf(value);
  if (!generation) {
    throw new InputError(
      `${path} is not a SWE-agent config: it has neither "agent" nor, as in 0.7, "system_template".`,
    );
  }
  const config = generation === "legacy" ? legacyConfig(path, value) : currentConfig(path, value);
  for (const [name, text] of Object.entries(config.templates)) {
    try {
      variablesIn(text ?? "", config.legacy);
    } catch (error) {
      const spoken = name.replace(/[A-Z]/g, (letter) => ` ${letter.toLowerCase()}`);
      throw new InputError(`${path}: the ${spoken} template is not valid: ${messageOf(error)}.`);
    }
  }
  if (!config.demonstrations.length && config.references.some(({ source }) => !source)) {
    config.warnings.push(`${path}: no entry of its demonstrations is by the agent "${config.role}", so none is shown.`);
  }
  return config;
}

/** Why a config cannot be run, if it would send an empty task. Its tools can still be checked. */
export function lacksTask({ templates, legacy }: AgentConfig, path: string): string | undefined {
  const [slot, told] = [
    legacy ? "issue" : "problem_statement",
    [templates.system, templates.instance, templates.strategy],
  ];
  if (variablesIn(told.join("\n"), legacy).includes(slot)) return undefined;
  return `${path}: the model would never see the task. Put ${legacy ? `{${slot}}` : `{{${slot}}}`} in its instance_template.`;
}
