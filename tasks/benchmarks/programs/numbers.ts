const NUMBER = /^([+-]?)(?:(\d*)(?:\.(\d*))?(?:e([+-]?\d+))?|(inf|infinity))$/i;

/** Text that two tokens share when Python's `Decimal` calls them equal. Undefined for what is no number. */
export function decimalKey(token: string): string | undefined {
  const [, sign, whole = "", fraction = "", exponent = "0", infinite] = NUMBER.exec(token.replaceAll("_", "")) ?? [];
  const minus = sign === "-" ? "-" : "";
  if (infinite) return `${minus}Infinity`;
  if (!whole && !fraction) return undefined;
  const digits = (whole + fraction).replace(/^0+/, "");
  let end = digits.length;
  while (digits[end - 1] === "0") end--;
  const power = BigInt(exponent) + BigInt(digits.length - end - fraction.length);
  return digits ? `${minus}${digits.slice(0, end)}e${power}` : "0";
}

/** Python's `float(token)`. NaN for what is no number. */
export function toFloat(token: string): number {
  return /(?<!\d)_|_(?!\d)/.test(token) ? Number.NaN : Number(decimalKey(token));
}

/** Python's `round(value, 3)`. Only odd sixteenths lie exactly halfway, and they go to the even digit. */
export function roundToThree(value: number): number {
  return Math.abs((value * 16) % 2) === 1 ? (2 * Math.round(value * 500)) / 1000 : Number(value.toFixed(3));
}
