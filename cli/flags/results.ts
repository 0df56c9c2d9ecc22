import { extname } from "node:path";
import { Option } from "@commander-js/extra-typings";
import { whole } from "./parse.js";

export const ROOTS_HELP = "folders with jobs below them (default: runs)";

export const bootstrapFlag = new Option("--bootstrap <n>", "bootstrap replicates (default: 10000)").argParser(
  whole(100),
);

export const familyFlag = new Option(
  "--family <family>",
  "tests that Holm corrects together: per dataset and model (task, the default), also per method, or none",
).choices(["task", "method", "none"] as const);

export const nonconformantFlag = new Option(
  "--include-nonconformant",
  "let non-conformant and simulated jobs join the Holm families",
);

export const confidentialFlag = new Option("--include-confidential", "show the row text of confidential datasets");

/** No roots means the default ones. */
export function rootsOf(given: string[]): string[] | undefined {
  return given.length ? given : undefined;
}

/** The format that a file's extension stands for. */
export function formatOf<Format>(file: string | undefined, formats: Record<string, Format>): Format | undefined {
  return formats[extname(file ?? "").toLowerCase()];
}

export function wantsColour(): boolean {
  return process.stdout.isTTY === true && process.stdout.hasColors();
}
