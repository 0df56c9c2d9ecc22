import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { parse } from "yaml";
import { z } from "zod";
import { hash } from "../../core/hash.js";
import { unique } from "../../core/lists.js";
import { Random } from "../../core/random.js";
import type { Row } from "./tasks.js";

const POLL_MS = 500;

export interface Question {
  /** The job's task, method and seed. */
  job: string;
  task: string;
  train: readonly Row[];
  text: string;
  seed: number;
}

export interface Reflector {
  /** The files of the requests that wait for a reply. */
  waiting: Set<string>;
  reply(question: Question): Promise<string>;
}

/** Leaves each request as `JOB/ID.request.md`, and waits for `JOB/ID.reply.md`. No name tells the method. */
export function folderReflector(folder: string): Reflector {
  const waiting = new Set<string>();
  return {
    waiting,
    async reply({ job, text, seed }) {
      const own = join(folder, hash(job).slice(0, 6));
      const stem = join(own, hash(text, seed).slice(0, 8));
      const [request, reply] = [`${stem}.request.md`, `${stem}.reply.md`];
      mkdirSync(own, { recursive: true });
      writeFileSync(request, text);
      const read = (): string => (existsSync(reply) ? readFileSync(reply, "utf8") : "");
      // A reply counts once it has stopped growing.
      for (let last = read(); !last || (waiting.has(request) && last !== read()); ) {
        waiting.add(request);
        last = read();
        await sleep(POLL_MS);
      }
      waiting.delete(request);
      return read();
    },
  };
}

const Bank = z.record(z.string(), z.array(z.object({ rows: z.string(), edits: z.array(z.string()).min(1) })));

/** For development. It adds one of the bank's sentences for each failed row that a request shows, and reads nothing else. */
export function bankReflector(): Reflector {
  const bank = Bank.parse(parse(readFileSync(new URL("bank.yaml", import.meta.url), "utf8")));
  return {
    waiting: new Set(),
    async reply({ task, train, text, seed }) {
      const entries = bank[task];
      if (!entries) throw new Error(`The bank has no edits for ${task}. Use --replies.`);
      const random = new Random(seed);
      const current =
        (/<current_text>\n(.*?)\n<\/current_text>/s.exec(text) ?? /```\n(.*?)\n```/s.exec(text))?.[1] ?? "";
      const verdictOn = (input: string): string | undefined =>
        /Expected:|Correct\./.exec(text.split(input)[1] ?? "")?.[0];
      const fitting = train
        .filter(({ input }) => verdictOn(input) === "Expected:")
        .map(({ input, expected }) => entries.filter(({ rows }) => new RegExp(rows).test(`${input} => ${expected}`)));
      const added = unique(fitting.map((some) => random.pick(some))).flatMap(({ edits }) => {
        const unused = edits.filter((edit) => !current.includes(edit));
        return unused.length ? random.pick(unused) : [];
      });
      return `\`\`\`\n${[current, ...added].join("\n")}\n\`\`\``;
    },
  };
}
