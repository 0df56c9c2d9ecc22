import { Command } from "@commander-js/extra-typings";
import { setupWords } from "../defaults.js";
import { example, list, whole } from "../flags/parse.js";
import { addRowFlags } from "../flags/rows.js";
import { printSummary } from "../print/json.js";
import { sayNext } from "../print/next.js";
import { withProgress } from "../print/progress.js";
import { describeResolutions } from "../print/resolutions.js";
import { say } from "../print/say.js";

export const gradeCommand = new Command("grade")
  .description("grade SWE-bench predictions with the real tests")
  .requiredOption("--dataset <name>", "swe, swe-mini, a task that `mine` wrote, or a name from the grid")
  .requiredOption("--predictions <file|gold>", "patches in any official shape, or gold for each row's own fix")
  .option("--exclude <ids...>", "leave out rows that can never run", list)
  .option("--concurrency <n>", "rows at once (default: the grid's 8)", whole(1))
  .option("--sandbox <name>", "bwrap, docker, podman, or none to run the patches unprotected")
  .option("--grid <file>", "the grid (default: ./grid.yaml, else the one that ships)")
  .addHelpText("after", example("grade --dataset swe-mini --predictions gold --limit 4"))
  .action(async (flags, command) => {
    const { grade } = await import("../../app/grade.js");
    const { outDir, summary } = await withProgress((hooks) => grade({ ...flags, ...hooks }));
    const { rows, submitted, resolved } = summary;
    const partial = `Only ${submitted} of the ${rows} rows have a prediction, and ${resolved} of those are resolved.`;
    say([...describeResolutions(summary, rows), ...(submitted < rows ? [partial] : [])].join("\n"));
    sayNext([[["run", ...setupWords(command), "--model", "sim", "--limit", "2"], "rehearses an agent on these rows"]]);
    printSummary({ status: "completed", out_dir: outDir, ...summary });
  });
addRowFlags(gradeCommand, "all");
