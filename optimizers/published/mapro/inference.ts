import { at, maxBy, range } from "../../../core/lists.js";

/** A role's log scores. `edge[u][k]` scores its candidate k after candidate u of `parent`, an earlier variable. */
export interface Variable {
  node: number[];
  link?: { parent: number; edge: number[][] };
}

/** The choice with the highest sum of node and edge scores. It is exact, by max-sum over the tree. Ties take the lowest index. */
export function maximize(variables: readonly Variable[]): number[] {
  const beliefs = variables.map(({ node }) => node);
  const given = (index: number, edge: readonly number[] = []): number[] =>
    at(beliefs, index).map((belief, option) => belief + (edge[option] ?? 0));

  for (const [index, { link }] of [...variables.entries()].reverse()) {
    if (!link) continue;
    const message = link.edge.map((edge) => Math.max(...given(index, edge)));
    beliefs[link.parent] = at(beliefs, link.parent).map((belief, option) => belief + at(message, option));
  }
  const choice: number[] = [];
  for (const [index, { link }] of variables.entries()) {
    const scores = given(index, link && at(link.edge, at(choice, link.parent)));
    choice.push(maxBy(range(scores.length), (option) => at(scores, option)));
  }
  return choice;
}
