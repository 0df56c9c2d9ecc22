// The one reader of what a reflection model proposes. Where it is not plain which part of a reply is the new text,
// there is none: commentary must not be deployed.

import type { Candidate, Components } from "../../core/candidate.js";
import { isToolText, textOf } from "../../core/candidate.js";
import type { Changes, Reply } from "../../core/lab.js";
import { at } from "../../core/lists.js";
import { extractTagged } from "./extract.js";
import { piecesOf } from "./markdown.js";

/** How a request asked for the text: in a fence, with nothing round it, or between tags. */
export type Form = "fenced" | "bare" | { tag: string };
type Reading = { text: string } | { fault: string };

const ANNOUNCES =
  /\b(new|revised|updated|improved|rewritten|final|replacement)\b.{0,40}\b(instructions?|prompt|text|version)\b/i;
const REVISION = /\b(new|revised|updated|improved|rewritten|proposed) (system )?(instructions?|prompt|version|text)\b/i;
const COMMENTARY = new RegExp(`^(This|These|The) ${REVISION.source}`, "im");
/** A line or a label that introduces the text. "Follow these steps:" is a part of it. */
const LEAD_IN = new RegExp(
  [
    "(?:sure|certainly|okay|here is|here's|here are|below is)\\b[^\\n]{0,200}:",
    `(?:#|\\*\\*)[^\\n]{0,100}${REVISION.source}[^\\n]{0,100}\\n`,
    `[^\\n]{0,200}${REVISION.source}[^\\n]{0,100}:\\n`,
    `\\*{0,2}(?:${REVISION.source}|instructions?|prompt)\\*{0,2}:\\*{0,2}(?= )`,
  ]
    .map((pattern) => `^${pattern}\\s*`)
    .join("|"),
  "i",
);
const CLOSING_NOTE =
  /\n\n(?:---\n{1,2})?[*(]{0,2}(?:notes?|explanation|changes made|key changes)\*{0,2}:(?:(?!\n\n).){0,2000}$/is;
const NEW_TAG = /<((?:new|revised|updated|improved)_(?:instructions?|prompt|text))>/g;
const ECHO = /^<\/?(?:current|new)_text>|<\/?(?:current|new)_text>$/g;
const PROSE = ["", "text", "txt", "plaintext", "plain", "md", "markdown", "prompt", "instructions"];
const EDIT = /<edit\b([^>]*)>((?:(?!<edit\b).)*?)<\/edit>/gs;

/** The change that a reply makes to one component of `parent`. */
export function proposedChange(parent: Candidate, component: string, reply: Reply, form: Form): Changes {
  const read = readProposal(reply.text, form, textOf(parent, component));
  return "text" in read ? { components: { [component]: read.text }, reply } : { reply, unreadable: read.fault };
}

/** The new text in a reply. `current` is the text that it is to replace. */
export function readProposal(reply: string, form: Form, current = ""): Reading {
  const whole = reply.trim();
  const read =
    form === "fenced"
      ? readFenced(whole, current)
      : form === "bare"
        ? readBare(whole, current)
        : readTagged(whole, form.tag, current);
  if (!("text" in read)) return read;
  // Models copy the tags that the old text was shown in, and make up a pair for the new one.
  const opening = [...read.text.matchAll(NEW_TAG)].findLast(([tag]) => !current.includes(tag));
  const [inside = ""] = opening
    ? read.text.slice(opening.index + opening[0].length).split(`</${opening[1]}>`)
    : [read.text];
  const text = inside.replace(ECHO, "").trim();
  return text.includes("current_text>") && !current.includes("current_text>")
    ? { fault: "the reply mixes the old text with the new one" }
    : { text };
}

/** The same, or nothing. */
export function proposedText(reply: string, form: Form, current = ""): string {
  const read = readProposal(reply, form, current);
  return "text" in read ? read.text : "";
}

/** The `<text name="…">` blocks of a reply that have one of these names. The last block of a name counts. */
export function proposedTexts(reply: string, names: readonly string[]): Components {
  const blocks = names.flatMap((name) => {
    const opening = `<text name="${name}">`;
    const start = reply.lastIndexOf(opening);
    const end = reply.indexOf("</text>", start);
    return start < 0 || end < 0 ? [] : [[name, reply.slice(start + opening.length, end).trim()]];
  });
  return Object.fromEntries(blocks);
}

/** What each `<edit>` of a reply would make of its text, and the numbers of the examples that it cites. */
export function proposedEdits(
  reply: string,
  parent: Candidate,
  names: readonly string[],
): { component: string; text: string; examples: number[] }[] {
  return [...reply.matchAll(EDIT)].flatMap(([, attributes = "", body = ""]) => {
    const component = names.length === 1 ? at(names, 0) : (/text="([^"]*)"/.exec(attributes)?.[1] ?? "");
    // Only a `new` that is there and empty deletes. One that is missing or unclosed says nothing.
    if (!names.includes(component) || !/<new>.*<\/new>|<new ?\/>/s.test(body)) return [];
    const [current, [old = ""], [fresh = ""]] = [
      textOf(parent, component),
      extractTagged(body, "old"),
      extractTagged(body, "new"),
    ];
    // Words that stand in two places do not say which is meant.
    if (old ? current.split(old).length !== 2 : !fresh || (body.includes("<old>") && !body.includes("</old>")))
      return [];
    const text = old
      ? replaced(current, old, fresh)
      : `${current.trimEnd()}${isToolText(component) ? " " : "\n"}${fresh}`;
    return { component, text, examples: (/examples="([^"]*)"/.exec(attributes)?.[1]?.match(/\d+/g) ?? []).map(Number) };
  });
}

