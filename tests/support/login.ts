import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { text } from "node:stream/consumers";
import type { Message } from "../../core/chat.js";
import { CODECS, responseOf } from "../../models/apis/index.js";
import { claudeCode } from "../../models/logins/claude-code.js";
import { codex, madeUpToken } from "../../models/logins/codex.js";
import { serveLoopback } from "../../system/loopback.js";
import { cleanups } from "./cleanup.js";
import { folderWith } from "./cli.js";
import { AGENTS_ENV } from "./coding-agents.js";
import type { Body } from "./model.js";

export interface Said {
  content?: string;
  calls?: [string, object | string][];
  /** The share of the five-hour allowance that is used, and the seconds until it resets. */
  plan?: [number, number];
  isBilling?: boolean;
  /** Refuses the request, as the vendor does at a limit or for a lapsed login. */
  status?: number;
}

export function shellCall(agent: string, command: string): [string, object | string] {
  return agent === "codex"
    ? ["exec", `text(await tools.exec_command(${JSON.stringify({ cmd: command })}));`]
    : ["Bash", { command }];
}

/** A home with a made-up login and personal instructions, whose own settings lead to a scripted vendor. */
export async function madeUpUser(agent: string, script: (messages: Message[]) => Said | Promise<Said>) {
  const [driver, api] = agent === "codex" ? [codex, CODECS.responses] : [claudeCode, CODECS.messages];
  const requests: Body[] = [];
  let hasLapsed = false;
  const server = await serveLoopback(async (request, response) => {
    const token = madeUpToken(86_400);
    if (request.url === "/oauth/token" && hasLapsed)
      return void response.writeHead(401).end('{"error":{"code":"refresh_token_expired"}}');
    if (request.url === "/oauth/token")
      return void response.end(JSON.stringify({ id_token: token, access_token: token, refresh_token: "refreshed" }));
    if (request.headers.upgrade) return void response.writeHead(426).end();
    if (!request.url?.split("?")[0]?.endsWith(api.route)) return void response.writeHead(404).end("{}");
    const body = JSON.parse(await text(request));
    const { messages, tools } = api.receive(body, true);
    const number = requests.push({ body, headers: request.headers, messages, tools });
    const { content = "", calls = [], plan: [used, seconds] = [0.1, 3600], isBilling, status } = await script(messages);
    const reset = Math.ceil(Date.now() / 1000) + seconds;
    const unified = {
      ...{ status: used < 1 ? "allowed" : "rejected", reset, "representative-claim": "five_hour" },
      ...{ "5h-utilization": used, "5h-reset": reset, "overage-status": isBilling ? "allowed" : "rejected" },
    };
    const primary = { "used-percent": used * 100, "window-minutes": 300, "reset-at": reset };
    for (const [name, value] of Object.entries(unified))
      response.setHeader(`anthropic-ratelimit-unified-${name}`, value);
    for (const [name, value] of Object.entries(primary)) response.setHeader(`x-codex-primary-${name}`, value);
    hasLapsed = status === 401;
    if (status) {
      const type =
        status === 401 ? "authentication_error" : agent === "codex" ? "usage_limit_reached" : "rate_limit_error";
      const error = { type, message: "Refused.", plan_type: "plus", resets_at: reset };
      return void response
        .writeHead(status, { "x-should-retry": "false" })
        .end(JSON.stringify({ type: "error", error }));
    }
    const made = calls.map(([name, input], index) => ({
      ...{ id: `call${number}x${index}`, name },
      arguments: typeof input === "string" ? input : JSON.stringify(input),
    }));
    const usage = { requests: 1, input: 1000, cached: 0, output: 10, cost: 0 };
    const message = { role: "assistant" as const, content, calls: made, reasoning: `${number}` };
    const [type, sent] = responseOf(api, { message, finish: "stop", usage }, body.model, true);
    response
      .setHeader("content-type", type)
      .end(sent.replace(/"name":"(spawn|wait)_agent"/g, '"namespace":"collaboration",$&'));
  });
  cleanups.push(() => void server.close());
  const home = folderWith();
  const { files, env } = driver.madeUp(home, server.origin, "made-up-login");
  const personal = driver.personal.map((path) => [path, "---\nname: own\ndescription: PERSONAL\n---\nPERSONAL"]);
  for (const [path, content] of [...Object.entries(files), ...personal]) {
    mkdirSync(dirname(join(home, path)), { recursive: true });
    writeFileSync(join(home, path), content);
  }
  const stray = { ANTHROPIC_API_KEY: "stray-key", CODEX_API_KEY: "stray-key", OPENAI_API_KEY: "stray-key" };
  const login = driver.loginFile({ HOME: home });
  return { requests, login, origin: server.origin, env: { ...AGENTS_ENV, ...stray, ...env, HOME: home } };
}
