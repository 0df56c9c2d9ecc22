import { join } from "node:path";
import { expect, test } from "vitest";
import { sourcesOf } from "../../system/sources.js";
import { folderWith } from "../support/cli.js";

const BESIDE = {
  "notes.md": "",
  "other.py": "",
  "runs/x.py": "",
  ".env": "KEY=1",
  "agent.log": "",
  ".venv/pyvenv.cfg": "",
};

test.each([
  [
    "Python's imports, in a package too",
    ["python3", "agent.py"],
    {
      "agent.py": "import os, helper\nfrom pkg.deep import x",
      "helper.py": "",
      "pkg/deep.py": "from . import y",
      "pkg/y.py": "",
    },
  ],
  ["a module in src", ["python3", "-m", "bot.main"], { "src/bot/main.py": "" }],
  [
    "data that is read, by its name or its folder",
    ["python3", "agent.py"],
    {
      "agent.py": 'open("faq.txt"); glob("docs/*.md"); open(HERE / "config.json")',
      "faq.txt": "",
      "docs/a.md": "",
      "config.json": '{"prompt": "system.txt"}',
      "system.txt": "",
    },
  ],
  [
    "JavaScript's imports, with and without endings",
    ["node", "agent.mjs"],
    {
      "agent.mjs": 'import "./lib/a.js"; require("./b"); import("./tools/" + name)',
      "lib/a.ts": "",
      "b.cjs": "",
      "tools/x.js": "",
    },
  ],
  [
    "a wrapper",
    ["./run.sh"],
    { "run.sh": "#!/bin/sh\nexec python3 $HERE/main.py", "main.py": "import helper", "helper.py": "" },
  ],
])("%s count, and what lies beside them does not", (_, command, files) => {
  expect(Object.keys(sourcesOf(folderWith({ ...BESIDE, ...files }), command))).toEqual(Object.keys(files).sort());
});

test("a file outside the folder counts, and one that is only written does not", () => {
  const files = {
    "a/agent.py": 'sys.path.append("../lib")\nopen("trace.jsonl", "a")',
    "lib/x.py": "",
    "a/trace.jsonl": "",
  };
  expect(Object.keys(sourcesOf(join(folderWith(files), "a"), ["python3", "agent.py"]))).toEqual([
    "../lib/x.py",
    "agent.py",
  ]);
});

test("a command that names no script counts all the code", () => {
  const folder = folderWith({
    "src/main.rs": "",
    "build.py": "",
    "notes.md": "",
    "target/CACHEDIR.TAG": "",
    "target/x.rs": "",
  });
  expect(Object.keys(sourcesOf(folder, ["cargo", "run"]))).toEqual(["build.py", "src/main.rs"]);
});
