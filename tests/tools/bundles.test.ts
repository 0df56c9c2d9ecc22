import { execFileSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { addHeredocs, invoke } from "../../tools/bundles/invoke.js";
import { offerBundles } from "../../tools/bundles/offer.js";
import { formatWith } from "../../tools/bundles/python.js";
import { shellWord } from "../../tools/bundles/quoting.js";
import { yamlValue } from "../../tools/bundles/yaml.js";
import { callTool } from "../../tools/call.js";
import { bundleWith, installed } from "../support/bundles.js";
import { folderWith, promptgrid } from "../support/cli.js";
import { lacksSandbox } from "../support/sandbox.js";

const AWKWARD = [
  ..."'\"`$\\!*?~#&;|<>(){}[] \t\r\n%=-é\u0001\u007f",
  "$(echo x)",
  "{{value}}",
  "{a}",
  "END",
  "\nEND\n",
  "😀",
];
const awkward = fc.array(fc.oneof(fc.constantFrom(...AWKWARD), fc.string({ maxLength: 3 })), { maxLength: 8 });
const anyText = awkward.map((parts) => parts.join(""));

test("any string reaches a tool intact, however its signature places it", async () => {
  const argument = (name: string, more = {}) => ({ name, type: "string", description: "x", required: true, ...more });
  const list = { type: "array", items: { type: "string" } };
  const tools = {
    args: {
      docstring: "x",
      signature: `args <bare> "<double>" '<single>' <flag> <inner> <list> <joined> [--n <last>]`,
      arguments: [
        ...["bare", "double", "single"].map((name) => argument(name)),
        argument("flag", { argument_format: "--flag={{value}}" }),
        argument("inner", { argument_format: '{% if value is string %}"<{{ value }}>"{% endif %}' }),
        argument("list", list),
        argument("joined", { ...list, argument_format: "{{value|join(' ')}}" }),
        argument("last"),
      ],
    },
    note: {
      docstring: "x",
      signature: "note <title>\n<body>\nEND",
      end_name: "END",
      arguments: [argument("title"), argument("body")],
    },
  };
  const bundle = bundleWith({
    "config.yaml": JSON.stringify({ tools }),
    "bin/args": `#!/bin/sh\nprintf '%s\\0' "$@"`,
    "bin/note": `#!/bin/sh\nprintf '%s\\0' "$@"; cat`,
  });
  const { toolset, start } = await installed([bundle]);
  const { run } = await start();
  const received = async (index: number, values: Record<string, unknown>) =>
    (await run(invoke(toolset.commands[index] as never, values).input ?? "")).bytes.toString().split("\0");
  const property = fc.asyncProperty(anyText, anyText, async (a, b) => {
    const values = { bare: a, double: a, single: a, flag: a, inner: a, list: [a, b], joined: [b, a], last: b };
    expect(await received(0, values)).toEqual([a, a, a, `--flag=${a}`, `<${a}>`, a, b, b, a, "--n", b, ""]);
    expect(await received(1, { title: a, body: b })).toEqual([a, `${b}\n`]);
  });
  await fc.assert(property, { seed: 5, numRuns: 100 });
});

test("a heredoc is added to a tool's lines, and not inside the model's own", () => {
  const edit = { name: "edit", endName: "end" } as never;
  expect(addHeredocs("cat <<'E'\nedit 1\nend\nE\nedit 2\nx\nend ", [edit])).toBe(
    "cat <<'E'\nedit 1\nend\nE\nedit 2 << 'end'\nx\nend",
  );
  expect(addHeredocs("editor 1\nx\nend", [edit])).toBe("editor 1\nx\nend");
});

test("a docstring that passes here passes in Python, with the same text", () => {
  const format = fc.array(fc.constantFrom("{", "}", "{{", "}}", "{A}", "A", "B", ":", "!", "!s", "0", ".", " "), {
    maxLength: 6,
  });
  const formats = fc.sample(format, { seed: 2, numRuns: 3000 }).map((parts) => parts.join(""));
  const accepted = formats.flatMap((text) => {
    try {
      return [[text, formatWith(text, { A: 7 })]];
    } catch {
      return [];
    }
  });
  const script = "import json,sys; print(json.dumps([[f, f.format(A=7)] for f, _ in json.load(sys.stdin)]))";
  expect(accepted.length).toBeGreaterThan(500);
  expect(JSON.parse(execFileSync("python3", ["-c", script], { input: JSON.stringify(accepted) }).toString())).toEqual(
    accepted,
  );
});

test("YAML is read as PyYAML reads it", () => {
  expect(yamlValue("[y, n, yes, Off, 1e3, 1.5, ., 0o7, {n: 1, n: 2}]", "")).toEqual([
    "y",
    "n",
    true,
    false,
    "1e3",
    1.5,
    ".",
    "0o7",
    { n: 2 },
  ]);
});

describe("install.sh", () => {
  const ONCE = `export STAMP=$RANDOM$RANDOM PATH="$PWD/more:$PATH"; LOCAL=("b c" a); hello() { echo hi; }
mkdir more; echo 'echo made' > more/made; chmod +x more/made; echo kept > ~/kept; set -e`;

  test.each(["", "none"])("runs once, and every rollout gets what it did (sandbox: %s)", async (sandbox) => {
    const { start, notices } = await installed([bundleWith({ "install.sh": ONCE })], { sandbox });
    const sessions = [...(await Promise.all([start(), start()])), await start()];
    const outputs = [];
    for (const { run } of sessions)
      outputs.push((await run("false; echo $STAMP $PWD $LOCAL; hello; made; cat ~/kept; rm ~/kept")).output);
    expect(outputs[0]).toMatch(/^\d+ \/repo b c\nhi\nmade\nkept\n$/);
    expect([new Set(outputs).size, notices]).toEqual([1, []]);
  });

  test.skipIf(lacksSandbox).each([
    ["echo 1 > /tmp/made", "cat /tmp/made", /outside the home folder \(\/tmp\/made\)/],
    ["sleep 1000 &", "jobs -pr | wc -l", /leaves a program running/],
  ])("runs for every rollout when a snapshot cannot hold: %s", async (script, probe, reason) => {
    const { start, notices } = await installed([bundleWith({ "install.sh": script })]);
    expect((await (await start()).run(probe)).output).toBe("1\n");
    expect(notices).toEqual([expect.stringMatching(reason)]);
  });

  test.each([
    [{ "install.sh": "echo broken; false" }, /install.sh failed.*broken/s],
    [{ "install.sh": "exit 0" }, /called exit/],
    [{ "config.yaml": "tools: { ghost: { docstring: x } }" }, /Not found: ghost/],
  ])("a broken set-up is bad input, not a score: %j", async (files, reason) => {
    const { start } = await installed([bundleWith(files)]);
    await expect(start()).rejects.toMatchObject({ name: "InputError", message: expect.stringMatching(reason) });
  });

  const hasPip = (() => {
    try {
      return Boolean(execFileSync("python3", ["-c", "import pip"], { stdio: "pipe" }));
    } catch {
      return Boolean(process.env.CI);
    }
  })();
  test.skipIf(lacksSandbox || !hasPip)("has its pip packages fetched by the host", { timeout: 300_000 }, async () => {
    const wheels = folderWith({
      "greeter.py": "def main():\n    print('greetings')\n",
      "greeter-1.0.dist-info/METADATA": "Metadata-Version: 2.1\nName: greeter\nVersion: 1.0\n",
      "greeter-1.0.dist-info/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
      "greeter-1.0.dist-info/entry_points.txt": "[console_scripts]\ngreet = greeter:main\n",
      "greeter-1.0.dist-info/RECORD": "",
    });
    const zip = ["-m", "zipfile", "-c", "greeter-1.0-py3-none-any.whl", "greeter.py", "greeter-1.0.dist-info"];
    execFileSync("python3", zip, { cwd: wheels });
    process.env.PIP_FIND_LINKS = wheels;
    const bundle = bundleWith({ "install.sh": "pip install -q -r wanted.txt", "wanted.txt": "# tools\ngreeter>=1\n" });
    const { start, notices } = await installed([bundle]);
    expect((await (await start()).run("greet; type -t pip python3 | grep function")).output).toBe("greetings\n");
    expect(notices).toEqual([expect.stringContaining("Fetching greeter>=1 for Python")]);
  });
});

describe("shipped tools", async () => {
  const long = `class A:\n${"    def f(self):\n        x = 1\n\n".repeat(2)}    def g(\n        self,\n    ):\n${"        y = 2\n".repeat(2000)}\nz = 3\n`;
  const repo = folderWith({
    Makefile: "a:\r\n\tone\r\n\ttwo\r\n",
    "latin.txt": Buffer.from("caf\xe9\nx", "latin1"),
    "long.py": long,
  });
  const bundles = ["registry", "edit_anthropic", "windowed", "windowed_edit_linting", "search"];
  const { run } = await (await installed(bundles, { repo, registry: { USE_FILEMAP: "true" } })).start();
  const file = (name: string) => readFileSync(join(repo, name), "latin1");
  const editor = (...words: string[]) => run(`str_replace_editor ${words.map((word) => shellWord(word)).join(" ")}`);

  test("edits keep tabs, CRLF and Latin-1, and undo steps back through them", async () => {
    await editor("str_replace", "/repo/Makefile", "--old_str", "        one\n", "--new_str", "        1\n        2\n");
    await editor("insert", "/repo/Makefile", "--insert_line", "1", "--new_str", "\tzero");
    expect(file("Makefile")).toBe("a:\r\n\tzero\r\n\t1\r\n\t2\r\n\ttwo\r\n");
    await run("str_replace_editor undo_edit /repo/Makefile; str_replace_editor undo_edit /repo/Makefile");
    expect(file("Makefile")).toBe("a:\r\n\tone\r\n\ttwo\r\n");
    await run("open Makefile; edit 3:3 <<E\n\t2\nE\nopen latin.txt; edit 2:2 <<E\né\nE");
    expect([file("Makefile"), file("latin.txt")]).toEqual(["a:\r\n\tone\r\n\t2\r\n", "caf\xe9\n\xe9"]);
  });

  test("undoing a creation removes the file", async () => {
    await run("LC_ALL=C str_replace_editor create /repo/é.txt --file_text 日本");
    expect(readFileSync(join(repo, "é.txt"), "utf8")).toBe("日本");
    await editor("undo_edit", "/repo/é.txt");
    expect(existsSync(join(repo, "é.txt"))).toBe(false);
  });

  test("a long Python file is shown as an outline", async () => {
    const { output } = await editor("view", "/repo/long.py");
    expect(output).toMatch(/ 3\t {8}x = 1\n.* 10\t {4}\):\n\s+\.\.\. eliding lines 11-2010 \.\.\.\n.*2012\tz = 3/s);
  });

  test("the registry serves shell and Python, then falls back to the environment", async () => {
    const python = `python3 -c 'from registry import registry; print(registry["A"])'`;
    const { output } = await run(
      `_write_env A 'x y'; A=no _read_env A; B=env _read_env B; _read_env C none; ${python}`,
    );
    expect(output).toBe("x y\nenv\nnone\nx y\n");
  });
});

