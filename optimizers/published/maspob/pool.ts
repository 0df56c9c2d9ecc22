import { type Candidate, textOf } from "../../../core/candidate.js";
import type { Changes, Lab } from "../../../core/lab.js";
import { at, range, unique } from "../../../core/lists.js";
import { branches } from "../../shared/branches.js";
import { extractItems } from "../../shared/extract.js";
import { besideText, bullets, formatRule, orNone, promptsOf } from "../../shared/prompts.js";
import { proposedText } from "../../shared/proposals.js";
import { type Part, toolNames } from "../../shared/team.js";

const prompt = promptsOf("published/maspob");
const TRIES = 3;
/** Requests for each variant that is wanted, since some repeat or fail. */
const SURPLUS = 1.5;
const PRESETS = 10;

/** Restyled texts for one role that keep its interface, in the order asked for. No trace is shown. */
export async function draftVariants(lab: Lab, { role, component }: Part, wanted: number): Promise<Changes[]> {
  const text = textOf(lab.seed, component);
  const tokens = interfaceOf(text, lab.seed);
  const values = besideText(lab, {
    role,
    text,
    format: formatRule(lab),
    task: lab.task.description,
    topology: lab.seed.team.topology,
  });
  const drafts = await branches(lab, range(Math.ceil(wanted * SURPLUS)), async (scope, index) => {
    const question = prompt("restyle", { ...values, tokens: orNone(tokens.join("  ")), style: styleOf(scope, index) });
    for (let tries = 0; tries < TRIES; tries++) {
      const reply = await scope.ask(question, { temperature: 0.5 });
      const variant = proposedText(reply.text, "bare", text);
      if (reply.finish === "stop" && isValid(variant, text, lab.seed)) return [variant];
    }
    return [];
  });
  return unique(drafts.flat()).map((variant) => ({ components: { [component]: variant } }));
}

/** The baseline, then the first drafts that the lab allows, up to `size`. */
export function fillPool(lab: Lab, { role, editable }: Part, drafts: readonly Changes[], size: number): Candidate[] {
  const pool = [lab.seed];
  for (const draft of drafts) {
    const variant = pool.length < size && lab.propose([lab.seed], draft);
    if (variant) pool.push(variant);
  }
  if (editable && pool.length < size) {
    lab.note(`Only ${pool.length - 1} of ${size - 1} variants for ${role} were valid, so its pool is smaller.`);
  }
  return pool;
}

export function isValid(variant: string, baselineText: string, seed: Candidate): boolean {
  const fits = variant.length >= 40 && variant.length <= 4 * Math.max(2000, baselineText.length);
  return fits && interfaceOf(variant, seed).join("\n") === interfaceOf(baselineText, seed).join("\n");
}

/** What other parts of the system may rely on: placeholders, identifiers, tags, fence languages, tools and roles. */
function interfaceOf(text: string, { team, components }: Candidate): string[] {
  const marked = text.match(/\{\{?[^{}\n]{1,80}\}\}?|```\w{1,40}|`[\w./()-]{1,80}`|<\/?[A-Za-z][\w-]{0,40}>/g) ?? [];
  const names = new Set([...team.roles.map(({ name }) => name), ...toolNames(components)]);
  const words = (text.match(/\w+(?:-\w+)*/g) ?? []).filter(
    (word) => names.has(word) || word.startsWith("delegate_to_"),
  );
  return unique([...marked, ...words]).sort();
}

/** One phrasing on each axis. The first requests take the columns of the table, which were written to agree. */
function styleOf(lab: Lab, request: number): string {
  const phrasings = extractItems(prompt("styles", {})).map((line) => {
    const [axis, ...options] = line.split(" | ");
    return `${axis}: ${request < PRESETS ? at(options, request) : lab.random.pick(options)}`;
  });
  return bullets(phrasings);
}
