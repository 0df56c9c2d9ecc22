import { Cursor, readNumber } from "../python/parse.js";
import { floatText } from "../python/text.js";

/** As in Python, whole numbers are exact and all others are doubles. */
type Quantity = bigint | number;

const MAX_LENGTH = 10_000;
const MAX_DEPTH = 100;
const MAX_BITS = 2 ** 16;
const TOO_LARGE = "the result is too large";
const CONSTANTS = new Map(Object.entries({ pi: Math.PI, e: Math.E }));

const real =
  (apply: (x: number) => number) =>
  (x: Quantity): number =>
    apply(toFloat(x));
const rounded =
  (apply: (x: number) => number) =>
  (x: Quantity): bigint =>
    typeof x === "bigint" ? x : BigInt(apply(x));
const logarithm =
  (apply: (x: number) => number) =>
  (x: Quantity): number => {
    if (x <= 0) return Number.NaN;
    const shift = typeof x === "bigint" ? Math.max(0, bits(x) - 1000) : 0;
    return shift ? apply(Number((x as bigint) >> BigInt(shift))) + shift * apply(2) : apply(Number(x));
  };
const ln = logarithm(Math.log);

const UNARY: Record<string, (x: Quantity) => Quantity> = {
  sqrt: real(Math.sqrt),
  exp: real(Math.exp),
  floor: rounded(Math.floor),
  ceil: rounded(Math.ceil),
  log: ln,
  log10: logarithm(Math.log10),
  log2: logarithm(Math.log2),
  sin: real(Math.sin),
  cos: real(Math.cos),
  tan: real(Math.tan),
  asin: real(Math.asin),
  acos: real(Math.acos),
  atan: real(Math.atan),
};
const BINARY: Record<string, (x: Quantity, y: Quantity) => Quantity> = {
  log: (x, base) => divide(ln(x), ln(base)),
  pow: (x, y) => power(toFloat(x), toFloat(y)),
};

/** The value of a numeric expression in Python's syntax, as Python prints it. Throws an Error that says what is wrong. */
export function calculate(expression: string): string {
  if (expression.length > MAX_LENGTH) throw new Error(`the expression is over ${MAX_LENGTH} characters long`);
  const cursor = new Cursor(expression);
  try {
    const value = readSum(cursor, 0);
    if (cursor.peek()) cursor.fail();
    return typeof value === "bigint" ? String(value) : floatText(value);
  } catch (error) {
    if (!(error instanceof SyntaxError)) throw error;
    if (cursor.peek() === "^") throw new Error("write ** for a power, not ^");
    throw new Error(`invalid syntax at character ${cursor.at + 1}`);
  }
}

function readSum(cursor: Cursor, depth: number): Quantity {
  let value = readProduct(cursor, depth);
  for (let sign = cursor.match(/[+-]/y); sign; sign = cursor.match(/[+-]/y)) {
    const term = readProduct(cursor, depth);
    value = checked(add(value, sign === "-" ? -term : term));
  }
  return value;
}

function readProduct(cursor: Cursor, depth: number): Quantity {
  const operations = { "*": multiply, "/": divide, "//": floorDivide, "%": remainder };
  let value = readFactor(cursor, depth);
  for (let sign = cursor.match(/\/\/|[*/%]/y); sign; sign = cursor.match(/\/\/|[*/%]/y)) {
    value = checked(operations[sign as "*"](value, readFactor(cursor, depth)));
  }
  return value;
}

/** A power binds more tightly than a sign on its left, and less tightly than one on its right. */
function readFactor(cursor: Cursor, depth: number): Quantity {
  if (depth > MAX_DEPTH) throw new Error("the expression is nested too deeply");
  if (cursor.take("-")) return -readFactor(cursor, depth + 1);
  if (cursor.take("+")) return readFactor(cursor, depth + 1);
  const base = checked(readAtom(cursor, depth + 1));
  return cursor.take("**") ? checked(power(base, readFactor(cursor, depth + 1))) : base;
}

