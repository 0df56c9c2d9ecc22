import { rmSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { folderWith, promptgrid } from "../support/cli.js";
import { commitAll, git } from "../support/git.js";
import { type Body, scriptedModel } from "../support/model.js";
import { quizFolder } from "../support/quiz.js";

const TASK = 'name: quiz\ndata: quiz.jsonl\ninput: "{{question}}"\nexpected: answer\n';
const AGENT = `const job = JSON.parse(require("node:fs").readFileSync(0, "utf8"));
const body = JSON.stringify({ messages: [{ role: "user", content: require("./words.cjs") }] });
fetch(job.base_url + "/chat/completions", { method: "POST", headers: { authorization: "Bearer " + job.api_key }, body })
  .then(() => console.log("x"));`;

type Change = (folder: string, word: string) => void;
const writes =
  (path: string, text: string): Change =>
  (folder, word) =>
    writeFileSync(join(folder, path), text.replace("%", word));

test.each<[string, Record<string, string>, Change]>([
  ["the contract", {}, writes("quiz.yaml", `${TASK}prompt: Go.\ncontract: Say %.`)],
  ["the input's template", {}, writes("quiz.yaml", `${TASK.replace("{{question}}", "% {{question}}")}prompt: Go.`)],
  [
    "where a link leads",
    { "quiz.yaml": `${TASK}prompt_file: p.txt`, OLD: "OLD", NEW: "NEW" },
    (folder, word) => {
      rmSync(join(folder, "p.txt"), { force: true });
      symlinkSync(word, join(folder, "p.txt"));
    },
  ],
  [
    "a submodule",
    { "quiz.yaml": `${TASK}prompt_file: shared/p.txt` },
    (folder, word) => {
      if (word === "NEW") writeFileSync(join(folder, "shared/p.txt"), word);
      const inner = word === "OLD" ? folderWith({ "p.txt": word }) : join(folder, "shared");
      commitAll(inner);
      if (word === "OLD") git(folder, "submodule", "add", inner, "shared");
    },
  ],
  [
    "an agent's own code",
    {
      "agent.cjs": AGENT,
      "p.txt": "Go.",
      "agent.yaml": "command: [node, agent.cjs]\ncomponents: { role/main: p.txt }",
    },
    writes("words.cjs", 'module.exports = "%";'),
  ],
])("git:REF has %s as it was", async (_name, files, change) => {
  const model = await scriptedModel(() => "x");
  const folder = quizFolder(undefined, files);
  git(folder, "init", "-q");
  change(folder, "OLD");
  commitAll(folder);
  change(folder, "NEW");
  const flags = `--dataset quiz.yaml --model m --task-endpoints ${model.url} ${"agent.yaml" in files ? "--topology agent.yaml" : ""}`;
  const { code, stderr } = await promptgrid(folder, `compare git:HEAD . --max-rows 1 ${flags.trim()}`);
  expect(code, stderr).toBe(0);
  expect(model.requests.map((body: Body) => /OLD|NEW/.exec(JSON.stringify(body))?.[0]).sort()).toEqual(["NEW", "OLD"]);
});
