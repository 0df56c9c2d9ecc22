import { createParser } from "eventsource-parser";
import { Agent, type Dispatcher, EnvHttpProxyAgent, request } from "undici";
import type { Api, Verbatim } from "../core/chat.js";
import { codeOf, messageOf } from "../core/errors.js";
import { parseOrNothing } from "../core/json.js";
import { type Failure, failureIn, retryAfterMs } from "./failures.js";
import { type Answer, type Fetch, headersFor, loadSdk, type Sdk, type SdkName, sdkFor } from "./sdks.js";
import type { Assembler } from "./wire/codec.js";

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

function isLoopback(url: string): boolean {
  return /^(localhost|127(\.\d+){3}|0\.0\.0\.0|\[::1\])$/.test(new URL(url).hostname);
}

/** A route below a base URL. Its query stays, and a pasted full address counts as its base. */
function routeOf(base: string, route: string): URL {
  const url = new URL(base);
  url.pathname = url.pathname.replace(/\/((chat\/completions|responses|messages)\/?)?$/, "") + route;
  return url;
}

/** One HTTP exchange, with one deadline. It follows no redirect, so a key goes nowhere else. */
export class Transport {
  // By default undici gives up on a reply after five minutes, whatever the timeout.
  readonly #limits = { headersTimeout: 0, bodyTimeout: 0 };
  readonly #direct = new Agent(this.#limits);
  readonly #sdks: Partial<Record<SdkName, Promise<Sdk>>> = {};
  #proxied: Dispatcher | undefined;

  constructor(
    private readonly key: string | undefined,
    private readonly timeoutSeconds: number,
    private readonly headers: Record<string, string> = {},
  ) {}

  async send(base: string, { route, body, api, assemble, verbatim }: Exchange): Promise<Outcome> {
    const sdk = verbatim ? this.#passing(sdkFor(api), verbatim) : await this.#sdk(sdkFor(api));
    const deadline = new AbortController();
    const timer = setTimeout(() => deadline.abort(), this.timeoutSeconds * 1000);
    try {
      const path = routeOf(base, route).href;
      const method = body === undefined ? "get" : "post";
      const answer = (await sdk.request({ method, path, body, signal: deadline.signal }).asResponse()) as Answer;
      const isStream = answer.status === 200 && answer.headers.get("content-type")?.startsWith("text/event-stream");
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

  #sdk(name: SdkName): Promise<Sdk> {
    // The deadline in `send` covers the body too, so the SDK's own must come later.
    this.#sdks[name] ??= loadSdk(name, this.#fetch(name), Math.ceil(this.timeoutSeconds + 60) * 1000);
    return this.#sdks[name];
  }

  /** Stands in for an SDK, which would put its own headers in place of the program's. */
  #passing(name: SdkName, { query, headers, tap }: NonNullable<Exchange["verbatim"]>): Sdk {
    const send = async ({ path, body, signal }: Parameters<Sdk["request"]>[0]): Promise<Answer> => {
      const url = new URL(path);
      for (const [key, value] of new URLSearchParams(query)) url.searchParams.set(key, value);
      const answer = await this.#fetch(name, headers)(url.href, { method: "POST", body: JSON.stringify(body), signal });
      const passed = [...answer.headers].filter(([header]) => PASSED_BACK.test(header));
      const take = tap?.({ status: answer.status, headers: Object.fromEntries(passed) });
      async function* tapped(): AsyncIterable<Uint8Array> {
        for await (const bytes of answer.body) {
          take?.(bytes);
          yield bytes;
        }
      }
      return { ...answer, body: tapped() };
    };
    return { request: (options) => ({ asResponse: () => send(options) }) };
  }

  /** Web streams would cost more than all the rest of a streamed reply, so this hands on Node's own. */
  #fetch(sdk: SdkName, passed: Record<string, string> = {}): Fetch {
    const own = Object.entries(this.headers).map(([name, value]) => [name.toLowerCase(), value]);
    // Left to itself, an SDK would send what its provider's variables hold to every server.
    const headers = { ...headersFor(sdk, this.key || undefined), ...passed, ...Object.fromEntries(own) };
    return async (url, { method, body, signal }) => {
      const dispatcher = this.dispatcherFor(url);
      const response = await request(url, { method, body, signal, headers, dispatcher }).catch((error: unknown) => {
        throw Object.assign(new Error("no response"), { code: reasonOf(error) });
      });
      // An SDK's own errors lose parts of the body, so every status is passed as `ok` and read here.
      return {
        ok: true,
        status: response.statusCode,
        url,
        headers: new Headers(response.headers as never),
        body: response.body,
      };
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
    const wait = retryAfterMs(Object.fromEntries(headers));
    return { failure: { ...failure, message: this.#hide(failure.message), retryAfterMs: wait } };
  }

  /** Some servers quote the key that they refuse. A dummy such as "x" is no secret, and would garble the text. */
  #hide(text: string): string {
    return this.key && this.key.length > 5 ? text.replaceAll(this.key, "[key]") : text;
  }
}

async function readLimited({ body }: Answer, take: (chunk: Uint8Array) => void): Promise<void> {
  let size = 0;
  for await (const chunk of body) {
    size += chunk.length;
    if (size > MAX_REPLY_BYTES) throw new Error("the reply is over the limit of 256 MiB");
    take(chunk);
  }
}

/** The innermost cause's code or, lacking one, its words. */
function reasonOf(error: unknown): string {
  const { cause } = error as Error;
  return cause ? reasonOf(cause) : String(codeOf(error) ?? messageOf(error));
}
