import { spawn } from "node:child_process";
import { once } from "node:events";
import { text } from "node:stream/consumers";
import { fileURLToPath } from "node:url";
import { z } from "zod";
import { Components } from "../../core/candidate.js";

/** A reply is right when what follows its last `Answer:` is `expected`, whatever the case. */
export interface PeerRow {
  input: string;
  expected: string;
  /** What reflection is told about a wrong answer. The default is `Expected: …`. */
  feedback?: string;
}

export interface PeerJob {
  /** An `http:` base URL, such as `http://127.0.0.1:8000/v1`. */
  endpoint: string;
  model?: string;
  /** The seed texts. The system message is these and the contract, with blank lines between. */
  components: Components;
  contract?: string;
  train: readonly PeerRow[];
  validation: readonly PeerRow[];
  /** The package checks it between iterations, so a search may pass it. */
  budget: number;
  seed: number;
  concurrency?: number;
  /** Request fields for each kind of call. */
  sampling?: Record<"agent" | "reflection", Record<string, unknown>>;
  /** Puts the text to rewrite in `<current_text>` tags, where simulators look for it. False keeps gepa's own fence. */
  tagged?: boolean;
  /** True when the endpoint also scores replies, as that of bench/real does. */
  served?: boolean;
}

const DEFAULTS = {
  model: "peer",
  contract: "End with a line of the form `Answer: <your answer>`.",
  concurrency: 8,
  sampling: { agent: { temperature: 0.2, top_p: 0.9 }, reflection: { temperature: 1 } },
  tagged: true,
  served: false,
};

const Incumbent = z.object({ components: Components, rollouts: z.number(), seconds: z.number() });
const PeerResult = Incumbent.extend({
  /** The seed, then each new best candidate, with what had been spent when it was found. */
  history: z.array(Incumbent),
  tokens: z.object({ agent: z.number(), reflection: z.number() }),
});
export type PeerResult = z.infer<typeof PeerResult>;

/** Runs searches with the `gepa` package, one after another, in the Python that `GEPA_PYTHON` names. */
export async function runPeer(jobs: readonly PeerJob[]): Promise<PeerResult[]> {
  const script = fileURLToPath(new URL("gepa_peer.py", import.meta.url));
  const python = spawn(process.env.GEPA_PYTHON || "python3", [script], { stdio: ["pipe", "pipe", "inherit"] });
  // A Python that cannot start closes the pipe. Its exit status says so below.
  python.stdin.on("error", () => undefined);
  python.stdin.end(jobs.map((job) => `${JSON.stringify({ ...DEFAULTS, ...job })}\n`).join(""));
  const [output, [code]] = await Promise.all([text(python.stdout), once(python, "close")]);
  if (code !== 0) throw new Error("The gepa package did not run. Set GEPA_PYTHON to a Python that has gepa 0.1.4.");
  return output.split("\n").flatMap((line) => (line ? [PeerResult.parse(JSON.parse(line))] : []));
}
