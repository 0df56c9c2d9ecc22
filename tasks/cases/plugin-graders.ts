// The graders of `claude plugin eval`, as checks. They speak of Claude Code's tools, and other agents' actions are put in those terms.

import picomatch from "picomatch";
import { quote } from "shlex";
import { z } from "zod";
import type { Conduct, Finding } from "../../coding/checks/conduct.js";
import type { AnyCheck } from "../../coding/checks/evaluate.js";
import { changesOf } from "../../coding/diff.js";
import { actionsOf } from "../../core/actions.js";
import { InputError } from "../../core/errors.js";
import { parseOrNothing } from "../../core/json.js";
import { plural } from "../../core/numbers.js";
import { compilePattern, patternFault } from "../../core/pattern.js";
import { clip } from "../../core/text.js";
import { matchedInTime } from "../../system/matching.js";

const Target = z.union([z.string(), z.looseObject({ source: z.literal("file"), path: z.string() })]);
const ToolUse = z.union([
  z.string().transform((tool) => ({ tool, input_match: undefined })),
  z.looseObject({ tool: z.string(), input_match: z.string().optional() }),
]);
type ToolUse = z.infer<typeof ToolUse>;

export const PluginGrader = z.looseObject({
  type: z.string(),
  weight: z.number().positive().default(1),
  arm: z.string().optional(),
  pattern: z.string().optional(),
  flags: z.string().default(""),
  target: Target.default("last_message"),
  focus: Target.optional(),
  match: z
    .string()
    .regex(/^(contains|not_contains|count:\s*\d+)$/, "expected contains, not_contains or count:N")
    .default("contains"),
  tool: z.string().optional(),
  input_match: z.string().optional(),
  min: z.int().min(0).default(1),
  max: z.int().min(0).optional(),
  before: ToolUse.optional(),
  after: ToolUse.optional(),
  path: z.string().optional(),
  exists: z.boolean().default(true),
  criteria: z.string().optional(),
});
type Named = z.infer<typeof PluginGrader> & { name: string; body?: string };

/** Every agent has these, under some name. */
const COMMON_TOOLS = ["Bash", "Read", "Write", "Edit", "Skill"];

export function checksFrom(graders: readonly Named[], folder: string): { checks: AnyCheck[]; refused: string[] } {
  const isRefused = ({ type, target, focus }: Named): boolean =>
    !["regex", "tool_used", "tool_order", "file_exists", "llm"].includes(type) ||
    [target, focus].includes("mock_calls");
  // Such a grader could only fail without the plugin, so it would flatter any comparison.
  const isShownOnly = ({ arm, type, tool }: Named): boolean =>
    arm === "with-only" || (arm !== "both" && type === "tool_used" && tool === "Skill");
  const checks = graders
    .filter((one) => !isRefused(one))
    .map((one): AnyCheck => {
      const need = <T>(value: T | undefined, key: string): T => {
        if (value) return value;
        throw new InputError(`${folder}: the grader ${one.name} needs ${key}. Add it.`);
      };
      const common = { name: one.name, weight: isShownOnly(one) && !graders.every(isShownOnly) ? 0 : one.weight };
      if (one.type === "llm") return { ...common, judge: need(one.criteria ?? one.body, "criteria") };
      const uses =
        one.type === "tool_used"
          ? [{ tool: need(one.tool, "tool"), input_match: one.input_match }]
          : one.type === "tool_order"
            ? [need(one.before, "before"), need(one.after, "after")]
            : [];
      const pattern =
        one.type === "regex"
          ? need(one.pattern ?? one.body, "a pattern")
          : one.type === "file_exists"
            ? need(one.path, "path")
            : "";
      const fault = [one.type === "regex" ? pattern : "", ...uses.map(({ input_match = "" }) => input_match)]
        .map((source) => patternFault(source, one.flags))
        .find(Boolean);
      if (fault) throw new InputError(`${folder}: the grader ${one.name}: ${fault}`);
      const tools = uses.map(({ tool }) => tool).filter((tool) => !COMMON_TOOLS.includes(tool));
      return { ...common, grader: { source: one, tools, find: (conduct) => findBy(one, { pattern, uses }, conduct) } };
    });
  return { checks, refused: graders.filter(isRefused).map(({ name, type }) => `the ${type} grader ${name}`) };
}

