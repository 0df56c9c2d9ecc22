import { basename } from "node:path";
import pMemoize from "p-memoize";
import { sameChange } from "../../coding/diff.js";
import { type RepoOptions, repoBackend } from "../../coding/environments/detected.js";
import { BuildFailed } from "../../coding/environments/failure.js";
import { BUILDER_VERSION } from "../../coding/environments/layer.js";
import type { KitChoice } from "../../coding/kits/kit.js";
import type { Repository } from "../../coding/repository.js";
import type { CodingRow } from "../../coding/row.js";
import { masking, secretsIn } from "../../coding/secrets.js";
import { Tree } from "../../coding/tree.js";
import { hash } from "../../core/hash.js";
import { plural } from "../../core/numbers.js";
import { removeScratch } from "../../system/scratch.js";
import { FLAWS, fixGivenBy, flawOf, unspecifiedIn } from "../../tasks/repo/fairness.js";
import { draftOf } from "./draft.js";
import type { MineFolder } from "./folder.js";
import type { Change } from "./history.js";
import { noveltyOf } from "./novelty.js";
import type { Dropped } from "./reasons.js";
import { tryChange } from "./trial.js";

export const FROM_MESSAGE = "commit message";

export interface MinerOptions extends Omit<RepoOptions, "setupCommit"> {
  /** As `owner/name`. */
  repo: string;
  timeoutSeconds: number;
}

function kitFields([test_kit, ...more]: KitChoice[]): Pick<CodingRow, "test_kit" | "more_kits"> {
  return { test_kit, ...(more.length > 0 && { more_kits: more }) };
}

/** Turns changes into rows, and notes each in the folder as soon as it is settled. */
export class Miner {
  readonly settings: string;
  /** These are not noted, so the next run tries them again. */
  readonly unbuilt = new Map<string, BuildFailed>();
  /** Whether any environment has been built. */
  hasBuilt = false;
  readonly #commits = new Map<string, string>();
  readonly #backend: ReturnType<typeof repoBackend>;
  readonly #today = pMemoize(() => Tree.at(this.options.repository, "HEAD"));

  constructor(
    private readonly folder: MineFolder,
    private readonly options: MinerOptions,
  ) {
    const { setup, test, projects, tools, timeoutSeconds } = options;
    this.settings = hash(BUILDER_VERSION, { setup, test, projects, tools, timeoutSeconds });
    this.#backend = repoBackend({ ...options, setupCommit: ({ id }) => this.#commits.get(id) ?? "" });
  }

  isSettled({ commit }: Change): boolean {
    const tried = this.folder.tried.get(commit);
    const hasRow = this.folder.rows.some(({ instance_id }) => instance_id === this.#idOf(commit));
    return hasRow || (tried !== undefined && (!tried.dropped || tried.settings === this.settings));
  }

  /** Says what became of it. */
  async mine(change: Change): Promise<string> {
    try {
      const outcome = await this.#rowOf(change);
      this.folder.record({
        commit: change.commit,
        settings: this.settings,
        ...(typeof outcome !== "string" && outcome),
      });
      return typeof outcome === "string" ? outcome : `left out: ${outcome.dropped}`;
    } catch (error) {
      if (!(error instanceof BuildFailed)) throw error;
      this.unbuilt.set(change.commit, error);
      return `left out: ${error.why.reason}`;
    }
  }

  #idOf(commit: string): string {
    return `${this.options.repo.replace("/", "__")}-${commit.slice(0, 10)}`;
  }

  async #rowOf(change: Change): Promise<string | Dropped> {
    const { repository, repo, timeoutSeconds } = this.options;
    const { commit, base, date } = change;
    const trees: [Tree, Tree] = [await Tree.at(repository, base), await Tree.at(repository, commit)];
    const draft = await draftOf(change, trees, this.options);
    if ("dropped" in draft) return draft;
    const mask = masking(await secretsIn(trees, [change.message], await this.#today()));
    const [id, message, { suites, inline_tests }] = [this.#idOf(commit), mask(change.message), draft];
    const fields = {
      ...{ instance_id: id, repo, version: "", base_commit: base, problem_statement: message },
      patch: mask(draft.patch),
      test_patch: mask(draft.test_patch),
      inline_tests:
        inline_tests && Object.fromEntries(Object.entries(inline_tests).map(([path, text]) => [path, mask(text)])),
    };
    const row: CodingRow = { id, ...fields, ...kitFields(suites), FAIL_TO_PASS: [], PASS_TO_PASS: [] };
    this.#commits.set(id, commit);
    const testbed = await this.#backend.testbed(row);
    this.hasBuilt = true;
    const tried = await tryChange(row, testbed, suites, { timeoutSeconds, network: false });
    const novelty =
      "dropped" in tried ? undefined : await noveltyOf(trees[0], row, { message, complaints: tried.complaints });
    const isRepeat = this.folder.rows.some(({ patch }) => sameChange(patch, row.patch));
    if ("dropped" in tried || !novelty || isRepeat) {
      await removeScratch(testbed.checkout);
      return "dropped" in tried ? tried : { dropped: "another commit has the same fix" };
    }
    const { flaky, failing, kits, FAIL_TO_PASS, PASS_TO_PASS } = tried;
    const notes = {
      ...novelty,
      unspecified: unspecifiedIn(message, novelty.new_names),
      gives_fix: fixGivenBy(message, row, novelty.new_names),
    };
    this.folder.rows.push({
      ...fields,
      version: testbed.dependencies.key,
      ...kitFields(kits),
      ...{ FAIL_TO_PASS, PASS_TO_PASS },
      hints_text: "",
      created_at: date,
      environment_setup_commit: commit,
      commit_message: message,
      problem_statement_source: FROM_MESSAGE,
      ...notes,
    });
    this.folder.saveRows();
    const flaw = flawOf(row, notes);
    return [
      `kept, with ${plural(FAIL_TO_PASS.length, "test")} to fix and ${PASS_TO_PASS.length} to keep`,
      flaky > 0 && `${flaky} left out as flaky`,
      failing > 0 && `${failing} left out that cannot pass here`,
      flaw && `but ${FLAWS[flaw]}`,
    ]
      .filter(Boolean)
      .join(", ");
  }
}

/** `owner/name`, from the remote's address or else the folder's name. */
export async function nameOf(repository: Repository): Promise<string> {
  const url = (await repository.bytes(["config", "remote.origin.url"]))?.toString().trim() ?? "";
  const [, owner = "local", name = basename(repository.gitDir.replace(/\/?\.git(\/.*)?$/, ""))] =
    /^[^/]+[:@].*?[:/]([^:/]+)\/([^/]+?)(?:\.git)?\/?$/.exec(url) ?? [];
  return [owner, name]
    .map(
      (part) =>
        part
          .replace(/[^\w.-]+/g, "-")
          .replace(/^\W+/, "")
          .slice(0, 60) || "repo",
    )
    .join("/");
}
