// Toolchains and programs at the version that a project asks for: this machine's own if it fits, or conda-forge's.

import { copyFileSync, existsSync, realpathSync, statSync } from "node:fs";
import { dirname, isAbsolute, join } from "node:path";
import { z } from "zod";
import { hash } from "../../core/hash.js";
import type { Mount } from "../../core/workspace.js";
import { outputOfProgram, standIn } from "../../sandbox/programs.js";
import { findPython } from "../../sandbox/python.js";
import { buildOnce } from "../../system/build-once.js";
import { cachePath } from "../../system/cache.js";
import { makeOnce } from "../../system/files.js";
import { makeFolder } from "../../system/folder.js";
import { outputOf, which } from "../../system/process.js";
import { script } from "../scripts/index.js";
import { type Builder, runBuildStep } from "./build-shell.js";
import type { Wanted } from "./ecosystems/ecosystem.js";
import { BuildFailed, builtOnce } from "./failure.js";
import { condaPrefix, condaVersion, findUv, hasConda, providePython } from "./toolchain.js";
import { asBounds, compareVersions, leastOf, partsOf, satisfies } from "./versions.js";

export interface Tool {
  version: string;
  /** The folder for PATH. */
  bin: string;
  mounts: Mount[];
  env?: Record<string, string>;
}

interface Source {
  /** Its package on conda-forge, if that has another name. */
  conda?: string;
  /** How many parts of a version name a line, within which any release stands in for a missing one. */
  line?: number;
  /** What this machine has. */
  here?(range: string): Promise<Tool | undefined>;
  /** Replaces conda-forge. */
  fetch?(range: string, builder: Builder): Promise<Tool>;
  env?(prefix: string): Record<string, string>;
}

function under(prefix: string, version: string): Tool {
  const mounts: Mount[] = /^\/usr(\/|$)/.test(prefix) ? [] : [{ source: prefix, target: prefix, mode: "read" }];
  return { version: partsOf(version).join("."), bin: join(prefix, "bin"), mounts };
}

function ask(...command: string[]): Promise<string> {
  if (standIn())
    return outputOfProgram(command, { reads: command.filter(isAbsolute).map((path) => dirname(dirname(path))) });
  return outputOf(command, { cwd: "/", env: { ...process.env, RUSTUP_AUTO_INSTALL: "0" } });
}

/** A program that is a single file. It is copied, since its folder may hold anything. */
async function alone(name: string, path = which(name)): Promise<Tool | undefined> {
  if (!path) return undefined;
  const [real, version] = [realpathSync(path), await ask(path, "--version")];
  if (statSync(real).size < 2 ** 20) return undefined;
  const prefix = await makeOnce(cachePath("environments", "programs", hash(name, version)), async (draft) => {
    makeFolder(join(draft, "bin"));
    copyFileSync(real, join(draft, "bin", name));
  });
  return under(prefix, version);
}

/** An installation whose `bin` holds the program, as opposed to a version manager's shim. */
function homeOf(program: string, proof: string): string | undefined {
  const path = which(program);
  const home = path && dirname(dirname(realpathSync(path)));
  return home && existsSync(join(home, proof)) ? home : undefined;
}

async function pythonTool(found: ReturnType<typeof findPython>): Promise<Tool> {
  const { version, executable, mounts } = await found;
  return { version, bin: dirname(executable), mounts, env: { PROJECT_PYTHON: executable } };
}

/** Any recent Go downloads the official release of another from the module proxy. */
async function fetchGo(range: string, builder: Builder): Promise<Tool> {
  const [major = 1, minor = 0, patch = 0] = leastOf(range);
  if (minor && minor < 21 && !range.startsWith(">")) return fromConda("go", range, builder);
  const version = minor < 21 ? "1.21.13" : `${major}.${minor}.${patch}`;
  const home = cachePath("environments", "programs", `go-${version}`);
  const { folder } = await buildOnce(home, z.string(), async (draft) => {
    const own = await here("go", ">=1.21");
    const first = own ?? (await fromConda("go", ">=1.24", builder));
    await runBuildStep(builder, {
      what: `Go ${version}`,
      script: script("install/go-release", { VERSION: version, GO: join(first.bin, "go"), PREFIX: draft }),
      mounts: [...first.mounts, { source: draft, target: draft, mode: "write" }],
      usesUv: false,
    });
    return version;
  });
  return under(join(folder, "go"), version);
}

