import { type ChatReply, type ChatRequest, estimateTokens, NO_USAGE, withoutNative } from "../core/chat.js";
import { InputError } from "../core/errors.js";
import { hash } from "../core/hash.js";
import { guardSecrets } from "../system/secrets.js";
import type { Body, Codec } from "./apis/codec.js";
import { type Embedded, readEmbeddings } from "./apis/embeddings.js";
import { wellFormed } from "./apis/history.js";
import { CODECS, toBody, toReply } from "./apis/index.js";
import { kindOf } from "./failures.js";
import { usageOf } from "./price.js";
import { type Draft, Quirks, SMALLEST_ALLOWED_REPLY, samplingSent } from "./quirks.js";
import { type OnLost, type Refused, Sender } from "./sender.js";
import { apiOf, type ModelSettings } from "./settings.js";
import { Symptoms } from "./symptoms.js";
import { Tape } from "./tape.js";
import { withPlainNames } from "./tool-names.js";
import { lowerLimit, statedAllowance } from "./window.js";

export type { OnLost };

export interface Model {
  readonly settings: ModelSettings;
  /** Request fields that the server refused, and what was done about each. */
  readonly adjustments: ReadonlySet<string>;
  chat(request: ChatRequest, onLost?: OnLost): Promise<ChatReply>;
  embed(texts: readonly string[], onLost?: OnLost): Promise<Embedded>;

  close(): Promise<void>;
}

/** How often one request's output limit is lowered before the overflow is the agent's outcome. */
const LOWERINGS = 3;
/** A server that has never finished a stream is asked for whole replies after this many. */
const UNFINISHED_STREAMS = 2;

/** What to try when a server refuses a request and does not say what is wrong with it. A number is of steps from the thinking switch. */
const GUESSES = ["plain history", 1, 2, 3] as const;

/** One request on its way, as it changes from try to try. */
interface Errand {
  request: ChatRequest;
  /** An estimate, in tokens. */
  prompt: number;
  lowered: number[];
  guess?: (typeof GUESSES)[number];
  /** A hash of the body that the guess departs from. Another request may have moved that since. */
  step?: string;
}

/** A model behind one or more endpoints. */
export class ModelClient implements Model {
  readonly #codec: Codec;
  readonly #quirks: Quirks;
  readonly #symptoms: Symptoms;
  readonly #sender: Sender;
  #unfinishedStreams = 0;
  #streamsCounts = false;

  constructor(
    readonly settings: ModelSettings,
    private readonly key: string | undefined,
  ) {
    guardSecrets([settings.headers, settings.extra_body]);
    this.#sender = new Sender(settings, key?.trim());
    this.#codec = CODECS[apiOf(settings)];
    this.#quirks = new Quirks(settings);
    this.#symptoms = new Symptoms(settings);
  }

  get adjustments(): ReadonlySet<string> {
    return this.#quirks.adjustments;
  }

