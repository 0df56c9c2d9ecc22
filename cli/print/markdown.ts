import { printable } from "../../core/text.js";

/** Text that stays text in a pull request, and mentions nobody. */
export function asMarkdown(text: string): string {
  return printable(text)
    .replace(/\s+/g, " ")
    .replace(/[\\`*_[\]<>|&~@#$]/g, (mark) => `&#${mark.charCodeAt(0)};`);
}
