import { at, groupBy, sortedBy, unique } from "../../core/lists.js";
import { signed } from "../../core/numbers.js";
import { printable } from "../../core/text.js";
import type { Comparison } from "../compare.js";
import { byName } from "../order.js";
import type { Line } from "../overview.js";
import { routeOf } from "../routes.js";
import { interval, type Label, VERDICTS } from "../words.js";
import { type Chart, type Drawing, type Look, shortName } from "./chart.js";
import { forest } from "./forest.js";
import { scoreBySize, scoreBySpend, validationAndTest } from "./scatter.js";

/** Scores compare only within one dataset, model and label, so each such set has its own charts. */
export interface Panel {
  dataset: string;
  model: string;
  label: Label;
  lines: Line[];
  charts: Chart[];
}

/** `methods` lists every method in the report, so that each keeps its colour under any filter. */
export function panelsOf(
  lines: readonly Line[],
  controls: readonly Comparison[],
  methods: readonly string[],
  filters: readonly [string, string][] = [],
): Panel[] {
  return groupBy(lines, ({ cell, label }) => [label, cell.dataset, cell.model]).map((group) => {
    const { cell, label } = at(group, 0);
    const { dataset, model } = cell;
    const own = controls.filter(
      (control) => control.label === label && control.cell.dataset === dataset && control.cell.model === model,
    );

    const narrowed = filters.filter(([axis]) => axis !== "dataset" && axis !== "model");
    const only = narrowed.flatMap(([axis, value]) => (axis === "seed" ? [] : `only ${axis} ${value}`));
    const about = {
      scope: [
        dataset,
        model,
        ...(label === "conformant" ? [] : [label]),
        ...narrowed.map((filter) => filter.join("-")),
      ],
      caveat: caveatOf(group),
      label,
    };
    const charts = chartsOf(group, own, methods).map((chart) => ({
      ...chart,
      ...about,
      subject: [dataset, model, seedsOf(chart.kind === "control" ? own : group), ...only].join(" · "),
    }));
    return { dataset, model, label, lines: group, charts };
  });
}

/** The seeds that the marks rest on. Those that differ from the commonest are named. */
function seedsOf(marks: readonly Pick<Line, "cell" | "seeds">[]): string {
  const words = ({ seeds }: Pick<Line, "seeds">): string =>
    `${seeds.length > 1 ? "seeds" : "seed"} ${seeds.join(", ")}`;
  const [usual = [], ...others] = sortedBy(groupBy(marks, words), ({ length }) => length);
  const named = (some: typeof usual): string =>
    some.length > INCOMPLETE_NAMED ? `${some.length} others` : some.map((mark) => nameOf(mark).join(" ")).join(", ");
  return [words(at(usual, 0)), ...others.map((some) => `for ${named(some)}, ${words(at(some, 0))}`)].join("; ");
}

export function methodsOf(lines: readonly Line[]): string[] {
  return unique(lines.map(({ cell }) => cell.method)).sort(byName);
}

const INCOMPLETE_NAMED = 6;

function caveatOf(lines: Line[]): string | undefined {
  const named = lines.flatMap(({ cell, incomplete_reasons: reasons }) =>
    reasons.length ? `${nameOf({ cell }).join(" · ")} (${reasons.join("; ")})` : [],
  );
  const more = named.splice(INCOMPLETE_NAMED).length;
  return named.length ? `* Incomplete: ${named.join(", ")}${more ? `, and ${more} more` : ""}.` : undefined;
}

function starOf({ incomplete_reasons }: Line): string {
  return incomplete_reasons.length ? " *" : "";
}

type Plan = Omit<Chart, "subject" | "label">;

