// The programs that sandboxes run: this machine's own, or those of the image that stands in for it.

import { existsSync, realpathSync } from "node:fs";
import { join } from "shlex";
import type { Mount } from "../core/workspace.js";
import { makeFolder } from "../system/folder.js";
import { outputOf, which } from "../system/process.js";
import { startShell } from "./shell.js";
import type { StandIn } from "./stand-in.js";

const ROUTE = /^((https?|no)_proxy|pip_index_url|npm_config_registry)$/i;
const CERTIFICATES = "/.promptgrid/certificates.pem";
const READERS = ["SSL_CERT_FILE", "PIP_CERT", "NODE_EXTRA_CA_CERTS", "MAMBA_SSL_VERIFY", "REQUESTS_CA_BUNDLE"];

let current: StandIn | undefined;

export function useStandIn(chosen: StandIn | undefined): void {
  current = chosen;
}

/** The container that `chooseSandbox` chose, if it chose one. Nothing of this machine's can then be expected to run there. */
export function standIn(): StandIn | undefined {
  return current;
}

export function hasProgram(name: string): boolean {
  return current ? current.programs.includes(name) : which(name) !== undefined;
}

export interface Errand {
  /** The folders of this machine that it reads, and those that it fills. One that fills any has a network. */
  reads?: string[];
  fills?: string[];
  cwd?: string;
  timeoutMs?: number;
}

/** What one of our own commands prints, such as an installer's, when those programs run it. Never for a model's code. */
export async function outputOfProgram(command: readonly string[], errand: Errand = {}): Promise<string> {
  const { reads = [], fills = [], cwd, timeoutMs } = errand;
  if (!current) return outputOf(command, { cwd, timeoutMs });
  for (const folder of fills) makeFolder(folder);
  const at =
    (mode: Mount["mode"]) =>
    (path: string): Mount => ({ source: realpathSync(path), target: path, mode });
  const [mounts, certificates] = [[...reads.map(at("read")), ...fills.map(at("write"))], process.env.SSL_CERT_FILE];
  const env = Object.fromEntries(
    Object.entries(process.env).flatMap(([name, value]) =>
      fills.length && value && ROUTE.test(name) ? [[name, value]] : [],
    ),
  );
  if (certificates && existsSync(certificates)) {
    mounts.push({ ...at("read")(certificates), target: CERTIFICATES });
    for (const name of READERS) env[name] = CERTIFICATES;
  }
  const shell = await startShell(current, { cwd: cwd ?? "/tmp", mounts, env, network: fills.length > 0 });
  const limits = { timeoutMs: timeoutMs ?? 2 ** 31 - 1, maxBytes: 2 ** 26 };
  const { stdout, stderr, exitCode } = await shell.exec(join([...command]), limits).finally(shell.close);
  if (exitCode === 0) return stdout.toString();
  throw new Error((stderr.trim() || stdout.toString().trim()).slice(-1000) || `${command[0]} failed.`);
}
