import { isUtf8 } from "node:buffer";
import { createReadStream } from "node:fs";
import { pipeline, type Readable } from "node:stream";
import { createGunzip } from "node:zlib";
import { InputError } from "../core/errors.js";
import type { Decoding } from "../system/decode.js";
import { decodeText } from "../system/decode.js";

/** The most that is held as one text: a table, a JSON document, or a line of JSON Lines. V8 allows 512 MiB. */
export const MAX_TEXT_BYTES = 500 * 2 ** 20;

export function tooLarge(place: string): InputError {
  return new InputError(`${place} is over the limit of 500 MiB. Use JSON Lines with shorter lines, or Parquet.`);
}

export function openBytes(path: string, gzipped: boolean): Readable {
  const file = createReadStream(path, { highWaterMark: 2 ** 20 });
  // A fault of either stream reaches whoever reads the last one.
  return gzipped ? pipeline(file, createGunzip({ chunkSize: 2 ** 18 }), () => undefined) : file;
}

export async function wholeBytes(chunks: AsyncIterable<Buffer>, path: string): Promise<Buffer> {
  const parts: Buffer[] = [];
  let size = 0;
  for await (const chunk of chunks) {
    size += chunk.length;
    if (size > MAX_TEXT_BYTES) throw tooLarge(path);
    parts.push(chunk);
  }
  return Buffer.concat(parts);
}

export interface Line {
  text: string;
  number: number;
}

/** A file's lines. UTF-8 is streamed. At the first sign of another encoding, the file is read again, whole. */
export async function* linesOf(open: () => Readable, path: string, decoding?: Decoding): AsyncGenerator<Line> {
  let number = 0;
  for await (const bytes of byteLines(open(), path)) {
    if (!isUtf8(bytes) || bytes.includes(0)) {
      const lines = decodeText(await wholeBytes(open(), path), path, decoding).split("\n");
      for (const text of lines.slice(number)) yield { text, number: ++number };
      return;
    }
    yield { text: bytes.toString().replace(/^\ufeff/, ""), number: ++number };
  }
}

/** Only one line is in memory at a time, and each byte is searched once however long its line is. */
async function* byteLines(chunks: AsyncIterable<Buffer>, path: string): AsyncGenerator<Buffer> {
  let [parts, size, number] = [[] as Buffer[], 0, 1];
  const add = (part: Buffer): void => {
    size += part.length;
    if (size > MAX_TEXT_BYTES) throw tooLarge(`${path}, line ${number},`);
    parts.push(part);
  };
  for await (const chunk of chunks) {
    let start = 0;
    for (let end = chunk.indexOf(10); end >= 0; end = chunk.indexOf(10, start)) {
      add(chunk.subarray(start, end));
      yield Buffer.concat(parts);
      [parts, size, start, number] = [[], 0, end + 1, number + 1];
    }
    add(chunk.subarray(start));
  }
  if (size) yield Buffer.concat(parts);
}
