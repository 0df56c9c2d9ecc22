import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";
import { chat } from "../../models/apis/chat.js";
import { responseOf, SERVED_APIS } from "../../models/apis/index.js";
import { type SimReply, toReply } from "../../sim/wire.js";
import { cleanups } from "./cleanup.js";

// biome-ignore lint/suspicious/noExplicitAny: tests read request bodies freely
export type Body = any;
type Script = (
  body: Body,
  response: ServerResponse,
  request: IncomingMessage,
) => SimReply | string | undefined | Promise<SimReply | string | undefined>;

/** A model on loopback. The script returns a reply, or returns nothing and writes the response itself. */
export async function scriptedModel(script: Script) {
  const requests: Body[] = [];
  const server = createServer(async (request, response) => {
    const body = await json(request).catch(() => undefined);
    if (!body) return void response.writeHead(404).end();
    requests.push(body);
    response.setHeader("content-type", "application/json");
    const reply = await script(body, response, request);
    if (reply === undefined) return;
    const api = SERVED_APIS.get(request.url?.replace(/^.*\/v1|\?.*/g, "") ?? "") ?? chat;
    const said = toReply(api.receive(body, true), typeof reply === "string" ? { content: reply } : reply);
    const [type, text] = responseOf(api, said, "sim", Boolean(body.stream));
    response.setHeader("content-type", type).end(text);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  cleanups.push(() => server.close().closeAllConnections());
  return { url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/v1`, requests };
}
