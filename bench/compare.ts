// How often `compare` is right. It replays real runs, and simulates graded scores and costs.
// Usage: npm run bench -- bench/compare.ts RUNS_CSV, with the columns run, instance_id, resolved and cost.

import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { parse } from "csv-parse/sync";
import { planLooks } from "../analysis/boundaries.js";
import { lookUntilSettled, type Paired } from "../analysis/sequential.js";
import { countFlips } from "../analysis/statistics.js";
import type { Finding, Look } from "../core/comparison.js";
import { at, groupBy, mean, range, sum } from "../core/lists.js";
import { percent, sigmoid } from "../core/numbers.js";
import { normal, Random } from "../core/random.js";
import { compare, defineTask, defineTopology } from "../index.js";
import { readAsset } from "../system/assets.js";

const [SHUFFLES, TRIALS, MARGIN] = [100, 2000, 5];

const plans = new Map<string, Look[]>();

interface Trial {
  finding: Finding;
  /** The true gap in points, and the true ratio of costs. */
  gap: number;
  ratio: number;
}

/** The command's own loop. With several `sizes`, rows are added and it is run again until it has a verdict. */
async function look(pairs: Paired[], { sizes = [Math.min(pairs.length, 5000)], repeats = 1 } = {}): Promise<Finding> {
  const plan = plans.get(`${sizes} ${repeats}`) ?? [];
  if (!plan.length) for (const groups of sizes) plan.push(...planLooks(plan, { groups, repeats }));
  plans.set(`${sizes} ${repeats}`, plan);
  const courses = await lookUntilSettled({
    looks: plan,
    variants: 1,
    margin: MARGIN,
    pairs: async ({ groups }) => [pairs.slice(0, groups)],
  });
  return at(at(courses, 0).findings, -1);
}

function tell(name: string, trials: Trial[]): void {
  const share = (holds: (trial: Trial) => unknown): string =>
    percent(mean(trials.map((trial) => Number(Boolean(holds(trial))))));
  const within = (bounds: [number, number] | null, value: number): boolean =>
    !bounds || (bounds[0] <= value && value <= bounds[1]);
  const called = ({ finding, gap }: Trial): boolean =>
    gap ? finding.verdict === (gap > 0 ? "better" : "worse") : ["better", "worse"].includes(finding.verdict);
  const parts = [
    `${trials[0]?.gap ? "right" : "falsely better or worse"} ${share(called)}`,
    `no worse ${share(({ finding }) => finding.verdict === "no worse")}`,
    `${mean(trials.map(({ finding }) => finding.groups ?? 0)).toFixed(0)} rows`,
    `covers ${share(({ finding, gap }) => within(finding.ci95_pp, gap))}`,
    `cost called ${share(({ finding }) => finding.cost_verdict !== "cannot tell")}`,
    `covers ${share(({ finding, ratio }) => within(finding.cost_ci95, ratio))}`,
  ];
  console.log(`${name.padEnd(44)} ${parts.join(", ")}`);
}

type Run = Map<string, Paired["a"]>;

