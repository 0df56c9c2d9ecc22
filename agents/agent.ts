import { type Role, textOf } from "../core/candidate.js";
import { addUsage, estimateTokens, type Message, NO_USAGE, type ToolCall, tokensOf, type Usage } from "../core/chat.js";
import { seedFrom } from "../core/hash.js";
import type { Entry } from "../core/rollout.js";
import { type Episode, lastReply } from "../core/task.js";
import { render } from "../core/template.js";
import { functionSchema, reword, type Tool } from "../core/tool.js";
import type { Reminder, Stage } from "../core/topology.js";
import { callTool } from "../tools/call.js";
import { reminderFor } from "./reminders.js";

export interface AgentOptions {
  role: Role;
  /** Tells replicas apart. The default is the role's name. */
  speaker?: string;
  /** Rules that follow the role's prompt, outside the text that a method may edit. */
  rules?: string[];
  /** Tools besides the episode's, such as a manager's delegation tools. */
  tools?: Tool[];
  /** The transcript that the agent's messages are added to. */
  transcript: Entry[];
  /** Asked before each request. False ends the turn with the outcome `turn_limit`. */
  mayContinue?(): boolean;
  /** Whether a reply of the answering agent ends the episode. By default each one without a tool call does. */
  isFinal?(reply: string): boolean;
}

/** One model in a tool loop. Its conversation only grows, so servers can cache each request's prefix. */
export class Agent {
  readonly speaker: string;
  readonly role: Role;
  usage: Usage = NO_USAGE;
  readonly conversation: Message[] = [];
  readonly #tools: Tool[];
  /** The row's earlier turns. They stay out of `conversation`, so that none is taken for this agent's reply. */
  #history: Message[] = [];
  readonly #reminded = new Set<Reminder>();
  #mustCall = false;
  #requests = 0;
  #tokens = 0;

  constructor(
    private readonly stage: Stage,
    private readonly episode: Episode,
    private readonly options: AgentOptions,
  ) {
    const { role, speaker = role.name, rules = [], tools = [] } = options;
    const { candidate } = stage;
    const allowed = episode.tools.filter((tool) => role.tools === "all" || role.tools.includes(tool.name));
    this.speaker = speaker;
    this.role = role;
    this.#tools = [...allowed, ...tools].map((tool) => reword(tool, candidate.components));
    const text = textOf(candidate, `role/${role.name}`);
    const prompt = candidate.literal?.includes(`role/${role.name}`) ? text : render(text, episode.variables ?? {});
    const contract = role.answers ? (episode.contract ?? stage.contract) : "";
    const own = episode.turns?.find((turn) => turn.role === "system")?.content;
    const parts = [prompt, candidate.demonstrations[role.name], own, ...rules, contract];
    this.#add({ role: "system", content: parts.filter(Boolean).join("\n\n") });
  }

  /** Hears a message, and works until it replies without a tool call or meets a limit. Returns the outcome. */
  async turn(message: string): Promise<string> {
    this.#hear(message);
    const { limits } = this.stage;
    const steps = Math.min(limits.steps, this.role.steps ?? limits.steps);
    for (let step = 0; step < steps; step++) {
      if (this.#tokens >= limits.tokens) return "token_limit";
      if (this.options.mayContinue?.() === false) return "turn_limit";
      const { calls, outcome } = await this.#request(this.#tools);
      const canGoOn = ["answered", "length"].includes(outcome) && step + 1 < steps && this.#tokens < limits.tokens;
      if (!calls.length && !(canGoOn && (await this.#remind()))) return outcome;
      const stop = await this.#answer(calls);
      if (stop) return stop;
    }
    return "step_limit";
  }

  #hear(message: string): void {
    const { turns: all, message: task } = this.episode;
    const turns =
      this.conversation.length === 1 && message.startsWith(task) && all?.filter(({ role }) => role !== "system");
    if (turns) this.#history = turns.slice(0, -1);
    if (turns) for (const turn of this.#history) this.#record(turn);
    this.#add({ role: "user", content: turns ? turns.at(-1)?.content + message.slice(task.length) : message });
  }

  /** Gives the task its one chance to ask for a missing answer. */
  async followUp(conversation = this.conversation): Promise<void> {
    const question = this.episode.followUp?.(conversation);
    if (!question || this.#tokens >= this.stage.limits.tokens) return;
    this.#add({ role: "user", content: question });
    await this.#request([]);
  }

  /** Tells the agent of a mistake in its last reply, if it made one that it has not been told of. */
  async #remind(): Promise<boolean> {
    if (!this.stage.reminders) return false;
    const reply = lastReply(this.conversation);
    const ends = this.role.answers && (this.options.isFinal?.(reply) ?? true);
    const tools = this.#tools.map(({ name }) => name);
    const reminder = await reminderFor({
      reply,
      tools,
      episode: ends ? this.episode : undefined,
      given: this.#reminded,
    });
    if (!reminder) return false;
    this.#mustCall = reminder.mustCall;
    this.#reminded.add(reminder.kind);
    this.stage.reminders.add(reminder.kind);
    this.#add({ role: "user", content: reminder.text });
    return true;
  }

  async #request(tools: Tool[]): Promise<{ calls: ToolCall[]; outcome: string }> {
    const messages = this.conversation.toSpliced(1, 0, ...this.#history);
    const seed = seedFrom(this.stage.seed, this.speaker, this.#requests++);
    const { message, finish, usage } = await this.stage.chat({
      messages,
      tools: tools.map(functionSchema),
      seed,
      speaker: this.speaker,
      ...(this.#mustCall && { extra: { tool_choice: "required" } }),
    });
    this.#mustCall = false;
    this.usage = addUsage(this.usage, usage);
    this.#tokens += tokensOf(usage) ?? estimateTokens([messages, message]);
    // A call that was cut off must not run: half of a file could be written as the whole.
    const calls = finish === "stop" && tools.length ? (message.calls ?? []) : [];
    if (usage.requests) this.#add({ ...message, calls: calls.length ? calls : undefined });
    return { calls, outcome: finish === "stop" ? "answered" : finish };
  }

  async #answer(calls: ToolCall[]): Promise<string | undefined> {
    let stop: string | undefined;
    for (const call of calls) {
      const result = await callTool(this.#tools, call);
      this.#add({ role: "tool", call_id: call.id, content: typeof result === "string" ? result : result.output });
      if (typeof result !== "string") stop ??= result.stop;
    }
    return stop;
  }

  #add(message: Message): void {
    this.conversation.push(message);
    this.#record(message);
  }

  #record(message: Message): void {
    this.options.transcript.push({ ...message, speaker: this.speaker, agent_role: this.role.name });
  }
}
