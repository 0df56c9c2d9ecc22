import { z } from "zod";
import type { Api } from "../core/chat.js";

export const ProviderName = z.enum(["openai", "anthropic", "openrouter", "gemini", "deepseek", "ollama"]);
export type ProviderName = z.infer<typeof ProviderName>;

export interface Provider {
  url: string;
  api: Api;
  /** The variable that holds its key. */
  key?: string;
  /** The variable that moves it, by its own clients' rules, and the path that they add to it. */
  moved?: { by: string; path: string };
  /** Its name in the price list. */
  prices?: string;
  /** Whether it is known never to cut a prompt short. */
  refusesOverflow?: boolean;
  /** Whether it runs on the user's own machine. */
  free?: boolean;
  /** Whether it caches prompts only when asked. */
  cacheMarks?: boolean;
  /** The fields that turn thinking on and off in Chat Completions. */
  thinking: Record<"on" | "off", Record<string, unknown>>;
}

const NO_EFFORT = { on: {}, off: { reasoning_effort: "none" } };

/** What `--model PROVIDER:ID` stands for. */
export const PROVIDERS: Record<ProviderName, Provider> = {
  openai: {
    url: "https://api.openai.com/v1",
    api: "responses",
    key: "OPENAI_API_KEY",
    moved: { by: "OPENAI_BASE_URL", path: "" },
    prices: "openai",
    refusesOverflow: true,
    thinking: { ...NO_EFFORT, on: { reasoning_effort: "medium" } },
  },
  anthropic: {
    url: "https://api.anthropic.com/v1",
    api: "messages",
    key: "ANTHROPIC_API_KEY",
    moved: { by: "ANTHROPIC_BASE_URL", path: "/v1" },
    prices: "anthropic",
    refusesOverflow: true,
    thinking: { on: {}, off: {} },
  },
  openrouter: {
    url: "https://openrouter.ai/api/v1",
    api: "chat",
    key: "OPENROUTER_API_KEY",
    prices: "openrouter",
    cacheMarks: true,
    thinking: { on: { reasoning: { enabled: true } }, off: { reasoning: { effort: "none" } } },
  },
  gemini: {
    url: "https://generativelanguage.googleapis.com/v1beta/openai",
    api: "chat",
    key: "GEMINI_API_KEY",
    prices: "google",
    refusesOverflow: true,
    thinking: NO_EFFORT,
  },
  deepseek: {
    url: "https://api.deepseek.com/v1",
    api: "chat",
    key: "DEEPSEEK_API_KEY",
    prices: "deepseek",
    refusesOverflow: true,
    thinking: { on: { thinking: { type: "enabled" } }, off: { thinking: { type: "disabled" } } },
  },
  ollama: {
    url: "http://localhost:11434/v1",
    api: "chat",
    moved: { by: "OLLAMA_HOST", path: "/v1" },
    free: true,
    thinking: NO_EFFORT,
  },
};

/** The two parts of `PROVIDER:ID`. */
export function splitProvider(name: string): { provider: ProviderName; id: string } | undefined {
  const provider = ProviderName.options.find((one) => name.startsWith(`${one}:`));
  return provider && { provider, id: name.slice(provider.length + 1) };
}

/** The provider on whose host all of `endpoints` are. */
export function providerAt(endpoints: readonly string[]): ProviderName | undefined {
  const hostOf = (url: string): string => new URL(url).host.replace("127.0.0.1", "localhost");
  return ProviderName.options.find(
    (name) => endpoints.length > 0 && endpoints.every((url) => hostOf(url) === hostOf(PROVIDERS[name].url)),
  );
}
