// Secrets in a repository's history. A row's workspace and texts get stand-ins of the same shape.

import { createHash } from "node:crypto";
import { lstatSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { sortedBy, unique } from "../core/lists.js";
import { isTestPath } from "./kits/paths.js";
import type { Tree } from "./tree.js";

/** Files that are there to hold secrets. */
const VAULT =
  /(^|\/)(\.env(\.[\w.-]+)?|[\w.-]+\.env|\.(envrc|npmrc|pypirc|netrc|pgpass|git-credentials|htpasswd)|\.?(credentials|secrets?)(\.(json|ya?ml|toml|ini|properties|txt|env))?|[\w.-]*\.tfvars|(master|secret|api)[\w-]*\.key|id_(rsa|ed25519|ecdsa|dsa))$/i;
const SAMPLE = /example|sample|template|\.dist$|defaults?\b/i;
const NAMES = "secret|passw|pwd|token|key|credential|auth|dsn|salt";
const PREFIXES = "AKIA|ASIA|AIza|gh[pousr]_|github_pat_|glpat-|xox[abprs]-|sk-|[sr]k_live_|npm_|hf_|pypi-|SG\\.|eyJ";
const ANYWHERE = [
  new RegExp(`\\b((?:${PREFIXES})(?=[\\w.-]*\\d)[\\w.-]{16,})`, "g"),
  /:\/\/[^\s/:@"']*:([^\s/@"'${}<>%]{6,})@/g,
  new RegExp(
    `(?:${NAMES})\\w{0,30}["']?\\s{0,9}(?::=|=>|[:=])\\s{0,9}["'\`]?((?=[^\\s"'\`]*\\d)(?=[^\\s"'\`]*[a-z])[\\w+/=!#%&*@~-]{12,})(?=["'\`]|\\s*$)`,
    "gim",
  ),
  /(?:secret|passw(?:or)?d)["']?\s{0,9}(?::=|=>|[:=])\s{0,9}["']([^\s"'${}<>]{8,})["']/gi,
];
const PRIVATE_KEY = /-----BEGIN [A-Z ]*PRIVATE KEY[^-]*-----[^-]{0,10000}/g;
const SETTING = /^[ \t]*(?:export )?["']?([^\s=#"']+?)["']?[ \t]*[=: ][ \t]*(?:"([^"\n]*)"|'([^'\n]*)'|(\S+))/gm;
const MEDIA = /\.(png|jpe?g|gif|webp|ico|mp[34]|webm|woff2?|ttf|pdf|zip|gz|jar|wasm|parquet|onnx|bin)$/i;
const LONGEST_LINE = 4000;

function isVault(path: string): boolean {
  return VAULT.test(path) && !SAMPLE.test(path) && !isTestPath(path);
}

function found(text: string, patterns: readonly RegExp[]): string[] {
  const lines = text
    .split("\n")
    .filter(({ length }) => length < LONGEST_LINE)
    .join("\n");
  return patterns.flatMap((pattern) => [...lines.matchAll(pattern)].map(([, value = ""]) => value));
}

function suspectsIn(text: string, path = ""): string[] {
  const keys = (text.match(PRIVATE_KEY) ?? []).flatMap(
    (key) => key.replaceAll("\\n", " ").match(/[A-Za-z0-9+/=]{20,}/g) ?? [],
  );
  if (!isVault(path)) return [...found(text, ANYWHERE), ...keys];
  const settings = [...text.matchAll(SETTING)].flatMap(([, name = "", ...forms]) => {
    const value = forms.join("");
    const isSecret = new RegExp(`${NAMES}|pass|webhook`, "i").test(name)
      ? value.length >= 6
      : /^(?=.*\d)(?=.*[a-z])\S{20,}$/i.test(value);
    return isSecret && !/^[$<{]/.test(value) ? value : [];
  });
  const bare = /^[\w+/=-]{16,}$/.exec(text.trim()) ?? [];
  return [...found(text, ANYWHERE), ...keys, ...settings, ...bare];
}

/** A file that is the same today holds nothing that is not in the open, unless it is there for secrets. */
async function suspectsAt(tree: Tree, today: Tree): Promise<string[]> {
  const unsure = tree.paths.filter((path) => isVault(path) || tree.ids.get(path) !== today.ids.get(path));
  const files = await tree.read(unsure.filter((path) => !MEDIA.test(path)));
  return [...files].flatMap(([path, text]) => (text.includes("\0") ? [] : suspectsIn(text, path)));
}

/**
 * What looks like a secret in these commits and texts. What the code of `today` holds in the open is none: it is a
 * default or a test's dummy, and the user's own agent reads it too.
 */
export async function secretsIn(trees: readonly Tree[], texts: readonly string[], today: Tree): Promise<string[]> {
  const suspects = unique([
    ...(await Promise.all(trees.map((tree) => suspectsAt(tree, today)))).flat(),
    ...texts.flatMap((text) => suspectsIn(text)),
  ]);
  const open = [...(await today.read((await today.holding(suspects)).filter((path) => !isVault(path)))).values()];
  return sortedBy(
    suspects.filter((value) => !open.some((text) => text.includes(value))),
    ({ length }) => length,
  );
}

/** As long as the secret, and with the same kinds of characters, so that code which checks its form still runs. */
function standIn(secret: string): string {
  const prefix = new RegExp(`^(?:${PREFIXES})`).exec(secret)?.[0] ?? "";
  // Few enough bits that a guess at the secret cannot be confirmed, and enough to keep two secrets apart.
  const mark = createHash("sha256").update(secret).digest().subarray(0, 2).toString("hex");
  let place = 0;
  const masked = secret.slice(prefix.length).replace(/[\p{L}\d]/gu, (character) => {
    const digit = Number.parseInt(mark[place++] ?? "0", 16);
    if (/\d/.test(character)) return String(digit % 10);
    const letter = "abcdef"[digit % 6] ?? "a";
    return character === character.toLowerCase() ? letter : letter.toUpperCase();
  });
  return prefix + masked;
}

export function masking(secrets: readonly string[]): (text: string) => string {
  return (text) => secrets.reduce((masked, secret) => masked.replaceAll(secret, () => standIn(secret)), text);
}

/** Masks the files of a checkout of `tree`. */
export async function maskCheckout(folder: string, tree: Tree, secrets: readonly string[]): Promise<void> {
  const asBytes = (text: string): string => Buffer.from(text).toString("latin1");
  const paths = (await tree.holding(secrets))
    .map((path) => join(folder, path))
    .filter((path) => lstatSync(path).isFile());
  for (const path of paths) {
    const masked = secrets.reduce(
      (text, secret) => text.replaceAll(asBytes(secret), () => asBytes(standIn(secret))),
      readFileSync(path, "latin1"),
    );
    writeFileSync(path, masked, "latin1");
  }
}
