import type { ChatReply, ChatRequest } from "../core/chat.js";
import { DEARER_TIERS, dearerTierIn } from "../core/chat.js";
import { sum } from "../core/lists.js";
import type { Said } from "./apis/codec.js";
import { isFree, WRITE_FACTOR } from "./price.js";
import { PROVIDERS } from "./providers.js";
import type { ModelSettings } from "./settings.js";

/** No provider needs a longer prompt before it caches. */
const CACHEABLE_TOKENS = 4096;
const UNCACHED_REQUESTS = 3;
const LEAST_WINDOW = 1000;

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
  /** By a count of tokens that looks like a full window, the size of the first prompt that gave it. */
  readonly #full = new Map<number, number>();

  constructor(private readonly model: ModelSettings) {}

  /** A fault that would make this reply's score or cost wrong. It has been paid for all the same. */
  faultIn({ request, estimatedPrompt, said, reply: { usage } }: Exchange): Partial<ChatReply> {
    const { id, extra_body, context_window, provider } = this.model;
    const factor = DEARER_TIERS[said.tier ?? ""];
    if (factor && !usage.billed && !dearerTierIn(extra_body)) {
      const fault = `${id} answered in the service tier "${said.tier}", which its price does not cover. Change the account's default, or set service_tier in extra_body and give that tier's price.`;
      return { fault, usage: { ...usage, cost: usage.cost && usage.cost * factor, billed: usage.cost !== null } };
    }
    const read = usage.input ?? 0;
    if (read <= LEAST_WINDOW || context_window || (provider && PROVIDERS[provider].refusesOverflow)) return {};
    const words = sum(request.messages.map(({ content }) => content.match(/\p{L}{2}(?= )/gu)?.length ?? 0));
    const isAtWindow = 2 ** Math.ceil(Math.log2(read)) - read <= 8;
    if (isAtWindow && !this.#full.has(read)) this.#full.set(read, estimatedPrompt);
    // A word takes at least one token, and prompts of other sizes do not all fill a window exactly.
    if (words <= read && Math.abs(estimatedPrompt / (this.#full.get(read) ?? estimatedPrompt) - 1) < 0.1) return {};
    return {
      fault: `${id} read only ${read} tokens of about ${estimatedPrompt}, so its server cuts prompts short. Raise its window (OLLAMA_CONTEXT_LENGTH). If the count is only misreported, give the model a context_window.`,
    };
  }

  in({ request, said, reply: { message, usage } }: Exchange): string[] {
    const { price, extra_body } = this.model;
    const read = usage.input ?? 0;
    this.#caches ||= Boolean(usage.cached);
    if (read >= CACHEABLE_TOKENS && request.messages.some(({ role }) => role === "assistant")) this.#uncached++;
    const asksForThinking = Object.keys(extra_body).some((field) => /reasoning|thinking|template/.test(field));
    return [
      this.#uncached >= UNCACHED_REQUESTS &&
        !this.#caches &&
        !isFree(price) &&
        "long conversations report no cached tokens, so each step may pay again for all before it. " +
          "See docs/reference/models.md#prompt-caching",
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
