import type { ChatReply, ChatRequest } from "../core/chat.js";
import type { Said } from "./apis/codec.js";
import { isFree, WRITE_FACTOR } from "./price.js";
import type { ModelSettings } from "./settings.js";

/** No provider needs a longer prompt before it caches. */
const CACHEABLE_TOKENS = 4096;
const UNCACHED_REQUESTS = 3;

interface Exchange {
  request: ChatRequest;
  estimatedPrompt: number;
  said: Said;
  reply: ChatReply;
}

/** Watches a server's replies for faults that it does not report. */
export class Symptoms {
  #uncached = 0;
  #caches = false;

  constructor(private readonly model: ModelSettings) {}

  in({ request, estimatedPrompt, said, reply: { message, usage } }: Exchange): string[] {
    const { price, extra_body } = this.model;
    const read = usage.input ?? 0;
    this.#caches ||= Boolean(usage.cached);
    if (read >= CACHEABLE_TOKENS && request.messages.some(({ role }) => role === "assistant")) this.#uncached++;
    const asksForThinking = Object.keys(extra_body).some((field) => /reasoning|thinking|template/.test(field));
    return [
      read > 1000 &&
        estimatedPrompt > read * 2.5 &&
        "the server read far fewer tokens than it was sent, so it may be dropping messages. " +
          "Raise its window (OLLAMA_CONTEXT_LENGTH), and give that as the model's context_window",
      this.#uncached >= UNCACHED_REQUESTS &&
        !this.#caches &&
        !isFree(price) &&
        "long conversations report no cached tokens, so each step may pay again for all before it. " +
          "See docs/models.md#prompt-caching",
      request.sampling?.thinking === false &&
        message.reasoning &&
        !asksForThinking &&
        "the model thinks although thinking is off. Name its provider in its entry, or give the server's switch in extra_body",
      said.counts?.written &&
        said.counts.cost === undefined &&
        price?.input &&
        price.cache_write === undefined &&
        `its price has no cache_write, so writes to the cache are counted at ${WRITE_FACTOR} times the input price`,
    ].filter((text) => typeof text === "string" && text.length > 0) as string[];
  }
}
