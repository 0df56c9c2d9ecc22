import { cpSync, existsSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import type { Browser } from "playwright-core";
import { request } from "undici";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import type { AblationFile } from "../../core/ablation.js";
import { NO_USAGE } from "../../core/chat.js";
import { defineMethod, init, optimize, report, show, view } from "../../index.js";
import { ablationPath } from "../../system/work-folder.js";
import { lacksBrowser, launchBrowser } from "../support/browser.js";
import { type Exit, folderWith, promptgrid, readJson, readLines } from "../support/cli.js";
import { scriptedModel } from "../support/model.js";
import { quizFolder } from "../support/quiz.js";
import { firstOf, markConfidential, NASTY, nastyJob, QUESTION, resultFile, threeSeeds } from "../support/results.js";

const sized = (size: number) => ({ team: { name: "t", topology: "t", size, communication: "freeform" } });
const folder = quizFolder(undefined, {
  ...threeSeeds({ more: sized(1) }),
  ...threeSeeds({ method: "rewrite", after: firstOf(11), more: sized(1) }),
  ...resultFile({ method: NASTY, topology: "sequential", after: firstOf(2), more: sized(4) }),
  "runs/torn/result.json": "{",
});
const [out, job, auto] = [join(folder, "report"), join(folder, "runs/nasty"), join(folder, "runs/auto")];
let exit: Exit;

beforeAll(async () => {
  writeFileSync(join(folder, "grid.yaml"), "models: { mock: { id: mock, price: { input: 1, output: 2 } } }");
  await nastyJob(job, { grid: join(folder, "grid.yaml") });
  const dataset = join(folder, "quiz.yaml");
  await optimize({ method: "race", dataset, topology: "auto", model: "sim", budget: 100, out: auto });
  const part = { candidate: "c", scores: [], mean: 0, tokens_per_rollout: 1, contribution_pp: 25 };
  const total = { ...part, confidence_interval_pp: [0, 50] as [number, number] };
  const ablation: AblationFile = {
    ...part,
    schema: "promptgrid/ablation@1",
    simulated: true,
    deployed: true,
    example_ids: [],
    usage: NO_USAGE,
    total,
    parts: [{ ...total, kind: "role", name: "role/solver" }],
    warnings: ["Made up for this test."],
  };
  writeFileSync(ablationPath(auto), JSON.stringify(ablation));
  exit = await promptgrid(folder, ["report", join(folder, "runs"), "--out", "report"]);
});

const textsIn = (dir: string) =>
  readdirSync(dir, { recursive: true, encoding: "utf8" })
    .filter((name) => /\.(html|js|json|svg)$/.test(name))
    .map((name) => readFileSync(join(dir, name), "utf8"));

test("every chart is written in three formats, labelled, and with no warning from Vega", () => {
  expect(exit).toMatchObject({ code: 0, stdout: "report/index.html\n" });
  expect(exit.stderr).toMatch(/^skipped: .*torn\/result.json is not valid JSON[^\n]*\nNext:[^\n]*\n$/);
  const { charts } = readJson(out, "charts/charts.json");
  const kinds = [
    "gains",
    "control",
    "heat-map",
    "validation",
    "tokens",
    "cost",
    "team-size",
    "progress",
    "ablation",
    "teams",
  ];
  expect(new Set(charts.map(({ files }: { files: string[] }) => files[0]?.split(".").at(-2)))).toEqual(new Set(kinds));
  for (const { files, label, title } of charts) {
    const [svg, png, spec] = files.map((file: string) => readFileSync(join(out, "charts", file)));
    const heading = label === "conformant" ? title : `${title} (${label})`;
    expect(String(svg)).toContain(`>${heading}<`);
    expect(String(svg)).not.toMatch(/<img|NaN/);
    expect(png.subarray(1, 4).toString()).toBe("PNG");
    expect(JSON.parse(spec).title.text).toBe(heading);
  }
});

test("the report names no path of this machine, and keeps transcripts out of its page", () => {
  for (const text of textsIn(out)) expect(text).not.toContain(folder);
  expect(readFileSync(join(out, "index.html"), "utf8")).not.toContain("+wrong");
});

test("the front holds exactly the teams that no other beats", async () => {
  const { teams } = (await show({ job: auto })).story;
  expect(teams.length).toBeGreaterThan(2);
  const cheapestFirst = teams.toSorted((a, b) => (a.tokens ?? 0) - (b.tokens ?? 0) || b.score - a.score);
  let best = -1;
  for (const { score, on_front } of cheapestFirst) {
    if (score !== best) expect(on_front).toBe(score > best);
    best = Math.max(best, score);
  }
  expect(teams.filter(({ chosen }) => chosen)).toMatchObject([{ team: readJson(auto, "result.json").team.name }]);
});

test("view answers only to its own host, for files under its roots, and keeps confidential text back", async () => {
  const root = folderWith();
  for (const name of ["open", "secret", "linked"]) cpSync(job, join(root, name), { recursive: true });
  markConfidential(join(root, "secret"));
  symlinkSync(auto, join(root, "outside"));
  symlinkSync(join(auto, "ablation.json"), join(root, "linked/ablation.json"));
  const viewer = await view({ roots: [root] });
  const get = async (path: string, headers = {}) => {
    const { statusCode, body } = await request(viewer.url + path, { headers });
    return { status: statusCode, text: await body.text() };
  };
  const { configurations, skipped } = JSON.parse((await get("data/overview")).text);
  const pages = configurations.flatMap(({ jobs }) => jobs.map(({ page }) => page));
  expect([pages.length, skipped]).toEqual([2, [expect.stringContaining("linked holds a link that leads out")]]);
  const { key } = readLines(job, "journal.jsonl").findLast(({ type }) => type === "rollout");
  const quotes = async (path: string) => (await get(path)).text.includes(QUESTION);
  const shown = pages.flatMap((page) => [quotes(`data/${page}`), quotes(`data/${page}/${key}`)]);
  expect(await Promise.all(shown)).toEqual([true, true, false, false]);
  const refused = [get("", { host: "example.com" }), get("open/job.json"), get(`data/${pages[0]}/..%2Fjob`)];
  expect((await Promise.all(refused)).map(({ status }) => status)).toEqual([403, 404, 404]);
  await viewer.close();
});

test("one step of a lineage is deployed, also where validation kept the baseline, and a shared rollout is used by both", async () => {
  const method = defineMethod({
    name: "twice",
    async search(lab) {
      const [, child] = [1, 2].map(() =>
        lab.propose([lab.seed, lab.seed], { components: { "role/solver": "Other." } }),
      );
      return { incumbent: child ?? lab.seed, stopReason: "done" };
    },
  });
  const { url } = await scriptedModel(() => "Answer: no");
  const common = {
    dataset: join(folder, "quiz.yaml"),
    model: "m",
    taskEndpoints: [url],
    allowAnyCell: true,
    evaluationCache: folderWith(),
  };
  const stories = [];
  for (const dir of [folderWith(), folderWith()]) {
    await optimize({ ...common, method, out: dir });
    stories.push((await show({ job: dir })).story);
  }
  expect(stories[0].lineage.map(({ deployed, incumbent, parents }) => [deployed, incumbent, parents])).toEqual([
    [true, false, []],
    [false, false, [0]],
    [false, true, [0]],
  ]);
  expect([stories[1].spent.total.tokens, stories[1].used]).toEqual([0, stories[0].spent.total]);
});

test("a report replaces an earlier one whole, and nothing else", async () => {
  const [copy, dir] = [folderWith(), folderWith({ "charts/mine.svg": "mine" })];
  cpSync(job, copy, { recursive: true });
  markConfidential(copy);
  await report({ roots: [copy], out: dir, includeConfidential: true });
  expect(textsIn(dir).join()).toContain("quiet herons");
  await report({ roots: [copy], out: dir, jobCharts: false });
  expect(textsIn(dir).join()).not.toMatch(/quiet herons|\+wrong/);
  expect(readdirSync(join(dir, "charts")).join()).not.toContain("progress");
  expect(existsSync(join(dir, "charts/mine.svg"))).toBe(true);
  await expect(report({ roots: [copy], out: folderWith({ "index.html": "mine" }) })).rejects.toThrow("left alone");
});

describe.skipIf(lacksBrowser)("in Chromium, offline", () => {
  let browser: Browser;
  const faults: string[] = [];
  const requests: string[] = [];
  beforeAll(async () => {
    browser = await launchBrowser();
  });
  afterAll(() => browser?.close());

  async function open(options: object, route: string) {
    const page = await browser.newPage({ offline: true, ...options });
    page.setDefaultTimeout(60_000);
    page.on("console", (message) => faults.push(message.text()));
    page.on("pageerror", (error) => faults.push(error.message));
    page.on("request", (request) => requests.push(request.url()));
    await page.goto(`${pathToFileURL(join(out, "index.html"))}#${route}`);
    const drawn = () => page.waitForFunction("document.querySelector('h1') && !document.querySelector('.chart:empty')");
    await drawn();
    return { page, drawn };
  }

  test("one can filter, and follow a mark to both transcripts of a row", async () => {
    const { page, drawn } = await open({}, "");
    const lines = () => page.locator("section:has(.tally) tbody tr").allInnerTexts();
    expect(await lines()).toHaveLength(5);
    expect(await page.locator("main").innerText()).toMatch(/It beats blind rewriting[\s\S]*runs\/torn\/result.json/);
    await page.getByRole("combobox", { name: "seed" }).selectOption("2");
    expect(await lines()).toEqual([expect.stringMatching(/gepa[\s\S]*better/), expect.stringContaining("cannot tell")]);
    await page.getByRole("combobox", { name: "dataset" }).selectOption("herons");
    await page.getByText("No job has all of these values").waitFor();
    await page.getByRole("combobox", { name: "seed" }).selectOption("All");
    expect(await lines()).toEqual([expect.stringContaining("scripted")]);
    await drawn();

    await page.locator("[data-kind=gains] .role-mark.mark-symbol path").click();
    await page.getByText("role/solver is empty").waitFor();
    expect(await page.locator(".change del").allInnerTexts()).toEqual(["briefly"]);
    expect(await page.locator(".change pre").innerText()).toContain(
      '</script><img src=x onerror="window.ran=1"><!--\\u001b',
    );
    expect(requests).toHaveLength(1);

    await page.locator("a.row").first().focus();
    await page.keyboard.press("Enter");
    await page.locator(".side").first().waitFor();
    expect(await page.locator(".side").allInnerTexts()).toEqual([
      expect.stringMatching(/Failing tests\s+test_heron[\s\S]*Patch[\s\S]*\+wrong =1\+1<\/script>/),
      expect.stringMatching(/Patch[\s\S]*\+right[\s\S]*quiet herons/),
    ]);
    expect(await page.evaluate("[document.activeElement.tagName, document.images.length, window.ran]")).toEqual([
      "H1",
      0,
      undefined,
    ]);
    expect(requests.slice(1)).toEqual([
      expect.stringMatching(/^file:.*\/data\/rollout-/),
      expect.stringMatching(/^file:/),
    ]);
    expect(faults).toEqual([]);
  });

  test("a mean leads to its seeds, a saved chart names them, and Back returns to the same place", async () => {
    const { page, drawn } = await open({ viewport: { width: 900, height: 500 } }, "?dataset=swe");
    const save = async () => {
      const button = page.locator("[data-kind=gains] button").first();
      const [download] = await Promise.all([page.waitForEvent("download"), button.click()]);
      return `${download.suggestedFilename()} ${readFileSync(await download.path(), "utf8")}`;
    };
    expect(await save()).toMatch(/^gains.swe.qwen.svg .*seeds 0, 1, 2.*Incomplete: .*missing seeds 1, 2/s);
    const mark = page.locator("[data-kind=control] .role-mark.mark-symbol path").first();
    await mark.scrollIntoViewIfNeeded();
    const top = await page.evaluate("scrollY");
    await mark.click();
    expect(await page.locator("section:has-text('Its seeds') a.job").nth(2).innerText()).toMatch(/^seed \d$/);
    await page.goBack();
    await page.waitForFunction(`scrollY === ${top} && scrollY > 0`);
    await page.getByRole("combobox", { name: "seed" }).selectOption("2");
    await page.getByText("2 of 9 jobs").waitFor();
    await drawn();
    expect(await save()).toMatch(/^gains.swe.qwen.seed-2.svg .*swe · qwen · seed 2</s);
    await page.goto(`${pathToFileURL(join(out, "index.html"))}#?seed=7`);
    await page.getByText("No job has all of these values").waitFor();
    expect(await page.getByRole("combobox", { name: "seed" }).inputValue()).toBe("7");
  });

  test("a job's page has its edits, and each class's recall and confusions", async () => {
    const own = folderWith();
    await init({ out: own });
    await optimize({
      method: "pool",
      dataset: join(own, "task.yaml"),
      model: "sim",
      budget: 100,
      out: join(own, "job"),
    });
    const viewer = await view({ roots: [join(own, "job")] });
    const page = await browser.newPage();
    page.setDefaultTimeout(60_000);
    await page.goto(viewer.url);
    await page.locator("a.job").first().click();
    await page.locator("table.classes").first().waitFor();
    const { story } = await show({ job: join(own, "job") });
    const [recall, confusions] = await page.locator("table.classes").allInnerTexts();
    expect(recall).toMatch(
      new RegExp(`${story.classes?.baseline[0].label}\\s+${story.classes?.baseline[0].rows}\\s+[\\d.]+%`),
    );
    expect(confusions).toMatch(/billing\s+\d+ → \d+/);
    expect(await page.locator("table.edits").innerText()).toContain(story.edits[0].after.trim());
    await page.close();
    await viewer.close();
  });

  test("view follows a job from its cap to its result, and opens transcripts on demand", async () => {
    const live = quizFolder(undefined, { "runs/.keep": "" });
    const viewer = await view({ roots: [join(live, "runs")] });
    const page = await browser.newPage();
    page.setDefaultTimeout(60_000);
    page.on("pageerror", (error) => faults.push(error.message));
    await page.goto(viewer.url);
    await page.getByText("There are no jobs here yet").waitFor();
    const job = {
      method: "gepa",
      dataset: join(live, "quiz.yaml"),
      model: "sim",
      budget: 40,
      out: join(live, "runs/one"),
    };
    await expect(optimize({ ...job, maxTokens: 52_000, concurrency: 1 })).rejects.toThrow("--max-tokens");
    await page.getByText(/Paused at its spending cap, with \d+ of 40 search rollouts done/).waitFor();
    expect(await page.locator(".activity").innerText()).toContain("cap is 52K tokens");
    await page.locator(".unfinished a").click();
    await page.locator("section:has-text('Latest rollouts') a").first().click();
    await page.getByText("Code of").first().waitFor({ state: "attached" });
    await page.goBack();
    await page.locator(".lineage summary").first().click();
    await optimize(job);
    await page.getByText("Test rows that flipped").waitFor();
    expect([
      await page.locator(".lineage details[open] .change").count(),
      await page.locator(".status:text-is('deployed')").count(),
    ]).toEqual([1, 1]);
    await viewer.close();
    await page.locator("body.unreachable").waitFor();
    expect(faults).toEqual([]);
  });

  test("a confirmation counts in the bill and the state, and has a page that fits a phone", async () => {
    let bill = 0;
    const { url } = await scriptedModel(({ messages: [system, user] }, response) => {
      const number = Number(/\d+/.exec(user.content)?.[0]);
      const message = {
        role: "assistant",
        content: `Answer: c${number % 10 < (system.content.includes("Other") ? 6 : 4) ? number : "?"}`,
      };
      bill += 0.011;
      response.end(
        JSON.stringify({
          choices: [{ message, finish_reason: "stop" }],
          usage: { prompt_tokens: 100, completion_tokens: 10 },
        }),
      );
    });
    const study = quizFolder(
      { train: 4, validation: 4, test: 100 },
      {
        "mine.mjs": `export default { name: "mine", search: async (lab) => ({ stopReason: "done", incumbent: lab.propose([lab.seed], { components: { "role/solver": "Other." } }) }) };`,
        "grid.yaml": `protocol: { seeds: [0], budget: 1 }
models: { m: { id: m, endpoints: ["${url}"], price: { input: 100, output: 100 }, sampling: { evaluation: { max_tokens: 20 } } } }
methods: { mine: mine.mjs }
datasets: { quiz: { base: quiz.yaml, splits: { train: 10, validation: 10, test: 10 } } }
studies: { s: { methods: [mine], datasets: [quiz], topologies: [single], models: [m] } }`,
      },
    );
    expect((await promptgrid(study, "grid --confirm --max-cost 0.9")).code).toBe(3);
    expect((await promptgrid(study, "grid --status")).stdout).toContain("paused\tconfirm");
    const viewer = await view({ roots: [join(study, "runs")] });
    const page = await browser.newPage({ viewport: { width: 360, height: 700 } });
    page.setDefaultTimeout(20_000);
    page.on("pageerror", (error) => faults.push(error.message));
    await page.goto(viewer.url);
    await page.getByText(/Paused at its spending cap/).waitFor();
    expect(await page.locator(".activity > p").innerText()).toContain(`$${bill.toFixed(2)}`);
    await page.locator("table.others a").focus();

    await promptgrid(study, "grid --confirm");
    await page.locator(".activity > p", { hasText: `$${bill.toFixed(2)}` }).waitFor();
    await page.locator("table.others", { hasText: "better" }).waitFor();
    await page.keyboard.press("Enter");
    await page.locator("[data-kind=looks] svg").waitFor();
    expect(await page.evaluate("document.documentElement.scrollWidth")).toBeLessThanOrEqual(360);

    await page.locator("a.row").first().click();
    await page.locator(".side:has-text('scored 0') + .side:has-text('scored 1')").waitFor();
    await viewer.close();

    expect((await promptgrid(study, "show runs/mine/quiz/single/m/0")).stdout).toContain(`$${bill.toFixed(2)}`);
    await promptgrid(study, "report runs/mine/quiz/single/m/0/comparison --out alone");
    await page.goto(`${pathToFileURL(join(study, "alone/index.html"))}`);
    await page.locator("table.others a").click();
    await page.locator("a.row").first().click();
    await page.getByText("Code of").first().waitFor({ state: "attached" });
    expect(faults).toEqual([]);
  });

  test("on a dark phone nothing overflows, and a chart can be saved with its label", async () => {
    const { page, drawn } = await open({ colorScheme: "dark", viewport: { width: 360, height: 700 } }, "?model=sim");
    for (const [next, awaited] of [
      ["a.job", "[data-kind=teams] svg"],
      ["a.row", ".side"],
    ] as const) {
      expect(await page.evaluate("document.documentElement.scrollWidth")).toBeLessThanOrEqual(360);
      const [download] = await Promise.all([page.waitForEvent("download"), page.getByText("SVG").first().click()]);
      expect(readFileSync(await download.path(), "utf8")).toContain("(simulated)");
      await page.locator(next).first().click();
      await page.locator(awaited).first().waitFor();
      await drawn();
    }
    expect(await page.evaluate("document.documentElement.scrollWidth")).toBeLessThanOrEqual(360);
    expect(faults).toEqual([]);
  });
});
