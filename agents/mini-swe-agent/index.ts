import { basename, parse } from "node:path";
import { type Candidate, type Components, makeCandidate, textOf } from "../../core/candidate.js";
import { type ComponentDescriptor, literalComponent } from "../../core/component.js";
import { InputError } from "../../core/errors.js";
import { hash } from "../../core/hash.js";
import { hasCheckout, type Task, type TaskContext } from "../../core/task.js";
import type { Topology } from "../../core/topology.js";
import { readText } from "../../system/input.js";
import { yamlValue } from "../../tools/bundles/yaml.js";
import { editYaml } from "../../tools/bundles/yaml-edit.js";
import { refuseTemplate } from "../swe-agent/components.js";
import { rememberConfigPath } from "../swe-agent/config-paths.js";
import { literal, variablesIn } from "../swe-agent/templates.js";
import { soloTeam } from "../topologies/single.js";
import { type MiniConfig, readMiniConfig, SUBMIT } from "./config.js";
import { INSTANCE, MiniAgent, ROLE, SYSTEM } from "./loop.js";

export { isMiniConfig, readMiniConfig } from "./config.js";

/** A config of mini-swe-agent 2 as a topology. */
export function loadMiniConfig(path: string, task: Task, { notice }: Pick<TaskContext, "notice">): Topology {
  const config = readMiniConfig(path);
  if (!hasCheckout(task))
    throw new InputError(
      `${path} is a mini-swe-agent config, and ${task.name} has no checkout to work in. Use swe or swe-mini.`,
    );
  const { step_limit, system_template, instance_template } = config.agent;
  if (step_limit > task.limits.steps)
    notice(
      `${path} allows ${step_limit} steps. The job's own limit applies too, which is ${task.limits.steps} without --max-steps.`,
    );
  if (!`${system_template}${instance_template}`.includes(SUBMIT))
    notice(`${path} never tells the model to end with \`echo ${SUBMIT}\`, so each rollout will run to a limit.`);
  const [identity, components] = [identityOf(path, config), componentsOf(config)];
  rememberConfigPath(identity, components, path);
  return {
    seed: makeCandidate(components, soloTeam(parse(path).name, ROLE, task.description)),
    identity,
    stopsAtCost: config.agent.cost_limit > 0,
    describe,
    async run(stage) {
      const { workspace, ...episode } = await stage.open({ relayed: false });
      if (!workspace) throw new Error(`${task.name} opened no workspace`);
      return new MiniAgent(config, stage, { ...episode, workspace }).run();
    },
  };
}

export function componentsOf({ agent }: MiniConfig): Components {
  return { [SYSTEM]: agent.system_template, [INSTANCE]: agent.instance_template };
}

/** `mini_config` is the file's name, by which `export` looks for it. */
export function identityOf(path: string, { agent, ...rest }: MiniConfig): { mini_config: string; settings: string } {
  const { system_template: _system, instance_template: _instance, ...limits } = agent;
  return { mini_config: basename(path), settings: hash(limits, rest) };
}

function describe(component: string, baselineText: string): ComponentDescriptor {
  const ending = [`${SUBMIT} &&`, SUBMIT].find((words) => baselineText.includes(words));
  return {
    ...literalComponent(component, baselineText),
    syntax: "jinja",
    keep: variablesIn(baselineText, false),
    fault: (text) =>
      ending && !text.includes(ending)
        ? `drops the command that submits (echo ${ending})`
        : refuseTemplate({ legacy: false, toolset: { env: {} } }, text, baselineText),
  };
}

/** The config's file, with its comments and other keys, in a candidate's words. */
export function rewrittenConfig(path: string, config: MiniConfig, candidate: Candidate): string {
  const [yaml, shown, prompt] = [readText(path), candidate.demonstrations[ROLE], textOf(candidate, SYSTEM)];
  const texts = {
    system_template: shown ? `${prompt.replace(/\n$/, "")}\n\n${literal(shown, false)}` : prompt,
    instance_template: textOf(candidate, INSTANCE),
  };
  const edits = Object.entries(texts)
    .filter(([key, text]) => text !== config.agent[key as keyof typeof texts])
    .map(([key, text]) => ({ path: ["agent", key], text }));
  const key = (yamlValue(yaml, path) as { model?: { model_kwargs?: { api_key?: unknown } } }).model?.model_kwargs
    ?.api_key;
  if (key) edits.push({ path: ["model", "model_kwargs", "api_key"], text: "PUT YOUR KEY HERE" });
  return edits.length ? editYaml(yaml, edits, path) : yaml;
}
