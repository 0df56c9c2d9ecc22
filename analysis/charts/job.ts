import { at } from "../../core/lists.js";
import { percent, spending } from "../../core/numbers.js";
import { printable } from "../../core/text.js";
import type { TeamPoint } from "../lineage.js";
import type { Story } from "../story.js";
import { type Chart, type Drawing, type Look, shortName } from "./chart.js";
import { forest } from "./forest.js";
import { amountAxis, HEIGHT, scoreAxis } from "./scatter.js";

export function jobCharts(story: Story): Partial<Record<"progress" | "ablation" | "teams", Chart>> {
  const { ablation } = story;
  const { method, topology, dataset, model, seed } = story.cell;
  const about = {
    subject: `${method} · ${topology} on ${dataset} · ${model}, seed ${seed}`,
    scope: [dataset, model, method, topology, `seed-${seed}`],
    label: story.label,
  };
  const priced = story.teams.filter(({ tokens }) => tokens !== null);
  return {
    ...(story.progress.length > 1 && {
      progress: {
        ...about,
        kind: "progress",
        title: "Best score against rollouts spent",
        caption:
          "Each mark is a candidate, as the method scored it. The best of many flatters: only the test is unbiased.",
        draw: (look) => progress(story, look),
      },
    }),
    ...(ablation && {
      ablation: {
        ...about,
        kind: "ablation",
        title: "What each change contributed",
        caption:
          "What is lost on validation rows when it is put back, with its 95% interval. The parts need not add up.",
        draw: (look) => contributions(ablation, look),
      },
    }),
    ...(priced.length > 0 && {
      teams: {
        ...about,
        kind: "teams",
        title: "Score and cost of the teams tried",
        caption:
          "The method's last estimate for each team; some rest on few rollouts. The line joins those that no cheaper team beats.",
        draw: (look) => front(priced, look),
      },
    }),
  };
}

function progress({ progress: points, budget }: Story, { theme }: Look): Drawing {
  const end = Math.max(budget.charged, at(points, -1).charged);
  const best = [...points, { ...at(points, -1), charged: end }].map(({ charged, best: score }, order) => ({
    charged,
    score,
    order,
  }));
  const values = points.map(({ charged, score, step }) => ({
    charged,
    score,
    candidate: `#${step}`,
    scored: percent(score),
  }));
  return {
    height: HEIGHT,
    encoding: {
      x: {
        field: "charged",
        type: "quantitative",
        title: "Rollouts spent",
        axis: { format: "d", tickMinStep: 1 },
        scale: { domain: [0, end * 1.02 || 1], nice: false },
      },
      y: scoreAxis(
        "Score in the search",
        values.map(({ score }) => score),
      ),
    },
    layer: [
      {
        data: { values: best },
        mark: { type: "line", interpolate: "step-after", color: theme.better, strokeWidth: 2.5, aria: false },
        encoding: { order: { field: "order" } },
      },
      {
        data: { values },
        mark: { type: "point", filled: true, color: theme.ink, size: 55, opacity: 0.75 },
        encoding: { tooltip: [{ field: "candidate" }, { field: "scored" }, { field: "charged", title: "rollouts" }] },
      },
    ],
  };
}

function contributions({ parts, total }: NonNullable<Story["ablation"]>, look: Look): Drawing {
  const ranked = [
    ...parts.toSorted((a, b) => b.contribution_pp - a.contribution_pp),
    { ...total, name: "all together" },
  ];
  const estimates = ranked.map((part) => ({
    name: [printable(part.name)],
    delta: part.contribution_pp,
    bounds: part.confidence_interval_pp,
  }));
  return forest(estimates, "Contribution, in points", look);
}

function front(teams: TeamPoint[], { theme }: Look): Drawing {
  const values = teams.map((point) => ({
    team: shortName(point.team),
    amount: point.tokens ?? 0,
    score: point.score,
    on_front: point.on_front,
    scored: percent(point.score),
    "per rollout": spending(point),
    standing: point.chosen ? "chosen" : point.on_front ? "on the front" : "beaten",
  }));
  const standing = { field: "standing", type: "nominal", title: null };
  const domain = ["chosen", "on the front", "beaten"];
  const amounts = values.map(({ amount }) => amount);
  const named = { values: values.filter((point) => point.standing !== "beaten") };
  return {
    height: HEIGHT,
    data: { values },
    encoding: {
      x: amountAxis(amounts, "Tokens per rollout", "~s"),
      y: scoreAxis(
        "Score in the search",
        values.map(({ score }) => score),
      ),
    },
    layer: [
      {
        data: { values: values.filter(({ on_front }) => on_front) },
        mark: { type: "line", interpolate: "step-after", color: theme.better, strokeWidth: 1.5, aria: false },
      },
      {
        mark: { type: "point", filled: true, opacity: 1 },
        encoding: {
          color: { ...standing, scale: { domain, range: [theme.better, theme.better, theme.muted] } },
          shape: { ...standing, scale: { domain, range: ["diamond", "square", "circle"] } },
          size: { condition: { test: "datum.standing === 'beaten'", value: 45 }, value: 150 },
          tooltip: ["team", "scored", "per rollout"].map((field) => ({ field })),
        },
      },
      { data: named, mark: { type: "text", dy: -14, aria: false }, encoding: { text: { field: "team" } } },
    ],
  };
}
