import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { changedComponents } from "../../core/candidate.js";
import { mean, range, sum } from "../../core/lists.js";
import { Random } from "../../core/random.js";
import type { Entry } from "../../core/rollout.js";
import { sizeBatches } from "../../optimizers/published/hivemind/index.js";
import { gameSize, planGame } from "../../optimizers/published/hivemind/shapley.js";
import { maximize } from "../../optimizers/published/mapro/inference.js";
import { fillPool } from "../../optimizers/published/mapro/pools.js";
import { gainOf, hardCasesOf } from "../../optimizers/published/maspo/comparison.js";
import { suggestChoice } from "../../optimizers/published/mipro/tpe.js";
import { mostRepeated } from "../../optimizers/published/tavo/digest.js";
import { segmentsOf } from "../../optimizers/published/tavo/segments.js";
import { methods } from "../../optimizers/registry.js";
import type { Trial } from "../support/search.js";
import { isFrom, rightAnswer, search } from "../support/search.js";

test("the smallest budgets, for 150 train and 50 validation rows, are the published ones", async () => {
  const minimum = async (name: string, topology = "sequential") => {
    const { team } = (await search({ method: "identity", topology, budget: 0 })).seed;
    const method = await methods[name]();
    return method.plan?.({ budget: 600, train: 150, validation: 50, team }, method.settings.parse({})).minimum;
  };
  const published = { gepa: 56, mamut_gepa: 56, mipro: 105, mapro: 300, maspo: 20, hivemind: 18, maspob: 10, tavo: 12 };
  for (const [name, budget] of Object.entries(published)) expect(await minimum(name), name).toBe(budget);
  expect(await minimum("hivemind", "centralized")).toBe(10);
});

describe("mipro", () => {
  test("demonstrations are at most four successful train runs, with no gold field", async () => {
    const { runs, seed } = await search({
      method: "mipro",
      budget: 120,
      settings: { trials: 12 },
      rows: { train: 14, validation: 3 },
      // The answer is right, and is told apart from the gold field by what follows it.
      script: (heard) =>
        heard.agent
          ? /item \d*[02468]\?$/.test(heard.text)
            ? `${rightAnswer({ ...heard, text: heard.request.messages[1].content })}!`
            : "no"
          : undefined,
    });
    expect(runs.find(({ rows }) => rows[0] === "validation-0")?.candidate).toEqual(seed);
    const shown = runs.map(({ candidate }) => candidate.demonstrations.solver?.match(/\{[^}]*\}/g) ?? []);
    expect(Math.max(...shown.map(({ length }) => length))).toBe(4);
    for (const json of shown.flat()) {
      const number = /train item (\d*[02468])\?/.exec(json)?.[1];
      expect(JSON.parse(json)).toEqual({ input: `Code of train item ${number}?`, output: `secret-train-${number}!` });
    }
  });

  test("the seed stays unless a trial strictly beats it, and a trial that cannot win is not paid for", async () => {
    const script: Trial["script"] = (heard) =>
      heard.agent ? rightAnswer({ ...heard, text: heard.request.messages[1].content }) : undefined;
    const settings = { max_demonstrations: 0 };
    const whole = await search({ method: "mipro", settings, budget: 40, script });
    expect(whole).toMatchObject({ incumbent: whole.seed, charged: 24, stop: "num_trials_complete" });
    const short = await search({ method: "mipro", settings, budget: 23, script });
    expect(short).toMatchObject({ charged: 18, stop: "rollout_budget_spent" });
  });

  test("a preset samples a large validation split, and only a full run can win", async () => {
    const { runs, incumbent } = await search({
      method: "mipro",
      settings: { preset: "light" },
      budget: 400,
      rows: { train: 6, validation: 51 },
    });
    const trials = runs.filter(({ rows }) => rows[0].startsWith("validation"));
    expect(trials.slice(0, 7).map(({ rows }) => rows.length)).toEqual([51, 35, 35, 35, 35, 35, 51]);
    expect(trials.filter(({ rows }) => rows.length === 51).map(({ candidate }) => candidate)).toContainEqual(incumbent);
  });

  test("TPE is random for ten trials, and then finds better choices than chance does", () => {
    const sizes = [5, 5, 5, 5, 5, 5];
    const best = (seed: number, remembers: boolean) => {
      const random = new Random(seed);
      const history: { choice: readonly number[]; score: number }[] = [];
      for (const _ of range(40)) {
        const choice = suggestChoice(sizes, remembers ? history : history.slice(0, 9), random);
        history.push({ choice, score: choice.filter((option, variable) => option === variable % 5).length });
      }
      return Math.max(...history.map(({ score }) => score));
    };
    const [tpe, chance] = [true, false].map((remembers) => mean(range(15).map((seed) => best(seed, remembers))));
    expect(tpe).toBeGreaterThan(chance + 0.5);
  });
});

