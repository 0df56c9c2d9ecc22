// A skill's front matter. Programs differ in how strictly they read it, so it is taken line by line.

import { parseDocument } from "yaml";

const LONGEST_DESCRIPTION = 1024;
const DESCRIPTION = /^description:.*(?:\n(?:[ \t].*|(?=\n)))*/m;

export interface FrontMatter {
  /** With both lines of dashes. Empty where there is none. */
  whole: string;
  name?: string;
  description?: string;
  /** All its lines but the description's. */
  others: string;
  isStrict: boolean;
}

export function frontMatterOf(text: string): FrontMatter {
  const [whole = "", inner = ""] = /^---\n(.*?)\n---(?:\n|$)/s.exec(text) ?? [];
  const fieldOf = (entry: string | undefined): string | undefined => {
    const document = parseDocument(entry ?? "");
    const value = document.errors.length ? entry?.replace(/^\w+:/, "") : Object.values(document.toJSON() ?? {})[0];
    return value ? String(value).trim() : undefined;
  };
  return {
    whole,
    name: fieldOf(/^name:.*/m.exec(inner)?.[0]),
    description: fieldOf(DESCRIPTION.exec(inner)?.[0]),
    others: inner.replace(DESCRIPTION, "").trim(),
    isStrict: !parseDocument(inner).errors.length,
  };
}

/** Other keys can grant tools or run hooks, so only the description may change. A new one must be valid YAML. */
export function skillFault(text: string, baselineText: string): string | undefined {
  const [had, has] = [frontMatterOf(baselineText), frontMatterOf(text)];
  if (has.whole.trim() === had.whole.trim()) return undefined;
  if (
    !has.description ||
    parseDocument(DESCRIPTION.exec(has.whole)?.[0] ?? "").errors.length ||
    (had.isStrict && !has.isStrict)
  )
    return "must start with valid YAML front matter that has a description, between two lines of ---";
  if (has.description.length > Math.max(LONGEST_DESCRIPTION, had.description?.length ?? 0))
    return `has a description of over ${LONGEST_DESCRIPTION} characters`;
  const lines = ({ others }: FrontMatter): string => others.replace(/\n+/g, "\n");
  return lines(had) === lines(has) ? undefined : "changes more of its front matter than the description";
}
