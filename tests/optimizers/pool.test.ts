import { join } from "node:path";
import { afterAll, describe, expect, test } from "vitest";
import { makeCandidate } from "../../core/candidate.js";
import { optimize } from "../../index.js";
import { pool } from "../../optimizers/pool/index.js";
import { groupByMeaning } from "../../optimizers/pool/meaning.js";
import { askForGroups, rewritesIn } from "../../optimizers/pool/reflection.js";
import { readProposal } from "../../optimizers/shared/proposals.js";
import { folderWith, promptgrid, readJson, readLines } from "../support/cli.js";
import { startEndpoint } from "../support/landscapes/endpoint.js";
import { worldsOf } from "../support/landscapes/figures.js";
import { LandscapeLab } from "../support/landscapes/lab.js";
import { jobOn } from "../support/landscapes/protocol.js";
import { REAL_SUITES } from "../support/landscapes/real-suites.js";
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
});

describe("texts", () => {
  const withText = (text) => makeCandidate({ [ROLE]: text }, seedOf(broad).team);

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
