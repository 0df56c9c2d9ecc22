import pMemoize from "p-memoize";
import { CheckFailed, Paused } from "../../core/errors.js";
import { fileName } from "../../core/file-name.js";
import { cachePath } from "../../system/cache.js";
import { writeWhole } from "../../system/files.js";
import { which } from "../../system/process.js";

const SHOWN_LINES = 12;
/** What package managers say when an index does not answer, as opposed to not having a package. */
export const NO_NETWORK =
  /error sending request for url \(http|Request failed after [0-9]+ retries|Could not resolve host|Download error \((6|7|28|35|56|60)\)|\b(ENOTFOUND|EAI_AGAIN|ETIMEDOUT|ECONNRESET)\b|dial tcp|spurious network error/;
const NO_ROOM = /No space left on device|Disk quota exceeded/;

/** This way of building does not work here. Another may. */
export class BuildFailed extends CheckFailed {}

/** The error for a failed build. A fault of the network or the disk pauses, since no other way would fare better. */
export function buildFailure(what: string, log: string): Error {
  const path = cachePath("environments", "logs", `${fileName(what)}.log`);
  if (NO_ROOM.test(log)) return new Paused(`The disk filled up while building ${what}. Free some space.`);
  writeWhole(path, log);
  const end = log.trimEnd().split("\n").slice(-SHOWN_LINES);
  const cause = [...end.map((line) => `  ${line.slice(0, 240)}`), `The whole log is in ${path}`].join("\n");
  if (NO_NETWORK.test(log)) return new Paused(`Building ${what} needs a package index that did not answer.\n${cause}`);
  const compiler = /\b(gcc|g\+\+|cc)\b/.test(log) && !(which("gcc") && which("g++"));
  const fix = compiler ? "\nIt needs a compiler. Install one with `sudo apt-get install build-essential`." : "";
  return new BuildFailed(`Cannot build ${what}.\n${cause}${fix}`);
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