  async chat(request: ChatRequest, onLost?: OnLost): Promise<ChatReply> {
    const [plain, withOwnNames] = withPlainNames(request);
    return withOwnNames(await this.#chat(plain, onLost));
  }

  async #chat(request: ChatRequest, onLost?: OnLost): Promise<ChatReply> {
    this.#requireKey();
    const { settings } = this;
    const prompt = estimateTokens([request.messages.map(withoutNative), request.tools]);
    // A server that needs this setting would drop the task's first messages, and answer anyway.
    if (prompt >= (settings.context_window ?? Number.POSITIVE_INFINITY)) return silence("overflow");
    const read = (json: unknown, { body, limit, conditions }: Draft): ChatReply | undefined => {
      const said = this.#codec.read(json);
      if (said?.counts?.written && JSON.stringify(body).includes('"ttl":"12h"'))
        said.counts.writtenForHour = said.counts.written;
      const reply = said && toReply(settings, request, said, limit);
      if (!reply) return undefined;
      const exchange = { request, estimatedPrompt: prompt, said, reply };
      for (const text of this.#symptoms.in(exchange)) this.#quirks.note(text);
      return { ...reply, conditions, ...this.#symptoms.faultIn(exchange) };
    };
    const { route, assemble } = this.#codec;
    const tape = request.verbatim && new Tape(request.verbatim, this.key);
    const call = {
      api: apiOf(settings),
      verbatim: tape,
      route,
      assemble,
      prompt,
      conversation: request.messages[0],
      onLost,
    };
    const errand: Errand = { request, prompt, lowered: [] };
    for (let unexplained: Refused | undefined; ; ) {
      const draft = this.#draft(errand);
      const sent = await this.#sender.send({ ...call, body: draft.body, read: (json) => read(json, draft) });
      if ("value" in sent) return tape ? { ...sent.value, raw: tape.reply } : this.#accept(sent, errand, draft);
      const next = this.#afterRefusal(sent, draft, errand);
      if (typeof next === "object") return next;
      if (next === "changed") continue;
      // Some programs repair a request from the server's words.
      if (tape && kindOf(sent.failure) === "refusal") return { ...silence("stop"), raw: tape.refusal(sent.failure) };
      unexplained ??= sent;
      if (kindOf(sent.failure) !== "refusal" || !this.#guess(errand)) throw this.#sender.paused(unexplained);
    }
  }

  async embed(texts: readonly string[], onLost?: OnLost): Promise<Embedded> {
    if (!texts.length) return { vectors: [], usage: NO_USAGE };
    this.#requireKey();
    const body = { model: this.settings.id, input: texts.map(wellFormed), encoding_format: "float" };
    const read = (json: unknown): Embedded | undefined => readEmbeddings(this.settings.price, texts.length, json);
    const sent = await this.#sender.send({ route: "/embeddings", body, read, onLost });
    if ("value" in sent) return sent.value;
    throw this.#sender.paused(sent);
  }

  close(): Promise<void> {
    return this.#sender.close();
  }

  #draft({ request, prompt, lowered, guess }: Errand): Draft {
    const quirks = this.#quirks;
    const plain = guess === "plain history" && {
      native: false,
      reasoning: "never" as const,
      singleCalls: true,
      alternates: true,
    };
    const wanted = toBody(this.settings, request, { ...quirks.form, ...plain });
    const field = this.#codec.limitFields.find((name) => typeof wanted[name] === "number");
    const limit = field ? Math.min(...lowered, quirks.limit(Number(wanted[field]), prompt)) : undefined;
    const limited = field ? { ...wanted, [field]: limit } : wanted;
    const body = quirks.apply(limited, typeof guess === "number" ? guess : 0);
    return { wanted: limited, body, limit, conditions: samplingSent(wanted, body) };
  }

  #accept(
    { value: reply, streamed }: { value: ChatReply; streamed: boolean },
    errand: Errand,
    { wanted }: Draft,
  ): ChatReply {
    const quirks = this.#quirks;
    if (errand.guess === "plain history") {
      quirks.note("the server refused one of its own replies, so that was sent back as plain text and single calls");
    } else if (errand.guess && errand.step === hash(quirks.apply(wanted))) quirks.stepDown(wanted, errand.guess);
    quirks.noteSwitch(wanted);
    this.#streamsCounts ||= streamed && reply.usage.output !== null;
    if (streamed && !this.#streamsCounts) quirks.repair("noStream");
    return reply;
  }

  /** The model's outcome, if the refusal is one. Otherwise, whether the next try will differ. */
  #afterRefusal({ failure }: Refused, draft: Draft, errand: Errand): ChatReply | "changed" | "stuck" {
    const { body, limit } = draft;
    const [quirks, kind] = [this.#quirks, kindOf(failure)];
    if (failure.unfinished) {
      if (++this.#unfinishedStreams >= UNFINISHED_STREAMS) quirks.repair("noStream");
      return body.stream ? "changed" : "stuck";
    }
    // These replies were written, and their tokens are unknown.
    if (kind === "malformed" || kind === "length")
      return silence(kind === "length" ? kind : "stop", usageOf(this.settings.price, undefined));
    if (kind === "content_filter") return silence(kind);
    if (kind === "crowded") return silence("overflow");
    const mayLower = limit !== undefined && errand.lowered.length < LOWERINGS;
    if (kind === "overflow") {
      const lower = mayLower && lowerLimit(failure, limit, errand.prompt);
      if (!lower) return silence(kind);
      quirks.learnWindow(failure);
      errand.lowered.push(lower);
    } else if (kind === "over_allowance" && mayLower) {
      const { allowance, room } = statedAllowance(failure, limit);
      if (room < SMALLEST_ALLOWED_REPLY) return "stuck";
      quirks.learnAllowance(allowance);
      errand.lowered.push(room);
    } else if (kind === "refusal") quirks.learn(failure, draft);
    return isSame(this.#draft(errand).body, body) ? "stuck" : "changed";
  }

  /** Moves on to the next guess that changes the request, if there is one. */
  #guess(errand: Errand): boolean {
    const { body } = this.#draft({ ...errand, guess: undefined });
    const untried = GUESSES.slice(errand.guess ? GUESSES.indexOf(errand.guess) + 1 : 0);
    const last = this.#draft(errand).body;
    errand.step = hash(body);
    errand.guess = untried.find(
      (guess) => ![body, last].some((tried) => isSame(this.#draft({ ...errand, guess }).body, tried)),
    );
    return errand.guess !== undefined;
  }

  #requireKey(): void {
    const [{ id, api_key_env }, key = ""] = [this.settings, this.key?.trim()];
    if (api_key_env && !key) throw new InputError(`${id} needs a key, but ${api_key_env} is not set. Export it.`);
    if (/[^ -~]/.test(key)) {
      throw new InputError(`${api_key_env ?? "OPENAI_API_KEY"} holds characters that no key has. Set it again.`);
    }
  }
}

function isSame(a: Body, b: Body): boolean {
  return JSON.stringify(a) === JSON.stringify(b);
}

function silence(finish: ChatReply["finish"], usage = NO_USAGE): ChatReply {
  return { message: { role: "assistant", content: "" }, finish, usage };
}
