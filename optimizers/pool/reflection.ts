// What `pool` asks the reflection model, and how it reads the replies.

import { type Candidate, isToolText, textOf } from "../../core/candidate.js";
import { tokensOf } from "../../core/chat.js";
import type { Lab, Reply } from "../../core/lab.js";
import { at, groupBy, maxBy, sortedBy, sum } from "../../core/lists.js";
import { failed, type Rollout } from "../../core/rollout.js";
import { clip } from "../../core/text.js";
import type { Edit } from "../shared/edits.js";
import { extractTagged } from "../shared/extract.js";
import { besideText, bullets, formatRule, promptsOf } from "../shared/prompts.js";
import { proposedEdits, proposedText, proposedTexts } from "../shared/proposals.js";
import { describeRollouts, describeTexts } from "../shared/reflect.js";
import { describeTeam } from "../shared/team.js";
import { overlap } from "../shared/terms.js";
import { tracesOf } from "../shared/traces.js";
import type { Trial } from "./effects.js";

const prompt = promptsOf("pool");
const SHOWN = { complaints: 8, rejected: 8, tools: 6 };

/** Some rollouts of one candidate, and what else is known that bears on them. */
export interface Case {
  candidate: Candidate;
  edits: readonly Edit[];
  rollouts: Rollout[];
  /** A rollout that passed, on one of these rows if there is one. */
  contrast?: Trial;
}

/** One text as reflection would have it, and the rows that it gives as its reason. */
export interface Rewrite {
  component: string;
  text: string;
  rows: string[];
}

export async function reflect(
  lab: Lab,
  subject: Case,
  trials: readonly Trial[],
  rejected: readonly string[],
): Promise<{ reply: Reply; rewrites: Rewrite[]; deliberate: boolean }> {
  const { candidate, rollouts } = subject;
  const names = lab.editable(candidate);
  const [only = "", other] = names;
  const keep = [...new Set(names.flatMap((name) => lab.describe(name).keep))];
  const reply = await lab.ask(
    prompt(
      "reflect",
      besideText(lab, {
        aim: prompt(`aim-${lab.objective.kind}`, {}),
        task: lab.task.description,
        team: describeTeam(candidate),
        texts: other ? describeTexts(candidate, names) : `<current_text>\n${textOf(candidate, only)}\n</current_text>`,
        name: only,
        picture: [
          describeCounts(trials),
          rejected.length > 0 &&
            `These edits were tried, and did harm or nothing. Do not suggest them again:\n${bullets(rejected.slice(0, SHOWN.rejected))}`,
        ]
          .filter(Boolean)
          .join("\n\n"),
        records: [
          await describeRollouts(lab, rollouts, undefined, true),
          lab.objective.kind === "cost" && (await describeSpending(lab, rollouts)),
          await describeContrast(lab, subject),
        ]
          .filter(Boolean)
          .join("\n\n"),
        rules: [
          keep.length ? `\n- Keep these placeholders as they are, and add no others: ${keep.join(" ")}` : "",
          names.some(isToolText) ? "\n- A tool's name, types and behaviour are fixed. Only its words can change." : "",
          ...names.flatMap((name) => lab.describe(name).purpose ?? []).map((purpose) => `\n- ${purpose}`),
          formatRule(lab),
        ].join(""),
      }),
    ),
  );
  const rewrites = reply.finish === "stop" ? rewritesIn(reply.text, subject, names) : [];
  return { reply, rewrites, deliberate: /<edit\b/.test(reply.text) };
}

/** The feedback that recurs, over all rollouts so far. A few examples cannot show that. */
function describeCounts(trials: readonly Trial[]): string {
  const failures = trials.map(({ rollout }) => rollout).filter(failed);
  const counted = (what: string, texts: string[]): string[] =>
    groupBy(texts.filter(Boolean), (text) => text).flatMap((same) =>
      same.length > 1 ? `${same.length} ${what} ${JSON.stringify(same[0])}` : [],
    );
  const lines = [
    ...counted(
      "had the feedback",
      failures.map(({ feedback }) => clip(at(feedback.split("\n"), 0), 120)),
    ),
    ...counted(
      "answered",
      failures.map(({ answer }) => (answer.length <= 60 && !answer.includes("\n") ? answer : "")),
    ),
    ...counted(
      "ended as",
      failures.map(({ outcome }) => (outcome === "answered" ? "" : outcome)),
    ),
  ];
  const commonest = sortedBy(lines, (line) => Number.parseInt(line, 10)).slice(0, SHOWN.complaints);
  return `So far ${failures.length} of ${trials.length} rollouts fell short.${lines.length ? ` Of those:\n${bullets(commonest)}` : ""}`;
}

