import { existsSync } from "node:fs";
import { Command } from "@commander-js/extra-typings";
import type { Check } from "../../app/doctor/index.js";
import { printable } from "../../core/text.js";
import { setupWords } from "../defaults.js";
import { example, list } from "../flags/parse.js";
import { sayNext } from "../print/next.js";

const MARKS = { ok: "ok  ", note: "note", warning: "warn", failed: "FAIL" };

function describe({ status, subject, text, fix }: Check): string {
  return `${MARKS[status]}  ${subject}: ${text}${fix ? ` ${fix}` : ""}`.replaceAll("\n", "\n      ");
}

export const doctorCommand = new Command("doctor")
  .description("check the endpoints, the sandbox and the data, before money is spent")
  .option("--grid <file>", "the grid (default: ./grid.yaml, else the one that ships)")
  .option("--dataset <name|file>", "check this task and each of its rows (default: the grid's task files)")
  .option("--agent, --topology <name>", "check this coding agent (default: those in the grid)")
  .option("--model <name>", "check this model and its reflection model (default: all in the grid)")
  .option("--task-endpoints <urls...>", "OpenAI-compatible servers of the model", list)
  .option("--reflection-model <name>", "the model that reflects and judges")
  .option("--reflection-endpoint <urls...>", "its servers", list)
  .option("--sandbox <name>", "bwrap, docker, podman, or none")
  .option("--json", "print the checks as JSON")
  .addHelpText("after", example("doctor --dataset swe-mini --model sim"))
  .action(async ({ json, ...flags }, command) => {
    const { doctor } = await import("../../app/doctor/index.js");
    const result = await doctor({
      ...flags,
      onCheck: (check) => json || console.log(printable(describe(check))),
      onProgress: (event) => event.type === "notice" && console.error(printable(event.text)),
    });
    if (json) console.log(JSON.stringify({ schema: "promptgrid/doctor@1", ...result }));
    if (!result.ok) process.exitCode = 1;
    else if (!json)
      sayNext([
        flags.dataset || ["task.yaml", "cases.yaml"].some(existsSync)
          ? [["run", ...setupWords(command), "--limit", "4"], "tries four rows"]
          : [["demo"], "shows what promptgrid does, for free"],
      ]);
  });
