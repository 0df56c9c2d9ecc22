import { join } from "node:path";
import { createTwoFilesPatch } from "diff";
import { type Candidate, changedComponents, isToolText, textOf } from "../../core/candidate.js";
import { writeJson, writeWhole } from "../../system/files.js";

/** For an MCP server's author: the descriptions that changed, and how. */
export function writeDescriptions(dir: string, seed: Candidate, deployed: Candidate): void {
  const changed = changedComponents(seed, deployed).filter(isToolText);
  const descriptions = changed.map((name) => {
    const [, tool, ...argument] = name.split("/");
    return { tool, argument: argument.join("/") || null, before: textOf(seed, name), after: textOf(deployed, name) };
  });
  const patches = changed.map((name) =>
    createTwoFilesPatch(`a/${name}`, `b/${name}`, `${textOf(seed, name)}\n`, `${textOf(deployed, name)}\n`),
  );
  writeJson(join(dir, "descriptions.json"), { schema: "promptgrid/descriptions@1", descriptions });
  writeWhole(join(dir, "descriptions.diff"), patches.join(""));
}
