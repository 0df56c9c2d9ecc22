import { setMaxListeners } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { z } from "zod";
import { maxBy, sum } from "../core/lists.js";
import { head } from "../core/text.js";
import { type Failure, fixFor, kindOf, RequestFailed } from "./failures.js";
import { backoffMs, Replica, replicaOf } from "./replicas.js";
import type { ModelSettings } from "./settings.js";
import { type Exchange, Transport } from "./transport.js";

const RETRY_SECONDS = 120;
/** For an address at which nothing has ever answered. It is far more often wrong than busy. */
const ABSENT_RETRY_SECONDS = 1;
/** A longer `Retry-After` pauses the job, unless `retry_seconds` allows it. */
const LONGEST_REST_SECONDS = 600;

/** Other processes may share the server, so one failure on its own proves little. */
const TRIES_ALONE = 2;

const LlamaProps = z.object({ default_generation_settings: z.object({ n_ctx: z.number() }) });

/** Awaited after each try that may have been billed but gave nothing usable, before anything is sent again. */
export type OnLost = () => Promise<void>;

export interface Call<T> extends Exchange {
  /** An estimate of its size, in tokens. */
  prompt?: number;
  /** Gives nothing for a body that is not a reply. */
  read(json: unknown): T | undefined;
  /** An object that the requests of one conversation share. */
  conversation?: object;
  onLost?: OnLost;
}

export interface Answered<T> {
  value: T;
  streamed: boolean;
}

/** A failure that sending the same request again would not cure. */
export interface Refused {
  failure: Failure;
  url: string;
}

/** The one retry loop. It covers reading and checking the body too. */
export class Sender {
  readonly #replicas: Replica[];
  readonly #transport: Transport;
  readonly #homes = new WeakMap<object, Replica>();
  readonly #closing = new AbortController();
  #streams = false;

  constructor(
    private readonly settings: ModelSettings,
    private readonly key: string | undefined,
  ) {
    this.#replicas = settings.endpoints.map((url) => replicaOf(url, settings.id, settings.max_concurrent_requests));
    this.#transport = new Transport(key, settings.timeout_seconds, settings.headers);
    setMaxListeners(0, this.#closing.signal);
  }

  async send<T>(call: Call<T>): Promise<Answered<T> | Refused> {
    let [since, replies] = [0, 0];
    for (let round = 0; ; round++) {
      const result = await this.#round(call);
      if (!Array.isArray(result)) return result;
      const best = mostHopeful(result);
      // A request that waits its turn under a rate limit, while others get through, is not in an outage.
      const queued = kindOf(best.failure) === "rate_limit" && best.failure.status === 429 && this.#replies > replies;
      if (!since || (queued && round < 100)) since = Date.now();
      replies = this.#replies;
      if (this.#tooLong(best.failure) || Date.now() - since >= this.#patience(best.failure) * 1000)
        throw this.paused(best);
      await sleep(backoffMs(round), undefined, { signal: this.#closing.signal });
    }
  }

  /** The error that stops the job, with the server's words and the fix. */
  paused({ failure, url }: Refused): RequestFailed {
    const { id, api_key_env = "OPENAI_API_KEY" } = this.settings;
    const said = `${failure.status ? `HTTP ${failure.status}: ` : ""}${head(failure.message, 500)}`;
    const fix = fixFor(failure, this.key && api_key_env);
    return new RequestFailed(`${id} at ${new URL(url).host} failed: ${said}\n${fix}`, failure);
  }

  close(): Promise<void> {
    this.#closing.abort();
    return this.#transport.close();
  }

  /** Tries each replica once, best first. Gives their failures if none of them settles the matter. */
  async #round<T>(call: Call<T>): Promise<Answered<T> | Refused | Refused[]> {
    const failures: Refused[] = [];
    for (let left = this.#replicas; left.length; ) {
      const replica = Replica.choose(left, call.conversation && this.#homes.get(call.conversation));
      left = left.filter((other) => other !== replica);
      const result = await this.#tryWithRoom(replica, call);
      if ("value" in result) return result;
      const { lost, unfinished } = result.failure;
      const kind = kindOf(result.failure);
      const isPassing = kind === "passing" || kind === "rate_limit";
      // A refusal of the request was not billed, and the client accounts for a reply that could not be parsed.
      if (lost && (isPassing || kind === "content_filter")) await call.onLost?.();
      if (unfinished && !this.#streams && !call.verbatim) return result;
      if (!isPassing && (kind !== "crowded" || !(await this.#fitsWindow(replica, call)))) return result;
      failures.push(result);
    }
    return failures;
  }

  /** When llama.cpp's shared cache fills, every running request fails. Each is then sent with no other beside it. */
  async #tryWithRoom<T>(replica: Replica, call: Call<T>): Promise<Answered<T> | Refused> {
    for (let tries = 0; ; tries++) {
      const result = await replica.inTurn(() => this.#try(replica, call), this.#closing.signal, tries > 0);
      if ("value" in result || kindOf(result.failure) !== "crowded" || tries === TRIES_ALONE) return result;
      if (!tries) replica.rest();
    }
  }

  /** llama.cpp refuses a request that is over its window in other words. One that it says would fit was crowded out. */
  async #fitsWindow({ url }: Replica, { prompt = 0 }: Call<unknown>): Promise<boolean> {
    const outcome = await this.#transport.send(url, { route: "/../props" });
    const window = "json" in outcome && LlamaProps.safeParse(outcome.json).data?.default_generation_settings.n_ctx;
    return Boolean(window && prompt < window);
  }

  /** The replica learns the outcome before its slot is free, so that the next request already knows. */
  async #try<T>(replica: Replica, call: Call<T>): Promise<Answered<T> | Refused> {
    this.#closing.signal.throwIfAborted();
    const outcome = await this.#transport.send(replica.url, call);
    const value = "json" in outcome ? call.read(outcome.json) : undefined;
    if (value !== undefined) {
      const streamed = "json" in outcome && outcome.streamed;
      this.#streams ||= streamed;
      replica.answered();
      if (call.conversation) this.#homes.set(call.conversation, replica);
      return { value, streamed };
    }
    const failure = "failure" in outcome ? outcome.failure : { message: "the reply holds no result", lost: true };
    const kind = kindOf(failure);
    if (kind === "rate_limit" && !this.#tooLong(failure)) replica.rest(failure.retryAfterMs);
    else if (kind === "rate_limit" || kind === "passing") replica.failed();
    return { failure, url: replica.url };
  }

  get #replies(): number {
    return sum(this.#replicas.map((replica) => replica.replies));
  }

  #patience({ absent }: Failure): number {
    return this.settings.retry_seconds ?? (absent && !this.#replies ? ABSENT_RETRY_SECONDS : RETRY_SECONDS);
  }

  #tooLong({ retryAfterMs = 0 }: Failure): boolean {
    return retryAfterMs / 1000 > (this.settings.retry_seconds ?? LONGEST_REST_SECONDS);
  }
}

/** Of one round's failures, the one most worth waiting for: a server that is there, and asks for the least. */
function mostHopeful(failures: Refused[]): Refused {
  return maxBy(failures, ({ failure }) => (failure.absent ? Number.NEGATIVE_INFINITY : -(failure.retryAfterMs ?? 0)));
}
