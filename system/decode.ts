// Bytes to text, as a browser does it: by the byte-order mark, or else by Firefox's detector.

import { isUtf8 } from "node:buffer";
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import iconv from "iconv-lite";
import { getBOMEncoding } from "whatwg-encoding";
import { z } from "zod";
import { InputError } from "../core/errors.js";

export interface Decoding {
  /** The code page of a file that is not Unicode. */
  encoding?: string;
  /** Told which code page was taken when none was given. */
  onGuess?(encoding: string): void;
}

export const Encoding = z
  .string()
  .refine((name) => Boolean(iconv.encodingExists(name)), "give a code page such as windows-1250");

export function encodingOf(bytes: Buffer, codePage = chardetng): string {
  return getBOMEncoding(bytes) ?? (isUtf8(bytes) ? "UTF-8" : codePage(bytes));
}

/** A whole file's text, without its byte-order mark. */
export function decodeText(bytes: Buffer, path: string, { encoding, onGuess }: Decoding = {}): string {
  const taken = encodingOf(bytes, encoding ? () => encoding : undefined);
  const text = iconv.decode(bytes, taken).replace(/^\ufeff+/, "");
  if (text.includes("\0"))
    throw new InputError(`${path} is not a text file, or is UTF-16 with no byte-order mark. Save it as UTF-8 text.`);
  if (isUtf8(bytes) || taken.startsWith("UTF-16")) return text;
  // Any code page would garble a UTF-8 file with one stray byte.
  const unicode = bytes.toString();
  const count = (letters: RegExp): number => unicode.length - unicode.replace(letters, "").length;
  const damaged = count(/[\x80-\ufffc]/g) >= count(/\ufffd/g) ? unicode : text;
  if (damaged.includes("\ufffd")) {
    const line = damaged.slice(0, damaged.indexOf("\ufffd")).split("\n").length;
    throw new InputError(
      `${path}, line ${line}: this text is in another encoding than the rest. Save the file as UTF-8.`,
    );
  }
  if (!encoding) onGuess?.(taken);
  return text;
}

interface Chardetng {
  memory: WebAssembly.Memory;
  __wbindgen_malloc(size: number): number;
  detect(result: number, start: number, size: number): void;
}

/** The package's own wrapper imports its WebAssembly as a module, which Node 20 does not allow. */
function chardetng(bytes: Buffer): string {
  const code = readFileSync(createRequire(import.meta.url).resolve("chardetng-wasm/dist/chardetng_wasm_bg.wasm"));
  const imports = { "./chardetng_wasm_bg.js": { __wbindgen_throw: Boolean } };
  const { exports } = new WebAssembly.Instance(new WebAssembly.Module(code), imports);
  const { memory, __wbindgen_malloc: allocate, detect } = exports as unknown as Chardetng;
  const [result, start] = [allocate(8), allocate(bytes.length)];
  bytes.copy(Buffer.from(memory.buffer), start);
  detect(result, start, bytes.length);
  const [name, size] = new Uint32Array(memory.buffer, result, 2);
  return Buffer.from(memory.buffer, name, size).toString();
}
