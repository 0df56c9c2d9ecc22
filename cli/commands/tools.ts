import { Command, InvalidArgumentError } from "@commander-js/extra-typings";
import { printable } from "../../core/text.js";
import { example } from "../flags/parse.js";
import { say } from "../print/say.js";

function variable(text: string, earlier: Record<string, string> | undefined): Record<string, string> {
  const split = text.indexOf("=");
  if (split < 1) throw new InvalidArgumentError("Write it as NAME=VALUE.");
  return { ...earlier, [text.slice(0, split)]: text.slice(split + 1) };
}

export const toolsCommand = new Command("tools")
  .description("check SWE-agent bundles, legacy command files or agent configs, and print their tools")
  .argument("<paths...>", "folders, files, or names of bundles that ship")
  .option("--json", "print the function schemas as an array")
  .option("--env <name=value>", "a variable that docstrings use; repeatable (default: WINDOW=100)", variable)
  .addHelpText("after", example("tools edit_anthropic submit --json"))
  .action(async (paths, { json, env }) => {
    const { checkTools } = await import("../../app/tools.js");
    const { schemas, docs, warnings } = checkTools({ paths, env });
    for (const warning of warnings) say(`warning: ${warning}`);
    process.stdout.write(printable(json ? `${JSON.stringify(schemas, null, 2)}\n` : docs));
    if (!json) console.error(`${schemas.length} ${schemas.length === 1 ? "tool passes" : "tools pass"} the checks.`);
  });
