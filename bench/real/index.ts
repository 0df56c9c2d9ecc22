// Searches with a real task model, side by side. docs/concepts/figures.md says how to run it.

import { writeFileSync } from "node:fs";
import { json } from "node:stream/consumers";
import { parseArgs } from "node:util";
import { z } from "zod";
import { estimateTokens, NO_USAGE } from "../../core/chat.js";
import { at, mean, settleAll, sum } from "../../core/lists.js";
import { chat } from "../../models/apis/chat.js";
import { serveLoopback } from "../../system/loopback.js";
import { differences, estimate, printTable } from "../../tests/support/landscapes/figures.js";
import { bankReflector, folderReflector } from "./reflectors.js";
import { type Job, search } from "./searches.js";
import { TaskModel } from "./task-model.js";
import { type Row, splitsOf, TASKS } from "./tasks.js";

/** With `--step`, the run ends when it has only waited for replies this long. */
const IDLE_SECONDS = 8;

const { values } = parseArgs({
  options: {
    endpoint: { type: "string", default: process.env.TASK_MODEL },
    model: { type: "string", default: "SmolLM2-1.7B-Instruct-Q4_0" },
    slots: { type: "string", default: "1" },
    rival: { type: "string" },
    replies: { type: "string" },
    step: { type: "boolean", default: false },
    tasks: { type: "string", default: "intents,bookings" },
    methods: { type: "string", default: "pool,old:race,package" },
    seeds: { type: "string", default: "0,1,2" },
    budget: { type: "string", default: "150" },
    out: { type: "string" },
  },
});
const model = new TaskModel(values.model, values.endpoint, +values.slots);
const reflector = values.replies ? folderReflector(values.replies) : bankReflector();
const methods = values.methods.split(",");
const tasks = await settleAll(
  values.tasks.split(",").map(async (name) => {
    const task = TASKS[name];
    if (!task) throw new Error(`There is no task ${name}. The tasks are ${Object.keys(TASKS).join(", ")}.`);
    return { ...task, name, splits: await splitsOf(task) };
  }),
);
const jobs = tasks.flatMap((task) =>
  methods.flatMap((method) =>
    values.seeds.split(",").map((seed) => {
      const job: Job = { name: `${task.name} ${method} ${seed}`, task, method, seed: +seed, budget: +values.budget };
      return { ...job, reflection: { replies: 0, tokens: 0 } };
    }),
  ),
);

process.setMaxListeners(jobs.length + 10);

const Body = z.object({
  model: z.string(),
  seed: z.number().default(0),
  messages: z.array(z.object({ content: z.string() })),
  expected: z.string().optional(),
});
let lastActive = performance.now();
const server = await serveLoopback(async (request, response) => {
  const { model: name, seed, messages, expected } = Body.parse(await json(request));
  const [job, texts] = [at(jobs, Number(name.split("-")[1])), messages.map(({ content }) => content)];
  const { task } = job;
  lastActive = performance.now();
  if (expected !== undefined) return void response.end(JSON.stringify(task.score(expected, at(texts, 0).trim())));
  const reflect = async (text: string): Promise<{ text: string; input: number; output: number }> => {
    const reply = await reflector.reply({ job: job.name, task: task.name, train: task.splits.train, text, seed });
    const [input, output] = [estimateTokens(text), estimateTokens(reply)];
    job.reflection.replies++;
    job.reflection.tokens += input + output;
    return { text: reply, input, output };
  };
  const { text, input, output } = await (name.startsWith("task")
    ? model.reply(at(texts, 0), at(texts, 1), task.maxTokens)
    : reflect(texts.join("\n\n")));
  const message = { role: "assistant", content: text } as const;
  response.end(JSON.stringify(chat.whole({ message, finish: "stop", usage: { ...NO_USAGE, input, output } }, name)));
});

function reportModel(): void {
  console.log(`The task model wrote ${model.fresh} new replies.`);
}

const watch = setInterval(() => {
  if (model.isBusy) lastActive = performance.now();
  if (!values.step || !reflector.waiting.size || performance.now() - lastActive < 1000 * IDLE_SECONDS) return;
  console.log([...reflector.waiting].sort().join("\n"));
  console.log(`${reflector.waiting.size} requests wait for a reply. Write them, and run this command again.`);
  reportModel();
  process.exit(3);
}, 200);

/** Each row's change of score, in points. */
async function gainsOn(rows: readonly Row[], { task }: Job, prompt: string): Promise<number[]> {
  return differences(await scoresOn(rows, task, prompt), await scoresOn(rows, task, task.prompt));
}

function scoresOn(rows: readonly Row[], task: Job["task"], prompt: string): Promise<number[]> {
  const score = async ({ input, expected }: Row): Promise<number> => {
    const { text } = await model.reply(`${prompt}\n\n${task.contract}`, input, task.maxTokens);
    return 100 * task.score(expected, text.trim()).score;
  };
  return settleAll(rows.map(score));
}

const results = await settleAll(
  jobs.map(async (job, number) => {
    const found = await search(job, number, `${server.origin}/v1`, values.rival);
    const { validation, test } = job.task.splits;
    // As in a job, a text is deployed only if it wins on the validation rows.
    const isDeployed = mean(await gainsOn(validation, job, found.prompt)) > 0;
    const gains = await gainsOn(test, job, found.prompt);
    return { ...job, ...found, gains, isDeployed, deployed: isDeployed ? mean(gains) : 0 };
  }),
);
clearInterval(watch);

const source = values.replies ? "written from the requests" : "from the bank, for development only";
printTable(`Each search (${values.model}, ${values.budget} rollouts; reflection replies ${source})`, [
  ["Search", "Rollouts", "Its own estimate", "Gain on the test rows", "Deployed", "Reflections", "Their tokens"],
  ...results.map(({ name, rollouts, gain, gains, isDeployed, reflection }) => [
    ...[name, rollouts, gain ? `${gain.gain_pp.toFixed(1)} ± ${gain.error_pp.toFixed(1)}` : "", estimate(gains)],
    ...[isDeployed ? "yes" : "no", reflection.replies, reflection.tokens],
  ]),
]);
const baselines = await settleAll(tasks.map((task) => scoresOn(task.splits.test, task, task.prompt)));
printTable("Deployed gain in points, as the mean of the seeds ± its standard error", [
  [
    "Method",
    ...tasks.map(({ name }, index) => `${name}, from ${mean(at(baselines, index)).toFixed(1)}%`),
    "Mean",
    "Reflection tokens",
  ],
  ...methods.map((method) => {
    const own = results.filter((result) => result.method === method);
    const byTask = tasks.map((task) => own.flatMap((result) => (result.task === task ? result.deployed : [])));
    const tokens = sum(own.map(({ reflection }) => reflection.tokens)) / own.length;
    return [method, ...byTask.map(estimate), mean(byTask.flat()).toFixed(1), tokens.toFixed(0)];
  }),
]);
if (values.out)
  writeFileSync(
    values.out,
    JSON.stringify(
      results.map(({ name, prompt }) => ({ name, prompt })),
      null,
      2,
    ),
  );
reportModel();
await server.close();
