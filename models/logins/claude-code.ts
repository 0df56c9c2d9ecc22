// Claude Code on its own login. It keeps its real folder, so that its own lock guards a refresh, and ignores the settings there.

import { existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { quote } from "shlex";
import { z } from "zod";
import { parseOrNothing } from "../../core/json.js";
import { claudeEvents } from "./claude-code-events.js";
import { allButSystem, answersIn } from "./confinement.js";
import type { Driver, Errand, Variables } from "./driver.js";

const ARGS = [
  ...["--print", "--output-format=stream-json", "--verbose", "--include-partial-messages"],
  ...["--no-session-persistence", "--strict-mcp-config", "--permission-prompts=none", "--no-chrome"],
];
/** Its other tools reach the web, the user's account or the user's other sessions. */
const TOOLS = "Agent,Bash,Edit,NotebookEdit,Read,Skill,TaskStop,Write";
const IMPERSONAL = {
  autoMemoryEnabled: false,
  disableClaudeAiConnectors: true,
  // A hook runs outside the sandbox, and the model can change its script.
  disableAllHooks: true,
  autoContinueAtUsageLimit: false,
  switchModelsOnFlag: false,
  fastMode: false,
};
/** Of the user's settings, only those that say how it reaches its vendor apply. */
const ROUTE = /^(ANTHROPIC_BASE_URL|(HTTPS?|NO)_PROXY|NODE_EXTRA_CA_CERTS)$/i;
const UserSettings = z.object({ env: z.record(z.string(), z.unknown()) });

function folderOf({ CLAUDE_CONFIG_DIR, HOME = "" }: Variables): string {
  return CLAUDE_CONFIG_DIR || join(HOME, ".claude");
}

function routeOf(user: Variables): Record<string, unknown> {
  const path = join(folderOf(user), "settings.json");
  const settings = existsSync(path)
    ? UserSettings.safeParse(parseOrNothing(readFileSync(path, "utf8"))).data
    : undefined;
  return Object.fromEntries(Object.entries(settings?.env ?? {}).filter(([name]) => ROUTE.test(name)));
}

function confined({ folders: { work, tmp, home }, own }: Errand, readable: string[], user: Variables): object {
  const allowRead = [work, tmp, home, ...readable];
  const above = (folder: string): string[] => (folder === "/" ? [] : [dirname(folder), ...above(dirname(folder))]);
  return {
    claudeMdExcludes: above(work).flatMap((folder) =>
      ["{CLAUDE,CLAUDE.local,AGENTS}.md", ".claude/**"].map((name) => join(folder, name)),
    ),
    permissions: {
      allow: ["Bash", "Skill"],
      deny: ["Edit(.claude/settings*.json)"],
      disableBypassPermissionsMode: "disable",
      // Its file tools run outside its sandbox.
      blockFileToolReadsOutsideWorkingDirectories: true,
      blockWritesOutsideWorkingDirectories: true,
      additionalDirectories: [tmp],
    },
    sandbox: {
      ...{ enabled: true, failIfUnavailable: true, autoAllowBashIfSandboxed: true, allowUnsandboxedCommands: false },
      network: { strictAllowlist: true, allowedDomains: [] },
      filesystem: {
        denyRead: [...allButSystem([folderOf(user), user.HOME ?? own, own]), ...answersIn(readable)],
        allowRead,
        allowWrite: [tmp, home],
      },
    },
  };
}

export const claudeCode: Driver = {
  atOnce: 4,
  statesCost: true,
  litter: ".bash_profile .bashrc .gitconfig .gitmodules .idea .profile .ripgreprc .vscode .zprofile .zshrc".split(" "),
  loginFile: (user) => join(folderOf(user), ".credentials.json"),
  personal: [".claude/CLAUDE.md", ".claude/rules/own.md", ".claude/skills/own/SKILL.md", ".claude/agents/own.md"],

  start(errand, user) {
    const { model, folders, own, answer, agent } = errand;
    const put = (name: string, text: string): string => {
      writeFileSync(join(own, name), text);
      return join(own, name);
    };
    const settings = { ...IMPERSONAL, env: routeOf(user), ...(agent && confined(errand, agent.readable, user)) };
    const exports = Object.entries(agent?.env ?? {}).map(([name, value = ""]) => `export ${name}=${quote(value)}\n`);
    const mode = agent
      ? [
          "--setting-sources=project,local",
          `--tools=${TOOLS}`,
          "--permission-mode=acceptEdits",
          "--forward-subagent-text",
        ]
      : ["--setting-sources=", "--tools=", "--safe-mode", "--disable-slash-commands", "--input-format=stream-json"];
    return {
      args: [
        ...[...ARGS, ...mode, `--model=${model}`, `--settings=${put("settings.json", JSON.stringify(settings))}`],
        ...(answer ? [`--system-prompt-file=${put("system.md", answer.system)}`] : []),
        ...(agent?.args ?? []),
      ],
      env: {
        ...user,
        ...{ TMPDIR: folders.tmp, CLAUDE_CODE_TMPDIR: folders.tmp },
        ...{ CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1", DISABLE_AUTOUPDATER: "1" },
        // For its commands alone: the program itself must not find its helpers in the workspace.
        ...(agent && { CLAUDE_ENV_FILE: put("env.sh", exports.join("")) }),
        ...(answer && {
          CLAUDE_CODE_MAX_OUTPUT_TOKENS: answer.maxTokens?.toString(),
        }),
      },
      // So marked, a text that starts with a slash is no command, and an @path in it is not read.
      stdin:
        answer &&
        `${JSON.stringify({ type: "user", message: { role: "user", content: errand.prompt }, client_composed: true })}\n`,
      read: claudeEvents(),
      // It keeps notes on sub-agents under the name of the working folder, which was ours alone.
      cleanUp: () =>
        rmSync(join(folderOf(user), "projects", folders.work.replace(/[^a-z\d]/gi, "-")), {
          recursive: true,
          force: true,
        }),
    };
  },

  madeUp(home, origin, secret) {
    const login = {
      accessToken: secret,
      refreshToken: secret,
      expiresAt: Date.now() + 86_400_000,
      scopes: ["user:inference"],
    };
    return {
      files: {
        ".claude/.credentials.json": JSON.stringify({ claudeAiOauth: login }),
        ".claude/settings.json": JSON.stringify({ env: { ANTHROPIC_BASE_URL: origin } }),
      },
      // On macOS this also names another entry of the keychain than the user's.
      env: { CLAUDE_CONFIG_DIR: join(home, ".claude") },
    };
  },
};
