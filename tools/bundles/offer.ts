import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { hash } from "../../core/hash.js";
import type { TaskContext } from "../../core/task.js";
import { clipMiddle } from "../../core/text.js";
import type { ToolDefinition } from "../../core/tool.js";
import type { Mount, Shell } from "../../core/workspace.js";
import { chooseSandbox } from "../../sandbox/choose.js";
import { findPython } from "../../sandbox/python.js";
import { startShell } from "../../sandbox/shell.js";
import { makeScratch, removeScratch } from "../../system/scratch.js";
import type { OfferedTools } from "../offered.js";
import { readBundle } from "./bundle.js";
import type { Command } from "./command.js";
import { Installer } from "./installer.js";
import { addHeredocs, BadCall, invoke } from "./invoke.js";
import { formatWith } from "./python.js";
import type { ToolSession } from "./session.js";
import { shippedBundle } from "./shipped.js";
import { makeToolset, toolsetIdentity } from "./toolset.js";

const ROOT = "/work";
const CALL_SECONDS = 30;
const INSTALL_SECONDS = 300;
const SHOWN_CHARACTERS = 20_000;

/** Makes bundles into a task's tools. A path is relative to `context.dir`, or names a bundle that ships. */
export async function offerBundles(
  paths: string[],
  context: TaskContext,
  env: Record<string, unknown> = {},
): Promise<Required<Omit<OfferedTools, "instructions">>> {
  const sources = paths.map((path) => {
    const own = resolve(context.dir, path);
    return readBundle(existsSync(own) ? own : (shippedBundle(path) ?? own));
  });
  for (const warning of sources.flatMap((source) => source.warnings)) context.notice(warning);
  const toolset = makeToolset(sources, { WINDOW: 100, ...env }, false);
  const installer = new Installer(toolset, { timeoutSeconds: INSTALL_SECONDS, registry: {}, notice: context.notice });
  const sandbox = await chooseSandbox(context);
  // Tools that are shell scripts need no Python.
  const python = await findPython().catch(() => undefined);
  const empty = makeScratch();
  const define = ({ name, docstring, arguments: all }: Command): ToolDefinition => ({
    name,
    docstring: formatWith(docstring, toolset.env),
    arguments: all.map(({ format: _format, ...argument }) => argument),
  });

  const episode = (own: Mount[] = []): { session(): Promise<ToolSession>; close(): Promise<void> } => {
    const work: Mount[] = own.some(({ target }) => target === ROOT)
      ? []
      : [{ source: empty, target: ROOT, mode: "scratch" }];
    const shells: Shell[] = [];
    let session: Promise<ToolSession> | undefined;
    return {
      session() {
        session ??= installer.start(async (mounts) => {
          const all = [...(python?.mounts ?? []), ...work, ...own, ...mounts];
          const shell = await startShell(sandbox, { cwd: ROOT, mounts: all, env: python?.env });
          shells.push(shell);
          return { root: ROOT, shell };
        });
        return session;
      },
      close: async () => void (await Promise.all(shells.splice(0).map((shell) => shell.close()))),
    };
  };

  let checked = false;
  return {
    definitions: toolset.commands.map(define),
    identity: { ...toolsetIdentity(toolset), env: hash(env) },
    async check() {
      if (checked) return;
      const { session, close } = episode();
      await session().finally(close);
      checked = true;
    },
    open({ mounts } = {}) {
      const { session, close } = episode(mounts);
      const tools = toolset.commands.map((command) => ({
        ...define(command),
        call: async (input: Record<string, unknown>) => call(await session(), command, input),
      }));
      return { tools, close };
    },
    close: async () => void (await Promise.all([installer.close(), removeScratch(empty)])),
  };
}

async function call(session: ToolSession, command: Command, values: Record<string, unknown>): Promise<string> {
  try {
    const { action, input = addHeredocs(action, [command]) } = invoke(command, values);
    const { output, exitCode, timedOut } = await session.run(input, CALL_SECONDS);
    if (timedOut) return `ERROR: ${command.name} was stopped after ${CALL_SECONDS} seconds.`;
    const shown = clipMiddle(output.trimEnd(), SHOWN_CHARACTERS);
    return exitCode === 0
      ? shown || "(no output)"
      : `ERROR: ${shown || `${command.name} failed with status ${exitCode}.`}`;
  } catch (error) {
    if (error instanceof BadCall) return `ERROR: ${error.message}`;
    throw error;
  }
}
