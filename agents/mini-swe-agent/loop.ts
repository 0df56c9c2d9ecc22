// mini-swe-agent's loop: ask, run each command in a fresh shell, show the output, until a command submits.

import { machine } from "node:os";
import { quote } from "shlex";
import { z } from "zod";
import { textOf } from "../../core/candidate.js";
import { type ChatReply, estimateTokens, type FunctionSchema, type Message, tokensOf } from "../../core/chat.js";
import { seedFrom } from "../../core/hash.js";
import { parseOrNothing } from "../../core/json.js";
import type { Episode } from "../../core/task.js";
import type { Stage, TeamResult } from "../../core/topology.js";
import type { Workspace } from "../../core/workspace.js";
import { fill } from "../swe-agent/templates.js";
import { type MiniConfig, SUBMIT } from "./config.js";

export const ROLE = "agent";
export const SYSTEM = `role/${ROLE}`;
export const INSTANCE = `role/${ROLE}/instance`;
/** Python's Jinja also escapes what is not ASCII, and what is special in HTML. */
const PYTHON_TOJSON = [
  "| tojson(ensure_ascii=true)",
  ...[..."<>&'"].map((mark) => `| replace("${mark}", "\\\\u00${mark.charCodeAt(0).toString(16)}")`),
].join(" ");
const MAX_OUTPUT_BYTES = 2 ** 24;

const BASH: FunctionSchema = {
  name: "bash",
  description: "Run a command in bash.",
  parameters: {
    type: "object",
    properties: { command: { type: "string", description: "The command." } },
    required: ["command"],
  },
};
const BashInput = z.object({ command: z.string() });

interface Action {
  command: string;
  call_id?: string;
}

export class MiniAgent {
  readonly #history: Message[] = [];
  readonly #transcript: TeamResult["transcript"] = [];
  #used = { calls: 0, tokens: 0, dollars: 0, seconds: 0 };

  constructor(
    private readonly config: MiniConfig,
    private readonly stage: Stage,
    private readonly episode: Episode & { workspace: Workspace },
  ) {}

