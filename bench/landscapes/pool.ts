// `pool` beside an earlier `race` and PyPI's gepa: true gain, honesty, tokens, savings and time. All of it is simulated.
// GEPA_PYTHON=… npm run -s bench -- bench/landscapes/pool.ts --rival CHECKOUT [--part gain|package|cost|time]
import { resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { parseArgs } from "node:util";
import type { Lab, Method } from "../../core/lab.js";
import { at, mean } from "../../core/lists.js";
import { pool } from "../../optimizers/pool/index.js";
import { startEndpoint } from "../../tests/support/landscapes/endpoint.js";
import { estimate, gainOf, printTable, worldsOf } from "../../tests/support/landscapes/figures.js";
import { modelsOf } from "../../tests/support/landscapes/models.js";
import { REAL_SUITES } from "../../tests/support/landscapes/real-suites.js";
import { type Outcome, searchWith } from "../../tests/support/landscapes/searches.js";
import { type Landscape, SUITES } from "../../tests/support/landscapes/suites.js";
import { searchWithPeer } from "./peer.js";

const PEER_BUDGET = 2000;
const TIMED = { seeds: 3, rolloutMs: 100, reflectionMs: 300, slots: 64 };

const { values } = parseArgs({
  options: {
    suite: { type: "string", default: "fresh" },
    seeds: { type: "string", default: "30" },
    rival: { type: "string" },
    budget: { type: "string", multiple: true, default: ["200", "600"] },
    part: { type: "string", multiple: true, default: ["gain", "package", "cost", "time"] },
  },
});
const suite = values.suite === "development" ? "development" : "fresh";
const seeds = Number(values.seeds);
const { wasteful, ...shaped } = REAL_SUITES[suite];
const methods: Record<string, Method> = { pool };
if (values.rival)
  methods["earlier race"] = (await import(pathToFileURL(resolve(values.rival, "optimizers/race/index.ts")).href)).race;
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

function printGains(landscapes: object, rows: string[][]): void {
  const head = ["Method and rollouts", ...Object.keys(landscapes), "Reflection tokens, thousands"];
  printTable(`True gain in points (simulated, ${suite}, ${seeds} seeds)`, [head, ...rows]);
}

async function printOwn(): Promise<void> {
  const landscapes = { ...shaped, ...SUITES[suite] };
  const [rows, all]: [string[][], Outcome[]] = [[], []];
  for (const budget of values.budget)
    for (const [name, method] of Object.entries(methods)) {
      const outcomes = [];
      for (const rules of Object.values(landscapes)) outcomes.push(await searches(method, rules, Number(budget)));
      rows.push(rowOf(`${name}, ${budget}`, outcomes));
      all.push(...outcomes.flat());
    }
  printGains(landscapes, rows);
  const claims = all.flatMap(({ gain, ...outcome }) => (gain ? { ...gain, off: gain.gain_pp - gainOf(outcome) } : []));
  const within = (errors: number): string =>
    (100 * mean(claims.map(({ off, error_pp }) => Number(Math.abs(off) <= errors * error_pp)))).toFixed(0);
  console.log(
    `\nIts ${claims.length} stated gains are off by ${estimate(claims.map(({ off }) => off))} points.`,
    `${within(1)}% are within one stated error, and ${within(2)}% within two.`,
  );
}

async function printPeer(): Promise<void> {
  const outcomes: Outcome[][] = [];
  for (const rules of Object.values(shaped))
    outcomes.push(
      at(await searchWithPeer(endpoint, worldsOf(suite, rules, seeds), [PEER_BUDGET], { use_merge: true }), 0),
    );
  printGains(shaped, [rowOf(`gepa package, ${PEER_BUDGET}`, outcomes)]);
}

async function printSaving(): Promise<void> {
  const outcomes = await searches(pool, wasteful, 400, { kind: "cost", margin: 2 });
  const saved = outcomes.map(({ world, incumbent }) => 100 * (1 - world.trueCost(incumbent)));
  const worse = outcomes.filter((outcome) => gainOf(outcome) < -2).length;
  printTable(`--objective cost (simulated, ${suite}, ${seeds} seeds; 38% can be saved for nothing)`, [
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
  if (values.part.includes("gain")) await printOwn();
  if (values.part.includes("package")) await printPeer();
  if (values.part.includes("cost")) await printSaving();
  if (values.part.includes("time")) await printTime();
} finally {
  await endpoint.close();
}
