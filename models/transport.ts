import { createParser } from "eventsource-parser";
import { Agent, type Dispatcher, EnvHttpProxyAgent, request } from "undici";
import type { Api, RawReply, Verbatim } from "../core/chat.js";
import { codeOf, messageOf } from "../core/errors.js";
import { isRecord, parseOrNothing } from "../core/json.js";
import { withoutSecrets } from "../system/secrets.js";
import type { Assembler } from "./apis/codec.js";
import { type Failure, failureIn, retryAfterMs } from "./failures.js";

const MAX_REPLY_BYTES = 256 * 2 ** 20;
/** Faults that come before a byte of the request is sent. */
const NEVER_SENT =
  /^(ECONNREFUSED|ENOTFOUND|EAI_AGAIN|E(HOST|NET)UNREACH|EADDRNOTAVAIL|UND_ERR_CONNECT_TIMEOUT|ERR_SSL_WRONG)|bad port|CERT|SELF_SIGNED|LEAF/;

/** The response headers that a program needs. Others may say whose account it is. */
const PASSED_BACK = /^(content-type|x-codex-turn-state|x-reasoning-included)$/;

export type Outcome = { json: unknown; streamed: boolean } | { failure: Failure };

export interface Exchange {
  route: string;
  /** Without one, the request is a GET. */
  body?: unknown;
  api?: Api;
  /** For a reply that comes as a stream. */
  assemble?(): Assembler;
  verbatim?: Pick<Verbatim, "query" | "headers" | "tap">;
}

interface Answer extends Omit<RawReply, "body"> {
  body: AsyncIterable<Uint8Array>;
  /** Passes each piece on to the program whose request this is. */
  tap?(bytes: Uint8Array): void;
}

function isLoopback(url: string): boolean {
  return /^(localhost|127(\.\d+){3}|0\.0\.0\.0|\[::1\])$/.test(new URL(url).hostname);
}

/** A route below a base URL. Its query stays, and a pasted full address counts as its base. */
function routeOf(base: string, route: string): URL {
  const url = new URL(base);
  url.pathname = url.pathname.replace(/\/((chat\/completions|responses|messages)\/?)?$/, "") + route;
  return url;
}

/**
 * One HTTP exchange, with one deadline. It follows no redirect, so a key goes nowhere else. The providers' SDKs serve
 * only as types: they would send their variables' keys to any server, and their errors lose parts of the body.
 */
export class Transport {
  // By default undici gives up on a reply after five minutes, whatever the timeout.
  readonly #limits = { headersTimeout: 0, bodyTimeout: 0 };
  readonly #direct = new Agent(this.#limits);

  #proxied: Dispatcher | undefined;

  constructor(
    private readonly key: string | undefined,
    private readonly timeoutSeconds: number,
    private readonly headers: Record<string, string> = {},
  ) {}

