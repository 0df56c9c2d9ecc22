// Numbers in other digits, or in words.

const ENGLISH = [
  ..."zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen seventeen eighteen nineteen"
    .split(" ")
    .map((word, value) => [word, value] as const),
  ..."twenty thirty forty fifty sixty seventy eighty ninety".split(" ").map((word, n) => [word, 20 + 10 * n] as const),
  ...Object.entries({ hundred: 1e2, thousand: 1e3, million: 1e6, billion: 1e9 }),
];
const CHINESE = [
  ...[..."零一二三四五六七八九"].map((word, value) => [word, value] as const),
  ...Object.entries({ 两: 2, 十: 10, 百: 1e2, 千: 1e3, 万: 1e4, 亿: 1e8 }),
];
const VALUES = new Map<string, number>([...ENGLISH, ...CHINESE]);
const WORD = `(?:${ENGLISH.map(([word]) => word).join("|")})\\b`;
const SPELLED = new RegExp(
  `\\b${WORD}(?:(?:[ -]|(?<=hundred|thousand) and )${WORD})*|[${CHINESE.map(([word]) => word).join("")}]+`,
  "gi",
);

/** Unicode keeps each script's digits in a run of ten, from zero. */
function digitOf(digit: string): string {
  const code = digit.codePointAt(0) ?? 0;
  let zero = code;
  while (/\p{Nd}/u.test(String.fromCodePoint(zero - 1))) zero--;
  return String((code - zero) % 10);
}

function numberFor(spelled: string): number {
  const isChinese = !/[a-z]/i.test(spelled);
  let [total, group, last] = [0, 0, 0];
  for (const word of spelled.toLowerCase().match(/[a-z]+|[^\s-]/g) ?? []) {
    const value = VALUES.get(word) ?? 0;
    if (value >= (isChinese ? 1e4 : 1e3)) [total, group, last] = [total + (group + last || 1) * value, 0, 0];
    else if (value >= (isChinese ? 10 : 100)) [group, last] = [group + (last || 1) * value, 0];
    else last = isChinese ? 10 * last + value : last + value;
  }
  return total + group + last;
}

/** Words count only in a text without digits, where "one" is less likely to be a pronoun. */
export function spelledAsDigits(text: string): string {
  if (/\p{Nd}/u.test(text)) return text.replace(/(?!\d)\p{Nd}/gu, digitOf);
  if (/\b(?:half|halves|thirds?|quarters?|fifths?|point|dozen|no one)\b|[点分]/i.test(text)) return text;
  return text.replace(SPELLED, (spelled) => String(numberFor(spelled)));
}
