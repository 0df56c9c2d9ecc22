import { Command, InvalidArgumentError, Option, type OptionValues } from "@commander-js/extra-typings";
import { list, whole } from "./parse.js";

const FORMATS = ["freeform", "semi_structured", "structured_soft"] as const;

/** A command with the flags that say what rollouts run on, and how. Its return type is the typed flag set. */
export function rolloutCommand(name: string) {
  const command = new Command(name)
    .optionsGroup("What to run:")
    .option("--dataset <name|file>", "a task file, a suite of cases or a built-in task (default: this folder's)")
    .option("--agent, --topology <name|file>", "a coding agent, a built-in team, or a team or agent file", "single")
    .option(
      "--model <name>",
      "<provider>:<ID>, claude-code:<ID>, codex:<ID>, a server's model ID, local:<GGUF>, sim, or a name from grid.yaml (default: its first)",
    )
    .option("--seed <n>", "the seed of every random choice", whole(0), 0)
    .optionsGroup("For studies:")
    .option("--team-size <n>", "2, 4, 8 or 10", whole(1))
    .addOption(new Option("--communication <format>", "how a team's members report").choices(FORMATS))
    .option("--grid <file>", "the grid (default: ./grid.yaml, else the one that ships)")
    .optionsGroup("Models:")
    .option("--task-endpoints <urls...>", "servers of the model", list)
    .option("--reflection-model <name>", "the model that reflects and judges")
    .option("--reflection-endpoint <urls...>", "its servers", list);
  return addExecutionFlags(addLimitFlags(command));
}

/** Adds the flags that limit one rollout. Its return type is the typed flag set. */
export function addLimitFlags<Args extends unknown[], Flags extends OptionValues>(command: Command<Args, Flags>) {
  return command
    .optionsGroup("Limits on each rollout:")
    .option("--max-steps <n>", "requests per agent turn (default: the task's)", whole(1))
    .option("--max-agent-tokens <n>", "tokens per agent and rollout (default: the task's)", whole(1))
    .option("--max-rollout-cost <dollars>", "stop a rollout at this cost, and grade what it has", dollars)
    .addOption(new Option("--price <in,out>", "the model's dollars for a million tokens").argParser(price).hideHelp());
}

export function maxRowsFlag() {
  return new Option("--max-rows <n>", "the most rows that a comparison runs (default: 5000)").argParser(whole(1));
}

export function maxCostFlag() {
  return new Option(
    "--max-cost <dollars>",
    "pause before spending more than this in all, earlier runs included; --price IN,OUT prices a model",
  ).argParser(dollars);
}

export function maxTokensFlag() {
  return new Option("--max-tokens <n>", "the same, in tokens").argParser(whole(0));
}

export function marginFlag() {
  return new Option("--margin <points>", "the loss that still counts as no worse (default: 5)").argParser((text) => {
    if (/^\d+(\.\d+)?$/.test(text)) return Number(text);
    throw new InvalidArgumentError("Give points, such as 5 or 2.5.");
  });
}

/** Adds the flags that say how work is carried out. Its return type is the typed flag set. */
export function addExecutionFlags<Args extends unknown[], Flags extends OptionValues>(command: Command<Args, Flags>) {
  return command
    .optionsGroup("Running:")
    .option("--dry-run", "say what would run and what it might cost; call no model")
    .addOption(new Option("-y, --yes", "spend without asking").hideHelp())
    .addOption(maxCostFlag())
    .addOption(maxTokensFlag())
    .option("--concurrency <n>", "rollouts at once (default: 8; 256 with --queue)", whole(1))
    .option("--max-sandboxes <n>", "sandboxed rollouts at once, counting each replica", whole(1))
    .option("--sandbox <name>", "bwrap, docker, podman, or none to run model-written code unprotected")
    .option("--queue <url>", "send rollouts to workers, through this Valkey or Redis server")
    .option("--evaluation-cache <dir>", "share validate and test rollouts with other jobs")
    .addOption(
      new Option("--trust-scores", "do not check that your own scorer still gives its stored scores").hideHelp(),
    )
    .option("--exclude <ids...>", "leave out rows that can never run", list)
    .optionsGroup("Options:");
}

function price(text: string): [number, number] {
  const [input, output, more] = text.split(",");
  if (!input || !output || more)
    throw new InvalidArgumentError("Give dollars for a million tokens in and out, such as 3,15.");
  return [dollars(input), dollars(output)];
}

function dollars(text: string): number {
  if (/^\$?(\d+\.?\d*|\.\d+)(e-?\d+)?$/.test(text)) return Number(text.replace("$", ""));
  throw new InvalidArgumentError("Give an amount in dollars, such as 2.50.");
}

export function repeatsFlag() {
  return new Option("--repeats <n>", "run each row up to this often on each side (default: 1)").argParser(whole(1));
}
