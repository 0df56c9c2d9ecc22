import { z } from "zod";
import { type Candidate, isToolText, kindOf } from "../core/candidate.js";
import { InputError } from "../core/errors.js";
import type { Objective } from "../core/job.js";
import type { Method } from "../core/lab.js";
import { suggest } from "../core/text.js";
import { validate } from "../core/validate.js";
import { methods } from "../optimizers/registry.js";
import { methodSettings } from "../system/migrations.js";
import { loadDefinition } from "./choice.js";
import type { Grid } from "./grid.js";
import { DEFAULT_MARGIN } from "./options.js";
import type { JobSpec } from "./spec.js";

const Scope = z.union([z.enum(["roles", "tools", "files", "all"]), z.array(z.string()).min(1)]).default("all");

const Aim = z.object({
  objective: z.enum(["score", "cost"]).default("score"),
  margin: z.number().min(0).max(100).default(DEFAULT_MARGIN),
});

export interface ChosenMethod {
  method: Method;
  settings: unknown;
  identity: Record<string, unknown>;
  objective?: Objective;
  warnings: string[];
  editable(candidate: Candidate): string[];
}

/** Loads the method, with its settings and the components that it may edit. */
export async function openMethod({ grid, method: choice }: JobSpec, baseline: Candidate): Promise<ChosenMethod> {
  const { base = choice.given, source } = choice;
  const defined = await loadDefinition(choice);
  const method = defined ? { settings: z.strictObject({}), ...defined.definition } : await builtInMethod(grid, base);
  const { settings: given, unused } = methodSettings(defined ? "" : base, choice.settings);
  const { components, ...rest } = given;
  // A method in code may have settings of its own with these names.
  const { objective, margin, ...others } = rest;
  const isOwn = !method.lowersCost && method.settings.safeParse(rest).success && objective !== "cost";
  const own = isOwn ? rest : others;
  const aim = validate(Aim, isOwn ? {} : { objective, margin }, source);
  if (aim.objective === "cost" && !method.lowersCost) {
    throw new InputError(`${base} searches only for a higher score. For --objective cost, use --method pool.`);
  }
  const scope = validate(Scope, components, `${source}.components`);
  const settings = validate(method.settings, own, source);

  const known = Object.keys(baseline.components);
  const unknown = Array.isArray(scope) ? scope.find((component) => !known.includes(component)) : undefined;
  if (unknown) throw new InputError(`${source}.components: there is no "${unknown}". ${suggest(unknown, known)}`);
  const inScope = (component: string): boolean =>
    Array.isArray(scope) ? scope.includes(component) : scope === "all" || `${kindOf(component)}s` === scope;
  const editable = (candidate: Candidate): string[] =>
    Object.keys(candidate.components)
      .filter((component) => inScope(component) && !(method.rolesOnly && isToolText(component)))
      .sort((a, b) => Number(isToolText(a)) - Number(isToolText(b)));
  if (!editable(baseline).length) {
    const hint = method.rolesOnly ? ` ${base} edits role prompts only.` : "";
    throw new InputError(`${source}: there is nothing to edit.${hint} The components are: ${known.join(", ")}.`);
  }
  return {
    method,
    settings,
    editable,
    warnings: unused.length
      ? [`${source}: race is now the same search as pool, and ignores ${unused.join(", ")}.`]
      : [],
    objective: aim.objective === "cost" ? { kind: "cost", margin: aim.margin } : undefined,
    identity: { base: defined?.code ?? base, components: scope, settings },
  };
}

function builtInMethod(grid: Grid, name: string): Promise<Method> {
  const load = Object.hasOwn(methods, name) ? methods[name] : undefined;
  if (load) return load();
  throw new InputError(
    `There is no method or module "${name}". ${suggest(name, [...Object.keys(methods), ...Object.keys(grid.methods)])}`,
  );
}
