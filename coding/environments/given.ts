import { mkdirSync } from "node:fs";
import { basename } from "node:path";
import { quote } from "shlex";
import { InputError } from "../../core/errors.js";
import { fileName } from "../../core/file-name.js";
import { hash } from "../../core/hash.js";
import { unique } from "../../core/lists.js";
import type { Mount } from "../../core/workspace.js";
import { SYSTEM_PATH } from "../../sandbox/sandbox.js";
import { startShell } from "../../sandbox/shell.js";
import { cachePath } from "../../system/cache.js";
import { makeOnce } from "../../system/files.js";
import { ROOT } from "../backends/backend.js";
import { CHECKOUT_MB, checkOut, IMPORT_IN_PLACE } from "../backends/checkout.js";
import type { Clones } from "../backends/clones.js";
import type { Environments, LocalOptions, Prepared } from "../backends/local.js";
import { localScript, testFiles } from "../grading/eval-script.js";
import { isOfficial } from "../grading/recipes.js";
import type { KitChoice } from "../kits/kit.js";
import { runnerOf } from "../kits/recognize.js";
import type { CodingRow } from "../row.js";
import { script } from "../scripts/index.js";
import { envFor, type LocalEnv } from "./envs-file.js";
import { hostToolchain, LANGUAGES } from "./languages.js";

const SETUP_TIMEOUT_MS = 60 * 60_000;

/** An official row keeps its parser. So does a command that no kit knows, which must print what `pytest -rA` does. */
function kitFor(row: CodingRow, { spec: { kit, test }, python }: LocalEnv): KitChoice | undefined {
  if (!kit && isOfficial(row)) return undefined;
  if (row.test_kit && !kit && !test) return row.test_kit;
  const runner = kit ?? runnerOf(test ?? "pytest");
  // Rows that were made with SWE-bench's own tools have IDs that are cut at the first space, and need its parser.
  const isBeyondParser =
    [...row.FAIL_TO_PASS, ...row.PASS_TO_PASS].some((id) => id.includes(" ")) ||
    testFiles(row).some((path) => !path.endsWith(".py"));
  if (runner === "pytest" && !kit && !isBeyondParser) return undefined;
  if ((runner === "junit" || runner === "exit") && !test)
    throw new InputError(`The kit ${runner} needs a test command. Add one to the --envs file.`);
  const usual = runner === "pytest" && python ? `${quote(basename(python.executable))} -m pytest` : undefined;
  return runner && { runner, command: test?.trim() ?? usual };
}

/** Checkouts from local clones, run with environments that the user already has. */
export function givenEnvironments(envs: readonly LocalEnv[], options: LocalOptions & Clones): Environments {
  const { sandbox, scratchRoot, notice } = options;

  async function toolsOf({ python, spec }: LocalEnv): Promise<Pick<Prepared, "mounts" | "env">> {
    const runner = spec.kit ?? runnerOf(spec.test ?? "");
    const toolchain = runner && !python ? await hostToolchain(LANGUAGES[runner]) : undefined;
    const tools = (spec.tools ?? []).map((folder): Mount => ({ source: folder, target: folder, mode: "read" }));
    const usual = python ?? toolchain ?? { env: { PATH: SYSTEM_PATH }, mounts: [] };
    const PATH = [...tools.map(({ target }) => `${target}/bin`), usual.env.PATH].join(":");
    const env = { ...usual.env, PATH, ...IMPORT_IN_PLACE, ...spec.env };
    return { mounts: [...usual.mounts, ...tools], env };
  }

  async function setUp(row: CodingRow, env: LocalEnv, folder: string): Promise<void> {
    notice(`Setting up ${row.id}.`);
    const tools = await toolsOf(env);
    const mounts: Mount[] = [...tools.mounts, { source: folder, target: ROOT, mode: "write" }];
    const shell = await startShell(sandbox, { ...tools, cwd: ROOT, mounts, scratchRoot });
    try {
      const command = `exec 2>&1; set -e\n(${env.spec.setup}\n)\n${script("mark-start", { GIT_DIR: ".git" })}`;
      const { exitCode, stdout } = await shell.exec(command, { timeoutMs: SETUP_TIMEOUT_MS, maxBytes: 2 ** 26 });
      if (exitCode === 0) return;
      throw new InputError(`The setup command for ${row.id} failed. It has no network.\n${stdout.subarray(-2000)}`);
    } finally {
      await shell.close();
    }
  }

  function checkoutOf(row: CodingRow, env: LocalEnv): Promise<string> {
    const { setup } = env.spec;
    const name = `${fileName(row.id)}-${hash(row.base_commit, row.version, setup && env.digest)}`;
    return makeOnce(cachePath("checkouts", name), async (draft) => {
      mkdirSync(draft);
      await checkOut(row, draft, options, setup ? "" : script("mark-start"));
      if (setup) await setUp(row, env, draft);
    });
  }

  async function prepare(row: CodingRow): Promise<Prepared> {
    if (row.planted)
      throw new InputError(`${row.id} is one of SWE-smith's, which run only in their images. Choose another --eval.`);
    const env = envFor(envs, row);
    if (!env) throw new InputError(`${row.id} needs ${row.repo} version "${row.version}". Add it to the --envs file.`);
    const [checkout, kit] = [await checkoutOf(row, env), kitFor(row, env)];
    const python = basename(env.python?.executable ?? "python3");
    const tests = kit ? { kit } : { script: (): string => localScript(row, { ...env.spec, python }) };
    return { ...(await toolsOf(env)), checkout, digest: env.digest, tests, install: env.spec.install };
  }

  const scope = ({ spec, digest }: LocalEnv): unknown[] => [spec.repo, spec.version, spec.instances, digest];
  return {
    identity: { environments: hash(envs.map(scope)) },
    prepare,
    lacks(rows) {
      const lacking = unique(rows.filter((row) => !envFor(envs, row)).map((row) => `${row.repo} ${row.version}`));
      if (!lacking.length) return undefined;
      return `The --envs file has no entry for ${lacking.sort().join(", ")}. Add them before you start, or --exclude their rows.`;
    },
    async needs(rows) {
      const gigabytes = ((rows.length * CHECKOUT_MB) / 1000).toFixed(1);
      return [`Disk: up to about ${gigabytes} GB for ${rows.length} checkouts, in ${cachePath("checkouts")}.`];
    },
  };
}
