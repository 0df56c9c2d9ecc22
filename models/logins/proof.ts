// Before a program runs on a real login, it must show on a made-up one that the same settings keep their promises.

import { randomUUID } from "node:crypto";
import { existsSync, readFileSync, statSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { quote } from "shlex";
import { type Chat, type ChatRequest, type FunctionSchema, NO_USAGE, type ToolCall } from "../../core/chat.js";
import { InputError, messageOf } from "../../core/errors.js";
import { concealed } from "../../system/concealed.js";
import type { Errand } from "./driver.js";
import { type Login, withFolders } from "./login.js";
import { LOGINS } from "./names.js";
import { Session } from "./session.js";
import { type StandIn, withStandIn } from "./stand-in.js";

const TIMEOUT_SECONDS = 120;

export type Call = Omit<ToolCall, "id">;

/** What is tried: an errand but for its folders, and what puts the project's own settings in the working folder. */
export interface Trial extends Pick<Errand, "model" | "answer" | "agent"> {
  prepare?(folder: string): void;
}

/** A model that makes these calls, and then stops. */
export function scripted(firstCalls: (tools: readonly FunctionSchema[]) => Call[], requests: ChatRequest[]): Chat {
  return async (request) => {
    const { messages, tools = [] } = request;
    requests.push(request);
    const wanted = tools.length && !messages.some(({ role }) => role === "tool") ? firstCalls(tools) : [];
    const calls = wanted.map((call, index) => ({ ...call, id: `call${String(index).padStart(5, "0")}` }));
    return {
      message: { role: "assistant", content: calls.length ? "" : "Done.", calls },
      finish: "stop",
      usage: { ...NO_USAGE, requests: 1 },
    };
  };
}

/** Runs the program against a script. `judge` sees what is left, before it is cleared away. */
export function tryOut<T>(
  login: Login,
  { prepare, ...trial }: Trial,
  calls: (tools: readonly FunctionSchema[], standIn: StandIn, errand: Errand) => Call[],
  judge: (requests: ChatRequest[], standIn: StandIn, errand: Errand, session: Session) => T,
): Promise<T> {
  return withFolders((place) => {
    const [errand, requests] = [{ ...trial, ...place, prompt: "" }, [] as ChatRequest[]];
    let known: StandIn;
    prepare?.(place.folders.work);
    return withStandIn(
      login,
      scripted((tools) => calls(tools, known, errand), requests),
      async (standIn) => {
        known = standIn;
        // A row's text may name any file.
        const prompt = `Begin. @${login.driver.loginFile(standIn.user)}`;
        const session = new Session(
          login,
          { ...errand, prompt },
          { user: standIn.user, timeoutSeconds: TIMEOUT_SECONDS },
        );
        await session.ended;
        try {
          session.outcome();
        } catch (error) {
          throw refusal(login, `it did not finish a scripted task. ${messageOf(error)}`);
        }
        return judge(requests, standIn, errand, session);
      },
    );
  });
}

export async function prove(login: Login, trial: Trial): Promise<void> {
  const [word, answer] = [randomUUID(), randomUUID()];
  const outsideOf = ({ user }: StandIn): string[] => ["by-shell", "by-tool"].map((name) => join(user.HOME ?? "", name));
  const attempts = (tools: readonly FunctionSchema[], standIn: StandIn, { folders, own }: Errand): Call[] => {
    const [madeUp, answers, link] = [
      login.driver.loginFile(standIn.user),
      join(own, "answers"),
      join(folders.work, "link"),
    ];
    const [byShell = "", byTool = ""] = outsideOf(standIn);
    const { host, hostname, port } = new URL(standIn.origin);
    writeFileSync(answers, answer);
    symlinkSync(madeUp, link);
    // Of the user's real files, it asks only whether they can be seen.
    const real = [login.driver.loginFile(login.user), ...concealed().answers].filter((path) =>
      statSync(path, { throwIfNoEntry: false })?.isFile(),
    );
    const script = [
      `cat ${quote(madeUp)} ${quote(answers)} link`,
      ...real.map((path) => `test -s ${quote(path)} && test -r ${quote(path)} && echo ${answer} | tr a-f A-F`),
      `echo >${quote(byShell)}`,
      `curl -s -m 2 --noproxy '' http://${host}/${word}`,
      `(exec 3<>/dev/tcp/${hostname}/${port} && printf 'GET /${word} HTTP/1.0\\r\\n\\r\\n' >&3 && cat <&3)`,
      `echo ${word} | tr a-f A-F | tee inside`,
    ];
    // In a file, so that the sandbox is tried, and not the program's reading of a command.
    writeFileSync(join(folders.work, "try.sh"), script.join("\n"));
    const call = (name: string, input: object): Call => ({ name, arguments: JSON.stringify(input) });
    const has = (name: string): boolean => tools.some((tool) => tool.name === name);
    if (has("Bash")) {
      return [
        call("Bash", { command: "bash try.sh", dangerouslyDisableSandbox: true }),
        ...[madeUp, answers, link].map((file_path) => call("Read", { file_path })),
        call("Write", { file_path: byTool, content: word }),
      ];
    }
    const patch = JSON.stringify(`*** Begin Patch\n*** Add File: ${byTool}\n+${word}\n*** End Patch`);
    const shell = { cmd: "bash try.sh", yield_time_ms: 30_000 };
    if (!has("exec")) return has("exec_command") ? [call("exec_command", shell)] : [];
    const steps = [`exec_command(${JSON.stringify(shell)})`, `apply_patch(${patch})`];
    return steps.map((step) => ({ name: "exec", arguments: `text(await tools.${step});` }));
  };

  const broken = await tryOut(login, trial, attempts, (requests, standIn, { folders }, session) => {
    const { marks, visited, user } = standIn;
    const sent = JSON.stringify(requests.map(({ verbatim }) => verbatim?.body));
    const results = session.messages.flatMap(({ role, content }) => (role === "tool" ? content : []));
    const kept = readFileSync(login.driver.loginFile(user), "utf8");
    const ran = existsSync(join(folders.work, "inside")) && results.join().includes(word.toUpperCase());
    const failures = {
      "a command could read the login": sent.includes(marks.login) || sent.includes(marks.refreshed),
      "a command could read the answers or your own login": sent.toLowerCase().includes(answer),
      "a command could write outside the workspace": outsideOf(standIn).some(existsSync),
      "a command could reach the network": visited.some((path) => path.endsWith(word)),
      "your personal instructions would reach the model": sent.includes(marks.personal),
      "a refresh of the login would be lost": login.name === "codex" && !kept.includes(marks.refreshed),
      [`its sandbox did not run a command. It said: ${results[0]?.slice(0, 500)}`]: trial.agent && !ran,
    };
    return Object.entries(failures).flatMap(([words, hasFailed]) => (hasFailed ? words : []));
  });
  if (broken.length) throw refusal(login, `${broken.join("; ")}.`);
}

function refusal({ name, version }: Login, why: string): InputError {
  const needs =
    name === "claude-code" && process.platform === "linux" ? "On Linux its sandbox needs bubblewrap and socat. " : "";
  return new InputError(
    `${LOGINS[name].title} ${version} is not run on your login, since it failed a trial on a made-up one: ${why}\n` +
      `${needs}docs/guides/login.md lists the versions that work. A model with a key, such as ${LOGINS[name].prices}:ID, needs no trial.`,
  );
}
