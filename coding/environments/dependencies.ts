// Which files say what a project depends on.

import { posix } from "node:path";
import { hash } from "../../core/hash.js";
import { isRecord, parseOrNothing } from "../../core/json.js";
import type { KitChoice } from "../kits/kit.js";
import { isTestPath } from "../kits/paths.js";
import type { Repository } from "../repository.js";
import { LANGUAGES, type Language } from "./languages.js";

export const MANIFESTS: Record<Language, RegExp> = {
  python: /(^|\/)(pyproject\.toml|setup\.(py|cfg)|[^/]*requirements[^/]*\.txt)$/,
  javascript: /(^|\/)package\.json$/,
  go: /(^|\/)go\.mod$/,
  rust: /(^|\/)Cargo\.toml$/,
};
const LOCKS: Record<Language | "other", RegExp> = {
  python: /(^|\/)((uv|poetry|pdm)\.lock|requirements\/[^/]*\.txt|\.python-version)$/,
  javascript: /(^|\/)(package-lock\.json|npm-shrinkwrap\.json|pnpm-(lock|workspace)\.yaml|yarn\.lock)$/,
  go: /(^|\/)go\.(sum|work)$/,
  rust: /(^|\/)Cargo\.lock$/,
  other: /(^|\/)(pom\.xml|[^/]*\.gradle(\.kts)?|Gemfile(\.lock)?|composer\.(json|lock))$/,
};
const ASIDE = /(^|\/)(docs?|examples?|fuzz|benchmarks?|node_modules|vendor)\//;

/** What an environment is built from. Rows with one `key` share it. */
export interface Dependencies {
  key: string;
  language: Language | undefined;
  directory: string;
  /** The Python that the project asks for: exactly, or at least. */
  python: { exact?: string; least?: string };
}

export async function dependenciesAt(
  repository: Repository,
  commit: string,
  { runner, directory = "." }: KitChoice,
): Promise<Dependencies> {
  const own = (await repository.paths(commit))
    .map((path) => posix.relative(directory, path))
    .filter(
      (path) =>
        !path.startsWith("../") && !ASIDE.test(path) && (!isTestPath(path) || /^tests?\/[^/]*\.txt$/.test(path)),
    );
  const atRoot = Object.entries(MANIFESTS).find(([, manifest]) =>
    own.some((path) => !path.includes("/") && manifest.test(path)),
  );
  const language = LANGUAGES[runner] ?? (atRoot?.[0] as Language | undefined);
  const patterns = language ? [MANIFESTS[language], LOCKS[language]] : [LOCKS.other];
  const files = new Map<string, string>();
  for (const path of own.filter((one) => patterns.some((pattern) => pattern.test(one))))
    files.set(path, essenceOf(path, (await repository.read(commit, posix.join(directory, path))) ?? ""));
  const python = {
    exact: /^3\.\d+/.exec(files.get(".python-version") ?? "")?.[0],
    least: /^requires-python *= *["'](?:>=|~=|==) *(3\.\d+)/m.exec(files.get("pyproject.toml") ?? "")?.[1],
  };
  return { key: hash(language ?? "", directory, [...files]).slice(0, 12), language, directory, python };
}

/** A manifest, less what changes without a change of dependencies. */
function essenceOf(path: string, text: string): string {
  const manifest = path.endsWith("package.json") && parseOrNothing(text);
  if (!isRecord(manifest)) return path.endsWith(".toml") ? text.replace(/^version *=.*/m, "") : text;
  const matters = /ependencies|^(name|packageManager|workspaces|overrides|resolutions|pnpm)$/;
  return JSON.stringify(Object.entries(manifest).filter(([key]) => matters.test(key)));
}
