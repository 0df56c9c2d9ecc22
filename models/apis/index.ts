import type { Api, ChatReply, ChatRequest } from "../../core/chat.js";
import { hash } from "../../core/hash.js";
import { at } from "../../core/lists.js";
import { usageOf } from "../price.js";
import { apiOf, type ModelSettings } from "../settings.js";
import { chat, templateSwitch } from "./chat.js";
import type { Body, Codec, Said } from "./codec.js";
import { type HistoryForm, historyOf } from "./history.js";
import { messages } from "./messages.js";
import { responses } from "./responses.js";

export const CODECS: Record<Api, Codec> = { chat, responses, messages };

const OUR_SERVERS = /^(sim$|local:)/;

export interface Form extends HistoryForm {
  stream: boolean;
}

export function toBody(model: ModelSettings, request: ChatRequest, form: Form): Body {
  if (request.verbatim) return overwritten(model, request, request.verbatim.body);
  const { tools = [], seed, sampling = {} } = request;
  const extra = { ...request.extra, ...model.extra_body };
  const turns = historyOf(request, form);
  const outgoing = {
    model: model.id,
    provider: model.provider,
    turns,
    tools,
    sampling,
    seed,
    extra,
    stream: form.stream,
    marksCache: form.cacheMarks === "all",
  };
  // The other two APIs have no seed or template, and no temperature with thinking. Our own servers read them anyway.
  const isOurs = form.api !== "chat" && OUR_SERVERS.test(model.id);
  const body = {
    ...(isOurs && { seed, temperature: sampling.temperature, top_p: sampling.top_p }),
    ...standardTier(model),
    ...CODECS[form.api].write(outgoing),
    ...(isOurs && templateSwitch(sampling.thinking, extra)),
    ...(!tools.length && !extra.tools && { tool_choice: null, parallel_tool_calls: null }),
  };
  return Object.fromEntries(Object.entries(body).filter(([, value]) => value != null));
}

/** A project at OpenAI may default to a dearer tier. */
function standardTier({ provider }: ModelSettings): Body {
  return provider === "openai" ? { service_tier: "default" } : {};
}

/** A program's own request, with the job's model, seed and limit, and what the model's entry sets. */
function overwritten(model: ModelSettings, { seed, sampling = {} }: ChatRequest, own: Body): Body {
  const [api, { max_tokens, thinking, stop: _stop, ...set }] = [apiOf(model), sampling];
  const { limitFields } = CODECS[api];
  const body = {
    ...own,
    ...(own.service_tier !== "flex" && standardTier(model)),
    model: model.id,
    ...((api === "chat" || OUR_SERVERS.test(model.id)) && { seed }),
    ...(api === "chat" &&
      Boolean(own.stream) && { stream_options: { ...(own.stream_options as Body), include_usage: true } }),
    [limitFields.find((field) => own[field]) ?? at(limitFields, -1)]: max_tokens,
    ...set,
    ...(!model.provider && templateSwitch(thinking, model.extra_body)),
    ...model.extra_body,
  };
  return Object.fromEntries(Object.entries(body).filter(([, value]) => value != null));
}

/** The reply in what a server said. Nothing at all, with no sign that a model was asked, is no reply. */
export function toReply(model: ModelSettings, request: ChatRequest, said: Said, limit?: number): ChatReply | undefined {
  const { calls: given, items, counts, finish = "stop" } = said;
  const isEmpty = !said.content && !said.reasoning && !given.length && finish === "stop";
  if (isEmpty && (!said.finish || counts?.input === 0)) return undefined;
  const api = apiOf(model);
  const { content, thought } = splitThinking(said.content, Boolean(said.reasoning));
  const reasoning = said.reasoning || thought;
  // Servers invent random IDs, which would make equal conversations differ. Nine characters suit every server.
  const calls = given.map((call, index) => ({
    ...call,
    id: request.verbatim ? call.id : hash(request.seed, request.messages.length, index).slice(0, 9),
  }));
  const isPlain = !calls.length && items.every((item) => !Object.keys(item).length);
  return {
    message: {
      role: "assistant",
      content: api === "responses" ? untilStop(content, request.sampling?.stop) : content,
      ...(reasoning && { reasoning }),
      ...(calls.length > 0 && { calls }),
      ...(!isPlain && !request.verbatim && { native: { api, items, ids: given.map(({ id }) => id) } }),
    },
    // llama.cpp calls a response "completed" even where the limit cut it off.
    finish: api === "responses" && finish === "stop" && limit && Number(counts?.output) >= limit ? "length" : finish,
    usage: usageOf(model.price, counts),
  };
}

/** The Responses API has no stop sequences. */
function untilStop(text: string, stops: string[] | null | undefined): string {
  const places = (stops ?? []).map((stop) => (stop ? text.indexOf(stop) : -1)).filter((place) => place >= 0);
  return text.slice(0, Math.min(text.length, ...places));
}

/** Either think tag can be missing: a chat template may supply the first, and a cut-off reply lacks the second. */
function splitThinking(reply: string, parsed: boolean): { content: string; thought: string } {
  const opened = /^\s*<think>/i.exec(reply)?.[0].length;
  const closed = reply.search(/<\/think>/i);
  // A reply may also speak of the tags, as code that handles them does.
  const quoted = parsed || /<think>/i.test(reply.slice(0, closed)) || /["'`]/.test(reply.charAt(closed - 1));
  if (!opened && (closed < 0 || quoted)) return { content: reply, thought: "" };
  if (closed < 0) return { content: "", thought: reply.slice(opened).trim() };
  return { content: reply.slice(closed + "</think>".length).trimStart(), thought: reply.slice(opened, closed).trim() };
}

/** By the route below a base URL. */
export const SERVED_APIS = new Map(Object.values(CODECS).map((api) => [api.route, api]));

/** The type and body of the response that carries a reply. */
export function responseOf(api: Codec, reply: ChatReply, model: string, stream: boolean): [string, string] {
  if (!stream) return ["application/json", JSON.stringify(api.whole(reply, model))];
  const lines = api.events(reply, model).map((event) => {
    if (typeof event === "string") return `data: ${event}`;
    return `${event.type ? `event: ${event.type}\n` : ""}data: ${JSON.stringify(event)}`;
  });
  return ["text/event-stream", `${lines.join("\n\n")}\n\n`];
}
