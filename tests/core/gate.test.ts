import fc from "fast-check";
import { expect, test } from "vitest";
import { admit, familiesIn } from "../../core/gate.js";

const facts = fc.record({
  key: fc.nat(30).map(String),
  group: fc.option(
    fc.nat(8).map((n) => `g${n}`),
    { nil: undefined },
  ),
});
const rows = fc.array(facts, { maxLength: 40 }).map((all) => all.map((row, id) => ({ ...row, id: String(id) })));

test("no two groups share an input or a group's name, no copy stays, and nothing that is linked to a seen row", () => {
  const property = fc.property(rows, fc.nat(5), (all, count) => {
    const seen = all.slice(0, count);
    const groups = admit(all, { seen, seed: 0 });
    const names = [seen, ...groups].flatMap((own) => [
      ...new Set(own.flatMap(({ key, group }) => [key, group ?? []].flat())),
    ]);
    expect(new Set(names).size).toBe(names.length);
    const familyOf = familiesIn(all);
    const unseen = all.filter((row) => !seen.some((one) => familyOf(one) === familyOf(row)));
    expect(
      groups
        .flat()
        .map(({ key }) => key)
        .sort(),
    ).toEqual([...new Set(unseen.map(({ key }) => key))].sort());
  });
  fc.assert(property, { seed: 1, numRuns: 200 });
});

test("labels take turns, and rows that were admitted keep their places when more are added", () => {
  const all = Array.from({ length: 90 }, (_, n) => ({ id: `${n}`, key: `${n}`, label: n % 10 ? "ham" : "spam" }));
  const first = admit(all.slice(0, 50), { seed: 0 }).flat();
  const later = admit(all, { seed: 0, earlier: first.map(({ id }) => id) }).flat();
  expect([first.length, later.length, later.slice(0, 10)]).toEqual([10, 18, first]);
  expect(later.every(({ label }, place) => label !== later[place + 1]?.label)).toBe(true);
});
