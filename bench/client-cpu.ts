// The model client's CPU time for a request, with 256 at once, against an earlier checkout's. Target: at most 1.5 times.
// Usage: npm run bench -- bench/client-cpu.ts PATH_OF_EARLIER_CHECKOUT
import { execFileSync, fork } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:http";
import { resolve } from "node:path";
import { json } from "node:stream/consumers";
import { setImmediate as turn } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { type ChatReply, NO_USAGE } from "../core/chat.js";
import { at, range } from "../core/lists.js";
import { responseOf, SERVED_APIS } from "../models/apis/index.js";

const [AT_ONCE, ROUNDS, RUNS] = [256, 3, 3];
const TOKENS = 250;
const SELF = fileURLToPath(import.meta.url);

/** 4 kB in and 1 kB out. A stream has an event for each token, and each event is a write of its own. */
async function serve(): Promise<void> {
  const [token, usage] = ["word", { ...NO_USAGE, input: 1000, output: TOKENS }];
  const replyOf = (content: string): ChatReply => ({ message: { role: "assistant", content }, finish: "stop", usage });
  const server = createServer(async (request, response) => {
    const { stream } = (await json(request)) as { stream?: boolean };
    const api = SERVED_APIS.get(request.url?.slice("/v1".length) ?? "");
    if (!api) return void response.writeHead(404).end();
    const [type, text] = responseOf(api, replyOf(stream ? token : token.repeat(TOKENS)), "m", Boolean(stream));
    response.setHeader("content-type", type);
    for (const event of text.split(/(?<=\n\n)/)) {
      const isDelta = stream && /"(delta|content)":"word"|"text_delta"/.test(event);
      for (const _ of range(isDelta ? TOKENS : 1)) {
        response.write(event);
        await turn();
      }
    }
    response.end();
  });
  await once(server.listen(0, "127.0.0.1", 1024), "listening");
  process.send?.(server.address());
  process.on("disconnect", () => process.exit());
}

async function measure(root: string, entry: string): Promise<void> {
  const [{ ModelClient }, { ModelSettings }] = await Promise.all(
    ["client", "settings"].map((name) => import(resolve(root, `models/${name}.ts`))),
  );
  const model = new ModelClient(ModelSettings.parse(JSON.parse(entry)), undefined);
  const ask = async (): Promise<void> => {
    const { message } = await model.chat({ messages: [{ role: "user", content: "word ".repeat(800) }], seed: 0 });
    if (message.content.length < TOKENS && !entry.includes("responses")) throw new Error("The reply is short");
  };
  await Promise.all(range(AT_ONCE).map(ask));
  const before = process.cpuUsage();
  for (const _ of range(ROUNDS)) await Promise.all(range(AT_ONCE).map(ask));
  const { user, system } = process.cpuUsage(before);
  console.log((user + system) / 1000 / ROUNDS / AT_ONCE);
  await model.close();
}

async function compare(earlier: string): Promise<void> {
  const server = fork(SELF, ["--serve"]);
  const [{ port }] = await once(server, "message");
  const sides: [string, string, object][] = [
    ["earlier", earlier, {}],
    ["chat, whole", ".", { stream: false }],
    ...["chat", "responses", "messages"].map((api): [string, string, object] => [`${api}, streamed`, ".", { api }]),
  ];
  const runs = range(RUNS).map(() =>
    sides.map(([, root, more]) => {
      const entry = JSON.stringify({ id: "m", endpoints: [`http://127.0.0.1:${port}/v1`], ...more });
      return Number(execFileSync(process.execPath, [...process.execArgv, SELF, "--measure", root, entry]));
    }),
  );
  server.disconnect();
  const median = (side: number): number =>
    at(
      runs.map((run) => at(run, side)).sort((a, b) => a - b),
      RUNS >> 1,
    );
  for (const [side, [name]] of sides.entries())
    console.log(`${name.padEnd(20)} ${median(side).toFixed(2)} ms: ${(median(side) / median(0)).toFixed(2)} times`);
}

const [mode, root = "", entry = ""] = process.argv.slice(2);
if (mode === "--serve") await serve();
else if (mode === "--measure") await measure(root, entry);
else if (mode) await compare(mode);
else console.error("Give the path of an earlier checkout, with its packages installed.");
