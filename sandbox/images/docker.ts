import { hash } from "../../core/hash.js";
import { outputOf } from "../../system/process.js";
import { containerOf, type Engine, findEngineNamed } from "../engine.js";
import { matchArchitecture } from "../stand-in.js";
import { ARCHITECTURE, type Image, type ImageRuntime } from "./runtime.js";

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

/** Docker or Podman, if its engine answers. */
export async function findEngine(
  program: Engine["name"],
  complain: (why: string) => void,
): Promise<ImageRuntime | undefined> {
  const engine = await findEngineNamed(program, complain);
  if (!engine) return undefined;
  const { file, ask } = engine;
  matchArchitecture(ARCHITECTURE);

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
    sandbox: ({ handle }) => containerOf(engine, handle, { architecture: ARCHITECTURE }),
  };
}
