import { beforeAll, describe, expect, test } from "vitest";
import { adviceFor } from "../../sandbox/choose.js";
import { folderWith, promptgrid } from "../support/cli.js";
import { rolloutsIn } from "../support/coding-agents.js";
import { lacksPodman, laptop } from "../support/container.js";
import { scriptedModel } from "../support/model.js";

test("a Mac is not told to install bubblewrap", () => {
  expect(adviceFor("darwin")).toMatch(/^(?!.*(apt-get|bubblewrap)).*Docker.*podman machine/);
});

describe.skipIf(lacksPodman)("with Podman, BusyBox, and no bubblewrap, bash or Python", () => {
  let env: NodeJS.ProcessEnv;
  beforeAll(() => {
    env = laptop();
  });

  test("an own agent fixes a row of swe-mini, over large and concurrent requests", async () => {
    const agent = `const fs = require("node:fs");
      const job = JSON.parse(fs.readFileSync(0, "utf8"));
      const ask = async (content) => {
        const body = JSON.stringify({ messages: [{ role: "user", content }] });
        const reply = await fetch(job.base_url + "/chat/completions", { method: "POST", headers: { authorization: "Bearer " + job.api_key }, body });
        if ((await reply.json()).choices[0].message.content !== content) throw new Error("garbled");
      };
      Promise.all(["a", "é", "c"].map((one) => ask(one.repeat(200000)))).then(() => {
        fs.accessSync("/etc/in-the-image");
        const path = job.workspace + "/pinset/version.py";
        fs.writeFileSync(path, fs.readFileSync(path, "utf8").replace(require("fix").from, "(0, int(identifier), '')"));
      });`;
    const folder = folderWith({
      "agent.cjs": agent,
      "agent.yaml": "command: [node, agent.cjs]\nfiles: { AGENTS.md: rules.md }",
      "rules.md": "Rules.",
      "node_modules/fix/index.js": 'exports.from = "(0, 0, identifier)";',
    });
    const model = await scriptedModel(({ messages }) => messages[0].content);
    const flags = `--topology agent.yaml --model m --task-endpoints ${model.url} --out-dir out`;
    const { code, stderr } = await promptgrid(
      folder,
      `run --dataset swe-mini --only promptgrid__pinset-1 ${flags}`,
      env,
    );
    expect(code, stderr).toBe(0);
    expect(rolloutsIn(folder, "out")).toMatchObject([{ score: 1, outcome: "answered" }]);
  });

  test("a scorer runs the answer without the rows or a network", async () => {
    const metric = { command: "python3 score.py", sandbox: true };
    const folder = folderWith({
      "task.yaml": JSON.stringify({
        name: "t",
        data: "rows.csv",
        input: "{{q}}",
        expected: "a",
        prompt: "Go.",
        metric,
      }),
      "rows.csv": "q,a\nOne,zebra",
      "score.py": `import json, subprocess, sys\nprint(json.dumps({"score": 1, "feedback": subprocess.getoutput(json.load(sys.stdin)["answer"])}))`,
    });
    const model = await scriptedModel(() => "ls . /sys/class/net");
    const flags = `--model m --task-endpoints ${model.url} --split all --out-dir out`;
    const { stderr } = await promptgrid(folder, `run --dataset task.yaml ${flags}`, env);
    expect(rolloutsIn(folder, "out"), stderr).toMatchObject([{ feedback: ".:\nscore.py\n\n/sys/class/net:\nlo" }]);
  });
});
