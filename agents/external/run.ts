// One rollout of a user's own agent, in each kind of workspace.

import type { Components } from "../../core/candidate.js";
import { hash } from "../../core/hash.js";
import type { Entry } from "../../core/rollout.js";
import type { Episode } from "../../core/task.js";
import { functionSchema, reword } from "../../core/tool.js";
import type { Stage, TeamResult } from "../../core/topology.js";
import type { Mount } from "../../core/workspace.js";
import { distinctMounts, type Mounted } from "../../sandbox/installed.js";
import type { MountedProject } from "../../sandbox/project.js";
import type { Sandbox } from "../../sandbox/sandbox.js";
import { startShell } from "../../sandbox/shell.js";
import { skillsOpened } from "./files.js";
import { withCopy, withFolder } from "./folder.js";
import type { Gateway } from "./gateway.js";
import { type SandboxChoice, withInside, withLauncher } from "./inside.js";
import { placedTexts, withFiles } from "./placing.js";
import { runAgent } from "./program.js";
import { Relay } from "./relay.js";
import type { ExternalSettings } from "./settings.js";
import { type Ending, supervise } from "./supervise.js";

const TRUST = "If it needs that, and runs no command that a model wrote, set trusted: true in its settings.";

export interface OwnAgent {
  settings: ExternalSettings;
  dir: string;
  /** Of its files in the workspace. */
  paths: string[];
  isSnapshot?: boolean;
}

export async function runOnHost(stage: Stage, { settings, dir, paths, isSnapshot }: OwnAgent): Promise<TeamResult> {
  const episode = await stage.open({ relayed: true });
  const { workspace, tools } = episode;
  const relay = new Relay(stage);
  let folder = "";
  const runAt = (path: string | null): Promise<Ending> => {
    const isCopy = workspace && path !== workspace.root;
    if (isCopy && path) folder = path;

    const told = isCopy ? movedTo(episode, folder) : episode;
    return supervise({ ...termsOf(settings), relay, tools, workspace }, (gateway, stop) => {
      const given = briefing(stage, told, settings, { ...gateway, workspace: path });
      return runAgent(settings, { ...given, cwd: dir, stop, isSnapshot });
    });
  };
  const name = hash(stage.row.id, stage.seed, stage.candidate.id);
  const ending = workspace
    ? await withFiles(workspace, { paths, files: placedTexts(stage.candidate.components) }, () =>
        settings.workspace === "folder" ? withFolder(workspace, name, runAt) : runAt(workspace.root),
      )
    : await runAt(null);
  // A job holds no path of this machine.
  const transcript = folder
    ? JSON.parse(JSON.stringify(relay.transcript).replaceAll(folder, workspace?.root ?? ""))
    : relay.transcript;
  return resultOf(stage, episode, ending, transcript);
}

/** In a sandbox of its own, which holds its project. */
export function runApart(
  stage: Stage,
  { settings, paths }: OwnAgent,
  { command, shell: spec, lacked }: MountedProject,
  sandbox: Sandbox,
): Promise<TeamResult> {
  return withLauncher(async ({ mounts, empty, socket, origin, run }) => {
    const episode = await stage.open({ relayed: true });
    const { workspace, tools } = episode;
    const copy: Mount[] =
      workspace && settings.workspace === "folder" ? [{ source: empty, target: workspace.root, mode: "scratch" }] : [];
    const shell = await startShell(sandbox, { ...spec, mounts: distinctMounts([...spec.mounts, ...mounts, ...copy]) });
    const relay = new Relay(stage);
    const excuse = (complaint: string): string | undefined => {
      const lack = lacked(complaint) ?? (!relay.transcript.length && "your other files, your variables or a network");
      return lack ? `It runs in the sandbox, without ${lack}. ${TRUST}` : undefined;
    };
    const runAt = (path: string | null): Promise<Ending> =>
      supervise({ ...termsOf(settings), relay, tools, workspace, socket, excuse }, ({ token }, stop) => {
        const { env, stdin } = briefing(stage, episode, settings, { origin, token, workspace: path });
        return run(shell, { command, stdin, home: {}, env: { ...passedTo(settings), ...env } }, stop);
      });
    const ending = await (workspace
      ? withFiles(workspace, { paths, files: placedTexts(stage.candidate.components) }, () =>
          copy.length ? withCopy(workspace, shell, workspace.root, runAt) : runAt(workspace.root),
        )
      : runAt(null)
    ).finally(shell.close);
    return resultOf(stage, episode, ending, relay.transcript);
  });
}

