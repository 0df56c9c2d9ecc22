import { z } from "zod";
import { InputError, messageOf } from "../../core/errors.js";
import { isRecord } from "../../core/json.js";
import { validate } from "../../core/validate.js";
import { readAsset } from "../../system/assets.js";
import { readText } from "../../system/input.js";
import { yamlValue } from "../../tools/bundles/yaml.js";
import { variablesIn } from "../swe-agent/templates.js";

export const SUBMIT = "COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT";
const FENCED_ACTION = "```mswea_bash_command\\s*\\n(.*?)\\n```";

const count = z.number().min(0);

/** The keys that decide what the agent does. The job sets the model, and the task sets the container. */
const ConfigFile = z.object({
  agent: z.object({
    system_template: z.string(),
    instance_template: z.string(),
    step_limit: count.default(0),
    cost_limit: count.default(3),
    wall_time_limit_seconds: count.default(0),
    max_consecutive_format_errors: count.default(3),
    action_observation_template: z
      .never("this is a config of mini-swe-agent 1. Move it to version 2's keys")
      .optional(),
  }),
  environment: z
    .object({
      timeout: z.number().positive().max(86_400).default(30),
      env: z.record(z.string().regex(/^[A-Za-z_]\w*$/), z.coerce.string()).default({}),
    })
    .prefault({}),
  model: z
    .object({
      observation_template: z.string().optional(),
      format_error_template: z.string().default("{{ error }}"),
      action_regex: z.string().optional(),
      model_class: z.string().optional(),
      multimodal_regex: z.literal("", "images are not supported. Leave it out").optional(),
    })
    .prefault({}),
});
type ConfigFile = z.infer<typeof ConfigFile>;

export interface MiniConfig extends Pick<ConfigFile, "agent" | "environment"> {
  observation: string;
  formatError: string;
  /** How a command is found in a reply's text. Without it, commands are tool calls. */
  actionPattern?: string;
  /** Whether the agent is told to print its patch. Otherwise the checkout's changes count. */
  printsPatch: boolean;
}

/** SWE-agent keeps its templates one level further down. */
export function isMiniConfig(path: string): boolean {
  const value = yamlValue(readText(path), path);
  return (
    isRecord(value) && isRecord(value.agent) && ("system_template" in value.agent || "instance_template" in value.agent)
  );
}

export function readMiniConfig(path: string): MiniConfig {
  const { agent, environment, model } = validate(ConfigFile, yamlValue(readText(path), path), path);
  const told = `${agent.system_template}\n${agent.instance_template}`;
  const isTyped = model.model_class?.includes("textbased") || told.includes("mswea_bash_command");
  const config = {
    agent,
    environment,
    observation: model.observation_template ?? readAsset("agents/mini-swe-agent/prompts/observation.md"),
    formatError: model.format_error_template,
    actionPattern: model.action_regex ?? (isTyped ? FENCED_ACTION : undefined),
    printsPatch: told.includes(`${SUBMIT} &&`),
  };
  try {
    new RegExp(config.actionPattern ?? "");
    for (const template of [told, config.observation, config.formatError]) variablesIn(template, false);
  } catch (error) {
    throw new InputError(`${path}: a template or action_regex is not valid: ${messageOf(error)}.`);
  }
  if (!variablesIn(told, false).includes("task"))
    throw new InputError(`${path}: the model would never see the task. Put {{task}} in instance_template.`);
  return config;
}
