import { Random } from "../core/random.js";
import type { Row, Solution, Task } from "../core/task.js";
import type { Received } from "../models/apis/codec.js";
import { playCase } from "./cases.js";
import { chanceOfSuccess, habitFor, teaches } from "./habits.js";
import { SHELLS } from "./shells.js";
import { asTeammate, delegations, inTeam } from "./team.js";
import { typedFormat } from "./typed.js";
import type { SimReply } from "./wire.js";

const MINI_SUBMIT = "COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT";

/** Plays an agent: it follows the row's reference solution or makes an ordinary mistake, one call per reply. */
export function playAgent(task: Task, row: Row, request: Received): SimReply {
  if (task.instructions) return playCase(task, row, request);
  const reference = task.reference?.(row, { relayed: inTeam(request) });
  if (!reference) return { content: "I cannot solve this." };
  const handOvers = delegations(request);
  if (handOvers.length) return { content: "", calls: handOvers };

  const made = request.messages.flatMap((message) => message.calls ?? []);
  const own = made.filter(({ name }) => !name.startsWith("delegate_to_"));
  const follows = (solution: Solution): boolean =>
    callsFor(solution, request).every((call, index) => !own[index] || sameJson(own[index].arguments, call.arguments));

  // The draw is made at the step where the two ways part. After that, the calls made so far show the way.
  const habit = habitFor(row.id);
  const system = request.messages.find((message) => message.role === "system")?.content ?? "";
  const told = request.messages.some(({ content }) => content.includes(habit.lesson));
  const taught = told || teaches([system, ...instructionFiles(request), JSON.stringify(request.tools)].join(), habit);
  const lucky = new Random(request.seed).next() < chanceOfSuccess(taught);
  const type = inTeam(request) ? undefined : typedFormat(request);
  if (type && reference.right.shell && reference.wrong.shell) {
    const [fix, slip] = [type("", reference.right.shell), type("", reference.wrong.shell)];
    const said = (text: string): boolean => request.messages.some(({ content }) => content === text);
    if (said(fix) || said(slip))
      return { content: type(said(fix) ? "" : habit.symptom, miniSubmission(request) ?? "submit") };
    return { content: lucky ? fix : slip };
  }
  const right = follows(reference.right) && (lucky || !follows(reference.wrong));
  const solution = right ? reference.right : reference.wrong;
  const remark = right ? "" : `${habit.symptom}\n`;

  const next = callsFor(solution, request)[own.length];
  if (next) return { content: "", calls: [next] };
  const submission = submissionFor(request);
  if (submission) return { content: remark, calls: [submission] };
  return { content: asTeammate(request, remark, taught ? habit.lesson : "", solution.reply) };
}

type Call = Solution["calls"][number];

/** Codex and Claude Code send these as the user's words. */
function instructionFiles({ messages }: Received): string[] {
  return messages.flatMap(({ role, content }) =>
    role === "user" && /(AGENTS|CLAUDE)\.md/.test(content) ? content : [],
  );
}

function offers(request: Received, name: string): boolean {
  return request.tools.some((tool) => tool.name === name);
}

/** The calls of a solution that this agent has the tools for. */
function callsFor({ calls, shell }: Solution, request: Received): Call[] {
  const [name, argument] = Object.entries(SHELLS).find(([tool]) => offers(request, tool)) ?? [];
  if (shell && name && argument) return [{ name, arguments: { [argument]: shell } }];
  return calls.filter((call) => offers(request, call.name));
}

/** SWE-agent and mini-swe-agent end with a call, and not with a reply. */
function submissionFor(request: Received): Call | undefined {
  if (offers(request, "submit")) return { name: "submit", arguments: {} };
  const command = offers(request, "bash") && miniSubmission(request);
  return command ? { name: "bash", arguments: { command } } : undefined;
}

function miniSubmission({ messages }: Received): string | undefined {
  const rule = messages.find(({ content }) => content.includes(MINI_SUBMIT))?.content;
  return (
    rule && `echo ${MINI_SUBMIT}${rule.includes(`${MINI_SUBMIT} &&`) ? " && git add -A && git diff --cached" : ""}`
  );
}

/** An outside agent's client may send a call back with other spacing. */
function sameJson(text: string, value: unknown): boolean {
  return JSON.stringify(JSON.parse(text)) === JSON.stringify(value);
}
