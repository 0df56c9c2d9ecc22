import { join } from "node:path";
import fc from "fast-check";
import { afterAll, describe, expect, test } from "vitest";
import { makeCandidate } from "../../core/candidate.js";
import { mean } from "../../core/lists.js";
import { optimize } from "../../index.js";
import { applyEdits, differenceOf } from "../../optimizers/pool/edits.js";
import { pool } from "../../optimizers/pool/index.js";
import { groupByMeaning } from "../../optimizers/pool/meaning.js";
import { askForGroups, rewritesIn } from "../../optimizers/pool/reflection.js";
import { piecesOf } from "../../optimizers/shared/markdown.js";
import { readFenced } from "../../optimizers/shared/proposal-text.js";
import { folderWith, promptgrid, readJson, readLines } from "../support/cli.js";
import { startEndpoint } from "../support/landscapes/endpoint.js";
import { gainOf, worldsOf } from "../support/landscapes/figures.js";
import { LandscapeLab } from "../support/landscapes/lab.js";
import { modelsOf } from "../support/landscapes/models.js";
import { jobOn } from "../support/landscapes/protocol.js";
import { REAL_SUITES } from "../support/landscapes/real-suites.js";
import { searchWith } from "../support/landscapes/searches.js";
import { SUITES } from "../support/landscapes/suites.js";
import { seedOf } from "../support/landscapes/teams.js";
import { World } from "../support/landscapes/world.js";

const { broad } = SUITES.development;
const ROLE = "role/stage0";
const endpoint = await startEndpoint();
afterAll(() => endpoint.close());

/** A search in which `play` answers a row under a prompt, and `write` replies to a request for reflection. */
async function scripted(play, write, budget = 120) {
  const lab = new LandscapeLab(
    new World(broad, 0),
    {
      play: async (system, input) => ({ text: play(system, Number(/\d+/.exec(input)?.[0])), tokens: 100 }),
      reflect: async (request) => ({ text: write(request), tokens: 0 }),
    },
    budget,
  );
  const result = await pool.search(lab, pool.settings.parse({}));
  return { ...result, text: result.incumbent.components[ROLE], spent: lab.bill.rollouts };
}

describe("the search", () => {
  // A third of the rows need the units, and a third fail whatever is said.
  const play = (system, row) =>
    row % 3 === 0
      ? "Too slow.\nAnswer: 0"
      : row % 3 === 1 && !system.includes("units")
        ? "Wrong scale.\nAnswer: 0"
        : "Answer: 1";
  const advice = (request) => {
    const shown = request.split("# For contrast")[0].split("# Example").slice(1).join();
    return shown.includes("Wrong scale") ? "Convert the units." : "Hurry up.";
  };
  const forms = {
    "named edits": (request) => `<edit text="${ROLE}" examples="1"><old></old><new>${advice(request)}</new></edit>`,
    "a whole text": (request) =>
      `\`\`\`\n${/<current_text>\n(.*?)\n<\/current_text>/s.exec(request)?.[1]}\n${advice(request)}\n\`\`\``,
  };

  test.each(Object.keys(forms))("keeps the advice that works, once, from %s", async (form) => {
    const { text, edits, spent } = await scripted(play, forms[form]);
    expect(text.match(/Convert the units\./g)).toHaveLength(1);
    expect(edits[0]).toMatchObject({ after: "Convert the units.", kept: true });
    expect(edits[0].rows.length).toBeGreaterThan(3);
    expect(spent).toBe(120);
  });

  test("drops recurring advice that does harm", async () => {
    const harmed = (system, row) => (system.includes("Hurry") && row % 2 ? "Too slow.\nAnswer: 0" : play(system, row));
    const { text, edits } = await scripted(harmed, forms["named edits"]);
    expect(text).toContain("units");
    expect(edits.at(-1)).toMatchObject({ after: "Hurry up.", kept: false });
  });

  test("stops early when reflection gives nothing", async () => {
    const { stopReason, spent } = await scripted(play, () => "I have no idea.");
    expect([stopReason, spent]).toEqual(["no_usable_proposal", 60]);
  });

  test("gains at the noise of real agents, and saves when that is the objective", async () => {
    const over = (rules, objective) =>
      Promise.all(
        worldsOf("development", rules, 4).map((world) => searchWith(pool, world, modelsOf(world), 200, { objective })),
      );
    expect(mean((await over(REAL_SUITES.development.real)).map(gainOf))).toBeGreaterThan(5);
    const cheap = await over(REAL_SUITES.development.wasteful, { kind: "cost", margin: 2 });
    expect(mean(cheap.map(({ world, incumbent }) => world.trueCost(incumbent)))).toBeLessThan(0.85);
  });
});

