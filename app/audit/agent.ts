import { existsSync } from "node:fs";
import { join } from "node:path";
import { CODING_AGENTS, type CodingAgent, presetOf } from "../../agents/coding/presets.js";
import { InputError } from "../../core/errors.js";
import { sortedBy } from "../../core/lists.js";
import type { Notice } from "../../core/progress.js";
import { LOCAL } from "../../models/local/weights.js";
import { apiOf } from "../../models/settings.js";
import { type ModelSpec, SIM } from "../../resolve/models.js";
import { which } from "../../system/process.js";

/** The program that the project's files are written for, of those that are installed and can speak to the model. */
export function findAgent(root: string, model: ModelSpec, notice: Notice): string {
  const has = (...paths: string[]): boolean => paths.some((path) => existsSync(join(root, path)));
  const isOurs = model.name === SIM || model.settings.id.startsWith(LOCAL);
  const fitting = CODING_AGENTS.filter((name) => isOurs || presetOf(name).apis[apiOf(model.settings)]);
  const signs = (name: CodingAgent): number => {
    const { instructions, own, skills } = presetOf(name);
    return 2 * Number(has(instructions[0])) + Number(has(...instructions, ...skills)) + Number(has(...own));
  };
  const [found, ...others] = sortedBy(
    fitting.filter((name) => which(presetOf(name).program)),
    signs,
  );
  if (!found && model.name !== SIM)
    throw new InputError(
      `None of ${fitting.join(", ")} is installed. Install the one that you use, or pass --agent single for promptgrid's own small agent.`,
    );
  notice(
    found
      ? `The agent is ${found}.${others.length ? ` --agent ${others.join(" or ")} would choose another.` : ""}`
      : "No coding agent is installed, so promptgrid's own small agent stands in.",
  );
  return found ?? "single";
}
