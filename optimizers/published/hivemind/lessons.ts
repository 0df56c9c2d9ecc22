import type { Lab, Reply } from "../../../core/lab.js";
import { clip } from "../../../core/text.js";
import { rounded } from "../../shared/evidence.js";
import { extractItems, extractTagged } from "../../shared/extract.js";
import { bullets, formatRule, orNone, promptsOf } from "../../shared/prompts.js";
import { describeWork, saidBy, type Trace } from "../../shared/traces.js";

const prompt = promptsOf("published/hivemind");
const CASES = 6;

/** Asks for lessons from the whole team's runs. The writer sees neither the role's prompt nor any gold answer. */
export function askForLessons(
  lab: Lab,
  target: { role: string; credit: number; cycle: number },
  traces: readonly Trace[],
): Promise<Reply> {
  const describe = (trace: Trace): string =>
    `Input: ${clip(trace.input, 300)}\n${orNone(describeWork(saidBy(trace, target.role).slice(-3), 400))}`;
  const cases = (solved: boolean): string => {
    const matching = traces.filter(({ rollout }) => rollout.score >= 0.5 === solved);
    return orNone(matching.slice(0, CASES).map(describe).join("\n\n"));
  };
  const values = {
    ...target,
    credit: rounded(target.credit),
    task: lab.task.description,
    format: formatRule(lab),
    players: lab.seed.team.players.join(", "),
    failures: cases(false),
    successes: cases(true),
  };
  return lab.ask(prompt("reflect", values), { temperature: 0.7 });
}

/** The last marked block as bullets. Without one, only the reply's list items count. */
export function readLessons(reply: string): string {
  const block = extractTagged(reply, "lessons").at(-1);
  const lines = block?.split("\n").map((line) => extractItems(line)[0] ?? line.trim()) ?? extractItems(reply);
  const placeholder = /^(?:<[^<>]*>|\[[^[\]]*\]|lesson \d+[.:]?|and)$/i;
  return bullets(lines.filter((line) => /\p{L}/u.test(line) && !placeholder.test(line)));
}

export function withLessons(baselineText: string, blocks: readonly string[]): string {
  return prompt("lessons", { text: baselineText.trimEnd(), blocks: blocks.join("\n\n") });
}