test("a plain task can offer a bundle", async () => {
  const bundle = bundleWith({
    "config.yaml":
      "tools:\n  count:\n    docstring: Counts to {TOP}.\n    arguments: [{ name: by, type: integer, description: Step., required: true }]",
    "bin/count": 'echo "$1" >> tally; cat tally; [ "$1" != 0 ]',
  });
  const offered = await offerBundles(
    [bundle],
    { dir: ".", sandbox: undefined, untrusted: false, notice() {} },
    { TOP: 9 },
  );
  expect(offered.definitions).toMatchObject([{ name: "count", docstring: "Counts to 9." }]);
  const [first, second] = [offered.open(), offered.open()];
  const count = ({ tools }: typeof first, by: number) =>
    callTool(tools, { id: "1", name: "count", arguments: `{"by": ${by}}` });
  expect([await count(first, 1), await count(first, 0), await count(second, 2)]).toEqual(["1", "ERROR: 1\n0", "2"]);
  await Promise.all([first.close(), second.close()]);
  await offered.close();
});

test("`tools` prints schemas, and names every broken path", async () => {
  const folder = folderWith({ "a/config.yaml": "tools: { a: {} }", "b.sh": "# a remark\nb() {\n}\n" });
  const [good, bad] = await Promise.all([
    promptgrid(folder, "tools search submit --json"),
    promptgrid(folder, "tools a b.sh"),
  ]);
  expect(good).toMatchObject({ code: 0, stderr: "" });
  expect(JSON.parse(good.stdout).map((schema: { function: { name: string } }) => schema.function.name)).toEqual([
    "find_file",
    "search_dir",
    "search_file",
    "submit",
  ]);
  expect(bad).toMatchObject({
    code: 1,
    stdout: "",
    stderr: expect.stringMatching(/tools\.a: docstring.*\nb\.sh, line 1/),
  });
});
