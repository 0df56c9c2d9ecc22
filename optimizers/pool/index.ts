import type { Lab, Method, SearchResult } from "../../core/lab.js";
import { at, range, sum } from "../../core/lists.js";
import { requestsFor, Search } from "./search.js";
import { Settings } from "./settings.js";
import { TeamRace } from "./teams.js";

const SMALLEST_BATCH = 3;
/** One row for the baseline and one finalist. */
const SMALLEST_FINAL = 2;
/** With `--topology auto`: the shares of the budget for tuning the single agent, and for tuning the winning team. */
const TUNING = { single: 0.12, winner: 0.16 };

/** Pools small edits, races whole rewrites, and runs the best against the baseline. See docs/concepts/pool.md. */
export const pool: Method<Settings> = {
  settings: Settings,
  lowersCost: true,

  plan: ({ budget }, settings) => ({
    minimum: 2 * SMALLEST_BATCH,
    proposals: sum(batchesOf(budget - finalOf(budget, settings), settings).map((size) => requestsFor(size, settings))),
  }),

  async search(lab, settings) {
    if (lab.alternatives.length) return tune(await chooseTeam(lab, settings), [lab.remaining], settings);
    // The searches that this one goes on from are repeated to their ends, which is free.
    const budgets = [...lab.earlierBudgets, lab.budget];
    const stages = budgets.map((budget, stage) => budget - (budgets[stage - 1] ?? 0));
    return tune(new Search(lab, settings, lab.seed), stages, settings);
  },
};

async function tune(search: Search, stages: readonly number[], settings: Settings): Promise<SearchResult> {
  const results: SearchResult[] = [];
  for (const budget of stages) {
    const final = finalOf(budget, settings);
    const stopped = await search.run(batchesOf(budget - final, settings));
    results.push({ ...(await search.conclude(final)), stopReason: stopped ?? "rollout_budget_spent" });
    if (stopped) break;
  }
  return at(results, -1);
}

/** Tunes the single agent, races the teams built from its texts, and gives the search that goes on from the winner. */
async function chooseTeam(lab: Lab, settings: Settings): Promise<Search> {
  const single = new Search(lab, settings, lab.seed);
  await single.run(batchesOf(Math.floor(lab.budget * TUNING.single), settings));
  const { candidate } = single.favourite;
  const teams = new TeamRace(lab.scope("teams"), candidate, settings.token_weight);
  const winner = await teams.run(Math.floor(lab.budget * TUNING.winner));
  return winner === candidate ? single : new Search(lab, settings, winner);
}

function finalOf(budget: number, { validation_share }: Settings): number {
  return validation_share && Math.min(budget, Math.max(SMALLEST_FINAL, Math.round(budget * validation_share)));
}

/** A larger budget buys more rounds, and larger ones. */
function batchesOf(rollouts: number, { rounds }: Settings): number[] {
  const wanted = Math.min(rounds, Math.max(2, Math.round(Math.sqrt(rollouts) / 2.7)));
  const count = Math.min(wanted, Math.ceil(rollouts / SMALLEST_BATCH));
  return range(count).map((round) => Math.floor((rollouts + count - 1 - round) / count));
}
