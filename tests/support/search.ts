import { join } from "node:path";
import type { Candidate } from "../../core/candidate.js";
import { type ChatRequest, type Finish, NO_USAGE } from "../../core/chat.js";
import type { AskOptions, Lab, Reply, RunOptions } from "../../core/lab.js";
import { range } from "../../core/lists.js";
import type { Rollout } from "../../core/rollout.js";
import type { Model } from "../../models/client.js";
import { runJob } from "../../protocol/job.js";
import { defineTask } from "../../resolve/define.js";
import { loadGrid } from "../../resolve/grid.js";
import { prepareJob } from "../../resolve/job.js";
import { JobOptions } from "../../resolve/options.js";
import { withSetup } from "../../resolve/setup.js";
import { jobSpec } from "../../resolve/spec.js";
import { embed } from "../../sim/embeddings.js";
import { simulate } from "../../sim/server.js";
import { readAsset } from "../../system/assets.js";
import { WorkFolder } from "../../system/work-folder.js";
import { folderWith } from "./cli.js";
import { executionOf } from "./memory-setup.js";

export interface Heard {
  /** All of the request's messages. */
  text: string;
  /** Whether it has a system prompt, as an agent's request has. */
  agent: boolean;
  request: ChatRequest;
}

export interface Trial {
  method: string;
  settings?: object;
  topology?: string;
  budget: number;
  seed?: number;
  rows?: { train: number; validation: number };
  prompt?: string;
  tools?: boolean;
  concurrency?: number;
  exclude?: string[];
  out?: string;
  /** Answers in the simulated model's place, unless it gives nothing. */
  script?(heard: Heard): string | Reply | undefined | Promise<string | Reply | undefined>;
}

export type Call =
  | { type: "run"; candidate: Candidate; rows: string[]; options: RunOptions; rollouts: Rollout[] }
  | { type: "ask"; text: string; options: AskOptions };

/** Runs a job's search with the real lab, journal and teams. The model answers in this process, which is quick. */
export async function search(trial: Trial) {
  const { method, settings, topology = "single", budget, seed, concurrency = 4, exclude } = trial;
  const folder = folderWith({
    "grid.yaml": JSON.stringify({ methods: { tested: { base: method, ...settings } } }),
  });
  const out = trial.out ?? join(folder, "job");
  const grid = loadGrid(join(folder, "grid.yaml"));
  const [heard, calls]: [Heard[], Call[]] = [[], []];

  const options = JobOptions.parse({
    method: "tested",
    model: "sim",
    dataset: taskFor(trial),
    topology,
    budget,
    seed,
    out,
  });
  const spec = jobSpec(grid, options, () => {});
  const job = await withSetup(
    spec,
    () => {},
    async (opened) => {
      const model = inProcess(opened.models.task, simulate(opened.task), heard, trial);
      const job = await prepareJob(spec, { ...opened, models: { task: model, reflection: model, embedding: model } });
      await runJob(
        { ...job, search: (lab) => job.search(watched(lab, calls)) },
        out,
        executionOf({ concurrency, exclude }),
        "optimize",
      );
      return job;
    },
  );

  const files = new WorkFolder(out);
  const journal = [...files.entries()];
  const { incumbent, stop_reason: stop, budget: spent } = files.read("optimization") ?? fail();
  const candidate = (id: string) => files.readCandidate(id) ?? fail();
  return {
    out,
    job,
    heard,
    calls,
    incumbent,
    stop,
    candidate,
    charged: spent.charged,
    seed: job.file.seed,
    runs: calls.filter((call) => call.type === "run"),
    asks: calls.filter((call) => call.type === "ask"),
    proposals: journal.filter((entry) => entry.type === "proposal"),
    verdicts: journal.filter((entry) => entry.type === "verdict"),
    rollouts: journal.filter((entry) => entry.type === "rollout"),
    notes: journal.filter((entry) => entry.type === "note").map(({ text }) => text),
  };
}

