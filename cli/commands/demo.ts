import { Command } from "@commander-js/extra-typings";
import { example } from "../flags/parse.js";
import { wantsColour } from "../flags/results.js";
import { withProgress } from "../print/progress.js";

export const demoCommand = new Command("demo")
  .description("rehearse a small study with the simulated model, for free, and write its report")
  .option("--out <dir>", "where its jobs and report go (default: runs/demo)")
  .addHelpText("after", example("demo"))
  .action(async (flags) => {
    const { demo } = await import("../../app/demo/index.js");
    const { formatDemo } = await import("../print/demo.js");
    const result = await withProgress((hooks) => demo({ ...flags, ...hooks }));
    // In a checkout, the command is not on the PATH.
    const inCheckout = process.env.npm_package_name === "promptgrid";
    const command = inCheckout
      ? "npm run -s promptgrid --"
      : process.env.npm_command === "exec"
        ? "npx promptgrid"
        : "promptgrid";
    process.stdout.write(formatDemo(result, { colour: wantsColour(), command }));
  });
