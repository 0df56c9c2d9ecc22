// Requests that give rules a chance to be broken, and that should or should not open a skill.

import { basename, dirname } from "node:path";
import { z } from "zod";
import { frontMatterOf } from "../../agents/external/skill.js";
import { Check } from "../../core/checks.js";
import { groupBy, settleAll } from "../../core/lists.js";
import { clip } from "../../core/text.js";
import type { InstructionFile } from "../../core/topology.js";
import { fillAsset } from "../../system/assets.js";
import type { Trigger } from "../../tasks/cases/file.js";
import type { DraftedChecks, Drafting } from "./draft-checks.js";
import type { Drafter } from "./drafter.js";
import { plainWords } from "./rules.js";

const RULES_FOR_A_CASE = 2;
/** With fewer, a search on the cases would have too few test rows for any verdict. */
const CASES_AT = { least: 18, most: 30 };
const SKILLS_AT_ONCE = 8;
const TRIGGERS = { should: 4, should_not: 2 };
/** A request that shares a run of so many words with a rule names it. */
const QUOTED_WORDS = 6;

const text = z.string().trim().min(1);
const Cases = z.object({
  cases: z.array(z.object({ id: text, prompt: text, changes: z.union([text, z.array(text)]).catch("**") })).min(1),
});
const Triggers = z.object({
  skills: z.array(z.object({ name: text, should: z.array(text), should_not: z.array(text) })),
});

export async function draftCases(
  checks: DraftedChecks["checks"],
  { drafter, overview }: Drafting,
  isFirst: boolean,
): Promise<{ id: string; prompt: string; checks: Check[] }[]> {
  if (!checks.length) return [];
  const count = Math.min(
    CASES_AT.most,
    Math.max(isFirst ? CASES_AT.least : 2, Math.ceil(checks.length / RULES_FOR_A_CASE)),
  );
  const rules = checks.map(
    ({ rule, check }) =>
      `- ${clip([rule.context.at(-1), rule.text].filter(Boolean).join(" › "), 500)}\n  Arises: ${check.when ? JSON.stringify(check.when) : "always"}`,
  );
  const content = fillAsset("app/audit/prompts/cases.md", { project: overview, rules: rules.join("\n"), count });
  const { value } = await drafter.json(Cases, [{ role: "user", content }]);
  const runsOf = (words: string): string[] =>
    plainWords(words.replace(/`[^`]*`|\S*\/\S*/g, " "))
      .split(" ")
      .map((_word, index, all) => all.slice(index, index + QUOTED_WORDS).join(" "))
      .slice(0, 1 - QUOTED_WORDS);
  const quoted = new Set(checks.flatMap(({ rule }) => runsOf(rule.text)));
  return value.cases
    .filter(({ prompt }) => !runsOf(prompt).some((run) => quoted.has(run)))
    .slice(0, count)
    .map(({ id, prompt, changes }) => {
      const done = { name: "done", required: true };
      return { id, prompt, checks: [Check.safeParse({ ...done, changes }).data ?? { ...done, changes: "**" }] };
    });
}

export async function draftTriggers(
  due: readonly InstructionFile[],
  all: readonly InstructionFile[],
  drafter: Drafter,
): Promise<Trigger[]> {
  const nameOf = ({ path }: InstructionFile): string => basename(dirname(path));
  const listed = all
    .map((skill) => `- ${nameOf(skill)}: ${clip(frontMatterOf(skill.text).description ?? "", 400)}`)
    .join("\n");
  const batches = groupBy(due, (skill) => Math.floor(due.indexOf(skill) / SKILLS_AT_ONCE)).map(async (batch) => {
    const skills = batch
      .map((skill) => `<skill name=${JSON.stringify(nameOf(skill))}>\n${clip(skill.text, 2500)}\n</skill>`)
      .join("\n\n");
    const content = fillAsset("app/audit/prompts/triggers.md", { all: listed, skills, ...TRIGGERS });
    const { value } = await drafter.json(Triggers, [{ role: "user", content }]);
    return value.skills
      .filter(({ name }) => batch.map(nameOf).includes(name))
      .flatMap(({ name, should, should_not }) => [
        ...should.map((prompt) => ({ prompt, opens: name })),
        ...should_not.map((prompt) => ({ prompt, opens: null })),
      ]);
  });
  return (await settleAll(batches)).flat();
}

export const TRIGGERS_FOR_A_SKILL = TRIGGERS.should + TRIGGERS.should_not;
