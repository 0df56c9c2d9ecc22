import { posix } from "node:path";
import { quote } from "shlex";
import { unique } from "../../../core/lists.js";
import type { KitChoice } from "../../kits/kit.js";
import { isInside, type Table, type Tree, tableAt, upFrom } from "../../tree.js";
import { leastOf } from "../versions.js";
import { type Ecosystem, firstOf, homeOf, type Recipe, versionFile, type Wanted } from "./ecosystem.js";

const MANIFEST = /(^|\/)package\.json$/;
const LOCKS = {
  "pnpm-lock.yaml": "pnpm",
  "bun.lock": "bun",
  "bun.lockb": "bun",
  "yarn.lock": "yarn",
  "package-lock.json": "npm",
  "npm-shrinkwrap.json": "npm",
  "pnpm-workspace.yaml": "pnpm",
};
const LTS: Record<string, string> = {
  fermium: "14",
  gallium: "16",
  hydrogen: "18",
  iron: "20",
  jod: "22",
  krypton: "24",
};
/** The Node that a package manager needs, from a major version of it on. */
const NEEDS_NODE: Record<string, [major: number, node: string]> = { pnpm: [11, "22.13"], npm: [12, "22.22"] };
const RUNNER = /\b(vitest|jest|mocha|bun test|react-scripts test|(?:node|tsx)(?= (?:.* )?--test\b))(?= |$)/;

