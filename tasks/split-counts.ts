import { z } from "zod";
import { InputError } from "../core/errors.js";
import { hash } from "../core/hash.js";

const SPLITS = ["train", "validation", "test"] as const;
type Lists = Record<(typeof SPLITS)[number], string[]>;

const count = z.int().min(0);
/** `--splits 12,6,6`: how many rows of each split to take. */
export const SplitSizes = z.strictObject({ train: count, validation: count, test: count });
export type SplitSizes = z.infer<typeof SplitSizes>;

/**
 * A fixed random sample of each list. A list that is too short is made up from `spare`, the rows in no list,
 * so a published test row is never trained on.
 */
export function sampleSplits(lists: Partial<Lists>, spare: readonly string[], sizes: SplitSizes): Lists {
  const shuffled = (ids: readonly string[]): string[] => ids.toSorted((a, b) => (hash(a) < hash(b) ? -1 : 1));
  const rest = shuffled(spare);
  const take = (name: keyof Lists): string[] => {
    const own = shuffled(lists[name] ?? []).slice(0, sizes[name]);
    const ids = [...own, ...rest.splice(0, sizes[name] - own.length)];
    if (ids.length === sizes[name]) return ids;
    throw new InputError(
      `--splits asks for ${sizes[name]} ${name} rows, and ${ids.length} are left for it. Lower the counts.`,
    );
  };
  const [test, validation, train] = [take("test"), take("validation"), take("train")];
  return { train, validation, test };
}
