import type { Api, Conditions } from "../core/chat.js";
import type { Body } from "./apis/codec.js";
import type { Form } from "./apis/index.js";
import { type Failure, knownAs } from "./failures.js";
import type { Repair } from "./known-failures.js";
import { PROVIDERS } from "./providers.js";
import { apiOf, type ModelSettings } from "./settings.js";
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
];
/** Fields of messages that it can do without. */
const REASONING_FIELDS = ["reasoning_content", "reasoning_details", "thinking_blocks", "reasoning"];
/** Fields that turn thinking on and off. A server may refuse one value, and take another. */
const SWITCHES = ["reasoning_effort", "reasoning", "thinking"];
const EFFORTS = ["minimal", "low", "medium"];
/** A reply with less room would be cut off by the account's limit, which is not the model's doing. */
export const SMALLEST_ALLOWED_REPLY = 1024;

const REPAIRED: Record<Repair, string> = {
  singleCalls: "the server takes one tool call a turn, so several are sent back one by one",
  alternates: "the server wants a reply after each tool's result, so a short one is put in where there is none",
  blankReasoning: "the server wants reasoning with every reply, so a blank is sent where there is none",
  noEffortWithTools:
    "this API takes tools only with reasoning_effort none, so that is sent with them. For thinking, set api: responses",
  noStream: "the server does not stream replies with their token counts, so they are asked for whole",
};

/** What one model's server has refused. Each thing is learned once, recorded, and avoided from then on. */
export class Quirks {
  readonly adjustments = new Set<string>();
  readonly #dropped = new Set<string>();
  readonly #repairs = new Set<Repair>();
  /** By field and value, what to send in its place. What is refused of reflection must not change the agent's sampling. */
  readonly #switches = new Map<string, unknown>();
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
    const mustAsk = this.#api === "messages" || /claude/i.test(id) || (provider && PROVIDERS[provider].cacheMarks);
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

  apply(wanted: Body): Body {
    const isEffortless = wanted.tools && this.#repairs.has("noEffortWithTools");
    const entries = Object.entries(isEffortless ? { ...wanted, reasoning_effort: "none" } : wanted).map(
      ([field, value]): [string, unknown] => {
        const place = SWITCHES.includes(field) || SAMPLING_FIELDS.includes(field) ? switchName(field, value) : "";
        if (this.#switches.has(place)) return [field, this.#switches.get(place)];
        return [this.#renamed && field === "max_tokens" ? "max_completion_tokens" : field, value];
      },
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

  dropSwitch(field: string, sent: Body, instead?: unknown): true {
    this.#switches.set(switchName(field, sent[field]), instead);
    const done = instead ? `${JSON.stringify(instead)} is sent` : "the model thinks as it does by default";
    return this.note(`the server refused ${switchName(field, sent[field])}, so ${done}`);
  }

  /** Learns from the refusal of a body. False if it names nothing that can change. */
  learn(failure: Failure, sent: Body, limit: number | undefined): boolean {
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
    const toggle = this.switchIn(sent);
    if (toggle && (param.split(".")[0] === toggle || named("reasoning[_.]effort"))) {
      return this.dropSwitch(toggle, sent, leastEffort(toggle, sent[toggle], message));
    }
    const history = (sent.messages ?? []) as Body[];
    if (REASONING_FIELDS.some((field) => named(field) && history.some((turn) => field in turn)))
      return this.#drop("replayed reasoning");
    if (named("cache_control") && JSON.stringify(sent).includes('"cache_control":')) return this.#drop("cache_control");
    const field = [...fields, ...(sent.reasoning_effort ? ["reasoning_effort"] : [])].find(named);
    return field !== undefined && this.#drop(field, sent);
  }

  #drop(field: string, sent: Body = {}): true {
    if (SAMPLING_FIELDS.includes(field)) this.#switches.set(switchName(field, sent[field]), undefined);
    else this.#dropped.add(field);
    return this.note(`the server refused ${field}, so it was dropped`);
  }
}

/** What became of each setting that shapes a reply, on the way from the body that was wanted to the one that is sent. */
export function samplingSent(wanted: Body, sent: Body): Conditions {
  const fateOf = (field: string): string =>
    sent[field] === wanted[field] ? "sent" : field in sent ? `sent as ${JSON.stringify(sent[field])}` : "refused";
  const fields = [...SAMPLING_FIELDS, ...SWITCHES].filter((field) => field in wanted);
  return Object.fromEntries(fields.map((field) => [switchName(field, wanted[field]), fateOf(field)]));
}

function switchName(field: string, value: unknown): string {
  return `${field} ${JSON.stringify(value)}`;
}

/** For a model that cannot stop thinking, the least of the efforts that its server lists. */
function leastEffort(field: string, refused: unknown, message: string): unknown {
  const listed = /supported values(.*)/is.exec(message)?.[1] ?? "";
  const effort = JSON.stringify(refused).includes('"none"') && EFFORTS.find((one) => listed.includes(one));
  return effort ? (field === "reasoning" ? { effort } : effort) : undefined;
}