async function replay(path: string): Promise<void> {
  const records: Record<string, string>[] = parse(readFileSync(path), { columns: true });
  const runs = groupBy(records, ({ run }) => run).map(
    (rows): Run =>
      new Map(
        rows.map((row) => [
          `${row.instance_id}`,
          { score: Number(row.resolved), tokens: null, cost: Number(row.cost) },
        ]),
      ),
  );
  const { train, validation } = JSON.parse(readAsset("tasks/swe/swe_search_ids.json"));
  const all = [...at(runs, 0).keys()];
  const taken = new Set([...train, ...validation]);
  const unseen = all.filter((id) => !taken.has(id));
  const contests = runs.flatMap((a, index) =>
    runs.slice(0, index).map((b) => {
      const pairsOn = (ids: string[]): Paired[] => ids.map((id) => ({ a: a.get(id), b: b.get(id) }) as Paired);
      const whole = pairsOn(all);
      const gap = 100 * mean(whole.map((pair) => pair.b.score - pair.a.score));
      return {
        a,
        b,
        pairsOn,
        gap,
        ratio: sum(whole.map((pair) => pair.b.cost ?? 0)) / sum(whole.map((pair) => pair.a.cost ?? 0)),
      };
    }),
  );
  console.log(`${runs.length} real runs, ${unseen.length} rows. The truth is the gap over all ${all.length} rows.`);
  const trialsOf = (some: typeof contests, swap: boolean): Promise<Trial[]> =>
    Promise.all(
      some.flatMap(({ pairsOn, gap, ratio }, index) =>
        range(SHUFFLES).map(async (shuffle) => {
          const random = new Random("replay", index, shuffle);
          const pairs = pairsOn(random.shuffle(unseen)).map(({ a, b }) =>
            swap && random.next() < 0.5 ? { a: b, b: a } : { a, b },
          );
          return { finding: await look(pairs), gap: swap ? 0 : gap, ratio: swap ? 1 : ratio };
        }),
      ),
    );
  for (const [least, most] of [
    [8, 20],
    [8, 12],
    [3, 8],
  ] as const) {
    const some = contests.filter(({ gap }) => Math.abs(gap) >= least && Math.abs(gap) <= most);
    tell(`gaps of ${least} to ${most} points (${some.length} pairs)`, await trialsOf(some, false));
  }
  tell(`sides swapped at random (${contests.length} pairs)`, await trialsOf(contests, true));

  // The figures above come from the command's own loop. This shows that the whole command agrees with it.
  const sample = contests.filter((_, index) => index % 11 === 0);
  let agreed = 0;
  for (const { a, b, pairsOn } of sample) {
    const ran = await throughLibrary(a, b, unseen);
    const expected = await look(pairsOn([...ran.example_ids, ...unseen.filter((id) => !ran.example_ids.includes(id))]));
    agreed += Number(
      `${[ran.verdict, ran.groups, ran.ci95_pp]}` === `${[expected.verdict, expected.groups, expected.ci95_pp]}`,
    );
  }
  console.log(`The whole command gave the same verdict, rows and interval in ${agreed} of ${sample.length} pairs.`);
}

async function throughLibrary(a: Run, b: Run, ids: string[]): Promise<Finding & { example_ids: string[] }> {
  const replaying = (name: string, run: Run): ReturnType<typeof defineTopology> =>
    defineTopology({
      name,
      version: name,
      components: { "role/agent": "Replay." },
      run: async ({ row }) => ({
        answer: { text: String(run.get(row.id)?.score) },
        outcome: "answered",
        transcript: [],
      }),
    });
  const dataset = defineTask({
    name: "replay",
    prompt: "Replay.",
    rows: ids.map((id) => ({ id, input: id })),
    splits: { test: ids },
    score: (_row, answer) => ({ score: Number(answer), feedback: "" }),
  });
  const outDir = mkdtempSync(join(tmpdir(), "compare-"));
  const result = await compare({
    a: "seed",
    b: "seed",
    dataset,
    model: "sim",
    topology: replaying("a", a),
    topologyB: replaying("b", b),
    outDir,
  });
  rmSync(outDir, { recursive: true });
  if (result.status !== "completed") throw new Error("It did not run");
  return result.comparison;
}

/** Each draws a row's scores, with a known gap. */
const SCORES: [string, number, (random: Random) => [number, number]][] = [
  ["even noise", 0, (random) => [random.next(), random.next()]],
  ["even noise", 10, (random) => [0.9 * random.next(), 0.1 + 0.9 * random.next()]],
  ["coin flips", 0, (random) => [random.int(2), random.int(2)]],
  ["small rises, rare large falls", 0, (random) => (random.next() < 0.05 ? [0.95, 0] : [0.5, 0.55])],
  ["rare losses", -5, (random) => [1, Number(random.next() >= 0.05)]],
];

async function simulate(): Promise<void> {
  console.log("Simulated, on up to 2,000 rows. A row's log cost has a deviation of 1, and the paired difference 0.87.");
  for (const [index, [name, gap, draw]] of SCORES.entries()) {
    const [trials, ratio]: [Trial[], number] = [[], index % 2 ? 0.7 : 1];
    for (const trial of range(TRIALS)) {
      const random = new Random("simulate", index, trial);
      const pairs = range(2000).map((): Paired => {
        const [[a, b], size] = [draw(random), 0.79 * normal(random)];
        const side = (score: number, factor: number): Paired["a"] => ({
          score,
          tokens: null,
          cost: factor * Math.exp(size + 0.615 * normal(random)),
        });
        return { a: side(a, 1), b: side(b, ratio) };
      });
      trials.push({ finding: await look(pairs), gap, ratio });
    }
    tell(`${name}, gap ${gap}, cost ratio ${ratio}`, trials);
  }
}

