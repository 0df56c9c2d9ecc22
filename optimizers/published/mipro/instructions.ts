import { isToolText, roleOf, textOf } from "../../../core/candidate.js";
import type { Changes, Example, Lab, Reply } from "../../../core/lab.js";
import { at } from "../../../core/lists.js";
import { clipMiddle } from "../../../core/text.js";
import { extractItems } from "../../shared/extract.js";
import { besideText, bullets, formatRule, orNone, promptsOf, rulesFor } from "../../shared/prompts.js";
import { proposedChange, proposedTexts } from "../../shared/proposals.js";
import { describeTexts, type Group } from "../../shared/reflect.js";
import { describeTeam } from "../../shared/team.js";
import type { Trace } from "../../shared/traces.js";
import { demonstrationsOf } from "./demonstrations.js";

const prompt = promptsOf("published/mipro");
const SUMMARY = { rows: 10, calls: 10, completions: 5 };

/** A few sentences on the train rows, from notes taken ten rows at a time. */
export async function summarizeData(lab: Lab): Promise<string> {
  const show = (rows: readonly Example[]): string => bullets(rows.map(({ input }) => clipMiddle(input, 1400)));
  const notes: string[] = [];
  for (let call = 0, complete = 0; call < SUMMARY.calls && complete < SUMMARY.completions; call++) {
    const rows = lab.train.slice(call * SUMMARY.rows, (call + 1) * SUMMARY.rows);
    if (!rows.length) break;
    const text = whole(await lab.ask(prompt("observe", { rows: show(rows), notes: orNone(notes.join("\n")) })));
    if (/^\W{0,3}COMPLETE\b/.test(text)) complete++;
    else if (text) notes.push(text);
  }
  return notes.length ? whole(await lab.ask(prompt("summarize", { notes: notes.join("\n") }))) : "";
}

/** Instruction `index` for a group, grounded in the data, the system, a few demonstrations and a random tip. */
export async function proposeInstruction(
  lab: Lab,
  group: Group,
  index: number,
  { summary, sets }: { summary: string; sets: readonly Trace[][] },
): Promise<Changes> {
  const component = at(group, 0);
  const { roles } = lab.seed.team;
  const role = roleOf(component) ?? (roles.find(({ tools }) => tools.length) ?? at(roles, 0)).name;
  const fromIndex = [...sets.slice(index % sets.length), ...sets.slice(0, index % sets.length)].flat();
  const examples = orNone(demonstrationsOf(fromIndex, role).slice(0, 3).join("\n"));
  const tip = lab.random.pick(["(none)", ...extractItems(prompt("tips", {}))]);

  const facts = { task: lab.task.description, team: describeTeam(lab.seed), examples };
  const system = orNone(whole(await lab.ask(prompt("describe-system", facts))));
  const grounds = { ...facts, system, tip, summary: orNone(summary) };
  if (isToolText(component)) {
    const reply = await lab.ask(
      prompt("propose-tools", { ...grounds, texts: describeTexts(lab.seed, group), format: formatRule(lab) }),
    );
    return { components: proposedTexts(reply.text, group), reply };
  }
  const part = orNone(whole(await lab.ask(prompt("describe-role", { ...facts, system, role }))));
  const reply = await lab.ask(
    prompt(
      "propose",
      besideText(lab, { ...grounds, role, part, rules: rulesFor(lab, component), text: textOf(lab.seed, component) }),
    ),
  );
  return proposedChange(lab.seed, component, reply, "bare");
}

/** A description that was cut off is left out. */
function whole({ text, finish }: Reply): string {
  return finish === "stop" ? text.trim() : "";
}
