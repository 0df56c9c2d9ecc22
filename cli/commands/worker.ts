import { Command } from "@commander-js/extra-typings";
import { example, list, whole } from "../flags/parse.js";
import { withProgress } from "../print/progress.js";

export const workerCommand = new Command("worker")
  .description("run rollouts for any coordinator on a queue, until stopped")
  .requiredOption("--queue <url>", "a Valkey or Redis server; whoever can write to it can run code here")
  .option("--concurrency <n>", "rollouts at once (default: 8)", whole(1))
  .option("--grid <file>", "this machine's grid, in place of the coordinator's")
  .option("--task-endpoints <urls...>", "this machine's servers of the model", list)
  .option("--reflection-endpoint <urls...>", "its servers of the model that judges", list)
  .option("--sandbox <name>", "bwrap, docker, podman, or none to run model-written code unprotected")
  .addHelpText("after", example("worker --queue redis://localhost:6379 --concurrency 16"))
  .action(async (flags) => {
    const { worker } = await import("../../app/worker/index.js");
    const { rollouts } = await withProgress((hooks) => worker({ ...flags, ...hooks }));
    console.log(JSON.stringify({ status: "stopped", rollouts }));
  });
