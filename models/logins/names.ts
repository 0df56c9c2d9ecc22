/** The programs that can answer on the user's own login, by the prefix of a model's name. */
export const LOGINS = {
  "claude-code": {
    title: "Claude Code",
    program: "claude",
    api: "messages",
    prices: "anthropic",
    signIn: "claude auth login",
  },
  codex: { title: "Codex", program: "codex", api: "responses", prices: "openai", signIn: "codex login" },
} as const;
export type LoginName = keyof typeof LOGINS;

/** The two parts of `claude-code:MODEL` or `codex:MODEL`. */
export function loginOf(id: string): { name: LoginName; model: string } | undefined {
  const name = (Object.keys(LOGINS) as LoginName[]).find((one) => id.startsWith(`${one}:`));
  return name && { name, model: id.slice(name.length + 1) };
}

/** What belongs beside every result of these models. */
export function loginCautions(ids: readonly string[]): string[] {
  return [...new Set(ids)].flatMap((id) => {
    const { name, model } = loginOf(id) ?? {};
    return name
      ? `${id} is your own ${LOGINS[name].title}, and not the bare ${model}: the program adds text of its own, and takes no temperature or seed. Dollars are an estimate at API prices.`
      : [];
  });
}
