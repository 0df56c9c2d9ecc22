import { type AuditedRule, type AuditFile, RuleVerdict, type Seen } from "../../core/audit.js";
import { plural } from "../../core/numbers.js";
import { clip } from "../../core/text.js";
import {
  auditRemarks,
  auditTitle,
  byVerdict,
  describeFiles,
  groundsOf,
  RULE_VERDICTS,
  skillTable,
} from "../audit-words.js";
import type { Transcript } from "../transcript.js";
import { load } from "./data.js";
import { badge, type Child, fold, h, link, longTable, section } from "./dom.js";
import { sideView } from "./row.js";

/** The routes are the audit itself, and `rollout-…`. */
export async function auditPage(route: string): Promise<Child> {
  const audit = await load<AuditFile>("audit");
  const mark = audit.simulated && badge("simulated");
  if (route.startsWith("rollout-")) {
    const transcript = await load<Transcript>(route);
    const seen = [...audit.rules, ...audit.skills]
      .flatMap(({ examples }) => examples)
      .find(({ rollout }) => rollout === transcript.key);
    const title = h("h2", `${seen?.side === "without" ? "Without" : "With"} the instructions `, mark);
    return [
      h("header", h("nav", link("a.back", "?", "← The audit")), h("h1", transcript.row)),
      h("div.sides", h("article.card.side", sideView(title, transcript))),
    ];
  }
  const [groups, skills] = [byVerdict(audit), skillTable(audit)];
  const legend = groups.map(({ verdict, total }) =>
    h("div", h("dt", tag(verdict)), h("dd", h("strong", total), h("small", RULE_VERDICTS[verdict]))),
  );
  const mistakes = audit.skills.flatMap(({ name, examples }) =>
    examples.map((seen) => h("li", `${name}: `, exampleLink(seen))),
  );
  return [
    h(
      "header",
      h("h1", auditTitle(audit)),
      auditRemarks(audit).map((text) => h("p.muted", text)),
    ),
    h("div.card", h("dl.facts.legend", legend)),
    audit.files.map((file, index) =>
      section(
        file.file,
        h("p.muted", describeFiles(audit)[index], ". Open a rule to see its rollouts."),
        h("div.card.flush.source", linesOf(file, audit)),
      ),
    ),
    audit.skills.length > 0 &&
      section(
        ["Skills ", mark],
        longTable("table.classes", skills.columns, skills.rows, (row) => row, 20),
        mistakes.length > 0 && fold("details.rest", "Rollouts that went wrong", () => h("ul.notes", mistakes)),
      ),
  ];
}

function classOf(verdict: RuleVerdict): string {
  return `is-${verdict.replace(" ", "-")}`;
}

function tag(verdict: RuleVerdict): HTMLElement {
  return h(`span.status.${classOf(verdict)}`, verdict);
}

/** Rules that share a line stand together, in the colour of the worst. */
function linesOf({ file, text }: AuditFile["files"][number], { rules }: AuditFile): Child {
  const [lines, own] = [text.split("\n"), rules.filter((rule) => rule.file === file)];
  const blocks: Child[] = [];
  for (let first = 1, last = 1; first <= lines.length; first = ++last) {
    const here: AuditedRule[] = [];
    for (const rule of own) {
      if (rule.line < first || rule.line > last) continue;
      here.push(rule);
      last = Math.max(last, rule.last_line);
    }
    const verdict = RuleVerdict.options.find((one) => here.some((rule) => rule.verdict === one));
    const shown = [h("span.number", String(first)), h("code", lines.slice(first - 1, last).join("\n") || " ")];
    blocks.push(
      verdict
        ? fold(`details.${classOf(verdict)}`, h("span.line", shown, tag(verdict)), () => here.map(ruleView))
        : h("div.line", shown),
    );
  }
  return blocks;
}

function ruleView(rule: AuditedRule): HTMLElement {
  const { verdict, text, tokens, checks, same_as, examples } = rule;
  return h(
    "div.rule",
    h("p", tag(verdict), " ", clip(text, 200)),
    h("p", groundsOf(rule) || RULE_VERDICTS[verdict]),
    h(
      "p.muted",
      plural(tokens, "token"),
      checks.length > 0 && ` · checked by ${checks.join(", ")}`,
      same_as && ` · says the same as ${same_as.file}:${same_as.line}`,
    ),
    h(
      "ul.notes",
      examples.map((seen) => h("li", exampleLink(seen))),
    ),
  );
}

function exampleLink({ rollout, case: id, side, followed, evidence }: Seen): Child {
  return [
    link("a", `rollout-${rollout}`, `${id}, ${side} the instructions`),
    followed ? ": followed" : `: ${evidence.split("\n")[0]}`,
  ];
}
