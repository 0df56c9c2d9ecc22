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
import { addPlanFlags } from "./wait.js";

// Commands import `app/` only when they run, which keeps `--help` quick.
const commands = [
  demoCommand,
  auditCommand,
  initCommand,
  mineCommand,
  doctorCommand,
  optimizeCommand,
  compareCommand,
  runCommand,
  gradeCommand,
  gridCommand,
  workerCommand,
  aggregateCommand,
  reportCommand,
  viewCommand,
  queryCommand,
  showCommand,
  ablateCommand,
  exportCommand,
  toolsCommand,
];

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
  for (const command of commands) program.addCommand(command.exitOverride());
  for (const command of takingTasks.filter((one) => words.includes(one.name()))) {
    (await import("./flags/task.js")).addTaskFlags(command as unknown as Command<unknown[]>);
  }
  for (const command of commands.filter((one) => words.includes(one.name()))) {
    if (command.options.some(({ long }) => long === "--max-tokens")) addPlanFlags(command as unknown as Command);
  }
  return program;
}