describe("mapro", () => {
  test("its choice is the brute-force maximum on random trees, and ties take the lowest index", () => {
    const table = fc.array(fc.integer({ min: -9, max: 0 }), { minLength: 3, maxLength: 3 });
    const variable = fc.tuple(table, fc.nat(), fc.tuple(table, table, table));
    const exact = fc.property(fc.array(variable, { minLength: 1, maxLength: 5 }), (drawn) => {
      const variables = drawn.map(([node, pick, edge], index) => ({
        node,
        link: index ? { parent: pick % index, edge } : undefined,
      }));
      const total = (choice: number[]) =>
        sum(variables.map(({ node, link }, i) => node[choice[i]] + (link?.edge[choice[link.parent]][choice[i]] ?? 0)));
      const all = range(3 ** drawn.length).map((code) => drawn.map((_, i) => Math.floor(code / 3 ** i) % 3));
      expect(total(maximize(variables))).toBe(Math.max(...all.map(total)));
    });
    fc.assert(exact, { seed: 1 });
    expect(maximize([{ node: [-1, 0, 0] }])).toEqual([1]);
  });

  test("a pool has its full size, with the best prompt first", () => {
    const [best, variant] = [{ id: "best" }, { id: "variant" }];
    const lab = { propose: (_: unknown, { reply }: { reply?: unknown }) => (reply ? undefined : variant) };
    const pool = fillPool(lab as never, best as never, [{ reply: { text: "", finish: "length" } }, {}, {}], 4);
    expect(pool).toEqual([best, variant, best, best]);
  });

  test("a round of a chain of four takes 60 probes, 60 node ratings and 225 edge ratings", async () => {
    let number = 0;
    const { asks } = await search({
      method: "mapro",
      topology: "sequential",
      budget: 6,
      rows: { train: 3, validation: 1 },
      script: ({ text }) =>
        text.includes("<variant>")
          ? range(4)
              .map(() => `<variant>Way ${number++}.</variant>`)
              .join("")
          : undefined,
    });
    const probes = asks.filter(({ options }) => options.model === "task");
    const [nodes, edges] = ["node", "edge"].map(
      (kind) => probes.filter(({ text }) => isFrom(text, `mapro/judge-${kind}`)).length,
    );
    expect([probes.length - nodes - edges, nodes, edges]).toEqual([60, 60, 225]);
  });

  test.each(["centralized_r2", "decentralized_r2"])(
    "in %s it pays for whole train passes, and its best never falls",
    async (topology) => {
      const { runs, verdicts, incumbent, asks } = await search({
        method: "mapro",
        topology,
        budget: 37,
        settings: { candidates: 3, scoring_rows: 2 },
      });
      expect(new Set(runs.map(({ rows }) => rows.length))).toEqual(new Set([8]));
      const top = Math.max(...verdicts.map(({ score }) => score ?? 0));
      expect(verdicts.find(({ score }) => score === top)?.candidate).toBe(incumbent.id);
      expect(asks.some(({ text }) => text.includes("<source"))).toBe(topology === "centralized_r2");
    },
  );

  test("a choice equal to the best is free, and three rounds without a rise end the search", async () => {
    const found = await search({
      method: "mapro",
      budget: 99,
      settings: { scoring_rows: 1 },
      script: ({ text }) => (isFrom(text, "mapro/judge-node", "mapro/judge-edge") ? "0.5" : undefined),
    });
    expect(found).toMatchObject({ charged: 8, stop: "patience", incumbent: found.seed });
  });
});

