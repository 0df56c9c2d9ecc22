import { type Candidate, textOf } from "../../../core/candidate.js";
import type { Changes, Lab } from "../../../core/lab.js";
import { range, settleAll } from "../../../core/lists.js";
import { clip } from "../../../core/text.js";
import { besideText, orNone, promptsOf, rulesFor } from "../../shared/prompts.js";
import { proposedChange } from "../../shared/proposals.js";
import type { Part } from "../../shared/team.js";
import { describeWork, isWork, outputOf, type Trace } from "../../shared/traces.js";

const prompt = promptsOf("published/maspo");

/** One rewrite from each share of the batch. The writer sees what was said, but no score and no gold answer. */
export function proposeOffspring(
  lab: Lab,
  parent: Candidate,
  { role, duty, component, terminal }: Part & { terminal: boolean },
  traces: readonly Trace[],
  count: number,
): Promise<Changes[]> {
  const text = textOf(parent, component);
  const { description: task } = lab.task;
  const place = terminal ? "It gives the team's final answer." : "Other agents build on its output.";
  const size = Math.ceil(traces.length / count);
  const shares = range(count).map((share) => traces.slice(share * size, (share + 1) * size));

  const rewrite = async (share: Trace[]): Promise<Changes> => {
    const records = share.map((trace, index) => describe(trace, role, index + 1)).join("\n\n");
    const question = prompt(
      "propose",
      besideText(lab, {
        task,
        role,
        duty,
        place,
        text,
        records,
        rules: rulesFor(lab, component),
      }),
    );
    const reply = await lab.ask(question, { temperature: 0.7 });
    return proposedChange(parent, component, reply, { tag: "prompt" });
  };
  return settleAll(shares.filter((share) => share.length).map(rewrite));
}

function describe(trace: Trace, role: string, number: number): string {
  const others = trace.entries.filter((entry) => isWork(entry) && entry.agent_role !== role).slice(-8);
  return prompt("record", {
    number,
    role,
    input: clip(trace.input, 2000),
    others: orNone(describeWork(others, 400)),
    output: orNone(clip(outputOf(trace, role, 3), 4500)),
  });
}
