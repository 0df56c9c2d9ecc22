import type { Components } from "../../core/candidate.js";
import type { ChatRequest, FunctionSchema, ToolCall } from "../../core/chat.js";
import { Api } from "../../core/chat.js";
import { type Episode, lastReply } from "../../core/task.js";
import type { ModelFacts, Stage, TeamResult } from "../../core/topology.js";
import { scripted } from "../../models/logins/proof.js";
import { readAsset } from "../../system/assets.js";
import { ownBaseline } from "../external/index.js";
import type { SandboxChoice } from "../external/inside.js";
import { withInside } from "../external/inside.js";
import type { Placement } from "../external/placing.js";
import { withFiles } from "../external/placing.js";
import { Relay } from "../external/relay.js";
import { movedTo, resultOf } from "../external/run.js";
import { supervise } from "../external/supervise.js";
import type { Installation } from "./installation.js";
import { type LoginProgram, rehearseOnLogin, runOnLogin } from "./on-login.js";
import type { Preset } from "./presets.js";
import { configure } from "./presets.js";

/** A coding agent, ready to be started: in the task's sandbox, or on its own login. */
export type Program = { preset: Preset; version: string } & (SandboxedProgram | LoginProgram);

interface SandboxedProgram extends SandboxChoice {
  installation: Installation;
  args: string[];
  timeoutSeconds: number;
}

/** One rollout, with these files in its workspace. `fixed` are the skills among them that are no components. */
export async function runCodingAgent(
  stage: Stage,
  program: Program,
  placement: Placement,
  fixed: Components = {},
): Promise<TeamResult> {
  const messageFor = (episode: Episode, root: string): string => {
    const rule = episode.contract ?? (episode.workspace ? readAsset("agents/prompts/checkout.md") : stage.contract);
    return `${movedTo(episode, root).message}\n\n${rule}`.trim();
  };
  if ("login" in program) {
    const { episode, ending, transcript } = await runOnLogin(stage, program, placement, messageFor);
    return resultOf(stage, episode, { ...ending, fixed }, transcript);
  }
  const { preset, installation, timeoutSeconds, sandbox, untrusted } = program;
  const model = stage.model ?? { id: "promptgrid", api: Api.parse(Object.keys(preset.apis)[0]) };
  return withInside(stage, { sandbox, untrusted, mounts: installation.mounts }, async (inside) => {
    const { episode, workspace, socket, origin } = inside;
    const [relay, root] = [new Relay(stage), workspace.shell.path(workspace.root)];
    const stdin = messageFor(episode, root);
    const terms = { name: preset.program, timeoutSeconds, isStock: true, tools: [] };
    const ending = await withFiles(workspace, placement, () =>
      supervise({ ...terms, relay, socket, passes: model.api }, ({ token }, stop) => {
        const { args, ...rest } = configure(preset, { origin, token, model, root });
        return inside.run(
          workspace.shell,
          { ...rest, stdin, command: [...installation.command, ...args, ...program.args] },
          stop,
        );
      }),
    );
    // What it prints is meant for a terminal.
    const stdout = lastReply(relay.last ? [relay.last.message] : []);
    return resultOf(stage, episode, { ...ending, stdout, fixed }, relay.transcript);
  });
}

/** Runs the program against a script, which costs nothing, and gives each request that it made. */
export async function rehearse(
  program: Program,
  model: ModelFacts | undefined,
  files: Placement["files"],
  firstCalls: (tools: readonly FunctionSchema[]) => Omit<ToolCall, "id">[],
): Promise<ChatRequest[]> {
  if ("login" in program) return rehearseOnLogin(program, files, firstCalls);
  const requests: ChatRequest[] = [];
  const chat = scripted(firstCalls, requests);
  const row = { id: "rehearsal", input: "Begin." };
  const stage: Stage = {
    ...{ row, chat, model, candidate: ownBaseline("rehearsal", {}), contract: "", seed: 0 },
    limits: { steps: 5, tokens: Number.POSITIVE_INFINITY },
    open: async () => ({ message: row.input, tools: [], answer: async () => ({ text: "" }) }),
    sameAnswer: Object.is,
  };
  await runCodingAgent(stage, { ...program, timeoutSeconds: 120 }, { files, paths: [] });
  return requests;
}
