import { appendFileSync } from "node:fs";
import { Command } from "@commander-js/extra-typings";
import { example, list, whole } from "../flags/parse.js";
import { addExecutionFlags, addLimitFlags } from "../flags/rollouts.js";
import { jsonText } from "../print/json.js";
import { printPlan, withBill } from "../print/plan.js";
import { say } from "../print/say.js";

const choosing = new Command("audit")
  .description("tell which of a project's rules and skills work, which are ignored, and which are dead weight")
  .option(
    "--model <name>",
    "the agent's model, such as anthropic:ID, or sim to rehearse. Without it, the files are only read",
  )
  .option("--topology <name>", "claude-code, codex, opencode, pi or single (default: the installed one that fits)")
  .option("--dataset <file>", "the cases, which are drafted if they do not exist (default: cases.yaml)")
  .option("--budget <n>", "the most rollouts for the rules (default: 200)", whole(0))
  .option("--seed <n>", "seeds the requests", whole(0))
  .option("--json", "print the audit as JSON")
  .option("--markdown <file>", "add a summary to this file, such as $GITHUB_STEP_SUMMARY")
  .option("--out-dir <dir>", "where the work and the page go (default: under runs/audit)")
  .optionsGroup("Models:")
  .option("--task-endpoints <urls...>", "servers of the model", list)
  .option("--reflection-model <name>", "the model that drafts the cases, and judges (default: --model)")
  .option("--reflection-endpoint <urls...>", "its servers", list)
  .option("--grid <file>", "the file that names models (default: ./grid.yaml)");

export const auditCommand = addExecutionFlags(addLimitFlags(choosing))
  .addHelpText("after", example("audit --model anthropic:claude-sonnet-5-5 --max-cost 40"))
  .action(async ({ json, markdown, ...flags }) => {
    const { audit } = await import("../../app/audit/index.js");
    const { auditMarkdown, formatAudit } = await import("../print/audit.js");
    const result = await withBill((hooks) => audit({ ...flags, ...hooks }));
    if (result.status === "planned") return printPlan(result.plan, { out_dir: result.outDir });
    const { audit: found, page, outDir } = result;
    const files = found.files.map(({ text: _text, ...file }) => file);
    console.log(json ? jsonText({ ...found, files, out_dir: outDir, page }) : formatAudit(found));
    if (markdown) appendFileSync(markdown, auditMarkdown(found));
    say(`\nThe page, with each line in the colour of its verdict: ${page}`);
  });
