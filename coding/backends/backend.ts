import type { Details } from "../../core/rollout.js";
import type { Mount, Shell } from "../../core/workspace.js";
import type { KitChoice } from "../kits/kit.js";
import type { CodingRow } from "../row.js";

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
  /** The official script, which installs the hidden tests and runs them, or a kit in its place. */
  tests: { script(): string } | { kit: KitChoice };
  /** Further tests that a patch can reach, which it must not break. */
  nearby?(patch: string): Promise<KitChoice[]>;
  /** Does to a patch what was done to the secrets in the checkout, so that it applies there. */
  mask?(text: string): string;
  /** Runs before a kit. */
  install?: string;
  /** What an environment that promptgrid built is made of. */
  description?: Details;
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
  testbed(row: CodingRow): Promise<Testbed>;
  /** True when its testbeds are built, and have a description. */
  builds?: boolean;
  /** Says which of these rows it could never run, if that is known beforehand. */
  lacks?(rows: readonly CodingRow[]): string | undefined;
  /** Says why checking all of these rows ahead of their use would cost too much, if it would. */
  tooManyToCheck?(rows: readonly CodingRow[]): string | undefined;
  needs(rows: readonly CodingRow[]): Promise<string[]>;
  /** Told which rows run again and again, so that what they need is removed last. */
  retain?(rows: readonly CodingRow[]): void;
  expect?(rows: readonly CodingRow[]): void;
  close?(): Promise<void>;
}
