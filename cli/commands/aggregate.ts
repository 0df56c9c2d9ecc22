import { Command, Option } from "@commander-js/extra-typings";
import { InputError } from "../../core/errors.js";
import { example } from "../flags/parse.js";
import { bootstrapFlag, familyFlag, formatOf, nonconformantFlag, ROOTS_HELP, rootsOf } from "../flags/results.js";
import { sayNext } from "../print/next.js";
import { say } from "../print/say.js";

const EXTENSIONS = { ".tsv": "tsv", ".csv": "csv", ".md": "markdown", ".tex": "latex" } as const;

export const aggregateCommand = new Command("aggregate")
  .description("print each configuration's gain, interval and verdict")
  .argument("[roots...]", ROOTS_HELP)
  .option("--compare <names...>", "A B: two methods or two topologies, paired on the same rows (A minus B)")
  .addOption(
    new Option("--format <format>", "how to print (default: tsv)").choices([
      ...Object.values(EXTENSIONS),
      ...(["table", "json"] as const),
    ]),
  )
  .option("--out <file>", "also write every figure as JSON, or the table as .tsv, .csv, .md or .tex")
  .addOption(bootstrapFlag)
  .addOption(familyFlag)
  .addOption(nonconformantFlag)
  .addHelpText("after", example("aggregate runs --compare gepa rewrite --format markdown"))
  .action(async (given, { compare: names, format = "tsv", out, ...flags }) => {
    // The flag takes every word after it, so any beyond two are roots.
    const [a, b, ...more] = names ?? [];
    if (names && b === undefined) throw new InputError("--compare takes two names, as in: --compare gepa rewrite");
    const { aggregate } = await import("../../app/aggregate.js");
    const { formatAggregate } = await import("../print/aggregate.js");
    const { writeWhole } = await import("../../system/files.js");
    const compare: [string, string] | undefined = a === undefined || b === undefined ? undefined : [a, b];
    const result = await aggregate({ ...flags, roots: rootsOf([...given, ...more]), compare, onNotice: say });
    if (out) writeWhole(out, formatAggregate(result, formatOf(out, EXTENSIONS) ?? "json"));
    process.stdout.write(formatAggregate(result, format));
    if (process.stderr.isTTY) sayNext([[["report", ...given, ...more], "draws these results"]]);
  });
