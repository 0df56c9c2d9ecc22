import { posix } from "node:path";
import { join } from "shlex";
import { unique } from "../../../core/lists.js";
import { type Tree, tableAt } from "../../tree.js";
import { type Ecosystem, firstOf, versionFile, type Wants } from "./ecosystem.js";

const FOR_DEVELOPERS = /^(dev|develop|development|tests?|testing|lint|linting|typing)([-_]\w+)?$/;
const REQUIREMENTS =
  /^(requirements([-_/](base|dev|tests?|testing))?|(dev|tests?)[-_/]requirements|requirements\/(base|dev|tests?)-requirements)\.txt$/;
const PACKAGE_FILES = ["pyproject.toml", "setup.py", "setup.cfg", "pytest.ini"];

/** The lines with which the project's own CI, task runner and guides install it. */
function installLines(tree: Tree, directory: string): string {
  const files = [
    ...tree.under(".", /^\.github\/workflows\//).filter((path) => /\btest|pytest/.test(tree.text(path))),
    ...["Makefile", "justfile", "AGENTS.md", "CLAUDE.md", "CONTRIBUTING.md"].map((name) => posix.join(directory, name)),
  ];
  return files
    .flatMap((path) => tree.text(path).match(/\b(uv (sync|run)|(pip|poetry|pdm) install)\b.*/g) ?? [])
    .join("\n");
}

/** Of the extras or groups that are declared, those for developers and those that the project itself installs. */
function chosen(declared: string[], lines: string, kind: "extras" | "groups"): string[] {
  if (lines.includes(`--all-${kind}`)) return declared;
  const pattern =
    kind === "extras" ? /(?:--extras?|-E)[ =]["']?([\w,-]+)|\.\[([\w, -]+)\]/g : /(?:--group|--with|-G)[ =]([\w,-]+)/g;
  const named = [...lines.matchAll(pattern)].flatMap(([, ...lists]) => lists.join("").split(/[, ]+/));
  return declared.filter((name) => FOR_DEVELOPERS.test(name) || (named.includes(name) && !/^docs?$/.test(name)));
}

function flagged(flag: string, values: readonly string[]): string[] {
  return values.flatMap((value) => [flag, value]);
}

export const python: Ecosystem = {
  sources: /\.pyi?$/,
  manifest: /(^|\/)(pyproject\.toml|setup\.(py|cfg)|requirements\.txt|Pipfile)$/,
  anchors: ["uv.lock", "poetry.lock", "pdm.lock", "Pipfile.lock"],
  nests: true,
  locks: /(^|\/)((uv|poetry|pdm|Pipfile)\.lock|uv\.toml|requirements\/[^/]*\.txt|[^/]*requirements[^/]*\.txt)$/,
  essence(tree, path) {
    if (!path.endsWith("pyproject.toml")) return undefined;
    const { tool, project, ...rest } = tree.table(path);
    const installers = ["uv", "poetry", "pdm", "setuptools", "hatch"].map((name) => ({
      ...tableAt(tool, name),
      version: 0,
    }));
    return JSON.stringify([rest, { ...tableAt(project), version: 0 }, installers]);
  },
  recipe(tree, directory) {
    const path = posix.join(directory, "pyproject.toml");
    const [manifest, lines] = [tree.table(path), installLines(tree, directory)];
    const keys = (...at: string[]): string[] => Object.keys(tableAt(manifest, ...at));
    const isPackage = keys("project").length || keys("tool", "poetry").length || tree.has(directory, "setup.py");
    // The extras in setup.py cannot be read, and an installer passes over those that are not there.
    const declared =
      keys("project").length || keys("tool", "poetry").length
        ? unique([...keys("project", "optional-dependencies"), ...keys("tool", "poetry", "extras")])
        : ["dev", "test", "tests", "testing"];
    const [extras, groups] = [chosen(declared, lines, "extras"), chosen(keys("dependency-groups"), lines, "groups")];
    const files = tree.under(directory, /\.txt$/).map((one) => posix.relative(directory, one));
    const parts = [
      ...(isPackage ? [["-e", extras.length ? `.[${extras.join(",")}]` : "."]] : []),
      ...files.filter((one) => REQUIREMENTS.test(one)).map((one) => ["-r", one]),
      ...groups.map((group) => ["--group", group]),
    ];
    const locked: Record<string, string[]> = {
      "uv.lock": [
        "uv",
        "sync",
        "--frozen",
        "--all-packages",
        ...flagged("--extra", extras),
        ...flagged("--group", groups),
      ],
      "poetry.lock": [
        ...["poetry", "install", ...flagged("--extras", extras)],
        ...flagged("--with", chosen(keys("tool", "poetry", "group"), lines, "groups")),
      ],
      "pdm.lock": ["pdm", "sync", ...flagged("--group", [...extras, ...groups])],
      "Pipfile.lock": ["pipenv", "sync", "--dev"],
    };
    const [, command] = Object.entries(locked).find(([lock]) => tree.has(directory, lock)) ?? [];
    const [line, pin] = versionFile(tree, directory, ".python-version");
    const tools: Wants = {
      python: firstOf(
        [/3\.\d+/.exec(line ?? "")?.[0], pin],
        [tableAt(manifest, "project")["requires-python"], path],
        [tableAt(manifest, "tool", "poetry", "dependencies").python, path],
      ),
      uv: { range: "*" },
      ...(command?.[0] && { [command[0]]: { range: "*" } }),
    };
    return {
      tools,
      install: command ? join(command) : `uv pip install --exclude-newer "$DATE" ${join(parts.flat()) || "pytest"}`,
      inputs: { PARTS: parts.map(join).join("\n") },
    };
  },
  managers: ["poetry", "pdm", "pipenv"],
  env: (home) => ({
    UV_CACHE_DIR: `${home}/cache`,
    UV_TOOL_DIR: `${home}/tools`,
    UV_TOOL_BIN_DIR: `${home}/bin`,
    UV_PYTHON_DOWNLOADS: "never",
    UV_LINK_MODE: "copy",
    POETRY_VIRTUALENVS_IN_PROJECT: "true",
    PIPENV_VENV_IN_PROJECT: "1",
    PDM_CHECK_UPDATE: "false",
    SETUPTOOLS_SCM_PRETEND_VERSION: "1.0.0",
  }),
  offline: { PIP_NO_INDEX: "1", UV_OFFLINE: "1", UV_NO_SYNC: "1" },
  bin: ".venv/bin",
  kitOf(tree, directory, file) {
    const own = tree.nearest(posix.dirname(file), ...PACKAGE_FILES);
    return { runner: "pytest", directory: own ? posix.dirname(own) : directory };
  },
};
