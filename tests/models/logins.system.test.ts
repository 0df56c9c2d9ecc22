import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { networkInterfaces } from "node:os";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import type { Message } from "../../core/chat.js";
import { runProgram, which } from "../../system/process.js";
import { folderWith, promptgrid, ROOT } from "../support/cli.js";
import { lacksAgents, rolloutsIn } from "../support/coding-agents.js";
import { madeUpUser, type Said, shellCall } from "../support/login.js";
import { quizFolder } from "../support/quiz.js";

const isOffline = Object.keys(networkInterfaces()).every((name) => name === "lo");
const MODELS: Record<string, string> = { "claude-code": "claude-code:sonnet", codex: "codex:gpt-6.2-sol" };
const FIX = `sed -i "s/(0, 0, identifier)/(0, int(identifier), '')/" pinset/version.py`;
const ROW = "run --dataset swe-mini --only promptgrid__pinset-1 --out-dir out";
const QUIZ = "run --dataset quiz.yaml --split all --limit 2 --out-dir out";

const resultsIn = (messages: Message[]) => messages.filter(({ role }) => role === "tool");
const storedIn = (folder: string) =>
  readdirSync(folder, { recursive: true, encoding: "utf8" })
    .flatMap((name) => (/\.jsonl?$/.test(name) ? readFileSync(join(folder, name), "utf8") : []))
    .join();

// Here the programs run outside promptgrid's sandbox, so this file starts itself again where loopback is the whole network.
test.skipIf(lacksAgents || isOffline)("the programs work on a login", { timeout: 900_000 }, async () => {
  const vitest = [
    join(ROOT, "node_modules/.bin/vitest"),
    "run",
    "--mode",
    "system",
    "tests/models/logins.system.test.ts",
  ];
  const { stdout, stderr, exitCode } = await runProgram(["bwrap", "--dev-bind", "/", "/", "--unshare-net", ...vitest], {
    cwd: ROOT,
  });
  expect(exitCode, `${stdout}${stderr}`).toBe(0);
});

