// Which role texts are Jinja templates. A user's own prompt is literal text, unless it asks to be one.

import type { Candidate } from "../core/candidate.js";
import { looksLikeJinja, makeCandidate, roleOf, textOf } from "../core/candidate.js";
import { variablesIfValid } from "../core/component.js";
import type { Notice } from "../core/progress.js";
import type { Topology } from "../core/topology.js";

/** Jinja's way to write a brace. A text that uses it is meant as a template. */
const ESCAPE = /\{\{ *(["'])[{}%#]+\1 *\}\}/;

/** `variables` are those that will be filled. Without a list, any may be. */
function isTemplate(text: string, variables: readonly string[] | undefined): boolean {
  const used = variablesIfValid(text);
  if (!used) return false;
  return used.length ? used.some((name) => variables?.includes(name) ?? true) : ESCAPE.test(text);
}

/** The candidate, with each role text marked as literal unless it uses one of `variables`, or the escape. */
export function withLiteralTexts(candidate: Candidate, variables: readonly string[] | undefined): Candidate {
  const { components, team, demonstrations, literal = [] } = candidate;
  const plain = Object.keys(components).filter(
    (name) => looksLikeJinja(textOf(candidate, name)) && !isTemplate(textOf(candidate, name), variables),
  );
  return makeCandidate(components, team, demonstrations, [...literal, ...plain]);
}

/** For a topology whose texts our own agent loop reads. */
export function withLiteralBaselines(
  topology: Topology,
  variables: readonly string[] | undefined,
  notice: Notice,
): Topology {
  const marked = (baseline: Candidate): Candidate => withLiteralTexts(baseline, variables);
  const seed = marked(topology.seed);
  const escaped = Object.keys(seed.components).find(
    (name) => roleOf(name) && ESCAPE.test(textOf(seed, name)) && !seed.literal?.includes(name),
  );
  if (escaped)
    notice(
      `${escaped} escapes its braces, so it is read as a Jinja template. Without escapes it would be taken as written.`,
    );
  return { ...topology, seed, alternatives: topology.alternatives?.map(marked), variables };
}
