import { type Candidate, isToolText, roleOf, textOf } from "../../../core/candidate.js";
import type { Changes, Lab } from "../../../core/lab.js";
import { at } from "../../../core/lists.js";
import type { Entry, Rollout } from "../../../core/rollout.js";
import { clipMiddle } from "../../../core/text.js";
import { digestOf } from "../../shared/digest.js";
import { besideText, promptsOf, rulesFor } from "../../shared/prompts.js";
import { proposedChange } from "../../shared/proposals.js";
import { describeGrade, type Group, givenIn, reflect } from "../../shared/reflect.js";
import { describeTeam } from "../../shared/team.js";
import { saidBy, type Trace, tracesOf } from "../../shared/traces.js";

const prompt = promptsOf("published/mamut-gepa");

/** Rewrites one role from the whole team's transcripts. Tool texts belong to no role, and are rewritten as in GEPA. */
export async function reflectOnTeam(
  lab: Lab,
  candidate: Candidate,
  group: Group,
  rollouts: readonly Rollout[],
  feedback: boolean,
): Promise<Changes | undefined> {
  const component = at(group, 0);
  if (isToolText(component)) return reflect(lab, candidate, group, rollouts, { feedback });
  const role = roleOf(component) ?? component;
  const { roles } = candidate.team;
  const own = (trace: Trace): Entry[] => saidBy(trace, roles.length > 1 ? role : at(roles, 0).name);
  const traces = (await tracesOf(lab, rollouts)).filter((trace) => own(trace).length);
  if (!traces.length) return undefined;

  const records = traces.map((trace, index) => {
    return prompt("record", {
      number: index + 1,
      role,
      input: clipMiddle(trace.input, 3000),
      team: digestOf(trace.entries, 12_000),
      own: digestOf(own(trace), 4000),
      feedback: `Outcome: ${trace.rollout.outcome}\n${describeGrade(lab, trace.rollout, feedback)}`,
    });
  });
  const text = textOf(candidate, component);
  const { common } = givenIn(lab, candidate, traces, group);
  const values = besideText(lab, { task: lab.task.description, team: describeTeam(candidate), role, text });
  const reply = await lab.ask(
    prompt("rewrite", {
      ...values,
      rules: rulesFor(lab, component),
      records: [common, ...records].filter(Boolean).join("\n\n"),
    }),
    { temperature: 0.7 },
  );
  return proposedChange(candidate, component, reply, { tag: "instruction" });
}
