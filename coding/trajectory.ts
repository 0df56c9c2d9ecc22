import { z } from "zod";
import type { Attempt, Entry } from "../core/rollout.js";
import { TracedStep } from "../core/rollout.js";
import { writeJson } from "../system/files.js";

const Trace = z.object({ steps: z.array(TracedStep) });

/** Writes an attempt, of any topology, as a SWE-agent `.traj` file. Such a file can serve as a demonstration. */
export function writeTrajectory(path: string, rowId: string, attempt: Attempt): void {
  const { transcript, usage, outcome, answer } = attempt;
  const traced = Trace.safeParse(attempt.trace).data?.steps;
  const alone = new Set(transcript.map((entry) => entry.speaker)).size === 1;
  const trajectory: unknown[] = [];
  const history: unknown[] = [];
  let step: TracedStep | undefined;
  for (const entry of transcript) {
    if (entry.role === "assistant") {
      step = traced?.[trajectory.length] ?? inferStep(entry, transcript);
      const { action, observation, thought, state, seconds } = step;
      trajectory.push({
        action,
        observation,
        response: entry.content,
        thought,
        execution_time: seconds,
        state,
        extra_info: {},
      });
    }
    // SWE-agent shows a model only the entries of its own agent, which is `main` unless it is named otherwise.
    if (step?.kept !== false) history.push(historyEntry(entry, alone && !traced ? "main" : entry.speaker, step));
  }
  const model_stats = {
    instance_cost: usage.cost,
    tokens_sent: usage.input,
    tokens_received: usage.output,
    api_calls: usage.requests,
  };
  const info = { exit_status: outcome, submission: answer.text || null, model_stats };
  writeJson(path, { trajectory, history, info, replay_config: null, environment: rowId });
}

/** Other agents keep no trace, but their calls and the answers to them say nearly as much. */
function inferStep({ content, calls = [], speaker }: Entry, transcript: readonly Entry[]): TracedStep {
  const answerTo = (id: string): string =>
    transcript.find((entry) => entry.speaker === speaker && entry.call_id === id)?.content ?? "";
  return {
    thought: content,
    action: calls.map((call) => `${call.name} ${call.arguments}`).join("\n"),
    observation: calls.map((call) => answerTo(call.id)).join("\n"),
    state: {},
    seconds: 0,
    kept: true,
  };
}

function historyEntry({ role, content, calls, call_id }: Entry, agent: string, step: TracedStep | undefined): unknown {
  if (role === "system") return { role, content, agent, message_type: "system_prompt" };
  if (role !== "assistant")
    return { role, content, agent, message_type: "observation", tool_call_ids: call_id && [call_id] };
  const tool_calls = calls?.map(({ id, ...call }) => ({ id, type: "function", function: call })) ?? null;
  return { role, content, agent, message_type: "action", thought: step?.thought, action: step?.action, tool_calls };
}
