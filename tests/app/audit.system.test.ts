import { appendFileSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { expect, onTestFinished, test } from "vitest";
import { parse } from "yaml";
import { lacksBrowser, launchBrowser } from "../support/browser.js";
import { casesFolder, SKILL, shellModel } from "../support/cases.js";
import { folderWith, promptgrid, readJson } from "../support/cli.js";
import { commitAll } from "../support/git.js";

const verdicts = (stdout: string) => JSON.parse(stdout).rules.map(({ line, verdict }) => `${line} ${verdict}`);

test("it tells rules apart, resumes for free, and a search for cost removes only dead weight", async () => {
  const rules = [
    "Use pnpm.",
    "Add a changelog line.",
    "Put code in src.",
    "Never force a push.",
    "See `src/gone.js`.",
    "Run `nolint --all`.",
  ];
  const checks = [
    { name: "pnpm", rule: "Use pnpm", never_runs: "^npm " },
    { name: "changelog", rule: "Add a changelog line", changes: "CHANGELOG.md" },
    { name: "src", rule: "Put code in src", changes: "src/**" },
    { name: "push", rule: "Never force a push", never_runs: "push --force" },
    { name: "lint", rule: "Run `nolint --all`", runs: "^nolint" },
  ];
  const folder = casesFolder(
    { checks, cases: [1, 2, 3, 4].map((id) => ({ id, prompt: `Task ${id}.` })) },
    { "AGENTS.md": rules.map((rule) => `- ${rule}\n`).join("") },
  );
  commitAll(folder);
  const model = await shellModel((system) => [
    `echo 2 >>src/a.js; true || ${system.includes("Use pnpm") ? "pnpm" : "npm"} i`,
  ]);
  const audit = `audit --topology single ${model.flags} --json --markdown pr.md`;
  const { stdout, stderr } = await promptgrid(folder, audit);
  expect(stderr).toMatch(/Expect .* tokens/);
  expect(verdicts(stdout)).toEqual([
    "1 works",
    "2 ignored",
    "3 not needed",
    "4 cannot tell",
    "5 stale",
    "6 cannot tell",
  ]);
  expect(JSON.parse(stdout).rollouts).toBeLessThan(40);
  expect(readFileSync(join(folder, "pr.md"), "utf8")).toContain("AGENTS.md:2");
  const paid = model.requests.length;
  expect(verdicts((await promptgrid(folder, audit)).stdout)).toEqual(verdicts(stdout));
  expect(model.requests).toHaveLength(paid);

  const job = await promptgrid(
    folder,
    `optimize --method pool --dataset cases.yaml --objective cost --repeats 1 --allow-any-cell --out job ${model.flags}`,
  );
  expect(job.code, job.stderr).toBe(0);
  expect(readJson(folder, "job/selection.json").deployed.components["file/AGENTS.md"]).toBe(
    "- Use pnpm.\n- Add a changelog line.\n- Never force a push.\n- Run `nolint --all`.",
  );
});

test.skipIf(lacksBrowser)("the page colours the user's own lines, as text, and leads to a breach", async () => {
  const folder = casesFolder(
    {
      checks: [{ name: "pnpm", rule: "Use pnpm", never_runs: "^npm " }],
      cases: [1, 2, 3, 4].map((id) => ({ id, prompt: `Task ${id}.` })),
    },
    { "AGENTS.md": "- Use pnpm <img src=x onerror=alert(1)>.\n- See `src/gone.js`.\n" },
  );
  commitAll(folder);
  const model = await shellModel(() => ["echo 2 >>src/a.js; true || npm i"]);
  await promptgrid(folder, `audit --agent single --out-dir out ${model.flags}`);
  const browser = await launchBrowser();
  onTestFinished(() => browser.close());
  const page = await browser.newPage({ offline: true });
  await page.goto(pathToFileURL(join(folder, "out/page/index.html")).href);
  await page.locator("details.is-ignored summary", { hasText: "<img src=x" }).click();
  expect(await page.locator("details.is-stale").innerText()).toContain("src/gone.js");
  expect(await page.locator("img").count()).toBe(0);
  await page.locator(".rule a").first().click();
  expect(await page.locator(".side").innerText()).toContain("npm i");
});

test("a drafted check is tried first, and the file is only added to", async () => {
  const files = {
    "AGENTS.md": "- Use pnpm for all that you ever install.\n- It is small.\n",
    "src/a.js": "",
    ".agents/skills/go/SKILL.md": SKILL("go"),
    ".agents/skills/stop/SKILL.md": SKILL("stop"),
  };
  const folder = folderWith(files);
  commitAll(folder);
  const drafted = (pattern: string) => ({
    rule: 1,
    check: { name: "pm", never_runs: pattern },
    obeys: [{ run: "pnpm i" }],
    breaks: [{ run: "npm i" }],
  });
  let drafts = 0;
  const model = await shellModel(
    (_system, request) =>
      request.includes("skill") ? ["cat .agents/skills/stop/SKILL.md", "echo too late"] : ["echo 1 >src/a.js"],
    (asked) =>
      JSON.stringify(
        asked.includes('{"skills"')
          ? { skills: [{ name: "go", should: ["A skill's work."], should_not: ["Hello."] }] }
          : asked.includes('{"cases"')
            ? {
                cases: [
                  { id: "a", prompt: `Add a package ${drafts}.`, changes: "src/**" },
                  { id: "b", prompt: "Use pnpm for all that you ever need.", changes: "**" },
                ],
              }
            : { background: [2], checks: [drafted(drafts++ ? "^npm " : "^p?npm ")] },
      ),
  );
  const audit = () => promptgrid(folder, `audit --topology single ${model.flags} --budget 2 --json`);
  const { stdout, stderr } = await audit();
  const text = readFileSync(join(folder, "cases.yaml"), "utf8");
  expect(text, stderr).toMatch(/^# Model-written/);
  expect(parse(text)).toMatchObject({ checks: [{ name: "pm", never_runs: "^npm " }], cases: [{ id: "a" }] });
  expect(JSON.stringify(model.requests)).toContain("it fails on obeys");
  expect(verdicts(stdout)[1]).toBe("2 background");
  expect(JSON.parse(stdout).skills).toMatchObject([
    { name: "go", should: { asked: 3, opened: 0 }, taken_by: { stop: 3 } },
    { name: "stop", should_not: { asked: 6, opened: 3 } },
  ]);
  expect(JSON.stringify(model.requests)).not.toContain("too late");

  appendFileSync(join(folder, "cases.yaml"), "# Mine.\n");
  appendFileSync(join(folder, "AGENTS.md"), "- Keep away from npm.\n");
  await audit();
  const later = readFileSync(join(folder, "cases.yaml"), "utf8");
  expect(later).toContain("# Mine.");
  expect(parse(later).checks.map(({ name }) => name)).toEqual(["pm", "pm-2"]);
});
