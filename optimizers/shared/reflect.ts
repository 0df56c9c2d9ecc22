import { type Candidate, isToolText, roleOf, textOf } from "../../core/candidate.js";
import type { Changes, Lab } from "../../core/lab.js";
import { at, unique } from "../../core/lists.js";
import { failed, type Rollout } from "../../core/rollout.js";
import { clipMiddle } from "../../core/text.js";
import { digestOf, workIn } from "./digest.js";
import { rounded } from "./evidence.js";
import { besideText, formatRule, orNone, promptsOf, rulesFor } from "./prompts.js";
import { proposedChange, proposedTexts } from "./proposals.js";
import { dutyOf } from "./team.js";
import { type Trace, tracesOf } from "./traces.js";

const prompt = promptsOf("shared");

/** Components that are rewritten together. */
export type Group = readonly string[];

/** Each role text is a group. All tool texts are one, so that they do not starve the roles of turns. */
export function groupsOf(components: readonly string[]): Group[] {
  const tools = components.filter(isToolText);
  return [...components.filter((name) => !isToolText(name)).map((name) => [name]), ...(tools.length ? [tools] : [])];
}

/** A group's texts as `<text name="…">` blocks, the form that `proposedTexts` reads. */
export function describeTexts(candidate: Candidate, group: Group): string {
  return group.map((name) => `<text name="${name}">\n${textOf(candidate, name)}\n</text>`).join("\n");
}

/** Has the reflection model rewrite one group from a candidate's rollouts. Gives nothing if they hold no trace of it. */
export async function reflect(
  lab: Lab,
  candidate: Candidate,
  group: Group,
  rollouts: readonly Rollout[],
  { feedback = true } = {},
): Promise<Changes | undefined> {
  const component = at(group, 0);
  const role = roleOf(component);
  // Whatever a team of one role says is that role's work, under any of its prompts.
  const view = { shown: group, role: candidate.team.roles.length > 1 ? role : undefined, feedback };
  const records = await describeRollouts(lab, candidate, rollouts, view);
  if (!records) return undefined;
  const task = lab.task.description;
  if (isToolText(component)) {
    const texts = describeTexts(candidate, group);
    const reply = await lab.ask(prompt("rewrite-tools", { task, texts, records, format: formatRule(lab) }));
    return { components: proposedTexts(reply.text, group), reply };
  }
  const values = { task, component, duty: dutyOf(candidate.team, role), text: textOf(candidate, component), records };
  const reply = await lab.ask(prompt("rewrite-role", besideText(lab, { ...values, rules: rulesFor(lab, component) })));
  return proposedChange(candidate, component, reply, "fenced");
}

/** What a request shows of some rollouts. */
export interface View {
  /** The components whose texts the request shows already. */
  shown: Group;
  /** Only this role's work. By default everyone's. */
  role?: string;
  feedback: boolean;
}

/** What the agents were given besides the texts that are shown, once, and then a numbered section for each rollout. */
export async function describeRollouts(
  lab: Lab,
  candidate: Candidate,
  rollouts: readonly Rollout[],
  view: View,
): Promise<string> {
  const traces = (await tracesOf(lab, rollouts))
    .map((trace) => ({ ...trace, entries: trace.entries.filter((one) => !view.role || one.agent_role === view.role) }))
    .filter(({ entries }) => entries.length);
  if (!traces.length) return "";
  const { common, own } = givenIn(lab, candidate, traces, view.shown);
  const records = traces.map((trace, index) => {
    const { outcome, answer } = trace.rollout;
    return prompt("record", {
      number: index + 1,
      input: clipMiddle(trace.input, 3000),
      work: [at(own, index), workOf(trace)]
        .filter(Boolean)
        .map((part) => `${part}\n\n`)
        .join(""),
      outcome,
      answer: orNone(answer),
      feedback: describeGrade(lab, trace.rollout, view.feedback),
    });
  });
  return [common, ...records].filter(Boolean).join("\n\n");
}

/** Nothing for a rollout that only gave its answer. */
function workOf({ rollout: { answer, details }, entries }: Trace): string {
  const [first, second] = workIn(entries);
  if (!second && first?.content.trim() === answer.trim() && !details.votes) return "";
  const votes = details.votes ? `\n[votes] ${clipMiddle(JSON.stringify(details.votes), 600)}` : "";
  return `## What the agent did\n${digestOf(entries, 8000)}${votes}`;
}

/** The score, and with `feedback` the scorer's words and the real fix of a coding row. */
export function describeGrade(lab: Lab, rollout: Rollout, feedback: boolean): string {
  const fix = feedback && failed(rollout) && lab.fixOf(rollout.row);
  return [
    `Score: ${rounded(rollout.score)}`,
    feedback && rollout.feedback,
    fix && `The real fix, which the agent never sees. Learn from it, and do not quote it:\n${clipMiddle(fix, 3000)}`,
  ]
    .filter(Boolean)
    .join("\n");
}

/** The lines that agents were told and that the request shows nowhere else: those of all these rollouts, and each one's own. */
export function givenIn(
  lab: Lab,
  candidate: Candidate,
  traces: readonly Trace[],
  shown: Group,
): { common: string; own: string[] } {
  const known = [lab.task.contract, ...shown.map((name) => textOf(candidate, name))].join("\n");
  const told = traces.map(({ entries, input }) => {
    const work = workIn(entries);
    const elsewhere = [known, input, ...work.map(({ content }) => content)].join("\n");
    const messages = entries.filter((entry) => !work.includes(entry)).map(({ content }) => content.replace(input, ""));
    return unique(messages.flatMap((text) => text.split("\n"))).filter((line) => !elsewhere.includes(line.trim()));
  });
  const shared = at(told, 0).filter((line) => told.every((lines) => lines.includes(line)));
  const tools = Object.keys(candidate.components).filter((name) => isToolText(name) && !shown.includes(name));
  const fixed = [
    clipMiddle(shared.join("\n"), 4000),
    clipMiddle(tools.map((name) => `${name}: ${textOf(candidate, name)}`).join("\n"), 3000),
  ].filter(Boolean);
  const own = told.map((lines) => clipMiddle(lines.filter((line) => !shared.includes(line)).join("\n"), 1500));
  return {
    common: fixed.length ? prompt("given", { text: fixed.join("\n\n") }) : "",
    own: own.map((text) => text && `## Also given\n${text}`),
  };
}
