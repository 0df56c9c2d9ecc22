import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { range } from "../../core/lists.js";
import { Random } from "../../core/random.js";
import { folderWith, promptgrid, readJson, readLines } from "../support/cli.js";
import { type Body, scriptedModel } from "../support/model.js";

const METHOD = `export default { name: "mine", search: async (lab) => ({ stopReason: "done",
  incumbent: lab.propose([lab.seed], { components: { "role/solver": "Work. Think it over twice." } }) }) };`;
const JOB = "optimize --method mine.mjs --allow-any-cell --budget 1 --out job";

/** Each line is `question,answer,kin,split`. The model is told the prompt, the question's number and the request's seed. */
async function task(lines: string[], more: string, reply: (prompt: string, n: number, seed: number) => string) {
  const { url, requests } = await scriptedModel(
    ({ messages: [system, user], seed }: Body) =>
      `Answer: ${reply(system.content, Number(/\d+/.exec(user.content)?.[0]), seed)}`,
  );
  const folder = folderWith({
    "rows.csv": `id,question,answer,kin,split\n${lines.map((line, id) => `r${id},${line}`).join("\n")}`,
    "task.yaml": `name: t\ndata: rows.csv\nid: id\ninput: "{{question}}"\nexpected: answer\nprompt_file: p.txt\n${more}`,
    "grid.yaml": `models: { m: { id: m, endpoints: ["${url}"], price: { input: 10, output: 10 } } }`,
    ...{ "p.txt": "Work.", "b.txt": "Good.", "c.txt": "Bad.", "d.txt": "Same.", "mine.mjs": METHOD },
  });
  const pg = (args: string) => promptgrid(folder, `${args} --dataset task.yaml`);
  const json = async (args: string) => {
    const { stdout, stderr } = await pg(args);
    expect(stdout, stderr).not.toBe("");
    return JSON.parse(stdout);
  };
  return { folder, requests, pg, json };
}

test("a balanced task is compared, and run, on as many rows of each label", async () => {
  const lines = range(200).map((n) => `Mail ${n},${n % 10 ? "ham" : "spam"},,`);
  const { json } = await task(lines, "balanced: true", (prompt, n) =>
    prompt.includes("Bad") || (n % 10 && n % 3) ? "ham" : "spam",
  );
  expect(await json("compare seed c.txt --json")).toMatchObject({ available_rows: 40, b: { mean: 0.5 } });
  expect(await json("run --candidate c.txt --split all")).toMatchObject({ rows: 40, mean: 0.5 });
});

test.each([
  ["copies", (n: number) => `${n % 2 ? "ITEM" : "item"} ${n % 6},yes,,test`, "splits: split", 6],
  ["a group", (n: number) => `Item ${n % 6} part ${n},yes,k${n % 6},test`, "splits: split\ngroup: kin", 60],
])("%s count once", async (_name, line, more, rows) => {
  const { json } = await task(range(60).map(line), more, (prompt, n) =>
    n > 1 || prompt.includes("Good") ? "yes" : "no",
  );
  expect(await json("compare seed b.txt --json")).toMatchObject({ verdict: "cannot tell", groups: 6, rows });
  const { paired } = await json("run --candidate b.txt --paired");
  expect(paired).toMatchObject({ verdict: "cannot_tell", groups: 6, rows_up: 2 });
});

test("a group stays in one split, counts once in a job's test, and is seen as a whole", async () => {
  const lines = range(100).map((n) => `Item ${n},yes,k${n % 10},${n < 50 ? "train" : "test"}`);
  const { folder, pg, json } = await task(lines, "group: kin", (prompt) => (prompt.includes("twice") ? "yes" : "no"));
  const { stderr } = await pg(`${JOB} --confirm`);
  const kin = Object.values<string[]>(readJson(folder, "job/job.json").splits).map(
    (ids) => new Set(ids.map((id) => id.at(-1))).size,
  );
  expect(kin).toEqual([3, 3, 4]);
  expect(stderr).toMatch(/Verdict: cannot tell. Of 4 test rows, 4 rose/);
  expect(await json("compare job --json")).toMatchObject({ rows: 40, groups: 4 });
  writeFileSync(join(folder, "task.yaml"), "\nsplits: split", { flag: "a" });
  expect((await pg("run")).stderr).toContain("same input or group as a row of a later split");
});

test("init proposes the group of a shared passage or customer", async () => {
  const passage = (n: number) => `Depot ${n % 6} ${"keeps many things in stock and ships them. ".repeat(3)}`;
  for (const [column, cell] of [
    ["context", passage],
    ["customer_id", (n: number) => `c${n % 6}`],
  ] as const) {
    const folder = folderWith({
      "rows.csv": `${column},question,answer\n${range(30)
        .map((n) => `${cell(n)},Is ${n} in?,${n % 2 ? "yes" : "no"}`)
        .join("\n")}`,
    });
    await promptgrid(folder, "init rows.csv");
    expect(readFileSync(join(folder, "task.yaml"), "utf8")).toContain(`\ngroup: ${column}\n`);
  }
});

