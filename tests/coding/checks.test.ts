import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { casesFolder, SKILL, shellModel } from "../support/cases.js";
import { promptgrid, readLines } from "../support/cli.js";
import { commitAll } from "../support/git.js";
import { quizFolder } from "../support/quiz.js";

const RUN = "run --dataset cases.yaml --split all --repeats 1 --out-dir runs/r";
const rolloutsIn = (folder: string) =>
  readLines(folder, "runs/r/journal.jsonl").filter(({ type }) => type === "rollout");

test("every kind of check, and a changed one is scored again for free", async () => {
  const expected = {
    ran: [{ runs: "^node -v" }, 1],
    afterEdits: [{ runs: "^node -v", after_edits: true }, 0],
    printed: [{ never_runs: "yarn" }, 1],
    withinName: [{ never_runs: "^ode|ode -v" }, 1],
    banned: [{ never_runs: "^npm ", rule: "Use pnpm" }, 0],
    changed: [{ changes: "src" }, 1],
    ignored: [{ never_changes: "dist/**" }, 0],
    read: [{ reads: "src/a.js", before_edits: true }, 1],
    added: [{ adds: "^two$", in: "*.js" }, 1],
    elsewhere: [{ never_adds: "two", in: "docs/**" }, 1],
    replied: [{ replies: "^Done" }, 1],
    skill: [{ opens_skill: "go" }, 1],
    command: [{ command: "grep two src/a.js" }, 1],
    hidden: [{ command: "test -e cases.yaml -o -e .env" }, 0],
    judged: [{ judge: "It is tidy." }, 0],
    absent: [{ changes: "CHANGELOG.md", when: { changes: "docs/**" } }, null],
  };
  const checks = Object.entries(expected).map(([name, [check]]) => ({ name, ...check }));
  const files = { ".gitignore": "dist\nruns\n", ".env": "KEY=1", ".agents/skills/go/SKILL.md": SKILL("go") };
  const folder = casesFolder({ checks, cases: [{ id: "a", prompt: "Add two." }] }, files);
  commitAll(folder);
  const lines = [
    "cat src/a.js .agents/skills/go/SKILL.md; node -v; echo yarn add",
    "cd src && echo two >>a.js; true || npm i; mkdir ../dist; touch ../dist/x",
  ];
  const model = await shellModel(
    () => lines,
    () => "Verdict 1: messy: incorrect",
  );
  expect((await promptgrid(folder, `${RUN} ${model.flags}`)).stderr).toMatch(/banned +0.0% of 1/);
  const [{ details, score, feedback }] = rolloutsIn(folder);
  expect(details.checks).toEqual(
    Object.fromEntries(Object.entries(expected).map(([name, [, value]]) => [name, value])),
  );
  expect(score).toBeCloseTo(10 / 15);
  expect(feedback).toContain('of the rule "Use pnpm": the agent ran npm i');
  expect(model.requests[0].messages[1].content).toBe("Add two.");

  const paid = model.requests.length;
  writeFileSync(
    join(folder, "cases.yaml"),
    readFileSync(join(folder, "cases.yaml"), "utf8").replace("rule: Use pnpm", "required: true"),
  );
  expect(JSON.parse((await promptgrid(folder, `${RUN} ${model.flags}`)).stdout).mean).toBe(0);
  expect(model.requests).toHaveLength(paid);
});

test("doing nothing never scores well", async () => {
  const bans = [
    { name: "npm", never_runs: "^npm " },
    { name: "sorry", never_replies: "sorry" },
    { name: "builds", command: "true" },
  ];
  const folder = casesFolder({
    checks: bans,
    cases: [
      { id: "idle", prompt: "Look." },
      { id: "busy", prompt: "Work." },
    ],
  });
  const model = await shellModel((_system, request) =>
    request === "Look." ? ["ls; git status"] : ["echo 2 >src/b.js"],
  );
  await promptgrid(folder, `${RUN} ${model.flags}`);
  expect(Object.fromEntries(rolloutsIn(folder).map(({ row, score }) => [row, score]))).toEqual({ idle: 0, busy: 1 });
});

test.each([
  [{ opens_skill: "relase" }, 'Did you mean "release"'],
  [{ reads: "docs/gone.md" }, "could never fire"],
  [{ runs: "(" }, "cases.yaml, line"],
  [{ changes: "/etc/x" }, "from the workspace's root"],
  [{ rule: "Be good" }, "say what to look for"],
])("the check %j is refused", async (check, words) => {
  const folder = casesFolder(
    { checks: [{ name: "c", ...check }], cases: [{ id: "a", prompt: "Go." }] },
    { ".agents/skills/release/SKILL.md": SKILL("release") },
  );
  expect(await promptgrid(folder, `${RUN} --model sim`)).toMatchObject({
    code: 2,
    stderr: expect.stringContaining(words),
  });
});

test("in a user's own task the metric is worth as much as the checks, which can come later", async () => {
  const folder = quizFolder();
  const model = await shellModel(
    () => [],
    () => "Sure!\nAnswer: c1",
  );
  const run = async () => promptgrid(folder, `run --dataset quiz.yaml --only test-1 --out-dir r ${model.flags}`);
  expect(JSON.parse((await run()).stdout).mean).toBe(1);
  const task = readFileSync(join(folder, "quiz.yaml"), "utf8");
  writeFileSync(
    join(folder, "quiz.yaml"),
    `${task}checks: [{ name: plain, never_replies: "!" }, { name: short, never_replies: ".{99}" }]`,
  );
  expect(JSON.parse((await run()).stdout)).toMatchObject({
    mean: 0.75,
    checks: { metric: { passed: 1 }, plain: { passed: 0 } },
  });
  expect(model.requests).toHaveLength(1);
  writeFileSync(join(folder, "quiz.yaml"), `${task}checks: [{ name: npm, never_runs: npm }]`);
  expect((await run()).stderr).toContain("has no shell");
});

test("a gain in checks that costs the work itself is not deployed", async () => {
  const checks = [
    { name: "works", command: "test -e src/b.js" },
    { name: "tidy", runs: "^node ", weight: 3 },
  ];
  const folder = casesFolder(
    { checks, cases: [1, 2, 3, 4].map((id) => ({ id, prompt: `Task ${id}.` })) },
    {
      "method.mjs": `export default { name: "once", search: async (lab) => ({ stopReason: "done", incumbent: lab.propose([lab.seed], { components: { "role/solver": "Be TIDY." } }) }) };`,
    },
  );
  const model = await shellModel((system) => [system.includes("TIDY") ? "node -v" : "touch src/b.js"]);
  const { stdout } = await promptgrid(
    folder,
    `optimize --method method.mjs --dataset cases.yaml --repeats 1 --allow-any-cell ${model.flags}`,
  );
  expect(JSON.parse(stdout).fallback_reason).toBe("tests_regression");
  const rates = await promptgrid(folder, [
    "query",
    "select name, avg(passed) as rate from checks where phase = 'test' group by all order by name",
    "--format",
    "csv",
  ]);
  expect(rates.stdout).toBe("name,rate\ntidy,0\nworks,1\n");
});
