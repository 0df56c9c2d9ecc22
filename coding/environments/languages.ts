// The toolchains of this machine, as a sandbox sees them.

import { realpathSync } from "node:fs";
import { dirname } from "node:path";
import pMemoize from "p-memoize";
import { InputError } from "../../core/errors.js";
import type { Mount } from "../../core/workspace.js";
import { standIn } from "../../sandbox/programs.js";
import { SYSTEM_PATH } from "../../sandbox/sandbox.js";
import { outputOf } from "../../system/process.js";
import { ROOT } from "../backends/backend.js";
import type { Runner } from "../kits/kit.js";
import type { Language } from "./choices.js";

export const LANGUAGES: Partial<Record<Runner, Language>> = {
  pytest: "python",
  vitest: "javascript",
  jest: "javascript",
  node: "javascript",
  go: "go",
  cargo: "rust",
  bun: "javascript",
  maven: "jvm",
  gradle: "jvm",
};

export interface Toolchain {
  version: string;
  mounts: Mount[];
  env: Record<string, string>;
}

function under(prefix: string, version: string, first: string[] = []): Toolchain {
  const mounts: Mount[] = prefix === "/usr" ? [] : [{ source: prefix, target: prefix, mode: "read" }];
  return { version, mounts, env: { PATH: [...first, `${prefix}/bin`, SYSTEM_PATH].join(":") } };
}

async function ask(language: string, ...command: string[]): Promise<string> {
  const missing = (): never => {
    throw new InputError(
      `These tests are in ${language}, and \`${command.join(" ")}\` does not run here. Install ${language}.`,
    );
  };
  return (await outputOf(command, { cwd: "/" }).catch(missing)).trim();
}

/** Python is left to `findPython`. */
export const hostToolchain = pMemoize(async (language: Language | undefined): Promise<Toolchain | undefined> => {
  if (standIn())
    return language === "javascript"
      ? under("/usr", "node", [`${ROOT}/node_modules/.bin`, "/usr/local/bin"])
      : undefined;
  if (language === "javascript")
    return under(dirname(dirname(realpathSync(process.execPath))), `node ${process.versions.node}`, [
      `${ROOT}/node_modules/.bin`,
    ]);
  if (language === "rust")
    return under(await ask("Rust", "rustc", "--print", "sysroot"), await ask("Rust", "rustc", "--version"));
  if (language !== "go") return undefined;
  const [root = "", version = ""] = (await ask("Go", "go", "env", "GOROOT", "GOVERSION")).split("\n");
  return under(root, version);
});
