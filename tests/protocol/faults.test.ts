// Nothing but the model's doing is a score, and no job is stuck for ever.

import { spawnSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, test } from "vitest";
import { BIN, folderWith, promptgrid, readJson, readLines } from "../support/cli.js";
import { completion, refuse, send } from "../support/client.js";
import { type Body, scriptedModel } from "../support/model.js";
import { quizFolder, quizReplies } from "../support/quiz.js";
import { lacksSandbox } from "../support/sandbox.js";

const GRID =
  "models: { m: { id: m, retry_seconds: 0, price: { input: 1, output: 1 }, sampling: { evaluation: { max_tokens: 50 } } } }\n";

/** A quiz, and a server that plays the simulated model wherever `fault` gives false. */
async function quizWith(fault: (body: Body, response: Body) => unknown, files = {}) {
  const folder = quizFolder({ train: 6, validation: 4, test: 5 }, { "grid.yaml": GRID, ...files });
  const replies = await quizReplies(folder);
  const { url, requests } = await scriptedModel(async (body, response) => {
    const reply = await fault(body, response);
    return reply === false ? replies(body) : (reply as Body);
  });
  const pg = (args: string) => promptgrid(folder, `${args} --dataset quiz.yaml --task-endpoints ${url}`);
  const job = (more = "", out = "runs/one") =>
    pg(`optimize --allow-any-cell --budget 24 --out ${out} --method ${more || "identity"}`);
  return { folder, requests, pg, job };
}
const asksOf = (body: Body, text: string) => JSON.stringify(body.messages).includes(text);

test("replies with nothing in them pause the job, and score no row", async () => {
  const { folder, job } = await quizWith((_body, response) =>
    send(response, 200, completion({ content: null }, null, { usage: { prompt_tokens: 0, completion_tokens: 0 } })),
  );
  expect((await job()).code).toBe(3);
  expect(readLines(folder, "runs/one/journal.jsonl").filter(({ type }) => type === "rollout")).toEqual([]);
});

test("an unfinished job says why it stopped, and how far it came", async () => {
  const { folder, job } = await quizWith((body, response) => asksOf(body, "test item 2") && send(response, 401, {}));
  await job("identity --concurrency 1");
  expect((await promptgrid(folder, "show runs/one")).stdout).toContain(
    "server refused its key or account, with 2 of 5 test rollouts done",
  );
});

test("requests that were billed and then answered 504 count against the cap, and the result owns up to them", async () => {
  const { folder, job, requests } = await quizWith(
    (_body, response) => {
      const usage = { prompt_tokens: 100, completion_tokens: 9900 };
      return requests.length % 2
        ? send(response, 504, "")
        : send(response, 200, completion({ content: "Answer: x" }, "stop", { usage }));
    },
    { "grid.yaml": GRID.replace("retry_seconds: 0, ", "").replace("50", "10000") },
  );
  expect((await job("identity --concurrency 1 --max-cost 0.1")).code).toBe(3);
  expect(requests.length * 0.01).toBeLessThanOrEqual(0.1);
  expect((await job("identity --concurrency 1")).stderr).toMatch(/Caution: Requests whose cost is unknown.*: 9\./);
  expect(readJson(folder, "runs/one/result.json").warnings.join()).toContain("may have been billed");
});

test("when many rows end without an answer, the closing lines, the result and the report say so", async () => {
  const { folder, job, pg } = await quizWith(
    (body, response) => asksOf(body, "of test item") && send(response, 200, completion({ content: "So" }, "length")),
  );
  const said = "5 of 5 baseline test rollouts ended as";
  expect((await job()).stderr.trim().split("\n").slice(-6).join()).toContain(said);
  expect(readJson(folder, "runs/one/result.json")).toMatchObject({ test: { baseline_outcomes: { length: 5 } } });
  await promptgrid(folder, "report runs --out report");
  expect(readFileSync(join(folder, "report/index.html"), "utf8")).toContain(said);
  expect((await pg("run --split test --out-dir ran")).stderr).toContain('5 of 5 rollouts ended as "length"');
});

test.each([400, 500])("a row that always gets a %i is named, and --exclude gets past it", async (status) => {
  const { job } = await quizWith(
    (body, response) => asksOf(body, "test item 3") && send(response, status, { error: { message: "No." } }),
  );
  expect(await job()).toMatchObject({ code: 3, stderr: expect.stringContaining("--exclude test-3") });
  expect((await job("identity --exclude test-3")).code).toBe(0);
});

