import type { DemoResult } from "../../app/demo.js";
import { formatAudit } from "./audit.js";
import { Terminal } from "./terminal.js";

/** What the demo found, and what to do next. The report's path comes last. */
export function formatDemo(
  { stories, page, audit, auditPage }: DemoResult,
  { colour = false, command = "promptgrid" } = {},
): string {
  return [
    ...stories.map((story) => new Terminal(colour).summary(story)),
    formatAudit(audit),
    "",
    "Next:",
    `  ${command} audit  # reads the AGENTS.md and skills of the project that you are in`,
    `  ${command} init  # starts from a file of examples, or a sample`,
    "",
    "Open the audit and the study's report in a browser:",
    auditPage,
    `${page}\n`,
  ].join("\n");
}
