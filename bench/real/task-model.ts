import { appendFileSync, existsSync, mkdirSync, readFileSync } from "node:fs";
import { dirname } from "node:path";
import { setImmediate } from "node:timers/promises";
import { z } from "zod";
import { hash } from "../../core/hash.js";
import { at, groupBy } from "../../core/lists.js";
import { cachePath } from "../../system/cache.js";

const Completion = z.object({
  choices: z.array(z.object({ message: z.object({ content: z.string() }) })).min(1),
  usage: z.object({ prompt_tokens: z.number(), completion_tokens: z.number() }),
});
const Stored = z.object({ key: z.string(), text: z.string(), input: z.number(), output: z.number() });
export type Stored = z.infer<typeof Stored>;

interface Request {
  key: string;
  system: string;
  input: string;
  maxTokens: number;
  resolve(reply: Stored): void;
  reject(error: unknown): void;
}

/** A real model at temperature 0. Its first reply to a request is kept in the cache, and stands for all later ones. */
export class TaskModel {
  /** The replies that the cache lacked. */
  fresh = 0;
  readonly #file: string;
  readonly #replies = new Map<string, Promise<Stored>>();
  #queue: Request[] = [];
  #isBusy = false;

  constructor(
    private readonly name: string,
    private readonly endpoint: string | undefined,
    /** How many requests the server takes at once. */
    private readonly slots: number,
  ) {
    this.#file = cachePath("bench-real", `${hash(name)}.1.jsonl`);
    mkdirSync(dirname(this.#file), { recursive: true });
    const lines = existsSync(this.#file) ? readFileSync(this.#file, "utf8").split("\n").slice(0, -1) : [];
    for (const stored of lines.map((line) => Stored.parse(JSON.parse(line))))
      this.#replies.set(stored.key, Promise.resolve(stored));
  }

  get isBusy(): boolean {
    return this.#isBusy;
  }

  reply(system: string, input: string, maxTokens: number): Promise<Stored> {
    const key = hash(system, input, maxTokens);
    const reply =
      this.#replies.get(key) ??
      new Promise<Stored>((resolve, reject) => {
        this.#queue.push({ key, system, input, maxTokens, resolve, reject });
        if (!this.#isBusy) void this.#drain();
      });
    this.#replies.set(key, reply);
    return reply;
  }

  /** Those with one system message go together, so that the server reads that message once. */
  async #drain(): Promise<void> {
    this.#isBusy = true;
    while (this.#queue.length) {
      await setImmediate();
      this.#queue = groupBy(this.#queue, ({ system }) => system).flat();
      const batch = this.#queue.splice(0, this.slots);
      await Promise.all(batch.map((request) => this.#ask(request).then(request.resolve, request.reject)));
    }
    this.#isBusy = false;
  }

  async #ask({ key, system, input, maxTokens }: Request): Promise<Stored> {
    if (!this.endpoint) throw new Error("The cache lacks a reply. Name the task model's server with --endpoint.");
    const messages = [
      { role: "system", content: system },
      { role: "user", content: input },
    ];

    const response = await fetch(`${this.endpoint}/chat/completions`, {
      method: "POST",
      headers: { "content-type": "application/json" },
      body: JSON.stringify({ model: this.name, messages, temperature: 0, max_tokens: maxTokens }),
    });
    if (!response.ok) throw new Error(`The task model answered ${response.status}: ${await response.text()}`);
    const { choices, usage } = Completion.parse(await response.json());
    const text = at(choices, 0).message.content;
    const stored = { key, text, input: usage.prompt_tokens, output: usage.completion_tokens };
    appendFileSync(this.#file, `${JSON.stringify(stored)}\n`);
    this.fresh++;

    return stored;
  }
}
