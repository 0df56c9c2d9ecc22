import type { Message } from "../../../core/chat.js";
import type { Grade } from "../../../core/rollout.js";
import { type Episode, lastReply, type Solution } from "../../../core/task.js";
import type { Tool } from "../../../core/tool.js";

/** The last reply, without thinking that the server left in it. */
export function finalText(conversation: readonly Message[]): string {
  return (
    lastReply(conversation)
      .split(/<\/think>/i)
      .at(-1) ?? ""
  );
}

/** An episode whose answer is a part of the last reply. */
export function textEpisode(message: string, tools: Tool[], extract: (reply: string) => string): Episode {
  return { message, tools, answer: async (conversation) => ({ text: extract(finalText(conversation)) }) };
}

/** The first group of a global pattern's last match. */
export function lastMatch(text: string, pattern: RegExp): string | undefined {
  return [...text.matchAll(pattern)].at(-1)?.[1];
}

export interface FencedBlock {
  label: string;
  body: string;
}

/** A reply's closed code blocks, in order, each without the indentation of its fence. */
export function fencedBlocks(text: string): FencedBlock[] {
  const blocks: FencedBlock[] = [];
  let open: { label: string; indent: number; lines: string[] } | undefined;
  for (const line of text.split(/\r?\n/)) {
    const fence = line.includes("```") ? line.indexOf("```") : line.length;
    const [before, rest] = [line.slice(0, fence), line.slice(fence).trimEnd()];
    const label = /^`{3,} ?([\w+#-]*)$/.exec(rest)?.[1]?.toLowerCase();
    if (open) {
      const closes = rest !== "" && (label === "" || !before.trim());
      const kept = closes ? before : line;
      open.lines.push(kept.slice(Math.min(open.indent, kept.search(/[^ ]|$/))));
      if (!closes) continue;
      blocks.push({ label: open.label, body: open.lines.join("\n").trimEnd() });
      open = undefined;
      // A fence with a label also opens the next block.
      if (!label) continue;
    }
    const inline = label === undefined ? /^```(json|python|py)?(.+)```/.exec(rest) : null;
    if (inline) blocks.push({ label: inline[1] ?? "", body: inline[2]?.trim() ?? "" });
    else if (label !== undefined) open = { label, indent: before.trim() ? 0 : fence, lines: [] };
  }
  return blocks;
}

/** The grade of a reply that held no answer. `details` gives other averaged figures their value. */
export function noAnswer(wanted: string, details: Grade["details"] = {}): Grade {
  return {
    score: 0,
    feedback: `No answer was found. The reply needs ${wanted}.`,
    details: { extracted: 0, ...details },
  };
}

/** The grade of an answer. Without a `fault` it is right. */
export function graded(fault: string | undefined, details: Grade["details"] = {}): Grade {
  return { score: fault ? 0 : 1, feedback: fault ?? "Correct.", details: { extracted: 1, ...details } };
}

/** A reference that needs no tool call. */
export function replies(right: string, wrong: string): { right: Solution; wrong: Solution } {
  return { right: { calls: [], reply: right }, wrong: { calls: [], reply: wrong } };
}