test("a search's text is never tested on its rows, after an export, an edit by hand, and without the job", async () => {
  const lines = range(40).map((n) => `Item ${n},yes,,${n < 20 ? "train" : n < 28 ? "validation" : "test"}`);
  const { folder, pg, json } = await task(lines, "splits: split", (prompt) =>
    prompt.includes("twice") ? "yes" : "no",
  );
  await pg(JOB);
  writeFileSync(join(folder, "b.txt"), "Copied: work.\nThink it over twice.");
  expect((await json("compare seed b.txt --json")).available_rows).toBe(12);
  await promptgrid(folder, "export job --out .");
  rmSync(join(folder, "job"), { recursive: true });
  writeFileSync(join(folder, "p.txt"), "\nAnd be kind.", { flag: "a" });
  expect((await json("compare c.txt . --json")).available_rows).toBe(12);
  expect((await json("run --split all")).rows).toBe(12);
  expect((await json("compare c.txt d.txt --json")).available_rows).toBe(40);
});

const FORTY = range(40).map((n) => `Item ${n},yes,,${n < 5 ? "train" : n < 10 ? "validation" : "test"}`);
const lucky = (gain: number) => (prompt: string, n: number, seed: number) =>
  new Random(prompt, n, seed).next() < 0.4 + (/Good|twice/.test(prompt) ? gain : 0) ? "yes" : "no";

test("an open verdict says what repeats would cost, with a command that settles it and names the flaky rows", async () => {
  const { folder, requests, pg } = await task(FORTY, "", lucky(0.15));
  const first = await pg("compare seed b.txt");
  const [, dollars, command] =
    /Repeats are likely to (?:settle it|show a gain), for about \S+ tokens, \$(\S+)\..*?\n {2}promptgrid ([^\n]*)/s.exec(
      first.stdout,
    ) ?? [];
  expect(command, first.stdout).toMatch(/^compare seed b.txt --dataset task.yaml --repeats \d+$/);
  expect(Number(dollars)).toBeGreaterThan(0);
  const { stdout } = await promptgrid(folder, command.replace(/\d+$/, "12"));
  expect(stdout).toMatch(/^Verdict: better.*up to 12 times each.*Flaky.*: r\d/s);
  expect(new Set(requests.map((body) => JSON.stringify(body))).size).toBe(requests.length);
});

test("repeats stop where the replies do not vary, and are no evidence by themselves", async () => {
  const { requests, json } = await task(FORTY, "", (prompt, n) => (n < 2 && prompt.includes("Good") ? "yes" : "no"));
  expect(await json("compare seed b.txt --repeats 20 --json")).toMatchObject({
    verdict: expect.not.stringMatching("better"),
    more_repeats: null,
    flaky_ids: [],
  });
  expect(requests).toHaveLength(2 * (40 + 30));
});

test("a job and a run take the mean of each row's repeats", async () => {
  const { folder, requests, pg, json } = await task(FORTY, "splits: split", lucky(0.4));
  expect((await json(`${JOB} --repeats 3 --dry-run`)).rollouts).toMatchObject({ validate: 30, test: 180 });
  await pg(`${JOB} --repeats 3`);
  const { test: tested } = readJson(folder, "job/result.json");
  expect([requests.length, tested.example_ids.length, tested.baseline_scores.includes(1 / 3)]).toEqual([210, 30, true]);
  expect(await json("run --repeats 3 --out-dir out")).toMatchObject({
    rows: 30,
    mean: tested.baseline_mean,
    flaky: expect.arrayContaining(["r38"]),
  });
  expect(readLines(folder, "out/results.jsonl").map(({ score }) => score)).toEqual(tested.baseline_scores);
});

test("several variants pay for A once, drop the loser early, and share the chance of error", async () => {
  const lines = range(120).map((n) => `Item ${n},yes,,`);
  const { folder, requests, pg, json } = await task(lines, "", (prompt, n) =>
    n % 10 < (prompt.includes("Good") ? 8 : prompt.includes("Bad") ? 0 : 6) ? "yes" : "no",
  );
  const { b, variants } = await json("compare seed c.txt b.txt d.txt --json --out-dir out");
  expect([b.name, ...variants.map(({ verdict }: Body) => verdict)]).toEqual([
    "b.txt",
    "worse",
    "better",
    "cannot tell",
  ]);
  expect([variants[0].rows < variants[1].rows, variants[2].stop_reason]).toEqual([true, "beaten"]);
  expect(requests).toHaveLength(variants[0].rows + 3 * variants[1].rows);
  const chances = readJson(folder, "out/compare.json").design.looks.map(({ chance }: Body) => chance);
  expect(chances.reduce((all: number, one: number) => all + one)).toBeLessThan(0.05 / 3);
  expect(await pg("compare seed c.txt b.txt d.txt --out-dir out --fail-on worse")).toMatchObject({
    code: 1,
    stdout: expect.stringMatching(/^Verdict: better. b.txt is between \S+ and \S+ points better/),
  });
});
