import { Command, Option } from "@commander-js/extra-typings";
import type { JobStatus } from "../../app/grid/jobs.js";
import { InputError, Paused } from "../../core/errors.js";
import { groupBy } from "../../core/lists.js";
import { printable } from "../../core/text.js";
import { example, list, whole } from "../flags/parse.js";
import { addExecutionFlags, marginFlag, maxRowsFlag, repeatsFlag } from "../flags/rollouts.js";
import { printSummary } from "../print/json.js";
import { sayNext } from "../print/next.js";
import { printPlan, withBill } from "../print/plan.js";

const seeds = (text: string, earlier: number[] | undefined): number[] => [
  ...(earlier ?? []),
  ...list(text, []).map(whole(0)),
];

const choosing = new Command("grid")
  .description("run the missing jobs of the grid's studies")
  .optionsGroup("Which jobs:")
  .option("--grid <file>", "the grid (default: ./grid.yaml, else the one that ships)")
  .option("--method <names>", "only these methods, separated by commas", list)
  .option("--dataset <names>", "only these datasets", list)
  .option("--agent, --topology <names>", "only these topologies", list)
  .option("--model <names>", "only these models; sim rehearses the jobs in their place", list)
  .option("--seed <numbers>", "only these seeds", seeds)
  .option("--index <n>", "only this line of --list, counted from 0, as in a Slurm array", whole(0))
  .optionsGroup("Models:")
  .option("--task-endpoints <urls...>", "servers of the model", list)
  .option("--reflection-endpoint <urls...>", "servers of the reflection model", list)
  .option("--embedding-endpoint <urls...>", "servers of the embedding model", list);

export const gridCommand = addExecutionFlags(choosing)
  .addOption(new Option("--list", "print one job a line, and run nothing").conflicts(["status", "dryRun"]))
  .addOption(new Option("--status", "print how far each job is, and run nothing").conflicts("dryRun"))
  .option("--out <dir>", "where the jobs' folders go", "runs")
  .option("--jobs <n>", "jobs open at once (default: the concurrency)", whole(1))
  .option("--confirm", "end each job with `compare`, on the rows that its search did not see")
  .addOption(repeatsFlag())
  .addOption(maxRowsFlag())
  .addOption(marginFlag())
  .argument("[studies...]", "the studies to run (default: all)")
  .addHelpText("after", example("grid topologies --dataset hotpotqa --max-tokens 50000000"))
  .action(async (studies, { list: listOnly, status, ...flags }) => {
    const options = { ...flags, studies };
    const { gridStatus, listGrid } = await import("../../app/grid/jobs.js");
    const { countStates, describeStates, GridTable } = await import("../print/grid-table.js");
    const print = (lines: string[]): void => console.log(printable(lines.join("\n")));
    if (listOnly) return print(listGrid(options).map((job) => job.cell_id));
    if (status) {
      const jobs = gridStatus(options);
      print(jobs.map(statusLine));
      return console.error(describeStates(jobs));
    }

    const { runGrid } = await import("../../app/grid/index.js");
    const { jobs, plan } = await withBill((hooks, screen) => {
      const table = new GridTable(screen);
      return runGrid({ ...options, ...hooks, onJob: (job, progress) => flags.dryRun || table.update(job, progress) });
    });
    const summary = { out: options.out, jobs: jobs.length, ...countStates(jobs) };
    const outcome = summary.failed ? "failed" : summary.completed < jobs.length ? "paused" : "completed";
    console.error(describeStates(jobs));
    if (plan) printPlan(plan, summary);
    else printSummary({ status: outcome, ...summary });
    if (!plan && summary.completed)
      sayNext([
        [["aggregate", options.out], "gives each method's gain and verdict"],
        [["report", options.out], "draws them"],
      ]);
    if (summary.failed) throw new InputError(explain(jobs, ["failed", "paused"]));
    if (!plan && outcome === "paused") throw new Paused(explain(jobs, ["paused", "running"]) || "Stopped on request.");
  });

function statusLine({ cell_id, state, delta_pp, phase, reason, simulated }: JobStatus): string {
  return [cell_id, state, delta_pp ?? phase ?? reason?.split("\n")[0], ...(simulated ? ["simulated"] : [])].join("\t");
}

const REASONS_SHOWN = 10;

/** Each reason once, with the jobs that it stopped. */
function explain(jobs: readonly JobStatus[], states: JobStatus["state"][]): string {
  const stopped = states.flatMap((state) => jobs.filter((job) => job.state === state && job.reason));
  const lines = groupBy(stopped, ({ reason }) => reason).map(
    ([first, ...rest]) => `${first?.cell_id}${rest.length ? ` and ${rest.length} more` : ""}: ${first?.reason}`,
  );
  const hidden = lines.splice(REASONS_SHOWN).length;
  return [...lines, ...(hidden ? [`There are ${hidden} more reasons.`] : [])].join("\n");
}
