import pMemoize from "p-memoize";
import { CheckFailed, Paused } from "../../core/errors.js";
import { fileName } from "../../core/file-name.js";
import { hasProgram } from "../../sandbox/programs.js";
import { cachePath } from "../../system/cache.js";
import { writeWhole } from "../../system/files.js";

const SHOWN_LINES = 12;
/** What package managers say when an index does not answer, as opposed to not having a package. */
export const NO_NETWORK =
  /error sending request for url \(http|Request failed after [0-9]+ retries|Could not resolve host|Download error \((6|7|28|35|56|60)\)|\b(ENOTFOUND|EAI_AGAIN|ETIMEDOUT|ECONNRESET)\b|dial tcp|spurious network error|Could not transfer artifact.*(timed out|Unknown host|Connection re|name resolution)/;
const NO_ROOM = /No space left on device|Disk quota exceeded/;
/** Where packages fetch parts of themselves. That one of these is out of reach says nothing of the index. */
const OTHER_HOST =
  /\b((?:[\w-]+\.)*(?:github(?:usercontent)?\.com|gitlab\.com|gradle\.org|nodejs\.org|prisma\.sh|cypress\.io|googleapis\.com|playwright\.dev|sentry-cdn\.com|sheetjs\.com|jsr\.io|pytorch\.org))\b(?![\w./-]*@v\d)/;

/** Why something failed, in words that are the same for all that failed alike, and what to do about it. */
export interface Cause {
  reason: string;
  next: string;
}

const OWN_COMMAND = "Put the command that works under install in the task file, or pass --setup.";

/** `$1` is the pattern's group. */
const CAUSES: [RegExp, Cause][] = [
  [
    /requires go >= \S+|Unsupported engine|EBADENGINE.*\n.*npm error|requires (?:at least )?Node\.js|requires rustc \S+|is incompatible with the project's Python requirement|invalid (?:target|source) release|release version \d+ not supported|Unsupported class file major version|RequireJavaVersion|Cannot find a Java installation/,
    { reason: "it needs another version of its toolchain", next: "Name that version under tools in the task file." },
  ],
  [
    /\b(?:E?401|E?403)\b.*\b(?:Unauthorized|Forbidden|authenticat)|ENEEDAUTH|could not read Username|Permission denied \(publickey/i,
    {
      reason: "a dependency needs a login",
      next: "Builds get no credentials. Point them to a mirror that needs none, as docs/guides/mine.md shows.",
    },
  ],
  [
    /fatal error: (\S+\.h): No such file|Package '?([\w.+-]+)'?.* was not found in the pkg-config|(pg_config) executable not found/,
    {
      reason: "it needs the system's $1",
      next: "Install the development package that has $1, with apt-get or the like.",
    },
  ],
  [
    /([\w.+-]+): (?:command )?not found$/m,
    { reason: "it needs the program $1", next: "Add its conda-forge package under tools in the task file." },
  ],
  [
    /No matching (?:version|distribution) found|ERR_PNPM_NO_MATCHING_VERSION|No solution found when resolving|\bE404\b|404 Not Found|Could not (?:find artifact|resolve dependencies)|unknown revision/,
    { reason: "a dependency is not in the registry", next: `Use --since to leave old commits out. ${OWN_COMMAND}` },
  ],
];

/** This way of building does not work here. Another may. */
export class BuildFailed extends CheckFailed {
  constructor(
    message: string,
    readonly why: Cause = { reason: "its dependencies do not install", next: OWN_COMMAND },
  ) {
    super(message);
  }
}

function causeIn(log: string): Cause | undefined {
  if (/\b(gcc|g\+\+|cc)\b/.test(log) && !(hasProgram("gcc") && hasProgram("g++")))
    return { reason: "it needs a compiler", next: "Install one with `sudo apt-get install build-essential`." };
  for (const [pattern, { reason, next }] of CAUSES) {
    const name = pattern.exec(log)?.slice(1).join("");
    if (name !== undefined) return { reason: reason.replace("$1", name), next: next.replace("$1", name) };
  }
  return undefined;
}

/** The error for a failed build. A fault of the index or the disk pauses, since no other way would fare better. */
export function buildFailure(what: string, log: string): Error {
  const path = cachePath("environments", "logs", `${fileName(what)}.log`);
  if (NO_ROOM.test(log)) return new Paused(`The disk filled up while building ${what}. Free some space.`);
  writeWhole(path, log);
  const end = log.trimEnd().split("\n").slice(-SHOWN_LINES);
  const said = [...end.map((line) => `  ${line.slice(0, 240)}`), `The whole log is in ${path}`].join("\n");
  const unanswered = log.split("\n").filter((line) => NO_NETWORK.test(line));
  const host = OTHER_HOST.exec(unanswered.filter((line) => !line.includes("/@v/")).join("\n"))?.[1];
  if (unanswered.length && !host)
    return new Paused(`Building ${what} needs a package index that did not answer.\n${said}`);
  const cause = host
    ? {
        reason: `it downloads from ${host}, which did not answer`,
        next: `Let this machine reach ${host}, or set HTTPS_PROXY.`,
      }
    : causeIn(log);
  return new BuildFailed(`Cannot build ${what}.\n${said}${cause ? `\n${cause.next}` : ""}`, cause);
}

/** Shares one build among all who want the same key. One that failed is not tried again, but any other fault is. */
export function builtOnce<Args extends unknown[], T>(
  build: (...args: Args) => Promise<T>,
  keyOf: (...args: NoInfer<Args>) => string,
): (...args: Args) => Promise<T> {
  const outcomeOf = pMemoize(
    (...args: Args) =>
      build(...args).catch((error: unknown) => (error instanceof BuildFailed ? error : Promise.reject(error))),
    { cacheKey: (args) => keyOf(...args) },
  );
  return async (...args) => {
    const outcome = await outcomeOf(...args);
    if (outcome instanceof BuildFailed) throw outcome;
    return outcome;
  };
}
