// A judge's criteria, drafted from what people said of the train rows' replies.

import { join } from "node:path";
import type { ChatRequest } from "../../core/chat.js";
import { CheckFailed } from "../../core/errors.js";
import { hash } from "../../core/hash.js";
import { sortedBy } from "../../core/lists.js";
import { noticesTo } from "../../core/progress.js";
import type { Task } from "../../core/task.js";
import { clip, clipMiddle } from "../../core/text.js";
import { samplingFor } from "../../models/settings.js";
import type { ModelSpec } from "../../resolve/models.js";
import { openModel, priceOf } from "../../resolve/open-models.js";
import type { Hooks } from "../../resolve/options.js";
import { fillAsset } from "../../system/assets.js";
import type { CustomRow } from "../../tasks/custom/rows.js";
import { withWork } from "../execution.js";

export const PLAIN_CRITERIA = "The answer gives what the input asks for. It is correct, complete and to the point.";
const SHOWN = { bad: 30, good: 10 };

export async function draftCriteria(
  task: Task<CustomRow>,
  spec: ModelSpec,
  out: string,
  hooks: Hooks,
): Promise<string> {
  const train = new Set(task.splits.train);
  const rows = sortedBy(
    task.rows.filter(({ id }) => train.has(id)),
    ({ logged }) => Number(Boolean(logged?.comment)),
  );
  const shown = (isGood: boolean): string[] =>
    rows
      .filter(({ logged }) => logged?.isGood === isGood)
      .slice(0, isGood ? SHOWN.good : SHOWN.bad)
      .map(({ input, logged }) =>
        [
          `<example rating="${isGood ? "good" : "bad"}">`,
          `Input: ${clipMiddle(input, 600)}`,
          `Reply: ${clipMiddle(logged?.reply ?? "", 800)}`,
          ...(logged?.comment ? [`They said: ${clip(logged.comment, 500)}`] : []),
          "</example>",
        ].join("\n"),
      );
  const content = fillAsset("app/init/criteria.md", { examples: [...shown(false), ...shown(true)].join("\n\n") });
  const notice = noticesTo(hooks.onProgress);
  const model = openModel({ ...spec, settings: { ...spec.settings, price: await priceOf(spec, notice) } }, notice);
  const request: ChatRequest = {
    messages: [{ role: "user", content }],
    seed: 0,
    sampling: samplingFor(model.settings, "reflection"),
  };
  const { text, finish } = await withWork(
    { kind: "criteria", dir: join(out, "runs", "criteria"), identity: {} },
    { concurrency: 1 },
    hooks,
    (work) => work.ask(hash(model.settings.id, request), model, request, "reflection"),
  ).finally(() => model.close());
  const criteria = [...text.matchAll(/<criteria>((?:(?!<criteria>).)*?)<\/criteria>/gs)].at(-1)?.[1]?.trim();
  if (!criteria || finish !== "stop")
    throw new CheckFailed(`${spec.name} drafted no criteria for the judge. Pass a stronger --reflection-model.`);
  // Braces would be read as a template over the columns.
  return criteria.replace(/\{(?=[{%#])/g, "{ ");
}