async function describeContrast(lab: Lab, { rollouts, edits, contrast }: Case): Promise<string> {
  const record = contrast && (await describeRollouts(lab, [contrast.rollout], undefined, true));
  if (!contrast || !record) return "";
  const number = rollouts.findIndex(({ row }) => row === contrast.rollout.row) + 1;
  const since = edits.filter((edit) => edit.text && !contrast.edits.includes(edit)).map(({ text }) => text.trim());
  const broke =
    number && since.length
      ? `\n\nThat run did not have these sentences, so one of them may have broken it:\n${bullets(since)}`
      : "";
  return `# For contrast: ${number ? `a run that passed example ${number}` : "another example, which passed"}${record.replace(/^.*/, "")}${broke}`;
}

async function describeSpending(lab: Lab, rollouts: readonly Rollout[]): Promise<string> {
  const lines = (await tracesOf(lab, rollouts)).map(({ rollout: { usage }, entries }, index) => {
    const calls = entries.flatMap((entry) => entry.calls ?? []);
    const returned = (id: string): number => entries.find(({ call_id }) => call_id === id)?.content.length ?? 0;
    const tools = groupBy(calls, ({ name }) => name).map((same) => ({
      name: same[0]?.name,
      count: same.length,
      size: sum(same.map(({ id }) => returned(id))),
    }));
    const largest = sortedBy(tools, ({ size }) => size)
      .slice(0, SHOWN.tools)
      .map(({ name, count, size }) => ` ${count} calls of ${name} returned ${size} characters.`);
    return `Example ${index + 1} took ${tokensOf(usage) ?? "unknown"} tokens in ${usage.requests} requests, and wrote ${usage.output ?? "some"} of them.${largest.join("")}`;
  });
  return `# Where the tokens went\n\n${bullets(lines)}`;
}

/** Edits in the form that was asked for. A weak model gives whole texts instead, by name or in one fence. */
export function rewritesIn(
  reply: string,
  { candidate, rollouts }: Pick<Case, "candidate" | "rollouts">,
  names: readonly string[],
): Rewrite[] {
  const all = rollouts.map(({ row }) => row);
  if (/<edit\b/.test(reply)) {
    return proposedEdits(reply, candidate, names).map(({ examples, ...rewrite }) => {
      const cited = examples.flatMap((number) => all[number - 1] ?? []);
      return { ...rewrite, rows: cited.length ? cited : all };
    });
  }
  const texts = Object.entries(proposedTexts(reply, names));
  if (texts.length) return texts.map(([component, text]) => ({ component, text, rows: all }));
  const current = names.length === 1 ? textOf(candidate, at(names, 0)) : "";
  const text = /```|<current_text>/.test(reply) && proposedText(reply, "fenced", current);
  return text ? [{ component: maxBy(names, (name) => overlap(textOf(candidate, name), text)), text, rows: all }] : [];
}

/** The groups of wordings that the model takes to mean the same. Nothing, if its reply is no such list. */
export async function askForGroups(lab: Lab, wordings: readonly Edit[]): Promise<Edit[][] | undefined> {
  const list = wordings.map(
    ({ component, text }, index) => `${index + 1}. (${component}) ${clip(text.trim(), 400).replace(/\s+/g, " ")}`,
  );
  const { text, finish } = await lab.ask(prompt("group", { list: list.join("\n") }), { temperature: 0 });
  const free = new Set(wordings);
  const groups = extractTagged(text, "same").flatMap((numbers) => {
    // A weak model copies each sentence after its number, and a sentence may hold numbers of its own.
    const named = (numbers.replace(/^(\s*\d+)\. \(.*/gm, "$1").match(/\d+/g) ?? [])
      .flatMap((number) => wordings[Number(number) - 1] ?? [])
      .filter((one) => free.delete(one));
    return groupBy(named, ({ component }) => component);
  });
  const isLump = wordings.length > 5 && groups.some((group) => 2 * group.length > wordings.length);
  return finish === "stop" && groups.length && !isLump ? groups : undefined;
}
