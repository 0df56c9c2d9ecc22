// The values that must never be stored, shown or sent to a model.

import { sortedBy } from "../core/lists.js";

const SECRET_NAME = /key|token(?!s|iz)|secret|passw|credential|auth(?!or$)|cookie|signature|dsn/i;
const PASSWORD_IN_URL = /:\/\/[^/\s]*:([^/\s]+)@/;
/** A dummy such as "x" is no secret, and would garble the text. */
const SHORTEST = 6;

/** A variable that nobody named counts only if it looks random, since `postgres` is a word as well as a password. */
const secrets = new Set(
  Object.entries(process.env).flatMap(([name, value = ""]) =>
    SECRET_NAME.test(name) && /^(?=.*\d)[\w+=.-][\w+/=.-]{15,}$/.test(value) ? value : [],
  ),
);

export function isSecret(name: string, value: unknown): boolean {
  return SECRET_NAME.test(name) || PASSWORD_IN_URL.test(String(value));
}

/** Notes the secrets among some settings, at any depth. */
export function guardSecrets(value: unknown, name = ""): void {
  if (typeof value === "object" && value)
    for (const [key, inner] of Object.entries(value)) guardSecrets(inner, Array.isArray(value) ? name : key);
  if (typeof value !== "string" || !isSecret(name, value)) return;
  const secret = PASSWORD_IN_URL.exec(value)?.[1] ?? value.replace(/^(Bearer|Basic) /i, "").trim();
  if (secret.length >= SHORTEST) for (const form of [secret, encodeURIComponent(secret)]) secrets.add(form);
}

/** Plain JSON, with every secret cut out of its texts. */
export function withoutSecrets<T>(value: T): T {
  const text = secrets.size && value !== undefined ? JSON.stringify(value) : "";
  const found = [...secrets].filter((secret) => text.includes(JSON.stringify(secret).slice(1, -1)));
  const cut = (words: string): string =>
    sortedBy(found, ({ length }) => length).reduce((rest, secret) => rest.replaceAll(secret, "[key]"), words);
  return found.length ? JSON.parse(text, (_key, inner) => (typeof inner === "string" ? cut(inner) : inner)) : value;
}
