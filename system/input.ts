import { existsSync, readdirSync, readFileSync, statSync } from "node:fs";
import { basename, dirname } from "node:path";
import { isMap, isNode, isScalar, isSeq, LineCounter, parseDocument, type YAMLError } from "yaml";
import type { z } from "zod";
import { codeOf, InputError, messageOf } from "../core/errors.js";
import { head, suggest } from "../core/text.js";
import { validateAt } from "../core/validate.js";
import type { Decoding } from "./decode.js";
import { decodeText } from "./decode.js";

const MAX_SETTINGS_BYTES = 16 * 2 ** 20;

/** Why a file could not be read, with the nearest name in its folder when it is missing. */
export function unreadable(path: string, error: unknown): InputError {
  const code = codeOf(error) ?? "";
  if (code === "ENOENT") {
    const hint = suggest(basename(path), existsSync(dirname(path)) ? readdirSync(dirname(path)) : []);
    return new InputError(
      `Cannot read ${path}: there is no such file. ${hint.startsWith("Did") ? hint : "Check the path."}`,
    );
  }
  if (code === "EISDIR") return new InputError(`Cannot read ${path}: it is a folder. Name a file in it.`);
  const damaged = code.startsWith("Z_") ? " The file is damaged or cut short: fetch it again." : "";
  return new InputError(`Cannot read ${path}: ${messageOf(error)}.${damaged}`);
}

/** Reads a text file that a person wrote, in any encoding. Its line ends become `\n`. */
export function readText(path: string, decoding?: Decoding): string {
  let bytes: Buffer;
  try {
    if (statSync(path).size > MAX_SETTINGS_BYTES) throw new Error("it is over the limit of 16 MiB");
    bytes = readFileSync(path);
  } catch (error) {
    throw Object.assign(unreadable(path, error), { cause: error });
  }
  return decodeText(bytes, path, decoding).replace(/\r\n?/g, "\n");
}

/** The same, for a file that need not exist. */
export function readTextIfAny(path: string): string | undefined {
  try {
    return readText(path);
  } catch (error) {
    if (codeOf((error as Error).cause) === "ENOENT") return undefined;
    throw error;
  }
}

/** Reads a YAML or JSON file that a person wrote. */
export function readYaml<S extends z.ZodType>(path: string, schema: S): z.output<S> {
  const text = readText(path);
  const lineCounter = new LineCounter();
  const placeAt = (offset: number): string => `${path}, line ${lineCounter.linePos(offset).line}`;
  const document = parseDocument(text, { lineCounter, merge: true, prettyErrors: false, logLevel: "error" });
  const [error] = document.errors;
  if (error) {
    const line = text.split("\n")[lineCounter.linePos(error.pos[0]).line - 1] ?? "";
    throw new InputError(`${placeAt(error.pos[0])}: ${explain(error, line)}\n  ${head(line.trim(), 200)}`);
  }
  let value: unknown;
  try {
    value = document.toJS();
  } catch (error) {
    throw new InputError(`${path}: ${messageOf(error)}`);
  }
  return validateAt(schema, value ?? {}, (fault) => {
    const offset = offsetOf(document.contents, fault.path);
    return offset === undefined ? path : placeAt(offset);
  });
}

function explain({ code, message }: YAMLError, line: string): string {
  if (/^\s*\t/.test(line)) return "YAML does not allow tabs as indentation. Use spaces.";
  if (line.includes("\u00a0")) return "this line holds a no-break space, as web pages do. Type its spaces again.";
  if (line.startsWith("```")) return "this is a Markdown code fence. Remove it, and the one that closes it.";
  if (code === "DUPLICATE_KEY") return "this key is given twice. Keep one.";
  if (code === "MULTIPLE_DOCS") return "a second document starts here. Remove the --- line.";
  if (code === "BAD_DQ_ESCAPE") return "a backslash inside double quotes starts an escape. Use single quotes.";
  if (line.includes("{{")) return "a value that starts with {{ or holds a colon needs quotes round it.";
  const fix = /: .*: /.test(line) ? "Put quotes round a value that holds a colon." : "Check indentation and quotes.";
  return `${head(message, 200)}. ${fix}`;
}

/** Where the deepest part of a path that exists was written. */
function offsetOf(node: unknown, [step, ...rest]: readonly PropertyKey[]): number | undefined {
  if (step === undefined) return undefined;
  const pair = isMap(node) ? node.items.find(({ key }) => isScalar(key) && String(key.value) === step) : undefined;
  const item = isSeq(node) ? node.items[Number(step)] : undefined;
  const start = pair?.key ?? item;
  return isNode(start) ? (offsetOf(pair?.value ?? item, rest) ?? start.range?.[0]) : undefined;
}
