import { basename } from "node:path";
import { sameChange } from "../../coding/diff.js";
import { dependenciesAt } from "../../coding/environments/dependencies.js";
import { type RepoOptions, repoBackend } from "../../coding/environments/detected.js";
import { BuildFailed } from "../../coding/environments/failure.js";
import type { Repository } from "../../coding/repository.js";
import type { CodingRow } from "../../coding/row.js";
import { hash } from "../../core/hash.js";
import { plural } from "../../core/numbers.js";
import { removeScratch } from "../../system/scratch.js";
import { type Dropped, draftOf } from "./draft.js";
import type { MineFolder } from "./folder.js";
import type { Change } from "./history.js";
import { newNamesOf, unspecifiedIn } from "./issue.js";
import { tryChange } from "./trial.js";

export const FROM_MESSAGE = "commit message";
export const NO_ENVIRONMENT = "its environment does not build";

export interface MinerOptions extends Omit<RepoOptions, "setupCommit"> {
  /** As `owner/name`. */
  repo: string;
  test: string | undefined;
  timeoutSeconds: number;
}

/** Turns changes into rows, and notes each in the folder as soon as it is settled. */
export class Miner {
  readonly settings: string;
  /** These are not noted, so the next run tries them again. */
  readonly unbuilt = new Map<string, BuildFailed>();
  readonly #commits = new Map<string, string>();
  readonly #backend: ReturnType<typeof repoBackend>;

  constructor(
    private readonly folder: MineFolder,
    private readonly options: MinerOptions,
  ) {
    this.settings = hash(options.setup ?? null, options.test ?? null, options.timeoutSeconds);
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
      return `left out: ${NO_ENVIRONMENT}`;
    }
  }

  #idOf(commit: string): string {
    return `${this.options.repo.replace("/", "__")}-${commit.slice(0, 10)}`;
  }

  async #rowOf(change: Change): Promise<string | Dropped> {
    const { repository, repo, test, timeoutSeconds } = this.options;
    const { commit, base, date, message } = change;
    const draft = await draftOf(repository, change, test);
    if ("dropped" in draft) return draft;
    const id = this.#idOf(commit);
    const { key: version } = await dependenciesAt(repository, commit, draft.test_kit);
    const fields = { instance_id: id, repo, version, base_commit: base, problem_statement: message, ...draft };
    const row: CodingRow = { id, ...fields, FAIL_TO_PASS: [], PASS_TO_PASS: [] };
    this.#commits.set(id, commit);
    const testbed = await this.#backend.testbed(row);
    const tried = await tryChange(row, testbed, draft.test_kit, { timeoutSeconds, network: false });
    const new_names = "dropped" in tried ? [] : await newNamesOf(repository, row);
    const isRepeat = this.folder.rows.some(({ patch }) => sameChange(patch, draft.patch));
    if ("dropped" in tried || isRepeat) {
      await removeScratch(testbed.checkout);
      return "dropped" in tried ? tried : { dropped: "another commit has the same fix" };
    }
    const { flaky, ...lists } = tried;
    this.folder.rows.push({
      ...fields,
      ...lists,
      hints_text: "",
      created_at: date,
      environment_setup_commit: commit,
      commit_message: message,
      problem_statement_source: FROM_MESSAGE,
      new_names,
      unspecified: unspecifiedIn(message, new_names),
    });
    this.folder.saveRows();
    const counts = `${plural(lists.FAIL_TO_PASS.length, "test")} to fix and ${lists.PASS_TO_PASS.length} to keep`;
    return `kept, with ${counts}${flaky ? `, and ${flaky} left out as flaky` : ""}`;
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
