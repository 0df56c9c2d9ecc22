// The least that `pool` should find in 200 rollouts. All of it is simulated. It exits with 1 below a floor.
// npm run -s bench -- bench/landscapes/floors.ts [SEEDS]

import { mean } from "../../core/lists.js";
import { pool } from "../../optimizers/pool/index.js";
import { gainOf, worldsOf } from "../../tests/support/landscapes/figures.js";
import { modelsOf } from "../../tests/support/landscapes/models.js";
import { REAL_SUITES } from "../../tests/support/landscapes/real-suites.js";
import { searchWith } from "../../tests/support/landscapes/searches.js";
import { SUITES } from "../../tests/support/landscapes/suites.js";

const BUDGET = 200;
const seeds = Number(process.argv[2] ?? 8);
const { broad, stages, graded } = SUITES.development;
const { real, wasteful } = REAL_SUITES.development;

function report(what: string, value: number, floor: number): void {
  console.log(`${what.padEnd(36)} ${value.toFixed(1).padStart(5)}  (floor ${floor}, simulated)`);
  if (value <= floor) process.exitCode = 1;
}

for (const [name, rules, floor] of [
  ["broad", broad, 24],
  ["stages", stages, 14],
  ["graded", graded, 6],
] as const) {
  const outcomes = worldsOf("development", rules, seeds).map((world) =>
    searchWith(pool, world, modelsOf(world), BUDGET),
  );
  report(`pool, points gained on ${name}`, mean((await Promise.all(outcomes)).map(gainOf)), floor);
}

const gains = worldsOf("development", real, seeds).map((world) => searchWith(pool, world, modelsOf(world), BUDGET));
report("pool, points gained at real noise", mean((await Promise.all(gains)).map(gainOf)), 5);

const objective = { kind: "cost", margin: 2 } as const;
const cheap = await Promise.all(
  worldsOf("development", wasteful, seeds).map((world) =>
    searchWith(pool, world, modelsOf(world), BUDGET, { objective }),
  ),
);
report(
  "pool, percent of the cost saved",
  100 * (1 - mean(cheap.map(({ world, incumbent }) => world.trueCost(incumbent)))),
  15,
);
