import { unique } from "../../../core/lists.js";
import { fillAsset } from "../../../system/assets.js";
import { toJson, toLiteral } from "../python/values.js";
import { type ApiCall, callText } from "./calls.js";
import type { Classes, Description, Replay } from "./classes.js";
import { type Dialogue, type Level, stepsOf, turnText } from "./dialogues.js";
import { SEARCHER } from "./searcher.js";

/** How many rows of each level the published pool takes. */
const QUOTAS = { 1: 100, 2: 100, 3: 245 };
/** These call outside services. */
const SKIPPED = ["SearchEngine", "Translate"];

/** A dialogue up to one of its calls. */
export interface ApibankRow {
  id: string;
  level: Level;
  dialogue: string;
  message: string;
  /** The earlier calls that change what the APIs hold. */
  earlier: Replay["calls"];
  gold: string;
  recorded: string;
}

/** Each level's first rows whose own recorded call scores right, so that no row is impossible. */
export async function buildPool(
  dialogues: Dialogue[],
  descriptions: Record<Level, Description[]>,
  classes: Classes,
): Promise<ApibankRow[]> {
  const candidates = dialogues.flatMap((dialogue) => rowsOf(dialogue, descriptions[dialogue.level]));
  const replayed = candidates.filter(({ call }) => call.name !== SEARCHER);
  const verdicts = await classes.judgeAll(replayed.map(({ row, call }) => replayOf(row, call)));
  const impossible = new Set(replayed.filter((_, index) => !verdicts[index]?.correct));
  const possible = candidates.filter((candidate) => !impossible.has(candidate)).map(({ row }) => row);
  return ([1, 2, 3] as const).flatMap((level) => possible.filter((row) => row.level === level).slice(0, QUOTAS[level]));
}

export function replayOf({ level, earlier, recorded }: ApibankRow, call: ApiCall): Replay {
  return { level, calls: [...earlier, written(call)], recorded };
}

function written(call: ApiCall): Replay["calls"][number] {
  return { name: call.name, arguments: toLiteral(call.arguments) };
}

function rowsOf({ id, level, turns }: Dialogue, descriptions: Description[]): { row: ApibankRow; call: ApiCall }[] {
  const steps = stepsOf(turns);
  const used = unique(steps.map((step) => step.name)).sort();
  if (used.some((name) => SKIPPED.includes(name) || (level === 1 && name === SEARCHER))) return [];
  const shown = (level === 1 ? used : [SEARCHER]).map((name) => descriptions.find((one) => one.name === name));
  if (shown.includes(undefined)) return [];
  const apis = shown.map((description) => JSON.stringify(description)).join("\n");
  return steps.map((call, index) => {
    const history = turns.slice(0, turns.indexOf(call)).map(turnText).join("\n");
    const row = {
      id: `${id}::${level === 3 ? index : 2 * index}`,
      level,
      dialogue: id,
      message: fillAsset(`tasks/benchmarks/apibank/message${level === 1 ? "" : "-search"}.md`, { apis, history }),
      earlier: steps.slice(0, index).flatMap((step) => (step.name === SEARCHER ? [] : [written(step)])),
      gold: callText(call),
      recorded: toJson(call.result),
    };
    return { row, call };
  });
}
