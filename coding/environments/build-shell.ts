import { existsSync, lstatSync, readFileSync, realpathSync } from "node:fs";
import { availableParallelism } from "node:os";
import { join } from "node:path";
import { stripVTControlCharacters } from "node:util";
import pLimit from "p-limit";
import type { Notice } from "../../core/progress.js";
import { head, printable } from "../../core/text.js";
import type { Mount } from "../../core/workspace.js";
import { type Sandbox, SYSTEM_PATH } from "../../sandbox/sandbox.js";
import { startShell } from "../../sandbox/shell.js";
import { cachePath } from "../../system/cache.js";
import { makeFolder } from "../../system/folder.js";
import { makeScratch, removeScratch } from "../../system/scratch.js";
import { buildFailure } from "./failure.js";
import { findUv } from "./toolchain.js";

/** Where every sandbox sees a built environment, whatever its folder here. */
export const VENV = "/opt/testbed";
const TOOLS = "/.promptgrid/build";
const BUILD_TIMEOUT_MS = 60 * 60_000;
const PROGRESS_MS = 30_000;
const ADDRESSES =
  /^(https?_proxy|no_proxy|uv_default_index|uv_index_url|pip_index_url|npm_config_registry|goproxy|gosumdb)$/i;

/** What a script prints is its log, which is shown only if it fails. Its result is what it writes to descriptor 3. */
const LOGGED = `script=$(mktemp) && cat >"$script" || exit
bash -eo pipefail "$script" </dev/null 3>&1 >"$BUILD_LOG" 2>&1 || { tail -c 1000000 "$BUILD_LOG"; exit 1; }`;

const inTurn = pLimit(availableParallelism());

export interface Builder {
  sandbox: Sandbox;
  repoCache: string;
  scratchRoot?: string;
  notice(text: string): void;
}

export interface BuildStep {
  /** What is being built, for messages. */
  what: string;
  script: string;
  cwd?: string;
  mounts?: Mount[];
  env?: Record<string, string>;
  /** False for a step that installs no Python package, so that it needs no uv. */
  usesUv?: boolean;
}

/** The user's way to the package index. Packages run code while they build, so an address with a password stays out. */
export function indexAddresses(notice: Notice): Record<string, string> {
  const env: Record<string, string> = {};
  for (const [name, value] of Object.entries(process.env)) {
    if (!value || !ADDRESSES.test(name)) continue;
    if (value.includes("@")) notice(`${name} holds a password, so the build does not get it.`);
    else env[name] = value;
  }
  if (env.PIP_INDEX_URL && !env.UV_INDEX_URL) env.UV_DEFAULT_INDEX ??= env.PIP_INDEX_URL;
  return env;
}

/** Those addresses, and the certificates that a company's proxy may need. */
function route(notice: Notice): { env: Record<string, string>; mounts: Mount[] } {
  const env = indexAddresses(notice);
  const certificates = process.env.SSL_CERT_FILE;
  if (!certificates || !existsSync(certificates)) return { env, mounts: [] };
  const target = `${TOOLS}/certificates.pem`;
  return {
    env: { ...env, SSL_CERT_FILE: target, PIP_CERT: target, NODE_EXTRA_CA_CERTS: target, CARGO_HTTP_CAINFO: target },
    mounts: [{ source: realpathSync(certificates), target, mode: "read" }],
  };
}

function lastLineOf(log: string): string {
  // The build could put a link to any file of this machine in its place.
  const text = lstatSync(log, { throwIfNoEntry: false })?.isFile() ? readFileSync(log).subarray(-2000).toString() : "";
  return head(
    printable(
      stripVTControlCharacters(text)
        .trim()
        .split(/[\r\n]/)
        .at(-1) ?? "",
    ),
    100,
  ).trim();
}

/** Runs a script in the only kind of sandbox that has a network. No model's code comes near it. Gives its output. */
export async function runBuildStep({ sandbox, scratchRoot, notice }: Builder, step: BuildStep): Promise<string> {
  const [uv, downloads] = [step.usesUv === false ? undefined : await findUv(notice), cachePath("environments", "uv")];
  makeFolder(downloads);
  return inTurn(async () => {
    notice(`Building ${step.what}.`);
    const [network, scratch] = [route(notice), makeScratch(scratchRoot)];
    const mounts: Mount[] = [
      ...(uv ? [{ source: uv, target: `${TOOLS}/uv`, mode: "read" as const }] : []),
      { source: downloads, target: `${TOOLS}/cache`, mode: "write" },
      { source: scratch, target: `${TOOLS}/scratch`, mode: "write" },
      ...network.mounts,
      ...(step.mounts ?? []),
    ];
    const env = {
      ...network.env,
      PATH: `${VENV}/bin:${SYSTEM_PATH}`,
      VIRTUAL_ENV: VENV,
      UV: `${TOOLS}/uv`,
      UV_CACHE_DIR: `${TOOLS}/cache`,
      DOWNLOADS: `${TOOLS}/cache`,
      UV_LINK_MODE: "copy",
      PIP_DISABLE_PIP_VERSION_CHECK: "1",
      UV_NO_CONFIG: "1",
      BUILD_LOG: `${TOOLS}/scratch/log`,
      SCRATCH: `${TOOLS}/scratch`,
      UV_PYTHON_DOWNLOADS: "never",
      ...step.env,
    };
    const shell = await startShell(sandbox, { cwd: step.cwd ?? "/tmp", mounts, env, network: true, scratchRoot });
    const start = Date.now();
    const progress = setInterval(() => {
      const seconds = Math.round((Date.now() - start) / 1000);
      notice(`Still building ${step.what}, after ${seconds} s: ${lastLineOf(join(scratch, "log"))}`);
    }, PROGRESS_MS);
    try {
      const { exitCode, stdout, stopped } = await shell.exec(LOGGED, {
        stdin: step.script,
        timeoutMs: BUILD_TIMEOUT_MS,
        maxBytes: 2 ** 22,
      });
      if (exitCode === 0) return stdout.toString();
      throw buildFailure(step.what, stopped ? "It took over an hour, and was stopped." : stdout.toString());
    } finally {
      clearInterval(progress);
      await shell.close();
      await removeScratch(scratch);
    }
  });
}
