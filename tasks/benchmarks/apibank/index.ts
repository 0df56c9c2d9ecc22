import { InputError } from "../../../core/errors.js";
import type { Grade } from "../../../core/rollout.js";
import type { Task, TaskContext } from "../../../core/task.js";
import { clip } from "../../../core/text.js";
import { hubFile } from "../../../data/remote.js";
import { readSettings } from "../../declared.js";
import { APIBANK_SETTINGS } from "../../settings.js";
import { Interpreter } from "../python/interpreter.js";
import { parseJson } from "../python/parse.js";
import type { Dict } from "../python/values.js";
import { basics } from "../shared/basics.js";
import { graded, noAnswer, replies, textEpisode } from "../shared/reply.js";
import { sharedWithTest, withSplits } from "../shared/splits.js";
import { type ApiCall, callText, parseCall, voteKey } from "./calls.js";
import { Classes, findRoot } from "./classes.js";
import { type Dialogue, FOLDERS, level3File, readDialogues, readLevel3 } from "./dialogues.js";
import { Embedder, INSTALL_EMBEDDER } from "./embedder.js";
import { type ApibankRow, buildPool, replayOf } from "./rows.js";
import { keywordText, SEARCHER, type SearchJudge, searchJudge } from "./searcher.js";

/** API-Bank's repository lacks this file. */
const LEVEL_3 = {
  repo: "liminghao1630/API-Bank",
  revision: "12e8158b7628c168f07e8f31fbbe3445e99f44cf",
  file: "test-data/level-3.json",
};

/** API-Bank (Li et al., 2023): the next API call in a dialogue, judged by the API's own class. */
export async function loadApibank(given: Record<string, unknown>, context: TaskContext): Promise<Task<ApibankRow>> {
  const settings = readSettings("apibank", APIBANK_SETTINGS, given, context);
  const scorer = settings.toolsearcher_scorer;
  const root = findRoot(settings.apibank_root ?? settings.data);
  const python = await Interpreter.find(settings.python, { ...context, untrusted: true });
  const classes = new Classes(root, python);
  const dialogues = await readAll(settings.data, root, settings.level, context);
  const descriptions = await classes.describe();
  const pool = await buildPool(dialogues, descriptions, classes);
  if (!pool.length)
    throw new InputError(`The classes in ${root} replay no recorded call. Is it a whole copy of API-Bank?`);
  const inLevel = (row: ApibankRow): boolean => ["all", String(row.level)].includes(settings.level);
  const { rows, splits, warnings } = withSplits("apibank", { rows: pool, warnings: [] }, settings, inLevel);
  const shared = sharedWithTest(rows, splits, (row) => row.dialogue);
  if (shared) {
    const count = `${shared} of ${splits.test?.length} test rows share a dialogue with a train or validation row`;
    warnings.push(`${count}, so their answers can leak into optimization.`);
  }

  const embedder = new Embedder(settings.python, settings.toolsearcher_model);
  const embeds = scorer !== "keyword" && rows.some((row) => row.gold.startsWith(`[${SEARCHER}(`));
  const needs = embeds && !(await embedder.installed()) ? [INSTALL_EMBEDDER] : [];
  for (const text of needs) context.notice(text);
  const judgeSearch = searchJudge(scorer, dialogues, descriptions, embedder);

  return {
    ...basics("apibank"),
    rows,
    splits,
    warnings,
    description: "Read a dialogue and the APIs on offer, and write the next API call with the right arguments.",
    identity: {
      scorer: 1,
      classes: classes.digest(),
      toolsearcher_scorer: scorer,
      ...(embeds && { embedding_model: embedder.model }),
    },
    sandboxed: true,
    tools: [],
    view: (row) => row.message,
    gold: (row) => row.gold,
    reference: (row) => replies(row.gold, row.gold.replace("(", "Tool(")),
    preparation: { needs: async () => needs },
    open: async (row) => textEpisode(row.message, [], extractCall),
    sameAnswer: (a, b) => voteKey(a) === voteKey(b),
    score: (row, { text }) => grade(row, parseCall(text), classes, judgeSearch),
    close: async () => embedder.close(),
  };
}

function extractCall(reply: string): string {
  const call = parseCall(reply);
  return call ? callText(call) : "";
}

/** `data` holds the dialogues if it is given. Without it, a missing level 3 comes from the hub. */
async function readAll(
  data: string | undefined,
  root: string,
  level: string,
  context: TaskContext,
): Promise<Dialogue[]> {
  const folder = data && !root.startsWith(`${data}/`) ? data : root;
  const download = !data && ["all", "3"].includes(level);
  const third = level3File(folder) ?? (download ? await hubFile(LEVEL_3, context.notice) : undefined);
  const levels = [await readDialogues(folder, 1), await readDialogues(folder, 2), third ? await readLevel3(third) : []];
  if (levels.flat().length) return levels.flat();
  throw new InputError(`${folder} holds no API-Bank dialogues. They lie in folders such as ${FOLDERS[1]}.`);
}

async function grade(
  row: ApibankRow,
  call: ApiCall | undefined,
  classes: Classes,
  judgeSearch: SearchJudge,
): Promise<Grade> {
  if (!call) return noAnswer("a call such as `[ApiName(key='value')]`, with keyword arguments only", { right_api: 0 });
  const gold = parseCall(row.gold) as ApiCall;
  const wrong = (why: string): string => `${clip(callText(call), 500)} ${why}. The expected call is ${row.gold}`;
  if (call.name !== gold.name) return graded(wrong("calls the wrong API"), { right_api: 0 });
  if (call.name === SEARCHER) {
    const keywords = call.arguments.get("keywords");
    const recorded = { ...gold, result: parseJson(row.recorded) as Dict };
    const found = keywords !== undefined && (await judgeSearch(row.level, keywordText(keywords), recorded));
    return graded(found ? undefined : wrong("does not find the API that is needed"), { right_api: 1 });
  }
  const { correct, error } = await classes.judge(replayOf(row, call));
  const why = error
    ? `failed (${clip(error, 300)})`
    : "has other arguments or results than the API's own check accepts";
  return graded(correct ? undefined : wrong(why), { right_api: 1 });
}
