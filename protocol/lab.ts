import { type Candidate, changedComponents, makeCandidate } from "../core/candidate.js";
import type { Message } from "../core/chat.js";
import type { ComponentDescriptor } from "../core/component.js";
import { describeComponent, literalComponent } from "../core/component.js";
import { InputError } from "../core/errors.js";
import { hash, seedFrom } from "../core/hash.js";
import type { Objective } from "../core/job.js";
import type { AskOptions, Changes, Example, Lab, Reply, RunOptions, Verdict } from "../core/lab.js";
import { at } from "../core/lists.js";
import { Random } from "../core/random.js";
import type { Entry, Rollout } from "../core/rollout.js";
import { hasCheckout } from "../core/task.js";
import { samplingFor } from "../models/settings.js";
import { paidEmbed } from "./paid-requests.js";
import { ProposalCheck } from "./proposal.js";
import type { Runner } from "./runner.js";
import { rowOf } from "./setup.js";

export interface SearchPlan {
  seed: number;
  budget: number;
  train: readonly string[];
  validation: readonly string[];
  editable(candidate: Candidate): string[];
  objective?: Objective;
  earlierBudgets?: readonly number[];
}

/** What all the scopes of one search share. */
export class Search {
  /** Slots handed out. An excluded row takes one, so that exclusion moves nothing, but is not charged. */
  reserved = 0;
  charged = 0;
  inFlight = 0;
  /** The keys of the paid work that the method asked for. */
  readonly asked = new Set<string>();
  readonly visible: Set<string>;
  readonly check: ProposalCheck;
  readonly examples: Record<"train" | "validation", readonly Example[]>;

  constructor(
    readonly runner: Runner,
    readonly plan: SearchPlan,
  ) {
    const { setup } = runner;
    const view = (id: string): Example => Object.freeze({ id, input: setup.task.view(rowOf(setup, id)) });
    this.examples = { train: plan.train.map(view), validation: plan.validation.map(view) };
    this.visible = new Set([...plan.train, ...plan.validation]);
    this.check = new ProposalCheck(setup, [...this.visible]);
  }

  lab(): Lab {
    return new ScopedLab(this, []);
  }
}

class ScopedLab implements Lab {
  readonly task: Lab["task"];
  readonly train: readonly Example[];
  readonly validation: readonly Example[];
  readonly seed: Candidate;
  readonly alternatives: readonly Candidate[];
  readonly objective: Objective;
  readonly earlierBudgets: readonly number[];

  readonly random: Random;
  readonly budget: number;
  readonly #search: Search;
  readonly #path: readonly string[];
  readonly #counts = new Map<string, number>();

  constructor(search: Search, path: readonly string[]) {
    const { task, topology } = search.runner.setup;
    this.#search = search;
    this.#path = path;
    this.task = { name: task.name, description: task.description, contract: task.contract };
    this.train = search.examples.train;
    this.validation = search.examples.validation;
    this.seed = topology.seed;
    this.alternatives = topology.alternatives ?? [];
    this.objective = search.plan.objective ?? { kind: "score" };
    this.earlierBudgets = search.plan.earlierBudgets ?? [];

    this.random = new Random(search.plan.seed, path);
    this.budget = search.plan.budget;
  }

