import type { Lab } from "../../../core/lab.js";
import { settleAll, unique } from "../../../core/lists.js";
import { clip } from "../../../core/text.js";
import { bullets, promptsOf } from "../../shared/prompts.js";
import { type Advice, askForJson, Texts } from "./review.js";

const prompt = promptsOf("published/tavo");

const EDITS = [
  { kind: "add", heading: "Things to add", keep: 5 },
  { kind: "remove", heading: "Things to remove", keep: 3 },
  { kind: "restructure", heading: "Things to restructure", keep: 3 },
] as const;
const SUGGESTIONS = ["results", "effectiveness", "quality", "collaboration"] as const;

/** The reviews' most supported edits, and a few suggestions of each kind. It is empty if they hold no advice. */
export async function digestOf(lab: Lab, reviews: readonly Advice[]): Promise<string> {
  const edits = await settleAll(
    EDITS.map(async ({ kind, heading, keep }) => {
      const items = reviews.flatMap((review) => review[kind]);
      return section(heading, items.length ? (await rank(lab, heading, items, keep)).slice(0, keep) : []);
    }),
  );
  const suggestions = SUGGESTIONS.map((kind) =>
    section(`On ${kind}`, unique(reviews.flatMap((review) => review[kind])).slice(0, 5)),
  );
  return clip([...edits, ...suggestions].filter(Boolean).join("\n\n"), 4000);
}

/** Every edit that the reviews ask for, unranked. */
export function editsOf(reviews: readonly Advice[]): string {
  const sections = EDITS.map(({ kind, heading }) =>
    section(
      heading,
      reviews.flatMap((review) => review[kind]),
    ),
  );
  return clip(sections.filter(Boolean).join("\n\n"), 12_000);
}

async function rank(lab: Lab, heading: string, items: string[], keep: number): Promise<string[]> {
  const reply = await askForJson(lab, prompt("rank", { heading, keep, items: clip(bullets(items), 12_000) }), 0.5);
  const top = Texts.parse(reply && "top" in reply ? reply.top : []);
  return top.length ? top : mostRepeated(items);
}

/** The items that occur at least twice and say something, the most frequent first. */
export function mostRepeated(items: readonly string[]): string[] {
  const count = (item: string): number => items.filter((other) => other === item).length;
  return unique(items)
    .filter((item) => item.length > 10 && count(item) >= 2)
    .sort((a, b) => count(b) - count(a));
}

function section(heading: string, items: readonly string[]): string {
  return items.length ? `${heading}:\n${bullets(items)}` : "";
}
