// What a command is taken to mean when it names no task or job: what the last one in this folder used.

import { existsSync, readFileSync, rmSync } from "node:fs";
import { join, resolve } from "node:path";
import type { Command, Option } from "@commander-js/extra-typings";
import { InputError } from "../core/errors.js";
import { isRecord, parseOrNothing } from "../core/json.js";
import { writeJson } from "../system/files.js";
import { isSecret } from "../system/secrets.js";
import { say } from "./print/say.js";

const PATH = join("runs", "last.json");
/** What a rollout runs on. Running without a sandbox is never remembered. */
const SETUP = [
  "dataset",
  "topology",
  "model",
  "grid",
  "teamSize",
  "communication",
  "maxSteps",
  "maxAgentTokens",
  "maxRolloutCost",
];
const OF_THE_MODEL = ["taskEndpoints", "price", "reflectionModel", "reflectionEndpoint"];

/** Each flag's values, by its long name. */
type Flags = Record<string, string[]>;
interface Last {
  task?: Flags;
  job?: { dir: string; flags: Flags };
}
type Parsed = Pick<Command, "options" | "parent">;

/** It is only a convenience, so a file that cannot be read is none. */
function readLast(): Last {
  const stored = existsSync(PATH) ? parseOrNothing(readFileSync(PATH, "utf8")) : undefined;
  return isRecord(stored) && stored.schema === "promptgrid/last@1" ? stored : {};
}

function optionOf({ options }: Pick<Parsed, "options">, word: string): Option | undefined {
  const [flag] = word.split("=");
  return options.find(({ long, short }) => flag === long || flag === short) as Option | undefined;
}

function split(command: Parsed, words: readonly string[]): { flags: Flags; operands: string[] } {
  const [flags, operands]: [Flags, string[]] = [{}, []];
  let open: Option | undefined;
  for (const word of words) {
    const option = word.startsWith("-") ? optionOf(command, word) : undefined;
    const values = option ? word.split("=").slice(1) : [word];
    const name = (option ?? open)?.long;
    if (name) flags[name] = [...(flags[name] ?? []), ...(values.length ? [values.join("=")] : [])];
    else operands.push(word);
    open = option ? (option.required && !values.length ? option : undefined) : open?.variadic ? open : undefined;
  }
  return { flags, operands };
}

/** A flag that takes several values would swallow an operand after it, unless it is `joined` to its own. */
function wordsOf(flags: Flags, joined = false): string[] {
  return Object.entries(flags).flatMap(([long, values]) => {
    const flag = long.replace("--topology", "--agent");
    return joined && values.length ? values.map((value) => `${flag}=${value}`) : [flag, ...values];
  });
}

function setupOf(command: Parsed): Flags {
  const { flags } = split(command, command.parent?.args.slice(1) ?? []);
  const isKept = ([flag]: [string, string[]]): boolean => {
    const option = optionOf(command, flag);
    return [...SETUP, ...OF_THE_MODEL].includes(option?.attributeName() ?? "") || option?.helpGroupHeading === "Data:";
  };
  return Object.fromEntries(Object.entries(flags).filter(isKept));
}

export function unsandboxed(command: Parsed): string[] {
  const [sandbox] = split(command, command.parent?.args ?? []).flags["--sandbox"] ?? [];
  return sandbox ? ["--sandbox", sandbox] : [];
}

/** The flags that say what this command ran on, for a hint. With `target`, only those that that command takes. */
export function setupWords(command: Parsed, target?: string): string[] {
  const other = command.parent?.commands.find((one) => one.name() === target);
  const flags = Object.entries(setupOf(command)).filter(([flag]) => !other || optionOf(other as Parsed, flag));
  return [...wordsOf(Object.fromEntries(flags)), ...unsandboxed(command)];
}

export function remember(what: "task" | "job", command: Parsed, path: string, agent?: string): void {
  // An address may hold a password.
  const flags = Object.fromEntries(
    Object.entries(setupOf(command)).filter(([, values]) => !values.some((value) => isSecret("", value))),
  );
  const last: Last =
    what === "job"
      ? { job: { dir: path, flags } }
      : { task: { ...flags, "--dataset": [path], ...(agent && { "--topology": [agent] }) } };
  writeJson(PATH, { schema: "promptgrid/last@1", ...readLast(), ...last });
}

export function forget(): void {
  rmSync(PATH, { force: true });
}

export function lastJob(): string {
  const dir = readLast().job?.dir;
  if (dir && existsSync(dir)) return dir;
  throw new InputError("No job has run in this folder. Give a job's folder, or first run: promptgrid optimize");
}

/** The words of a command, with the flags that it leaves to this folder. One that names its dataset is left as it is. */
export async function withDefaults(command: Parsed & { name(): string }, words: readonly string[]): Promise<string[]> {
  const { flags, operands } = split(command, words);
  const name = command.name();
  if (flags["--dataset"] || words.some((word) => word === "--help" || word === "-h")) return [...words];
  const { task, job } = readLast();
  const isOfJob = name === "ablate" || (name === "compare" && operands.length < 2);
  const isOurs = job && resolve(operands[0] ?? job.dir) === resolve(job.dir);
  const known = isOfJob ? (isOurs ? job.flags : {}) : task && existsSync(task["--dataset"]?.[0] ?? "") ? task : {};
  const isOtherModel = flags["--model"] && flags["--model"][0] !== known["--model"]?.[0];
  const usable = Object.entries(known).filter(([flag]) => {
    const option = optionOf(command, flag);
    return option && !flags[flag] && !(isOtherModel && OF_THE_MODEL.includes(option.attributeName()));
  });
  const added: Flags = Object.fromEntries(usable);
  if (!isOfJob) {
    const { folderDefaults } = await import("../app/defaults.js");
    const given = Object.fromEntries(
      ["dataset", "topology", "model", "grid"].map((key) => [key, (flags[`--${key}`] ?? added[`--${key}`])?.[0]]),
    );
    for (const [key, value] of Object.entries(folderDefaults(given, say)))
      if (value && !given[key]) added[`--${key}`] = [value];
    say(`Using ${wordsOf(added).join(" ")}`);
  }
  return [...wordsOf(added, true), ...words];
}
