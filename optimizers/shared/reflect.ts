import { type Candidate, isToolText, roleOf, textOf } from "../../core/candidate.js";
import type { Changes, Lab } from "../../core/lab.js";
import { at } from "../../core/lists.js";
import type { Entry, Rollout } from "../../core/rollout.js";
import { clipMiddle } from "../../core/text.js";
import { besideText, orNone, promptsOf, rulesFor } from "./prompts.js";
import { proposedChange, proposedTexts } from "./proposals.js";
import { dutyOf } from "./team.js";
import { describeWork, type Trace, tracesOf } from "./traces.js";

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
  const records = await describeRollouts(lab, rollouts, candidate.team.roles.length > 1 ? role : undefined, feedback);
  if (!records) return undefined;
  const task = lab.task.description;
  if (isToolText(component)) {
    const reply = await lab.ask(prompt("rewrite-tools", { task, texts: describeTexts(candidate, group), records }));
    return { components: proposedTexts(reply.text, group), reply };
  }
  const values = { task, component, duty: dutyOf(candidate.team, role), text: textOf(candidate, component), records };
  const reply = await lab.ask(prompt("rewrite-role", besideText(lab, { ...values, rules: rulesFor(lab, component) })));
  return proposedChange(candidate, component, reply, "fenced");
}

/** One numbered section per rollout in which `role` took part, showing that role's work, or everyone's. */
export async function describeRollouts(
  lab: Lab,
  rollouts: readonly Rollout[],
  role: string | undefined,
  feedback: boolean,
): Promise<string> {
  const own = (trace: Trace): Entry[] => trace.entries.filter((entry) => !role || entry.agent_role === role);
  const traces = (await tracesOf(lab, rollouts)).filter((trace) => own(trace).length);
  const records = traces.map((trace, index) => {
    const { outcome, answer, score, details } = trace.rollout;
    const work = [
      role ? handedTo(own(trace), trace.input) : "",
      clipMiddle(describeWork(own(trace), 1200), 8000),
      details.votes ? `[votes] ${clipMiddle(JSON.stringify(details.votes), 600)}` : "",
    ];
    return prompt("record", {
      number: index + 1,
      input: clipMiddle(trace.input, 3000),
      work: work.filter(Boolean).join("\n"),
      outcome,
      answer: orNone(clipMiddle(answer, 2000)),
      feedback: `Score: ${score}${feedback ? `\n${trace.rollout.feedback}` : ""}`,
    });
  });
  return records.join("\n\n");
}

/** What a role was told besides the row itself: a role cannot be blamed for a bad hand-off. */
function handedTo(entries: readonly Entry[], input: string): string {
  const heard = entries.filter(({ role }) => role === "user").map(({ content }) => content.replace(input, "").trim());
  const text = heard.filter(Boolean).join("\n");
  return text && `[received] ${clipMiddle(text, 1500)}`;
}
