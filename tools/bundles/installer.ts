import pMemoize from "p-memoize";
import { InputError } from "../../core/errors.js";
import { clipMiddle } from "../../core/text.js";
import type { Mount, Workspace } from "../../core/workspace.js";
import { installScript, Layout, PACKAGES } from "./layout.js";
import { fetchPackages, type PackageRequest, parseRequests } from "./packages.js";
import { shellWord } from "./quoting.js";
import { ToolSession } from "./session.js";
import { beginScript, finishScript, type ShellSettings, sourceScript } from "./set-up.js";
import { restore, type Snapshot, watch } from "./snapshot.js";
import type { Toolset } from "./toolset.js";

export interface InstallOptions extends ShellSettings {
  timeoutSeconds: number;
  notice(text: string): void;
}

type Open = (mounts: Mount[]) => Promise<Workspace>;

const DONE = "set-up-done";
const MAX_PASSES = 8;
const DESCRIBE_PYTHON =
  "import os, sys; print(sys.version, [sorted(os.listdir(p)) for p in sys.path[1:] if os.path.isdir(p)])";

/** Puts a toolset into sandboxes. `install.sh` runs once for each environment; rollouts get a snapshot of its work. */
export class Installer {
  readonly #layout: Layout;
  readonly #recordOnce = pMemoize((_environment: string, open: Open) => this.#record(open));
  readonly #fetchOnce = pMemoize((_key: string, fetch: () => Promise<void>) => fetch());
  readonly #unfetchable = new Set<string>();

  constructor(
    private readonly toolset: Toolset,
    private readonly options: InstallOptions,
  ) {
    this.#layout = new Layout(toolset.sources);
    const empty = toolset.sources.find(
      ({ kind, files }) => kind === "bundle" && !files.some(({ path }) => path.startsWith("bin/")),
    );
    if (empty) throw new InputError(`${empty.path} has nothing in bin/. Put an executable there for each tool.`);
  }

  /** `open` gives a fresh workspace, which its caller closes. The first is the session's; set-up may ask for more. */
  async start(open: Open): Promise<ToolSession> {
    const workspace = await this.#open(open);
    const snapshot = await this.#snapshotFor(workspace, open);
    if (snapshot) await restore(workspace, snapshot);
    else await this.#install(workspace);
    const { homes } = this.#layout;
    const stateCommands = this.toolset.sources.flatMap((source) => source.stateCommand ?? []);
    const session = new ToolSession(workspace, { homes, stateCommands, statePrinter: this.options.legacyState?.name });
    await this.#finish(workspace);
    return session;
  }

  close(): Promise<void> {
    return this.#layout.close();
  }

  async #open(open: Open): Promise<Workspace> {
    const workspace = await open(this.#layout.mounts());
    this.#layout.relocate(workspace.shell);
    return workspace;
  }

  async #snapshotFor({ shell }: Workspace, open: Open): Promise<Snapshot | undefined> {
    const scripts = this.toolset.sources.map(installScript).join("");
    if (!scripts.trim()) return undefined;
    // A script that looks at the checkout may do something else for each commit.
    const commit = /\b(ROOT|OLDPWD|testbed)\b/.test(scripts) ? "git rev-parse 'HEAD^{tree}'" : "";
    const probe = await shell.run(`echo "$PATH $PYTHONPATH"; python3 -c '${DESCRIBE_PYTHON}'; ${commit}`);
    return this.#recordOnce(probe.stdout.toString(), open);
  }

  /** Sets up in a workspace apart, so that the first rollout starts exactly as the later ones do. */
  async #record(open: Open): Promise<Snapshot | undefined> {
    for (let pass = 0; pass < MAX_PASSES; pass++) {
      const workspace = await this.#open(open);
      const take = await watch(workspace, ["/root", ...this.#layout.folders]);
      const failure = await this.#install(workspace).catch((error: unknown) => error);
      const asked = await workspace.shell.exec(`cat ${shellWord(workspace.shell.path("/root/.pip-requests"))}`);
      const requests = parseRequests(asked.stdout.toString());
      for (const request of requests) await this.#fetch(request);
      if (requests.length) continue;
      if (failure) throw failure;
      const snapshot = await take();
      if (typeof snapshot !== "string") return snapshot;
      this.options.notice(`The tools' set-up will run for every rollout, because ${snapshot}.`);
      return undefined;
    }
    throw new InputError("The tools' install.sh asks pip for other packages each time. Give it a fixed list.");
  }

  #fetch(request: PackageRequest): Promise<void> {
    const fetch = async (): Promise<void> => {
      const what = `${request.requirements.join(" ")} for Python ${request.target[0]}`;
      this.options.notice(`Fetching ${what}, which a tool's install.sh asks for.`);
      const reason = await fetchPackages(request);
      if (reason === undefined) return;
      this.#unfetchable.add(request.key);
      this.options.notice(`Could not fetch ${what}, so that \`pip install\` fails: ${reason}`);
    };
    return this.#fetchOnce(request.key, fetch);
  }

  async #install({ shell, root }: Workspace): Promise<void> {
    const { timeoutSeconds } = this.options;
    const step = async (what: string, script: string): Promise<void> => {
      const finish = `_tools_status=$?; set +eu +o pipefail; cd ${root}; [ $_tools_status != 0 ] || echo ${DONE}`;
      const result = await shell.run(`${script}\n${finish}`, { timeoutMs: timeoutSeconds * 1000, maxBytes: 2 ** 24 });
      const output = result.stdout.toString();
      if (output.includes(`${DONE}\n`)) return;
      const how =
        result.stopped === "time" ? `ran for over ${timeoutSeconds} s (install_timeout)` : "failed or called exit";
      throw new InputError(
        `${what} ${how} in the sandbox, which has no network. Correct it, or put what it installs into the ` +
          `environment.\n${clipMiddle(output.trim(), 2000)}`,
      );
    };
    const pip = `_tools_packages=${PACKAGES} _tools_failed=${shellWord([...this.#unfetchable].join(" "))}`;
    await step("Setting the tools' variables", `${pip}\n${beginScript(this.toolset, this.options, root)}`);
    for (const source of this.toolset.sources) {
      await step(source.kind === "bundle" ? `${source.path}/install.sh` : source.path, sourceScript(source));
    }
  }

  async #finish({ shell }: Workspace): Promise<void> {
    const { stdout } = await shell.run(finishScript(this.toolset, this.options, this.#layout.homes));
    const missing = stdout.toString().match(/^Not found: .*/gm);
    if (missing) throw new InputError(`Each tool needs an executable of its name in bin/.\n${missing.join("\n")}`);
  }
}
