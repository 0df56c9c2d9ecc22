import { existsSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { z } from "zod";
import { InputError } from "../../../core/errors.js";
import type { TaskContext } from "../../../core/task.js";
import { membersOf } from "../../../data/json-text.js";
import { hubFile } from "../../../data/remote.js";
import { CATEGORIES } from "../../settings.js";
import { dataFiles, type Pool, readPool } from "../shared/rows.js";
import { parseGold } from "./calls.js";
import { FunctionDoc } from "./schemas.js";

const SOURCE = {
  repo: "gorilla-llm/Berkeley-Function-Calling-Leaderboard",
  revision: "61fc0608cfd831fcfbbaa676ebdfef0ed963eeda",
  files: CATEGORIES.map((category) => `BFCL_v3_${category}.json`),
};

const Turn = z.array(z.object({ role: z.string(), content: z.string() }));
const Question = z.object({ id: z.string(), question: z.array(Turn), function: z.array(FunctionDoc).min(1) });
const Gold = z.object({ id: z.string(), ground_truth: z.array(z.unknown()) });

export interface BfclRow {
  id: string;
  category: string;
  request: string;
  functions: FunctionDoc[];
  /** `ground_truth` as it was written, since the checker tells 5 from 5.0. */
  gold: string;
}

export async function readBfcl(data: string | undefined, context: TaskContext): Promise<Pool<BfclRow>> {
  const paths = await dataFiles(SOURCE, data, Question, context);
  const goldPaths: string[] = [];
  for (const path of paths) {
    const file = `possible_answer/${basename(path)}`;
    const goldPath = data ? join(dirname(path), file) : await hubFile({ ...SOURCE, file }, context.notice);
    if (!existsSync(goldPath)) throw new InputError(`The answers to ${path} must lie in ${goldPath}.`);
    goldPaths.push(goldPath);
  }
  const answers = await readPool(goldPaths, Gold, ({ id }, { raw = "{}", place }) => {
    const gold = membersOf(raw).get("ground_truth") ?? "";
    if (parseGold(gold)) return { id, gold };
    throw new InputError(`${place}: ground_truth must be a JSON list of {name: {argument: [allowed values]}}.`);
  });
  const golds = new Map(answers.rows.map(({ id, gold }) => [id, gold]));
  return readPool(paths, Question, ({ id, question, function: functions }) => {
    const [category, gold] = [CATEGORIES.findLast((name) => id.startsWith(`${name}_`)), golds.get(id)];
    if (!category) return `an ID outside the categories ${CATEGORIES.join(", ")}`;
    const request = question.flatMap((turn) => turn.map((message) => message.content)).join("\n\n");
    return gold ? { id, category, request, functions, gold } : "no entry in possible_answer";
  });
}
