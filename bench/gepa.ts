// Our GEPA beside the `gepa` package from PyPI, on one simulated endpoint: the true gain of each, and its time.
// GEPA_PYTHON=… npm run -s bench -- bench/gepa.ts [seeds] [timed seeds]

import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { loadavg, tmpdir } from "node:os";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import type { Components } from "../core/candidate.js";
import { seedFrom } from "../core/hash.js";
import { at, mean, range, sum } from "../core/lists.js";
import { Random } from "../core/random.js";
import { defineTask, optimize } from "../index.js";
import { chat } from "../models/apis/chat.js";
import type { Received } from "../models/apis/codec.js";
import { toReply } from "../sim/wire.js";
import { serveLoopback } from "../system/loopback.js";
import { WorkFolder } from "../system/work-folder.js";
import { runPeer } from "./peer/index.js";

const [SEEDS = 30, TIMED_SEEDS = 2] = process.argv.slice(2).map(Number);
const [BUDGET, CONCURRENCY, DELAY_MS] = [200, 8, 100];
const SIZES = { train: 45, validation: 16, test: 1 };
/** More skills than the budget can teach, so that a worse search shows as a smaller gain. */
const SKILLS = 8;
const CHANCE = { untaught: 0.2, taught: 0.9, misread: 0.2, forgotten: 0.15 };
const PROMPT = "Give the item's code.";
const CONTRACT = "End with a line of the form `Answer: <your answer>`.";

const skillOf = (input: string): number => seedFrom("skill", input) % SKILLS;
const lesson = (skill: number): string => `Apply skill ${skill}.`;
const chance = (text: string, skill: number): number =>
  text.includes(lesson(skill)) ? CHANCE.taught : CHANCE.untaught;

/** The expected gain on new rows, in points. */
function trueGain(components: Components): number {
  const text = Object.values(components).join("\n");
  return 100 * (mean(range(SKILLS).map((skill) => chance(text, skill))) - CHANCE.untaught);
}

/** An agent that needs each row's skill, and a reflector that sometimes teaches the wrong one or drops an old one. */
function reply({ messages, seed }: Received): string {
  const random = new Random(seed);
  const [first, last] = [at(messages, 0).content, at(messages, -1).content];
  if (messages.length > 1) {
    const skill = skillOf(last);
    return random.next() < chance(first, skill) ? "Answer: right" : `I lacked skill ${skill}.\nAnswer: wrong`;
  }
  const lines = (/<current_text>\n(.*?)\n<\/current_text>/s.exec(first)?.[1] ?? "").split("\n");
  const lacked = [...first.matchAll(/I lacked skill (\d+)/g)].map(([, skill]) => Number(skill));
  const skill = random.next() < CHANCE.misread ? SKILLS + random.int(1000) : random.pick(lacked);
  if (lines.length > 1 && random.next() < CHANCE.forgotten) lines.splice(1 + random.int(lines.length - 1), 1);
  return `\`\`\`\n${[...lines, lesson(skill)].join("\n")}\n\`\`\``;
}

let delayMs = 0;
const server = await serveLoopback(async (incoming, response) => {
  const request = chat.receive(await json(incoming));
  if (delayMs) await sleep(delayMs);
  response.end(JSON.stringify(chat.whole(toReply(request, { content: reply(request) }), "sim")));
});
const endpoint = `${server.origin}/v1`;
const folder = mkdtempSync(join(tmpdir(), "promptgrid-bench-"));
const grid = join(folder, "grid.yaml");
// The package has neither of these two stop rules.
const methods = { whole: { base: "gepa", patience: null, max_full_evals: null } };
writeFileSync(grid, JSON.stringify({ methods, models: { m: { id: "m", endpoints: [endpoint] } } }));

function rowsOf(split: keyof typeof SIZES, seed: number): { id: string; input: string; expected: string }[] {
  return range(SIZES[split]).map((n) => ({
    id: `${split}${n}`,
    input: `Item ${split} ${n} of ${seed}?`,
    expected: "right",
  }));
}

