import pRetry from "p-retry";
import { type Candidate, changedComponents } from "../core/candidate.js";
import type { Chat, Conditions, Usage } from "../core/chat.js";
import { totalUsage } from "../core/chat.js";
import { CheckFailed, Outage, Paused, PromptgridError, reworded } from "../core/errors.js";
import { hash } from "../core/hash.js";
import { unique } from "../core/lists.js";
import { DECIDED } from "../core/outcomes.js";
import type { Details } from "../core/rollout.js";
import { Attempt, Grade, type Phase, type Rollout, SkillsOpened } from "../core/rollout.js";
import type { Episode, Row } from "../core/task.js";
import { clip } from "../core/text.js";
import type { Reminder, TeamResult } from "../core/topology.js";
import { validate } from "../core/validate.js";
import { RequestFailed } from "../models/failures.js";
import { pricedAt } from "../models/price.js";
import { factsOf } from "../models/settings.js";
import { withoutSecrets } from "../system/secrets.js";
import type { Recorder } from "./recorder.js";
import { blamingTools, costLimited, endingEarly, lend, replaying, rolloutChat } from "./rollout-chat.js";
import { rowOf, type Setup } from "./setup.js";

/** Plain JSON, so that a rollout can run anywhere. */
export interface RolloutRequest {
  key: string;
  phase: Phase;
  candidate: Candidate;
  row: string;
  seed: number;
  repeat?: number;
  active?: readonly string[];
}

/** Runs a rollout elsewhere. Once `halt` aborts, one that has not begun is withdrawn. */
export type Executor = (request: RolloutRequest, recorder: Recorder, halt: AbortSignal) => Promise<Rollout>;

const REMINDED: Record<Reminder, string> = {
  call_as_text: "The agent wrote a tool call as text, which does not run, and had to be told so.",
  nothing_changed: "The agent tried to stop with no file changed, and had to be told so.",
};
/** Ends that a grader cannot see in the answer, and that a prompt can help to avoid. */
const ENDED = new Map([
  ["length", "The agent's last reply was cut off at its length limit."],
  ["overflow", "The conversation grew too long for the model's window."],
]);
const TRIES = 3;
const KEPT_CHARACTERS = 4000;

/** Runs the team, saves its attempt, and grades it. */
export async function performRollout(setup: Setup, request: RolloutRequest, recorder: Recorder): Promise<Rollout> {
  const { key, phase, candidate } = request;
  const row = rowOf(setup, request.row);
  const attempt = recorder.saved.attempt ?? (await makeAttempt(setup, request, recorder));
  const { answer, outcome, transcript, seconds } = attempt;
  const judging = rolloutChat(setup.models.reflection, recorder.spending, { call: key, phase, purpose: "judge" });
  const { grade, judged, conditions } = await despiteOutages(row.id, () => gradeAttempt(setup, row, attempt, judging));
  if (judged.length) await recorder.save({ ...attempt, judged, conditions: { ...attempt.conditions, ...conditions } });
  return {
    key,
    phase,
    candidate: candidate.id,
    row: row.id,
    score: grade.score,
    feedback: [
      clip(grade.feedback, KEPT_CHARACTERS),
      ...remindersIn(attempt),
      ...skillsIn(attempt),
      ...(ENDED.has(outcome) ? [ENDED.get(outcome)] : []),
    ].join("\n"),
    answer: clip(answer.text, KEPT_CHARACTERS),
    speakers: unique(transcript.map((entry) => entry.speaker)),
    details: { ...attempt.details, ...grade.details },
    outcome,
    usage: usageAtPrice(setup, attempt),
    seconds,
  };
}

/** The judge is asked only what it has not yet answered of this attempt. */
export async function gradeAttempt(
  { task, names }: Setup,
  row: Row,
  { answer, seed, judged, transcript, trace }: Attempt,
  judging: Chat,
): Promise<Pick<Attempt, "judged" | "conditions"> & { grade: Grade }> {
  const kept = new Map(judged.map((paid) => [paid.request, paid]));
  const [given, { conditions }] = await lend(
    replaying(judging, kept, () => {}),
    (judge) => task.score(row, answer, { judge, seed, attempt: { transcript, trace } }),
  );
  return {
    grade: validate(Grade, asStored(given), `${task.name}'s grade of row ${row.id}`),
    judged: kept.size > judged.length ? [...kept.values()] : [],
    conditions: labelled(`${names.reflection} as the judge`, conditions),
  };
}

/** What an attempt's tokens cost at today's price. */
export function usageAtPrice({ models }: Setup, { requests }: Attempt): Usage {
  return totalUsage(requests.map((usage) => pricedAt(models.task.settings.price, usage)));
}

/** The condition that a row was run in this build of its environment. */
export function builtAs(row: string, environment: Details | null | undefined): Conditions {
  return environment ? { [`The build of the environment of ${row}`]: hash(environment).slice(0, 8) } : {};
}

