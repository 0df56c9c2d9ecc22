import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { folderWith, promptgrid, readJson } from "../support/cli.js";
import { rolloutsIn } from "../support/coding-agents.js";
import { scriptedModel } from "../support/model.js";
import { lacksSandbox } from "../support/sandbox.js";

const SCHEMA = {
  type: "object",
  properties: {
    items: { type: "array", minItems: 1, items: { properties: { size: { enum: [1, 2], description: "How big." } } } },
  },
  additionalProperties: false,
};
const SERVER = `
const send = (id, result) => console.log(JSON.stringify({ jsonrpc: "2.0", id, result }));
require("node:readline").createInterface({ input: process.stdin }).on("line", (line) => {
  const { id, method, params } = JSON.parse(line);
  if (method === "initialize") send(id, { protocolVersion: params.protocolVersion, capabilities: { tools: {} }, serverInfo: { name: "s", version: "1" } });
  if (method === "tools/list") send(id, { tools: [{ name: "order", description: "Orders.", inputSchema: ${JSON.stringify(SCHEMA)} }] });
  if (method === "tools/call") process.exit(1);
});`;

const task = (mcp: string) => ({
  "task.yaml": `{ name: t, data: rows.csv, input: q, expected: a, prompt: Go., tools: [{ mcp: ${mcp} }] }`,
  "rows.csv": `q,a\n${Array.from({ length: 20 }, (_, n) => `Question ${n}?,answer ${n}\n`).join("")}`,
  "server.cjs": SERVER,
});

test.skipIf(lacksSandbox)("a schema reaches the model whole, and a server that dies is an outage", async () => {
  const model = await scriptedModel(() => ({ content: "", calls: [{ name: "order", arguments: {} }] }));
  const folder = folderWith(task("[node, server.cjs]"));
  const { code, stderr } = await promptgrid(
    folder,
    `run --dataset task.yaml --model m --task-endpoints ${model.url} --limit 1 --out-dir out`,
  );
  expect([code, stderr]).toEqual([3, expect.stringContaining("The MCP server `node server.cjs` failed in order")]);
  expect(rolloutsIn(folder, "out")).toEqual([]);
  expect(model.requests[0].tools).toEqual([
    { type: "function", function: { name: "order", description: "Orders.", parameters: SCHEMA } },
  ]);
});

test.each([
  ["[node, missing.cjs]", 3, /did not start.*Cannot find module/s],
  ["[npx, some-server]", 2, /npx needs a network/],
])("the server %s stops the job before any request", async (command, exit, words) => {
  const { code, stderr } = await promptgrid(folderWith(task(command)), "run --dataset task.yaml --model sim");
  expect([code, stderr]).toEqual([exit, expect.stringMatching(words)]);
});

test.skipIf(lacksSandbox)(
  "new descriptions are exported with a diff, and reach the model in their schema",
  async () => {
    const folder = folderWith({
      ...task("[node, server.cjs]"),
      "grid.yaml": "methods: { docs: { base: gepa, components: tools } }",
    });
    await promptgrid(folder, "optimize --method docs --dataset task.yaml --model sim --budget 40 --out job");
    const selection = readJson(folder, "job/selection.json");
    writeFileSync(join(folder, "job/selection.json"), JSON.stringify({ ...selection, deployed: selection.incumbent }));
    await promptgrid(folder, "export job --out best");
    expect(readFileSync(join(folder, "best/descriptions.diff"), "utf8")).toMatch(
      /\+\+\+ b\/tool\/order\n.*\n Orders\.\n\+\w/,
    );

    writeFileSync(join(folder, "best/tool/order/items.size.txt"), "In boxes.");
    const model = await scriptedModel(() => "");
    await promptgrid(
      folder,
      `run --dataset task.yaml --candidate best --model m --task-endpoints ${model.url} --limit 1`,
    );
    expect(model.requests[0].tools[0].function.parameters).toEqual(
      JSON.parse(JSON.stringify(SCHEMA).replace("How big.", "In boxes.")),
    );
  },
);