describe("texts", () => {
  const withText = (text) => makeCandidate({ [ROLE]: text }, seedOf(broad).team);

  test("pieces join to the text, and no fence, quotation or abbreviation is cut", () => {
    const parts = ["Go on.", " ", "\n", "\n\n", "```", "```py\n", "- a", '"Why? No."', "e.g. This", "| a |", "x:"];
    fc.assert(
      fc.property(fc.array(fc.constantFrom(...parts)), (some) => piecesOf(some.join("")).join("") === some.join("")),
      { seed: 1 },
    );
    expect(piecesOf('Name it, e.g. Rome. Ask "Why? Say so." Then run:\n```sh\na. B\n```\nDone.')).toEqual([
      "Name it, e.g. Rome.",
      ' Ask "Why? Say so." Then run:\n```sh\na. B\n```',
      "\nDone.",
    ]);
  });

  test("a rewrite's edits can be made together, or one by one", () => {
    const baseline = withText("Be brief. Use metres.\n\n- Cite a source.");
    const rewritten = "Be brief. Use feet.\n\n- Cite a source.\n- Round down.";
    const { proposed } = differenceOf(baseline, ROLE, [], rewritten);
    expect(applyEdits(baseline, proposed)[ROLE]).toBe(rewritten);
    expect(proposed.map((edit) => applyEdits(baseline, [edit])[ROLE])).toEqual([
      "Be brief. Use feet.\n\n- Cite a source.",
      "Be brief. Use metres.\n\n- Cite a source.\n- Round down.",
    ]);
  });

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

  test("a weak model's unclosed edit and copied sentences do not spill into the next", async () => {
    const subject = { candidate: withText("Be brief."), rollouts: [{ row: "a" }, { row: "b" }] };
    const reply = '<edit examples="1" new="x">\n<edit examples="2"><old></old><new>Round down.</new></edit>';
    expect(rewritesIn(reply, subject, [ROLE])).toEqual([
      { component: ROLE, text: "Be brief.\nRound down.", rows: ["b"] },
    ]);
    const edits = ["Wait 2 days.", "Cite it.", "Allow 2 days."].map((text) => ({ component: ROLE, text }));
    const text = `<same>\n1. (${ROLE}) Wait 2 days.\n3. (${ROLE}) Allow 2 days.\n</same>`;
    expect(await askForGroups({ ask: async () => ({ text, finish: "stop" }) }, edits)).toEqual([[edits[0], edits[2]]]);
  });

  test("commentary is never read as the new text", () => {
    expect(readFenced("Here it is:\n```\nAdd the numbers.\nI hope this helps!")).toHaveProperty("fault");
    expect(readFenced("It said:\n```\n41\n```\nOr:\n```\nAdd.\n```\nThanks.")).toHaveProperty("fault");
    expect(readFenced("It said:\n```\n41\n```\nThe new prompt:\n```\nAdd.\n```\nThanks.")).toEqual({ text: "Add." });
    for (const reply of [
      "## Revised Instructions\n`Add.`\n\nIt is shorter.",
      "Here is the new prompt:\n\nAdd.",
      "`Add.`",
      "<current_text>\nSum.\n</current_text>\n<new_instructions>\nAdd.\n</new_instructions>\nDone.",
    ])
      expect(readFenced(reply)).toEqual({ text: "Add." });
    expect(readFenced("Add.\n\nThis revised instruction is shorter.")).toHaveProperty("fault");
    expect(readFenced("Add.\n<current_text>\nSum.\n</current_text>")).toHaveProperty("fault");
    expect(readFenced("# Sums\nAdd `a` to `b`.")).toEqual({ text: "# Sums\nAdd `a` to `b`." });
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
