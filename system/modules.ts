import { dirname, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { codeOf, InputError, messageOf } from "../core/errors.js";
import { hash } from "../core/hash.js";
import { sourcesOf } from "./sources.js";

/** The hash of each script as this process first imported it. */
const imported = new Map<string, string>();

/** Imports a user's module, and gives its default export with a hash of its sources. */
export async function importOwn(path: string, name: string): Promise<{ exported: unknown; code: string }> {
  const dir = dirname(path);
  const sources = sourcesOf(dir, [path]);
  const code = hash(Object.values(sources));
  // Node keeps a module by its address. A query gives this one a new address, but not those that it imports.
  for (const [file, digest] of Object.entries(sources)) {
    const helper = resolve(dir, file);
    if (helper === path || !/\.[cm]?[jt]s$/.test(file)) continue;
    if ((imported.get(helper) ?? digest) !== digest)
      throw new InputError(`${helper} has changed since this process loaded it for ${name}. Start the process again.`);
    imported.set(helper, digest);
  }
  const module = await import(`${pathToFileURL(path).href}?${code}`).catch((error: unknown) => {
    const untyped = codeOf(error) === "ERR_UNKNOWN_FILE_EXTENSION";
    const why = untyped
      ? "This Node cannot load it. Give JavaScript, or for TypeScript use Node 22.18 or later."
      : messageOf(error);
    throw new InputError(`Cannot load ${name}: ${why}`);
  });
  return { exported: module.default, code };
}