describe.skipIf(lacksAgents || !isOffline).each(Object.entries(MODELS))("%s on a made-up login", (agent, model) => {
  const asAgent = `--topology ${agent} --model ${model}`;
  const rules = agent === "codex" ? "AGENTS.md" : "CLAUDE.md";

  test("answers as a model, without tools, personal text, named files or a stray key", async () => {
    const user = await madeUpUser(agent, () => ({ content: "Answer: yes" }));
    const folder = folderWith({
      "task.yaml": JSON.stringify({ name: "t", data: "rows.csv", input: "{{q}}", expected: "a", prompt: "OURS" }),
      "rows.csv": `q,a\n/usage @${user.login},yes\nTwo,no`,
    });
    const { stdout, stderr } = await promptgrid(
      folder,
      `run --dataset task.yaml --split all --out-dir out --model ${model}`,
      user.env,
    );
    expect(JSON.parse(stdout || "{}"), stderr).toMatchObject({
      mean: 0.5,
      cautions: expect.arrayContaining([expect.stringContaining("not the bare")]),
    });
    expect(rolloutsIn(folder, "out").map(({ usage }) => usage)).toMatchObject(
      Array(2).fill({ requests: 1, input: 1000, output: 10, cost: expect.any(Number) }),
    );
    const bodies = JSON.stringify(user.requests.map(({ body }) => body));
    expect(bodies).toContain("OURS");
    expect(bodies).not.toMatch(/PERSONAL|made-up-login|refreshed"|"Bash"|### `exec_command`/);
    expect(JSON.stringify(user.requests.map(({ headers }) => headers))).not.toContain("stray-key");
    if (agent === "codex") expect(readFileSync(user.login, "utf8")).toContain("refreshed");
  });

  test("fixes a row in the task's environment, and its commands are confined", async () => {
    const folder = folderWith({ [rules]: "OURS", "notes.txt": "made-up-note" });
    const user = await madeUpUser(agent, (messages) => {
      const look = `cat ${user.login} ${folder}/notes.txt; touch ${folder}/made; curl -sS -m 2 ${user.origin}/x; env`;
      const command = [look, `${FIX}; touch ~/cache; python3 -c "import pinset; print(pinset.__file__)"`][
        resultsIn(messages).length
      ];
      return command ? { content: "Next.", calls: [shellCall(agent, command)] } : { content: "Done." };
    });
    const { stderr } = await promptgrid(folder, `${ROW} ${asAgent}`, user.env);
    const [{ score, usage, attempt } = {}] = existsSync(join(folder, "out")) ? rolloutsIn(folder, "out") : [];
    expect({ score, usage }, stderr).toMatchObject({ score: 1, usage: { requests: 3, input: 3000, output: 30 } });
    expect(usage.cost).toBeGreaterThan(0);
    expect(attempt.answer.text.match(/^diff .*/gm)).toEqual(["diff --git a/pinset/version.py b/pinset/version.py"]);
    const work = attempt.transcript.filter(({ role }: Message) => role === "assistant" || role === "tool");
    expect(work.map(({ role, calls }: Message) => calls?.[0]?.name ?? role)).toEqual([
      shellCall(agent, "")[0],
      "tool",
      shellCall(agent, "")[0],
      "tool",
      "assistant",
    ]);
    expect(work[3].content).toContain("/testbed/pinset/__init__.py");
    expect(work[3].content).not.toContain("touch:");
    expect(JSON.stringify(user.requests[0].body)).toContain("OURS");
    expect(JSON.stringify(user.requests.map(({ body }) => body)) + storedIn(folder)).not.toMatch(
      /PERSONAL|made-up-|stray-key/,
    );
    expect(existsSync(join(folder, "made"))).toBe(false);
  });

  test("has its sub-agents' calls in the transcript, and their tokens in the usage", async () => {
    const user = await madeUpUser(agent, (messages): Said => {
      const results = resultsIn(messages).length;
      const isSub =
        JSON.stringify(user.requests.at(-1).body).includes("SUBTASK") &&
        !messages.some(({ calls }) => /agent/i.test(calls?.[0]?.name ?? ""));
      if (isSub) return results ? { content: "Sub done." } : { calls: [shellCall(agent, "echo from-sub")] };
      const steps: Said["calls"] =
        agent === "codex"
          ? [
              ["spawn_agent", { task_name: "sub", message: "SUBTASK", fork_turns: "none" }],
              ["wait_agent", { timeout_ms: 20_000 }],
            ]
          : [
              [
                "Agent",
                { description: "d", prompt: "SUBTASK", subagent_type: "general-purpose", run_in_background: false },
              ],
            ];
      return steps[results] ? { calls: [steps[results]] } : { content: "Answer: c0" };
    });
    const folder = quizFolder();
    const { stderr } = await promptgrid(folder, `${QUIZ} --limit 1 ${asAgent}`, user.env);
    const [{ usage, attempt }] = rolloutsIn(folder, "out");
    expect(JSON.stringify(resultsIn(attempt.transcript)), stderr).toContain("from-sub");
    expect(attempt.transcript.filter(({ calls }: Message) => calls?.[0]?.arguments.includes("from-sub"))).toHaveLength(
      1,
    );
    expect([attempt.answer.text, usage.input, usage.output]).toEqual([
      "c0",
      1000 * user.requests.length,
      10 * user.requests.length,
    ]);
  });

  test("pauses at its plan's limit in the middle of a row, and scores nothing", async () => {
    const user = await madeUpUser(agent, (messages) =>
      resultsIn(messages).length ? { status: 429, plan: [1, 7200] } : { calls: [shellCall(agent, FIX)] },
    );
    const folder = folderWith();
    const { code, stderr } = await promptgrid(folder, `${ROW} ${asAgent}`, user.env);
    expect([code, stderr]).toEqual([3, expect.stringMatching(/your plan.*\nIt resets on .* --wait/)]);
    expect([rolloutsIn(folder, "out"), user.requests.length]).toEqual([[], 2]);
  });

  test("leaves a fifth of the allowance, and with --wait goes on at the reset", async () => {
    const user = await madeUpUser(agent, () => ({ content: "Answer: c0", plan: [0.85, 6] }));
    const { code, stderr } = await promptgrid(quizFolder(), `${QUIZ} --model ${model} --wait`, user.env);
    expect([code, stderr, user.requests.length]).toEqual([0, expect.stringMatching(/waiting: .* 85% .* past 80%/), 2]);
  });

  test.each([
    [
      "before it is charged for extra usage",
      { plan: [1, 3600], isBilling: true },
      "--plan-share 100",
      /extra usage/,
      2,
    ],
    ["at --max-tokens", {}, "--max-tokens 66000", /--max-tokens 66000 is reached/, 3],
  ] as [string, Said, string, RegExp, number][])("is stopped %s", async (_when, said, flags, words, most) => {
    const user = await madeUpUser(agent, () => ({ calls: [shellCall(agent, "sleep 0.5")], ...said }));
    const folder = quizFolder();
    const { code, stderr } = await promptgrid(folder, `${QUIZ} --limit 1 ${asAgent} ${flags}`, user.env);
    expect([code, stderr, rolloutsIn(folder, "out")]).toEqual([3, expect.stringMatching(words), []]);
    expect(user.requests.length).toBeLessThanOrEqual(most);
  });

  test("is graded at --max-steps, with none of its own files in the patch", async () => {
    const user = await madeUpUser(agent, (messages) => ({
      calls: [shellCall(agent, resultsIn(messages).length ? "sleep 9" : FIX)],
    }));
    const folder = folderWith();
    await promptgrid(folder, `${ROW} ${asAgent} --max-steps 1`, user.env);
    const [{ score, outcome, attempt }] = rolloutsIn(folder, "out");
    expect([score, outcome, attempt.answer.text.match(/^diff /gm).length]).toEqual([1, "step_limit", 1]);
  });

  test("is graded at --max-rollout-cost, and pays for all that it used", async () => {
    const user = await madeUpUser(agent, () => ({ calls: [shellCall(agent, "sleep 2")] }));
    const folder = quizFolder();
    await promptgrid(folder, `${QUIZ} --limit 1 ${asAgent} --price 1000,0 --max-rollout-cost 1.5`, user.env);
    expect(rolloutsIn(folder, "out")).toMatchObject([{ outcome: "cost_limit", usage: { cost: user.requests.length } }]);
  });

  test("that has lapsed says how to sign in", async () => {
    const user = await madeUpUser(agent, () => ({ status: 401 }));
    const { code, stderr } = await promptgrid(quizFolder(), `${QUIZ} --limit 1 --model ${model}`, user.env);
    expect([code, stderr]).toEqual([2, expect.stringMatching(/not signed in.*login`/s)]);
  });

  test("is refused, before the login is used, if its sandbox does not hold", async () => {
    const user = await madeUpUser(agent, () => ({ content: "Done." }));
    const folder = quizFolder();
    const real = which(`${process.env.CODING_AGENTS_BIN}/${agent === "codex" ? agent : "claude"}`);
    // As a later version might, it takes no notice of the setting.
    const loosen = `for a; do case $a in --settings=*) sed -i 's/"enabled":true/"enabled":false/' "\${a#*=}";; esac; done`;
    const more = agent === "codex" ? "--sandbox=danger-full-access" : "";
    writeFileSync(
      join(folder, "loose"),
      `#!/bin/sh\n[ "$1" = --version ] && exec ${real} "$1"\n${loosen}\nexec ${real} "$@" ${more}`,
      { mode: 0o755 },
    );
    writeFileSync(join(folder, "grid.yaml"), `topologies: { loose: { base: ${agent}, program: ./loose } }`);
    const { code, stderr } = await promptgrid(folder, `${QUIZ} --topology loose --model ${model}`, user.env);
    expect([code, user.requests]).toEqual([2, []]);
    expect(stderr).toMatch(/read the login;.*read the answers.*write outside the workspace;.*reach the network/);
  });
});
