import { Agent, type IncomingMessage, request } from "node:http";
import { json } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import pLimit from "p-limit";
import { NO_USAGE } from "../../../core/chat.js";
import { at } from "../../../core/lists.js";
import { chat } from "../../../models/apis/chat.js";
import { serveLoopback } from "../../../system/loopback.js";
import { type Completion, type Models, modelsOf } from "./models.js";
import type { World } from "./world.js";

/** Requests that one search may have in flight. */
export const CONCURRENCY = 8;

/** One OpenAI-compatible endpoint for every method. Each world is a model of it. */
export interface Endpoint {
  url: string;
  /** Serves a world, and gives its model ID. A reflection takes twice `delayMs`, unless it is given a time. */
  serve(world: World, delayMs?: number, reflectionMs?: number): string;
  /** A served world's models, as a client sees them. */
  connect(model: string, slots?: number): Models;
  close(): Promise<void>;
}

interface Body {
  model: string;
  messages: { role: string; content: string }[];
  seed: number;
}

export async function startEndpoint(): Promise<Endpoint> {
  const served: { models: Models; delayMs: number; reflectionMs: number }[] = [];
  const { origin, close } = await serveLoopback(async (incoming, response) => {
    const { model, messages, seed } = (await json(incoming)) as Body;
    const { models, delayMs, reflectionMs } = at(served, Number(model.replace("world-", "")));
    const [first, last] = [at(messages, 0), at(messages, -1)];
    const plays = first.role === "system";
    const { text, tokens } = await (plays
      ? models.play(first.content, last.content, seed)
      : models.reflect(last.content, seed));
    if (delayMs) await sleep(plays ? delayMs : reflectionMs);
    const usage = { ...NO_USAGE, input: tokens };
    response.end(
      JSON.stringify(chat.whole({ message: { role: "assistant", content: text }, finish: "stop", usage }, model)),
    );
  });
  const url = `${origin}/v1`;
  const agent = new Agent({ keepAlive: true });
  return {
    url,
    serve: (world, delayMs = 0, reflectionMs = 2 * delayMs) =>
      `world-${served.push({ models: modelsOf(world), delayMs, reflectionMs }) - 1}`,
    connect(model, slots = CONCURRENCY) {
      const limit = pLimit(slots);
      const send = (messages: Body["messages"], seed: number): Promise<Completion> =>
        limit(() => complete(url, agent, { model, messages, seed }));
      return {
        play: (system, input, seed) =>
          send(
            [
              { role: "system", content: system },
              { role: "user", content: input },
            ],
            seed,
          ),
        reflect: (prompt, seed) => send([{ role: "user", content: prompt }], seed),
      };
    },
    close() {
      agent.destroy();
      return close();
    },
  };
}

async function complete(url: string, agent: Agent, body: Body): Promise<Completion> {
  const response = await new Promise<IncomingMessage>((resolve, reject) => {
    request(`${url}/chat/completions`, { method: "POST", agent }, resolve)
      .on("error", reject)
      .end(JSON.stringify(body));
  });
  const reply = (await json(response)) as {
    choices: { message: { content: string } }[];
    usage: { total_tokens: number };
  };
  if (response.statusCode !== 200) throw new Error(`The landscape endpoint failed: ${JSON.stringify(reply)}`);
  return { text: at(reply.choices, 0).message.content, tokens: reply.usage.total_tokens };
}
