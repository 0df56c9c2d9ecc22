import { Command } from "@commander-js/extra-typings";
import { example } from "../flags/parse.js";
import { wantsColour } from "../flags/results.js";
import { commandName } from "../print/next.js";
import { withProgress } from "../print/progress.js";

export const demoCommand = new Command("demo")
  .description("rehearse an audit and a small study with the simulated model, for free")
  .option("--out <dir>", "where its jobs and report go (default: runs/demo)")
  .addHelpText("after", example("demo"))
  .action(async (flags) => {
    const { demo } = await import("../../app/demo.js");
    const { formatDemo } = await import("../print/demo.js");
    const result = await withProgress((hooks) => demo({ ...flags, ...hooks }));

    process.stdout.write(formatDemo(result, { colour: wantsColour(), command: commandName() }));
  });
