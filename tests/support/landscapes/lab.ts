import { type Candidate, changedComponents, makeCandidate } from "../../../core/candidate.js";
import { type Message, NO_USAGE } from "../../../core/chat.js";
import type { ComponentDescriptor } from "../../../core/component.js";
import { literalComponent } from "../../../core/component.js";
import { seedFrom } from "../../../core/hash.js";
import type { Changes, Example, Lab, Reply, RunOptions } from "../../../core/lab.js";
import { at } from "../../../core/lists.js";
import { Random } from "../../../core/random.js";
import type { Entry, Rollout } from "../../../core/rollout.js";
import type { Models } from "./models.js";
import { seedOf, TEAMS } from "./teams.js";
import { scoreOf, systemMessage, type World } from "./world.js";

export const TASK = { name: "landscape", description: "Solve a case.", contract: "" };

/** What one search has used. */
export interface Bill {
  rollouts: number;
  agentTokens: number;
  reflectionTokens: number;
}

/** A lab with no journal and no files. It derives seeds as the protocol does, so a search takes the same path. */
export class LandscapeLab implements Lab {
  readonly task = TASK;
  readonly earlierBudgets = [];
  readonly legacy = false;
  readonly train: readonly Example[];
  readonly validation: readonly Example[];
  readonly seed: Candidate;
  readonly alternatives: readonly Candidate[];
  readonly #counts = new Map<string, number>();
  #random: Random | undefined;

  constructor(
    private readonly world: World,
    private readonly models: Models,
    readonly budget: number,
    readonly bill: Bill = { rollouts: 0, agentTokens: 0, reflectionTokens: 0 },
    private readonly path: readonly string[] = [],
    readonly objective: Lab["objective"] = { kind: "score" },
  ) {
    this.train = world.splits.train;
    this.validation = world.splits.validation;
    this.seed = seedOf(world.rules);
    this.alternatives = world.rules.teams ? TEAMS : [];
  }

  get random(): Random {
    this.#random ??= new Random(this.world.seed, this.path);
    return this.#random;
  }

  get remaining(): number {
    return this.budget - this.bill.rollouts;
  }

  describe(component: string): ComponentDescriptor {
    return literalComponent(component, this.seed.components[component] ?? "");
  }

  editable(candidate: Candidate): string[] {
    return Object.keys(candidate.components);
  }

  scope(label: string | number): Lab {
    return new LandscapeLab(
      this.world,
      this.models,
      this.budget,
      this.bill,
      this.#place(`scope ${label}`),
      this.objective,
    );
  }

  run(candidate: Candidate, rows: readonly Example[], { seedKey }: RunOptions = {}): Promise<Rollout[]> {
    if (rows.length > this.remaining) throw new Error("The method asked for more rollouts than remain");
    this.bill.rollouts += rows.length;
    const place = this.#place("run");
    const system = systemMessage(candidate);
    return Promise.all(
      rows.map(async ({ id, input }, index): Promise<Rollout> => {
        const repeat = rows.slice(0, index).filter((row) => row.id === id).length;
        const seed = seedFrom(this.world.seed, "optimize", seedKey ?? place, id, repeat);
        const { text, tokens } = await this.models.play(system, input, seed);
        this.bill.agentTokens += tokens;
        return {
          key: "",
          phase: "optimize",
          candidate: candidate.id,
          row: id,
          score: scoreOf(text),
          feedback: "",
          answer: text,
          outcome: "answered",
          speakers: candidate.team.players,
          details: {},
          seconds: 0,
          usage: { ...NO_USAGE, requests: 1, input: tokens },
        };
      }),
    );
  }

  async transcript({ answer, speakers }: Rollout): Promise<Entry[]> {
    return speakers.map((speaker, index) => {
      return { role: "assistant", content: index ? "Agreed." : answer, speaker, agent_role: speaker };
    });
  }

  async ask(question: string | Message[]): Promise<Reply> {
    const prompt = typeof question === "string" ? question : question.map(({ content }) => content).join("\n");
    const { text, tokens } = await this.models.reflect(prompt, seedFrom(this.world.seed, this.#place("ask")));
    this.bill.reflectionTokens += tokens;
    return { text, finish: "stop" };
  }

  async embed(): Promise<number[][]> {
    throw new Error("A landscape has no embedding model");
  }

  propose(parents: readonly Candidate[], { team, components }: Changes): Candidate | undefined {
    const parent = at(parents, 0);
    const child = makeCandidate({ ...(team ? {} : parent.components), ...components }, team ?? parent.team);
    return changedComponents(parent, child).length || child.team.name !== parent.team.name ? child : undefined;
  }

  refusal(): undefined {}

  fixOf(): undefined {}

  judge(): void {}

  note(): void {}

  #place(kind: string): string[] {
    const count = this.#counts.get(kind) ?? 0;
    this.#counts.set(kind, count + 1);
    return [...this.path, `${kind} ${count}`];
  }
}
