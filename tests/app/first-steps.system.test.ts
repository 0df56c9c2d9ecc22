import { cpSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { execa } from "execa";
import { split } from "shlex";
import { expect, test } from "vitest";
import { BIN, folderWith, promptgrid, ROOT, readJson } from "../support/cli.js";
import { commitAll } from "../support/git.js";
import { scriptedModel } from "../support/model.js";
import { quizFolder, quizReplies } from "../support/quiz.js";

/** Runs each command, and each hint that any of them gives, once. Gives all that a person would read. */
async function follow(folder: string, commands: string[]) {
  let read = "";
  for (const command of commands) {
    const { code, stdout, stderr } = await promptgrid(folder, split(command));
    expect(code, `${command}\n${stderr}`).toBe(0);
    expect(stderr, command).toMatch(/^Next:/m);
    read += stderr + stdout.replace(/^\{.*\}$/gm, "");
    const hints = Array.from(stderr.matchAll(/^ {2}promptgrid (.*?) {2}#/gm), ([, hint]) => hint).filter(
      (hint) => !commands.includes(hint),
    );
    commands.splice(commands.indexOf(command) + 1, 0, ...hints);
  }
  return { read, commands };
}

const JARGON = /\b(cell|grid|topolog\w*|conformant)\b/i;

test("from examples to a verdict with no flag, and every hint works", async () => {
  const { read, commands } = await follow(folderWith(), ["init", "doctor"]);
  expect(commands).toEqual(expect.arrayContaining(["optimize", "compare", "export", "run --limit 4"]));
  expect(read.slice(0, read.lastIndexOf("ok  "))).toContain("Verdict (simulated): better");
  expect(read.replace(/^(ok|note) .*/gm, "")).not.toMatch(JARGON);
});

test("from an AGENTS.md to new texts with no flag, and every hint works", { timeout: 400_000 }, async () => {
  const folder = folderWith();
  cpSync(join(ROOT, "examples/audit"), folder, { recursive: true, filter: (path) => !/\.yaml$/.test(path) });
  commitAll(folder);
  const { read, commands } = await follow(folder, ["audit --agent single"]);
  expect(commands).toEqual(expect.arrayContaining(["optimize --objective cost", "compare none .", "export"]));
  expect(read).not.toMatch(JARGON);
});

test("a task of the user's own needs no permission, and its budget fits its rows", async () => {
  const folder = quizFolder({ train: 3, validation: 3, test: 4 });
  const model = await scriptedModel(await quizReplies(folder));
  const { code, stderr } = await promptgrid(
    folder,
    `optimize --dataset quiz.yaml --model m --task-endpoints ${model.url}`,
  );
  expect(code, stderr).toBe(0);
  expect(readJson(folder, "runs/pool/quiz/single/m/0/result.json")).toMatchObject({
    protocol_conformant: true,
    optimization: { budget: { maximum: 60 } },
  });
  await follow(folder, ["compare"]);
  expect((await promptgrid(folderWith(), "optimize")).stderr).toContain("promptgrid init");
});

test.each([
  ["optimize --dataset task.yaml --seed SEED", "runs/pool/tickets/single/sim/SEED"],
  [
    "optimize --dataset task.yaml --method gepa --agent independent --budget 60 --seed SEED",
    "runs/gepa/tickets/independent/sim/SEED",
  ],
  [
    "optimize --dataset swe-mini --method race --splits 4,3,3 --budget 24 --seed SEED",
    "runs/race/swe-mini/single/sim/SEED",
  ],
])("what %s uses lies within its bill, and a second bill is narrower", async (command, out) => {
  const folder = folderWith();
  await promptgrid(folder, "init");
  const widths = [];
  for (const [seed, basis] of [
    ["0", "sizes"],
    ["1", "earlier work"],
  ]) {
    const { bill } = JSON.parse((await promptgrid(folder, `${command.replace("SEED", seed)} --dry-run`)).stdout);
    await promptgrid(folder, command.replace("SEED", seed));
    const { input, output } = readJson(folder, out.replace("SEED", seed), "result.json").usage.total;
    expect(bill.basis).toBe(basis);
    expect(input + output).toBeGreaterThan(bill.tokens.low);
    expect(input + output).toBeLessThan(bill.tokens.high);
    widths.push(bill.tokens.high / bill.tokens.low);
  }
  expect(widths[1]).toBeLessThan(widths[0]);
});

test("in a terminal, work without a cap asks before it spends", async () => {
  const folder = quizFolder();
  const model = await scriptedModel(() => "Answer: c1");
  const command = `${process.execPath} ${BIN} run --dataset quiz.yaml --model m --task-endpoints ${model.url} --price 1,2`;
  const typed = (more: string, answer: string) =>
    execa("script", ["-qec", command + more, "/dev/null"], { cwd: folder, input: answer, reject: false });
  expect(await typed("", "n\n")).toMatchObject({
    exitCode: 1,
    stdout: expect.stringMatching(/Expect about \$.*Go on\?/s),
  });
  expect(model.requests).toEqual([]);
  expect((await typed(" --limit 1 --max-cost 1", "")).stdout).not.toContain("Go on?");
  expect((await typed("", "y\n")).exitCode).toBe(0);
});

test("the action compares a checkout with its base, and audits", async () => {
  const folder = quizFolder(
    { train: 0, validation: 0, test: 30 },
    { "AGENTS.md": "See `src/gone.js`.", "src/a.js": "" },
  );
  commitAll(folder);
  writeFileSync(
    join(folder, "quiz.yaml"),
    readFileSync(join(folder, "quiz.yaml"), "utf8").replace("Give the item's code.", "Guess."),
  );
  const model = await scriptedModel(({ messages }) =>
    messages[0].content.includes("Guess") ? "No." : `Answer: c${/\d+/.exec(messages[1].content)}`,
  );
  const env = { GITHUB_ACTION_PATH: ROOT, GITHUB_STEP_SUMMARY: join(folder, "summary.md"), BASE: "HEAD" };
  const act = (COMMAND: string, ARGS: string) =>
    execa(join(ROOT, "action/run.sh"), { cwd: folder, env: { ...env, COMMAND, ARGS }, reject: false });
  expect((await act("compare", `--dataset "quiz.yaml"\n--model m --task-endpoints ${model.url}`)).exitCode).toBe(1);
  expect((await act("audit", "--agent single")).exitCode).toBe(0);
  expect(readFileSync(env.GITHUB_STEP_SUMMARY, "utf8")).toMatch(/Verdict: worse.*stale/s);
});
