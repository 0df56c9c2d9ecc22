// The simulated model's drafts for an audit. It knows only rules that put a command or a path between backticks.

import { hash } from "../core/hash.js";
import { at, range } from "../core/lists.js";
import type { SimReply } from "./wire.js";

const BAN = /\b(never|not|don't|avoid|instead of)\b/i;
const PATH = /^[\w.-]*[/.][\w./*-]*$/;
const SUBJECTS = [
  "a helper that trims a title",
  "an option for quiet output",
  "a check for empty input",
  "a count of the items",
  "a way to sort by date",
  "a short example of use",
];

export function playDrafter(asked: string): SimReply | undefined {
  const rules = /<rules>\n(.*)\n<\/rules>/s.exec(asked)?.[1] ?? "";
  const answer = asked.includes('{"background":')
    ? checksFor(rules)
    : asked.includes('{"cases":')
      ? casesFor(asked)
      : asked.includes('{"skills":')
        ? triggersFor(asked)
        : undefined;
  return answer && { content: JSON.stringify(answer) };
}

function checksFor(listing: string): object {
  const rules = listing
    .split(/^(?=\[\d+\] )/m)
    .flatMap((text) =>
      text.startsWith("[") ? [{ rule: Number.parseInt(text.slice(1), 10), text: at(text.split("\n"), 0) }] : [],
    );
  const checks = rules.flatMap(({ rule, text }) => {
    const found = checkFor(text);
    return found ? [{ rule, ...found }] : [];
  });
  return {
    background: rules.map(({ rule }) => rule).filter((rule) => !checks.some((one) => one.rule === rule)),
    checks,
  };
}

function checkFor(text: string): object | undefined {
  const spans = (part: string): string[] =>
    Array.from(part.matchAll(/`([\w./][\w ./:*-]*)`/g), ([, span = ""]) => span);
  const [[wanted], [banned]] = [
    spans(text.split(BAN)[0] ?? ""),
    BAN.test(text) ? spans(text.slice(text.search(BAN))) : [],
  ];
  const name = `${banned ? "no-" : ""}${(banned ?? wanted)?.replace(/\W+/g, "-").replace(/^-|-$/g, "").toLowerCase()}`;
  const [edit, when] = [{ edit: "notes/note.txt", adds: "A note." }, { changes: "**" }];
  const pattern = (words: string): string => words.replace(/[.*]/g, "\\$&");
  const inside = (path: string): object => ({
    edit: path.replace(/\/\**$/, "/note.txt").replaceAll("*", "note"),
    adds: "A note.",
  });
  if (banned && /\b(edit|change|modify|touch)\b/i.test(text) && PATH.test(banned))
    return { check: { name, never_changes: banned }, obeys: [edit], breaks: [inside(banned)] };
  if (banned && wanted && /\b(use|run)\b/i.test(text))
    return {
      check: { name, never_runs: `^${pattern(banned)} `, when: { runs: `^(${pattern(wanted)}|${pattern(banned)}) ` } },
      obeys: [{ run: wanted }],
      breaks: [{ run: banned }],
    };
  if (banned)
    return { check: { name, never_adds: pattern(banned), when }, obeys: [edit], breaks: [{ ...edit, adds: banned }] };
  if (wanted && /\brun\b/i.test(text))
    return { check: { name, runs: `^${pattern(wanted)}`, when }, obeys: [edit, { run: wanted }], breaks: [edit] };
  return wanted && /\b(add|update)\b/i.test(text) && PATH.test(wanted)
    ? { check: { name, changes: wanted, when }, obeys: [inside(wanted)], breaks: [edit] }
    : undefined;
}

function casesFor(asked: string): object {
  const count = Number(/^Write (\d+) requests/m.exec(asked)?.[1]);
  const batch = hash(asked).slice(0, 4);
  return {
    cases: range(count).map((index) => ({
      id: `request-${index + 1}`,
      prompt: `Add ${at(SUBJECTS, index % SUBJECTS.length)}. (Simulated request ${batch}-${index + 1}.)`,
      changes: "**",
    })),
  };
}

function triggersFor(asked: string): object {
  const skills = Array.from(asked.matchAll(/<skill name="(.*)">/g), ([, name]) => ({
    name,
    should: range(4).map((index) => `Simulated request ${index + 1} for the work of ${name}.`),
    should_not: range(2).map((index) => `Simulated question ${index + 1} that only sounds like ${name}.`),
  }));
  return { skills };
}
