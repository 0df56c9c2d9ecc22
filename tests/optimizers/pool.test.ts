import { join } from "node:path";
import fc from "fast-check";
import { afterAll, describe, expect, test } from "vitest";
import { makeCandidate } from "../../core/candidate.js";
import { mean, range } from "../../core/lists.js";
import { optimize } from "../../index.js";
import { pool } from "../../optimizers/pool/index.js";
import { groupByMeaning } from "../../optimizers/pool/meaning.js";
import { rewritesIn } from "../../optimizers/pool/reflection.js";
import { readProposal } from "../../optimizers/shared/proposals.js";
import { folderWith, promptgrid, readJson, readLines } from "../support/cli.js";
import { startEndpoint } from "../support/landscapes/endpoint.js";
import { worldsOf } from "../support/landscapes/figures.js";
import { LandscapeLab } from "../support/landscapes/lab.js";
import { modelsOf } from "../support/landscapes/models.js";
import { jobOn } from "../support/landscapes/protocol.js";
import { REAL_SUITES } from "../support/landscapes/real-suites.js";
import { searchWith } from "../support/landscapes/searches.js";
import { SUITES, teamLandscapes } from "../support/landscapes/suites.js";
import { seedOf } from "../support/landscapes/teams.js";
import { scoreOf, systemMessage, World } from "../support/landscapes/world.js";

const { broad, graded, stages, noisy } = SUITES.development;
const ROLE = "role/stage0";
const withText = (text) => makeCandidate({ [ROLE]: text }, seedOf(broad).team);
const endpoint = await startEndpoint();
afterAll(() => endpoint.close());

/** A search in which `play` answers a row under a prompt, and `write` replies to a request for reflection. */
async function scripted(play, write, { budget = 120, texts = undefined, rows = undefined } = {}) {
  const [world, requests, runs] = [new World(broad, 0), [], []];
  for (const split of rows ? Object.values(world.splits) : []) split.splice(rows);
  const models = {
    async play(system, input) {
      runs.push({ system, row: Number(/\d+/.exec(input)?.[0]) });
      return { text: play(system, runs.at(-1).row), tokens: 100 };
    },
    async reflect(request) {
      requests.push(request);
      return { text: write(request), tokens: 0 };
    },
  };
  const lab = new LandscapeLab(world, models, budget);
  if (texts) Object.assign(lab, { seed: makeCandidate(texts, lab.seed.team) });
  const result = await pool.search(lab, pool.settings.parse({}));
  return { ...result, text: result.incumbent.components[ROLE], requests, runs };
}

const currentIn = (request) => /<current_text>\n(.*?)\n<\/current_text>/s.exec(request)?.[1];
const examplesIn = (request) => request.split("# Example").slice(1).join();
const fenced = (text) => `\`\`\`\n${text}\n\`\`\``;
const edit = (old, fresh) => `<edit text="${ROLE}" examples="1"><old>${old}</old><new>${fresh}</new></edit>`;

