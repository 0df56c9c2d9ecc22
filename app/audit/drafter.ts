import type { z } from "zod";
import { type Chat, type ChatRequest, type Message, NO_USAGE } from "../../core/chat.js";
import { CheckFailed } from "../../core/errors.js";
import { hash } from "../../core/hash.js";
import { parseOrNothing } from "../../core/json.js";
import { endOfValue } from "../../core/json-scan.js";
import type { Reply } from "../../core/lab.js";
import type { Model } from "../../models/client.js";
import { samplingFor } from "../../models/settings.js";
import type { Work } from "../../protocol/work.js";

/** The model that drafts cases. Its replies are journaled, so a draft is paid for once. */
export class Drafter {
  constructor(
    private readonly work: Work,
    private readonly model: Model,
  ) {}

  /** As a judge of made-up rollouts. */
  readonly judge: Chat = async (request) => {
    const { text, finish } = await this.#ask(request, "evaluation");
    return { message: { role: "assistant", content: text }, finish, usage: NO_USAGE };
  };

  /** The JSON in its reply, with that reply. One that cannot be read is asked for once more. */
  async json<S extends z.ZodType>(schema: S, messages: Message[]): Promise<{ value: z.output<S>; reply: Message }> {
    for (const seed of [0, 1]) {
      const { text, finish } = await this.#ask({ messages, seed }, "reflection");
      const values = [...text.matchAll(/^[ \t]*\{/gm)].map(({ index }) =>
        schema.safeParse(parseOrNothing(text.slice(index, endOfValue(text, text.indexOf("{", index))))),
      );
      const found = values.find(({ success }) => success);
      if (found?.success && finish === "stop")
        return { value: found.data, reply: { role: "assistant", content: text } };
    }
    throw new CheckFailed(
      `${this.model.settings.id} twice gave a draft that could not be read. Pass a stronger --reflection-model.`,
    );
  }

  #ask(request: ChatRequest, purpose: "reflection" | "evaluation"): Promise<Reply> {
    const { settings } = this.model;
    const sent = { ...request, sampling: samplingFor(settings, purpose, request.sampling) };
    return this.work.ask(hash(settings.id, sent), this.model, sent, "reflection");
  }
}
