// One run of the user's own program, followed through its events.

import { createInterface } from "node:readline";
import { type Finish, type Message, type Metered, NO_USAGE } from "../../core/chat.js";
import { InputError, Outage, Paused } from "../../core/errors.js";
import { isRecord, parseOrNothing } from "../../core/json.js";
import { drained, endOf, startProgram } from "../../system/process.js";
import { usageOf } from "../price.js";
import type { Errand, Fault, ProgramEvent, Variables } from "./driver.js";
import type { Login } from "./login.js";
import { LOGINS } from "./names.js";
import type { Plan } from "./plan.js";

const POLL_MS = 50;
/** Time in which to save a refreshed login, and to clear the workspace of its own files. */
const GRACE_SECONDS = 5;
const PARTS = ["input", "output", "cached", "written"] as const;
type Tokens = Record<(typeof PARTS)[number] | "requests", number>;

export interface SessionOptions {
  timeoutSeconds: number;
  /** The user's variables, or those of a made-up user. */
  user: Variables;
  plan?: Plan;
  onEvent?(event: ProgramEvent): void;
}

export class Session {
  readonly messages: (Message & { thread?: string })[] = [];
  readonly used: Tokens = { requests: 0, input: 0, output: 0, cached: 0, written: 0 };
  /** The model that answered, behind any alias. */
  model: string | undefined;
  /** Settles when the program has ended. It never rejects. */
  readonly ended: Promise<void>;
  readonly #taken = { ...this.used };
  readonly #open = new Map<string | undefined, Message & { id?: string }>();
  readonly #terminate: () => void;
  #stopped: string | Error | undefined;
  #fault: Fault | undefined;
  #finish: Finish | undefined;
  #cost: number | undefined;
  #isRetrying = false;
  #complaint = "";
  isOver = false;

