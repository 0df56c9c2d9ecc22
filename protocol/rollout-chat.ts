import type { Team } from "../core/candidate.js";
import type { KeptReply } from "../core/chat.js";
import {
  type Chat,
  type ChatReply,
  type ChatRequest,
  type Message,
  type Native,
  NO_USAGE,
  type Sampling,
  withoutNative,
} from "../core/chat.js";
import { InputError, Paused } from "../core/errors.js";
import { hash } from "../core/hash.js";
import type { Attempt } from "../core/rollout.js";
import type { Model } from "../models/client.js";
import { kindOf, RequestFailed } from "../models/failures.js";
import { samplingFor, samplingOver } from "../models/settings.js";
import { picturesIn } from "../system/pictures.js";
import { chatBound, type Label, paidChat, type Spending } from "./paid-requests.js";

const LIMIT_REACHED: ChatReply = { message: { role: "assistant", content: "" }, finish: "cost_limit", usage: NO_USAGE };

/** Requests to a model under the protocol's sampling, each held against the caps and journaled. */
export function rolloutChat(model: Model, spending: Spending, label: Label): Chat {
  const purpose = label.purpose === "agent" && label.phase === "optimize" ? "search" : "evaluation";
  const sampling = ({ verbatim, sampling: asked }: ChatRequest): Sampling =>
    (verbatim ? samplingOver : samplingFor)(model.settings, purpose, asked);
  return async (request) => {
    if (request.verbatim && request.messages.some(({ role, content }) => role === "user" && picturesIn(content).length))
      throw new InputError(
        "This row has a picture, which a program that runs inside its workspace cannot be given. Choose another agent.",
      );
    return paidChat(model, { ...request, sampling: sampling(request), showsPictures: true }, spending, label);
  };
}

/** A server's refusal of a tool's description becomes the agent's outcome. For a description that a method wrote. */
export function blamingTools(chat: Chat): Chat {
  return (request) =>
    chat(request).catch((error: unknown) => {
      if (!(error instanceof RequestFailed) || kindOf(error.failure) !== "refused_tools") throw error;
      return { ...LIMIT_REACHED, finish: "refused_tools" };
    });
}

/**
 * Answers a request from `kept` if the episode made it before, and keeps the reply otherwise.
 * It holds each reply's native form back from the team, and adds it again when the reply is sent back.
 */
export function replaying(chat: Chat, kept: Map<string, KeptReply>, keep: (kept: KeptReply) => unknown): Chat {
  const repeats = new Map<string, number>();
  const natives = new Map<string, Native>();
  const fresh = async (name: string, request: ChatRequest): Promise<KeptReply> => {
    const nameOf = replyNames(request);
    const messages = request.messages.map((message) => {
      const native = natives.size > 0 && message.role === "assistant" && natives.get(nameOf(message));
      return native ? { ...message, native } : message;
    });
    const paid = { request: name, reply: await chat({ ...request, messages }) };
    // A refusal cost nothing, and the server may have been mended by the next try.
    if ((paid.reply.raw?.status ?? 0) >= 400) return paid;
    kept.set(name, paid);
    await keep(paid);
    return paid;
  };
  return async (request) => {
    // Only the program itself could be given such a reply again.
    if (request.witnessed) return chat(request);
    const content = request.verbatim?.name ?? hash(request);
    repeats.set(content, (repeats.get(content) ?? 0) + 1);
    const name = `${content}-${repeats.get(content)}`;
    const { reply } = kept.get(name) ?? (await fresh(name, request));
    const { message } = reply;
    if (message.native) natives.set(replyNames(request)(message), message.native);
    return { ...reply, message: withoutNative(message) };
  };
}

/** Names the replies in a conversation by what survives an outside agent's client: a call's ID, or place and text. */
function replyNames({ speaker, messages }: ChatRequest): (reply: Message) => string {
  const replies = messages.filter(({ role }) => role === "assistant");
  const opening = messages.slice(0, messages.findIndex(({ role }) => role === "user") + 1);
  return (reply) => {
    const turn = replies.includes(reply) ? replies.indexOf(reply) : replies.length;
    return (
      reply.calls?.[0]?.id ??
      hash(
        speaker ?? null,
        opening.map(({ content }) => content),
        turn,
        reply.content.trim(),
      )
    );
  };
}

/** Ends a team's work once it has spent `dollars`. Replicas get equal shares, so that their speed does not matter. */
export function costLimited(chat: Chat, { settings }: Model, team: Team, dollars: number): Chat {
  const shares = replicasOf(team);
  const spent = new Map<string | undefined, number>();
  const worstCase = (request: ChatRequest): number =>
    chatBound(settings, { ...request, sampling: samplingFor(settings, "evaluation", request.sampling) }).cost ??
    dollars;
  return async (request) => {
    const payer = shares > 1 ? request.speaker : undefined;
    const isSpent = (spent.get(payer) ?? 0) >= (payer ? dollars / shares : dollars);
    if (isSpent && !request.witnessed?.isOver) return LIMIT_REACHED;
    const reply = await chat(request);
    spent.set(payer, (spent.get(payer) ?? 0) + (reply.usage.cost ?? worstCase(request)));
    return reply;
  };
}

/** How many of a team's members work at once, each in a workspace of its own. */
export function replicasOf({ roles, size }: Team): number {
  return roles.length === 1 ? size : 1;
}

/** The value of a condition that did not hold for all of a rollout's requests. */
export const CHANGED = "changed";

type Lent = Pick<Attempt, "requests" | "conditions">;

/**
 * Lends `chat` to a team or a scorer, and waits for all their requests. If one failed, so does the work,
 * whatever they made of the failure: an outage or a spending cap must never turn into a score.
 */
export async function lend<T>(chat: Chat, work: (chat: Chat) => Promise<T>): Promise<[T, Lent]> {
  const requests: Promise<unknown>[] = [];
  const lent: Lent = { requests: [], conditions: {} };
  let [fault, ended]: [unknown, boolean] = [undefined, false];
  const watched: Chat = async (request) => {
    if (fault || ended) throw fault ?? new Paused("The rollout has ended.");
    const pending = chat(request);
    requests.push(
      pending.then(
        (reply) => {
          if (reply.usage.requests || reply.usage.cost !== 0) lent.requests.push(reply.usage);
          for (const [name, value] of Object.entries(reply.conditions ?? {}))
            lent.conditions[name] = (lent.conditions[name] ?? value) === value ? value : CHANGED;
        },
        (error: unknown) => {
          fault ??= error;
        },
      ),
    );
    return pending;
  };
  const [result] = await Promise.allSettled([(async () => work(watched))()]);
  ended = true;
  await Promise.all(requests);
  if (fault) throw fault;
  if (result.status === "rejected") throw result.reason;
  return [result.value, lent];
}

/** Ends a team's work, as a limit would, once a request shows that the row is decided. That request is not sent. */
export function endingEarly(
  chat: Chat,
  isDecided: (messages: readonly Message[]) => boolean,
): { chat: Chat; hasEnded: boolean } {
  const early = {
    hasEnded: false,
    chat: async (request: ChatRequest): Promise<ChatReply> => {
      early.hasEnded ||= isDecided(request.messages);
      return early.hasEnded && !request.witnessed?.isOver ? LIMIT_REACHED : chat(request);
    },
  };
  return early;
}
