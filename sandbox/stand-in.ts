// Where there is no bubblewrap, a container stands in for it, and its image for this machine's programs.

import { existsSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { join as commandLine } from "shlex";
import { z } from "zod";
import { InputError, messageOf } from "../core/errors.js";
import { hash } from "../core/hash.js";
import type { Notice } from "../core/progress.js";
import type { Mount } from "../core/workspace.js";
import { readAsset } from "../system/assets.js";
import { buildOnce } from "../system/build-once.js";
import { cachePath } from "../system/cache.js";
import { withLock } from "../system/lock.js";
import { outputOf } from "../system/process.js";
import { makeScratch, removeScratch } from "../system/scratch.js";
import { containerOf, type Engine } from "./engine.js";
import { type Sandbox, SYSTEM_PATH } from "./sandbox.js";
import { startShell } from "./shell.js";

const IMAGE_VARIABLE = "PROMPTGRID_SANDBOX_IMAGE";

export interface StandIn extends Sandbox {
  /** The ID of its image. */
  image: string;
  /** The programs on its PATH. */
  programs: string[];
  /** A copy of its Node, which other images need too. */
  node: string;
}

let architecture = process.arch === "x64" ? "amd64" : process.arch;

/** For work in images of this architecture, which must be able to run what the stand-in installs. */
export function matchArchitecture(name: string): void {
  architecture = name;
}

async function provideImage({ name, file, ask }: Engine, notice: Notice): Promise<string> {
  const [own, recipe] = [process.env[IMAGE_VARIABLE], readAsset("sandbox/Containerfile")];
  const tag = own || `localhost/promptgrid-sandbox:${hash(recipe).slice(0, 12)}-${architecture}`;
  const find = async (): Promise<string | undefined> =>
    (await ask("image", "inspect", "--format={{.Id}}", tag))?.trim();
  const fetch = async (): Promise<string | undefined> => {
    notice(
      own ? `Fetching ${own} for ${name}.` : `Building the sandbox's image for ${name}. It takes over 1 GB, once.`,
    );
    const [empty, platform] = [makeScratch(), `--platform=linux/${architecture}`];
    writeFileSync(join(empty, "Dockerfile"), recipe);
    await outputOf([
      file,
      ...(own ? ["pull", platform, own] : ["build", "--network=host", platform, `--tag=${tag}`, empty]),
    ])
      .catch((error: unknown) => {
        throw new InputError(
          `${name} cannot get the sandbox's image: ${messageOf(error)}\nSet ${IMAGE_VARIABLE} to an image that it can reach.`,
        );
      })
      .finally(() => removeScratch(empty));
    return find();
  };
  return (
    (await find()) ?? (await withLock(cachePath("sandbox", "image"), async () => (await find()) ?? fetch())) ?? tag
  );
}

/** On macOS, and without root, the engine already gives the user's files to the container's root. */
async function ownerFor({ ask }: Engine): Promise<{ uid: number; gid: number } | undefined> {
  const [uid, gid] = [process.getuid?.(), process.getgid?.()];
  if (process.platform !== "linux" || !uid || gid === undefined) return undefined;
  return /rootless(: true|\n)|Docker Desktop/.test((await ask("info")) ?? "") ? undefined : { uid, gid };
}

export async function openStandIn(engine: Engine, notice: Notice): Promise<StandIn> {
  const image = await provideImage(engine, notice);
  const sandbox = containerOf(engine, image, { architecture, owner: await ownerFor(engine), network: "host" });
  const { folder, facts } = await buildOnce(cachePath("sandbox", hash(image)), z.array(z.string()), async (draft) => {
    const scratch = makeScratch();
    const mounts = [draft, scratch].map((path): Mount => ({ source: path, target: path, mode: "write" }));
    const script = `touch ${commandLine([`${scratch}/seen`])} && cp -L "$(command -v node)" ${commandLine([draft])} && ls ${SYSTEM_PATH.replaceAll(":", " ")}`;
    try {
      const shell = await startShell(sandbox, { cwd: "/", mounts });
      const { stdout, stderr } = await shell.exec(script).finally(shell.close);
      if (!existsSync(join(draft, "node")) || !existsSync(join(scratch, "seen"))) throw new Error(stderr);
      return stdout.toString().split("\n");
    } catch (error) {
      throw new InputError(
        `${engine.name} cannot run the sandbox. ${messageOf(error)}\nIts image needs bash, git and Node, and it must be able to share ${cachePath()} and ${tmpdir()}. With Colima, set TMPDIR to a folder in your home.`,
      );
    } finally {
      await removeScratch(scratch);
    }
  });
  return { ...sandbox, image, programs: facts, node: join(folder, "node") };
}