  async send(base: string, { route, body, api, assemble, verbatim }: Exchange): Promise<Outcome> {
    const deadline = new AbortController();
    const timer = setTimeout(() => deadline.abort(), this.timeoutSeconds * 1000);
    try {
      const url = routeOf(base, route);
      for (const [name, value] of new URLSearchParams(verbatim?.query)) url.searchParams.set(name, value);
      const response = await request(url, {
        method: body === undefined ? "GET" : "POST",
        body: JSON.stringify(body),
        headers: this.#headersFor(api, { ...betaFor(body), ...verbatim?.headers }),
        signal: deadline.signal,
        dispatcher: this.dispatcherFor(base),
      });
      const [status, headers] = [
        response.statusCode,
        Object.entries(response.headers).map(([name, value]) => [name, String(value)] as const),
      ];
      const tap = verbatim?.tap?.({
        status,
        headers: Object.fromEntries(headers.filter(([name]) => PASSED_BACK.test(name))),
      });
      const answer: Answer = { status, headers: Object.fromEntries(headers), body: response.body, tap };
      const isStream = answer.status === 200 && answer.headers["content-type"]?.startsWith("text/event-stream");
      return await (isStream && assemble ? this.#readStream(answer, assemble()) : this.#readWhole(answer));
    } catch (error) {
      if (deadline.signal.aborted) return { failure: { message: `no reply in ${this.timeoutSeconds} s`, lost: true } };
      const reason = reasonOf(error);
      const absent = NEVER_SENT.test(reason);
      const message = absent ? `cannot connect (${reason})` : this.#hide(`the connection broke (${reason})`);
      return { failure: { message, absent, lost: !absent } };
    } finally {
      clearTimeout(timer);
    }
  }

  /** `HTTPS_PROXY` applies, except on this machine. */
  dispatcherFor(url: string): Dispatcher {
    if (isLoopback(url)) return this.#direct;
    this.#proxied ??= new EnvHttpProxyAgent(this.#limits);
    return this.#proxied;
  }

  async close(): Promise<void> {
    await Promise.all([this.#direct.destroy(), this.#proxied?.destroy()]);
  }

  #headersFor(api: Api | undefined, passed: Record<string, string> = {}): Record<string, string> {
    const key = this.key || "none";
    return {
      ...{ "content-type": "application/json", "user-agent": "promptgrid", authorization: `Bearer ${key}` },
      // Later versions refuse a temperature. Servers that copy the API differ in the header that they take the key from.
      ...(api === "messages" && { "x-api-key": key, "anthropic-version": "2023-06-01" }),
      ...passed,
      ...Object.fromEntries(Object.entries(this.headers).map(([name, value]) => [name.toLowerCase(), value])),
    };
  }

  async #readWhole(answer: Answer): Promise<Outcome> {
    const chunks: Uint8Array[] = [];
    await readLimited(answer, (chunk) => chunks.push(chunk));
    const text = Buffer.concat(chunks).toString().trim();
    return this.#outcome(answer, parseOrNothing(text), text, false);
  }

  async #readStream(answer: Answer, assembler: Assembler): Promise<Outcome> {
    const parser = createParser({ onEvent: ({ data, event }) => data && assembler.add(data, event) });
    const decoder = new TextDecoder();
    await readLimited(answer, (chunk) => parser.feed(decoder.decode(chunk, { stream: true })));
    parser.feed("\n\n");
    const json = assembler.whole();
    if (json !== undefined) return this.#outcome(answer, json, "the stream reported an error", true);
    return { failure: { message: "the stream ended before the reply did", lost: true, unfinished: true } };
  }

  #outcome({ status, headers }: Answer, json: unknown, text: string, streamed: boolean): Outcome {
    const failure = failureIn(status, json, text);
    if (!failure) return { json, streamed };
    const wait = retryAfterMs(headers);
    return { failure: { ...failure, message: this.#hide(failure.message), retryAfterMs: wait } };
  }

  /** Some servers quote the key that they refuse. A dummy such as "x" is no secret, and would garble the text. */
  #hide(text: string): string {
    return withoutSecrets(this.key && this.key.length > 5 ? text.replaceAll(this.key, "[key]") : text);
  }
}

async function readLimited({ body, tap }: Answer, take: (chunk: Uint8Array) => void): Promise<void> {
  let size = 0;
  for await (const chunk of body) {
    size += chunk.length;
    if (size > MAX_REPLY_BYTES) throw new Error("the reply is over the limit of 256 MiB");
    tap?.(chunk);
    take(chunk);
  }
}

/** The innermost cause's code or, lacking one, its words. */
function reasonOf(error: unknown): string {
  const { cause } = error as Error;
  return cause ? reasonOf(cause) : String(codeOf(error) ?? messageOf(error));
}

function betaFor(body: unknown): Record<string, string> {
  const isBound = isRecord(body) && isRecord(body.thinking) && body.thinking.block_binding;
  return isBound ? { "anthropic-beta": "thinking-binding-controls-2026-08-01" } : {};
}
