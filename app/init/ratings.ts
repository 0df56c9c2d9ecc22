// Logged replies with people's ratings. They are no right answers: they show what a judge must look for.

import { InputError } from "../../core/errors.js";
import { at, unique } from "../../core/lists.js";
import { isChat, lastReplyIn } from "../../tasks/custom/chat.js";
import type { Ratings } from "../../tasks/custom/task-file.js";
import type { Ask } from "./ask.js";
import { ANSWER_NAMES, isComment, isRating, isReply } from "./names.js";
import { leafOf, type Table } from "./table.js";

const GOOD =
  /^(👍|\+?1|true|yes|y|(thumbs?[ _-]?)?up(vote)?|good|great|excellent|acceptable|positive|liked?|helpful|pass)$/iu;
const BAD = /^(👎|0|-1|false|no|n|(thumbs?[ _-]?)?down(vote)?|bad|poor|negative|disliked?|(un|not[ _])helpful|fail)$/iu;
const MOST_GRADES = 10;

/** The columns of a log, if the table is one. `good` names the ratings that approve. */
export async function ratingsIn(table: Table, good: string[] | undefined, ask: Ask): Promise<Ratings | undefined> {
  const columns = table.columns
    .flatMap((column) => [column, ...table.fieldsOf(column)])
    .filter((column) => table.values(column).some((value) => typeof value !== "object"));
  const valuesOf = (column: string): string[] =>
    unique(
      table
        .texts(column)
        .filter(Boolean)
        .map((text) => text.replace(/\.0$/, "")),
    ).sort();
  const isGraded = (column: string): boolean =>
    valuesOf(column).length > 1 &&
    valuesOf(column).length <= MOST_GRADES &&
    valuesOf(column).every(({ length }) => length <= 20);
  const rating = columns.find((column) => [column, leafOf(column)].some(isRating) && isGraded(column));
  const reply = columns.find((column) => isReply(leafOf(column)) && !isGraded(column));
  const endsInReply = table.columns.some((column) =>
    table.values(column).some((value) => isChat(value) && lastReplyIn(value)),
  );
  const hasAnswers = columns.some((column) => at(ANSWER_NAMES, 0)(leafOf(column)));
  if (!rating || !(reply || endsInReply) || hasAnswers) return undefined;
  const values = valuesOf(rating);
  const stray = good?.find((value) => !values.includes(value));
  if (stray) throw new InputError(`--good: ${rating} holds no "${stray}". It holds: ${values.join(", ")}.`);
  const text = `${rating} rates the logged replies. Which of its values approve of a reply?`;
  const read = good ? undefined : gradesIn(values);
  const approving = read?.good ?? good ?? (await ask({ text, flag: "--good", choices: values, several: true }));
  return {
    reply,
    rating,
    good: approving,
    bad: read?.bad ?? values.filter((value) => !approving.includes(value)),
    comment: columns.find((column) => column !== rating && isComment(leafOf(column))),
  };
}

function gradesIn(values: string[]): Pick<Ratings, "good" | "bad"> | undefined {
  const isStars = values.includes("5") && values.every((value) => /^[1-5]$/.test(value));
  // Beside 1 and -1, a 0 is a reply that nobody rated.
  const rated = values.filter((value) => !(isStars ? value === "3" : value === "0" && values.includes("-1")));
  const [good = [], bad = []] = (isStars ? [/[45]/, /[12]/] : [GOOD, BAD]).map((kind) =>
    rated.filter((value) => kind.test(value)),
  );
  return good.length && bad.length && good.length + bad.length === rated.length ? { good, bad } : undefined;
}
