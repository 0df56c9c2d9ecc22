import pMemoize from "p-memoize";
import { z } from "zod";
import { InputError } from "../../core/errors.js";
import { fileName } from "../../core/file-name.js";
import { hash } from "../../core/hash.js";
import { unique } from "../../core/lists.js";
import { plural } from "../../core/numbers.js";
import type { Mount } from "../../core/workspace.js";
import { buildOnce, findBuilt } from "../../system/build-once.js";
import { cachePath } from "../../system/cache.js";
import type { Testbed } from "../backends/backend.js";
import { CHECKOUT_MB, IMPORT_IN_PLACE } from "../backends/checkout.js";
import { cloneWith } from "../backends/clones.js";
import type { Environments, Prepared } from "../backends/local.js";
import { localTestbed } from "../backends/local.js";
import { localScript } from "../grading/eval-script.js";
import type { CodingRow, RowNotes } from "../row.js";
import { script } from "../scripts/index.js";
import type { Builder } from "./build-shell.js";
import { BuildFailed } from "./failure.js";
import { ladderFor, type Rung } from "./ladder.js";
import { buildProject } from "./project.js";
import { dateOf, type Requirements, requirementsOf } from "./requirements.js";
import { BUILDER_VERSION } from "./shared.js";
import { readSpecs, type Spec, SWEBENCH } from "./specs.js";
import { condaPrefix, hasBuilder, hasConda, NO_BUILDER } from "./toolchain.js";

/** With its share of the Pythons and of the downloads that uv keeps. */
const ENVIRONMENT_MB = 400;

export interface BuiltOptions extends Builder {
  notes: RowNotes;
  /** Whether the row's gold patch passes in a build. Undefined when trying other builds would be of no use. */
  suits(row: CodingRow, testbed: Testbed): Promise<boolean | undefined>;
}

interface Recipe {
  spec: Spec;
  requirements: Requirements;
  ladder: Rung[];
}

const Choice = z.object({
  python: z.string(),
  date: z.string(),
  officialDate: z.string(),
  programs: z.array(z.string()),
});

function describe({ python, date, programs }: Rung): string {
  return [`Python ${python}`, `the packages of ${date}`, ...programs].join(", ");
}

function versionOf({ repo, version }: CodingRow): string {
  return `${repo} ${version}`;
}

/** Checkouts from local clones, in environments that are built by the official images' own recipes. */
export function officialEnvironments(options: BuiltOptions): Environments {
  const { notice, notes } = options;
  const identity = { environments: { recipes: SWEBENCH, builder: BUILDER_VERSION } };
  const setupCommit = (row: CodingRow): string => notes.get(row.id)?.environment_setup_commit ?? row.base_commit;
  const specs = pMemoize(() => readSpecs(options));
  const choiceHome = (row: CodingRow): string =>
    cachePath("environments", "choices", `${fileName(row.id)}-${hash(identity, row, setupCommit(row))}`);

  const recipeFor = pMemoize(
    async (row: CodingRow): Promise<Recipe> => {
      const spec = (await specs())[row.repo]?.[row.version];
      if (!spec) {
        throw new InputError(`${SWEBENCH} has no recipe for ${versionOf(row)}. Name an environment for it in --envs.`);
      }
      const source = { clone: await cloneWith(row.repo, setupCommit(row), options), commit: setupCommit(row) };
      const ladder = ladderFor(spec, await dateOf(source), hasConda());
      return { spec, ladder, requirements: await requirementsOf(spec, source) };
    },
    { cacheKey: ([row]) => `${versionOf(row)} ${setupCommit(row)}` },
  );

  async function build(row: CodingRow, { programs, ...rung }: Rung): Promise<Prepared> {
    const { spec, requirements } = await recipeFor(row);
    const project = await buildProject(options, row, spec, { ...rung, name: versionOf(row), requirements });
    const prefix = programs.length ? await condaPrefix(programs, notice) : undefined;
    const { packages, libraries, leftOut } = project;
    const extra: Mount[] = prefix ? [{ source: prefix, target: prefix, mode: "read" }] : [];
    const PATH = [project.env.PATH, ...extra.map(({ target }) => `${target}/bin`)].join(":");
    const install = project.compiled ? script("rebuild") : undefined;
    return {
      checkout: project.checkout,
      mounts: [...project.mounts, ...extra],
      env: { ...project.env, ...IMPORT_IN_PLACE, PATH },
      tests: { script: () => localScript(row, { python: "python", install }) },
      digest: hash(identity, rung.python, packages, libraries, programs),
      description: {
        python: rung.python,
        official_python: spec.python,
        packages_as_of: rung.date,
        packages: Object.fromEntries(packages.map((line) => line.split("=="))),
        conda_packages: [...libraries, ...programs],
        left_out: leftOut,
      },
    };
  }

  /** Takes the first rung that suits the row, and remembers it. If none does, the nearest that builds shows why. */
  async function climb(row: CodingRow): Promise<Prepared> {
    const known = findBuilt(choiceHome(row), Choice);
    if (known) return build(row, known.facts);
    const { ladder } = await recipeFor(row);
    let nearest: Prepared | undefined;
    let failure: unknown;
    for (const rung of ladder) {
      const prepared = await build(row, rung).catch((error: unknown) => {
        if (!(error instanceof BuildFailed)) throw error;
        failure ??= error;
      });
      if (!prepared) continue;
      const suits = await options.suits(row, localTestbed(prepared, options));
      if (suits && rung !== ladder[0]) notice(`${row.id} passes its gold check only with ${describe(rung)}.`);
      if (suits) await buildOnce(choiceHome(row), Choice, async () => rung);
      if (suits !== false) return prepared;
      nearest ??= prepared;
      // One other Python is enough to show that the Python is not the cause.
      if (rung.python !== ladder[0]?.python) break;
    }
    if (nearest) return nearest;
    throw failure;
  }

  return {
    identity,
    builds: true,
    prepare: climb,
    async needs(rows) {
      const due = rows.filter((row) => !findBuilt(choiceHome(row), Choice));
      if (!due.length) return [];
      if (!hasBuilder()) throw new InputError(NO_BUILDER);
      const count = unique(due.map(versionOf)).length;
      const gigabytes = ((count * ENVIRONMENT_MB + due.length * CHECKOUT_MB) / 1000).toFixed(1);
      return [
        `Disk: up to about ${gigabytes} GB, in ${cachePath("environments")}, to build ${plural(due.length, "row")} ` +
          `in ${plural(count, "environment")}. Each is built once, for all jobs.`,
      ];
    },
  };
}
