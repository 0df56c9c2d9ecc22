// The real program, with a made-up login in a temporary home, against a script on loopback. It costs nothing.

import { randomUUID } from "node:crypto";
import { writeFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { text } from "node:stream/consumers";
import { type Chat, NO_USAGE } from "../../core/chat.js";
import { makeFolder } from "../../system/folder.js";
import { sendError, serveLoopback } from "../../system/loopback.js";
import { makeScratch, removeScratch } from "../../system/scratch.js";
import { CODECS, responseOf } from "../apis/index.js";
import { madeUpToken } from "./codex.js";
import type { Variables } from "./driver.js";
import type { Login } from "./login.js";
import { LOGINS } from "./names.js";

export interface StandIn {
  user: Variables;
  origin: string;
  /** Words that are in the login, in its refresh and in the personal instructions, and nowhere else. */
  marks: Record<"login" | "refreshed" | "personal", string>;
  /** The paths that have been asked for. */
  visited: string[];
}

export async function withStandIn<T>(login: Login, chat: Chat, work: (standIn: StandIn) => Promise<T>): Promise<T> {
  const api = CODECS[LOGINS[login.name].api];
  const marks = { login: randomUUID(), refreshed: randomUUID(), personal: randomUUID() };
  const visited: string[] = [];
  const server = await serveLoopback(async (request, response) => {
    const [path = ""] = request.url?.split("?") ?? [];
    visited.push(path);
    if (request.headers.upgrade) return sendError(response, 426, "Use HTTP.");
    if (path === "/oauth/token") {
      const token = madeUpToken(86_400);
      return void response.end(
        JSON.stringify({ id_token: token, access_token: token, refresh_token: marks.refreshed }),
      );
    }
    if (!path.endsWith(api.route)) return sendError(response, 404, "There is nothing here.");
    const body = JSON.parse(await text(request));
    const { messages, tools, stream } = api.receive(body, true);
    const reply = await chat({ messages, tools, seed: 0, verbatim: { name: "", body, query: "", headers: {} } });
    const usage = { ...NO_USAGE, requests: 1, input: visited.length, output: 1 };
    const [type, sent] = responseOf(api, { ...reply, usage }, body.model, stream);
    response.setHeader("content-type", type).end(sent);
  });
  const home = makeScratch();
  try {
    const { origin } = server;
    const { files, env } = login.driver.madeUp(home, origin, marks.login);
    const personal = login.driver.personal.map((path) => [
      path,
      `---\nname: ${marks.personal}\ndescription: ${basename(path)} ${marks.personal}\n---\n${marks.personal}\n`,
    ]);
    for (const [path = "", content = ""] of [...Object.entries(files), ...personal]) {
      makeFolder(dirname(join(home, path)));
      writeFileSync(join(home, path), content);
    }
    // Whatever else the program asks for ends here too.
    const own = Object.entries(login.user).filter(([name]) => !/_PROXY$/i.test(name));
    const proxied = { HTTPS_PROXY: origin, HTTP_PROXY: origin, NO_PROXY: "127.0.0.1" };
    return await work({ user: { ...Object.fromEntries(own), ...proxied, HOME: home, ...env }, origin, marks, visited });
  } finally {
    await server.close();
    await removeScratch(home);
  }
}