function readAtom(cursor: Cursor, depth: number): Quantity {
  if (cursor.take("(")) {
    const value = readSum(cursor, depth);
    cursor.expect(")");
    return value;
  }
  const name = cursor.match(/(?:math\.)?[a-z_]\w*/iy)?.replace("math.", "");
  if (!name) return readNumber(cursor) ?? cursor.fail();
  const constant = CONSTANTS.get(name);
  if (constant) return constant;
  const known = Object.keys({ ...UNARY, ...BINARY });
  if (!known.includes(name)) throw new Error(`"${name}" is not defined. Use numbers, pi, e, ${known.join(", ")}`);
  cursor.expect("(");
  const [x, y, ...more] = cursor.items(")", () => readSum(cursor, depth));
  const value = x === undefined || more.length ? undefined : y === undefined ? UNARY[name]?.(x) : BINARY[name]?.(x, y);
  if (value === undefined) throw new Error(`${name} was given the wrong number of arguments`);
  return value;
}

function checked(value: Quantity): Quantity {
  if (Number.isNaN(value)) throw new Error("math domain error");
  if (typeof value === "bigint" ? bits(value) > MAX_BITS : !Number.isFinite(value)) throw new Error(TOO_LARGE);
  return value;
}

function bits(value: bigint): number {
  return (value < 0n ? -value : value).toString(2).length;
}

function toFloat(value: Quantity): number {
  return checked(Number(value)) as number;
}

function add(x: Quantity, y: Quantity): Quantity {
  return typeof x === "bigint" && typeof y === "bigint" ? x + y : toFloat(x) + toFloat(y);
}

function multiply(x: Quantity, y: Quantity): Quantity {
  return typeof x === "bigint" && typeof y === "bigint" ? x * y : toFloat(x) * toFloat(y);
}

function refuseZero(divisor: Quantity): void {
  if (Number(divisor) === 0) throw new Error("division by zero");
}

function divide(x: Quantity, y: Quantity): number {
  refuseZero(y);
  if (typeof x !== "bigint" || typeof y !== "bigint") return toFloat(x) / toFloat(y);
  // The quotient may fit a double though its parts do not. A last set bit stands for any remainder.
  const shift = 66 - bits(x) + bits(y);
  const [top, bottom] = shift > 0 ? [x << BigInt(shift), y] : [x, y << BigInt(-shift)];
  const quotient = top / bottom;
  const size = (quotient < 0n ? -quotient : quotient) | (top % bottom ? 1n : 0n);
  return (x < 0n === y < 0n ? 1 : -1) * Number(size) * 2 ** -66 * 2 ** (66 - shift);
}

/** The remainder takes the divisor's sign. */
function remainder(x: Quantity, y: Quantity): Quantity {
  refuseZero(y);
  if (typeof x === "bigint" && typeof y === "bigint") return ((x % y) + y) % y;
  const [left, divisor] = [toFloat(x) % toFloat(y), toFloat(y)];
  if (!left) return divisor < 0 ? -0 : 0;
  return left < 0 === divisor < 0 ? left : left + divisor;
}

function floorDivide(x: Quantity, y: Quantity): Quantity {
  const exact = add(x, -remainder(x, y));
  return typeof exact === "bigint" ? exact / (y as bigint) : Math.round(exact / toFloat(y)) || 0 * divide(x, y);
}

function power(x: Quantity, y: Quantity): Quantity {
  if (y < 0) refuseZero(x);
  if (typeof x !== "bigint" || typeof y !== "bigint" || y < 0n) return toFloat(x) ** toFloat(y);
  if (bits(x) === 1) return y ? x ** (2n - (y % 2n)) : 1n;
  if ((bits(x) - 1) * Number(y) > MAX_BITS) throw new Error(TOO_LARGE);
  return x ** y;
}
