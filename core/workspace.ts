/// <reference types="node" preserve="true" />

export interface CommandLimits {
  timeoutMs?: number;
  /** A command that prints more than this is stopped. */
  maxBytes?: number;
}

/** What a sandbox has a cap on, in total. */
export type Resource = "memory" | "processes" | "files";

export interface CommandResult {
  /** For `run`, standard output and error as they interleaved. For `exec`, standard output. */
  stdout: Buffer;
  stderr: string;
  /** Null when the command was stopped at a limit. */
  exitCode: number | null;
  stopped?: "time" | "output";
  /** The cap at which all of the sandbox's commands were killed. The status is then 137. */
  exceeded?: Resource;
}

/** A running sandbox. Commands take turns. A fault of the sandbox itself is thrown as an `Outage`. */
export interface Shell {
  /** Runs a command in the agent's own shell, whose directory, variables and background jobs persist. */
  run(command: string, limits?: CommandLimits): Promise<CommandResult>;
  /** Runs a command in a fresh shell that the agent cannot have changed. Nothing that it starts outlives it. */
  exec(
    command: string,
    options?: CommandLimits & { stdin?: string | Uint8Array; signal?: AbortSignal },
  ): Promise<CommandResult>;
  /** The path by which commands reach a mount's target. It differs only when there is no sandbox. */
  path(target: string): string;
  /** For a container, the words that start a further program in it. */
  beside?: string[];
  /** What it was given, if it runs this machine's own programs. */
  hosted?: { mounts: Mount[]; env?: Record<string, string> };
  close(): Promise<void>;
}

/** Files that an agent works on. They are reached through the shell alone, so every back end behaves alike. */
export interface Workspace {
  /** The working directory, as a mount target such as `/testbed`. */
  root: string;
  shell: Shell;
}

/** `scratch` is a private, writable view: the source is never changed. */
export interface Mount {
  source: string;
  target: string;
  mode: "read" | "write" | "scratch";
}
