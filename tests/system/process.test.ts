import { chmodSync, existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { expect, test, vi } from "vitest";
import { outputOf, runProgram, startProgram } from "../../system/process.js";
import { folderWith, spawned } from "../support/cli.js";

const isAlive = (pid: string) =>
  existsSync(`/proc/${pid}`) && !/^State:\s+Z/m.test(readFileSync(`/proc/${pid}/status`, "utf8"));

test("arguments, input and variables arrive as given, and a failure says why", async () => {
  const script = 'printf "%s|%s|%s|" "$0" "$ONLY" "$HOME"; cat';
  expect(await outputOf(["sh", "-c", script, "$(x) 'y'"], { stdin: "in", env: { ONLY: "1" } })).toBe("$(x) 'y'|1||in");
  await expect(outputOf(["sh", "-c", "echo broken >&2; exit 3"])).rejects.toThrow(/^broken$/);
  await expect(outputOf(["no-such-program"])).rejects.toThrow("not found");
  await expect(outputOf(["true"], { cwd: "/no/such/folder" })).rejects.toThrow("/no/such/folder");
});

test("a program is stopped at its limits, and leaves nothing behind", async () => {
  expect(await runProgram(["sleep", "600"], { timeoutMs: 50 })).toMatchObject({ stopped: "time", exitCode: null });
  expect(await runProgram(["yes"], { maxBytes: 1000 })).toMatchObject({ stopped: "output" });
  const pid = (await outputOf(["sh", "-c", "sleep 600 & echo $!"])).trim();
  await vi.waitFor(() => expect(isAlive(pid)).toBe(false), 20_000);
});

test("a program that cannot start is an outage, however late its caller looks", async () => {
  const { exited } = startProgram(["true"], { cwd: "/no/such" });
  await setTimeout(50);
  await expect(exited).rejects.toMatchObject({
    name: "Outage",
    message: "Cannot start true: the folder /no/such is gone.",
  });
});

const TASK = { name: "t", data: "rows.csv", input: "q", expected: "a", prompt: "Answer." };
test.each([
  ["an outside agent", "SIGKILL", "--topology agent.yaml", {}],
  ["an outside agent", "SIGINT", "--topology agent.yaml", {}],
  ["a scorer", "SIGKILL", "--topology single", { metric: { command: "./stuck.sh" } }],
] as const)("%s and what it started end with promptgrid, on %s", async (_what, signal, flags, more) => {
  const folder = folderWith({
    "task.yaml": JSON.stringify({ ...TASK, ...more }),
    "rows.csv": "q,a\nx,1",
    "agent.yaml": JSON.stringify({ command: ["./stuck.sh"], trusted: true, components: { "role/solver": "rows.csv" } }),
    "stuck.sh": '#!/bin/sh\ntrap "" TERM INT HUP\nsleep 600 &\necho $$ $! >pids.part && mv pids.part pids\nwait',
  });
  chmodSync(join(folder, "stuck.sh"), 0o755);
  const job = spawned(folder, `run --dataset task.yaml --split all --model sim ${flags}`);
  await vi.waitUntil(() => existsSync(join(folder, "pids")), 60_000);
  const pids = readFileSync(join(folder, "pids"), "utf8").trim().split(" ");
  expect(pids.map(isAlive)).toEqual([true, true]);
  const presses = setInterval(() => job.child.kill(signal), 200);
  await job.finally(() => clearInterval(presses));
  await vi.waitFor(() => expect(pids.map(isAlive)).toEqual([false, false]), 20_000);
});
