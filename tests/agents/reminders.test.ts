import { expect, test } from "vitest";
import { toolCalledInText } from "../../agents/reminders.js";
import { folderWith, promptgrid, readLines } from "../support/cli.js";
import { completion, send } from "../support/client.js";
import { type Body, scriptedModel } from "../support/model.js";

const FENCED = '```json\n{"name": "str_replace", "arguments": {"path": "a.py", "old": "a", "new": "b"}}\n```';
const WRITE = { content: "", calls: [{ name: "file_write", arguments: { path: "a.py", content: "" } }] };
const heard = (body: Body) => body.messages.filter(({ role }: Body) => role === "user").length;
const flags = (url: string) => `--dataset swe-mini --model m --task-endpoints ${url} --sandbox none --splits 1,1,1`;

test.each([
  [FENCED, "str_replace"],
  ['<tool_call>\n{"name":"list_dir","arguments":{}}', "list_dir"],
  ["<function=list_dir>\n<parameter=path>.</parameter>", "list_dir"],
  ['{"str_replace": {"path": "a.py"}}', "str_replace"],
  ['```python\nstr_replace(\n  path="a.py")\n```', "str_replace"],
  ["I used str_replace (twice), then `list_dir`.", undefined],
  ['```diff\n+list_dir(".")\n```', undefined],
  ['{"name": "str_replace_all"}', undefined],
])("the call in %j is %s", (reply, tool) => {
  expect(toolCalledInText(reply, ["str_replace", "list_dir"])).toBe(tool);
});

test.each([
  [
    "takes the hint",
    (body: Body) => (heard(body) === 1 ? FENCED : body.messages.at(-1).role === "user" ? WRITE : "Done."),
    3,
    [/as text/],
  ],
  ["never does", () => FENCED, 3, [/as text/, /no file changed/]],
  ["makes a tool up", () => FENCED.replace("str_replace", "file_remove"), 3, [/as text/, /no file changed/]],
  [
    "is cut off",
    (_body: Body, response) => send(response, 200, completion({ content: "First, we" }, "length")),
    2,
    [/no file changed/],
  ],
  ["needs none", (body: Body) => (body.messages.length === 2 ? WRITE : "Done."), 2, []],
])("an agent that %s hears each reminder once, and the feedback says so", async (_, script, requests, notes) => {
  const [model, folder] = [await scriptedModel(script), folderWith()];
  const { code, stderr } = await promptgrid(folder, `run ${flags(model.url)} --out-dir out`);
  expect(code, stderr).toBe(0);
  expect(model.requests).toHaveLength(requests);
  expect(model.requests.filter(({ tool_choice }) => tool_choice === "required")).toHaveLength(notes.length);
  const [{ feedback }] = readLines(folder, "out/results.jsonl");
  expect(feedback.split("\n").filter((line: string) => line.includes("had to be told"))).toEqual(
    notes.map((note) => expect.stringMatching(note)),
  );
});

test("in a team, only the member who answers is told that nothing changed", async () => {
  const model = await scriptedModel(() => "Looks fine. TERMINATE");
  for (const [topology, requests] of Object.entries({ sequential_r2: 3, centralized_r2: 2 })) {
    model.requests.length = 0;
    await promptgrid(folderWith(), `run ${flags(model.url)} --topology ${topology}`);
    expect(model.requests.map(heard), topology).toEqual([...Array(requests - 1).fill(1), 2]);
  }
});
