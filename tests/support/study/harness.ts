import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { loadavg, tmpdir } from "node:os";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { range } from "../../../core/lists.js";
import { chat } from "../../../models/apis/chat.js";
import { loadGrid } from "../../../resolve/grid.js";
import { datasetSpec } from "../../../resolve/spec.js";
import { openTask } from "../../../resolve/task.js";
import { simulate } from "../../../sim/server.js";
import { toReply } from "../../../sim/wire.js";
import { assetPath } from "../../../system/assets.js";

export const COMMAND = [process.execPath, assetPath("dist/promptgrid.js")];

export interface StudyShape {
  rows: { train: number; validation: number; test: number };
  methods: string[];
  seeds: number;
  budget: number;
  delayMs?: number;
  /** Characters of thinking added to each of an agent's replies. */
  padding?: number;
}

/** A folder with a made-up task and a grid, and the simulated model behind a server that keeps count. */
export class Study {
  readonly dir = mkdtempSync(join(tmpdir(), "pg-study-"));
  requests = 0;
  /** When the first request came and the last reply went. */
  span = { first: 0, last: 0 };
  onRequest: () => void = () => undefined;
  readonly #server = createServer();

  static async start(shape: StudyShape): Promise<Study> {
    const study = new Study();
    await once(study.#server.listen({ port: 0, host: "127.0.0.1", backlog: 1024 }), "listening");
    study.#write(shape);
    const context = { sandbox: undefined, untrusted: false, notice: (): void => undefined };
    const grid = loadGrid(join(study.dir, "grid.yaml"));
    const reply = simulate(await openTask({ grid, dataset: datasetSpec(grid, "quiz") }, context));
    const thinking = shape.padding ? `<think>${"so it goes ".repeat(shape.padding / 11)}</think>` : "";
    study.#server.on("request", async (incoming, response) => {
      const request = await json(incoming)
        .then(chat.receive)
        .catch(() => undefined);
      if (!request) return void response.writeHead(400).end();
      if (study.requests++ === 0) study.span.first = performance.now();
      study.onRequest();
      await sleep(shape.delayMs ?? 0);
      const { content, ...rest } = reply(request);
      const padded = request.messages[0]?.role === "system" ? thinking + content : content;
      response.setHeader("content-type", "application/json");
      response.end(JSON.stringify(chat.whole(toReply(request, { ...rest, content: padded }), "sim")));
      study.span.last = performance.now();
    });
    return study;
  }

  get seconds(): number {
    return (this.span.last - this.span.first) / 1000;
  }

  /** What a job found, without what it paid, which depends on the crashes and on who ran a shared rollout. */
  outcome(folder: string): unknown {
    const read = (name: string): object => JSON.parse(readFileSync(join(this.dir, folder, name), "utf8"));
    // Requests in flight at a kill are paid for twice, and the result says so.
    return {
      ...read("result.json"),
      usage: undefined,
      used: undefined,
      cautions: undefined,
      warnings: undefined,
      selected: read("selection.json"),
    };
  }

  close(): void {
    this.#server.close().closeAllConnections();
    rmSync(this.dir, { recursive: true, force: true });
  }

  #write({ rows, methods, seeds, budget }: StudyShape): void {
    const lines = Object.entries(rows).flatMap(([split, count]) =>
      range(count).map((n) => ({
        id: `${split}-${n}`,
        split,
        question: `Code of ${split} item ${n}?`,
        answer: `c${n}`,
      })),
    );
    const task = { name: "quiz", data: "quiz.jsonl", id: "id", input: "{{question}}", expected: "answer" };
    const endpoints = [`http://127.0.0.1:${(this.#server.address() as AddressInfo).port}/v1`];
    const files = {
      "quiz.yaml": { ...task, metric: "exact", splits: "split", prompt: "Give the item's code." },
      "grid.yaml": {
        protocol: { budget, seeds: range(seeds) },
        models: { m: { id: "m", endpoints, price: { input: 1, output: 2 } } },
        methods: { tireless: { base: "gepa", patience: null, max_full_evals: null } },
        datasets: { quiz: "quiz.yaml" },
        studies: { all: { methods, datasets: ["quiz"], topologies: ["single"], models: ["m"] } },
      },
    };
    writeFileSync(join(this.dir, "quiz.jsonl"), lines.map((line) => `${JSON.stringify(line)}\n`).join(""));
    for (const [name, content] of Object.entries(files)) writeFileSync(join(this.dir, name), JSON.stringify(content));
  }
}

/** A program that was started, and all that it has printed. */
export class Started {
  readonly child: ChildProcess;
  readonly exit: Promise<number | null>;
  output = "";

  constructor(cwd: string, [file = "", ...args]: string[], env: NodeJS.ProcessEnv = {}) {
    this.child = spawn(file, args, { cwd, env: { ...process.env, ...env }, stdio: ["ignore", "pipe", "pipe"] });
    for (const stream of [this.child.stdout, this.child.stderr]) {
      stream?.setEncoding("utf8").on("data", (text: string) => {
        this.output += text;
      });
    }
    this.exit = once(this.child, "close").then(([code]) => code);
  }

  async printed(text: string): Promise<this> {
    while (!this.output.includes(text)) {
      if ((await Promise.race([this.exit, sleep(20, "running")])) === "running") continue;
      if (!this.output.includes(text)) throw new Error(`It ended without "${text}":\n${this.output}`);
    }
    return this;
  }

  async succeeded(): Promise<this> {
    if ((await this.exit) !== 0) throw new Error(this.output);
    return this;
  }

  async stop(signal: NodeJS.Signals = "SIGKILL"): Promise<number | null> {
    this.child.kill(signal);
    return this.exit;
  }
}

export function promptgrid(cwd: string, args: string, env: NodeJS.ProcessEnv = {}): Started {
  return new Started(cwd, [...COMMAND, ...args.split(" ")], env);
}

export async function freePort(): Promise<number> {
  const server = createServer();
  await once(server.listen(0, "127.0.0.1"), "listening");
  const { port } = server.address() as AddressInfo;
  await once(server.close(), "close");
  return port;
}

/** A queue server that keeps nothing on disk, so that killing it loses all that it held. */
export function startQueueServer(cwd: string, port: number): Promise<Started> {
  const args = ["--port", String(port), "--bind", "127.0.0.1", "--save", ""];
  return new Started(cwd, [process.env.QUEUE_SERVER ?? "redis-server", ...args]).printed("Ready to accept");
}

export function report(figure: string, target: string, met: boolean): void {
  console.log(`${figure} (target: ${target}): ${met ? "met" : "MISSED"}; load ${loadavg()[0]?.toFixed(1)}`);
  if (!met) process.exitCode = 1;
}
