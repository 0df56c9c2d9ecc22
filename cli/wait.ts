// A plan's limit pauses a command like any other. To wait is to run the same command again when the limit resets.

import { setTimeout as sleep } from "node:timers/promises";
import { type Command, Option } from "@commander-js/extra-typings";
import { Paused } from "../core/errors.js";
import { whole } from "./flags/parse.js";

/** A laptop's timers stand still while it sleeps. */
const LOOK_MS = 1000;
const HELP = `
On your own login, --wait sits out a limit of your plan, and --plan-share <percent>
says how much of its allowance may be used (default: 80).`;

/** These flags are about the user's plan and not the work, so no command is given them. */
export function addPlanFlags(command: Command): void {
  command
    .addOption(new Option("--wait").hideHelp())
    .addOption(new Option("--plan-share <percent>").argParser(whole(1)).hideHelp())
    .addHelpText("after", HELP)
    .hook("preAction", () => {
      const flags: Record<string, unknown> = command.opts();
      if (flags.planShare) process.env.PROMPTGRID_PLAN_SHARE = String(flags.planShare);
      delete flags.planShare;
      delete flags.wait;
    });
}

export async function waitingForPlan(waits: boolean, run: () => Promise<unknown>): Promise<void> {
  for (;;) {
    try {
      return void (await run());
    } catch (error) {
      const reset = error instanceof Paused && (await import("../app/plan-limit.js")).takeReset();
      if (!waits || !reset) throw error;
      (await import("./print/say.js")).say(
        `waiting: ${(error as Paused).message.replace(" --wait continues then.", "")}`,
      );
      // The vendor's clock may lag behind ours.
      const until = reset > Date.now() ? reset : Date.now() + 60_000;
      while (Date.now() < until) await sleep(LOOK_MS);
    }
  }
}
