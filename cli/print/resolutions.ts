import { percent } from "../../core/numbers.js";
import type { Resolutions } from "../../core/outputs.js";

/** The count of resolved rows, and each row on which the official harness's rules disagree. */
export function describeResolutions(
  { resolved, official_resolved, differences, kits }: Resolutions,
  rows: number,
): string[] {
  const basis = kits ? `Test kits: ${kits.join(", ")}.` : `By the official rules: ${official_resolved}.`;
  return [
    `Resolved ${resolved} of ${rows} (${percent(resolved / rows)}). ${basis}`,
    ...differences.map(({ instance_id, resolved: ours, reason }) => {
      return `  ${instance_id} is ${ours ? "resolved, but not officially" : "resolved only officially"}. ${reason}`;
    }),
  ];
}
