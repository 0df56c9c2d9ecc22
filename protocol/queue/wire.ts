import { Redis } from "ioredis";
import { z } from "zod";
import { Candidate } from "../../core/candidate.js";
import { KeptReply } from "../../core/chat.js";
import { InputError, messageOf, Paused } from "../../core/errors.js";
import { JournalEntry, SpendPurpose } from "../../core/journal.js";
import { parseOrNothing } from "../../core/json.js";
import type { Notice } from "../../core/progress.js";
import { Attempt, Phase, Rollout } from "../../core/rollout.js";
import { Bound } from "../paid-requests.js";

export const QUEUE = "promptgrid";

/** How long a silent worker keeps a rollout, and a worker waits for a silent coordinator. */
export function leaseMs(): number {
  return 1000 * (Number(process.env.PROMPTGRID_LEASE_SECONDS) || 30);
}

/** All that the queue holds. The work itself is fetched from the coordinator, so a stale ticket is harmless. */
export const Ticket = z.object({ coordinator: z.string(), ticket: z.string() });
export type Ticket = z.infer<typeof Ticket>;

/** What a worker says about a ticket. Each is answered, and repeated until it is. */
export const Call = z.discriminatedUnion("type", [
  z.object({ type: z.literal("begin") }),
  z.object({ type: z.literal("alive") }),
  z.object({ type: z.literal("hold"), bound: Bound, purpose: SpendPurpose }),
  z.object({
    type: z.literal("spend"),
    spend: JournalEntry.transform((entry, context) => {
      if (entry.type === "spend") return entry;
      context.addIssue("Expected a spend");
      return z.NEVER;
    }),
    adjustments: z.array(z.string()),
  }),
  z.object({ type: z.literal("abandon"), hold: z.string() }),
  z.object({ type: z.literal("keep"), reply: KeptReply }),
  z.object({ type: z.literal("save"), attempt: Attempt }),
  z.object({ type: z.literal("finish"), rollout: Rollout }),
  z.object({ type: z.literal("fail"), message: z.string(), paused: z.boolean() }),
  /** The worker cannot do such work, but another might. */
  z.object({ type: z.literal("refuse"), message: z.string() }),
]);
export type Call = z.infer<typeof Call>;

export const Question = z.object({ worker: z.string(), ticket: z.string(), id: z.int(), call: Call });
export type Question = z.infer<typeof Question>;

/** `stop` tells the worker why it must give the rollout up. */
export const Answer = z.object({ id: z.int(), value: z.unknown().optional(), stop: z.string().optional() });
export type Answer = z.infer<typeof Answer>;

/** The answer to `begin`. `order` says how to build the setup, and `row_hash` what the row must be. */
export const Assignment = z.object({
  order: z.unknown(),
  row_hash: z.string(),
  request: z.object({
    key: z.string(),
    phase: Phase,
    candidate: Candidate,
    row: z.string(),
    seed: z.number(),
    active: z.array(z.string()).readonly().optional(),
  }),
  saved: z.object({ attempt: Attempt.optional(), replies: z.array(KeptReply) }),
});
export type Assignment = z.infer<typeof Assignment>;

/** One process's line to the queue server. Messages sent while the server is away are dropped. */
export class Link {
  readonly #listener: Redis;
  readonly #prefix: string;

  private constructor(readonly redis: Redis) {
    this.#listener = redis.duplicate({ lazyConnect: false }).on("error", () => undefined);
    // Channels, unlike keys, are common to all of a server's databases.
    this.#prefix = `${QUEUE}:${redis.options.db ?? 0}`;
  }

  static async open(url: string, notice: Notice): Promise<Link> {
    const options = { lazyConnect: true, maxRetriesPerRequest: null, retryStrategy: (): number => 250 };
    const redis = new Redis(url, options);
    let fault: unknown;
    redis.on("error", (error) => {
      fault ??= error;
    });
    try {
      await redis.connect();
    } catch (error) {
      redis.disconnect();
      const [reason, queue] = [messageOf(fault ?? error), `the queue at ${new URL(url).host}`];
      if (/NOAUTH|WRONGPASS/.test(reason)) {
        throw new InputError(`The password for ${queue} is missing or wrong. Give it as redis://:PASSWORD@HOST:PORT.`);
      }
      throw new Paused(`Cannot reach ${queue} (${reason}). Start a Valkey or Redis server there.`);
    }
    let away = false;
    const tell = (now: boolean, text: string) => (): void => {
      if (away !== now) notice(text);
      away = now;
    };
    redis.on("reconnecting", tell(true, "The queue server is away. Waiting for it."));
    redis.on("ready", tell(false, "The queue server is back."));
    return new Link(redis);
  }

  get ready(): boolean {
    return this.redis.status === "ready" && this.#listener.status === "ready";
  }

  /** Messages that do not fit `schema` are ignored. */
  async listen<T>(name: string, schema: z.ZodType<T>, hear: (message: T) => void): Promise<void> {
    this.#listener.on("message", (_channel, text) => {
      const { data } = schema.safeParse(parseOrNothing(text));
      if (data) hear(data);
    });
    await this.#listener.subscribe(`${this.#prefix}:${name}`).catch((error: unknown) => {
      if (!messageOf(error).includes("NOPERM")) throw error;
      throw new InputError(
        `The queue's user may not use its channels. Allow them on the server: ACL SETUSER ${this.redis.options.username || "default"} &${QUEUE}:*`,
      );
    });
  }

  /** Whether anyone was listening. */
  async send(name: string, message: unknown): Promise<boolean> {
    if (!this.ready) return false;
    return (await this.redis.publish(`${this.#prefix}:${name}`, JSON.stringify(message)).catch(() => 0)) > 0;
  }

  /** The names that are listened to now, of those that start with `start`. */
  async listeners(start: string): Promise<string[]> {
    const channels = (await this.redis.pubsub("CHANNELS", `${this.#prefix}:${start}*`)) as string[];
    return channels.map((channel) => channel.slice(this.#prefix.length + 1));
  }

  close(): void {
    this.redis.removeAllListeners("reconnecting").disconnect();
    this.#listener.disconnect();
  }
}
