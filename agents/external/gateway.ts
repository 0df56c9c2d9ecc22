import { randomBytes } from "node:crypto";
import type { IncomingMessage, ServerResponse } from "node:http";
import { text } from "node:stream/consumers";
import { z } from "zod";
import type { Api, ChatReply } from "../../core/chat.js";
import { hash } from "../../core/hash.js";
import type { Episode } from "../../core/task.js";
import type { Codec } from "../../models/apis/codec.js";
import { CODECS, SERVED_APIS } from "../../models/apis/index.js";
import { sendError, serveLoopback } from "../../system/loopback.js";
import { callTool } from "../../tools/call.js";
import type { AgentClock } from "./clock.js";
import { Delivery } from "./delivery.js";
import type { Relay } from "./relay.js";
import { passedOn, unboundedIn } from "./traffic.js";

const Body = z.record(z.string(), z.unknown());
const Command = z.object({ command: z.string(), timeout_seconds: z.number().positive().max(3600).default(120) });

export interface Gateway {
  origin: string;
  token: string;
  /** Aborts when the agent must stop. The reason is an outcome, or a fault of ours. */
  stopped: AbortSignal;
  /** Whether the agent hung up on a model request, as a client does at its own timeout, and never asked again. */
  gaveUp(): boolean;
  /** Waits for the requests in flight, which are being paid for. */
  close(): Promise<void>;
}

export interface GatewayOptions extends Pick<Episode, "tools" | "workspace"> {
  relay: Relay;
  clock: AgentClock;
  /** A Unix socket to listen on, in place of loopback. */
  socket?: string;
  /** Requests in this API are passed on as they are. Others are translated. */
  passes?: Api;
}

/** The endpoint through which an outside agent reaches the model, the task's tools and its sandbox. */
export async function openGateway({
  relay,
  clock,
  tools,
  workspace,
  socket,
  passes,
}: GatewayOptions): Promise<Gateway> {
  const token = `pg-${randomBytes(24).toString("hex")}`;
  const stopping = new AbortController();
  /** Replies that the agent has asked for and not received, each with the connection that waits for it. */
  const owed = new Set<{ name: string; reply: Promise<ChatReply>; delivery: Delivery; matters: boolean }>();
  const running: Promise<unknown>[] = [];
  /** The agent must never take a fault of ours for an answer, so it is stopped first. */
  const ours = <T>(work: Promise<T>): Promise<T> => {
    running.push(work.catch((error: unknown) => stopping.abort(error)));
    return work;
  };

  const complete = async (api: Codec, incoming: IncomingMessage, response: ServerResponse): Promise<void> => {
    const body = Body.parse(JSON.parse(await text(incoming)));
    const isPassed = passes !== undefined && api === CODECS[passes];
    const unbounded = isPassed && unboundedIn(body);
    if (unbounded) throw new Error(`promptgrid cannot bound the cost of ${unbounded}. Turn it off in the agent.`);
    const request = api.receive(body, isPassed);
    const delivery = new Delivery(response, api, request.stream);
    const name = hash(request);
    // A client that asks again after its own timeout gets the reply that is already being paid for.
    const left = [...owed].find((one) => one.name === name && one.delivery.response.destroyed);
    if (!left && relay.limit) stopping.abort(relay.limit);
    if (stopping.signal.aborted) return;
    const own = isPassed ? { api: passes, body, ...passedOn(incoming), tap: delivery.tap } : undefined;
    // Programs drop their side requests, such as one for a title, when they end.
    const matters = !isPassed || request.tools.length > 0 || !relay.hasOfferedTools;
    const debt = { name, delivery, matters, reply: left?.reply ?? ours(clock.standingStill(relay.chat(request, own))) };
    if (left) owed.delete(left);
    owed.add(debt);
    const reply = await debt.reply;
    if (reply.finish === "cost_limit") stopping.abort(reply.finish);
    else if (delivery.finish(reply)) owed.delete(debt);
  };

  const server = await serveLoopback(async (request, response) => {
    const { authorization, "x-api-key": key } = request.headers;
    if (authorization !== `Bearer ${token}` && key !== token)
      return sendError(response, 401, "Send api_key as a bearer token.");
    const route = routeOf(request);
    const api = route.startsWith("/v1/") && SERVED_APIS.get(route.slice("/v1".length));
    if (api) return complete(api, request, response);
    const body = await text(request);
    if (route.startsWith("/v1/tools/")) {
      const result = await ours(callTool(tools, { id: "", name: route.slice("/v1/tools/".length), arguments: body }));
      return void response.end(JSON.stringify({ output: typeof result === "string" ? result : result.output }));
    }
    if (route !== "/v1/shell" || !workspace) return sendError(response, 404, `There is nothing at ${route}.`);
    const { command, timeout_seconds } = Command.parse(JSON.parse(body));
    const { stdout, exitCode, stopped } = await ours(
      workspace.shell.run(command, { timeoutMs: timeout_seconds * 1000 }),
    );
    response.end(JSON.stringify({ output: stdout.toString(), exit_code: exitCode, stopped: stopped ?? null }));
  }, socket);
  return {
    origin: server.origin,
    token,
    stopped: stopping.signal,
    gaveUp: () => [...owed].some(({ matters }) => matters),
    async close() {
      await server.close();
      await Promise.all(running);
    },
  };
}

function routeOf({ url }: IncomingMessage): string {
  return url?.split("?")[0] ?? "";
}
