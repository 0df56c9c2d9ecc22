import { Command } from "@commander-js/extra-typings";
import { lastJob } from "../defaults.js";
import { example, list } from "../flags/parse.js";
import { addExecutionFlags } from "../flags/rollouts.js";
import { sayNext } from "../print/next.js";
import { printPlan, withBill } from "../print/plan.js";

const command = new Command("ablate")
  .description("put each of a job's changes back in turn, and tell what it contributed")
  .option("--json", "print ablation.json")
  .optionsGroup("What the job ran on, where that was given as files:")
  .option("--dataset <name|file>", "(default: the job's)")
  .option("--agent, --topology <name|file>", "(default: the job's)")
  .option("--model <name>", "(default: the job's)")
  .option("--grid <file>", "the grid (default: ./grid.yaml, else the one that ships)")
  .optionsGroup("Models:")
  .option("--task-endpoints <urls...>", "servers of the model", list)
  .option("--reflection-model <name>", "the model that judges, for tasks that have a judge")
  .option("--reflection-endpoint <urls...>", "its servers", list);

export const ablateCommand = addExecutionFlags(command)
  .argument("[job]", "the job's folder (default: the last job)")
  .addHelpText("after", example("ablate runs/race/swe-mini/single/sim/0"))
  .action(async (job = lastJob(), { json, ...flags }) => {
    const { ablate } = await import("../../app/ablate/index.js");
    const { formatAblation } = await import("../print/ablation.js");
    const result = await withBill((hooks) => ablate({ ...flags, job, ...hooks }));
    if (result.status === "planned") printPlan(result.plan);
    else process.stdout.write(json ? `${JSON.stringify(result.ablation)}\n` : formatAblation(result.ablation));
    if (result.status === "completed") sayNext([[["report", job], "draws this in the job's page"]]);
  });
