import type { Details } from "../../../core/rollout.js";
import type { Mount, Shell } from "../../../core/workspace.js";
import type { KitChoice } from "../kits/kit.js";
import type { SweRow } from "../rows.js";

export const ROOT = "/testbed";
/** A read-only git folder with the workspace's first state. */
export const BASELINE = "/.promptgrid/git";

/** One row's repository and environment, ready to be started any number of times. */
export interface Testbed {
  /** An image's digest, or a hash of a local environment. */
  digest: string;
  /** What is supplied beside the image, and can change a verdict. */
  additions?: string[];
  /** Throws if an agent could not work here, although tests can run. */
  verify?(): Promise<void>;
  /** A private, writable copy at `ROOT`, with `BASELINE` beside it. */
  start(options: { mounts?: Mount[]; network?: boolean }): Promise<Shell>;
  /** The bash script that installs the hidden tests and runs them. */
  evalScript(): string;
  /** Replaces that script and the official parsers. `install` runs before it. */
  kit?: KitChoice;
  install?: string;
  /** Adds the hidden tests, for a row that has no such patch of its own. */
  testPatch?: string;
  /** Variables of the agent's shell that the tests must not have. */
  unset?: string[];
  /** Paths of this machine that may show in a log. */
  hostPaths: string[];
}

/** Where agents work and tests run. */
export interface Backend {
  name: string;
  /** What is known of the environment before any row is prepared. It holds no path. */
  identity: Record<string, unknown>;
  testbed(row: SweRow): Promise<Testbed>;
  /** What the environment that was built for a row is made of. */
  describe?(row: SweRow): Promise<Details>;
  /** Says which of these rows it could never run, if that is known beforehand. */
  lacks?(rows: readonly SweRow[]): string | undefined;
  /** Says why checking all of these rows ahead of their use would cost too much, if it would. */
  tooManyToCheck?(rows: readonly SweRow[]): string | undefined;
  needs(rows: readonly SweRow[]): Promise<string[]>;
  /** Told which rows run again and again, so that what they need is removed last. */
  retain?(rows: readonly SweRow[]): void;
  expect?(rows: readonly SweRow[]): void;
  close?(): Promise<void>;
}