  constructor(
    private readonly login: Login,
    private readonly errand: Errand,
    private readonly options: SessionOptions,
  ) {
    const { args, env, stdin = errand.prompt, read, poll, cleanUp } = login.driver.start(errand, options.user);
    const program = startProgram([login.path, ...args], { cwd: errand.folders.work, env, grace: GRACE_SECONDS });
    const stderr = endOf(program.stderr);
    const take = (events: () => ProgramEvent[] | undefined): void => {
      try {
        for (const event of events() ?? []) this.#take(event);
      } catch (cause) {
        this.stop(
          new Paused(`This version of ${LOGINS[login.name].title} has events that promptgrid cannot read.`, { cause }),
        );
      }
    };
    createInterface(program.stdout).on("line", (line) => {
      const value = parseOrNothing(line);
      take(() => [...(poll?.() ?? []), ...(isRecord(value) ? read(value) : [])]);
    });
    const timers = [
      setInterval(() => take(() => poll?.()), POLL_MS),
      setTimeout(() => this.stop("time_limit"), Math.min(options.timeoutSeconds * 1000, 2 ** 31 - 1)),
    ];
    this.#terminate = () => {
      program.terminate();
      timers.push(setTimeout(program.kill, GRACE_SECONDS * 1000));
    };
    program.stdin.end(stdin);
    this.ended = drained(program)
      .catch(() => null)
      .then(() => {
        this.isOver = true;
        for (const timer of timers) clearTimeout(timer);
        take(() => poll?.());
        take(() => void cleanUp?.());
        this.#complaint = stderr().trim().slice(-1000);
      });
  }

  /** The reason is an outcome, or a fault of ours. */
  stop(reason: string | Error): void {
    if (this.#stopped || this.isOver) return;
    this.#stopped = reason;
    this.#terminate();
  }

  /** The main agent's last words. */
  get reply(): string {
    return (
      this.messages.findLast(({ role, thread, content }) => role === "assistant" && !thread && content)?.content ?? ""
    );
  }

  /** Whether a thread's last reply has tool calls, so that a further request will follow. */
  goesOn(thread: string | undefined): boolean {
    return Boolean(this.messages.findLast((one) => one.role === "assistant" && one.thread === thread)?.calls?.length);
  }

  /** What it has used since the last call. A program that states its cost does so for all of it, at the end. */
  takeUsage(): Metered {
    const since = (part: keyof Tokens): number => Math.max(0, this.used[part] - this.#taken[part]);
    const [requests, input, output, cached, written] = [
      since("requests"),
      since("input"),
      since("output"),
      since("cached"),
      since("written"),
    ];
    Object.assign(this.#taken, this.used);
    const cost = !this.login.driver.statesCost ? null : this.isOver ? (this.#cost ?? null) : 0;
    if (!requests && !input && !output) return { ...NO_USAGE, cost: this.login.driver.statesCost ? cost : 0 };
    if (requests && !input) return { ...usageOf(undefined), requests };
    return { requests: requests || 1, input, output, cached, cost, ...(written && { written }) };
  }

  /** How it ended, if that was the model's doing or a limit of the task. Anything else is thrown. */
  outcome(): string {
    const [{ title, signIn }, fault, stopped] = [LOGINS[this.login.name], this.#fault, this.#stopped];
    if (fault?.kind === "limit")
      throw this.options.plan?.refused(fault.words, fault.resetsAt) ?? new Paused(fault.words);
    if (fault?.kind === "login") throw new InputError(`${title} is not signed in: ${fault.words}\nRun \`${signIn}\`.`);
    if (fault?.kind === "refusal")
      throw new Paused(`${title}'s vendor refused a request for ${this.errand.model}: ${fault.words}`);
    if (stopped instanceof Error) throw stopped;
    if (stopped === "time_limit" && (this.#isRetrying || !this.used.requests || this.errand.answer))
      throw new Outage(`${title} got no reply in ${this.options.timeoutSeconds} s.`);
    if (stopped) return stopped;
    if (fault || !this.#finish) throw new Outage(`${title} failed. ${fault?.words ?? this.#complaint}`);
    if (this.#finish === "stop" && !this.used.requests)
      throw new Paused(`${title} ended without asking its model. ${this.#complaint}`);
    return this.#finish;
  }

  #take(event: ProgramEvent): void {
    if (event.type === "message") this.#record(event);
    else if (event.type === "request") {
      this.used.requests++;
      for (const part of PARTS) this.used[part] += event.counts[part] ?? 0;
      if (!event.thread) this.model ??= event.model;
      this.#isRetrying = false;
    } else if (event.type === "retry") this.#isRetrying = true;
    else if (event.type === "plan") {
      // One answer is paid for by now, and so is an agent's last reply.
      const pause = this.options.plan?.note(event);
      if (pause && this.errand.agent && (this.goesOn(undefined) || !this.used.requests)) this.stop(pause());
    } else if (event.type === "fault") {
      this.#fault ??= event.fault;
      if (event.fault.kind === "limit") this.stop("limit");
    } else {
      const { finish, total } = event;
      [this.#finish, this.#cost] = [finish, total?.cost];
      for (const part of PARTS) this.used[part] = Math.max(this.used[part], total?.[part] ?? 0);
    }
    this.options.onEvent?.(event);
  }

  /** A reply comes in parts, and a tool's result may come between two of them. */
  #record({ message, thread, id }: Extract<ProgramEvent, { type: "message" }>): void {
    const open = this.#open.get(thread);
    const isPart = id ? open?.id === id : open && message.calls;
    if (message.role === "assistant" && open && isPart) {
      open.content = [open.content, message.content].filter(Boolean).join("\n\n");
      if (message.calls) open.calls = [...(open.calls ?? []), ...message.calls];
      return;
    }
    const entry = Object.defineProperty({ ...message, thread }, "id", { value: id });
    this.messages.push(entry);
    if (message.role === "assistant") this.#open.set(thread, entry);
    else if (!open?.id) this.#open.delete(thread);
  }
}
