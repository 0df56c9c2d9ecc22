import fc from "fast-check";
import { afterAll, describe, expect, test } from "vitest";
import { makeCandidate } from "../../core/candidate.js";
import { mean, range } from "../../core/lists.js";
import { optimize } from "../../index.js";
import { finals } from "../../optimizers/race/finals.js";
import { race } from "../../optimizers/race/index.js";
import { collisions, partsOf, poolEdits } from "../../optimizers/race/parts.js";
import { applyEdits, editsOf } from "../../optimizers/shared/edits.js";
import { folderWith } from "../support/cli.js";
import { startEndpoint } from "../support/landscapes/endpoint.js";
import { LandscapeLab } from "../support/landscapes/lab.js";
import { type Models, modelsOf } from "../support/landscapes/models.js";
import { jobOn } from "../support/landscapes/protocol.js";
import { searchWithRace } from "../support/landscapes/searches.js";
import { SUITES, teamLandscapes } from "../support/landscapes/suites.js";
import { seedOf } from "../support/landscapes/teams.js";
import { scoreOf, systemMessage, World } from "../support/landscapes/world.js";

const { broad, graded, stages, noisy } = SUITES.development;
const withText = (text: string) => makeCandidate({ "role/stage0": text }, seedOf(broad).team);
const endpoint = await startEndpoint();
afterAll(() => endpoint.close());

/** A search in which `score` grades a prompt on a row, and `write` gives the new text from the old. */
async function scripted(
  score: (prompt: string, row: number) => number,
  write: (text: string, request: string, call: number) => string,
  { budget = 100, settings = {} } = {},
) {
  const runs: { prompt: string; row: number }[] = [];
  const requests: string[] = [];
  const models: Models = {
    async play(system, input) {
      const run = { prompt: system.split("]\n")[1] ?? "", row: Number(/\d+/.exec(input)?.[0]) };
      runs.push(run);
      return { text: `Answer: ${score(run.prompt, run.row)}`, tokens: 100 };
    },
    async reflect(request) {
      const text = /<current_text>\n(.*?)\n<\/current_text>/s.exec(request)?.[1] ?? "";
      return { text: `\`\`\`\n${write(text, request, requests.push(request))}\n\`\`\``, tokens: 0 };
    },
  };
  const lab = new LandscapeLab(new World(broad, 0), models, budget);
  const { incumbent, stopReason } = await race.search(lab, race.settings.parse(settings));
  return { text: incumbent.components["role/stage0"], stopReason, runs, requests };
}

const oddNeedsCare = (prompt: string, row: number) => Number(row % 2 === 0 || prompt.includes("Take care."));

