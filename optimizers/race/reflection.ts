import { type Candidate, isToolText, roleOf, textOf } from "../../core/candidate.js";
import { estimateTokens } from "../../core/chat.js";
import type { Changes, Lab, Reply } from "../../core/lab.js";
import { at, settleAll, unique } from "../../core/lists.js";
import type { Rollout } from "../../core/rollout.js";
import { applyEdits } from "../shared/edits.js";
import { besideText, formatRule, promptsOf, rulesFor } from "../shared/prompts.js";
import { proposedChange, proposedTexts } from "../shared/proposals.js";
import { describeRollouts, describeTexts, groupsOf } from "../shared/reflect.js";
import { describeTeam, dutyOf } from "../shared/team.js";
import { collisions, poolEdits } from "./parts.js";

const prompt = promptsOf("race");

/** The calls that `race` makes to the reflection model, and about how many tokens they took. */
export class Reflection {
  tokens = 0;

  /** Rewrites the texts that these failures blame. If the model names none, it rewrites the one whose turn it is. */
  async repair(
    lab: Lab,
    parent: Candidate,
    failures: readonly Rollout[],
    { blame, turn }: { blame: boolean; turn: number },
  ): Promise<Changes> {
    const groups = groupsOf(lab.editable(parent));
    if (blame && groups.length > 1) {
      const changes = await this.#rewriteAny(lab, parent, groups.flat(), failures);
      if (Object.keys(changes.components ?? {}).length) return changes;
    }
    const group = at(groups, turn % groups.length);
    const component = at(group, 0);
    if (isToolText(component)) return this.#rewriteAny(lab, parent, group, failures);
    const reply = await this.#ask(lab, "repair", {
      rules: rulesFor(lab, component),
      task: lab.task.description,
      component,
      text: textOf(parent, component),
      duty: dutyOf(parent.team, roleOf(component)),
      records: await describeRollouts(lab, failures, undefined, true),
    });
    return proposedChange(parent, component, reply, "fenced");
  }

  /** One candidate with all the children's changes. The model is asked only where their edits collide. */
  async combine(lab: Lab, parent: Candidate, children: readonly Candidate[]): Promise<Changes> {
    const edits = poolEdits(parent, children);
    const names = collisions(edits);
    const merges = await settleAll(
      names.map(async (component): Promise<Changes> => {
        const text = textOf(parent, component);
        const versions = unique(children.map((child) => textOf(child, component))).filter((draft) => draft !== text);
        const drafts = versions.map((draft) => `<draft>\n${draft}\n</draft>`).join("\n\n");
        const reply = await this.#ask(lab.scope(component), "merge", {
          task: lab.task.description,
          component,
          text,
          drafts,
        });
        return proposedChange(parent, component, reply, "fenced");
      }),
    );
    return {
      components: Object.assign(applyEdits(parent, edits), ...merges.map(({ components }) => components)),
      reply: merges.find(({ reply }) => reply?.finish !== "stop")?.reply,
      unreadable: merges.find(({ unreadable }) => unreadable)?.unreadable,
    };
  }

  async #rewriteAny(
    lab: Lab,
    parent: Candidate,
    names: readonly string[],
    failures: readonly Rollout[],
  ): Promise<Changes> {
    const reply = await this.#ask(lab, "blame", {
      task: lab.task.description,
      team: describeTeam(parent),
      format: formatRule(lab),
      texts: describeTexts(parent, names),
      records: await describeRollouts(lab, failures, undefined, true),
    });
    return { components: proposedTexts(reply.text, names), reply };
  }

  async #ask(lab: Lab, name: string, values: Record<string, string>): Promise<Reply> {
    const request = prompt(name, values.text || values.texts?.includes("role/") ? besideText(lab, values) : values);
    const reply = await lab.ask(request);
    this.tokens += estimateTokens([request, reply.text]);
    return reply;
  }
}
