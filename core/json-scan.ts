import { createScanner } from "jsonc-parser";
import { MAX_NESTING, parseOrNothing } from "./json.js";

/** The JSON object or list that opens at `start` of a longer text, and where it ends. */
export function jsonAt(text: string, start: number): { value: unknown; end: number } | undefined {
  const scanner = createScanner(text, true);
  scanner.setPosition(start);
  for (let depth = 0; depth <= MAX_NESTING; ) {
    scanner.scan();
    const token = text.slice(scanner.getTokenOffset(), scanner.getPosition());
    if (!token || scanner.getTokenError() || !/^([[\]{}:,]|true|false|null)$|^["\d-]/.test(token)) return undefined;
    depth += token === "{" || token === "[" ? 1 : token === "}" || token === "]" ? -1 : 0;
    if (depth > 0) continue;
    const value = parseOrNothing(text.slice(start, scanner.getPosition()));
    return value === undefined ? undefined : { value, end: scanner.getPosition() };
  }
  return undefined;
}
