import { existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { describe, expect, test } from "vitest";
import { buildProgram } from "../cli/program.js";
import { folderWith, promptgrid, ROOT } from "./support/cli.js";
import { blocks, pages } from "./support/docs.js";
import { commandsPage, keysPage, VARIABLES, variablesPage } from "./support/reference.js";

test.each(pages)("the links in $page lead somewhere", ({ page, text }) => {
  const anchorsOf = (path: string) =>
    [...readFileSync(path, "utf8").matchAll(/^#+ (.*)/gm)].map(([, title]) =>
      title
        .toLowerCase()
        .replace(/[^\w -]/g, "")
        .replaceAll(" ", "-"),
    );
  const broken = [...text.matchAll(/\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)/g)].filter(([, file, anchor]) => {
    const path = join(ROOT, file ? join(dirname(page), file) : page);
    return !existsSync(path) || (anchor && !anchorsOf(path).includes(anchor));
  });
  expect(broken.map(([link]) => link)).toEqual([]);
});

test.each([
  ["anthropic", "@anthropic-ai/sdk/resources/messages/messages.d.ts", "Model"],
  ["openai", "openai/resources/shared.d.ts", "ChatModel"],
])("the manual names only models that %s's SDK knows", (provider, file, type) => {
  const types = readFileSync(join(ROOT, "node_modules", file), "utf8").split("\n");
  const known = types.find((line) => line.startsWith(`export type ${type} =`))?.split("'");
  const named = pages.flatMap(({ text }) => text.match(new RegExp(`(?<=${provider}:)[a-z][\\w.-]*\\w`, "g")) ?? []);
  expect(named).not.toEqual([]);
  expect(known).toEqual(expect.arrayContaining(named));
});

describe("help", async () => {
  const overview = (await promptgrid(ROOT, "--help")).stdout;
  const commands = [...overview.matchAll(/^ {2}([a-z]+) \[options\]/gm)].map(([, name]) => name ?? "");
  const program = await buildProgram(commands);
  const shown = pages
    .flatMap(({ text }) => blocks(text, "sh|console"))
    .join("\n")
    .replaceAll("\\\n", " ");

  test.each([
    ["commands", commandsPage(program)],
    ["variables", variablesPage()],
    ["keys", keysPage()],
  ])("the reference of %s is what the code says", (name, page) =>
    expect(page).toMatchFileSnapshot(join(ROOT, `docs/reference/${name}.md`)),
  );

  test.each(commands)("of %s has an example, and every flag that the docs give it", async (command) => {
    const help = (await promptgrid(ROOT, [command, "--help"])).stdout;
    const known = program.commands
      .find((one) => one.name() === command)
      .options.flatMap(({ long, short }) => [` ${long}`, ` ${short}`]);
    expect(help).toMatch(new RegExp(`Examples?:\\n +promptgrid ${command}`));
    const uses = shown.match(new RegExp(`promptgrid (-- )?${command} [^\\n|#)]*`, "g")) ?? [];
    const flags = uses.flatMap((use) => use.match(/ --[a-z-]+/g) ?? []);
    expect(flags.filter((flag) => !known.includes(flag))).toEqual([]);
  });
});

test("help shows at most 35 flags, and a task's own when it is named", async () => {
  const folder = folderWith({ "grid.yaml": "datasets: { mine: { base: hotpotqa } }" });
  const help = async (more: string) => (await promptgrid(folder, `optimize ${more}--help`)).stdout;
  const [general, swe, mine] = [await help(""), await help("--dataset swe "), await help("--dataset mine ")];
  expect(general.match(/^ {2}-/gm).length).toBeLessThanOrEqual(35);
  const shown = (text: string) => ["--repo-cache", "--wikipedia"].filter((flag) => text.includes(flag));
  expect([general, swe, mine].map(shown)).toEqual([[], ["--repo-cache"], ["--wikipedia"]]);
});

test("the source reads no variable, and names no page, that the manual lacks", () => {
  const folders = readdirSync(ROOT).filter(
    (name) => !/^(node_modules|dist|tests|bench|runs|examples|\..*)$|\./.test(name) && name !== "LICENSE",
  );
  const source = folders
    .flatMap((name) =>
      readdirSync(join(ROOT, name), { recursive: true })
        .filter((path) => path.endsWith(".ts"))
        .map((path) => readFileSync(join(ROOT, name, path), "utf8")),
    )
    .join("\n");
  const read = Array.from(
    source.matchAll(/process\.env\.([A-Z_]+)\b|\b(PROMPTGRID_[A-Z_]+)/g),
    ([, one, other]) => one ?? other,
  );
  expect(read.filter((name) => !(name in VARIABLES) && !/^(PYTHON)?PATH$|^HOME$/.test(name))).toEqual([]);
  expect(
    source.match(/docs\/[\w/-]+\.md/g).filter((page) => page !== "docs/rules.md" && !existsSync(join(ROOT, page))),
  ).toEqual([]);
});
