// A search for cost on cases starts from their audit.

import { existsSync, readdirSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import { AuditFile } from "../../core/audit.js";
import { pathOf } from "../../core/candidate.js";
import { CheckFailed, InputError } from "../../core/errors.js";
import { sortedBy } from "../../core/lists.js";
import { plural } from "../../core/numbers.js";
import type { Notice } from "../../core/progress.js";
import type { Setup } from "../../protocol/setup.js";
import { choose } from "../../resolve/choice.js";
import type { JobSpec } from "../../resolve/spec.js";
import { readStored } from "../../system/work-folder.js";
import { auditsOf } from "./index.js";
import { rulesIn } from "./rules.js";

/** The job, as one that removes what the latest audit found stale or not needed. */
export function pruning(
  spec: JobSpec,
  { names, topology, task }: Setup,
  { margin = PRUNING_MARGIN }: { margin?: number },
  notice: Notice,
): JobSpec {
  const home = auditsOf(names.topology, names.model);
  const measured = existsSync(home)
    ? readdirSync(home)
        .map((name) => join(home, name, "audit.json"))
        .filter((path) => existsSync(path))
    : [];
  const path = sortedBy(measured, (one) => statSync(one).mtimeMs)[0];
  const audit = path && readStored(path, AuditFile);
  if (!audit)
    throw new InputError(
      `--objective cost removes what an audit found dead weight, and ${home} holds none. First run: promptgrid audit --agent ${names.topology} --model ${names.model}`,
    );

  const required = new Set(
    task.rows.flatMap((row) => task.checks?.of(row) ?? []).flatMap(({ name, required: is }) => (is ? name : [])),
  );
  const remove = Object.entries(topology.seed.components).flatMap(([component, text]) => {
    const file = pathOf(component) ?? "";
    const audited = audit.files.find((one) => one.file === file);
    if (audited && audited.text !== text)
      throw new InputError(`${file} has changed since its audit, in ${dirname(path)}. Run promptgrid audit again.`);
    return (audited ? rulesIn({ path: file, text }) : []).flatMap(({ start, end, line, text: words, leads }) => {
      const found = audit.rules.find((rule) => rule.file === file && rule.line === line && rule.text === words);
      const isDead =
        found &&
        (found.verdict === "stale" || found.verdict === "not needed") &&
        !found.checks.some((name) => required.has(name));
      return isDead && !leads ? [{ component, start, end, checks: found.checks }] : [];
    });
  });
  if (!remove.length)
    throw new CheckFailed(
      `The audit in ${dirname(path)} found no rule stale or not needed, so there is nothing to remove.`,
    );
  notice(
    `The audit found ${plural(remove.length, "rule")} stale or not needed. The method prune tries the instructions without ${remove.length > 1 ? "them" : "it"}.`,
  );
  return {
    ...spec,
    method: {
      ...choose(spec.grid, "method", "prune"),
      name: "prune-cost",
      settings: { objective: "cost", margin, remove },
    },
  };
}

/** A few cases cannot rule out a smaller loss at a price that anyone would pay. */
const PRUNING_MARGIN = 5;
