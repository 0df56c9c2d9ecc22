import { Command } from "@commander-js/extra-typings";
import { lastJob } from "../defaults.js";
import { example } from "../flags/parse.js";
import { confidentialFlag, wantsColour } from "../flags/results.js";
import { sayNext } from "../print/next.js";
import { say } from "../print/say.js";

export const showCommand = new Command("show")
  .description("tell what one job changed and how sure its gain is, also while it runs")
  .argument("[job]", "the job's folder (default: the last job)")
  .option("--row <id>", "print this row's transcripts: the baseline's, then the deployed candidate's")
  .option("--rollout <key>", "print one rollout's transcript; the start of its key is enough")
  .option("--json", "print JSON")
  .addOption(confidentialFlag)
  .addHelpText("after", example("show runs/gepa/swe-mini/single/sim/0"))
  .action(async (job = lastJob(), { json, ...flags }) => {
    const { show } = await import("../../app/show.js");
    const { formatShown } = await import("../print/show.js");
    const shown = await show({ ...flags, job, onNotice: say });
    process.stdout.write(formatShown(shown, { colour: wantsColour(), json }));
    if (!json) sayNext([[["report", job], "writes this as a page, with charts and transcripts"]]);
  });
