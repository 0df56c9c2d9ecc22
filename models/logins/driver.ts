// What is particular to one program: how it is started, and what its events say.

import type { Finish, Message } from "../../core/chat.js";
import type { Counts } from "../price.js";

export type Variables = Record<string, string | undefined>;

/** One run of a program. */
export interface Errand {
  model: string;
  prompt: string;
  /** Its working folder, and a temporary one and a home for its commands. They may write nowhere else. */
  folders: Record<"work" | "tmp" | "home", string>;
  /** A folder for the driver's own files, which commands cannot read. */
  own: string;
  /** For one answer, with no tools. */
  answer?: { system: string; maxTokens?: number };
  /** For an agent: what else its commands may read, their variables, and further arguments. */
  agent?: { readable: string[]; env: Variables; args: string[] };
}

/** One of a plan's allowances, such as that for five hours. `used` is a share, and `resetsAt` is in milliseconds. */
export interface Window {
  name: string;
  used: number;
  resetsAt?: number;
}

export type Fault = { kind: "limit" | "login" | "refusal" | "outage"; words: string; resetsAt?: number };

export type ProgramEvent =
  /** `thread` is missing for the main agent. Parts of one reply have the same `id`. */
  | { type: "message"; message: Message; thread?: string; id?: string }
  | { type: "request"; counts: Counts; model?: string; thread?: string }
  /** `canBill`: past the allowance, the vendor may charge money. `isBilling`: it does. */
  | { type: "plan"; windows: Window[]; canBill: boolean; isBilling?: boolean }
  | { type: "retry" }
  | { type: "fault"; fault: Fault }
  /** `total` covers all of its requests, those that had no event too. */
  | { type: "end"; finish: Finish; total?: Counts };

export interface Started {
  args: string[];
  env: Variables;
  /** What it is given in place of the bare prompt. */
  stdin?: string;
  /** The events in one line of its output. */
  read(line: Record<string, unknown>): ProgramEvent[];
  /** Those that it has recorded elsewhere since the last call. */
  poll?(): ProgramEvent[];
  cleanUp?(): void;
}

export interface Driver {
  /** How many run at once, unless the user says. */
  atOnce: number;
  /** Whether it ends by saying what it would have cost. */
  statesCost: boolean;
  /** What its sandbox puts in the working folder while a command runs. */
  litter: string[];
  /** The file that holds the login of the user with these variables. promptgrid never opens it. */
  loginFile(user: Variables): string;
  start(errand: Errand, user: Variables): Started;
  /** A login that is worth nothing, with settings that lead to `origin`: files by their paths in `home`, and variables. */
  madeUp(home: string, origin: string, secret: string): { files: Record<string, string>; env: Variables };
  /** The files in a home folder in which a user gives it personal instructions. */
  personal: string[];
}
