// Label Studio's JSON export keeps a row's fields under `data`, and its labels deep in `annotations`.

import { z } from "zod";
import { at, groupBy, maxBy } from "../core/lists.js";

const Result = z.object({ from_name: z.string(), type: z.string(), value: z.record(z.string(), z.unknown()) });
const Annotated = z.object({
  id: z.unknown().optional(),
  data: z.record(z.string(), z.unknown()),
  annotations: z.array(
    z.object({
      result: z.array(z.unknown()),
      was_cancelled: z.boolean().nullish(),
      ground_truth: z.boolean().nullish(),
    }),
  ),
});

/**
 * Such a row as plain columns: its fields, and `label`, or one for each question if there are several.
 * Null if nobody labelled it, and nothing for a row of another layout. Where annotators differ, the most of them decide.
 */
export function labelStudioCells(cells: Record<string, unknown>): Record<string, unknown> | null | undefined {
  const row = "annotations" in cells ? Annotated.safeParse(cells).data : undefined;
  if (!row) return undefined;
  const done = row.annotations.filter(({ was_cancelled, result }) => !was_cancelled && result.length);
  const answers = (done.some((one) => one.ground_truth) ? done.filter((one) => one.ground_truth) : done).map(
    ({ result }) =>
      groupBy(
        result.flatMap((one) => Result.safeParse(one).data ?? []),
        ({ from_name }) => from_name,
      ).map((own) => [at(own, 0).from_name, answerIn(own)] as const),
  );
  if (!answers.length) return null;
  const agreed = groupBy(answers.flat(), ([name]) => name).map((given) =>
    at(
      maxBy(
        groupBy(given, ([, value]) => value),
        ({ length }) => length,
      ),
      0,
    ),
  );
  const labels =
    agreed.length === 1 && !("label" in row.data) ? { label: at(agreed, 0)[1] } : Object.fromEntries(agreed);
  return { ...(row.id !== undefined && { id: row.id }), ...row.data, ...labels };
}

function answerIn(results: z.infer<typeof Result>[]): unknown {
  const { type, value } = at(results, 0);
  if ("start" in value || "x" in value)
    return results.map((span) => ({ text: span.value.text, label: [span.value[span.type]].flat()[0] }));
  const given = [value[type] ?? value.text].flat(2);
  return given.length === 1 ? given[0] : given;
}
