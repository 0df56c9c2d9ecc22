// A model writes a row's text, and then checks that it is fair.

import type { ChatRequest } from "../../core/chat.js";
import { seedFrom } from "../../core/hash.js";
import type { Reply } from "../../core/lab.js";
import { clipMiddle } from "../../core/text.js";
import { fillAsset } from "../../system/assets.js";
import { copiedLine, meansNamed, type Texts, unspecifiedIn } from "../../tasks/repo/fairness.js";

const TRIES = 2;
const SHOWN_CHARACTERS = 12_000;

export type Ask = (request: ChatRequest) => Promise<Reply>;

/** An issue, or what was wrong with the last draft. */
export type Written = { text: string } | { fault: string };

export async function writeIssue(
  ask: Ask,
  row: Texts & { id: string },
  message: string,
  names: readonly string[],
): Promise<Written> {
  const list = names.map((name) => `\`${name}\``).join(", ");
  const change = {
    tests: clipMiddle([row.test_patch, ...Object.values(row.inline_tests ?? {})].join("\n"), SHOWN_CHARACTERS),
    fix: clipMiddle(row.patch, SHOWN_CHARACTERS),
  };
  let fault = "";
  for (let attempt = 0; attempt < TRIES; attempt++) {
    const send = (content: string): Promise<Reply> =>
      ask({ messages: [{ role: "user", content }], seed: seedFrom(row.id, attempt) });
    const reply = await send(
      fillAsset("app/mine/issue.md", {
        ...change,
        message,
        names:
          list && `\n- The tests need these new names and wordings. Give each exactly, with how it is used: ${list}`,
        complaint: fault && `\n- An earlier draft ${fault}`,
      }),
    );
    const draft = reply.text.trim();
    const text = names.every((name) => draft.includes(name))
      ? draft
      : `${draft}\n\nUse these new names and wordings: ${list}.`;
    fault =
      plainFault({ ...reply, text: draft }, row, names) ??
      objectionIn(await send(fillAsset("app/mine/review.md", { ...change, issue: text })));
    if (!fault) return { text };
  }
  return { fault };
}

/** What can be seen without a model. */
function plainFault({ text, finish }: Reply, row: Texts, names: readonly string[]): string | undefined {
  const [copied, means] = [copiedLine(text, row, names), meansNamed(text, row, names)];
  if (finish !== "stop") return "was cut off. Keep it short.";
  if (unspecifiedIn(text, []).length) return "did not say what is wanted.";
  if (copied) return `held this line of the fix, which it must not: ${copied.trim()}`;
  return means.length ? `named what only the fix uses, which it must not: ${means.join(", ")}` : undefined;
}

function objectionIn({ text, finish }: Reply): string {
  const objections = [
    ...text.matchAll(/^[\W\d]*(MISSING|GIVES)\W*:[\s*`]*(?!none\b|nothing\b|n\/a\b)(\w.*|["“'].*)/gim),
  ];
  if (!objections.length) return finish === "stop" ? "" : "could not be checked, since the review was cut off.";
  return objections
    .map(([, kind, what]) => `${kind?.toUpperCase() === "GIVES" ? "gave the fix away" : "left this out"}: ${what}`)
    .join(" It also ");
}
