import { existsSync } from "node:fs";
import { basename, dirname, parse, resolve } from "node:path";
import { isMap, parseDocument } from "yaml";
import { z } from "zod";
import { CODING_AGENTS, isCodingAgent } from "../agents/coding/presets.js";
import { isSkill } from "../agents/external/files.js";
import { externalAgent, ownBaseline } from "../agents/external/index.js";
import { ExternalSettings } from "../agents/external/settings.js";
import { builtInTopology, isBuiltIn, TOPOLOGY_NAMES, teamFromFile } from "../agents/registry.js";
import { TEAM_TOPOLOGIES } from "../agents/teams/file.js";
import type { Shape } from "../agents/teams/names.js";
import { Communication } from "../core/candidate.js";
import type { Abilities } from "../core/checks.js";
import { InputError } from "../core/errors.js";
import type { Task, TaskContext } from "../core/task.js";
import { suggest } from "../core/text.js";
import { toolComponents } from "../core/tool.js";
import type { Topology } from "../core/topology.js";
import { validate } from "../core/validate.js";
import { factsOf } from "../models/settings.js";
import { readText, readYaml } from "../system/input.js";
import { loadDefinition } from "./choice.js";
import { withLiteralBaselines } from "./prompt-syntax.js";
import type { SetupSpec } from "./spec.js";

/** A variation on a topology, under `topologies` in `grid.yaml`. */
const TopologySettings = z.strictObject({
  team_size: z.int().optional(),
  communication: Communication.optional(),
  team: z.string().optional().describe("A team file, in place of the task's"),
  agent_config: z.string().optional().describe("A SWE-agent config"),
});

/** Fits the topology to a task. */
export async function openTopology(spec: SetupSpec, task: Task, context: Omit<TaskContext, "dir">): Promise<Topology> {
  const topology = await build(spec, task, context);
  if (topology.describe) return topology;
  if (task.promptFile && topology.seed.components["role/solver"] === task.prompt)
    topology.origins = { "role/solver": task.promptFile };
  // A topology in code may give its agents variables of its own.
  const variables = topology.seed.team.topology === "custom" ? undefined : (task.variables ?? []);
  return withLiteralBaselines(topology, variables, context.notice);
}

async function build(
  { grid, topology: choice, models }: SetupSpec,
  task: Task,
  context: Omit<TaskContext, "dir">,
): Promise<Topology> {
  const { given: name, base = "single", settings, dir, source } = choice;
  const project = { ...context, dir: ("files" in settings ? undefined : task.instructions?.home) ?? dir };
  if ("command" in settings)
    return externalAgent(name, validate(ExternalSettings, settings, source), task, { ...context, dir });
  if (isCodingAgent(base) && !choice.definition) {
    requireNoShape(name, choice.shape);
    const { codingAgent } = await import("../agents/coding/index.js");
    return codingAgent({ name, base, settings, source }, task, factsOf(models.task.settings), project);
  }

  const { team_size, communication, team, agent_config } = validate(TopologySettings, settings, source);
  const shape = { size: team_size, communication, ...choice.shape };
  if (agent_config && base !== "single")
    throw new InputError(`${source}: agent_config is one agent. Set base to single.`);
  const defined = await loadDefinition({ ...choice, base });
  if (defined) {
    const { definition, code } = defined;
    requireNoShape(name, shape);
    const seed = ownBaseline(definition.name, { ...toolComponents(task.tools), ...definition.components });
    return { seed, identity: { code }, run: (stage) => definition.run(stage) };
  }
  if (base === "single" && !agent_config && task.instructions) {
    requireNoShape(name, shape);
    return (await import("../agents/coding/built-in.js")).projectAgent(task, project);
  }
  if (!agent_config && isBuiltIn(base))
    return builtInTopology(base, task, shape, team ? resolve(dir, team) : task.teams);

  const path = resolve(dir, agent_config ?? base);
  if (!existsSync(path)) {
    const known = suggest(base, [...TOPOLOGY_NAMES, ...CODING_AGENTS, ...Object.keys(grid.topologies)]);
    throw new InputError(
      agent_config ? `${source}: there is no file ${path}.` : `There is no topology or file "${base}". ${known}`,
    );
  }
  return fromFile(path, task, shape, { ...context, dir: dirname(path) });
}

/** A file's top-level keys say what it is. */
async function fromFile(path: string, task: Task, shape: Partial<Shape>, context: TaskContext): Promise<Topology> {
  const keys = topLevelKeys(path);
  if (TEAM_TOPOLOGIES.some((key) => keys.includes(key))) return teamFromFile(path, task, shape);
  requireNoShape(path, shape);
  if (["agent", "system_template", "command_files"].some((key) => keys.includes(key))) {
    const { isMiniConfig, loadMiniConfig } = await import("../agents/mini-swe-agent/index.js");
    if (isMiniConfig(path)) return loadMiniConfig(path, task, context);
    return (await import("../agents/swe-agent/index.js")).loadAgentConfig(path, task, context);
  }
  return externalAgent(parse(path).name, readYaml(path, ExternalSettings), task, context);
}

/** Lenient, because each kind of file has its own YAML rules, which its reader applies. */
function topLevelKeys(path: string): string[] {
  const { contents } = parseDocument(readText(path));
  return isMap(contents) ? contents.items.map(({ key }) => String(key)) : [];
}

function requireNoShape(name: string, { size, communication }: Partial<Shape>): void {
  if (size === undefined && communication === undefined) return;
  throw new InputError(`${name} is not a team, so it has no size or communication format. Leave them out.`);
}

export function abilitiesOf(task: Task, { seed, instructions, tools }: Topology): Abilities {
  const paths =
    instructions?.flatMap(({ path, loads }) => (loads === "never" ? [] : path)) ?? Object.keys(seed.components);
  return {
    agent: seed.team.name,
    hasShell: seed.team.topology === "custom" || task.tools.some(({ name }) => /^(bash|shell_exec)$/.test(name)),
    skills: paths.filter(isSkill).map((path) => basename(dirname(path))),
    tools: tools ?? (async () => task.tools.map(({ name }) => name)),
  };
}
