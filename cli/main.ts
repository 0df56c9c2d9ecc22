#!/usr/bin/env node
import { CommanderError } from "@commander-js/extra-typings";
import { printable } from "../core/text.js";
import { runCommandLine } from "./program.js";

// A reader such as `head` may close the pipe early.
for (const stream of [process.stdout, process.stderr]) {
  stream.on("error", (error: NodeJS.ErrnoException) => {
    if (error.code !== "EPIPE") throw error;
  });
}

process.removeAllListeners("warning").on("warning", ({ message }) => console.error(printable(`warning: ${message}`)));

try {
  await runCommandLine(process.argv.slice(2));
} catch (error) {
  if (error instanceof CommanderError) process.exitCode = error.exitCode === 0 ? 0 : 2;
  else process.exitCode = (await import("./print/failure.js")).reportFailure(error);
}
