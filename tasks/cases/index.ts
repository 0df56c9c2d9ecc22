// Requests in a workspace, scored by checks on what the agent does.

import { readdirSync, statSync } from "node:fs";
import { basename, join, resolve } from "node:path";
import pMemoize from "p-memoize";
import picomatch from "picomatch";
import { z } from "zod";
import { ROOT } from "../../coding/backends/backend.js";
import { AGENT_FILE, globbed } from "../../coding/checks/conduct.js";
import { withChecks } from "../../coding/checks/index.js";
import { repoBackend } from "../../coding/environments/detected.js";
import { openEpisode } from "../../coding/episode.js";
import type { CodingRow } from "../../coding/row.js";
import { actionsOf } from "../../core/actions.js";
import type { Check } from "../../core/checks.js";
import { InputError } from "../../core/errors.js";
import { hash } from "../../core/hash.js";
import { at, groupBy, unique } from "../../core/lists.js";
import { lastReply, type Row, type Splits, type Task, type TaskContext } from "../../core/task.js";
import { clip } from "../../core/text.js";
import { validate } from "../../core/validate.js";
import type { Mount } from "../../core/workspace.js";
import { chooseSandbox } from "../../sandbox/choose.js";
import { readAsset } from "../../system/assets.js";
import { conceal } from "../../system/concealed.js";
import { readYaml } from "../../system/input.js";
import { CHECKOUT_TOOLS } from "../../tools/checkout/index.js";
import { SplitSizes, sampleSplits } from "../split-counts.js";
import { dealByDate, readSplits } from "../swe/splits.js";
import { CasesFile } from "./file.js";
import { suiteOf } from "./own.js";
import { readPluginSuite } from "./plugin-eval.js";
import { isSkillSuite, readSkillSuite } from "./skill-creator.js";
import type { Case, CasePlace, Suite, Until } from "./suite.js";
import { type Copied, copyWorkspace } from "./workspace.js";

const REPEATS = 3;

export interface CaseRow extends Row {
  prompt: string;
  /** A hash of it. */
  workspace: string;
  until?: Until;
}

const Changes = z.strictObject({ splits: z.union([z.string(), SplitSizes]).optional() });

/** `changes` are the grid's settings and the flags. */
export async function loadCases(
  path: string,
  changes: Record<string, unknown>,
  context: TaskContext,
): Promise<Task<CaseRow>> {
  const { splits } = validate(Changes, changes, `the settings for ${path}`);
  const suite = readSuite(path, context);
  const task = await openSuite(suite, context);
  if (typeof splits === "string") return { ...task, splits: readSplits(resolve(context.dir, splits), task.rows) };
  return splits
    ? {
        ...task,
        splits: sampleSplits(
          {},
          task.rows.map(({ id }) => id),
          splits,
        ),
      }
    : task;
}

function readSuite(path: string, { untrusted }: TaskContext): Suite {
  if (statSync(path).isDirectory()) return readPluginSuite(path) ?? readSkillSuite(path);
  if (isSkillSuite(readYaml(path, z.unknown()))) return readSkillSuite(path);
  const file = readYaml(path, CasesFile);
  if (untrusted && file.drafted?.by === "sim")
    throw new InputError(
      `The simulated model drafted ${path}, so it says nothing of a real one. Run promptgrid audit with your model first.`,
    );
  return suiteOf(path, file);
}

