// What the search asks the reflection model, and how it reads the replies.

import { type Candidate, isToolText, textOf } from "../../core/candidate.js";
import type { Lab, Reply } from "../../core/lab.js";
import { at, groupBy, maxBy, sum } from "../../core/lists.js";
import { failed } from "../../core/rollout.js";
import { droppedBy } from "../shared/edits.js";
import { besideText, bullets, formatRule, promptsOf } from "../shared/prompts.js";
import { proposedEdits, proposedText, proposedTexts } from "../shared/proposals.js";
import { describeRollouts, describeTexts } from "../shared/reflect.js";
import { describeTeam } from "../shared/team.js";
import { overlap } from "../shared/terms.js";
import type { Draft, Trial } from "./drafts.js";
import { describeSpending, type History } from "./history.js";

const prompt = promptsOf("pool");
/** In characters. Longer texts are never rewritten whole, and are sent as a prefix that a server can cache. */
const LONG = 6000;
/** What a request for a rewrite shows: so many failures and passes, within so many characters. */
const OVERVIEW = { failures: 18, passes: 6, characters: 24_000 };
const ANGLES = ["angle-examples", "angle-rules"];

/** One text as reflection would have it, and the rows that it gives as its reason. */
export interface Rewrite {
  component: string;
  text: string;
  rows: string[];
}

export interface Answer {
  draft: Draft;
  shown: readonly Trial[];
  reply: Reply;
  rewrites: Rewrite[];
  /** Whether it named its edits. A model that writes the whole text out also loses sentences by accident. */
  deliberate: boolean;
}

export function isLong(lab: Lab, candidate: Candidate): boolean {
  return sum(lab.editable(candidate).map((name) => textOf(candidate, name).length)) > LONG;
}

/** Asks for a few edits, from related rollouts of one draft. */
export async function askForEdits(lab: Lab, shown: readonly Trial[], history: History): Promise<Answer> {
  const draft = at(shown, 0);
  const rollouts = shown.map(({ rollout }) => rollout);
  return ask(lab, draft, shown, "edit", [
    history.brief,
    await describe(lab, draft, shown),
    describeRelapses(shown, history.trials),
    lab.objective.kind === "cost" ? await describeSpending(lab, rollouts) : "",
  ]);
}

/** Asks for one better text, from many rollouts of a draft's stem and all that was tried. Each `turn` has its own angle. */
export async function askForRewrite(lab: Lab, draft: Draft, history: History, turn: number): Promise<Answer> {
  const latest = groupBy(history.trials.toReversed(), ({ rollout }) => rollout.row).map((same) => at(same, 0));
  const failures = lab.random.shuffle(latest.filter(({ rollout }) => failed(rollout)).slice(0, 2 * OVERVIEW.failures));
  const passes = lab.random.shuffle(latest.filter(({ rollout }) => !failed(rollout)));
  for (let share = 1; ; share *= 0.6) {
    const some = (all: Trial[], most: number): Trial[] => all.slice(0, Math.round(share * most));
    const shown = [...some(failures, OVERVIEW.failures), ...some(passes, OVERVIEW.passes)];
    const records = await describe(lab, draft, shown);
    if (records.length > OVERVIEW.characters && share * OVERVIEW.failures > 3) continue;
    const kind = isLong(lab, draft.candidate) ? "merge" : "rewrite";
    return ask(lab, draft, shown, kind, [history.full, records], prompt(at(ANGLES, turn % ANGLES.length), {}));
  }
}

