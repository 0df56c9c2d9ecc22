import { join } from "node:path";
import { expect, test } from "vitest";
import { init } from "../../app/init/index.js";
import { readYaml } from "../../system/input.js";
import { TaskFile } from "../../tasks/custom/index.js";
import { folderWith, promptgrid, readLines } from "../support/cli.js";
import { scriptedModel } from "../support/model.js";

const logOf = (ratings: string[], count = 60) =>
  `question,response,rating,comment\n${Array.from({ length: count }, (_, n) => `Question ${n}?,${n % 2 ? "CURT" : "kind"} reply ${n},${ratings[n % ratings.length]},${n % 2 ? `too curt ${n}.` : ""}`).join("\n")}`;

test.each([
  [["👍", "👎"], ["👍"], ["👎"]],
  [["1", "-1", "0"], ["1"], ["-1"]],
  [["TRUE", "FALSE"], ["TRUE"], ["FALSE"]],
  [
    ["1", "2", "3", "4", "5"],
    ["4", "5"],
    ["1", "2"],
  ],
])("ratings %j are no answers", async (values, good, bad) => {
  const out = folderWith({ "log.csv": logOf(values) });
  await init({ data: join(out, "log.csv"), out });
  const file = readYaml(join(out, "task.yaml"), TaskFile);
  expect(file).toMatchObject({ input: "{{question}}", ratings: { reply: "response", comment: "comment", good, bad } });
  expect(file.expected).toBeUndefined();
});

test("ratings in unknown words are asked about", async () => {
  const out = folderWith({ "log.csv": logOf(["fine", "meh"]) });
  await expect(init({ data: join(out, "log.csv"), out })).rejects.toThrow("Pass --good");
  await init({ data: join(out, "log.csv"), out, good: ["fine"] });
  expect(readYaml(join(out, "task.yaml"), TaskFile).ratings.bad).toEqual(["meh"]);
});

async function judgedBy(passes: (answer: string) => boolean) {
  const model = await scriptedModel(({ messages }) => {
    const { content } = messages.at(-1);
    if (content.includes("Write the criteria")) return "<criteria>The reply is not curt.</criteria>";
    const answer = /<answer_to_grade>(.*)<\/answer_to_grade>/s.exec(content)?.[1];
    return answer ? `Verdict: ${passes(answer) ? "correct" : "incorrect"}` : "CURT";
  });
  const out = folderWith({ "log.csv": logOf(["up", "down"]) });
  await init({ data: join(out, "log.csv"), out, model: "m", taskEndpoints: [model.url] });
  return { out, model, exit: await promptgrid(out, "run --dataset task.yaml --split test --out-dir r") };
}

test("criteria come from train rows, the judge is checked on the others, and reflection gets the complaints", async () => {
  const { out, model, exit } = await judgedBy((answer) => !answer.includes("CURT"));
  expect(readYaml(join(out, "task.yaml"), TaskFile).metric).toEqual({ judge: "The reply is not curt." });
  expect(exit.stderr).toContain("agrees with people's ratings on 100.0%");
  const [draft, ...later] = model.requests.map((body) => JSON.stringify(body));
  const shown = draft.match(/reply \d+\\n/g);
  expect(shown.length).toBeGreaterThan(10);
  for (const reply of shown) expect(later.join()).not.toContain(reply);
  expect(later.join()).not.toContain("too curt");
  expect(JSON.stringify(readLines(out, "r/journal.jsonl"))).toContain("and said: too curt");
  await promptgrid(out, "run --dataset task.yaml --split test --out-dir r");
  expect(model.requests).toHaveLength(later.length + 1);
});

test("a judge that passes everything stops the work before any rollout", async () => {
  const { out, exit } = await judgedBy(() => true);
  expect(exit).toMatchObject({ code: 1, stderr: expect.stringContaining("no better than chance") });
  expect(readLines(out, "r/journal.jsonl").filter(({ type }) => type === "rollout")).toEqual([]);
});
