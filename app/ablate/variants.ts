import type { AblationPart } from "../../core/ablation.js";
import { type Candidate, changedComponents, isToolText, kindOf, makeCandidate, textOf } from "../../core/candidate.js";
import { unique } from "../../core/lists.js";
import type { Topology } from "../../core/topology.js";
import type { WorkFolder } from "../../system/work-folder.js";

/** The studied candidate with one change put back. */
export interface Variant extends Pick<AblationPart, "kind" | "name"> {
  candidate: Candidate;
}

/** One variant per change. A text is put back to its own team's baseline. */
export function variantsOf(studied: Candidate, topology: Topology, folder: WorkFolder): Variant[] {
  const { components, team, demonstrations } = studied;
  const seed = topology.alternatives?.find((other) => other.team.name === team.name) ?? topology.seed;
  const literal = [...(seed.literal ?? []), ...(studied.literal ?? [])];
  const texts = changedComponents(seed, studied).map((name): Variant => {
    const candidate = makeCandidate({ ...components, [name]: textOf(seed, name) }, team, demonstrations, literal);
    return { kind: kindOf(name), name, candidate };
  });
  const shown = unique([...Object.keys(demonstrations), ...Object.keys(seed.demonstrations)])
    .filter((role) => demonstrations[role] !== seed.demonstrations[role])
    .map((role): Variant => {
      const { [role]: _changed, ...others } = demonstrations;
      const before = seed.demonstrations[role];
      const candidate = makeCandidate(
        components,
        team,
        before === undefined ? others : { ...others, [role]: before },
        literal,
      );
      return { kind: "demonstrations", name: `demonstrations/${role}`, candidate };
    });
  if (seed === topology.seed) return [...texts, ...shown];
  return [{ kind: "team", name: "team", candidate: inFirstTeam(studied, topology.seed, folder) }, ...texts, ...shown];
}

/** The baseline's team, with its role texts as they were when the search left it, and the studied tool texts. */
function inFirstTeam(studied: Candidate, seed: Candidate, folder: WorkFolder): Candidate {
  const parents = new Map<string, string | undefined>();
  for (const entry of folder.entries()) {
    if (entry.type === "proposal" && !parents.has(entry.candidate)) parents.set(entry.candidate, entry.parents[0]);
  }
  let ancestor: Candidate | undefined = studied;
  while (ancestor && ancestor.team.name !== seed.team.name) {
    const parent = parents.get(ancestor.id);
    // Each link is followed once, in case a search came back to an earlier candidate.
    parents.delete(ancestor.id);
    ancestor = parent === undefined ? undefined : folder.readCandidate(parent);
  }
  const { components, team, demonstrations, literal } = ancestor ?? seed;
  const tools = Object.entries(studied.components).filter(([name]) => isToolText(name) && name in components);
  return makeCandidate({ ...components, ...Object.fromEntries(tools) }, team, demonstrations, literal);
}
