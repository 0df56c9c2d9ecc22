// Where in a reply its final answer stands.

import { type Boxed, boxesIn } from "./latex.js";

const EMPHASIS = "[*_`]{0,3}";
const QUALITY = "(?:final|correct|corrected|right|revised|updated|best)";
/** The word in the languages that models most often slip into. */
const ANSWER =
  "(?:answers?|r[ée]ponse|antwort|respuesta|resposta|risposta|antwoord|odpowiedź|odpověď|ответ|відповідь|cevap|yanıt|jawaban|đáp án|उत्तर|الإجابة|คำตอบ|(?:最终|最終|正确|正確)?答案|答え|回答|정답)(?: finale?)?";
const NAMED = `(?:(?:the|my) )?(?:${QUALITY} ){0,2}${ANSWER}`;

/** From the plainest to the loosest. A looser one counts only where no plainer one stands. */
const MARKERS = [
  [
    `(?<=^|[\\n.!?。！？])[ \\t>#*_\`-]{0,12}${NAMED}${EMPHASIS}(?: is)? ?[:：]`,
    `(?<=^|\\n)[ #*_]{0,8}${NAMED}[*_ ]{0,4}(?=\\n)`,
    "(?<=^|\\n)#### ?(?=[^\\n]{1,80}$)",
    "<(?:final_)?answer>",
  ].join("|"),
  `${EMPHASIS}(?<![a-z"])${NAMED}${EMPHASIS}(?: is)? ?[:：]|\\{\\s*"(?:final_)?answer" ?:`,
  `${EMPHASIS}\\b(?:the|my) (?:${QUALITY} ){0,2}(?:answer (?:is|should be|must be|would be)|${QUALITY} (?:option|choice) is)\\b(?! not\\b)|答案[是为為]|答えは`,
].map((source) => new RegExp(source, "giu"));

const SECOND_THOUGHTS =
  /\b(?:wait|actually|oops|sorry|correction|mistake|on second thought|scratch that)\b|等等|更正|不对/iu;
const CORRECTION =
  /\bcorrection[*_]{0,3} ?:|\b(?:wait|actually|oops|sorry|no)\b[^\n]{0,60}?\b(?:it(?:['’]s| is| should be)(?! not\b| (?:correct|right|fine)\b)|I meant?|make that)\b/giu;
const ITEM = /^\s*(?:[-*•]|\d{1,2}[.)]) +(?=\S)/;

interface Place {
  marker: string;
  start: number;
  end: number;
}

/** A reply's final answer. A reply that marks none is all answer. */
export function finalAnswer(reply: string): string {
  return markedAnswer(reply) ?? reply.trim();
}

export function markedAnswer(reply: string): string | undefined {
  const text = reply.replace(/\r\n?/g, "\n").trim();
  const [plain = [], loose = [], spoken = []] = MARKERS.map((pattern) => placesOf(pattern, text));
  const box = boxesIn(text).at(-1);
  const draft = plain.at(-1) ?? loose.at(-1) ?? spoken.at(-1);
  if (!draft) return box && answerIn(box, text);

  const doubt = text.slice(draft.end).search(SECOND_THOUGHTS);
  const later = [...loose, ...spoken, ...placesOf(CORRECTION, text)].filter(({ end }) => end > draft.end + doubt);
  const chosen = (doubt > 0 && later.sort((a, b) => a.end - b.end).at(-1)) || draft;
  const isBoxLater = box && box.start >= chosen.end && (!plain.length || (doubt > 0 && box.start > draft.end + doubt));
  return isBoxLater ? answerIn(box, text) : answerAfter(chosen, text);
}

/** Boxes side by side are a list or a hedge, which the metric must see whole. */
function answerIn({ start, content }: Boxed, text: string): string {
  const before = text.slice(0, start);
  const joiner = /\}[$ ]{0,3}(,|,? or|,? and)[$ ]{0,3}$/.exec(before.slice(-20))?.[1];
  const other = joiner && boxesIn(before).at(-1)?.content;
  return `${other ? `${other}${joiner} ` : ""}${content}`.trim();
}

function placesOf(pattern: RegExp, text: string): Place[] {
  return [...text.matchAll(pattern)].map(({ 0: marker, index }) => ({
    marker,
    start: index,
    end: index + marker.length,
  }));
}

function answerAfter({ marker, end }: Place, text: string): string {
  const rest = text.slice(end);
  if (marker.startsWith("<"))
    return rest
      .split(/<\/(?:final_)?answer>/i, 1)
      .join()
      .trim();
  if (marker.startsWith("{")) return /^\s*("(?:[^"\\]|\\.)*"|\[[^\]]*\]|[^,}]*)/.exec(rest)?.[1]?.trim() ?? "";

  const lines = rest.split("\n").map((line) => line.trim());
  const first = lines.findIndex((line) => /[^\s*_`]|^```/.test(line));
  const line = lines[Math.max(first, 0)] ?? "";
  const below = lines.slice(first + 1);
  const closer = /^```\w*$/.test(line) ? "```" : line === "$$" ? "$$" : line === "\\[" ? "\\]" : undefined;
  const upTo = (index: number): string[] => below.slice(0, index < 0 ? undefined : index);
  if (closer && below.length) return upTo(below.indexOf(closer)).join("\n").trim();
  if (first > 0 && ITEM.test(line))
    return [line, ...upTo(below.findIndex((next) => !ITEM.test(next)))]
      .map((item) => item.replace(ITEM, ""))
      .join("\n");

  // Emphasis may open before the marker, and close just after it or at the end of the line.
  const open = /([*_`]+)\p{L}[^*_`]*$/u.exec(marker)?.[1];
  if (!open || first > 0) return line;
  return (line.startsWith(open) ? line.slice(open.length) : line.replace(open, "")).trim();
}
