import { join as commandLine } from "shlex";
import { say } from "./say.js";

type Step = [words: string[], does: string];

/** In a checkout, the command is not on the PATH. */
export function commandName(): string {
  return process.env.npm_package_name === "promptgrid" &&
    process.env.npm_lifecycle_event?.match(/^(start|promptgrid|optimize)$/)
    ? "npm run -s promptgrid --"
    : process.env.npm_command === "exec" && process.env.npm_lifecycle_script?.includes("promptgrid")
      ? "npx promptgrid"
      : "promptgrid";
}

/** Each works as it is typed, with its comment. */
export function sayNext(steps: (Step | false | undefined)[]): void {
  const lines = steps.flatMap((step) => (step ? `  ${commandName()} ${commandLine(step[0])}  # ${step[1]}` : []));
  if (lines.length) say(["", "Next:", ...lines].join("\n"));
}
