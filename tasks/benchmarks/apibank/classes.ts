import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { z } from "zod";
import { InputError, Outage } from "../../../core/errors.js";
import { hash } from "../../../core/hash.js";
import type { Mount } from "../../../core/workspace.js";
import { readAsset } from "../../../system/assets.js";
import { whyStopped } from "../programs/judge.js";
import type { Interpreter } from "../python/interpreter.js";
import { parseLiteral } from "../python/parse.js";
import { isFolder } from "../shared/rows.js";
import type { Level } from "./dialogues.js";

const SCRIPT = "tasks/benchmarks/apibank/replay.py";
const SECONDS = 20;
const FOLDERS = ["apis", "lv3_apis", "init_database"];

/** Calls to make in order, with their arguments as Python literals, and the recorded result of the last as JSON. */
export interface Replay {
  level: Level;
  calls: { name: string; arguments: string }[];
  recorded: string;
}

const Verdict = z.object({ correct: z.boolean(), error: z.string().nullable() });
type Verdict = z.infer<typeof Verdict>;

const Description = z.looseObject({ name: z.string() });
export type Description = z.infer<typeof Description>;

/** The `api-bank` folder in a path that the user gave, which may be that of the whole repository. */
export function findRoot(path: string | undefined): string {
  const root = path && [path, join(path, "api-bank")].find((folder) => existsSync(join(folder, "apis/api.py")));
  if (root && FOLDERS.every((folder) => isFolder(join(root, folder)))) return root;
  throw new InputError(
    `API-Bank is scored by its own Python classes${path ? `, and ${path} lacks one of ${FOLDERS.join("/, ")}/` : ""}.\n` +
      "Run `git clone --depth 1 https://github.com/AlibabaResearch/DAMO-ConvAI`, " +
      "then set APIBANK_ROOT, or --apibank-root, to its api-bank folder.",
  );
}

/** API-Bank's classes, in the sandbox. The dialogues are not mounted. */
export class Classes {
  readonly #mounts: Mount[];

  constructor(
    private readonly root: string,
    private readonly python: Interpreter,
  ) {
    this.#mounts = FOLDERS.map((folder) => ({
      source: join(root, folder),
      target: `/api-bank/${folder}`,
      mode: "read",
    }));
  }

  /** Changes when a class or a database does. */
  digest(): string {
    const files = FOLDERS.flatMap((folder) => readdirSync(join(this.root, folder)).map((file) => `${folder}/${file}`));
    const read = (file: string): string => hash(readFileSync(join(this.root, file), "utf8").replaceAll("\r", ""));
    return hash(
      files
        .filter((file) => /\.(py|json)$/.test(file))
        .sort()
        .map(read),
    );
  }

  /** The descriptions of the classes that levels 1 and 2 share, and of those of level 3. */
  async describe(): Promise<Record<Level, Description[]>> {
    const lists = z.tuple([z.array(Description), z.array(Description)]);
    const [first, third] = await this.python.ask(SCRIPT, ["describe", ["apis", "lv3_apis"]], lists, this.#mounts);
    return { 1: first, 2: first, 3: third };
  }

  /** Judges the dataset's own calls. */
  judgeAll(replays: Replay[]): Promise<Verdict[]> {
    return this.python.ask(SCRIPT, ["judge", replays.map(request)], z.array(Verdict), this.#mounts);
  }

  /** Judges a model's call, which may send a class into an endless loop. That is a wrong answer. */
  async judge(replay: Replay): Promise<Verdict> {
    const program = { code: readAsset(SCRIPT), function: "main", seconds: SECONDS, mounts: this.#mounts };
    const [run] = await this.python.run(program, [JSON.stringify(["judge", [request(replay)]])]);
    const text = parseLiteral(run.returned ?? "");
    if (typeof text === "string") return Verdict.parse(JSON.parse(text)[0]);
    if (run.outcome === "error" && run.exit_code === 1) throw new Outage(`API-Bank's classes failed. ${run.error}`);
    return { correct: false, error: `it ${whyStopped(run, SECONDS)}` };
  }
}

function request({ level, ...replay }: Replay): object {
  return { package: level === 3 ? "lv3_apis" : "apis", ...replay };
}