describe("the search", () => {
  // A third of the rows need the units, and a third fail whatever is said.
  const play = (system, row) =>
    row % 3 === 0
      ? "Too slow.\nAnswer: 0"
      : row % 3 === 1 && !system.includes("units")
        ? "Wrong scale.\nAnswer: 0"
        : "Answer: 1";
  const advice = (request) => (examplesIn(request).includes("Wrong scale") ? "Convert the units." : "Hurry up.");
  const forms = {
    "named edits": (request) => edit("", advice(request)),
    "a whole text": (request) => fenced(`${currentIn(request)}\n${advice(request)}`),
  };

  test.each(Object.keys(forms))("keeps the advice that works, once, from %s", async (form) => {
    const { text, edits, runs } = await scripted(play, forms[form]);
    expect(text.match(/Convert the units\./g)).toHaveLength(1);
    expect(edits[0]).toMatchObject({ after: "Convert the units.", kept: true });
    expect(edits[0].rows.length).toBeGreaterThan(3);
    expect(runs).toHaveLength(120);
  });

  test("states the gain that its result had over the baseline on rows that reflection never saw", async () => {
    const { incumbent, gain, runs, requests } = await scripted(play, forms["named edits"]);
    const rowsOf = (system) => runs.flatMap((run) => (run.system === system && run.row >= 2000 ? run.row : []));
    const rows = rowsOf(systemMessage(incumbent));
    expect(rowsOf(systemMessage(seedOf(broad)))).toEqual(rows);
    expect(gain.rows).toBe(rows.length);
    expect(gain.gain_pp).toBeCloseTo(100 * mean(rows.map((row) => Number(row % 3 === 1))), 2);
    expect(requests.join()).not.toMatch(/case 2\d{3}/);
  });

  test("returns the baseline if what mends the train rows breaks the others", async () => {
    const overfit = (system, row) => `Answer: ${Number(row >= 2000 !== system.includes("Flip."))}`;
    expect(await scripted(overfit, () => edit("", "Flip."))).toMatchObject({
      text: "Solve the case.",
      gain: undefined,
    });
  });

  test("drops recurring advice that does harm", async () => {
    const harmed = (system, row) => (system.includes("Hurry") && row % 2 ? "Too slow.\nAnswer: 0" : play(system, row));
    const { text, edits } = await scripted(harmed, forms["named edits"]);
    expect(text).toContain("units");
    expect(edits.at(-1)).toMatchObject({ after: "Hurry up.", kept: false });
  });

  test.each(["named edits", "a whole text"])("builds on a sentence that is rewritten in place, by %s", async (form) => {
    const needs = ["dates", "names", "totals"];
    const lacking = (system, row) =>
      system.includes(needs[row % 3]) ? "Answer: 1" : `Lost ${needs[row % 3]}\nAnswer: 0`;
    const write = (request) => {
      const [old, need] = [currentIn(request), /Lost (\w+)/.exec(examplesIn(request))?.[1]];
      const fresh = old.includes(need) ? old : old.replace(".", ` and its ${need}.`);
      return form === "named edits" ? edit(old, fresh) : fenced(fresh);
    };
    expect((await scripted(lacking, write, { budget: 200 })).text).toMatch(/^Solve the case( and its \w+){3}\.$/);
  });

  test.each([
    ["wins", "Convert the units.", true],
    ["loses", "Give up.", false],
  ])("a rewrite runs whole, and %s by its scores", async (_, sentence, wins) => {
    const whole = `Read it all. Plan ahead. ${sentence} Stay calm. Then stop.`;
    const scores = (system, row) => (system.includes("Give up") ? "Answer: 0" : play(system, row));
    const write = (request) => (request.includes("<edit") ? "No edit." : fenced(whole));
    const { text, runs } = await scripted(scores, write, { budget: 300 });
    expect(runs.some(({ system }) => system.endsWith(whole))).toBe(true);
    expect(text).toBe(wins ? whole : "Solve the case.");
  });

  test("descriptions that only work together are changed together", async () => {
    const texts = Object.fromEntries([..."abcd"].map((name) => [`file/${name}/SKILL.md`, "Helps with things."]));
    const routed = (system) => `Answer: ${Number(!system.includes("Helps with things."))}`;
    const blocks = Object.keys(texts).map((name) => `<text name="${name}">\nOnly for ${name[5]}.\n</text>`);
    const write = (request) => (request.includes("<edit") ? "No edit." : blocks.join("\n"));
    const { incumbent } = await scripted(routed, write, { texts, budget: 60, rows: 6 });
    expect(Object.values(incumbent.components)).toEqual([..."abcd"].map((name) => `Only for ${name}.`));
  });

  test("in a long file with a few cases, it rewords the broken rules and no others, and sends the file once", async () => {
    const file = `# Rules\n\n${range(150)
      .map((n) => `- Rule ${n} is about one of the many things here.`)
      .join("\n")}\n`;
    const [rule, firm] = [(n) => `Rule ${n} is about one of the many things here.`, (n) => `Always obey rule ${n}.`];
    const checked = (system, row) => {
      const broken = [7, 90 + (row % 2)].filter((n) => !system.includes(firm(n)));
      return `${broken.map((n) => `Broke rule ${n}.`).join(" ")}\nAnswer: ${1 - broken.length / 4}`;
    };
    const write = (request) =>
      [...new Set(examplesIn(request).match(/(?<=Broke rule )\d+/g))].map((n) => edit(rule(n), firm(n))).join("\n");
    const { text, requests } = await scripted(checked, write, { texts: { [ROLE]: file }, budget: 60, rows: 6 });
    expect(text).toBe([7, 90, 91].reduce((whole, n) => whole.replace(rule(n), firm(n)), file));
    const openings = requests.map((request) => request.split("</current_text>")[0]);
    expect(new Set(openings).size).toBe(1);
    for (const request of requests) expect(request.split(rule(30))).toHaveLength(2);
  });

  test("stops early when reflection gives nothing, or nothing fails", async () => {
    const silent = await scripted(play, () => "I have no idea.");
    expect([silent.stopReason, silent.runs.length]).toEqual(["no_usable_proposal", 77]);
    const perfect = await scripted(() => "Answer: 1", String);
    expect([perfect.stopReason, perfect.requests]).toEqual(["no_failures_left", []]);
  });

  test("stays within its budget, whatever the splits and settings", async () => {
    const settings = fc.record({
      rounds: fc.integer({ min: 2, max: 9 }),
      subsets: fc.integer({ min: 1, max: 9 }),
      examples: fc.integer({ min: 1, max: 5 }),
      rewrites: fc.nat(3),
      validation_share: fc.constantFrom(0, 0.2, 0.5),
    });
    const rules = fc.constantFrom(noisy, stages, graded, teamLandscapes("development", 0.1).single);
    const fits = fc.asyncProperty(
      rules,
      settings,
      fc.nat(60),
      fc.constantFrom(1, 2, 40),
      async (each, chosen, budget, rows) => {
        const world = new World(each, budget);
        for (const split of Object.values(world.splits)) split.splice(rows);
        const outcome = await searchWith(pool, world, modelsOf(world), budget, { settings: chosen });
        expect(outcome.rollouts).toBeLessThanOrEqual(budget);
      },
    );
    await fc.assert(fits, { seed: 1, numRuns: 30 });
  });
});