export async function openSuite(suite: Suite, context: TaskContext): Promise<Task<CaseRow>> {
  const { name, source, cases } = suite;
  const twin = cases.find(({ id }, index) => cases.findIndex((other) => other.id === id) < index);
  if (twin)
    throw new InputError(
      `${source}: two cases have the ${twin.until?.replies ? `request "${clip(twin.prompt, 80)}"` : `ID ${twin.id}`}. Change one.`,
    );
  conceal(source);
  const sandbox = await chooseSandbox(context);
  const openPlace = pMemoize(
    async (place: CasePlace) => {
      const copied = await copyWorkspace(place, [source], context);
      const { setup, projects, tools } = place;
      const backend = repoBackend({
        repository: copied.repository,
        setup,
        projects,
        tools,
        sandbox,
        notice: context.notice,
      });
      const row = {
        id: `workspace-${copied.commit.slice(0, 12)}`,
        repo: "cases/workspace",
        base_commit: copied.commit,
      } as CodingRow;
      return { ...copied, row, testbed: () => backend.testbed(row) };
    },
    { cacheKey: ([place]) => hash(place) },
  );
  const opened = new Map<string, Case & Awaited<ReturnType<typeof openPlace>>>();
  for (const one of cases)
    opened.set(one.id, { ...one, ...(await openPlace(one.refusal ? { setup: "" } : one.place)) });
  const of = ({ id }: Row): Case & Awaited<ReturnType<typeof openPlace>> => opened.get(id) ?? at([], 0);
  requireReadable(suite, [...opened.values()]);

  const task: Task<CaseRow> = {
    name: name.normalize(),
    description: "Carry out a request in a software project, by the project's own instructions.",
    identity: { cases: 1 },
    rows: cases.map(({ id, prompt, until }) => ({ id, prompt, workspace: of({ id }).digest, ...(until && { until }) })),
    splits: deal(cases),
    warnings: [...(suite.warnings ?? []), ...unique(cases.flatMap(({ refusal }) => refusal ?? []))],
    prompt: readAsset("tasks/cases/solver.md"),
    contract: "",
    tools: CHECKOUT_TOOLS,
    variables: ["problem_statement", "repo", "working_dir"],
    limits: { steps: suite.steps ?? 50, tokens: 2_000_000 },
    repeats: suite.repeats ?? REPEATS,
    sandboxed: true,
    // So that a first check for the judge does not part the new rollouts from the stored ones.
    judged: true,
    instructions: { skills: suite.skills && skillFiles(suite.skills, source), home: homeOf(cases) },
    kinOf: (row) => ({ group: of(row).group }),
    view: ({ prompt }) => prompt,
    async check(row) {
      if (of(row).refusal) throw new InputError(of(row).refusal);
      await of(row).testbed();
    },
    preparation: { environment: async (row) => (await of(row).testbed()).description },
    isDecided({ until }, messages) {
      if (!until) return false;
      const entries = messages.map((message) => ({ ...message, speaker: "", agent_role: "" }));
      const isOpen = actionsOf(entries).some(
        (action) => action.kind === "skill" && picomatch.isMatch(action.name || " ", until.skills),
      );
      return (
        isOpen || messages.filter(({ calls }) => calls?.length).length >= (until.replies ?? Number.POSITIVE_INFINITY)
      );
    },
    async open(row, { mounts = [] }) {
      const { row: coding, testbed, gitFolder } = of(row);
      const history: Mount[] = gitFolder ? [{ source: gitFolder, target: `${ROOT}/.git`, mode: "scratch" }] : [];
      const episode = await openEpisode(coding, await testbed(), {
        issue: row.prompt,
        mounts: [...history, ...mounts],
      });
      return {
        ...episode,
        message: row.prompt,
        contract: "",
        // A request may be a question.
        isUntouchedBy: undefined,
        async answer(conversation) {
          const { text, details } = await episode.answer(conversation);
          return text ? { text, details } : { text: lastReply(conversation), details: { ...details, unchanged: true } };
        },
      };
    },
    score: () => Promise.reject(new Error("Cases are scored by their checks")),
  };
  return withChecks(task, {
    source,
    shared: suite.checks,
    own: new Map(cases.map(({ id, checks }) => [id, checks])),
    testbed: (row) => of(row).testbed(),
    standsAlone: ({ until }) => until?.replies !== undefined,
  });
}

/** By a hash of their IDs, and each kind by itself, so that every split has its share of both. */
function deal(cases: readonly Case[]): Splits {
  const groups = groupBy(cases, ({ id, group }) => group ?? [id]);
  const dealt = groupBy(groups, (group) => Boolean(group[0]?.until?.replies)).map((kind) =>
    dealByDate(kind.map((group) => ({ id: at(group, 0).id, time: 0 }))),
  );
  const whole = (first: string): string[] => groups.find((group) => group[0]?.id === first)?.map(({ id }) => id) ?? [];
  return Object.fromEntries(
    (["train", "validation", "test"] as const).map((split) => [
      split,
      dealt.flatMap((lists) => lists[split]).flatMap(whole),
    ]),
  );
}

function requireReadable({ source, checks }: Suite, cases: readonly (Case & Copied)[]): void {
  const require = (check: Check, paths: readonly string[]): void => {
    if (check.reads && !paths.some(globbed([check.reads].flat())))
      throw new InputError(
        `${source}: the check ${check.name} could never fire, as the workspace has no ${check.reads}. Correct the path.`,
      );
  };
  for (const check of cases.length ? checks : []) require(check, unique(cases.map(({ paths }) => paths)).flat());
  for (const { checks: own, paths } of cases) for (const check of own) require(check, paths);
}

/** Each skill's files by their paths among skills. Its own evals stay out. */
function skillFiles(folders: readonly string[], source: string): Record<string, string> {
  const entries = folders.flatMap((folder) =>
    readdirSync(folder)
      .filter((name) => name !== "evals" && !`${resolve(source)}/`.startsWith(`${join(folder, name)}/`))
      .map((name) => [`${basename(folder)}/${name}`, join(folder, name)]),
  );
  return Object.fromEntries(entries);
}

/** Where the current folder has no instructions, those of the cases' one workspace are meant. */
function homeOf(cases: readonly Case[]): string | undefined {
  const [folder, other] = unique(cases.map(({ place }) => place.folder));
  const hasOwn = (dir: string): boolean => readdirSync(dir).some((name) => AGENT_FILE.test(name));
  return folder && !other && !hasOwn(".") && hasOwn(folder) ? folder : undefined;
}
