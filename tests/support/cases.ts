import { stringify } from "yaml";
import { folderWith } from "./cli.js";
import { type Body, scriptedModel } from "./model.js";

export const SKILL = (name: string) => `---\nname: ${name}\ndescription: Does the ${name} work.\n---\nDo it.\n`;

export function casesFolder(cases: object, files: Record<string, string> = {}) {
  return folderWith({
    "src/a.js": "one\n",
    "cases.yaml": stringify({ schema: "promptgrid/cases@1", setup: "", ...cases }),
    ...files,
  });
}

/** An agent that runs the lines which `plan` gives, one a reply, and then answers. Other requests go to `other`. */
export async function shellModel(plan: (system: string, request: string) => string[], other = (_asked: string) => "") {
  const model = await scriptedModel(({ messages, tools }: Body) => {
    if (!tools) return other(messages[0].content);
    const command = plan(messages[0].content, messages[1].content)[
      messages.filter(({ role }) => role === "tool").length
    ];
    return command ? { content: "", calls: [{ name: "shell_exec", arguments: { command } }] } : "Done.";
  });
  return { ...model, flags: `--model m --task-endpoints ${model.url} --sandbox none` };
}
