import { Option } from "@commander-js/extra-typings";
import { setupWords } from "../defaults.js";
import { example } from "../flags/parse.js";
import { repeatsFlag, rolloutCommand } from "../flags/rollouts.js";
import { addRowFlags } from "../flags/rows.js";
import { printSummary } from "../print/json.js";
import { sayNext } from "../print/next.js";
import { printPlan, withBill } from "../print/plan.js";
import { say } from "../print/say.js";

export const runCommand = rolloutCommand("run")
  .description("score fixed texts on some rows")
  .option(
    "--candidate <path>",
    "run a prompt file, or the texts of a job or an exported folder, in place of the baseline's",
  )
  .option("--paired", "run the baseline's too, and say whether the difference is real")
  .addOption(repeatsFlag())
  .option("--out <file>", "also add the predictions, or other tasks' results, to this JSON Lines file")
  .option("--skip-eval", "write SWE patches and run no tests")
  .addOption(new Option("--batch", "accepted, and changes nothing").hideHelp())
  .addHelpText("after", example("run --dataset swe-mini --topology single --model sim --limit 4"))
  .action(async ({ batch: _batch, dataset = "", ...flags }, command) => {
    const { run } = await import("../../app/run/index.js");
    const { describeRun } = await import("../print/run.js");
    const { outDir, plan, summary, tunable } = await withBill((hooks) => run({ ...flags, dataset, ...hooks }));
    if (plan) printPlan(plan, { out_dir: outDir });
    if (!summary) return;
    say(describeRun(summary).join("\n"));
    const permit = tunable === "benchmark" ? ["--allow-any-cell"] : [];
    sayNext([
      tunable
        ? [["optimize", ...setupWords(command), ...permit, "--dry-run"], "says what a search would cost"]
        : [["doctor", ...setupWords(command, "doctor")], "checks every row"],
    ]);
    printSummary({ status: "completed", out_dir: outDir, ...summary });
  });
addRowFlags(runCommand, "test, or for swe its first 2 rows");
