import { range, unique } from "../core/lists.js";
import { Random } from "../core/random.js";
import type { Received } from "../models/apis/codec.js";
import { blocksOf, calledFor, filler, improve, namedBlocksOf, reword, symptomsIn } from "./reflect/writing.js";
import type { SimReply } from "./wire.js";

interface Question {
  prompt: string;
  /** What stands in `<current_text>`. */
  text: string;
  random: Random;
}

/** Each kind of request, known by words in its closing `Reply with …`, and how it is answered. */
const ANSWERS: [asksFor: string, answer: (question: Question) => string][] = [
  ["<instruction>", ({ text, prompt, random }) => `<instruction>\n${improve(text, prompt, random)}\n</instruction>`],
  [
    "<prompt>",
    ({ text, prompt, random }) => `<summary>Revised.</summary>\n<prompt>\n${improve(text, prompt, random)}\n</prompt>`,
  ],
  ["<variant>", variants],
  ["<lessons>", (question) => `<lessons>\n${lessons(question)}\n</lessons>`],
  ["as a plain list", lessons],
  ["the new wording of each", (question) => rewriteNamed(question, reword)],
  ["the new wording", ({ text, prompt, random }) => reword(text, prompt, random)],
  ["one number", ({ prompt }) => (symptomsIn(blocksOf(prompt, "<output>", "</output>").join()).length ? "0.3" : "0.9")],
  ["the letter A", prefer],
  ["each source at fault", blame],
  ['"stage_fit"', ({ prompt }) => JSON.stringify({ progress: symptomsIn(prompt).length ? 3 : 8, summary: "Graded." })],
  ['"restructure"', ({ prompt }) => JSON.stringify({ add: calledFor(prompt).map(({ lesson }) => lesson) })],
  ['"top"', ({ prompt }) => JSON.stringify({ top: calledFor(prompt).map(({ lesson }) => lesson) })],
  ["observations", ({ prompt }) => (prompt.includes("of one kind") ? "COMPLETE" : "The inputs are of one kind.")],
  ["a summary", () => "The inputs are of one kind, and each has one right answer."],
  ["a short description", () => "It reads the input, works on it, and reports."],
];

/** Plays the reflection model. It teaches a habit when a request shows its symptom, and otherwise only by luck. */
export function playReflector(request: Received): SimReply | undefined {
  const prompt = request.messages.map((message) => message.content).join("\n");
  const [text] = blocksOf(prompt, "<current_text>", "</current_text>");
  const question = { prompt, text: text ?? "", random: new Random(request.seed) };
  const closing = prompt.trimEnd().split("\n").at(-1) ?? "";
  const answer = closing.startsWith("Reply with ") ? ANSWERS.find(([words]) => closing.includes(words)) : undefined;
  const drafts = blocksOf(prompt, "<draft>", "</draft>");
  if (text !== undefined && drafts.length)
    return fenced(unique(drafts.flatMap((draft) => draft.split("\n"))).join("\n"));
  if (answer) return { content: answer[1](question) };
  if (text !== undefined) return fenced(improve(text, prompt, question.random));
  return namedBlocksOf(prompt, "text").length ? { content: rewriteNamed(question, improve) } : undefined;
}

function fenced(text: string): SimReply {
  return { content: `\`\`\`\n${text}\n\`\`\`` };
}

/** Changes one of the named texts: mostly a role's, if there is one, and otherwise a tool's own docstring. */
function rewriteNamed({ prompt, random }: Question, write: typeof improve): string {
  const blocks = namedBlocksOf(prompt, "text");
  const weight = ([name]: [string, string]): number =>
    name.startsWith("role/") ? blocks.length : Number(name.split("/").length === 2);
  if (!blocks.length) return "";
  const [name, text] = random.weighted(blocks, weight);
  return `<text name="${name}">\n${write(text, prompt, random)}\n</text>`;
}

function variants({ prompt, text, random }: Question): string {
  const count = Number(/^Write (\d+) different/m.exec(prompt)?.[1] ?? 1);
  return range(count)
    .map(() => `<variant>\n${reword(text, prompt, random)}\n</variant>`)
    .join("\n");
}

function lessons({ prompt, random }: Question): string {
  const learned = random.sample(calledFor(prompt), 2).map(({ lesson }) => lesson);
  return [...learned, filler(random)].map((line) => `- ${line}`).join("\n");
}

function prefer({ prompt, random }: Question): string {
  const [a = 0, b = 0] = namedBlocksOf(prompt, "output").map(([, output]) => symptomsIn(output).length);
  return a === b ? random.pick(["A", "B"]) : a < b ? "A" : "B";
}

function blame({ prompt }: Question): string {
  const faults = namedBlocksOf(prompt, "source").flatMap(([name, output]) =>
    symptomsIn(output).map(({ lesson }) => `${name}: ${lesson}`),
  );
  return faults.join("\n") || "NONE";
}
