import { join } from "node:path";
import type { Notice } from "../../core/progress.js";
import type { Mount } from "../../core/workspace.js";
import type { Sandbox } from "../../sandbox/sandbox.js";
import { startShell } from "../../sandbox/shell.js";
import { builtOnce } from "../environments/failure.js";
import type { CodingRow } from "../row.js";
import type { Backend, Testbed } from "./backend.js";
import { BASELINE, ROOT } from "./backend.js";

export interface LocalOptions {
  sandbox: Sandbox;
  scratchRoot?: string;
  notice: Notice;
}

/** What a row's checkout runs in. */
export interface Prepared extends Pick<Testbed, "digest" | "tests" | "install" | "description" | "nearby" | "mask"> {
  checkout: string;
  /** Folders of this machine, such as an interpreter, and those that lie within the checkout. */
  mounts: Mount[];
  inCheckout?: Mount[];
  env: Record<string, string>;
}

/** Where local environments come from: the user's `--envs`, SWE-bench's recipes, or a repository's own files. */
export interface Environments<P extends Prepared = Prepared>
  extends Pick<Backend, "identity" | "builds" | "lacks" | "needs"> {
  prepare(row: CodingRow): Promise<P>;
}

/** Checkouts in the sandbox, with no image. */
export function localBackend<P extends Prepared>(
  { prepare, ...environments }: Environments<P>,
  options: LocalOptions,
): Omit<Backend, "testbed"> & { testbed(row: CodingRow): Promise<Testbed & P> } {
  const testbed = builtOnce(
    async (row: CodingRow) => localTestbed(await prepare(row), options),
    ({ id }) => id,
  );
  return { name: "local", ...environments, testbed };
}

export function localTestbed<P extends Prepared>(prepared: P, { sandbox, scratchRoot }: LocalOptions): Testbed & P {
  const { checkout, mounts: own, inCheckout = [], env } = prepared;
  const copy: Mount[] = [
    { source: checkout, target: ROOT, mode: "scratch" },
    { source: join(checkout, ".git"), target: BASELINE, mode: "read" },
  ];
  return {
    ...prepared,
    hostPaths: own.flatMap(({ source, target }) => (source === target ? source : [])),
    start: ({ mounts = [], network }) =>
      startShell(sandbox, {
        cwd: ROOT,
        mounts: [...own, ...copy, ...inCheckout, ...mounts],
        env,
        network,
        scratchRoot,
      }),
  };
}
