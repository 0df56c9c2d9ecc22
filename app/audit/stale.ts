// Paths and scripts that a rule names, and that are gone. Most of what looks like a path is something else, so doubt acquits.

import { existsSync, readFileSync, statSync } from "node:fs";
import { basename, dirname, join, posix } from "node:path";
import { pathsIn } from "../../agents/coding/project.js";
import { unique } from "../../core/lists.js";
import { runProgram } from "../../system/process.js";
import type { Rule } from "./rules.js";

const FILE_ENDING =
  /\.([cm]?[jt]sx?|py|go|rs|java|kt|rb|php|cs|[ch](pp)?|swift|vue|sh|sql|proto|mdx?|rst|txt|json|ya?ml|toml|html|s?css|cfg|ini|lock)$/;
const PLACEHOLDER = /(^|[/_.-])(foo|bar|baz|my|your|example|xxx?|name|path\/to|new)([/_.-]|$)|NNN|X\.Y|YYYY/i;
/** Words that say that a path need not exist, here or now. */
const EXCUSE =
  /\b(e\.g|for example|such as|example|like|creat|generat|empty|if (it )?(exists|present)|optional|removed|deleted|no longer|formerly|renamed|(other|separate|sibling|external|upstream|private) repo|(never|not|don't) (add|commit|use|put))|\brepo(sitory)?\b/i;
const RUNNER =
  /(?:^|[\s;&(])(npm run|pnpm run|yarn run|bun run|pnpm|yarn|just|make)((?: +(?:-r|--filter[ =]\S+))*) +([a-z][\w:.-]*)(?=$|[\s;&)])/gm;
const BUILT_IN =
  /^(add|i|install|remove|rm|up|update|upgrade|exec|dlx|create|init|link|list|ls|outdated|audit|publish|pack|why|store|run|workspaces?|config|set|info|import|prune|rebuild|dedupe|deploy|env|patch|fetch|approve-builds|version|setup|cache|global)$/;

/** Gives, for a rule, the things that it names and the project lacks. */
export async function staleness(root: string): Promise<(rule: Rule) => Promise<string[]>> {
  const git = async (args: string[], stdin?: string): Promise<string> =>
    (await runProgram(["git", ...args], { cwd: root, stdin })).stdout.toString();
  const tracked = (await git(["ls-files", "-z", "--cached", "--others", "--exclude-standard"]))
    .split("\0")
    .filter((path) => path && existsSync(join(root, path)));
  const files = tracked.length
    ? tracked
    : await pathsIn(root, (path) => statSync(join(root, path), { throwIfNoEntry: false })?.isFile() ?? false);
  const everything = `\n${files.map((path) => `/${path}/`).join("\n")}`;
  const has = (path: string): boolean => everything.includes(`/${path}/`);
  const textsOf = (name: RegExp): string =>
    files
      .filter((path) => name.test(basename(path)))
      .map((path) => readFileSync(join(root, path), "utf8"))
      .join("\n");
  const recipes = {
    just: textsOf(/^\.?justfile$|\.just$/i),
    make: textsOf(/^(GNU)?makefile$|\.mk$/i),
    node: textsOf(/^package\.json$/),
  };

  const isGone = async (path: string, { file, text, context }: Rule): Promise<boolean> => {
    const plain = posix.normalize(path).replace(/^(\.\.\/)+|\/$/g, "");
    if (
      [".", dirname(file)].some((folder) => existsSync(join(root, folder, path))) ||
      has(plain) ||
      everything.includes(`/${plain}.`)
    )
      return false;
    if (
      path.startsWith("..") ||
      PLACEHOLDER.test(path) ||
      EXCUSE.test(`${context.at(-1)} ${text}`.replace(/`[^`]*`/g, ""))
    )
      return false;
    if (await git(["check-ignore", "--no-index", "--", plain, `${plain}/`])) return false;
    // TypeScript imports name the compiled file.
    if (has(plain.replace(/\.js$/, ".ts"))) return false;
    const [top = "", below] = plain.split("/");
    if (below && has(top) && (FILE_ENDING.test(plain) || path.endsWith("/") || existsSync(join(root, top))))
      return true;
    return Boolean(await git(["log", "-1", "--format=%h", "--diff-filter=D", "--", plain]));
  };
  const lacksScript = (runner: string, name: string): boolean => {
    const word = name.replace(/\./g, "\\.");
    if (runner === "just" || runner === "make")
      return (
        Boolean(recipes[runner]) && !new RegExp(`^(@|alias |mod |[\\w .-]* )?${word}\\b|^%:`, "m").test(recipes[runner])
      );
    // Without "run", a package manager also starts the programs of the dependencies.
    return (
      Boolean(recipes.node) &&
      !recipes.node.includes(`"${name}"`) &&
      (runner.endsWith("run") || (!BUILT_IN.test(name) && name.includes(":")))
    );
  };

  return async (rule) => {
    const spans = Array.from(
      rule.text.matchAll(/(```|~~~)\w*\n(.*?)\1|`([^`\n]+)`|\]\(([^)#\s]+)[^)]*\)/gs),
      ([, , block, span, link]) => ({ block, span, link }),
    );
    const bare =
      rule.text
        .replace(/(```|~~~).*?\1|`[^`]*`|\]\([^)]*\)|\w+:\/\/\S+/gs, " ")
        .match(/(?<![\w./@-])[\w.-]+(\/[\w.-]+)+\.\w+/g) ?? [];
    const words = spans
      .flatMap(({ span, link }) => link ?? span?.split(/\s+/) ?? [])
      .map((word) => word.replace(/:\d+$|::.*/, ""));
    const paths = unique(
      [...words, ...bare].filter(
        (word) =>
          /^[\w.][\w./-]*$/.test(word) && !word.includes("...") && (word.includes("/") || FILE_ENDING.test(word)),
      ),
    );
    const scripts = spans.flatMap(({ block, span }) => [...(block ?? span ?? "").replace(/#.*/g, "").matchAll(RUNNER)]);
    const gone = await Promise.all(paths.map((path) => isGone(path, rule)));
    const lacking = /\b(never|not|don't|instead of)\b/i.test(rule.text)
      ? []
      : scripts.filter(([, runner = "", , name = ""]) => lacksScript(runner, name));
    return unique([
      ...paths.filter((_path, index) => gone[index]),
      ...lacking.map(([, runner, , name]) => `${runner} ${name}`),
    ]);
  };
}
