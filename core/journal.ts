import { z } from "zod";
import { Finish, Metered } from "./chat.js";
import { Phase, Rollout } from "./rollout.js";

const key = z.string();

export const SpendPurpose = z.enum(["agent", "judge", "reflection", "probe", "embedding"]);
export type SpendPurpose = z.infer<typeof SpendPurpose>;

/** A line of `journal.jsonl`. `charged` is the number of search rollouts spent up to that point. */
export const JournalEntry = z.discriminatedUnion("type", [
  z.object({ type: z.literal("journal"), schema: z.literal("promptgrid/journal@1") }),
  /** The most that a request can use, written before it is sent. Caps count it until a spend says what was used. */
  z.object({
    type: z.literal("hold"),
    id: z.string(),
    tokens: z.number(),
    cost: z.number().nullable(),
    /** The part of `tokens` that is sent. */
    input: z.number().default(0),
    purpose: SpendPurpose.default("agent"),
  }),
  /** One request's spend, written as it happens. `call` is the key of the rollout or reply that it served. */
  z.object({
    type: z.literal("spend"),
    call: key,
    phase: Phase,
    purpose: SpendPurpose,
    usage: Metered,
    /** The hold that it settles. */
    hold: z.string().optional(),
  }),
  Rollout.extend({ type: z.literal("rollout") }),
  z.object({ type: z.literal("reply"), key, text: z.string(), finish: Finish }),
  z.object({ type: z.literal("embedding"), key, vectors: z.array(z.array(z.number())) }),
  z.object({
    type: z.literal("proposal"),
    key,
    candidate: z.string(),
    parents: z.array(z.string()),
    changed: z.array(z.string()),
    /** Why it was refused before any rollout. */
    refused: z.string().nullable(),
    charged: z.number(),
  }),
  z.object({
    type: z.literal("verdict"),
    key,
    candidate: z.string(),
    accepted: z.boolean(),
    reason: z.string(),
    score: z.number().nullable(),
    charged: z.number(),
  }),
  /** What the judge made of a reply that a person has rated. */
  z.object({ type: z.literal("rated"), key, row: z.string(), score: z.number() }),
  z.object({ type: z.literal("exclusion"), key, row: z.string() }),
  /** A request field that a server refused, and what was done about it. */
  z.object({ type: z.literal("adjustment"), key, text: z.string() }),
  z.object({ type: z.literal("condition"), key, name: z.string(), value: z.string() }),
  z.object({ type: z.literal("note"), key, text: z.string() }),
]);
export type JournalEntry = z.infer<typeof JournalEntry>;
export type EntryOf<Type extends JournalEntry["type"]> = Extract<JournalEntry, { type: Type }>;
export type Spend = Omit<EntryOf<"spend">, "type">;
