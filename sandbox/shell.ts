import { randomBytes } from "node:crypto";
import { existsSync } from "node:fs";
import { release } from "node:os";
import pLimit from "p-limit";
import { quote } from "shlex";
import { Outage } from "../core/errors.js";
import type { CommandResult, Resource, Shell } from "../core/workspace.js";
import { readAsset } from "../system/assets.js";
import { requireRoom } from "../system/disk.js";
import { startProgram } from "../system/process.js";
import { Channel, type Reading } from "./channel.js";
import { pathMap } from "./path-map.js";
import { type Caps, capsOf, MEMORY_BYTES, type Sandbox, type ShellSpec } from "./sandbox.js";
import { type Excess, watch } from "./watch.js";

const DEFAULT_TIMEOUT_MS = 120_000;
const DEFAULT_MAX_BYTES = 256 * 1024;
const CLOSE_TIMEOUT_MS = 30_000;
const CLEAN_UP_SECONDS = 10;
const COMPLAINT_BYTES = 2 ** 20;
const SUPERVISOR_TIMEOUT_MS = 300_000;

const KILLED = 137;
/** Before Linux 5.14, a limit on processes counted all of the user's, outside the sandbox too. */
const COUNTS_APART = release().localeCompare("5.14", "en", { numeric: true }) >= 0;

/** The sandbox ended while in use. What ran in it may be the cause, so a caller may treat it as that code's outcome. */
export class ShellEnded extends Outage {}

/** Starts a sandbox, and talks to `supervisor.sh` inside it. */
export async function startShell(sandbox: Sandbox, spec: ShellSpec): Promise<Shell> {
  const launch = await sandbox.launch(spec);
  const child = startProgram([launch.file, ...launch.args], { env: launch.env, grace: CLEAN_UP_SECONDS });
  const mark = randomBytes(16).toString("hex");
  const harness = new Channel(child.stdout, mark);
  const agent = new Channel(child.stderr, mark);
  const inTurn = pLimit(1);
  const paths = pathMap(launch.moved ?? {});
  const send = (line: string): void => void child.stdin.write(`${line}\n`);
  const word = (command: string): string => quote(command.replaceAll("\0", ""));

  const caps = capsOf(spec);
  let [running, fatal] = [new AbortController(), undefined as Excess | undefined];
  const exceeded = (what: Excess): void => {
    if (what === "files twice over" || what === "the machine's memory") {
      fatal = what;
      child.kill();
    } else {
      send("pg_kill_all");
      running.abort(what);
    }
  };
  const unwatch =
    launch.watched && child.pid ? watch({ ...launch.watched, pid: child.pid }, caps, exceeded) : undefined;
  const ended = (how: string): Error =>
    fatal === "the machine's memory"
      ? new Outage("This machine has run out of memory. Run fewer sandboxes at once, with --max-sandboxes.")
      : new ShellEnded(`The ${sandbox.name} sandbox ${fatal ? "was ended, as its files kept growing" : how}.`);

  const written = spec.scratchRoot && existsSync(spec.scratchRoot) ? [spec.scratchRoot] : [];
  const resultOf = (reading: Reading): CommandResult => {
    requireRoom(reading.data.subarray(-COMPLAINT_BYTES).toString(), written);
    if (running.signal.aborted && !fatal) return killedAt(running.signal.reason, caps, reading.data);
    if ("status" in reading) return { stdout: reading.data, stderr: "", exitCode: Number.parseInt(reading.status, 10) };
    if (reading.stopped === "closed") throw ended("ended unexpectedly");
    return { stdout: reading.data, stderr: "", exitCode: null, stopped: reading.stopped };
  };

  /** Sends a request, and drops everything that the channel carries until the supervisor has done it. */
  const settle = async (channel: Channel, request: string): Promise<void> => {
    send(`${request}; pg_mark settled >&${channel === agent ? 8 : 1}`);
    for (;;) {
      const reading = await channel.read(SUPERVISOR_TIMEOUT_MS, 2 ** 26);
      if (!("status" in reading)) throw ended("stopped answering");
      if (reading.status === "settled") return;
    }
  };

  const close = async (): Promise<void> => {
    unwatch?.();
    child.stdin.end("\nexit 0\n");
    const timer = setTimeout(child.kill, CLOSE_TIMEOUT_MS);
    const exitCode = await child.exited.finally(() => clearTimeout(timer));
    child.stdout.destroy();
    child.stderr.destroy();
    await launch.cleanUp?.(exitCode === 0);
  };

  const memoryKb = Math.floor((spec.memoryBytes ?? MEMORY_BYTES) / 1024);
  // The kernel's count has threads too. It holds a fork bomb until the watch has seen it.
  const threads = launch.watched && COUNTS_APART ? 2 * caps.processes : 0;
  send(`MARK=${mark} MEMORY_KB=${memoryKb} THREADS=${threads} START=${quote(paths.real(spec.cwd))}`);
  send(readAsset("sandbox/supervisor.sh"));
  await settle(harness, ":").catch(async () => {
    const { data } = await agent.read(1000, 4096);
    await close();
    throw new Outage(`The ${sandbox.name} sandbox did not start. ${data.toString().trim()}`);
  });

  return {
    path: paths.real,
    beside: launch.beside,
    hosted: sandbox.isHosted ? spec : undefined,
    close,
    run: (command, { timeoutMs = DEFAULT_TIMEOUT_MS, maxBytes = DEFAULT_MAX_BYTES } = {}) =>
      inTurn(async () => {
        const wasKilled = running.signal.aborted;
        running = new AbortController();
        if (agent.discard().includes(mark) || wasKilled) await settle(agent, "pg_stop_agent");
        send(`pg_run ${word(paths.real(command))}`);
        const reading = await agent.read(timeoutMs, maxBytes, running.signal);
        const result = resultOf(reading);
        if (!("status" in reading) || reading.status.endsWith("ended")) await settle(agent, "pg_stop_agent");
        if (result.exceeded)
          return { ...result, stdout: Buffer.from(`${result.stdout}\n${result.stderr}\n`), stderr: "" };
        return launch.moved ? { ...result, stdout: Buffer.from(paths.shown(result.stdout.toString())) } : result;
      }),
    exec: (command, { stdin = "", timeoutMs = DEFAULT_TIMEOUT_MS, maxBytes = DEFAULT_MAX_BYTES, signal } = {}) =>
      inTurn(async () => {
        if (running.signal.aborted) await settle(agent, "pg_stop_agent");
        running = new AbortController();
        send(`pg_exec ${word(command)} ${Buffer.byteLength(stdin)}`);
        child.stdin.write(stdin);
        const stop = signal ? AbortSignal.any([signal, running.signal]) : running.signal;
        let result = resultOf(await harness.read(timeoutMs, maxBytes, stop));
        if (!result.stopped && !result.exceeded) {
          const { stdout } = await harness.read(SUPERVISOR_TIMEOUT_MS, 2 ** 20, running.signal).then(resultOf);
          result = { ...result, stderr: paths.shown(stdout.toString()) };
        }
        await settle(harness, "pg_stop_exec");
        return result;
      }),
  };
}

function killedAt(exceeded: Resource, caps: Caps, stdout: Buffer): CommandResult {
  const cap = exceeded === "processes" ? caps.processes : `${caps[exceeded] / 2 ** 30} GiB of`;
  return { stdout, stderr: `Killed: the sandbox may have ${cap} ${exceeded} in all.`, exitCode: KILLED, exceeded };
}
