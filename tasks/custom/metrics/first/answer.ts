const MARKER = /(?:^|[\n.!?])[ \t>#*_`-]{0,12}(?:(?:the |my )?final |the )?answer[*_`]{0,3} ?[:：]/gi;
/** Inside a sentence, as in "So, Answer: 5". It counts only where no line has the marker. */
const LOOSE_MARKER = /[*_`]{0,3}\banswer[*_`]{0,3} ?[:：]/gi;
const WRAPPERS = ["**", "__", "``", '""', "''", "“”", "‘’", "<>"];

/** What follows a reply's last `Answer:`, on that line or the next. A reply without one is all answer. */
export function answerLine(reply: string): string {
  const marker = [...reply.matchAll(MARKER)].at(-1) ?? [...reply.matchAll(LOOSE_MARKER)].at(-1);
  if (!marker) return reply.trim();
  const lines = reply.slice(marker.index + marker[0].length).split("\n");
  const line = lines.find((text) => /[^\s*_`]/.test(text) && !/^\s*```\w*\s*$/.test(text)) ?? lines[0] ?? "";
  // Emphasis may open before the marker, and close just after it or at the end of the line.
  const open = /(\*\*|__|`)(?=[a-z ]+[:：]$)/i.exec(marker[0])?.[1];
  const text = line.trim();
  if (open && text.startsWith(open)) return text.slice(open.length).trim();
  return open && text.endsWith(open) ? text.slice(0, -open.length).trim() : text;
}

/** Text without what a person would not count: spacing, a last full stop, quotes or emphasis round all of it. */
export function plain(text: string, caseSensitive = false): string {
  let rest = text
    .normalize()
    .replace(/\s+/g, " ")
    .replace(/’(?=\w)/g, "'")
    .trim();
  for (let layer = 0; layer < 8 && rest.length > 1; layer++) {
    if (/[^.][.。]$/.test(rest)) rest = rest.slice(0, -1).trim();
    else if (rest.length > 2 && WRAPPERS.includes(`${rest[0]}${rest.at(-1)}`)) rest = rest.slice(1, -1).trim();
    else break;
  }
  return caseSensitive ? rest : rest.toLowerCase();
}
