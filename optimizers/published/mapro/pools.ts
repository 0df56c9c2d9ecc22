import { type Candidate, textOf } from "../../../core/candidate.js";
import type { Changes, Lab } from "../../../core/lab.js";
import { at, range, settleAll } from "../../../core/lists.js";
import { extractItems, extractTagged } from "../../shared/extract.js";
import { orNone, promptsOf, rulesFor } from "../../shared/prompts.js";
import { proposedChange, proposedText } from "../../shared/proposals.js";
import type { Part } from "../../shared/team.js";
import { variantsOf } from "../../shared/variants.js";
import type { Feedback } from "./blame.js";

const prompt = promptsOf("published/mapro");

/** The best candidate, then its usable variants, padded with the best to `size`. */
export function fillPool(lab: Lab, best: Candidate, changes: readonly Changes[], size: number): Candidate[] {
  const variants = variantsOf(lab, best, changes);
  return range(size).map((slot) => variants[slot - 1] ?? best);
}

/** The first pool's texts, from one call. */
export async function reword(lab: Lab, { role, component, editable }: Part, count: number): Promise<Changes[]> {
  if (!editable) return [];
  const question = prompt("reword", {
    role,
    count,
    rules: rulesFor(lab, component),
    text: textOf(lab.seed, component),
  });
  const reply = await lab.ask(question, { temperature: 0.7 });
  const texts = readRewordings(reply.text, reply.finish === "stop").slice(0, count);
  if (!texts.length) return [{ components: { [component]: "" }, reply }];
  return texts.map((text) => ({ components: { [component]: text } }));
}

/** The tagged blocks of a reply, else its list items, else its lines. The last line of a cut-off reply is incomplete. */
export function readRewordings(reply: string, whole: boolean): string[] {
  const bare = (text: string): string => proposedText(text, "bare");
  if (reply.includes("<variant>")) return extractTagged(reply, "variant").map(bare).filter(Boolean);
  const lines = reply.split("\n").slice(0, whole ? undefined : -1);
  const items = extractItems(lines.join("\n"));
  return items.length
    ? items
    : lines.map((line) => bare(line)).filter((line) => /\w/.test(line) && !line.endsWith(":"));
}

/** Rewrites of the best prompt, by each operator in turn. */
export function mutate(
  lab: Lab,
  { role, component, editable }: Part,
  best: Candidate,
  { overall, blame, round, count }: Feedback & { round: number; count: number },
): Promise<Changes[]> {
  const operators = extractItems(prompt("operators", {}));
  const values = { role, overall, round, text: textOf(best, component), blame: orNone(blame.get(role) ?? "") };
  return settleAll(
    range(editable ? count : 0).map(async (slot) => {
      const question = prompt("mutate", {
        rules: rulesFor(lab, component),
        ...values,
        slot: slot + 1,
        operator: at(operators, slot % operators.length),
      });
      return proposedChange(best, component, await lab.ask(question, { temperature: 0.7 }), "bare");
    }),
  );
}
