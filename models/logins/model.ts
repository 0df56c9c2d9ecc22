import pMemoize from "p-memoize";
import { z } from "zod";
import { type ChatReply, type ChatRequest, Finish, type Message, type Metered, NO_USAGE } from "../../core/chat.js";
import { InputError } from "../../core/errors.js";
import { hash } from "../../core/hash.js";
import { readAsset } from "../../system/assets.js";
import { buildOnce } from "../../system/build-once.js";
import { cachePath } from "../../system/cache.js";
import { picturesIn } from "../../system/pictures.js";
import type { Embedded } from "../apis/embeddings.js";
import type { Model } from "../client.js";
import { listedPrice } from "../listed-price.js";
import { pricedAt } from "../price.js";
import type { ModelSettings } from "../settings.js";
import { findLogin, type Login, withFolders } from "./login.js";
import { LOGINS, type LoginName } from "./names.js";
import { prove } from "./proof.js";
import { Session } from "./session.js";

const priceOf = pMemoize(listedPrice, { cacheKey: String });

/** The user's own program as a model. It is started for each answer, in an empty folder. */
export class LoginModel implements Model {
  readonly adjustments = new Set<string>();
  #login: Promise<Login> | undefined;

  constructor(
    readonly settings: ModelSettings,
    private readonly named: { name: LoginName; model: string },
  ) {}

  async chat(request: ChatRequest): Promise<ChatReply> {
    const { id, timeout_seconds: timeoutSeconds, max_concurrent_requests } = this.settings;
    const { messages, tools, sampling, witnessed } = request;
    if (witnessed) {
      const { usage, model } = await witnessed.next();
      return { message: { role: "assistant", content: "" }, finish: "stop", ...(await this.#account(usage, model)) };
    }
    const lack =
      (tools?.length && `call tools. Use it with --topology ${this.named.name}, or on a task without tools`) ||
      (request.extra?.response_format && "take a response format. Choose a model with a key") ||
      (request.showsPictures &&
        messages.some(({ content }) => picturesIn(content).length) &&
        "be shown pictures. Choose a model with a key");
    if (lack) throw new InputError(`${id} gives one answer at a time, and cannot ${lack}.`);

    this.#login ??= this.#open();
    const login = await this.#login;
    const { user, plan, driver } = login;
    const { system, prompt } = asOneTurn(messages);
    const errand = {
      model: this.named.model,
      prompt,
      answer: { system, maxTokens: sampling?.max_tokens ?? undefined },
    };
    const session = await plan.inTurn(max_concurrent_requests ?? driver.atOnce, (widen) =>
      withFolders(async (place) => {
        const running = new Session(login, { ...errand, ...place }, { user, plan, timeoutSeconds });
        await running.ended;
        if (running.used.requests) widen();
        return running;
      }),
    );
    const finish = Finish.parse(session.outcome());
    const stops = (sampling?.stop ?? []).map((stop) => session.reply.indexOf(stop)).filter((place) => place >= 0);
    const content = session.reply.slice(0, Math.min(session.reply.length, ...stops));
    return {
      message: { role: "assistant", content },
      finish,
      ...(await this.#account(session.takeUsage(), session.model)),
    };
  }

  async embed(): Promise<Embedded> {
    throw new InputError(`${this.settings.id} gives no embeddings. Name another model as --embedding-model.`);
  }

  async close(): Promise<void> {}

  /** Only a reply tells which model is behind an alias such as `sonnet`. That may change in the middle of a job. */
  async #account(usage: Metered, model: string | undefined): Promise<Pick<ChatReply, "usage" | "conditions">> {
    const price =
      this.settings.price ?? (model ? (await priceOf(LOGINS[this.named.name].prices, model))?.price : undefined);
    const priced = price && !usage.requests ? NO_USAGE : pricedAt(price, usage);
    return { usage: priced, conditions: model ? { "the model that answers": model } : {} };
  }

  async #open(): Promise<Login> {
    const login = await findLogin(this.named.name);
    const trial = { model: this.named.model, answer: { system: "Answer." } };
    const home = cachePath("login-proofs", hash(readAsset("package.json"), login.path, login.version, trial));
    await buildOnce(home, z.literal(true), () => prove(login, trial).then(() => true as const));
    return login;
  }
}

/** The programs take one message, so a conversation is told as a text. */
function asOneTurn(messages: readonly Message[]): { system: string; prompt: string } {
  const system = messages.flatMap(({ role, content }) => (role === "system" ? content : [])).join("\n\n");
  const turns = messages.filter(({ role }) => role !== "system");
  const told = turns.map(({ role, content }) => `<${role}>\n${content}\n</${role}>`);
  const prompt =
    turns.length === 1 ? turns[0]?.content : [...told, readAsset("models/logins/prompts/go-on.md")].join("\n\n");
  return { system: system.trim() ? system : readAsset("models/logins/prompts/system.md"), prompt: prompt ?? "" };
}
