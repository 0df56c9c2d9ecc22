import { type Candidate, textOf } from "../../../core/candidate.js";
import type { Message } from "../../../core/chat.js";
import type { Lab } from "../../../core/lab.js";
import { at, mean, range, settleAll, unique } from "../../../core/lists.js";
import { clip } from "../../../core/text.js";
import { both, branches } from "../../shared/branches.js";
import { orNone, promptsOf } from "../../shared/prompts.js";
import { managerOf, type Part } from "../../shared/team.js";
import { delegationsTo, describeWork, type Trace } from "../../shared/traces.js";
import type { Variable } from "./inference.js";

const prompt = promptsOf("published/mapro");
const FLOOR = 1e-6;

/** A role in the search. */
export interface Seat {
  part: Part;
  /** The best candidate, then its variants in this role's prompt. */
  pool: Candidate[];
  /** Probe outputs that show the judge what to look for, oldest first. */
  examples: Record<"good" | "bad", string[]>;
}

/** A seat's distinct candidates, with each one's output in each context. */
interface Probed {
  seat: Seat;
  options: Candidate[];
  contexts: string[];
  outputs: string[][];
}

export interface Scored extends Probed {
  ratings: number[];
  variable: Variable;
}

export interface Limits {
  probe_tokens: number;
  judge_tokens: number;
}

/** Tries every prompt alone in the contexts of real runs, and has the task model rate each output and each hand-off. */
export async function scoreSeats(lab: Lab, seats: Seat[], traces: Trace[], limits: Limits): Promise<Scored[]> {
  const probed = await branches(lab, seats, (scope, seat) => probe(scope, seat, traces, limits));
  return branches(lab, probed, async (scope, own) => {
    const parent = seats.findIndex(({ part }) => part === own.seat.part.upstream);
    const rate = (judge: Lab, questions: string[]): Promise<number> => meanRating(judge, questions, limits);
    const handOff = (judge: Lab, outputs: string[], option: Candidate): Promise<number> =>
      rate(judge, edgeQuestions(own.seat, outputs, option)).then(Math.log);
    const nodes = (judge: Lab): Promise<number[]> =>
      settleAll(own.outputs.map((outputs) => rate(judge, nodeQuestions(own, outputs))));

    if (parent >= 0) {
      const row = (judge: Lab, outputs: string[]): Promise<number[]> =>
        settleAll(own.options.map((option) => handOff(judge, outputs, option)));
      const [ratings, edge] = await both(scope, nodes, (judge) => branches(judge, at(probed, parent).outputs, row));
      return { ...own, ratings, variable: { node: ratings.map(Math.log), link: { parent, edge } } };
    }
    // Peers share one prompt, so each hands off to the same text that it was run with.
    const { topology, size } = lab.seed.team;
    const peers = topology === "decentralized" ? own.options : [];
    const [ratings, loops] = await both(scope, nodes, (judge) =>
      settleAll(peers.map((option, index) => handOff(judge, at(own.outputs, index), option))),
    );
    const node = ratings.map((rating, index) => Math.log(rating) + (size - 1) * (loops[index] ?? 0));
    return { ...own, ratings, variable: { node } };
  });
}

async function probe(lab: Lab, seat: Seat, traces: Trace[], { probe_tokens }: Limits): Promise<Probed> {
  const options = unique(seat.pool);
  const contexts = traces.map((trace) => contextOf(lab, seat.part.role, trace));
  const outputs = await branches(lab, options, async (scope, option) => {
    const system: Message = { role: "system", content: textOf(option, seat.part.component) };
    const replies = contexts.map((content) =>
      scope.ask([system, { role: "user", content }], { model: "task", max_tokens: probe_tokens }),
    );
    return (await settleAll(replies)).map(({ text }) => text);
  });
  return { seat, options, contexts, outputs };
}

/** What a role had before it in a real run. */
function contextOf({ seed: { team } }: Lab, role: string, trace: Trace): string {
  const { entries, input } = trace;
  const first = entries.findIndex((entry) => entry.agent_role === role);
  const heard = managerOf(team)
    ? delegationsTo(trace, role)
        .slice(-2)
        .map((text) => clip(text, 700))
    : [describeWork(team.topology === "decentralized" || first < 0 ? entries : entries.slice(0, first), 700)];
  return [clip(input, 1500), ...heard].filter(Boolean).join("\n\n");
}

function nodeQuestions({ seat, contexts }: Probed, outputs: string[]): string[] {
  return outputs.map((output, index) =>
    prompt("judge-node", {
      role: seat.part.role,
      examples: examplesOf(seat),
      context: clip(at(contexts, index), 2000),
      output: orNone(clip(output, 2000)),
    }),
  );
}

function edgeQuestions(seat: Seat, outputs: string[], option: Candidate): string[] {
  const { role, component } = seat.part;
  const values = { role, examples: examplesOf(seat), text: clip(textOf(option, component), 3000) };
  return outputs.map((output) => prompt("judge-edge", { ...values, output: orNone(clip(output, 2000)) }));
}

/** At most three, newest first, good and bad in turn. */
function examplesOf({ examples }: Seat): string {
  const shown = range(3).flatMap((age) =>
    (["good", "bad"] as const).flatMap((kind) => {
      const text = examples[kind].at(-1 - age);
      return text ? [`A ${kind} output: ${clip(text, 400)}`] : [];
    }),
  );
  return orNone(shown.slice(0, 3).join("\n"));
}

async function meanRating(lab: Lab, questions: string[], { judge_tokens }: Limits): Promise<number> {
  const replies = await settleAll(questions.map((text) => lab.ask(text, { model: "task", max_tokens: judge_tokens })));
  const ratings = replies.map(({ text }) => readRating(text));
  if (ratings.includes(undefined)) {
    lab.note(
      "Some of the judge's replies held no number, and count as 0.5. If the model thinks first, raise judge_tokens.",
    );
  }
  return Math.max(FLOOR, mean(ratings.map((rating) => rating ?? 0.5)));
}

/** The first number in a reply, from 0 to 1. Marks out of 10 or 100 are scaled. */
export function readRating(reply: string): number | undefined {
  const found = /-?(?:\d+(?:\.\d+)?|\.\d+)/.exec(reply);
  if (!found) return undefined;
  const value = Number(found[0]);
  return Math.min(1, Math.max(0, value / (value > 10 ? 100 : value > 1 ? 10 : 1)));
}

/** Keeps the chosen output if it was rated well and the team did well, and the worst one if it was rated badly. */
export function learnExamples({ seat, ratings, outputs }: Scored, chosen: number, trainScore: number): void {
  const keep = (kind: "good" | "bad", option: number): void => {
    seat.examples[kind] = [...seat.examples[kind], ...at(outputs, option).slice(0, 1)].slice(-6);
  };
  const worst = ratings.indexOf(Math.min(...ratings));
  if (at(ratings, chosen) >= 0.75 && trainScore >= 0.5) keep("good", chosen);
  if (at(ratings, worst) <= 0.4 && worst !== chosen) keep("bad", worst);
}