export function passedTo({ pass_env }: ExternalSettings): Record<string, string> {
  return Object.fromEntries(
    Object.entries(process.env).flatMap(([name, value = ""]) => (pass_env.includes(name) ? [[name, value]] : [])),
  );
}

export function runInside(
  stage: Stage,
  { settings, paths }: OwnAgent,
  { command, ...sandbox }: Mounted & SandboxChoice,
): Promise<TeamResult> {
  return withInside(stage, sandbox, async ({ episode, workspace, socket, origin, run }) => {
    const relay = new Relay(stage);
    const path = workspace.shell.path(workspace.root);
    // A checkout's tools would wait for the shell that the agent itself is running in.
    const told = { ...movedTo(episode, path), tools: episode.workspace ? [] : episode.tools };
    const terms = { ...termsOf(settings), relay, tools: told.tools, socket, passes: stage.model?.api };
    const ending = await withFiles(workspace, { paths, files: placedTexts(stage.candidate.components) }, () =>
      supervise(terms, ({ token }, stop) => {
        const { env, stdin } = briefing(stage, told, settings, { origin, token, workspace: path });
        return run(workspace.shell, { command, stdin, home: {}, env: { ...passedTo(settings), ...env } }, stop);
      }),
    );
    return resultOf(stage, episode, ending, relay.transcript);
  });
}

/** The episode, with a message that names the path at which the agent finds the workspace. */
export function movedTo(episode: Episode, path: string): Episode {
  const root = episode.workspace?.root;
  return root ? { ...episode, message: episode.message.replace(` ${root}`, () => ` ${path}`) } : episode;
}

export async function resultOf(
  stage: Stage,
  episode: Episode,
  ending: Ending & { fixed?: Components },
  transcript: Entry[],
): Promise<TeamResult> {
  const { stdout, outcome, details } = ending;
  const skills = skillsOpened({ ...ending.fixed, ...stage.candidate.components }, transcript);
  return {
    answer: await episode.answer([{ role: "assistant", content: stdout.trim() }]),
    outcome,
    transcript,
    details: Object.keys(skills).length ? { ...details, skills } : details,
  };
}

function termsOf({ command, timeout_seconds }: ExternalSettings): { name: string; timeoutSeconds: number } {
  return { name: command.join(" "), timeoutSeconds: timeout_seconds };
}

/** What the agent is told. It holds nothing that a built-in agent would not see. */
function briefing(
  { row, seed, contract, candidate: { components } }: Stage,
  episode: Episode,
  { pass_env }: ExternalSettings,
  { origin, token, workspace }: Pick<Gateway, "origin" | "token"> & { workspace: string | null },
): { env: Record<string, string>; stdin: string } {
  const url = `${origin}/v1`;
  const assignment = {
    schema: "promptgrid/assignment@1",
    id: row.id,
    input: [episode.message, episode.contract ?? contract].filter(Boolean).join("\n\n"),
    components,
    tools: episode.tools.map((tool) => functionSchema(reword(tool, components))),
    seed,
    ...{ workspace, model: "promptgrid", base_url: url, api_key: token },
  };
  const env = {
    ...{ OPENAI_BASE_URL: url, OPENAI_API_BASE: url, OPENAI_API_KEY: token },
    // An agent that is passed a key of its own calls Anthropic itself.
    ...(!pass_env.some((name) => name.startsWith("ANTHROPIC_")) && {
      ANTHROPIC_BASE_URL: origin,
      ANTHROPIC_API_KEY: token,
    }),
  };
  return { env, stdin: JSON.stringify(assignment) };
}
