import { at, groupBy } from "../../core/lists.js";
import { percent, spending } from "../../core/numbers.js";
import { shortName } from "../charts/chart.js";
import { jobCharts } from "../charts/job.js";
import { checkTable } from "../check-table.js";
import { classTables } from "../class-tables.js";
import type { Change, Step, TeamPoint } from "../lineage.js";
import type { JobPage } from "../page/data.js";
import type { Story } from "../story.js";
import {
  changesHeading,
  EDIT_COLUMNS,
  EDIT_EFFECTS,
  editCells,
  explainConfirmation,
  explainNoChange,
  explainParts,
  explainUnfinished,
  factsOf,
  hasSearched,
  listedSteps,
  originOf,
  roleOfStep,
  SEARCH_SCORES,
  scoreText,
  standingOf,
  statusText,
  WITHHELD_NOTE,
} from "../story-words.js";
import { wordDiff } from "../word-diff.js";
import { explainPower, explainVerdict } from "../words.js";
import { badge, banner, type Child, fold, h, link, longTable, pill, section, set } from "./dom.js";
import { figure } from "./figure.js";
import { rowList } from "./row.js";

export function jobPage(job: JobPage, page: string, back: string): Child {
  const { cell, label, nonconformance_reasons: reasons, ablation, notes } = job;
  const charts = jobCharts(job);
  const marked = (title: string): Child => [title, " ", badge(label)];
  return [
    h(
      "header",
      h("nav", link("a", back, "← All results")),
      h("h1", job.title),
      h("p.muted", `${cell.dataset} · ${cell.model} · seed ${cell.seed} · `, h("code", job.job)),
    ),
    banner(label, label === "non-conformant" && reasons.length > 0 && ` Here, ${reasons.join("; ")}.`),
    job.withheld && h("p.banner", WITHHELD_NOTE),
    ...job.cautions.map((text) => h("p.banner", text)),
    outcome(job),
    job.best && hasSearched(job) && section(changesHeading(job), changes(job.best, job)),
    job.edits.length > 0 &&
      section(marked("Edits weighed"), [
        longTable("table.edits", EDIT_COLUMNS, job.edits, editCells),
        h("p.muted", EDIT_EFFECTS),
      ]),
    charts.ablation &&
      h(
        "section",
        figure(charts.ablation),
        ablation?.warnings.map((text) => h("p.muted", text)),
      ),
    ...[checkTable(job.checks) ?? [], classTables(job)].flat().map(({ title, columns, rows: cells }) =>
      section(
        marked(title),
        longTable("table.classes", columns, cells, (row) => row, 12),
      ),
    ),
    job.rows.length > 0 && section(marked("Test rows that flipped"), rowList(job, page, job.status === "completed")),
    job.teams.length > 0 &&
      section(marked("Teams tried"), h("div.charts", charts.teams && figure(charts.teams), teams(job))),
    latest(job, page),
    job.lineage.length > 0 &&
      hasSearched(job) &&
      section(marked("The search"), charts.progress && figure(charts.progress), lineage(job)),
    notes.length > 0 && section("Notes", h("ul.notes", ...notes.map((text) => h("li", text)))),
  ];
}

function outcome(story: Story): HTMLElement {
  const { figures } = story;
  const verdict = figures && [pill(figures.verdict), " ", explainVerdict(figures), h("small", explainPower(figures))];
  const facts = factsOf(story).map(({ name, value, detail }) =>
    h("div", h("dt", name), h("dd", h("strong", value), h("small", detail))),
  );
  const confirmed =
    story.confirmation &&
    h("p.confirmation", h("strong", `Compared further: ${story.confirmation.verdict}. `), explainConfirmation(story));
  return h(
    "div.card",
    h("p.lead", verdict ?? explainUnfinished(story)),
    confirmed,
    explainParts(story).map((text) => h("p.confirmation", text)),
    story.parts.flatMap(({ contests }) =>
      contests.map(({ page }) => h("p", link("a", page, "The comparison's own page"))),
    ),
    h("dl.facts", facts),
  );
}

function latest({ latest: rollouts = [], lineage: steps }: JobPage, page: string): Child {
  const items = rollouts.map(({ key, phase, row, candidate, score }) => {
    const number = steps.find((step) => step.candidate === candidate)?.number;
    const about = h("span.muted", `${phase}, #${number ?? "?"}, scored ${scoreText(score)}`);
    return h("li", link("a.row", `${page}/rollout-${key}`, h("span.name", row), about));
  });
  return items.length > 0 && section("Latest rollouts", h("div.card", h("ul.rows", items)));
}

function changes({ team, seed_team, changes: texts }: NonNullable<Story["best"]>, story: Story): Child {
  if (team === seed_team && !texts.length) return h("p.card.muted", explainNoChange(story));
  const moved =
    team !== seed_team &&
    h("div.change", h("h3", h("code", "team")), h("pre", h("del", seed_team), " ", h("ins", team)));
  return h("div.card", h("p.key.muted", h("ins", "added"), " ", h("del", "removed")), moved, texts.map(diff));
}

function diff({ component, before, after }: Change): HTMLElement {
  const pieces = wordDiff(before, after).map(({ kind, text }) =>
    kind === "same" ? text : h(kind === "added" ? "ins" : "del", text),
  );
  return h("div.change", h("h3", h("code", component)), h("pre", pieces));
}

function teams({ teams: points }: Story): HTMLElement {
  const row = (point: TeamPoint): Child[] => [
    [h("strong", shortName(point.team)), h("small", standingOf(point))],
    percent(point.score),
    spending(point),
  ];
  return longTable("table.teams", ["Team", "Score", "Per rollout"], points, row, 5);
}

/** Each step sits below its first parent. Indentation stops growing where a long chain would run out of room. */
function lineage(story: Story): HTMLElement {
  const { listed, folded } = listedSteps(story);
  const parentOf = ({ parents }: Step): Step | undefined => listed.find(({ number }) => number === parents[0]);
  const children = new Map(
    groupBy(listed, (step) => parentOf(step)?.number ?? null).map((steps) => [parentOf(at(steps, 0)), steps]),
  );
  const item = (step: Step, depth: number): HTMLElement =>
    set(h("li", stepView(step, story)), { style: `--depth: ${Math.min(depth, 8)}` });
  const below = (parent: Step | undefined, depth: number): Child =>
    children.get(parent)?.map((step) => [item(step, depth), below(step, depth + 1)]);
  return h(
    "div.card",
    h("h3", "Lineage"),
    h("p.muted", "Every proposal, under the candidate that it came from. Open one to see its edit. ", SEARCH_SCORES),
    h("ol.lineage", below(undefined, 0)),
    folded.map(({ remark, steps }) =>
      fold("details.rest", remark, () => h("ol.lineage", ...steps.map((step) => item(step, 0)))),
    ),
  );
}

function stepView(step: Step, story: Story): HTMLElement {
  const [{ best }, role] = [story, roleOfStep(step, story)];
  const { number, status, score, reason, team } = step;
  const title = [
    h("strong", `#${number}`),
    h(`span.status.${status}`, statusText(step)),
    score !== null && h("strong", percent(score)),
    role && h(step.deployed || !story.selection ? "span.status.winner" : "span.status", role),
    h("span.muted", [originOf(step), team !== best?.seed_team && team].filter(Boolean).join(", ")),
  ];
  const summary = h("span.step", h("span.title", title), status !== "seed" && h("small", reason));
  return step.changes.length ? fold("details", summary, () => step.changes.map(diff)) : h("div.leaf", summary);
}
