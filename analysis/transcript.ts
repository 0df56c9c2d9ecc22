import { z } from "zod";
import { tokensOf } from "../core/chat.js";
import { groupBy } from "../core/lists.js";
import type { Entry, Phase, Rollout } from "../core/rollout.js";
import { clipMiddle } from "../core/text.js";
import { dataUri, withPictures } from "../system/pictures.js";
import type { JobRecord } from "./record.js";

export interface Part {
  /** `heard` is the task, or a message from the team. */
  kind: "system" | "heard" | "thought" | "said" | "call" | "result";
  /** The tool of a call or a result. */
  tool?: string;
  text: string;
  /** As data URIs. */
  pictures?: string[];
}

/** What one agent read and wrote before another took over. */
export interface Turn {
  speaker: string;
  parts: Part[];
}

/** One rollout, laid out for reading. */
export interface Transcript {
  schema: "promptgrid/transcript@1";
  key: string;
  phase: Phase;
  row: string;
  candidate: string;
  score: number;
  outcome: string;
  tokens: number | null;
  withheld: boolean;
  feedback: string;
  answer: string;
  failing_tests: string[];
  /** Hand-offs, votes and the like, each as a name and a line of text. */
  team_facts: [string, string][];
  /** Whatever else the agent or the scorer recorded. */
  facts: [string, string][];
  turns: Turn[];
}

const Names = z.array(z.string()).catch([]);

/** `longest` is the number of characters that any one message keeps. */
export function transcriptOf(
  record: Pick<JobRecord, "withheld" | "read">,
  rollout: Rollout,
  longest = Number.POSITIVE_INFINITY,
): Transcript {
  const { key, phase, row, candidate, score, outcome, usage } = rollout;
  const { withheld } = record;
  const open: Transcript = {
    schema: "promptgrid/transcript@1",
    key,
    phase,
    row,
    candidate,
    score,
    outcome,
    tokens: tokensOf(usage),
    withheld,
    feedback: "",
    answer: "",
    failing_tests: [],
    team_facts: [],
    facts: [],
    turns: [],
  };
  if (withheld) return open;
  const attempt = record.read((folder) => folder.readAttempt(key));
  const { failing_tests, ...details } = rollout.details;
  const recorded = Object.entries(details);
  return {
    ...open,
    feedback: rollout.feedback,
    answer: clipMiddle(attempt?.answer.text ?? rollout.answer, longest),
    failing_tests: Names.parse(failing_tests),
    team_facts: recorded.filter(isAboutTeam).flatMap(worded),
    facts: recorded.filter((detail) => !isAboutTeam(detail)).flatMap(worded),
    turns: turnsOf(
      attempt?.transcript ?? [],
      longest,
      record.read(({ picturesDir }) => picturesDir),
    ),
  };
}

function turnsOf(entries: readonly Entry[], longest: number, folder: string | undefined): Turn[] {
  const turns: Turn[] = [];
  const tools = new Map<string, string>();
  for (const { speaker, role, content, reasoning, calls = [], call_id } of entries) {
    for (const { id, name } of calls) tools.set(`${speaker} ${id}`, name);
    const kind = ({ system: "system", user: "heard", assistant: "said", tool: "result" } as const)[role];
    const pictures =
      role === "user"
        ? withPictures(content, folder).flatMap((piece) => (typeof piece === "string" ? [] : dataUri(piece)))
        : [];
    const parts: Part[] = [
      { kind: "thought", text: reasoning ?? "" },
      { kind, tool: tools.get(`${speaker} ${call_id}`), text: content, ...(pictures.length > 0 && { pictures }) },
      ...calls.map((call): Part => ({ kind: "call", tool: call.name, text: argumentsOf(call.arguments) })),
    ];
    if (turns.at(-1)?.speaker !== speaker) turns.push({ speaker, parts: [] });
    for (const part of parts) {
      if (part.text || part.tool) turns.at(-1)?.parts.push({ ...part, text: clipMiddle(part.text, longest) });
    }
  }
  return turns;
}

/** One argument a line, with code as it was written and not as JSON escapes it. */
function argumentsOf(json: string): string {
  try {
    const lines = Object.entries(z.record(z.string(), z.unknown()).parse(JSON.parse(json))).map(([name, value]) => {
      const text = typeof value === "string" ? value : JSON.stringify(value);
      return `${name}:${text.includes("\n") ? "\n" : " "}${text}`;
    });
    return lines.join("\n");
  } catch {
    return json;
  }
}

const LONGEST_FACT = 2000;

/** What a team records, in words. Anything else is spelled out as it stands. */
const TEAM_FACTS: Record<string, z.ZodType<string>> = {
  tokens_by_role: z.json().transform((tokens) => phrase(tokens)),
  handoffs: z.array(z.object({ from: z.string(), to: z.string() })).transform((handoffs) => {
    // Agents of one round hear each other at once, so two hand-offs in a row need not be a chain.
    const senders = groupBy(handoffs, ({ from }) => from).map((sent) => {
      const receivers = groupBy(sent, ({ to }) => to).map(
        (same) => `${same[0]?.to}${same.length > 1 ? ` (${same.length} times)` : ""}`,
      );
      return `${sent[0]?.from} → ${receivers.join(", ")}`;
    });
    return senders.join("; ");
  }),
  votes: z
    .object({ winner: z.string().nullable(), groups: z.array(z.array(z.string())), abstained: z.array(z.string()) })
    .transform(({ winner, groups, abstained }) => {
      const count = groups.map((group) => group.join(", ")).join(" against ");
      const parts = [winner === null ? "nobody answered" : `${winner}'s answer won: ${count}`];
      return [...parts, ...(abstained.length ? [`${abstained.join(", ")} abstained`] : [])].join("; ");
    }),
  reports: z
    .object({ written: z.number(), parsed: z.number() })
    .transform(({ written, parsed }) => (written ? `${parsed} of ${written} parsed as written` : "")),
};

function isAboutTeam([name]: [string, unknown]): boolean {
  return Object.hasOwn(TEAM_FACTS, name);
}

function worded(detail: [string, unknown]): [string, string][] {
  const [name, value] = detail;
  const known = isAboutTeam(detail) ? TEAM_FACTS[name]?.safeParse(value).data : undefined;
  const text = clipMiddle(known ?? phrase(value), LONGEST_FACT);
  return text ? [[name.replaceAll("_", " "), text]] : [];
}

function phrase(value: unknown, nested = false): string {
  if (value === null || typeof value !== "object") return value === null ? "" : String(value);
  const items = Array.isArray(value)
    ? value.map((item) => phrase(item, true))
    : Object.entries(value).map(([name, item]) => `${name} ${phrase(item, true)}`);
  return nested && items.length > 1 ? `(${items.join(", ")})` : items.join(", ");
}