function chartsOf(lines: Line[], controls: Comparison[], methods: readonly string[]): Plan[] {
  const ticked = lines.some(({ seeds }) => seeds.length > 1);
  const plans: (Plan | false)[] = [
    {
      kind: "gains",
      title: "Gains on the test rows",
      caption: `The deployed candidate minus the baseline texts, with its 95% interval.${ticked ? " Each tick is one job." : ""}`,
      span: spanOf(lines.length),
      draw: (look) => gains(lines, look),
    },
    controls.length > 0 && {
      kind: "control",
      title: "Did feedback matter?",
      caption:
        "Each method minus rewrite, which paraphrases blindly. One that is not better has not shown that it learned from feedback.",
      span: spanOf(controls.length),
      draw: (look) => againstControl(controls, look),
    },
    lines.length > 1 && {
      kind: "heat-map",
      title: "Gain by method and topology",
      caption: "In points. ▲ is better and ▼ is worse; the rest cannot be told from chance.",
      minWidth: labelRoom(lines) + 56 * methodsOf(lines).length,
      draw: (look) => heatMap(lines, look),
    },
    {
      kind: "validation",
      title: "Validation gain beside test gain",
      caption: "One mark per job. Below the line, validation promised more than the test delivered.",
      draw: (look) => validationAndTest(lines, methods, look),
    },
    lines.some((line) => line.deployed_per_row.tokens) && {
      kind: "tokens",
      title: "Score against tokens",
      caption: "From the baseline (hollow) to the deployed candidate (filled). Up and to the left is better.",
      draw: (look) => scoreBySpend(lines, "tokens", methods, look),
    },
    lines.some((line) => line.deployed_per_row.cost) && {
      kind: "cost",
      title: "Score against cost",
      caption: "From the baseline (hollow) to the deployed candidate (filled). Up and to the left is better.",
      draw: (look) => scoreBySpend(lines, "cost", methods, look),
    },
    unique(lines.flatMap((line) => line.team_size ?? [])).length > 1 && {
      kind: "team-size",
      title: "Score against team size",
      caption: "The deployed candidate's test score. A larger team also spends more: see the tokens.",
      draw: (look) => scoreBySize(lines, methods, look),
    },
  ];
  return plans.filter((plan) => plan !== false);
}

/** About how many pixels the longest topology's name takes. */
function labelRoom(lines: Line[]): number {
  return Math.min(260, Math.max(110, 24 + 7 * Math.max(...lines.map(({ cell }) => shortName(cell.topology).length))));
}

function spanOf(estimates: number): number {
  return Math.max(1, Math.round((estimates + 6) / 19));
}

function nameOf({ cell }: Pick<Line, "cell">): string[] {
  return [printable(cell.method), shortName(cell.topology)];
}

function gains(lines: Line[], look: Look): Drawing {
  const estimates = lines
    .toSorted((a, b) => b.mean_delta_pp - a.mean_delta_pp)
    .map((line) => ({
      name: [printable(line.cell.method), shortName(line.cell.topology) + starOf(line)],
      delta: line.mean_delta_pp,
      bounds: line.confidence_interval_delta_pp,
      verdict: line.verdict,
      page: routeOf(line),
      seeds: line.seeds.length > 1 ? line.jobs.filter(({ pooled }) => pooled) : [],
    }));
  return forest(estimates, "Gain, in points", look);
}

function againstControl(controls: Comparison[], look: Look): Drawing {
  const estimates = controls
    .toSorted((a, b) => b.delta_pp - a.delta_pp)
    .map((one) => ({
      name: nameOf(one),
      delta: one.delta_pp,
      bounds: one.confidence_interval_delta_pp,
      verdict: one.verdict,
      page: routeOf(one),
    }));
  return forest(estimates, "Points above rewrite", look);
}

function heatMap(lines: Line[], { theme, width }: Look): Drawing {
  const topologies = unique(lines.map(({ cell }) => cell.topology)).sort(byName);
  const values = lines.map(({ cell, mean_delta_pp: delta, verdict, jobs, confidence_interval_delta_pp }, index) => ({
    method: printable(cell.method),
    topology: shortName(cell.topology),
    order: topologies.indexOf(cell.topology),
    delta,
    gain: signed(delta),
    interval: interval(confidence_interval_delta_pp),
    verdict: VERDICTS[verdict],
    text: `${{ better: "▲ ", worse: "▼ ", cannot_tell: "" }[verdict]}${signed(delta)}${starOf(at(lines, index))}`,
    page: routeOf({ cell, jobs }),
  }));
  const reach = Math.max(5, ...values.map(({ delta }) => Math.abs(delta)));
  const axis = { labelColor: theme.ink, labelLimit: labelRoom(lines) };
  return {
    height: topologies.length * Math.max(28, Math.min(width / 6, 260 / topologies.length)),
    data: { values },
    encoding: {
      x: {
        field: "method",
        type: "nominal",
        title: null,
        axis: { ...axis, orient: "top", labelAngle: methodsOf(lines).length > 5 ? -30 : 0 },
      },
      y: { field: "topology", type: "nominal", title: null, sort: { field: "order", op: "min" }, axis },
      tooltip: ["method", "topology", "gain", "interval", "verdict"].map((field) => ({ field })),
    },
    layer: [
      {
        mark: { type: "rect", stroke: theme.ground, strokeWidth: 3, cornerRadius: 5, cursor: "pointer" },
        encoding: {
          color: {
            field: "delta",
            type: "quantitative",
            legend: null,
            scale: { domain: [-reach, 0, reach], range: theme.heat, interpolate: "lab" },
          },
        },
      },
      { mark: { type: "text", cursor: "pointer", aria: false }, encoding: { text: { field: "text" } } },
    ],
  };
}
