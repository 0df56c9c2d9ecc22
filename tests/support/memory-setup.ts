import { single } from "../../agents/topologies/single.js";
import type { ChatReply, ChatRequest } from "../../core/chat.js";
import { range } from "../../core/lists.js";
import { lastReply, type Task } from "../../core/task.js";
import { ModelSettings } from "../../models/settings.js";
import { Runner } from "../../protocol/runner.js";
import type { Setup } from "../../protocol/setup.js";
import { Slots } from "../../protocol/slots.js";
import { SpendingCaps } from "../../protocol/spending-caps.js";
import type { Execution } from "../../protocol/work.js";
import { Work } from "../../protocol/work.js";

export const ROWS = range(6).map((n) => `row-00${n}`);
const SHORT = { max_tokens: 100 };

export type Behaviour = (request: ChatRequest, onLost: () => Promise<void>) => Promise<Partial<ChatReply> | undefined>;

/**
 * A setup in memory, for tests of the protocol alone. Its model replies with the request's seed, which scores if it is
 * even. A request uses 100 tokens and costs $0.0001, and `billed` adds those up.
 */
export function memoryRig({
  task: changes = {},
  model: settings = {},
  behave = (async () => undefined) as Behaviour,
} = {}) {
  const task: Task = {
    name: "parity",
    description: "",
    identity: {},
    prompt: "Answer.",
    contract: "Be brief.",
    tools: [],
    rows: ROWS.map((id) => ({ id })),
    splits: {},
    limits: { steps: 9, tokens: 1e9 },
    view: ({ id }) => id,
    open: async ({ id }) => ({ message: id, tools: [], answer: async (said) => ({ text: lastReply(said) }) }),
    score: async (_row, { text }) => ({ score: text && Number(text) % 2 === 0 ? 1 : 0, feedback: text }),
    ...changes,
  };
  const billed = { requests: 0, tokens: 0, cost: 0 };
  const usage = { requests: 1, input: 60, cached: 0, output: 40, cost: 0.0001 };
  const bill = () =>
    Object.assign(billed, { requests: billed.requests + 1, tokens: billed.tokens + 100, cost: billed.cost + 0.0001 });
  const model = {
    settings: ModelSettings.parse({
      id: "m",
      price: { input: 1, output: 1 },
      sampling: { search: SHORT, evaluation: SHORT, reflection: SHORT },
      ...settings,
    }),
    adjustments: new Set<string>(),
    async chat(request, onLost) {
      const changed = await behave(request, onLost);
      bill();
      return { message: { role: "assistant", content: String(request.seed) }, finish: "stop", usage, ...changed };
    },
    async embed(texts) {
      bill();
      return { vectors: texts.map((text) => [text.length, Math.random()]), usage };
    },
    close: async () => {},
  };
  const setup: Setup = {
    task,
    rows: new Map(task.rows.map((row) => [row.id, row])),
    topology: single(task),
    limits: task.limits,
    models: { task: model, reflection: model, embedding: model },
    names: { dataset: "parity", topology: "single", model: "m", reflection: "m" },
    simulated: false,
  };
  return Object.assign(setup, { billed });
}

export function executionOf({ concurrency = 4, ...rest } = {}): Execution {
  const slots = typeof concurrency === "number" ? new Slots(concurrency) : concurrency;
  return { slots, ...rest, caps: rest.caps ?? new SpendingCaps() };
}

export function inRunner<T>(setup: Setup, dir: string, execution: object, body: (runner: Runner) => Promise<T>) {
  return Work.open({ kind: "run", dir, identity: {} }, executionOf(execution), async (work) =>
    body(await Runner.open(work, setup)),
  );
}

/** Lets other work run first, a number of times that depends on `seed`. */
export async function dawdle(seed: number) {
  for (let turn = 0; turn < seed % 7; turn++) await new Promise(setImmediate);
}
