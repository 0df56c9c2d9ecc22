import { join, quote } from "shlex";
import { CheckFailed, InputError } from "../../core/errors.js";
import { changesOf } from "../diff.js";
import type { CodingRow } from "../row.js";
import { hasOwnRecipe, recipeFor } from "./recipes.js";
import { END, EXIT_CODE, START } from "./verdict.js";

const START_LINE = `: '${START}'`;
const END_LINE = `: '${END}'`;
const NOT_TESTS = [".json", ".png", "csv", ".txt", ".md", ".jpg", ".jpeg", ".pkl", ".yml", ".yaml", ".toml"];
const ACTIVATE = ["source /opt/miniconda3/bin/activate", "conda activate testbed"];

/** The files of the hidden tests that are handed to the test command. */
export function testFiles(row: CodingRow): string[] {
  const paths = changesOf(row.test_patch).map(({ from, to }) => to ?? from ?? "");
  return paths.filter((path) => !NOT_TESTS.some((ending) => path.endsWith(ending)));
}

function directives(row: CodingRow): string[] {
  // mypy's tests are cases within data files, which are picked by name.
  if (recipeFor(row).test.endsWith(" -k")) {
    const cases = [...row.test_patch.matchAll(/\[case ([^\]]+)\]/g)].map(([, name]) => name);
    return [(row.planted ? row.FAIL_TO_PASS.map((id) => id.split("::").at(-1)) : cases).join(" or ")];
  }
  if (row.repo !== "django/django") return testFiles(row);
  return testFiles(row).map((path) => path.replace(/^tests\/|\.py$/g, "").replaceAll("/", "."));
}

/** Feeds a text, and one more newline, to a command. */
export function withInput(command: string, text: string): string {
  let end = "EOF_114329324912";
  while (text.includes(end)) end += "_";
  return `${command} <<'${end}'\n${text}\n${end}`;
}

/** The reset is the harness's later, sound one: files that exist are checked out, and new ones removed. */
function testSteps(row: CodingRow, command: string, takesFiles = true): string[] {
  const changes = changesOf(row.test_patch);
  const existing = changes.flatMap(({ from }) => from ?? []);
  const created = changes.flatMap(({ from, to }) => (to && to !== from ? to : []));
  const reset = [
    ...(existing.length ? [`git checkout ${row.base_commit} ${join(existing)}`] : []),
    ...(created.length ? [`rm -f ${join(created)}`] : []),
  ];
  const test = [command, ...(takesFiles ? directives(row) : []).map(quote)].join(" ");
  return [
    ...reset,
    ...(row.test_patch ? [withInput("git apply -v -", row.test_patch)] : []),
    START_LINE,
    test,
    END_LINE,
  ];
}

/** The script for an official image: the row's own, or the one that the harness derives for an old row. */
export function imageScript(row: CodingRow): string {
  const { prelude = [], install, test } = recipeFor(row);
  const isPython = test && (row.recipe || [row.patch, row.test_patch].some((patch) => /\.(py|pyi|pyx)\b/.test(patch)));
  if (!row.eval_script && !isPython) {
    throw new CheckFailed(
      `${row.id} does not say how its tests are run. Give it eval_script and log_parser, as the rows of --subset multilingual have.`,
    );
  }
  const derived = (): string[] => [
    ...["#!/bin/bash", "set -uxo pipefail", ...ACTIVATE, "cd /testbed", ...prelude],
    ...["git config --global --add safe.directory /testbed", "cd /testbed"],
    ...["git status", "git show", `git -c core.fileMode=false diff ${row.base_commit}`],
    ...[...ACTIVATE, install, ...testSteps(row, test), ""],
  ];
  // With no history behind it, a commit would be shown as the whole repository.
  return (row.eval_script ?? derived().join("\n")).replace("\ngit show\n", "\ngit show --no-patch\n");
}

/** The script for a local environment, where the checkout is imported in place and nothing is installed. */
export function localScript(row: CodingRow, env: { python: string; install?: string; test?: string }): string {
  const python = quote(env.python);
  const usual = recipeFor(row)
    .test.replace(/^tox .*/, "pytest -rA")
    .replace(" -n0", "")
    .replace(/^pytest/, `${python} -m pytest`)
    .replace(/\.\/tests\/runtests\.py|bin\/test/, (runner) => `${python} ${runner}`);
  const own = row.eval_script && !hasOwnRecipe(row) && splitScript(row, row.eval_script).test;
  const steps = testSteps(row, env.test?.trim() ?? (own || usual), Boolean(env.test || !own));
  return ["#!/bin/bash", "set -uxo pipefail", row.recipe?.prelude ?? [], env.install ?? [], steps, ""]
    .flat()
    .join("\n");
}

/** A script, cut at its markers. */
export interface EvalScript {
  prepare: string;
  test: string;
  after: string;
}

export function splitScript(row: CodingRow, text: string): EvalScript {
  const script = `${text}\n`;
  const [start, end] = [script.lastIndexOf(`\n${START_LINE}\n`), script.lastIndexOf(`\n${END_LINE}\n`)];
  if (start < 0 || end <= start) {
    throw new InputError(`${row.id}: eval_script needs the lines ${START_LINE} and ${END_LINE}, with \\n endings.`);
  }
  return {
    prepare: script.slice(0, start),
    test: script.slice(start + START_LINE.length + 2, end),
    after: script.slice(end + END_LINE.length + 2).trimEnd(),
  };
}

/** The script as version 5 of the harness runs it, with the tests' exit status in the log. */
export function officialScript({ prepare, test, after }: EvalScript): string {
  const report = `echo "${EXIT_CODE} $SWEBENCH_TEST_EXIT_CODE"`;
  return [prepare, START_LINE, test, "SWEBENCH_TEST_EXIT_CODE=$?", END_LINE, report, after, ""].join("\n");
}