describe("a round", () => {
  test("reflects on failures only, and a child that fixes nothing costs its two rows", async () => {
    const { text, runs, requests } = await scripted(oddNeedsCare, (old, _, call) => `${old} Idea ${call}.`);
    expect(text).toBe("Solve the case.");
    const shown = requests.flatMap((request) => [...request.matchAll(/case (\d+)/g)].map((match) => Number(match[1])));
    expect(shown.length).toBeGreaterThan(20);
    expect(shown.filter((row) => row % 2 === 0)).toEqual([]);
    const parentRows = runs.filter(({ prompt }) => prompt === text).map(({ row }) => row);
    expect(new Set(parentRows).size).toBe(parentRows.length);
    expect(runs.length - parentRows.length).toBe(shown.length);
  });

  test("keeps the sentence that fixes, and trims what came with it", async () => {
    const write = (old: string) => `${old} Be bold. Take care. Be calm.`;
    expect((await scripted(oddNeedsCare, write)).text).toBe("Solve the case. Take care.");
    expect((await scripted(oddNeedsCare, write, { settings: { trim: false } })).text).toContain("Be bold.");
  });

  test("keeps a fix that a rewrite says twice, in its shorter form", async () => {
    const score = (prompt: string, row: number) => Number(row % 2 === 0 || prompt.includes("care"));
    const { text } = await scripted(score, (old) => `${old} Do all things with great care. Take care.`);
    expect(text).toBe("Solve the case. Take care.");
  });

  test("turns down a child that fixes its rows and breaks the others", async () => {
    const score = (prompt: string, row: number) => Number(row % 2 === Number(prompt.includes("Flip.")));
    const write = (old: string) => `${old} Flip.`;
    expect((await scripted(score, write, { budget: 60 })).text).toBe("Solve the case.");
    expect((await scripted(score, write, { budget: 60, settings: { guard: 0 } })).text).toContain("Flip.");
  });

  test.each([
    ["by their edits", (old: string, kind: number) => `${old} Rule ${"ABC"[kind]}.`, false],
    ["by the model, where they collide", (_: string, kind: number) => `Rule ${"ABC"[kind]}.`, true],
  ])("combines its winners %s", async (_, draft, asksToMerge) => {
    const score = (prompt: string, row: number) => Number(row % 3 === 2 || prompt.includes(`Rule ${"ABC"[row % 3]}`));
    const write = (old: string, request: string) =>
      request.includes("<draft>") ? "Rule A. Rule B." : draft(old, Number(/case (\d+)/.exec(request)?.[1]) % 3);
    const { text, requests } = await scripted(score, write, { budget: 70 });
    expect([0, 1].map((row) => score(text ?? "", row))).toEqual([1, 1]);
    expect(requests.some((request) => request.includes("<draft>"))).toBe(asksToMerge);
  });

  test("sees a small, steady rise in partial credit", async () => {
    const score = (prompt: string) => (prompt.includes("Take care.") ? 0.8 : 0.7);
    expect((await scripted(score, () => "Take care.")).text).toBe("Take care.");
  });
});

describe("the search ends", () => {
  test("when every row passes, without reflecting", async () => {
    const { stopReason, runs, requests } = await scripted(() => 1, String, { budget: 600 });
    expect([stopReason, runs.length, requests.length]).toEqual(["no_failures_left", 150, 0]);
  });

  test("when reflection changes nothing", async () => {
    const { stopReason, requests } = await scripted(() => 0, String, { budget: 600 });
    expect([stopReason, requests.length]).toEqual(["no_usable_proposal", 12]);
  });

  test("when reflection costs more than the rollouts that it saves", async () => {
    const wordy = (old: string, _: string, call: number) => `${old} ${"word ".repeat(9000)}${call}`;
    const { stopReason, requests } = await scripted(() => 0, wordy);
    expect([stopReason, requests.length]).toEqual(["reflection_budget_spent", 4]);
  });

  test("when the team that won has no text that the job may edit", async () => {
    const world = new World(teamLandscapes("development", 0.15)["sequential/2/semi_structured"] ?? broad, 0);
    const lab = new LandscapeLab(world, modelsOf(world), 600);
    lab.editable = ({ team }) => (team.name === "single" ? ["role/stage0"] : []);
    expect((await race.search(lab, race.settings.parse({}))).stopReason).toBe("nothing_to_edit");
  });

  test("within its budget, whatever the splits and settings", async () => {
    const settings = fc.record({
      proposals: fc.integer({ min: 1, max: 9 }),
      failures: fc.integer({ min: 1, max: 5 }),
      guard: fc.nat(6),
      inherit: fc.boolean(),
      group: fc.boolean(),
      blame: fc.boolean(),
      combine: fc.boolean(),
      trim: fc.boolean(),
      validation_share: fc.constantFrom(0, 0.5),
    });
    const rules = fc.constantFrom(
      noisy,
      stages,
      graded,
      ...Object.values(teamLandscapes("development", 0.1)).slice(0, 1),
    );
    const fits = fc.asyncProperty(
      rules,
      settings,
      fc.nat(160),
      fc.constantFrom(1, 2, 5, 40),
      async (each, chosen, budget, rows) => {
        const world = new World(each, budget);
        for (const split of Object.values(world.splits)) split.splice(rows);
        const outcome = await searchWithRace(world, modelsOf(world), budget, chosen);
        expect(outcome.rollouts).toBeLessThanOrEqual(budget);
      },
    );
    await fc.assert(fits, { seed: 1, numRuns: 120 });
  });
});

