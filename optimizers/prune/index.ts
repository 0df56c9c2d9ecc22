// Removes the rules that an audit found dead weight, if fresh rollouts show that the checks and the tests hold without them.

import { z } from "zod";
import type { Components } from "../../core/candidate.js";
import { checkedIn } from "../../core/checks.js";
import type { Method } from "../../core/lab.js";
import { at, groupBy, mean, sortedBy, sum } from "../../core/lists.js";
import { plural } from "../../core/numbers.js";
import type { Rollout } from "../../core/rollout.js";

const Removal = z.strictObject({ component: z.string(), start: z.int(), end: z.int(), checks: z.array(z.string()) });
type Removal = z.infer<typeof Removal>;
const Settings = z.strictObject({ remove: z.array(Removal).default([]) });

/** The pairs double from look to look. Pocock's boundary for five looks keeps the chance of a wrong "holds" at 5%. */
const [FIRST_LOOK, LOOKS, Z] = [24, 5, 2.13];
/** One made-up pair that differs by this much stands for a loss that has not shown yet. */
const UNSEEN = 0.5;

export const prune: Method<z.infer<typeof Settings>> = {
  settings: Settings,
  lowersCost: true,
  plan: () => ({ minimum: 2 * FIRST_LOOK, proposals: 1 }),
  unfit: (_problem, { remove }) =>
    remove.length
      ? undefined
      : "it starts from an audit. Run audit, and then optimize its cases with --objective cost.",
  async search(lab, { remove }) {
    const margin = (lab.objective.kind === "cost" ? lab.objective.margin : 0) / 100;
    const rows = [...lab.train, ...lab.validation];
    const before: Rollout[] = [];
    for (let removals = remove; removals.length; ) {
      const shorter = lab.propose([lab.seed], { components: without(lab.seed.components, removals) });
      if (!shorter) break;
      const after: Rollout[] = [];
      let missed: Removal[] = [];
      for (let look = 0; look < LOOKS && !missed.length; look++) {
        const pairs = Math.min(
          FIRST_LOOK * 2 ** look,
          Math.floor((lab.remaining + before.length + after.length) / 2),
          after.length + lab.remaining,
        );
        if (pairs <= after.length) break;
        for (const [candidate, ran] of [
          [lab.seed, before],
          [shorter, after],
        ] as const) {
          while (ran.length < pairs) {
            const first = ran.length % rows.length;
            ran.push(
              ...(await lab.run(candidate, rows.slice(first, first + pairs - ran.length), {
                seedKey: `round ${Math.floor(ran.length / rows.length)}`,
              })),
            );
          }
        }
        const paired = before.slice(0, pairs);
        missed = removals.filter(({ checks }) => breaches(after, checks) > breaches(paired, checks) + 1);
        const holds = (scoreOf: (rollout: Rollout) => number): boolean =>
          lowerBound(after.map((one, index) => scoreOf(one) - scoreOf(at(paired, index)))) > -margin;
        if (!missed.length && holds(({ score }) => score) && holds((one) => checkedIn(one).task_score ?? 0)) {
          lab.judge(shorter, {
            accepted: true,
            reason: `The checks and the tests hold, over ${pairs} pairs of rollouts.`,
          });
          return { incumbent: shorter, stopReason: "holds" };
        }
      }
      const reason = missed.length
        ? `${plural(missed.length, "removed rule")} then came to be broken.`
        : `${after.length} pairs of rollouts do not rule out a loss.`;
      lab.judge(shorter, { accepted: false, reason });
      if (!missed.length) lab.note(`${reason} Raise --budget or --margin.`);
      removals = missed.length ? removals.filter((one) => !missed.includes(one)) : [];
    }
    return { incumbent: lab.seed, stopReason: "not_shown" };
  },
};

function breaches(rollouts: readonly Rollout[], checks: readonly string[]): number {
  return rollouts.filter((rollout) => checks.some((name) => checkedIn(rollout).checks[name] === 0)).length;
}

function lowerBound(differences: readonly number[]): number {
  const centre = mean(differences);
  return (
    centre - (Z * Math.sqrt(sum(differences.map((one) => (one - centre) ** 2)) + UNSEEN ** 2)) / differences.length
  );
}

/** A line that is left with nothing but its list mark goes too. */
function without(components: Components, removals: readonly Removal[]): Components {
  const cut = (text: string, { start, end }: Removal): string => {
    const [head, tail] = [text.slice(0, start), text.slice(end)];
    const mark = /(?<=^|\n)[ \t>]*(?:[-*+]|\d+[.)])?[ \t]*(?:\[.\] )?$/.exec(head)?.[0];
    const isLast = /^[ \t]*(\n|$)/.test(tail);
    if (mark === undefined || !isLast) return isLast ? head.trimEnd() + tail : head + tail.trimStart();
    const above = head.slice(0, head.length - mark.length);
    return above + tail.replace(!above || above.endsWith("\n\n") ? /^[ \t]*\n{0,2}/ : /^[ \t]*\n?/, "");
  };
  const texts = groupBy(removals, ({ component }) => component).map((own) => {
    const { component } = at(own, 0);
    return [
      component,
      sortedBy(own, ({ start }) => start)
        .reduce(cut, components[component] ?? "")
        .trimEnd(),
    ];
  });
  return Object.fromEntries(texts);
}
