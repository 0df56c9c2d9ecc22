import { z } from "zod";
import { at } from "../../../core/lists.js";
import type { Task, TaskContext } from "../../../core/task.js";
import { readSettings } from "../../declared.js";
import { GPQA_SETTINGS } from "../../settings.js";
import { strip } from "../python/text.js";
import { basics } from "../shared/basics.js";
import { calculator } from "../shared/calculator.js";
import { graded, noAnswer, replies, textEpisode } from "../shared/reply.js";
import { dataFiles, readPool, Text, textId } from "../shared/rows.js";
import { publishedSplits, withSplits } from "../shared/splits.js";
import { extractLetter } from "./extract.js";
import { optionOrder } from "./shuffle.js";

const SOURCE = {
  repo: "Idavidrein/gpqa",
  revision: "633f5ee89ab8ad4522a9f850766b73f62147ffdd",
  files: ["gpqa_diamond.csv"],
};
const LETTERS = "ABCD";
const PUBLISHED = new Set(Object.values(publishedSplits("gpqa")).flat());

const Cells = z.object({
  Question: Text,
  "Correct Answer": Text,
  "Incorrect Answer 1": Text,
  "Incorrect Answer 2": Text,
  "Incorrect Answer 3": Text,
});

interface GpqaRow {
  id: string;
  question: string;
  options: string[];
  /** The index of the right option. */
  correct: number;
}

/** GPQA Diamond (Rein et al., 2023). Its authors ask that the questions are not republished. */
export async function loadGpqa(given: Record<string, unknown>, context: TaskContext): Promise<Task<GpqaRow>> {
  const settings = readSettings("gpqa", GPQA_SETTINGS, given, context);
  const paths = await dataFiles(SOURCE, settings.data, Cells, context);
  const pool = await readPool(paths, Cells, (cells) => toRow(cells, settings.shuffle_seed));
  return {
    ...basics("gpqa"),
    ...withSplits("gpqa", pool, settings),
    description: "Answer a graduate-level multiple-choice question in biology, physics or chemistry.",
    identity: { scorer: 1, shuffle_seed: settings.shuffle_seed },
    confidential: true,
    tools: [calculator],
    view,
    gold: (row) => at(row.options, row.correct),
    reference: (row) => replies(`Answer: ${LETTERS[row.correct]}`, `Answer: ${LETTERS[(row.correct + 1) % 4]}`),
    open: async (row) => textEpisode(view(row), [calculator], extractLetter),
    async score(row, { text }) {
      if (!text) return noAnswer("a last line such as `Answer: B`");
      const right = LETTERS[row.correct];
      return graded(text === right ? undefined : `The reply chose ${text}, but the right option is ${right}.`);
    },
  };
}

function toRow(cells: z.output<typeof Cells>, shuffleSeed: number): GpqaRow | string {
  const texts = Cells.keyof().options.map((column) => strip(cells[column].replaceAll("\r\n", "\n")));
  const [question, ...answers] = texts;
  if (!question || answers.includes("")) return "an empty question or answer";
  // Saving the file again may change its line ends, and a published ID may come from either kind.
  const asWritten = textId("gpqa", strip(cells.Question));
  const id = PUBLISHED.has(asWritten) ? asWritten : textId("gpqa", question);
  const order = optionOrder(`${shuffleSeed}|${id}`);
  return { id, question, options: order.map((index) => at(answers, index)), correct: order.indexOf(0) };
}

function view({ question, options }: GpqaRow): string {
  return `${question}\n\n${options.map((option, index) => `${LETTERS[index]}) ${option}`).join("\n")}`;
}
