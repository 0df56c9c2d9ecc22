// Ten replicas against one agent, at a fixed model delay. Target: at most 1.3 times as long.

import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { run } from "../app/run/index.js";
import { chat } from "../models/apis/chat.js";
import { loadGrid } from "../resolve/grid.js";
import { datasetSpec } from "../resolve/spec.js";
import { openTask } from "../resolve/task.js";
import { simulate } from "../sim/server.js";
import { toReply } from "../sim/wire.js";
import { serveLoopback } from "../system/loopback.js";

const DELAY_MS = 1000;
const dataset = "swe-mini";
const scratch = mkdtempSync(join(tmpdir(), "bench-teams-"));
const grid = loadGrid();
const task = await openTask(
  { grid, dataset: datasetSpec(grid, dataset) },
  { sandbox: undefined, untrusted: false, notice() {} },
);
const reply = simulate(task);
const server = await serveLoopback(async (incoming, response) => {
  const request = chat.receive(await json(incoming));
  await sleep(DELAY_MS);
  response.end(JSON.stringify(chat.whole(toReply(request, reply(request)), "sim")));
});

async function seconds(topology: string, label: string): Promise<number> {
  const started = performance.now();
  const where = { taskEndpoints: [`${server.origin}/v1`], outDir: join(scratch, label) };
  await run({ dataset, topology, model: "delayed-sim", limit: 3, concurrency: 1, ...where });
  return (performance.now() - started) / 1000;
}

await seconds("single", "warm-up");
const [one, ten] = [await seconds("single", "one"), await seconds("independent_r10", "ten")];
console.log(`3 swe-mini rows, simulated model, ${DELAY_MS} ms a request`);
console.log(
  `one agent ${one.toFixed(2)} s, ten replicas ${ten.toFixed(2)} s: ${(ten / one).toFixed(2)} times (target 1.3)`,
);
await Promise.all([server.close(), task.close?.()]);
rmSync(scratch, { recursive: true });
