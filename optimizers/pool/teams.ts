import { type Candidate, isToolText, textOf } from "../../core/candidate.js";
import { tokensOf } from "../../core/chat.js";
import type { Example, Lab } from "../../core/lab.js";
import { at, maxBy, mean, range, settleAll, sum } from "../../core/lists.js";
import { type Rollout, scoresOf } from "../../core/rollout.js";
import { editsOf } from "../shared/edits.js";
import { TeamModel } from "./team-model.js";

/** A heat runs this many teams on each of this many rows. */
const HEAT = { teams: 4, rows: 2 };
/** Rivals are drawn by this power of their chance, or dozens of long shots would crowd out the few real ones. */
const FOCUS = 3;
/** The race ends when the other teams' chances of beating the leader add up to less. */
const SETTLED = 0.05;
/** A team replaces the single agent only when the chance that it is the worse of the two is below this. */
const DOUBT_ALLOWED = 0.2;

/** Races the single agent against the other teams, on score less a price for tokens. */
export class TeamRace {
  /** The single agent comes first. A team is its baseline until it first runs. */
  readonly #teams: Candidate[];
  readonly #rollouts: Rollout[][];
  readonly #entered = new Set([0]);
  readonly #score: TeamModel;
  readonly #doublings: TeamModel;
  /** The standard deviation of a score. */
  #spread = 0.5;

  constructor(
    private readonly lab: Lab,
    private readonly single: Candidate,
    private readonly pointsPerDoubling: number,
  ) {
    this.#teams = [single, ...lab.alternatives];
    this.#rollouts = this.#teams.map(() => []);
    const teams = this.#teams.map(({ team }) => team);
    this.#score = new TeamModel(teams, () => 0.5);
    this.#doublings = new TeamModel(teams, ({ size }) => Math.log2(size));
  }

  /** Spends all but `reserve` rollouts, or stops once the leader is clear. Returns it. */
  async run(reserve: number): Promise<Candidate> {
    const { lab } = this;
    const order = lab.random.shuffle(lab.train);
    for (let next = 0; lab.remaining - reserve >= HEAT.teams && sum(this.#threats()) >= SETTLED; ) {
      const count = Math.min(HEAT.rows, Math.floor((lab.remaining - reserve) / HEAT.teams));
      await this.#heat(range(count).map(() => at(order, next++ % order.length)));
    }
    const tried = [...this.#entered].filter((team) => !team || at(this.#rollouts, team).length);
    const best = maxBy(tried, (team) => this.#merit(team));
    // Among dozens of teams one leads by luck, so the single agent stays unless it is probably beaten.
    const winner = this.#chanceOfBeating(0, best) > DOUBT_ALLOWED ? 0 : best;
    for (const team of tried) this.#judge(team, team === winner);
    if (sum(this.#threats()) >= SETTLED) {
      lab.note(
        `${at(this.#teams, winner).team.name} led the teams, but not clearly. A larger budget may choose another.`,
      );
    }
    return at(this.#teams, winner);
  }

  async #heat(rows: readonly Example[]): Promise<void> {
    const results = await settleAll(
      rows.map((row) =>
        settleAll(
          this.#drawField().map(async (team) => [team, at(await this.lab.run(this.#enter(team), [row]), 0)] as const),
        ),
      ),
    );
    for (const result of results) {
      const ran = result.filter(([, rollout]) => rollout.outcome !== "excluded");
      for (const [team, rollout] of ran) at(this.#rollouts, team).push(rollout);
      this.#score.observe(ran.map(([team, { score }]) => [team, score]));
      // Where a server counts no tokens, requests stand in for them.
      const counted = ran.every(([, { usage }]) => tokensOf(usage) !== null);
      const spent = ({ usage }: Rollout): number => Math.max(1, counted ? (tokensOf(usage) ?? 0) : usage.requests);
      this.#doublings.observe(ran.map(([team, rollout]) => [team, Math.log2(spent(rollout))]));
    }
    // A 0 and a 1 are thrown in, so that a few equal scores do not look like certainty.
    const scores = [0, 1, ...scoresOf(this.#rollouts.flat())];
    const level = mean(scores);
    this.#spread = Math.sqrt(mean(scores.map((score) => (score - level) ** 2)));
  }

  /** The leader, and rivals drawn by their chance of beating it. */
  #drawField(): number[] {
    const threats = this.#threats();
    const field = [this.#leader];
    while (field.length < Math.min(HEAT.teams, threats.length)) {
      const rivals = range(threats.length).filter((team) => !field.includes(team));
      field.push(this.lab.random.weighted(rivals, (team) => at(threats, team) ** FOCUS));
    }
    return field;
  }

  get #leader(): number {
    return maxBy(range(this.#teams.length), (team) => this.#merit(team));
  }

  #merit(team: number): number {
    return this.#score.mean(team) - (this.pointsPerDoubling / 100) * this.#doublings.mean(team);
  }

  /** Each team's chance of being better than the leader. */
  #threats(): number[] {
    const leader = this.#leader;
    return range(this.#teams.length).map((team) => this.#chanceOfBeating(team, leader));
  }

  #chanceOfBeating(team: number, leader: number): number {
    if (team === leader) return 0;
    return normalTail((this.#merit(leader) - this.#merit(team)) / (this.#spread * this.#score.doubt(team, leader)));
  }

  #enter(index: number): Candidate {
    const seed = at(this.#teams, index);
    if (this.#entered.has(index)) return seed;
    const { lab, single } = this;
    const { team, components } = seed;
    const taught = { ...components, ...carriedOver(lab, single, seed) };
    const entrant = lab.propose([single], { team, components: taught }) ?? lab.propose([single], { team, components });
    this.#entered.add(index);
    this.#teams[index] = entrant ?? seed;
    return entrant ?? seed;
  }

  #judge(team: number, accepted: boolean): void {
    const runs = at(this.#rollouts, team).length;
    if (!runs) return;
    const cost = (2 ** (this.#doublings.mean(team) - this.#doublings.mean(0))).toFixed(1);
    this.lab.judge(at(this.#teams, team), {
      accepted,
      reason: `${accepted ? "won" : "lost"} the race of teams, at about ${cost} times the single agent's tokens; its score is estimated from ${runs} of its own rollouts and from those of teams like it`,
      score: Math.min(1, Math.max(0, this.#score.mean(team))),
      isEstimate: true,
    });
  }
}

/** What the single agent learned, in another team's texts: its tool texts as they are, and its new sentences in every role. */
function carriedOver(lab: Lab, single: Candidate, seed: Candidate): Record<string, string> {
  const role = `role/${at(single.team.roles, 0).name}`;
  const [before, after] = [textOf(lab.seed, role), textOf(single, role)];
  // Another role's template may lack the variables that a sentence uses.
  const sentences = editsOf(lab.seed, single).filter(
    ({ component, text }) => component === role && !/\{[{%#]/.test(text),
  );
  const lessons = sentences
    .flatMap(({ text, gap = " " }) => (text ? gap + text : []))
    .join("")
    .trim();
  const texts = lab.editable(seed).map((name) => {
    const text = textOf(seed, name);
    if (isToolText(name)) return [name, single.components[name] ?? text];
    if (text.includes(before)) return [name, text.replace(before, () => after)];
    return [name, lessons ? `${text}\n\n${lessons}` : text];
  });
  return Object.fromEntries(texts);
}

/** The chance that a standard normal value exceeds `z`, for z ≥ 0, to within 0.007 (Lin, 1989). */
function normalTail(z: number): number {
  return 0.5 * Math.exp(-0.717 * z - 0.416 * z ** 2);
}
