import { join, relative, resolve } from "node:path";
import { z } from "zod";
import { CODING_AGENTS } from "../../agents/coding/presets.js";
import { writeAuditPage } from "../../analysis/page/audit.js";
import { AUDIT_ROLLOUTS, type AuditFile } from "../../core/audit.js";
import { NO_USAGE, type Usage } from "../../core/chat.js";
import { InputError } from "../../core/errors.js";
import { fileName } from "../../core/file-name.js";
import { hash } from "../../core/hash.js";
import { at, unique } from "../../core/lists.js";
import { outcomeWarnings } from "../../core/outcomes.js";
import type { Plan } from "../../core/plan.js";
import { noticesTo, withoutRepeats } from "../../core/progress.js";
import { hasSplits } from "../../core/task.js";
import { validate } from "../../core/validate.js";
import { updateBasis } from "../../protocol/basis.js";
import { requireBound } from "../../protocol/paid-requests.js";
import { Runner } from "../../protocol/runner.js";
import type { Setup } from "../../protocol/setup.js";
import { countSpending } from "../../protocol/work.js";
import { inspectFolder, type WorkSpec } from "../../protocol/work-kinds.js";
import { loadGrid } from "../../resolve/grid.js";
import { modelSpecs, SIM } from "../../resolve/models.js";
import { ExecutionOptions, type Hooks, type PlanHook, SetupOptions } from "../../resolve/options.js";
import { type OpenSetup, openSetup } from "../../resolve/setup.js";
import { executionSpec, setupSpec } from "../../resolve/spec.js";
import { writeJson } from "../../system/files.js";
import { type CaseRow, openSuite } from "../../tasks/cases/index.js";
import { copyWorkspace } from "../../tasks/cases/workspace.js";
import { planFirst, withWork } from "../execution.js";
import { planAudit } from "../plan.js";
import { findAgent } from "./agent.js";
import { draftInto, storedCases, undrafted } from "./cases-file.js";
import { TRIGGERS_FOR_A_SKILL } from "./draft-requests.js";
import { Drafter } from "./drafter.js";
import { auditedRule, auditedSkill, checksByRule } from "./evidence.js";
import { overviewOf } from "./overview.js";
import { readRules, tokensIn } from "./reading.js";
import { type Experiment, rowsOf, runRounds } from "./rounds.js";
import { settleUnrunnable } from "./unrunnable.js";

export const CASES_FILE = "cases.yaml";
/** Stands for the model in the folder of an audit that had none. */
export const NO_MODEL = "no-model";

const Options = z.strictObject({
  ...SetupOptions.shape,
  ...ExecutionOptions.shape,
  /** It is drafted if it does not exist. */
  dataset: z.string().min(1).default(CASES_FILE),
  /** The default is the installed program that the project's files are for. */
  topology: z.string().min(1).optional(),
  /** The most rollouts for the rules. The requests for skills come on top. */
  budget: z.int().min(0).default(200),
  seed: z.int().default(0),
  outDir: z.string().optional(),
});
export type AuditOptions = z.input<typeof Options> & Hooks & PlanHook;

export type AuditResult =
  | { status: "completed"; outDir: string; page: string; audit: AuditFile; isTunable: boolean }
  | { status: "planned"; outDir: string; plan: Plan };

export function auditsOf(agent: string, model: string): string {
  return join("runs", "audit", fileName(agent), fileName(model));
}

