import type { Team } from "../../core/candidate.js";
import { at, range } from "../../core/lists.js";

/** Prior standard deviations, in units of one observation's: what teams share by having something in common. */
const SHARED = { level: 30, teamwork: 0.15, topology: 0.15, size: 0.13, communication: 0.12, own: 0.06 };
/** The share of an observation's variance that comes from its row. */
const ROW_SHARE = 0.4;

/**
 * Estimates of one quantity for many teams: a Gaussian model in which topology, size and format each have an effect.
 * So a rollout of one team also tells of the teams like it, which is how a few hundred can rank dozens.
 */
export class TeamModel {
  /** One entry per team, and a last one for the row in hand. */
  readonly #means: number[];
  readonly #covariance: number[][];

  constructor(teams: readonly Team[], priorMean: (team: Team) => number) {
    this.#means = [...teams.map(priorMean), 0];
    this.#covariance = [...teams.map((a) => [...teams.map((b) => priorCovariance(a, b)), 0]), this.#means.map(() => 0)];
  }

  mean(team: number): number {
    return at(this.#means, team);
  }

  /** The standard deviation of the difference between two teams, in units of one observation's. */
  doubt(a: number, b: number): number {
    const [ofA, ofB] = [at(this.#covariance, a), at(this.#covariance, b)];
    return Math.sqrt(Math.max(0, at(ofA, a) + at(ofB, b) - 2 * at(ofA, b)));
  }

  /** Learns from several teams' values on one row. What they have in common is put down to the row. */
  observe(values: readonly (readonly [team: number, value: number])[]): void {
    const row = this.#means.length - 1;
    this.#means[row] = 0;
    for (const line of this.#covariance) line[row] = 0;
    this.#covariance[row] = range(row + 1).map((index) => (index === row ? ROW_SHARE : 0));
    for (const [team, value] of values) {
      const gains = this.#covariance.map((line) => at(line, team) + at(line, row));
      const variance = at(gains, team) + at(gains, row) + 1 - ROW_SHARE;
      const surprise = value - this.mean(team) - this.mean(row);
      for (const [i, line] of this.#covariance.entries()) {
        const gain = at(gains, i) / variance;
        this.#means[i] = this.mean(i) + gain * surprise;
        for (let j = 0; j <= row; j++) line[j] = (line[j] ?? 0) - gain * (gains[j] ?? 0);
      }
    }
  }
}

function priorCovariance(a: Team, b: Team): number {
  const bothTeams = a.size > 1 && b.size > 1;
  const alike = a.size > 1 === b.size > 1;
  return (
    SHARED.level ** 2 +
    Number(bothTeams) * SHARED.teamwork ** 2 +
    Number(a.topology === b.topology) * SHARED.topology ** 2 +
    Number(a.size === b.size) * SHARED.size ** 2 +
    Number(alike && a.communication === b.communication) * SHARED.communication ** 2 +
    Number(a.name === b.name) * SHARED.own ** 2
  );
}