/** A model may quote a line with its mark and reword it without, or the other way round. The line keeps the one it has. */
function replaced(current: string, old: string, fresh: string): string {
  const MARK = /^(?:[-*+]|\d+[.)]|#+) +/;
  const from = current.indexOf(old);
  const mark = MARK.exec(old)?.[0] ?? "";
  const hasMark = mark || MARK.test(current.slice(current.lastIndexOf("\n", from) + 1, from).trimStart());
  const [before, after] = [current.slice(0, from + mark.length), current.slice(from + old.length)];
  const words = hasMark ? fresh.replace(MARK, "") : fresh;
  // A mark that is left alone on its line could turn the line above into a heading.
  return !words && /^[ \t]*(\n|$)/.test(after)
    ? before.replace(/(^|\n)[ \t]*(?:[-*+]|\d+[.)]|#+)? *$/, "") + after
    : before + words + after;
}

function readTagged(reply: string, tag: string, current: string): Reading {
  const text = extractTagged(reply, tag).at(-1);
  if (text) return { text };
  if (reply.includes("```")) return readFenced(reply, current);
  const [, unclosed] = reply.includes(`</${tag}>`) ? [] : reply.split(`<${tag}>`);
  return unclosed ? readBare(unclosed.trim(), current) : { fault: `the reply has no <${tag}> block` };
}

/** All of it, less what introduces it, wraps it or follows as a note. */
function readBare(reply: string, current: string): Reading {
  const unlessOwn = (part: string): string => (current.includes(part.trim().split(":")[0] ?? "") ? part : "");
  const rest = reply.replace(LEAD_IN, unlessOwn);
  const text = rest.replace(CLOSING_NOTE, unlessOwn).trim();
  if (text.startsWith("```") && text.endsWith("```") && !current.startsWith("```")) return readFenced(text, current);
  const quoted = (rest === reply ? /^`([^`]+)`$/ : /^`([^`]+)`(?:\n\n[^`]*)?$/).exec(text) ?? /^"([^"]+)"$/.exec(text);
  if (quoted?.[1]) return { text: quoted[1].trim() };
  if (rest !== reply && /^```.*\n```\n/s.test(text)) return readFenced(text, current);
  return COMMENTARY.test(text) && !COMMENTARY.test(current)
    ? { fault: "the reply has no fence to part the new text from its commentary" }
    : { text };
}

function readFenced(text: string, current: string): Reading {
  const inline = /^```([^`\n]+)```$/.exec(text)?.[1];
  if (inline) return { text: inline.trim() };
  // Models also open a block at the end of a line, start its text on the fence's line, or close it on the last word.
  const lines = text
    .replace(/^([^`\n]*:) *(?=`{3,12}\w*\n)/, "$1\n")
    .replace(/^(`{3,12})(?=\S+ \S)/, "$1\n")
    .replace(/(?<=[^`\s]) *(`{3,12})$/, "\n$1")
    .split("\n");
  const blocks = fencedBlocks(lines);
  const [first, last] = [blocks[0], blocks.at(-1)];
  if (!first || !last)
    return text.startsWith("```") ? { fault: "the reply has no whole fenced block" } : readBare(text, current);
  if (last.end === undefined) return { fault: "the reply opens a fence and never closes it" };
  const between = (from: number, to?: number): string => lines.slice(from, to).join("\n").trim();
  const leadOf = ({ start }: Fenced): string => lines.slice(0, start).findLast((line) => line.trim()) ?? "";

  const announced = blocks.filter((block) => ANNOUNCES.test(leadOf(block)));
  const [before, after] = [between(0, first.start), between(last.end + 1)];
  if (announced.at(-1) === last) return { text: between(last.start + 1, last.end) };
  // A text with bare fences of its own looks like several blocks.
  const isWrapped = !after && (!before || announced[0] === first) && PROSE.includes(first.language) && !last.language;
  const inside = between(first.start + 1, last.end);
  const keeps = (part: string): boolean =>
    piecesOf(current).some(({ words }) => words.length > 8 && part.includes(words));
  if (first !== last) {
    const isOwnExample =
      isWrapped && (keeps(between(first.start + 1, first.end)) || between(first.start + 1, first.end).endsWith(":"));
    return isOwnExample
      ? { text: inside }
      : { fault: "the reply has several fenced blocks, and does not say which is the new text" };
  }
  const isExample =
    (before || after) &&
    (!PROSE.includes(first.language) || /^[[{].*[\]}]$/s.test(inside) || (keeps(before) && !keeps(inside)));
  return isExample
    ? { fault: "the reply's only fenced block looks like an example, and not the new text" }
    : { text: inside };
}

const FENCE = /^[ \t]*(`{3,12}|~{3,12})[ \t]*([^`\s]*)[^`]*$/;

/** A fenced block, by the numbers of its first and last line. One that is never closed has no `end`. */
interface Fenced {
  start: number;
  end?: number;
  language: string;
}

/** The outermost blocks. Models nest fences of one length, so one that names a language opens and never closes. */
function fencedBlocks(lines: readonly string[]): Fenced[] {
  const blocks: Fenced[] = [];
  const open: string[] = [];
  for (const [number, line] of lines.entries()) {
    const [, fence, language = ""] = FENCE.exec(line.trimEnd()) ?? [];
    const inner = open.at(-1);
    if (!fence || (inner && (fence[0] !== inner[0] || fence.length < inner.length))) continue;
    if (!inner) blocks.push({ start: number, language: language.toLowerCase() });
    if (!inner || language) open.push(fence);
    else if (open.pop() && !open.length) Object.assign(blocks.at(-1) ?? {}, { end: number });
  }
  return blocks;
}
