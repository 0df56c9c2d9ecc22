// The programs that a shell line starts, as far as its text shows.

import { posix } from "node:path";
import { join as commandLine } from "shlex";
import { type Command, parse, type Redirection } from "unbash";

/** One program with its arguments. Variables are left as they were written. */
export interface SimpleCommand {
  words: string[];
  /** The folder that it runs in. */
  cwd: string;
  /** The files that its input and output are redirected from and to. */
  from: string[];
  to: string[];
  /** The text of its here-documents. */
  input: string;
}

/** Programs that only start another, each with its flags that take a value. */
const WRAPPERS: Record<string, RegExp> = {
  env: /^-[uC]$/,
  sudo: /^-[ugD]$/,
  xargs: /^-[InPLda]$/,
  timeout: /^-[sk]$/,
  nice: /^-n$/,
  ...Object.fromEntries(
    ["time", "nohup", "exec", "command", "builtin", "stdbuf", "setsid"].map((name) => [name, /^$/]),
  ),
};
const SHELL = /^(ba|z|da)?sh$/;
const DEEPEST = 8;

/** Both sides of `||`, and every branch, count. `cwd` is where the line leaves the shell. */
export function commandsIn(line: string, start = ".", depth = 0): { commands: SimpleCommand[]; cwd: string } {
  const commands: SimpleCommand[] = [];
  let cwd = start;
  const visit = (node: unknown): void => {
    if (typeof node !== "object" || !node) return;
    const [{ type }, before] = [node as { type?: string }, cwd];
    for (const child of Object.values(node)) visit(child);
    if (type === "Subshell" || type === "CommandExpansion") cwd = before;
    if (type === "Redirected")
      commands.push({ words: [], cwd, ...redirected((node as { redirects: Redirection[] }).redirects) });
    if (type !== "Command") return;
    const { name, prefix, suffix } = node as Command;
    const given = [name, ...suffix].flatMap((part) =>
      part?.type === "Word" ? part.value : part?.type === "Assignment" ? part.text : [],
    );
    const command = { words: unwrapped(given), cwd, ...redirected([...prefix, ...suffix]) };
    commands.push(command);
    if (command.words[0] === "cd" || command.words[0] === "pushd") cwd = pathFrom(cwd, command.words.at(-1) ?? ".");
    for (const inner of depth < DEEPEST ? linesIn(command) : [])
      commands.push(...commandsIn(inner, cwd, depth + 1).commands);
  };
  // The parser works out a word's parts only when they are asked for, as JSON does.
  visit(JSON.parse(JSON.stringify(parse(line))));
  return { commands, cwd };
}

export function pathFrom(cwd: string, path: string): string {
  return /^[/~$]/.test(path) ? posix.normalize(path) : posix.join(cwd, path);
}

function redirected(parts: readonly Command["suffix"][number][]): Pick<SimpleCommand, "from" | "to" | "input"> {
  const files = (operators: RegExp): string[] =>
    parts.flatMap((part) => (part.type === "Redirect" && operators.test(part.operator) && part.target?.value) || []);
  const texts = parts.map((part) =>
    part.type === "HereDoc" ? part.body.text : part.type === "HereString" ? part.target?.value : "",
  );
  return { from: files(/^<$/), to: files(/^&?>[>|]?$/), input: texts.join("") };
}

function unwrapped([path, ...rest]: string[]): string[] {
  if (path === undefined) return [];
  const name = /^\/(usr|bin|opt)\/|(node_modules\/\.|venv\/)bin\//.test(path) ? posix.basename(path) : path;
  const takesValue = Object.hasOwn(WRAPPERS, name) ? WRAPPERS[name] : undefined;
  if (!takesValue || (name === "command" && /^-[vV]$/.test(rest[0] ?? ""))) return [name, ...rest];
  const first = rest.findIndex(
    (word, index) => !/^(-|\w+=|[\d.]+[smhd]?$)/.test(word) && !takesValue.test(rest[index - 1] ?? " "),
  );
  return first < 0 ? [name, ...rest] : unwrapped(rest.slice(first));
}

/** The shell lines that a command runs in its turn. */
function linesIn({ words: [name = "", ...rest], input }: SimpleCommand): string[] {
  if (name === "eval") return [rest.join(" ")];
  const flag = rest.findIndex((word) => (name === "find" ? /^-exec(dir)?$/ : /^-\w*c$/).test(word));
  if (name === "find") return flag < 0 ? [] : [commandLine(rest.slice(flag + 1, -1))];
  return SHELL.test(name) ? [flag < 0 ? input : (rest[flag + 1] ?? "")] : [];
}
