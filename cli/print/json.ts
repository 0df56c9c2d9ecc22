import { printable } from "../../core/text.js";

/** JSON that is safe in a terminal. The escapes that `printable` writes are JSON's own, so no value changes. */
export function jsonText(value: unknown, indent?: number): string {
  return printable(JSON.stringify(value, null, indent));
}

/** The one line that a script reads. A person at a terminal has been told the same in words. */
export function printSummary(summary: object): void {
  if (!process.stdout.isTTY) console.log(JSON.stringify(summary));
}
