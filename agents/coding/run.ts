import type { Components } from "../../core/candidate.js";
import type { Chat, ChatRequest, FunctionSchema, ToolCall } from "../../core/chat.js";
import { Api, NO_USAGE } from "../../core/chat.js";
import { lastReply } from "../../core/task.js";
import type { ModelFacts, Stage, TeamResult } from "../../core/topology.js";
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
import type { Preset } from "./presets.js";
import { configure } from "./presets.js";

/** A coding agent, ready to be started. */
export interface Program extends SandboxChoice {
  preset: Preset;
  installation: Installation;
  args: string[];
  timeoutSeconds: number;
}

/** One rollout, with these files in its workspace. `fixed` are the skills among them that are no components. */
export function runCodingAgent(
  stage: Stage,
  program: Program,
  placement: Placement,
  fixed: Components = {},
): Promise<TeamResult> {
  const { preset, installation, timeoutSeconds, sandbox, untrusted } = program;
  const model = stage.model ?? { id: "promptgrid", api: Api.parse(Object.keys(preset.apis)[0]) };
  return withInside(stage, { sandbox, untrusted, mounts: installation.mounts }, async (inside) => {
    const { episode, workspace, socket, origin } = inside;
    const [relay, root] = [new Relay(stage), workspace.shell.path(workspace.root)];
    const rule = episode.contract ?? (episode.workspace ? readAsset("agents/prompts/checkout.md") : stage.contract);
    const stdin = `${movedTo(episode, root).message}\n\n${rule}`.trim();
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
  const requests: ChatRequest[] = [];
  const chat: Chat = async (request) => {
    const { messages, tools = [] } = request;
    requests.push(request);
    const wanted = tools.length && !messages.some(({ role }) => role === "tool") ? firstCalls(tools) : [];
    const calls = wanted.map((call, index) => ({ ...call, id: `call${String(index).padStart(5, "0")}` }));
    return {
      message: { role: "assistant", content: calls.length ? "" : "Done.", calls },
      finish: "stop",
      usage: { ...NO_USAGE, requests: 1 },
    };
  };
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