  get remaining(): number {
    if (this.#search.inFlight) throw new Error("The method read lab.remaining while calls were in flight");
    return this.budget - this.#search.reserved;
  }

  editable(candidate: Candidate): string[] {
    return this.#search.plan.editable(candidate);
  }

  describe(component: string, team = this.seed.team): ComponentDescriptor {
    const baselines = [this.seed, ...this.alternatives].filter(({ components }) =>
      Object.hasOwn(components, component),
    );
    const baseline = baselines.find((one) => one.team.name === team.name) ?? baselines[0];
    return baseline
      ? describeComponent(this.#search.runner.setup.topology, baseline, component)
      : literalComponent(component, "");
  }

  scope(label: string | number): Lab {
    return new ScopedLab(this.#search, this.#place(`scope ${label}`));
  }

  async run(candidate: Candidate, rows: readonly Example[], { seedKey, active }: RunOptions = {}): Promise<Rollout[]> {
    const search = this.#search;
    const hidden = rows.find(({ id }) => !search.visible.has(id));
    if (hidden) throw new Error(`The method asked for "${hidden.id}", which is not a train or validation row`);
    if (search.reserved + rows.length > this.budget) throw new Error("The method asked for more rollouts than remain");
    search.reserved += rows.length;

    const place = this.#place("run");
    const repeats = new Map<string, number>();
    const requests = rows.map(({ id: row }) => {
      const repeat = count(repeats, row);
      const seed = seedFrom(search.plan.seed, "optimize", seedKey ?? place, row, repeat);
      const key = hash(place, candidate.id, row, repeat, seed, active ?? null);
      search.asked.add(key);
      return { key, phase: "optimize" as const, candidate, row, seed, active };
    });
    const rollouts = await this.#inFlight(search.runner.rollouts(requests));
    search.charged += rollouts.filter((rollout) => rollout.outcome !== "excluded").length;
    // A method must not be able to depend on a clock.
    return rollouts.map((rollout) => ({ ...rollout, seconds: 0 }));
  }

  async transcript(rollout: Rollout): Promise<Entry[]> {
    return this.#search.runner.folder.readAttempt(rollout.key)?.transcript ?? [];
  }

  fixOf(row: string): string | undefined {
    const { runner, plan } = this.#search;
    const { task } = runner.setup;
    return hasCheckout(task) && plan.train.includes(row) ? task.gold?.(rowOf(runner.setup, row)) : undefined;
  }

  async ask(question: string | Message[], { model: which = "reflection", ...asked }: AskOptions = {}): Promise<Reply> {
    const { runner, plan } = this.#search;
    const messages = typeof question === "string" ? [{ role: "user" as const, content: question }] : question;
    const place = this.#place("ask");
    const key = hash(place, which, messages, asked);
    const model = runner.setup.models[which];

    const sampling = samplingFor(model.settings, which === "task" ? "search" : "reflection", asked);
    const request = { messages, seed: seedFrom(plan.seed, place), sampling };
    return this.#pay(key, () => runner.work.ask(key, model, request, which === "task" ? "probe" : "reflection"));
  }

  async embed(texts: readonly string[]): Promise<number[][]> {
    const { runner } = this.#search;
    const model = runner.setup.models.embedding;
    if (!model) throw new InputError("This method needs embeddings. Name a model with --embedding-model.");
    const key = hash("embed", model.settings.id, texts);
    const label = { call: key, phase: "optimize", purpose: "embedding" } as const;
    const buy = async (): Promise<boolean> =>
      runner.journal.append({ type: "embedding", key, vectors: await paidEmbed(model, texts, runner.ledger, label) });
    await this.#pay(key, () => runner.work.pay(key, buy));
    return runner.journal.require("embedding", key).vectors;
  }

  refusal(parent: Candidate, changes: Changes): string | undefined {
    const child = this.#childOf(parent, changes);
    return this.#search.check.refusal(parent, child, changes, this.editable(child));
  }

  propose(parents: readonly Candidate[], changes: Changes): Candidate | undefined {
    const { runner, charged } = this.#search;
    const parent = at(parents, 0);
    const child = this.#childOf(parent, changes);
    const refused = this.refusal(parent, changes) ?? null;
    runner.folder.writeCandidate(child);
    runner.journal.append({
      type: "proposal",
      key: hash(this.#place("propose"), child.id),
      candidate: child.id,
      parents: parents.map(({ id }) => id),
      changed: changedComponents(parent, child),
      refused,
      charged,
    });
    if (changes.reply?.finish === "length") {
      this.note("A proposal was cut off, and so refused. If that is common, raise sampling.reflection.max_tokens.");
    }
    return refused ? undefined : child;
  }

  judge({ id: candidate }: Candidate, { accepted, reason, score, isEstimate }: Verdict): void {
    const { runner, charged } = this.#search;
    const key = hash(this.#place("judge"), candidate);
    runner.journal.append({ type: "verdict", key, candidate, accepted, reason, score: score ?? null, charged });
    if (score !== undefined && !isEstimate) runner.work.reportScore(score);
  }

  note(text: string): void {
    this.#search.runner.ledger.note(text);
  }

  #childOf(parent: Candidate, changes: Changes): Candidate {
    const components = { ...(changes.team ? {} : parent.components), ...changes.components };
    const { team = parent.team, demonstrations = parent.demonstrations } = changes;
    const literal = Object.keys(components).filter((name) => this.describe(name, team).syntax === "literal");
    return makeCandidate(components, team, demonstrations, literal);
  }

  /** A call's logical place: its scope, and its count among that scope's calls of the same kind. */
  #place(kind: string): string[] {
    return [...this.#path, `${kind} ${count(this.#counts, kind)}`];
  }

  #pay<T>(key: string, work: () => Promise<T>): Promise<T> {
    const { asked, runner } = this.#search;
    const answer = runner.inherited?.answer(key);
    if (answer) runner.journal.append(answer);
    asked.add(key);
    return this.#inFlight(work());
  }

  async #inFlight<T>(work: Promise<T>): Promise<T> {
    this.#search.inFlight++;
    try {
      return await work;
    } finally {
      this.#search.inFlight--;
    }
  }
}

/** How many times `name` was counted before now. */
function count(counts: Map<string, number>, name: string): number {
  const before = counts.get(name) ?? 0;
  counts.set(name, before + 1);
  return before;
}
