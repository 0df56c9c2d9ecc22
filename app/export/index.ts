import { existsSync, readdirSync, rmSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { z } from "zod";
import { changedComponents } from "../../core/candidate.js";
import { InputError } from "../../core/errors.js";
import { at } from "../../core/lists.js";
import { validate } from "../../core/validate.js";
import { loadGrid } from "../../resolve/grid.js";
import { recordSearch } from "../../resolve/searched.js";
import { makeWhole } from "../../system/files.js";
import { writeFiles } from "../../tools/bundles/source.js";
import { readSelectedJob } from "../candidate-source.js";
import { findConfig, storedAgentOf } from "./configs.js";
import { writeDescriptions } from "./descriptions.js";
import { doubtAbout, homeOf, writeFilesInto } from "./files.js";
import { type ExportFile, writeExport } from "./folder.js";

const Options = z.strictObject({
  job: z.string(),
  /** A folder that is new or empty. A job's instruction files may also go into the folder that they came from. */
  out: z.string().min(1).optional(),
  /** Replaces a file that has been edited since the job began, or with a text that was simulated, untested or worse. */
  force: z.boolean().default(false),
  /** The agent's config that the job started from, when it cannot be found by itself. */
  agentConfig: z.string().optional(),
  grid: z.string().optional(),
  /** Leaves out the agent's config and its bundles. */
  textsOnly: z.boolean().default(false),
});
export type ExportOptions = z.input<typeof Options>;

export interface ExportResult {
  out: string;
  /** The components that differ from the baseline. */
  changed: string[];
  /** Why the job deployed its baseline, if it did. */
  fallbackReason: ExportFile["fallback_reason"];
  simulated: boolean;
  /** The config that was written back. For SWE-agent, its folder is its `SWE_AGENT_CONFIG_ROOT`. */
  agentConfig: string | undefined;
  /** What changed in the user's own files. */
  diff?: string;
  notes: string[];
}

const WithServers = z.object({ tools: z.object({ mcp: z.array(z.unknown()) }) });

/** Writes a job's deployed texts as plain files, and in the forms that they came in. */
export async function exportJob(given: ExportOptions): Promise<ExportResult> {
  const options = validate(Options, given, "export");
  const { job, selection } = readSelectedJob(options.job);
  const { deployed, fallback_reason: fallbackReason } = selection;
  const changed = changedComponents(job.seed, deployed);
  const isInPlace =
    !job.simulated && Object.keys(deployed.components).some((name) => homeOf(".", job, loadGrid(options.grid), name));
  const out = options.out ?? (isInPlace ? "." : unusedFolder());
  const result = { out, changed, fallbackReason, simulated: job.simulated, agentConfig: undefined };
  if (existsSync(out) && readdirSync(out).length) {
    const grid = loadGrid(options.grid);
    if (!Object.keys(deployed.components).some((name) => homeOf(out, job, grid, name)))
      throw new InputError(
        `${out} is not empty, and export overwrites nothing. Choose a new folder, or remove that one.`,
      );
    const { written, diff } = writeFilesInto(deployed, {
      out,
      job,
      grid,
      doubt: doubtAbout(options.job, job),
      force: options.force,
    });
    const record = written.length
      ? [
          `Commit ${recordSearch(out, job, deployed)} with them, so that they are never tested on the rows that they were tuned on.`,
        ]
      : [];
    const others = changed.filter((name) => !homeOf(out, job, grid, name));
    const rest = others.length ? [`These are no files, so export them to a new folder: ${others.join(", ")}.`] : [];
    return {
      ...result,
      diff,
      notes: [written.length ? `Wrote ${written.join(", ")}.` : "No file had to change.", ...record, ...rest],
    };
  }
  const stored = storedAgentOf(job);
  if (options.agentConfig && !stored)
    throw new InputError(`The job in ${options.job} used no SWE-agent config. Leave out --agent-config.`);
  const agent = stored && !options.textsOnly ? (await findConfig(job, stored, options)).writeBack(deployed) : undefined;
  const hasServers = WithServers.safeParse(job.settings.task).success;

  await writeWholeFolder(out, (dir) => {
    writeFiles(join(dir, "agent"), agent?.files ?? []);
    if (hasServers) writeDescriptions(dir, job.seed, deployed);
    writeExport(dir, job, selection);
  });
  const agentConfig = agent && join(out, "agent", at(agent.files, 0).path);
  const notes = [
    `Wrote the texts to ${out}.`,
    ...(agent?.notes ?? []),
    ...(hasServers ? [`${join(out, "descriptions.diff")} shows what to change in the MCP server.`] : []),
    ...(agentConfig && stored?.agent_config
      ? [`Run SWE-agent with SWE_AGENT_CONFIG_ROOT=${dirname(agentConfig)}, or it will load its own tools.`]
      : []),
  ];
  return { ...result, agentConfig, notes };
}

/** A failure leaves no half of an export behind. A folder that exists is kept, since a shell may be standing in it. */
async function writeWholeFolder<T>(out: string, write: (dir: string) => T): Promise<T> {
  if (!existsSync(out)) return makeWhole(resolve(out), async (draft) => write(draft));
  try {
    return write(out);
  } catch (error) {
    for (const name of readdirSync(out)) rmSync(join(out, name), { recursive: true });
    throw error;
  }
}

function unusedFolder(number = 1): string {
  const name = number > 1 ? `tuned-${number}` : "tuned";
  return existsSync(name) ? unusedFolder(number + 1) : name;
}
