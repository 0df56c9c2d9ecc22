import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { journalsIn } from "../../protocol/work-kinds.js";
import { folderWith, promptgrid } from "../support/cli.js";
import { rolloutsIn } from "../support/coding-agents.js";
import { scriptedModel } from "../support/model.js";
import { gradeReply, ownTask } from "../support/own-task.js";
import { lacksSandbox } from "../support/sandbox.js";

const ROWS = "q,a\nFirst,zebra1\nSecond,zebra2\n";
const TASK = JSON.stringify({ name: "t", data: "rows.csv", input: "{{q}}", expected: "a", prompt: "Answer." });
/** It runs the command that the model gives. */
const AGENT = `import json, subprocess, sys, urllib.request
job = json.load(sys.stdin)
body = json.dumps({"messages": [{"role": "user", "content": job["input"]}]}).encode()
asked = urllib.request.Request(job["base_url"] + "/chat/completions", body, {"Authorization": "Bearer " + job["api_key"]})
command = json.load(urllib.request.urlopen(asked))["choices"][0]["message"]["content"]
print("Answer:", " ".join(subprocess.getoutput(command).split()))
`;
const project = (files = {}, settings = "") =>
  folderWith({
    "rows.csv": ROWS,
    "task.yaml": TASK,
    "agent.py": AGENT,
    "main.txt": "Go.",
    "agent.yaml": `command: [python3, agent.py]\ncomponents: { role/main: main.txt }\n${settings}`,
    ...files,
  });
async function answerTo(command: string, folder: string, env = {}, flags = "--topology agent.yaml") {
  const model = await scriptedModel(() => command);
  const args = `run --dataset task.yaml --model m --task-endpoints ${model.url} --split all --limit 1 --out-dir out ${flags}`;
  const { code, stderr } = await promptgrid(folder, args, env);
  return code ? `${code} ${stderr}` : rolloutsIn(folder, "out")[0].attempt.answer.text;
}

