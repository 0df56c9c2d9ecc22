import { head } from "../../../core/text.js";
import type { Tool } from "../../../core/tool.js";
import { definitionIn } from "../shared/definitions.js";

const PAGE_CHARACTERS = 4000;
const MAX_QUERY = 300;
const MAX_HITS = 10;

export interface Page {
  title: string;
  text: string;
  /** On a disambiguation page, the titles that it points to. */
  options?: string[];
}

/** Wikipedia, or a stand-in for it. */
export interface Encyclopedia {
  /** The best pages, each with its first two sentences, or why the query was refused. */
  search(query: string, count: number): Promise<Page[] | { refused: string }>;
  page(title: string): Promise<Page | undefined>;
}

export function wikipediaTools(encyclopedia: Encyclopedia): Tool[] {
  const search: Tool["call"] = async ({ query, top_k = 3 }) => {
    const text = String(query).trim().replace(/\s+/g, " ");
    if (!text || text.length > MAX_QUERY) return `ERROR: the query must have 1 to ${MAX_QUERY} characters.`;
    const hits = await encyclopedia.search(text, Math.min(MAX_HITS, Math.max(1, Number(top_k))));
    if ("refused" in hits) return `ERROR: the search was refused: ${hits.refused}`;
    const line = ({ title, text, options }: Page): string =>
      `- ${title}: ${options ? `a disambiguation page. ${choices(options, 3)}` : text.replace(/\s+/g, " ")}`;
    return hits.map(line).join("\n") || "No page matches that query.";
  };
  const read: Tool["call"] = async (input) => {
    const title = String(input.title)
      .replace(/[\s_]+/g, " ")
      .trim();
    // No title can hold these characters, and the API would read "|" as a list.
    const page = /^[^|<>[\]{}\p{Cc}]{1,255}$/u.test(title) ? await encyclopedia.page(title) : undefined;
    if (!page) return `ERROR: there is no page titled "${head(title, 255)}". Search for the exact title first.`;
    if (page.options) return `ERROR: "${page.title}" is a disambiguation page. ${choices(page.options, 5)}`;
    return page.text.length > PAGE_CHARACTERS ? `${head(page.text, PAGE_CHARACTERS)}...` : page.text;
  };
  return [
    { ...definitionIn("tasks/benchmarks/hotpotqa/tools.yaml", "wikipedia_search"), call: search },
    { ...definitionIn("tasks/benchmarks/hotpotqa/tools.yaml", "wikipedia_page"), call: read },
  ];
}

function choices(options: string[], count: number): string {
  return `Options: ${options.slice(0, count).join("; ")}`;
}
