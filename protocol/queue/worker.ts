import { randomUUID } from "node:crypto";
import { hostname } from "node:os";
import { setTimeout as sleep } from "node:timers/promises";
import { Worker } from "bullmq";
import { InputError, messageOf, Paused, pausedIfFull } from "../../core/errors.js";
import { hash } from "../../core/hash.js";
import type { Notice } from "../../core/progress.js";
import { withoutRepeats } from "../../core/progress.js";
import type { Recorder } from "../recorder.js";
import { performRollout } from "../rollout.js";
import type { Setup } from "../setup.js";
import { Answer, Assignment, type Call, type Link, leaseMs, QUEUE, Ticket } from "./wire.js";

/** Lends the setup that an order describes. It throws, without calling `work`, if this machine's would differ. */
export type SetupSource = (order: unknown, work: (setup: Setup) => Promise<void>) => Promise<void>;

type Ask = (call: Call) => Promise<unknown>;

/** Runs rollouts for any coordinator. It keeps no record: each paid step is reported before the next is taken. */
export class QueueWorker {
  readonly name = `worker-${hostname()}-${process.pid}-${randomUUID().slice(0, 4)}`;
  finished = 0;
  readonly #awaited = new Map<number, (answer: Answer) => void>();
  readonly #running = new Set<Promise<void>>();
  readonly #sayOnce: Notice;
  #worker: Worker | undefined;
  #calls = 0;

  constructor(
    private readonly link: Link,
    private readonly setups: SetupSource,
    notice: Notice,
  ) {
    this.#sayOnce = withoutRepeats(notice);
  }

  async start(concurrency: number): Promise<void> {
    await this.link.listen(this.name, Answer, (answer) => this.#awaited.get(answer.id)?.(answer));
    // The coordinator offers lost work again under a new ticket. BullMQ's own redelivery only clears the old one.
    const timing = { lockDuration: leaseMs(), stalledInterval: leaseMs(), maxStalledCount: 1000 };
    this.#worker = new Worker(
      QUEUE,
      async ({ data }) => {
        const running = this.#take(Ticket.parse(data));
        this.#running.add(running);
        await running.finally(() => this.#running.delete(running));
      },
      { connection: this.link.redis, concurrency, runRetryDelay: 250, ...timing },
    ).on("error", () => undefined);
  }

  /** Takes nothing new, and finishes what it has. */
  async close(): Promise<void> {
    await this.#worker?.pause(true);
    while (this.#running.size) await Promise.allSettled(this.#running);
    await Promise.race([this.#worker?.close(true), sleep(1000, undefined, { ref: false })]);
  }

  async #take(ticket: Ticket): Promise<void> {
    const assigned = await this.#ask(ticket, { type: "begin" }).catch(() => undefined);
    if (!assigned) return;
    let withdrawn: unknown;
    const ask: Ask = (call) => (withdrawn ? Promise.reject(withdrawn) : this.#ask(ticket, call));
    const pulse = setInterval(() => {
      ask({ type: "alive" }).catch((error: unknown) => {
        withdrawn = error;
      });
    }, leaseMs() / 4);
    try {
      const last = await this.#attempt(assigned, ask);
      await ask(last).catch(() => undefined);
      if (last.type === "finish") this.finished++;
      else if ("message" in last) this.#sayOnce(`${last.type === "refuse" ? "Refused" : "Gave up"}: ${last.message}`);
      // This leaves the ticket to a worker that can do the work.
      if (last.type === "refuse") await sleep(leaseMs() / 30);
    } finally {
      clearInterval(pulse);
    }
  }

  /** Returns the last word on a ticket. */
  async #attempt(assigned: unknown, ask: Ask): Promise<Call> {
    let last: Call | undefined;
    try {
      const { data } = Assignment.safeParse(assigned);
      if (!data) throw new InputError("The work comes from another version of promptgrid. Install the same one.");
      await this.setups(data.order, async (setup) => {
        if (hash(setup.rows.get(data.request.row) ?? null) !== data.row_hash) {
          throw new InputError(`Row ${data.request.row} differs from the coordinator's. Use the same dataset.`);
        }
        last = await performRollout(setup, data.request, remoteRecorder(data, ask)).then(
          (rollout): Call => ({ type: "finish", rollout }),
          (error: unknown): Call => ({
            type: "fail",
            message: messageOf(error),
            paused: pausedIfFull(error) instanceof Paused,
          }),
        );
      });
    } catch (error) {
      last ??= { type: "refuse", message: messageOf(error) };
    }
    return last ?? { type: "refuse", message: "No setup was opened." };
  }

  /** Repeats a call until it is answered, or the coordinator has not been there for a lease. */
  async #ask({ coordinator, ticket }: Ticket, call: Call): Promise<unknown> {
    const id = this.#calls++;
    const answered = new Promise<Answer>((resolve) => this.#awaited.set(id, resolve));
    try {
      for (let missed = 0; missed < 10; ) {
        const heard = await this.link.send(coordinator, { worker: this.name, ticket, id, call });
        // Nothing is at stake yet, and a coordinator that lives will offer the ticket again.
        if (!heard && call.type === "begin") break;
        missed = heard ? 0 : missed + 1;
        const answer = await within(leaseMs() / 10, answered);
        if (answer?.stop !== undefined) throw new Paused(answer.stop);
        if (answer) return answer.value;
      }
      throw new Paused("The coordinator has gone.");
    } finally {
      this.#awaited.delete(id);
    }
  }
}

function remoteRecorder({ saved }: Assignment, ask: Ask): Recorder {
  const tell = async (call: Call): Promise<void> => void (await ask(call));
  return {
    saved,
    spending: {
      hold: async (bound, purpose) => String(await ask({ type: "hold", bound, purpose })),
      spend: (spend, adjustments) =>
        tell({ type: "spend", spend: { type: "spend", ...spend }, adjustments: [...adjustments] }),
      abandon: (hold) => tell({ type: "abandon", hold }),
    },
    keep: (reply) => tell({ type: "keep", reply }),
    save: (attempt) => tell({ type: "save", attempt }),
  };
}

function within<T>(ms: number, work: Promise<T>): Promise<T | undefined> {
  let timer: NodeJS.Timeout;
  const late = new Promise<undefined>((resolve) => {
    timer = setTimeout(() => resolve(undefined), ms);
  });
  return Promise.race([work, late]).finally(() => clearTimeout(timer));
}
