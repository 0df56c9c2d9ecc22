import { messageOf } from "../../core/errors.js";
import type { Activity } from "../overview.js";
import type { ComparisonPage, JobPage } from "../page/data.js";
import { refreshActivity } from "./activity.js";
import { auditPage } from "./audit.js";
import { comparisonPage } from "./comparison.js";
import { isLive, load, reload, startPage } from "./data.js";
import { add, type Child, h, keepingFocus, link, set } from "./dom.js";
import { jobPage } from "./job.js";
import { overviewPage } from "./overview.js";
import { rolloutPage, rowPage } from "./row.js";

const POLL_MS = 2000;

/** What a reader has done to a page, which it gets back on the way back or when its data changes. */
interface Place {
  top: number;
  height: number;
  /** Whether each part that opens is open, by its title. */
  folds: [string, boolean][];
}

/** The overview's filters, kept for the way back to it. */
let filters = new URLSearchParams();
const places = new Map<string, Place>();
let shown = "";

/** The routes are `?filters`, a job's or a comparison's page, `PAGE/row` and `PAGE/rollout-…`. */
async function view(route: string): Promise<Child> {
  if (document.getElementById("audit")) return auditPage(route);
  const [, page, row, key] = /^((?:job|comparison)-[0-9a-f]+)(?:\/(\d+)|\/rollout-(\w+))?$/.exec(route) ?? [];
  if (!page) {
    filters = new URLSearchParams(route);
    return overviewPage(filters);
  }
  const job = await load<JobPage | ComparisonPage>(page);
  if (key) return rolloutPage(job, page, key);
  const testRow = job.rows[Number(row)];
  if (testRow) return rowPage(job, page, testRow);
  return "looks" in job ? comparisonPage(job, page, `?${filters}`) : jobPage(job, page, `?${filters}`);
}

function titleOf(fold: HTMLDetailsElement): string {
  return (fold.querySelector("summary strong") ?? fold.querySelector("summary"))?.textContent ?? "";
}

function here(): Place {
  const folds = [...document.querySelectorAll("details")].map((fold): [string, boolean] => [titleOf(fold), fold.open]);
  return { top: scrollY, height: document.querySelector("main")?.offsetHeight ?? 0, folds };
}

/** Each entry of the history has a name of its own, since one route may be visited twice. */
function entryName(): string {
  if (!history.state) history.replaceState(String(Math.random()), "");
  return history.state;
}

async function show(cause: "load" | "navigation" | "change"): Promise<void> {
  const { hash } = location;
  if (cause !== "change") startPage();
  const content = await view(hash.slice(1)).catch((error: unknown) =>
    h(
      "header",
      h("nav", link("a", "?", "← All results")),
      h("h1", "This page cannot be shown"),
      h("p", messageOf(error)),
    ),
  );
  if (hash !== location.hash) return;
  places.set(shown, here());
  shown = entryName();
  const place = places.get(shown);
  // Charts are drawn later. Until then the page keeps its height, or there would be nowhere to scroll to.
  const main = set(add(h("main"), content), place ? { style: `min-height: ${place.height}px` } : {});
  const folds = new Map(place?.folds);
  for (const fold of main.querySelectorAll("details")) fold.open = folds.get(titleOf(fold)) ?? fold.open;
  keepingFocus(() => document.querySelector("main")?.replaceWith(main), cause === "change");
  document.getElementById("vg-tooltip-element")?.classList.remove("visible");
  const title = main.querySelector("h1");
  document.title = `${title?.firstChild?.textContent} – promptgrid`;
  if (cause !== "load") scrollTo(0, place?.top ?? 0);
  if (cause === "navigation" && title) set(title, { tabindex: "-1" }).focus({ preventScroll: true });
}

async function keepCurrent(): Promise<void> {
  try {
    const changed = document.hidden ? [] : await reload();
    document.body.classList.remove("unreachable");
    if (changed.some((name) => name !== "activity")) await show("change");
    else if (changed.length) refreshActivity(await load<Activity>("activity"));
  } catch {
    document.body.classList.add("unreachable");
  }
  setTimeout(() => void keepCurrent(), POLL_MS);
}

history.scrollRestoration = "manual";
addEventListener("hashchange", () => void show("navigation"));
void show("load").then(() => isLive && setTimeout(() => void keepCurrent(), POLL_MS));
