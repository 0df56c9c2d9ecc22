import { z } from "zod";
import type { Episode } from "../../../core/task.js";
import { clipMiddle } from "../../../core/text.js";
import type { Tool } from "../../../core/tool.js";
import { fillAsset, readAsset } from "../../../system/assets.js";
import type { Interpreter } from "../python/interpreter.js";
import { definitionIn } from "../shared/definitions.js";
import { fencedBlocks, finalText } from "../shared/reply.js";
import { whyStopped } from "./judge.js";

const MAX_SECONDS = 60;
const SHOWN_CHARACTERS = 8000;

export interface Problem {
  id: string;
  statement: string;
  starter: string;
  /** The function that the tests call. Without one they use standard input. */
  function: string | null;
}

/** The statement, and how the tests will use the program. */
export function problemText({ statement, starter, function: name }: Problem): string {
  const parts = [
    statement.trim(),
    starter.trim() && fillAsset("tasks/benchmarks/programs/starter.md", { starter: starter.trimEnd() }),
    name ? fillAsset("tasks/benchmarks/programs/call.md", { name }) : readAsset("tasks/benchmarks/programs/stdin.md"),
  ];
  return parts.filter(Boolean).join("\n\n");
}

export function programEpisode(problem: Problem, python: Interpreter): Episode {
  return {
    message: problemText(problem),
    tools: [pythonExec(python)],
    answer: async (conversation) => ({ text: await extractProgram(finalText(conversation), python) }),
  };
}

export function pythonExec(python: Interpreter): Tool {
  return {
    ...definitionIn("tasks/benchmarks/shared/tools.yaml", "python_exec"),
    async call({ code, stdin = "", timeout_s = 10 }) {
      const seconds = Math.min(MAX_SECONDS, Math.max(1, Number(timeout_s)));
      const [run] = await python.run({ code: String(code), seconds }, [String(stdin)]);
      if (run.exit_code === undefined) return `ERROR: the program ${whyStopped(run, seconds)}.`;
      const [stdout, stderr] = [run.stdout, run.stderr + (run.error ?? "")].map((text) =>
        clipMiddle(text, SHOWN_CHARACTERS),
      );
      return `stdout:\n${stdout}\nstderr:\n${stderr}\nexit code: ${run.exit_code}`;
    },
  };
}

/** The last Python block that parses, or else the last unlabelled one. If none parses, the scorer will say why. */
async function extractProgram(reply: string, python: Interpreter): Promise<string> {
  const blocks = fencedBlocks(reply).filter(({ body }) => body.trim());
  const labelled = blocks.filter(({ label }) => /^py(thon)?3?$/.test(label)).map(({ body }) => body);
  const bare = blocks.filter(({ label }) => !label).map(({ body }) => body);
  // Data such as a report parses as Python too, so it comes last. A program can start with "[", though few do.
  const isCode = (body: string): boolean => !/^\s*[[{]/.test(body);
  const code = [...bare.filter(isCode), ...labelled.filter(isCode)];
  const candidates = (code.length ? code : labelled).reverse();
  if (candidates.length < 2) return candidates[0] ?? "";
  const parses = await python.ask("tasks/benchmarks/programs/parses.py", [candidates], z.array(z.boolean()));
  return candidates[Math.max(0, parses.indexOf(true))] ?? "";
}
