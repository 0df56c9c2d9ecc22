import fc from "fast-check";
import { expect, test } from "vitest";
import { dependenciesAt } from "../../coding/environments/dependencies.js";
import { asBounds, satisfies } from "../../coding/environments/versions.js";
import { readGo } from "../../coding/kits/reports.js";
import { programsIn } from "../../coding/programs.js";
import { Repository } from "../../coding/repository.js";
import { Tree } from "../../coding/tree.js";
import { repositoryWith } from "../support/histories.js";

test.each([
  ["^20.19.0 || >=22.12.0", ["20.20.2", "24.0.0"], ["20.18.0", "21.0.0", "22.11.0"]],
  [">=3.9,<3.12, !=3.10.1", ["3.11.7"], ["3.12.0", "3.8.1"]],
  ["~=3.11", ["3.14.0"], ["3.10.9", "4.0"]],
  ["v22.x", ["22.1.0"], ["23.0.0"]],
  ["18 - 20", ["20.9.0"], ["21.0.0"]],
  ["lts/*", ["8.0.0"], []],
])("the range %s", (range, within, without) => {
  expect([...within, ...without].filter((version) => satisfies(version, range))).toEqual(within);
});

test("a range in plain bounds takes the same versions", () => {
  const version = fc.array(fc.nat(3), { minLength: 1, maxLength: 3 }).map((parts) => parts.join("."));
  const range = fc.tuple(fc.constantFrom("", "^", "~", "~=", ">", ">=", "<", "<=", "=="), version);
  fc.assert(
    fc.property(
      version,
      range,
      (one, parts) => satisfies(one, parts.join("")) === satisfies(one, asBounds(parts.join(""))),
    ),
    { seed: 1 },
  );
});

test("each project is installed as its own files say, and only its dependencies decide its build", async () => {
  const web = (more: object) => ({
    "web/package.json": JSON.stringify({ packageManager: "pnpm@11.0.1+sha", ...more }),
  });
  const { dir, commit } = repositoryWith({
    "go.mod": "module x\n\ngo 1.26.0\n\ntoolchain go1.27.1\n",
    "pyproject.toml": `\uFEFF[project]\r\nname = "x"\r\nrequires-python = ">=3.10"\r
optional-dependencies = { gpu = [], redis = [] }\r\n[dependency-groups]\r\ndev = []\r\ndocs = []\r\n`,
    "uv.lock": "",
    "mise.toml": '[tools]\npython = "3.13"\n',
    ".github/workflows/ci.yml": "run: uv sync --extra redis && pytest\n",
    "examples/one/package.json": "{}",
    "web/pnpm-lock.yaml": "",
    "cli/package.json": "{}",
    "cli/bun.lock": "",
    ...web({}),
  });
  const layersAt = async () => dependenciesAt(await Tree.at(await Repository.open(dir), "HEAD"), {}, {}).layers;
  const first = await layersAt();
  expect(first.flatMap(({ installations }) => installations)).toMatchObject([
    { install: "uv sync --frozen --all-packages --extra redis --group dev", tools: { python: { range: "3.13" } } },
    { directory: "cli", install: "bun install --frozen-lockfile" },
    { directory: "web", tools: { node: { range: ">=22.13" }, pnpm: { range: "11.0.1" } } },
    { tools: { go: { range: ">=1.27.1" } } },
  ]);
  commit("Release", { ...web({ version: "2" }), "go.sum": "new" });
  expect((await layersAt()).map(({ key }, index) => key === first[index].key)).toEqual([true, true, false]);
});

test("a Go test that panics or never ends is told from one that only waits", () => {
  const events = [
    ...["Waits", "Panics", "Exits"].map((Test) => ({ Action: "run", Test })),
    { Action: "pause", Test: "Waits" },
    { Action: "output", Test: "Panics", Output: "panic: no database\n" },
    { Action: "fail", Test: "Panics" },
  ];
  expect(readGo(events.map((event) => JSON.stringify(event)).join("\n"))).toMatchObject([
    { id: "Panics", fatal: true },
    { id: "Exits", fatal: true },
  ]);
});

test("the programs that instructions tell an agent to run", () => {
  const text = `Run \`just check\` or \`biome check --write\`, never \`npm test\`. Call \`user name\` in \`main.go\`.
\`\`\`bash
# lint first
CI=1 pnpm lint && git commit -m "one
two words" \\
  again
\`\`\`
\`\`\`console
$ uv run x
installed 3 packages
\`\`\`
\`\`\`ts
const x = 1;
\`\`\``;
  expect(programsIn(text)).toEqual(["just", "biome", "pnpm", "git", "uv"]);
});