test("the final overturns a champion that is clearly worse than its ancestor, and no other", async () => {
  const line = ["seed", "middle", "last"].map(withText);
  const winner = async (lastFails: (row: number) => boolean) => {
    const play = async (system: string, input: string) => ({
      text: `Answer: ${Number(!(system.endsWith("last") && lastFails(Number(/\d+/.exec(input)?.[0]))))}`,
      tokens: 1,
    });
    const world = new World(broad, 0);
    return finals(new LandscapeLab(world, { ...modelsOf(world), play }, 100), line);
  };
  expect(await winner((row) => row < 2010)).toBe(line[1]);
  expect(await winner((row) => row === 2000)).toBe(line[2]);
});

describe("edits", () => {
  const sentence = fc.constantFrom("One.", "Two!", "1. Three", "- four", "Is it {{ x }}?", "五。", "a.b");
  const text = fc
    .array(fc.tuple(sentence, fc.constantFrom(" ", "\n", "\n\n", "\r\n", "  \n")), { minLength: 1, maxLength: 8 })
    .map((parts) => parts.flat().join("").trim());

  test("the parts of a rewrite hold each of its edits once", () => {
    const rebuilds = fc.property(text, text, (before, after) => {
      const parent = withText(before);
      const edits = editsOf(parent, withText(after));
      expect(partsOf(edits).flat()).toHaveLength(edits.length);
    });
    fc.assert(rebuilds, { seed: 1, numRuns: 300 });
  });

  test("two rewrites merge unless they reword one sentence differently", () => {
    const parent = withText("Read it. Solve it.\n1. Check.");
    const of = (...texts: string[]) => poolEdits(parent, texts.map(withText));
    const apart = of("Read it twice. Solve it.\n1. Check.\n2. Stop.", "Read it. Solve it.\n1. Check all.\n2. Stop.");
    expect(collisions(apart)).toEqual([]);
    expect(applyEdits(parent, apart)).toEqual({ "role/stage0": "Read it twice. Solve it.\n1. Check all.\n2. Stop." });
    expect(collisions(of("Skim it. Solve it.\n1. Check.", "Study it. Solve it.\n1. Check."))).toEqual(["role/stage0"]);
  });
});

describe("on landscapes", () => {
  test("a world's true score is the mean of its rollouts on new rows", () => {
    for (const rules of [broad, graded]) {
      const world = new World(rules, 3);
      const taught = withText(
        range(8)
          .map((note) => `Mind topic ${note % 4} (note ${note}).`)
          .join("\n"),
      );
      const scores = range(20_000).map((row) =>
        scoreOf(world.play(systemMessage(taught), `case ${10_000 + row}`, row)),
      );
      expect(mean(scores)).toBeCloseTo(world.trueScore(taught), 1.7);
      expect(world.trueScore(taught)).toBeGreaterThan(world.trueScore(seedOf(rules)) + 0.05);
    }
  });

  test("a real job ends with the same texts, at any concurrency", async () => {
    const world = new World(stages, 1);
    for (const split of [world.splits.validation, world.splits.test]) split.splice(4);
    const { incumbent } = await searchWithRace(world, modelsOf(world), 90);
    expect(incumbent.id).not.toBe(seedOf(stages).id);
    for (const concurrency of [1, 32]) {
      const job = await optimize({
        ...jobOn(world, endpoint),
        method: "race",
        budget: 90,
        concurrency,
        out: folderWith(),
      });
      expect(job.selection?.incumbent.components).toEqual(incumbent.components);
    }
  }, 120_000);

  test("the race of teams finds a clear winner, unless its tokens cost too much", async () => {
    const best = "sequential/2/semi_structured";
    const world = new World(teamLandscapes("development", 0.15)[best] ?? broad, 0);
    const chosen = async (token_weight: number) =>
      (await searchWithRace(world, modelsOf(world), 600, { token_weight })).incumbent;
    const team = await chosen(2);
    expect(team.team.name).toBe(best);
    expect(Object.values(team.components).every((text) => text.includes("(note "))).toBe(true);
    expect((await chosen(60)).team.name).toBe("single");
  });
});
