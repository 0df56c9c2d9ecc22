// Whether the judge agrees with the people whose ratings it stands in for.

import { CheckFailed, InputError } from "../core/errors.js";
import { ranked } from "../core/gate.js";
import { hash, seedFrom } from "../core/hash.js";
import { settleAll } from "../core/lists.js";
import { percent } from "../core/numbers.js";
import type { Row } from "../core/task.js";
import { modelIdentity } from "../models/settings.js";
import type { Ledger } from "./ledger.js";
import { retryOutages } from "./rollout.js";
import { rolloutChat } from "./rollout-chat.js";
import type { Setup } from "./setup.js";
import type { Work } from "./work.js";

const MOST_OF_A_KIND = 50;
/** A one-sided test at 5%. */
const Z = 1.645;

/**
 * Has the judge grade rated replies from outside the train split, where its criteria came from. It stops work whose judge
 * is no better than chance, and otherwise gives the words that go beside the verdict.
 */
export async function judgeAgreement(
  { task, models, names, simulated }: Setup,
  work: Work,
  ledger: Ledger,
): Promise<string[]> {
  if (!task.rated || simulated) return [];
  const train = new Set(task.splits.train);
  const heldOut = ranked(
    task.rows.filter(({ id }) => !train.has(id)),
    ({ id }) => hash(id),
  );
  const isApproved = async (row: Row): Promise<boolean> => {
    const text = task.rated?.(row)?.reply ?? "";
    const key = hash(
      "rated",
      task.identity,
      names.reflection,
      modelIdentity(models.reflection.settings, ["evaluation"]),
      row,
    );
    const judge = rolloutChat(models.reflection, ledger, { call: key, phase: "test", purpose: "judge" });
    if (!ledger.journal.has(key))
      await work.scheduler.dispatch(async () => {
        const { score } = await retryOutages(() => task.score(row, { text }, { judge, seed: seedFrom(key) }));
        ledger.journal.append({ type: "rated", key, row: row.id, score });
      });
    return ledger.journal.require("rated", key).score === 1;
  };
  const kinds = [true, false].map((isGood) =>
    heldOut.filter((row) => task.rated?.(row)?.isGood === isGood).slice(0, MOST_OF_A_KIND),
  );
  if (kinds.some(({ length }) => !length))
    throw new InputError(
      `The judge of ${task.name} cannot be checked: its validation and test rows need both good and bad ratings. Add some, or remove ratings from the task.`,
    );
  const [good = [], bad = []] = await settleAll(kinds.map((rows) => settleAll(rows.map(isApproved))));
  const [passed, failed] = [good.filter(Boolean).length, bad.filter((is) => !is).length];
  // Balanced, since a judge that passes everything agrees with most logs.
  const agreement = (passed / good.length + failed / bad.length) / 2;
  const errorOfChance = Math.sqrt(1 / good.length + 1 / bad.length) / 4;
  const words =
    `The judge agrees with people's ratings on ${percent(agreement)} of held-out replies, where chance gives 50%: ` +
    `it passes ${passed} of ${good.length} that they liked, and fails ${failed} of ${bad.length} that they did not.`;
  if (agreement - Z * errorOfChance > 0.5) return [words];
  throw new CheckFailed(
    `${words}\nThat is no better than chance, so its scores would mean nothing. Change metric.judge in the task, or pass a stronger --reflection-model, and use another folder.`,
  );
}
