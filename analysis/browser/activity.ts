import { plural, spending } from "../../core/numbers.js";
import type { Spent } from "../../core/spent.js";
import { addSpent } from "../../core/spent.js";
import { confirmationText } from "../comparison-words.js";
import type { Activity } from "../overview.js";
import { capText, explainStanding } from "../story-words.js";
import type { WorkLine } from "../works.js";
import { isLive } from "./data.js";
import { add, badge, type Child, h, keepingFocus, link, longTable, section, set } from "./dom.js";

type Unfinished = Activity["unfinished"][number];

/** Draws the box that is on show again. */
let redraw: ((activity: Activity) => void) | undefined;

export function refreshActivity(activity: Activity): void {
  keepingFocus(() => redraw?.(activity));
}

/** When the page was written, what all jobs have paid, and how the unfinished ones that are `wanted` stand. */
export function activityBox(
  activity: Activity,
  paidByFinished: Spent[],
  wanted: (job: Unfinished) => boolean,
): HTMLElement {
  const box = h("div.activity");
  redraw = ({ written_at, unfinished: all, others }) => {
    const unfinished = all
      .filter(wanted)
      .sort((a, b) => Number(b.standing?.state === "running") - Number(a.standing?.state === "running"));
    const paid = [
      ...paidByFinished,
      ...all.flatMap(({ standing }) => standing?.paid ?? []),
      ...others.map((work) => work.paid),
    ];
    const listed = others.filter(({ kind, standing }) => kind === "comparison" || standing);
    const time = new Date(written_at).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "long" });
    const shown = (table: string): number => Math.max(8, box.querySelectorAll(`table.${table} tbody tr`).length);
    const [jobsShown, othersShown] = [shown("unfinished"), shown("others")];
    box.replaceChildren();
    add(box, [
      h(
        "p.muted",
        `${isLive ? "Live, as of" : "Written"} ${time}. All work here has paid for ${spending(addSpent(paid))}.`,
      ),
      unfinished.length > 0 &&
        section(
          `Not finished: ${plural(unfinished.length, "job")}`,
          longTable("table.unfinished", ["Job", "State", "Paid so far"], unfinished, rowOf, jobsShown),
        ),
      listed.length > 0 &&
        section(
          "Comparisons and other work",
          longTable("table.others", ["Work", "State", "Paid"], listed, workRow, othersShown),
        ),
    ]);
  };
  redraw(activity);
  return box;
}

function rowOf({ page, cell, label, standing }: Unfinished): Child[] {
  const name = link("a", page, h("strong", `${cell.method} · ${cell.topology}`));
  const about = [name, h("small", `${cell.dataset} · ${cell.model} · seed ${cell.seed} `, badge(label))];
  if (!standing) return [about, "Its job.json cannot be read.", ""];
  const bar = set(h("progress"), {
    value: String(standing.done),
    max: String(standing.total || 1),
    "aria-hidden": "true",
  });
  return [about, [explainStanding(standing), bar], [spending(standing.paid), h("small", capText(standing))]];
}

function workRow({ name, kind, label, paid, standing, contests }: WorkLine): Child[] {
  const titles = contests.map(({ page, title }) => h("div", link("a", page, h("strong", title))));
  const verdicts = contests.map(({ found }) => found && h("div", confirmationText(found)));
  return [
    [titles.length ? titles : h("strong", kind), h("small", `${name} `, badge(label))],
    standing ? explainStanding(standing) : verdicts,
    [spending(paid), standing && h("small", capText(standing))],
  ];
}
