// Three tasks on public data, read from their publishers. Inputs and answers are short, so that two CPU cores will do.

import { readFileSync } from "node:fs";
import { parse } from "csv-parse/sync";
import { z } from "zod";
import { hash } from "../../core/hash.js";
import { groupBy, settleAll, unique } from "../../core/lists.js";
import type { Grade } from "../../core/rollout.js";
import { remoteFile } from "../../data/remote.js";
import { extractJson } from "../../optimizers/shared/extract.js";

const GITHUB = "https://raw.githubusercontent.com";
/** Banking77 (Casanueva et al., 2020) and Restaurants-8k (Coope et al., 2020), by PolyAI, CC BY 4.0. */
const POLYAI = `${GITHUB}/PolyAI-LDN/task-specific-datasets/57ec275d8078af65b7731c2a98be812d844a6d6b`;
/** The Snips benchmark (Coucke et al., 2018), CC0. */
const SNIPS = `${GITHUB}/sonos/nlu-benchmark/b86ac7f1577868c42158d0dec77db50956046696/2017-06-custom-intent-engines`;
const SIZES = { train: 150, validation: 30, test: 100 };
const LONGEST_INPUT = 100;

export interface Row {
  id: string;
  input: string;
  expected: string;
}
export type Splits = Record<keyof typeof SIZES, Row[]>;

export interface RealTask {
  description: string;
  prompt: string;
  contract: string;
  maxTokens: number;
  /** The splits hold as many rows of each `kind`. */
  read(): Promise<{ input: string; expected: string; kind: string }[]>;
  score(expected: string, reply: string): Grade;
}

async function textAt(url: string): Promise<string> {
  return readFileSync(await remoteFile(url, console.error), "utf8");
}

