// A coding agent on its own login. It runs on this machine, on a copy of the workspace, and talks to its vendor itself.
// Its own sandbox holds its commands, and its events give the transcript.

import { appendFileSync, existsSync } from "node:fs";
import { dirname, join } from "node:path";
import type { Chat, ChatRequest, FunctionSchema } from "../../core/chat.js";
import { InputError, Paused } from "../../core/errors.js";
import type { Entry } from "../../core/rollout.js";
import type { Episode, Limits } from "../../core/task.js";
import type { Stage } from "../../core/topology.js";
import type { ProgramEvent } from "../../models/logins/driver.js";
import { type Login, withFolders } from "../../models/logins/login.js";
import { type Call, prove, type Trial, tryOut } from "../../models/logins/proof.js";
import { Session } from "../../models/logins/session.js";
import { standIn } from "../../sandbox/programs.js";
import { SYSTEM_PATH } from "../../sandbox/sandbox.js";
import { ON_HOST, withCopy } from "../external/folder.js";
import { type Placement, withFiles, writeFiles } from "../external/placing.js";
import type { Ending } from "../external/supervise.js";
import { toolboxFor } from "./toolbox.js";

/** Room for a program's own prompt and tools, and then for what its tools return between two requests. */
const UNSEEN_TOKENS = 30_000;

export interface LoginProgram {
  login: Login;
  model: string;
  args: string[];
  timeoutSeconds: number;
  atOnce?: number;
  /** The user's project. */
  dir: string;
}

/** `message` gives the task, for the path at which the agent finds the workspace. */
export function runOnLogin(
  stage: Stage,
  program: LoginProgram,
  placement: Placement,
  message: (episode: Episode, root: string) => string,
): Promise<{ episode: Episode; ending: Ending; transcript: Entry[] }> {
  const { login, model, args, timeoutSeconds, atOnce = login.driver.atOnce } = program;
  return login.plan.inTurn(atOnce, (widen) =>
    withFolders(async (place) => {
      const episode = await stage.open({ relayed: true });
      const [{ workspace }, { work }] = [episode, place.folders];
      if (workspace && !workspace.shell.hosted && !standIn()) {
        throw new InputError(
          "On its own login the agent runs on this machine, and cannot use a row's image. Pass --eval local, or a model with a key.",
        );
      }
      const prompt = message(episode, work);
      const run = async (): Promise<Session> => {
        const unlisted = join(work, ".git/info/exclude");
        if (existsSync(unlisted)) appendFileSync(unlisted, login.driver.litter.map((name) => `\n/${name}`).join(""));
        const { readable, env } = await toolboxFor(workspace, place.folders, program.dir);
        const errand = { ...place, model, prompt, agent: { args, readable: [...login.files, ...readable], env } };
        return metered(stage, (onEvent) => {
          const follow = (event: ProgramEvent): void => {
            if (event.type === "request") widen();
            onEvent(event);
          };
          return new Session(login, errand, { user: login.user, plan: login.plan, timeoutSeconds, onEvent: follow });
        });
      };
      if (!workspace) writeFiles(work, placement.files);
      const session = await (workspace
        ? withFiles(workspace, placement, () => withCopy(workspace, ON_HOST, work, run))
        : run());

      const outcome = session.outcome();
      // A job holds no path of this machine.
      const steady = (text: string): string =>
        text.replaceAll(work, workspace?.root ?? "/work").replaceAll(dirname(work), "/tmp");
      const hasPrompt = session.messages.some(({ content }) => content === prompt);
      const said = [...(hasPrompt ? [] : [{ role: "user", content: prompt, thread: undefined }]), ...session.messages];
      const role = stage.candidate.team.roles[0]?.name ?? "agent";
      const entries = said.map(({ thread: _thread, ...entry }) => ({ ...entry, speaker: role, agent_role: role }));
      const ending = { stdout: steady(session.reply), outcome: outcome === "stop" ? "answered" : outcome, details: {} };
      return { episode, ending, transcript: JSON.parse(steady(JSON.stringify(entries))) };
    }),
  );
}

/**
 * Runs a session, and counts its requests as the rollout's own. Each is held against the caps while the tools of the one
 * before still run, so that the program can be stopped before it sends one that does not fit.
 */
async function metered(
  { chat, limits, seed }: { chat: Chat; limits: Limits; seed: number },
  start: (onEvent: (event: ProgramEvent) => void) => Session,
): Promise<Session> {
  let session: Session | undefined;
  let wake: (() => void) | undefined;
  let [context, unheld, isDone] = [0, 0, false];
  const limitOf = ({ used }: Session): string | undefined =>
    used.requests >= limits.steps
      ? "step_limit"
      : used.input + used.output >= limits.tokens
        ? "token_limit"
        : undefined;
  const onEvent = (event: ProgramEvent): void => {
    const limit = session && limitOf(session);
    if (limit && event.type === "message" && event.message.role === "tool") session?.stop(limit);
    if (event.type !== "request") return;
    context = Math.max(context, (event.counts.input ?? 0) + (event.counts.output ?? 0));
    if (!wake && ++unheld > 2)
      session?.stop(new Paused("Too little of the cap is left for this agent. Raise it to continue."));
    if (!limit && session?.goesOn(event.thread)) wake?.();
  };
  const next: NonNullable<ChatRequest["witnessed"]>["next"] = async () => {
    session ??= start(onEvent);
    unheld = 0;
    await Promise.race([
      session.ended,
      new Promise<void>((resolve) => {
        wake = resolve;
      }),
    ]);
    [wake, isDone] = [undefined, session.isOver];
    return { usage: session.takeUsage(), model: session.model };
  };
  try {
    while (!isDone) {
      const witnessed = { input: context + UNSEEN_TOKENS, isOver: session?.isOver, next };
      const { finish } = await chat({ messages: session?.messages ?? [], seed, witnessed });
      if (finish !== "cost_limit") continue;
      if (!session) throw new InputError("The limit on a rollout leaves no room for one request. Raise it.");
      session.stop(finish);
      await session.ended;
    }
  } finally {
    session?.stop("stopped");
    await session?.ended;
  }
  return session as Session;
}

function trialOf({ login, model, args }: LoginProgram, files: Placement["files"]): Trial {
  const agent = { args, readable: login.files, env: { PATH: SYSTEM_PATH } };
  return { model, agent, prepare: (folder) => writeFiles(folder, files) };
}

/** Refuses a program whose sandbox does not hold, with these settings of the project. */
export function proveConfined(program: LoginProgram, files: Placement["files"]): Promise<void> {
  return prove(program.login, trialOf(program, files));
}

export function rehearseOnLogin(
  program: LoginProgram,
  files: Placement["files"],
  firstCalls: (tools: readonly FunctionSchema[]) => Call[],
): Promise<ChatRequest[]> {
  return tryOut(program.login, trialOf(program, files), firstCalls, (requests) => requests);
}
