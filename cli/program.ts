import { Command } from "@commander-js/extra-typings";
import { readAsset } from "../system/assets.js";
import { ablateCommand } from "./commands/ablate.js";
import { aggregateCommand } from "./commands/aggregate.js";
import { auditCommand } from "./commands/audit.js";
import { compareCommand } from "./commands/compare.js";
import { demoCommand } from "./commands/demo.js";
import { doctorCommand } from "./commands/doctor.js";
import { exportCommand } from "./commands/export.js";
import { gradeCommand } from "./commands/grade.js";
import { gridCommand } from "./commands/grid.js";
import { initCommand } from "./commands/init.js";
import { mineCommand } from "./commands/mine.js";
import { optimizeCommand } from "./commands/optimize.js";
import { queryCommand } from "./commands/query.js";
import { reportCommand } from "./commands/report.js";
import { runCommand } from "./commands/run.js";
import { showCommand } from "./commands/show.js";
import { toolsCommand } from "./commands/tools.js";
import { viewCommand } from "./commands/view.js";
import { workerCommand } from "./commands/worker.js";
import { withDefaults } from "./defaults.js";
import { addPlanFlags, waitingForPlan } from "./wait.js";

// Commands import `app/` only when they run, which keeps `--help` quick.
const GROUPS = {
  "For a team with an AGENTS.md or skills: audit, then optimize, then export": [
    auditCommand,
    optimizeCommand,
    exportCommand,
  ],
  "For a developer with a prompt and examples: init, then optimize, then compare": [initCommand, compareCommand],
  "For a researcher: optimize, then grid, then report": [gridCommand, reportCommand, aggregateCommand],
  "Other commands:": [
    demoCommand,
    doctorCommand,
    showCommand,
    viewCommand,
    mineCommand,
    runCommand,
    gradeCommand,
    queryCommand,
    ablateCommand,
    toolsCommand,
    workerCommand,
  ],
};

const takingTasks = [
  doctorCommand,
  optimizeCommand,
  compareCommand,
  runCommand,
  gradeCommand,
  gridCommand,
  workerCommand,
  ablateCommand,
];

/** The tasks' flags come from their schemas, so they are loaded only for a command that is among `words`. */
export async function buildProgram(words: readonly string[]): Promise<Command> {
  const { version, description } = JSON.parse(readAsset("package.json"));
  const program = new Command("promptgrid").description(description).version(version).exitOverride();
  for (const [heading, commands] of Object.entries(GROUPS))
    for (const command of commands) program.addCommand(command.exitOverride().helpGroup(heading));
  program.commandsGroup("Other commands:").helpCommand(true);
  for (const command of takingTasks.filter((one) => words.includes(one.name()))) {
    (await import("./flags/task.js")).addTaskFlags(command as unknown as Command<unknown[]>);
  }
  for (const command of Object.values(GROUPS)
    .flat()
    .filter((one) => words.includes(one.name()))) {
    if (command.options.some(({ long }) => long === "--max-tokens")) addPlanFlags(command as unknown as Command);
  }
  return program;
}

export async function runCommandLine([name = "", ...rest]: readonly string[]): Promise<void> {
  const program = await buildProgram([name, ...rest]);
  const defaulting = [optimizeCommand, runCommand, compareCommand, ablateCommand].find(
    (command) => command.name() === name,
  );
  const words = name ? [name, ...(defaulting ? await withDefaults(defaulting, rest) : rest)] : [];
  await waitingForPlan(rest.includes("--wait"), () => program.parseAsync(words, { from: "user" }));
}
