// An agent that cannot run what its instructions say is punished for following them.

import { fromMarkdown } from "mdast-util-from-markdown";
import { quote } from "shlex";
import { unique } from "../core/lists.js";
import type { Shell } from "../core/workspace.js";

const SHELLS = ["bash", "sh", "shell", "zsh", "console"];
/** In a sentence, code is a command if it starts with one of these, or has a flag. */
const COMMON =
  /^(npm|npx|pnpm|pnpx|yarn|bunx?|deno|node|uvx?|pip|poetry|pdm|hatch|tox|nox|pytest|python3?|ruff|mypy|go|golangci-lint|buf|cargo|mvn|gradle|make|just|task|mise|docker|gh|pre-commit) /;
const FORBIDDEN = /\b(never|not|don't|avoid|instead of|rather than|no)\b[^.;:]*$/i;
const TIMEOUT_MS = 60_000;

interface Node {
  type: string;
  value?: string;
  lang?: string | null;
  children?: Node[];
}

/** The lines of a block that are commands, and not their output or the rest of one. */
function commandsOfBlock({ value = "", lang }: Node): string[] {
  const lines = value
    .replace(/\\\n/g, " ")
    .replace(/<<-?\s*['"]?(\w+)['"]?[\s\S]*?\n\1$/gm, "")
    .replace(/"[^"]*"|'[^'\n]*'/g, "x")
    .split("\n");
  const prompted = lines.flatMap((line) => (line.startsWith("$ ") ? line.slice(2) : []));
  if (prompted.length || lang === "console") return prompted;
  return SHELLS.includes(lang ?? "") ? lines : lang ? [] : lines.filter((line) => COMMON.test(line));
}

function commandsIn(node: Node): string[] {
  if (node.type === "code") return commandsOfBlock(node);
  return (node.children ?? []).flatMap((child, index, all) => {
    if (child.type !== "inlineCode") return commandsIn(child);
    const [code, before] = [
      child.value ?? "",
      all
        .slice(0, index)
        .map(({ value }) => value)
        .join(""),
    ];
    return (COMMON.test(code) || /^[a-z][\w-]+ (\S+ )*--?[a-z]/.test(code)) && !FORBIDDEN.test(before) ? code : [];
  });
}

/** The programs that a Markdown text tells its reader to run. */
export function programsIn(markdown: string): string[] {
  return unique(
    commandsIn(fromMarkdown(markdown))
      .flatMap((line) => line.replace(/(^|\s)#.*/, "").split(/&&|\|\||;| \| /))
      .flatMap((command) => /^\s*\(?(?:\w+=\S* +)*([a-z][\w-]*)(?:\s|$)/.exec(command)?.[1] ?? []),
  );
}

/** Starts each program that these texts name. The shell's own commands are in neither list. */
export async function tryPrograms(
  shell: Shell,
  texts: readonly string[],
): Promise<{ found: string[]; missing: string[] }> {
  const [found, missing]: [string[], string[]] = [[], []];
  for (const program of unique(texts.flatMap(programsIn))) {
    const name = quote(program);
    const command = `case $(type -t ${name}) in file) ${name} --version ;; "") exit 127 ;; *) echo builtin; exit 99 ;; esac`;
    const { exitCode, stdout } = await shell.exec(command, { timeoutMs: TIMEOUT_MS });
    if (exitCode === 126 || exitCode === 127) missing.push(program);
    else if (stdout.toString() !== "builtin\n") found.push(program);
  }
  return { found, missing };
}
