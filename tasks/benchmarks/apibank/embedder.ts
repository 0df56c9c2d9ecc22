import { createInterface } from "node:readline";
import pLimit from "p-limit";
import { Paused } from "../../../core/errors.js";
import { printable } from "../../../core/text.js";
import { assetPath } from "../../../system/assets.js";
import { drained, endOf, startProgram, succeeds } from "../../../system/process.js";

export const INSTALL_EMBEDDER =
  "Scoring a ToolSearcher call with new keywords needs sentence-transformers. Run `pip install sentence-transformers` " +
  "and name that Python with --python, or choose the stricter --toolsearcher-scorer keyword.";

const MAX_KEYWORD_CHARACTERS = 10_000;

interface Process {
  ask(line: string): Promise<number>;
  stop(): void;
}

/**
 * The sentence model that API-Bank searches with. It runs on the host, because it downloads its weights;
 * keywords reach it only as data. It starts at the first search that needs it.
 */
export class Embedder {
  readonly #inTurn = pLimit(1);
  #process: Process | undefined;

  constructor(
    private readonly python: string,
    readonly model: string,
  ) {}

  installed(): Promise<boolean> {
    const probe = "import importlib.util, sys; sys.exit(not importlib.util.find_spec('sentence_transformers'))";
    return succeeds([this.python, "-c", probe], { cwd: assetPath("tasks/benchmarks/apibank") });
  }

  /** The index of the text with the highest positive cosine, or -1. */
  nearest(keywords: string, texts: string[]): Promise<number> {
    const line = JSON.stringify({ keywords: Buffer.from(keywords.slice(0, MAX_KEYWORD_CHARACTERS)).toString(), texts });
    return this.#inTurn(() => {
      this.#process ??= start(this.python, this.model);
      return this.#process.ask(line);
    });
  }

  close(): void {
    this.#process?.stop();
  }
}

function start(python: string, model: string): Process {
  const env = { ...process.env, PYTHONIOENCODING: "utf-8" };
  const child = startProgram([python, assetPath("tasks/benchmarks/apibank/embed.py"), model], { env });
  const lines = createInterface({ input: child.stdout })[Symbol.asyncIterator]();
  const errors = endOf(child.stderr);
  return {
    stop: child.kill,
    async ask(line) {
      child.stdin.write(`${line}\n`);
      const { value } = await lines.next();
      if (/^-?\d+$/.test(value ?? "")) return Number(value);
      child.stdin.end();
      await drained(child);
      const reason = printable(errors().trim().split("\n").at(-1) ?? "");
      const advice = reason.includes("No module named") ? INSTALL_EMBEDDER : `Check that ${model} can be downloaded.`;
      throw new Paused(`The ToolSearcher model did not answer (${reason}).\n${advice} The answers so far are saved.`);
    },
  };
}
