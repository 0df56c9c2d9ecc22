import { isUtf8 } from "node:buffer";
import { mkdtempSync } from "node:fs";
import { join } from "node:path";
import { Outage } from "../core/errors.js";
import { fileName } from "../core/file-name.js";
import type { Answer } from "../core/rollout.js";
import type { Episode } from "../core/task.js";
import type { CommandResult, Mount, Shell } from "../core/workspace.js";
import { copyOut } from "../sandbox/copy-out.js";
import { fillAsset } from "../system/assets.js";
import { makeFolder } from "../system/folder.js";
import { checkoutTools } from "../tools/checkout/index.js";
import { BASELINE, ROOT, type Testbed } from "./backends/backend.js";
import { sectionsOf } from "./diff.js";
import type { CodingRow } from "./row.js";
import { script } from "./scripts/index.js";

const MAX_PATCH_BYTES = 8 * 2 ** 20;
const PATCH_TIMEOUT_MS = 300_000;
const EDITS = /^(file_write|str_replace|shell_exec)$|^delegate_to_/;

/** The workspace's changes, new files included, as a patch that `git apply` turns back into the same bytes. */
async function takePatch(shell: Shell): Promise<Answer> {
  const diff = (filter: string, ATTRIBUTES = ""): Promise<CommandResult> =>
    shell.exec(`set -- ${filter}\n${script("take-patch", { BASELINE: shell.path(BASELINE), ATTRIBUTES })}`, {
      maxBytes: MAX_PATCH_BYTES,
      timeoutMs: PATCH_TIMEOUT_MS,
    });
  let filter = "";
  let result = await diff(filter);
  if (result.stopped === "output") {
    // The bulk is nearly always stray output, beside a fix to files that were there.
    filter = "--diff-filter=a";
    result = await diff(filter);
  }
  if (result.stopped === "time") throw new Outage("Taking the patch took over five minutes.");
  if (result.exitCode !== 0) {
    const reason = result.stopped ? "it is over 8 MiB" : "git cannot read the workspace as the agent left it";
    return { text: "", details: { patch_note: `No patch could be taken: ${reason}.` } };
  }
  const text = isUtf8(result.stdout)
    ? result.stdout.toString()
    : asText(result.stdout, (await diff(filter, "* -diff")).stdout);
  return filter ? { text, details: { patch_note: "New files were left out: the patch was over 8 MiB." } } : { text };
}

/** JSON cannot carry other encodings, so a file that is not UTF-8 travels in git's binary form. */
function asText(patch: Buffer, allBinary: Buffer): string {
  const binary = sectionsOf(allBinary.toString());
  return sectionsOf(patch.toString("latin1"))
    .map((section) => Buffer.from(section, "latin1"))
    .map((bytes, index) => (isUtf8(bytes) ? bytes.toString() : (binary[index] ?? bytes.toString())))
    .join("");
}

export interface EpisodeSettings {
  issue: string;
  mounts?: Mount[];
  /** The folder that gets a copy of the workspace when the episode ends. */
  keepIn?: string;
}

export async function openEpisode(row: CodingRow, testbed: Testbed, settings: EpisodeSettings): Promise<Episode> {
  const { issue, mounts, keepIn } = settings;
  const shell = await testbed.start({ mounts });
  const workspace = { root: ROOT, shell };
  return {
    message: fillAsset("coding/prompts/issue.md", { repo: row.repo, root: ROOT, issue }),
    variables: { problem_statement: issue, repo: row.repo, working_dir: ROOT },
    tools: checkoutTools(workspace),
    workspace,
    answer: () => takePatch(shell),
    async isUntouchedBy(tools) {
      if (!tools.some((tool) => EDITS.test(tool))) return false;
      const { text, details } = await takePatch(shell);
      return !text && !details;
    },
    async close() {
      try {
        if (!keepIn) return;
        makeFolder(keepIn);
        await copyOut(shell, shell.path(ROOT), mkdtempSync(join(keepIn, `${fileName(row.id)}-`)));
      } finally {
        await shell.close();
      }
    },
  };
}
