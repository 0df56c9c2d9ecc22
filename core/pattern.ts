import { messageOf } from "./errors.js";
import { unique } from "./lists.js";

/** A user's pattern. It takes Python's leading flags, such as `(?i)`, too. */
export function compilePattern(pattern: string, more = ""): RegExp {
  const [prefix = "", flags = ""] = /^\(\?([ims]+)\)/.exec(pattern) ?? [];
  return new RegExp(
    pattern.slice(prefix.length),
    unique(flags + more + (/\\[pP]\{/.test(pattern) ? "u" : "")).join(""),
  );
}

export function patternFault(pattern: string, flags?: string): string | undefined {
  // JavaScript would read these as plain letters, and so never match.
  if (/(?<!\\)\\[AZz]/.test(pattern)) return "write ^ and $ in place of \\A and \\Z.";
  try {
    compilePattern(pattern, flags);
    return undefined;
  } catch (error) {
    return `${messageOf(error)}. Patterns are JavaScript regular expressions.`;
  }
}
