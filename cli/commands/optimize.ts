import { Option } from "@commander-js/extra-typings";
import { example, list, whole } from "../flags/parse.js";
import { marginFlag, maxRowsFlag, repeatsFlag, rolloutCommand } from "../flags/rollouts.js";
import { printPlan, withBill } from "../print/plan.js";

export const optimizeCommand = rolloutCommand("optimize")
  .description("run one job: search, validate, then test on held-out rows")
  .optionsGroup("Cell:")
  .requiredOption("--method <name|file>", "a built-in optimizer, a name from the grid, or a module")
  .optionsGroup("Options:")
  .option("--budget <n>", "search rollouts (default: the grid's)", whole(0))
  .addOption(
    new Option(
      "--objective <aim>",
      "with pool, cost finds the cheapest texts that keep the score within --margin",
    ).choices(["score", "cost"] as const),
  )
  .option("--from <job>", "go on from a job with a smaller budget, and do not pay for its rollouts again")
  .option("--out <dir>", "the job's folder (default: runs/<method>/<dataset>/<topology>/<model>/<seed>)")
  .addOption(new Option("--phase <phase>", "run one phase only").choices(["optimize", "validate", "test"] as const))
  .option("--allow-any-cell", "run a cell that is in no study of the grid")
  .option("--confirm", "end with `compare`, on all unseen rows; it takes --max-rows and --margin")
  .addOption(repeatsFlag())
  .addOption(maxRowsFlag().hideHelp())
  .addOption(marginFlag().hideHelp())
  .optionsGroup("Models:")
  .option("--embedding-model <name>", "the model for methods that embed texts; see --embedding-endpoint")
  .addOption(new Option("--embedding-endpoint <urls...>", "its servers").argParser(list).hideHelp())
  .optionsGroup("Options:")
  .addHelpText("after", example("optimize --method gepa --dataset swe-mini --topology single --model sim"))
  .action(async (flags) => {
    const { optimize } = await import("../../app/optimize.js");
    const { describeResult } = await import("../print/verdicts.js");
    const { status, cellId, out, simulated, selection, result, comparison, plan } = await withBill((hooks) =>
      optimize({ ...flags, ...hooks }),
    );
    if (plan) return printPlan(plan, { cell_id: cellId, out });
    if (result)
      console.error(
        [...describeResult(result), "`promptgrid show` on the job's folder tells what changed."].join("\n"),
      );
    if (comparison)
      console.error(
        `\nConfirmation\n${(await import("../print/comparison.js")).formatComparison(comparison, ["compare", out])}`,
      );
    const { baseline_mean = null, deployed_mean = null, delta_pp = null } = result?.test ?? {};
    const fallback_reason = selection?.fallback_reason ?? null;
    console.log(
      JSON.stringify({
        status,
        cell_id: cellId,
        out,
        baseline_mean,
        deployed_mean,
        delta_pp,
        fallback_reason,
        simulated,
        confirmation: comparison && {
          verdict: comparison.verdict,
          rows: comparison.rows,
          delta_pp: comparison.delta_pp,
          ci95_pp: comparison.ci95_pp,
        },
      }),
    );
  });
