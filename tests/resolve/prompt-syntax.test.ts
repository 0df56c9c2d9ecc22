// biome-ignore-all lint/suspicious/noTemplateCurlyInString: they are a workflow's and a shell's
import { readFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { defineMethod, defineTask, exportJob, optimize, run } from "../../index.js";
import { folderWith } from "../support/cli.js";
import { scriptedModel } from "../support/model.js";
import { lacksSandbox } from "../support/sandbox.js";

const model = await scriptedModel(({ messages }) => (messages[0].content.includes("matrix.os") ? "1" : "0"));
const served = { model: "m", taskEndpoints: [model.url] };
const lastPrompt = () => model.requests.at(-1).messages[0].content;
const AWKWARD = [
  "runs-on: ${{ matrix.os }}",
  "1. ${#items[@]}\n2. Never delete.\n3. ${name##}",
  "{% raw %} {{ x",
  "{{name}}",
];

function taskFile(prompt: string) {
  const task = {
    name: "t",
    data: "rows.csv",
    input: "q",
    expected: "a",
    splits: "s",
    prompt_file: "p.md",
    contract: "",
    answer: "reply",
  };
  const rows = "q,a,s\nx,1,train\ny,1,validation\nz,1,test";
  return join(folderWith({ "task.yaml": JSON.stringify(task), "rows.csv": rows, "p.md": prompt }), "task.yaml");
}

test.each(AWKWARD)("%j reaches the model as written, from a task, a team or a prompt file", async (text) => {
  await run({ ...served, dataset: taskFile(text), outDir: folderWith() });
  expect(lastPrompt()).toBe(text);
  await run({ ...served, dataset: taskFile(text), topology: "sequential_r2", outDir: folderWith() });
  expect(lastPrompt()).toContain(text);
  await run({
    ...served,
    dataset: taskFile("Plain."),
    candidate: join(folderWith({ p: text }), "p"),
    outDir: folderWith(),
  });
  expect(lastPrompt()).toBe(text);
});

test("so does any soup of braces", async () => {
  const soup = fc.array(fc.constantFrom("{{", "}}", "{%", "%}", "{#", "#}", " a ", "if", "1", "\n"), { maxLength: 8 });
  const property = fc.asyncProperty(soup, async (parts) => {
    const prompt = `Start ${parts.join("")} end`;
    const dataset = defineTask({
      name: "t",
      rows: [{ id: "a", input: "a" }],
      splits: { test: ["a"] },
      prompt,
      score: () => ({ score: 0, feedback: "" }),
    });
    await run({ ...served, dataset, outDir: folderWith() });
    expect(lastPrompt()).toBe(prompt);
  });
  await fc.assert(property, { seed: 3, numRuns: 30 });
});

test("a proposal is literal too, and stays so through export", async () => {
  const text = AWKWARD.join("\n");
  const method = defineMethod({
    name: "once",
    async search(lab) {
      expect(lab.describe("role/solver")).toMatchObject({ kind: "role", syntax: "literal", keep: [] });
      return { incumbent: lab.propose([lab.seed], { components: { "role/solver": text } }), stopReason: "done" };
    },
  });
  const [dataset, job, exported] = [taskFile("Plain."), folderWith(), folderWith()];
  expect((await optimize({ ...served, method, dataset, out: job, allowAnyCell: true })).result.test.delta_pp).toBe(100);
  await exportJob({ job, out: exported });
  expect(readFileSync(join(exported, "role/solver.txt"), "utf8")).toBe(`${text}\n`);
  await run({ ...served, dataset, candidate: exported, outDir: folderWith() });
  expect(lastPrompt()).toBe(text);
});

test.skipIf(lacksSandbox)(
  "a prompt that uses the task's variables, or the old escape, is still a template",
  async () => {
    const notices = [];
    await run({
      ...served,
      dataset: taskFile('Write {{ "{{" }}x}}.'),
      outDir: folderWith(),
      onProgress: ({ text }) => notices.push(text),
    });
    expect(lastPrompt()).toBe("Write {{x}}.");
    expect(notices.join()).toContain("read as a Jinja template");
    await run({
      ...served,
      dataset: "swe-mini",
      limit: 1,
      candidate: join(folderWith({ p: "Work in {{working_dir}}." }), "p"),
      outDir: folderWith(),
    });
    expect(lastPrompt()).toMatch(/^Work in \/testbed\./);
  },
);
