import { z } from "zod";
import { InputError } from "../core/errors.js";
import { isRecord } from "../core/json.js";
import { validate } from "../core/validate.js";
import { readRecords } from "../data/records.js";

const Prediction = z.object({
  instance_id: z.string(),
  model_name_or_path: z.string().nullish(),
  model_patch: z.string("expected the patch's text, or null").nullable(),
});
export type Prediction = z.infer<typeof Prediction>;

/** Reads JSON Lines, a JSON array, or an object whose values are predictions. For a repeated ID the last wins. */
export async function readPredictions(path: string): Promise<Map<string, Prediction & { place: string }>> {
  const predictions = new Map<string, Prediction & { place: string }>();
  for await (const { cells, place } of readRecords(path)) {
    const entries = Object.entries(cells);
    const keyed = entries.every(([, value]) => isRecord(value));
    const items = keyed
      ? entries.map(([id, value]) => ({ value: { instance_id: id, ...(value as object) }, at: `${path}, "${id}"` }))
      : [{ value: cells, at: place }];
    for (const { value, at } of items) {
      const prediction = validate(Prediction, value, at);
      predictions.set(prediction.instance_id, { ...prediction, place: at });
    }
  }
  if (!predictions.size) throw new InputError(`${path} holds no predictions.`);
  return predictions;
}
