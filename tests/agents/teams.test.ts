import { join } from "node:path";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { builtInTopology } from "../../agents/registry.js";
import { formatOf } from "../../agents/teams/reports.js";
import { defineMethod, defineTask, optimize, run } from "../../index.js";
import { WorkFolder } from "../../system/work-folder.js";
import { folderWith } from "../support/cli.js";
import { type Body, scriptedModel } from "../support/model.js";

const lookup = { name: "lookup", docstring: "Looks up.", arguments: [], call: async () => "found" };
const dataset = defineTask({
  name: "one",
  rows: ["a", "b", "c"].map((id) => ({ id, input: `Question ${id}?`, expected: "right" })),
  splits: { train: ["a"], validation: ["b"], test: ["c"] },
  prompt: "Answer.",
  contract: "THE CONTRACT",
  tools: [lookup],
  extract: (reply) => /=(\w+)/.exec(reply)?.[1] ?? "",
  score: (row, answer) => ({ score: Number(answer === row.expected), feedback: "" }),
});

async function play(topology: string, script: Parameters<typeof scriptedModel>[0], more = {}) {
  const model = await scriptedModel(script);
  const outDir = folderWith();
  await run({ dataset, topology, model: "m", taskEndpoints: [model.url], outDir, ...more });
  const folder = new WorkFolder(outDir);
  const rollout = [...folder.entries()].find((entry) => entry.type === "rollout") as Body;
  return { requests: model.requests, rollout, transcript: folder.readAttempt(rollout.key)?.transcript ?? [] };
}
const system = (body: Body): string => body.messages[0].content;
const toolsOf = (body: Body): string[] => (body.tools ?? []).map((tool: Body) => tool.function.name);
const stageOf = (body: Body) => Number(/stage (\d+) of/.exec(system(body))?.[1]);

describe("independent", () => {
  /** Plays the replicas in order, each saying what it is given. */
  async function voteOf(said: string[], delay: (replica: number) => number = () => 0) {
    const { transcript } = await play("independent", (body) => String(body.seed));
    const seeds = transcript.filter(({ role }) => role === "assistant").map(({ content }) => Number(content));
    return play("independent", async ({ seed }) => {
      await new Promise((done) => setTimeout(done, delay(seeds.indexOf(seed))));
      return said[seeds.indexOf(seed)];
    });
  }

  test("replicas never see each other, and have different seeds", async () => {
    const { requests } = await play("independent_r8", (body) =>
      body.messages.length === 2 ? { content: `mine ${body.seed}`, calls: [{ name: "lookup", arguments: {} }] } : "=x",
    );
    expect(new Set(requests.map(({ seed }) => seed)).size).toBe(16);
    expect(
      requests
        .map((body) => JSON.stringify(body).match(/mine \d+/g)?.length ?? 0)
        .sort()
        .join(""),
    ).toBe("0000000011111111");
  });

  test.each([
    [["=x", "=y", "=y", "=z"], "y", "solver_2"],
    [["=x", "=y", "=y", "=x"], "x", "solver_1"],
    [["", "no idea", "nor I", "=z"], "z", "solver_4"],
    [["", "", "", ""], "", null],
  ])("%j elects %j", async (said, answer, winner) => {
    expect((await voteOf(said)).rollout).toMatchObject({ answer, details: { votes: { winner } } });
  });

  test("the result does not depend on who finishes first", async () => {
    const said = ["=x", "=y", "=y", "=x"];
    const [forward, backward] = [await voteOf(said, (n) => 20 * n), await voteOf(said, (n) => 60 - 20 * n)];
    expect(backward.transcript).toEqual(forward.transcript);
    expect(backward.rollout.details).toEqual(forward.rollout.details);
  });
});

test("peers see the others' answers of the round before, and nothing of this round", async () => {
  const { requests, rollout } = await play(
    "decentralized",
    (body) => `=round${body.messages.length === 2 ? 0 : 1}_${body.seed}`,
  );
  const later = requests.filter((body) => body.messages.length > 2);
  expect([requests.length, later.length]).toEqual([8, 4]);
  for (const { messages } of later) {
    expect(messages[3].content.match(/round0_/g)).toHaveLength(3);
    expect(messages[3].content).not.toContain(messages[2].content);
    expect(JSON.stringify(messages)).not.toContain("round1_");
  }
  expect(rollout.answer).toMatch(/^round1_/);
});

test("each stage reads all earlier reports and has only its own tools, and the last answers", async () => {
  const { requests, rollout } = await play("sequential", (body) => `=said${stageOf(body)}`);
  expect(requests.map(toolsOf)).toEqual([[], ["lookup"], ["lookup"], ["lookup"]]);
  expect(requests.map((body) => system(body).includes("THE CONTRACT"))).toEqual([false, false, false, true]);
  expect(requests[3].messages[1].content).toBe(
    "Question c?\n\n## planner\n=said1\n\n## solver\n=said2\n\n## critic\n=said3",
  );
  expect(rollout.answer).toBe("said4");
  expect(rollout.details.handoffs).toHaveLength(3);
  expect(Object.values<number>(rollout.details.tokens_by_role).reduce((a, b) => a + b)).toBe(
    rollout.usage.input + rollout.usage.output,
  );
});