function labelled(model: string, conditions: Conditions): Conditions {
  return Object.fromEntries(Object.entries(conditions).map(([name, value]) => [`For ${model}, ${name}`, value]));
}

function remindersIn({ details: { reminders } }: Attempt): string[] {
  return Object.entries(REMINDED).flatMap(([kind, text]) =>
    Array.isArray(reminders) && reminders.includes(kind) ? text : [],
  );
}

function skillsIn({ details }: Attempt): string[] {
  return Object.entries(SkillsOpened.safeParse(details.skills).data ?? {}).map(
    ([path, opened]) => `The agent ${opened ? "opened" : "did not open"} the skill ${path}.`,
  );
}

async function makeAttempt(setup: Setup, request: RolloutRequest, recorder: Recorder): Promise<Attempt> {
  const { key, phase, candidate, row, seed } = request;
  const { task, models, names, servedAt, maxRolloutCost } = setup;
  const metered = rolloutChat(models.task, recorder.spending, { call: key, phase, purpose: "agent" });
  // Outside a search no method is there to learn from the refusal, and the score would be published.
  const triesTools =
    phase === "optimize" && changedComponents(setup.topology.seed, candidate).some((name) => name.startsWith("tool/"));
  const kept = new Map(recorder.saved.replies.map((paid) => [paid.request, paid]));
  const environment = await despiteOutages(row, async () => {
    await task.check?.(rowOf(setup, row));
    return task.preparation?.environment?.(rowOf(setup, row));
  });
  const started = performance.now();
  const [result, { requests, conditions }] = await despiteOutages(row, () => {
    const chat = replaying(triesTools ? blamingTools(metered) : metered, kept, (reply) => recorder.keep(reply));
    const limited = maxRolloutCost ? costLimited(chat, models.task, candidate.team, maxRolloutCost) : chat;
    return lend(limited, async (lent) => {
      const early = endingEarly(lent, (messages) => task.isDecided?.(rowOf(setup, row), messages) ?? false);
      const ran = await runTeam(setup, request, early.chat);
      return early.hasEnded ? { ...ran, outcome: DECIDED } : ran;
    });
  });
  const seconds = Math.round(performance.now() - started) / 1000;
  const { transcript, details = {}, ...rest } = result;
  const made = {
    ...asStored({ ...rest, details }),
    transcript: withoutSecrets(transcript),
    usage: totalUsage(requests),
    seconds,
    requests,
    seed,
    conditions: {
      ...labelled(servedAt ? `${names.model} on server ${servedAt.slice(0, 4)}` : names.model, conditions),
      ...builtAs(row, environment),
    },
  };
  const attempt = validate(Attempt, made, `${candidate.team.name}'s attempt at row ${row}`);
  await recorder.save(attempt);
  return attempt;
}

async function runTeam(
  setup: Setup,
  { candidate, row: id, seed, active }: RolloutRequest,
  chat: Chat,
): Promise<TeamResult> {
  const { task, topology, limits } = setup;
  const { settings } = setup.models.task;
  const row = rowOf(setup, id);
  const episodes: Promise<Episode>[] = [];
  const reminders = task.tools.length || task.rowTools ? new Set<Reminder>() : undefined;
  try {
    const result = await topology.run({
      reminders,
      candidate,
      limits,
      seed,
      active,
      chat,
      model: factsOf(settings),
      row: { id, input: task.view(row) },
      contract: task.contract,
      sameAnswer: (a, b) => task.sameAnswer?.(a, b) ?? squeeze(a) === squeeze(b),
      open(options) {
        const episode = task.open(row, options);
        episodes.push(episode);
        return episode;
      },
    });
    return reminders?.size ? { ...result, details: { ...result.details, reminders: [...reminders].sort() } } : result;
  } finally {
    await Promise.allSettled(episodes.map(async (episode) => (await episode).close?.()));
  }
}

/** A value as it would come back from disk, less any secret, so that a resumed job sees what an unbroken one does. */
function asStored<T>(value: T): T {
  return withoutSecrets(JSON.parse(JSON.stringify(value ?? null)));
}

function squeeze(text: string): string {
  return text.trim().replace(/\s+/g, " ");
}

export function retryOutages<T>(work: () => Promise<T>): Promise<T> {
  return pRetry(work, { retries: TRIES - 1, minTimeout: 0, shouldRetry: ({ error }) => error instanceof Outage });
}

function despiteOutages<T>(row: string, work: () => Promise<T>): Promise<T> {
  return retryOutages(work).catch((error: unknown) => {
    if (error instanceof RequestFailed && error.mayBeItsContent) {
      throw new Paused(`Row ${row}: ${error.message}\nIf only this row fails, leave it out with --exclude ${row}`, {
        cause: error,
      });
    }
    if (error instanceof PromptgridError) error.message = withoutSecrets(error.message);
    if (!(error instanceof Outage || error instanceof CheckFailed)) throw error;
    throw reworded(
      error,
      `Row ${row}: ${error.message}\nIf this row can never run, leave it out with --exclude ${row}`,
    );
  });
}
