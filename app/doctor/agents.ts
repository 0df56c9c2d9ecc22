import { randomUUID } from "node:crypto";
import { apisOf, openProgram } from "../../agents/coding/index.js";
import type { CodingAgent } from "../../agents/coding/presets.js";
import { rehearse } from "../../agents/coding/run.js";
import type { SandboxChoice } from "../../agents/external/inside.js";
import { Api } from "../../core/chat.js";
import { factsOf } from "../../models/settings.js";
import type { Variant } from "../../resolve/grid.js";
import { type ModelSpecs, speakingTo } from "../../resolve/models.js";
import type { Report } from "./check.js";

/** Has the program run one command in the sandbox, and says what it loads of the project. It costs nothing. */
export async function checkCodingAgent(
  name: string,
  variant: Variant & { base: CodingAgent },
  { models, ...choice }: SandboxChoice & { models: ModelSpecs[] },
  report: Report,
): Promise<void> {
  const subject = `agent ${name}`;
  const asked = models[0] ? factsOf(models[0].task.settings) : { id: "promptgrid", api: Api.enum.chat };
  const { program, model, instructions } = await openProgram(variant, asked, { ...choice, dir: variant.dir });
  const [{ preset }, word] = [program, randomUUID()];
  const input = JSON.stringify({ [preset.shell.argument]: `echo ${word} | tr a-f A-F` });
  const requests = await rehearse(program, model, new Map(), (tools) =>
    // With current models, Codex is driven by JavaScript that calls its tools.
    tools.some((tool) => tool.name === preset.shell.tool)
      ? [{ name: preset.shell.tool, arguments: input }]
      : [{ name: "exec", arguments: `text(await tools.${preset.shell.tool}(${input}));` }],
  );
  const output = requests.at(-1)?.messages.find(({ role }) => role === "tool")?.content ?? "nothing";
  const version = `${preset.program} ${program.version}`;
  if (output.includes(word.toUpperCase()))
    report({ status: "ok", subject, text: `${version} ran a tool call in the sandbox.` });
  else {
    const fix =
      "This version may have other tools or flags. docs/concepts/coding-agents.md lists the versions that work.";
    report({
      status: "failed",
      subject,
      text: `${version} did not run a command. It returned: ${output.slice(0, 300)}`,
      fix,
    });
  }
  if ("login" in program)
    report({ status: "ok", subject, text: "on a made-up login, its commands reached no login, answers or network." });
  for (const [loads, when] of Object.entries(WHEN)) {
    const paths = Object.entries(instructions.reach).flatMap(([path, reach]) => (reach.loads === loads ? path : []));
    if (paths.length) report({ status: "ok", subject, text: `${when}: ${paths.join(", ")}.` });
  }
  for (const text of instructions.remarks) report({ status: "note", subject, text });
  for (const specs of models) speakingTo({ apis: apisOf(preset) }, { models: specs, topology: { name } });
}

const WHEN = {
  always: "Loaded for every task",
  later: "Loaded when it works near them",
  opened: "Read if it opens them",
};
