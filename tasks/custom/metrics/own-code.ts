import { existsSync } from "node:fs";
import { isAbsolute, resolve } from "node:path";
import { join, split } from "shlex";
import { z } from "zod";
import { InputError, messageOf, Outage } from "../../../core/errors.js";
import { hash } from "../../../core/hash.js";
import type { Grade } from "../../../core/rollout.js";
import type { TaskContext } from "../../../core/task.js";
import { clipMiddle, head } from "../../../core/text.js";
import { concealUnlessNamed } from "../../../system/concealed.js";
import { unreadable } from "../../../system/input.js";
import { importOwn } from "../../../system/modules.js";
import { sourcesOf } from "../../../system/sources.js";
import type { CustomRow } from "../rows.js";
import type { CommandSettings } from "../task-file.js";
import { type Metric, verdict } from "./metric.js";
import { runHere, runSandboxed } from "./program.js";

/** What a user's scorer is given. */
export interface ScorerInput {
  id: string;
  input: string;
  expected: string | null;
  answer: string;
  /** Every column of the row. */
  row: Record<string, unknown>;
}

const Score = z.union([z.number().min(0).max(1), z.boolean().transform(Number)]);
const Scored = z.union([
  Score.transform((score) => ({ score, feedback: undefined })),
  z.object({ score: Score, feedback: z.string().nullish() }),
]);

function inputOf({ id, input, expected, cells = {} }: CustomRow, answer: string): ScorerInput {
  return { id, input, expected: expected[0] ?? null, answer, row: structuredClone(cells) };
}

function toGrade(result: unknown, row: CustomRow, scorer: string): Grade {
  const parsed = Scored.safeParse(result);
  if (!parsed.success) {
    const given = head(typeof result === "object" ? JSON.stringify(result) : String(result), 200) || "nothing";
    throw new Outage(`${scorer} gave ${given}. It must give a score from 0 to 1, or {"score": …, "feedback": "…"}.`);
  }
  const { score, feedback } = parsed.data;
  return { score, feedback: feedback ?? (row.expected.length ? verdict(score === 1, row).feedback : "") };
}

/** A JavaScript module whose default export scores an answer. */
export async function moduleMetric(name: string, dir: string): Promise<Metric> {
  const path = resolve(dir, name);
  if (!existsSync(path)) throw unreadable(path, { code: "ENOENT" });
  const { exported: scorer, code } = await importOwn(path, path);
  concealUnlessNamed(
    path,
    Object.keys(sourcesOf(dir, [path])).map((file) => resolve(dir, file)),
  );
  if (typeof scorer !== "function") {
    throw new InputError(
      `${path} must export a function, as in: export default ({ answer, expected }) => answer === expected`,
    );
  }
  return {
    answer: "reply",
    code,
    async score(row, answer) {
      let result: unknown;
      try {
        result = await scorer(inputOf(row, answer));
      } catch (error) {
        throw new Outage(`${name} threw: ${messageOf(error)}`);
      }
      return toGrade(result, row, name);
    },
  };
}

/** A program that reads JSON and prints a score. If it fails, that is its own fault and never a score. */
export async function commandMetric(
  { command, timeout_seconds, sandbox }: z.infer<typeof CommandSettings>,
  dir: string,
  context: TaskContext,
): Promise<Metric> {
  const words = typeof command === "string" ? wordsOf(command) : command;
  const sources = sourcesOf(dir, words);
  const named = Object.keys(sources).map((file) => resolve(dir, file));
  concealUnlessNamed(
    words.map((word) => resolve(dir, word)).findLast((path) => named.includes(path)),
    named,
  );
  const { run, close } = sandbox ? await runSandboxed(words, named, { ...context, dir }) : runHere(words, dir);
  const name = `The scorer \`${join(words)}\``;
  return {
    answer: "reply",
    sandboxed: sandbox,
    close,
    code: hash(
      words.slice(1).filter((word) => !isAbsolute(word)),
      Object.values(sources),
    ),
    async score(row, answer) {
      const { stdout, stderr, exitCode, stopped } = await run(
        JSON.stringify(inputOf(row, answer)),
        timeout_seconds * 1000,
      );
      if (stopped)
        throw new Outage(`${name} ${stopped === "time" ? `ran for over ${timeout_seconds} s` : "printed too much"}.`);
      if (exitCode !== 0) {
        const rule = "It must print a score and exit with 0, for a wrong answer too.";
        throw new Outage(`${name} exited with ${exitCode}. ${rule}\n${clipMiddle(stderr.trim(), 1000)}`.trim());
      }
      return toGrade(printed(stdout.toString().trim()), row, name);
    },
  };
}

function wordsOf(command: string): string[] {
  try {
    return split(command);
  } catch (error) {
    throw new InputError(`The metric's command cannot be split into words (${messageOf(error)}). Write it as a list.`);
  }
}

/** All of the output as JSON, else its last line, so that a scorer may log. Python prints `True` and `False`. */
function printed(output: string): unknown {
  const last = output.slice(output.lastIndexOf("\n") + 1);
  for (const text of [output, last.replace(/^(True|False)$/, (word) => word.toLowerCase())]) {
    try {
      return JSON.parse(text);
    } catch {}
  }
  return last;
}