test("a reflection request that is always refused is a refused proposal, unless every request is", async () => {
  let isDown = true;
  const { folder, job } = await quizWith((body, response) => {
    const reflects = body.messages[0].role === "user";
    return (
      reflects &&
      (isDown || body.messages[0].content.length > 100) &&
      send(response, 403, { error: { message: "Blocked." } })
    );
  });
  expect((await job("gepa")).code).toBe(3);
  isDown = false;
  const { code, stderr } = await job("gepa");
  expect(code, stderr).toBe(0);
  const proposals = readLines(folder, "runs/one/journal.jsonl").filter(({ type }) => type === "proposal");
  expect(new Set(proposals.map(({ refused }) => refused))).toEqual(
    new Set(["the server refused the request, or the reply was cut off by its filter"]),
  );
});

test.skipIf(lacksSandbox)(
  "a refused tool description pauses the baseline, and rejects only a method's own",
  async () => {
    let refusesAll = true;
    const folder = folderWith({
      "grid.yaml": GRID,
      "mine.mjs": `export default { name: "mine", async search(lab) {
    const child = lab.propose([lab.seed], { components: { "tool/add": "LONG" } });
    const [rollout] = await lab.run(child, lab.train.slice(0, 1));
    return { incumbent: lab.seed, stopReason: rollout.outcome };
  } };`,
      "bundle/config.yaml": "tools: { add: { signature: add, docstring: Adds., arguments: [] } }",
      "bundle/bin/add": "#!/bin/sh\necho 2\n",
      "t.csv": "q,a\n1+1,2\n2+2,4\n3+3,6\n",
      "t.yaml": "name: t\ndata: t.csv\ninput: q\nexpected: a\nmetric: exact\nprompt: Add.\ntools: [bundle]\n",
    });
    const { url } = await scriptedModel((body, response) =>
      refusesAll || JSON.stringify(body.tools).includes("LONG")
        ? refuse(response, "string too long", { param: "tools[0].function.description" })
        : "Answer: 2",
    );
    const job = () =>
      promptgrid(
        folder,
        `optimize --allow-any-cell --dataset t.yaml --splits 1,1,1 --method mine.mjs --budget 2 --out out --task-endpoints ${url}`,
      );
    expect(await job()).toMatchObject({ code: 3, stderr: expect.stringContaining("that tool's description") });
    refusesAll = false;
    expect((await job()).code).toBe(0);
    expect(readJson(folder, "out/result.json").optimization.stop_reason).toBe("refused_tools");
  },
);

test("a damaged journal line is skipped with a warning, and costs nothing again", async () => {
  const { folder, job, requests } = await quizWith(() => false);
  await job("identity --phase optimize");
  await job("identity --phase validate");
  const path = join(folder, "runs/one/journal.jsonl");
  writeFileSync(
    path,
    readFileSync(path, "utf8")
      .replace(/"score":\d/, '"score":"x"')
      .replace('{"type":"hold"', "\0\0"),
  );
  const { code, stderr } = await job();
  expect([code, stderr.match(/line \d+ is damaged/g)?.length, requests.length], stderr).toEqual([
    0,
    expect.toSatisfy((count) => count >= 2),
    9,
  ]);
  expect((await promptgrid(folder, "show runs/one")).code).toBe(0);
});

test("a rollout that is too long for the query's views is reported", async () => {
  const { folder, job } = await quizWith(() => false);
  await job();
  const path = join(folder, "runs/one/journal.jsonl");
  writeFileSync(
    path,
    readFileSync(path, "utf8").replace(
      '"details":{',
      `"details":{"big":"${"x".repeat(5e6)}"${readFileSync(path, "utf8").includes('"details":{}') ? "" : ","}`,
    ),
  );
  expect((await promptgrid(folder, ["query", "select count(*) from rollouts"])).stderr).toContain(
    "lacks 1 rollout of over 4 MiB",
  );
});

