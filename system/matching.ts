import { createContext, Script } from "node:vm";
import { codeOf, InputError } from "../core/errors.js";

const TIME_LIMIT_MS = 5000;
const [script, context] = [new Script("match()"), createContext()];

/** A user's pattern may backtrack without end on a model's text. A script can be stopped; a plain call cannot. */
export function matchedInTime<T>(what: string, match: () => T): T {
  try {
    return script.runInContext(Object.assign(context, { match }), { timeout: TIME_LIMIT_MS });
  } catch (error) {
    if (codeOf(error) !== "ERR_SCRIPT_EXECUTION_TIMEOUT") throw error;
    throw new InputError(`${what} ran for over 5 s. Remove nested repeats such as (a+)+.`);
  }
}
