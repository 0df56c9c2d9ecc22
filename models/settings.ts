import { z } from "zod";
import { Api, Sampling } from "../core/chat.js";
import type { ModelFacts } from "../core/topology.js";
import { guardSecrets, withoutSecrets } from "../system/secrets.js";
import { Price } from "./price.js";
import { PROVIDERS, ProviderName } from "./providers.js";

const KEY_HEADERS = /^(authorization|(x-|x-goog-)?api-key)$/i;
const DAY_SECONDS = 86_400;

/** A model's entry in `grid.yaml`. */
export const ModelSettings = z.strictObject({
  id: z
    .string()
    .min(1)
    .describe(
      "The server's name for the model, <provider>:<name>, claude-code:<name>, codex:<name>, or local:<GGUF file or hub repository>.",
    ),
  revision: z.string().optional().describe("Tells apart weights that are served under one ID. It is never sent."),
  endpoints: z
    .array(z.url({ protocol: /^https?$/ }))
    .default([])
    .describe("Base URLs. Several are replicas."),
  api: Api.optional().describe("Default: responses at OpenAI, messages at Anthropic, and chat everywhere else."),
  provider: ProviderName.optional().describe(
    "Whose ways the server has. By default its host or the ID's prefix tells.",
  ),
  headers: z
    .record(z.string().regex(/^[\w-]+$/), z.string().regex(/^[ -~]*$/, "a header's value is one line of ASCII"))
    .refine(
      (headers) => !Object.keys(headers).some((name) => KEY_HEADERS.test(name)),
      "a key does not belong in a file. Name the variable that holds it with api_key_env",
    )
    .optional()
    .describe("Further headers of every request."),
  stream: z.boolean().optional().describe("Whether replies are streamed. Default: true, except for local: models."),
  cache: z
    .boolean()
    .optional()
    .describe("Whether the server is asked to cache prompts. Default: true for Messages, OpenRouter and Claude."),
  api_key_env: z
    .string()
    .regex(/^[A-Za-z_]\w{0,47}$/, "give the name of an environment variable, such as EXAMPLE_KEY, not the key itself")
    .optional()
    .describe("The environment variable that holds this model's key."),
  price: Price.optional().describe("Dollars per million tokens."),
  sampling: z
    .strictObject({ search: Sampling, evaluation: Sampling, reflection: Sampling })
    .partial()
    .default({})
    .describe("Changes to the protocol's sampling. A null value leaves the field out."),
  extra_body: z
    .record(z.string(), z.json())
    .refine((body) => !body.stream, "stream is a key of the model's entry, so move it there")
    .default({})
    .describe("Further fields of every request."),
  context_window: z
    .int()
    .positive()
    .optional()
    .describe("In tokens. Needed for servers that drop messages instead of refusing them, as Ollama does."),
  chat_template: z
    .string()
    .min(1)
    .optional()
    .describe("For a local: model, a Jinja file that replaces the chat template in its GGUF file."),
  replay_reasoning: z.boolean().default(true).describe("Whether thinking is sent back in later requests."),
  max_concurrent_requests: z
    .int()
    .positive()
    .optional()
    .describe("The most requests in flight at each endpoint, over all jobs of one process."),
  timeout_seconds: z.number().positive().max(DAY_SECONDS).default(3600).describe("How long one reply may take."),
  retry_seconds: z
    .number()
    .min(0)
    .max(DAY_SECONDS)
    .optional()
    .describe("How long a request is retried before the job pauses. Default: 120, or 1 if nothing ever answered."),
});
export type ModelSettings = z.infer<typeof ModelSettings>;

export type Purpose = "search" | "evaluation" | "reflection";

const DEFAULTS: Record<Purpose, Sampling> = {
  search: { temperature: 0.2, top_p: 0.9, max_tokens: 32_768, thinking: false },
  evaluation: { temperature: 0, top_p: 0.9, max_tokens: 32_768, thinking: false },
  reflection: { temperature: 1, top_p: 1, max_tokens: 48_000, thinking: true },
};

/** The protocol's sampling, changed by the model's entry and then by the caller. A field that the entry omits stays out. */
export function samplingFor(model: ModelSettings, purpose: Purpose, asked: Sampling = {}): Sampling {
  const entry = model.sampling[purpose] ?? {};
  const omitted = Object.entries(entry).filter(([, value]) => value === null);
  return { ...DEFAULTS[purpose], ...entry, ...asked, ...Object.fromEntries(omitted) };
}

/** For a program's own request. It keeps its sampling, unless the model's entry sets another, and always has a limit. */
export function samplingOver(model: ModelSettings, purpose: Purpose, { max_tokens: own }: Sampling = {}): Sampling {
  const entry = model.sampling[purpose] ?? {};
  const limits = [own, entry.max_tokens].filter((limit) => typeof limit === "number");
  return { ...entry, max_tokens: limits.length ? Math.min(...limits) : samplingFor(model, purpose).max_tokens };
}

export function apiOf({ api, provider }: Pick<ModelSettings, "api" | "provider">): Api {
  return api ?? (provider ? PROVIDERS[provider].api : "chat");
}

/** What can change a model's replies. Endpoints, keys and prices cannot. */
export function modelIdentity(model: ModelSettings, purposes: Purpose[]): Record<string, unknown> {
  const { id, revision, provider, extra_body, replay_reasoning, context_window, chat_template } = model;
  const sampling = Object.fromEntries(purposes.map((purpose) => [purpose, samplingFor(model, purpose)]));
  const dialect = { ...(apiOf(model) !== "chat" && { api: apiOf(model) }), ...(provider && { provider }) };
  guardSecrets(extra_body);
  return {
    id,
    revision,
    ...dialect,
    sampling,
    extra_body: withoutSecrets(extra_body),
    replay_reasoning,
    context_window,
    chat_template,
  };
}

export function factsOf(model: ModelSettings): ModelFacts {
  return {
    id: model.id,
    api: apiOf(model),
    provider: model.provider,
    window: model.context_window,
    atOnce: model.max_concurrent_requests,
  };
}
