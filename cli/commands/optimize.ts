import { Option } from "@commander-js/extra-typings";
import { remember, setupWords } from "../defaults.js";
import { example, list, whole } from "../flags/parse.js";
import { marginFlag, maxRowsFlag, repeatsFlag, rolloutCommand } from "../flags/rollouts.js";
import { printSummary } from "../print/json.js";
import { sayNext } from "../print/next.js";
import { printPlan, withBill } from "../print/plan.js";
import { say } from "../print/say.js";

export const optimizeCommand = rolloutCommand("optimize")
  .description("search for better texts, and test them on held-out rows")
  .optionsGroup("What to run:")
  .option("--method <name|file>", "a built-in method, or a module (default: pool)")
  .optionsGroup("Options:")
  .option("--budget <n>", "search rollouts (default: what fits the data, up to 600)", whole(0))
  .addOption(
    new Option("--objective <aim>", "cost finds the cheapest texts that keep the score within --margin").choices([
      "score",
      "cost",
    ] as const),
  )
  .option("--from <job>", "go on from a job with a smaller budget, and do not pay for its rollouts again")
  .option("--out <dir>", "the job's folder (default: runs/<method>/<dataset>/<agent>/<model>/<seed>)")
  .addOption(new Option("--phase <phase>", "run one phase only").choices(["optimize", "validate", "test"] as const))
  .addOption(
    new Option("--allow-any-cell", "run a built-in benchmark outside the grid's studies").helpGroup("For studies:"),
  )
  .option("--confirm", "end with `compare`, on all unseen rows; it takes --max-rows and --margin")
  .addOption(repeatsFlag())
  .addOption(maxRowsFlag().hideHelp())
  .addOption(marginFlag().hideHelp())
  .optionsGroup("Models:")
  .option("--embedding-model <name>", "the model for methods that embed texts; see --embedding-endpoint")
  .addOption(new Option("--embedding-endpoint <urls...>", "its servers").argParser(list).hideHelp())
  .optionsGroup("Options:")
  .addHelpText("after", example("optimize --dataset swe-mini --model sim --budget 60"))
  .action(async (flags, command) => {
    const { optimize } = await import("../../app/optimize.js");
    const { describeResult } = await import("../print/verdicts.js");
    const { status, cellId, out, simulated, selection, result, comparison, plan } = await withBill((hooks) =>
      optimize({ ...flags, dataset: flags.dataset ?? "", ...hooks }),
    );
    if (plan) return printPlan(plan, { cell_id: cellId, out });
    if (result) say(describeResult(result).join("\n"));
    if (comparison)
      console.error(
        `\nConfirmation\n${(await import("../print/comparison.js")).formatComparison(comparison, ["compare", out])}`,
      );
    const job = flags.out ? [out] : [];
    if (!flags.out) remember("job", command, out);
    const isChanged = selection?.fallback_reason === null;
    sayNext([
      [["show", ...job], "tells what changed, and why"],
      result &&
        isChanged &&
        !comparison && [
          ["compare", ...job, ...(flags.out ? setupWords(command) : [])],
          "gives a firmer verdict, on all the rows that the search did not see",
        ],
      result && isChanged && comparison?.verdict !== "worse" && [["export", ...job], "writes the new texts"],
    ]);
    const { baseline_mean = null, deployed_mean = null, delta_pp = null } = result?.test ?? {};
    const fallback_reason = selection?.fallback_reason ?? null;
    printSummary({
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
    });
  });
