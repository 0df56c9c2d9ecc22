// Sets of rows that differ from SWE-bench's. Each row is brought into its form, with nothing dropped that decides a grade.

import { formatPatch, parsePatch, reversePatch } from "diff";
import { z } from "zod";
import { changesOf } from "../../coding/diff.js";
import type { Recipe } from "../../coding/grading/recipes.js";
import { InputError } from "../../core/errors.js";
import { isRecord, parseOrNothing } from "../../core/json.js";
import { unique } from "../../core/lists.js";
import { validate } from "../../core/validate.js";

type Cells = Record<string, unknown>;

const NO_COMMIT = "0".repeat(40);
const jsonText = (value: unknown): unknown => (typeof value === "string" ? (parseOrNothing(value) ?? value) : value);

export function inSweBenchForm(cells: unknown, place: string): unknown {
  if (!isRecord(cells)) return cells;
  const image = cells.image || cells.docker_image || cells.image_name;
  if (/swesmith/.test(`${cells.repo} ${image}`)) return fromSmith(cells, place);
  if (cells.install_config) return fromRebench({ ...cells, image }, place);
  const own = ["test_cmd", "test_cmds", "run_script"].find((field) => cells[field]);
  if (own)
    throw new InputError(
      `${place}: promptgrid does not know how ${own} is run. Give the row an eval_script, or use --envs and remove it.`,
    );
  return { ...cells, image };
}

const InstallConfig = z.object({
  install_config: z.preprocess(
    jsonText,
    z.object({
      test_cmd: z.string("expected one command. A list is SWE-rebench V2's, whose images have another layout"),
      log_parser: z.string(),
      install: z.string().nullish(),
      eval_commands: z.array(z.string()).nullish(),
    }),
  ),
});

function fromRebench(cells: Cells, place: string): Cells {
  const { test_cmd, log_parser, install, eval_commands } = validate(InstallConfig, cells, place).install_config;
  const recipe: Recipe = { prelude: eval_commands ?? [], install: install ?? "", test: test_cmd, parser: log_parser };
  const usual = `swerebench/sweb.eval.x86_64.${String(cells.instance_id).toLowerCase().replaceAll("__", "_1776_")}`;
  return { ...cells, recipe, image: cells.image || usual, version: cells.version ?? "" };
}

const ids = z.preprocess(jsonText, z.array(z.string()));
const SmithRow = z.object({
  instance_id: z.string(),
  patch: z.string(),
  image_name: z.string(),
  FAIL_TO_PASS: ids,
  PASS_TO_PASS: ids,
});

const VERBOSE = "pytest --disable-warnings --color=no --tb=no --verbose";
const SMITH_RECIPES: Record<string, Partial<Recipe>> = {
  HIPS__autograd: { parser: "pytest_workers" },
  mido__mido: { test: `${VERBOSE} -rs -c /dev/null` },
  paramiko__paramiko: { test: "pytest -rA --color=no --disable-warnings", parser: "pytest" },
  pydantic__pydantic: { test: `/root/.local/bin/uv run ${VERBOSE}` },
  python__mypy: { test: "pytest --color=no -rA -k", parser: "pytest" },
};

/** SWE-smith's `patch` plants a bug in a shared image. Only the files of the tests that it breaks are run. */
function fromSmith(cells: Cells, place: string): Cells {
  const { instance_id, patch: bug, image_name, FAIL_TO_PASS, PASS_TO_PASS } = validate(SmithRow, cells, place);
  const fileOf = (id: string): string => id.split("::", 1)[0] ?? "";
  const files = unique(
    FAIL_TO_PASS.map(fileOf).filter((file) => /\.\w+$/.test(file) && FAIL_TO_PASS.every((id) => id.includes("::"))),
  );
  const isGo = changesOf(bug).some(({ to }) => to?.endsWith(".go"));
  const recipe = isGo
    ? { test: "go test -v ./...", parser: "gotest" }
    : {
        test: files.length ? VERBOSE : "",
        parser: "pytest_verbose",
        ...SMITH_RECIPES[instance_id.split(".")[0] ?? ""],
      };
  return {
    ...{ instance_id, repo: cells.repo, problem_statement: cells.problem_statement ?? "", FAIL_TO_PASS },
    ...{ version: "", base_commit: NO_COMMIT, test_patch: "", patch: reversed(bug) },
    PASS_TO_PASS: isGo ? PASS_TO_PASS : PASS_TO_PASS.filter((id) => files.includes(fileOf(id))),
    image: (image_name.includes("/") ? image_name : `jyangballin/${image_name}`)
      .replaceAll("__", "_1776_")
      .toLowerCase(),
    recipe: { install: "", ...recipe },
    planted: { bug, hidden: isGo ? [] : files },
  };
}

function reversed(patch: string): string {
  return changesOf(patch)
    .map(({ from, to, text }) => {
      const hunks = parsePatch(text.slice(text.indexOf("\n@@ ") + 1)).map((one) => formatPatch(reversePatch(one)));
      const mode = to ? (from ? "" : "deleted file mode 100644\n") : "new file mode 100644\n";
      const names = `--- ${to ? `a/${to}` : "/dev/null"}\n+++ ${from ? `b/${from}` : "/dev/null"}\n`;
      return `diff --git a/${to ?? from} b/${from ?? to}\n${mode}${names}${hunks.join("").replace(/^.*?(?=^@@ )/ms, "")}`;
    })
    .join("");
}
