import type { Runner } from "./kit.js";

const COMMANDS: [Runner, RegExp][] = [
  ["junit", /JUNIT_XML/],
  ["pytest", /\b(pytest|py\.test)( |$)/],
  ["vitest", /\bvitest( |$)/],
  ["jest", /\bjest( |$)/],
  ["node", /\b(node|tsx)\b.* --test( |$)/],
  ["bun", /\bbun test\b/],
  ["go", /\bgo test\b/],
  ["cargo", /\bcargo test\b/],
];

/** The runner that a user's command ends with, where a kit can add its own flags. */
export function runnerOf(command: string): Runner | undefined {
  const last =
    command
      .trim()
      .split(/&&|;|\n/)
      .at(-1) ?? "";
  return COMMANDS.find(([runner, pattern]) =>
    runner === "junit" ? pattern.test(command) : !/[|>]/.test(last) && pattern.test(last),
  )?.[0];
}
