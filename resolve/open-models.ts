import { resolve } from "node:path";
import { dearerTierIn } from "../core/chat.js";
import type { Notice } from "../core/progress.js";
import type { Task } from "../core/task.js";
import type { Model } from "../models/client.js";
import { ModelClient } from "../models/client.js";
import { listedPrice } from "../models/listed-price.js";
import { LocalModel } from "../models/local/model.js";
import { LOCAL, weightsOf } from "../models/local/weights.js";
import { LoginModel } from "../models/logins/model.js";
import { loginOf } from "../models/logins/names.js";
import type { Price } from "../models/price.js";
import type { ModelSettings } from "../models/settings.js";
import type { Setup } from "../protocol/setup.js";
import type { ModelSpec, ModelSpecs } from "./models.js";
import { SIM } from "./models.js";

/** A key is read only here, so that no spec holds one. */
export function keyOf({ api_key_env }: ModelSettings): string | undefined {
  return api_key_env && process.env[api_key_env];
}

/** Nothing is sent, and no local server starts, before the first request. */
export function openModel({ settings, dir }: ModelSpec, notice: Notice): Model {
  const login = loginOf(settings.id);
  if (login) return new LoginModel(settings, login);
  if (!settings.id.startsWith(LOCAL)) return new ModelClient(settings, keyOf(settings));
  const template = settings.chat_template && resolve(dir, settings.chat_template);
  return new LocalModel(settings, { weights: weightsOf(settings.id.slice(LOCAL.length), dir), template }, notice);
}

/** The user's price, or else the listed one of a model that is named with its provider. */
export async function priceOf({ name, settings, priceList }: ModelSpec, notice: Notice): Promise<Price | undefined> {
  if (settings.price || !priceList) return settings.price;
  const login = loginOf(settings.id);
  const listed = dearerTierIn(settings.extra_body)
    ? undefined
    : await listedPrice(priceList, login?.model ?? settings.id);
  if (login) {
    notice(`${name} runs your own program, within your plan. Dollars are an estimate at API prices, and no bill.`);
    return listed?.price;
  }
  notice(
    listed
      ? `${name} is priced as ${listed.entry}: $${listed.price.input} in and $${listed.price.output} out for a million tokens.`
      : `No price is listed for ${name}. To know its cost, pass --price IN,OUT, or give it a price in grid.yaml.`,
  );
  return listed?.price;
}

export async function openModels(
  specs: ModelSpecs,
  task: Task,
  notice: Notice,
): Promise<{ models: Setup["models"]; close(): Promise<void> }> {
  const simulates = Object.values(specs).some((spec) => spec?.name === SIM);
  const sim = simulates ? await (await import("../sim/server.js")).startSim(task) : undefined;
  const prices = new Map<ModelSpec, Price | undefined>();
  for (const spec of new Set(Object.values(specs))) if (spec) prices.set(spec, await priceOf(spec, notice));
  const opened = new Map<ModelSpec, Model>();
  const free = { id: SIM, endpoints: sim ? [sim.url] : [], api_key_env: undefined, price: { input: 0, output: 0 } };
  const open = (spec: ModelSpec): Model => {
    const settings = { ...spec.settings, price: prices.get(spec), ...(spec.name === SIM && free) };
    const model = opened.get(spec) ?? openModel({ ...spec, settings }, notice);
    opened.set(spec, model);
    return model;
  };
  const close = async (): Promise<void> => {
    await Promise.all([...opened.values(), sim].map((part) => part?.close()));
  };
  try {
    const models = {
      task: open(specs.task),
      reflection: open(specs.reflection),
      embedding: specs.embedding && open(specs.embedding),
    };
    return { models, close };
  } catch (error) {
    await close();
    throw error;
  }
}
