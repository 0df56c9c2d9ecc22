import type { ServerResponse } from "node:http";
import type { ChatReply, Verbatim } from "../../core/chat.js";
import type { Codec } from "../../models/apis/codec.js";
import { responseOf } from "../../models/apis/index.js";
import { sendError } from "../../system/loopback.js";

/** In the words that clients of each API look for. */
const OVERFLOW = "Over the maximum context length: the prompt is too long.";
/** Clients hang up before these last bytes of a stream. */
const SIGN_OFF = /^\s*(data: ?\[DONE\])?\s*$/;

/** One reply's way to the agent: as the server's own stream while that comes, or whole. */
export class Delivery {
  #streaming = false;
  #broken = false;

  constructor(
    readonly response: ServerResponse,
    private readonly api: Codec,
    private readonly streams: boolean,
  ) {}

  readonly tap: NonNullable<Verbatim["tap"]> = ({ status, headers }) => {
    const { response } = this;
    // A stream cannot start again. The agent's client will ask anew, and get the reply of this further try.
    if (this.#streaming) response.destroy();
    else if (status !== 200 || !headers["content-type"]?.startsWith("text/event-stream")) return () => undefined;
    else response.writeHead(status, headers).flushHeaders();
    this.#streaming = true;
    return (bytes) => {
      if (!response.destroyed) response.write(bytes);
      else this.#broken ||= !SIGN_OFF.test(Buffer.from(bytes).toString());
    };
  };

  /** Whether the agent got it. */
  finish(reply: ChatReply): boolean {
    const { response } = this;
    const { raw, finish } = reply;
    if (this.#streaming) {
      response.end();
      return !this.#broken;
    }
    if (response.destroyed) return false;
    if (raw) response.writeHead(raw.status, raw.headers).end(raw.body);
    else if (finish === "overflow") sendError(response, 400, OVERFLOW, "context_length_exceeded");
    else if (finish === "refused_tools") sendError(response, 400, "The server refused a tool's description.");
    else {
      const [type, sent] = responseOf(this.api, reply, "promptgrid", this.streams);
      response.setHeader("content-type", type).end(sent);
    }
    return true;
  }
}
