import { type Candidate, textOf } from "../../../core/candidate.js";
import { hash } from "../../../core/hash.js";
import type { Changes, Lab } from "../../../core/lab.js";
import { both, branches } from "../../shared/branches.js";
import { besideText, formatRule, promptsOf, rulesFor } from "../../shared/prompts.js";
import { proposedChange, proposedText } from "../../shared/proposals.js";
import type { Part } from "../../shared/team.js";
import type { Trace } from "../../shared/traces.js";
import { combine, variantsOf } from "../../shared/variants.js";
import { digestOf, editsOf } from "./digest.js";
import { reviewRollout, reviewSegments } from "./review.js";

const prompt = promptsOf("published/tavo");

/** The baseline with one block of shared rules after every role's text. With `hybrid`, each text is rewritten first. */
export async function reviseTogether(
  lab: Lab,
  current: Candidate,
  parts: readonly Part[],
  traces: readonly Trace[],
  { hybrid, graded }: { hybrid: boolean; graded: boolean },
): Promise<Candidate> {
  const reviews = await branches(lab, traces, (scope, trace) => reviewRollout(scope, current, parts, trace, graded));
  const digest = await digestOf(lab, reviews.flat());
  const editable = parts.filter((part) => part.editable);
  const [reply, rewrites] = await both(
    lab,
    (scope) =>
      scope.ask(prompt("distil", { task: lab.task.description, digest: digest || "(none)", format: formatRule(lab) }), {
        temperature: 0.5,
      }),
    (outer) =>
      branches(outer, hybrid && digest ? editable : [], (scope, part) => rewrite(scope, lab.seed, part, digest)),
  );
  const base = combine(lab, lab.seed, variantsOf(lab, lab.seed, rewrites));
  const rules = proposedText(reply.text, "bare");
  const texts = editable.map(({ component }) => [component, withRules(textOf(base, component), rules)]);
  return lab.propose([base], { components: rules ? Object.fromEntries(texts) : {}, reply }) ?? base;
}

/** The paper's way: each role's current text is rewritten from its own segments' reviews, and nothing is shared. */
export async function reviseApart(
  lab: Lab,
  current: Candidate,
  parts: readonly Part[],
  traces: readonly Trace[],
): Promise<Candidate> {
  const editable = parts.filter((part) => part.editable);
  const reviews = (
    await branches(lab, traces, (scope, trace) => reviewSegments(scope, current, editable, trace))
  ).flat();
  const rewrites = await branches(lab, editable, async (scope, part) => {
    const edits = editsOf(reviews.filter(({ role }) => role === part.role));
    if (!edits) return [];
    const merged = await scope.ask(prompt("merge", { role: part.role, edits }), { temperature: 0.5 });
    return [await rewrite(scope, current, part, (merged.finish === "stop" && merged.text.trim()) || edits)];
  });
  return combine(lab, current, variantsOf(lab, current, rewrites.flat()));
}

async function rewrite(lab: Lab, from: Candidate, { role, component }: Part, advice: string): Promise<Changes> {
  const question = prompt(
    "rewrite",
    besideText(lab, {
      role,
      advice,
      rules: rulesFor(lab, component),
      task: lab.task.description,
      text: textOf(from, component),
    }),
  );
  return proposedChange(from, component, await lab.ask(question, { temperature: 0.5 }), "bare");
}

function withRules(text: string, block: string): string {
  return prompt("block", { text: text.trim(), block, mark: hash(block).slice(0, 8) });
}
