import { once } from "node:events";
import { createServer, type RequestListener } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import type { Message } from "../../core/chat.js";
import type { Task } from "../../core/task.js";
import { tasks } from "../../tasks/registry.js";
import { cleanups } from "./cleanup.js";
import { folderWith, SHARED } from "./cli.js";

export const samples = (...path: string[]) => join(SHARED, "tasks", ...path);
export const jsonl = (rows: unknown[]) => rows.map((row) => `${JSON.stringify(row)}\n`).join("");
export const fileOf = (rows: unknown[]) => join(folderWith({ "rows.jsonl": jsonl(rows) }), "rows.jsonl");
export const fenced = (code: string, label = "python") => `\`\`\`${label}\n${code}\n\`\`\``;

export async function load(name: string, settings: Record<string, unknown>, sandbox?: string): Promise<Task> {
  return (await tasks[name].load())(settings, { dir: "/", sandbox, untrusted: true, notice() {} });
}

export const rowOf = (task: Task, id = task.rows[0].id) => task.rows.find((row) => row.id === id);

/** Grades a reply, or a whole conversation, as a rollout would. */
export async function gradeOf(task: Task, reply: string | Message[], id?: string, relayed = false) {
  const row = rowOf(task, id);
  const episode = await task.open(row, { relayed });
  const answer = await episode.answer(typeof reply === "string" ? [{ role: "assistant", content: reply }] : reply);
  return task.score(row, answer, { judge: undefined, seed: 0 });
}

export async function useTool(task: Task, name: string, input: Record<string, unknown>, id?: string) {
  const { tools } = await task.open(rowOf(task, id), { relayed: false });
  return tools.find((tool) => tool.name === name).call(input, JSON.stringify(input));
}

export async function serve(listener: RequestListener) {
  const server = createServer(listener);
  await once(server.listen(0, "127.0.0.1"), "listening");
  cleanups.push(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
}

/** Made-up questions in GPQA's columns. The real ones must not be republished. */
export function gpqaCsv(count: number) {
  const header =
    "Pre-Revision Question,Question,Correct Answer,Incorrect Answer 1,Incorrect Answer 2,Incorrect Answer 3";
  const row = (n: number) =>
    `old,"A cart covers ${2 * n} m in 2 s.\nHow fast is it? ",${n} m/s,${n}0 m/s,${n}1 m/s,${n}2 m/s`;
  return [header, ...Array.from({ length: count }, (_, n) => row(n + 1))].join("\n");
}

/** A row in LiveCodeBench's columns, from `{inputs, outputs, fn_name?}`. */
export function lcbRow(id: string, { inputs, outputs, fn_name }, more = {}) {
  const tests = inputs.map((input, n) => ({ input, output: outputs[n], testtype: fn_name ? "functional" : "stdin" }));
  return {
    question_id: id,
    question_content: `Problem ${id}.`,
    starter_code: "",
    public_test_cases: "[]",
    private_test_cases: JSON.stringify(tests),
    metadata: JSON.stringify({ func_name: fn_name }),
    ...more,
  };
}

/** Model-written classes with API-Bank's interface. They accept a call whose arguments equal the recorded ones. */
export function standInApis(apis: Record<string, { name: string }[]>) {
  const base = `class API:
    def call(self, **given):
        return {"api_name": type(self).__name__, "input": given, "output": None, "exception": None}
    def check_api_call_correctness(self, response, groundtruth):
        return response["input"] == (groundtruth["input"] or {})
`;
  const source = ({ name, ...fields }) =>
    `class ${name}(API):\n    locals().update(json.loads(${JSON.stringify(JSON.stringify(fields))}))\n    def __init__(self, *given): pass\n`;
  const files = ["apis", "lv3_apis"].map((folder) => [
    `${folder}/all.py`,
    `import json\nfrom apis.api import API\n${(apis[folder] ?? []).map(source).join("")}`,
  ]);
  return { "apis/api.py": base, "init_database/None.json": "{}", ...Object.fromEntries(files) };
}
