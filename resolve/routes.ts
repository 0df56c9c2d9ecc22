import { validate } from "../core/validate.js";
import { PROVIDERS, type ProviderName } from "../models/providers.js";
import { ModelSettings } from "../models/settings.js";
import type { Grid } from "./grid.js";
import type { SetupOptions } from "./options.js";

export const FLAGS = {
  task: { flag: "--task-endpoints", option: "taskEndpoints", variables: ["TASK_ENDPOINTS", "VLLM_BASE_URL"] },
  reflection: { flag: "--reflection-endpoint", option: "reflectionEndpoint", variables: ["REFLECTION_MODEL_BASE_URL"] },
  embedding: { flag: "--embedding-endpoint", option: "embeddingEndpoint", variables: [] },
} as const;

export type Part = keyof typeof FLAGS;
export type ModelOptions = Pick<
  SetupOptions,
  "model" | "price" | "reflectionModel" | "embeddingModel" | (typeof FLAGS)[Part]["option"]
>;

/** Where a model's requests go, and the variable whose key goes with them. */
export interface Route {
  endpoints: string[];
  keyVariable: string | undefined;
}

interface Question {
  grid: Grid;
  options: ModelOptions;
  part: Part;
  name: string;
  entry: ModelSettings;
  taskRoute: Route | undefined;
  notice(text: string): void;
}

const OPENAI = { key: "OPENAI_API_KEY", base: "OPENAI_BASE_URL", url: "https://api.openai.com/v1" };

/** The flag or variable that sends the task's model elsewhere, whichever model that is. */
export function taskEndpointsSource({ taskEndpoints }: ModelOptions): string | undefined {
  return taskEndpoints ? FLAGS.task.flag : FLAGS.task.variables.find((variable) => process.env[variable]);
}

/** Flags, then the environment, then the grid. A model with no endpoint of its own shares the task model's. */
export function routeFor(question: Question): Route | undefined {
  const { options, part, name, entry, taskRoute, notice } = question;
  const flagged = options[FLAGS[part].option];
  if (flagged) return { endpoints: flagged, keyVariable: entry.api_key_env ?? sharedKey(question, flagged, true) };

  const listed = entry.endpoints;
  // OpenAI's variable is often set for other programs. It has no say over another provider's model.
  const otherProvider = listed.length > 0 && (entry.api_key_env ?? OPENAI.key) !== OPENAI.key;
  const general = otherProvider || (!listed.length && taskRoute) ? [] : [OPENAI.base];
  const variable = [...FLAGS[part].variables, ...general].find((one) => process.env[one]?.trim());
  if (!variable) {
    if (listed.length)
      return { endpoints: listed, keyVariable: entry.api_key_env ?? sharedKey(question, listed, false) };
    return taskRoute && { ...taskRoute, keyVariable: entry.api_key_env ?? taskRoute.keyVariable };
  }

  const endpoints = urlsIn(variable);
  const moved = listed.length > 0 && !within(endpoints, listed);
  // A variable left over from other work must not carry a listed model's key away.
  const withheld = moved && entry.api_key_env && !(variable === OPENAI.base && entry.api_key_env === OPENAI.key);
  if (moved && part !== "embedding") {
    notice(
      `${variable} replaces the grid's endpoints for ${name}.${withheld ? ` ${entry.api_key_env} is not sent there.` : ""}`,
    );
  }
  return { endpoints, keyVariable: withheld ? undefined : (entry.api_key_env ?? sharedKey(question, endpoints, true)) };
}

/** For `PROVIDER:ID`: a flag, then the provider's own variable, then its host. Other variables have no say. */
export function providerRoute({ options, part, name, entry, notice }: Question, provider: ProviderName): Route {
  const { url, key, moved } = PROVIDERS[provider];
  const keyVariable = entry.api_key_env ?? key;
  const flagged = options[FLAGS[part].option];
  const given = moved && process.env[moved.by]?.trim();
  if (flagged || !given) return { endpoints: flagged ?? [url], keyVariable };
  // Ollama's variable is often a bare host, with or without a port.
  const whole = given.includes("://") ? given : `http://${given}${/:\d+$/.test(given) ? "" : `:${new URL(url).port}`}`;
  const base = whole.replace(/\/+$/, "");
  const endpoints = validate(
    ModelSettings.shape.endpoints,
    [base.endsWith(moved.path) ? base : base + moved.path],
    moved.by,
  );
  notice(`${moved.by} sends ${name} to ${new URL(base).host}.`);
  return { endpoints, keyVariable };
}

/**
 * `OPENAI_API_KEY`, for a model that names no key. It belongs to `OPENAI_BASE_URL`, to OpenAI, and to any model of the
 * grid that names it. While none of the user's settings claims it, it goes to endpoints that were `given` for this run.
 */
function sharedKey({ grid }: Question, endpoints: string[], given: boolean): string | undefined {
  if (!process.env[OPENAI.key]?.trim()) return undefined;
  const claimants = Object.values(grid.models).filter((model) => model.api_key_env === OPENAI.key);
  const homes = [...urlsIn(OPENAI.base), ...claimants.flatMap((model) => model.endpoints)];
  return (homes.length ? within(endpoints, homes) : given || within(endpoints, [OPENAI.url])) ? OPENAI.key : undefined;
}

function within(urls: string[], homes: string[]): boolean {
  return urls.every((url) => homes.some((home) => new URL(home).origin === new URL(url).origin));
}

function urlsIn(variable: string): string[] {
  return validate(ModelSettings.shape.endpoints, process.env[variable]?.split(/[\s,]+/).filter(Boolean), variable);
}
