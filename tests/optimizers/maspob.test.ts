import fc from "fast-check";
import { expect, test } from "vitest";
import { soloTeam } from "../../agents/topologies/single.js";
import { makeCandidate } from "../../core/candidate.js";
import { range } from "../../core/lists.js";
import { Random } from "../../core/random.js";
import { Network } from "../../optimizers/published/maspob/network.js";
import { isValid } from "../../optimizers/published/maspob/pool.js";
import { Surrogate } from "../../optimizers/published/maspob/training.js";
import { dot, Uncertainty } from "../../optimizers/published/maspob/uncertainty.js";
import { rightAnswer, search } from "../support/search.js";

const chain = (roles: number, random: Random) =>
  range(roles).map((role) => ({
    vectors: range(3).map(() => range(5).map(() => random.next() - 0.5)),
    neighbours: range(roles).filter((other) => Math.abs(other - role) <= 1),
  }));

test.each([
  [3, false],
  [3, true],
  [1, true],
])("gradients match finite differences, with %i roles and dropout %s", (roles, dropout) => {
  const random = new Random(roles);
  const network = new Network(chain(roles, random), random);
  const samples = range(4).map(() => ({
    arm: range(roles).map(() => random.int(3)),
    reward: random.next(),
    weight: 0.25,
  }));
  const objective = network.objective(samples);
  const loss = () => objective(dropout ? new Random("the same masks") : undefined);
  loss();
  const gradients = network.parameters.map(({ grad }) => grad.slice());
  // A lone node's attention has no choice to make, so its three matrices have no gradient.
  expect(gradients.filter((gradient) => gradient.some(Boolean))).toHaveLength(roles > 1 ? 13 : 10);
  for (const [matrix, { value }] of network.parameters.entries()) {
    for (const index of random.sample(range(value.length), 12)) {
      const [was, step] = [value[index], 1e-6];
      const [above, below] = [step, -step].map((change) => {
        value[index] = was + change;
        return loss();
      });
      value[index] = was;
      expect(gradients[matrix][index]).toBeCloseTo((above - below) / (2 * step), 8);
    }
  }
});

test("the surrogate learns rewards, and carries them to arms that it has not seen", () => {
  const random = new Random(0);
  const arms = range(27).map((code) => [code % 3, Math.floor(code / 3) % 3, Math.floor(code / 9)]);
  const reward = (arm: number[]) => 0.2 + 0.4 * Number(arm[0] === 1) + 0.2 * Number(arm[2] === 0);
  const [unseen, seen] = [arms.filter((_, n) => n % 4 === 0), arms.filter((_, n) => n % 4)];
  const surrogate = new Surrogate(chain(3, random), random);
  surrogate.train(
    seen.map((arm) => ({ arm, reward: reward(arm) })),
    120,
  );
  for (const [index, guess] of surrogate.network.predict(unseen).entries()) {
    expect(Math.abs(guess - reward(unseen[index]))).toBeLessThan(0.1);
  }
});

test("the bonus is the root of xᵀ A⁻¹ x, and pulling an arm lowers it", () => {
  const graph = chain(2, new Random(0));
  const features = (arm: number[]) => arm.flatMap((variant, role) => graph[role].vectors[variant]);
  const matches = fc.property(fc.array(fc.tuple(fc.nat(2), fc.nat(2)), { maxLength: 20 }), (arms) => {
    const uncertainty = new Uncertainty(graph);
    let inverse = range(10).map((i) => range(10).map((j) => Number(i === j)));
    for (const arm of arms) {
      const x = features(arm);
      const u = inverse.map((row) => dot(row, x));
      const before = uncertainty.width(arm);
      expect(before).toBeCloseTo(Math.sqrt(dot(x, u)), 8);
      // Sherman and Morrison's update for A += 10 x xᵀ.
      inverse = inverse.map((row, i) => row.map((value, j) => value - (10 * u[i] * u[j]) / (1 + 10 * dot(x, u))));
      uncertainty.add(arm);
      expect(uncertainty.width(arm)).toBeLessThan(before);
    }
  });
  fc.assert(matches, { seed: 1, numRuns: 30 });
});

test("a variant must have exactly the seed's interface tokens", () => {
  const tokens = ["{{repo}}", "{name}", "`run()`", "<plan>", "```diff", "delegate_to_coder", "solver", "lookup"];
  const seed = makeCandidate({ "tool/lookup": "Looks up." }, soloTeam("single", "solver", "Solve."));
  const text = (parts: string[]) => `Some words that are long enough to be a variant: ${parts.join(" and ")}.`;
  expect(isValid(text(tokens.toReversed()), text(tokens), seed)).toBe(true);
  for (const index of range(tokens.length)) {
    const fewer = text(tokens.toSpliced(index, 1));
    expect([isValid(fewer, text(tokens), seed), isValid(text(tokens), fewer, seed)]).toEqual([false, false]);
  }
  expect([isValid("Too short.", "Seed.", seed), isValid("Long. ".repeat(2000), "Seed.", seed)]).toEqual([false, false]);
});

test.each([20, null])(
  "with refit_epochs %s it spends exactly its budget, asks nothing after the pool, and finds the good variant",
  async (refit_epochs) => {
    let number = 0;
    const { calls, charged, runs, incumbent, asks, stop } = await search({
      method: "maspob",
      budget: 43,
      concurrency: 1,
      settings: { variants: 5, rows_per_pull: 4, max_epochs: 40, refit_epochs },
      script(heard) {
        if (heard.agent) return heard.text.includes("wisely") ? rightAnswer(heard) : "no";
        return `Find the code that is asked for, and do so ${["fast", "slowly", "wisely", "loudly", "now", "again"][number++]}.`;
      },
    });
    expect([charged, stop, runs.at(-1)?.rows.length]).toEqual([43, "rollout_budget_spent", 3]);
    expect(calls.findLastIndex(({ type }) => type === "ask")).toBeLessThan(calls.indexOf(runs[0]));
    expect(asks).toHaveLength(6);
    expect(runs.map(({ candidate }) => candidate)).toContainEqual(incumbent);
    expect(incumbent.components["role/solver"]).toContain("wisely");
  },
);

test("with too few valid variants it goes on and says so, and with none it spends nothing", async () => {
  const setup = { method: "maspob", budget: 10, settings: { variants: 4, max_epochs: 2 } };
  const few = await search({
    ...setup,
    script: ({ agent }) => (agent ? "no" : "The one variant that this model is able to write."),
  });
  expect(few).toMatchObject({ charged: 10, notes: [expect.stringContaining("Only 1 of 3 variants")] });
  const none = await search({ ...setup, script: () => "Too short." });
  expect(none).toMatchObject({ charged: 0, stop: "no_proposal", incumbent: none.seed });
  expect(none.asks).toHaveLength(5 * 3);
});
