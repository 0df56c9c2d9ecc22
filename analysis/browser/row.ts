import { unique } from "../../core/lists.js";
import { plural, spending } from "../../core/numbers.js";
import type { RowsPage } from "../page/data.js";
import type { Side, TestRow } from "../rows.js";
import { changeOn, flippedRows, scoreText } from "../story-words.js";
import type { Part, Transcript, Turn } from "../transcript.js";
import { load } from "./data.js";
import { badge, type Child, fold, h, link, pill, set } from "./dom.js";

/** Longer texts start folded, so that the course of a conversation fits on a screen. */
const SHORT_TEXT = 400;
const SPEAKER_COLOURS = 6;

/** Both sides' transcripts of one test row. */
export async function rowPage(job: RowsPage, page: string, row: TestRow): Promise<Child> {
  const sides: [string, Side][] =
    row.baseline.rollout === row.deployed.rollout
      ? [["Baseline, which stayed deployed", row.baseline]]
      : [
          [job.sides[0], row.baseline],
          [job.sides[1], row.deployed],
        ];
  const columns = sides.map(async ([name, { rollout, score }]) => {
    const file = rollout === null ? undefined : job.transcripts[rollout];
    const title = h(
      "h2",
      name,
      " ",
      h(`span.status.${score >= 1 ? "accepted" : "rejected"}`, `scored ${scoreText(score)}`),
      " ",
      badge(job.label),
    );
    return h(
      "article.card.side",
      file
        ? sideView(title, await load<Transcript>(file))
        : [title, h("p.muted", "This report does not hold its transcript.")],
    );
  });

  const readable = unique([...flippedRows(job), ...job.rows]).filter((other) => hasTranscripts(job, other));
  const neighbour = (offset: number, text: string): Child => {
    const other = readable[readable.indexOf(row) + offset];
    return other && link("a", rowRoute(job, page, other), text);
  };
  const change = changeOn(row);
  return [
    h(
      "header",
      h("nav", link("a.back", page, `← ${job.title}`), neighbour(-1, "Previous row"), neighbour(1, "Next row")),
      h("h1", row.row, " ", change !== 0 && (change > 0 ? pill("better", "rose") : pill("worse", "fell"))),
    ),
    h("div.sides", await Promise.all(columns)),
  ];
}

/** One rollout's transcript, which only `view` has at hand. */
export async function rolloutPage(job: RowsPage, page: string, key: string): Promise<Child> {
  const transcript = await load<Transcript>(`${page}/${key}`);
  const title = h("h2", `In the ${transcript.phase} phase, scored ${scoreText(transcript.score)} `, badge(job.label));
  return [
    h("header", h("nav", link("a.back", page, `← ${job.title}`)), h("h1", transcript.row)),
    h("div.sides", h("article.card.side", sideView(title, transcript))),
  ];
}

/** Always four parts, which line up across the two sides. */
export function sideView(title: HTMLElement, transcript: Transcript): Child {
  const { outcome, tokens, team_facts, facts, failing_tests, feedback, answer, turns, key } = transcript;
  const speakers = unique(turns.map(({ speaker }) => speaker));
  const isPatch = /^(diff --git |--- )/.test(answer);
  return [
    h(
      "div",
      title,
      h("p.muted", `${outcome.replaceAll("_", " ")} · ${spending({ tokens, cost: null })} · rollout `, h("code", key)),
    ),
    h(
      "div",
      failing_tests.length > 0 && [
        h("h3", "Failing tests"),
        h("ul.tests", ...failing_tests.map((test) => h("li", h("code", test)))),
      ],
      feedback && [h("h3", "The scorer's feedback"), text(feedback)],
      facts.length > 0 && fold("details.rest", "Details", () => factList(facts)),
    ),
    h(
      "div",
      h("h3", isPatch ? "Patch" : "Answer"),
      isPatch ? patch(answer) : answer ? text(answer) : h("p.muted", "None was given."),
    ),
    h(
      "div",
      h("h3", "Conversation"),
      team_facts.length > 0 && factList(team_facts),
      turns.length
        ? turns.map((turn) => turnView(turn, speakers))
        : h("p.muted", "The job's folder no longer holds it."),
    ),
  ];
}

