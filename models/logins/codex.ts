// Codex on its own login. No setting keeps the user's AGENTS.md and skills out, so each run gets a new folder, which
// holds a link to the login. Codex writes a refresh through that link, and the proof checks that it still does.

import { existsSync, mkdirSync, readFileSync, realpathSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { parse, stringify } from "smol-toml";
import { InputError, messageOf } from "../../core/errors.js";
import { isRecord } from "../../core/json.js";
import { codexEvents } from "./codex-events.js";
import { answersIn, isBelow, privatePaths } from "./confinement.js";
import type { Driver, Errand, Variables } from "./driver.js";

/** Of the user's settings, only those that say how it reaches its vendor apply. */
const ROUTE = /^(model_provider|(openai|chatgpt)_base_url|forced_chatgpt_workspace_id)$/;
const PROVIDER = /^(name|base_url|wire_api|requires_openai_auth|supports_websockets|\w+_max_retries|\w+_timeout_ms)$/;
/** These reach the user's account, run outside the sandbox, or wait for a network without end. */
const NEVER =
  "apps plugins hooks memories image_generation browser_use computer_use shell_snapshot unbounded_connection_retries";
const FOR_AGENTS = "shell_tool unified_exec view_image goals sleep_tool";

function folderOf({ CODEX_HOME, HOME = "" }: Variables): string {
  return CODEX_HOME || join(HOME, ".codex");
}

function loginFile(user: Variables): string {
  return join(folderOf(user), "auth.json");
}

function settingsOf(user: Variables): Record<string, unknown> {
  const path = join(folderOf(user), "config.toml");
  try {
    return existsSync(path) ? parse(readFileSync(path, "utf8")) : {};
  } catch (error) {
    throw new InputError(`${path}: ${messageOf(error).split("\n")[0]}. Correct it.`);
  }
}

function picked(table: unknown, keys: RegExp): Record<string, unknown> {
  return Object.fromEntries(Object.entries(isRecord(table) ? table : {}).filter(([key]) => keys.test(key)));
}

function configOf({ folders, own, answer, agent }: Errand, theirs: Record<string, unknown>): Record<string, unknown> {
  const { model_provider: name, model_providers: providers } = theirs;
  const provider = isRecord(providers) && providers[String(name)];
  const off = [NEVER, answer ? FOR_AGENTS : []].flat().join(" ").split(" ");
  const readable = agent?.readable ?? [];
  const hidden = [...privatePaths().filter((path) => isBelow("/usr", path)), ...answersIn(readable)];
  const filesystem = [
    ...[":minimal", ...readable].map((path) => [path, "read"]),
    ...hidden.map((path) => [path, "deny"]),
    ...Object.values(folders).map((path) => [path, agent ? "write" : "read"]),
  ];
  return {
    ...picked(theirs, ROUTE),
    ...(provider ? { model_providers: { [String(name)]: picked(provider, PROVIDER) } } : {}),
    ...{
      web_search: "disabled",
      approval_policy: "never",
      allow_login_shell: false,
      check_for_update_on_startup: false,
    },
    analytics: { enabled: false },
    features: {
      ...picked(theirs.features, /^enable_request_compression$/),
      ...Object.fromEntries(off.map((one) => [one, false])),
    },
    default_permissions: "promptgrid",
    permissions: { promptgrid: { filesystem: Object.fromEntries(filesystem) } },
    ...(agent && {
      projects: { [folders.work]: { trust_level: "trusted" } },
      shell_environment_policy: { inherit: "core", set: agent.env },
    }),
    ...(answer && {
      ...{ model_instructions_file: join(own, "system.md"), project_doc_max_bytes: 0 },
      ...{ include_environment_context: false, include_permissions_instructions: false },
      ...{ skills: { include_instructions: false }, agents: { enabled: false } },
    }),
  };
}

export const codex: Driver = {
  // It has no lock, and a refresh token that is used twice ends the login.
  atOnce: 1,
  statesCost: false,
  litter: [],
  loginFile,
  personal: [".codex/AGENTS.md", ".codex/skills/own/SKILL.md", ".agents/skills/own/SKILL.md"],

  start(errand, user) {
    const { model, folders, own, answer, agent } = errand;
    const [theirs, home] = [settingsOf(user), join(own, "codex")];
    const hasLogin = existsSync(loginFile(user)) && theirs.cli_auth_credentials_store !== "keyring";
    if (!hasLogin && (theirs.model_provider ?? "openai") === "openai") {
      throw new InputError(
        `Codex has no login in ${loginFile(user)}. Run \`codex login\`. If it uses the keyring, first set cli_auth_credentials_store = "file" in its config.toml.`,
      );
    }
    mkdirSync(home);
    if (hasLogin) symlinkSync(realpathSync(loginFile(user)), join(home, "auth.json"));
    writeFileSync(join(home, "config.toml"), stringify(configOf(errand, theirs)));
    if (answer) writeFileSync(join(own, "system.md"), answer.system);
    return {
      args: ["exec", "--json", "--ignore-rules", "--skip-git-repo-check", `--model=${model}`, ...(agent?.args ?? [])],
      env: { ...user, HOME: folders.home, TMPDIR: folders.tmp, CODEX_HOME: home },
      ...codexEvents(join(home, "sessions")),
    };
  },

  madeUp(home, origin, secret) {
    const tokens = {
      id_token: madeUpToken(0),
      access_token: madeUpToken(0),
      refresh_token: secret,
      account_id: "none",
    };
    const config = {
      ...{ openai_base_url: `${origin}/v1`, chatgpt_base_url: origin },
      features: { enable_request_compression: false },
    };
    return {
      files: {
        ".codex/auth.json": JSON.stringify({ auth_mode: "chatgpt", tokens, last_refresh: "2020-01-01T00:00:00Z" }),
        ".codex/config.toml": stringify(config),
      },
      env: { CODEX_HOME: join(home, ".codex"), CODEX_REFRESH_TOKEN_URL_OVERRIDE: `${origin}/oauth/token` },
    };
  },
};

/** An unsigned token that ends after these seconds. */
export function madeUpToken(seconds: number): string {
  const claims = {
    exp: Math.floor(Date.now() / 1000) + seconds,
    "https://api.openai.com/auth": { chatgpt_plan_type: "plus", chatgpt_account_id: "none" },
  };
  return [{ alg: "none" }, claims, "none"]
    .map((part) => Buffer.from(JSON.stringify(part)).toString("base64url"))
    .join(".");
}
