import { expect, test } from "vitest";
import { rulesIn } from "../../app/audit/rules.js";
import { folderWith, promptgrid } from "../support/cli.js";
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
