import { availableParallelism } from "node:os";
import pLimit from "p-limit";
import { quote } from "shlex";
import { z } from "zod";
import { Outage } from "../../../core/errors.js";
import { parseOrNothing } from "../../../core/json.js";
import type { TaskContext } from "../../../core/task.js";
import type { Mount } from "../../../core/workspace.js";
import { chooseSandbox } from "../../../sandbox/choose.js";
import { findPython, type Python } from "../../../sandbox/python.js";
import type { Sandbox } from "../../../sandbox/sandbox.js";
import { ShellEnded, startShell } from "../../../sandbox/shell.js";
import { readAsset } from "../../../system/assets.js";
import { parseLiteral } from "./parse.js";

export const DEFAULT_MEMORY_BYTES = 4 * 2 ** 30;
export const MAX_OUTPUT_BYTES = 32 * 2 ** 20;
/** The runner keeps its own time, and waits up to ten times a limit on a busy machine. This only guards against its failure. */
const PATIENCE = 11;
const ONE_THREAD = { OPENBLAS_NUM_THREADS: "1", OMP_NUM_THREADS: "1", MKL_NUM_THREADS: "1" };

/** The `python` setting: a program on `PATH`, or a path. */
export interface Program {
  code: string;
  /** Runs before the code, in its namespace. */
  preamble?: string;
  /** With a function, an input is a JSON list of its arguments. Without one, it is standard input. */
  function?: string | undefined;
  /** APPS's rule for a first argument whose keys are all whole numbers. */
  integer_keys?: boolean;
  /** Whether a script that is valid only inside a function is run inside one. */
  may_wrap?: boolean;
  /** The limit for each input. */
  seconds: number;
  memoryBytes?: number;
  mounts?: Mount[];
}

const Run = z.object({
  /** `ended`: the program ended its sandbox, or the process that watches it. */
  outcome: z.enum(["finished", "error", "time", "output", "ended"]),
  stdout: z.string().default(""),
  stderr: z.string().default(""),
  exit_code: z.number().optional(),
  /** The function's result, as a Python literal. */
  returned: z.string().optional(),
  error: z.string().optional(),
});
export type Run = z.infer<typeof Run>;

/** Programs that compete for a core only slow each other down, and each may take gigabytes. */
const onCore = pLimit(availableParallelism());

const pythons = new Map<string, Python>();

/** A Python installation inside the sandbox. Every use gets a sandbox of its own. */
export class Interpreter {
  private constructor(
    private readonly sandbox: Sandbox,
    private readonly python: Python,
  ) {}

  static async find(python: string, context: Pick<TaskContext, "sandbox" | "untrusted">): Promise<Interpreter> {
    const [sandbox, found] = [await chooseSandbox(context), pythons.get(python) ?? (await findPython(python))];
    pythons.set(python, found);
    return new Interpreter(sandbox, found);
  }

  /** Major and minor version: a patch release changes no score. */
  get version(): string {
    return this.python.version.split(".").slice(0, 2).join(".");
  }

  /** Runs a program on the first input, and on later ones until one does not finish or much has been printed. */
  async run(program: Program, inputs: string[]): Promise<[Run, ...Run[]]> {
    // A sandbox that ends once may have met a fault of the machine. One that ends twice was ended by the program.
    for (let tries = 0; tries < 2; tries++) {
      const [first, ...rest] = await onCore(() => this.#start(program, inputs));
      if (first) return [first, ...rest];
    }
    return [{ outcome: "ended", stdout: "", stderr: "" }];
  }

  /** Calls `main` in one of our own scripts, which returns JSON text. Its failure is a fault of ours. */
  async ask<S extends z.ZodType>(
    script: string,
    values: unknown[],
    reply: S,
    mounts: Mount[] = [],
  ): Promise<z.output<S>> {
    const program = { code: readAsset(script), function: "main", seconds: 120, mounts };
    const [run] = await this.run(program, [JSON.stringify(values)]);
    const text = parseLiteral(run.returned ?? "");
    if (typeof text !== "string") throw new Outage(`${script} failed (${run.outcome}). ${run.error ?? ""}`.trim());
    return reply.parse(JSON.parse(text));
  }

  /** Which of these modules the sandbox cannot import. */
  missing(modules: string[]): Promise<string[]> {
    return this.ask("tasks/benchmarks/python/missing.py", [modules], z.array(z.string()));
  }

  async #start(
    { memoryBytes = DEFAULT_MEMORY_BYTES, mounts = [], ...program }: Program,
    inputs: string[],
  ): Promise<Run[]> {
    const { executable, env } = this.python;
    const spec = {
      cwd: "/root",
      mounts: [...this.python.mounts, ...mounts],
      env: { ...env, ...ONE_THREAD },
      memoryBytes,
    };
    const shell = await startShell(this.sandbox, spec);
    try {
      // A script finds its mounts in this variable, since without a sandbox they lie elsewhere.
      const paths = mounts.map(({ target }) => shell.path(target));
      const command = [executable, "-s", "-c", readAsset("tasks/benchmarks/python/runner.py")].map(quote).join(" ");
      const { stdout, stderr } = await shell.exec(`MOUNTS=${quote(JSON.stringify(paths))} ${command}`, {
        stdin: JSON.stringify({ ...program, inputs, max_bytes: MAX_OUTPUT_BYTES }),
        timeoutMs: (60 + inputs.length * program.seconds * PATIENCE) * 1000,
        maxBytes: 4 * MAX_OUTPUT_BYTES,
      });
      const [ready, ...lines] = stdout.toString().split("\n");
      if (ready !== "ready") throw new Outage(`Python did not start in the sandbox. ${stderr.slice(-500)}`.trim());
      const runs = lines.map((line) => Run.safeParse(parseOrNothing(line)).data);
      return runs.slice(0, Math.min(inputs.length, runs.indexOf(undefined))) as Run[];
    } catch (error) {
      if (error instanceof ShellEnded) return [];
      throw error;
    } finally {
      await shell.close();
    }
  }
}
