import { z } from "zod";
import { Paused } from "../core/errors.js";
import { head } from "../core/text.js";
import { type Kind, KNOWN_FAILURES, type KnownFailure } from "./known-failures.js";

/** A request that gave no reply. `status` is missing when no usable answer came at all. */
export interface Failure {
  status?: number;
  /** The error's code and type, which are steadier than its wording. */
  codes?: string[];
  /** The request field that the server blames. */
  param?: string;
  message: string;
  retryAfterMs?: number;
  /** The server may have done, and billed, the work. */
  lost?: boolean;
  /** No model server seems to be at the address. */
  absent?: boolean;
  /** A stream closed in good order, but before the reply's end. */
  unfinished?: boolean;
}

/** A pause, with the failure that caused it. */
export class RequestFailed extends Paused {
  constructor(
    message: string,
    readonly failure: Failure = { message },
  ) {
    super(message);
  }

  /** Whether what this one request holds may be the cause, while others would pass. */
  get mayBeItsContent(): boolean {
    const known = knownAs(this.failure);
    if (known) return ["refused_tools", "over_allowance"].includes(known.kind) || known.repair === "singleCalls";
    return [400, 403, 413, 422, 451, 500].includes(this.failure.status ?? 0);
  }
}

const KEPT_CHARACTERS = 2000;
const optionalText = z.string().optional().catch(undefined);

const WireError = z.object({
  message: optionalText,
  code: z.union([z.string(), z.number()]).optional().catch(undefined),
  type: optionalText,
  param: optionalText,
  details: z.object({ error_code: optionalText }).optional().catch(undefined),
  /** OpenRouter passes on its provider's words here. */
  metadata: z.object({ raw: optionalText }).optional().catch(undefined),
});

interface Envelope {
  object?: unknown;
  error?: unknown;
  choices?: { error?: unknown; finish_reason?: unknown; native_finish_reason?: unknown }[];
}

/** A server gave up on the reply, through no doing of the model. */
const BROKEN_FINISHES = ["error", "abort", "insufficient_system_resource"];

/** The status that a code stands for when it comes inside a 200. */
const STATUS_OF: Record<string, number> = {
  invalid_api_key: 401,
  authentication_error: 401,
  permission_error: 403,
  not_found_error: 404,
  slow_down: 429,
  server_is_overloaded: 503,
  overloaded_error: 529,
  model_not_found: 404,
  rate_limit_exceeded: 429,
  rate_limit_error: 429,
  invalid_request_error: 400,
};

/** With these a server says that it did not take the request on. Any other 5xx may come after the work was done. */
const UNSERVED = [501, 503, 529];

/** The failure that a response reports, by its status or, as some gateways do, inside a 200. */
export function failureIn(status: number, json: unknown, text: string): Failure | undefined {
  const ok = status >= 200 && status < 300;
  const page = /^<(!doctype|html)/i.test(text) ? "a web page came back, not JSON" : undefined;
  if (ok && json === undefined) return { message: page ?? "the reply is not JSON", lost: true, absent: Boolean(page) };
  const body = ((Array.isArray(json) ? json[0] : json) ?? {}) as Envelope;
  const choice = body.choices?.[0];
  const reported = body.error || choice?.error || (body.object === "error" && body);
  const broken = BROKEN_FINISHES.find((reason) => reason === choice?.finish_reason);
  const native = typeof choice?.native_finish_reason === "string" ? [choice.native_finish_reason] : [];
  if (ok && !reported)
    return broken ? { codes: native, message: `the reply ended with "${broken}"`, lost: true } : undefined;

  const error = WireError.safeParse(reported || body).data ?? {};
  const codes = [error.code, error.type, error.details?.error_code, ...native].filter(
    (code) => typeof code === "string",
  );
  const said = [error.message, error.metadata?.raw].filter(Boolean).join(": ");
  const message = head(said || (typeof reported === "string" ? reported : (page ?? text)), KEPT_CHARACTERS);
  const embedded = Number(error.code) >= 400 && Number(error.code) < 600 ? Number(error.code) : undefined;
  const named = codes.map((code) => STATUS_OF[code]).find((known) => typeof known === "number");
  const lost = ok || status === 408 || (status >= 500 && !UNSERVED.includes(status));
  return { status: ok ? (embedded ?? named ?? 500) : status, codes, param: error.param, message, lost };
}

export function retryAfterMs(headers: Record<string, string>): number | undefined {
  const exact = Number.parseFloat(headers["retry-after-ms"] ?? "");
  if (exact >= 0) return exact;
  const value = headers["retry-after"];
  if (!value) return undefined;
  const wait = Number.isNaN(Number(value)) ? Date.parse(value) - Date.now() : Number(value) * 1000;
  return Number.isNaN(wait) ? undefined : Math.max(0, wait);
}

export function knownAs({ status, codes = [], param = "", message }: Failure): KnownFailure | undefined {
  const text = `${codes.join(" ")} ${param}: ${message}`;
  // A rate limit's words may speak of tokens and lengths too.
  const mayApply = ({ kind }: KnownFailure): boolean => status !== 429 || kind === "stop" || kind === "over_allowance";
  return KNOWN_FAILURES.find((known) => mayApply(known) && known.pattern.test(text));
}

export function kindOf(failure: Failure): Kind {
  const { status, retryAfterMs } = failure;
  const known = knownAs(failure);
  if (known) return known.kind;
  if (status === undefined) return "passing";
  if (status === 402) return retryAfterMs === undefined ? "stop" : "rate_limit";
  if (status === 429) return "rate_limit";
  if (status >= 500 || status === 408 || status === 409) return retryAfterMs === undefined ? "passing" : "rate_limit";
  return status === 400 || status === 422 ? "refusal" : "stop";
}

/** What the user can do about a failure that ends the work. */
export function fixFor(failure: Failure, keyVariable: string | undefined): string {
  const { status = 0, message, retryAfterMs } = failure;
  if (failure.absent) return "Start the server, or correct its address. To rehearse without one, pass --model sim.";
  const known = knownAs(failure)?.fix;
  if (known) return known;
  if (status === 402) return "The account's credit is spent. Add some.";
  if (status === 401 || status === 403) {
    if (keyVariable) return `Check the key in ${keyVariable}.`;
    return "No key was sent. Name the variable that holds it with api_key_env, in the model's entry in grid.yaml.";
  }
  if (status === 404 || status === 405) return "Check the model's ID, its api, and the address: most end in /v1.";
  if (status >= 300 && status < 400) return "The address redirects. Give the one that it leads to.";
  if (/reasoning_content/.test(message)) return "Check replay_reasoning in the model's entry in grid.yaml.";
  if (status === 429) {
    const asked = retryAfterMs ? `The server asks for a wait of ${Math.ceil(retryAfterMs / 1000)} s. ` : "";
    return `${asked}Lower --concurrency, or raise the model's retry_seconds.`;
  }
  if (message.startsWith("no reply in")) return "Raise the model's timeout_seconds, or lower --concurrency.";
  return status >= 400 && status < 500 ? "Check the model's entry in grid.yaml." : "Check the server's own log.";
}
