import type { Mount, Resource } from "../core/workspace.js";
import type { Watched } from "./watch.js";

/** Totals for one sandbox: bytes, or a count. They are the same on every machine, since they can change a score. */
export type Caps = Record<Resource, number>;

export interface ShellSpec {
  /** The working directory, inside the sandbox. */
  cwd: string;
  mounts: Mount[];
  /** Added to a clean environment. */
  env?: Record<string, string>;
  /** The cap on each process's data. The default is 8 GiB; 0 lifts it. */
  memoryBytes?: number;
  caps?: Partial<Caps>;
  /** Shares the host's network. The default is none. */
  network?: boolean;
  /** Where copies of scratch mounts go. The default is the temporary folder. */
  scratchRoot?: string;
}

/** How to start `bash`, reading from standard input, inside a sandbox. */
export interface Launch {
  file: string;
  args: string[];
  /** The environment of the launcher itself. It holds no key. */
  env: NodeJS.ProcessEnv;
  /** Mount targets that really lie elsewhere, when the back end cannot mount. */
  moved?: Record<string, string>;
  /** The words that start a further program in it, for a back end into which no socket can be mounted. */
  beside?: string[];
  /** For a back end that does not hold its totals to their caps itself. */
  watched?: Omit<Watched, "pid">;
  /** Called once the process has ended. `clean` is false if it failed or had to be killed. */
  cleanUp?(clean: boolean): Promise<void>;
}

export interface Sandbox {
  name: string;
  /** True if it runs this machine's own programs, and not an image's. */
  isHosted?: boolean;
  /** The ID of the image, for a container that stands in for bubblewrap. */
  image?: string;
  launch(spec: ShellSpec): Promise<Launch>;
}

export const MEMORY_BYTES = 8 * 2 ** 30;

export function capsOf({ memoryBytes = MEMORY_BYTES, caps }: ShellSpec): Caps {
  const memory = memoryBytes ? Math.max(memoryBytes, MEMORY_BYTES) : Number.POSITIVE_INFINITY;
  return { memory, processes: 2048, files: 8 * 2 ** 30, ...caps };
}

export const SYSTEM_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

export const CLEAN_ENV: Record<string, string> = {
  PATH: SYSTEM_PATH,
  HOME: "/root",
  LANG: "C.UTF-8",
  LC_ALL: "C.UTF-8",
  TZ: "UTC",
  TERM: "dumb",
  PAGER: "cat",
  PYTHONHASHSEED: "0",
  PYTHONDONTWRITEBYTECODE: "1",
};