describe("texts", () => {
  test("wordings of one lesson are grouped", () => {
    const texts = [
      "Always convert units to metres.",
      "Cite the source.",
      "Convert all units into metres first.",
      "Round down.",
      ...["dates", "names", "signs", "totals", "quotes", "links", "years", "ranks"].map(
        (what) => `Always check all ${what} first.`,
      ),
    ];
    const edits = texts.map((text) => ({ component: ROLE, place: 1, drops: false, text }));
    expect(groupByMeaning(edits, []).map((group) => group.length)).toEqual([2, ...Array(10).fill(1)]);
  });

  test("a weak model's unclosed edit does not spill into the next", () => {
    const reply = '<edit examples="1" new="x">\n<edit examples="2"><old></old><new>Round down.</new></edit>';
    expect(rewritesIn(reply, withText("Be brief."), ["a", "b"], [ROLE])).toEqual([
      { component: ROLE, text: "Be brief.\nRound down.", rows: ["b"] },
    ]);
  });

  test("commentary is never read as the new text", () => {
    expect(readProposal("Here it is:\n```\nAdd the numbers.\nI hope this helps!", "fenced")).toHaveProperty("fault");
    expect(readProposal("It said:\n```\n41\n```\nOr:\n```\nAdd.\n```\nThanks.", "fenced")).toHaveProperty("fault");
    expect(readProposal("It said:\n```\n41\n```\nThe new prompt:\n```\nAdd.\n```\nThanks.", "fenced")).toEqual({
      text: "Add.",
    });
    for (const reply of [
      "## Revised Instructions\n`Add.`\n\nIt is shorter.",
      "Here is the new prompt:\n\nAdd.",
      "`Add.`",
      "<current_text>\nSum.\n</current_text>\n<new_instructions>\nAdd.\n</new_instructions>\nDone.",
    ])
      expect(readProposal(reply, "fenced")).toEqual({ text: "Add." });
    expect(readProposal("Add.\n\nThis revised instruction is shorter.", "fenced")).toHaveProperty("fault");
    expect(readProposal("Add.\n<current_text>\nSum.\n</current_text>", "fenced")).toHaveProperty("fault");
    expect(readProposal("# Sums\nAdd `a` to `b`.", "fenced")).toEqual({ text: "# Sums\nAdd `a` to `b`." });
  });
});

describe("as a job", () => {
  test("a search for cost says so, and `show` lists its edits", async () => {
    const [world] = worldsOf("development", REAL_SUITES.development.wasteful, 1);
    const out = join(folderWith(), "job");
    const job = { ...jobOn(world, endpoint), budget: 120, out, objective: "cost", margin: 20 };
    await expect(optimize({ ...job, method: "gepa" })).rejects.toThrow("use --method pool");
    const { result } = await optimize({ ...job, method: "pool" });
    expect(result).toMatchObject({ cell: { method: "pool-cost" }, objective: { kind: "cost", margin: 20 } });
    expect(result.selection.fallback_reason === null).toBe(result.selection.validation_cost.ratio < 1);
    const { stdout } = await promptgrid(out, "show .");
    expect(stdout).toMatch(/Objective +cost +within 20 points of score/);
    expect(stdout).toMatch(
      /Edits weighed.*\n.*: add ".*"\n.*kept, .* points, cost .*%, tried in \d+ rollouts?, suggested by /,
    );
  });

  test.each(["pool", "gepa"])(
    "--from goes on from a smaller %s search, and pays only for what is new",
    async (method) => {
      const [world] = worldsOf("development", broad, 1);
      const [from, out] = ["small", "large"].map((name) => join(folderWith(), name));
      const job = { ...jobOn(world, endpoint), method, phase: "optimize" };
      await optimize({ ...job, budget: 120, out: from });
      await expect(optimize({ ...job, budget: 180, from, out, seed: 99 })).rejects.toThrow(
        "only the budget may differ",
      );
      await optimize({ ...job, budget: 180, from, out });
      const paid = readLines(out, "journal.jsonl").filter(
        ({ type, purpose }) => type === "spend" && purpose === "agent",
      );
      const [small, large] = [from, out].map((dir) => readJson(dir, "optimization.json").budget.charged);
      expect(large).toBeGreaterThan(small);
      expect(paid.length).toBeLessThanOrEqual(large - small + 6);
      expect(readJson(out, "job.json").warnings.join()).toContain("test rows have been seen before");
    },
  );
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
    const { incumbent } = await searchWith(pool, world, modelsOf(world), 90);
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
      (await searchWith(pool, world, modelsOf(world), 600, { settings: { token_weight } })).incumbent;
    const team = await chosen(2);
    expect(team.team.name).toBe(best);
    expect(Object.values(team.components).every((text) => text.includes("(note "))).toBe(true);
    expect((await chosen(60)).team.name).toBe("single");
  });
});