test("a row that nests too deeply is refused by its place, and columns may be named like Jinja's functions", async () => {
  const task =
    "name: t\ndata: t.jsonl\ninput: '{{ namespace | upper }} {{ range }}{% for n in [1] %}!{% endfor %}'\nexpected: a\nmetric: exact\nprompt: Go.\n";
  const rows = ["x", "y", "z"].map((name) => `{"namespace":"${name}","range":5,"a":"b"}\n`).join("");
  const folder = folderWith({ "t.yaml": task, "t.jsonl": rows });
  const { url, requests } = await scriptedModel(() => "b");
  const run = () => promptgrid(folder, `run --dataset t.yaml --split all --model m --task-endpoints ${url}`);
  await run();
  expect(requests.map(({ messages }) => messages[1].content).sort()).toEqual(["X 5!", "Y 5!", "Z 5!"]);
  writeFileSync(join(folder, "t.jsonl"), `${rows}{"a":${"[".repeat(1e5)}${"]".repeat(1e5)}}\n`);
  expect(await run()).toMatchObject({ code: 2, stderr: expect.stringMatching(/t.jsonl, line 4: this row nests/) });
});

const canMount = spawnSync("unshare", ["-rm", "true"]).status === 0;
test.skipIf(!canMount)("a full temporary disk pauses, and the fix is scored once there is room", async () => {
  const folder = folderWith({ "small/.keep": "" });
  const args = `${process.execPath} ${BIN} grade --dataset swe-mini --predictions gold --sandbox none --limit 1`;
  const script = `mount -t tmpfs -o size=8m none small && head -c 8100000 /dev/zero >small/ballast; export TMPDIR=$PWD/small PROMPTGRID_CACHE=$PWD/cache; ${args}; echo "first $?"; rm small/ballast; ${args}`;
  const { stdout, stderr } = spawnSync("unshare", ["-rm", "sh", "-c", script], { cwd: folder, encoding: "utf8" });
  expect(stderr).toMatch(/disk.* is full/);
  expect(stdout).toMatch(/first 3\n.*"resolved":1/s);
});

describe("an outside agent", () => {
  const agent = (code: string, seconds = 3600) => ({
    "agent.cjs": `const job = JSON.parse(require("fs").readFileSync(0, "utf8"));
      const post = async (route, body, signal) => (await fetch(job.base_url + route, { method: "POST", signal, headers: { "x-api-key": job.api_key }, body: JSON.stringify(body) })).json();
      const messages = [{ role: "user", content: job.input }];
      const ask = async (signal) => (await post("/chat/completions", { messages }, signal)).choices[0].message.content;
      (async () => { ${code} })();`,
    "main.txt": "Be brief.",
    "grid.yaml": `models: { m: { id: m } }\ntopologies:\n  mine: { command: [node, agent.cjs], components: { role/main: main.txt }, timeout_seconds: ${seconds} }\n`,
  });
  const RUN = "run --topology mine --split test --limit 1 --out-dir out";
  const RIGHT = "Answer: c0";

  test.concurrent("is not timed while promptgrid retries", async () => {
    const { pg, requests } = await quizWith(
      (_body, response) => (requests.length > 1 ? RIGHT : send(response, 503, "", { "retry-after": "6" })),
      agent("console.log(await ask())", 5),
    );
    expect(JSON.parse((await pg(RUN)).stdout)).toMatchObject({ mean: 1 });
  });

  test.concurrent.each([
    ["catches its client's timeout", 'console.log(await ask(AbortSignal.timeout(1500)).catch(() => "no idea"))'],
    ["asks again after it", "console.log(await ask(AbortSignal.timeout(1500)).catch(() => ask()))"],
  ])("that %s gets the one reply that was paid for", async (_how, code) => {
    const { pg, requests } = await quizWith(() => sleep(2500, RIGHT), agent(code));
    expect([JSON.parse((await pg(RUN)).stdout).mean, requests.length]).toEqual([1, 1]);
  });

  test.concurrent("that is killed from outside gets no score", async () => {
    const { pg } = await quizWith(() => RIGHT, agent('await ask(); process.kill(process.pid, "SIGKILL")'));
    expect(await pg(RUN)).toMatchObject({ code: 3, stderr: expect.stringContaining("was killed") });
  });

  test.concurrent.each([
    ["Responses", '(await post("/responses", { instructions: "S", input: job.input })).output[0].content[0].text'],
    ["Messages", '(await post("/messages?beta=true", { system: "S", messages, max_tokens: 9 })).content[0].text'],
  ])("may speak %s", async (_api, code) => {
    const { pg, requests } = await quizWith(() => RIGHT, agent(`console.log(${code})`));
    expect([JSON.parse((await pg(RUN)).stdout).mean, requests[0].messages[0]]).toEqual([
      1,
      { role: "system", content: "S" },
    ]);
  });
});
