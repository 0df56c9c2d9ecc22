import { delimiter, join } from "node:path";
import { z } from "zod";
import { InputError } from "../../core/errors.js";
import { drained, endOf, startProgram, which } from "../../system/process.js";
import type { ExternalSettings } from "./settings.js";

/** Enough to find interpreters and their packages. Keys are left behind. */
const INHERITED =
  /^(PATH|HOME|USER|LANG|LC_\w+|TMPDIR|VIRTUAL_ENV|CONDA_PREFIX|PYENV_\w+|PYTHON\w+|NODE_PATH|LD_LIBRARY_PATH)$/;
const KEPT_CHARACTERS = 2 ** 20;

/** `exitCode` is null when it was stopped. `exceeded` names the sandbox's limit that stopped it. */
export const Ended = z.object({
  stdout: z.string(),
  stderr: z.string(),
  exitCode: z.int().nullable(),
  exceeded: z.string().optional(),
});
export type Ended = z.infer<typeof Ended>;

/** Runs the user's program to its end, or until `stop` aborts. Nothing that it started outlives it. */
export async function runAgent(
  { command, pass_env }: ExternalSettings,
  {
    cwd,
    env,
    stdin,
    stop,
    isSnapshot,
  }: { cwd: string; env: Record<string, string>; stdin: string; stop: AbortSignal; isSnapshot?: boolean },
): Promise<Ended> {
  if (!which(command[0], cwd)) {
    throw new InputError(`Cannot start the agent "${command[0]}": there is no such program. Check its command.`);
  }
  const inherited = Object.entries(process.env).filter(([name]) => INHERITED.test(name) || pass_env.includes(name));
  // A package that is installed in place would be imported from today's folder.
  const own = isSnapshot && {
    PYTHONPATH: [cwd, join(cwd, "src"), process.env.PYTHONPATH ?? []].flat().join(delimiter),
  };
  const program = startProgram(command, { cwd, env: { ...Object.fromEntries(inherited), ...env, ...own } });
  const [stdout, stderr] = [endOf(program.stdout, KEPT_CHARACTERS), endOf(program.stderr)];
  stop.addEventListener("abort", program.kill);
  program.stdin.end(stdin);
  const exitCode = await drained(program).finally(() => stop.removeEventListener("abort", program.kill));
  return { stdout: stdout(), stderr: stderr(), exitCode };
}
