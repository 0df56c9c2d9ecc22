// What reflection is told of the search so far. A few examples cannot show it.

import { changedComponents, textOf } from "../../core/candidate.js";
import { tokensOf } from "../../core/chat.js";
import type { Lab } from "../../core/lab.js";
import { at, groupBy, mean, sortedBy, sum, unique } from "../../core/lists.js";
import { failed, type Rollout } from "../../core/rollout.js";
import { clip } from "../../core/text.js";
import type { Edit } from "../shared/edits.js";
import { bullets } from "../shared/prompts.js";
import { tracesOf } from "../shared/traces.js";
import type { Stem, Trial } from "./drafts.js";
import type { EditPool } from "./edit-pool.js";

const SHORT_ANSWER = 60;
const MOST_TOOLS = 6;

/** A stem's trials, and what they show, in a few lines and in more. */
export interface History {
  trials: readonly Trial[];
  brief: string;
  full: string;
}

export function historyOf({ stem, trials }: EditPool, all: readonly Trial[]): History {
  const failures = trials.map(({ rollout }) => rollout).filter(failed);
  const [counts, edits] = [countsIn(failures), editsIn(trials)];
  const describe = (most: number): string =>
    [
      `So far ${failures.length} of ${trials.length} rollouts fell short.`,
      counts.length && `Of those:\n${bullets(counts.slice(0, most + 2))}`,
      edits.length && `With these edits, against the same rows without:\n${bullets(edits.slice(0, most))}`,
    ]
      .filter(Boolean)
      .join("\n");
  return { trials, brief: describe(3), full: `${describeStems(stem, all)}\n${describe(8)}`.trim() };
}

/** What recurs in a stem's failures: each line of feedback, each short answer, and the two as a pair. */
function countsIn(failures: readonly Rollout[]): string[] {
  const said = failures.flatMap(({ answer, feedback, outcome }) => {
    const lines = unique(feedback.split("\n").filter(Boolean)).map((line) => JSON.stringify(clip(line, 160)));
    const isShort = answer && answer.length <= SHORT_ANSWER && !answer.includes("\n");
    const answered = `answered ${JSON.stringify(answer)}`;
    return [
      ...(isShort ? [answered, ...lines.slice(0, 1).map((line) => `${answered} and had the feedback ${line}`)] : []),
      ...lines.slice(0, 12).map((line) => `had the feedback ${line}`),
      ...(outcome === "answered" ? [] : [`ended as ${outcome}`]),
    ];
  });
  const recurring = groupBy(said, (text) => text).filter(({ length }) => length > 1);
  return sortedBy(recurring, ({ length }) => length).map((same) => `${same.length} ${same[0]}`);
}

/** The edits that changed the most scores, each against the same rows without it. */
function editsIn(trials: readonly Trial[]): string[] {
  const changes = new Map<Edit, number[]>();
  for (const same of groupBy(trials, ({ rollout }) => rollout.row).filter(({ length }) => length > 1))
    for (const edit of unique(same.flatMap(({ edits }) => edits))) {
      const having = same.filter(({ edits }) => edits.includes(edit));
      const lacking = same.filter((trial) => !having.includes(trial));
      if (!changes.has(edit)) changes.set(edit, []);
      if (lacking.length) changes.get(edit)?.push(scoreOf(having) - scoreOf(lacking));
    }
  const records = [...changes].flatMap(([{ text }, rows]) => {
    const [up, down] = [rows.filter((by) => by > 0).length, rows.filter((by) => by < 0).length];
    const line = `${up} better, ${down} worse of ${rows.length} rows: ${clip(text.trim(), 200)}`;
    return text && rows.length > 1 ? { line, size: Math.abs(up - down) + rows.length / 10 } : [];
  });
  return sortedBy(records, ({ size }) => size).map(({ line }) => line);
}

function scoreOf(trials: readonly Trial[]): number {
  return mean(trials.map(({ rollout }) => rollout.score));
}

/** How the whole texts have scored, with the latest other rewrite in full. */
function describeStems(stem: Stem, trials: readonly Trial[]): string {
  const scored = (one: Stem): string => {
    const fair = trials.filter((trial) => trial.stem === one && !trial.isOwnRow);
    return fair.length ? `${Math.round(100 * scoreOf(fair))}% on ${fair.length} new rows` : "no new rows yet";
  };
  const stems = unique(trials.map((trial) => trial.stem));
  const rival = stems.findLast((one) => one !== stem && one.parent);
  if (!rival && !stem.parent) return "";
  const first = at(stems, 0);
  const texts =
    rival && changedComponents(first.candidate, rival.candidate).map((name) => textOf(rival.candidate, name));
  return [
    `The first text scored ${scored(first)}.`,
    stem.parent && `The current one scored ${scored(stem)}.`,
    rival && `This other rewrite scored ${scored(rival)}:\n<other>\n${texts?.join("\n\n")}\n</other>`,
  ]
    .filter(Boolean)
    .join(" ");
}

export async function describeSpending(lab: Lab, rollouts: readonly Rollout[]): Promise<string> {
  const lines = (await tracesOf(lab, rollouts)).map(({ rollout: { usage }, entries }, index) => {
    const calls = entries.flatMap((entry) => entry.calls ?? []);
    const returned = (id: string): number => entries.find(({ call_id }) => call_id === id)?.content.length ?? 0;
    const tools = groupBy(calls, ({ name }) => name).map((same) => ({
      name: same[0]?.name,
      count: same.length,
      size: sum(same.map(({ id }) => returned(id))),
    }));
    const largest = sortedBy(tools, ({ size }) => size)
      .slice(0, MOST_TOOLS)
      .map(({ name, count, size }) => ` ${count} calls of ${name} returned ${size} characters.`);
    return `Example ${index + 1} took ${tokensOf(usage) ?? "unknown"} tokens in ${usage.requests} requests, and wrote ${usage.output ?? "some"} of them.${largest.join("")}`;
  });
  return `# Where the tokens went\n\n${bullets(lines)}`;
}
