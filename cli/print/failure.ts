import { messageOf, Paused, PromptgridError, pausedIfFull } from "../../core/errors.js";
import { say } from "./say.js";

/** Prints why a command ended, and gives its exit status. Only a fault of promptgrid itself shows a stack trace. */
export function reportFailure(thrown: unknown): number {
  const error = pausedIfFull(thrown);
  if (error instanceof Paused) {
    say(`paused: ${error.message}`);
    say("Finished work is kept. Run the same command to continue.");
    return 3;
  }
  if (error instanceof PromptgridError || (error instanceof Error && "syscall" in error)) {
    say(`error: ${error.message}`);
    return error instanceof PromptgridError ? error.exitCode : 2;
  }
  say(`error: ${(error instanceof Error && error.stack) || messageOf(error)}`);
  return 2;
}
