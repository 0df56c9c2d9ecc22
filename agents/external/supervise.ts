// One run of an agent's program behind its gateway, and what its end means.

import { InputError, Outage, Paused } from "../../core/errors.js";
import type { Details } from "../../core/rollout.js";
import { head } from "../../core/text.js";
import { requireRoom } from "../../system/disk.js";
import { AgentClock } from "./clock.js";
import { type Gateway, type GatewayOptions, openGateway } from "./gateway.js";
import type { Ended } from "./program.js";

/** The status by which an agent says that a service of its own is down (`EX_TEMPFAIL`). */
const TEMPORARY_FAILURE = 75;

export interface Supervision extends Omit<GatewayOptions, "clock"> {
  /** The program, for messages. */
  name: string;
  timeoutSeconds: number;
  /** True for a program that is not the user's own. Its crash says nothing about the texts, so it is no score. */
  isStock?: boolean;
  /** Says how the sandbox, and not the texts, made the program fail with these words. */
  excuse?(complaint: string): string | undefined;
}

export interface Ending {
  stdout: string;
  outcome: string;
  details: Details;
}

export async function supervise(
  { name, timeoutSeconds, isStock, excuse, ...options }: Supervision,
  start: (gateway: Gateway, stop: AbortSignal) => Promise<Ended>,
): Promise<Ending> {
  const { relay } = options;
  const clock = new AgentClock(timeoutSeconds);
  const gateway = await openGateway({ ...options, clock });
  clock.start();
  const stop = AbortSignal.any([gateway.stopped, clock.expired]);
  const { stdout, stderr, exitCode, exceeded } = await start(gateway, stop).finally(gateway.close);

  const limit: unknown =
    gateway.stopped.reason ??
    (exitCode === null && clock.expired.aborted ? "time_limit" : exceeded && `${exceeded}_limit`);
  if (limit !== undefined && typeof limit !== "string") throw limit;
  const { raw, finish = "stop" } = relay.last ?? {};
  if (raw && raw.status >= 400) {
    throw new Paused(`The model's server refused a request of ${name}. HTTP ${raw.status}: ${head(raw.body, 500)}`);
  }
  if (limit) return { stdout, outcome: limit, details: {} };
  const complaint = (stderr.trim() || stdout.trim()).slice(-2000);
  if (gateway.gaveUp()) throw new Outage("The agent gave up waiting for the model. Raise its client's timeout.");
  if (exitCode === null) throw new Outage("The agent was killed, and not by promptgrid. Memory may have run out.");
  if (exitCode !== 0) requireRoom(complaint);
  if (exitCode === TEMPORARY_FAILURE) throw new Outage(`The agent reported a passing fault. ${complaint}`);
  const excused = exitCode !== 0 && excuse?.(complaint);
  if (excused) throw new InputError(`The agent (${name}) failed:\n${complaint}\n${excused}`);
  if ((exitCode !== 0 || isStock) && !relay.transcript.length) {
    throw new InputError(`The agent (${name}) failed before it reached the model:\n${complaint}`);
  }
  if (isStock && finish !== "stop") return { stdout, outcome: finish, details: {} };
  if (exitCode === 0) return { stdout, outcome: "answered", details: {} };
  if (isStock) throw new Outage(`${name} failed, with status ${exitCode}. ${complaint}`);
  // Only the last line, less its folders: a job holds no path of this machine.
  const error = (stderr.trim().split("\n").at(-1) ?? "").slice(-2000).replace(/(?<![\w.])\/\S*\//g, "");
  return { stdout, outcome: "agent_error", details: { error } };
}
