import { posix } from "node:path";
import { join, quote } from "shlex";
import { unique } from "../../core/lists.js";
import { fillAsset, readAsset } from "../../system/assets.js";
import type { Canary, Kit, Runner } from "./kit.js";
import { JAVASCRIPT_SETTINGS, PYTHON_SETTINGS } from "./paths.js";
import { readCargo, readGo, readJest, readJunit, readOwnLines } from "./reports.js";

export const EXIT_STATUS = "the command's exit status";
const SCRIPTS = /(\.(test|spec)|(^|\/)(__tests__\/[^/]*|test))\.[cm]?[jt]sx?$/;

function append(file: string, text: string): string {
  return `printf '\\n%s\\n' ${quote(text)} >>${quote(file)}`;
}

function failing(test: string, expect: string, { name, number }: Canary): string {
  return `// @ts-ignore\n;${test}("${name}", () => { ${expect}(${number}).toBe(1); });`;
}

const pytest: Kit = {
  tests: /(^|\/)(test_[^/]*|[^/]*_tests?|tests?)\.py$/,
  settings: PYTHON_SETTINGS,
  command: (files, { command: given = "python -m pytest", skip = [] }) =>
    [
      `plugins=$(mktemp -d) && printf %s ${quote(readAsset("coding/kits/pytest_report.py"))} >"$plugins/pytest_report.py"`,
      'export PYTEST_REPORT=$REPORT PYTHONPATH=$([ -z "$PYTHONPATH" ] || echo "$PYTHONPATH:")$plugins',
      `${given} -p pytest_report --continue-on-collection-errors --maxfail=0 ${join([...skip.map((id) => `--deselect=${id}`), ...files])}`,
    ].join("\n"),
  plant: (file, canary) => append(file, fillAsset("coding/grading/canary.py.txt", { ...canary })),
  read: readOwnLines,
};

const vitest: Kit = {
  tests: SCRIPTS,
  settings: JAVASCRIPT_SETTINGS,
  command: (files, { command: given = "vitest run" }) =>
    `CI=true ${given} --reporter=default --reporter=json --outputFile.json="$REPORT" --coverage.enabled=false ${join(files)}`,
  plant: (file, canary) =>
    append(
      file,
      `import * as v${canary.name} from "vitest";\n${failing(`v${canary.name}.test`, `v${canary.name}.expect`, canary)}`,
    ),
  read: readJest,
};

const jest: Kit = {
  tests: SCRIPTS,
  settings: JAVASCRIPT_SETTINGS,
  command: (files, { command: given = "jest" }) =>
    `${given} --ci --json --outputFile="$REPORT" --coverage=false ${files.length ? `--runTestsByPath ${join(files)}` : ""}`,
  plant: (file, canary) => append(file, failing("test", "expect", canary)),
  read: readJest,
};

const node: Kit = {
  tests: new RegExp(`${SCRIPTS.source}|(^|/)tests?/[^/]*\\.[cm]?[jt]s$|[-_]test\\.[cm]?[jt]s$`),
  settings: JAVASCRIPT_SETTINGS,
  command: (files, { command: given = "node --test" }) =>
    [
      `reporter=$(mktemp -d)/report.mjs && printf %s ${quote(readAsset("coding/kits/node_report.mjs.txt"))} >"$reporter"`,
      `${given.replace(/ --test(?= |$)/, ' --test --test-reporter="$$reporter" --test-reporter-destination="$$REPORT" --test-reporter=tap --test-reporter-destination=stdout')} ${join(files)}`,
    ].join("\n"),
  plant: (file, { name, number }) =>
    append(
      file,
      `;import("node:test").then(({ test }) => test("${name}", async () => (await import("node:assert")).equal(${number}, 1)));`,
    ),
  read: readOwnLines,
};

const bun: Kit = {
  tests: /[._](test|spec)\.[cm]?[jt]sx?$/,
  settings: JAVASCRIPT_SETTINGS,
  // Without the dot, a name is a filter.
  command: (files, { command: given = "bun test" }) =>
    `${given} --reporter=junit --reporter-outfile="$REPORT" ${join(files.map((file) => `./${file}`))}`,
  plant: (file, canary) =>
    append(
      file,
      `import * as b${canary.name} from "bun:test";\n${failing(`b${canary.name}.test`, `b${canary.name}.expect`, canary)}`,
    ),
  read: (report) => readJunit(report, { bySuites: true }),
};

const go: Kit = {
  tests: /_test\.go$/,
  settings: /(^|\/)go\.(mod|sum|work)$|^vendor\//,
  command(files, { command: given = "go test -vet=off", skip }) {
    const packages = files.length ? unique(files.map((file) => `./${posix.dirname(file)}`)) : ["./..."];
    const named = / \.(\/\S*)?( |$)/.test(given);
    return `${given.replace("go test", "go test -json -count=1")} ${skip ? "-parallel=1" : ""} ${skip?.length ? quote(`-skip=^(${skip.join("|")})$`) : ""} ${named ? "" : join(packages)} >"$REPORT"`;
  },
  plant: (file, { name, number }) =>
    `{ grep -m1 '^package ' ${quote(file)}; echo 'import "testing"; func TestZ${name}(t *testing.T) { t.Error(${number}) }'; } >${quote(
      posix.join(posix.dirname(file), `z${name}_test.go`),
    )}`,
  read: readGo,
};

