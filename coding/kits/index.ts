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
  command: (files, given = "python -m pytest") =>
    [
      `plugins=$(mktemp -d) && printf %s ${quote(readAsset("coding/kits/pytest_report.py"))} >"$plugins/pytest_report.py"`,
      'export PYTEST_REPORT=$REPORT PYTHONPATH=$([ -z "$PYTHONPATH" ] || echo "$PYTHONPATH:")$plugins',
      `${given} -p pytest_report --continue-on-collection-errors --maxfail=0 ${join(files)}`,
    ].join("\n"),
  plant: (file, canary) => append(file, fillAsset("coding/grading/canary.py.txt", { ...canary })),
  read: readOwnLines,
};

const vitest: Kit = {
  tests: SCRIPTS,
  settings: JAVASCRIPT_SETTINGS,
  command: (files, given = "vitest run") =>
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
  command: (files, given = "jest") =>
    `${given} --ci --json --outputFile="$REPORT" --coverage=false ${files.length ? `--runTestsByPath ${join(files)}` : ""}`,
  plant: (file, canary) => append(file, failing("test", "expect", canary)),
  read: readJest,
};

const node: Kit = {
  tests: new RegExp(`${SCRIPTS.source}|(^|/)tests?/[^/]*\\.[cm]?[jt]s$|[-_]test\\.[cm]?[jt]s$`),
  settings: JAVASCRIPT_SETTINGS,
  command: (files, given = "node --test") =>
    `${given.replace(/ --test(?= |$)/, ' --test --test-reporter=junit --test-reporter-destination="$REPORT"')} ${join(files)}`,
  plant: (file, { name, number }) =>
    append(
      file,
      `;import("node:test").then(({ test }) => test("${name}", async () => (await import("node:assert")).equal(${number}, 1)));`,
    ),
  read: (report) => readJunit(report, { bySuites: true }),
};

const go: Kit = {
  tests: /_test\.go$/,
  settings: /(^|\/)go\.(mod|sum|work)$|^vendor\//,
  command(files, given = "go test -vet=off") {
    const packages = files.length ? unique(files.map((file) => `./${posix.dirname(file)}`)) : ["./..."];
    const named = / \.(\/\S*)?( |$)/.test(given);
    return `${given.replace("go test", "go test -json -count=1")} ${named ? "" : join(packages)} >"$REPORT"`;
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
  command(files, given) {
    const names = files.map((file) => /^tests\/([^/]+)\.rs$/.exec(file)?.[1]);
    const targets =
      names.length && names.every(Boolean) ? join(names.flatMap((name) => ["--test", `${name}`])) : "--tests";
    // Test programs write JSON only under this variable. The compiler must not see it.
    const runner = quote(`target.'cfg(all())'.runner=["env", "RUSTC_BOOTSTRAP=1"]`);
    const command = (given ?? `cargo test --workspace ${targets}`).replace(
      "cargo test",
      `cargo test --no-fail-fast --config ${runner}`,
    );
    return `${command}${command.includes(" -- ") ? "" : " --"} -Z unstable-options --format json >"$REPORT"`;
  },
  plant: (file, { name, number }) => append(file, `#[test]\nfn z${name}() { assert_eq!(${number}_u64, 1); }`),
  read: readCargo,
};

const OTHER_SETTINGS =
  /(^|\/)(GNUmakefile|Makefile|justfile|pom\.xml|[^/]*\.gradle(\.kts)?|phpunit\.xml[^/]*|\.rspec|\.mocharc[^/]*)$/;

/** Any command that writes JUnit XML, to `$JUNIT_XML` or anywhere in the checkout. */
const junit: Kit = {
  tests: /^$/,
  settings: new RegExp([OTHER_SETTINGS, JAVASCRIPT_SETTINGS, PYTHON_SETTINGS].map(({ source }) => source).join("|")),
  command: (_files, given) =>
    [
      'reports=$(mktemp -d) && touch "$reports/start" && sleep 0.01',
      `(export JUNIT_XML=$reports/junit.xml\n${given}\n)`,
      `find "$reports" . -name node_modules -prune -o -name '*.xml' -newer "$reports/start" -type f -exec grep -q '<testsuite' {} \\; -exec cat {} \\; -printf '\\0' >"$REPORT"`,
    ].join("\n"),
  read: (report) => readJunit(report),
};

/** The last resort. It cannot tell one test from another, or a test's failure from the command's. */
const exit: Kit = {
  ...junit,
  command: (_files, given) => `(${given}\n); echo $? >"$REPORT"`,
  read: (report) =>
    report.trim() ? [{ id: EXIT_STATUS, status: report.trim() === "0" ? "PASSED" : "FAILED" }] : undefined,
};

export const KITS: Record<Runner, Kit> = { pytest, vitest, jest, node, go, cargo, junit, exit };
