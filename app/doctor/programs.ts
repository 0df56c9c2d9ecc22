import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { tryPrograms } from "../../coding/programs.js";
import { hasCheckout, type Row, type Task } from "../../core/task.js";
import { tasks } from "../../tasks/registry.js";
import type { Report } from "./check.js";

const FILES = ["AGENTS.md", "CLAUDE.md", ".claude/CLAUDE.md"];
const RULES = ".claude/rules";

/** Starts each program that the instruction files here name, in the sandbox of one row. */
export async function checkPrograms(subject: string, task: Task, row: Row, report: Report): Promise<void> {
  if (!hasCheckout(task) || Object.hasOwn(tasks, task.name)) return;
  const rules = existsSync(RULES) ? readdirSync(RULES).filter((name) => name.endsWith(".md")) : [];
  const here = [...FILES, ...rules.map((name) => join(RULES, name))].filter((path) => existsSync(path));
  const episode = await task.open(row, { relayed: false });
  try {
    const shell = episode.workspace?.shell;
    if (!shell) return;
    // Away from the project, the row's own files stand in for today's.
    const texts = here.length
      ? here.map((path) => readFileSync(path, "utf8"))
      : [(await shell.exec(`cat ${FILES.join(" ")}`)).stdout.toString()];
    const { found, missing } = await tryPrograms(shell, texts);
    if (found.length)
      report({ status: "ok", subject, text: `the agent can run ${found.join(", ")}, which the instructions name.` });
    if (missing.length)
      report({
        status: "warning",
        subject,
        text: `the instructions name ${missing.join(", ")}, which the agent cannot run in its sandbox.`,
        fix: 'Add each one\'s conda-forge package under tools in the task file, as in `tools: { ruff: "*" }`.',
      });
  } finally {
    await episode.close?.();
  }
}
