import { lstatSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import iconv from "iconv-lite";
import { expect, test } from "vitest";
import { promptgrid } from "../support/cli.js";
import { type Body, scriptedModel } from "../support/model.js";
import { quizFolder } from "../support/quiz.js";

const [OLD, NEW] = ["Réponds à la question.", "Réponds à la question.\nVérifie d’abord."];
const METHOD = `export default { name: "mine", search: async (lab) => ({ stopReason: "done",
  incumbent: lab.propose([lab.seed], { components: { "role/solver": ${JSON.stringify(NEW)} } }) }) };`;
const TASK =
  'name: quiz\ndata: quiz.jsonl\ninput: "{{question}}"\nexpected: answer\nsplits: split\nprompt_file: prompt.txt';

/** The new text wins on validation, and on the test rows too if `holds`. */
async function job(content: Uint8Array | string, holds = true) {
  const { url } = await scriptedModel(({ messages: [system, user] }: Body) => {
    const isRight = system.content.includes("abord") === (holds || !user.content.includes("test"));
    return `Answer: c${isRight ? /\d+/.exec(user.content)?.[0] : "?"}`;
  });
  const folder = quizFolder(undefined, { "quiz.yaml": TASK, "mine.mjs": METHOD, "texts/real.txt": content as string });
  symlinkSync("texts/real.txt", join(folder, "prompt.txt"));
  const flags = `--dataset quiz.yaml --method mine.mjs --allow-any-cell --budget 1 --model m --task-endpoints ${url}`;
  const { code, stderr } = await promptgrid(folder, `optimize ${flags} --out job`);
  expect(code, stderr).toBe(0);
  return { folder, bytes: () => readFileSync(join(folder, "texts/real.txt")) };
}

test.each([
  ["windows-1252", ""],
  ["utf-16be", "\ufeff"],
  ["utf-8", "\ufeff"],
])("a text goes back through its link in %s, and the diff is shown", async (encoding, mark) => {
  const saved = (text: string) => iconv.encode(`${mark}${text}\n`.replaceAll("\n", "\r\n"), encoding);
  const { folder, bytes } = await job(saved(OLD));
  const { stderr } = await promptgrid(folder, "export job --out .");
  expect(stderr).toContain("+Vérifie d’abord.");
  expect([bytes(), lstatSync(join(folder, "prompt.txt")).isSymbolicLink()]).toEqual([saved(NEW), true]);
});

test("a text that tested worse replaces nothing unless forced", async () => {
  const { folder, bytes } = await job(OLD, false);
  const { code, stderr } = await promptgrid(folder, "export job --out .");
  expect([code, stderr, bytes().toString()]).toEqual([2, expect.stringMatching(/100.0 points lower.*--force/s), OLD]);
  await promptgrid(folder, "export job --out . --force");
  expect(bytes().toString()).toBe(NEW);
});
