import type { Api, Conditions } from "../core/chat.js";
import { hash } from "../core/hash.js";
import { isRecord } from "../core/json.js";
import type { Body } from "./apis/codec.js";
import type { Form } from "./apis/index.js";
import { hasBreakpoints } from "./apis/responses.js";
import { type Failure, knownAs } from "./failures.js";
import type { Repair } from "./known-failures.js";
import { PROVIDERS } from "./providers.js";
import { apiOf, type ModelSettings } from "./settings.js";
import { SWITCHES, stepsFrom, withStep } from "./thinking.js";
import { limitInWindow, statedCap, statedWindow } from "./window.js";

const SAMPLING_FIELDS = [
  ...["chat_template_kwargs", "repetition_penalty", "frequency_penalty", "presence_penalty"],
  ...["top_k", "min_p", "top_p", "temperature"],
];
/** Fields that a job can do without. Of two that a server will not take together, the earlier goes. */
const OPTIONAL_FIELDS = [
  ...SAMPLING_FIELDS,
  "seed",
  "parallel_tool_calls",
  "tool_choice",
  "stop",
  "stop_sequences",
  "include",
  "service_tier",
  "prompt_cache_key",
];
/** Fields of messages that it can do without. */
const REASONING_FIELDS = ["reasoning_content", "reasoning_details", "thinking_blocks", "reasoning"];

/** A reply with less room would be cut off by the account's limit, which is not the model's doing. */
export const SMALLEST_ALLOWED_REPLY = 1024;

const REPAIRED: Record<Repair, string> = {
  singleCalls: "the server takes one tool call a turn, so several are sent back one by one",
  alternates: "the server wants a reply after each tool's result, so a short one is put in where there is none",
  blankReasoning: "the server wants reasoning with every reply, so a blank is sent where there is none",
  noEffortWithTools:
    "this API takes tools only with reasoning_effort none, so that is sent with them. For thinking, set api: responses",
  dropsBlocks: "the server refuses thinking from before a change to the conversation, so it is asked to drop that",
  noStream: "the server does not stream replies with their token counts, so they are asked for whole",
};

/** A request as it was `wanted`, with its limit, and the `body` that is sent for it. */
export interface Draft {
  wanted: Body;
  body: Body;
  limit: number | undefined;
  conditions: Conditions;
}

/** What one model's server has refused. Each thing is learned once, recorded, and avoided from then on. */
export class Quirks {
  readonly adjustments = new Set<string>();
  readonly #dropped = new Set<string>();
  readonly #repairs = new Set<Repair>();
  /** By field and value, what to send in its place. What is refused of reflection must not change the agent's sampling. */
  readonly #switches = new Map<string, { steps: Body[]; taken: number }>();
  readonly #api: Api;
  #renamed = false;
  #cap = Number.POSITIVE_INFINITY;
  #allowance = Number.POSITIVE_INFINITY;
  #window: number | undefined;

  constructor(private readonly model: ModelSettings) {
    this.#api = apiOf(model);
    this.#window = model.context_window;
  }

  note(text: string): true {
    this.adjustments.add(`${this.model.id}: ${text}`);
    return true;
  }

