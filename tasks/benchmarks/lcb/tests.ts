import { inflateSync } from "node:zlib";
import { z } from "zod";
import { InputError, messageOf } from "../../../core/errors.js";
import { validate } from "../../../core/validate.js";
import type { Test } from "../programs/judge.js";

const MAX_INFLATED_BYTES = 500 * 2 ** 20;
const Tests = z.array(z.object({ input: z.string(), output: z.string() }));

/** A cell of tests: JSON, or base64 of zlib of a pickled JSON string. Nothing is unpickled, so no code can run. */
export function decodeTests(cell: string, functional: boolean, source: string): Test[] {
  if (!cell.trim()) return [];
  let tests: unknown;
  try {
    const packed = !/^\s*\[/.test(cell);
    const bytes = packed && inflateSync(Buffer.from(cell, "base64"), { maxOutputLength: MAX_INFLATED_BYTES });
    tests = JSON.parse(bytes ? pickledString(bytes) : cell);
  } catch (error) {
    throw new InputError(`${source} cannot be read (${messageOf(error).slice(0, 200)}). Fetch the data again.`);
  }
  return validate(Tests, tests, source).map(({ input, output }) => ({
    // Each line holds one argument.
    input: functional ? `[${input.trim().split("\n").join(", ")}]` : input,
    expected: output,
  }));
}

/** The text in a pickle that holds one string. */
function pickledString(bytes: Buffer): string {
  const [PROTO, FRAME, SHORT_STRING, STRING] = [0x80, 0x95, 0x8c, 0x58];
  let at = bytes[0] === PROTO ? 2 : 0;
  if (bytes[at] === FRAME) at += 9;
  const width = bytes[at] === SHORT_STRING ? 1 : bytes[at] === STRING ? 4 : 0;
  if (!width) throw new Error("it is not a pickled string");
  const start = at + 1 + width;
  return bytes.toString("utf8", start, start + bytes.readUIntLE(at + 1, width));
}
