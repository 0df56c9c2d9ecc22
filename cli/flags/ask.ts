import { createInterface } from "node:readline/promises";
import type { InitQuestion } from "../../app/init/ask.js";
import { InputError } from "../../core/errors.js";
import { printable } from "../../core/text.js";

/** Asks on the terminal until the reply is the numbers or names of choices. */
export async function askOnTerminal({ text, flag, choices, several }: InitQuestion): Promise<string[]> {
  console.error(printable([text, ...choices.map((choice, index) => `  ${index + 1}  ${choice}`)].join("\n")));
  const terminal = createInterface({ input: process.stdin, output: process.stderr });
  try {
    terminal.setPrompt(several ? "Numbers, separated by commas: " : "Number: ");
    terminal.prompt();
    for await (const line of terminal) {
      const words = several ? line.split(",").map((word) => word.trim()) : [line.trim()];
      const chosen = words.flatMap((word) => choices[Number(word) - 1] ?? choices.filter((choice) => choice === word));
      if (chosen.length === words.length) return chosen;
      terminal.prompt();
    }
    throw new InputError(`No answer was given, and nothing was written. You can also pass ${flag}.`);
  } finally {
    terminal.close();
  }
}
