// Real builds: micromamba, uv, a compiler and the published recipes, on a small repository under a known name.

import { chmodSync, existsSync, readdirSync, renameSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test, vi } from "vitest";
import { buildFailure } from "../../coding/environments/failure.js";
import { ladderFor } from "../../coding/environments/ladder.js";
import { requirementsOf } from "../../coding/environments/requirements.js";
import type { CodingRow } from "../../coding/row.js";
import { findBubblewrap } from "../../sandbox/bubblewrap.js";
import { which } from "../../system/process.js";
import { loadSwe } from "../../tasks/swe/index.js";
import { folderWith, promptgrid, readJson, spawned } from "../support/cli.js";
import { context, instance, toolsOf } from "../support/swe.js";

const canBuild = Boolean(process.env.CI || (which("micromamba") && which("gcc") && (await findBubblewrap())));

const setup = (needs: string) =>
  `from setuptools import Extension, setup\nsetup(name="calc", version="1", py_modules=["calc"], ext_modules=[Extension("fast", ["fast.c"])], install_requires=[${needs}])\n`;
const extension = (answer: string) => `#include <Python.h>
static struct PyModuleDef definition = {PyModuleDef_HEAD_INIT, "fast"};
PyMODINIT_FUNC PyInit_fast(void) { PyObject *m = PyModule_Create(&definition); PyModule_AddIntConstant(m, "ANSWER", ${answer}); return m; }
`;
const fix = {
  "setup.py": setup('"six"'),
  "fast.c": extension("42"),
  "calc.py": "import six\nfrom fast import ANSWER\n",
};
const { folder, clone, row, diff } = instance({
  base: { "setup.py": setup(""), "fast.c": extension("41"), "calc.py": "from fast import ANSWER\n" },
  fix,
  tests: { "test_calc.py": "import calc\ndef test_answer(): assert calc.ANSWER == 42\n" },
  row: { repo: "pylint-dev/astroid", version: "2.15", FAIL_TO_PASS: ["test_calc.py::test_answer"], PASS_TO_PASS: [] },
  env: {},
});
const otherFix = diff({ "fast.c": extension("6 * 7") });
renameSync(clone, join(folder, "pylint-dev__astroid"));

function dataOf(rows: Record<string, object>): string {
  const lines = Object.entries(rows).map(([instance_id, more]) => JSON.stringify({ ...row, instance_id, ...more }));
  return join(folderWith({ "rows.jsonl": lines.join("\n") }), "rows.jsonl");
}
const data = dataOf({ a: {}, b: {}, c: {} });
const flags = `--dataset swe --data ${data} --repo-cache ${folder}`;
const built = (kind: string) => join(process.env.PROMPTGRID_CACHE as string, "environments", kind);

describe.skipIf(!canBuild)("environments that build themselves", { timeout: 900_000 }, () => {
  test("a killed build is made again, and then once for two processes", async () => {
    const grade = (only: string) =>
      spawned(folderWith(), `grade ${flags} --eval local --predictions gold --only ${only}`);
    const killed = grade("a");
    const homes = () =>
      existsSync(built("shared")) ? readdirSync(built("shared")).filter((name) => !name.startsWith(".")) : [];
    await vi.waitUntil(() => homes().some((home) => readdirSync(join(built("shared"), home)).length), 600_000);
    killed.child.kill("SIGKILL");
    await killed;

    const both = await Promise.all([grade("a"), grade("b")]);
    for (const { stdout, stderr } of both) expect(stdout, stderr).toContain('"resolved":1');
    const said = both.map(({ stderr }) => stderr).join("");
    expect(said.match(/Building the environment of/g)).toHaveLength(1);
    expect(said).toMatch(/Disk: up to about [\d.]+ GB/);
    expect(homes().flatMap((home) => readdirSync(join(built("shared"), home)))).toHaveLength(2);
  });

  test("an agent has the environment and no network, and its change to C code is compiled", async () => {
    const task = await loadSwe({ data, repo_cache: folder, eval: "local" }, context());
    const first = task.rows[0] as CodingRow;
    const episode = await task.open(first, { relayed: false });
    const command =
      "python -c 'import calc; print(calc.ANSWER)'; python -V | cut -d. -f1,2; git status -s; grep -c : /proc/net/dev; touch /opt/testbed/x";
    expect(await toolsOf(episode)("shell_exec", { command })).toMatch(/^41\nPython 3.9\n1\n.*Read-only/);
    expect(await episode.answer([])).toEqual({ text: "" });
    await episode.close?.();
    expect(await task.grader.grade(first, otherFix)).toMatchObject({ resolved: true });
  });

  test("a job records what was built, and does not continue on something else", async () => {
    const dir = folderWith();
    const job = `optimize --method identity ${flags} --eval local --splits 1,1,1 --model sim --out job`;
    expect((await promptgrid(dir, `${job} --phase optimize`)).code).toBe(0);
    const checks = readJson(dir, "job/checks.json");
    const [id, environment] = Object.entries<{ packages: object }>(checks.rows)[0] ?? [];
    expect(environment).toMatchObject({ python: "3.9", packages: { pytest: "8.3.2", six: "1.16.0" } });

    Object.assign(environment?.packages ?? {}, { pytest: "7.0.0" });
    writeFileSync(join(dir, "job/checks.json"), JSON.stringify(checks));
    expect(await promptgrid(dir, job)).toMatchObject({
      code: 2,
      stderr: expect.stringMatching(`environment of ${id} is not .*\n  packages.pytest: was "7.0.0", is now "8.3.2"`),
    });
  });

  test("a version without a recipe is named once for all of its rows", async () => {
    const unknown = dataOf({ a: { version: "99" }, b: { version: "99" }, c: { version: "99" } });
    const { stderr } = await promptgrid(
      folderWith(),
      `run --dataset swe --data ${unknown} --eval local --split all --model sim`,
    );
    expect(stderr.match(/row a and 2 more: .* has no recipe for pylint-dev\/astroid 99/g)).toHaveLength(1);
  });
});

