// Codex, Claude Code, opencode and pi as topologies. Their components are the files that they read.

import { dirname, join, resolve } from "node:path";
import { z } from "zod";
import { Api } from "../../core/chat.js";
import { InputError } from "../../core/errors.js";
import { unique } from "../../core/lists.js";
import type { Notice } from "../../core/progress.js";
import { hasCheckout, lastReply, type Task, type TaskContext } from "../../core/task.js";
import type { Stage, TeamResult, Topology } from "../../core/topology.js";
import { validate } from "../../core/validate.js";
import { readAsset } from "../../system/assets.js";
import { readTextIfAny } from "../../system/input.js";
import { describeFile, Files, fileComponents, isSkill, WorkspacePath } from "../external/files.js";
import { ownBaseline } from "../external/index.js";
import { type SandboxChoice, withInside } from "../external/inside.js";
import { withFiles } from "../external/placing.js";
import { Relay } from "../external/relay.js";
import { movedTo, resultOf } from "../external/run.js";
import { supervise } from "../external/supervise.js";
import { findInstallation, type Installation } from "./installation.js";
import { type CodingAgent, configure, type Preset, presetOf } from "./presets.js";

export const CodingSettings = z.strictObject({
  files: Files.optional(),
  program: z.string().min(1).optional().describe("Its name or path, if it is not the usual one on PATH"),
  args: z.array(z.string()).default([]).describe("Further arguments"),
  timeout_seconds: z.number().positive().default(3600),
});

interface Chosen {
  name: string;
  base: CodingAgent;
  settings: Record<string, unknown>;
  source: string;
}

export interface CodingRun extends SandboxChoice {
  preset: Preset;
  installation: Installation;
  settings: z.infer<typeof CodingSettings>;
  /** Of the files that are the candidate's, or nobody's. */
  paths: string[];
}

export async function codingAgent(
  chosen: Chosen,
  task: Task,
  { dir, notice, ...choice }: TaskContext,
): Promise<Topology> {
  const { name, base, source } = chosen;
  const [preset, settings] = [presetOf(base), validate(CodingSettings, chosen.settings, source)];
  if (!hasCheckout(task) && (task.tools.length || task.rowTools))
    throw new InputError(`${task.name} has tools of its own, which ${base} cannot be given. Choose another topology.`);
  const files = settings.files ?? usualFiles(preset, dir);
  warnOfUnread(preset, Object.keys(files), notice);
  const components = fileComponents(files, dir, notice);
  const installation = await findInstallation(preset, { program: settings.program, dir }, choice);
  const run = {
    preset,
    installation,
    settings,
    ...choice,
    paths: unique([...Object.keys(files), ...preset.instructions]),
  };
  const { args, timeout_seconds } = settings;
  return {
    seed: ownBaseline(name, components),
    identity: { program: base, version: installation.version, args, timeout_seconds },
    apis: Api.options.filter((api) => preset.apis[api]),
    describe: describeFile,
    run: (stage) => runCodingAgent(stage, run),
  };
}

/** Its instruction file, with the files that this includes. */
function usualFiles({ instructions: [usual], imports }: Preset, dir: string): Record<string, string> {
  const paths = new Set([usual]);
  const textOf = (path: string): string | undefined => readTextIfAny(resolve(dir, path));
  for (const path of imports ? paths : []) {
    for (const [, named = ""] of (textOf(path) ?? "").matchAll(/(?:^|\s)@([\w./-]+\.md)\b/g)) {
      const included = join(dirname(path), named);
      if (WorkspacePath.safeParse(included).success && textOf(included) !== undefined) paths.add(included);
    }
  }
  return Object.fromEntries([...paths].map((path) => [path, path]));
}

function warnOfUnread({ program, instructions, skills }: Preset, paths: readonly string[], notice: Notice): void {
  const stray = paths.find((path) => isSkill(path) && !skills.some((folder) => path.startsWith(`${folder}/`)));
  if (stray)
    throw new InputError(`${program} does not look for a skill at ${stray}. Put it under ${skills.join(" or ")}.`);
  if (paths.length && !paths.some((path) => isSkill(path) || instructions.includes(path)))
    notice(`${program} reads none of these files unless it happens to open one. Its own is ${instructions[0]}.`);
}

export function runCodingAgent(
  stage: Stage,
  { preset, installation, settings, paths, ...choice }: CodingRun,
): Promise<TeamResult> {
  const { id: model, api } = stage.model ?? { id: "promptgrid", api: Api.parse(Object.keys(preset.apis)[0]) };
  return withInside(stage, { ...choice, mounts: installation.mounts }, async (inside) => {
    const { episode, workspace, socket, origin } = inside;
    const relay = new Relay(stage);
    const rule = episode.workspace ? readAsset("agents/prompts/checkout.md") : (episode.contract ?? stage.contract);
    const stdin = `${movedTo(episode, workspace.shell.path(workspace.root)).message}\n\n${rule}`.trim();
    const terms = { name: preset.program, timeoutSeconds: settings.timeout_seconds, isStock: true, tools: [] };
    const ending = await withFiles(workspace, paths, stage.candidate.components, () =>
      supervise({ ...terms, relay, socket, passes: api }, ({ token }, stop) => {
        const { args, ...rest } = configure(preset, { origin, token, model, api });
        return inside.run({ ...rest, stdin, command: [...installation.command, ...args, ...settings.args] }, stop);
      }),
    );
    // What it prints is meant for a terminal.
    const stdout = lastReply(relay.last ? [relay.last.message] : []);
    return resultOf(stage, episode, { ...ending, stdout }, relay.transcript);
  });
}