/** Rows, and those right both times, only before and only after. From cap-evolve 5dc8604a and gepa b265bf9. */
const PUBLISHED: [string, number, number, number, number][] = [
  ["SpreadsheetBench", 635, 285, 32, 52],
  ["AG News, default adapter", 2000, 1617, 57, 99],
  ["AG News, confidence adapter", 2000, 1592, 82, 166],
  ["Rotten Tomatoes", 1066, 960, 15, 33],
];

function pairOf(a: number, b: number): Paired {
  return { a: { score: a, tokens: 1, cost: null }, b: { score: b, tokens: 1, cost: null } };
}

async function resample(): Promise<void> {
  console.log("Published gains, resampled.");
  const found = { ours: 0, plain: 0 };
  for (const [name, rows, both, before, after] of PUBLISHED) {
    const [random, gap] = [new Random(name), (100 * (after - before)) / rows];
    const trials: Trial[] = [];
    for (const _ of range(TRIALS)) {
      const pairs = range(rows).map(() => {
        const row = random.int(rows);
        return pairOf(Number(row < before + both), Number(row >= before && row < before + both + after));
      });
      const { up, down } = countFlips(pairs.map(({ a, b }) => b.score - a.score));
      trials.push({ finding: await look(pairs), gap, ratio: 1 });
      found.plain += Number(up - down > 1.96 * Math.sqrt(up + down));
    }
    found.ours += trials.filter(({ finding }) => finding.verdict === "better").length;
    tell(`${name}, ${gap.toFixed(1)} points`, trials);
  }
  const share = (count: number): string => percent(count / TRIALS / PUBLISHED.length);
  console.log(
    `Found ${share(found.ours)}, and one test on all rows ${share(found.plain)}: ${percent(found.ours / found.plain)} of that.`,
  );
}

/** SWE-bench's row difficulties in logits, at these percentiles. */
const DIFFICULTY = [
  [0, -5],
  [0.05, -4],
  [0.1, -3.1],
  [0.25, -2],
  [0.5, -0.7],
  [0.75, 1.8],
  [0.9, 5.1],
  [1, 5.1],
] as const;

function difficultyAt(share: number): number {
  const next = DIFFICULTY.findIndex(([place]) => place > share);
  const [[from, low], [to, high]] = [at(DIFFICULTY, next - 1), at(DIFFICULTY, next)];
  return low + ((high - low) * (share - from)) / (to - from);
}

async function simulateRows(): Promise<void> {
  console.log("Simulated rows, as hard as SWE-bench's.");
  const rateAt = (skill: number): number => mean(range(1000).map((row) => sigmoid(skill - difficultyAt(row / 1000))));
  const cases: [string, number, number[], number][] = [
    ["no gap, 304 rows", 0, [304], 1],
    ["no gap, rows added 5 times", 0, [300, 400, 600, 1000, 2000, 5000], 1],
    ["no gap, 40 rows and more 5 times", 0, [40, 80, 150, 300, 600, 1200], 1],
    ["no gap, the first 5,000 of 100,000 rows", 0, [5000], 1],
    ["no gap, 40 rows, 8 repeats", 0, [40], 8],
    ["10 points, 40 rows, 1 trial", 10, [40], 1],
    ["10 points, 40 rows, 8 repeats", 10, [40], 8],
  ];
  for (const [name, gap, sizes, repeats] of cases) {
    const skill = (range(300).find((step) => rateAt(step / 100) >= rateAt(0) + gap / 100) ?? 0) / 100;
    const [random, trials]: [Random, Trial[]] = [new Random(name), []];
    const score = (logit: number): number => mean(range(repeats).map(() => Number(random.next() < sigmoid(logit))));
    for (const _ of range(2 * TRIALS)) {
      const pairs = range(at(sizes, -1))
        .map(() => difficultyAt(random.next()))
        .map((hard) => pairOf(score(-hard), score(skill - hard)));
      trials.push({ finding: await look(pairs, { sizes, repeats }), gap, ratio: 1 });
    }
    tell(name, trials);
  }
}

const [, , path] = process.argv;
if (path) await replay(path);
await resample();
await simulateRows();
await simulate();