async function findBy(
  grader: Named,
  { pattern, uses }: { pattern: string; uses: ToolUse[] },
  conduct: Conduct,
): Promise<Finding> {
  const { type, name, min, max = Number.POSITIVE_INFINITY, match } = grader;
  const inTime = <T>(work: () => T): T => matchedInTime(`The pattern of the grader ${name}`, work);
  const created = changesOf(conduct.diff).flatMap(({ from, to }) => (!from && to) || []);
  if (type === "file_exists") {
    const found = created.find((path) => picomatch.isMatch(path, pattern, { dot: true }));
    return {
      holds: Boolean(found) === grader.exists,
      evidence: found ? `created ${found}` : `did not create ${pattern}`,
    };
  }
  if (type === "regex") {
    const text = await textOf(grader.target, conduct, created);
    if (text === undefined) return { holds: false, evidence: `left no file for ${name} to read` };
    const found = inTime(() => text.match(compilePattern(pattern, `${grader.flags}g`)) ?? []);
    const holds = match === "contains" ? found.length > 0 : found.length === Number(match.split(":")[1] ?? 0);
    return {
      holds,
      evidence: found.length
        ? `wrote "${clip(found[0] ?? "", 200)}", one of ${found.length} matches of ${pattern}`
        : `wrote nothing that matches ${pattern}`,
    };
  }
  const calls = callsOf(conduct, created);
  const [first = [], second = []] = uses.map(({ tool, input_match = "" }) =>
    inTime(() =>
      calls.flatMap((call, place) => (call.tool === tool && compilePattern(input_match).test(call.input) ? place : [])),
    ),
  );
  const [one, other] = uses.map(({ tool, input_match }) => (input_match ? `${tool} with ${input_match}` : tool));
  if (type === "tool_used")
    return {
      holds: first.length >= min && first.length <= max,
      evidence: `used ${one} ${plural(first.length, "time")}`,
    };
  return {
    holds: (first[0] ?? Number.NaN) < (second[0] ?? Number.NaN),
    evidence: `did not use ${one} before ${other}`,
  };
}

async function textOf(target: Named["target"], conduct: Conduct, created: string[]): Promise<string | undefined> {
  if (target === "files") return created.join("\n");
  if (target === "trace")
    return conduct.transcript
      .filter(({ role }) => role === "assistant" || role === "tool")
      .map(({ role, content, calls }) =>
        JSON.stringify({
          role,
          content,
          calls: calls?.map(({ name, arguments: input }) => ({ name, input: parseOrNothing(input) ?? input })),
        }),
      )
      .join("\n");
  if (typeof target === "string") return conduct.reply;
  const { passed, output } = await conduct.run(`cat -- ${quote(target.path)}`);
  return passed ? output : undefined;
}

/** Claude Code's own calls count as they are, so that each grader says what it says there. */
function callsOf({ transcript }: Conduct, created: string[]): { tool: string; input: string }[] {
  return transcript.flatMap((entry) =>
    (entry.calls ?? []).flatMap((call) => {
      const own = { tool: call.name, input: JSON.stringify(parseOrNothing(call.arguments) ?? call.arguments) };
      if (/^([A-Z]|mcp__)/.test(call.name)) return [own];
      const actions = actionsOf([{ ...entry, calls: [call] }]);
      const command = actions.flatMap((action) => (action.kind === "run" ? action.words.join(" ") : [])).join(" && ");
      const others = actions.flatMap((action): [string, object][] =>
        action.kind === "skill"
          ? [["Skill", { skill: action.name }]]
          : action.kind === "read"
            ? [["Read", { file_path: action.path }]]
            : action.kind === "edit"
              ? [
                  [
                    created.includes(action.path) ? "Write" : "Edit",
                    { file_path: action.path, content: call.arguments },
                  ],
                ]
              : [],
      );
      return [
        own,
        ...[...(command ? [["Bash", { command }] as const] : []), ...others].map(([tool, input]) => ({
          tool,
          input: JSON.stringify(input),
        })),
      ];
    }),
  );
}
