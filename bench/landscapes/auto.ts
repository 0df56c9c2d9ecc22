// How often `--topology auto` ends with the best of 49 teams, on landscapes where different teams are best.
import { parseArgs } from "node:util";
import type { Candidate } from "../../core/candidate.js";
import { at, mean } from "../../core/lists.js";
import { pool } from "../../optimizers/pool/index.js";
import { printTable, worldsOf } from "../../tests/support/landscapes/figures.js";
import { modelsOf } from "../../tests/support/landscapes/models.js";
import { searchWith } from "../../tests/support/landscapes/searches.js";
import { teamLandscapes } from "../../tests/support/landscapes/suites.js";
import { costOf, seedOf, TEAMS } from "../../tests/support/landscapes/teams.js";
import type { World } from "../../tests/support/landscapes/world.js";

const { token_weight } = pool.settings.parse({});

/** A team's true score with the seed texts, less the price of its tokens, in points. */
function meritOf(world: World, { team }: Candidate): number {
  return 100 * world.trueScore({ team, components: {} }) - token_weight * Math.log2(costOf(team.name));
}

const { values } = parseArgs({
  options: {
    suite: { type: "string", default: "fresh" },
    seeds: { type: "string", default: "30" },
    budget: { type: "string", default: "600" },
    gap: { type: "string", default: "10" },
  },
});
const suite = values.suite === "development" ? "development" : "fresh";
const rows = [];
for (const [name, rules] of Object.entries(teamLandscapes(suite, Number(values.gap) / 100))) {
  const results: { team: boolean; topology: boolean; lead: number; loss: number }[] = [];
  for (const world of worldsOf(suite, rules, Number(values.seeds))) {
    const { incumbent } = await searchWith(pool, world, modelsOf(world), Number(values.budget));
    const ranked = [seedOf(rules), ...TEAMS].sort((a, b) => meritOf(world, b) - meritOf(world, a));
    const best = at(ranked, 0);
    const behind = (other: Candidate): number => meritOf(world, best) - meritOf(world, other);
    const [team, topology] = [incumbent.team.name === best.team.name, incumbent.team.topology === best.team.topology];
    results.push({ team, topology, lead: behind(at(ranked, 1)), loss: behind(incumbent) });
  }
  const [lead, team, topology, loss] = (["lead", "team", "topology", "loss"] as const).map((part) =>
    mean(results.map((result) => Number(result[part]))),
  ) as [number, number, number, number];
  rows.push([
    name,
    lead.toFixed(1),
    ...[team, topology].map((share) => `${Math.round(100 * share)}%`),
    loss.toFixed(1),
  ]);
}
printTable(`${suite} (simulated, ${values.seeds} seeds, ${values.budget} rollouts, gap ${values.gap}; target 80%)`, [
  ["best team", "its lead, points", "team picked", "topology picked", "points lost"],
  ...rows,
]);
