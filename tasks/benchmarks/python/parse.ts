import { type Dict, Group, type Value } from "./values.js";

const MAX_DEPTH = 200;
const JSON_NUMBER = /-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?/y;
const PYTHON_NUMBER =
  /0[xX][\da-fA-F_]+|0[oO][0-7_]+|0[bB][01_]+|(?:\d[\d_]*(?:\.[\d_]*)?|\.\d[\d_]*)(?:[eE][+-]?\d[\d_]*)?/y;
const JSON_WORDS = new Map<string, Value>(
  Object.entries({ true: true, false: false, null: null, NaN: Number.NaN, Infinity, "-Infinity": -Infinity }),
);
const PYTHON_WORDS = new Map<string, Value>(Object.entries({ True: true, False: false, None: null }));
const ESCAPES: Record<string, string> = {
  a: "\x07",
  b: "\b",
  f: "\f",
  n: "\n",
  r: "\r",
  t: "\t",
  v: "\v",
  "\n": "",
  "\\": "\\",
  "'": "'",
  '"': '"',
};

/** Made once, since a search through a reply may fail many times and stack traces are slow. */
const MALFORMED = new SyntaxError("malformed literal");

/** A place in some text, from which tokens are taken. */
export class Cursor {
  constructor(
    readonly text: string,
    public at = 0,
  ) {}

  /** The next character that is not white space. Empty at the end. */
  peek(): string {
    while (this.at < this.text.length && " \t\r\n".includes(this.text.charAt(this.at))) this.at++;
    return this.text.charAt(this.at);
  }

  take(token: string): boolean {
    const found = this.peek() !== "" && this.text.startsWith(token, this.at);
    if (found) this.at += token.length;
    return found;
  }

  /** Takes what a sticky pattern matches here. */
  match(pattern: RegExp): string | undefined {
    this.peek();
    pattern.lastIndex = this.at;
    const found = pattern.exec(this.text)?.[0];
    this.at += found?.length ?? 0;
    return found;
  }

  expect(token: string): void {
    if (!this.take(token)) this.fail();
  }

  fail(): never {
    throw MALFORMED;
  }

  /** Reads items between commas, up to `closer`. */
  items<T>(closer: string, item: () => T, trailingComma = true): T[] {
    const items: T[] = [];
    while (!this.take(closer)) {
      if (items.length) this.expect(",");
      if (items.length && trailingComma && this.take(closer)) break;
      items.push(item());
    }
    return items;
  }
}

/** What `read` returns, or undefined if the text is malformed. */
export function attempt<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch (error) {
    if (error instanceof SyntaxError) return undefined;
    throw error;
  }
}

function whole(text: string, read: (cursor: Cursor) => Value): Value | undefined {
  const cursor = new Cursor(text);
  const value = attempt(() => read(cursor));
  return cursor.peek() ? undefined : value;
}

/** `json.loads`, or undefined. Unlike `JSON.parse`, it keeps 5 apart from 5.0, and big integers exact. */
export function parseJson(text: string): Value | undefined {
  return whole(text, (cursor) => readJson(cursor, 0));
}

/** `ast.literal_eval`, or undefined. Bytes and complex numbers are not read. */
export function parseLiteral(text: string): Value | undefined {
  return whole(text, (cursor) => readTuple(cursor, "", 0));
}

function readJson(cursor: Cursor, depth: number): Value {
  if (depth > MAX_DEPTH) cursor.fail();
  const inner = (): Value => readJson(cursor, depth + 1);
  const string = (): string => (cursor.peek() === '"' ? JSON.parse(`"${quoted(cursor, '"')}"`) : cursor.fail());
  const member = (): [Value, Value] => [string(), cursor.take(":") ? inner() : cursor.fail()];
  if (cursor.peek() === '"') return string();
  if (cursor.take("[")) return cursor.items("]", inner, false);
  if (cursor.take("{")) return new Map(cursor.items("}", member, false));
  const number = cursor.match(JSON_NUMBER);
  if (number) return /[.e]/i.test(number) ? Number(number) : BigInt(number);
  return word(cursor, JSON_WORDS);
}

