import { existsSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import { type Candidate, type Components, isToolText, makeCandidate, roleOf, textOf } from "../core/candidate.js";
import { InputError } from "../core/errors.js";
import type { JobFile, SelectionFile } from "../core/job.js";
import { at } from "../core/lists.js";
import type { Notice } from "../core/progress.js";
import type { Task } from "../core/task.js";
import type { Topology } from "../core/topology.js";
import { withLiteralTexts } from "../resolve/prompt-syntax.js";
import { searchedIn } from "../resolve/searched.js";
import { readText } from "../system/input.js";
import { readStored, WorkFolder } from "../system/work-folder.js";
import { EXPORT_FILE, ExportFile, readExport } from "./export/folder.js";

/** A job that has chosen what to deploy. */
export function readSelectedJob(dir: string): { job: JobFile; selection: SelectionFile } {
  const folder = new WorkFolder(dir);
  const job = folder.read("job");
  if (!job) throw new InputError(`${dir} is not a job's folder: it has no job.json. Give the \`out\` of \`optimize\`.`);
  const selection = folder.read("selection");
  if (!selection) throw new InputError(`The job in ${dir} has deployed nothing yet. Run it to the end of validation.`);
  return { job, selection };
}

/**
 * The texts that a job deployed, or those of an exported folder, fitted to a topology. They may have been made for
 * another model or dataset: a text that has no place here is left out, and a place without one keeps its baseline.
 */
export function loadCandidate(source: string, topology: Topology, notice?: Notice): Candidate {
  if (statSync(source, { throwIfNoEntry: false })?.isFile()) return withPromptFile(source, topology);
  const given = readSource(source);
  const seeds = [topology.seed, ...(topology.alternatives ?? [])];
  const seed = seeds.find(({ team }) => team.name === given.team.name) ?? topology.seed;
  const has = (name: string): boolean => Object.hasOwn(seed.components, name);
  const names = Object.keys(given.components);
  const hasRoles = Object.keys(seed.components).some(roleOf);
  if (!names.some((name) => has(name) && (roleOf(name) || !hasRoles))) {
    const roles = ({ team }: Candidate): string => `${team.name} (${team.roles.map(({ name }) => name).join(", ")})`;
    throw new InputError(
      `${source} holds texts for the team ${roles(given)}, and this run has the team ${roles(seed)}. ` +
        "Pass the --topology that they were made for.",
    );
  }
  const unused = names.filter((name) => !has(name));
  const unfilled = Object.keys(seed.components).filter((name) => !names.includes(name));
  if (unused.length) notice?.(`These texts of ${source} have no place here, and are left out: ${unused.join(", ")}.`);
  if (unfilled.length) notice?.(`${source} lacks these texts, which keep their baseline: ${unfilled.join(", ")}.`);

  const components: Components = {};
  for (const [name, baselineText] of Object.entries(seed.components)) {
    const text = given.components[name] ?? baselineText;
    const reason = text === baselineText ? undefined : topology.describe?.(name, baselineText).fault(text);
    if (reason) throw new InputError(`${source}: ${name} ${reason}. Correct it in an exported copy.`);
    components[name] = text;
  }
  const shown = Object.entries(given.demonstrations).filter(([role]) => has(`role/${role}`));
  return fitted(
    makeCandidate(components, seed.team, { ...seed.demonstrations, ...Object.fromEntries(shown) }, given.literal),
    topology,
  );
}

/** The topology's baseline, with a file's text as its one prompt or instruction file. */
function withPromptFile(path: string, topology: Topology): Candidate {
  const { seed } = topology;
  const roles = Object.keys(seed.components).filter((name) => !isToolText(name));
  if (roles.length !== 1) {
    throw new InputError(
      `${path} is one prompt, and this team has ${roles.length}: ${roles.join(", ")}. Give a folder that \`export\` wrote.`,
    );
  }
  const [name, text] = [at(roles, 0), readText(path).trim()];
  const reason = text ? topology.describe?.(name, textOf(seed, name)).fault(text) : "is empty";
  if (reason) throw new InputError(`${path} ${reason}. Correct it.`);
  return fitted(makeCandidate({ ...seed.components, [name]: text }, seed.team, seed.demonstrations), topology);
}

/** A person may have written the texts, so they are read as a baseline would be. */
function fitted(candidate: Candidate, { describe, variables }: Topology): Candidate {
  return describe
    ? makeCandidate(candidate.components, candidate.team, candidate.demonstrations)
    : withLiteralTexts(candidate, variables);
}

function readSource(source: string): Candidate {
  if (existsSync(join(source, EXPORT_FILE))) return readExport(source);
  if (existsSync(join(source, "job.json"))) return readSelectedJob(source).selection.deployed;
  throw new InputError(
    `${source} holds neither job.json nor ${EXPORT_FILE}. Give a prompt file, a job's folder, or one that \`export\` wrote.`,
  );
}

/** The rows that the search could see which wrote a job's folder, an exported one, or a file in that. */
export function searchedBy(source: string, task: Task): string[] {
  const job = existsSync(join(source, "job.json")) ? new WorkFolder(source).read("job") : undefined;
  if (job) return searchedIn(job);
  const path = [source, dirname(source), dirname(dirname(source))]
    .map((dir) => join(dir, EXPORT_FILE))
    .find((one) => existsSync(one));
  if (!path) return [];
  return readStored(path, ExportFile)?.searched_ids ?? [task.splits.train ?? [], task.splits.validation ?? []].flat();
}