  get form(): Form {
    const { id, provider, cache, stream = true, replay_reasoning } = this.model;
    const mustAsk =
      this.#api === "messages" ||
      /claude/i.test(id) ||
      hasBreakpoints(this.#api, id) ||
      (provider && PROVIDERS[provider].cacheMarks);
    const isMarked = cache !== false && !this.#dropped.has("cache_control");
    const isReplayed = replay_reasoning && !this.#dropped.has("replayed reasoning");
    return {
      api: this.#api,
      stream: stream && !this.#repairs.has("noStream"),
      native: true,
      reasoning: !isReplayed ? "never" : this.#repairs.has("blankReasoning") ? "always" : "kept",
      cacheMarks: !isMarked ? "none" : (cache ?? mustAsk) ? "all" : "asked",
      singleCalls: this.#repairs.has("singleCalls"),
      alternates: this.#repairs.has("alternates"),
    };
  }

  /** The output limit to send: never more than was asked for. */
  limit(asked: number, estimatedPrompt: number): number {
    const allowed = Math.max(SMALLEST_ALLOWED_REPLY, Math.floor(this.#allowance - estimatedPrompt * 1.25));
    return Math.min(asked, this.#cap, allowed, this.#window ? limitInWindow(this.#window, estimatedPrompt) : asked);
  }

  /** `further` takes that many more steps from our own thinking switch. */
  apply(wanted: Body, further = 0): Body {
    let body =
      wanted.tools && this.#repairs.has("noEffortWithTools") ? { ...wanted, reasoning_effort: "none" } : wanted;
    const toggle = this.switchIn(body);
    for (const field of [...SWITCHES, ...SAMPLING_FIELDS].filter((one) => one in body)) {
      const { steps, taken } = this.#switches.get(switchName(field, body[field])) ?? {
        steps: field === toggle ? stepsFrom(field, body, this.#api) : [],
        taken: 0,
      };
      body = withStep(body, steps.slice(0, taken + (field === toggle ? further : 0)).at(-1) ?? {});
    }
    if (this.#repairs.has("dropsBlocks"))
      body = {
        ...body,
        thinking: {
          type: "adaptive",
          ...(body.thinking as Body),
          block_binding: { prefix_mismatch_behavior: "drop_block" },
        },
      };
    const entries = Object.entries(body).map(
      ([field, value]) => [this.#renamed && field === "max_tokens" ? "max_completion_tokens" : field, value] as const,
    );
    return Object.fromEntries(entries.filter(([field, value]) => value !== undefined && !this.#dropped.has(field)));
  }

  repair(repair: Repair): true {
    this.#repairs.add(repair);
    return this.note(REPAIRED[repair]);
  }

  learnWindow(failure: Failure): void {
    this.#window = statedWindow(failure) ?? this.#window;
    this.note(`max_tokens was lowered to fit the server's window${this.#window ? ` of ${this.#window} tokens` : ""}`);
  }

  learnAllowance(tokens: number): void {
    this.#allowance = tokens;
    this.note(`the account allows ${tokens} tokens a minute, so max_tokens was lowered to fit that`);
  }

  /** The field of a body with which we, and not the user, turn thinking on or off. */
  switchIn(body: Body): string | undefined {
    const isUsers = SWITCHES.some((field) => field in this.model.extra_body);
    return isUsers ? undefined : SWITCHES.find((field) => field in body);
  }

  /** From now on, sends what `apply` gives with `further`. */
  stepDown(wanted: Body, further: number): true {
    const field = this.switchIn(wanted) ?? "";
    const name = switchName(field, wanted[field]);
    const { steps, taken } = this.#switches.get(name) ?? { steps: stepsFrom(field, wanted, this.#api), taken: 0 };
    this.#switches.set(name, { steps, taken: taken + further });
    return true;
  }

  /** Says what has become of our thinking switch, once a request has passed with it. */
  noteSwitch(wanted: Body): void {
    const field = this.switchIn(wanted) ?? "";
    const { steps = [], taken = 0 } = this.#switches.get(switchName(field, wanted[field])) ?? {};
    const instead = Object.values(steps.slice(0, taken).at(-1) ?? {}).find(Boolean);
    const done = instead ? `${JSON.stringify(instead)} is sent` : "the model thinks as it does by default";
    if (taken) this.note(`the server refused ${switchName(field, wanted[field])}, so ${done}`);
  }

  /** Learns from the refusal of a body. False if it names nothing that can change. */
  learn(failure: Failure, { wanted, body: sent, limit }: Draft): boolean {
    const repair = knownAs(failure)?.repair;
    // Running a model without the thinking that its entry asks for would measure something else.
    if (repair === "noEffortWithTools" && this.model.extra_body.reasoning_effort) return false;
    if (repair) return this.repair(repair);

    const { param = "", message } = failure;
    const named = (field: string): boolean => new RegExp(`\\b${field}\\b`).test(`${param} ${message}`);
    const fields = OPTIONAL_FIELDS.filter((field) => field in sent);
    if (fields.includes(param)) return this.#drop(param, sent);
    const cap = limit && statedCap(failure, limit);
    if (cap) {
      this.#cap = Math.min(this.#cap, cap);
      return this.note(`the server allows ${cap} output tokens, so max_tokens was lowered to that`);
    }
    if (this.#api === "chat" && "max_tokens" in sent && (named("max_completion_tokens") || param === "max_tokens")) {
      this.#renamed = true;
      return this.note("the server refused max_tokens, so it was renamed to max_completion_tokens");
    }
    if (sent.stream && (named("stream") || named("stream_options"))) return this.repair("noStream");
    const toggle = this.switchIn(wanted);
    const isBlamed =
      param.split(".")[0] === toggle ||
      named("reasoning[_.]effort") ||
      /thinking\.type|adaptive thinking/i.test(message);
    // Of requests that were refused together, only the first takes a step.
    if (toggle && isBlamed)
      return hash(this.apply(wanted)[toggle] ?? null) !== hash(sent[toggle] ?? null) || this.stepDown(wanted, 1);
    const history = (sent.messages ?? []) as Body[];
    if (REASONING_FIELDS.some((field) => named(field) && history.some((turn) => field in turn)))
      return this.#drop("replayed reasoning");
    if (
      ["cache_control", "prompt_cache_breakpoint", "prompt_cache_options"].some(
        (mark) => named(mark) && JSON.stringify(sent).includes(`"${mark}":`),
      )
    )
      return this.#drop("cache_control");
    const field = [...fields, ...(sent.reasoning_effort ? ["reasoning_effort"] : [])].find(named);
    return field !== undefined && this.#drop(field, sent);
  }

  #drop(field: string, sent: Body = {}): true {
    if (SAMPLING_FIELDS.includes(field))
      this.#switches.set(switchName(field, sent[field]), { steps: [{ [field]: undefined }], taken: 1 });
    else this.#dropped.add(field);
    return this.note(`the server refused ${field}, so it was dropped`);
  }
}

/** What became of each setting that shapes a reply, on the way from the body that was wanted to the one that is sent. */
export function samplingSent(wanted: Body, sent: Body): Conditions {
  const fateOf = (field: string): string =>
    sent[field] === wanted[field] ||
    (isRecord(sent[field]) && sent[field].block_binding && sent[field].type === (wanted[field] as Body).type)
      ? "sent"
      : field in sent
        ? `sent as ${JSON.stringify(sent[field], ["type", "effort"])}`
        : "refused";
  const fields = [...SAMPLING_FIELDS, ...SWITCHES].filter((field) => field in wanted);
  return Object.fromEntries(fields.map((field) => [switchName(field, wanted[field]), fateOf(field)]));
}

function switchName(field: string, value: unknown): string {
  return `${field} ${JSON.stringify(value)}`;
}
