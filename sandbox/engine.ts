// Docker or Podman, and a container of any image as a sandbox.

import { randomUUID } from "node:crypto";
import { cpSync } from "node:fs";
import { join as joinPath } from "node:path";
import { join } from "shlex";
import { messageOf } from "../core/errors.js";
import type { Mount } from "../core/workspace.js";
import { assetPath } from "../system/assets.js";
import { outputOf, which } from "../system/process.js";
import { makeScratch, removeScratch } from "../system/scratch.js";
import { cleanVariables, launcherEnv } from "./images/runtime.js";
import { capsOf, type Sandbox } from "./sandbox.js";

const ISOLATION = [
  ...["--cap-drop=ALL", "--security-opt=no-new-privileges", "--security-opt=label=disable"],
  ...["--user=0:0", "--hostname=sandbox", "--log-driver=none", "--pull=never"],
];
/** Enough to copy the user's files, and then to become the user, which drops them. */
const TO_BECOME_USER = ["CHOWN", "DAC_OVERRIDE", "SETUID", "SETGID"].map((name) => `--cap-add=${name}`);
const ANSWER_TIMEOUT_MS = 60_000;

export interface Engine {
  name: "docker" | "podman";
  file: string;
  /** What a short command prints, or nothing if it fails. */
  ask(...args: string[]): Promise<string | undefined>;
}

export interface ContainerOptions {
  /** As in `amd64`. */
  architecture: string;
  /** The user's IDs, where the container's root would be the machine's root and could not write the user's folders. */
  owner?: { uid: number; gid: number };
  /** For a shell that has a network. */
  network?: string;
}

/** The engine, if it is installed and answers. */
export async function findEngineNamed(
  name: Engine["name"],
  complain: (why: string) => void,
): Promise<Engine | undefined> {
  const file = which(name);
  if (!file) return undefined;
  const run = (args: string[]): Promise<string> => outputOf([file, ...args], { timeoutMs: ANSWER_TIMEOUT_MS });
  try {
    await run(["version"]);
    return { name, file, ask: (...args) => run(args).catch(() => undefined) };
  } catch (error) {
    complain(`${name} is installed, but \`${name} version\` fails: ${messageOf(error)}`);
    return undefined;
  }
}

function sourceOf(index: number): string {
  return `/.promptgrid/sources/${index}`;
}

function mountFlag({ source, target, mode }: Mount, index: number): string {
  const fields = ["type=bind", `source=${source}`, `target=${mode === "scratch" ? sourceOf(index) : target}`];
  const quoted = fields.map((field) => (/[",]/.test(field) ? `"${field.replaceAll('"', '""')}"` : field));
  return `--mount=${[...quoted, ...(mode === "write" ? [] : ["readonly"])].join(",")}`;
}

/** Scratch mounts are copied inside the container, so that it leaves no file on the host that only root could remove. */
function entryScript(mounts: readonly Mount[], owner: ContainerOptions["owner"]): string {
  const copies = mounts.flatMap(({ target, mode }, index) => {
    if (mode !== "scratch") return [];
    const inner = mounts.filter((one) => one.mode !== "scratch" && one.target.startsWith(`${target}/`));
    const skipped = inner.map((one) => `--exclude=.${one.target.slice(target.length)}`);
    const [pack, unpack] = [
      ["tar", "-C", sourceOf(index), "--no-wildcards", ...skipped, "-cf", "-", "."],
      ["tar", "-C", target, "--no-same-owner", "-xf", "-"],
    ];
    if (inner.length) return [`${join(pack)} | ${join(unpack)}`];
    const copy = ["cp", "-R", "--preserve=timestamps", `${sourceOf(index)}/.`, target];
    return [["rm", "-rf", target], ["mkdir", "-p", target], copy].map(join);
  });
  const owned = ["/root", ...mounts.flatMap(({ target, mode }) => (mode === "scratch" ? target : []))];
  const become = owner && [
    `{ find ${join(owned)} -xdev -exec chown -h ${owner.uid}:${owner.gid} {} + 2>/dev/null || :; }`,
    `exec setpriv --reuid=${owner.uid} --regid=${owner.gid} --clear-groups /bin/bash "$@"`,
  ];
  // Podman makes / read-only for a root without capabilities, and a target may lie directly in it.
  return ["{ chmod u+w / 2>/dev/null || :; }", ...copies, ...(become ?? ['exec /bin/bash "$@"'])].join(" && ");
}

/** A container ends when our end of its input closes, even in a crash. */
export function containerOf({ name, file, ask }: Engine, image: string, options: ContainerOptions): Sandbox {
  const { architecture, owner, network } = options;
  return {
    name,
    async launch(spec) {
      const container = `promptgrid-${randomUUID()}`;
      let copies: string | undefined;
      // On macOS the engine sees only some folders, and promptgrid may be installed in none of them.
      const mounts = spec.mounts.map((mount, index) => {
        if (
          mount.mode === "write" ||
          !mount.source.startsWith(assetPath("")) ||
          /\/(node_modules|\.[^/]+)(\/|$)/.test(mount.source.slice(assetPath("").length - 1))
        )
          return mount;
        copies ??= makeScratch();
        cpSync(mount.source, joinPath(copies, String(index)), { recursive: true });
        return { ...mount, source: joinPath(copies, String(index)) };
      });
      const { memory, processes } = capsOf(spec);
      const flags = [
        ...[...ISOLATION, ...(owner ? TO_BECOME_USER : []), `--platform=linux/${architecture}`],
        ...[`--pids-limit=${2 * processes}`, ...(Number.isFinite(memory) ? [`--memory=${memory}`] : [])],
        ...(spec.network ? (network ? [`--network=${network}`] : []) : ["--network=none"]),
      ];
      return {
        file,
        args: [
          ...["run", "--rm", "--interactive", `--name=${container}`, ...flags],
          ...[...mounts.map(mountFlag), "--entrypoint=/usr/bin/env", image],
          ...[...cleanVariables(spec), "/bin/bash", "--norc", "-c", entryScript(mounts, owner), "bash"],
        ],
        env: launcherEnv(/^(DOCKER_|CONTAINERS?_|SSH_AUTH_SOCK$)/),
        beside: [file, "exec", "--interactive", container],
        async cleanUp(clean) {
          if (!clean) await ask("rm", "--force", container);
          if (copies) await removeScratch(copies);
        },
      };
    },
  };
}
