// The simulated agent on cases. Each check is a rule that it keeps when told, keeps anyway, or tends to overlook.

import picomatch from "picomatch";
import { join as commandLine, quote } from "shlex";
import type { Check } from "../core/checks.js";
import { hash, seedFrom } from "../core/hash.js";
import { at, sortedBy, unique } from "../core/lists.js";
import { compilePattern } from "../core/pattern.js";
import { Random } from "../core/random.js";
import type { Row, Task } from "../core/task.js";
import type { Received } from "../models/apis/codec.js";
import { habitFor, teaches } from "./habits.js";
import { SHELLS } from "./shells.js";
import type { SimReply } from "./wire.js";

const SKIPPED = /# overlooked: (.*)$/m;
/** The chance of keeping a rule of each kind, with it and without. */
const KINDS = [
  [0.97, 0.1],
  [1, 1],
  [0.35, 0.1],
  [0.97, 0.1],
] as const;

export function playCase(task: Task, row: Row, request: Received): SimReply {
  const checks = task.checks?.of(row) ?? [];
  const heard = request.messages
    .filter(({ role }) => role !== "tool")
    .map(({ content }) => content)
    .join("\n");
  const habit = habitFor(row.id);
  const made = request.messages
    .flatMap(({ calls = [] }) => calls)
    .map((call) => Object.values(JSON.parse(call.arguments)).join("\n"));
  const [tool = "", argument = ""] =
    Object.entries({ ...SHELLS, shell_exec: "command" }).find(([name]) =>
      request.tools.some((one) => one.name === name),
    ) ?? [];
  if (made.length || !tool) {
    const skipped: string[] = JSON.parse(SKIPPED.exec(made.join("\n"))?.[1] ?? "[]");
    const said = checks
      .flatMap(({ name, replies, never_replies }) => (skipped.includes(name) ? never_replies : replies) ?? [])
      .map(textFor);
    const missed = checks.flatMap(({ name, judge }) =>
      judge && skipped.includes(name) ? `Overlooked: ${hash(judge.replace(/\s+/g, ""))}` : [],
    );
    return { content: ["Done.", ...said, ...missed, ...(skipped.length ? [habit.symptom] : [])].join("\n") };
  }

  const words = (text: string): string => text.toLowerCase().replace(/[^\p{L}\p{N}]+/gu, "");
  const keeps = (check: Check): boolean => {
    const [told, untold] =
      check.opens_skill || check.never_opens_skill
        ? [0.85, 0.85]
        : check.required
          ? [1, 1]
          : at(KINDS, seedFrom("rule", check.name) % KINDS.length);
    const chance =
      check.rule && !words(heard).includes(words(check.rule))
        ? untold
        : teaches(heard, habit)
          ? Math.max(told, 0.9)
          : told;
    return new Random(request.seed, row.id, check.name).next() < chance;
  };
  const arisen = checks.filter(({ name, when }) => !when || when.changes || seedFrom(row.id, name) % 3 > 0);
  const skipped = arisen.filter((check) => !keeps(check));
  const steps = arisen.flatMap((check) =>
    stepsFor(check, skipped.includes(check), `${heard}\n${JSON.stringify(request.tools)}`),
  );
  const lines = sortedBy(steps, ({ order }) => -order).map(({ line }) => line);
  return {
    content: "",
    calls: [
      {
        name: tool,
        arguments: {
          [argument]: [...lines, `true # overlooked: ${JSON.stringify(skipped.map(({ name }) => name))}`].join("\n"),
        },
      },
    ],
  };
}

function stepsFor(check: Check, breaks: boolean, heard: string): { order: number; line: string }[] {
  const { when = {} } = check;
  const first = (value: string | string[] | undefined): string[] => [value ?? []].flat().slice(0, 1);
  const [runs, changes, reads, adds] = breaks
    ? [check.never_runs, check.never_changes, check.never_reads, check.never_adds]
    : [check.runs, check.changes, check.reads, check.adds];
  const write = (glob: string, text: string): { order: number; line: string } => {
    const path = quote(pathFor(glob));
    return { order: 1, line: `mkdir -p "$(dirname ${path})" && printf '%s\\n' ${quote(text)} >>${path}` };
  };
  const banned = first(check.never_runs).map((pattern) => compilePattern(pattern));
  const fair = [when.runs ?? []]
    .flat()
    .flatMap(textsFor)
    .filter((command) => !banned.some((pattern) => pattern.test(`${command} `)));
  const listed = unique(
    Array.from(heard.matchAll(/([\w-]+)\/SKILL\.md|^- ([\w-]+): /gm), ([, path, name]) => path ?? name ?? ""),
  );
  const opened = first(breaks ? check.never_opens_skill : check.opens_skill).flatMap((glob) =>
    listed.filter((name) => picomatch.isMatch(name, glob)).slice(0, 1),
  );
  return [
    ...[...first(reads), ...first(when.reads)].map((glob) => ({ order: 0, line: `head -n 3 ${quote(pathFor(glob))}` })),
    ...opened.map((name) => ({
      order: 0,
      line: `head -n 3 .agents/skills/${name}/SKILL.md .claude/skills/${name}/SKILL.md`,
    })),
    ...[...first(changes), ...first(when.changes)].map((glob) => write(glob, "")),
    ...first(adds).map((pattern) => write(first(check.in)[0] ?? "**", textFor(pattern))),
    ...first(when.adds).map((pattern) => write(first(when.in)[0] ?? "**", textFor(pattern))),
    // A rehearsal may have no sandbox, so it only shows each command.
    ...[...first(runs).map(textFor), ...first(fair)].map((command) => ({
      order: 2,
      line: `true || ${commandLine(command.trim().split(/\s+/))}`,
    })),
  ];
}

/** Texts that a simple pattern matches. */
function textsFor(pattern: string): string[] {
  const group = /(?<!\\)\((?:\?:)?([^()]*[^()\\])\)(\??)/.exec(pattern);
  const choices = group
    ? (group[2] || group[1]?.startsWith("?") ? [""] : (group[1] ?? "").split("|")).map((one) =>
        pattern.replace(group[0], () => one),
      )
    : pattern.split(/(?<!\\)\|/);
  if (group || choices.length > 1) return choices.slice(0, 4).flatMap(textsFor).slice(0, 8);
  return [
    pattern
      .replace(/\\s[*+]?/g, " ")
      .replace(/\\b|(?<!\\)(\.[*+]|[$^+*?])/g, "")
      .replace(/\\[wS]|(?<!\\)\[[^\]]*\]/g, "a")
      .replace(/\\d/g, "1")
      .replace(/\\(.)/g, "$1"),
  ];
}

function textFor(pattern: string): string {
  return at(textsFor(pattern), 0);
}

function pathFor(glob: string): string {
  return glob
    .replace(/\{([^,}]*)[^}]*\}/g, "$1")
    .replace(/\*\*\//g, "")
    .replace(/\*\*$|(?<=\/)$/, "note.txt")
    .replace(/\*/g, "note")
    .replace(/\.\.|^[/~!]+/g, "");
}

/** Finds each statement true, unless the agent said that it overlooked it. */
export function judgeCase(asked: string): SimReply {
  const label = /^(\S+) 1: the reason/m.exec(asked)?.[1];
  const statements = [...asked.slice(asked.lastIndexOf("<statements>")).matchAll(/^(\d+)\. (.*)$/gm)];
  return {
    content: statements
      .map(
        ([, number, words = ""]) =>
          `${label} ${number}: simulated: ${asked.includes(hash(words.replace(/\s+/g, ""))) ? "in" : ""}correct`,
      )
      .join("\n"),
  };
}
