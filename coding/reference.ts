import { quote } from "shlex";
import type { Solution } from "../core/task.js";
import { changesOf, type FileChange, hunksOf } from "./diff.js";
import type { CodingRow } from "./row.js";

type Call = Solution["calls"][number];

const MAX_EDITS = 12;
const IDLE_EDIT = "# Reviewed: this code looks correct.\n";

function editsFor(change: FileChange): Call[] {
  const { from, to: path } = change;
  if (!path || (from && from !== path)) return [];
  return hunksOf(change).map(({ before, after }) =>
    before
      ? { name: "str_replace", arguments: { path, old: before, new: after } }
      : { name: "file_write", arguments: { path, content: after } },
  );
}

/**
 * The gold patch as tool calls, and an edit in the same place that changes nothing.
 * A hunk's text may occur twice in its file, so unless `editsSuffice`, a last call applies what the edits missed.
 */
export function referenceFor(row: CodingRow, editsSuffice: boolean): { right: Solution; wrong: Solution } {
  const changes = changesOf(row.patch);
  const edits = changes.flatMap(editsFor);
  const first = edits.find((call) => call.name === "str_replace")?.arguments;
  const path = String(first?.path ?? changes[0]?.to ?? "notes.txt");
  const read: Call = { name: "file_read", arguments: { path, limit: 40 } };
  const idle: Call = first
    ? { name: "str_replace", arguments: { ...first, new: IDLE_EDIT + first.old } }
    : { name: "file_write", arguments: { path, content: IDLE_EDIT } };

  const shell = `printf %s ${quote(row.patch)} | git apply --whitespace=nowarn`;
  const command = `git checkout -q . && git clean -fdq && ${shell}`;
  const finish: Call[] = editsSuffice ? [] : [{ name: "shell_exec", arguments: { command } }];
  return {
    right: {
      calls: [read, ...edits.slice(0, editsSuffice ? undefined : MAX_EDITS), ...finish],
      reply: `I changed ${path} to resolve the issue.\n\n\`\`\`diff\n${row.patch}\`\`\``,
      shell,
    },
    wrong: {
      calls: [read, idle],
      reply: `I looked at ${path} and left a note there.\n\n\`\`\`diff\n+${IDLE_EDIT}\`\`\``,
      shell: `printf %s ${quote(IDLE_EDIT)} >> ${quote(path)}`,
    },
  };
}
