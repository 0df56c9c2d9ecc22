import {
  auditRemarks,
  auditTitle,
  byVerdict,
  describeFiles,
  exampleOf,
  groundsOf,
  RULE_VERDICTS,
  skillTable,
} from "../../analysis/audit-words.js";
import { formatTable } from "../../analysis/tables.js";
import type { AuditedRule, AuditFile, RuleVerdict } from "../../core/audit.js";
import { clip, head, printable } from "../../core/text.js";
import { asMarkdown } from "./markdown.js";

/** Nothing needs doing about the rest, so a few of each stand for them. */
const SHOWN: Partial<Record<RuleVerdict, number>> = { "never loaded": 3, background: 0 };

function placeOf({ file, line }: Pick<AuditedRule, "file" | "line">): string {
  return `${file}:${line}`;
}

function wordsOf({ text }: AuditedRule): string {
  const line = text.replace(/\s+/g, " ");
  return line.length > 100 ? `${head(line, 99)}…` : line;
}

/** Each verdict with the rules to list. One that was never tried has nothing to show. */
function listed(audit: AuditFile): { title: string; meaning: string; rules: AuditedRule[]; more: string[] }[] {
  return byVerdict(audit).map(({ verdict, rules, total }) => {
    const shown = rules
      .filter((rule) => verdict !== "cannot tell" || (audit.model && rule.checks.length))
      .slice(0, SHOWN[verdict]);
    const meaning = verdict === "cannot tell" && !audit.model ? "No model has run." : RULE_VERDICTS[verdict];
    return {
      title: `${verdict}: ${total}.`,
      meaning,
      rules: shown,
      more: shown.length && shown.length < rules.length ? [`And ${rules.length - shown.length} more.`] : [],
    };
  });
}

function doubled({ rules }: AuditFile): string[] {
  return rules.flatMap((rule) => (rule.same_as ? `${placeOf(rule)} says the same as ${placeOf(rule.same_as)}.` : []));
}

export function formatAudit(audit: AuditFile): string {
  const indented = (depth: number, lines: string[]): string[] =>
    lines.filter(Boolean).map((line) => " ".repeat(depth) + line);
  const parts = [
    [auditTitle(audit), ...indented(2, describeFiles(audit))],
    ...listed(audit).map(({ title, meaning, rules, more }) => [
      `${title} ${meaning}`,
      ...rules.flatMap((rule) => [
        `  ${placeOf(rule)}  ${wordsOf(rule)}`,
        ...indented(4, [groundsOf(rule), clip(exampleOf(rule), 220)]),
      ]),
      ...indented(2, more),
    ]),
    doubled(audit).length ? ["doubled:", ...indented(2, doubled(audit))] : [],
    audit.skills.length ? [formatTable(skillTable(audit), "table").trimEnd()] : [],
    auditRemarks(audit),
  ];
  return printable(
    parts
      .filter(({ length }) => length)
      .map((lines) => lines.join("\n"))
      .join("\n\n"),
  );
}

/** For a pull request. It quotes the rules, and no rollout. */
export function auditMarkdown(audit: AuditFile): string {
  const parts = [
    `### ${asMarkdown(auditTitle(audit))}`,
    ...listed(audit).flatMap(({ title, meaning, rules, more }) => [
      `**${title}** ${meaning}`,
      rules
        .map((rule) => `- ${asMarkdown(`${placeOf(rule)}: ${wordsOf(rule)}`)}<br>${asMarkdown(groundsOf(rule))}`)
        .join("\n"),
      ...more,
    ]),
    doubled(audit)
      .map((text) => `- ${asMarkdown(text)}`)
      .join("\n"),
    audit.skills.length > 0 && formatTable(skillTable(audit), "markdown").trimEnd(),
    ...auditRemarks(audit).map(asMarkdown),
  ];
  return `${parts.filter(Boolean).join("\n\n")}\n`;
}
