import { z } from "zod";
import { type Candidate, isToolText, textOf } from "../../core/candidate.js";
import type { Changes, Lab, Method } from "../../core/lab.js";
import { at, range, settleAll } from "../../core/lists.js";
import { branches } from "../shared/branches.js";
import { margin, meanScore, rounded } from "../shared/evidence.js";
import { promptsOf } from "../shared/prompts.js";
import { proposedChange, proposedTexts } from "../shared/proposals.js";
import { describeTexts, type Group, groupsOf } from "../shared/reflect.js";
import { combine, nothingToTry, variantsOf } from "../shared/variants.js";

const prompt = promptsOf("rewrite");

const Settings = z.strictObject({
  /** How often it asks for a paraphrase before it leaves that place empty. */
  tries: z.int().positive().default(3),
});
type Settings = z.infer<typeof Settings>;

/** The control that never reads a trace: it paraphrases the baseline, and keeps what scores best on validation. */
export const rewrite: Method<Settings> = {
  settings: Settings,

  plan: ({ budget, validation }) => ({
    minimum: 2 * validation,
    proposals: Math.max(0, Math.floor(budget / validation) - 1),
  }),

  async search(lab, { tries }) {
    const wanted = Math.floor(lab.budget / lab.validation.length) - 1;
    const paraphrases = await paraphrasesOf(lab, wanted, tries);
    if (!paraphrases.length) return nothingToTry(lab);
    if (paraphrases.length < wanted) lab.note(`Only ${paraphrases.length} of ${wanted} paraphrases were usable.`);

    const candidates = [lab.seed, ...paraphrases];
    const runs = await settleAll(candidates.map((each) => lab.run(each, lab.validation, { seedKey: "rewrite" })));
    let best = 0;
    for (const [index, run] of runs.entries()) {
      const score = meanScore(run);
      const accepted = index === 0 || margin(run, at(runs, best)) > 0;
      const reason = index === 0 ? "the baseline" : `a blind paraphrase that scored ${rounded(score)} on validation`;
      lab.judge(at(candidates, index), { accepted, reason, score });
      if (accepted) best = index;
    }
    const stopReason = paraphrases.length < wanted ? "paraphrases_exhausted" : "rollout_budget_spent";
    return { incumbent: at(candidates, best), stopReason };
  },
};

/** Distinct candidates, in each of which every text is reworded. */
async function paraphrasesOf(lab: Lab, wanted: number, tries: number): Promise<Candidate[]> {
  const groups = groupsOf(lab.editable(lab.seed));
  const found = new Map<string, Candidate>();
  for (let round = 0; round < tries && found.size < wanted; round++) {
    const drafts = await branches(lab, range(wanted - found.size), (draft, index) =>
      branches(draft, groups, (scope, group) => paraphrase(scope, group, round * wanted + index + 1)),
    );
    for (const changes of drafts) {
      const candidate = combine(lab, lab.seed, variantsOf(lab, lab.seed, changes));
      if (candidate.id !== lab.seed.id) found.set(candidate.id, candidate);
    }
  }
  return [...found.values()];
}

/** `number` keeps the requests apart for servers that ignore seeds, or cache replies. */
async function paraphrase(lab: Lab, group: Group, number: number): Promise<Changes> {
  const component = at(group, 0);
  if (!isToolText(component)) {
    return proposedChange(
      lab.seed,
      component,
      await lab.ask(prompt("role", { number, text: textOf(lab.seed, component) })),
      "bare",
    );
  }
  const reply = await lab.ask(prompt("tools", { number, texts: describeTexts(lab.seed, group) }));
  return { components: proposedTexts(reply.text, group), reply };
}
