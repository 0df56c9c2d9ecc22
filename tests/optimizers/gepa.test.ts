import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { soloTeam } from "../../agents/topologies/single.js";
import { changedComponents, makeCandidate } from "../../core/candidate.js";
import { range, sum } from "../../core/lists.js";
import { Random } from "../../core/random.js";
import { scoresOf } from "../../core/rollout.js";
import { findMerge } from "../../optimizers/published/gepa/merge.js";
import { minibatches } from "../../optimizers/published/gepa/minibatches.js";
import { drawParent, frontsOf, type Member, survivorsOf } from "../../optimizers/published/gepa/pool.js";
import { folderWith } from "../support/cli.js";
import type { Trial } from "../support/search.js";
import { rightAnswer, search } from "../support/search.js";

const TEAM = soloTeam("single", "solver", "Solve.");
const member = (scores: number[], texts = "", ...parents: Member[]): Member => {
  const components = Object.fromEntries([...texts].map((text, index) => [`role/${index}`, text]));
  return { candidate: makeCandidate(components, TEAM), scores, parents, pointer: 0 };
};
const bits = fc.array(fc.integer({ min: 0, max: 1 }), { minLength: 6, maxLength: 6 });

describe("parents", () => {
  test("two members together displace a third that neither dominates, and are drawn equally often", () => {
    const pool = [member([1, 0, 1, 0, 0]), member([1, 1, 0, 0, 0]), member([0, 0, 1, 1, 0])];
    expect(survivorsOf(frontsOf(pool))).toEqual(pool.slice(1));
    const random = new Random(0);
    const second = range(1000).filter(() => drawParent(pool, random) === pool[1]).length;
    expect(Math.abs(second - 500)).toBeLessThan(50);
  });

  test("of two members with the same scores, the older is removed", () => {
    const pool = [member([1, 0], "a"), member([1, 0], "b")];
    expect(survivorsOf(frontsOf(pool))).toEqual([pool[1]]);
  });

  test("pruning leaves no front empty", () => {
    const keepsFronts = fc.property(fc.array(bits, { minLength: 1, maxLength: 8 }), (scores) => {
      const fronts = frontsOf(scores.map((row) => member(row)));
      const survivors = survivorsOf(fronts);
      return fronts.every((front) => front.some((each) => survivors.includes(each)));
    });
    fc.assert(keepsFronts, { seed: 1 });
  });
});

test("an epoch is padded from its end, and shuffled again when it runs out", () => {
  const orders = [[4, 2, 1, 0, 5, 3, 6], range(7)];
  const next = minibatches(range(7), 3, { shuffle: () => orders.shift() as never });
  expect(range(4).map(next)).toEqual([
    [4, 2, 1],
    [0, 5, 3],
    [6, 6, 3],
    [0, 1, 2],
  ]);
});

describe("merging", () => {
  test("takes each side's own change, and the better side's where both changed", () => {
    const root = member([0, 0, 0, 0, 0, 0], "aaaa");
    const pool = [root, member([1, 1, 0, 0, 0, 0], "xaxa", root), member([0, 0, 1, 1, 1, 0], "ayya", root)];
    const tried = new Set<string>();
    const merge = findMerge(pool, tried, new Random(0));
    expect(Object.values(merge?.components ?? {}).join("")).toBe("xyya");
    expect(merge?.rows).toEqual(expect.arrayContaining([0, 1, 5]));
    expect(new Set(merge?.rows).size).toBe(5);
    expect(findMerge(pool, tried, new Random(0))).toBeUndefined();
  });

  test("every text is a parent's, the result is new, and neither parent descends from the other", () => {
    let merges = 0;
    const lineage = fc.array(fc.tuple(fc.nat(), fc.nat(2), bits), { minLength: 2, maxLength: 7 });
    const sound = fc.property(lineage, (steps) => {
      const pool = [member([0, 0, 0, 0, 0, 0], "___")];
      for (const [pick, place, scores] of steps) {
        const parent = pool[pick % pool.length];
        const texts = Object.values(parent.candidate.components).with(place, String(pool.length));
        pool.push(member(scores, texts.join(""), parent));
      }
      const merge = findMerge(pool, new Set(), new Random(0));
      if (!merge) return;
      merges++;
      const [a, b] = merge.parents;
      for (const [name, text] of Object.entries(merge.components)) {
        expect([a.candidate.components[name], b.candidate.components[name]]).toContain(text);
      }
      expect(pool.map(({ candidate }) => candidate.components)).not.toContainEqual(merge.components);
      for (let above = b.parents[0]; above; above = above.parents[0]) expect(above).not.toBe(a);
    });
    fc.assert(sound, { seed: 1 });
    expect(merges).toBeGreaterThan(20);
  });
});