describe.skipIf(lacksSandbox)("an own agent", () => {
  test("has its project at its own path, without answers, keys or earlier work, and cannot change it", async () => {
    const folder = project({
      "docs/notes.md": "Notes.",
      "backup/old.csv": ROWS,
      ".env": "A=1",
      "deploy/prod.env": "A=1",
      "deploy/account.json": `{"private_key": "-----BEGIN PRIVATE KEY-----\\n${"A".repeat(40)}"}`,
      ".git/config": "",
      "earlier/work.json": '{"schema": "promptgrid/work@1"}',
      "earlier/journal.jsonl": "zebra1",
      "mine/job.json": "{}",
    });
    symlinkSync("rows.csv", join(folder, "link.csv"));
    const command = "pwd; grep -Rls 'zebra[12]' .; find . -type f | sort; rm main.txt";
    expect(await answerTo(command, folder, { SWE_SHELL_SANDBOX: "0" })).toBe(
      `${folder} ./agent.py ./agent.yaml ./docs/notes.md ./main.txt ./mine/job.json`,
    );
    expect(existsSync(join(folder, "main.txt"))).toBe(true);
  });

  test("with trusted: true, has all that the user has", async () => {
    const folder = project({}, "trusted: true\npass_env: [MY_KEY]");
    expect(await answerTo("ls rows.csv; echo $MY_KEY", folder, { MY_KEY: "x" })).toBe("rows.csv x");
  });

  test("finds its virtual environment, a package that is installed in place, and linked Node packages", async () => {
    const library = folderWith({ "helper.py": "WORD = 'python'", "index.js": "exports.word = 'node'", ".env": "A=1" });
    const folder = project({ "agent.yaml": "command: [.venv/bin/python, agent.py]\ncomponents: { role/a: main.txt }" });
    execFileSync("python3", ["-m", "venv", "--without-pip", ".venv"], { cwd: folder });
    const site = execFileSync(join(folder, ".venv/bin/python"), [
      "-c",
      "import site; print(site.getsitepackages()[0])",
    ]);
    writeFileSync(join(`${site}`.trim(), "helper.pth"), library);
    mkdirSync(join(folder, "node_modules/@own"), { recursive: true });
    symlinkSync(library, join(folder, "node_modules/@own/helper"));
    const command = `python -c "import helper; print(helper.WORD)"; node -p "require('@own/helper').word"; ls -A ${library}`;
    expect(await answerTo(command, folder)).toBe("python node helper.py index.js");
  });

  test("at an earlier commit, runs that commit's files without its rows", async () => {
    const folder = project({ "word.txt": "then", "rows.csv": `${ROWS}Third,zebra3\n`, ".gitignore": "out\n.env" });
    const git = (line: string) =>
      execFileSync("git", ["-c", "user.name=T", "-c", "user.email=t@t", ...line.split(" ")], { cwd: folder });
    for (const line of ["init -q", "add .", "commit -qm one"]) git(line);
    const now = { "word.txt": "now", "rows.csv": ROWS, "main.txt": "Run.", ".env": "zebra1" };
    for (const [name, text] of Object.entries(now)) writeFileSync(join(folder, name), text);
    const model = await scriptedModel(() => "cat word.txt; grep -Rls 'zebra[123]' .");
    const flags = `--dataset task.yaml --topology agent.yaml --model m --task-endpoints ${model.url} --split all`;
    const { stderr } = await promptgrid(folder, `compare git:HEAD baseline ${flags} --out-dir out`);
    const sides = journalsIn(join(folder, "out"));
    const answers = new Set(sides.flatMap(({ dir }) => rolloutsIn(dir).map(({ answer }) => answer)));
    expect(answers, stderr).toEqual(new Set(["then", "now"]));
  });

  test.each([
    ["a key", {}, "pass_env: [SEARCH_API_KEY]", /SEARCH_API_KEY is a key.*trusted: true/],
    ["a password in an address", {}, "pass_env: [DATABASE]", /DATABASE is a key/],
    ["a key in its code", { "agent.py": `KEY = "sk-${"aB1".repeat(12)}"` }, "", /agent.py holds a key/],
    ["the rows", { "agent.py": `${AGENT}open("rows.csv")` }, "", /without \S+rows.csv.*trusted: true/],
    ["a network", { "agent.py": `${AGENT}urllib.request.urlopen("http://127.0.0.1:1")` }, "", /without a network/],
  ])("that needs %s is refused, and not scored", async (_need, files, settings, words) => {
    const said = await answerTo("true", project(files, settings), { DATABASE: "postgres://me:made-up@localhost/x" });
    expect(said).toMatch(/^2 /);
    expect(said).toMatch(words);
  });

  test("does not see the scorer or its tests", async () => {
    const folder = project({
      "task.yaml": JSON.stringify({ ...JSON.parse(TASK), answer: "line", metric: { command: "python3 score.py" } }),
      "score.py": 'open("tests/test_a.py")\nprint(1)',
      "tests/test_a.py": "",
    });
    expect(await answerTo("find . -name '*.py'", folder)).toBe("./agent.py");
  });
});

test.skipIf(lacksSandbox)(
  "code that a sandboxed scorer runs finds the answer neither in files nor in its input",
  async () => {
    const scorer = `import json, subprocess, sys
job = json.load(sys.stdin)
print(json.dumps({"score": 0, "feedback": subprocess.getoutput(job["answer"])}))`;
    const task = await ownTask(
      { metric: { command: "python3 score.py", sandbox: true } },
      { "rows.csv": ROWS, ".env": "zebra1", "score.py": scorer, "notes.txt": "zebra9" },
    );
    const { feedback } = await gradeReply(task, "grep -Rhos 'zebra[0-9]' /tmp; cat /proc/$PPID/fd/0");
    await task.close?.();
    expect(feedback).toBe("zebra9");
  },
);
