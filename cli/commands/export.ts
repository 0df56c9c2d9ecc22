import { Command } from "@commander-js/extra-typings";
import { example } from "../flags/parse.js";
import { say } from "../print/say.js";

export const exportCommand = new Command("export")
  .description("write a job's deployed texts as plain files, and its instruction files or agent config in those words")
  .argument("<job>", "the job's folder")
  .requiredOption("--out <dir>", "a new or empty folder, or the one that the job's instruction files came from")
  .option("--force", "replace a file that you have edited since, or with a text that was simulated, untested or worse")
  .option(
    "--agent-config <file>",
    "the SWE-agent or mini-swe-agent config that the job started from (default: where it was last read)",
  )
  .option("--grid <file>", "the grid that names that config (default: ./grid.yaml)")
  .option("--texts-only", "leave out the agent's config and its bundles")
  .addHelpText("after", example("export runs/gepa/swe-mini/single/sim/0 --out best"))
  .action(async (job, flags) => {
    const { exportJob } = await import("../../app/export/index.js");
    const { out, changed, fallbackReason, simulated, agentConfig, diff, notes } = await exportJob({ job, ...flags });
    const remarks = [
      diff,
      ...notes,
      fallbackReason && `The job deployed its baseline (${fallbackReason}), so these texts are unchanged.`,
      simulated && "These texts were tuned on the simulated model. They say nothing about a real one.",
    ];
    for (const remark of remarks) if (remark) say(remark);
    console.log(
      JSON.stringify({ out, changed, agent_config: agentConfig ?? null, fallback_reason: fallbackReason, simulated }),
    );
  });
