import { type Candidate, changedComponents, textOf } from "../../core/candidate.js";
import { hash } from "../../core/hash.js";
import type { Changes, Lab } from "../../core/lab.js";

/** Has the lab check each change to `base` alone, so that a bad text cannot spoil a combination. Repeats are dropped. */
export function variantsOf(lab: Lab, base: Candidate, changes: readonly Changes[]): Candidate[] {
  const variants = changes.flatMap((change) => lab.propose([base], change) ?? []);
  return [...new Map(variants.map((variant) => [variant.id, variant])).values()];
}

/** `base` with what each of its variants changes. */
export function combine(
  lab: Lab,
  base: Candidate,
  variants: readonly Candidate[],
  demonstrations = base.demonstrations,
): Candidate {
  const parents = [base, ...variants.filter(({ id }) => id !== base.id)];
  const components = Object.fromEntries(
    variants.flatMap((variant) => changedComponents(base, variant).map((name) => [name, textOf(variant, name)])),
  );
  const wanted = hash({ ...base.components, ...components }, base.team, demonstrations);
  return (
    parents.find((one) => hash(one.components, one.team, one.demonstrations) === wanted) ??
    lab.propose(parents, { components, demonstrations }) ??
    base
  );
}

/** The stop reason of a search that has nothing to try, and so spends nothing more. */
export function nothingToTry(lab: Lab): { incumbent: Candidate; stopReason: string } {
  lab.note("The reflection model wrote no usable text, so the baseline stays. Raise its output limit, or use another.");
  return { incumbent: lab.seed, stopReason: "no_proposal" };
}
