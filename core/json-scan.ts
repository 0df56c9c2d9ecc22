import { createScanner } from "jsonc-parser";

/** Where the JSON value that begins at `start` of a longer text ends. It is not checked. */
export function endOfValue(text: string, start: number): number {
  const scanner = createScanner(text, false);
  scanner.setPosition(start);
  let depth = 0;
  do {
    scanner.scan();
    const mark = scanner.getTokenLength() === 1 ? text.charAt(scanner.getTokenOffset()) : "";
    depth += mark === "{" || mark === "[" ? 1 : mark === "}" || mark === "]" ? -1 : 0;
  } while (depth > 0 && scanner.getPosition() < text.length);
  // Python writes -Infinity.
  if (text.startsWith("-I", start)) scanner.scan();
  return Math.max(start + 1, scanner.getPosition());
}
