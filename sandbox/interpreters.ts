// What starts a user's program in a sandbox, and the Python and Node that it may call.

import { existsSync, readdirSync, realpathSync } from "node:fs";
import { basename, delimiter, dirname, join } from "node:path";
import { z } from "zod";
import { InputError, messageOf } from "../core/errors.js";
import { hash } from "../core/hash.js";
import { unique } from "../core/lists.js";
import type { Notice } from "../core/progress.js";
import { buildOnce } from "../system/build-once.js";
import { cachePath } from "../system/cache.js";
import { which } from "../system/process.js";
import { fromImage, isWithin, type Mounted, mountNode, mountProgram, readOnly } from "./installed.js";
import { outputOfProgram, standIn } from "./programs.js";
import { findOwnPython, importPaths, type Python } from "./python.js";
import { isEnvironment } from "./staging.js";

const PYTHON = /^python[\d.]*$/;

export interface Wanted {
  /** The first word of the command, and the file that it means on this machine. */
  name: string;
  program: string | undefined;
  /** Where it starts, and the root of its project. */
  dir: string;
  root: string;
  source: string;
  notice?: Notice;
}

export interface Interpreters extends Mounted {
  /** Folders of source code that Python imports from. */
  inPlace: string[];
  path: string[];
  env: Record<string, string>;
}

type Found = Python & Awaited<ReturnType<typeof importPaths>>;

/** The command's own interpreter, the one on PATH, and those of the project's virtual environments, in that order. */
async function pythonsOf({ program = "", dir, root }: Wanted): Promise<Found[]> {
  const folders = unique([dir, root])
    .filter(existsSync)
    .flatMap((folder) => readdirSync(folder).map((entry) => join(folder, entry)));
  const environment = dirname(dirname(program));
  const interpreters = [
    PYTHON.test(basename(program)) ? program : isEnvironment(environment) && join(environment, "bin/python"),
    which("python3"),
    ...folders.filter(isEnvironment).map((folder) => join(folder, "bin/python")),
  ].filter((path): path is string => Boolean(path && existsSync(path)));
  const found = unique(interpreters).map((path) =>
    findOwnPython(path).then(
      async (python) => [{ ...python, ...(await importPaths(python.executable, existsSync(dir) ? dir : "/")) }],
      // One that is broken may be of no use to this program.
      (error: unknown) => (path === program && !standIn() ? Promise.reject(error) : []),
    ),
  );
  return (await Promise.all(found)).flat();
}

export async function interpretersFor(wanted: Wanted): Promise<Interpreters> {
  const { name, program, dir, root, source } = wanted;
  const [pythons, node] = [await pythonsOf(wanted), mountNode(which("node"))];
  const inPlace = pythons.flatMap((python) => python.inPlace);
  const python = standIn() ? await rebuilt(pythons, wanted) : asInstalled(pythons);
  const isShown = (path: string): boolean =>
    isWithin(root, path) || python.mounts.some((one) => isWithin(one.source, path));
  const isPythons = PYTHON.test(basename(name)) || (program && dirname(program) === python.replaces);
  const own = python.bin && isPythons && join(python.bin, PYTHON.test(basename(name)) ? python.name : basename(name));
  const start = own
    ? { command: [own], mounts: [] }
    : (fromImage(name) ??
      (program && (isShown(program) ? { command: [program], mounts: [] } : await mountProgram(program, dir))));
  if (!start) throw new InputError(`${source}: there is no program "${name}". Install it, or correct the command.`);
  return {
    command: start.command,
    mounts: [python, node, start].flatMap(({ mounts }) => mounts),
    inPlace,
    path: [python.bin ?? [], node.command.map(dirname)].flat(),
    env: python.env,
  };
}

/** `replaces` is the folder of this machine whose programs `bin` has. */
type Provided = Pick<Interpreters, "mounts" | "env"> & { bin?: string; name: string; replaces?: string };

function asInstalled(pythons: Found[]): Provided {
  const [first] = pythons;
  const user = pythons.flatMap(({ userPackages }) => userPackages).flatMap((one) => readOnly(realpathSync(one), one));
  return {
    mounts: [...user, ...pythons.flatMap(({ mounts }) => mounts)],
    env: first?.variables ?? {},
    bin: first && dirname(first.executable),
    name: basename(first?.executable ?? ""),
  };
}

/** This machine's Python cannot run in a container, so the image's gets the same releases of the same packages. */
async function rebuilt(pythons: Found[], { source, notice }: Wanted): Promise<Provided> {
  const own = pythons.find(({ executable }) => isEnvironment(dirname(dirname(executable))));
  if (!own) return { mounts: [], env: {}, name: "python3" };
  const { releases } = own;
  const { folder } = await buildOnce(
    cachePath("environments", "own", hash(standIn()?.image, releases)),
    z.null(),
    async (draft) => {
      notice?.(`Installing the Python packages of ${source} for the container.`);
      const steps = [
        ["python3", "-m", "venv", draft],
        ...(releases.length ? [[join(draft, "bin/pip"), "install", "--quiet", "--no-deps", ...releases]] : []),
      ];
      for (const step of steps) {
        await outputOfProgram(step, { fills: [draft] }).catch((error: unknown) => {
          throw new InputError(
            `${source}: its Python packages do not install in the container: ${messageOf(error)}\nSet PROMPTGRID_SANDBOX_IMAGE to an image whose Python takes them.`,
          );
        });
      }
      return null;
    },
  );
  return {
    mounts: readOnly(folder, folder),
    env: { VIRTUAL_ENV: folder, PYTHONPATH: unique(own.inPlace).join(delimiter) },
    ...{ bin: join(folder, "bin"), name: "python", replaces: dirname(own.executable) },
  };
}
