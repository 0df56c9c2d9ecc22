import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { join } from "shlex";
import { InputError } from "../../../core/errors.js";
import type { TaskContext } from "../../../core/task.js";
import type { CommandResult } from "../../../core/workspace.js";
import { chooseSandbox } from "../../../sandbox/choose.js";
import { fromImage } from "../../../sandbox/installed.js";
import { mountProject } from "../../../sandbox/project.js";
import { startShell } from "../../../sandbox/shell.js";
import { runProgram, which } from "../../../system/process.js";

export interface Scorer {
  run(stdin: string, timeoutMs: number): Promise<CommandResult>;
  close?(): Promise<void>;
}

const MAX_BYTES = 2 ** 20;

function requireProgram([program = ""]: string[], dir: string): void {
  if (program.includes("/") && existsSync(resolve(dir, program)) && !which(program, dir)) {
    throw new InputError(`The metric's command "${program}" is not executable. Run chmod +x on it.`);
  }
  if (!which(program, dir)) {
    const fix = existsSync(resolve(dir, program)) ? `Write ./${program}` : "Install it, or correct the name";
    throw new InputError(`The metric's command "${program}" was not found. ${fix}.`);
  }
}

/** The user's own program, with the user's own environment. */
export function runHere(command: string[], dir: string): Scorer {
  requireProgram(command, dir);
  return { run: (stdin, timeoutMs) => runProgram(command, { cwd: dir, stdin, timeoutMs, maxBytes: MAX_BYTES }) };
}

/** For a scorer that runs the model's code. Each run gets a private copy of its project, without the rows or any key. */
export async function runSandboxed(command: string[], named: string[], context: TaskContext): Promise<Scorer> {
  const { dir } = context;
  const sandbox = await chooseSandbox(context);
  if (!fromImage(command[0] ?? "")) requireProgram(command, dir);
  const project = await mountProject({ command, named, dir, source: "The scorer", notice: context.notice });
  const run: Scorer["run"] = async (stdin, timeoutMs) => {
    const shell = await startShell(sandbox, project.shell);
    const result = await shell
      .exec(join(project.command.map(shell.path)), { stdin, timeoutMs, maxBytes: MAX_BYTES })
      .finally(shell.close);
    const lack = result.exitCode !== 0 && project.lacked(result.stderr);
    const advice = `It runs in the sandbox, without ${lack}. Its input holds all of the row.`;
    return lack ? { ...result, stderr: `${result.stderr}\n${advice}` } : result;
  };
  return { run, close: project.close };
}
