import type { Episode, EpisodeOptions, Solution, Task, TaskContext } from "../../../core/task.js";
import { fillAsset, readAsset } from "../../../system/assets.js";
import { readSettings } from "../../declared.js";
import { BFCL_SETTINGS } from "../../settings.js";
import { parseJson } from "../python/parse.js";
import { type Dict, toJson, type Value } from "../python/values.js";
import { basics } from "../shared/basics.js";
import { finalText, graded, noAnswer } from "../shared/reply.js";
import { sharedWithTest, withSplits } from "../shared/splits.js";
import { firstAllowed, nativeCalls, parseGold, voteKey, writtenCalls } from "./calls.js";
import { checkCalls } from "./checker.js";
import { type BfclRow, readBfcl } from "./rows.js";
import { byToolName, toJsonSchema } from "./schemas.js";

/** The single-turn Python categories of the Berkeley Function Calling Leaderboard, version 3. */
export async function loadBfcl(given: Record<string, unknown>, context: TaskContext): Promise<Task<BfclRow>> {
  const settings = readSettings("bfcl", BFCL_SETTINGS, given, context);
  const pool = await readBfcl(settings.data, context);
  const inCategory = (row: BfclRow): boolean => ["all", row.category].includes(settings.category);
  const { rows, splits, warnings } = withSplits("bfcl", pool, settings, inCategory);
  const shared = sharedWithTest(rows, splits, (row) => row.request);
  if (shared) warnings.push(`Test rows whose request is also that of a train or validation row: ${shared}.`);
  return {
    ...basics("bfcl"),
    rows,
    splits,
    warnings,
    description: "Turn a user's request into the right calls of the functions offered, with the right arguments.",
    identity: { scorer: 1 },
    tools: [],
    view,
    gold: (row) => toJson(goldCalls(row)),
    reference(row) {
      const calls = goldCalls(row);
      return { right: solution(row, calls), wrong: solution(row, [...calls, ...calls.slice(0, 1)]) };
    },
    open: async (row, options) => open(row, options),
    sameAnswer: (a, b) => voteKey(a) === voteKey(b),
    async score(row, { text }) {
      const calls = parseJson(text);
      return Array.isArray(calls) ? graded(faultOf(row, calls)) : noAnswer("at least one function call");
    },
  };
}

/** The same request occurs with different functions, so their names are part of a row's view. */
function view({ request, functions }: BfclRow): string {
  return `${request}\n\nFunctions: ${functions.map(({ name }) => name).join(", ")}`;
}

function faultOf(row: BfclRow, calls: Value[]): string | undefined {
  return checkCalls(row.category, row.functions, parseGold(row.gold) ?? [], calls);
}

/** An agent that works alone gets the functions as tools. A team gets them as text, since it passes text along. */
function open(row: BfclRow, { relayed }: EpisodeOptions): Episode {
  const named = byToolName(row.functions);
  const answer: Episode["answer"] = async (conversation) => {
    const calls = (relayed ? undefined : nativeCalls(conversation, named)) ?? writtenCalls(finalText(conversation));
    return { text: calls ? toJson(calls) : "" };
  };
  if (relayed) {
    const schemas = row.functions.map((doc) => JSON.stringify(doc)).join("\n");
    return { message: fillAsset("tasks/benchmarks/bfcl/message.md", { view: view(row), schemas }), tools: [], answer };
  }
  const tools = [...named].map(([name, { description, parameters }]) => ({
    name,
    docstring: description,
    arguments: [],
    parameters: toJsonSchema(parameters),
    call: async () => ({ output: "", stop: "answered" }),
  }));
  return { message: view(row), tools, contract: readAsset("tasks/benchmarks/bfcl/contract-native.md"), answer };
}

function goldCalls({ gold, functions, category }: BfclRow): Dict[] {
  return (parseGold(gold) ?? []).map(({ name, allowed }) => {
    const doc = category === "simple" ? functions[0] : functions.find((one) => one.name === name);
    return new Map([[doc?.name ?? name, firstAllowed(allowed, doc?.parameters.required)]]);
  });
}

/** A solution makes one call in a reply, and the first such reply is the answer. So several calls are written out. */
function solution(row: BfclRow, calls: Dict[]): Solution {
  const reply = `\`\`\`json\n${toJson(calls)}\n\`\`\``;
  const plain: Record<string, Record<string, unknown>>[] = JSON.parse(toJson(calls));
  const survivesJson = !faultOf(row, parseJson(JSON.stringify(plain)) as Value[]);
  const tool = [...byToolName(row.functions)].find(([, doc]) => calls[0]?.has(doc.name));
  if (calls.length > 1 || !survivesJson || !tool) return { calls: [], reply };
  return { calls: [{ name: tool[0], arguments: plain[0]?.[tool[1].name] ?? {} }], reply };
}
