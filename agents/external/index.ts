import { basename, isAbsolute, resolve } from "node:path";
import { type Candidate, makeCandidate, pathOf, roleOf } from "../../core/candidate.js";
import { type ComponentDescriptor, literalComponent } from "../../core/component.js";
import { InputError } from "../../core/errors.js";
import { hash } from "../../core/hash.js";
import { unique } from "../../core/lists.js";
import { hasCheckout, type Task, type TaskContext } from "../../core/task.js";
import type { Topology } from "../../core/topology.js";
import { chooseSandbox } from "../../sandbox/choose.js";
import { noSandbox } from "../../sandbox/none.js";
import { mountCommand } from "../../sandbox/own-command.js";
import { mountProject } from "../../sandbox/project.js";
import { readText } from "../../system/input.js";
import { guardSecrets } from "../../system/secrets.js";
import { describeFile, fileComponents } from "./files.js";
import { passedTo, runApart, runInside, runOnHost } from "./run.js";
import type { ExternalSettings } from "./settings.js";
import { AgentSources } from "./sources.js";

const PLACE = { target: "/.promptgrid/agent", mode: "read" } as const;

/** An agent in any language, started once per rollout. */
export async function externalAgent(
  name: string,
  settings: ExternalSettings,
  task: Task,
  { dir, ...context }: TaskContext,
): Promise<Topology> {
  const { command, include, workspace, trusted, timeout_seconds } = settings;
  guardSecrets(passedTo(settings));
  const [texts, files]: [Record<string, string>, Record<string, string>] = [{}, { ...settings.files }];
  for (const [component, file] of Object.entries(settings.components)) {
    const path = pathOf(component);
    if (path) files[path] = file;
    else texts[component] = readText(resolve(dir, file)).trimEnd();
  }
  const paths = Object.keys(files);
  if (paths.length && workspace !== "inside" && !hasCheckout(task))
    throw new InputError(`${name} has files, and ${task.name} has no workspace to put them in. Set workspace: inside.`);
  const agent = { settings, dir, paths, isSnapshot: Boolean(context.snapshot) };
  const origins = {
    ...settings.components,
    ...Object.fromEntries(paths.map((path) => [`file/${path}`, files[path] ?? path])),
  };
  const topology: Topology = {
    seed: ownBaseline(name, { ...texts, ...fileComponents(files, dir, context.notice) }),
    identity: {
      command: command.map((word) => (isAbsolute(word) ? basename(word) : word)),
      workspace,
      trusted,
      timeout_seconds,
    },
    origins: Object.fromEntries(Object.entries(origins).map(([component, file]) => [component, resolve(dir, file)])),
    describe: (component, text) => (pathOf(component) ? describeFile : withPlaceholders)(component, text),
    run: (stage) => runOnHost(stage, agent),
  };
  if (workspace !== "inside") {
    const sources = new AgentSources(name, settings, dir);
    const named = Object.keys(sources.hashes);
    const known = {
      ...topology,
      identity: { ...topology.identity, files: sources.hashes },
      sources: named.map((path) => resolve(dir, path)),
    };
    const sandbox = trusted ? noSandbox : await chooseSandbox(context);
    if (sandbox === noSandbox)
      return { ...known, run: (stage) => runOnHost(stage, agent).finally(() => sources.requireUnchanged()) };
    const project = await mountProject({
      ...{ command, dir, named, source: name, snapshot: context.snapshot, notice: context.notice },
      isIgnored: sources.isIgnored,
    });
    if (project.withheld.some((path) => basename(path) === ".env"))
      context.notice(`${name} runs in the sandbox, without .env. Name the settings that it needs under pass_env.`);
    return { ...known, run: (stage) => runApart(stage, agent, project, sandbox), close: project.close };
  }

  await chooseSandbox(context);
  const {
    files: copied,
    close,
    ...mounted
  } = await mountCommand({ command, include, dir, place: PLACE, source: name });
  return {
    ...topology,
    identity: { ...topology.identity, files: copied },
    run: (stage) => runInside(stage, agent, { ...mounted, ...context }),
    close,
  };
}

/** The baseline of a team whose wiring only its own code knows. */
export function ownBaseline(name: string, components: Candidate["components"]): Candidate {
  const names = unique(Object.keys(components).flatMap((component) => roleOf(component) ?? []));
  const roles = (names.length ? names : ["agent"]).map((role) => ({
    name: role,
    duty: `Act as the ${role}.`,
    tools: "all" as const,
    answers: true,
  }));
  const wiring = { size: roles.length, roles, edges: [], players: [], settings: {} };
  return makeCandidate(components, { name, topology: "custom", communication: "freeform", ...wiring });
}

/** The agent's template language is unknown. If the baseline has braces, a proposal must have just the same ones. */
function withPlaceholders(component: string, baselineText: string): ComponentDescriptor {
  const bracesIn = (source: string): string[] => unique(source.match(/\{{1,2}[^{}]*\}{1,2}|[{}]/g) ?? []).sort();
  const keep = bracesIn(baselineText);
  const fault = (text: string): string | undefined =>
    !keep.length || hash(bracesIn(text)) === hash(keep)
      ? undefined
      : `must keep the placeholders ${keep.join(" ")}, and add no braces`;
  return { ...literalComponent(component, baselineText), syntax: "placeholders", keep, fault };
}
