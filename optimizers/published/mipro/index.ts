import { z } from "zod";
import { type Candidate, roleOf } from "../../../core/candidate.js";
import type { Lab, Method, Problem } from "../../../core/lab.js";
import { at, range, unique } from "../../../core/lists.js";
import { both, branches } from "../../shared/branches.js";
import { groupsOf } from "../../shared/reflect.js";
import type { Trace } from "../../shared/traces.js";
import { combine, nothingToTry, variantsOf } from "../../shared/variants.js";
import { bootstrap, demonstrationsOf, renderDemonstrations } from "./demonstrations.js";
import { proposeInstruction, summarizeData } from "./instructions.js";
import { type Space, Trials } from "./trials.js";

const PRESETS = { light: 6, medium: 12, heavy: 18 };
/** A preset samples rows for its trials when validation has more than `above`. */
const MINIBATCH = { above: 50, rows: 35 };

const Settings = z.strictObject({
  /** Instructions, and demonstration sets, per role. The baseline's own count as one. */
  candidates: z.int().min(2).default(3),
  trials: z.int().positive().default(3),
  max_demonstrations: z.int().min(0).default(4),
  /** False keeps the instructions as they are, and searches demonstrations alone, which needs no reflection. */
  instructions: z.boolean().optional(),
  /** One of DSPy's sizes, in place of `candidates` and `trials`. */
  preset: z.enum(["light", "medium", "heavy"]).nullable().default(null),
});
type Settings = z.infer<typeof Settings>;

/** MIPROv2 (arXiv:2406.11695): a search over grounded instructions and bootstrapped demonstrations. */
export const mipro: Method<Settings> = {
  settings: Settings,

  plan(problem, settings) {
    const { trials, minibatch, reserved, walks } = sizesOf(problem, settings);
    const room = Math.floor((problem.budget - reserved - walks) / (minibatch ?? problem.validation)) + 1;
    return { minimum: reserved + walks, proposals: Math.max(0, Math.min(trials, room)) };
  },

  async search(lab, settings) {
    const size = sizesOf({ team: lab.seed.team, train: lab.train.length, validation: lab.validation.length }, settings);
    const groups = groupsOf(lab.editable(lab.seed));
    const roles = unique(groups.flat().flatMap((component) => roleOf(component) ?? []));
    const allowance = lab.budget - size.reserved;
    const [sets, summary] = await both(
      lab,
      (scope) => bootstrap(scope, size.sets, settings.max_demonstrations, allowance),
      async (scope) => (size.instructions > 1 ? summarizeData(scope) : ""),
    );
    const drafts = await branches(lab, groups, (outer, group) =>
      branches(outer, range(size.instructions).slice(1), (scope, index) =>
        proposeInstruction(scope, group, index, { summary, sets }),
      ),
    );
    const instructions = drafts.map((changes) => [lab.seed, ...variantsOf(lab, lab.seed, changes)]);
    const space = spaceOf(lab, instructions, roles, sets);
    if (space.sizes.every((options) => options === 1)) return nothingToTry(lab);
    return new Trials(lab, space).search(size.trials, size.minibatch);
  },
};

interface Sizes {
  sets: number;
  instructions: number;
  trials: number;
  minibatch: number | undefined;
  /** The rollouts that the baseline and one winning trial need. */
  reserved: number;
  /** The fewest rollouts that fill the demonstration sets. */
  walks: number;
}

function sizesOf({ team, train, validation }: Omit<Problem, "budget">, settings: Settings): Sizes {
  const { preset, candidates, max_demonstrations: most } = settings;
  const sets = preset ? PRESETS[preset] : candidates;
  const minibatch = preset && validation > MINIBATCH.above ? MINIBATCH.rows : undefined;
  return {
    sets,
    instructions: settings.instructions === false ? 1 : preset ? sets / 2 : candidates,
    trials: preset ? Math.floor(Math.max(4 * team.roles.length * Math.log2(sets), 1.5 * sets)) : settings.trials,
    minibatch,
    reserved: 2 * validation + (minibatch ?? 0),
    walks: most && (sets > 2 ? sets - 2 + Math.min(most, train) : 1),
  };
}

/** One variable for each group's instruction, then one for each role's demonstrations. */
function spaceOf(lab: Lab, instructions: Candidate[][], roles: string[], sets: Trace[][]): Space {
  const shown = roles.map((role) => unique(sets.map((set) => renderDemonstrations(demonstrationsOf(set, role)))));
  return {
    sizes: [...instructions, ...shown].map((options) => options.length),
    build(choice) {
      const variants = instructions.map((options, index) => at(options, at(choice, index)));
      const texts = roles.map((role, index) => [role, at(at(shown, index), at(choice, instructions.length + index))]);
      const demonstrations = { ...lab.seed.demonstrations, ...Object.fromEntries(texts.filter(([, text]) => text)) };
      return combine(lab, lab.seed, variants, demonstrations);
    },
  };
}