const SOURCES: Record<string, Source> = {
  node: {
    conda: "nodejs",
    here: async () =>
      standIn()
        ? under("/usr/local", await ask("node", "--version"))
        : under(dirname(dirname(realpathSync(process.execPath))), process.versions.node),
  },
  python: {
    line: 2,
    here: () => pythonTool(findPython()),
    fetch(range, { notice }) {
      const lines = [12, 13, 11, 14, 10, 9, 8, 15, 7].map((minor) => `3.${minor}`);
      const line = lines.find((one) => satisfies(`${one}.99`, range)) ?? leastOf(range).slice(0, 2).join(".");
      return pythonTool(providePython(line, notice));
    },
  },
  uv: { fetch: async (_range, { notice }) => (await alone("uv", await findUv(notice))) ?? missing("uv", "*") },
  go: {
    conda: "go-nocgo",
    line: 2,
    async here() {
      const [root = "", version = ""] = (await ask("go", "env", "GOROOT", "GOVERSION")).split("\n");
      return under(root, version);
    },
    fetch: fetchGo,
  },
  rust: {
    line: 2,
    async here(range) {
      const isNamed = /^(nightly|beta|\d)/.test(range) && which("rustup");
      const rustc = isNamed ? ["rustup", "run", range, "rustc"] : ["rustc"];
      const of = async (...command: string[]): Promise<Tool> =>
        under((await ask(...command, "--print", "sysroot")).trim(), await ask(...command, "--version"));
      return of(...rustc).catch(() => of("rustc"));
    },
  },
  java: {
    conda: "openjdk",
    async here() {
      const home = homeOf("javac", "release");
      if (!home) return undefined;
      const version = (await ask(join(home, "bin/javac"), "-version")).replace(/ 1\./, " ");
      return { ...under(home, version), env: { JAVA_HOME: home } };
    },
    env: (prefix) => ({ JAVA_HOME: existsSync(join(prefix, "lib/jvm")) ? join(prefix, "lib/jvm") : prefix }),
  },
  maven: {
    async here() {
      const home = homeOf("mvn", "boot");
      return home ? under(home, /Maven (\S+)/.exec(await ask("mvn", "-B", "--version"))?.[1] ?? "") : undefined;
    },
  },
  gradle: {
    async here() {
      const home = homeOf("gradle", "lib/plugins");
      return home ? under(home, /^Gradle (\S+)/m.exec(await ask("gradle", "--version"))?.[1] ?? "") : undefined;
    },
  },
  just: { here: () => alone("just") },
  task: { conda: "go-task" },
};

async function here(name: string, range: string): Promise<Tool | undefined> {
  // A container has these two of its own, and none of this machine's.
  if (standIn() && name !== "node" && name !== "python") return undefined;
  const tool = await SOURCES[name]?.here?.(range).catch(() => undefined);
  // A channel such as nightly is no range, and whichever compiler is here then has to do.
  return tool && (/^[a-z]{2}/.test(range) || satisfies(tool.version, range)) ? tool : undefined;
}

async function fromConda(name: string, range: string, { notice }: Builder): Promise<Tool> {
  if (!hasConda()) return missing(name, range);
  const { conda = name, env } = SOURCES[name] ?? {};
  const prefix = await condaPrefix([/^\W*v?\d/.test(range) ? `${conda} ${asBounds(range)}` : conda], notice);
  return { ...under(prefix, condaVersion(prefix, conda)), env: env?.(prefix) };
}

function missing(name: string, range: string): never {
  const what = range === "*" ? name : `${name} ${range}`;
  throw new BuildFailed(`This machine lacks ${what}.`, {
    reason: `it needs ${what}, which this machine lacks`,
    next: hasConda()
      ? `conda-forge did not supply it. Put it on PATH, or name another version under tools in the task file.`
      : `Install micromamba, which fetches any toolchain, or put ${what} on PATH.`,
  });
}

/** The range within its oldest line, which is what the project was surely tested on; all of it; that whole line. */
function rangesToTry(range: string, line: number): string[] {
  const least = leastOf(range);
  if (!least.length || /^[a-z]{2}/.test(range)) return [range];
  const whole = least.slice(0, line).join(".");
  const oldest = `${whole} >=${least.join(".")}`;
  const isPin = !satisfies(`${whole}.999`, range) && compareVersions(least, partsOf(whole)) >= 0;
  return [...new Set(isPin ? [range, `${whole} >=${least.join(".")}`, whole] : [oldest, range, whole])];
}

async function find(name: string, { range, from }: Wanted, builder: Builder): Promise<Tool> {
  const { line = 1, fetch } = SOURCES[name] ?? {};
  const fitting = await here(name, range);
  if (fitting) return fitting;
  if (fetch) return fetch(range, builder);
  for (const one of rangesToTry(range, line)) {
    const tool =
      (await here(name, one)) ??
      (await fromConda(name, one, builder).catch((error: unknown) =>
        error instanceof BuildFailed ? undefined : Promise.reject(error),
      ));
    if (!tool) continue;
    if (/^\W*v?\d/.test(range) && !satisfies(tool.version, range))
      builder.notice(`${name} ${tool.version} stands in for ${range}, which ${from} asks for and cannot be had here.`);
    return tool;
  }
  return missing(name, range);
}

export const provide = builtOnce(find, (name, { range }, _builder) => hash(cachePath(), name, range));
