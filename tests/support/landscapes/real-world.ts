import type { Candidate } from "../../../core/candidate.js";
import { at, mean, range, sum, unique } from "../../../core/lists.js";
import { draw, drawInt } from "./draws.js";
import type { RealShape } from "./real-suites.js";
import type { Landscape } from "./suites.js";
import { systemMessage, World } from "./world.js";

/** Row difficulty by percentile, from a Rasch fit to the SWE-bench leaderboard's mini-swe-agent runs. */
const DIFFICULTY = [
  [0, -4.5],
  [5, -4],
  [10, -3.1],
  [25, -2],
  [50, -0.7],
  [75, 1.8],
  [90, 5.1],
  [100, 5.1],
] as const;
/** Half of the variance of a row's paired log cost in those runs. */
const COST_NOISE = 0.87 / Math.SQRT2;
const POPULATION = range(1500).map((n) => 100_000 + n);
const OPENINGS = [
  "Always check the",
  "Take care over the",
  "Before you finish, look at the",
  "Do not forget the",
  "Make sure of the",
];
const FILLERS = [
  "carefully",
  "first",
  "each time",
  "in the code",
  "where it matters",
  "when in doubt",
  "early on",
  "as well",
];
const SYMPTOM = /In case (\d+), I (?:(overlooked|spent long on) the (\w+)|was misled by the advice on the (\w+))\./g;

interface Reading {
  taught: Set<number>;
  memorized: Set<number>;
  /** Topics whose advice costs score, and what each costs. */
  harms: [number, number][];
  lines: number;
  /** Lessons that another one in the text works against, and the share of their worth that the others keep. */
  undone: Set<number>;
  heed: number;
}

const sigmoid = (logit: number): number => 1 / (1 + Math.exp(-logit));

/** Topics are numbered: lessons first, then habits that waste tokens, then shortcuts, then decoys. */
export class RealWorld extends World {
  readonly #shape: RealShape;
  readonly #firstDecoy: number;
  readonly #topics = new Map<string, number>();
  readonly #readings = new Map<string, Reading>();
  readonly #rows = new Map<number, { ease: number; needs: number[] }>();
  #lift = 0;

