import { posix } from "node:path";
import { unique } from "../core/lists.js";

/** One file's part of a git diff. A created file has no `from`, and a deleted one no `to`. */
export interface FileChange {
  from?: string;
  to?: string;
  text: string;
}

const ESCAPES: Record<string, string> = { a: "\x07", b: "\b", t: "\t", n: "\n", v: "\v", f: "\f", r: "\r" };

/** Reads a path as diffs write it: in C quotes, or bare and perhaps followed by a tab and a date. */
function unquote(text: string): string {
  if (!text.startsWith('"')) return text.replace(/[\t\r].*/s, "");
  const bytes = Buffer.from(text.slice(1, text.lastIndexOf('"')))
    .toString("latin1")
    .replace(/\\([0-7]{3}|.)/g, (_all, code: string) =>
      code.length === 3 ? String.fromCharCode(Number.parseInt(code, 8)) : (ESCAPES[code] ?? code),
    );
  return Buffer.from(bytes, "latin1").toString();
}

function withoutPrefix(path: string): string {
  return path.slice(path.indexOf("/") + 1);
}

/** Without a rename both names on a `diff --git` line are the same, so the second is its later half. */
function headerPath(line: string): string {
  const names = line.slice("diff --git ".length).replace(/\r$/, "");
  return withoutPrefix(unquote(names.slice(Math.ceil(names.length / 2))));
}

/** Splits before each `diff --git` line. A `^` would also match after a carriage return. */
export function sectionsOf(patch: string): string[] {
  return patch.split(/(?<=\n)(?=diff --git )/).filter((text) => text.startsWith("diff --git "));
}

export function changesOf(patch: string): FileChange[] {
  return sectionsOf(patch).map((text) => {
    const header = (text.split("\n@@ ", 1)[0] ?? "").split("\n");
    const field = (name: string): string | undefined => {
      const line = header.find((candidate) => candidate.startsWith(name));
      return line && unquote(line.slice(name.length));
    };
    const path = headerPath(header[0] ?? "");
    const created = field("new file mode ") ?? field("copy from ");
    return {
      from: created ? undefined : (field("rename from ") ?? path),
      to: field("deleted file mode ") ? undefined : (field("rename to ") ?? field("copy to ") ?? path),
      text,
    };
  });
}

/** Every path in the repository that `git apply` or `patch -p1` might touch for this text. */
export function touchedPaths(patch: string): string[] {
  const lines = patch.split("\n").map((line) => line.trimStart());
  const named = lines.flatMap((line) => {
    const label = /^(?:---|\+\+\+|\*\*\*|Index:) /.exec(line)?.[0];
    const path = label && unquote(line.slice(label.length).trimStart());
    return path && path !== "/dev/null" && path.includes("/") ? [withoutPrefix(path)] : [];
  });
  const declared = changesOf(patch).flatMap(({ from, to }) => [from ?? [], to ?? []].flat());
  const paths = [...declared, ...named].map((path) => posix.normalize(path));
  return unique(paths.filter((path) => !/^(\/|\.\.?(\/|$))|\0/.test(path)));
}

/** A patch, less what depends on the repository that it was taken from. */
function essence(patch: string): string {
  return patch.replace(/\nindex [0-9a-f]+\.\.[0-9a-f]+( \d+)?(?=\n)/g, "").replace(/(\n@@ [-+\d, ]+ @@)[^\n]*/g, "$1");
}

export function sameChange(a: string, b: string): boolean {
  return essence(a) === essence(b);
}

/** In a team's vote, white space does not tell two patches apart. */
export function sameVote(a: string, b: string): boolean {
  const squeezed = (patch: string): string => essence(patch).trim().replace(/\s+/g, " ");
  return squeezed(a) === squeezed(b);
}

/** Each hunk's text before and after. */
export function hunksOf({ text }: FileChange): { before: string; after: string }[] {
  return text
    .split(/(?<=\n)@@ [^\n]*\n/)
    .slice(1)
    .map((hunk) => {
      const lines = hunk.split(/(?<=\n)/);
      const side = (sign: string): string =>
        lines
          .map((line, index) => (lines[index + 1]?.startsWith("\\") ? line.slice(0, -1) : line))
          .filter((line) => line.startsWith(" ") || line.startsWith(sign))
          .map((line) => line.slice(1))
          .join("");
      return { before: side("-"), after: side("+") };
    });
}