async function ask(
  lab: Lab,
  draft: Draft,
  shown: readonly Trial[],
  kind: "edit" | "merge" | "rewrite",
  evidence: string[],
  angle = "",
): Promise<Answer> {
  const { candidate, stem } = draft;
  const names = lab.editable(candidate);
  const [name = "", other] = names;
  const keep = [...new Set(names.flatMap((one) => lab.describe(one).keep))];
  const rules = [
    keep.length ? `\n- Keep these placeholders as they are, and add no others: ${keep.join(" ")}` : "",
    names.some(isToolText) ? "\n- A tool's name, types and behaviour are fixed. Only its words can change." : "",
    ...new Set(names.flatMap((one) => lab.describe(one).purpose ?? []).map((purpose) => `\n- ${purpose}`)),
    formatRule(lab),
  ].join("");
  // Every request about a long text begins alike, and lists its own draft's edits afterwards.
  const isPrefixed = isLong(lab, stem.candidate);
  const base = isPrefixed ? stem.candidate : candidate;
  const { team } = candidate;
  const opening = prompt(
    "opening",
    besideText(lab, {
      aim: prompt(`aim-${lab.objective.kind}`, {}),
      task: lab.task.description,
      team: team.size > 1 || other ? `\n${describeTeam(candidate)}` : "",
      texts: other ? describeTexts(base, names) : `<current_text>\n${textOf(base, name)}\n</current_text>`,
    }),
  );
  const form = prompt(kind !== "rewrite" ? "form-edits" : other ? "form-texts" : "form-text", { name });
  const rest = [isPrefixed ? describeMade(draft) : "", ...evidence, prompt(kind, { rules, angle }), form];
  const question = rest.filter(Boolean).join("\n\n");
  const reply = await lab.ask(
    isPrefixed
      ? [
          { role: "system", content: opening },
          { role: "user", content: question },
        ]
      : `${opening}\n\n${question}`,
  );
  const rows = shown.map(({ rollout }) => rollout.row);
  const deliberate = /<edit\b/.test(reply.text);
  // A text that was written out whole is a version of the one that was shown.
  const of = isPrefixed && !deliberate ? { stem, edits: [], candidate: base } : draft;
  const rewrites = reply.finish === "stop" && rows.length ? rewritesIn(reply.text, of.candidate, rows, names) : [];
  return { draft: of, shown, reply, rewrites, deliberate };
}

function describe(lab: Lab, { candidate }: Draft, shown: readonly Trial[]): Promise<string> {
  const rollouts = shown.map(({ rollout }) => rollout);
  return describeRollouts(lab, candidate, rollouts, { shown: lab.editable(candidate), feedback: true });
}

function describeMade({ stem, edits }: Draft): string {
  const lines = edits.map((edit) => {
    const [before, after] = [droppedBy(stem.candidate, edit), edit.text.trim()];
    return `${edit.component}: ${before ? `<was>${before}</was> ` : ""}<now>${after}</now>`;
  });
  return lines.length ? `The texts now have these edits. Quote a sentence as it is now.\n${bullets(lines)}` : "";
}

/** Where a row has passed before, the sentences that it did not have then. */
function describeRelapses(shown: readonly Trial[], trials: readonly Trial[]): string {
  const lines = shown.flatMap(({ rollout: now, edits }, index) => {
    const pass = failed(now) && trials.findLast(({ rollout }) => rollout.row === now.row && !failed(rollout));
    const since = pass ? edits.filter((edit) => edit.text && !pass.edits.includes(edit)) : [];
    const named = since.slice(0, 3).map(({ text }) => JSON.stringify(text.trim()));
    return since.length
      ? `Example ${index + 1} passed without ${named.join(", ")}${since[3] ? " and others" : ""}.`
      : [];
  });
  return lines.join("\n");
}

/** Edits in the form that was asked for, or else whole texts, by name or in one fence. */
export function rewritesIn(
  reply: string,
  candidate: Candidate,
  rows: readonly string[],
  names: readonly string[],
): Rewrite[] {
  if (/<edit\b/.test(reply)) {
    return proposedEdits(reply, candidate, names).map(({ examples, ...rewrite }) => {
      return { ...rewrite, rows: examples.flatMap((number) => rows[number - 1] ?? []) };
    });
  }
  const texts = Object.entries(proposedTexts(reply, names));
  if (texts.length) return texts.map(([component, text]) => ({ component, text, rows: [] }));
  const current = names.length === 1 ? textOf(candidate, at(names, 0)) : "";
  const text = /```|<current_text>/.test(reply) && proposedText(reply, "fenced", current);
  return text ? [{ component: maxBy(names, (name) => overlap(textOf(candidate, name), text)), text, rows: [] }] : [];
}
