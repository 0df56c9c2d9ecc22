import { join } from "node:path";
import { messageOf, Outage } from "../../core/errors.js";
import { outputOf } from "../../system/process.js";
import type { CodingRow } from "../row.js";
import { script } from "../scripts/index.js";
import { ROOT } from "./backend.js";
import { type Clones, cloneWith } from "./clones.js";

/** A Django checkout with its git folder. Few are larger. */
export const CHECKOUT_MB = 80;
/** The checkout is imported in place, so that a patch needs no installing. */
export const IMPORT_IN_PLACE = { PYTHONPATH: [ROOT, `${ROOT}/src`, `${ROOT}/lib`].join(":") };

/** The user's own git settings, such as autocrlf, must not shape a checkout. */
function inShell(folder: string, lines: string[], failure: string): Promise<string> {
  const env = { PATH: process.env.PATH, GIT_CONFIG_NOSYSTEM: "1" };
  return outputOf(["sh", "-c", lines.join("\n")], { cwd: folder, env }).catch((error: unknown) =>
    Promise.reject(new Outage(`${failure}: ${messageOf(error)}`)),
  );
}

/** Runs one of our own scripts in a checkout that no model has touched. */
export async function runInCheckout(folder: string, lines: string): Promise<void> {
  await inShell(folder, [lines], `Cannot prepare the checkout in ${folder}`);
}

/** Fills an empty folder with the row's base commit, and no other history. `then` is a script to run there. */
export async function checkOut(row: CodingRow, folder: string, clones: Clones, then = ""): Promise<void> {
  return checkOutFrom(await cloneWith(row.repo, row.base_commit, clones), row, folder, then);
}

/** The same, from a git folder that is only read. */
export async function checkOutFrom(
  SOURCE: string,
  row: Pick<CodingRow, "repo" | "version" | "base_commit">,
  folder: string,
  then = "",
): Promise<void> {
  const inputs = {
    SOURCE,
    GIT_DIR: ".git",
    BASE: row.base_commit,
    TIP: row.base_commit,
    TAG: row.version && `v${row.version}`,
  };
  const steps = [script("new-git", inputs), "git read-tree -u --reset HEAD", then];
  await inShell(folder, steps, `Cannot check out ${row.repo} at ${row.base_commit} from ${SOURCE}`);
}

/** Checks out the submodules that live on GitHub. They come from the same cache of clones. */
export async function checkOutSubmodules(checkout: string, clones: Clones): Promise<void> {
  const listing = await inShell(checkout, [script("list-submodules")], "Cannot list the submodules");
  for (const [, commit = "", repo = "", path = ""] of listing.matchAll(
    /^([0-9a-f]{40}) \S+github\.com[:/](\w[\w.-]*\/\w[\w.-]*?)(?:\.git)? (.+)$/gm,
  )) {
    const SOURCE = await cloneWith(repo, commit, clones);
    const inputs = { SOURCE, GIT_DIR: ".git", BASE: commit, TIP: commit, TAG: "" };
    const steps = [script("new-git", inputs), "git read-tree -u --reset HEAD", "unset GIT_DIR"];
    await inShell(join(checkout, path), steps, `Cannot check out the submodule ${repo}`);
    await inShell(checkout, ["git submodule --quiet init"], `Cannot register the submodule ${repo}`);
  }
}
