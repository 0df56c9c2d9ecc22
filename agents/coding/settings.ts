// A project's own settings for its agent, less what cannot run in the sandbox or must not reach it.

import { basename } from "node:path";
import { type ParseError, parse as parseJsonc } from "jsonc-parser";
import { parse as parseToml, stringify as stringifyToml } from "smol-toml";
import { InputError, messageOf } from "../../core/errors.js";
import { isRecord } from "../../core/json.js";
import { unique } from "../../core/lists.js";
import { holdsKey } from "../../system/concealed.js";
import { isSecret } from "../../system/secrets.js";

const FILES =
  /^(\.claude\/settings(\.local)?\.json|\.mcp\.json|(\.opencode\/)?opencode\.jsonc?|\.codex\/(config\.toml|hooks\.json)|\.pi\/(settings|mcp)\.json)$/;
const SERVERS = ["mcpServers", "mcp_servers", "mcp"];
/** These choose the model, its server or its login, send data elsewhere, or start a sandbox. The job does all that. */
const REPLACED =
  /^(model|small_model|model_providers?|providers?|(enabled|disabled)_providers|default(Model|Provider)|\w+_base_url|apiKeyHelper|aws\w+|forceLogin\w+|otel\w*|sandbox(_\w+)?|approval_policy)$/;
/** These download what they name. */
const FETCHED = /^(enabledPlugins|extraKnownMarketplaces|plugins?|packages|web_search)$/;
/** On its own login the program runs on the user's machine, and only its commands are in a sandbox. */
const UNCONFINED =
  /^(hooks|mcpServers|mcp_servers|statusLine|fileSuggestion|\w+Helper|notify|apps|features|default_permissions|profiles?|approvals_reviewer|cli_auth\w+|service_tier)$/;
const FETCHERS = /^(npx|pnpx|bunx|uvx|pipx|docker|podman)$/;
const ROUTING = /^(ANTHROPIC|OPENAI|AWS|CLAUDE_CODE_USE|OTEL)_|_PROXY$/i;

export function isSettingsFile(path: string): boolean {
  return FILES.test(path);
}

/** `named` are the words in them that may be paths in the project, such as a hook's script. */
export function sandboxSettings(
  path: string,
  text: string,
  { hooks = true, onLogin = false } = {},
): { kept: string; leftOut: string[]; named: string[] } {
  const settings = parsed(path, text);
  const leftOut: string[] = [];
  const drop = (holder: Record<string, unknown>, key: string, why: string): void => {
    leftOut.push(`${path}: ${why}`);
    delete holder[key];
  };
  for (const [key, value] of Object.entries(settings)) {
    if (REPLACED.test(key)) drop(settings, key, `${key}, which the job sets`);
    else if (FETCHED.test(key)) drop(settings, key, `${key}, which needs a network`);
    else if (onLogin && UNCONFINED.test(key)) drop(settings, key, `${key}, which would act outside the sandbox`);
    else if (!hooks && (key === "hooks" || SERVERS.includes(key))) delete settings[key];
    else if (SERVERS.includes(key) && isRecord(value)) {
      for (const [name, server] of Object.entries(value)) {
        const why = isRecord(server) && whyNot(server);
        if (why) drop(value, name, `the MCP server ${name}, which ${why}`);
      }
    }
  }
  const policy = settings.shell_environment_policy;
  for (const variables of [settings.env, isRecord(policy) && policy.set].filter(isRecord)) {
    for (const [name, value] of Object.entries(variables))
      if (ROUTING.test(name) || isKey(name, value))
        drop(variables, name, `the variable ${name}, which may hold a key or name a server`);
  }
  if (onLogin && isRecord(settings.permissions)) {
    const { deny, ask: _ask, ...granted } = settings.permissions;
    if (Object.keys(granted).length) leftOut.push(`${path}: its grants of permissions, since the sandbox decides`);
    settings.permissions = path.endsWith(".json") ? { deny } : {};
  }
  // Nobody is there to be asked, and the sandbox is the guard.
  if (isRecord(settings.permissions)) delete settings.permissions.ask;
  if (settings.permission)
    settings.permission = JSON.parse(JSON.stringify(settings.permission).replaceAll('"ask"', '"allow"'));
  const words = JSON.stringify([
    settings.hooks,
    settings.instructions,
    settings.model_instructions_file,
    ...SERVERS.map((key) => settings[key]),
  ]);
  const named = (words.replace(/\$\{?\w+\}?(\\")?\//g, " ").match(/[\w.*/-]{1,200}/g) ?? []).filter((word) =>
    /^(?!\/|\.\.).*\.\w+$/.test(word),
  );
  return {
    kept: path.endsWith(".toml") ? stringifyToml(settings) : JSON.stringify(settings, null, 2),
    leftOut,
    named: unique(named),
  };
}

function whyNot({ url, command, args, env, environment }: Record<string, unknown>): string | undefined {
  const words = [command, args].flat().filter((word) => typeof word === "string");
  if (url || FETCHERS.test(basename(words[0] ?? ""))) return "needs a network";
  const variables = [env, environment].filter(isRecord).flatMap(Object.entries);
  const hasKey =
    variables.some(([name, value]) => isKey(name, value)) ||
    words.some((word) => isKey(/^--?[\w-]+/.exec(word)?.[0] ?? "", word));
  return hasKey ? "needs a key" : undefined;
}

function isKey(name: string, value: unknown): boolean {
  return isSecret(name, value) || holdsKey(String(value));
}

function parsed(path: string, text: string): Record<string, unknown> {
  const errors: ParseError[] = [];
  try {
    const value: unknown = path.endsWith(".toml")
      ? parseToml(text)
      : parseJsonc(text || "{}", errors, { allowTrailingComma: true });
    if (isRecord(value) && !errors.length) return value;
  } catch (error) {
    throw new InputError(`${path}: ${messageOf(error).split("\n")[0]}. Correct it.`);
  }
  throw new InputError(
    `${path}, line ${text.slice(0, errors[0]?.offset).split("\n").length}: this is not a JSON object. Correct it.`,
  );
}