/** The package manager that the project names, or else the one that wrote its lock. */
function managerOf(tree: Tree, directory: string): [name: string, wanted: Wanted] {
  const from = posix.join(directory, "package.json");
  const manifest = tree.table(from);
  const engine = tableAt(manifest, "devEngines", "packageManager");
  const [, name, range] =
    /^(npm|pnpm|yarn|bun)@([^+]+)/.exec(String(manifest.packageManager ?? `${engine.name}@${engine.version ?? "*"}`)) ??
    [];
  if (name && range) return [name, { range, from }];
  const [lock = "", manager = "npm"] = Object.entries(LOCKS).find(([file]) => tree.has(directory, file)) ?? [];
  const text = tree.text(directory, lock);
  const usual = {
    pnpm: { 5: "7", 6: "8" }[Number(/^lockfileVersion: '?(\d+)/.exec(text)?.[1])] ?? "10",
    yarn: /^__metadata:/m.test(text) ? "4" : "1",
  }[manager];
  const asked = manager === "npm" ? undefined : leastOf(String(tableAt(manifest, "engines")[manager] ?? ""))[0];
  const major = asked && asked > Number(usual ?? 99) ? String(asked) : usual;
  return [manager, firstOf(versionFile(tree, directory, `.${manager}-version`), [major, posix.join(directory, lock)])];
}

function dependenciesOf(manifest: Table): string[] {
  return ["dependencies", "devDependencies", "peerDependencies"].flatMap((key) => Object.keys(tableAt(manifest, key)));
}

/** The commands in a package's scripts that start a test runner, the likeliest first. */
function testCommands(manifest: Table): string[] {
  const scripts = tableAt(manifest, "scripts");
  return unique(["test:unit", "test", ...Object.keys(scripts)])
    .flatMap((name) => String(scripts[name] ?? "").split(/&&|\|\||;/))
    .filter((command) => RUNNER.test(command));
}

/** A runner with the variables and the flags of the project's own command that decide how files load. */
function kitFrom(runner: string, script = ""): KitChoice {
  const variables = script.match(/(?<=^|\s)[A-Z_]+=("[^"]*"|'[^']*'|\S+)/g) ?? [];
  const flags = (pattern: RegExp): string[] => script.match(pattern) ?? [];
  const config = flags(/(?<=\s)(--config|-c|--env|--environment|--preload)[ =]\S+|(?<=\s)--(globals|dom)\b/g);
  const command = (usual: string, ...words: string[]): { command?: string } => {
    const whole = [...variables, ...words].join(" ");
    return whole === usual ? {} : { command: whole };
  };
  if (runner === "vitest") return { runner, ...command("vitest run", "vitest run", ...config) };
  if (runner === "bun test") return { runner: "bun", ...command(runner, runner, ...config) };
  if (runner === "node" || runner === "tsx") {
    const loaders = flags(
      /(?<=\s)(--(import|loader|require|conditions|env-file\S*?|test-concurrency|test-timeout)|-r)[ =]\S+|--(experimental-(?!test-cov)|expose-|test-force-exit)\S*/g,
    );
    return { runner: "node", ...command("", runner, ...loaders, "--test") };
  }
  if (runner === "mocha") {
    const own = (/\bmocha\b.*/.exec(script)?.[0] ?? runner).replace(/ (-R|--reporter)[ =]\S+| --(bail|watch)\b/g, "");
    return { runner: "junit", ...command("", own.trim(), '--reporter xunit --reporter-option output="$JUNIT_XML"') };
  }
  const isEsm = script.includes("--experimental-vm-modules") && !script.includes("NODE_OPTIONS");
  const start = isEsm ? ["NODE_OPTIONS=--experimental-vm-modules"] : [];
  return {
    runner: "jest",
    ...command("jest", ...start, runner === "jest" ? runner : `${runner} --watchAll=false`, ...config),
  };
}

/** Builds the workspace's packages that this one depends on, each after its own dependencies, and then this one. */
function buildOf(tree: Tree, directory: string, own: string): string | undefined {
  const [manager] = managerOf(tree, directory);
  const folders = new Map(tree.under(directory, MANIFEST).map((path) => [tree.table(path).name, posix.dirname(path)]));
  const [seen, steps] = [new Set<string>(), [] as string[]];
  const visit = (folder: string | undefined): void => {
    if (!folder || seen.has(folder)) return;
    seen.add(folder);
    const manifest = tree.table(folder, "package.json");
    for (const name of dependenciesOf(manifest)) visit(folders.get(name));
    const script = ["build", "compile", "prepare", "postinstall"].find((name) => tableAt(manifest, "scripts")[name]);
    if (script) steps.push(`(cd ${quote(posix.relative(own, folder) || ".")} && ${manager} run ${script})`);
  };
  visit(own);
  if (!steps.length) visit(directory);
  return steps.join("; ") || undefined;
}

export const javascript: Ecosystem = {
  sources: /\.([cm]?[jt]sx?|vue|svelte)$/,
  manifest: MANIFEST,
  anchors: Object.keys(LOCKS),
  nests: true,
  locks:
    /(^|\/)(package-lock\.json|npm-shrinkwrap\.json|pnpm-(lock|workspace)\.yaml|yarn\.lock|bun\.lockb?|\.npmrc|\.yarnrc\.yml|patches\/[^/]*\.patch)$/,
  essence(tree, path) {
    if (path.endsWith("package-lock.json"))
      return tree.text(path).replace(/("name": .*\n\s*)"version": .*\n(?!\s*"resolved")/g, "$1");
    const matters = /ependencies|^(name|bin|workspaces|overrides|resolutions|pnpm)$/;
    return MANIFEST.test(path) ? Object.entries(tree.table(path)).filter(([key]) => matters.test(key)) : undefined;
  },
  recipe(tree, directory): Recipe {
    const from = posix.join(directory, "package.json");
    const [manifest, [manager, wanted]] = [tree.table(from), managerOf(tree, directory)];
    const [line, pin] = versionFile(tree, directory, ".nvmrc", ".node-version");
    const major = leastOf(wanted.range)[0] ?? 0;
    const [since = Number.POSITIVE_INFINITY, needed = ""] = NEEDS_NODE[manager] ?? [];
    const engines = tableAt(manifest, "engines").node;
    const isTooOld = major >= since && (leastOf(String(engines))[0] ?? 0) < Number.parseInt(needed, 10);
    const node = firstOf(
      [line?.startsWith("lts/") ? LTS[line.slice(4).trim().toLowerCase()] : line, pin],
      [tableAt(manifest, "volta").node, from],
      [
        tableAt(manifest, "devEngines", "runtime").name === "node" &&
          tableAt(manifest, "devEngines", "runtime").version,
        from,
      ],
      [isTooOld ? `>=${needed}` : engines, from],
    );
    const isLocked = Object.keys(LOCKS).some((lock) => !lock.includes("workspace") && tree.has(directory, lock));
    const isBerry = manager === "yarn" && major > 1;
    const frozen = manager === "npm" ? "npm ci" : `${manager} install ${isBerry ? "--immutable" : "--frozen-lockfile"}`;
    if (!tree.has(from)) return { tools: { node }, install: ":" };
    return {
      tools: { node, ...((manager !== "npm" || wanted.range !== "*") && { [manager]: wanted }) },
      install: isLocked ? frozen : manager === "npm" ? 'npm install --before "$DATE"' : `${manager} install`,
      inputs: { MANAGER: isBerry ? "berry" : manager },
      env: isBerry
        ? { YARN_NODE_LINKER: "node-modules", YARN_ENABLE_TELEMETRY: "0" }
        : manager === "pnpm" && major < 11
          ? { npm_config_store_dir: `${homeOf("javascript")}/shared/pnpm` }
          : {},
    };
  },
  managers: ["npm", "pnpm", "yarn", "bun"],
  // Each package manager keeps its downloads and reads its settings under one of these.
  env: (home) => ({
    npm_config_cache: `${home}/npm`,
    npm_config_update_notifier: "false",
    pnpm_config_verify_deps_before_run: "false",
    pnpm_config_store_dir: `${home}/shared/pnpm`,
    PNPM_HOME: `${home}/pnpm`,
    YARN_GLOBAL_FOLDER: `${home}/yarn`,
    BUN_INSTALL_CACHE_DIR: `${home}/shared/bun`,
    TURBO_TELEMETRY_DISABLED: "1",
  }),
  offline: { npm_config_offline: "true", pnpm_config_offline: "true" },
  bin: "node_modules/.bin",
  carried: ["npm", "yarn"],
  kitOf(tree, directory, file, source) {
    if (/["'](@playwright\/test|cypress)["']/.test(source)) return undefined;
    const packages = upFrom(posix.dirname(file))
      .filter((folder) => isInside(directory, folder) && tree.has(folder, "package.json"))
      .map((folder) => ({ folder, manifest: tree.table(folder, "package.json") }));
    const imported = { "node:test": "node", "bun:test": "bun test", vitest: "vitest", "@jest/globals": "jest" }[
      /["'](node:test|bun:test|vitest|@jest\/globals)["']/.exec(source)?.[1] ?? ""
    ];
    const runnerIn = (command: string): string => RUNNER.exec(command)?.[1] ?? "";
    const fits = (runner: string): boolean => !imported || imported === runner.replace("tsx", "node");
    const scripted = packages.flatMap(({ folder, manifest }) =>
      testCommands(manifest).flatMap((script) =>
        fits(runnerIn(script)) ? { folder, script, runner: runnerIn(script) } : [],
      ),
    );
    const installed = packages.flatMap(({ folder, manifest }) =>
      ["vitest", "jest", "mocha"].flatMap((runner) =>
        fits(runner) && dependenciesOf(manifest).includes(runner) ? { folder, runner } : [],
      ),
    );
    const nearest = packages[0]?.folder ?? directory;
    const found: { folder: string; runner: string; script?: string } | undefined =
      scripted[0] ?? installed[0] ?? (imported ? { folder: nearest, runner: imported } : undefined);
    if (!found) return undefined;
    // A package with a config of its own runs its tests itself, whoever has the script.
    const isConfigured = tree
      .under(nearest, /(^|\/)(vitest|jest)\.config\.\w+$/)
      .some((path) => posix.dirname(path) === nearest);
    const own = isConfigured ? nearest : found.folder;
    const kit = kitFrom(found.runner, own === found.folder ? found.script : undefined);
    return { ...kit, directory: own, build: buildOf(tree, directory, own) };
  },
};
