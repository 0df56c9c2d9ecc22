import { appendFileSync } from "node:fs";
import { Command, Option } from "@commander-js/extra-typings";
import { CheckFailed } from "../../core/errors.js";
import { lastJob } from "../defaults.js";
import { example, list, whole } from "../flags/parse.js";
import { addExecutionFlags, addLimitFlags, marginFlag, maxRowsFlag, repeatsFlag } from "../flags/rollouts.js";
import { sayNext } from "../print/next.js";
import { printPlan, withBill } from "../print/plan.js";

const choosing = new Command("compare")
  .description("run two sides on the same rows until it is clear which is better, and which is cheaper")
  .optionsGroup("Both sides (for one job, the defaults are the job's):")
  .option("--dataset <name|file>", "a task file, a suite of cases or a built-in task (default: this folder's)")
  .option("--agent, --topology <name|file>", "a coding agent, a built-in team, or a team or agent file")
  .option("--model <name>", "<provider>:<ID>, a server's model ID, local:<GGUF>, sim, or a name from grid.yaml")
  .option("--task-endpoints <urls...>", "servers of the model", list)
  .option("--reflection-model <name>", "the model that judges, for tasks that have a judge")
  .option("--reflection-endpoint <urls...>", "its servers", list)
  .option("--grid <file>", "the grid (default: ./grid.yaml, else the one that ships)")
  .optionsGroup("Side B:")
  .option("--model-b <name>", "another model")
  .option("--agent-b, --topology-b <name|file>", "another agent")
  .option("--task-endpoints-b <urls...>", "other servers", list)
  .optionsGroup("The verdict:")
  .option("--split <name>", "the rows (default: all that no search saw)")
  .option("--seed <n>", "orders the rows, and seeds the requests (default: the job's, or 0)", whole(0))
  .addOption(repeatsFlag())
  .addOption(maxRowsFlag())
  .addOption(marginFlag())
  .addOption(new Option("--fail-on <verdict>", "exit with 1 on this verdict").choices(["worse", "not-better"] as const))
  .option("--json", "print comparison.json")
  .option("--markdown <file>", "add a summary to this file, such as $GITHUB_STEP_SUMMARY")
  .option("--out-dir <dir>", "where the work is kept (default: in the job, or under runs/compare)");

export const compareCommand = addExecutionFlags(addLimitFlags(choosing))
  .argument("[a]", "a prompt file, a job's or an exported folder, seed, none, . or git:REF (default: the last job)")
  .argument("[b]", "the same. Without it, <a> is a job, whose baseline is set against what it deployed")
  .argument("[others...]", "further variants, each set against <a>")
  .addHelpText("after", example("compare old.txt new.txt --dataset task.yaml"))
  .action(async (a = lastJob(), b, others, { json, markdown, ...flags }, command) => {
    const { compare } = await import("../../app/compare/index.js");
    const print = await import("../print/comparison.js");
    const result = await withBill((hooks) => compare({ ...flags, a, b, others, ...hooks }));
    if (result.status === "planned") {
      printPlan(result.plan, { out_dir: result.outDir });
      return console.error(print.describeExpected(result.plan));
    }
    const { comparison, outDir } = result;
    console.log(
      json
        ? JSON.stringify({ ...comparison, out_dir: outDir })
        : print.formatComparison(comparison, command.parent?.args),
    );
    if (markdown) appendFileSync(markdown, print.comparisonMarkdown(comparison));
    sayNext([
      b === undefined &&
        comparison.verdict !== "worse" &&
        comparison.stop_reason !== "same" && [["export", a], "writes the new texts"],
      [["report", b === undefined ? a : outDir], "writes a page with the rows that changed"],
    ]);
    const { failOn } = flags;
    const { verdict } =
      (failOn === "worse" && comparison.variants?.find((one) => one.verdict === "worse")) || comparison;
    if (failOn === "worse" ? verdict === "worse" : failOn && verdict !== "better") {
      throw new CheckFailed(`The verdict is "${verdict}", and --fail-on is ${failOn}.`);
    }
  });
