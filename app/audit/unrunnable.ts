import { programsIn, tryPrograms } from "../../coding/programs.js";
import type { Task } from "../../core/task.js";
import { checksByRule } from "./evidence.js";
import type { ReadRule } from "./reading.js";

/** Settles the rules that are checked by a program which the sandbox lacks, since no agent could follow them there. */
export async function settleUnrunnable(task: Task, rules: readonly ReadRule[]): Promise<ReadRule[]> {
  const { byRule } = checksByRule(task, rules);
  const row = task.rows.find(({ id }) => [...byRule.values()].some((checks) => checks.has(id)));
  const needs = (rule: ReadRule): string[] => {
    const asked = [...(byRule.get(rule)?.values() ?? [])].flat().flatMap(({ runs, judge }) => [runs, judge]);
    return programsIn(rule.text).filter((program) => asked.join().includes(program));
  };
  const needy = rules.filter((rule) => needs(rule).length);
  if (!row || !needy.length) return [...rules];
  const episode = await task.open(row, { relayed: false });
  try {
    const shell = episode.workspace?.shell;
    const { missing = [] } = shell
      ? await tryPrograms(
          shell,
          needy.map(({ text }) => text),
        )
      : {};
    return rules.map((rule) => {
      const lacking = needs(rule).filter((program) => missing.includes(program));
      const why = `The sandbox has no ${lacking.join(" or ")}. Add its conda-forge package under tools in the cases' file.`;
      return lacking.length ? { ...rule, settled: { verdict: "cannot tell", why } } : rule;
    });
  } finally {
    await episode.close?.();
  }
}
