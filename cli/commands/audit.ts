import { appendFileSync } from "node:fs";
import { Command } from "@commander-js/extra-typings";
import type { RuleVerdict } from "../../core/audit.js";
import { remember, setupWords, unsandboxed } from "../defaults.js";
import { example, list, whole } from "../flags/parse.js";
import { addExecutionFlags, addLimitFlags } from "../flags/rollouts.js";
import { jsonText } from "../print/json.js";
import { sayNext } from "../print/next.js";
import { printPlan, withBill } from "../print/plan.js";
import { say } from "../print/say.js";

const choosing = new Command("audit")
  .description("tell which of a project's rules and skills work, which are ignored, and which are dead weight")
  .option(
    "--model <name>",
    "the agent's model, such as anthropic:ID, or sim to rehearse. Without it, the files are only read",
  )
  .option(
    "--agent, --topology <name>",
    "claude-code, codex, opencode, pi or single (default: the installed one that fits)",
  )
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
  .action(async ({ json, markdown, ...flags }, command) => {
    const { audit } = await import("../../app/audit/index.js");
    const { auditMarkdown, formatAudit } = await import("../print/audit.js");
    const result = await withBill((hooks) => audit({ ...flags, ...hooks }));
    if (result.status === "planned") return printPlan(result.plan, { out_dir: result.outDir });
    const { audit: found, page, outDir, isTunable } = result;
    const files = found.files.map(({ text: _text, ...file }) => file);
    console.log(json ? jsonText({ ...found, files, out_dir: outDir, page }) : formatAudit(found));
    if (markdown) appendFileSync(markdown, auditMarkdown(found));
    say(`\nThe page, with each line in the colour of its verdict: ${page}`);
    if (found.model) remember("task", command, flags.dataset ?? "cases.yaml", found.agent);
    const has = (...verdicts: RuleVerdict[]): boolean =>
      isTunable && found.rules.some(({ verdict }) => verdicts.includes(verdict));
    const isMisled =
      isTunable && found.skills.some(({ should, should_not }) => should.opened < should.asked || should_not.opened > 0);
    const optimize = ["optimize", ...unsandboxed(command)];
    sayNext([
      !found.model && [
        ["audit", ...setupWords(command), "--model", "sim"],
        "rehearses the rest for free. With your own model, it measures each rule",
      ],
      (has("ignored") || isMisled) && [optimize, "rewrites what is ignored"],
      has("stale", "not needed") && [[...optimize, "--objective", "cost"], "removes what is dead weight"],
      Boolean(found.model) && [
        ["compare", "none", ".", ...unsandboxed(command)],
        "says what the instructions are worth in all",
      ],
    ]);
  });