describe("maspo", () => {
  test("gain lies within a half of zero, and is zero for identical behaviour", () => {
    const result = fc.constantFrom(0, 0.5, 1);
    const bout = fc.record(
      { row: fc.string(), global: result, local: result, next: result },
      { requiredKeys: ["row", "global"] },
    );
    fc.assert(
      fc.property(fc.array(bout), (bouts) => Math.abs(gainOf(bouts)) <= 0.5 + 1e-12),
      { seed: 1 },
    );
    expect(gainOf([{ row: "a", global: 0.5, local: 0.5, next: 0.5 }])).toBe(0);
    expect(gainOf([{ row: "a", global: 0, local: 1, next: 1 }])).toBeCloseTo(0.3);
    expect(gainOf([{ row: "a", global: 0, local: 1 }])).toBeCloseTo(0.2);
    expect(gainOf([])).toBe(0);
  });

  test("hard cases are local wins that were lost later, the clearest first", () => {
    const bouts = ["110", "101", "100", "111", "000", "110"].map(([local, next, global], row) => ({
      row: String(row),
      local: Number(local),
      next: Number(next),
      global: Number(global),
    }));
    expect(hardCasesOf(bouts)).toEqual(["2", "1", "0"]);
  });

  test("a step changes one role, on its parent's rows and seeds, and a terminal role has no judge", async () => {
    const { runs, asks, seed, proposals, stop } = await search({
      method: "maspo",
      topology: "sequential_r2",
      budget: 400,
      settings: { minibatch: 3, max_depth: 3, steps_per_turn: 2 },
    });
    const [first, last] = seed.team.roles.map(({ name }) => name);
    for (const run of runs) {
      const parent = runs.find(({ options }) => options.seedKey === run.options.seedKey) ?? run;
      expect(run.rows).toEqual(parent.rows);
      const role = run.options.seedKey?.split(" ")[0];
      expect(changedComponents(parent.candidate, run.candidate)).toEqual(run === parent ? [] : [`role/${role}`]);
    }
    expect(new Set(proposals.flatMap(({ changed }) => changed))).toEqual(new Set([`role/${first}`, `role/${last}`]));
    expect(asks.filter(({ text }) => /Score|code is wrong/.test(text))).toEqual([]);
    expect(stop).toBe("maximum_search_depth");
    const alone = await search({ method: "maspo", budget: 40 });
    expect([asks, alone.asks].map((each) => each.some(({ text }) => isFrom(text, "maspo/judge")))).toEqual([
      true,
      false,
    ]);
  });

  test.each([
    ["A", true],
    ["**A**", true],
    ["B", false],
    ["A is worse than B", false],
    ["", false],
  ])("the verdict %j is a win: %s", async (verdict, wins) => {
    const { verdicts } = await search({
      method: "maspo",
      topology: "sequential_r2",
      budget: 4,
      settings: { minibatch: 2, offspring: 1 },
      script: ({ agent, text }) =>
        agent ? `${text.length}` : isFrom(text, "maspo/judge") ? verdict : "<prompt>New.</prompt>",
    });
    expect(verdicts.map(({ accepted }) => accepted)).toEqual([wins]);
  });
});

describe("hivemind", () => {
  test("credits add up to the team's worth, and an idle player gets none, exactly or by sampling", () => {
    const efficient = fc.property(fc.integer({ min: 2, max: 10 }), fc.nat(), (size, seed) => {
      const players = range(size).map(String);
      const game = planGame(players, 40, new Random(seed));
      const values = new Map(
        game.coalitions.map((c) => [
          c.join(),
          new Random(
            seed,
            c.filter((p) => p !== "0"),
          ).next(),
        ]),
      );
      const worth = (coalition: readonly string[]) => values.get(coalition.join()) ?? Number.NaN;
      expect(sum(players.map((player) => game.credit(player, worth)))).toBeCloseTo(worth(players) - worth([]), 10);
      expect(game.credit("0", worth)).toBe(0);
      expect(game.coalitions.length).toBeLessThanOrEqual(Math.min(40, gameSize(size, 40)));
      expect(game.coalitions.at(-1)).toEqual(players);
    });
    fc.assert(efficient, { seed: 1, numRuns: 30 });
  });

  test("batches shrink until a cycle fits", () => {
    const size = (budget: number) =>
      Object.values(sizeBatches({ budget, train: 150, validation: 50 }, 16, { coalition_batch: 5, gate_batch: 5 }));
    expect([600, 89, 18].map(size)).toEqual([
      [5, 5, 90],
      [4, 4, 72],
      [1, 1, 18],
    ]);
  });

  test("it says why one agent will not do", async () => {
    await expect(search({ method: "hivemind", budget: 99 })).rejects.toThrow("leaving members out");
  });

  test.each(["independent_r2", "sequential_r2", "centralized"])(
    "in %s a masked player never speaks",
    async (topology) => {
      const { runs, seed } = await search({ method: "hivemind", topology, budget: 10, settings: { max_cycles: 1 } });
      const masked = runs.filter(({ options }) => options.active);
      expect(masked).toHaveLength(2 ** seed.team.players.length);
      for (const { options, rollouts } of masked) {
        const players = rollouts[0].speakers.filter((speaker) => seed.team.players.includes(speaker));
        expect(players).toEqual(options.active);
      }
    },
  );

  test("a prompt is its seed and the last six accepted blocks, and a rejected cycle changes nothing", async () => {
    let cycle = 0;
    const { incumbent, seed, verdicts, asks } = await search({
      method: "hivemind",
      topology: "independent_r2",
      budget: 99,
      settings: { coalition_batch: 1, gate_batch: 1, max_cycles: 9 },
      // Only the newest lesson helps, but for the eighth.
      script(heard) {
        if (!heard.agent) return `<lessons>\n- Hint ${++cycle}.\n</lessons>`;
        return cycle !== 8 && heard.text.includes(`Hint ${cycle}.`) ? rightAnswer(heard) : "no";
      },
    });
    const [[component, text]] = Object.entries(incumbent.components);
    expect(verdicts.map(({ accepted }) => Number(accepted)).join("")).toBe("111111101");
    expect(text.startsWith(seed.components[component])).toBe(true);
    expect(text.match(/\d/g)?.join("")).toBe("345679");
    expect(asks.filter((ask) => ask.text.includes(seed.components[component]))).toEqual([]);
  });

  test("the worker that adds least is coached, and the manager every third cycle", async () => {
    const { seed } = await search({ method: "identity", topology: "centralized", budget: 0 });
    const [manager, ...workers] = seed.team.roles.map(({ name }) => name);
    const { asks } = await search({
      method: "hivemind",
      topology: "centralized",
      budget: 30,
      settings: { coalition_batch: 1, gate_batch: 1 },
      script(heard) {
        const harmed = heard.request.tools?.some(({ name }) => name === `delegate_to_${workers[1]}`);
        return heard.agent ? `${harmed ? "no" : rightAnswer(heard)} TERMINATE` : "";
      },
    });
    expect(asks.map(({ text }) => /it is about (\w+)/.exec(text)?.[1])).toEqual([workers[1], workers[1], manager]);
  });
});

