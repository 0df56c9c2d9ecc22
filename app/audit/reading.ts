// What can be said of the instructions with no model.

import pLimit from "p-limit";
import type { AuditedRule, RuleVerdict } from "../../core/audit.js";
import { at } from "../../core/lists.js";
import type { InstructionFile } from "../../core/topology.js";
import { doublesAmong, type Rule, rulesIn } from "./rules.js";
import { staleness } from "./stale.js";

export interface ReadRule extends Rule {
  /** A verdict that no rollout could change. */
  settled?: { verdict: RuleVerdict; why: string };
  same_as: AuditedRule["same_as"];
}

export function tokensIn(text: string): number {
  return Math.ceil(text.length / 4);
}

export async function readRules(files: readonly InstructionFile[], root: string, agent: string): Promise<ReadRule[]> {
  const goneIn = await staleness(root);
  const ofRules = files.filter(({ isSkill }) => !isSkill);
  const unloaded = (rule: Rule): string | undefined => {
    const { loads, limit, text } = ofRules.find(({ path }) => path === rule.file) ?? at(ofRules, 0);
    if (loads === "never") return `${agent} never loads ${rule.file}.`;
    return limit !== undefined && Buffer.byteLength(text.slice(0, rule.start)) >= limit
      ? `${agent} loads only the first ${limit.toLocaleString("en")} bytes.`
      : undefined;
  };
  const rules = ofRules.flatMap(rulesIn);
  const doubles = doublesAmong(rules.filter((rule) => !unloaded(rule)));
  return pLimit(4).map(rules, async (rule): Promise<ReadRule> => {
    const [why, first] = [unloaded(rule), doubles.get(rule)];
    const gone = why ? [] : await goneIn(rule);
    const settled = why
      ? { verdict: "never loaded" as const, why }
      : gone.length
        ? { verdict: "stale" as const, why: `There is no ${gone.join(" or ")}.` }
        : undefined;
    return { ...rule, settled, same_as: first ? { file: first.file, line: first.line } : null };
  });
}
