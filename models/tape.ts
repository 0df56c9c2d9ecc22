import type { RawReply, Verbatim } from "../core/chat.js";
import type { Failure } from "./failures.js";

/** Records the last response to a verbatim request, while its bytes go on to the program. */
export class Tape {
  readonly query: string;
  readonly headers: Record<string, string>;
  #head: Omit<RawReply, "body"> = { status: 0, headers: {} };
  #chunks: Uint8Array[] = [];

  constructor(
    private readonly request: Verbatim,
    private readonly key: string | undefined,
  ) {
    this.query = request.query;
    this.headers = request.headers;
  }

  readonly tap: NonNullable<Verbatim["tap"]> = (head) => {
    [this.#head, this.#chunks] = [head, []];
    const take = this.request.tap?.(head);
    return (bytes) => {
      this.#chunks.push(bytes);
      take?.(bytes);
    };
  };

  get reply(): RawReply {
    return { ...this.#head, body: Buffer.concat(this.#chunks).toString() };
  }

  /** The server's words, less any key that they quote. Those that came inside a 200 get a status of their own. */
  refusal({ status = 400, message }: Failure): RawReply {
    const { body, ...head } = this.reply;
    if (head.status >= 400) return { ...head, body: this.key ? body.replaceAll(this.key.trim(), "[key]") : body };
    return { status, headers: {}, body: JSON.stringify({ type: "error", error: { message } }) };
  }
}
