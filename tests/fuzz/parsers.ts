// Run by fuzz.test.ts in a process with a small heap. It prints each parser that crashed or hung, and on what.

import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { runInThisContext } from "node:vm";
import { FormatError, ParserName, parseReply } from "../../agents/swe-agent/parsers.js";
import { formatOf } from "../../agents/teams/reports.js";
import { changesOf, hunksOf, sameVote } from "../../coding/diff.js";
import { PARSERS } from "../../coding/grading/parsers.js";
import { PromptgridError } from "../../core/errors.js";
import { range } from "../../core/lists.js";
import { Random } from "../../core/random.js";
import { itemsOf } from "../../data/json-text.js";
import { tableRecords } from "../../data/table.js";
import { readLessons } from "../../optimizers/published/hivemind/lessons.js";
import { readBlame } from "../../optimizers/published/mapro/blame.js";
import { readRewordings } from "../../optimizers/published/mapro/pools.js";
import { readRating } from "../../optimizers/published/mapro/scoring.js";
import { extractItems, extractJson, extractTagged } from "../../optimizers/shared/extract.js";
import { piecesOf } from "../../optimizers/shared/markdown.js";
import { readProposal } from "../../optimizers/shared/proposals.js";
import { parseCall } from "../../tasks/benchmarks/apibank/calls.js";
import { writtenCalls } from "../../tasks/benchmarks/bfcl/calls.js";
import { extractLetter } from "../../tasks/benchmarks/gpqa/extract.js";
import { extractShortAnswer, overlap } from "../../tasks/benchmarks/hotpotqa/score.js";
import { equivalent, lastBoxed } from "../../tasks/benchmarks/math/equivalence.js";
import { parseLiteral } from "../../tasks/benchmarks/python/parse.js";
import { calculate } from "../../tasks/benchmarks/shared/arithmetic.js";
import { fencedBlocks } from "../../tasks/benchmarks/shared/reply.js";
import { matches } from "../../tasks/benchmarks/toolhop/score.js";
import { finalAnswer } from "../../tasks/custom/reading/final-answer.js";
import { itemsIn, Labels } from "../../tasks/custom/reading/labels.js";
import { numberIn } from "../../tasks/custom/reading/number.js";
import { wordsOf } from "../../tasks/custom/reading/words.js";
import { unwrapped } from "../../tasks/custom/reading/wrapping.js";
import { readCommandFile } from "../../tools/bundles/legacy.js";

const [folder = ".", capMs = "5000"] = process.argv.slice(2);
const FLOOD = 100_000;

type Parsers = Record<string, (text: string) => unknown>;
const COMMON = [" ", "\n", "a", "1", '"', "\\", "[", "{", "(", ".", "-", ":", "\ud83d"];
const format = (communication: string) => formatOf({ communication, settings: {} } as never)?.parses as Parsers[string];

const KINDS: { pieces: string[]; parsers: Parsers }[] = [
  {
    pieces: [
      "PASSED ",
      "FAILED ",
      "ERROR:",
      " ... ",
      "ok\n",
      "test_",
      ".py:",
      " - ",
      "]",
      "\x1b[1m",
      "Testing against Django installed in ",
    ],
    parsers: Object.fromEntries(
      Object.entries(PARSERS).map(([name, parse]) => [name, (log: string) => [...parse(log)]]),
    ),
  },
  {
    pieces: ["diff --git a/", " b/", "\n--- a/", "\n+++ b/", "\n@@ -1 +1 @@\n", "\nrename from ", "\nindex ", "\n+"],
    parsers: {
      changesOf: (text) => changesOf(`diff --git a/${text}`).map(hunksOf),
      sameVote: (text) => sameVote(text, ""),
    },
  },
  {
    pieces: ["# @yaml\n", "# docstring: x\n", "# ", "f() {\n", "}\n", "#!/bin/sh\n", "# arguments:\n", "&a "],
    parsers: {
      readCommandFile(text) {
        writeFileSync(join(folder, "commands.sh"), text);
        return readCommandFile(join(folder, "commands.sh"));
      },
    },
  },
  {
    pieces: [",", ";", "\t", "\r\n", "id,", '""', "sep=", "]", "}"],
    parsers: {
      tableRecords: (text) => [...tableRecords(text, "rows.csv", ["id"])],
      itemsOf: (text) => itemsOf(JSON.stringify([text])),
    },
  },
  {
    pieces: [
      "```",
      "```bash\n",
      "```json\n",
      "<command>",
      "<function=bash>\n",
      "<parameter=command>",
      "<a>",
      "Answer:",
      "answer ",
      "*",
      "\\boxed{",
      "\\frac",
      "\\sqrt",
      "[f(",
      "x=",
      "**9",
      "JSON_REPORT:",
      "[STATUS]",
      "\n- ",
      ",",
      "}",
    ],
    parsers: {
      ...Object.fromEntries(
        ParserName.options.map((name) => [name, (content: string) => parseReply(name, { content }, [])]),
      ),
      extractItems,
      extractJson,
      fenced: (text) => readProposal(text, "fenced"),
      bare: (text) => readProposal(text, "bare"),
      tagged: (text) => readProposal(text, { tag: "a" }),
      readLessons,
      readRating,
      piecesOf,
      parseCall,
      writtenCalls,
      finalAnswer,
      wordsOf,
      numberIn: (text: string) => numberIn(text, [".", ","], text),
      chosenIn: (text: string) => new Labels(["A", "no", "card_lost"], false).chosenIn(text, text),
      itemsIn: (text: string) => itemsIn(text, () => false),
      unwrapped,
      extractLetter,
      extractShortAnswer,
      lastBoxed,
      parseLiteral,
      fencedBlocks,
      semi: format("semi_structured"),
      soft: format("structured_soft"),
      extractTagged: (text) => extractTagged(text, "a"),
      calculate(text) {
        try {
          return calculate(text.slice(0, 9999));
        } catch (error) {
          // A plain error is its message to the model.
          if (error instanceof RangeError || error instanceof TypeError) throw error;
        }
      },
      readBlame: (text) => readBlame(text, ["a"]),
      readRewordings: (text) => readRewordings(text, true),
      overlap: (text) => overlap(text, "a"),
      equivalent: (text) => equivalent(text, "1"),
      matches: (text) => matches(text, "1"),
    },
  },
];

const random = new Random("fuzz", 1);
const faults: string[] = [];
for (const { pieces, parsers } of KINDS) {
  const all = [...pieces, ...COMMON];
  const soups = range(150).map(() =>
    range(random.int(40))
      .map(() => random.pick(all))
      .join(""),
  );
  // Long repeats find the patterns that backtrack, and the recursion that runs out of stack.
  const floods = all.map((piece) => `${random.pick(all)}${piece.repeat(FLOOD / piece.length)}x`);
  for (const [name, parse] of Object.entries(parsers)) {
    for (const batch of [soups, ...floods.map((flood) => [flood])]) {
      let input = "";
      const fuzz = () => {
        for (input of batch) {
          try {
            parse(input);
          } catch (error) {
            if (!(error instanceof PromptgridError || error instanceof FormatError)) throw error;
          }
        }
      };
      try {
        Object.assign(globalThis, { fuzz });
        runInThisContext("fuzz()", { timeout: Number(capMs) });
      } catch (error) {
        faults.push(`${name} on ${JSON.stringify(input.slice(0, 60))}: ${String(error).slice(0, 80)}`);
      }
    }
  }
}
console.log(JSON.stringify(faults, null, 1));
