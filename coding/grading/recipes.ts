import { z } from "zod";
import { InputError } from "../../core/errors.js";
import { suggest } from "../../core/text.js";
import type { CodingRow } from "../row.js";
import { PARSERS, type Parser } from "./parsers.js";

/** How the official harness tests a repository. Rows in the old layout do not say. */
export const Recipe = z.object({
  /** Lines that run before anything else. */
  prelude: z.array(z.string()).optional(),
  install: z.string(),
  test: z.string(),
  parser: z.string(),
});
export type Recipe = z.infer<typeof Recipe>;

const PIP = "python -m pip install";
const PYTEST = { install: `${PIP} -e .`, test: "pytest -rA" };
const LOCALE = ["export LANG=en_US.UTF-8", "export LANGUAGE=en_US:en", "export LC_ALL=en_US.UTF-8"] as const;

function django(version: string): Recipe {
  const settings = version === "1.9" ? "" : " --settings=test_sqlite --parallel 1";
  const recipe = { ...PYTEST, test: `./tests/runtests.py --verbosity 2${settings}`, parser: "django" };
  if (/^[12]\./.test(version)) {
    const prelude = /^1\.[4-6]$/.test(version) ? [] : [LOCALE[0], LOCALE[2], "export PYTHONIOENCODING=utf8", LOCALE[1]];
    return { ...recipe, prelude, install: "python setup.py install" };
  }
  const generate = "sed -i '/en_US.UTF-8/s/^# //g' /etc/locale.gen && locale-gen";
  return version.startsWith("3.") ? { ...recipe, prelude: [generate, ...LOCALE] } : recipe;
}

function matplotlib(version: string): Recipe {
  const recipe = { ...PYTEST, parser: "matplotlib" };
  if (/^[12]\./.test(version)) return { ...recipe, install: "python setup.py build; python setup.py install" };
  return /^3\.[89]/.test(version) ? { ...recipe, install: `${PIP} --no-build-isolation -e ".[dev]"` } : recipe;
}

const RECIPES: Record<string, (version: string) => Recipe> = {
  "astropy/astropy": (version) => ({
    install: `${PIP} -e .[test] --verbose`,
    test: /^[01]\./.test(version) ? "pytest -rA -vv -o console_output_style=classic --tb=no" : PYTEST.test,
    parser: "astropy",
  }),
  "django/django": django,
  "matplotlib/matplotlib": matplotlib,
  "mwaskom/seaborn": (version) => ({
    install: version === "0.11" ? PYTEST.install : `${PIP} -e .[dev]`,
    test: "pytest --no-header -rA",
    parser: "seaborn",
  }),
  "pallets/flask": () => ({ ...PYTEST, parser: "flask" }),
  "psf/requests": () => ({ ...PYTEST, install: `${PIP} .`, parser: "requests" }),
  "pydata/xarray": () => ({ ...PYTEST, parser: "xarray" }),
  "pylint-dev/pylint": () => ({ ...PYTEST, parser: "pylint" }),
  "pytest-dev/pytest": () => ({ ...PYTEST, parser: "pytest" }),
  "scikit-learn/scikit-learn": () => ({
    ...PYTEST,
    install: `${PIP} -v --no-use-pep517 --no-build-isolation -e .`,
    parser: "scikit",
  }),
  "sphinx-doc/sphinx": () => ({
    install: `${PIP} -e .[test]`,
    test: "tox --current-env -epy39 -v --",
    parser: "sphinx",
  }),
  "sympy/sympy": () => ({
    ...PYTEST,
    test: "PYTHONWARNINGS='ignore::UserWarning,ignore::SyntaxWarning' bin/test -C --verbose",
    parser: "sympy",
  }),
};

/** The repositories of SWE-bench's dev split. */
const DEVELOPMENT =
  /^(marshmallow-code\/marshmallow|pvlib\/pvlib-python|pydicom\/pydicom|pylint-dev\/astroid|pyvista\/pyvista|sqlfluff\/sqlfluff)$/;

/** SWE-Gym's. Its installs need a network, and its images have the checkout installed in place, so they are left out. */
const GYM: Record<string, Partial<Recipe>> = {
  "bokeh/bokeh": {},
  "conan-io/conan": { prelude: [`export PYTHONPATH=\${PYTHONPATH:-}:$(pwd)`] },
  "dask/dask": { test: "pytest -n0 -rA --color=no" },
  "facebookresearch/hydra": { test: "pytest -rA --tb=long" },
  "getmoto/moto": {},
  "iterative/dvc": { test: "pytest -rA" },
  "modin-project/modin": {},
  "pandas-dev/pandas": { test: "pytest -rA --tb=long" },
  "project-monai/monai": { test: "pytest -rA" },
  "pydantic/pydantic": {
    test: "pytest -rA --tb=short -vv -o console_output_style=classic --no-header",
    parser: "pytest_pydantic",
  },
  "python/mypy": { test: "pytest -n0 -rA -k" },
};

/** These names stand for one parser or another, by the row. */
const BY_ROW: Record<string, (id: string) => string> = {
  jekyll: (id) => (/-(8761|8771)$/.test(id) ? "cucumber" : "minitest"),
  immutable_js: (id) => (id.endsWith("-2005") ? "jest_json" : "jest"),
};

type Described = Pick<CodingRow, "repo" | "version" | "recipe">;

export function isGymRow({ repo, recipe }: Described): boolean {
  return !recipe && Object.hasOwn(GYM, repo.toLowerCase());
}

/** Whether a published harness says how the row is graded. */
export function isOfficial(row: Described & Pick<CodingRow, "eval_script" | "log_parser">): boolean {
  const isKnown = Object.hasOwn(RECIPES, row.repo) || DEVELOPMENT.test(row.repo) || isGymRow(row);
  return isKnown || Boolean(row.recipe ?? row.eval_script ?? row.log_parser);
}

/** A repository that no harness knows is taken to use pytest. */
export function recipeFor(row: Described): Recipe {
  const { repo, version, recipe } = row;
  if (isGymRow(row)) return { install: "", test: "pytest -n0 -rA", parser: "pytest", ...GYM[repo.toLowerCase()] };
  return recipe ?? RECIPES[repo]?.(version) ?? { ...PYTEST, parser: "pytest" };
}

export function hasOwnRecipe(row: Described): boolean {
  return Boolean(row.recipe) || Object.hasOwn(RECIPES, row.repo);
}

export function parserFor(row: Described & Pick<CodingRow, "instance_id" | "log_parser">): Parser {
  const given = (row.log_parser ?? recipeFor(row).parser).replace(/^parse_log_/, "");
  const name = Object.hasOwn(BY_ROW, given) ? `${BY_ROW[given]?.(row.instance_id)}` : given;
  const parser = Object.hasOwn(PARSERS, name) && PARSERS[name];
  if (parser) return parser;
  throw new InputError(`${row.instance_id}: there is no log parser "${name}". ${suggest(name, Object.keys(PARSERS))}`);
}
