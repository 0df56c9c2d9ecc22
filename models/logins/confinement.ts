import { existsSync, readdirSync, realpathSync } from "node:fs";
import { homedir, tmpdir } from "node:os";
import { assetPath } from "../../system/assets.js";
import { cachePath } from "../../system/cache.js";
import { concealed } from "../../system/concealed.js";

/** The top-level folders of Linux and macOS that hold programs and libraries. */
const SYSTEM =
  /^(usr|s?bin|lib(x?32|64)?|etc|opt|dev|proc|sys|nix|snap|var|System|Library|Applications|private|cores)$/;

/** What holds answers or the user's files, even if it lies among the system's folders. */
export function privatePaths(): string[] {
  const { answers, graders } = concealed();
  const own = [homedir(), process.cwd(), cachePath(), assetPath("tasks/swe-mini"), tmpdir(), "/tmp", "/var/tmp"];
  return outermost([...own, ...answers, ...graders]);
}

/** For a sandbox that shows all that it is not told to hide: everything but the system. */
export function allButSystem(more: readonly string[]): string[] {
  const top = readdirSync("/", { withFileTypes: true }).filter((one) => one.isDirectory() && !SYSTEM.test(one.name));
  return outermost([...top.map(({ name }) => `/${name}`), ...privatePaths(), ...more]);
}

/** What must be hidden again within folders that are shown. A sandbox cannot hide a path within a hidden one. */
export function answersIn(shown: readonly string[]): string[] {
  return outermost(concealed().answers.filter((path) => shown.some((folder) => isBelow(folder, path))));
}

export function isBelow(folder: string, path: string): boolean {
  return `${path}/`.startsWith(`${folder}/`);
}

function outermost(paths: readonly string[]): string[] {
  const real = [...new Set(paths.filter((path) => existsSync(path)).map((path) => realpathSync(path)))];
  const all = real.filter((path) => !/^\/(usr(\/local)?)?$/.test(path));
  return all.filter((path) => !all.some((other) => other !== path && isBelow(other, path)));
}
