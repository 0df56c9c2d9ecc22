import pMemoize from "p-memoize";
import { InputError } from "../core/errors.js";
import type { Notice } from "../core/progress.js";
import type { TaskContext } from "../core/task.js";
import { suggest } from "../core/text.js";
import { findBubblewrap } from "./bubblewrap.js";
import { findEngineNamed } from "./engine.js";
import { noSandbox } from "./none.js";
import { useStandIn } from "./programs.js";
import type { Sandbox } from "./sandbox.js";
import { openStandIn, type StandIn } from "./stand-in.js";

const NAMES = ["bwrap", "docker", "podman"] as const;

/** The sandbox, or why one that is installed cannot be used. */
const find = pMemoize(async (name: (typeof NAMES)[number], notice: Notice): Promise<Sandbox | StandIn | string[]> => {
  const complaints: string[] = [];
  const complain = (why: string): void => void complaints.push(why);
  if (name === "bwrap") return (await findBubblewrap(complain)) ?? complaints;
  const engine = await findEngineNamed(name, complain);
  return engine ? openStandIn(engine, notice) : complaints;
});

/** How to get a sandbox on this kind of machine. */
export function adviceFor(platform: NodeJS.Platform): string {
  if (platform === "linux")
    return "Install bubblewrap, as with `sudo apt-get install bubblewrap`. Docker or Podman will do too.";
  if (platform === "darwin")
    return "Install and start Docker Desktop, or Podman with `brew install podman && podman machine init --now`.";
  return "Run promptgrid in WSL 2, and install bubblewrap there.";
}

/** The sandbox for code that brings no image of its own. */
export async function chooseSandbox({
  sandbox,
  untrusted,
  notice = () => undefined,
}: Pick<TaskContext, "sandbox" | "untrusted"> & { notice?: Notice }): Promise<Sandbox> {
  if (sandbox === "none") return noSandbox;
  const names = NAMES.filter((name) => name === (sandbox ?? name));
  if (!names.length)
    throw new InputError(`There is no sandbox "${sandbox}". ${suggest(`${sandbox}`, [...NAMES, "none"])}`);
  const complaints: string[] = [];
  for (const name of names) {
    const found = await find(name, notice).catch((error: unknown) => {
      if (error instanceof InputError) return [error.message];
      throw error;
    });
    if (Array.isArray(found)) complaints.push(...found);
    else {
      useStandIn("programs" in found ? found : undefined);
      return found;
    }
  }
  if (!sandbox && !untrusted) return noSandbox;
  const isInstalled = complaints.some((why) => sandbox || why.startsWith("bubblewrap"));
  const lack = sandbox ? `${sandbox} does not work here` : "no sandbox works here";
  throw new InputError(
    [
      `This task runs code that a model wrote, and ${lack}.`,
      ...complaints,
      ...(isInstalled ? [] : [adviceFor(process.platform)]),
      "Or pass --sandbox none to run that code unprotected.",
    ].join("\n"),
  );
}