interface Outcome {
  components: Components;
  rollouts: number;
  seconds: number;
}

async function ours(seeds: number[]): Promise<Outcome[]> {
  const outcomes: Outcome[] = [];
  for (const seed of seeds) {
    const splits = (["train", "validation", "test"] as const).map((split) => [split, rowsOf(split, seed)] as const);
    const dataset = defineTask({
      name: "skills",
      prompt: PROMPT,
      contract: CONTRACT,
      rows: splits.flatMap(([, rows]) => rows),
      splits: Object.fromEntries(splits.map(([split, rows]) => [split, rows.map(({ id }) => id)])),
      score: (_row, answer) => ({ score: Number(answer.endsWith("right")), feedback: "Expected: right" }),
    });
    const [out, started] = [mkdtempSync(join(folder, "job-")), performance.now()];
    const job = { method: "whole", dataset, grid, seed, out, budget: BUDGET, concurrency: CONCURRENCY };
    await optimize({ ...job, phase: "optimize", allowAnyCell: true });
    const seconds = (performance.now() - started) / 1000;
    const found = new WorkFolder(out).read("optimization");
    if (!found) throw new Error("The search left no result");
    outcomes.push({ components: found.incumbent.components, rollouts: found.budget.charged, seconds });
  }
  return outcomes;
}

function theirs(seeds: number[]): Promise<Outcome[]> {
  const shared = {
    endpoint,
    components: { solver: PROMPT },
    contract: CONTRACT,
    budget: BUDGET,
    concurrency: CONCURRENCY,
  };
  return runPeer(
    seeds.map((seed) => ({ ...shared, seed, train: rowsOf("train", seed), validation: rowsOf("validation", seed) })),
  );
}

/** The mean, and the half-width of its 95% interval. */
function interval(values: number[]): [number, number] {
  const centre = mean(values);
  const variance = sum(values.map((value) => (value - centre) ** 2)) / (values.length - 1);
  return [centre, 2.045 * Math.sqrt(variance / values.length)];
}

const show = ([centre, width]: [number, number]): string => `${centre.toFixed(1)} ± ${width.toFixed(1)}`;
const gains = (outcomes: Outcome[]): number[] => outcomes.map(({ components }) => trueGain(components));
const total = (outcomes: Outcome[], field: "rollouts" | "seconds"): number => sum(outcomes.map((each) => each[field]));
const pace = (outcomes: Outcome[]): number => (1000 * total(outcomes, "seconds")) / total(outcomes, "rollouts");

function printPace(label: string, us: Outcome[], them: Outcome[], target: string): void {
  const times = `ours ${pace(us).toFixed(1)} ms a rollout, gepa ${pace(them).toFixed(1)}`;
  const job = (total(us, "seconds") / total(them, "seconds")).toFixed(2);
  console.log(`${label}: ${times}; ratio ${(pace(us) / pace(them)).toFixed(2)} a rollout, ${job} a search${target}`);
}

try {
  const [them, us] = [await theirs(range(SEEDS)), await ours(range(SEEDS))];
  console.log(
    `Simulated. ${SEEDS} seeds, a budget of ${BUDGET}, concurrency ${CONCURRENCY}, load ${loadavg()[0]?.toFixed(1)}`,
  );
  for (const [name, outcomes] of [
    ["ours", us],
    ["gepa", them],
  ] as const) {
    const rollouts = (total(outcomes, "rollouts") / SEEDS).toFixed(0);
    console.log(`${name}: true gain ${show(interval(gains(outcomes)))} points, for ${rollouts} rollouts`);
  }
  const difference = interval(gains(us).map((gain, seed) => gain - at(gains(them), seed)));
  console.log(`difference: ${show(difference)} points (target: the interval holds 0)`);
  printPace("no model delay", us, them, "");
  delayMs = DELAY_MS;
  const timed = range(TIMED_SEEDS);
  printPace(`${DELAY_MS} ms a request`, await ours(timed), await theirs(timed), " (target: at most 1)");
} finally {
  await server.close();
  rmSync(folder, { recursive: true, force: true });
}
