import { randomUUID } from "node:crypto";
import { Queue } from "bullmq";
import { InputError, messageOf, Outage, Paused } from "../../core/errors.js";
import type { Notice } from "../../core/progress.js";
import type { Rollout } from "../../core/rollout.js";
import type { Recorder } from "../recorder.js";
import type { RolloutRequest } from "../rollout.js";
import { type Answer, type Assignment, type Call, Link, leaseMs, QUEUE, Question, type Ticket } from "./wire.js";

/** A rollout that takes this many workers down with it is given up. */
const MOST_LOSSES = 5;
/** How many leases the server may be away before jobs pause. */
const LEASES_AWAY = 10;

/** A rollout that is wanted. `refusals` is common to all rollouts of one setup, and holds each worker's reason. */
export interface Wanted extends Pick<Assignment, "order" | "row_hash"> {
  request: RolloutRequest;
  recorder: Recorder;
  halt: AbortSignal;
  refusals: Map<string, string>;
}

/** One offer of a rollout. The first worker to begin it has it, until that worker falls silent. */
interface Offer {
  wanted: Wanted;
  resolve(rollout: Rollout): void;
  reject(error: unknown): void;
  losses: number;
  holder?: { worker: string; begin: number; heard: number; answers: Map<number, Promise<Answer>>; holds: Set<string> };
  /** Why the recorder refused something, such as a cap. The worker's report of it is only an echo. */
  fault?: unknown;
}

/** Hands rollouts to workers, and records what they report. Whatever is lost on the way is offered again. */
export class Coordinator {
  readonly #name = `coordinator-${randomUUID()}`;
  readonly #offers = new Map<string, Offer>();
  readonly #queue: Queue<Ticket>;
  readonly #timer = setInterval(() => this.#sweep(), leaseMs() / 10);
  #lastReady = performance.now();
  #lastSweep = performance.now();
  #workers = -1;

  private constructor(
    private readonly link: Link,
    private readonly notice: Notice,
  ) {
    const defaultJobOptions = { removeOnComplete: true, removeOnFail: true };
    this.#queue = new Queue<Ticket>(QUEUE, { connection: link.redis, defaultJobOptions }).on("error", () => undefined);
  }

