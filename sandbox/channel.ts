import type { Readable } from "node:stream";

const KEPT_WHEN_IDLE = 4096;

export type Reading = { data: Buffer } & ({ status: string } | { stopped: "time" | "output" | "closed" });

/** One of the supervisor's output streams, read as replies that each end with a mark and a status line. */
export class Channel {
  #chunks: Buffer[] = [];
  #size = 0;
  #closed = false;
  #wake: (() => void) | undefined;

  constructor(
    stream: Readable,
    private readonly mark: string,
  ) {
    stream.on("data", (chunk: Buffer) => {
      this.#chunks.push(chunk);
      this.#size += chunk.length;
      if (this.#wake) this.#wake();
      // A background job may print without end between commands.
      else if (this.#size > 2 ** 20) this.#keep(this.#all().subarray(-KEPT_WHEN_IDLE));
    });
    stream.on("close", () => {
      this.#closed = true;
      this.#wake?.();
    });
  }

  /** Forgets what arrived between replies, and returns it. */
  discard(): string {
    const text = this.#all().toString();
    this.#keep(Buffer.alloc(0));
    return text;
  }

  /** A signal stops it, as if its time were up. */
  read(timeoutMs: number, maxBytes: number, signal?: AbortSignal): Promise<Reading> {
    return new Promise((resolve) => {
      let searched = 0;
      let tail: Buffer = Buffer.alloc(0);
      const finish = (reading: Reading, rest: Buffer): void => {
        clearTimeout(timer);
        signal?.removeEventListener("abort", timeUp);
        this.#wake = undefined;
        this.#keep(rest);
        resolve(reading);
      };
      const stop = (stopped: "time" | "output" | "closed"): void => {
        const all = this.#all();
        finish({ data: all.subarray(0, maxBytes), stopped }, all.subarray(-KEPT_WHEN_IDLE));
      };
      const timeUp = (): void => stop("time");
      const timer = setTimeout(timeUp, signal?.aborted ? 0 : timeoutMs);
      signal?.addEventListener("abort", timeUp);
      this.#wake = () => {
        // Only new bytes, and enough old ones to hold a split mark, are searched.
        tail = Buffer.concat([tail.subarray(-256), ...this.#chunks.slice(searched)]);
        searched = this.#chunks.length;
        const found = tail.indexOf(this.mark);
        const end = found < 0 ? -1 : tail.indexOf("\n", found);
        const length = this.#size - tail.length + found;
        if (end >= 0 && length <= maxBytes) {
          const status = tail.toString("latin1", found + this.mark.length, end);
          finish({ data: this.#all().subarray(0, length), status }, tail.subarray(end + 1));
        } else if (end >= 0 || this.#size > maxBytes + 256) stop("output");
        else if (this.#closed) stop("closed");
      };
      this.#wake();
    });
  }

  #all(): Buffer {
    return Buffer.concat(this.#chunks);
  }

  #keep(data: Buffer): void {
    this.#chunks = [data];
    this.#size = data.length;
  }
}
