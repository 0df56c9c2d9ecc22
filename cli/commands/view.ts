import { once } from "node:events";
import { Command } from "@commander-js/extra-typings";
import { example, whole } from "../flags/parse.js";
import {
  bootstrapFlag,
  confidentialFlag,
  familyFlag,
  nonconformantFlag,
  ROOTS_HELP,
  rootsOf,
} from "../flags/results.js";
import { say } from "../print/say.js";

export const viewCommand = new Command("view")
  .description("serve the report on this machine, keep it current while jobs run, and print its address")
  .argument("[roots...]", ROOTS_HELP)
  .option("--port <n>", "the port (default: any free one)", whole(0))
  .addOption(bootstrapFlag)
  .addOption(familyFlag)
  .addOption(nonconformantFlag)
  .addOption(confidentialFlag)
  .addHelpText("after", example("view runs --port 8080"))
  .action(async (given, flags) => {
    const { view } = await import("../../app/view.js");
    const { url, close } = await view({ ...flags, roots: rootsOf(given), onNotice: say });
    const stopped = Promise.race(["SIGINT", "SIGTERM"].map((signal) => once(process, signal)));
    console.log(url);
    say("Open that address in a browser. Press Ctrl-C to stop.");
    await stopped;
    await close();
  });