  static async open(url: string, notice: Notice): Promise<Coordinator> {
    const coordinator = new Coordinator(await Link.open(url, notice), notice);
    try {
      await coordinator.link.listen(coordinator.#name, Question, (question) => void coordinator.#hear(question));
      await coordinator.#countWorkers();
      return coordinator;
    } catch (error) {
      await coordinator.close();
      throw error;
    }
  }

  execute(wanted: Wanted): Promise<Rollout> {
    return new Promise((resolve, reject) => this.#offer({ wanted, resolve, reject, losses: 0 }));
  }

  async close(): Promise<void> {
    clearInterval(this.#timer);
    if (this.link.ready) await this.#queue.close();
    this.link.close();
  }

  #offer(offer: Offer): void {
    const ticket = randomUUID();
    this.#offers.set(ticket, offer);
    this.#enqueue([ticket]);
  }

  /** A ticket that is in the queue already is not added twice. One that fails to arrive is added by the next sweep. */
  #enqueue(tickets: string[]): void {
    if (!this.link.ready || !tickets.length) return;
    const jobs = tickets.map((ticket) => ({
      name: "rollout",
      data: { coordinator: this.#name, ticket },
      opts: { jobId: ticket },
    }));
    this.#queue.addBulk(jobs).catch(() => undefined);
  }

  /** Ends an offer. Requests that its worker had in flight go on counting against the caps. */
  #withdraw(ticket: string, { wanted, holder }: Offer): void {
    this.#offers.delete(ticket);
    for (const hold of holder?.holds ?? []) void wanted.recorder.spending.abandon(hold);
  }

  async #hear({ worker, ticket, id, call }: Question): Promise<void> {
    const offer = this.#offers.get(ticket);
    if (offer && !offer.holder && call.type === "begin" && !offer.wanted.halt.aborted) {
      offer.holder = { worker, begin: id, heard: 0, answers: new Map(), holds: new Set() };
    }
    const holder = offer?.holder;
    // The queue may deliver a ticket twice, even to the worker that has it.
    const entitled = holder?.worker === worker && (call.type !== "begin" || id === holder.begin);
    if (!offer || !entitled) return void this.link.send(worker, { id, stop: "It was withdrawn." });
    holder.heard = performance.now();
    // A call that is repeated, because its answer was lost or late, is carried out once.
    const answer =
      holder.answers.get(id) ??
      this.#carryOut(ticket, offer, worker, call).then(
        (value) => ({ id, value }),
        (error: unknown) => {
          offer.fault ??= error;
          return { id, stop: messageOf(error) };
        },
      );
    holder.answers.set(id, answer);
    await this.link.send(worker, await answer);
  }

  async #carryOut(ticket: string, offer: Offer, worker: string, call: Call): Promise<unknown> {
    const { order, row_hash, request, recorder, refusals } = offer.wanted;
    switch (call.type) {
      case "begin":
        return { order, row_hash, request, saved: recorder.saved } satisfies Assignment;
      case "alive":
        return undefined;
      case "hold": {
        const hold = await recorder.spending.hold(call.bound, call.purpose);
        if (this.#offers.has(ticket)) offer.holder?.holds.add(hold);
        else await recorder.spending.abandon(hold);
        return hold;
      }
      case "spend":
        return recorder.spending.spend(call.spend, call.adjustments);
      case "abandon":
        return recorder.spending.abandon(call.hold);
      case "keep":
        return recorder.keep(call.reply);
      case "save":
        return recorder.save(call.attempt);
      case "finish":
        this.#withdraw(ticket, offer);
        return offer.fault ? offer.reject(offer.fault) : offer.resolve(call.rollout);
      case "fail":
        this.#withdraw(ticket, offer);
        return offer.reject(offer.fault ?? new (call.paused ? Paused : InputError)(`${worker}: ${call.message}`));
      case "refuse":
        this.#withdraw(ticket, offer);
        if (!refusals.has(worker)) this.notice(`${worker} refuses the work: ${call.message}`);
        refusals.set(worker, call.message);
        return this.#offer({ ...offer, holder: undefined });
    }
  }

  #sweep(): void {
    const now = performance.now();
    // Workers are not to blame for the silence while this process was busy or suspended.
    const stalled = now - this.#lastSweep > leaseMs() / 2;
    this.#lastSweep = now;
    if (this.link.ready) this.#lastReady = now;
    for (const [ticket, offer] of [...this.#offers]) {
      const { holder, wanted } = offer;
      if (holder && (stalled || !this.link.ready)) holder.heard = now;
      if (!holder && wanted.halt.aborted) this.#giveUp(ticket, offer, wanted.halt.reason);
      else if (now - this.#lastReady > LEASES_AWAY * leaseMs()) {
        this.#giveUp(ticket, offer, new Paused("The queue server has been away too long."));
      } else if (holder && now - holder.heard > leaseMs()) this.#reclaim(ticket, offer);
    }
    this.#enqueue([...this.#offers].filter(([, offer]) => !offer.holder).map(([ticket]) => ticket));
    if (this.link.ready) this.#countWorkers().catch(() => undefined);
  }

  #reclaim(ticket: string, offer: Offer): void {
    const { row } = offer.wanted.request;
    if (offer.losses + 1 >= MOST_LOSSES) {
      const advice = `If this row can never run, leave it out with --exclude ${row}`;
      this.#giveUp(ticket, offer, new Outage(`Row ${row}: ${MOST_LOSSES} workers fell silent on it.\n${advice}`));
    } else {
      this.#withdraw(ticket, offer);
      this.notice(`${offer.holder?.worker} fell silent on row ${row}. Another worker will continue it.`);
      this.#offer({ ...offer, holder: undefined, losses: offer.losses + 1 });
    }
  }

  #giveUp(ticket: string, offer: Offer, reason: unknown): void {
    this.#withdraw(ticket, offer);
    offer.reject(reason);
  }

  async #countWorkers(): Promise<void> {
    const workers = await this.link.listeners("worker-");
    if (!workers.length && this.#workers !== 0) {
      this.notice("No worker is connected yet. Start some with `promptgrid worker --queue URL`.");
    }
    this.#workers = workers.length;
    for (const [ticket, offer] of this.#offers) {
      const reasons = workers.map((worker) => offer.wanted.refusals.get(worker));
      if (offer.holder || !reasons.length || reasons.includes(undefined)) continue;
      this.#giveUp(ticket, offer, new InputError(`Every worker refuses the work. ${reasons[0]}`));
    }
  }
}
