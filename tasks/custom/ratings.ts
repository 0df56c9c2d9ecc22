import type { Cells } from "./cells.js";
import type { Ratings } from "./task-file.js";

/** An earlier reply to a row, and what a person made of it. */
export interface Logged {
  reply: string;
  isGood?: boolean;
  comment?: string;
}

export function loggedIn(cells: Cells, ratings: Ratings, lastTurn = ""): Logged {
  const text = (column?: string): string => (column && cells.has(column) ? cells.text(column) : "");
  const isAmong = (values: string[]): boolean => values.some((value) => sameRating(value, text(ratings.rating)));
  const isGood = isAmong(ratings.good);
  return {
    reply: ratings.reply ? text(ratings.reply) : lastTurn,
    ...((isGood || isAmong(ratings.bad)) && { isGood }),
    ...(text(ratings.comment) && { comment: text(ratings.comment) }),
  };
}

/** A spreadsheet turns 1 into 1.0, and true into TRUE. */
function sameRating(a: string, b: string): boolean {
  return a.toLowerCase() === b.toLowerCase() || (b !== "" && Number(a) === Number(b));
}
