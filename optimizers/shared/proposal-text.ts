import type { Changes, Lab, Reply } from "../../core/lab.js";
import { extractFenced, withoutEcho } from "./extract.js";
import { type Fenced, fencedBlocks, piecesOf } from "./markdown.js";

const ANNOUNCES =
  /\b(new|revised|updated|improved|rewritten|final|replacement)\b.{0,40}\b(instructions?|prompt|text|version)\b/i;
const REVISION = /\b(new|revised|updated|improved|rewritten) (system )?(instructions?|prompt|version)\b/i;
const COMMENTARY = new RegExp(`^(This|These|The) ${REVISION.source}`, "im");
const NEW_TAG = /<((?:new|revised|updated|improved)_(?:instructions?|prompt|text))>/g;
const PROSE = ["", "text", "txt", "plaintext", "plain", "md", "markdown", "prompt", "instructions"];

type Reading = { text: string } | { fault: string };

/** The change in a reply that was asked for one fenced text. `current` is the text that it is to replace. */
export function fencedChange(lab: Lab, component: string, current: string, reply: Reply): Changes {
  const read = lab.legacy ? { text: withoutEcho(extractFenced(reply.text)) } : readFenced(reply.text, current);
  return "text" in read ? { components: { [component]: read.text }, reply } : { reply, unreadable: read.fault };
}

/** The new text in a reply. Where it is not plain which part that is, there is none: commentary must not be deployed. */
export function readFenced(reply: string, current = ""): Reading {
  const read = readBlock(reply, current);
  if (!("text" in read)) return read;
  // Models copy the tags that the old text was shown in, and make up a pair for the new one.
  const opening = [...read.text.matchAll(NEW_TAG)].findLast(([tag]) => !current.includes(tag));
  const [inside = ""] = opening
    ? read.text.slice(opening.index + opening[0].length).split(`</${opening[1]}>`)
    : [read.text];
  const text = withoutEcho(inside);
  return text.includes("current_text>") && !current.includes("current_text>")
    ? { fault: "the reply mixes the old text with the new one" }
    : { text };
}

function readBlock(reply: string, current: string): Reading {
  const text = reply.trim();
  const inline = /^```([^`\n]+)```$/.exec(text)?.[1];
  if (inline) return { text: inline.trim() };
  // Models also open a block at the end of a line, start its text on the fence's line, or close it on the last word.
  const lines = text
    .replace(/^([^`\n]*:) *(?=`{3,}\w*\n)/, "$1\n")
    .replace(/^(`{3,})(?=\S+ \S)/, "$1\n")
    .replace(/(?<=[^`\s]) *(`{3,})$/, "\n$1")
    .split("\n");
  const blocks = fencedBlocks(lines);
  const [first, last] = [blocks[0], blocks.at(-1)];
  if (!first || !last) return readUnfenced(text, current);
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
    piecesOf(current).some((piece) => piece.trim().length > 8 && part.includes(piece.trim()));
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

/** All of it, unless it speaks of itself as a revision. */
function readUnfenced(reply: string, current: string): Reading {
  const [, lead = "", rest = ""] = /^(#.*|\*\*.*\*\*|.*:)\n\s*([\s\S]+)$/.exec(reply) ?? [];
  const isAnnounced = REVISION.test(lead) && !current.includes(lead);
  const quoted = isAnnounced ? /^`([^`]+)`(?:\n\n[^`]*)?$/.exec(rest) : /^`([^`]+)`$/.exec(reply);
  const text = quoted?.[1] ?? (isAnnounced ? rest : reply);
  return COMMENTARY.test(text) && !COMMENTARY.test(current)
    ? { fault: "the reply has no fence to part the new text from its commentary" }
    : { text: text.trim() };
}
