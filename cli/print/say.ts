import { printable } from "../../core/text.js";

/** Prints on standard error, where text from users and models stays text. */
export function say(text: string): void {
  process.stderr.write(`${printable(text)}\n`);
}
