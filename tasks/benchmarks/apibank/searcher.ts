import type { SCORERS } from "../../settings.js";
import { parseJson } from "../python/parse.js";
import { words } from "../python/text.js";
import { type Dict, equal, toJson, type Value } from "../python/values.js";
import type { Description } from "./classes.js";
import { type Dialogue, type Level, type Step, stepsOf, withoutSearchText } from "./dialogues.js";
import type { Embedder } from "./embedder.js";

export const SEARCHER = "ToolSearcher";

/** Whether a search for `keywords` finds what the recorded one found. */
export type SearchJudge = (level: Level, keywords: string, gold: Omit<Step, "name">) => Promise<boolean>;

/**
 * `keyword` wants the recorded keywords. `official` repeats any search that the level's dialogues record, and
 * otherwise takes the nearest of the APIs that those searches found. `upstream` always takes the nearest class.
 */
export function searchJudge(
  scorer: (typeof SCORERS)[number],
  dialogues: Dialogue[],
  descriptions: Record<Level, Description[]>,
  embedder: Embedder,
): SearchJudge {
  return async (level, keywords, gold) => {
    if (scorer === "keyword") return plain(keywords) === plain(gold.arguments.get("keywords"));
    const searches = dialogues
      .flatMap((dialogue) => (scorer === "official" && dialogue.level === level ? stepsOf(dialogue.turns) : []))
      .filter((step) => step.name === SEARCHER);
    const recorded = searches.find((step) => plain(step.arguments.get("keywords")) === plain(keywords));
    const catalogue =
      scorer === "official" && level === 2
        ? searches.flatMap((step) => [step.result.get("output") ?? []].flat(1))
        : descriptions[level].map((description) => parseJson(JSON.stringify(description)) ?? null);
    const found = recorded ? recorded.result.get("output") : await nearest(keywords, catalogue, level, embedder);
    const wanted = withoutSearchText(gold.result.get("output") ?? null);
    return found !== undefined && gold.result.get("exception") == null && equal(withoutSearchText(found), wanted);
  };
}

function plain(keywords: Value | undefined): string {
  return words(keywordText(keywords).toLowerCase()).join(" ");
}

export function keywordText(keywords: Value | undefined): string {
  return typeof keywords === "string" ? keywords : toJson(keywords ?? null);
}

async function nearest(
  keywords: string,
  catalogue: Value[],
  level: Level,
  embedder: Embedder,
): Promise<Value | undefined> {
  const byName = new Map<Value | undefined, Dict>();
  for (const api of catalogue) if (api instanceof Map && !byName.has(api.get("name"))) byName.set(api.get("name"), api);
  byName.delete(SEARCHER);
  const apis = [...byName.values()];
  const best = apis[await embedder.nearest(keywords, apis.map(searchText))];
  const [parameters, login] = [best?.get("input_parameters"), byName.get("GetUserToken")];
  return best && login && level !== 3 && parameters instanceof Map && parameters.has("token") ? [login, best] : best;
}

/** By default the name in small words, joined to the description without a space, as API-Bank does it. */
function searchText(api: Dict): string {
  const name = String(api.get("name")).replace(/[A-Z]/g, " $&").trim().toLowerCase();
  return String(api.get("desc_for_search") ?? name + api.get("description"));
}
