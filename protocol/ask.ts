import { type Chat, type ChatRequest, estimateTokens, NO_USAGE } from "../core/chat.js";
import type { Reply } from "../core/lab.js";
import { maxBy } from "../core/lists.js";
import { clipMiddle } from "../core/text.js";
import { RequestFailed } from "../models/failures.js";

const SHORTEST_MESSAGE = 1000;
/** The share of a known window that a request may fill. The rest is for the reply. */
const WINDOW_SHARE = 0.6;

/** Asks a model, cutting the middle out of the longest message until the request fits its window. */
export async function askFitted(chat: Chat, request: ChatRequest, window = Number.POSITIVE_INFINITY): Promise<Reply> {
  const longest = maxBy(request.messages, (message) => message.content.length);
  for (let limit = longest.content.length; ; limit = Math.floor(limit * 0.6)) {
    const messages = request.messages.map((message) =>
      message === longest ? { ...message, content: clipMiddle(message.content, limit) } : message,
    );
    const canShorten = limit > SHORTEST_MESSAGE;
    if (canShorten && estimateTokens(messages) > window * WINDOW_SHARE) continue;
    const { message, finish } = await chat({ ...request, messages });
    if (finish !== "overflow" || !canShorten) return { text: message.content, finish };
  }
}

/**
 * A request that the server refuses twice, while it takes a harmless one in between, is refused for what it says.
 * That counts as a filtered reply, since waiting would not cure it and no row can be left out to avoid it.
 */
export function despiteFilters(chat: Chat, onRefusal: (error: RequestFailed) => void): Chat {
  const refusalIn = (error: unknown): RequestFailed => {
    if (error instanceof RequestFailed && error.mayBeItsContent) return error;
    throw error;
  };
  return (request) =>
    chat(request).catch(async (error: unknown) => {
      refusalIn(error);
      await chat({ ...request, messages: [{ role: "user", content: "Reply with the word OK." }] });
      return chat(request).catch((again: unknown) => {
        onRefusal(refusalIn(again));
        return { message: { role: "assistant", content: "" }, finish: "content_filter", usage: NO_USAGE };
      });
    });
}