function factList(facts: [string, string][]): HTMLElement {
  return h("dl.details", ...facts.map(([name, fact]) => [h("dt", name), h("dd", fact)]));
}

function turnView({ speaker, parts }: Turn, speakers: string[]): HTMLElement {
  if (speakers.length === 1) return h("div", parts.map(partView));
  const colour = speakers.indexOf(speaker) % SPEAKER_COLOURS;
  return fold(`details.turn.speaker-${colour}`, speaker, () => parts.map(partView), true);
}

function partView({ kind, tool, text: content, pictures = [] }: Part): HTMLElement {
  const names = {
    system: "System prompt",
    heard: "Reads",
    thought: "Thinks",
    said: "Says",
    call: "Calls",
    result: "Result of",
  };
  const name = h("span.kind", names[kind], tool && [" ", h("code", tool)]);
  const open = kind === "said" || (kind !== "system" && content.length <= SHORT_TEXT);
  return fold(
    `details.part.${kind}`,
    [name, h("span.preview", content.slice(0, 300))],
    () => [content && text(content), pictures.map((src) => set(h("img"), { src, alt: "A picture of the row" }))],
    open,
  );
}

function text(content: string): HTMLElement {
  return h("pre", content.trimEnd());
}

function patch(content: string): HTMLElement {
  const kindOf = (line: string): string =>
    /^(diff |index |\+\+\+ |--- |@@)/.test(line)
      ? ".muted"
      : line.startsWith("+")
        ? ".added"
        : line.startsWith("-")
          ? ".removed"
          : "";
  const lines = content.trimEnd().split("\n");
  return h(
    "pre.patch",
    lines.map((line) => h(`span${kindOf(line)}`, `${line}\n`)),
  );
}

export function hasTranscripts({ transcripts }: RowsPage, { baseline, deployed }: TestRow): boolean {
  return [baseline, deployed].some(({ rollout }) => rollout !== null && Object.hasOwn(transcripts, rollout));
}

export function rowRoute(job: RowsPage, page: string, row: TestRow): string {
  return `${page}/${job.rows.indexOf(row)}`;
}

export function rowList(job: RowsPage, page: string, isFinished: boolean): HTMLElement {
  const flipped = flippedRows(job);
  const same = job.rows.filter((row) => changeOn(row) === 0);
  const item = (row: TestRow): HTMLElement => {
    const change = changeOn(row);
    const mark =
      change === 0 ? pill("cannot_tell", "same") : change > 0 ? pill("better", "rose") : pill("worse", "fell");
    const content = [
      mark,
      h("span.name", row.row),
      h("span.muted", `${scoreText(row.baseline.score)} → ${scoreText(row.deployed.score)}`),
    ];
    return h(
      "li",
      hasTranscripts(job, row) ? link("a.row", rowRoute(job, page, row), content) : h("span.row", content),
    );
  };
  const readable = job.rows.some((row) => hasTranscripts(job, row));
  const soFar = isFinished ? "" : `It is not finished: both sides have run ${plural(job.rows.length, "row")} so far. `;
  const hint = readable ? "Choose a row to read both transcripts side by side." : "";
  const lead = soFar + (flipped.length ? hint : soFar ? "None of those flipped." : "No row flipped.");
  return h(
    "div.card",
    lead && h("p.muted", lead),
    flipped.length > 0 && h("ul.rows", flipped.map(item)),
    same.length > 0 &&
      fold(
        "details.rest",
        `${plural(same.length, "row")} scored the same`,
        () => h("ul.rows", same.map(item)),
        !flipped.length,
      ),
  );
}
