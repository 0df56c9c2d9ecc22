import { InputError } from "../core/errors.js";
import { at } from "../core/lists.js";
import type { Notice } from "../core/progress.js";
import { suggest } from "../core/text.js";
import type { Topology } from "../core/topology.js";
import { validate } from "../core/validate.js";
import { LOCAL } from "../models/local/weights.js";
import { LOGINS, loginOf } from "../models/logins/names.js";
import { PROVIDERS, providerAt, splitProvider } from "../models/providers.js";
import { apiOf, ModelSettings } from "../models/settings.js";
import type { Grid } from "./grid.js";
import type { SetupOptions } from "./options.js";
import { FLAGS, type ModelOptions, type Part, providerRoute, type Route, routeFor } from "./routes.js";

export const SIM = "sim";

export interface ModelNames {
  task: string;
  reflection: string;
  embedding: string | undefined;
}

/** Which model plays which part. A model that is not in the grid reflects for itself. */
export function modelNames(
  grid: Grid,
  options: Pick<SetupOptions, "model" | "reflectionModel" | "embeddingModel">,
): ModelNames {
  const task = options.model ?? Object.keys(grid.models)[0];
  if (!task) throw new InputError(`${grid.path} has no models. Add one, or pass --model (try --model sim).`);
  // A rehearsal is free unless a flag says otherwise, whatever the environment or the grid holds.
  if (task === SIM) {
    return { task, reflection: options.reflectionModel ?? SIM, embedding: options.embeddingModel ?? SIM };
  }
  const fromGrid = Object.hasOwn(grid.models, task) ? grid.protocol.reflection_model : undefined;
  return {
    task,
    reflection: options.reflectionModel ?? (process.env.REFLECTION_MODEL_ID || fromGrid || task),
    embedding: options.embeddingModel ?? grid.protocol.embedding_model,
  };
}

/** A model's entry, with the endpoints and the key's variable that options and variables give it. */
export interface ModelSpec {
  name: string;
  settings: ModelSettings;
  /** Where a `local:` model's paths start. */
  dir: string;
  /** For `PROVIDER:ID`, the provider's name in the price list. */
  priceList?: string;
}

/** `reflection` is the same object as `task` when one model does both, at the same endpoints. */
export interface ModelSpecs {
  task: ModelSpec;
  reflection: ModelSpec;
  embedding?: ModelSpec;
}

export function modelSpecs(grid: Grid, options: ModelOptions, notice: Notice): ModelSpecs {
  const names = modelNames(grid, options);
  const resolver = new ModelResolver(grid, options, notice);
  const task = resolver.resolve("task", names.task);
  return {
    task,
    reflection: resolver.reflectsForItself(names) ? task : resolver.resolve("reflection", names.reflection),
    embedding: names.embedding ? resolver.resolve("embedding", names.embedding) : undefined,
  };
}

/** The models, if the task's speaks an API of the topology's program. Those that promptgrid runs itself speak any. */
export function speakingTo(
  { apis }: Pick<Topology, "apis">,
  { models, topology }: { models: ModelSpecs; topology: { name: string } },
): ModelSpecs {
  const { name, settings } = models.task;
  if (!apis || apis.includes(apiOf(settings))) return models;
  const api = at(apis, 0);
  if (!settings.api && (name === SIM || settings.id.startsWith(LOCAL))) {
    const task = { ...models.task, settings: { ...settings, api } };
    return { ...models, task, reflection: models.reflection === models.task ? task : models.reflection };
  }
  throw new InputError(
    `${topology.name} speaks only the ${api} API, and ${name} is set to ${apiOf(settings)}. ` +
      `If its server has that API, give it an entry with api: ${api} in grid.yaml. ` +
      `Or choose ${api === "messages" ? "anthropic" : "openai"}:ID, or the topology opencode or pi, which speak all three.`,
  );
}

/** Resolves models by name. The task's comes first, since the others may share its endpoints. */
export class ModelResolver {
  #taskRoute: Route | undefined;

  constructor(
    private readonly grid: Grid,
    private readonly options: ModelOptions,
    private readonly notice: Notice,
  ) {}

  reflectsForItself({ task, reflection }: ModelNames): boolean {
    const { id } = this.#entry(task);
    const isOurs = task === SIM || id.startsWith(LOCAL) || loginOf(id);
    return (
      reflection === task && !(this.options.reflectionEndpoint ?? (!isOurs && process.env.REFLECTION_MODEL_BASE_URL))
    );
  }

  resolve(part: Part, name: string): ModelSpec {
    const { grid, options, notice } = this;
    const [input, output] = (name === modelNames(grid, options).task && options.price) || [];
    const entry = {
      ...this.#entry(name),
      ...(input !== undefined && output !== undefined && { price: { input, output } }),
    };
    const spec = { name, settings: entry, dir: Object.hasOwn(grid.models, name) ? grid.dir : process.cwd() };
    const { flag, option } = FLAGS[part];
    if (name === SIM || entry.id.startsWith(LOCAL)) {
      if (options[option]) notice(`${name} runs inside promptgrid, so ${flag} is not used.`);
      return spec;
    }
    const login = loginOf(entry.id);
    if (login) {
      if (!login.model) throw new InputError(`Give a model's ID after "${entry.id}".`);
      if ((part === "task" && options[option]) || entry.endpoints.length || entry.api_key_env)
        throw new InputError(
          `${name} uses the program's own login and server. Leave out ${flag}, endpoints and api_key_env.`,
        );
      const { api, prices } = LOGINS[login.name];
      return { ...spec, settings: { ...entry, api }, priceList: prices };
    }
    if (entry.chat_template) {
      throw new InputError(
        `${grid.path}: models.${name}.chat_template is for local: models. Give it to the server instead.`,
      );
    }
    const question = { grid, options, part, name, entry, taskRoute: this.#taskRoute, notice };
    // With endpoints of its own, an entry's ID is the server's, whatever it starts with.
    const named = entry.endpoints.length ? undefined : splitProvider(entry.id);
    if (named) {
      if (!named.id) throw new InputError(`Give a model's ID after "${entry.id}".`);
      const { endpoints, keyVariable } = providerRoute(question, named.provider);
      const { prices, free } = PROVIDERS[named.provider];
      const settings = {
        ...(free && { price: { input: 0, output: 0 } }),
        ...entry,
        ...named,
        endpoints,
        api_key_env: keyVariable,
      };
      return { ...spec, settings, priceList: prices };
    }
    const route = routeFor(question);
    if (!route) {
      throw new InputError(
        `The model "${name}" has no endpoint. ${suggest(name, [SIM, ...Object.keys(grid.models)])}\n` +
          `Or name its provider, as in openai:${name}, or pass ${flag} URL, or give it endpoints in grid.yaml.`,
      );
    }
    if (part === "task") this.#taskRoute = route;
    const { endpoints, keyVariable } = route;
    const provider = entry.provider ?? providerAt(endpoints);
    return { ...spec, settings: { ...entry, endpoints, api_key_env: keyVariable, ...(provider && { provider }) } };
  }

  #entry(name: string): ModelSettings {
    const { models } = this.grid;
    return (Object.hasOwn(models, name) && models[name]) || validate(ModelSettings, { id: name }, "the model");
  }
}
