import { roleOf } from "../../core/candidate.js";
import { type Api, type ChatReply, estimateTokens, type Message, tokensOf, type Verbatim } from "../../core/chat.js";
import { hash, seedFrom } from "../../core/hash.js";
import { at, maxBy } from "../../core/lists.js";
import type { Entry } from "../../core/rollout.js";
import type { Stage } from "../../core/topology.js";
import type { Received } from "../../models/apis/codec.js";
import { limitIn, nameOf, withInstruction } from "./traffic.js";

/** Passes an outside agent's requests to the model, under the job's seeds and limits, and keeps the transcript. */
export class Relay {
  readonly transcript: Entry[] = [];
  readonly #repeats = new Map<string, number>();
  /** Conversation prefixes, or messages, that the transcript already holds. */
  readonly #recorded = new Set<string>();
  /** The last reply to a request of the agent's main loop. */
  last: ChatReply | undefined;
  hasOfferedTools = false;
  #requests = 0;
  #tokens = 0;

  constructor(private readonly stage: Stage) {}

  /** The limit that the agent has met, if any. Each role has an agent's allowance. */
  get limit(): string | undefined {
    const { limits, candidate } = this.stage;
    const roles = candidate.team.roles.length;
    if (this.#requests >= limits.steps * roles) return "step_limit";
    return this.#tokens >= limits.tokens * roles ? "token_limit" : undefined;
  }

  /** The job sets the model, seed and sampling. With `own`, the request only describes what is sent. */
  async chat(request: Received, own?: Omit<Verbatim, "name"> & { api: Api }): Promise<ChatReply> {
    const { stop, extra } = request;
    const tools = request.tools.length ? request.tools : undefined;
    this.#requests++;
    this.hasOfferedTools ||= Boolean(tools?.length);
    const messages = structuredClone(request.messages);
    const first = at(messages, 0);
    const role = this.#roleIn(messages);
    const demonstrations = this.stage.candidate.demonstrations[role];
    if (demonstrations) first.content += `\n\n${demonstrations}`;

    // No seed depends on the order of arrival, so an agent may send requests concurrently.
    const content = hash(messages.map(essence));
    const repeat = this.#repeats.get(content) ?? 0;
    this.#repeats.set(content, repeat + 1);
    // Its place is its length, since its content differs between the two sides of a pair.
    const place = messages.length;
    const fields = own
      ? {
          sampling: { max_tokens: limitIn(own.body) },
          verbatim: {
            ...own,
            name: nameOf({ messages, tools }),
            body: demonstrations ? withInstruction(own.api, own.body, demonstrations) : own.body,
          },
        }
      : {
          ...(stop && { sampling: { stop } }),
          extra: Object.fromEntries(Object.entries(extra).filter(([, value]) => value)),
        };
    const reply = await this.stage.chat({ messages, tools, seed: seedFrom(this.stage.seed, place, repeat), ...fields });
    this.#tokens += tokensOf(reply.usage) ?? estimateTokens([messages, reply.message]);
    if (tools?.length || !this.hasOfferedTools) this.last = reply;
    const conversation = reply.usage.requests ? [...messages, reply.message] : messages;
    if (own) this.#recordNews(role, conversation, reply.message);
    else this.#record(role, conversation);
    return reply;
  }

  /** The role whose text the request holds most of. Placeholders are filled by then, so only the parts between count. */
  #roleIn(messages: readonly Message[]): string {
    const { components, team } = this.stage.candidate;
    const opening = messages
      .slice(0, 2)
      .map(({ content }) => content)
      .join("\n");
    const found = (role: string): number =>
      Object.entries(components)
        .flatMap(([name, text]) => (roleOf(name) === role ? text.split(/[{}\n]/) : []))
        .filter((part) => opening.includes(part.trim()))
        .join("").length;
    return maxBy(team.roles, ({ name }) => found(name)).name;
  }

  #record(role: string, conversation: readonly Message[]): void {
    let prefix = role;
    for (const message of conversation) {
      prefix = hash(prefix, essence(message));
      if (!this.#recorded.has(prefix)) this.transcript.push({ ...message, speaker: role, agent_role: role });
      this.#recorded.add(prefix);
    }
  }

  /** Programs reword and shorten the start of a conversation as it grows, so here each message is known by itself. */
  #recordNews(role: string, conversation: readonly Message[], reply: Message): void {
    const counts = new Map<string, number>();
    for (const message of conversation) {
      const name = hash(
        role,
        message.role,
        message.calls?.map(({ id }) => id) ?? message.call_id ?? message.content.trim(),
      );
      counts.set(name, (counts.get(name) ?? 0) + 1);
      const place = `${name}-${counts.get(name)}`;
      // Some servers number their calls anew in each conversation, so a sub-agent's may bear the IDs of others.
      if (message === reply || !this.#recorded.has(place))
        this.transcript.push({ ...message, speaker: role, agent_role: role });
      this.#recorded.add(place);
    }
  }
}

/** What stays the same when a client sends a message back in its own spelling. */
function essence({ role, content, calls }: Message): unknown {
  return [role, content, calls?.map(({ name }) => name) ?? []];
}