const cargo: Kit = {
  tests: /(^|\/)tests\/[^/]+(\/main)?\.rs$/,
  settings: /(^|\/)(Cargo\.(toml|lock)|rust-toolchain(\.toml)?|\.cargo\/.*)$/,
  command(files, { command: given, files: listed, skip }) {
    const names = files.map((file) => /^tests\/([^/]+)\.rs$/.exec(file)?.[1]);
    const named =
      names.length && names.every(Boolean) ? join(names.flatMap((name) => ["--test", `${name}`])) : "--tests";
    // Where the manifest lists its test programs, a file may be only a module of one.
    const targets = `$(grep -qE '^(autotests|\\[\\[test)' Cargo.toml && echo --tests || echo ${named})`;
    // Test programs write JSON only under this variable. The compiler must not see it.
    const runner = quote(`target.'cfg(all())'.runner=["env", "RUSTC_BOOTSTRAP=1"]`);
    const command = (given ?? `cargo test ${listed ? "" : "--workspace "}${targets}`).replace(
      "cargo test",
      `cargo test --no-fail-fast --config ${runner}`,
    );
    const left = skip ? join(["--test-threads=1", "--exact", ...skip.flatMap((id) => ["--skip", id])]) : "";
    return `${command}${command.includes(" -- ") ? "" : " --"} -Z unstable-options --format json ${left} >"$REPORT"`;
  },
  plant: (file, { name, number }) => append(file, `#[test]\nfn z${name}() { assert_eq!(${number}_u64, 1); }`),
  read: readCargo,
};

const OTHER_SETTINGS =
  /(^|\/)(GNUmakefile|Makefile|justfile|pom\.xml|[^/]*\.gradle(\.kts)?|phpunit\.xml[^/]*|\.rspec|\.mocharc[^/]*)$/;

/** Runs a command, and gathers the JUnit XML that it writes, to `$JUNIT_XML` or anywhere in the checkout. */
function gatheringXml(command: string | undefined): string {
  return [
    'reports=$(mktemp -d) && touch "$reports/start" && sleep 0.01',
    `(export JUNIT_XML=$reports/junit.xml\n${command}\n)`,
    `find "$reports" . \\( -name node_modules -o -name .venv \\) -prune -o -name '*.xml' -newer "$reports/start" -type f -exec grep -q '<testsuite' {} \\; -exec cat {} \\; -exec printf '\\0' \\; >"$REPORT"`,
  ].join("\n");
}

const junit: Kit = {
  tests: /^$/,
  settings: new RegExp([OTHER_SETTINGS, JAVASCRIPT_SETTINGS, PYTHON_SETTINGS].map(({ source }) => source).join("|")),
  command: (_files, { command }) => gatheringXml(command),
  read: (report) => readJunit(report),
};

/** Checks of style say nothing of a fix, and the planted test would fail them. */
const MAVEN_SKIPS = [
  "checkstyle",
  "spotless.check",
  "spotless.apply",
  "rat",
  "license",
  "jacoco",
  "fmt",
  "formatter",
  "spring-javaformat",
];

function classesOf(files: readonly string[]): string[] {
  return files.map((file) => posix.parse(file).name);
}

const maven: Kit = {
  tests: /(^|\/)src\/test\/(.*\/)?(Test\w*|\w*(Tests?|TestCase|Spec))\.(java|kt|scala|groovy)$/,
  settings: /(^|\/)(pom\.xml|[^/]*\.gradle(\.kts)?|gradle\.properties|(\.mvn|gradle|buildSrc)\/.*)$/,
  command: (files, { command = "mvn -B -o test", module }) =>
    gatheringXml(
      `${command} ${join([
        ...(module ? ["-pl", module, "-am"] : []),
        ...(files.length ? [`-Dtest=${classesOf(files).flatMap((name) => [name, `${name}$*`])}`] : []),
        ...["-Dsurefire.failIfNoSpecifiedTests=false", "-DfailIfNoTests=false", "-Dmaven.test.failure.ignore"],
        ...MAVEN_SKIPS.map((plugin) => `-D${plugin}.skip`),
      ])}`,
    ),
  // A method before the class's last brace, under the annotation that the file already imports.
  plant(file, { name, number }) {
    const method = file.endsWith(".kt")
      ? `@Test fun z${name}() { throw AssertionError("${number}") }`
      : `@Test public void z${name}() { throw new AssertionError("${number}"); }`;
    const insert = "NR == FNR { if (/^}/) last = FNR; next } FNR == last { print method } 1";
    const path = quote(file);
    return `grep -qE '@Test( |$|\\()' ${path} && planted=$(awk -v method=${quote(method)} ${quote(insert)} ${path} ${path}) && printf '%s\\n' "$planted" >${path}`;
  },
  read: junit.read,
};

const gradle: Kit = {
  ...maven,
  command(files, { command, module }) {
    const tasks = module ? `-p ${quote(module)} cleanTest test` : ":cleanTest :test";
    const filters = join(classesOf(files).flatMap((name) => ["--tests", `${name}*`]));
    return gatheringXml(`${command ?? `gradle --offline --no-build-cache --continue ${tasks}`} ${filters}`);
  },
};

/** The last resort. It cannot tell one test from another, or a test's failure from the command's. */
const exit: Kit = {
  ...junit,
  command: (_files, { command }) => `(${command}\n); echo $? >"$REPORT"`,
  read: (report) =>
    report.trim() ? [{ id: EXIT_STATUS, status: report.trim() === "0" ? "PASSED" : "FAILED" }] : undefined,
};

export const KITS: Record<Runner, Kit> = { pytest, vitest, jest, node, bun, go, cargo, maven, gradle, junit, exit };
