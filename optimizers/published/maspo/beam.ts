import { type Candidate, textOf } from "../../../core/candidate.js";
import type { Example, Lab } from "../../../core/lab.js";
import { at, range, unique } from "../../../core/lists.js";
import { branches } from "../../shared/branches.js";
import { rounded } from "../../shared/evidence.js";
import type { Part } from "../../shared/team.js";
import { type Trace, tracesOf } from "../../shared/traces.js";
import { variantsOf } from "../../shared/variants.js";
import { type Bout, compare, gainOf, hardCasesOf, type Judged } from "./comparison.js";
import { proposeOffspring } from "./offspring.js";

export interface BeamSettings {
  beam: number;
  offspring: number;
  minibatch: number;
}

/** The anchor with this node's text in the role's place, and the gains that led to it. */
interface Node {
  candidate: Candidate;
  total: number;
  hardCases: string[];
}

const SMALLEST_GAIN = 1e-6;

/** The beam search over one role's prompt. Each of its moves takes the anchor, and gives the new one. */
export class Beam {
  depth = 0;
  /** Rows on which this role's gains did not reach the result. Its successor practises on them. */
  hardCases: string[] = [];
  #nodes: Node[] = [];
  #best = 0;
  #runs = 0;

  constructor(
    private readonly lab: Lab,
    private readonly settings: BeamSettings,
    readonly part: Part,
    readonly successor: Part | undefined,
  ) {}

  /** Whether the budget holds a parent's batch and something to compare it with. */
  get affordable(): boolean {
    return this.lab.remaining > Math.min(this.settings.minibatch, this.lab.train.length);
  }

  /** Scores the beam again, since the other roles have moved. */
  async refresh(anchor: Candidate): Promise<Candidate> {
    const { lab, part } = this;
    const texts = unique(this.#nodes.map(({ candidate }) => textOf(candidate, part.component)));
    const changes = texts
      .filter((text) => text !== textOf(anchor, part.component))
      .map((text) => ({ components: { [part.component]: text } }));
    const rivals = variantsOf(lab, anchor, changes);
    let gains = rivals.map(() => 0);
    if (rivals.length && this.affordable) {
      const trial = await this.#run(anchor, lab.random.sample(lab.train, this.settings.minibatch));
      gains = (await this.#challenge(rivals, trial, { local: this.successor && part })).map(gainOf);
    }
    this.#best = 0;
    const nodes = rivals.map((candidate, index) => ({ candidate, total: at(gains, index), hardCases: [] }));
    return this.#keep([{ candidate: anchor, total: 0, hardCases: [] }, ...nodes], anchor);
  }

  /** Gives every node offspring, and keeps the best. `hard` are the rows that this role's predecessors passed on. */
  async step(anchor: Candidate, hard: readonly string[]): Promise<Candidate> {
    const children: Node[] = [];
    for (const node of this.#nodes) children.push(...(this.affordable ? await this.#expand(node, hard) : [node]));
    this.depth++;
    return this.#keep(children, anchor);
  }

  async #expand(node: Node, hard: readonly string[]): Promise<Node[]> {
    const { lab, part, successor, settings } = this;
    const trial = await this.#run(node.candidate, this.#minibatch(hard));
    const role = { ...part, terminal: !successor };
    const changes = await proposeOffspring(lab, node.candidate, role, trial.traces, settings.offspring);
    const offspring = variantsOf(lab, node.candidate, changes);
    const results = await this.#challenge(offspring, trial, { local: successor && part, next: successor });
    const children = offspring.map((candidate, index) => {
      const bouts = at(results, index);
      const gain = gainOf(bouts);
      return gain > 0 ? { candidate, total: node.total + gain, hardCases: hardCasesOf(bouts) } : node;
    });
    return children.length < Math.max(1, changes.length) ? [...children, node] : children;
  }

  #minibatch(hard: readonly string[]): Example[] {
    const { lab, settings } = this;
    const draw = (isHard: boolean, count: number): Example[] =>
      lab.random.sample(
        lab.train.filter(({ id }) => hard.includes(id) === isHard),
        count,
      );
    const practice = draw(true, Math.ceil(settings.minibatch / 2));
    return [...practice, ...draw(false, settings.minibatch - practice.length)];
  }

  async #run(candidate: Candidate, rows: Example[]): Promise<Trial> {
    const seedKey = `${this.part.role} ${this.#runs++}`;
    return { rows, seedKey, traces: await tracesOf(this.lab, await this.lab.run(candidate, rows, { seedKey })) };
  }

  /** Runs rivals on a trial's rows with its request seeds, as far as the budget goes, and records how each did. */
  async #challenge(rivals: Candidate[], { rows, seedKey, traces }: Trial, judged: Judged): Promise<Bout[][]> {
    const { lab } = this;
    const shares = range(rivals.length).map((index) => rows.slice(0, Math.max(0, lab.remaining - index * rows.length)));
    const results = await branches(lab, rivals, async (scope, rival, index) => {
      const rollouts = await scope.run(rival, at(shares, index), { seedKey });
      return compare(scope, await tracesOf(scope, rollouts), traces, judged);
    });
    for (const [index, bouts] of results.entries()) {
      const gain = gainOf(bouts);
      const reason = bouts.length
        ? `a gain of ${rounded(gain)} over its parent on ${bouts.length} rows`
        : "the budget had no room to run it";
      lab.judge(at(rivals, index), { accepted: gain > 0, reason });
    }
    return results;
  }

  #keep(nodes: Node[], anchor: Candidate): Candidate {
    this.#nodes = nodes.sort((a, b) => b.total - a.total).slice(0, this.settings.beam);
    const top = at(this.#nodes, 0);
    if (top.total <= this.#best + SMALLEST_GAIN) return anchor;
    this.#best = top.total;
    if (top.hardCases.length) this.hardCases = top.hardCases;
    return top.candidate;
  }
}

interface Trial {
  rows: Example[];
  seedKey: string;
  traces: Trace[];
}
