// `pool` beside `race` and PyPI's gepa: true gain, reflection tokens, savings and time. All of it is simulated.
// GEPA_PYTHON=… npm run -s bench -- bench/landscapes/pool.ts [--part real|older|cost|time] [--method pool|race|gepa]
import { parseArgs } from "node:util";
import type { Lab, Method } from "../../core/lab.js";
import { at, mean } from "../../core/lists.js";
import { pool } from "../../optimizers/pool/index.js";
import { race } from "../../optimizers/race/index.js";
import { startEndpoint } from "../../tests/support/landscapes/endpoint.js";
import { estimate, gainOf, printTable, worldsOf } from "../../tests/support/landscapes/figures.js";
import { modelsOf } from "../../tests/support/landscapes/models.js";
import { REAL_SUITES } from "../../tests/support/landscapes/real-suites.js";
import { type Outcome, searchWith } from "../../tests/support/landscapes/searches.js";
import { type Landscape, SUITES } from "../../tests/support/landscapes/suites.js";
import { searchWithPeer } from "./peer.js";

const BUDGETS = [200, 600];
const PEER_BUDGETS = [600, 2000];
const TIMED = { seeds: 3, rolloutMs: 100, reflectionMs: 300, slots: 64 };
const METHODS: Record<string, Method> = { pool, race };

const { values } = parseArgs({
  options: {
    suite: { type: "string", default: "fresh" },
    seeds: { type: "string", default: "30" },
    method: { type: "string", multiple: true, default: ["pool", "race", "gepa"] },
    part: { type: "string", multiple: true, default: ["real", "older", "cost", "time"] },
  },
});
const suite = values.suite === "development" ? "development" : "fresh";
const seeds = Number(values.seeds);
const { wasteful, ...shaped } = REAL_SUITES[suite];
const endpoint = await startEndpoint();

async function searches(
  method: Method,
  rules: Landscape,
  budget: number,
  objective?: Lab["objective"],
): Promise<Outcome[]> {
  const outcomes: Outcome[] = [];
  for (const world of worldsOf(suite, rules, seeds))
    outcomes.push(await searchWith(method, world, modelsOf(world), budget, { objective }));
  return outcomes;
}

function rowOf(name: string, byLandscape: Outcome[][]): string[] {
  const tokens = mean(byLandscape.flat().map(({ reflectionTokens }) => reflectionTokens));
  return [name, ...byLandscape.map((outcomes) => estimate(outcomes.map(gainOf))), (tokens / 1000).toFixed(0)];
}

async function printGains(landscapes: Record<string, Landscape>, withPeer: boolean): Promise<void> {
  const rows = [["Method and rollouts", ...Object.keys(landscapes), "Reflection tokens, thousands"]];
  for (const [name, method] of Object.entries(METHODS).filter(([one]) => values.method.includes(one)))
    for (const budget of BUDGETS) {
      const outcomes = [];
      for (const rules of Object.values(landscapes)) outcomes.push(await searches(method, rules, budget));
      rows.push(rowOf(`${name}, ${budget}`, outcomes));
    }
  const theirs: Outcome[][][] = [];
  for (const rules of withPeer ? Object.values(landscapes) : [])
    theirs.push(await searchWithPeer(endpoint, worldsOf(suite, rules, seeds), PEER_BUDGETS, { use_merge: true }));
  for (const [index, budget] of withPeer ? PEER_BUDGETS.entries() : [])
    rows.push(
      rowOf(
        `gepa package, ${budget}`,
        theirs.map((checkpoints) => at(checkpoints, index)),
      ),
    );
  printTable(`True gain in points (simulated, ${suite}, ${seeds} seeds)`, rows);
}

async function printSaving(): Promise<void> {
  const outcomes = await searches(pool, wasteful, 400, { kind: "cost", margin: 2 });
  const saved = outcomes.map(({ world, incumbent }) => 100 * (1 - world.trueCost(incumbent)));
  const worse = outcomes.filter((outcome) => gainOf(outcome) < -2).length;
  printTable(`--objective cost (simulated, ${suite}, ${seeds} seeds; target 25% saved, at most 2 points lost)`, [
    ["Rollouts", "True gain in points", "Reflection tokens, thousands", "Saved, %", "Lost over 2 points"],
    [...rowOf("400", [outcomes]), estimate(saved), `${worse} of ${seeds}`],
  ]);
}

async function printTime(): Promise<void> {
  const { rolloutMs, reflectionMs, slots } = TIMED;
  const [ours, theirs]: [Outcome[], Outcome[]] = [[], []];
  for (const world of worldsOf(suite, shaped.real, TIMED.seeds)) {
    const models = endpoint.connect(endpoint.serve(world, rolloutMs, reflectionMs), slots);
    ours.push(await searchWith(pool, world, models, 600));
    theirs.push(...(await searchWithPeer(endpoint, [world], [600], { use_merge: true }, rolloutMs, TIMED)).flat());
  }
  const [own = 0, peer = 0] = [ours, theirs].map((outcomes) => mean(outcomes.map(({ seconds }) => seconds)));
  console.log(
    `\n600 rollouts: pool ${own.toFixed(1)} s, gepa ${peer.toFixed(1)} s, ratio ${(own / peer).toFixed(2)} (target 0.33)`,
  );
}

try {
  if (values.part.includes("real")) await printGains(shaped, values.method.includes("gepa"));
  if (values.part.includes("older")) await printGains(SUITES[suite], false);
  if (values.part.includes("cost")) await printSaving();
  if (values.part.includes("time")) await printTime();
} finally {
  await endpoint.close();
}
