import fc from "fast-check";
import { expect, test } from "vitest";
import { planLooks } from "../../analysis/boundaries.js";
import { findingOf, lookUntilSettled, type Paired } from "../../analysis/sequential.js";
import { mcnemar } from "../../analysis/statistics.js";
import type { Look } from "../../core/comparison.js";
import { at, mean, range, sum } from "../../core/lists.js";
import { likelyGain } from "../../core/power.js";
import { Random } from "../../core/random.js";

const side = (score: number, tokens = 100) => ({ score, tokens, cost: null });
const once = (groups: number) => planLooks([], { groups, repeats: 1 });
async function look(pairs: Paired[], looks = once(pairs.length), asksOnlyIfWorse = false) {
  const [course] = await lookUntilSettled({
    looks,
    variants: 1,
    margin: 5,
    asksOnlyIfWorse,
    pairs: async ({ groups }) => [pairs.slice(0, groups)],
  });
  return course.findings.at(-1);
}
const AT_THREE = { z: 3, repeats: 1 };

test.each<[string, (random: Random) => number]>([
  ["0/1", (random) => random.int(2)],
  ["graded", (random) => random.next()],
])(
  "with %s scores and no true gap, all the looks together claim one at most a twentieth of the time",
  async (name, draw) => {
    const random = new Random(name);
    const [claims, looks] = [[], once(300)];
    for (const _ of range(2000)) {
      const { verdict } = await look(
        range(300).map(() => ({ a: side(draw(random)), b: side(draw(random)) })),
        looks,
      );
      claims.push(Number(verdict === "better" || verdict === "worse"));
    }
    expect(mean(claims)).toBeLessThanOrEqual(0.05);
  },
);

test("a run of equal scores does not rule out a rare loss, and a long one does", async () => {
  const same = (rows: number) => range(rows).map(() => ({ a: side(1), b: side(1) }));
  expect(findingOf(same(50), AT_THREE, 5)).toMatchObject({ verdict: "cannot tell", ci95_pp: [-18, 18] });
  expect(await look(same(1000), undefined, true)).toMatchObject({ verdict: "no worse", groups: 200 });
  expect(await look(same(1000))).toMatchObject({ verdict: "no worse", groups: 500 });
});

test("swapping the sides mirrors the finding, and each interval holds its estimate", () => {
  const result = fc.record({
    score: fc.nat(4).map((quarters) => quarters / 4),
    tokens: fc.integer({ min: 50, max: 500 }),
    cost: fc.constant(null),
  });
  const property = fc.property(
    fc.array(fc.record({ a: result, b: result }), { minLength: 20, maxLength: 80 }),
    (pairs) => {
      const [found, swapped] = [
        findingOf(pairs, AT_THREE, 5),
        findingOf(
          pairs.map(({ a, b }) => ({ a: b, b: a })),
          AT_THREE,
          5,
        ),
      ];
      expect(swapped.ci95_pp[0]).toBeCloseTo(-found.ci95_pp[1]);
      expect(found.ci95_pp[0] <= found.delta_pp && found.delta_pp <= found.ci95_pp[1]).toBe(true);
      if (found.cost_ci95?.[0] && swapped.cost_ci95)
        expect(swapped.cost_ci95[1] * found.cost_ci95[0]).toBeCloseTo(1, 2);
    },
  );
  fc.assert(property, { seed: 2, numRuns: 100 });
});

test.each([30, 200])("the gain that %i rows are said to detect is detected about four times in five", (rows) => {
  const [gain, random] = [(likelyGain(rows) ?? 0) / 100, new Random(rows)];
  const detected = range(1500).map(() => {
    const changes = range(rows).map(() => (random.next() < gain ? 1 : random.next() < 0.2 ? 2 * random.int(2) - 1 : 0));
    return Number(mcnemar(changes.filter((one) => one > 0).length, changes.filter((one) => one < 0).length) < 0.05);
  });
  expect(Math.abs(mean(detected) - 0.82)).toBeLessThan(0.07);
});

test.each([
  [304, 1, 2.1392, 0.04349724],
  [5000, 1, 2.2804, 0.04349416],
  [40, 8, 2.0466, 0.0434981],
])("for %i rows and %i repeats, the chance of error is what gsDesign 3.9.0 finds", (groups, repeats, last, chance) => {
  const looks = planLooks([], { groups, repeats });
  expect(looks.map(({ z }) => z)).toEqual([...looks.slice(1).map(() => 2.9979), last]);
  expect(sum(looks.map((one) => one.chance))).toBeCloseTo(chance, 5);
});

test("however a comparison is continued, its looks together stay under 5%", () => {
  const extent = fc.record({ groups: fc.integer({ min: 1, max: 9000 }), repeats: fc.integer({ min: 1, max: 9 }) });
  const property = fc.property(fc.array(extent, { maxLength: 6 }), (extents) => {
    const made: Look[] = [];
    for (const one of extents) made.push(...planLooks(made, one));
    expect(sum(made.map(({ chance }) => chance))).toBeLessThan(0.05);
  });
  fc.assert(property, { seed: 3, numRuns: 30 });
});

test("rows that move both ways are no gain, however often they are repeated", () => {
  const pairs = range(40).map((row) => ({ a: side(row % 5 < 2 ? 1 : 0), b: side(row % 5 < 2 ? 0 : 1) }));
  expect(findingOf(pairs, at(planLooks([], { groups: 40, repeats: 50 }), -1), 5).verdict).toBe("cannot tell");
});
