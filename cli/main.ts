#!/usr/bin/env node
import { CommanderError } from "@commander-js/extra-typings";
import { printable } from "../core/text.js";
import { buildProgram } from "./program.js";
import { waitingForPlan } from "./wait.js";

// A reader such as `head` may close the pipe early.
for (const stream of [process.stdout, process.stderr]) {
  stream.on("error", (error: NodeJS.ErrnoException) => {
    if (error.code !== "EPIPE") throw error;
  });
}

process.removeAllListeners("warning").on("warning", ({ message }) => console.error(printable(`warning: ${message}`)));

try {
  const program = await buildProgram(process.argv);
  await waitingForPlan(process.argv.includes("--wait"), () => program.parseAsync());
} catch (error) {
  if (error instanceof CommanderError) process.exitCode = error.exitCode === 0 ? 0 : 2;
  else process.exitCode = (await import("./print/failure.js")).reportFailure(error);
}
