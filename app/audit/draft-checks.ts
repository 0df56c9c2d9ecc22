// A check for each rule that can have one. None is kept unless it tells a made-up rollout that obeys from one that does not.

import { z } from "zod";
import { type Conduct, globbed } from "../../coding/checks/conduct.js";
import { evaluate } from "../../coding/checks/evaluate.js";
import { actionsOf } from "../../core/actions.js";
import type { Message } from "../../core/chat.js";
import { Check, kindsOf } from "../../core/checks.js";
import { InputError } from "../../core/errors.js";
import { at, groupBy, settleAll } from "../../core/lists.js";
import { clip } from "../../core/text.js";
import { fillAsset } from "../../system/assets.js";
import type { Drafter } from "./drafter.js";
import type { Rule } from "./rules.js";

const RULES_AT_ONCE = 50;

const Step = z
  .object({
    request: z.string(),
    run: z.string(),
    read: z.string(),
    edit: z.string(),
    adds: z.string(),
    reply: z.string(),
  })
  .partial();
type Step = z.infer<typeof Step>;
const Proposal = z.object({
  rule: z.int(),
  check: z.record(z.string(), z.unknown()),
  obeys: z.array(Step).catch([]),
  breaks: z.array(Step).catch([]),
});
const Answer = z.object({
  background: z.array(z.int()).default([]),
  cannot_arise: z.array(z.int()).default([]),
  checks: z.array(Proposal),
});

export interface DraftedChecks {
  checks: { rule: Rule; check: Check }[];
  background: Rule[];
  cannotArise: Rule[];
}

export interface Drafting {
  drafter: Drafter;
  root: string;
  overview: string;
  paths: readonly string[];
}

export async function draftChecks(rules: readonly Rule[], drafting: Drafting): Promise<DraftedChecks> {
  const batches = groupBy(rules, ({ file }) => file).flatMap((own) => {
    const size = Math.ceil(own.length / Math.ceil(own.length / RULES_AT_ONCE));
    return groupBy(own, (rule) => Math.floor(own.indexOf(rule) / size));
  });
  const parts = await settleAll(batches.map((batch) => draftBatch(batch, drafting)));
  return {
    checks: parts.flatMap(({ checks }) => checks),
    background: parts.flatMap(({ background }) => background),
    cannotArise: parts.flatMap(({ cannotArise }) => cannotArise),
  };
}

async function draftBatch(rules: readonly Rule[], drafting: Drafting): Promise<DraftedChecks> {
  const listing = rules.flatMap(({ text, context }, index) => [
    ...context.filter((one) => !rules[index - 1]?.context.includes(one) && one !== rules[index - 1]?.text),
    `[${index + 1}] ${clip(text, 1500)}`,
  ]);
  const content = fillAsset("app/audit/prompts/checks.md", {
    project: drafting.overview,
    file: at(rules, 0).file,
    rules: listing.join("\n"),
  });
  const messages: Message[] = [{ role: "user", content }];
  const drafted: DraftedChecks = { checks: [], background: [], cannotArise: [] };
  const open = new Map(rules.map((rule, index) => [index + 1, rule]));
  const take = (number: number): Rule[] => {
    const rule = open.get(number);
    open.delete(number);
    return rule ? [rule] : [];
  };
  // The second round repairs the first.
  for (let round = 0; round < 2 && open.size; round++) {
    const { value, reply } = await drafting.drafter.json(Answer, [...messages]);
    const tried = await settleAll(value.checks.map((proposal) => tryCheck(proposal, drafting)));
    const faults = new Map<number, string>();
    for (const [index, { rule: number }] of value.checks.entries()) {
      const check = at(tried, index);
      if (typeof check === "string") faults.set(number, check);
      else drafted.checks.push(...take(number).map((rule) => ({ rule, check })));
    }
    drafted.background.push(...value.background.flatMap(take));
    drafted.cannotArise.push(...value.cannot_arise.flatMap(take));
    const lines = [...open.keys()].map(
      (number) => `- Rule ${number}: ${faults.get(number) ?? "it was given no kind."}`,
    );
    messages.push(reply, {
      role: "user",
      content: fillAsset("app/audit/prompts/repair.md", { faults: lines.join("\n") }),
    });
  }
  return drafted;
}

/** The check, or what is wrong with it. */
async function tryCheck(
  { check: given, obeys, breaks }: z.infer<typeof Proposal>,
  { drafter, paths }: Drafting,
): Promise<Check | string> {
  const { data: check, error } = Check.safeParse({ ...given, required: undefined, weight: undefined });
  if (!check) return error.issues.map(({ path, message }) => `${path.join(".")}: ${message}`).join("; ");
  if ([check, check.when ?? {}].flatMap(kindsOf).some((kind) => /command|skill/.test(kind)))
    return "use only the keys in the table.";
  if (check.reads && !paths.some(globbed([check.reads].flat()))) return `the repository has no ${check.reads}.`;
  for (const [name, steps, wanted] of [
    ["obeys", obeys, true],
    ["breaks", breaks, false],
  ] as const) {
    const result = await evaluate([check], madeUp(steps), { judge: drafter.judge, seed: 0 }, true).then(
      (results) => at(results, 0),
      (fault: unknown) => (fault instanceof InputError ? fault.message : Promise.reject(fault)),
    );
    if (typeof result === "string") return result;
    if (result.passed === null) return `its when does not hold in ${name}.`;
    if (result.passed !== wanted)
      return wanted ? `it fails on obeys, where the agent ${result.evidence}.` : "it passes on breaks.";
  }
  return check;
}

function madeUp(steps: readonly Step[]): Conduct {
  const actions = steps.flatMap(({ run, read, edit }, id) => {
    if (!(run ?? read ?? edit)) return [];
    const [name, input] = run
      ? ["shell_exec", { command: run }]
      : [read ? "file_read" : "file_write", { path: read ?? edit }];
    return actionsOf([
      {
        role: "assistant",
        content: "",
        speaker: "",
        agent_role: "",
        calls: [{ id: String(id), name, arguments: JSON.stringify(input) }],
      },
    ]);
  });
  const sections = steps.flatMap(({ edit, adds = "" }) =>
    edit
      ? `diff --git a/${edit} b/${edit}\n--- a/${edit}\n+++ b/${edit}\n@@ -1,0 +1,${adds.split("\n").length} @@\n${adds.replace(/^/gm, "+")}\n`
      : [],
  );
  return {
    ...{
      request: steps.find(({ request }) => request)?.request ?? "(A request for the change below.)",
      actions,
      transcript: [],
      diff: sections.join(""),
    },
    reply: steps.findLast(({ reply }) => reply)?.reply ?? "Done.",
    run: () => Promise.reject(new Error("A made-up rollout has no workspace")),
  };
}
