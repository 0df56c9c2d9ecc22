import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import pLimit from "p-limit";
import pRetry from "p-retry";
import { z } from "zod";
import { messageOf, Paused } from "../../../core/errors.js";
import { hash } from "../../../core/hash.js";
import { parseOrNothing } from "../../../core/json.js";
import { settleAll } from "../../../core/lists.js";
import { head } from "../../../core/text.js";
import { cachePath } from "../../../system/cache.js";
import { writeJson } from "../../../system/files.js";
import { httpGet } from "../../../system/http.js";
import { withLock } from "../../../system/lock.js";
import type { Encyclopedia, Page } from "./tools.js";

export const WIKIPEDIA_API = "https://en.wikipedia.org/w/api.php";
export const CONTACT_ADVICE =
  'Wikipedia allows 10 requests a minute to a client that gives no contact. Set WIKIPEDIA_USER_AGENT, as in "promptgrid (you@example.com)".';
const TRIES = 5;
const MAX_WAIT_MS = 60_000;
/** Wikimedia asks clients to keep to three requests at a time. */
const AT_ONCE = 3;
/** Wikimedia allows 200 requests a minute to a client that gives a contact, and 10 to others. */
const GAP_MS = 60_000 / 180;
/** More than the page tool shows. */
const KEPT_CHARACTERS = 8000;
/** Error codes that blame the query. Any other is a fault of the service. */
const BAD_QUERY = /too.?long|syntax|invalid|missingparam|nosrsearch|regex/i;

const Titled = z.object({ title: z.string() });
const ApiPage = Titled.extend({
  missing: z.unknown().optional(),
  invalid: z.unknown().optional(),
  extract: z.string().optional(),
  pageprops: z.record(z.string(), z.unknown()).optional(),
  links: z.array(Titled).default([]),
});
const Query = z.object({ search: z.array(Titled).default([]), pages: z.array(ApiPage).default([]) });
const Reply = z.union([
  z.object({ error: z.object({ code: z.string(), info: z.string().default("") }) }),
  z.object({ query: Query }),
]);
type Reply = z.output<typeof Reply>;

/** A MediaWiki site. Its first answer to each request is kept for good, so every later rollout sees the same pages. */
export function liveWikipedia(api: string, agent: string): Encyclopedia {
  const inTurn = pLimit(AT_ONCE);
  const remember = memory(cachePath("wikipedia", hash(api)));
  let nextAt = 0;
  let outage: { error: unknown; at: number } | undefined;

  const query = (parameters: Record<string, string>): Promise<Reply> => {
    const asked = performance.now();
    return inTurn(async () => {
      // Requests that waited behind a failed one need not each find the same outage.
      if (outage && asked < outage.at) throw outage.error;
      const waitMs = Math.max(0, nextAt - performance.now());
      if (/(^|\.)wikipedia\.org$/.test(new URL(api).hostname)) nextAt = performance.now() + waitMs + GAP_MS;
      if (waitMs) await sleep(waitMs);
      return request(api, agent, parameters).catch((error) => {
        outage = { error, at: performance.now() };
        throw error;
      });
    });
  };

  const lookUp = (title: string, part: "start" | "whole"): Promise<Page | null> =>
    remember([part, title], async () => {
      const reply = await query({
        titles: title,
        redirects: "1",
        prop: "extracts|pageprops|links",
        explaintext: "1",
        ppprop: "disambiguation",
        plnamespace: "0",
        pllimit: "5",
        ...(part === "start" && { exsentences: "2" }),
      });
      const page = toPage(reply);
      // A page reads the same under each title that leads to it.
      return page && remember([part, "page", page.title], async () => page);
    });

  return {
    page: async (title) => (await lookUp(title, "whole")) ?? undefined,
    async search(text, count) {
      const found = await remember(["search", text], async () => {
        const reply = await query({ list: "search", srsearch: text, srlimit: "10", srprop: "" });
        return "error" in reply ? { refused: reply.error.info } : reply.query.search.map((hit) => hit.title);
      });
      if ("refused" in found) return found;
      const pages = await settleAll(found.slice(0, count).map((title) => lookUp(title, "start")));
      return pages.filter((page) => page !== null);
    },
  };
}

function toPage(reply: Reply): Page | null {
  const page = "query" in reply ? reply.query.pages[0] : undefined;
  if (!page || page.missing || page.invalid) return null;
  const options = page.pageprops && "disambiguation" in page.pageprops && page.links.map((link) => link.title);
  return { title: page.title, text: head(page.extract?.trim() ?? "", KEPT_CHARACTERS), ...(options && { options }) };
}

/** Retries here, and then pauses. An `Outage` would have the whole team run, and be paid for, again. */
async function request(api: string, agent: string, parameters: Record<string, string>): Promise<Reply> {
  const url = new URL(api);
  const all = { action: "query", format: "json", formatversion: "2", ...parameters };
  for (const [name, value] of Object.entries(all)) url.searchParams.set(name, value);
  const ask = async (tries: number): Promise<z.infer<typeof Reply>> => {
    const response = await httpGet(url.href, { "user-agent": agent });
    const body = await response.text();
    const wait = Number(response.headers.get("retry-after"));
    if (!response.ok && tries < TRIES)
      await sleep(response.headers.has("retry-after") && wait >= 0 ? Math.min(MAX_WAIT_MS, wait * 1000) : 0);
    if (!response.ok) throw new Error(`HTTP ${response.status}`);
    const reply = Reply.safeParse(parseOrNothing(body)).data;
    if (!reply) throw new Error("its reply is not that of a MediaWiki API");
    if ("error" in reply && !BAD_QUERY.test(reply.error.code)) throw new Error(reply.error.code);
    return reply;
  };
  return pRetry(ask, { retries: TRIES - 1, minTimeout: 250 }).catch((error: unknown) => {
    const fix = messageOf(error) === "HTTP 429" ? CONTACT_ADVICE : "Run the same command again later.";
    throw new Paused(
      `Wikipedia cannot be reached (${messageOf((error as Error).cause ?? error)}), and no row was scored without it.\n` +
        `${fix} Without a network, use --wikipedia offline.`,
    );
  });
}

/** A cache on disk in which the first writer wins, even between processes. */
function memory(folder: string): <T>(key: string[], make: () => Promise<T>) => Promise<T> {
  return async (key, make) => {
    const name = hash(key);
    const path = join(folder, name.slice(0, 2), `${name}.json`);
    const read = (): unknown => existsSync(path) && parseOrNothing(readFileSync(path, "utf8"));
    const fill = async (): Promise<void> => {
      if (!read()) writeJson(path, { schema: "promptgrid/wikipedia@1", key, value: await make() });
    };
    if (!read()) await withLock(path, fill);
    return (read() as { value: never }).value;
  };
}
