import { join } from "node:path";
import { chat } from "../../models/apis/chat.js";
import { simulate } from "../../sim/server.js";
import { loadTaskFile } from "../../tasks/custom/index.js";
import { folderWith } from "./cli.js";
import type { Body } from "./model.js";

/** A folder with `quiz.yaml`, a small task of made-up rows, and any further files. */
export function quizFolder({ train = 12, validation = 8, test = 10 } = {}, files: Record<string, string> = {}) {
  const rows = Object.entries({ train, validation, test }).flatMap(([split, count]) =>
    Array.from({ length: count }, (_, n) => ({
      id: `${split}-${n}`,
      split,
      question: `Code of ${split} item ${n}?`,
      answer: `c${n}`,
    })),
  );
  return folderWith({
    "quiz.jsonl": rows.map((row) => `${JSON.stringify(row)}\n`).join(""),
    "quiz.yaml": `name: quiz\ndata: quiz.jsonl\nid: id\ninput: "{{question}}"\nexpected: answer\nmetric: exact\nsplits: split\nprompt: Give the item's code.\n`,
    ...files,
  });
}

/** The simulated model's replies for that task, for use in a `scriptedModel` that watches or disturbs them. */
export async function quizReplies(folder: string) {
  const context = { dir: folder, sandbox: undefined, untrusted: false, notice() {} };
  const reply = simulate(await loadTaskFile(join(folder, "quiz.yaml"), {}, context));
  return (body: Body, api = chat) => reply((api.receive ? api : chat).receive(body, true));
}
