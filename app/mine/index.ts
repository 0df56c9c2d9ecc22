import { availableParallelism } from "node:os";
import { basename, resolve } from "node:path";
import pLimit from "p-limit";
import { z } from "zod";
import { isTestPath } from "../../coding/kits/paths.js";
import { Repository } from "../../coding/repository.js";
import { Notes } from "../../coding/row.js";
import { Tree } from "../../coding/tree.js";
import { NO_USAGE, type Usage } from "../../core/chat.js";
import { CheckFailed, InputError, Paused } from "../../core/errors.js";
import { settleAll } from "../../core/lists.js";
import { plural } from "../../core/numbers.js";
import { type Notice, noticesTo } from "../../core/progress.js";
import { head } from "../../core/text.js";
import { validate } from "../../core/validate.js";
import { requireBound } from "../../protocol/paid-requests.js";
import type { WorkSpec } from "../../protocol/work-kinds.js";
import { ExecutionOptions, type Hooks, SetupOptions } from "../../resolve/options.js";
import { chooseSandbox } from "../../sandbox/choose.js";
import { tasks } from "../../tasks/registry.js";
import { flawOf } from "../../tasks/repo/fairness.js";
import { cautionsOn } from "../../tasks/repo/index.js";
import type { RepoTaskFile } from "../../tasks/repo/task-file.js";
import { toRow } from "../../tasks/swe/rows.js";
import { withWork } from "../execution.js";
import { MineFolder } from "./folder.js";
import { type Scan, scanHistory } from "./history.js";
import { FROM_MESSAGE, Miner, nameOf } from "./miner.js";
import { causesIn, describeCauses, whyNoRows } from "./summary.js";
import { writeTaskFile } from "./task-file.js";
import { type ForEach, Writer } from "./writer.js";

/** With this many environments failed and no row kept, the rest would fail too. */
const HOPELESS_BUILDS = 3;

const Options = z.strictObject({
  repo: z.string().default("."),
  out: z.string().min(1),
  /** The commands that run the tests and install the dependencies. By default they are detected. */
  test: z.string().min(1).optional(),
  setup: z.string().min(1).optional(),
  since: z.union([z.iso.date(), z.iso.datetime({ offset: true })], "give a date such as 2026-01-31").optional(),
  /** How many of the newest changes to try. */
  limit: z.int().positive().default(100),
  /** Seconds for one run of a change's tests. */
  testTimeout: z.number().positive().max(86_400).default(600),
  concurrency: z.int().positive().default(availableParallelism),
  /** `model` writes the issue texts. Without one, the commit messages are used. */
  ...SetupOptions.pick({ model: true, taskEndpoints: true, grid: true, sandbox: true }).shape,
  ...ExecutionOptions.pick({ maxCost: true, maxTokens: true }).shape,
});
export type MineOptions = z.input<typeof Options> & Hooks;

export interface MineResult {
  taskFile: string;
  /** The commits that were read, and those of them that change both source and tests. */
  scanned: number;
  tried: number;
  /** Whether a higher `limit` would find more. */
  hasMore: boolean;
  /** All the rows in the folder, and those that this run added. */
  rows: number;
  added: number;
  /** The rows that count. Each of the others has a text that says too little or too much, and is in no split. */
  fair: number;
  splits: Record<"train" | "validation" | "test", number>;
  /** How many of those tried gave no row, by reason. */
  dropped: Record<string, number>;
  /** The same in words, with what to do about each. */
  advice: string[];
  /** How many of the rows have a model-written issue. */
  written: number;
  /** What the issue texts cost in this run. */
  usage: Usage;
  warnings: string[];
}

