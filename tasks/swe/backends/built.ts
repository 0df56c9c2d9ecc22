import { z } from "zod";
import { InputError } from "../../../core/errors.js";
import { fileName } from "../../../core/file-name.js";
import { hash } from "../../../core/hash.js";
import { unique } from "../../../core/lists.js";
import { plural } from "../../../core/numbers.js";
import type { Details } from "../../../core/rollout.js";
import type { Mount } from "../../../core/workspace.js";
import { startShell } from "../../../sandbox/shell.js";
import { buildOnce, findBuilt } from "../../../system/build-once.js";
import { cachePath } from "../../../system/cache.js";
import type { Builder } from "../environments/build-shell.js";
import { BuildFailed } from "../environments/failure.js";
import { ladderFor, type Rung } from "../environments/ladder.js";
import { buildProject, type Project } from "../environments/project.js";
import { dateOf, type Requirements, requirementsOf } from "../environments/requirements.js";
import { BUILDER_VERSION } from "../environments/shared.js";
import { readSpecs, type Spec, SWEBENCH } from "../environments/specs.js";
import { condaPrefix, hasBuilder, hasConda, NO_BUILDER } from "../environments/toolchain.js";
import { localScript } from "../grading/eval-script.js";
import { once } from "../once.js";
import type { RowNotes, SweRow } from "../rows.js";
import { script } from "../scripts/index.js";
import { type Backend, ROOT, type Testbed } from "./backend.js";
import { CHECKOUT_MB, checkoutMounts, IMPORT_IN_PLACE } from "./checkout.js";
import { cloneWith } from "./clones.js";

/** With its share of the Pythons and of the downloads that uv keeps. */
const ENVIRONMENT_MB = 400;

export interface BuiltOptions extends Builder {
  notes: RowNotes;
  /** Whether the row's gold patch passes in a build. Undefined when trying other builds would be of no use. */
  suits(row: SweRow, testbed: Testbed): Promise<boolean | undefined>;
}

type BuiltTestbed = Testbed & { description: Details };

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

function versionOf({ repo, version }: SweRow): string {
  return `${repo} ${version}`;
}

/** Checkouts from local clones, in environments that are built by the official images' own recipes. */
export function builtBackend(options: BuiltOptions): Backend {
  const { sandbox, scratchRoot, notice, notes } = options;
  const identity = { environments: { recipes: SWEBENCH, builder: BUILDER_VERSION } };
  const setupCommit = (row: SweRow): string => notes.get(row.id)?.environment_setup_commit ?? row.base_commit;
  const specs = once(
    () => "",
    () => readSpecs(options),
  );
  const choiceHome = (row: SweRow): string =>
    cachePath("environments", "choices", `${fileName(row.id)}-${hash(identity, row, setupCommit(row))}`);

  const recipeFor = once(
    (row: SweRow) => `${versionOf(row)} ${setupCommit(row)}`,
    async (row): Promise<Recipe> => {
      const spec = (await specs())[row.repo]?.[row.version];
      if (!spec) {
        throw new InputError(`${SWEBENCH} has no recipe for ${versionOf(row)}. Name an environment for it in --envs.`);
      }
      const source = { clone: await cloneWith(row.repo, setupCommit(row), options), commit: setupCommit(row) };
      const ladder = ladderFor(spec, await dateOf(source), hasConda());
      return { spec, ladder, requirements: await requirementsOf(spec, source) };
    },
  );

  async function build(row: SweRow, { programs, ...rung }: Rung): Promise<BuiltTestbed> {
    const { spec, requirements } = await recipeFor(row);
    const project = await buildProject(options, row, spec, { ...rung, name: versionOf(row), requirements });
    const prefix = programs.length ? await condaPrefix(programs, notice) : undefined;
    const { packages, libraries, leftOut } = project;
    return {
      ...testbedOf(row, project, prefix),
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

  function testbedOf(row: SweRow, project: Project, programs: string | undefined): Omit<Testbed, "digest"> {
    const extra: Mount[] = programs ? [{ source: programs, target: programs, mode: "read" }] : [];
    const own = [...project.mounts, ...extra];
    const PATH = [project.env.PATH, ...extra.map(({ target }) => `${target}/bin`)].join(":");
    const env = { ...project.env, ...IMPORT_IN_PLACE, PATH };
    return {
      hostPaths: own.map((mount) => mount.source),
      start: ({ mounts = [], network }) => {
        const all = [...own, ...checkoutMounts(project.checkout), ...mounts];
        return startShell(sandbox, { cwd: ROOT, mounts: all, env, network, scratchRoot });
      },
      evalScript: () =>
        localScript(row, { python: "python", install: project.compiled ? script("rebuild") : undefined }),
    };
  }

  /** Takes the first rung that suits the row, and remembers it. If none does, the nearest that builds shows why. */
  async function climb(row: SweRow): Promise<BuiltTestbed> {
    const known = findBuilt(choiceHome(row), Choice);
    if (known) return build(row, known.facts);
    const { ladder } = await recipeFor(row);
    let nearest: BuiltTestbed | undefined;
    let failure: unknown;
    for (const rung of ladder) {
      const testbed = await build(row, rung).catch((error: unknown) => {
        if (!(error instanceof BuildFailed)) throw error;
        failure ??= error;
      });
      if (!testbed) continue;
      const suits = await options.suits(row, testbed);
      if (suits && rung !== ladder[0]) notice(`${row.id} passes its gold check only with ${describe(rung)}.`);
      if (suits) await buildOnce(choiceHome(row), Choice, async () => rung);
      if (suits !== false) return testbed;
      nearest ??= testbed;
      // One other Python is enough to show that the Python is not the cause.
      if (rung.python !== ladder[0]?.python) break;
    }
    if (nearest) return nearest;
    throw failure;
  }

  const testbed = once((row: SweRow) => row.id, climb, BuildFailed);
  return {
    name: "local",
    identity,
    testbed,
    describe: async (row) => (await testbed(row)).description,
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