  constructor(rules: Landscape & { real: RealShape }, seed: number) {
    super(rules, seed);
    const { lessons, waste, decoys, vocabulary, headroom } = rules.real;
    this.#shape = rules.real;
    this.#firstDecoy = lessons + (waste ? waste.habits + waste.shortcuts : 0);
    for (const topic of range(this.#firstDecoy + decoys))
      for (const n of range(vocabulary)) this.#topics.set(this.#word(topic, n), topic);
    const reading = (taught: number[]): Reading => ({
      taught: new Set(taught),
      memorized: new Set(),
      harms: [],
      lines: taught.length,
      undone: new Set(),
      heed: 1,
    });
    for (let step = 2; step > 1e-3; step /= 2)
      this.#lift += this.#mean(reading(range(lessons))) - this.#mean(reading([])) < headroom ? step : -step;
  }

  override trueScore(candidate: Pick<Candidate, "team" | "components">): number {
    return this.#mean(this.#read(systemMessage(candidate)));
  }

  /** The expected tokens of a rollout, as a share of the baseline's. */
  override trueCost(candidate: Pick<Candidate, "team" | "components">): number {
    return this.#costFactor(this.#read(systemMessage(candidate)));
  }

  override tokensOf(system: string, input: string, _reply: string, requestSeed: number): number {
    const normal = (...parts: (string | number)[]): number =>
      Math.sqrt(-2 * Math.log(1 - draw(this.seed, ...parts, 0))) * Math.cos(2 * Math.PI * draw(this.seed, ...parts, 1));
    const spread = 0.8 * normal("size", input) + COST_NOISE * normal("tokens", input, system, requestSeed);
    return Math.ceil(20_000 * Math.exp(spread) * this.#costFactor(this.#read(system)));
  }

  /** Every rollout has noise of its own. */
  override play(system: string, input: string, requestSeed: number): string {
    const { lessons, clarity, waste } = this.#shape;
    const [row, reading] = [Number(/\d+/.exec(input)?.[0]), this.#read(system)];
    const request = drawInt(2 ** 31, this.seed, row, system, requestSeed);
    const about = (verb: string, topic: number): string =>
      `In case ${row}, I ${verb} the ${this.#word(topic, drawInt(this.#shape.vocabulary, request, verb))}.`;
    const pick = <T>(items: T[], what: string): T => at(items, drawInt(items.length, request, what));
    const wasted = range(this.#firstDecoy - lessons)
      .map((n) => lessons + n)
      .filter((topic) => !reading.taught.has(topic));
    const isPlain = wasted.length > 0 && draw(request, "plain") < clarity;
    const lines = waste
      ? [about("spent long on", isPlain ? pick(wasted, "waste") : this.#decoy(request, "waste"))]
      : [];
    const luck = draw(request, "luck");
    if (luck < this.#chance(row, reading)) return [...lines, "Answer: 1"].join("\n");

    const clear = draw(request, "clear") < clarity;
    const lacked = this.#row(row).needs.filter((lesson) => !reading.taught.has(lesson));
    const isMisled = clear && reading.harms.length > 0 && luck < this.#chance(row, { ...reading, harms: [] });
    if (isMisled) lines.push(about("was misled by the advice on", pick(reading.harms, "harm")[0]));
    else lines.push(about("overlooked", clear && lacked.length ? pick(lacked, "lack") : this.#decoy(request, "decoy")));
    return [...lines, "Answer: 0"].join("\n");
  }

  /** It ignores the form that is asked for, and returns the whole text in a fence. It puts each lesson in new words. */
  override reflect(prompt: string, seed: number): string {
    const { attention, memorizing, forgetting, rewording } = this.rules;
    const text =
      (/<current_text>\n(.*?)\n<\/current_text>/s.exec(prompt) ?? /```\n(.*?)\n```/s.exec(prompt))?.[1] ?? "";
    const drafts = [...prompt.matchAll(/<draft>\n(.*?)\n<\/draft>/gs)].flatMap((match) => at(match, 1).split("\n"));
    let lines = (drafts.length ? unique(drafts) : text.split("\n")).flatMap((line) => {
      const topic = this.#topicOf(line);
      if (topic === undefined) return [line];
      if (draw(seed, "forget", line) < forgetting) return [];
      return draw(seed, "reword", line) < rewording
        ? line.replace(/^.*? the /, `${at(OPENINGS, drawInt(OPENINGS.length, seed, line))} `)
        : line;
    });
    const symptoms = unique(prompt.match(SYMPTOM) ?? []).sort((a, b) => draw(seed, a) - draw(seed, b));
    for (const symptom of symptoms.slice(0, attention)) {
      const [, row, , cause, misleading] = at([...symptom.matchAll(SYMPTOM)], 0);
      const topic = this.#topics.get(cause ?? misleading ?? "") ?? 0;
      if (misleading) lines = lines.filter((line) => this.#topicOf(line) !== topic);
      else if (draw(seed, "memorize", symptom) < memorizing) lines.push(`Treat case ${row} as a special one.`);
      else lines.push(this.#wording(topic, seed));
    }
    return `\`\`\`\n${lines.join("\n")}\n\`\`\``;
  }

  #word(topic: number, n: number): string {
    return range(4)
      .map(
        (place) =>
          at([..."bdfgklmnprstvz"], drawInt(14, this.seed, topic, n, place)) +
          at([..."aeiou"], drawInt(5, this.seed, topic, n, place, 0)),
      )
      .join("");
  }

  #wording(topic: number, seed: number): string {
    const { vocabulary, wording } = this.#shape;
    const words = range(vocabulary)
      .sort((a, b) => draw(seed, topic, a) - draw(seed, topic, b))
      .slice(0, wording);
    const [opening, filler] = [OPENINGS, FILLERS].map((choices) =>
      at(choices, drawInt(choices.length, seed, topic, choices.length)),
    );
    return `${opening} ${words.map((n) => this.#word(topic, n)).join(" ")} ${filler}.`;
  }

  #ownWords(line: string): string[] {
    return (line.match(/\w+/g) ?? []).filter((word) => this.#topics.has(word));
  }

  #topicOf(line: string): number | undefined {
    return this.#topics.get(this.#ownWords(line)[0] ?? "");
  }

  #decoy(request: number, what: string): number {
    const weights = range(this.#shape.decoys).map((k) => (k + 1) ** -this.#shape.skew);
    let left = draw(request, what, "which") * sum(weights);
    for (const [k, weight] of weights.entries()) {
      left -= weight;
      if (left < 0) return this.#firstDecoy + k;
    }
    return this.#firstDecoy;
  }

  #row(row: number): { ease: number; needs: number[] } {
    const known = this.#rows.get(row);
    if (known) return known;
    const percentile = 100 * draw(this.seed, "difficulty", row);
    const above = DIFFICULTY.findIndex(([end]) => end > percentile);
    const [[from, low], [to, high]] = [at(DIFFICULTY, above - 1), at(DIFFICULTY, above)];
    const needs = range(this.#shape.lessons).filter(
      (lesson) => draw(this.seed, "needs", row, lesson) < this.#shape.reach,
    );
    this.#rows.set(row, { ease: -(low + ((high - low) * (percentile - from)) / (to - from)), needs });
    return this.#row(row);
  }

  #chance(row: number, { taught, memorized, harms, lines, undone, heed }: Reading): number {
    const { ease, needs } = this.#row(row);
    const worths = needs.map((lesson) => (undone.has(lesson) ? -0.5 : heed * Number(taught.has(lesson))));
    const helped = memorized.has(row) ? 4 : this.#lift * sum(worths);
    return sigmoid(ease + helped - sum(harms.map(([, harm]) => harm)) - lines * this.#shape.dilution);
  }

  #mean(reading: Reading): number {
    return mean(POPULATION.map((row) => this.#chance(row, reading)));
  }

  #costFactor({ taught, lines }: Reading): number {
    const { lessons, waste } = this.#shape;
    const factors = range(this.#firstDecoy - lessons).map((n) => {
      if (!waste || !taught.has(lessons + n)) return 1;
      return n < waste.habits ? (1 - waste.savable) ** (1 / waste.habits) : 1 - waste.shortcutSaving;
    });
    return factors.reduce((product, factor) => product * factor, 1 + 0.002 * lines);
  }

  #harmOf(topic: number): number {
    const { lessons, waste, recurring, recurringHarm, harmful, harm } = this.#shape;
    if (topic < this.#firstDecoy) return waste && topic >= lessons + waste.habits ? waste.shortcutHarm : 0;
    if (topic - this.#firstDecoy < recurring) return recurringHarm;
    return draw(this.seed, "harmful", topic) < harmful ? -harm * Math.log(1 - draw(this.seed, "harm", topic)) : 0;
  }

  #read(system: string): Reading {
    const known = this.#readings.get(system);
    if (known) return known;
    const advice = system.split("\n").filter((line) => this.#topicOf(line) !== undefined);
    const works = (line: string): boolean =>
      draw(this.seed, "insight", this.#ownWords(line).join()) < this.#shape.insight;
    const topicsOf = (lines: string[]): number[] => unique(lines.map((line) => this.#topicOf(line) ?? 0));
    const memorized = new Set([...system.matchAll(/Treat case (\d+)/g)].map(([, row]) => Number(row)));
    const harms = topicsOf(advice).flatMap((topic): [number, number][] =>
      this.#harmOf(topic) ? [[topic, this.#harmOf(topic)]] : [],
    );
    const { clashing = 0, crowding = 0, unheeded = 0 } = this.#shape.tangle ?? {};
    const taught = topicsOf(advice.filter(works)).filter((topic) => draw(this.seed, "heeded", topic) >= unheeded);
    const lessons = taught.filter((topic) => topic < this.#shape.lessons);
    const clash = (a: number, b: number): boolean =>
      a !== b && draw(this.seed, "clash", Math.min(a, b), Math.max(a, b)) < clashing;
    this.#readings.set(system, {
      taught: new Set(taught),
      undone: new Set(lessons.filter((a) => lessons.some((b) => clash(a, b)))),
      heed: (1 - crowding) ** Math.max(0, advice.length - 1),
      memorized,
      harms,
      lines: advice.length + memorized.size,
    });
    return this.#read(system);
  }
}
