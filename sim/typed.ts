import type { Received } from "../models/apis/codec.js";

/** How to write a command, when a SWE-agent or mini-swe-agent config offers no function calling and asks for it in the reply's text. */
export function typedFormat({ messages, tools }: Received): ((thought: string, command: string) => string) | undefined {
  const told = messages.map(({ content }) => content).join("\n");
  if (!tools.length && told.includes("mswea_bash_command")) {
    const [opening, closing] = told.includes("</mswea_bash_command>")
      ? ["<mswea_bash_command>", "</mswea_bash_command>"]
      : ["```mswea_bash_command", "```"];
    return (thought, command) => `${thought}\n${opening}\n${command}\n${closing}`;
  }
  if (tools.length || !/^\s*submit(:| - |$)/m.test(told)) return undefined;
  const system = messages[0]?.content ?? "";
  if (system.includes("<function=")) {
    return (thought, command) => `${thought}\n<function=bash>\n<parameter=command>${command}</parameter>\n</function>`;
  }
  if (system.includes("</command>")) return (thought, command) => `${thought}\n<command>\n${command}\n</command>`;
  if (system.includes('"thought"')) return (thought, name) => JSON.stringify({ thought, command: { name } });
  return (thought, command) => `${thought}\n\`\`\`bash\n${command}\n\`\`\``;
}
