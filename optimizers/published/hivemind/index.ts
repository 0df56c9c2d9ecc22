import { z } from "zod";
import { type Candidate, textOf } from "../../../core/candidate.js";
import { InputError } from "../../../core/errors.js";
import type { Example, Lab, Method, Problem } from "../../../core/lab.js";
import { at, maxBy, settleAll, sum } from "../../../core/lists.js";
import type { Rollout } from "../../../core/rollout.js";
import { both } from "../../shared/branches.js";
import { cursor } from "../../shared/cursor.js";
import { margin, meanScore, ran, rounded } from "../../shared/evidence.js";
import { managerOf, type Part, partsOf } from "../../shared/team.js";
import { tracesOf } from "../../shared/traces.js";
import { askForLessons, readLessons, withLessons } from "./lessons.js";
import { type Game, gameSize, planGame } from "./shapley.js";

const Settings = z.strictObject({
  coalition_batch: z.int().positive().default(5),
  gate_batch: z.int().positive().default(5),
  max_coalitions: z.int().min(2).default(40),
  /** The manager is the target of every cycle whose number this divides. */
  manager_every: z.int().positive().default(3),
  max_lesson_blocks: z.int().positive().default(6),
  max_cycles: z.int().positive().nullable().default(null),
});
type Settings = z.infer<typeof Settings>;

/** HiveMind (arXiv:2512.06432): lessons for the member with the lowest Shapley value. */
export const hivemind: Method<Settings> = {
  settings: Settings,
  rolesOnly: true,

  unfit: ({ team }) =>
    team.players.length < (managerOf(team) ? 1 : 2)
      ? "it finds a team's weakest member by leaving members out, and this topology has none to spare. Choose a team, such as --topology sequential."
      : undefined,

  plan(problem, settings) {
    const coalitions = gameSize(problem.team.players.length, settings.max_coalitions);
    const cycles = Math.floor(problem.budget / sizeBatches(problem, coalitions, settings).cost);
    return { minimum: coalitions + 2, proposals: Math.min(cycles, settings.max_cycles ?? cycles) };
  },

  async search(lab, settings) {
    const parts = partsOf(lab).filter(({ editable }) => editable);
    const game = planGame(lab.seed.team.players, settings.max_coalitions, lab.random);
    const sizes = { budget: lab.budget, train: lab.train.length, validation: lab.validation.length };
    const { batch, gate, cost } = sizeBatches(sizes, game.coalitions.length, settings);
    const [train, validation] = [lab.random.shuffle(lab.train), lab.random.shuffle(lab.validation)];
    const [nextTrain, nextValidation] = [cursor(() => train), cursor(() => validation)];
    const lessons = new Map<string, string[]>();
    let current = lab.seed;

    for (let cycle = 1; ; cycle++) {
      if (cycle > (settings.max_cycles ?? cycle)) return { incumbent: current, stopReason: "max_cycles" };
      if (lab.remaining < cost) return { incumbent: current, stopReason: "budget" };
      const { creditOf, whole } = await play(lab, game, current, nextTrain(batch), cycle);
      if (!whole.some(ran)) continue;
      const { role, component } = targetOf(lab, parts, creditOf, cycle % settings.manager_every === 0);
      const credit = creditOf(role);
      const reply = await askForLessons(lab, { role, credit, cycle }, await tracesOf(lab, whole));

      const block = readLessons(reply.text);
      const known = lessons.get(role) ?? [];
      const blocks = [...known, block].slice(-settings.max_lesson_blocks);
      const text = block && !known.includes(block) ? withLessons(textOf(lab.seed, component), blocks) : undefined;
      const child = lab.propose([current], { components: text ? { [component]: text } : {}, reply });
      if (!child) continue;

      const rows = nextValidation(gate);
      const [before, after] = await both(
        lab,
        (scope) => scope.run(current, rows),
        (scope) => scope.run(child, rows),
      );
      const accepted = margin(after, before) > 0;
      const scores = `${rounded(meanScore(after))} on ${rows.length} validation rows, against ${rounded(meanScore(before))}`;
      lab.judge(child, {
        accepted,
        reason: `lessons for ${role}, whose credit was ${rounded(credit)}, scored ${scores}`,
      });
      if (!accepted) continue;
      current = child;
      lessons.set(role, blocks);
    }
  },
};

/** The largest batches with which one cycle fits the budget. */
export function sizeBatches(
  { budget, train, validation }: Omit<Problem, "team">,
  coalitions: number,
  settings: Pick<Settings, "coalition_batch" | "gate_batch">,
): { batch: number; gate: number; cost: number } {
  let [batch, gate] = [Math.min(settings.coalition_batch, train), Math.min(settings.gate_batch, validation)];
  const cost = (): number => coalitions * batch + 2 * gate;
  while (cost() > budget && batch > 1) gate = Math.min(gate, --batch);
  while (cost() > budget && gate > 1) gate--;
  return { batch, gate, cost: cost() };
}

/** Runs every coalition on the same rows with the same request seeds, so that credit is not sampling noise. */
async function play(
  lab: Lab,
  game: Game,
  candidate: Candidate,
  rows: Example[],
  cycle: number,
): Promise<{ creditOf(role: string): number; whole: Rollout[] }> {
  const { players, roles, name } = candidate.team;
  const seedKey = `cycle ${cycle}`;
  const runs = await settleAll(game.coalitions.map((active) => lab.run(candidate, rows, { active, seedKey })));
  const counts = (_: Rollout, row: number): boolean => runs.every((run) => ran(at(run, row)));
  const worth = new Map<string, number>();
  for (const [index, active] of game.coalitions.entries()) {
    const speakers = at(runs, index).flatMap((rollout) => rollout.speakers);
    const masked = speakers.find((speaker) => players.includes(speaker) && !active.includes(speaker));
    if (masked) throw new InputError(`The topology ${name} ran ${masked}, who was left out. hivemind cannot use it.`);
    worth.set(active.join(), meanScore(at(runs, index).filter(counts)));
  }
  const credit = (player: string): number => game.credit(player, (coalition) => worth.get(coalition.join()) ?? 0);
  const playersOf = (role: string): string[] => players.filter((player) => roles.length === 1 || player === role);
  return { creditOf: (role) => sum(playersOf(role).map(credit)), whole: at(runs, -1) };
}

function targetOf(lab: Lab, parts: Part[], creditOf: (role: string) => number, managersTurn: boolean): Part {
  const manager = parts.find(({ role }) => role === managerOf(lab.seed.team));
  const others = parts.filter((part) => part !== manager).sort((a, b) => (a.role < b.role ? -1 : 1));
  if (manager && (managersTurn || !others.length)) return manager;
  return maxBy(others, ({ role }) => -Number(creditOf(role).toFixed(9)));
}
