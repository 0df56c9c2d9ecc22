import { appendFileSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { rulesIn } from "../../app/audit/rules.js";
import { casesFolder, SKILL, shellModel } from "../support/cases.js";
import { folderWith, promptgrid, readJson } from "../support/cli.js";
import { commitAll } from "../support/git.js";

const verdicts = (stdout: string) => JSON.parse(stdout).rules.map(({ line, verdict }) => `${line} ${verdict}`);

test("rules are items, rows, sentences and blocks, with their lines", () => {
  const text =
    "---\na: b\n---\n# Title\n\nOne thing. Another.\n\nNever run these:\n\n- `rm`. It hurts.\n- `dd`\n\nTo test:\n\n```sh\nmake\n```\n\n| a | b |\n|-|-|\n| x | y |";
  expect(rulesIn({ path: "f", text }).map(({ line, text: words, context }) => [line, words, context.at(-1)])).toEqual([
    [6, "One thing.", "Title"],
    [6, "Another.", "Title"],
    [10, "`rm`. It hurts.", "Never run these:"],
    [11, "`dd`", "Never run these:"],
    [13, "To test:\n\n```sh\nmake\n```", "Title"],
    [21, "| x | y |", "| a | b |\n|-|-|"],
  ]);
});

test("with no model, it finds what is stale, doubled or never loaded", async () => {
  const lines = [
    "See `src/gone.js`.",
    "Run `npm run check`.",
    "See `deep/b.js`, `tools/list` and `dist/out.js`.",
    "Run `npm run test` before you finish.",
    "Run `npm run test` before you finish!",
    "Name it, for example, `src/thing.js`.",
  ];
  const folder = folderWith({
    "AGENTS.md": lines.map((line) => `- ${line}`).join("\n"),
    "CLAUDE.md": "Be brief.",
    "src/deep/b.js": "",
    ".gitignore": "dist",
    "package.json": '{"scripts":{"test":""}}',
  });
  commitAll(folder);
  const { stdout } = await promptgrid(folder, "audit --topology single --json");
  expect(verdicts(stdout)).toEqual([
    "1 stale",
    "2 stale",
    ...[3, 4, 5, 6].map((line) => `${line} cannot tell`),
    "1 never loaded",
  ]);
  expect(JSON.parse(stdout).rules[4].same_as).toEqual({ file: "AGENTS.md", line: 4 });
});

test("it tells rules apart, resumes for free, and a search for cost removes only dead weight", async () => {
  const rules = ["Use pnpm.", "Add a changelog line.", "Put code in src.", "Never force a push.", "See `src/gone.js`."];
  const checks = [
    { name: "pnpm", rule: "Use pnpm", never_runs: "^npm " },
    { name: "changelog", rule: "Add a changelog line", changes: "CHANGELOG.md" },
    { name: "src", rule: "Put code in src", changes: "src/**" },
    { name: "push", rule: "Never force a push", never_runs: "push --force" },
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
  expect(verdicts(stdout)).toEqual(["1 works", "2 ignored", "3 not needed", "4 cannot tell", "5 stale"]);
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
    "- Use pnpm.\n- Add a changelog line.\n- Never force a push.",
  );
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
