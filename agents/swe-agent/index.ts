import { basename, parse } from "node:path";
import { makeCandidate } from "../../core/candidate.js";
import { InputError } from "../../core/errors.js";
import { hash } from "../../core/hash.js";
import { at } from "../../core/lists.js";
import type { Episode, Task, TaskContext } from "../../core/task.js";
import type { Topology } from "../../core/topology.js";
import { Installer } from "../../tools/bundles/installer.js";
import { toolsetIdentity } from "../../tools/bundles/toolset.js";
import { soloTeam } from "../topologies/single.js";
import { componentsOf, describeText } from "./components.js";
import type { AgentConfig } from "./config.js";
import { rememberConfigPath } from "./config-paths.js";
import { SweAgent } from "./loop.js";
import { lacksTask, readAgentConfig } from "./read-config.js";

/** A SWE-agent config, current or 0.7, as a topology. */
export async function loadAgentConfig(
  path: string,
  task: Task,
  { notice }: Pick<TaskContext, "notice">,
): Promise<Topology> {
  const config = readAgentConfig(path);
  const fault = lacksTask(config, path);
  if (fault) throw new InputError(fault);
  for (const warning of config.warnings) notice(warning);
  const installer = new Installer(config.toolset, { ...config.install, notice });
  const [identity, components] = [identityOf(config), componentsOf(config)];
  rememberConfigPath(identity, components, path);
  return {
    seed: makeCandidate(components, soloTeam(parse(path).name, config.role, task.description)),
    identity,
    stopsAtCost: config.limits.dollars > 0,
    describe: (component, baselineText) => describeText(config, component, baselineText),
    close: () => installer.close(),
    async run(stage) {
      const episodes: Episode[] = [];
      const session = await installer.start(async (mounts) => {
        const episode = await stage.open({ relayed: false, mounts });
        episodes.push(episode);
        if (episode.workspace && episode.variables?.problem_statement !== undefined) return episode.workspace;
        throw new InputError(
          `${path} is a SWE-agent config, and ${task.name} has no checkout to work in. Use swe or swe-mini.`,
        );
      });
      await session.export("PROBLEM_STATEMENT", String(at(episodes, 0).variables?.problem_statement));
      return new SweAgent(config, stage, at(episodes, 0), session).run();
    },
  };
}

/** `agent_config` is the file's name, by which `export` looks for it. */
export function identityOf(config: AgentConfig): Record<string, unknown> {
  const { path, templates, toolset, install, references: _places, warnings: _said, ...behaviour } = config;
  const { system: _system, instance: _instance, ...fixed } = templates;
  // A host variable's value may differ between the machines that share a job.
  const settings = { ...install, hostEnv: Object.keys(install.hostEnv ?? {}) };
  const tools = toolset.commands.map(({ name }) => name);
  return {
    agent_config: basename(path),
    settings: hash(behaviour, fixed, settings, toolset.env, tools),
    tools: toolsetIdentity(toolset),
  };
}
