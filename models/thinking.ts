// Models differ in how far their thinking can be turned down, and in how it is turned on.

import type { Api } from "../core/chat.js";
import { isRecord } from "../core/json.js";
import type { Body } from "./apis/codec.js";

/** Fields that turn thinking on and off. A server may refuse one value, and take another. */
export const SWITCHES = ["reasoning_effort", "reasoning", "thinking"];
const EFFORTS = ["minimal", "low"];
const LEAST_BUDGET = 1024;

/** What to try in place of a refused switch, the nearest first. The last leaves the model to its default. */
export function stepsFrom(field: string, body: Body, api: Api): Body[] {
  const [value, none] = [JSON.stringify(body[field]), { [field]: undefined }];
  if (value.includes('"none"'))
    return [...EFFORTS.map((effort) => ({ [field]: field === "reasoning" ? { effort } : effort })), none];
  if (api !== "messages") return [none];
  if (value.includes('"disabled"'))
    return [{ thinking: { type: "between_tools" } }, { ...none, output_config: { effort: "low" } }, none];
  return value.includes('"adaptive"') ? [{ thinking: { type: "enabled" } }, none] : [none];
}

export function withStep(body: Body, step: Body): Body {
  const changed: Body = { ...body, ...step };
  if (step.output_config)
    changed.output_config = {
      ...(step.output_config as Body),
      ...JSON.parse(JSON.stringify(body.output_config ?? {})),
    };
  // The budget must leave room for the reply, however low the limit has become.
  if (isRecord(step.thinking) && step.thinking.type === "enabled")
    changed.thinking = {
      type: "enabled",
      budget_tokens: Math.max(LEAST_BUDGET, Math.floor(Number(body.max_tokens) / 2)),
    };
  return changed;
}