  async run(): Promise<TeamResult> {
    const { candidate } = this.stage;
    const system = [this.#render(textOf(candidate, SYSTEM)), candidate.demonstrations[ROLE]];
    this.#add({ role: "system", content: system.filter(Boolean).join("\n\n") });
    this.#add({ role: "user", content: this.#render(textOf(candidate, INSTANCE)) });
    const { outcome, submission = "" } = await this.#work();
    const answer = this.config.printsPatch ? { text: submission } : await this.episode.answer(this.#history);
    return { answer, outcome, transcript: this.#transcript };
  }

  async #work(): Promise<{ outcome: string; submission?: string }> {
    for (let formatErrors = 0; ; ) {
      const limit = this.#limit();
      if (limit) return { outcome: limit };
      const reply = await this.#query();
      if (!["stop", "length"].includes(reply.finish)) return { outcome: reply.finish };
      const actions = this.#actionsIn(reply);
      // A reply in the wrong form is left out of the conversation.
      this.#add(reply.message, Array.isArray(actions));
      if (!Array.isArray(actions)) {
        this.#add({ role: "user", content: actions.complaint });
        if (++formatErrors === this.config.agent.max_consecutive_format_errors) return { outcome: "exit_format" };
        continue;
      }
      formatErrors = 0;
      for (const action of actions) {
        const submission = await this.#execute(action);
        if (submission !== undefined) return { outcome: "submitted", submission };
      }
    }
  }

  #limit(): string | undefined {
    const [{ agent }, { limits }, { calls, tokens, dollars, seconds }] = [this.config, this.stage, this.#used];
    if (calls >= Math.min(agent.step_limit || Infinity, limits.steps)) return "step_limit";
    if (tokens >= limits.tokens) return "token_limit";
    if (dollars >= (agent.cost_limit || Infinity)) return "cost_limit";
    return seconds >= (agent.wall_time_limit_seconds || Infinity) ? "time_limit" : undefined;
  }

  async #query(): Promise<ChatReply> {
    const messages = [...this.#history];
    const seed = seedFrom(this.stage.seed, ROLE, this.#used.calls++);
    const reply = await this.stage.chat({ messages, seed, tools: this.config.actionPattern ? [] : [BASH] });
    this.#used.tokens += tokensOf(reply.usage) ?? estimateTokens([messages, reply.message]);
    this.#used.dollars += reply.usage.cost ?? 0;
    return reply;
  }

  #actionsIn({ message: { content, calls = [] }, finish }: ChatReply): Action[] | { complaint: string } {
    const { actionPattern, formatError } = this.config;
    const complain = (error: string, actions: string[] = []): { complaint: string } => {
      const finish_reason = finish === "stop" && calls.length ? "tool_calls" : finish;
      return {
        complaint: this.#render(formatError, { error, actions, finish_reason, has_tool_calls: calls.length > 0 }),
      };
    };
    if (actionPattern) {
      const found = [...content.matchAll(new RegExp(actionPattern, "gs"))].map(([all, inner = all]) => inner.trim());
      return found.length === 1
        ? found.map((command) => ({ command }))
        : complain(`There must be one action, and there are ${found.length}.`, found);
    }
    if (!calls.length) return complain("The reply has no tool call. Every reply needs one.");
    const actions = calls.flatMap(({ id, name, arguments: input }) => {
      const parsed = name === BASH.name && BashInput.safeParse(parseOrNothing(input)).data;
      return parsed ? { ...parsed, call_id: id } : [];
    });
    return actions.length === calls.length
      ? actions
      : complain("Each call must be to bash, with a command, in valid JSON.");
  }

  /** Gives what the command submits, if it does. */
  async #execute({ command, call_id }: Action): Promise<string | undefined> {
    const { timeout, env } = this.config.environment;
    const { shell } = this.episode.workspace;
    const variables = Object.entries(env).map(([name, value]) => quote(`${name}=${value}`));
    const started = performance.now();
    const { stdout, exitCode, stopped } = await shell.run(`env ${variables.join(" ")} bash -c ${quote(command)}`, {
      timeoutMs: timeout * 1000,
      maxBytes: MAX_OUTPUT_BYTES,
    });
    this.#used.seconds += (performance.now() - started) / 1000;
    const text = stdout.toString();
    const [, first = "", rest = ""] = /^\s*([^\n]*)\n?(.*)/s.exec(text) ?? [];
    if (first.trim() === SUBMIT && exitCode === 0) return rest;
    const problem = {
      time: `The command was stopped after ${timeout} seconds.`,
      output: "The command printed too much, and was stopped.",
    };
    const output = {
      output: text.replace(/\r\n?/g, "\n"),
      returncode: exitCode ?? -1,
      exception_info: stopped ? problem[stopped] : "",
    };
    const content = this.#render(this.config.observation, { output });
    this.#add(call_id === undefined ? { role: "user", content } : { role: "tool", call_id, content });
    return undefined;
  }

  #render(template: string, more: Record<string, unknown> = {}): string {
    const [{ agent, environment }, { calls, dollars, seconds }] = [this.config, this.#used];
    const progress = { n_model_calls: calls, model_cost: dollars, elapsed_seconds: Math.floor(seconds) };
    // The kernel's own version would make the same job ask differently on two machines.
    const platform = {
      system: "Linux",
      release: "",
      version: "",
      machine: machine(),
      cwd: this.episode.workspace.root,
    };
    const task = this.episode.variables?.problem_statement;
    return fill(
      template.replace(/\| *tojson\b(?!\()/g, PYTHON_TOJSON),
      { ...agent, ...environment, ...platform, ...progress, task, ...more },
      false,
    );
  }

  #add(message: Message, isKept = true): void {
    if (isKept) this.#history.push(message);
    this.#transcript.push({ ...message, speaker: ROLE, agent_role: ROLE });
  }
}
