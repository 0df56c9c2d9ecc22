import { spawnSync } from "node:child_process";
import { cpSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, afterEach, beforeAll, describe, expect, test } from "vitest";
import { optimize } from "../../app/optimize.js";
import { worker } from "../../app/worker/index.js";
import { Link, Question } from "../../protocol/queue/wire.js";
import { folderWith, ROOT, readLines, spawned as runCommand } from "../support/cli.js";
import { freePort, promptgrid, Started, Study, startQueueServer } from "../support/study/harness.js";

const hasServer = !spawnSync(process.env.QUEUE_SERVER ?? "redis-server", ["--version"]).error;
process.env.PROMPTGRID_LEASE_SECONDS = "3";

describe.skipIf(!hasServer && !process.env.CI)("with a queue server", () => {
  let study: Study;
  let server: Started;
  let port: number;
  let queue: string;
  let paid: number;
  const started: Started[] = [];
  const start = (cwd: string, args: string) => started[started.push(promptgrid(cwd, args)) - 1];
  const job = (out: string, more = {}) =>
    optimize({
      method: "identity",
      dataset: "quiz",
      grid: join(study.dir, "grid.yaml"),
      out: join(study.dir, out),
      ...more,
    });
  /** Another machine: its own copy of the task, and nothing else. */
  const machine = () => {
    const dir = folderWith();
    for (const file of ["quiz.yaml", "quiz.jsonl", "grid.yaml"]) cpSync(join(study.dir, file), join(dir, file));
    return dir;
  };
  const edit = (path: string, from: RegExp, to: string) =>
    writeFileSync(path, readFileSync(path, "utf8").replace(from, to));
  const withWorkers = async <T>(dirs: string[], work: () => Promise<T>) => {
    const stop = new AbortController();
    const ready = dirs.map(() => ({ done: () => {} }));
    const waits = ready.map((slot) => new Promise<void>((done) => Object.assign(slot, { done })));
    const workers = dirs.map((dir, n) =>
      worker({ queue, grid: join(dir, "grid.yaml"), signal: stop.signal, onProgress: () => ready[n].done() }),
    );
    await Promise.all(waits);
    const outcome = await work().catch((error) => error);
    stop.abort();
    return { outcome, rollouts: (await Promise.all(workers)).map(({ rollouts }) => rollouts) };
  };

  beforeAll(async () => {
    const rows = { train: 9, validation: 6, test: 8 };
    study = await Study.start({ rows, methods: ["gepa"], seeds: 1, budget: 42, delayMs: 10 });
    port = await freePort();
    queue = `redis://127.0.0.1:${port}`;
    server = await startQueueServer(study.dir, port);
    await job("alone", { method: "gepa" });
    paid = study.requests;
    await job("seed-alone");
  });
  afterEach(async () => {
    study.onRequest = () => {};
    await Promise.all(started.splice(0).map((program) => program.stop()));
  });
  afterAll(async () => {
    await server?.stop();
    study?.close();
  });

  test("three workers give the result of one process, though a worker, the server and the coordinator are killed", async () => {
    const workers = [1, 2, 3].map(() => start(machine(), `worker --queue ${queue} --concurrency 2`));
    await Promise.all(workers.map((program) => program.printed("is ready")));
    const args = `optimize --method gepa --dataset quiz --queue ${queue} --out shared`;
    const first = start(study.dir, args);
    let restarted: Promise<void> | undefined;
    study.requests = 0;
    study.onRequest = () => {
      // The first six requests fill all six slots, so the worker dies with work in hand.
      if (study.requests === 5) workers[0].child.kill("SIGKILL");
      if (study.requests === 20) {
        restarted = server.stop().then(async () => {
          server = await startQueueServer(study.dir, port);
        });
      }
      if (study.requests === 40) first.child.kill("SIGKILL");
    };
    expect(await first.exit, first.output).toBeNull();
    await restarted;
    expect(first.output).toContain("The queue server is back");
    await start(study.dir, args).succeeded();

    expect(study.outcome("shared")).toEqual(study.outcome("alone"));
    const keys = readLines(study.dir, "shared/journal.jsonl").flatMap((line) =>
      line.type === "rollout" ? line.key : [],
    );
    expect(new Set(keys).size).toBe(keys.length);
    expect(study.requests).toBeLessThanOrEqual(paid + 2 + 4 + 4);
    expect(await Promise.all(workers.slice(1).map((program) => program.stop("SIGTERM")))).toEqual([0, 0]);
  });

  test("a cap holds across workers, and a worker with other rows gets none of the work", async () => {
    const odd = machine();
    edit(join(odd, "quiz.jsonl"), /"answer":"c/g, '"answer":"d');
    const notices: string[] = [];
    const onProgress = (event) => event.type === "notice" && notices.push(event.text);
    const { outcome, rollouts } = await withWorkers([machine(), odd], async () => {
      await expect(job("capped", { queue, maxTokens: 34_700, onProgress })).rejects.toThrow("--max-tokens 34700 is");
      const spends = readLines(study.dir, "capped/journal.jsonl").filter((line) => line.type === "spend");
      expect(spends.length).toBeGreaterThan(0);
      expect(spends.reduce((total, { usage }) => total + usage.input + usage.output, 0)).toBeLessThanOrEqual(34_700);
      return job("capped", { queue, onProgress });
    });
    expect(outcome).toMatchObject({ status: "completed" });
    expect(study.outcome("capped")).toEqual(study.outcome("seed-alone"));
    expect(rollouts[1]).toBe(0);
    expect(notices.join("\n")).toMatch(/refuses the work: .*(differs from|is not) the coordinator's/);
  });

  test("when every worker refuses, the job says what differs", async () => {
    const odd = machine();
    edit(join(odd, "grid.yaml"), /"id":"m"/, '"id":"other"');
    const { outcome } = await withWorkers([odd], () => job("refused", { queue }));
    expect(outcome).toMatchObject({
      exitCode: 2,
      message: expect.stringContaining('model.id: was "m", is now "other"'),
    });
  });

  test("a worker of another version refuses", async () => {
    const other = machine();
    for (const part of ["dist", "package.json"]) cpSync(join(ROOT, part), join(other, part), { recursive: true });
    spawnSync("ln", ["-s", join(ROOT, "node_modules"), other]);
    edit(join(other, "package.json"), /"version": "[^"]+"/, '"version": "0.0.1"');
    started.push(new Started(other, [process.execPath, "dist/promptgrid.js", "worker", "--queue", queue]));
    await started[0].printed("is ready");
    await expect(job("versions", { queue })).rejects.toThrow("and the worker 0.0.1");
  });

  test("every message delivered twice counts once", async () => {
    const { send } = Link.prototype;
    Link.prototype.send = async function (name, message) {
      if (Question.safeParse(message).success) await send.call(this, name, message);
      return send.call(this, name, message);
    };
    const { outcome } = await withWorkers([machine()], () => job("twice", { queue }));
    Link.prototype.send = send;
    expect(outcome.result.usage.total.requests).toBe(6 + 8);
    expect(study.outcome("twice")).toEqual(study.outcome("seed-alone"));
  });

  test("a job with no worker waits, says so, and can be stopped", async () => {
    const stop = new AbortController();
    const onProgress = (event) => event.text?.includes("No worker") && setTimeout(() => stop.abort(), 50);
    await expect(job("waiting", { queue, signal: stop.signal, onProgress })).rejects.toThrow("Stopped on request");
  });

  test("a user who may not use the channels is told which to allow, and the command ends", async () => {
    const link = await Link.open(queue, () => {});
    await link.redis.call("ACL", "SETUSER", "u", "on", ">pw", "resetchannels", "~*", "+@all");
    link.close();
    for (const command of ["worker", "run --dataset quiz --out-dir denied"]) {
      const { code, stderr } = await runCommand(study.dir, `${command} --queue ${queue.replace("//", "//u:pw@")}`);
      expect([code, stderr]).toEqual([2, expect.stringMatching(/ACL SETUSER u &promptgrid:\*\n$/)]);
    }
  });

  test("a server that is not there is named, without its password", async () => {
    const error = await job("nowhere", { queue: `redis://:hunter2@127.0.0.1:${await freePort()}` }).catch((e) => e);
    expect(error).toMatchObject({ exitCode: 3, message: expect.stringContaining("Start a Valkey or Redis server") });
    expect(error.message).not.toContain("hunter2");
  });
});
