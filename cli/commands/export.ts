import { Command } from "@commander-js/extra-typings";
import { lastJob } from "../defaults.js";
import { example } from "../flags/parse.js";
import { printSummary } from "../print/json.js";
import { sayNext } from "../print/next.js";
import { say } from "../print/say.js";

export const exportCommand = new Command("export")
  .description("write a job's new texts into your own files, or into a folder")
  .argument("[job]", "the job's folder (default: the last job)")
  .option(
    "--out <dir>",
    "a new folder, or the project's (default: the files that the texts came from, or else ./tuned)",
  )
  .option("--force", "replace a file that you have edited since, or with a text that was simulated, untested or worse")
  .option(
    "--agent-config <file>",
    "the SWE-agent or mini-swe-agent config that the job started from (default: where it was last read)",
  )
  .option("--grid <file>", "the grid that names that config (default: ./grid.yaml)")
  .option("--texts-only", "leave out the agent's config and its bundles")
  .addHelpText("after", example("export runs/gepa/swe-mini/single/sim/0 --out best"))
  .action(async (job = lastJob(), flags) => {
    const { exportJob } = await import("../../app/export/index.js");
    const { out, changed, fallbackReason, simulated, agentConfig, diff, notes } = await exportJob({ job, ...flags });
    const remarks = [
      diff,
      ...notes,
      fallbackReason && `The job deployed its baseline (${fallbackReason}), so these texts are unchanged.`,
      simulated && "These texts were tuned on the simulated model. They say nothing about a real one.",
    ];
    for (const remark of remarks) if (remark) say(remark);
    sayNext([[["report", job], "writes a page of the job, to go with the change"]]);
    printSummary({ out, changed, agent_config: agentConfig ?? null, fallback_reason: fallbackReason, simulated });
  });
