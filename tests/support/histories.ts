// Small repositories with a history to mine, one for each test runner.
import { execFileSync } from "node:child_process";
import { onTestFinished } from "vitest";
import { mine } from "../../index.js";
import { loadRepoTask } from "../../tasks/repo/index.js";
import { folderWith } from "./cli.js";
import { context, put } from "./swe.js";

type Files = Record<string, string>;

export interface Project {
  start: Files;
  /** `double` is wrong at the start, and right with the factor 2. */
  code(factor: number): Files;
  test: Files;
  failToPass: string;
  /** What it takes besides Node. */
  needs?: "go" | "cargo" | "downloads";
}

const manifest = (more: object) => ({
  "package.json": JSON.stringify({ name: "calc", ...more }),
  ".gitignore": "node_modules\n",
});
const script = (factor: number) => ({ "calc.js": `exports.double = (n) => ${factor} * n;\n` });
const suite = (head: string, check: (n: number) => string) =>
  `${head}\ntest("zero", () => { ${check(0)} });\ntest("two [a b]", () => { ${check(2)} });\n`;
const expecting = (n: number) => `expect(double(${n})).toBe(${2 * n});`;
const RUST_TESTS =
  "\n#[cfg(test)]\nmod tests {\n    #[test]\n    fn two() {\n        assert_eq!(super::double(2), 4);\n    }\n}\n";

export const PROJECTS: Record<string, Project> = {
  node: {
    start: manifest({ scripts: { test: "node --test" } }),
    code: script,
    test: {
      "test/calc.test.js":
        suite('const { test } = require("node:test"), assert = require("node:assert"), { double } = require("../calc.js");', (n) =>
          `assert.equal(double(${n}), ${2 * n});`),
    },
    failToPass: "two [a b]",
  },
  go: {
    needs: "go",
    start: { "go.mod": "module example.com/calc\n\ngo 1.18\n" },
    code: (factor) => ({ "calc.go": `package calc\n\nfunc Double(n int) int { return ${factor} * n }\n` }),
    test: {
      "calc_test.go":
        'package calc\n\nimport "testing"\n\nfunc TestTwo(t *testing.T) {\n\tif Double(2) != 4 {\n\t\tt.Error("not 4")\n\t}\n}\n',
    },
    failToPass: "TestTwo",
  },
  cargo: {
    needs: "cargo",
    start: {
      "Cargo.toml": '[package]\nname = "calc"\nversion = "0.1.0"\nedition = "2021"\n',
      ".gitignore": "Cargo.lock\n",
    },
    code: (factor) => ({
      "src/lib.rs": `pub fn double(n: u8) -> u8 {\n    ${factor} * n\n}\n${factor === 2 ? RUST_TESTS : ""}`,
    }),
    test: {},
    failToPass: "tests::two",
  },
  pytest: {
    needs: "downloads",
    start: { "pyproject.toml": '[project]\nname = "calc"\nversion = "1"\n' },
    code: (factor) => ({ "calc.py": `def double(n):\n    return ${factor} * n\n` }),
    test: {
      "tests/data.txt": "not a test\n",
      "tests/test_calc.py":
        'import pytest\nfrom calc import double\n\n@pytest.mark.parametrize("n", [0, 2], ids=["zero", "a b"])\ndef test_double(n):\n    assert double(n) == n + n\n',
    },
    failToPass: "tests/test_calc.py::test_double[a b]",
  },
  vitest: {
    needs: "downloads",
    start: manifest({ devDependencies: { vitest: "3.2.4" } }),
    code: (factor) => ({ "calc.ts": `export const double = (n: number) => ${factor} * n;\n` }),
    test: {
      "calc.test.ts": suite('import { expect, test } from "vitest";\nimport { double } from "./calc";', expecting),
    },
    failToPass: "calc.test.ts > two [a b]",
  },
  jest: {
    needs: "downloads",
    start: manifest({ devDependencies: { jest: "29.7.0" } }),
    code: script,
    test: { "calc.test.js": suite('const { double } = require("./calc.js");', expecting) },
    failToPass: "calc.test.js > two [a b]",
  },
};

export function repositoryWith(start: Files) {
  const dir = folderWith();
  let day = 0;
  const git = (...args: string[]) => {
    const date = new Date(Date.UTC(2026, 0, 1 + day)).toISOString();
    const env = { PATH: process.env.PATH, GIT_AUTHOR_DATE: date, GIT_COMMITTER_DATE: date };
    return execFileSync("git", ["-c", "user.name=t", "-c", "user.email=t@example.com", ...args], {
      cwd: dir,
      env,
      encoding: "utf8",
    });
  };
  const commit = (message: string, files: Files) => {
    day++;
    put(dir, files);
    git("add", "-A");
    git("commit", "-qm", message);
  };
  git("init", "-qb", "main");
  commit("Start", start);
  return { dir, git, commit };
}

export async function mined(repo: string, options = {}) {
  const out = folderWith();
  const result = await mine({ repo, out, ...options });
  const task = await loadRepoTask(result.taskFile, {}, context());
  onTestFinished(() => task.close?.());
  return { ...result, out, task, row: task.rows[0] };
}
