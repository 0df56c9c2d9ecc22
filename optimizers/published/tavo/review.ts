import { z } from "zod";
import { type Candidate, textOf } from "../../../core/candidate.js";
import { tokensOf } from "../../../core/chat.js";
import type { Lab } from "../../../core/lab.js";
import { settleAll } from "../../../core/lists.js";
import type { Entry } from "../../../core/rollout.js";
import { clip, clipMiddle } from "../../../core/text.js";
import { digestOf } from "../../shared/digest.js";
import { extractJson } from "../../shared/extract.js";
import { orNone, promptsOf } from "../../shared/prompts.js";
import { managerOf, type Part } from "../../shared/team.js";
import { delegationsTo, describeWork, isWork, outputOf, saidBy, type Trace } from "../../shared/traces.js";
import { segmentsOf } from "./segments.js";

const prompt = promptsOf("published/tavo");

const Text = z.string().trim().catch("");
/** A list of texts, or one text alone. Whatever else a model puts there is left out. */
export const Texts = z
  .preprocess((value) => [value].flat(), z.array(Text))
  .transform((texts) => texts.filter(Boolean))
  .catch([]);

const Advice = z.object({
  add: Texts,
  remove: Texts,
  restructure: Texts,
  results: Texts,
  effectiveness: Texts,
  quality: Texts,
  collaboration: Texts,
});
export type Advice = z.infer<typeof Advice>;
export type Review = Advice & { role: string };

/** The first JSON object of the reply. A reply that has none, or was cut off, gives nothing. */
export async function askForJson(lab: Lab, question: string, temperature: number): Promise<object | undefined> {
  const { text, finish } = await lab.ask(question, { temperature });
  const found = finish === "stop" ? extractJson(text) : undefined;
  if (!found) lab.note("Some of the reflection model's replies held no JSON object, and were left out.");
  return found;
}

/** Grades each segment of a rollout if `graded`, and then reviews each role that took part. */
export async function reviewRollout(
  lab: Lab,
  candidate: Candidate,
  parts: readonly Part[],
  trace: Trace,
  graded: boolean,
): Promise<Review[]> {
  const segments = graded ? segmentsOf(trace.entries, managerOf(candidate.team)) : [];
  const context = contextOf(lab, trace);
  const grades = await settleAll(
    segments.map(async (segment, index) => {
      const earlier = orNone(clipMiddle(describeWork(segments.slice(0, index).flat(), 500), 500));
      const question = prompt("grade-segment", {
        context,
        earlier,
        segment: clipMiddle(describeWork(segment, 800), 800),
      });
      const grade = await askForJson(lab, question, 0.3);
      return grade ? [`Segment ${index + 1} (${segment[0]?.speaker}): ${JSON.stringify(grade)}`] : [];
    }),
  );
  const recent = describeWork(trace.entries.filter(isWork).slice(-24), 500);
  const evidence = [`The answer: ${orNone(clip(trace.rollout.answer, 2000))}`, ...grades.flat(), recent].join("\n");
  return reviewRoles(lab, candidate, parts, trace, clip(evidence, 12_000));
}

/** Reviews each role once for each segment that it spoke in. */
export async function reviewSegments(
  lab: Lab,
  candidate: Candidate,
  parts: readonly Part[],
  trace: Trace,
): Promise<Review[]> {
  const review = (entries: Entry[]): Promise<Review[]> =>
    reviewRoles(lab, candidate, parts, { ...trace, entries }, digestOf(entries, 12_000));
  return (await settleAll(segmentsOf(trace.entries, managerOf(candidate.team)).map(review))).flat();
}

async function reviewRoles(
  lab: Lab,
  candidate: Candidate,
  parts: readonly Part[],
  trace: Trace,
  evidence: string,
): Promise<Review[]> {
  const review = async ({ role, duty, component }: Part): Promise<Review[]> => {
    const question = prompt("review-role", {
      role,
      evidence,
      context: contextOf(lab, trace),
      text: textOf(candidate, component),
      tokens: tokensOf(trace.rollout.usage) ?? "an unknown number of",
      tasks: clip(delegationsTo(trace, role).join("\n") || duty, 1000),
      conversation: clipMiddle(describeWork(trace.entries, 1000), 1000),
      outputs: clipMiddle(outputOf(trace, role, 5), 1000),
    });
    const advice = await askForJson(lab, question, 0.5);
    return advice ? [{ role, ...Advice.parse(advice) }] : [];
  };
  return (await settleAll(parts.filter(({ role }) => saidBy(trace, role).length).map(review))).flat();
}

function contextOf({ task, seed: { team } }: Lab, { input, entries, rollout }: Trace): string {
  const turns = entries.filter(({ role }) => role === "assistant").length;
  const values = { task: task.description, topology: team.topology, size: team.size, turns, score: rollout.score };
  return prompt("context", { ...values, input: clipMiddle(input, 2000) });
}
