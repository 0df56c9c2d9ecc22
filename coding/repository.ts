import { existsSync } from "node:fs";
import { InputError, messageOf, Outage } from "../core/errors.js";
import { outputOf, runProgram } from "../system/process.js";

/** The user's settings must not shape a diff, and no command may write to their repository or fetch into it. */
const ENV = {
  PATH: process.env.PATH,
  GIT_CONFIG_NOSYSTEM: "1",
  GIT_OPTIONAL_LOCKS: "0",
  GIT_NO_LAZY_FETCH: "1",
  GIT_LITERAL_PATHSPECS: "1",
};

/** A user's repository. It is only ever read. */
export class Repository {
  private constructor(readonly gitDir: string) {}

  static async open(path: string): Promise<Repository> {
    if (!existsSync(path)) throw new InputError(`There is no repository at ${path}. Check the path.`);
    const found = await outputOf(["git", "-C", path, "rev-parse", "--absolute-git-dir"]).catch((error: unknown) => {
      throw new InputError(`${path} is not a git repository that can be read: ${messageOf(error)}`);
    });
    return new Repository(found.trim());
  }

  async bytes(args: readonly string[], stdin?: string): Promise<Buffer | undefined> {
    const { stdout, exitCode } = await runProgram(["git", "--git-dir", this.gitDir, ...args], { env: ENV, stdin });
    return exitCode === 0 ? stdout : undefined;
  }

  async text(...args: string[]): Promise<string> {
    return outputOf(["git", "--git-dir", this.gitDir, ...args], { env: ENV }).catch((error: unknown) => {
      throw new Outage(`git cannot read ${this.gitDir}: ${messageOf(error)}`);
    });
  }

  /** A file's text at a commit, or nothing if it is not there. */
  async read(commit: string, path: string): Promise<string | undefined> {
    return (await this.bytes(["cat-file", "blob", `${commit}:${path}`]))?.toString();
  }

  /** The texts of objects, in their order. One that is missing is empty. */
  async blobs(ids: readonly string[]): Promise<string[]> {
    const all = (await this.bytes(["cat-file", "--batch"], ids.map((id) => `${id}\n`).join(""))) ?? Buffer.alloc(0);
    let at = 0;
    return ids.map(() => {
      const start = all.indexOf("\n", at) + 1;
      const size = / blob (\d+)\n$/.exec(all.toString("latin1", at, start))?.[1];
      at = size ? start + Number(size) + 1 : start;
      return size ? all.toString("utf8", start, at - 1) : "";
    });
  }

  async paths(commit: string): Promise<string[]> {
    return (await this.text("ls-tree", "-rz", "--name-only", commit)).split("\0").filter(Boolean);
  }

  async has(commit: string): Promise<boolean> {
    return (await this.bytes(["cat-file", "-e", `${commit}^{tree}`])) !== undefined;
  }
}