function plain(text: unknown): string {
  return String(text)
    .toLowerCase()
    .replace(/^[\s"'`]+|[\s"'`.,!?]+$/g, "");
}

function graded(score: number, expected: string): Grade {
  return { score, feedback: score === 1 ? "Correct." : `Expected: ${expected}` };
}

function f1(wanted: readonly string[], given: readonly string[]): number {
  return (2 * given.filter((part) => wanted.includes(part)).length) / (wanted.length + given.length);
}

const INTENTS = [
  "balance_not_updated_after_bank_transfer",
  "beneficiary_not_allowed",
  "cancel_transfer",
  "declined_transfer",
  "failed_transfer",
  "pending_transfer",
  "transfer_fee_charged",
  "transfer_into_account",
  "transfer_not_received_by_recipient",
  "transfer_timing",
];

const intents: RealTask = {
  description: "Name the intent of a bank customer's message about a transfer.",
  prompt: "You are a classifier. Label the bank customer's message with its intent.",
  contract: `Reply with one of these labels, and nothing else: ${INTENTS.join(", ")}.`,
  maxTokens: 16,
  async read() {
    const records = parse(await textAt(`${POLYAI}/banking_data/train.csv`), { columns: true });
    return z
      .array(z.object({ text: z.string(), category: z.string() }))
      .parse(records)
      .filter(({ category }) => INTENTS.includes(category))
      .map(({ text, category }) => ({ input: `"${text.trim()}"`, expected: category, kind: category }));
  },
  score: (expected, reply) => graded(Number(plain(reply) === expected), expected),
};

const Span = z.object({ startIndex: z.number().default(0), endIndex: z.number() });
const Utterance = z.object({
  userInput: z.object({ text: z.string().default("") }),
  labels: z.array(z.object({ slot: z.string(), valueSpan: Span })).default([]),
});

/** A reply's fields as `name=value`, less the empty ones. An object with none has the one field "none". */
function fieldsIn(reply: string): string[] {
  const found = extractJson(reply);
  const fields = Object.entries(found ?? {}).filter(([, value]) => value !== null && value !== "");
  return found && !fields.length ? ["none"] : fields.map(([name, value]) => `${name}=${plain(value)}`);
}

const bookings: RealTask = {
  description: "Extract the details of a booking from a message to a restaurant.",
  prompt: `Extract the booking details from a message to a restaurant. For "We are 2 people", reply {"people":"2 people"}.`,
  contract:
    "Reply with one line of JSON. Use only those of the keys date, time, people, first_name and last_name that the message gives.",
  maxTokens: 28,
  async read() {
    const file = await textAt(`${POLYAI}/span_extraction/restaurant8k/train_1.json`);
    return z
      .array(Utterance)
      .parse(JSON.parse(file))
      .flatMap(({ userInput: { text }, labels }) => {
        const spans = labels.map(({ slot, valueSpan }) => [slot, text.slice(valueSpan.startIndex, valueSpan.endIndex)]);
        const kind = labels.length > 1 ? "two" : (labels[0]?.slot.replace(/.*_name/, "two") ?? "none");
        // A bare "7" is a time or a number of people only by the question before it, which is not shown.
        const isClear = labels.length <= 2 && text.split(" ").length > 2;
        return isClear ? { input: `"${text}"`, expected: JSON.stringify(Object.fromEntries(spans)), kind } : [];
      });
  },
  score: (expected, reply) => graded(f1(fieldsIn(expected), fieldsIn(reply)), expected),
};

const TOOLS: Record<string, string[]> = {
  GetWeather: ["city", "state", "country", "timeRange", "condition_description", "condition_temperature"],
  PlayMusic: ["artist", "album", "track", "genre", "year", "service", "music_item"],
  SearchCreativeWork: ["object_name", "object_type"],
  SearchScreeningEvent: ["movie_name", "movie_type", "location_name", "object_type"],
};
const Query = z.object({ data: z.array(z.object({ text: z.string(), entity: z.string().optional() })) });

/** A call's function, and each of its arguments. */
function partsOfCall(reply: string): string[] {
  const [, name, rest = ""] = /(\w+)\((.*)/s.exec(reply) ?? [];
  const given = [...rest.matchAll(/(\w+)\s*=\s*("[^"]*"|'[^']*'|[^,)]*)/g)];
  return name ? unique([name, ...given.map(([, key, value]) => `${name}.${key}=${plain(value)}`)]) : [];
}

const calls: RealTask = {
  description: "Turn a request to a voice assistant into one function call.",
  prompt: `Turn the user's request into a function call. For "Play Nina Simone", reply PlayMusic(artist="Nina Simone").`,
  contract: [
    'Reply with one call in the form Function(argument="value"), and nothing else. The functions are:',
    ...Object.entries(TOOLS).map(([name, parameters]) => `${name}(${parameters.join(", ")})`),
  ].join("\n"),
  maxTokens: 32,
  async read() {
    const read = Object.entries(TOOLS).map(async ([name, parameters]) => {
      const file = z
        .record(z.string(), z.array(Query))
        .parse(JSON.parse(await textAt(`${SNIPS}/${name}/train_${name}.json`)));
      return (file[name] ?? []).flatMap(({ data }) => {
        const slots = data.flatMap(({ text, entity }) => (entity ? { entity, text: text.trim() } : []));
        if (slots.length > 2 || slots.some(({ entity }) => !parameters.includes(entity))) return [];
        const expected = `${name}(${slots.map(({ entity, text }) => `${entity}="${text}"`).join(", ")})`;
        return {
          input: `"${data
            .map(({ text }) => text)
            .join("")
            .trim()}"`,
          expected,
          kind: name,
        };
      });
    });
    return (await settleAll(read)).flat();
  },
  score: (expected, reply) => graded(f1(partsOfCall(expected), partsOfCall(reply)), expected),
};

export const TASKS: Record<string, RealTask> = { intents, bookings, calls };

/** Rows are dealt by a hash of their input, one of each kind in turn. */
export async function splitsOf(task: RealTask): Promise<Splits> {
  const short = (await task.read()).filter(({ input }) => input.length <= LONGEST_INPUT);
  const distinct = new Map(short.map((row) => [plain(row.input), { ...row, id: hash(row.input).slice(0, 10) }]));
  const kinds = groupBy(
    [...distinct.values()].sort((a, b) => (a.id < b.id ? -1 : 1)),
    ({ kind }) => kind,
  );
  const dealt = kinds
    .flatMap((rows) => rows.map(({ id, input, expected }, turn) => ({ row: { id, input, expected }, turn })))
    .sort((a, b) => a.turn - b.turn)
    .map(({ row }) => row);
  const take = (count: number): Row[] => dealt.splice(0, count);
  return { test: take(SIZES.test), validation: take(SIZES.validation), train: take(SIZES.train) };
}
