import { z } from "zod";
import type { Usage } from "../../core/chat.js";
import { type Price, usageOf } from "../price.js";
import { ChatUsage, countsOf } from "./chat.js";

export interface Embedded {
  vectors: number[][];
  usage: Usage;
}

const Embeddings = z.object({
  data: z.array(z.object({ index: z.number().default(0), embedding: z.array(z.number()).min(1) })),
  usage: ChatUsage,
});

export function readEmbeddings(price: Price | undefined, count: number, json: unknown): Embedded | undefined {
  const reply = Embeddings.safeParse(json).data;
  if (reply?.data.length !== count) return undefined;
  const vectors = reply.data.sort((a, b) => a.index - b.index).map((item) => item.embedding);
  const counts = countsOf(reply.usage);
  return { vectors, usage: usageOf(price, counts && { ...counts, output: 0 }) };
}
