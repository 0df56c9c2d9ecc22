import { randomUUID } from "node:crypto";
import { CodingSettings, runCodingAgent } from "../../agents/coding/index.js";
import { findInstallation } from "../../agents/coding/installation.js";
import { type CodingAgent, presetOf } from "../../agents/coding/presets.js";
import { ownBaseline } from "../../agents/external/index.js";
import type { SandboxChoice } from "../../agents/external/inside.js";
import { Api, type Chat, NO_USAGE } from "../../core/chat.js";
import { validate } from "../../core/validate.js";
import type { Variant } from "../../resolve/grid.js";
import { type ModelSpecs, speakingTo } from "../../resolve/models.js";
import type { Report } from "./check.js";

/** Has the program run one command in the sandbox. A script plays the model, so it costs nothing. */
export async function checkCodingAgent(
  name: string,
  { base, settings: given, dir, source }: Variant & { base: CodingAgent },
  { models, ...choice }: SandboxChoice & { models: ModelSpecs[] },
  report: Report,
): Promise<void> {
  const [preset, settings] = [presetOf(base), validate(CodingSettings, given, source)];
  const installation = await findInstallation(preset, { program: settings.program, dir }, choice);
  const word = randomUUID();
  const input = { [preset.shell.argument]: `echo ${word} | tr a-f A-F` };
  const chat: Chat = async ({ messages, tools }) => {
    const mayCall = tools?.length && !messages.some(({ role }) => role === "tool");
    const calls = mayCall
      ? [{ id: "call00001", name: preset.shell.tool, arguments: JSON.stringify(input) }]
      : undefined;
    return {
      message: { role: "assistant", content: calls ? "" : "Done.", calls },
      finish: "stop",
      usage: { ...NO_USAGE, requests: 1 },
    };
  };
  const row = { id: "doctor", input: "Run one command." };
  const { transcript } = await runCodingAgent(
    {
      ...{ row, chat, candidate: ownBaseline(name, {}), contract: "", seed: 0, limits: { steps: 5, tokens: Infinity } },
      open: async () => ({ message: row.input, tools: [], answer: async () => ({ text: "" }) }),
      sameAnswer: Object.is,
    },
    { preset, installation, settings: { ...settings, timeout_seconds: 120 }, paths: [], ...choice },
  );
  const [subject, program] = [`agent ${name}`, `${preset.program} ${installation.version}`];
  const output = transcript.find(({ role }) => role === "tool")?.content ?? "nothing";
  if (output.includes(word.toUpperCase()))
    report({ status: "ok", subject, text: `${program} ran a tool call in the sandbox.` });
  else {
    const fix = "This version may have other tools or flags. docs/coding-agents.md lists the versions that work.";
    report({
      status: "failed",
      subject,
      text: `${program} did not run a command. It returned: ${output.slice(0, 300)}`,
      fix,
    });
  }
  const apis = Api.options.filter((api) => preset.apis[api]);
  for (const specs of models) speakingTo({ apis }, { models: specs, topology: { name } });
}