describe("centralized", () => {
  const isManager = (body: Body) => system(body).includes("as its manager");
  const delegate = (worker: string) => ({
    content: "",
    calls: [{ name: `delegate_to_${worker}_worker`, arguments: { instructions: `Go, ${worker}` } }],
  });

  test.each([
    ["centralized", 24],
    ["centralized_r2", 12],
  ])("a %s manager that never ends stops at %i turns", async (name, cap) => {
    const { requests, rollout } = await play(name, (body) => (isManager(body) ? delegate("solver") : "=x"));
    expect([requests.length, rollout.outcome]).toEqual([cap, "turn_limit"]);
  });

  test("workers see the shared conversation, and the manager's answer counts", async () => {
    const plan = [delegate("planner"), delegate("solver"), "=right", "TERMINATE"];
    const { requests, rollout } = await play("centralized", (body) => (isManager(body) ? plan.shift() : "=a_plan"));
    const solver = requests.filter((body) => !isManager(body))[1];
    expect(solver.messages[1].content).toContain(
      "## planner_worker\n=a_plan\n\n## manager to solver_worker\nGo, solver",
    );
    expect(toolsOf(solver)).toEqual(["lookup"]);
    expect(rollout).toMatchObject({ score: 1, outcome: "answered" });
  });
});

test.each([
  [
    "semi_structured",
    "[STATUS] completed\n[SUMMARY] s\n[EVIDENCE_OR_TESTS] e\n[CONFIDENCE] high\n[NEXT] n",
    "[SUMMARY] chatter",
  ],
  [
    "structured_soft",
    'JSON_REPORT:\n{"status":"blocked","summary":"s","confidence":"low","next":"n","payload":{}}\nEND_JSON_REPORT',
    '"summary":"chatter"',
  ],
])(
  "under %s a malformed report is passed on in the format, and counted",
  async (communication, wellFormed, rendered) => {
    const { requests, rollout } = await play("sequential", (body) => (stageOf(body) === 1 ? "chatter" : wellFormed), {
      communication,
    });
    expect(requests[2].messages[1].content).toContain(rendered);
    expect(requests[2].messages[1].content).toContain(`## solver\n${wellFormed}`);
    expect(rollout.details.reports).toEqual({ written: 4, parsed: 3 });

    const task = { prompt: "p", tools: [] } as never;
    const format = formatOf(builtInTopology(`sequential_communications_${communication}`, task).seed.team);
    fc.assert(
      fc.property(fc.string(), (text) => format?.parses(format.rerender(text))),
      { seed: 1 },
    );
  },
);

test.each(["independent", "sequential", "centralized", "decentralized"])(
  "%s has each size, and masked players stay silent",
  async (topology) => {
    const task = { prompt: "p", tools: [] } as never;
    expect([2, 4, 8, 10].map((size) => builtInTopology(topology, task, { size }).seed.team.size)).toEqual([
      2, 4, 8, 10,
    ]);
    expect(builtInTopology(`${topology}_r4_communications_freeform`, task).seed.team.name).toBe(topology);

    const manager = topology === "centralized" ? ["manager"] : [];
    const method = defineMethod({
      name: "mask",
      async search(lab) {
        for (const active of [lab.seed.team.players.slice(1, 3), []]) {
          const [rollout] = await lab.run(lab.seed, lab.train, { active });
          expect(rollout?.speakers).toEqual([...manager, ...active]);
        }
        return { incumbent: lab.seed, stopReason: "done" };
      },
    });
    const { result } = await optimize({ method, dataset, topology, model: "sim", out: folderWith() });
    expect(result?.optimization.budget.charged).toBe(2);
  },
);

test("a user's team file works as a topology, and mistakes in naming a team are explained", async () => {
  const folder = folderWith({
    "pair.yaml":
      "sequential:\n  - { name: finder, duty: Find., prompt: You find. }\n  - { name: writer, duty: Write., tools: [] }\n",
    "typo.yaml": "independent: { name: a, duty: b, tools: [lokup] }\n",
  });
  const { requests, rollout } = await play(join(folder, "pair.yaml"), () => "=right");
  expect(system(requests[0])).toMatch(/^You find\./);
  expect(rollout).toMatchObject({ score: 1, speakers: ["finder", "writer"] });
  await expect(play(join(folder, "typo.yaml"), () => "")).rejects.toThrow('Did you mean "lookup"?');
  await expect(play("centralized_r8", () => "", { teamSize: 2 })).rejects.toThrow("--team-size 2 contradicts");
  await expect(play("sequential_r3", () => "")).rejects.toThrow("2, 4, 8 or 10");
  await expect(play("sequentail", () => "")).rejects.toThrow('Did you mean "sequential"?');
});

test.each(["single", "independent", "sequential", "centralized", "decentralized"])(
  "GEPA completes on swe-mini as %s",
  async (topology) => {
    const ids = (...numbers: number[]) => numbers.map((number) => `promptgrid__pinset-${number}`);
    const folder = folderWith({
      "splits.json": JSON.stringify({ train: ids(1, 2, 3), validation: ids(4), test: ids(5) }),
    });
    const cell = {
      method: "gepa",
      dataset: "swe-mini",
      topology,
      model: "sim",
      teamSize: topology === "single" ? undefined : 2,
    };
    const { result } = await optimize({
      ...cell,
      budget: 8,
      task: { splits: join(folder, "splits.json") },
      out: folder,
    });
    expect(result?.test.example_ids).toEqual(ids(5));
    const rollouts = [...new WorkFolder(folder).entries()].filter((entry) => entry.type === "rollout");
    expect(rollouts.every(({ answer }) => answer.startsWith("diff --git"))).toBe(true);
  },
);
