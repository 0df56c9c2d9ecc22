import { realpathSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { InputError, messageOf } from "../../core/errors.js";
import { makeFolder } from "../../system/folder.js";
import { outputOf, which } from "../../system/process.js";
import { makeScratch, removeScratch } from "../../system/scratch.js";
import { claudeCode } from "./claude-code.js";
import { codex } from "./codex.js";
import type { Driver, Errand, Variables } from "./driver.js";
import { LOGINS, type LoginName } from "./names.js";
import { Plan } from "./plan.js";

const DRIVERS: Record<LoginName, Driver> = { "claude-code": claudeCode, codex };
/** Enough to find its login and its vendor. With a key among them, the program would bill that instead. */
const INHERITED =
  /^(PATH|USER|LOGNAME|SHELL|LANG|LC_\w+|TZ|(HTTPS?|ALL|NO)_PROXY|(https?|all|no)_proxy|SSL_CERT_\w+|NODE_EXTRA_CA_CERTS|CLAUDE_CONFIG_DIR|CODEX_(HOME|CA_CERTIFICATE|REFRESH_TOKEN_URL_OVERRIDE))$/;

/** The user's own program, unmodified, on this machine. */
export interface Login {
  name: LoginName;
  driver: Driver;
  path: string;
  version: string;
  /** The program's own files, which its sandbox runs too. */
  files: string[];
  user: Variables;
  plan: Plan;
}

export async function findLogin(name: LoginName, program: string = LOGINS[name].program, dir = "."): Promise<Login> {
  const [{ title, signIn }, driver, path] = [LOGINS[name], DRIVERS[name], which(program, dir)];
  if (!path) throw new InputError(`There is no program "${program}" on PATH. Install ${title}, and run \`${signIn}\`.`);
  const inherited = Object.entries(process.env).filter(([variable]) => INHERITED.test(variable));
  const user = { ...Object.fromEntries(inherited), HOME: homedir() };
  const said = await outputOf([path, "--version"], { env: user }).catch((error: unknown) => {
    throw new InputError(`${path} does not run: ${messageOf(error)}`);
  });
  const real = realpathSync(path);
  // npm keeps the binary for each platform in a package of its own, beside the one that starts it.
  const files = [/^.*?\/node_modules\/(\.pnpm|@[^/]+)/.exec(real)?.[0] ?? real];
  const version = /\d+\.\d+\.\d[\w.+-]*/.exec(said)?.[0] ?? said.trim();
  return { name, driver, path, version, files, user, plan: Plan.of(title, driver.loginFile(user)) };
}

/** New, empty folders for one run. */
export async function withFolders<T>(work: (place: Pick<Errand, "folders" | "own">) => Promise<T>): Promise<T> {
  // The programs make sockets there, whose paths must be short.
  const scratch = makeScratch("/tmp");
  const make = (name: string): string => makeFolder(join(scratch, name));
  const place = { folders: { work: make("work"), tmp: make("tmp"), home: make("home") }, own: make("own") };
  return work(place).finally(() => removeScratch(scratch));
}
