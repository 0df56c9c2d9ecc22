import { Command, Option } from "@commander-js/extra-typings";
import { example } from "../flags/parse.js";
import {
  bootstrapFlag,
  confidentialFlag,
  familyFlag,
  nonconformantFlag,
  ROOTS_HELP,
  rootsOf,
} from "../flags/results.js";
import { say } from "../print/say.js";

export const reportCommand = new Command("report")
  .description("write an offline HTML report and its charts, and print its path")
  .argument("[roots...]", ROOTS_HELP)
  .option("--out <dir>", "the report's folder (default: runs/report)")
  .addOption(
    new Option("--transcripts <rows>", "the test rows whose transcripts it holds (default: flipped)").choices([
      "flipped",
      "all",
      "none",
    ] as const),
  )
  .option("--job-charts", "write each job's charts as files too (default: for up to 30 jobs)")
  .option("--no-job-charts", "write only the overview's charts as files")
  .addOption(bootstrapFlag)
  .addOption(familyFlag)
  .addOption(nonconformantFlag)
  .addOption(confidentialFlag)
  .addHelpText("after", example("report runs --out report"))
  .action(async (given, flags) => {
    const { report } = await import("../../app/report.js");
    const { page } = await report({ ...flags, roots: rootsOf(given), onNotice: say });
    say("Next: open this file in a browser.");
    console.log(page);
  });
