import { Command, Option } from "@commander-js/extra-typings";
import { at } from "../../core/lists.js";
import { forget } from "../defaults.js";
import { askOnTerminal } from "../flags/ask.js";
import { example, list } from "../flags/parse.js";
import { printSummary } from "../print/json.js";
import { sayNext } from "../print/next.js";
import { say } from "../print/say.js";

const RIGHT = {
  reply: "This reply would score 1:",
  pattern: "A reply that matches this would score 1:",
  judged: "The judge compares the reply with this:",
};

export const initCommand = new Command("init")
  .description("make a task of your examples, that runs as it is")
  .argument("[data]", "your examples, as CSV, TSV, Excel, JSON, JSON Lines, YAML or Parquet (default: a small sample)")
  .option("--input <columns>", "the columns that the model is shown, separated by commas (default: by name)", list)
  .option("--expected <column>", "the column of right answers (default: by name)")
  .addOption(
    new Option("--metric <name>", "how an answer is scored (default: as suits the answers)").choices([
      "exact",
      "contains",
      "f1",
      "number",
      "choice",
      "set",
      "json",
      "regex",
      "judge",
    ] as const),
  )
  .addOption(new Option("--lists <meaning>", "what a list of answers means").choices(["alternatives", "set"] as const))
  .addOption(
    new Option("--expected-as <form>", "how the expected column gives its answer").choices([
      "solution",
      "letter",
      "text",
      "index_from_0",
      "index_from_1",
    ] as const),
  )
  .addOption(new Option("--decimal <mark>", "the decimal mark of the answers").choices([".", ","] as const))
  .option("--good <ratings>", "in a log of rated replies, the ratings that approve, separated by commas", list)
  .option("--reflection-model <id>", "the model that drafts a judge's criteria from such a log (default: --model)")
  .option("--sheet <name>", "the sheet of a workbook")
  .option("--columns <names>", "the columns of a table that has no header, separated by commas", list)
  .option("--model <id>", "a server's model ID, or local:<GGUF> (default: sim)")
  .option("--task-endpoints <urls>", "OpenAI-compatible servers of the model, separated by commas", list)
  .option("--api-key-env <name>", "the environment variable that holds its key")
  .option("--out <dir>", "where the files go (default: here)")
  .addHelpText("after", example("init tickets.csv --model Qwen/Qwen3.5-9B --task-endpoints http://localhost:8000/v1"))
  .action(async (data, flags) => {
    const { init } = await import("../../app/init/index.js");
    const ask = process.stdin.isTTY && process.stderr.isTTY ? askOnTerminal : undefined;
    const { files, dataset, simulated, notes, example: row } = await init({ data, ...flags, ask });
    const indented = (text: string): string => text.replace(/^(?=.)/gm, "    ");
    const lines = [
      `Wrote ${files.slice(0, -1).join(" and ")}, and the model's settings beside them.`,
      ...notes,
      "",

      "One row, as the model will see it:",
      ...row.messages.map(({ role, content }) => `  ${role}:\n${indented(content)}`),
      ...(row.kind === "rated" ? [] : [`${RIGHT[row.kind]}\n${indented(row.right)}`]),
    ];
    say([...lines, "", `Check the prompt in ${files.at(-2)}.`].join("\n"));
    if (!flags.out) forget();
    const there = flags.out ? ["--grid", at(files, -1), "--dataset", dataset] : [];
    sayNext([
      [
        ["optimize", ...there],
        simulated
          ? "rehearses a search with the simulated model. Add --model to name a real one"
          : "searches for a better prompt",
      ],
    ]);
    printSummary({ status: "completed", dataset, files });
  });