export type Searched = Awaited<ReturnType<typeof search>>;

function fail(): never {
  throw new Error("The job did not write a file that it should have");
}

/** Row `train-3` asks for the code of train item 3, which is `secret-train-3`. */
function taskFor({ rows: sizes = { train: 8, validation: 6 }, prompt = "Give the item's code.", tools }: Trial) {
  const splits = Object.entries({ ...sizes, test: 2 }).map(
    ([split, count]) => [split, range(count).map((n) => `${split}-${n}`)] as const,
  );
  const lookup = {
    name: "lookup",
    docstring: "Looks an item up.",
    call: async () => "Nothing.",
    arguments: [{ name: "item", type: "string", description: "Its number.", required: true }],
  };
  return defineTask({
    name: "codes",
    description: "Find codes.",
    prompt,
    splits: Object.fromEntries(splits),
    rows: splits.flatMap(([, ids]) =>
      ids.map((id) => ({ id, input: `Code of ${id.replace("-", " item ")}?`, expected: `secret-${id}` })),
    ),
    tools: tools ? [lookup] : [],
    score: ({ expected }, answer) =>
      answer.includes(expected) ? { score: 1, feedback: "Right." } : { score: 0, feedback: "That code is wrong." },
  });
}

/** An agent's right answer to the row in a request. */
export function rightAnswer({ text }: Heard): string {
  const [, split, number] = /Code of (\w+) item (\d+)/.exec(text) ?? [];
  return `secret-${split}-${number}`;
}

function inProcess(real: Model, sim: ReturnType<typeof simulate>, log: Heard[], { script }: Trial): Model {
  const usage = { ...NO_USAGE, requests: 1, input: 10, output: 5 };
  return {
    settings: real.settings,
    adjustments: new Set(),
    close: async () => undefined,
    embed: async (texts) => ({ vectors: texts.map(embed), usage }),
    async chat(request) {
      const { messages, tools = [], seed } = request;
      const heard = { request, text: messages.map(({ content }) => content).join("\n"), agent: messages.length > 1 };
      log.push(heard);
      const scripted = await script?.(heard);
      if (scripted !== undefined) {
        const { text, finish } = typeof scripted === "string" ? { text: scripted, finish: "stop" as Finish } : scripted;
        return { message: { role: "assistant", content: text }, finish, usage };
      }
      const reply = sim({ messages, tools, seed });
      const calls = reply.calls?.map((call, n) => ({
        ...call,
        id: `c${n}`,
        arguments: JSON.stringify(call.arguments),
      }));
      return { message: { role: "assistant", content: reply.content, calls }, finish: "stop", usage };
    },
  };
}

/** The same lab, noting each run and question in the order that the method made them. */
function watched(lab: Lab, calls: Call[]): Lab {
  const watchers: Partial<Lab> = {
    scope: (label) => watched(lab.scope(label), calls),
    async run(candidate, rows, options = {}) {
      const call = {
        type: "run" as const,
        candidate,
        rows: rows.map(({ id }) => id),
        options,
        rollouts: [] as Rollout[],
      };
      if (rows.length) calls.push(call);
      call.rollouts = await lab.run(candidate, rows, options);
      return call.rollouts;
    },
    ask(question, options = {}) {
      const text = typeof question === "string" ? question : question.map(({ content }) => content).join("\n");
      calls.push({ type: "ask", text, options });
      return lab.ask(question, options);
    },
  };
  return new Proxy(lab, {
    get(target, name: keyof Lab) {
      const value = watchers[name] ?? target[name];
      return typeof value === "function" ? value.bind(target) : value;
    },
  });
}

/** Whether a request was made from one of these prompt files, however they are worded. */
export function isFrom(text: string, ...prompts: string[]) {
  const fixedParts = (name: string) =>
    readAsset(`optimizers/published/${name.replace("/", "/prompts/")}.md`).split(/\{\{\w+\}\}/);
  return prompts.some((name) => fixedParts(name).every((part) => text.includes(part)));
}
