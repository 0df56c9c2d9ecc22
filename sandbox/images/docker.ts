import { randomUUID } from "node:crypto";
import { join } from "shlex";
import { messageOf } from "../../core/errors.js";
import { hash } from "../../core/hash.js";
import type { Mount } from "../../core/workspace.js";
import { outputOf, which } from "../../system/process.js";
import { capsOf, type ShellSpec } from "../sandbox.js";
import { ARCHITECTURE, cleanVariables, type Image, type ImageRuntime, launcherEnv } from "./runtime.js";

const ISOLATION = [
  ...["--cap-drop=ALL", "--security-opt=no-new-privileges", "--security-opt=label=disable"],
  ...["--user=0:0", "--hostname=sandbox", "--log-driver=none", "--pull=never"],
];
const ANSWER_TIMEOUT_MS = 60_000;
const STEP = "step {{.Size}} {{.CreatedAt}} {{.CreatedBy}}";

/** An image's layers, from its history, newest step first. Images with the same first steps share those on disk. */
export function layersIn(history: string): Image["layers"] {
  const layers: Record<string, number> = {};
  let id = "";
  for (const [step, amount, unit = ""] of [...history.matchAll(/^step ([\d.]+) ?([kMGT]?)B? .*/gm)].reverse()) {
    id = hash(id, step);
    layers[id] = Number(amount) * 1000 ** ["", "k", "M", "G", "T"].indexOf(unit);
  }
  return Object.values(layers).some(Boolean) ? layers : undefined;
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
function entryScript({ mounts }: ShellSpec): string {
  const copies = mounts.flatMap(({ target, mode }, index) => {
    const steps = [
      ["rm", "-rf", target],
      ["mkdir", "-p", target],
      ["cp", "-R", "--preserve=timestamps", `${sourceOf(index)}/.`, target],
    ];
    return mode === "scratch" ? steps.map(join) : [];
  });
  // Podman makes / read-only for a root without capabilities, and a target may lie directly in it.
  return ["{ chmod u+w / 2>/dev/null || :; }", ...copies, "exec /bin/bash"].join(" && ");
}

/** Docker or Podman, if its engine answers. A container ends when our end of its input closes, even in a crash. */
export async function findEngine(
  program: "docker" | "podman",
  complain: (why: string) => void,
): Promise<ImageRuntime | undefined> {
  const file = which(program);
  if (!file) return undefined;
  const run = (args: string[]): Promise<string> => outputOf([file, ...args], { timeoutMs: ANSWER_TIMEOUT_MS });
  const ask = (...args: string[]): Promise<string | undefined> => run(args).catch(() => undefined);
  try {
    await run(["version"]);
  } catch (error) {
    complain(`${program} is installed, but \`${program} version\` fails: ${messageOf(error)}`);
    return undefined;
  }

  async function inspect(name: string): Promise<Image | undefined> {
    const [found] = JSON.parse((await ask("image", "inspect", name)) ?? "[]");
    return (
      found && {
        name,
        digest: found.RepoDigests?.[0]?.split("@")[1] ?? found.Id,
        handle: found.Id,
        bytes: found.Size,
        env: found.Config?.Env ?? undefined,
      }
    );
  }

  return {
    name: program,
    async fetch({ name }, _folder, signal) {
      const own = await inspect(name);
      if (own) return { ...own, bytes: 0 };
      await outputOf([file, "pull", "--quiet", `--platform=linux/${ARCHITECTURE}`, name], { signal });
      const pulled = await inspect(name);
      if (!pulled) throw new Error(`${program} pulled it, but cannot find it.`);
      return { ...pulled, layers: layersIn((await ask("history", "--no-trunc", `--format=${STEP}`, name)) ?? "") };
    },
    has: async ({ handle }) => (await inspect(handle)) !== undefined,
    remove: async ({ name, bytes }) => void (bytes && (await ask("rmi", name))),
    sandbox: ({ handle }) => ({
      name: program,
      async launch(spec) {
        const container = `promptgrid-${randomUUID()}`;
        const network = spec.network ? [] : ["--network=none"];
        const { memory, processes } = capsOf(spec);
        const caps = [`--pids-limit=${2 * processes}`, ...(Number.isFinite(memory) ? [`--memory=${memory}`] : [])];
        return {
          file,
          args: [
            ...["run", "--rm", "--interactive", `--name=${container}`, ...ISOLATION, ...caps, ...network],
            ...[...spec.mounts.map(mountFlag), "--entrypoint=/usr/bin/env", handle],
            ...[...cleanVariables(spec), "/bin/bash", "--norc", "-c", entryScript(spec)],
          ],
          env: launcherEnv(/^(DOCKER_|CONTAINERS?_|SSH_AUTH_SOCK$)/),
          cleanUp: async (clean) => void (clean || (await ask("rm", "--force", container))),
        };
      },
    }),
  };
}
