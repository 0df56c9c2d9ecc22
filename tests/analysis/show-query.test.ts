import { appendFileSync, cpSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { asyncBufferFromFile, parquetReadObjects } from "hyparquet";
import { beforeAll, expect, test } from "vitest";
import { wordDiff } from "../../analysis/word-diff.js";
import type { QueryFormat } from "../../cli/print/query.js";
import { writeQuery } from "../../cli/print/query.js";
import { formatShown } from "../../cli/print/show.js";
import { printable } from "../../core/text.js";
import { optimize, Paused, type ProgressEvent, query, show } from "../../index.js";
import { folderWith, promptgrid, readJson } from "../support/cli.js";
import { quizFolder } from "../support/quiz.js";
import { markConfidential, NASTY, nastyJob, resultFile } from "../support/results.js";

const folder = folderWith(resultFile());
const [root, job] = [join(folder, "runs"), join(folder, "runs/it's [a] seed=3*")];
beforeAll(() => nastyJob(job));

function copyOfJob() {
  const copy = folderWith();
  cpSync(job, copy, { recursive: true });
  return copy;
}

async function printed(sql: string, format: QueryFormat, options: object = {}) {
  let text = "";
  await writeQuery({ sql, roots: [job], ...options }, format, (chunk) => {
    text += chunk;
  });
  return text;
}

test("the four views agree with the job's files", async () => {
  const { usage } = readJson(job, "result.json");
  const [totals] = await query({
    roots: [root],
    sql: `select (select list(label order by label) from jobs) labels, (select sum(delta) from scores) gained,
      (select list(status order by step) from candidates) steps,
      (select components['role/solver'] from candidates where deployed) prompt, count(*) rollouts, sum(tokens) tokens
      from rollouts`,
  });
  expect(totals).toEqual({
    labels: ["conformant", "conformant"],
    gained: 8 + 7,
    steps: ["seed", "refused", "rejected", "accepted"],
    prompt: expect.stringContaining("Answer carefully"),
    rollouts: 4 + 4 + 16,
    tokens: usage.total.input + usage.total.output,
  });
});

test("query writes Parquet, and a bad query leaves the file alone", async () => {
  expect(
    (await promptgrid(folder, ["query", "select method, seed from jobs order by 1;", "--out", "a.parquet"])).code,
  ).toBe(0);
  await expect(query({ roots: [root], sql: "select nothing from jobs" })).rejects.toThrow('"nothing" not found');
  const failed = await promptgrid(folder, ["query", "from job", "--out", "a.parquet"]);
  expect([failed.code, failed.stderr]).toEqual([2, expect.stringContaining("The views are jobs")]);
  const rows = await parquetReadObjects({ file: await asyncBufferFromFile(join(folder, "a.parquet")) });
  expect(rows.map(({ method }) => method)).toEqual(["gepa", "scripted"]);
  expect(readdirSync(folder).sort()).toEqual(["a.parquet", "runs"]);
});

test("IDs and replies stay text in what query and show print", async () => {
  const sql = "select row_id, answer, feedback from rollouts where row_id like '=%' order by score";
  const shown = [await show({ job }), await show({ job, row: NASTY })];
  const texts = await Promise.all((["table", "csv", "json"] as const).map((format) => printed(sql, format)));
  for (const text of [...texts, ...shown.flatMap((one) => [formatShown(one), formatShown(one, { json: true })])]) {
    expect(text).toContain("\\u001b[2J");
    expect(text).toBe(printable(text));
  }
  expect(texts[1]).toMatch(/^row_id,answer,feedback\n"'=1\+1/);
  expect(JSON.parse(texts[2] ?? "")[0].row_id).toBe(NASTY.replace("\ud800", "\ufffd"));
});

test("show tells the story, and one rollout's transcript on request", async () => {
  const { code, stdout } = await promptgrid(folder, ["show", job]);
  expect(code).toBe(0);
  for (const part of [
    "scripted/herons/single/mock/0\n",
    "Verdict: better. Of 8 test rows, 7 rose and 0 fell",
    "must be about 89 points",
    "Answer [-briefly-]{+carefully+} and well.",
    "refused; edits role/solver; role/solver is empty",
    "rejected; scores 0.0%; edits role/solver; it did not help",
  ]) {
    expect(stdout).toContain(part);
  }
  const { transcripts } = await show({ job, row: "row-5" });
  expect(transcripts).toMatchObject([{ score: 0, failing_tests: ["test_heron"] }, { score: 1 }]);
  expect((await show({ job, rollout: transcripts[1]?.key.slice(0, 10) })).transcripts).toEqual([transcripts[1]]);
  await expect(show({ job, row: "row-55" })).rejects.toThrow('Did you mean "row-5"?');
  await expect(show({ job: root })).rejects.toThrow("holds 2 jobs");
});

test("a job that is still writing can be shown and queried", async () => {
  const out = folderWith();
  const stopping = new AbortController();
  const onProgress = (event: ProgressEvent) => event.type === "progress" && event.done === 3 && stopping.abort();
  await expect(nastyJob(out, { concurrency: 1, onProgress, signal: stopping.signal })).rejects.toBeInstanceOf(Paused);
  appendFileSync(join(out, "journal.jsonl"), Buffer.from('{"type":"rollout","key":"é').subarray(0, -1));
  const { story } = await show({ job: out });
  expect(story).toMatchObject({ status: "optimize", figures: null, budget: { maximum: 10 } });
  expect(story.budget.charged).toBeGreaterThanOrEqual(3);
  expect(story.spent.total?.tokens).toBeGreaterThan(0);
  const rows = await query({
    roots: [out],
    sql: "select status, count(*) n from rollouts join jobs using (job) group by 1",
  });
  expect(rows).toEqual([{ status: "unfinished", n: story.budget.charged }]);
});

test("a broken part of a job is named, and the rest still serves", async () => {
  const copy = copyOfJob();
  const journal = readFileSync(join(copy, "journal.jsonl"), "utf8");
  writeFileSync(join(copy, "journal.jsonl"), journal.replace("journal@1", "journal@2"));
  writeFileSync(join(copy, "ablation.json"), "{");
  const notices: string[] = [];
  const onNotice = (text: string) => notices.push(text);
  expect((await show({ job: copy, onNotice })).story).toMatchObject({ figures: { verdict: "better" }, ablation: null });
  expect(notices).toEqual([expect.stringContaining("journal.jsonl, line 1"), expect.stringContaining("ablation.json")]);
  expect(await query({ roots: [copy], sql: "from rollouts", onNotice })).toEqual([]);
  expect(notices.at(-1)).toContain("journal.jsonl, line 1");
});

test("a confidential job's rows stay out, even where a prompt quotes one, unless asked for", async () => {
  const copy = copyOfJob();
  markConfidential(copy);
  const everything = async (includeConfidential: boolean) => [
    formatShown(await show({ job: copy, includeConfidential })),
    formatShown(await show({ job: copy, includeConfidential }), { json: true }),
    formatShown(await show({ job: copy, row: "row-5", includeConfidential })),
    await printed("from rollouts", "json", { roots: [copy], includeConfidential }),
    await printed("from candidates", "json", { roots: [copy], includeConfidential }),
  ];
  const withheld = await everything(false);
  for (const text of withheld) expect(text).not.toMatch(/quiet herons|\+wrong/);
  expect(withheld[0]).toContain("As in: [withheld: confidential]?");
  for (const text of await everything(true)) expect(text).toContain("quiet herons");
  for (const lost of ["job.json", "journal.jsonl"]) {
    rmSync(join(copy, lost));
    expect(formatShown(await show({ job: copy }))).toContain("[withheld: confidential]");
  }
});

test("a team's transcript names its speakers and its vote", async () => {
  const quiz = quizFolder({ train: 2, validation: 2, test: 2 });
  const out = join(quiz, "job");
  await optimize({
    method: "identity",
    dataset: join(quiz, "quiz.yaml"),
    topology: "decentralized_r2",
    model: "sim",
    out,
  });
  const [transcript] = (await show({ job: out, row: "test-0" })).transcripts;
  expect(new Set(transcript?.turns.map(({ speaker }) => speaker))).toEqual(new Set(["debater_1", "debater_2"]));
  expect(Object.fromEntries(transcript?.team_facts ?? []).votes).toMatch(/^debater_\d's answer won: /);
});

test("a word diff spells both of its texts, however far apart they are", () => {
  const spells = (before: string, after: string) => {
    const without = (kind: string) =>
      wordDiff(before, after).flatMap((piece) => (piece.kind === kind ? [] : piece.text));
    expect([without("added").join(""), without("removed").join("")]).toEqual([before, after]);
  };
  const text = fc.string({ unit: fc.constantFrom("one", "two", " ", " ", "\n", ".", "é") });
  fc.assert(fc.property(text, text, spells), { seed: 1 });
  spells("a\n".repeat(2000), "b\n".repeat(2000));
});
