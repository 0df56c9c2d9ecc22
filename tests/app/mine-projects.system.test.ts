// Workspaces as their own package managers make them. Each downloads, so they run in CI alone.
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { checkPrograms } from "../../app/doctor/programs.js";
import { mined, PROJECTS, repositoryWith } from "../support/histories.js";
import { lacksSandbox } from "../support/sandbox.js";

const json = JSON.stringify;
const code = (factor: number) => ({ "packages/calc/src.js": `exports.double = (n) => ${factor} * n;\n` });

/** The tests of `app` need the build of `calc`, and one dependency's install script fails. */
function workspace(manager: string, link: string, runner: "node" | "bun") {
  const [name] = manager.split("@");
  const repository = repositoryWith({
    ".gitignore": "node_modules\ndist\n.yarn\n",
    "AGENTS.md": `Run \`${name} run check\`. Never use \`deno test\`.\n\n\`\`\`sh\ncd packages && frobnicate --all\n\`\`\`\n`,
    "package.json": json({
      private: true,
      packageManager: manager,
      workspaces: ["packages/*"],
      scripts: { check: "echo checked", postinstall: "exit 1" },
    }),
    ...(name === "pnpm" && { "pnpm-workspace.yaml": "packages: [packages/*]\n" }),
    "packages/calc/package.json": json({
      name: "calc",
      version: "1.0.0",
      main: "dist/index.js",
      scripts: { build: "mkdir -p dist && cp src.js dist/index.js" },
    }),
    "packages/app/package.json": json({
      name: "app",
      version: "1.0.0",
      scripts: { test: runner === "bun" ? "bun test" : "node --test" },
      dependencies: { calc: link, "is-number": "*" },
    }),
    ...code(3),
  });
  repository.commit("Make double give twice its number", {
    ...code(2),
    "packages/app/test/app.test.js": `const { test } = require("${runner}:test"); require("is-number");
test("two", () => require("node:assert").equal(require("calc").double(2), 4));\n`,
  });
  return repository;
}

async function shellOf({ task, row }) {
  const episode = await task.open(row, { relayed: false });
  onTestFinished(() => episode.close());
  return async (command: string) => {
    const { stdout, exitCode } = await episode.workspace.shell.run(command);
    expect(exitCode, `${command}: ${stdout}`).toBe(0);
    return stdout.toString();
  };
}

describe.skipIf(lacksSandbox || !process.env.CI)("a project's own tools", { timeout: 900_000 }, () => {
  test.each([
    ["pnpm@10.26.1", "workspace:*", "node"],
    ["yarn@1.22.22", "*", "node"],
    ["yarn@4.9.1", "workspace:*", "node"],
    ["bun@1.3.5", "workspace:*", "bun"],
  ] as const)(
    "%s: a workspace is installed and built, and the agent has its manager",
    async (manager, link, runner) => {
      const [name, version] = manager.split("@");
      const found = await mined(workspace(manager, link, runner).dir);
      const { task, row, taskFile } = found;
      expect(row.test_kit).toMatchObject({
        runner,
        directory: "packages/app",
        build: expect.stringContaining("../calc"),
      });
      expect(readFileSync(taskFile, "utf8")).toContain(`${name}: auto # ${version}, from package.json`);
      expect(await task.grader.grade(row, row.patch)).toMatchObject({ resolved: true, guards: { length: 2 } });
      const run = await shellOf(found);
      expect(await run(`${name} --version && ${name} run check`)).toMatch(new RegExp(`${version}.*checked`, "s"));
      expect(await run("git status --porcelain; grep -rl '2 \\* n;' . || :")).toBe("");
      const checks = [];
      await checkPrograms("data", task, row, (check) => checks.push(check));
      expect(checks.map(({ status, text }) => `${status} ${text}`)).toEqual([
        expect.stringMatching(`^ok the agent can run ${name},`),
        expect.stringMatching(/^warning the instructions name frobnicate,/),
      ]);
    },
  );

  test("Python and Node side by side: both halves of a change are graded, and uv and just work offline", async () => {
    const { pytest, node } = PROJECTS;
    const under = (folder: string, files: object) =>
      Object.fromEntries(Object.entries(files).map(([path, text]) => [`${folder}/${path}`, text]));
    const { dir, commit } = repositoryWith({
      "pyproject.toml": `[project]\nname = "calc"\nversion = "1"\ndependencies = ["pytest"]
[dependency-groups]\ndev = ["six"]\n[tool.setuptools]\npy-modules = ["calc"]\n`,
      justfile: "check:\n    uv run python -c 'import six; print(\"checked\")'\n",
      ".nvmrc": "22\n",
      ...pytest.code(3),
      ...under("web", { ...node.start, ...node.code(3) }),
    });
    commit("Make double give twice its number", {
      ...{ ...pytest.code(2), ...pytest.test },
      ...under("web", { ...node.code(2), ...node.test }),
    });
    const found = await mined(dir);
    const { task, row } = found;
    expect(row.FAIL_TO_PASS).toEqual([pytest.failToPass, node.failToPass]);
    const half = execFileSync("git", ["diff", "HEAD~", "HEAD", "calc.py"], { cwd: dir, encoding: "utf8" });
    expect((await task.grader.grade(row, half)).tests?.FAIL_TO_PASS.failure).toEqual([node.failToPass]);
    expect(await (await shellOf(found))("just check && node --version")).toMatch(/checked\nv22\./);
  });

  const java = (factor: number) => ({
    "core/src/main/java/Calc.java": `public class Calc {\n  static int twice(int n) { return ${factor} * n; }\n}\n`,
  });
  const pom = (body: string) =>
    `<project><modelVersion>4.0.0</modelVersion><groupId>x</groupId><version>1</version>${body}</project>`;
  test.each([
    [
      "maven",
      {
        "pom.xml": pom(
          "<artifactId>all</artifactId><packaging>pom</packaging><modules><module>core</module></modules>",
        ),
        "core/pom.xml": pom(`<artifactId>core</artifactId>
<properties><maven.compiler.source>11</maven.compiler.source><maven.compiler.target>11</maven.compiler.target></properties>
<dependencies><dependency><groupId>junit</groupId><artifactId>junit</artifactId><version>4.13.2</version></dependency></dependencies>`),
      },
    ],
    [
      "gradle",
      {
        "settings.gradle": "include 'core'\n",
        "core/build.gradle":
          "plugins { id 'java' }\nrepositories { mavenCentral() }\ndependencies { testImplementation 'junit:junit:4.13.2' }\n",
      },
    ],
  ])("%s needs no flags", async (runner, build) => {
    const { dir, commit } = repositoryWith({ ...build, ...java(3) });
    commit("Make twice give twice its number", {
      ...java(2),
      "core/src/test/java/CalcTest.java":
        "import org.junit.*;\npublic class CalcTest {\n  @Test public void two() { Assert.assertEquals(4, Calc.twice(2)); }\n}\n",
    });
    const { task, row, out } = await mined(dir);
    expect(row).toMatchObject({ FAIL_TO_PASS: ["CalcTest > two"], test_kit: { runner, module: "core" } });
    expect(readFileSync(join(out, "task.yaml"), "utf8")).toContain("language: jvm");
    expect(await task.grader.grade(row, row.patch)).toMatchObject({ resolved: true, guards: { length: 2 } });
  });
});
