import { Command } from "@commander-js/extra-typings";
import { plural, spending } from "../../core/numbers.js";
import { remember, unsandboxed } from "../defaults.js";
import { example, list, whole } from "../flags/parse.js";
import { maxCostFlag, maxTokensFlag } from "../flags/rollouts.js";
import { printSummary } from "../print/json.js";
import { sayNext } from "../print/next.js";
import { withProgress } from "../print/progress.js";
import { say } from "../print/say.js";

export const mineCommand = new Command("mine")
  .description("turn a repository's history into a task, from the commits whose tests fail before and pass after")
  .argument("[repo]", "a git repository, which is only read (default: here)")
  .option("--out <dir>", "where the task goes. The same command continues it, and adds new commits", "mined")
  .option("--limit <n>", "how many of the newest commits that change source and tests to try (default: 100)", whole(1))
  .option("--since <date>", "leave out older commits, as in 2026-01-31")
  .option("--test <command>", "what runs the tests (default: detected)")
  .option("--setup <command>", "what installs the dependencies. Only this step has a network (default: detected)")
  .option("--test-timeout <seconds>", "the limit on one run of the tests (default: 600)", whole(1))
  .option("--model <name>", "the model that writes and checks each issue (default: none, so commit messages are used)")
  .option("--task-endpoints <urls...>", "its servers", list)
  .option("--grid <file>", "the grid that names it (default: ./grid.yaml)")
  .addOption(maxCostFlag())
  .addOption(maxTokensFlag())
  .option("--concurrency <n>", "commits at once (default: one for each core)", whole(1))
  .option("--sandbox <name>", "bwrap, or none to run the repository's code unprotected")
  .addHelpText("after", example("mine . --out bench-tasks --limit 30"))
  .action(async (repo, flags, command) => {
    const { mine } = await import("../../app/mine/index.js");
    const { taskFile, hasMore, warnings, advice, ...result } = await withProgress((hooks) =>
      mine({ repo, ...flags, ...hooks }),
    );
    const { rows, added, written, fair, splits, usage } = result;
    const lines = [
      `\n${taskFile} has ${plural(rows, "row")}, ${added} of them new. ${fair} can count: ${splits.train} train, ${splits.validation} validation and ${splits.test} test.`,
      ...advice,
      ...(usage.requests
        ? [
            `${written} of the issues are model-written. This run spent ${spending({ tokens: (usage.input ?? 0) + (usage.output ?? 0), cost: usage.cost })}.`,
          ]
        : []),
      ...warnings,
      ...(hasMore ? ["A higher --limit goes further back."] : []),
    ];
    say(lines.join("\n"));
    remember("task", command, taskFile);
    sayNext([
      rows > 0 && [
        ["grade", "--dataset", taskFile, "--predictions", "gold", ...unsandboxed(command)],
        "checks that each row's own fix passes",
      ],
      splits.train * splits.validation * splits.test > 0 && [["optimize", ...unsandboxed(command)], "searches on them"],
    ]);
    printSummary({ status: "completed", task: taskFile, ...result });
  });
