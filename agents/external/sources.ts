import { existsSync, statSync } from "node:fs";
import { join, relative, resolve } from "node:path";
import picomatch from "picomatch";
import { InputError } from "../../core/errors.js";
import type { Sources } from "../../system/sources.js";
import { sourcesOf } from "../../system/sources.js";
import type { ExternalSettings } from "./settings.js";

/** What says which packages are installed. */
const MANIFESTS = [
  ...["requirements.txt", "uv.lock", "poetry.lock", "Pipfile.lock"],
  ...["package-lock.json", "pnpm-lock.yaml", "yarn.lock", "bun.lock", "go.sum", "Cargo.lock"],
];

/** The files of an agent that runs in the user's own folder. Its texts are left out, since they are the candidate. */
export class AgentSources {
  readonly hashes: Sources;
  /** Takes a path from the agent's folder. */
  readonly isIgnored: (path: string) => boolean;
  readonly #times: Map<string, number | undefined>;
  readonly #read: () => Sources;

  constructor(
    private readonly name: string,
    { command, include, ignore, components, files }: ExternalSettings,
    private readonly dir: string,
  ) {
    const texts = Object.values({ ...components, ...files }).map((file) => relative(dir, resolve(dir, file)));
    const matches = picomatch(ignore, { dot: true });
    this.isIgnored = (path) => path !== "" && matches(path);
    const words = [...command, ...include, ...MANIFESTS.filter((file) => existsSync(join(dir, file)))];
    this.#read = () => sourcesOf(dir, words, (path) => texts.includes(path) || this.isIgnored(path));
    this.hashes = this.#read();
    this.#times = new Map(Object.keys(this.hashes).map((path) => [path, this.#timeOf(path)]));
  }

  /** Each rollout starts the program anew, so an edit in the middle of a command would mix two agents' scores. */
  requireUnchanged(): void {
    const touched = [...this.#times].filter(([path, time]) => time !== this.#timeOf(path));
    const now = touched.length ? this.#read() : {};
    for (const [path] of touched) {
      if (now[path] !== this.hashes[path]) {
        throw new InputError(
          `${join(this.dir, path)} changed while ${this.name} was running, so its rollouts would be of two agents. Put it back.\n` +
            "If the agent only writes to that file, list it under `ignore` in the agent's settings.",
        );
      }
      this.#times.set(path, this.#timeOf(path));
    }
  }

  #timeOf(path: string): number | undefined {
    return statSync(join(this.dir, path), { throwIfNoEntry: false })?.ctimeMs;
  }
}
