import { randomUUID } from "node:crypto";
import { json } from "node:stream/consumers";
import type { Row, Task } from "../core/task.js";
import type { Received } from "../models/apis/codec.js";
import { responseOf, SERVED_APIS } from "../models/apis/index.js";
import { sendError, serveLoopback } from "../system/loopback.js";
import { playAgent } from "./agent.js";
import { judgeCase } from "./cases.js";
import { playDrafter } from "./drafter.js";
import { toEmbeddings } from "./embeddings.js";
import { playReflector } from "./reflector.js";
import { type SimReply, toReply } from "./wire.js";

export interface SimServer {
  url: string;
  close(): Promise<void>;
}

/** The simulated model's reply to any request about one task. */
export function simulate(task: Task): (request: Received) => SimReply {
  const byView = new Map(task.rows.map((row) => [task.view(row), row]));
  const longestFirst = [...byView.keys()].sort((a, b) => b.length - a.length);
  const rowIn = (text: string): Row | undefined =>
    byView.get(text) ?? byView.get(longestFirst.find((view) => text.includes(view)) ?? "");

  const conversations = longestFirst.flatMap((view) => {
    const row = byView.get(view);
    const turns = row && task.turns?.(row);
    return row && turns ? [[row, turns] as const] : [];
  });

  return (request) => {
    const isAgent = request.messages[0]?.role === "system";
    const asked = request.messages[0]?.content ?? "";
    if (!isAgent && asked.includes("</answer_to_grade>")) return playJudge(task, rowIn(asked), asked);
    if (!isAgent && asked.includes("</statements>")) return judgeCase(asked);
    const reflection = isAgent ? undefined : (playDrafter(asked) ?? playReflector(request));
    if (reflection) return reflection;
    const heard = request.messages.map(({ content }) => content).join("\n");
    const [continued] = conversations.find(([, turns]) => turns.every(({ content }) => heard.includes(content))) ?? [];
    if (continued) return playAgent(task, continued, request);
    for (const { role, content } of request.messages) {
      const row = role === "user" ? rowIn(content) : undefined;
      if (row) return playAgent(task, row, request);
    }
    return { content: "I have nothing to add." };
  };
}

/** Plays the judge of a user's task: it passes the reference solution's reply, and nothing else. */
function playJudge(task: Task, row: Row | undefined, asked: string): SimReply {
  const right = row && task.reference?.(row, { relayed: false })?.right.reply.replace(/^Answer: /, "");
  const answer = asked.slice(asked.lastIndexOf("<answer_to_grade>"), asked.lastIndexOf("</answer_to_grade>"));
  return { content: `Verdict: ${right && answer.trimEnd().endsWith(right) ? "correct" : "incorrect"}` };
}

/** Serves the simulated model on loopback. It knows the answers, so its address holds a secret. */
export async function startSim(task: Task): Promise<SimServer> {
  const reply = simulate(task);
  const base = `/${randomUUID()}/v1`;
  const server = await serveLoopback(async (incoming, response) => {
    if (incoming.url === `${base}/embeddings`)
      return void response.end(JSON.stringify(toEmbeddings(await json(incoming))));
    const api = incoming.url?.startsWith(base) && SERVED_APIS.get(incoming.url.slice(base.length).replace(/\?.*/, ""));
    if (!api) return sendError(response, 404, "The simulated model has no such route.");
    const request = api.receive(await json(incoming), true);
    const [type, body] = responseOf(api, toReply(request, reply(request)), "sim", request.stream);
    response.setHeader("content-type", type).end(body);
  });
  return { url: server.origin + base, close: server.close };
}