describe("gepa", () => {
  test("a child changes one component, and joins only by beating its parent on their minibatch", async () => {
    const { runs, proposals, verdicts, candidate } = await search({
      method: "gepa",
      topology: "sequential_r2",
      budget: 200,
      settings: { max_full_evals: null, patience: null },
    });
    const mutations = runs.filter(
      ({ rows, candidate }, index) =>
        rows[0].startsWith("train") &&
        String(runs[index - 1].rows) === String(rows) &&
        runs[index - 1].candidate.id !== candidate.id,
    );
    const outcomes = mutations.map((child) => {
      const index = runs.indexOf(child);
      const parent = runs[index - 1];
      expect(changedComponents(parent.candidate, child.candidate)).toHaveLength(1);
      const won = sum(scoresOf(child.rollouts)) > sum(scoresOf(parent.rollouts));
      const validated =
        runs[index + 1]?.candidate.id === child.candidate.id && runs[index + 1].rows[0] === "validation-0";
      if (index < runs.length - 1) expect(validated).toBe(won);
      return won;
    });
    expect(new Set(outcomes)).toEqual(new Set([true, false]));
    expect(new Set(proposals.flatMap(({ changed }) => changed)).size).toBe(2);
    for (const verdict of verdicts) expect(candidate(verdict.candidate).id).toBe(verdict.candidate);
  });

  test("a perfect minibatch costs three rollouts, no reflection and no turn of a component", async () => {
    let requests = 0;
    const { calls, asks, seed } = await search({
      method: "gepa",
      topology: "sequential_r2",
      budget: 18,
      script: (heard) => (heard.agent ? (requests++ < 2 * (6 + 3) ? rightAnswer(heard) : "no") : "```\nNew.\n```"),
    });
    expect(calls.slice(0, 4).map((call) => (call.type === "run" ? call.rows.length : "ask"))).toEqual([6, 3, 3, "ask"]);
    expect(asks[0].text).toContain(`(role/${seed.team.roles[0].name})`);
  });

  /** Each child is right on train rows that its parent fails, and none is better on validation. */
  const treadmill = (): Trial["script"] => {
    let version = 0;
    let wins = 0;
    return (heard) => {
      if (heard.agent) return heard.text.includes("train item") && wins-- > 0 ? rightAnswer(heard) : "no";
      wins = 3;
      return `<instruction>\n\`\`\`\nVersion ${++version}.\n\`\`\``;
    };
  };

  test.each([
    [{}, 200, "full_eval_plateau", 42],
    [{ patience: null, max_full_evals: 2 }, 200, "max_full_evals", 30],
    [{}, 27, "rollout_budget_spent", 27],
  ])("with %j and a budget of %i, it stops for %s and the seed wins ties", async (settings, budget, stop, charged) => {
    const found = await search({ method: "gepa", settings, budget, script: treadmill() });
    expect(found).toMatchObject({ stop, charged, incumbent: found.seed });
  });

  test("reflection reads the scorer's words, unless feedback is score", async () => {
    const words = async (settings: object) =>
      (await search({ method: "gepa", settings, budget: 12 })).asks[0].text.includes("That code is wrong");
    expect([await words({}), await words({ feedback: "score" })]).toEqual([true, false]);
  });

  test("parallel proposals take consecutive minibatches, and do not depend on concurrency", async () => {
    const setup = {
      method: "gepa",
      settings: { parents: 2, children: 2 },
      budget: 70,
      rows: { train: 12, validation: 6 },
    };
    const [narrow, wide] = [await search({ ...setup, concurrency: 1 }), await search({ ...setup, concurrency: 32 })];
    expect(new Set(narrow.runs.slice(1, 5).flatMap(({ rows }) => rows)).size).toBe(12);
    expect(wide.verdicts).toEqual(narrow.verdicts);
  });

  test("two lineages that each fix one role are merged", async () => {
    const { seed } = await search({ method: "identity", topology: "sequential_r2", budget: 0 });
    const { incumbent, proposals } = await search({
      method: "gepa",
      topology: "sequential_r2",
      budget: 60,
      settings: { children: 2, minibatch: 4 },
      // The first role's fix solves even rows, and the second's solves odd ones.
      script(heard) {
        if (!heard.agent)
          return `\`\`\`\n${heard.text.includes(`(role/${seed.team.roles[0].name})`) ? "EVEN" : "ODD"}\n\`\`\``;
        const needed = Number(rightAnswer(heard).at(-1)) % 2 ? "ODD" : "EVEN";
        return heard.text.includes(needed) ? `${needed} ${rightAnswer(heard)}` : "no";
      },
    });
    expect(Object.values(incumbent.components)).toEqual(["EVEN", "ODD"]);
    expect(proposals.find(({ candidate }) => candidate === incumbent.id)?.parents).toHaveLength(2);
  });

  test("a row that is excluded after the seed solved it counts for neither seed nor child", async () => {
    const script: Trial["script"] = (heard) => {
      if (!heard.agent) return "```\nBetter.\n```";
      const better = heard.text.includes("Better.");
      if (better && heard.text.includes("validation item 0")) throw new Error("This row cannot run");
      return (better ? /train item|item 1/ : /validation item 0/).test(heard.text) ? rightAnswer(heard) : "no";
    };
    const setup = { method: "gepa", budget: 18, script, out: folderWith() };
    await expect(search(setup)).rejects.toThrow("cannot run");
    const { incumbent } = await search({ ...setup, exclude: ["validation-0"] });
    expect(incumbent.components["role/solver"]).toBe("Better.");
  });

  describe("mamut_gepa", () => {
    test("never runs part of a batch, and loses a winner that it cannot validate", async () => {
      const { runs, stop, verdicts } = await search({ method: "mamut_gepa", budget: 27, script: treadmill() });
      expect(runs.map(({ rows }) => rows.length)).toEqual([6, 3, 3, 6, 3, 3]);
      expect([stop, verdicts.at(-1)?.accepted]).toEqual(["metric_call_cap", false]);
    });

    test("has no plateau, and stops at its own cap", async () => {
      const found = await search({
        method: "mamut_gepa",
        settings: { max_rollouts: 54 },
        budget: 99,
        script: treadmill(),
      });
      expect(found).toMatchObject({ stop: "native_gepa_stop", charged: 54, notes: [expect.stringContaining("54")] });
    });

    test("shows the other roles' messages, and runs no child for an unchanged text", async () => {
      const { runs, asks, seed } = await search({
        method: "mamut_gepa",
        topology: "sequential_r2",
        budget: 15,
        script: ({ agent }) => (agent ? undefined : "I would change nothing."),
      });
      for (const { name } of seed.team.roles) expect(asks[0].text).toContain(`[${name}] `);
      expect(asks[0].options.temperature).toBe(0.7);
      expect(new Set(runs.map(({ candidate }) => candidate.id))).toEqual(new Set([seed.id]));
    });
  });
});