/** Turns a repository's history into a task. It only reads the repository, and the same call continues it. */
export async function mine({ onProgress, signal, ...given }: MineOptions): Promise<MineResult> {
  const options = validate(Options, given, "mine");
  const notice = noticesTo(onProgress);
  const repository = await Repository.open(options.repo);
  const scan = await findChanges(repository, options, notice);
  const sandbox = await chooseSandbox({ sandbox: options.sandbox, untrusted: true });
  const writer = await Writer.open(options, notice);
  const inTurn = pLimit(options.concurrency);
  let fault: unknown;
  /** After a fault, what has begun is finished and kept, and nothing else begins. */
  const forEach: ForEach = (items, work) =>
    settleAll(
      items.map((item) =>
        inTurn(async () => {
          if (fault || signal?.aborted) throw fault ?? new Paused("Stopped on request.");
          await work(item).catch((error: unknown) => {
            fault ??= error;
            throw error;
          });
        }),
      ),
    );

  const spec: WorkSpec = { kind: "mine", dir: options.out, identity: {} };
  return withWork(
    spec,
    options,
    { onProgress: (event) => event.type === "notice" && notice(event.text), signal },
    async (work) => {
      if (writer) requireBound(work.execution.caps, writer.model, "reflection");
      const folder = await MineFolder.open(options.out);
      try {
        const repo = await nameOf(repository);
        const commands = await settleCommands(folder, { repo, repository }, options);
        const miner = new Miner(folder, {
          ...commands,
          repository,
          repo,
          sandbox,
          notice,
          timeoutSeconds: options.testTimeout,
        });
        const [due, had] = [scan.changes.filter((change) => !miner.isSettled(change)), folder.rows.length];
        notice(
          `${scan.changes.length} of the newest ${scan.scanned} commits change both source and tests. ${due.length} are still to try.`,
        );
        const noRows = (): CheckFailed => whyNoRows(causesIn(folder, miner, scan), scan.changes.length);
        let done = 0;
        await forEach(due, async (change) => {
          const outcome = await miner.mine(change);
          notice(
            `${++done}/${due.length} ${change.commit.slice(0, 10)} ${head(change.message.split("\n")[0] ?? "", 50)}: ${outcome}`,
          );
          if (!miner.hasBuilt && !had && new Set(miner.unbuilt.values()).size >= HOPELESS_BUILDS) throw noRows();
        });
        if (!folder.rows.length) throw noRows();
        const usage = (await writer?.writeIssues(work, folder, forEach)) ?? NO_USAGE;
        const { warnings, unfair, ...tally } = tallyOf(folder);
        const causes = causesIn(folder, miner, scan);
        const rescue = writer
          ? `The model wrote no fair text for ${plural(unfair, "row")}. Edit problem_statement in instances.jsonl, or try another model.`
          : `With --model, ${plural(unfair, "row")} could be rescued: it rewrites and checks each text.`;
        return {
          taskFile: folder.taskFile,
          scanned: scan.scanned,
          tried: scan.changes.length,
          hasMore: scan.hasMore,
          usage,
          ...tally,
          added: tally.rows - had,
          written: folder.rows.filter((row) => row.problem_statement_source !== FROM_MESSAGE).length,
          dropped: Object.fromEntries(causes.map(({ reason, commits }) => [reason, commits])),
          advice: describeCauses(causes, scan.changes.length),
          warnings: [...warnings, ...(unfair ? [rescue] : [])],
        };
      } finally {
        folder.close();
      }
    },
  ).finally(() => writer?.close());
}

async function findChanges(
  repository: Repository,
  { repo, ...range }: z.output<typeof Options>,
  notice: Notice,
): Promise<Scan> {
  if (!(await repository.has("HEAD"))) throw new InputError(`${repo} has no commits.`);
  const isShallow = (await repository.text("rev-parse", "--is-shallow-repository")).startsWith("true");
  const scan = await scanHistory(repository, range);
  const shallow = `${repo} is a shallow clone, with only ${scan.scanned} commits. Run \`git fetch --unshallow\` there for the rest.`;
  if (isShallow && scan.changes.length && !scan.hasMore) notice(shallow);
  if (scan.changes.length) return scan;
  if (isShallow) throw new InputError(shallow);
  if (!(await repository.paths("HEAD")).some(isTestPath))
    throw new CheckFailed(
      `${repo} has no tests that promptgrid can find, such as tests/, test_x.py, x_test.go or x.test.ts. Without tests no fix can be graded.`,
    );
  throw new CheckFailed(
    `None of ${scan.scanned} commits of ${repo} changes both source and tests.${range.since ? " Try an earlier --since." : ""}`,
  );
}

/** Deals the fair rows into splits, and counts them. */
function tallyOf(folder: MineFolder): Pick<MineResult, "rows" | "fair" | "splits" | "warnings"> & { unfair: number } {
  const rows = folder.rows.map((row) => toRow(row, row.instance_id));
  const notes = new Map(folder.rows.map((row) => [row.instance_id, Notes.parse(row)]));
  const fair = new Set(rows.filter((row) => !flawOf(row, notes.get(row.id))).map(({ id }) => id));
  const { train, validation, test } = folder.saveSplits(fair);
  const size = (ids: string[]): number => ids.filter((id) => fair.has(id)).length;
  return {
    ...{ rows: rows.length, fair: fair.size, unfair: rows.length - fair.size },
    splits: { train: size(train), validation: size(validation), test: size(test) },
    warnings: cautionsOn(rows, notes),
  };
}

/** The commands of an earlier run stand, since its rows were proved under them. */
async function settleCommands(
  folder: MineFolder,
  { repo, repository }: { repo: string; repository: Repository },
  options: z.output<typeof Options>,
): Promise<Pick<RepoTaskFile, "setup" | "test" | "projects" | "tools">> {
  const stored = folder.task;
  const { setup = stored?.setup, test = stored?.test } = options;
  if (folder.rows.length && stored && (setup !== stored.setup || test !== stored.test))
    throw new InputError(
      `${folder.dir} holds rows that were mined with another --setup or --test. Choose another --out.`,
    );
  const name = Object.hasOwn(tasks, basename(repo)) ? `my-${basename(repo)}` : basename(repo);
  if (!folder.rows.length || !stored) {
    const tree = await Tree.at(repository, "HEAD");
    await writeTaskFile(folder.taskFile, { name, repository: resolve(options.repo), tree }, { setup, test });
  }
  const { projects, tools } = folder.task ?? {};
  return { setup, test, projects, tools };
}
