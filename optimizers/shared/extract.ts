import { isRecord, parseOrNothing } from "../../core/json.js";
import { endOfValue } from "../../core/json-scan.js";
import { at } from "../../core/lists.js";

/** What stands between each `<tag>` and its `</tag>`, trimmed. Empty blocks are left out. */
export function extractTagged(reply: string, tag: string): string[] {
  const closed = reply.split(`</${tag}>`).slice(0, -1);
  const opened = closed.filter((piece) => piece.includes(`<${tag}>`));
  return opened.map((piece) => at(piece.split(`<${tag}>`), -1).trim()).filter(Boolean);
}

/** Bounds the search for a JSON object, which starts again at each brace. */
const JSON_STARTS = 20;

/** The first JSON object in a reply. */
export function extractJson(reply: string): Record<string, unknown> | undefined {
  for (let start = reply.indexOf("{"), tries = 0; start >= 0 && tries < JSON_STARTS; tries++) {
    const found = parseOrNothing(reply.slice(start, endOfValue(reply, start)));
    if (isRecord(found)) return found;
    start = reply.indexOf("{", start + 1);
  }
  return undefined;
}

/** The bulleted or numbered lines of a text, without their marks. */
export function extractItems(text: string): string[] {
  return text.split("\n").flatMap((line) => /^(?:[-*•]|\d{1,2}[.)])\s+(\S.*)/s.exec(line.trim())?.[1] ?? []);
}
