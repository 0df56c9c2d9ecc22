import { statSync } from "node:fs";
import { dirname, parse, resolve } from "node:path";
import { kindsOf } from "../../core/checks.js";
import { InputError } from "../../core/errors.js";
import type { CasesFile } from "./file.js";
import { type Case, type CasePlace, type Suite, triggerCase } from "./suite.js";

/** An agent may look round before it opens a skill. */
const TRIGGER_REPLIES = 3;

export function suiteOf(path: string, file: CasesFile): Suite {
  const { name = parse(path).name, projects, tools, checks } = file;
  const placeOf = ({
    workspace = file.workspace ?? ".",
    setup = file.setup,
  }: {
    workspace?: string;
    setup?: string;
  }): CasePlace => {
    const folder = resolve(dirname(path), workspace);
    if (!statSync(folder, { throwIfNoEntry: false })?.isDirectory())
      throw new InputError(`${path}: the workspace ${workspace} is no folder. Its path starts at this file.`);
    return { folder, setup, projects, tools };
  };
  const cases = file.cases.map(({ id, prompt, checks: own, group, ...place }): Case => {
    const all = [...checks, ...own];
    if (!all.length) throw new InputError(`${path}: the case ${id} has no check. Give it one.`);
    const twin = own.find((check) => checks.some((other) => other.name === check.name));
    if (twin)
      throw new InputError(`${path}: the case ${id} has a check ${twin.name}, and so has every case. Rename one.`);
    // With one check, on one skill, the answer is known when that is opened.
    const [only, other] = all;
    const skills =
      only && !other && !only.when && kindsOf(only).length === 1 && (only.opens_skill ?? only.never_opens_skill);
    return {
      id,
      prompt,
      checks: own,
      group,
      place: placeOf(place),
      ...(skills && { until: { skills: [skills].flat() } }),
    };
  });
  const triggers = file.triggers.map(({ prompt, opens }) =>
    triggerCase(
      prompt,
      { wanted: opens ?? undefined, unwanted: opens ? `!${opens}` : "*" },
      { skills: ["*"], replies: TRIGGER_REPLIES },
      placeOf({}),
    ),
  );
  return { name, source: path, checks, cases: [...cases, ...triggers] };
}