/** Says which of a project's rules and skills work. Without a model it only reads them. Running it again continues. */
export async function audit({ onProgress, signal, onPlan, ...given }: AuditOptions = {}): Promise<AuditResult> {
  const options = validate(Options, given, "audit");
  const [grid, notice] = [loadGrid(options.grid), withoutRepeats(noticesTo(onProgress))];
  const [{ dataset, budget, seed }, execution] = [options, executionSpec(grid, options)];
  const asked = { ...options, model: options.model ?? SIM };
  const topology = options.topology ?? findAgent(".", modelSpecs(grid, asked, notice).task, notice);
  const spec = setupSpec(grid, { ...asked, topology }, notice);
  const [root, path, by] = [
    spec.topology.dir,
    resolve(spec.dataset.dir, spec.dataset.base ?? dataset),
    spec.models.reflection.name,
  ];
  const shownPath = relative(".", path);
  const context = { dir: root, sandbox: spec.sandbox, untrusted: false, notice };
  const opened: OpenSetup[] = [];
  const open = async (): Promise<OpenSetup> => {
    const isDrafted = storedCases(shownPath, by) !== undefined;
    opened.push(
      await openSetup(
        spec,
        notice,
        isDrafted ? undefined : await openSuite({ name: "cases", source: path, checks: [], cases: [] }, context),
      ),
    );
    return at(opened, -1);
  };

  try {
    const first = await open();
    const { names, simulated } = first;
    const files = first.topology.instructions ?? [];
    if (!files.length)
      throw new InputError(
        first.topology.instructions
          ? `${names.topology} finds no instructions or skills here. Run audit at the root of a project that has an AGENTS.md, a CLAUDE.md or skills.`
          : `${names.topology} reads no instruction files. Choose one of ${CODING_AGENTS.join(", ")}, or single with cases.`,
      );
    let rules = await readRules(files, first.task.instructions?.home ?? root, names.topology);
    const finish = (outDir: string, { task }: Setup, ran: Ran | undefined): AuditResult => {
      const { observed = [], rollouts = [], paid = NO_USAGE } = ran ?? {};
      const [{ byRule, unplaced }, drafted] = [checksByRule(task, rules), storedCases(shownPath, by)?.drafted];
      const file: AuditFile = {
        schema: "promptgrid/audit@1",
        ...{
          agent: names.topology,
          model: ran ? names.model : null,
          simulated: Boolean(ran) && simulated,
          drafted_by: drafted?.by ?? null,
        },
        files: files
          .filter(({ isSkill }) => !isSkill)
          .map(({ path: name, loads, text }) => ({ file: name, loads, tokens: tokensIn(text), text })),
        rules: rules.map((rule) => auditedRule(rule, byRule.get(rule), observed, drafted)),
        skills: files.filter(({ isSkill }) => isSkill).map((skill) => auditedSkill(skill, task, observed)),
        ...{ rollouts: rollouts.length, paid },
        cautions: [
          ...(unplaced.length ? [`These checks quote no rule that is there now: ${unplaced.join(", ")}.`] : []),
          ...outcomeWarnings(rollouts, "rollouts"),
        ],
      };
      writeJson(join(outDir, "audit.json"), file);
      return {
        status: "completed",
        outDir,
        audit: file,
        isTunable: Boolean(ran) && hasSplits(task),
        page: writeAuditPage(file, outDir, join(outDir, "page")),
      };
    };
    if (!options.model)
      return finish(
        options.outDir ? join(options.outDir, NO_MODEL) : auditsOf(names.topology, NO_MODEL),
        first,
        undefined,
      );

    const due = undrafted(shownPath, by, rules, files);
    const copy =
      due.rules.length || due.skills.length ? await copyWorkspace({ folder: root }, [path], context) : undefined;
    // Another state of the code may need another environment, which one work cannot have.
    const workspaces = first.task.rows.length
      ? unique(first.task.rows.map((row) => (row as CaseRow).workspace))
      : [copy?.digest];
    const outDir = options.outDir ?? join(auditsOf(names.topology, names.model), hash(workspaces).slice(0, 8));
    const experimentOn = (setup: Setup, excluded: Iterable<string>): Experiment => ({
      setup,
      budget,
      seed,
      rules: [...checksByRule(setup.task, rules).byRule.values()],
      excluded: new Set(excluded),
    });
    const { ofRules, ofSkills } = rowsOf(experimentOn(first, options.exclude ?? []));
    const most =
      (ofRules.length || due.rules.length ? budget : 0) + ofSkills.length + TRIGGERS_FOR_A_SKILL * due.skills.length;

    const work: WorkSpec = {
      kind: "audit",
      dir: outDir,
      identity: { agent: names.topology, model: names.model, simulated },
    };
    inspectFolder(work);
    const plan = await planFirst(execution, { onPlan }, () =>
      planAudit(first, outDir, { rollouts: most, drafts: due.rules.length + 5 * due.skills.length }, execution),
    );
    if (plan) return { status: "planned", outDir, plan };

    return await withWork(work, execution, { onProgress, signal }, async (paying) => {
      countSpending(paying.execution.caps, outDir);
      await updateBasis(paying, first);
      paying.ledger();
      if (copy) {
        requireBound(paying.execution.caps, first.models.reflection, "reflection");
        const drafting = {
          root,
          drafter: new Drafter(paying, first.models.reflection),
          overview: overviewOf(root, copy.paths),
          paths: copy.paths,
        };
        await draftInto(shownPath, { due, files, by }, drafting, notice);
      }
      const runner = await Runner.open(paying, copy ? await open() : first, { part: AUDIT_ROLLOUTS });
      // The simulated agent only shows its commands.
      if (!simulated) rules = await settleUnrunnable(runner.setup.task, rules);
      const ran = await runRounds(experimentOn(runner.setup, runner.excluded), runner);
      await paying.flush();
      return finish(outDir, runner.setup, { ...ran, paid: paying.paid });
    });
  } finally {
    for (const setup of opened) await setup.close();
  }
}

type Ran = Awaited<ReturnType<typeof runRounds>> & { paid: Usage };
