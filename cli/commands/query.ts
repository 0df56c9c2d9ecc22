import { createWriteStream } from "node:fs";
import type { Writable } from "node:stream";
import { finished } from "node:stream/promises";
import { Command, Option } from "@commander-js/extra-typings";
import { InputError } from "../../core/errors.js";
import { settleAll } from "../../core/lists.js";
import { example } from "../flags/parse.js";
import { confidentialFlag, formatOf, ROOTS_HELP, rootsOf } from "../flags/results.js";
import { say } from "../print/say.js";

const EXTENSIONS = { ".txt": "table", ".csv": "csv", ".json": "json", ".parquet": "parquet" } as const;

export const queryCommand = new Command("query")
  .description("run DuckDB SQL over the views jobs, scores, candidates, rollouts and checks")
  .argument("<sql>", 'the query; "describe jobs" lists a view\'s columns')
  .argument("[roots...]", ROOTS_HELP)
  .addOption(
    new Option("--format <format>", "(default: as --out's extension says, or table)").choices(
      Object.values(EXTENSIONS),
    ),
  )
  .option("--out <file>", "write the result here, in place of printing it")
  .addOption(confidentialFlag)
  .addHelpText("after", example('query "select method, label, avg(delta_pp) from jobs group by all"'))
  .action(async (sql, given, { out, format = formatOf(out, EXTENSIONS) ?? "table", ...flags }) => {
    if (format === "parquet" && !out && process.stdout.isTTY) {
      throw new InputError("Parquet is not text. Pass --out FILE, or pipe it.");
    }
    const { writeQuery } = await import("../print/query.js");
    const writeTo = (stream: Writable): Promise<void> =>
      writeQuery(
        { ...flags, sql, roots: rootsOf(given), onNotice: say },
        format,
        (chunk) => new Promise((written) => void stream.write(chunk, () => written())),
      );
    if (!out) return writeTo(process.stdout);
    // A query that fails leaves the earlier file as it was.
    const { makeWhole } = await import("../../system/files.js");
    await makeWhole(out, (draft) => {
      const stream = createWriteStream(draft);
      return settleAll([writeTo(stream).finally(() => stream.end()), finished(stream)]);
    });
  });