/** A PATH with the usual programs, these scripts, and no container runtime or builder. */
function pathWith(scripts: Record<string, string> = {}) {
  const bin = folderWith(scripts);
  for (const name of Object.keys(scripts)) chmodSync(join(bin, name), 0o755);
  for (const name of ["bash", "sh", "git"]) symlinkSync(which(name) as string, join(bin, name));
  if (existsSync("/usr/bin/python3")) symlinkSync("/usr/bin/python3", join(bin, "python3"));
  return { PATH: bin, PROMPTGRID_CACHE: folderWith() };
}

test("with no container runtime it builds, and names the missing tool", async () => {
  const { code, stderr } = await promptgrid(folderWith(), `run ${flags} --split all --model sim`, pathWith());
  expect(code).toBe(2);
  expect(stderr).toMatch(/No container runtime works here.*needs micromamba or uv.*pip install uv/s);
});

test.skipIf(!existsSync("/usr/bin/python3"))(
  "a failed build shows its cause once, and an outage blames no row",
  async () => {
    const failing = (words: string) =>
      promptgrid(
        folderWith(),
        `run ${flags} --split all --model sim`,
        pathWith({ micromamba: `#!/bin/sh\necho '${words}' >&2; exit 1\n` }),
      );
    const [broken, offline] = await Promise.all([
      failing("nothing provides it"),
      failing("Download error (6) Could not resolve hostname"),
    ]);
    expect(broken.stderr.match(/nothing provides it/g)).toHaveLength(1);
    expect(broken).toMatchObject({ code: 1, stderr: expect.stringContaining("row a and 2 more: Cannot build") });
    expect(offline).toMatchObject({ code: 3, stderr: expect.not.stringContaining("--exclude") });
    expect(buildFailure("it", "No space left on device")).toMatchObject({ name: "Paused" });
  },
);

const spec = { python: "3.5", packages: "", pip_packages: [], pre_install: [], install: "", paths: [] };

test("the ladder starts nearest to the official image", () => {
  const ladder = ladderFor({ ...spec, pre_install: ["apt-get install -y graphviz texlive"] }, "2019-03-01", true);
  expect(ladder.slice(0, 4).map(({ python, date, programs }) => [python, date, ...programs].join(" "))).toEqual([
    "3.6 2021-12-23",
    "3.6 2021-12-23 graphviz",
    "3.6 2019-03-01 graphviz",
    "3.7 2023-06-27 graphviz",
  ]);
});

test("requirements come from the repository's own files, and the recipe's pins win", async () => {
  const files = {
    "r/dev.txt": "-r base.txt\n-e .\nclick==7.0  # old\ngit+https://example.com/x\r\nmock; python_version < '3'\r\n",
    "r/base.txt": "Jinja2>=2\n",
    "env.yml": "dependencies: [hdf5, netcdf4, dask-core, iris, numpy=1.2, click, pytest-env, { pip: [sphinx] }]",
    "a.py":
      'import numpy, os\nfrom dask import array\nimport iris, click\nx = _importorskip("netCDF4")  # hdf5\nimport click\n',
  };
  const repo = instance({ base: files, fix: { "a.py": "" }, tests: { "t.py": "" }, row: {}, env: {} });
  const source = { clone: join(repo.clone, ".git"), commit: repo.row.base_commit };
  const read = (packages: string, path: string) =>
    requirementsOf({ ...spec, packages, paths: ["gone", path], pip_packages: ["Click==8.0", "six"] }, source);
  expect(await read("requirements.txt", "r/dev.txt")).toEqual({
    pinned: ["Click==8.0"],
    wanted: ["Jinja2>=2", "mock; python_version < '3'", "six"],
    wheels: [],
  });
  expect(
    (await read("environment.yml", "env.yml")).wheels.map(({ module, requirement }) => [module, requirement]),
  ).toEqual([
    ["netCDF4", "netcdf4"],
    ["dask", "dask"],
    ["iris", "scitools-iris"],
    ["numpy", "numpy==1.2.*"],
    [undefined, "pytest-env"],
  ]);
});
