// Which files of a repository test its code, in any language.

/** `django/test/` and `sympy/testing/` are library code, so those names count only at the top of a project. */
const TEST_FOLDER =
  /(^|\/)(tests|__(tests|snapshots|mocks|fixtures)__|testdata|test[-_](data|fixtures)|src\/(test|\w+Test|testFixtures))\/|(^|\/)test\/(?!.*\.pyi?$)|^((packages|crates|apps)\/[^/]+\/)?(test|testing|specs?|e2e|tests?[-_](int|integration|e2e|unit)|(integration|e2e|unit)[-_]tests?)\//;
const TEST_FILE =
  /(^|\/)(test_[^/]*\.(py|sh|c|cc|cpp|rb)|tests?\.(py|rs|sh|[cm]?[jt]s)|conftest\.py)$|[_-](tests?|spec)\.\w+$|\.(test|spec|test-d)\.[cm]?[jt]sx?$|\.(snap|golden|ambr)$/;

export const PYTHON_SETTINGS =
  /(^|\/)(conftest\.py|\.?pytest\.(ini|toml)|tox\.ini|(site|user)customize\.py|[^/]*\.pth|setup\.cfg|pyproject\.toml|pytest_report\.py)$|^[^/]*\.(egg|dist)-info\/|^((src|lib)\/)?(_?pytest|unittest|pluggy)(\.py$|\/)/;
export const JAVASCRIPT_SETTINGS =
  /(^|\/)((vite|vitest|jest|babel)\.(config|setup|workspace)\.[^/]*|\.babelrc[^/]*|package\.json|tsconfig[^/]*\.json|\.npmrc|bunfig\.toml|node_modules\/.*)$/;

const CODE =
  /\.(py|pyi|pyx|[cm]?[jt]sx?|vue|svelte|go|rs|java|kt|scala|groovy|rb|php|cs|swift|c|h|cc|cpp|hpp|sh|lua|exs?|pl|pm)$/;
const ASIDE =
  /^(?!(.*\/)?src\/main\/).*?(^|\/)(docs?|examples?|bench(es|marks?)?|fuzz|scripts|\.[^/]+)\/|(^|\/)(setup\.py|noxfile\.py|[^/]*\.config\.\w+)$/;

export function isCode(path: string): boolean {
  return CODE.test(path);
}

/** Whether it is code of the product itself. */
export function isSource(path: string): boolean {
  return isCode(path) && !isTestPath(path) && !ASIDE.test(path);
}

export function isTestPath(path: string): boolean {
  return TEST_FOLDER.test(path) || TEST_FILE.test(path);
}

/** Rust keeps tests in the source file, by custom in a module at its end. Gives the code, and that module. */
export function splitInlineTests(source: string): [code: string, tests: string] {
  const start = source.search(/^#\[cfg\(test\)\]\n(pub )?mod \w+ \{$/m);
  const tests = start < 0 ? "" : source.slice(start);
  return /\n\}\n\s*\S/.test(tests) ? [source, ""] : [source.slice(0, source.length - tests.length), tests];
}