describe("tavo", () => {
  const setup = { method: "tavo", topology: "sequential_r2", budget: 60, settings: { train_batch: 2 } };

  test("every role carries one and the same block, charges add up, and the result beat the seed", async () => {
    const { runs, seed, charged, verdicts, incumbent } = await search(setup);
    const attempts = verdicts.length - 1;
    expect(charged).toBe(6 + attempts * (2 + 6));
    for (const { candidate } of runs.slice(2)) {
      const blocks = Object.entries(candidate.components).map(([name, text]) => {
        const [own, ...marked] = text.split("\n\n[team rules ");
        expect([own, marked.length]).toEqual([seed.components[name].trim(), 1]);
        return marked[0];
      });
      expect(new Set(blocks).size).toBe(1);
    }
    const score = (id: string) =>
      verdicts.findLast(({ candidate, accepted }) => accepted && candidate === id)?.score ?? 0;
    expect(score(incumbent.id)).toBeGreaterThanOrEqual(score(seed.id) + 0.01);
  });

  test("two rounds without a gain end it, and the seed stays", async () => {
    const found = await search({ ...setup, script: ({ agent }) => (agent ? "no" : undefined) });
    expect(found).toMatchObject({ stop: "native_patience", charged: 6 + 4 * 8, incumbent: found.seed });
  });

  test.each([
    [{ segment_credit: false }, { graded: false, block: true, rewritten: false }],
    [{ mode: "hybrid" }, { graded: true, block: true, rewritten: true }],
    [{ mode: "paper" }, { graded: false, block: false, rewritten: true }],
  ])("the variant %j", async (variant, expected) => {
    const { asks, runs, seed } = await search({ ...setup, budget: 12, settings: variant });
    const texts = Object.entries(runs[2].candidate.components);
    expect({
      graded: asks.some(({ text }) => text.includes("stage_fit")),
      block: texts.every(([, text]) => text.includes("[team rules")),
      rewritten: texts.some(([name, text]) => text.split("\n\n[team rules")[0] !== seed.components[name]),
    }).toEqual(expected);
  });

  test("segments cover each message once and in order", () => {
    const entry = fc
      .tuple(fc.constantFrom("assistant", "tool"), fc.constantFrom("boss", "a", "b"))
      .map(([role, speaker]) => ({ role, speaker, agent_role: speaker, content: "" }) as Entry);
    const covers = fc.property(fc.array(entry), fc.constantFrom("boss", undefined), (entries, manager) => {
      const segments = segmentsOf(entries, manager);
      expect(segments.flat()).toEqual(entries);
      const leads = ({ role, speaker }: Entry) => role === "assistant" && speaker === manager;
      expect(segments.flatMap((segment) => segment.slice(1)).filter(leads)).toEqual([]);
    });
    fc.assert(covers, { seed: 1 });
  });

  test("without a ranking, the edits that are repeated and say something are kept", () => {
    const [a, b] = ["Check the units.", "Quote the source."];
    expect(mostRepeated([a, "Short", b, "Short", b, "Said only the once.", a, b])).toEqual([b, a]);
  });
});
