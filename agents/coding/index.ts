// Codex, Claude Code, opencode and pi as topologies. Their components are the files that they read.

import pMemoize from "p-memoize";
import { z } from "zod";
import { Api } from "../../core/chat.js";
import { InputError } from "../../core/errors.js";
import { at } from "../../core/lists.js";
import { hasCheckout, type Task, type TaskContext } from "../../core/task.js";
import type { ModelFacts, Topology } from "../../core/topology.js";
import { validate } from "../../core/validate.js";
import { findLogin } from "../../models/logins/login.js";
import { loginOf } from "../../models/logins/names.js";
import { standIn } from "../../sandbox/programs.js";
import { ownBaseline } from "../external/index.js";
import { findInstallation } from "./installation.js";
import { bareOf, EditedFiles, Instructions, type Reader } from "./instructions.js";
import { proveConfined } from "./on-login.js";
import { type CodingAgent, type Preset, presetOf } from "./presets.js";
import { probe } from "./probe.js";
import type { Program } from "./run.js";
import { rehearse, runCodingAgent } from "./run.js";

export const CodingSettings = z.strictObject({
  files: EditedFiles.optional().describe(
    "What a search may edit. Default: the instruction files and the skills' Markdown",
  ),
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

export async function codingAgent(
  chosen: Chosen,
  task: Task,
  model: ModelFacts,
  context: TaskContext,
): Promise<Topology> {
  const { name, base } = chosen;
  if (!hasCheckout(task) && (task.tools.length || task.rowTools))
    throw new InputError(`${task.name} has tools of its own, which ${base} cannot be given. Choose another topology.`);
  const { program, instructions } = await openProgram(chosen, model, context, task.instructions?.skills);
  for (const text of instructions.remarks) context.notice(text);
  if ("login" in program && standIn() && hasCheckout(task))
    context.notice(
      `${base} runs on this machine, so its commands get your own Node and Python, and not the container's.`,
    );
  const seed = ownBaseline(name, instructions.components);
  const { version, args, timeoutSeconds: timeout_seconds, preset } = program;
  const [identity, bare, skills] = [
    { program: base, version, args, timeout_seconds },
    bareOf(seed),
    instructions.fixedSkills,
  ];
  return {
    seed,
    bare,
    identity: { ...identity, files: instructions.identity },
    origins: instructions.origins,
    instructions: instructions.listed,
    tools: pMemoize(async () => {
      const requests = await rehearse(
        program,
        preset.apis[model.api] ? model : undefined,
        instructions.placement(seed).files,
        () => [],
      );
      return requests.flatMap(({ tools = [] }) => tools.map((tool) => tool.name));
    }),
    apis: apisOf(preset),
    describe: (component, text) => instructions.describe(component, text),
    loaded(candidate) {
      const { identity: files, unread } = instructions.loaded(candidate);
      return { identity: { ...identity, files }, unread };
    },
    run: (stage) =>
      runCodingAgent(
        stage,
        program,
        instructions.placement(stage.candidate),
        stage.candidate.id === bare.id ? {} : skills,
      ),
  };
}

/** Finds the program, and what it loads of the project in `dir`. No model is called. */
export async function openProgram(
  { base, settings: given, source }: Omit<Chosen, "name">,
  asked: ModelFacts,
  { dir, sandbox, untrusted, notice }: Omit<TaskContext, "notice"> & Partial<TaskContext>,
  skills?: Record<string, string>,
): Promise<{ program: Program; model: ModelFacts; instructions: Instructions }> {
  const [preset, settings] = [presetOf(base), validate(CodingSettings, given, source)];
  const named = loginOf(asked.id);
  if (named && named.name !== base)
    throw new InputError(
      `${asked.id} is for --topology ${named.name}. ${base} needs a model with a key, such as openai:ID.`,
    );
  const terms = { preset, args: settings.args, timeoutSeconds: settings.timeout_seconds };
  let program: Program;
  if (named) {
    const login = await findLogin(named.name, settings.program, dir);
    program = { ...terms, version: login.version, login, model: named.model, atOnce: asked.atOnce, dir };
  } else {
    const installation = await findInstallation(
      preset,
      { program: settings.program, dir },
      { sandbox, untrusted, notice },
    );
    program = { ...terms, version: installation.version, installation, sandbox, untrusted };
  }
  const model = preset.apis[asked.api] ? asked : { ...asked, api: at(apisOf(preset), 0) };
  const reader: Reader = { preset, onLogin: Boolean(named), probe: (project) => probe(program, model, project) };
  const instructions = await Instructions.open(reader, dir, { files: settings.files, skills });
  if ("login" in program) await proveConfined(program, instructions.project.files);
  return { program, model, instructions };
}

export function apisOf({ apis }: Preset): Api[] {
  return Api.options.filter((api) => apis[api]);
}
