import { appendFileSync, closeSync, fstatSync, ftruncateSync, openSync, readSync } from "node:fs";
import { dirname } from "node:path";
import { parseOrNothing } from "../core/json.js";
import { makeFolder } from "./folder.js";

const NEWLINE = 10;

/** Where a line lies in its file, in bytes. */
export interface Span {
  start: number;
  length: number;
}

/** A JSON Lines file that only grows, by whole lines. One process writes it. */
export class LineFile {
  readonly descriptor: number;
  #size = 0;
  #torn: boolean;

  /** Shows `visit` each stored value. That of a line which is not JSON is undefined. */
  constructor(path: string, visit: (value: unknown, span: Span, line: number) => void) {
    makeFolder(dirname(path));
    this.descriptor = openSync(path, "a+");
    try {
      this.#scan(path, visit);
    } catch (error) {
      this.close();
      throw error;
    }
    this.#torn = fstatSync(this.descriptor).size > this.#size;
  }

  get empty(): boolean {
    return this.#size === 0;
  }

  append(value: unknown): Span {
    const line = `${JSON.stringify(value)}\n`;
    const span = { start: this.#size, length: Buffer.byteLength(line) };
    // What a crash or a full disk left of a line would spoil the next one.
    if (this.#torn) ftruncateSync(this.descriptor, this.#size);
    this.#torn = true;
    appendFileSync(this.descriptor, line);
    this.#torn = false;
    this.#size += span.length;
    return span;
  }

  read({ start, length }: Span): unknown {
    const line = Buffer.allocUnsafe(length);
    readSync(this.descriptor, line, 0, length, start);
    return JSON.parse(line.toString());
  }

  close(): void {
    closeSync(this.descriptor);
  }

  #scan(path: string, visit: (value: unknown, span: Span, line: number) => void): void {
    let line = 0;
    for (const bytes of byteLinesOf(path)) {
      if (bytes.at(-1) !== NEWLINE) return;
      line++;
      if (bytes.length > 1) visit(parseOrNothing(bytes.toString()), { start: this.#size, length: bytes.length }, line);
      this.#size += bytes.length;
    }
  }
}

/** Each line with its line feed, which the last may lack. */
function* byteLinesOf(path: string): Generator<Buffer> {
  const file = openSync(path, "r");
  try {
    for (let rest = Buffer.alloc(0); ; ) {
      const chunk = Buffer.allocUnsafe(Math.max(2 ** 16, rest.length));
      const size = readSync(file, chunk);
      if (!size) return yield rest;
      rest = Buffer.concat([rest, chunk.subarray(0, size)]);
      for (let end = rest.indexOf(NEWLINE); end >= 0; rest = rest.subarray(end + 1), end = rest.indexOf(NEWLINE))
        yield rest.subarray(0, end + 1);
    }
  } finally {
    closeSync(file);
  }
}

export function* linesOf(path: string): Generator<string> {
  for (const bytes of byteLinesOf(path))
    yield bytes.toString("utf8", 0, bytes.length - Number(bytes.at(-1) === NEWLINE));
}
