// How `race` splits one rewrite, and joins several.

import type { Candidate } from "../../core/candidate.js";
import { range, unique } from "../../core/lists.js";
import type { Edit } from "../shared/edits.js";
import { collide, editsOf } from "../shared/edits.js";

/** Several children's edits together. A sentence that an earlier child added is not added again. */
export function poolEdits(parent: Candidate, children: readonly Candidate[]): Edit[] {
  const pooled: Edit[] = [];
  const repeats = (edit: Edit): boolean =>
    !edit.drops && pooled.some(({ component, text }) => component === edit.component && text === edit.text);
  for (const child of children) pooled.push(...editsOf(parent, child).filter((edit) => !repeats(edit)));
  return pooled;
}

/** A rewrite in up to four parts: all that it did to old sentences, and what it added, in thirds. */
export function partsOf(edits: readonly Edit[]): Edit[][] {
  const added = edits.filter((edit) => !edit.drops);
  const size = Math.ceil(added.length / 3);
  const thirds = range(3).map((third) => added.slice(third * size, (third + 1) * size));
  return [edits.filter((edit) => edit.drops), ...thirds].filter((part) => part.length);
}

/** The components in which two of these edits rewrite one sentence differently. */
export function collisions(edits: readonly Edit[]): string[] {
  const differ = (a: Edit, b: Edit): boolean => a.text !== b.text || a.place !== b.place || a.drops !== b.drops;
  return unique(
    edits.filter((a) => edits.some((b) => collide(a, b) && differ(a, b))).map(({ component }) => component),
  );
}
