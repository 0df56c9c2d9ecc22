import { canonical } from "../core/hash.js";
import { isRecord } from "../core/json.js";
import { unique } from "../core/lists.js";
import { head } from "../core/text.js";

const SHOWN = 70;

/** A line for each of the first places where two identities differ. Empty when they are the same. */
export function differences(stored: unknown, wanted: unknown): string {
  return differencesAt("", stored, JSON.parse(canonical(wanted)))
    .slice(0, 8)
    .join("\n");
}

function differencesAt(path: string, stored: unknown, wanted: unknown): string[] {
  if (canonical(stored) === canonical(wanted)) return [];
  if (isRecord(stored) && isRecord(wanted)) {
    return unique([...Object.keys(stored), ...Object.keys(wanted)]).flatMap((key) =>
      differencesAt(path ? `${path}.${key}` : key, stored[key], wanted[key]),
    );
  }
  const [was = "", is = ""] = [stored, wanted].map((value) => canonical(value) ?? "not set");
  // Long texts and lists are shown from just before the place where they part.
  let same = 0;
  while (same < was.length && was[same] === is[same]) same++;
  const from = same < SHOWN - 20 ? 0 : same - 20;
  return [`  ${path}: was ${excerpt(was, from)}, is now ${excerpt(is, from)}`];
}

function excerpt(text: string, from: number): string {
  return `${from ? "…" : ""}${head(text.slice(from), SHOWN)}${text.length > from + SHOWN ? "…" : ""}`;
}
