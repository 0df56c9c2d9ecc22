// The model-written cases.yaml. It is the user's to edit, so it is only ever added to.

import { existsSync, renameSync } from "node:fs";
import { dirname, relative, resolve } from "node:path";
import { parseDocument } from "yaml";
import { range, unique } from "../../core/lists.js";
import { plural } from "../../core/numbers.js";
import type { Notice } from "../../core/progress.js";
import type { InstructionFile } from "../../core/topology.js";
import { SIM } from "../../resolve/models.js";
import { kindOfTask } from "../../resolve/task.js";
import { fillAsset } from "../../system/assets.js";
import { writeWhole } from "../../system/files.js";
import { readText, readYaml } from "../../system/input.js";
import { CasesFile } from "../../tasks/cases/file.js";
import { type Drafting, draftChecks } from "./draft-checks.js";
import { draftCases, draftTriggers } from "./draft-requests.js";
import type { ReadRule } from "./reading.js";
import { markOf, quotedBy, type Rule } from "./rules.js";

/** The rules and skills that no model has seen yet. A file that no model wrote is left as it is. */
export function undrafted(
  path: string,
  model: string,
  rules: readonly ReadRule[],
  files: readonly InstructionFile[],
): { rules: ReadRule[]; skills: InstructionFile[] } {
  const file = storedCases(path, model);
  if (file === null || (file && (!file.drafted || (model === SIM && file.drafted.by !== SIM))))
    return { rules: [], skills: [] };
  const { rules: checked = [], background = [], cannot_arise = [] } = file?.drafted ?? {};
  const seen = new Set([...checked, ...background, ...cannot_arise]);
  const quoted = new Set(
    [file?.checks ?? [], ...(file?.cases.map(({ checks }) => checks) ?? [])]
      .flat()
      .flatMap(({ rule }) => (rule ? quotedBy(rule, rules) : [])),
  );
  return {
    rules: rules.filter((rule) => !rule.settled && !rule.same_as && !seen.has(markOf(rule)) && !quoted.has(rule)),
    skills: files.filter(
      ({ isSkill, loads, path: skill }) => isSkill && loads !== "never" && !seen.has(markOf({ text: skill })),
    ),
  };
}

/** Null for a task of another kind. A rehearsal's file is none to a real model. */
export function storedCases(path: string, model: string): CasesFile | undefined | null {
  if (!existsSync(path)) return undefined;
  if (!/\.ya?ml$/.test(path) || kindOfTask(path) !== "cases") return null;
  const file = readYaml(path, CasesFile);
  return file.drafted?.by === SIM && model !== SIM ? undefined : file;
}

export async function draftInto(
  path: string,
  { due, files, by }: { due: ReturnType<typeof undrafted>; files: readonly InstructionFile[]; by: string },
  drafting: Drafting,
  notice: Notice,
): Promise<void> {
  notice(
    `${by} is drafting checks and requests for ${plural(due.rules.length, "rule")} and ${plural(due.skills.length, "skill")}.`,
  );
  const stored = storedCases(path, by) ?? undefined;
  const { checks, background, cannotArise } = await draftChecks(due.rules, drafting);
  const cases = await draftCases(checks, drafting, !stored?.cases.length);
  const triggers = await draftTriggers(
    due.skills,
    files.filter(({ isSkill, loads }) => isSkill && loads !== "never"),
    drafting.drafter,
  );

  if (!stored && existsSync(path)) {
    renameSync(path, `${path}.simulated`);
    notice(`The rehearsal's ${path} is now ${path}.simulated.`);
  }
  const document = parseDocument(
    stored
      ? readText(path)
      : fillAsset("app/audit/cases-header.txt", {
          workspace: JSON.stringify(relative(dirname(resolve(path)), drafting.root) || "."),
        }),
  );
  const append = (place: string[], items: readonly unknown[], flow = false): void => {
    if (items.length && !document.hasIn(place)) document.setIn(place, document.createNode([], { flow }));
    for (const item of items) document.addIn(place, document.createNode(item));
  };
  const [freeName, freeId] = [
    namer([
      "done",
      ...[stored?.checks ?? [], ...(stored?.cases.map((one) => one.checks) ?? [])].flat().map(({ name }) => name),
    ]),
    namer(stored?.cases.map(({ id }) => id) ?? []),
  ];
  append(
    ["checks"],
    checks.map(({ rule, check: { name, rule: _words, ...rest } }) => ({
      name: freeName(name),
      rule: rule.text.replace(/\s+/g, " "),
      ...rest,
    })),
  );
  append(
    ["cases"],
    cases.map((one) => ({ ...one, id: freeId(one.id) })),
  );
  append(
    ["triggers"],
    triggers.filter(
      ({ prompt }, index) =>
        ![...(stored?.triggers ?? []), ...triggers.slice(0, index)].some((other) => other.prompt === prompt),
    ),
  );
  const unsorted = new Set<Rule>([...background, ...cannotArise]);
  const seen = [
    ...due.rules.filter((rule) => !unsorted.has(rule)),
    ...due.skills.map((skill) => ({ text: skill.path })),
  ];
  if (!stored) document.set("drafted", document.createNode({ by }));
  for (const [key, marked] of Object.entries({ rules: seen, background, cannot_arise: cannotArise }))
    append(["drafted", key], unique(marked.map(markOf)), true);
  writeWhole(path, document.toString({ lineWidth: 120 }));
  const failed = seen.length - due.skills.length - checks.length;
  notice(
    `${stored ? "Added to" : "Wrote"} ${path}: ${plural(checks.length, "check")}, ${plural(cases.length, "case")} and ${plural(triggers.length, "request")} for skills. Read it, edit it and commit it.` +
      (failed ? ` ${plural(failed, "rule")} got no check that passed its trial.` : ""),
  );
}

/** Gives each name a number, if it is taken. */
function namer(taken: readonly string[]): (name: string) => string {
  const used = new Set(taken);
  return (name) => {
    const free =
      range(used.size + 1)
        .map((index) => (index ? `${name}-${index + 1}` : name))
        .find((one) => !used.has(one)) ?? name;
    used.add(free);
    return free;
  };
}
