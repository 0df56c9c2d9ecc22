import { z } from "zod";
import { InputError } from "../../../core/errors.js";
import { hash } from "../../../core/hash.js";
import type { Grade } from "../../../core/rollout.js";
import type { Task, TaskContext } from "../../../core/task.js";
import { clip } from "../../../core/text.js";
import { validate } from "../../../core/validate.js";
import { readSettings } from "../../declared.js";
import { HOTPOTQA_SETTINGS } from "../../settings.js";
import { strip } from "../python/text.js";
import { basics } from "../shared/basics.js";
import { graded, noAnswer, textEpisode } from "../shared/reply.js";
import { dataFiles, readPool, Text } from "../shared/rows.js";
import { withSplits } from "../shared/splits.js";
import { offlineWikipedia, type Paragraph } from "./offline.js";
import { extractShortAnswer, normalize, overlap } from "./score.js";
import { wikipediaTools } from "./tools.js";
import { CONTACT_ADVICE, liveWikipedia, WIKIPEDIA_API } from "./wikipedia.js";

const SOURCE = {
  repo: "hotpotqa/hotpot_qa",
  revision: "1908d6afbbead072334abe2965f91bd2709910ab",
  files: ["distractor/validation-00000-of-00001.parquet"],
};

const Cells = z.object({ id: Text, question: Text, answer: Text, context: z.unknown().optional() });

/** The authors' layout, and the hub's. */
const Context = z.union([
  z.array(z.tuple([z.string(), z.array(z.string())])),
  z
    .object({ title: z.array(z.string()), sentences: z.array(z.array(z.string())) })
    .transform(({ title, sentences }) => title.map((name, index): Paragraph => [name, sentences[index] ?? []])),
]);

interface HotpotRow {
  id: string;
  question: string;
  answer: string;
}

/** HotpotQA (Yang et al., 2018), answered by searching Wikipedia. */
export async function loadHotpotqa(given: Record<string, unknown>, context: TaskContext): Promise<Task<HotpotRow>> {
  const settings = readSettings("hotpotqa", HOTPOTQA_SETTINGS, given, context);
  const offline = settings.wikipedia === "offline";
  const corpus = new Map<string, string[]>();
  const covered = new Set<string>();
  const pool = await readPool(await dataFiles(SOURCE, settings.data, Cells, context), Cells, (cells, { place }) => {
    const row = { id: strip(cells.id), question: strip(cells.question), answer: strip(cells.answer) };
    for (const [title, sentences] of offline ? validate(Context, cells.context || [], `${place}: context`) : []) {
      if (!corpus.has(title)) corpus.set(title, sentences);
      covered.add(row.id);
    }
    return row.id && row.question && row.answer ? row : "no ID, question or answer";
  });
  if (offline && !corpus.size) throw new InputError("--wikipedia offline needs data with a `context` column.");
  const { rows, splits, warnings } = withSplits("hotpotqa", pool, settings);
  const uncovered = rows.filter((row) => offline && !covered.has(row.id)).length;
  if (uncovered) warnings.push(`Rows whose paragraphs the offline Wikipedia lacks: ${uncovered}.`);
  const api = settings.wikipedia === "live" ? WIKIPEDIA_API : settings.wikipedia;
  if (api === WIKIPEDIA_API && !/@|https?:/.test(settings.user_agent)) context.notice(CONTACT_ADVICE);
  const tools = wikipediaTools(offline ? offlineWikipedia([...corpus]) : liveWikipedia(api, settings.user_agent));

  return {
    ...basics("hotpotqa"),
    rows,
    splits,
    warnings,
    tools,
    description: "Answer a question that needs facts from several Wikipedia pages, in a few words.",
    identity: { scorer: 1, wikipedia: offline ? `offline ${hash([...corpus])}` : "live" },
    view: (row) => row.question,
    gold: (row) => row.answer,
    reference(row) {
      // A rehearsal sends nothing to the real Wikipedia.
      const calls = api === WIKIPEDIA_API ? [] : [{ name: "wikipedia_search", arguments: { query: row.question } }];
      return { right: { calls, reply: `Answer: ${row.answer}` }, wrong: { calls, reply: "Answer: not stated" } };
    },
    open: async (row) => textEpisode(row.question, tools, extractShortAnswer),
    sameAnswer: (a, b) => normalize(a) === normalize(b),
    score: async (row, { text }) => grade(text, row.answer),
  };
}

function grade(text: string, gold: string): Grade {
  const details = overlap(text, gold);
  if (!text) return noAnswer("a last line such as `Answer: Paris`", details);
  if (normalize(text) === normalize(gold)) return graded(undefined, details);
  const near = details.f1 ? ` They overlap (F1 ${details.f1.toFixed(2)}), but only an exact match counts.` : "";
  return graded(`The reply answered "${clip(text, 300)}", but the answer is "${gold}".${near}`, details);
}