/** Reads one Python literal. */
export function readLiteral(cursor: Cursor, depth = 0): Value {
  if (depth > MAX_DEPTH) cursor.fail();
  if (cursor.take("[")) return cursor.items("]", () => readLiteral(cursor, depth + 1));
  if (cursor.take("(")) return cursor.take(")") ? new Group("tuple", []) : readTuple(cursor, ")", depth + 1);
  if (cursor.take("{")) return readBraces(cursor, depth + 1);
  if (cursor.take("set()")) return new Group("set", []);
  const sign = cursor.match(/[+-]/y);
  const number = readNumber(cursor);
  if (number !== undefined) return sign === "-" ? -number : number;
  return sign ? cursor.fail() : (readStrings(cursor) ?? word(cursor, PYTHON_WORDS));
}

/** Reads a Python number without a sign, if one comes next. */
export function readNumber(cursor: Cursor): bigint | number | undefined {
  const written = cursor.match(PYTHON_NUMBER);
  if (!written) return undefined;
  const digits = written.replaceAll("_", "");
  if (/__|_$|_\.|\._|^[\d._]*_e/i.test(written) || /^0+[1-9]\d*$/.test(digits)) cursor.fail();
  return /^0x/i.test(digits) || !/[.e]/i.test(digits) ? BigInt(digits) : Number(digits);
}

/** One value, or a tuple if a comma follows it. An empty `closer` is the end of the text. */
function readTuple(cursor: Cursor, closer: string, depth: number): Value {
  const closed = (): boolean => (closer ? cursor.take(closer) : !cursor.peek());
  const first = readLiteral(cursor, depth);
  if (closed()) return first;
  const items = [first];
  do {
    cursor.expect(",");
    if (closed()) break;
    items.push(readLiteral(cursor, depth));
  } while (!closed());
  return new Group("tuple", items);
}

function readBraces(cursor: Cursor, depth: number): Dict | Group {
  const read = (): Value => readLiteral(cursor, depth);
  const entries = cursor.items("}", () => [read(), ...(cursor.take(":") ? [read()] : [])]);
  if (entries.every((entry) => entry.length === 2)) return new Map(entries as [Value, Value][]);
  return entries.every((entry) => entry.length === 1) ? new Group("set", entries.flat()) : cursor.fail();
}

/** Strings that stand side by side are one string. */
function readStrings(cursor: Cursor): string | undefined {
  let text: string | undefined;
  for (;;) {
    const raw = /r/i.test(cursor.match(/[ru](?=['"])/iy) ?? "");
    const quote = ["'''", '"""', "'", '"'].find((mark) => cursor.text.startsWith(mark, cursor.at));
    if (!quote) return text;
    const body = quoted(cursor, quote);
    text = (text ?? "") + (raw ? body : body.replace(/\\(x..|u.{4}|U.{8}|[0-7]{1,3}|.)/gs, unescaped));
  }
}

function unescaped(written: string, code: string): string {
  if (!/^[0-7xuU]/.test(code)) return ESCAPES[code] ?? written;
  const point = Number(/^\d/.test(code) ? `0o${code}` : `0x${code.slice(1)}`);
  if (!(point <= 0x10ffff)) throw MALFORMED;
  return String.fromCodePoint(point);
}

/** The text between two quote marks, as it was written. */
function quoted(cursor: Cursor, quote: string): string {
  const { text } = cursor;
  const start = cursor.at + quote.length;
  for (cursor.at = start; !text.startsWith(quote, cursor.at); cursor.at += text[cursor.at] === "\\" ? 2 : 1) {
    if (cursor.at >= text.length || (text[cursor.at] === "\n" && quote.length === 1)) cursor.fail();
  }
  cursor.at += quote.length;
  return text.slice(start, cursor.at - quote.length);
}

function word(cursor: Cursor, known: Map<string, Value>): Value {
  const value = known.get(cursor.match(/-?\w+/y) ?? "");
  return value === undefined ? cursor.fail() : value;
}
